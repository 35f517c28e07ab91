"""Each round trip to a remote warehouse is slow, so no node may send more than it does under dbt.

One rule counts for both tools, from what reaches a relay while the node runs. `statement_counts.yml` has dbt's figures.
To check them, name a dbt that has the three adapters and pyspark. With `-s`, each test prints what it counted.

    PLAIT_TEST_DBT=/path/to/dbt pytest tests/warehouses/test_statement_counts.py
"""

import operator
import os
import re
import subprocess
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import pytest
import yaml
from engines.spark_relay import relaying_spark
from engines.watching import model, with_profile

from plait import Project
from plait.warehouses import find_engine
from plait.warehouses.statements import split_statements

RECORDED = Path(__file__).with_name("statement_counts.yml")
DBT = os.environ.get("PLAIT_TEST_DBT")
YEAR = datetime.now(UTC).year

# Distinct, because on Sail a seed that dbt drops and loads again keeps its old rows.
ROWS = "select distinct id, day from {{ ref('seed') }}"
# Its type says that a value may not fit the table, and every value does.
DOUBTFUL = "select *, cast(1 as {{ '%s' if is_incremental() else '%s' }}) as amount from (" + ROWS + ") as seeded"
APPEND = "materialized='incremental'"
MERGE = APPEND + ", unique_key='id', incremental_strategy='merge'"
CHANGING = ", on_schema_change='append_new_columns'"
BATCHES = APPEND + ", incremental_strategy='microbatch', event_time='day', batch_size='year', begin='%s-01-01'"
LAYOUTS = {"bigquery": ", partition_by={'field': 'day', 'granularity': 'year'}", "spark": ", partition_by='day'"}
TWO_INPUTS = ROWS + " where id in (select id from {{ ref('a_table') }})"
SNAPSHOT = """
snapshots:
  - {name: history, relation: ref('seed'), config: {unique_key: id, strategy: check, check_cols: [day]%s}}
"""


def files(engine):
    doubtful = DOUBTFUL % (("int64", "float64") if engine == "bigquery" else ("decimal(20,2)", "decimal(10,0)"))
    layout = LAYOUTS.get(engine, "")
    replace = ", incremental_strategy='insert_overwrite'" + layout
    if engine == "snowflake":
        replace = ", unique_key='id', incremental_strategy='delete+insert'"
    models = {
        "a_view": model("materialized='view'", ROWS),
        "a_table": model("materialized='table', event_time='day'", ROWS),
        "appended": model(APPEND, ROWS),
        "appended_doubtful": model(APPEND, doubtful),
        "appended_changing": model(APPEND + CHANGING, ROWS),
    }
    if engine == "spark":
        models["replaced_whole"] = model(APPEND + ", incremental_strategy='insert_overwrite'", ROWS)
        models["partitioned"] = model("materialized='table'" + layout, ROWS)
    else:
        models["merged"] = model(MERGE, ROWS)
        models["merged_doubtful"] = model(MERGE, doubtful)
        models["merged_changing_doubtful"] = model(MERGE + CHANGING, doubtful)
    if engine != "delta":
        models["replaced"] = model(APPEND + replace, ROWS)
        models["replaced_doubtful"] = model(APPEND + replace, doubtful)
        # The shortest fill that has a marker, and then two batches.
        models["batched"] = model(BATCHES % (YEAR - 2) + layout, TWO_INPUTS)
        models["one_batch_doubtful"] = model(BATCHES % YEAR + ", lookback=0" + layout, doubtful)
    found = {f"models/{name}.sql": text for name, text in models.items()}
    if engine != "spark":
        found["snapshots/history.yml"] = SNAPSHOT % (", file_format: delta" if engine == "delta" else "")
    if engine == "delta":
        # dbt-spark does not look at the session's default format.
        settings = {"+file_format": "delta", "+options": {"overwriteSchema": True}}
        found["dbt_project.yml"] = yaml.safe_dump({"name": "shop", "profile": "shop", "models": settings})
    return found | {
        "seeds/seed.csv": f"id,day\n1,{YEAR}-01-01\n",
        "seeds/seed.yml": "seeds: [{name: seed, config: {event_time: day}}]",
        "tests/a_test.sql": ROWS + " where id is null",
    }


def statements(request, dialect):
    """A script counts as its parts. A dry run, a load and a call about a table count as one; a poll does not."""
    if request.sql:
        return len([each for each in split_statements(request.sql, dialect) if each.words != ["end"]])
    return int("/tables/" in request.path or (request.method == "POST" and request.path.startswith("/upload/")))


def counts(sandbox, requests):
    """By node, its statements and all its requests."""
    dialect, found = find_engine(sandbox.output["type"]).dialect, {}
    for result in sandbox.artifact("run_results")["results"]:
        assert result["status"] in ("success", "pass"), result["message"]
        moments = [each[key] for each in result["timing"] for key in ("started_at", "completed_at")]
        start, end = (datetime.fromisoformat(moment).timestamp() for moment in (min(moments), max(moments)))
        # dbt-spark sends the profile's settings again before each statement. It is not charged for that.
        own = [each for each in requests if start <= each.at <= end and "spark.sql.ansi.enabled" not in each.sql]
        # On Spark, reading a query's columns and then its rows names the query again.
        distinct = [
            next(same) for _, same in groupby(own, lambda each: (dialect.name == "spark" and each.sql) or id(each))
        ]
        found[result["unique_id"].split(".")[2]] = [sum(statements(each, dialect) for each in distinct), len(own)]
    return found


@pytest.fixture
def watched(engine, request):
    """A project with one thread, and the list that its requests go to."""
    sandbox = request.getfixturevalue(f"{engine}_project")
    sandbox.write(files(engine))
    if sandbox.output["type"] != "spark":
        with_profile(sandbox, threads=1)
        if DBT:
            sandbox.relay.rule(lambda sent: _stand_in_for_dbt(sandbox, sent))
        yield sandbox, sandbox.relay.requests
        return
    port = request.getfixturevalue("spark_port" if engine == "spark" else "sail_port")
    with relaying_spark(port) as (relay_port, requests):
        address = sandbox.output["host"].replace(f":{port}", f":{relay_port}")
        settings = sandbox.output.get("server_side_parameters", {}) | {"spark.remote": address}
        with_profile(sandbox, threads=1, method="session", host="NA", server_side_parameters=settings)
        yield sandbox, requests


def _stand_in_for_dbt(sandbox, request):
    """The emulators refuse some of dbt's SQL. It is counted as it was sent, and need not run."""
    refused = re.search(r"merge into|alter table", request.sql)
    if request.sql.lstrip().startswith("show user functions"):
        request.sql = """select '' "catalog_name", '' "schema_name", '' "name", 'Y' "is_builtin" """
    elif request.sql:
        request.sql = "select 1" if refused else re.sub(r"replace\s+temporary", "replace ", request.sql)
    if not request.sql or sandbox.output["type"] != "bigquery":
        return None
    # dbt asks about the table that a query has filled, but not after DML.
    answer = sandbox.relay.forward(request)
    table = {"projectId": sandbox.output["project"], "datasetId": "main", "tableId": "seed"}
    answer.data["configuration"]["query"]["destinationTable"] = table
    if refused:
        answer.data["statistics"]["query"]["statementType"] = "SCRIPT"
    return answer


@pytest.mark.parametrize(
    "engine",
    [
        pytest.param(name, marks=pytest.mark.xdist_group("spark" if name == "delta" else name))
        for name in ("bigquery", "snowflake", "spark", "delta")
    ],
)
def test_no_node_sends_more_than_under_dbt(engine, watched):
    sandbox, requests = watched
    runs = []
    for _ in range(2):
        requests.clear()
        if DBT:
            command = [DBT, "build", "--profiles-dir", "."]
            subprocess.run(command, cwd=sandbox.path, env=os.environ | {"DO_NOT_TRACK": "1"}, check=True)
        else:
            Project(sandbox.path, profiles_dir=sandbox.path).build()
        runs.append(counts(sandbox, requests))
    found = {name: [*runs[0][name], *runs[1][name]] for name in sorted(runs[0])}
    print(yaml.safe_dump({engine: found}, default_flow_style=None))
    recorded = yaml.safe_load(RECORDED.read_text())
    if DBT:
        assert found == recorded["dbt"][engine]
        return
    limits = recorded["dbt"][engine] | recorded["excess"].get(engine, {})
    assert found.keys() == limits.keys() and all(map(all, found.values()))
    assert {name: sent for name, sent in found.items() if any(map(operator.gt, sent, limits[name]))} == {}

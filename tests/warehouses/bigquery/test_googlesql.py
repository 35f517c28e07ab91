"""The emulator translates leniently, so Google's own analyzer checks the SQL that Plait writes for BigQuery."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from engines import emulators, stopgaps
from engines.bigquery_mocks import OVERWRITING
from engines.watching import build, model, plait, sent, with_profile
from warehouses.conftest import required
from warehouses.test_same_rows import DAY, EXPRESSIONS, LATER

pytestmark = pytest.mark.xdist_group("bigquery")
TEXTS = ("project_id", "user_email", "job_id", "parent_job_id", "job_type", "statement_type", "state", "query")
# The columns of the JOBS view that the report reads, as BigQuery's reference gives them.
JOBS = dict.fromkeys((*TEXTS, "reservation_id"), "STRING") | {
    "creation_time": "TIMESTAMP",
    "cache_hit": "BOOL",
    "total_bytes_billed": "INT64",
    "total_slot_ms": "INT64",
    "destination_table": dict.fromkeys(("project_id", "dataset_id", "table_id"), "STRING"),
    "error_result": dict.fromkeys(("reason", "location", "debug_info", "message"), "STRING"),
}
# By column: its type for the analyzer, and a value of it.
WIDE = {
    "id": ("INT64", "1"),
    "day": ("DATE", "date '2024-01-01'"),
    "amount": ("NUMERIC", "cast(1 as numeric)"),
    "ratio": ("DOUBLE", "1.5"),
    "flag": ("BOOL", "true"),
    "document": ("STRING", "'{}'"),
    "stamp": ("TIMESTAMP", "current_timestamp()"),
    "raw": ("BYTES", "b'a'"),
    "tags": (["STRING"], "['a']"),
    "items": ([{"a": "INT64", "b": "STRING"}], "[struct(1 as a, 'x' as b)]"),
}
WRONG = "select total_bytes_billed + query from JOBS"
QUERIES = [
    "{{ plait.cost_report(['east', 'west']) }}",
    "{{ plait.cost_summary(plait.cost_report('east'), 5) }}",
    "{{ plait.get_profile(ref('wide')) }}",
    "{{ plait.get_profile(ref('wide'), group_by=['ratio', 'day']) }}",
    "{{ plait.union_relations([ref('wide'), ref('merged')]) }}",
    "{{ plait.convert_currency(ref('wide'), 'amount', ref('wide'), 'EUR', "
    "'document', 'day', 'document', 'day', 'ratio', missing='error') }}",
    f"{{{{ dbt.date_spine('month', {DAY!r}, {LATER!r}) }}}}",
    "select {{ plait.json_value('parse_json(document)', 'a.b') }} from wide",
    "select {{ dbt.split_part('document', \"','\", 'id') }} from wide",
    "select {{ dbt.array_append(dbt.array_concat(dbt.array_construct([1]), dbt.array_construct([])), 2) }}",
    "select {{ safe_cast(['a'], 'ARRAY<STRING>') }}, {{ safe_cast({'a': 1}, 'JSON') }}",
    "select {{ safe_cast(\"'struct(1)'\", 'STRUCT<a INT64>') }}",
    "select {% for name in ['day', 'id'] %}{{ name }} in {{ plait.sql_list([]) }}, {% endfor %} 1 from wide",
    *(f"with letters as (select 'a' as letter) select {{{{ {source} }}}} from wide" for source in EXPRESSIONS),
]
KEYS = "constraints: [{type: primary_key, columns: [id], warn_unenforced: false}]"
INCREMENTAL = "materialized='incremental', partition_by={'field': 'day'}, require_partition_filter=true"
REORDERED = "select id, day, {{ \"[struct('y' as b, 2 as a)]\" if is_incremental() else 'items' }} as items"
REORDERED += " from {{ ref('wide') }}"
FILES = {
    "models/wide.sql": model(
        "materialized='table'", "select " + ", ".join(f"{v} as {n}" for n, (_, v) in WIDE.items())
    ),
    "models/merged.sql": model(INCREMENTAL + ", unique_key=['id', 'day']", REORDERED),
    "models/overwritten.sql": model(INCREMENTAL + ", incremental_strategy='insert_overwrite', cluster_by='id'"),
    **{
        f"models/{name}.sql": model(OVERWRITING + settings, f"select 1 as id, {day} as day")
        for name, day, settings in (
            ("ranged", "1", "{'field': 'id', 'data_type': 'int64', 'range': {'start': 0, 'end': 8, 'interval': 2}}"),
            ("timed", "datetime '2024-01-01'", "{'field': 'day', 'data_type': 'datetime'}"),
            ("ingesting", "current_date()", "{'field': 'day', 'time_ingestion_partitioning': true}"),
        )
    },
    "models/keyed.sql": model(
        "materialized='table', grants={'roles/viewer': ['user:ana@example.com']}", "select 1 as id"
    ),
    "models/keyed.yml": f"""
        models:
          - name: keyed
            config: {{contract: {{enforced: true}}}}
            {KEYS}
            columns: [{{name: id, data_type: int64, constraints: [{{type: not_null}}]}}]
    """,
    "functions/doubled.sql": "x * 2",
    "functions/total.sql": "sum(x)",
    "functions/scripted.js": "return x + '\\n'.length",
    "functions/pythonic.py": "def main(x):\n    return x",
    "functions/functions.yml": """
        functions:
          - {name: doubled, arguments: &one [{name: x, data_type: int64}], returns: &whole {data_type: int64}}
          - {name: total, arguments: *one, returns: *whole, config: {type: aggregate}}
          - {name: scripted, arguments: *one, returns: *whole, config: {volatility: deterministic}}
          - name: pythonic
            arguments: *one
            returns: *whole
            config: {runtime_version: "3.11", entry_point: main, packages: [numpy]}
    """,
    "snapshots/history.yml": """
        snapshots:
          - name: history
            relation: ref('overwritten')
            config: {unique_key: id, strategy: check, check_cols: all, hard_deletes: new_record}
    """,
}
NARROW = {"id": "INT64", "day": "DATE"}
VERSIONS = dict.fromkeys(("dbt_updated_at", "dbt_valid_from", "dbt_valid_to"), "TIMESTAMP")
HISTORY = NARROW | {"dbt_scd_id": "STRING"} | VERSIONS | {"dbt_is_deleted": "STRING"}
TABLES = {
    "JOBS": JOBS,
    "wide": {name: kind for name, (kind, _) in WIDE.items()},
    "merged": NARROW | {"items": WIDE["items"][0]},
    "history": HISTORY,
    "history__dbt_tmp": HISTORY | {"dbt_change_type": "STRING", "dbt_unique_key": "INT64"},
    **dict.fromkeys(("overwritten", "overwritten__dbt_tmp"), NARROW),
    **dict.fromkeys(("ranged", "ranged__dbt_tmp"), NARROW | {"day": "INT64"}),
    **dict.fromkeys(("timed", "timed__dbt_tmp"), NARROW | {"day": "DATETIME"}),
    "ingesting": {"id": "INT64", "_PARTITIONTIME": "TIMESTAMP"},
    "ingesting__dbt_tmp": NARROW,
}


def bare_names(sql):
    return re.sub(r"(__dbt_tmp)\w+", r"\1", re.sub(r"`[\w-]+`\.`[\w-]+`\.(INFORMATION_SCHEMA\.)?", "", sql))


def analyzable(script):
    """A script's merges and the values of its variables, as statements that stand alone."""
    for name, kind, value in re.findall(r"declare (\w+) (\S+) default ([^;]+);", script):
        yield f"select coalesce(cast(null as {kind}), {value})"
        script = script.replace(name, f"(cast(null as {kind}))")
    yield from re.findall("merge into [^;]+", script)


def test_googlesql_accepts_what_plait_writes(bigquery_project):
    with required():
        python = emulators.environment("zetasql") / "python"
    bq = bigquery_project
    with_profile(bq, location="EU")
    bq.write(FILES)
    stopgaps.ingestion_time(bq.relay)

    @bq.relay.rule
    def pass_over(request):
        """The emulator has no keys, grants or such functions, and cannot reorder an array's records."""
        if re.search(
            r"not enforced|\ngrant |OBJECT_PRIVILEGES|plait_item|RETURNS ", request.sql
        ) and "dryRun': True" not in str(request.data):
            request.sql = "select '' as privilege_type, '' as grantee limit 0"
        return

    build(bq)
    statements = sent(bq)
    build(bq)
    statements += sent(bq)
    assert all(
        any(part in sql for sql in statements)
        for part in ("not enforced", "grant `", "plait_item", "qualify", "LANGUAGE js")
    )
    rendered = plait(bq).render("\n@@\n".join(QUERIES)).split("@@")
    writes = [sql for script in statements for sql in analyzable(script)]
    writes += [
        sql.partition(" as (")[2][:-1]
        for sql in statements
        if "`history" in sql.partition(" as (")[0] and sql.startswith("create")
    ]
    assert len(writes) == 16
    given = {"tables": TABLES, "parse": statements, "analyze": [*map(bare_names, rendered + writes), WRONG]}
    script = Path(__file__).with_name("googlesql.py")
    done = subprocess.run([python, script], input=json.dumps(given), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    objections = json.loads(done.stdout)
    assert "No matching signature" in objections.pop(WRONG)
    assert not objections, "\n\n".join(f"{reason}\n{sql}" for sql, reason in objections.items())

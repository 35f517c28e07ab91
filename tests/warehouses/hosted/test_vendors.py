"""The adapters of warehouses that cannot run here: parsed with no connection, and built on what stands in for them."""

import subprocess
from ast import literal_eval
from pathlib import Path

import pytest
from conftest import Sandbox
from engines.rows import rows
from warehouses.conftest import beside_adapters

SECRET = "fake-secret-value"
NOWHERE = {"host": "127.0.0.1", "port": 9}
LOGIN = NOWHERE | {"user": "tester", "password": SECRET}
ODBC = {"server": "127.0.0.1", "port": 9, "database": "Lake"}
OUTPUTS = {
    "trino": NOWHERE | {"user": "tester", "catalog": "Lake"},
    "athena": {"s3_staging_dir": "s3://fake/results", "region_name": "eu-west-1", "endpoint_url": "http://127.0.0.1:9"}
    | {"database": "Lake", "aws_access_key_id": "fake", "aws_secret_access_key": SECRET},
    "databricks": {"host": "127.0.0.1:9", "http_path": "/sql/1.0/warehouses/fake", "token": SECRET, "catalog": "Lake"},
    "redshift": LOGIN | {"dbname": "Lake"},
    "clickhouse": LOGIN,
    "fabric": ODBC
    | {"authentication": "ServicePrincipal", "tenant_id": "a", "client_id": "b", "client_secret": SECRET},
    "sqlserver": ODBC | {"driver": "ODBC Driver 18 for SQL Server", "user": "tester", "password": SECRET},
    "oracle": LOGIN | {"protocol": "tcp", "service": "fake", "database": "Lake"},
}
ENVIRONMENTS = {"trino": "adapters", "databricks": "databricks"}
# As dbt Core 1.12 names the model and the source.
NAMES = {
    "trino": ('"Lake"."Main_Marts"."Orders"', '"Lake"."raw"."Events"'),
    "athena": ('"Lake"."Main_Marts"."Orders"', '"Lake"."raw"."Events"'),
    "databricks": ("`lake`.`main_marts`.`orders`", "`lake`.`raw`.`events`"),
    "redshift": ('"Lake"."Main_Marts"."Orders"', '"Lake"."raw"."Events"'),
    "clickhouse": ("`Main_Marts`.`Orders`", "`raw`.`Events`"),
    "fabric": ("[Lake].[Main_Marts].[Orders]", "[Lake].[raw].[Events]"),
    "sqlserver": ('"Lake"."Main_Marts"."Orders"', '"Lake"."raw"."Events"'),
    "oracle": ("Main_Marts.Orders", "raw.Events"),
}
PARSED = {
    "models/Orders.sql": """
        {{ config(materialized='incremental', schema='Marts', unique_key='id') }}
        select cast(id as {{ dbt.type_string() }}) as {{ adapter.quote('id') }} from {{ source('raw', 'Events') }}
        {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
    """,
    "models/sources.yml": "sources: [{name: raw, tables: [{name: Events}]}]",
}


def sandbox_for(type, folder, query=None, **changes):
    sandbox = Sandbox(folder, OUTPUTS[type] | {"type": type, "schema": "Main"} | changes, query)
    return beside_adapters(sandbox, ENVIRONMENTS.get(type, "vendors"))


@pytest.mark.parametrize("type", OUTPUTS)
def test_a_parse_needs_no_connection_and_gives_dbts_names(tmp_path, type):
    sandbox = sandbox_for(type, tmp_path)
    sandbox.write(PARSED)
    assert SECRET not in sandbox.run("parse --debug") + sandbox.read("target/manifest.json")
    manifest = sandbox.artifact("manifest")
    found = manifest["nodes"]["model.shop.Orders"], manifest["sources"]["source.shop.raw.Events"]
    assert tuple(node["relation_name"] for node in found) == NAMES[type]


def test_a_source_may_name_its_database_as_the_adapter_does(tmp_path):
    sandbox = sandbox_for("trino", tmp_path)
    sandbox.write({"models/sources.yml": "sources: [{name: raw, catalog: pond, tables: [{name: fish}]}]"})
    sandbox.run("parse")
    assert sandbox.artifact("manifest")["sources"]["source.shop.raw.fish"]["relation_name"] == '"pond"."raw"."fish"'


def test_reuse_is_refused_on_databricks(tmp_path):
    sandbox = sandbox_for("databricks", tmp_path)
    sandbox.write({"models/one.sql": "select 1 as id"})
    assert "--reuse cannot tell" in sandbox.fail("run --reuse")


def test_an_ephemeral_model_has_the_name_that_the_adapter_gives_it(tmp_path):
    sandbox = sandbox_for("oracle", tmp_path)
    ephemeral = "{{ config(materialized='ephemeral') }} select 1 as id from dual"
    sandbox.write({"models/one.sql": ephemeral, "models/reader.sql": "select id from {{ ref('one') }}"})
    sandbox.run("compile --no-introspect --no-populate-cache")
    assert sandbox.read("target/compiled/shop/models/reader.sql").split().count("dbt__cte__one__") == 2
    assert "─ one.id" in sandbox.run("lineage reader.id")


def shop(strategy):
    keyed = f"materialized='incremental', unique_key='id', incremental_strategy='{strategy}'"
    return {
        "seeds/events.csv": "id,zip,amount,note\n1,01730,10,one\n2,02134,20,\n",
        "models/seen.sql": "select id, zip, amount from {{ ref('events') }}",
        "models/kept.sql": "{{ config(materialized='table') }} select sum(amount) as total from {{ ref('seen') }}",
        "models/grown.sql": f"{{{{ config({keyed}) }}}} select * from {{{{ ref('seen') }}}}",
        "models/tests.yml": "models: [{name: grown, columns: [{name: id, data_tests: [unique, not_null]}]}]",
    }


SNAPSHOT = {
    "snapshots/history.yml": """
        snapshots:
          - {name: history, relation: ref('seen'), config: {unique_key: id, strategy: check, check_cols: [amount]}}
    """
}
LATER = {"seeds/events.csv": "id,zip,amount,note\n2,02134,22,two\n3,00001,30,\n"}
ROUNDING = {"seeds/events.csv": "id,zip,amount,note\n4,02134,1.5,four\n"}
GROWN = [(1, "01730", 10), (2, "02134", 22), (3, "00001", 30)]


def driver(name, **variables):
    return {"PYTHONPATH": str(Path(__file__).parent / "drivers" / name), **variables}


def build_three_times(sandbox, files, env=None):
    sandbox.write(files)
    sandbox.run("build", env=env)
    sandbox.write(LATER)
    sandbox.run("build", env=env)
    assert rows(sandbox, "select * from kept") == [(52,)]
    assert rows(sandbox, "select id, note from events") == [(2, "two"), (3, None)]
    sandbox.write(ROUNDING)
    assert "error[lossy-column]" in sandbox.run("build --select +grown", code=1, env=env)
    assert rows(sandbox, "select * from grown") == GROWN


def test_clickhouse_on_chdb(tmp_path):
    def query(sql):
        code = "import sys, clickhouse_connect as c; d = c.get_client(interface='chdb', path='chdb', database='Main')"
        command = [sandbox.python, "-c", f"{code}; print(d.query(sys.argv[1]).result_rows)", sql]
        return literal_eval(subprocess.check_output(command, cwd=tmp_path, text=True))

    sandbox = sandbox_for("clickhouse", tmp_path, query)
    # In chDB, the mutation of delete+insert cannot see the database.
    build_three_times(sandbox, shop("legacy") | SNAPSHOT, driver("clickhouse"))
    assert rows(sandbox, "select id, amount from history") == [(1, 10), (2, 20), (2, 22), (3, 30)]


def test_redshift_on_postgresql(postgres_project):
    server = {key: postgres_project.output[key] for key in ("port", "user", "dbname", "schema")}
    sandbox = sandbox_for("redshift", postgres_project.path, postgres_project.sql, **server)
    measured = "{{ plait.get_profile(ref('events'), include_columns=['amount']) }}"
    files = shop("delete+insert") | SNAPSHOT | {"models/measured.sql": "{{ config(materialized='table') }}" + measured}
    build_three_times(sandbox, files, driver("redshift"))
    assert rows(sandbox, "select row_count, median from measured") == [(2, 26)]


@pytest.mark.xdist_group("spark")
def test_databricks_on_spark(spark_project):
    """With Parquet tables, since Spark alone can neither merge nor replace one."""
    output = spark_project.output
    sandbox = sandbox_for(
        "databricks", spark_project.path, spark_project.sql, catalog="hive_metastore", schema=output["schema"]
    )
    sandbox.configure(models={"+file_format": "parquet"}, seeds={"+file_format": "parquet"})
    measured = "{{ plait.get_profile(ref('events'), include_columns=['amount']) }}"
    picked = "select {{ plait.json_value(plait.sql_literal('{\"a\": [1, 2]}'), 'a[1]', 'integer') }} as n"
    sandbox.write(shop("append") | {"models/measured.sql": measured, "models/picked.sql": picked})
    sandbox.run("build", env=driver("databricks", SPARK_ADDRESS=output["host"]))
    assert rows(sandbox, "select * from grown") == [(1, "01730", 10), (2, "02134", 20)]
    assert rows(sandbox, "select median, n from measured, picked") == [(15, 2)]
    sandbox.write({"models/wrong.sql": "select uppr('a') as b"})
    checked = sandbox.fail("check --select wrong", env=driver("databricks", SPARK_ADDRESS=output["host"]))
    assert "UNRESOLVED_ROUTINE" in checked


@pytest.mark.parametrize(
    "type", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in ("snowflake", "bigquery")]
)
def test_on_the_emulators(request, type):
    sandbox = beside_adapters(request.getfixturevalue(f"{type}_project"), "vendors")
    # Snowflake's emulator cannot tell which table the columns of dbt's merge belong to.
    build_three_times(
        sandbox, shop("merge" if type == "bigquery" else "delete+insert"), {"PLAIT_USE_DBT_ADAPTER": "true"}
    )
    sandbox.write({"models/new.sql": "select upper('a') as b"})
    assert "Fully checked 1 of 1" in sandbox.run("check --select new", env={"PLAIT_USE_DBT_ADAPTER": "true"})

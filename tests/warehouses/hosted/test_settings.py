"""catalogs.yml, dbt-duckdb's plugins, and a login that fails."""

import socket

import pytest
from conftest import Sandbox
from engines.rows import rows
from warehouses.conftest import beside_adapters

SECRET = "fake-secret-value"
CATALOGS = """
    catalogs:
      - name: lake
        write_integrations:
          - name: rest
            catalog_type: iceberg_rest
            table_format: iceberg
            external_volume: "{{ env_var('DBT_ENV_SECRET_VOLUME') }}"
            adapter_properties: {catalog_linked_database: "{{ env_var('LAKE') }}"}
"""
PLUGIN = """
    import pandas
    from dbt.adapters.duckdb.plugins import BasePlugin

    class Plugin(BasePlugin):
        def load(self, source):
            return pandas.DataFrame({"n": [source["first"], source["second"]]})
"""


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_catalogs_are_rendered_as_a_profile_is(tmp_path, closed_port):
    login = {"account": "fake", "host": "127.0.0.1", "port": closed_port, "user": "tester", "password": SECRET}
    output = login | {"type": "snowflake", "database": "usual", "schema": "main"}
    sandbox = beside_adapters(Sandbox(tmp_path, output, None), "vendors")
    sandbox.configure(flags={"plait_use_dbt_adapter": True})
    model = "{{ config(materialized='table', catalog_name='lake') }} select 1 as id"
    sandbox.write({"catalogs.yml": CATALOGS, "models/one.sql": model, "models/two.sql": model})
    for lake in ("first", "second"):
        env = {"LAKE": lake, "DBT_ENV_SECRET_VOLUME": SECRET}
        assert SECRET not in sandbox.run("parse --warn-error", env=env) + sandbox.read("target/manifest.json")
        assert [node["database"] for node in sandbox.artifact("manifest")["nodes"].values()] == [lake, lake]

    sandbox.write({"catalogs.yml": CATALOGS.replace("iceberg_rest", "unheard_of")})
    printed = sandbox.fail("parse", env=env)
    assert "unheard_of" in printed and "catalogs.yml:3" in printed


def test_a_catalog_chooses_the_database_with_the_default_macro_too(tmp_path):
    output = {"type": "bigquery", "method": "oauth-secrets", "token": SECRET, "project": "usual", "dataset": "main"}
    sandbox = beside_adapters(Sandbox(tmp_path, output, None), "vendors")
    sandbox.write(
        {
            "catalogs.yml": """
                catalogs:
                  - name: lake
                    write_integrations:
                      - {name: big, catalog_type: biglake_metastore, table_format: iceberg, file_format: parquet,
                         external_volume: "gs://fake", catalog_database: elsewhere}
            """,
            "models/inside.sql": "{{ config(materialized='table', catalog_name='lake') }} select 1 as id",
            "models/outside.sql": "select 1 as id",
        }
    )
    sandbox.run("parse --use-dbt-adapter")
    found = {node["name"]: node["database"] for node in sandbox.artifact("manifest")["nodes"].values()}
    assert found == {"inside": "elsewhere", "outside": "usual"}


def test_a_plugin_of_the_projects_own_loads_a_source(on_duckdb):
    output = on_duckdb.output | {"module_paths": ["lib"], "plugins": [{"module": "counting", "alias": "counting"}]}
    sandbox = beside_adapters(Sandbox(on_duckdb.path, output, on_duckdb.sql), "adapters")
    sandbox.write(
        {
            "lib/counting.py": PLUGIN,
            "models/sources.yml": """
                sources: [{name: made, meta: {plugin: counting, first: 4}, tables: [{name: few, meta: {second: 9}}]}]
            """,
            "models/counted.sql": "{{ config(materialized='table') }} select * from {{ source('made', 'few') }}",
        }
    )
    sandbox.run("build --use-dbt-adapter")
    assert rows(sandbox, "select * from counted") == [(4,), (9,)]


@pytest.mark.parametrize("driver", ["http", "native"])
def test_a_failed_login_shows_no_password_and_no_traceback(tmp_path, closed_port, driver):
    login = {"host": "127.0.0.1", "port": closed_port, "user": "tester", "password": SECRET, "driver": driver}
    sandbox = beside_adapters(Sandbox(tmp_path, login | {"type": "clickhouse", "schema": "main"}, None), "vendors")
    sandbox.write({"models/one.sql": "select 1 as id"})
    for command in ("debug", "run"):
        printed = sandbox.fail(command)
        assert "Cannot connect" in printed and SECRET not in printed
    assert SECRET not in sandbox.read("logs/dbt.log")

"""DuckDB's profile keys, and sources that are files."""

import subprocess
import sys

import duckdb
import pytest
import yaml

from plait.api.project import Project
from plait.diagnostics import PlaitError


def with_profile(sandbox, **keys):
    sandbox.write(
        {"profiles.yml": yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": sandbox.output | keys}}})}
    )
    return Project(sandbox.path)


def test_attached_databases_are_read_and_written(project):
    with duckdb.connect(project.path / "raw.duckdb") as raw:
        raw.execute("create table people as select 1 as id")
    attach = [{"path": "raw.duckdb", "read_only": True}, {"path": "out.duckdb", "alias": "my-marts"}]
    project.write({"models/m.sql": "{{ config(materialized='table', database='my-marts') }} from raw.people"})
    plait = with_profile(project, attach=attach)
    assert plait.run().success and plait.run().success
    assert plait.query("from {{ ref('m') }}").rows == [(1,)]
    assert not plait.run_operation(sql="drop table raw.people").success


def test_settings_extensions_and_secrets(project):
    secret = {
        "type": "http",
        "name": "api",
        "bearer_token": "it's hidden",
        "scope": ["https://a.test", "https://b.test"],
    }
    settings = project.output["settings"] | {"TimeZone": "Asia/Tokyo"}
    plait = with_profile(project, settings=settings, extensions=["json"], secrets=[secret])
    query = "select current_setting('TimeZone'), name, len(scope) from duckdb_secrets()"
    assert plait.query(query).rows == [("Asia/Tokyo", "api", 2)]


def test_secrets_stay_out_of_target_and_errors(project):
    attach = [{"path": "host=nowhere password=hunter2", "alias": "pg", "type": "no_such_type"}]
    plait = with_profile(
        project, attach=attach, settings=project.output["settings"] | {"http_proxy_password": "hunter3"}
    )
    assert "hunter" not in plait.render("{{ target | string }}")
    with pytest.raises(PlaitError, match="Cannot attach pg") as raised:
        plait.query("select 1")
    assert "hunter" not in str(raised.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"database": "other"}, "DuckDB calls this file shop"),
        ({"attach": [{"alias": "a"}]}, "needs `path`"),
        ({"settings": {"no_such_setting": 1}}, "Cannot apply the profile's settings"),
        ({"plugins": [{"module": "excel"}]}, "does not support `plugins`"),
        ({"attach": [{"path": "a.duckdb", "capabilities": {"rename": False}}]}, "does not support `capabilities`"),
        ({"path": "dbt_project.yml"}, "Cannot open dbt_project.yml"),
    ],
)
def test_a_bad_profile_is_explained(project, keys, message):
    with pytest.raises(PlaitError, match=message):
        with_profile(project, **keys).query("select 1")


@pytest.mark.parametrize("path", ["main.duckdb", "data/my.shop.db", ":memory:"])
def test_the_database_has_the_name_that_duckdb_gives_it(project, path):
    assert with_profile(project, path=path).query("select current_database() = '{{ target.database }}'").rows == [
        (True,)
    ]


def test_a_locked_file_names_its_holder(project):
    project.write({"models/m.sql": "select 1 as id"})
    script = "import duckdb, sys; held = duckdb.connect('shop.duckdb'); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.path, **pipes) as holder:
        holder.stdout.readline()
        output = project.fail("run")
    assert "it is locked by" in output and f"process {holder.pid}" in output


def test_a_missing_table_is_not_a_python_variable(project):
    with pytest.raises(PlaitError, match="Table with name sql does not exist"):
        Project(project.path).query("select * from sql")


def test_external_sources(project):
    sources = """
        sources:
          - name: files
            meta: {external_location: "data/{name}.csv"}
            tables:
              - name: it's
              - name: typed
                config:
                  external_location: "read_csv('data/it''s.csv', types={'id': 'text'}) as %(name)s"
                  formatter: oldstyle"""
    model = """select a.id, typed.id as text from {{ source('files', "it's") }} a, {{ source('files', 'typed') }}"""
    project.write({"data/it's.csv": "id\n7\n", "models/s.yml": sources})
    assert Project(project.path).query(model).rows == [(7, "7")]
    columns = """{{ adapter.get_columns_in_relation(source('files', "it's"))[0].name }}"""
    assert Project(project.path).render(columns) == "id"


def test_parsing_loads_no_client(project):
    project.write({"models/m.sql": "{% set r = run_query('select 1') %} select {{ dbt.hash('1') }} as h"})
    imports = project.run("parse", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imports = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "plait.warehouses.duckdb.names" in imports
    assert not {"duckdb", "agate", "psycopg"} & imports

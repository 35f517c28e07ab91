"""Which engine runs, what it imports, and how projects share a process."""

import subprocess
import textwrap

import pytest
from conftest import Sandbox
from warehouses.conftest import beside_adapters

MODEL = "{{ config(materialized='table') }} select {{ var('n', 1) }} as n, cast(1 as {{ dbt.type_int() }}) as one"


def python(sandbox, code):
    done = subprocess.run(
        [sandbox.python, "-c", textwrap.dedent(code)], cwd=sandbox.path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_option_wins_over_the_variable_and_that_over_the_project(project):
    beside_adapters(project, "adapters")
    hosted, native = "engine: dbt-duckdb 1.12.0, on dbt-adapters 1.25.0", "engine: duckdb, from plait"
    assert native in project.run("debug --connection")
    assert hosted in project.run("debug --connection --use-dbt-adapter")
    assert hosted in project.run("debug --connection", env={"PLAIT_USE_DBT_ADAPTER": "1"})
    assert native in project.run("debug --connection --no-use-dbt-adapter", env={"PLAIT_USE_DBT_ADAPTER": "1"})
    project.configure(flags={"plait_use_dbt_adapter": True})
    assert hosted in project.run("debug")
    assert native in project.run("debug --connection", env={"PLAIT_USE_DBT_ADAPTER": "false"})
    assert "must be true or false" in project.fail("parse", env={"PLAIT_USE_DBT_ADAPTER": "sure"})


@pytest.mark.parametrize(("type", "options"), [("oracle", ""), ("duckdb", "--use-dbt-adapter"), ("exasol", "")])
def test_a_missing_adapter_gives_the_line_that_installs_it(tmp_path, type, options):
    assert f"pip install dbt-{type} " in Sandbox(tmp_path, {"type": type}, None).fail(f"parse {options}")


@pytest.mark.parametrize("version", ["1.16.0", "2.0.0"])
def test_another_release_of_dbt_adapters_is_refused(on_duckdb, version):
    on_duckdb.write({f"site/dbt_adapters-{version}.dist-info/METADATA": f"Name: dbt-adapters\nVersion: {version}\n"})
    printed = on_duckdb.fail("parse", env={"PYTHONPATH": "site", "PLAIT_CACHE_DIR": "cache"})
    assert "error[adapter-version]" in printed and f"has {version}" in printed and "pip install" in printed


def imported(sandbox, command):
    code = f"import sys; from plait.cli.app import run; assert not run({command.split()}); print(*sys.modules)"
    return set(python(sandbox, code).split())


def test_a_warm_parse_imports_no_adapter_and_a_build_no_dbt_core(on_postgres):
    on_postgres.write({"models/first.sql": MODEL, "models/second.sql": "select * from {{ ref('first') }}"})
    loaded = imported(on_postgres, "build --quiet")
    assert "dbt.adapters.postgres" in loaded
    assert {name.split(".")[1] for name in loaded if name.startswith("dbt.")} == {"adapters", "include"}
    built = on_postgres.artifact("manifest")["nodes"]["model.shop.second"]["relation_name"]

    asks = "{{ adapter.get_columns_in_relation(this) | join }} {{ api.Relation.create('a', 'b', 'c') }}"
    on_postgres.write(
        {"models/second.sql": f"select * from {{{{ ref('first') }}}} -- {asks}", "models/first.sql": MODEL + " "}
    )
    assert not {"dbt_common", "dbt.adapters.postgres"} & imported(on_postgres, "parse --quiet")
    assert on_postgres.artifact("manifest")["nodes"]["model.shop.second"]["relation_name"] == built


def test_two_projects_in_one_process_take_turns_or_are_refused(tmp_path):
    for name in ("one", "two"):
        sandbox = Sandbox(tmp_path / name, {"type": "duckdb", "path": "shop.duckdb"}, None)
        sandbox.write({"models/first.sql": MODEL})
    sandbox.path = tmp_path
    code = """
        import duckdb
        from plait import PlaitError, Project
        from plait.context.context import Context

        one, two = (Project(name, use_dbt_adapter=True, vars={"n": n}) for n, name in enumerate(["one", "two"]))
        one.build(), two.build()
        for name in ("one", "two"):
            with duckdb.connect(f"{name}/shop.duckdb") as database:
                print(database.sql("select n from first").fetchall())
        with one.open("run-operation") as invocation:
            Context(invocation.session).call("run_query", "select 1")
            try:
                two.build()
            except PlaitError as problem:
                print(problem.diagnostics[0].code)
        two.build()
    """
    assert python(beside_adapters(sandbox, "adapters"), code).split() == ["[(0,)]", "[(1,)]", "adapter-in-use"]

"""An engine from another package. The tests that take `warehouse` run on examples/plait-lake too."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from plait.warehouses import find_engine, inheriting
from plait.warehouses.engine import Dialect, Engine

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "plait-lake"
CHILD = "from plait.warehouses.engine import *\nENGINE = Engine(dialect=Dialect(name='own', parents=({},)), {})"
INCREMENTAL = "{{ config(materialized='incremental', unique_key='id') }} select 1 as id, {{ var('n', 1) }} as n"


def test_the_guide_shows_the_whole_example():
    files = [path for path in EXAMPLE.rglob("*") if path.suffix in (".py", ".sql", ".toml")]
    shown = re.findall(r'```\w+ title="(.+?)"\n(.*?)```', (ROOT / "docs/adding-an-engine.md").read_text(), re.DOTALL)
    assert dict(shown) == {path.relative_to(EXAMPLE).as_posix(): path.read_text() for path in files}
    assert sum(text.count("\n") for _, text in shown) < 100


def test_its_own_step_method_and_macros_take_part(lake_project):
    profile = "{{ plait.get_profile(ref('kept')) }}"
    lake_project.write(
        {"models/kept.sql": INCREMENTAL, "models/measured.sql": f"{profile} -- {{{{ dbt.current_timestamp() }}}}"}
    )
    lake_project.run("run")
    lake_project.run("run --vars '{n: 7}'")
    assert lake_project.sql(f"from '{lake_project.path}/lake/main.kept.parquet'") == [(1, 7)]
    assert "-- get_current_timestamp()" in lake_project.read("target/compiled/shop/models/measured.sql")
    pieces = "{{ plait.profile_median('x') }} {{ plait.regex_matches('x', 'a') }}"
    assert "median(x) regexp_matches(x, 'a')" in lake_project.run(f'compile --inline "{pieces}"')


def test_it_inherits_reuse(lake_project):
    total = "{{ config(materialized='table') }} select sum(n) as n from {{ ref('raw') }}"
    lake_project.write({"seeds/raw.csv": "n\n1\n", "models/total.sql": total})
    lake_project.run("build --reuse")
    lake_project.run("build --reuse")
    assert lake_project.statuses() == {"raw": "reused", "total": "reused"}
    lake_project.write({"seeds/raw.csv": "n\n1\n2\n"})
    lake_project.run("build --reuse")
    assert lake_project.sql("from total") == [(3,)]


def plugin(project, monkeypatch, files):
    """The project on an engine of type `own`, whose package is these files."""
    found = {"own-2.0.dist-info/METADATA": "Name: own\nVersion: 2.0\n"}
    found["own-2.0.dist-info/entry_points.txt"] = "[plait.engines]\nown = own\n"
    project.write({f"site/{name}": text for name, text in (found | files).items()})
    project.write({"profiles.yml": project.read("profiles.yml").replace("type: duckdb", "type: own")})
    monkeypatch.setenv("PYTHONPATH", str(project.path / "site"), prepend=os.pathsep)


@pytest.mark.parametrize(("parent", "quotient"), [("duckdb", 3.5), ("postgres", 3), ("spark", 3.5)])
def test_it_inherits_local_tests_and_its_parents_meaning_of_sql(project, monkeypatch, parent, quotient):
    plugin(project, monkeypatch, {"own/__init__.py": CHILD.format(repr(parent), "")})
    unit = "unit_tests: [{name: halves, model: half, given: [], expect: {rows: [{n: %s}]}}]"
    project.write({"models/half.sql": "select 7 / 2 as n", "models/half.yml": unit % quotient})
    project.run("test --local")
    assert project.statuses() == {"half": "pass"}


@pytest.fixture
def sqlite_project(project, monkeypatch):
    def query(sql):
        with closing(sqlite3.connect(project.path / project.output["path"])) as connection:
            return connection.execute(sql).fetchall()

    files = Path(__file__).with_name("sqlite_engine").glob("*.[ps]*")
    plugin(project, monkeypatch, {f"own/{path.name}": path.read_text() for path in files})
    project.sql = query
    return project


def test_an_engine_with_no_parent_builds_every_kind_twice(sqlite_project):
    check = "{{ config(unique_key='id', strategy='check', check_cols=['n']) }}"
    sqlite_project.write(
        {
            "seeds/raw.csv": "id,day\n1,2024-01-02\n",
            "models/kept.sql": INCREMENTAL,
            "models/joined.sql": "select * from {{ ref('kept') }} join {{ ref('raw') }} using (id)",
            "snapshots/past.sql": "{% snapshot past %}" + check + "select * from {{ ref('kept') }}{% endsnapshot %}",
        }
    )
    sqlite_project.run("build")
    sqlite_project.run("build --vars '{n: 7}'")
    assert sqlite_project.sql("select * from joined") == [(1, 7, "2024-01-02")]
    assert sqlite_project.sql("select n, dbt_valid_to is null from past order by n") == [(1, 0), (7, 1)]
    sqlite_project.run("docs generate")
    assert list(sqlite_project.artifact("catalog")["nodes"]["model.shop.kept"]["columns"]) == ["id", "n"]


def test_a_view_that_cannot_be_renamed_outlives_a_failed_build(sqlite_project):
    sqlite_project.write({"models/a.sql": "select 1 as id"})
    sqlite_project.run("run")
    sqlite_project.write({"models/a.sql": "{{ config(materialized='table') }} select lost"})
    assert "no such column: lost" in sqlite_project.fail("run")
    assert sqlite_project.sql("select * from a") == [(1,)]


def test_with_no_parent_text_is_not_cut_to_a_length(sqlite_project):
    sqlite_project.configure(seeds={"shop": {"short": {"+column_types": {"note": "varchar(300)"}}}})
    sqlite_project.write({"seeds/long.csv": "note\nx\n", "seeds/short.csv": "note\ny\n"})
    sqlite_project.run("seed")
    sql = sqlite_project.run("compile --inline \"{{ plait.union_relations([ref('long'), ref('short')]) }}\"").lower()
    assert 'cast("note" as text)' in sql and "varying" not in sql


def test_no_short_cut_passes_an_engines_macro(project, monkeypatch):
    macros = """
        {% macro own__create_table_as(temporary, relation, sql) %}
            create table {{ relation }} as select *, 7 as stamp from ({{ sql }})
        {% endmacro %}
        {% macro own__load_csv_rows(model, table) %}
            {% do dbt.default__load_csv_rows(model, table) %}
            {% do run_query('update ' ~ this ~ ' set id = id + 10') %}
        {% endmacro %}"""
    engine = CHILD.format("'duckdb'", "macro_folder=__path__[0]")
    plugin(project, monkeypatch, {"own/__init__.py": engine, "own/macros.sql": macros})
    table = "{{ config(materialized='table') }} from {{ ref('raw') }}"
    project.write({"seeds/raw.csv": "id\n1\n", "models/a.sql": table})
    for _ in range(2):
        project.run("build")
        assert project.sql("from a") == [(11, 7)]
    assert "engine: own, from own 2.0" in project.run("debug")
    project.run("build --reuse")
    project.write({"site/own/macros.sql": macros.replace("7 as", "8 as")})
    project.run("build --reuse")
    assert project.sql("from a") == [(11, 8)]


@pytest.mark.parametrize(
    ("module", "reason"),
    [
        ("import no_such_client", "No module named 'no_such_client'"),
        ("", "has no attribute 'ENGINE'"),
        (CHILD.format("'own'", ""), "RecursionError"),
        (CHILD.format("'duckdb'", "materializer='own:Lost'"), "cannot load `own:Lost`"),
    ],
)
def test_a_broken_engine_is_blamed(project, monkeypatch, module, reason):
    plugin(project, monkeypatch, {"own.py": module})
    project.write({"models/a.sql": "select 1 as id"})
    printed = project.fail("run")
    assert "error[engine]" in printed and reason in printed


def test_a_projects_macro_replaces_a_step_and_can_call_the_engines(project):
    step = """{% macro duckdb__plait_stage_increment(target, code, strategy) %}
        {% set raised = 'select id, n + 10 as n from (' ~ code ~ ')' %}
        {% do return(dbt.default__plait_stage_increment(target, raised, strategy)) %}
    {% endmacro %}"""
    project.write({"models/kept.sql": INCREMENTAL, "macros/step.sql": step})
    project.run("run")
    project.run("run")
    assert project.sql("from kept") == [(1, 11)]


@pytest.mark.parametrize("parent", ["duckdb", "postgres", "spark", "bigquery", "snowflake"])
def test_a_child_that_states_nothing_is_its_parent_under_another_name(parent):
    old, new = find_engine(parent), inheriting(Engine(dialect=Dialect(name="child", parents=(parent,))))
    assert (new.dialect.name, new.dialect.parents, new.macro_folders) == ("child", (parent,), old.macro_folders)
    dialect = replace(new.dialect, name=parent, parents=(), stated=old.dialect.stated)
    assert replace(new, dialect=dialect, macro_folder=old.macro_folder, inherited_folders=(), stated=old.stated) == old


def test_a_child_can_go_back_to_a_default():
    duckdb = find_engine("duckdb")
    for child in (
        Engine(dialect=Dialect(name="child", parents=("duckdb",), case_sensitive=True), change_tracker=""),
        replace(duckdb, dialect=replace(duckdb.dialect, parents=("duckdb",), case_sensitive=True), change_tracker=""),
    ):
        engine = inheriting(child)
        assert (engine.dialect.case_sensitive, engine.change_tracker, engine.dialect.binding_character) == (
            True,
            "",
            "?",
        )


def test_an_unknown_engine_is_named_with_the_nearest(project):
    project.write({"profiles.yml": project.read("profiles.yml").replace("type: duckdb", "type: dukdb")})
    printed = project.fail("parse")
    assert "error[unknown-engine]" in printed and "`dukdb`" in printed and "Did you mean `duckdb`" in printed

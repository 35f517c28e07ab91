import pytest

from plait import Project
from plait.context.events import Statement

TABLE = "{{ config(materialized='table') }} "
FILES = {
    "seeds/raw.csv": "id,n\n1,10\n2,20\n",
    "models/seen.sql": "select id, n from {{ ref('raw') }}",
    "models/inner.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('seen') }}",
    "models/total.sql": TABLE + "select sum(n) as n from {{ ref('inner') }}",
    "models/twice.sql": TABLE + "select n * 2 as n from {{ ref('total') }}",
    "models/m.yml": "models: [{name: seen, columns: [{name: id, data_tests: [{unique: {name: one_each}}]}]}]",
}
SOURCE = {"models/s.yml": "sources: [{name: app, schema: main, tables: [{name: loaded}]}]"}


def ran(project, select=(), **options):
    """Why each node that was not reused ran."""
    results = Project(project.path).build(select, reuse=True, **options)
    return {each.node.name: each.remark.removeprefix("ran because ") for each in results if each.status != "reused"}


@pytest.fixture
def built(any_project):
    any_project.write(FILES)
    assert set(ran(any_project).values()) == {"there is no record of it"}
    return any_project


def test_a_change_runs_what_it_reaches_and_says_why(built):
    assert "REUSED=5 TOTAL=5" in built.run("build --reuse")
    assert set(built.statuses().values()) == {"reused"}
    built.write({"seeds/raw.csv": "id,n\n1,10\n2,30\n"})
    assert ran(built) == {
        "raw": "its file changed",
        "one_each": "seen changed",
        "total": "seen changed",
        "twice": "total changed",
    }
    assert built.sql("select n from twice") == [(80,)]
    assert ran(built) == {}
    built.write({"models/total.sql": FILES["models/total.sql"] + " where n > 0"})
    assert "ran because its SQL changed" in built.run("run --reuse")
    assert built.statuses() == {"seen": "reused", "total": "success", "twice": "reused"}
    assert len(ran(built, full_refresh=True)) == 5


def test_what_someone_else_changed_is_not_trusted(built):
    built.sql("update total set n = 0; drop table twice")
    assert ran(built) == {"total": "something else has rebuilt or changed it", "twice": "it is not in the warehouse"}
    built.write({"models/seen.sql": "select id, n + 1 as n from {{ ref('raw') }}"})
    built.run("run --select seen")
    built.write(FILES)
    assert ran(built, "total") == {"total": "seen changed"}
    assert built.sql("select n from total") == [(32,)]
    assert set(ran(built)) == {"seen", "total"}
    assert built.sql("select n from twice") == [(60,)]


def test_a_lost_or_damaged_record_costs_a_rebuild(built):
    built.sql("update plait_reuse.builds set record = '[1' where name like '%twice'")
    assert set(ran(built)) == {"twice"}
    built.sql("drop schema plait_reuse cascade")
    assert len(ran(built)) == 5
    assert ran(built) == {}


def test_a_view_runs_when_its_inputs_columns_change(built):
    built.write({"seeds/raw.csv": "id,m\n1,10\n"})
    built.run("seed --full-refresh")
    assert Project(built.path).run("seen", reuse=True)["seen"].status == "error"


def test_a_source_may_be_a_table_or_a_view(any_project):
    any_project.write(SOURCE | {"models/one.sql": TABLE + "select * from {{ source('app', 'loaded') }}"})
    any_project.sql("create table loaded as select 1 as n")
    ran(any_project)
    assert ran(any_project) == {}
    any_project.sql("update loaded set n = 2")
    assert ran(any_project) == {"one": "loaded changed"}
    any_project.sql("alter table loaded rename to behind; create view loaded as select * from behind")
    ran(any_project)
    assert ran(any_project) == {}
    any_project.sql("update behind set n = 3")
    assert ran(any_project) == {"one": "loaded changed"}
    any_project.sql("create or replace view loaded as select n from behind where random() < 2")
    ran(any_project)
    assert ran(any_project) == {"one": "it reads loaded, which uses random()"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[]::int[]", "null::int[]"),
        ("interval 1 month", "interval 30 day"),
        ("1::hugeint", "1::hugeint << 64"),
        ("'a' collate nocase", "'A' collate nocase"),
        ("1", "1::bigint"),
        ("0.0::double", "-(0.0::double)"),
        ("1::variant", "'1'::variant"),
        ("union_value(a := 1)::union(a int, b text)", "union_value(b := '1')::union(a int, b text)"),
    ],
)
def test_values_that_duckdb_hashes_alike_are_told_apart(project, before, after):
    project.write(SOURCE | {"models/one.sql": TABLE + "select * from {{ source('app', 'loaded') }}"})
    for value in (before, after):
        project.sql(f"create or replace table loaded as select {value} as v")
        assert "one" in ran(project)


def test_what_is_never_reused(any_project):
    any_project.sql("create table loaded as select 1 as n")
    is_duckdb = any_project.output["type"] == "duckdb"
    any_project.sql(f"create function main.mine() {'as 1' if is_duckdb else 'returns int return 1'}")
    custom = """
        {% materialization mine, default %}
        {% call statement('main') %}select 1{% endcall %}{{ return({'relations': []}) }}{% endmaterialization %}"""
    models = {
        "catalog": TABLE + "select count(*) as n from information_schema.tables",
        "clock": "select current_date as day",
        "over_clock": TABLE + "select * from {{ ref('clock') }}",
        "dice": TABLE + "select random() as n",
        "own_function": TABLE + "select main.mine() as n",
        "hooked": "{{ config(post_hook='select 1') }} select 1 as n",
        "custom": "{{ config(materialized='mine') }} select 1 as n",
        "writing": "{% do run_query('update main.loaded set n = 1') %} select 1 as n",
        "opted_out": "{{ config(meta={'plait_reuse': false}) }} select 1 as n",
    }
    any_project.write({f"models/{name}.sql": sql for name, sql in models.items()})
    any_project.write({"macros/m.sql": custom, "models/steady.sql": "select round(1.5) as n"})
    listing = "select {{ adapter.get_columns_in_relation(ref('steady')) | length }} as n"
    any_project.write({"models/listing.sql": listing})
    any_project.write({"tests/timed.sql": "{{ config(fail_calc='count(current_date)') }} select 1 where false"})
    any_project.write({"tests/warns.sql": "{{ config(severity='warn') }} select 1"})
    assert Project(any_project.path).build(reuse=True).success
    reasons = ran(any_project)
    assert set(reasons) == {*models, "timed", "warns"}
    assert reasons["warns"] == "it did not pass last time"
    assert reasons["over_clock"].startswith("it reads clock, which uses current_date")
    assert not any("record" in reason for reason in reasons.values())


def test_a_replaced_step_counts_as_a_custom_materialization(project):
    project.write({"models/one.sql": TABLE + "select 1 as n", "models/two.sql": "select 1 as n"})
    ran(project)
    step = "{% macro duckdb__create_table_as(temporary, relation, sql) %}create table {{ relation }} as {{ sql }}"
    project.write({"macros/m.sql": step + "{% endmacro %}"})
    ran(project)
    assert list(ran(project)) == ["one"]


@pytest.mark.parametrize(
    "writer",
    [
        "{{ config(post_hook=update) }}",
        "{% do run_query(update) %}",
        "{{ config(materialized='ephemeral') }}{% do run_query(update) %}",
    ],
)
def test_an_input_that_changes_in_the_middle_of_a_run(any_project, writer):
    update = "{% set update = 'update main.raw set n = ' ~ var('n') %}"
    any_project.write(
        {
            "seeds/raw.csv": "n\n1\n",
            "models/first.sql": update + writer + " select 1 as n -- {{ ref('raw') }}",
            "models/second.sql": TABLE + "select * from {{ ref('raw') }} -- {{ ref('first') }}",
        }
    )
    for value in (1, 2):
        ran(any_project, vars={"n": value})
        assert any_project.sql("select n from second") == [(value,)]


def test_an_incremental_model_is_reused_only_if_its_run_would_change_nothing(any_project):
    def incremental(config, increment=""):
        return (
            f"{{{{ config(materialized='incremental', {config}) }}}} select * from {{{{ ref('raw') }}}}"
            f"{{% if is_incremental() %}} {increment} {{% endif %}}"
        )

    counter = "where false union all select id, n + 1 from {{ this }}"
    any_project.write(
        {
            "seeds/raw.csv": FILES["seeds/raw.csv"],
            "models/keyed.sql": incremental("unique_key='id'", "where id >= (select max(id) from {{ this }})"),
            "models/filtered.sql": incremental("", "where id > (select max(id) from {{ this }})"),
            "models/appending.sql": incremental(""),
            "models/counting.sql": incremental("unique_key='id'", counter),
        }
    )
    ran(any_project)
    for _ in range(2):
        assert ran(any_project) == dict.fromkeys(("appending", "counting"), "its increment may change it")
    assert any_project.sql("select count(*), (select min(n) from counting) from appending") == [(6, 12)]


def test_what_only_a_first_build_sends_is_not_sent_to_compare_its_sql(project):
    model = "{{ config(materialized='incremental') }} select 1 as id {% if is_incremental() %} where false {% endif %}"
    project.sql("create table audit as select 1 as n")
    project.write({"models/events.sql": model})
    ran(project)
    reset = "{% if execute and not is_incremental() %}{% do run_query('delete from audit') %}{% endif %}"
    project.write({"models/events.sql": model + reset})
    ran(project)
    assert project.sql("select count(*) from audit") == [(1,)]


def test_a_source_that_is_loaded_during_the_run_leaves_no_record(postgres_project):
    project = postgres_project
    project.write(SOURCE | {"models/one.sql": TABLE + "select * from {{ source('app', 'loaded') }}"})
    project.sql("create table loaded as select 1 as n")

    def load(event):
        if isinstance(event, Statement) and "model.shop.one" in event.sql and "loaded" in event.sql:
            project.sql("update loaded set n = 2")

    Project(project.path, listener=load).build(reuse=True)
    assert project.sql("select n from one") == [(2,)]
    project.sql("update loaded set n = 1")
    assert ran(project) == {"one": "loaded changed during its last run"}
    assert project.sql("select n from one") == [(1,)]


def test_a_record_of_release_0_2_is_replaced(any_project):
    any_project.write({"models/one.sql": TABLE + "select 1 as n"})
    database = any_project.output.get("dbname", "shop")
    digest = '"0123456789abcdef"'
    record = f'[["{database}","main","one"],{digest},{digest},[],false,{digest},{digest},true,true,[]]'
    any_project.sql(f"""
        create schema plait_reuse; create table plait_reuse.builds (schema_name text, name text, record text);
        insert into plait_reuse.builds values ('main', '{database}.main.one', '{record}'), ('other', 'x', '[]')""")
    assert ran(any_project) == {"one": "its record is from Plait 0.2.0"}
    assert ran(any_project) == {}
    assert any_project.sql("select schema_name from plait_reuse.builds order by 1") == [("main",), ("other",)]


def test_grants_are_applied_again_without_a_rebuild(postgres_project):
    project = postgres_project
    role = project.output["dbname"] + "_reader"
    project.sql(f"create role {role}")
    hooks = f'["grant usage on schema main to {role}", "grant select on {{{{ this }}}} to {role}"]'
    project.write({
        "models/hooked.sql": f"{{{{ config(materialized='table', post_hook={hooks}) }}}} select 1 as n",
        "models/granted.sql": f"{{{{ config(grants={{'select': ['{role}']}}) }}}} select 1 as n",
    })  # fmt: skip
    ran(project)
    project.sql(f"revoke usage on schema main from {role}")
    assert ran(project) == {}
    assert project.sql(f"select has_schema_privilege('{role}', 'main', 'usage')") == [(True,)]
    project.sql(f"revoke select on hooked, granted from {role}")
    assert set(ran(project)) == {"hooked", "granted"}


def test_what_reads_an_external_model_follows_its_file(project):
    project.write({
        "models/written.sql": "{{ config(materialized='external', location=var('path')) }} select {{ var('n') }} as n",
        "models/copy.sql": TABLE + "select n from {{ ref('written') }}",
    })  # fmt: skip
    for value, expected in ((1, {"written", "copy"}), (1, {"written"}), (2, {"written", "copy"})):
        assert set(ran(project, vars={"n": value, "path": str(project.path / "out.parquet")})) == expected
        assert project.sql("select n from copy") == [(value,)]


def test_a_record_that_cannot_be_written_is_a_warning(project):
    project.write({"models/one.sql": "select 1 as n"})
    project.sql("create schema plait_reuse; create view plait_reuse.builds as select 1 as other")
    assert "The next run cannot reuse" in project.run("build --reuse")
    assert project.statuses() == {"one": "success"}

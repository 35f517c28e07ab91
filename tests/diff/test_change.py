"""The old code and the new on the same inputs: what is found, what is pruned, and what is left behind."""

import json
import random
import time
from collections import Counter

import pytest

from plait import Project, Statement

SHOP = {
    "seeds/lines.csv": "id,price,discount,shop\n1,100,0.25,a\n2,40,0,a\n3,10,0.5,b\n",
    "macros/net.sql": "{% macro net() %}price * (1 - discount){% endmacro %}",
    "models/priced.sql": "select lines.id, shop, {{ net() }} as net from {{ ref('lines') }}",
    "models/priced.yml": "models: [{name: priced, columns: [{name: id, data_tests: [unique]}]}]",
    "models/shops.sql": "with p as (select * from {{ ref('priced') }}) select shop, count(*) as n from p group by 1",
    "models/revenue.sql": """
        {{ config(materialized='incremental', unique_key='id', full_refresh=false) }}
        select id, net * {{ var('rate', 1) }} as net from {{ ref('priced') }}
        {% if is_incremental() %}where id > (select max(id) from {{ this }}){% endif %}""",
    "models/total.sql": "{{ config(materialized='table') }} select sum(net) as total from {{ ref('revenue') }}",
}
SLIP = {"macros/net.sql": "{% macro net() %}price * (1 + discount){% endmacro %}"}


def statuses(diff):
    assert not diff.has_errors, [str(each) for model in diff.models for each in model.errors]
    return {model.name: model.status for model in diff.models}


def contents(sandbox):
    """Every schema, relation and row."""
    own = "not in ('information_schema', 'pg_catalog')"
    schemas = sandbox.sql(f"select schema_name from information_schema.schemata where schema_name {own}")
    names = sandbox.sql(f"select table_schema, table_name from information_schema.tables where table_schema {own}")
    rows = {name: Counter(map(repr, sandbox.sql('select * from "{}"."{}"'.format(*name)))) for name in names}
    return sorted(name for (name,) in schemas if not name.startswith("pg_")), rows


@pytest.mark.parametrize("is_built", [True, False])
def test_a_slip_in_a_macro(any_project, commit, is_built):
    commit(any_project, SHOP)
    project = Project(any_project.path)
    assert not is_built or project.build().success
    before = contents(any_project)
    assert project.diff().models == []
    any_project.write(SLIP)
    diff = project.diff()
    assert statuses(diff) == {"priced": "changed", "shops": "unaffected", "revenue": "changed", "total": "changed"}
    revenue = next(model for model in diff.models if model.name == "revenue")
    assert (revenue.key, revenue.rows_changed, revenue.needs_full_refresh) == (["id"], 2, True)
    assert [(each.changed, each.shift) for each in revenue.columns] == [(0, 0), (2, 60)]
    assert statuses(project.diff("total")) == {"total": "changed"}
    assert contents(any_project) == before


def test_it_goes_no_further_than_equal_rows_and_fresher_inputs_are_no_change(project, commit):
    commit(project, SHOP)
    Project(project.path).build()
    project.sql("insert into lines values (4, 1, 0, 'c')")
    project.write({"models/priced.sql": "select id, shop, {{ net() }} as net from {{ ref('lines') }} where true"})
    assert statuses(Project(project.path).diff()) == {"priced": "equal"}


@pytest.mark.parametrize("option", ["base", "state"])
@pytest.mark.parametrize(
    ("edit", "changed"),
    [
        ({"seeds/lines.csv": SHOP["seeds/lines.csv"].replace("b\n", "c\n")}, {"lines", "priced", "shops"}),
        ({"vars.yml": "vars: {rate: 2}"}, {"revenue", "total"}),
        (
            {"seeds/s.yml": "seeds: [{name: lines, config: {column_types: {id: bigint}}}]"},
            {"lines", "priced", "revenue"},
        ),
    ],
    ids=["seed", "var", "config"],
)
def test_what_else_a_change_can_be(project, commit, option, edit, changed):
    commit(project, SHOP)
    Project(project.path).build(target_path="target/before")
    project.write(edit)
    found = statuses(Project(project.path).diff(**{option: {"base": "HEAD", "state": "target/before"}[option]}))
    assert {name for name, status in found.items() if status == "changed"} == changed


def test_a_state_with_other_vars_stands_on_the_sql_that_it_compiled(project):
    project.write(
        SHOP | {"models/revenue.sql": "select id, net * {{ var('rate', 1) }} as net from {{ ref('priced') }}"}
    )
    Project(project.path).compile(target_path="before")
    project.write({"vars.yml": "vars: {rate: 2}"})
    assert statuses(Project(project.path).diff(state="before")) == {"revenue": "changed", "total": "changed"}


def test_a_state_cannot_vouch_for_a_seed_that_was_loaded_since(project):
    project.write(SHOP)
    Project(project.path).build(target_path="before")
    project.write({"seeds/lines.csv": SHOP["seeds/lines.csv"].replace("100", "101")})
    Project(project.path).seed()
    assert set(statuses(Project(project.path).diff(state="before")).values()) == {"unknown"}


READERS = [
    "select id, a from {t}",
    "select * from {t}",
    "select id from (select * from {t}) t where b > 1",
    "select count(*) as n from (select distinct * from (select a, b from {t}) t) u",
    "select count(*) as n from (select distinct * from {t}) t",
    "select cast(t as text) as whole from {t} t",
    "select z from (select * from {t}) t (x, y, z)",
    "select count(*) as n from (select * from {t} except select * from {{{{ ref('base') }}}}) t",
    "select count(*) as n from {t} t natural join {{{{ ref('base') }}}} u",
    "select id from (select * from {t} order by 3, 1 limit 2) t",
    "with t as (select * from {t}) select a, count(*) as n from t group by 1",
    "select '{t}' as source, id from {t}",
    "select {{% for c in adapter.get_columns_in_relation(ref('parent')) %}}1 + {{% endfor %}}0 as width from {t}",
    "select * from {{{{ ref('passing') }}}}",
    "select id from {{{{ ref('passing') }}}}",
]
PARENTS = ["id, a, b", "id, a, 3 - b as b", "id, 0 as a, b", "id, b, a", "id, a, b, 1 as c", "id, a + 0 as a, b"]


def test_what_it_reports_is_what_building_both_versions_shows(any_project, commit):
    """Whatever is pruned must really be equal."""
    rng, table = random.Random(1), "{{ config(materialized='table') }} "
    values = ", ".join(f"({id}, {rng.randrange(3)}, {rng.randrange(3)})" for id in range(8))
    files = {f"models/r{at}.sql": table + sql.format(t="{{ ref('parent') }}") for at, sql in enumerate(READERS)}
    files["models/base.sql"] = f"{table} select * from (values {values}) t (id, a, b)"
    files["models/passing.sql"] = "{{ config(materialized='ephemeral') }} select * from {{ ref('parent') }}"
    parent = "{{{{ config(unique_key='id') }}}} select {} from {{{{ ref('base') }}}}".format
    commit(any_project, files | {"models/parent.sql": parent(PARENTS[0])})
    project, pruned = Project(any_project.path), 0

    def built():
        results = project.run()
        names = [each.node.name for each in results if each.node.name.startswith("r") and not each.failed]
        return {name: Counter(any_project.sql(f"select * from {name}")) for name in names}

    before = built()
    for columns in PARENTS[1:]:
        any_project.write({"models/parent.sql": parent(columns)})
        stored = contents(any_project)
        found = {model.name: model.status for model in project.diff().models}
        assert contents(any_project) == stored
        pruned += list(found.values()).count("unaffected")
        after = built()
        for name, rows in before.items():
            wanted = ["unknown"] if name not in after else ["changed"] if after[name] != rows else None
            # Python's tuples also differ by the order of their columns, which is only a note.
            if columns == "id, b, a" and name in ("r1", "r13"):
                wanted = None
            assert found.get(name, "equal") in (wanted or ["equal", "unaffected"]), (columns, name)
    assert pruned > 8


def test_columns_that_vary_by_themselves_are_set_apart(any_project, commit):
    def files(amount, stamp="random()"):
        return {"models/a.sql": f"select 1 as id, {amount} as amount, {stamp} as stamp"}

    commit(any_project, files(5) | {"models/b.sql": "select * from {{ ref('a') }}"})
    project = Project(any_project.path)
    for key in ("id", "stamp", ()):
        any_project.write(files("2 + 3"))
        diff = project.diff(key=key)
        assert statuses(diff) == {"a": "equal", "b": "equal"}
        assert [each.set_apart for each in diff.models[1].columns] == [None, None, "unstable"]
    for edit in (files(6), files("cast(random() * 1e9 + 9 as integer)"), files(5, "cast(2 as float8)")):
        any_project.write(edit)
        assert statuses(project.diff(key="id")) == {"a": "changed", "b": "changed"}


def test_models_that_come_go_move_and_swap_places(project, commit):
    old = {"models/a.sql": "select 1 as id", "models/b.sql": "select * from {{ ref('a') }}"}
    commit(project, old | {"models/c.sql": "select * from {{ ref('gone') }}", "models/gone.sql": "select 3 as id"})
    project.write(
        {
            "models/a.sql": "select * from {{ ref('b') }}",
            "models/b.sql": "{{ config(alias='moved') }} select 1 as id",
            "models/c.sql": "select * from {{ ref('fresh') }}",
            "models/fresh.sql": "select 3 as id",
            "models/gone.sql": None,
        }
    )
    found = statuses(Project(project.path).diff())
    assert found == {"a": "equal", "b": "equal", "c": "equal", "fresh": "added", "gone": "removed"}


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (
            "{{ config(post_hook='delete from {{ this }} where id = 2') }}",
            "{{ config(post_hook='delete from {{ this }}') }}",
            "unknown",
        ),
        ("", "{{ config(post_hook='analyze {{ this }}') }}", "unaffected"),
        ("{% do run_query('delete from lines where id = 1') %}", "{% do run_query('delete from lines') %}", "unknown"),
    ],
)
def test_what_it_does_not_run_it_does_not_vouch_for(project, commit, old, new, status):
    commit(project, SHOP | {"models/priced.sql": old + SHOP["models/priced.sql"]})
    Project(project.path).build()
    before = contents(project)
    project.write({"models/priced.sql": new + SHOP["models/priced.sql"]})
    found = statuses(Project(project.path).diff())
    assert found["priced"] == status and found.get("total", "unaffected") == status
    assert contents(project) == before


def test_changes_that_the_query_does_not_show(project, commit):
    def files(value):
        return {
            "models/temp.sql": f"{{% do run_query('create temp table t as select {value} as n') %}} select * from t",
            "models/tagged.sql": f"{{{{ config(meta={{'n': {value}}}) }}}} select 1 as n",
            "models/census.sql": "select {{ graph.nodes['model.shop.tagged'].config.meta.n if execute else 0 }} as n",
            "models/root.sql": f"select {value} as n",
            "models/blunt.sql": "-- depends_on: {{ ref('root') }}\nselect n from main.root",
            "models/own.yml": "sources: [{name: own, schema: main, tables: [{name: fed}]}]",
            "seeds/fed.csv": f"n\n{value}\n",
            "models/roundabout.sql": "select n from {{ source('own', 'fed') }}",
            "models/snake.py": f"def model(dbt, session):\n    return session.sql('select {value} as n')",
            "snapshots/s.sql": f"""{{% snapshot s %}}
                {{{{ config(unique_key='id', strategy='check', check_cols='all') }}}}
                select 1 as id, {value} as n{{% endsnapshot %}}""",
            "models/history.sql": "select n, dbt_valid_to from {{ ref('s') }}",
        }

    commit(project, files(1))
    assert Project(project.path).seed(allow="overwrites-source").success
    assert Project(project.path).build(exclude="fed").success
    project.write(files(2))
    project.configure(**{"on-run-start": ["create or replace macro f() as 1"]})
    assert statuses(Project(project.path).diff(allow="overwrites-source")) == {
        **dict.fromkeys(("temp", "census", "root", "blunt", "s", "fed", "roundabout"), "changed"),
        **dict.fromkeys(("snake", "history", "on-run-start and on-run-end"), "unknown"),
        "tagged": "unaffected",
    }


def test_a_contract_decides_the_stored_values(postgres_project, commit):
    contract = (
        "models: [{{name: a, columns: [{{name: n, data_type: 'numeric(3,{})', constraints: [{{type: unique}}]}}]}}]"
    )
    model = "{{ config(materialized='table', contract={'enforced': true}) }} select 1.26 as n"
    commit(postgres_project, {"models/a.sql": model, "models/a.yml": contract.format(2)})
    postgres_project.write({"models/a.yml": contract.format(1)})
    [found] = Project(postgres_project.path).diff().models
    assert str(found.columns[0].shift) == "0.04"


def test_a_hook_may_carry_a_change_into_another_column(project, commit):
    model = "{{{{ config(materialized='table', post_hook='update {{{{ this }}}} set b = a') }}}} select {} as a, 0 as b"
    commit(project, {"models/hooked.sql": model.format(1), "models/reader.sql": "select b from {{ ref('hooked') }}"})
    project.write({"models/hooked.sql": model.format(2)})
    assert statuses(Project(project.path).diff(key="b")) == {"hooked": "changed", "reader": "unknown"}


def test_a_change_of_later_runs_alone_is_named(project, commit):
    commit(project, SHOP)
    project.write({"models/revenue.sql": SHOP["models/revenue.sql"].replace("id >", "id >=")})
    [model] = Project(project.path).diff().models
    assert "incremental runs changed" in model.notes[-1]


def test_where_and_sample_bound_the_rows(any_project, commit):
    days = "select 1 as id, date '2024-01-01' as day, {} as n union all select 2, date '2024-02-01', 5".format
    files = {
        "models/days.sql": "{{ config(event_time='day') }}" + days(1),
        "models/doubled.sql": "select id, n * 2 as n from {{ ref('days') }}",
        "models/total.sql": "select sum(n) as n from {{ ref('doubled') }}",
    }
    commit(any_project, files)
    any_project.write({"models/doubled.sql": "select id, greatest(n * 2, 3) as n from {{ ref('days') }}"})
    project = Project(any_project.path)
    assert statuses(project.diff(where="id = 2")) == {"doubled": "equal", "total": "changed"}
    assert statuses(project.diff(sample={"start": "2024-02-01", "end": "2024-03-01"})) == {"doubled": "equal"}


def test_unbuilt_parents_are_read_by_defer(project, commit):
    prod = project.output | {"path": "prod.duckdb"}
    outputs = {"dev": project.output, "prod": prod, "ci": project.output | {"attach": [{"path": "prod.duckdb"}]}}
    commit(project, SHOP | {"profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": outputs}})})
    project.run("build --target prod --target-path target/prod")
    Project(project.path, target="prod").query("insert into lines values (4, 1, 0, 'c')", render=False)
    project.write(SLIP)
    diff = Project(project.path).diff("priced", target="ci", base="HEAD", state="target/prod", defer=True)
    assert [(model.new_rows, model.rows_changed) for model in diff.models] == [(4, 2)]
    assert "attach" in project.fail("run --select priced --state target/prod --defer")


def test_a_failure_leaves_nothing_and_is_no_success(any_project, commit):
    commit(any_project, SHOP)
    before = contents(any_project)
    any_project.write({"models/priced.sql": "select id, shop, nowhere as net from {{ ref('lines') }}"})
    output = any_project.run("diff", code=2)
    assert "models/priced.sql" in output and "total: unknown" in output and "No change" not in output
    assert contents(any_project) == before


def test_the_next_run_clears_up_after_a_killed_one_but_not_a_living_one(postgres_project, commit):
    def scratch():
        return postgres_project.sql("select nspname from pg_namespace where nspname like 'plait_diff%'")

    commit(postgres_project, {"models/a.sql": "select 1 as id"})
    postgres_project.write({"models/a.sql": "select 1 as id from pg_sleep(60)"})
    with postgres_project.start("diff") as process:
        sleeping = "from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
        while not postgres_project.sql(f"select 1 {sleeping}"):
            assert process.poll() is None
            time.sleep(0.05)
        postgres_project.write({"models/a.sql": "select 1 as id"})
        Project(postgres_project.path).diff()
        assert len(scratch()) == 2
        process.kill()
    postgres_project.sql(f"select pg_terminate_backend(pid) {sleeping}")
    Project(postgres_project.path).diff()
    assert scratch() == []


def test_an_unchanged_project_builds_nothing(project, commit):
    commit(project, SHOP)
    project.write({"macros/other.sql": "{% macro other() %}{% endmacro %}"})
    events = []
    assert Project(project.path, listener=events.append).diff().models == []
    assert not [each.sql for each in events if isinstance(each, Statement) and "create" in each.sql]

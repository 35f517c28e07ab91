"""Statements, transactions, results and the relation cache, on both engines."""

import threading
from datetime import date
from decimal import Decimal

import pytest

from plait.api.project import Project
from plait.context.context import Context
from plait.context.events import Message, Statement
from plait.diagnostics import PlaitError
from plait.warehouses.engine import Result, WarehouseError


def call(sandbox, body, **options):
    sandbox.write({"macros/probe.sql": "{% macro probe() %}" + body + "{% endmacro %}"})
    return Project(sandbox.path, **options).call("probe")


@pytest.fixture
def context(any_project):
    with Project(any_project.path).open("run") as invocation:
        assert invocation.manifest
        yield Context(invocation.session)


def test_results_have_dbts_values(context):
    query = "select 1 as n, 0.1::float8 as n, 2.50 as d, '' as e, 'null' as t, date '2024-01-02' as day, array[1] as a"
    table = context.call("run_query", query)
    assert table.column_names == ("n", "n_2", "d", "e", "t", "day", "a")
    assert table.rows[0].values() == (1, Decimal("0.1"), Decimal("2.50"), "", "null", date(2024, 1, 2), "[1]")
    assert type(table.columns["n"].values()[0]) is int
    assert table.rename({"n": "m"}).rows[0].dict()["m"] == 1


def test_a_script_gives_its_last_result(any_project):
    body = """
        {% call statement('s', fetch_result=true) %}select 1; select '100%' as share; -- end{% endcall %}
        {{ return(load_result('s')['data']) }}"""
    assert call(any_project, body) == [["100%"]]


def test_bindings_stay_values(any_project):
    body = (
        """{{ return(adapter.add_query('select ' ~ adapter.get_binding_char(), bindings=["a'; --"])[1].fetchone()) }}"""
    )
    assert call(any_project, body) == ["a'; --"]


def test_an_error_says_where(context):
    sql = "select 'é';\nselect 'éé', nope from (select 1 as a) as t"
    with pytest.raises(WarehouseError) as raised:
        context.session.access.execute(context, sql)
    assert raised.value.sql[raised.value.position :].startswith("nope")
    assert "{" not in raised.value.message


def test_a_late_error_in_an_unfetched_query_is_seen(project):
    query = "select case when range = 999999 then error('late') end from range(1000000)"
    with pytest.raises(PlaitError, match="late"):
        call(project, f'{{% do adapter.execute("{query}") %}}')


def test_a_node_leaves_nothing_for_the_next(any_project):
    first = "create temp table left_over as select 1 as n; set time zone 'Asia/Tokyo'"
    second = "create temp table left_over as select 2 as n"
    any_project.write(
        {
            "models/a.sql": f"""{{{{ config(materialized='table', pre_hook="{first}") }}}} select 1 as n""",
            "models/b.sql": f"""
                {{{{ config(materialized='table', pre_hook="{second}") }}}} -- {{{{ ref('a') }}}}
                select current_setting('timezone') as zone""",
        }
    )
    assert Project(any_project.path).run(threads=1).success
    assert any_project.sql("select zone from b") != [("Asia/Tokyo",)]


def test_a_rollback_restores_the_cache(context):
    access, adapter = context.session.access, context["adapter"]
    access.execute(context, "create table main.old (a int)")
    old = adapter.get_relation(None, "main", "old")
    adapter.rename_relation(old, old.replace(identifier="new"))
    assert [found.identifier for found in adapter.list_relations(old.database, "main")] == ["new"]
    access.release()
    assert [found.identifier for found in adapter.list_relations(old.database, "main")] == ["old"]


def test_asking_about_a_missing_table_keeps_the_transaction(context):
    access = context.session.access
    access.execute(context, "create table main.kept (a int)", auto_begin=True)
    assert context["adapter"].get_columns_in_relation(access.relation(None, "main", "missing")) == []
    access.commit()
    assert access.execute(context, "select count(*) from main.kept", fetch=True).rows == [(0,)]


def test_the_columns_of_an_ephemeral_model(any_project):
    any_project.write(
        {
            "models/a.sql": "{{ config(materialized='ephemeral') }} select 1 as id, 'x'::text as tier",
            "models/b.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('a') }}",
        }
    )
    template = "{% for c in adapter.get_columns_in_relation(ref('b')) %}{{ c.name }}:{{ c.is_string() }} {% endfor %}"
    assert "id:False tier:True" in Project(any_project.path).render(template)


def test_a_replay_sends_nothing_and_gets_the_same_answers(context):
    access, sent = context.session.access, []
    access.execute(context, "create table main.t as select 1 as a")
    template = """
        {%- set found = adapter.get_relation(target.database, 'main', 't') -%}
        {{ adapter.get_columns_in_relation(found)[0].name }} {{ run_query('select random()')[0][0] }}
        {%- do adapter.drop_relation(found) %} {{ load_relation(found) }} {{ run_query('select 2')[0][0] }}"""
    with access.recording() as tape:
        first = context.render(template)
    context.session.output.emit = sent.append
    with access.replaying(tape):
        assert context.render(template) == first
    assert first.endswith("None 2") and not sent


def test_canned_results(context):
    canned = Result(columns=[("n", "integer")], rows=[(42,)])
    with context.session.access.answering(lambda sql: canned if "nowhere" in sql else None):
        assert context.render("{{ run_query('from nowhere')[0].n }} {{ run_query('select 1')[0][0] }}") == "42 1"


def test_cancel_stops_a_running_statement(context):
    access, stopped = context.session.access, threading.Event()

    def keep_cancelling():
        while not stopped.wait(0.05):
            access.cancel()

    access.execute(context, "select 1")
    canceller = threading.Thread(target=keep_cancelling)
    canceller.start()
    endless = "with recursive n(i) as (select 1::bigint union all select i + 1 from n) select count(*) from n"
    try:
        with pytest.raises(PlaitError, match=r"(?i)cancel|interrupt"):
            access.execute(context, endless, fetch=True)
    finally:
        stopped.set()
        canceller.join()
    access.release()
    access.resume()
    assert access.execute(context, "select 1", fetch=True).rows == [(1,)]


@pytest.mark.parametrize("append", [False, True])
def test_a_query_comment_stays_a_comment(any_project, append):
    any_project.configure(**{"query-comment": {"comment": "for {{ target.name }} /* 5%", "append": append}})
    events = []
    assert call(any_project, "{{ return(run_query('select 1;')[0][0]) }}", listener=events.append) == 1
    [sent] = [event.sql for event in events if isinstance(event, Statement)]
    assert "dev" in sent and sent.startswith("select") == append


def test_a_query_comment_gets_the_nodes_properties(project):
    project.configure(**{"query-comment": "{{ [node.identifier, node.is_ephemeral, node.nope] | join('|') if node }}"})
    project.write({"models/t.sql": "{{ config(alias='other') }} select 1 as id"})
    events = []
    Project(project.path, listener=events.append).run()
    assert any(event.sql.startswith("/* other|False| */") for event in events if isinstance(event, Statement))


def test_threads_list_a_schema_once(project):
    project.write({f"models/m{n}.sql": "select {{ load_relation(this) is none }} as n" for n in range(8)})
    events = []
    assert Project(project.path, listener=events.append).compile(threads=8).success
    assert sum("duckdb_tables()" in event.sql for event in events if isinstance(event, Statement)) == 1


def test_a_plain_table_view_or_test_is_one_statement(project):
    project.write(
        {
            "models/t.sql": "{{ config(materialized='table') }} select 1 as id",
            "models/v.sql": "select * from {{ ref('t') }}",
            "models/s.yml": "models: [{name: v, columns: [{name: id, data_tests: [unique]}]}]",
        }
    )
    for _ in ("new", "rebuilt"):
        events = []
        assert Project(project.path, listener=events.append).build().success
        assert len([event for event in events if isinstance(event, Statement) and event.unique_id]) == 3


def test_a_table_prints_through_the_listener(project, capsys):
    events = []
    call(project, "{% do run_query('select 1 as a, 2 as b').select(['b']).print_csv() %}", listener=events.append)
    assert Message("b\n2", "print") in events and not capsys.readouterr().out


def test_queries_and_hooks_can_read_an_ephemeral_model(any_project):
    ephemeral = "{{ config(materialized='ephemeral') }} "
    hook = "delete from {{ this }} where id in (select id from {{ ref('a') }} x); "
    hook += "insert into {{ this }} with more as (select id * 10 from {{ ref('b') }}) select * from more"
    any_project.write(
        {
            "models/a.sql": ephemeral + "select 1 as id",
            "models/b.sql": ephemeral
            + """{% set found = run_query('select max(id) from ' ~ ref('a')) %}
                select id + {{ found[0][0] if execute }} as id from {{ ref('a') }}""",
            "models/m.sql": f"""{{{{ config(materialized='table', post_hook="{hook}") }}}}"""
            + """{% set found = run_query('with recursive c as (select * from ' ~ ref('b') ~ ') select id from c') %}
                select 1 as id union all select {{ found[0][0] if execute }}""",
        }
    )
    assert Project(any_project.path).run().failures == []
    assert any_project.sql("select id from m order by 1") == [(2,), (20,)]

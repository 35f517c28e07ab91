"""`--reuse` on the engines whose markers come from metadata. Where an emulator lacks that, its relay supplies it."""

import re
from collections import Counter
from types import SimpleNamespace

import pytest
from engines.watching import model

from plait import Project
from plait.diagnostics import Diagnostic
from plait.warehouses import find_engine
from plait.warehouses.spark.changes import DeltaTracker

FILES = {
    "seeds/raw.csv": "id,n\n1,10\n2,20\n",
    "models/s.yml": """
        sources: [{name: app, schema: "{{ target.schema }}", tables: [{name: loaded}]}]
        models: [{name: total, columns: [{name: n, data_tests: [unique, not_null]}]}]""",
    "models/staged.sql": "select n from {{ source('app', 'loaded') }}",
    "models/total.sql": model("materialized='table'", "select sum(n) as n from {{ ref('staged') }}"),
    "models/other.sql": model("materialized='table'", "select id from {{ ref('raw') }}"),
}
TABLES_AND_VIEWS = r"""(select table_schema, table_name, table_type from \1.tables
    union all select table_schema, table_name, 'VIEW' from \1.views) as relations"""
FOLLOWERS = {"total", "unique_total_n", "not_null_total_n"}


def ran(project):
    events = []
    results = Project(project.path, profiles_dir=project.path, listener=events.append).build(reuse=True)
    assert [each.message for each in events if isinstance(each, Diagnostic)] == []
    assert [each.message for each in results.failures] == []
    return {each.node.name: each.remark.removeprefix("ran because ") for each in results if each.status != "reused"}


def follows_its_source(project, write):
    project.write(FILES)
    assert len(ran(project)) == 6
    assert ran(project) == {}
    write("update loaded set n = 2 where true")
    assert set(ran(project)) == FOLLOWERS
    assert project.sql("select n from total") == [(2,)]
    assert ran(project) == {}
    write("update other set id = 0 where true")
    assert ran(project) == {"other": "something else has rebuilt or changed it"}


def follows_a_view(project, write, schema):
    """One that is not the project's, so that only the warehouse has its query."""
    write(f"create view {schema}.shown as select n from {schema}.loaded")
    source = "sources: [{name: views, schema: '{{ target.schema }}', tables: [{name: shown}]}]"
    kept = model("materialized='table'", "select n from {{ source('views', 'shown') }}")
    project.write({"models/views.yml": source, "models/kept.sql": kept})
    assert set(ran(project)) == {"kept"}
    assert ran(project) == {}
    write("update loaded set n = 3 where true")
    assert set(ran(project)) == FOLLOWERS | {"kept"}


@pytest.mark.xdist_group("bigquery")
def test_bigquery(bigquery_project):
    project, extra, writes = bigquery_project, {}, Counter()
    schema = f"{project.output['project']}.main"
    project.client.create_dataset("main")
    project.sql("create table main.loaded as select 1 as n")

    @project.relay.rule
    def described(request):
        if "@@time_zone" in request.sql:
            request.sql = "select 'UTC'"
        if request.method == "GET" and (asked := re.search(r"/tables/(\w+)", request.path)):
            answer = project.relay.forward(request)
            if "lastModifiedTime" in answer.data:  # The emulator's does not follow an update.
                answer.data["lastModifiedTime"] = str(int(answer.data["lastModifiedTime"]) + writes[asked[1]])
                answer.data.update(extra if asked[1] == "loaded" else {})
            if asked[1] == "shown":  # The emulator leaves out a view's query.
                answer.data["view"] = {"query": f"select n from {schema}.loaded", "useLegacySql": False}
            return answer
        return None

    def write(sql):
        writes.update([sql.split()[1]])
        project.sql(sql)

    follows_its_source(project, write)
    follows_a_view(project, write, schema)
    project.relay.requests.clear()
    ran(project)
    jobs = [each for each in project.relay.requests if each.sql and not each.data["configuration"].get("dryRun")]
    assert not [each.sql for each in jobs if "`main`" in each.sql]
    for part, value in (("streamingBuffer", {}), ("type", "EXTERNAL"), ("timePartitioning", {"expirationMs": "1"})):
        extra = {part: value}
        assert ran(project)["total"].startswith("it reads loaded through staged, which ")


@pytest.mark.xdist_group("snowflake")
def test_snowflake(snowflake_project):
    project, writes, policies = snowflake_project, Counter(), {}

    def count(sql):
        written = re.findall(r"(?:update|into|replace (?:transient )?(?:table|view)) (?:\S+\.)?\"?(\w+)", sql)
        writes.update(name.upper() for name in written)

    @project.relay.rule
    def metadata(request):
        count(request.sql)
        if request.sql.partition("\n")[0] in ("show parameters in session", "show user functions"):
            request.sql = "select 'TIMEZONE', 'UTC'"
        elif "current_account()" in request.sql:
            request.sql = "select 'account', 'role'"
        elif "is_hybrid" in request.sql:
            request.sql = re.sub(r"'YES' in .*?last_ddl\)", "false, 'made'", request.sql, flags=re.DOTALL)
            request.sql = request.sql.replace(" datetime_precision,", "")
            request.sql = re.sub(r"(\S+\.information_schema)\.tables", TABLES_AND_VIEWS, request.sql)
        elif "get_ddl('view'" in request.sql:
            request.sql = f"select 'create or replace view SHOWN(N) as select n from {schema}.loaded;'"
        elif "get_ddl('table'" in request.sql:
            asked = re.findall(r"select (\d+), .*?\"(\w+)\"'\), count", request.sql)
            rows = (f"select {at}, {writes[name]}, '{policies.get(name, '')}', 0" for at, name in asked)
            request.sql = " union all ".join(rows)

    def write(sql):
        count(sql)
        project.sql(sql)

    schema = f"{project.output['database']}.analytics"
    project.sql("create table loaded as select 1 as n")
    follows_its_source(project, write)
    follows_a_view(project, write, schema)
    policies["LOADED"] = "create table loaded (n int) WITH ROW ACCESS POLICY p ON (n)"
    assert ran(project)["total"] == "it reads LOADED through STAGED, which has a policy or a tag"


@pytest.mark.xdist_group("spark")
def test_delta(delta_project, monkeypatch):
    """Sail has neither `set` nor `describe history`, but it writes a real log."""
    query = DeltaTracker.query

    def answered(tracker, sql):
        if asked := re.fullmatch(r"describe history \S+`(\w+)` limit 1", sql):
            last = max((delta_project.path / "tables" / asked[1] / "_delta_log").glob("*.json"))
            return [(int(last.stem), last.stat().st_mtime_ns)]
        return [] if sql == "set" else query(tracker, sql)

    delta_project.sql(f"create schema plait_reuse location '{delta_project.path}/records'")
    delta_project.sql("create table loaded using delta as select 1 as n")
    delta_project.write({"models/early.sql": "select 1 as n"})
    assert ran(delta_project)["early"].startswith("the warehouse does not tell its settings")
    delta_project.write({"models/early.sql": None})
    monkeypatch.setattr(DeltaTracker, "query", answered)
    follows_its_source(delta_project, delta_project.sql)
    follows_a_view(delta_project, delta_project.sql, delta_project.output["schema"])


def reading(engine, sql):
    found = find_engine(engine)
    tracker = found.load(found.change_tracker)(SimpleNamespace(session=SimpleNamespace(dialect=found.dialect)))
    return tracker.read(sql)


@pytest.mark.parametrize(
    ("engine", "sql", "names"),
    [
        ("snowflake", 'with t as (select 100. from d.s.a) select (select 1 from d.s."b") from t', {"A", "b"}),
        ("snowflake", "select * from d.s.a unpivot (v for k in (x, y)), lateral flatten(input => v)", {"A"}),
        ("bigquery", "select safe.substr(x, 1) from `p.d.a`, unnest([1]) where x in (select 1 from p.d.B)", {"a", "B"}),
        ("bigquery", "with recursive r as (select 1 from p.d.a union all select 1 from R) select * from r", {"a"}),
    ],
)
def test_the_parser_finds_each_table(engine, sql, names):
    found = reading(engine, sql)
    assert (found.doubt, {group[0][2] for group in found.names}) == ("", names)


@pytest.mark.parametrize(
    ("engine", "sql"),
    [
        *(("snowflake", f"select {each}") for each in ("current_date", "sysdate()", "d.s.seq.nextval", "$limit")),
        ("snowflake", "select net.upper('a')"),  # Only on BigQuery is that no schema.
        *(("snowflake", f"select {each}") for each in ("mine(1)", "d.s.upper('a')", "uniform(1, 2, random())")),
        *(("snowflake", f"select 1 from {each}") for each in ("t", "@stage", "table(f(1))", "identifier('d.s.t')")),
        *(("snowflake", f"select 1 from d.s.t {each}") for each in ("sample (10)", "at (offset => -60)")),
        ("snowflake", "with t as (select * from t) select * from t"),
        ("snowflake", "select 1 from (with t as (select 1) select * from t), t"),
        *(("bigquery", f"select {each}") for each in ("current_datetime", "generate_uuid()", "`p.d.f`(1)", "@n")),
        ("bigquery", "select 1 from p.d.t for system_time as of '2020-01-01'"),
        ("bigquery", "select * from ml.predict(model p.d.m, table p.d.t)"),
        ("bigquery", "select * from p.d.f(1)"),
        *(("spark", f"select {each}") for each in ("date 'today'", "unix_timestamp()", "1 from c.s.t version as of 1")),
        ("spark", "select from from"),
    ],
)
def test_the_parser_doubts(engine, sql):
    assert reading(engine, sql).doubt

"""What only the engine can judge, and the refusals that a build would not meet."""

import json

import pytest

from plait import Project
from plait.analysis.analyzer import Analyzer

SALES = {"seeds/sales.csv": "id,state,amount,sold\n1,open,5,2024-01-01\n"}
FROM = "from {{ ref('sales') }}"
SPREAD = """\
    {% macro spread(relation, value) %}
    {% for row in run_query('select distinct state from ' ~ relation) or [] %}
    , sum(case when state = '{{ row[0] }}' then {{ value }} end) as {{ row[0] }}{% endfor %}
    {% endmacro %}
    """


def errors(project, *select, **options):
    report = Project(project.path).check(*select, **options)
    return {str(each.place): each.code for each in report.findings if each.severity == "error"}


def test_the_engine_finds_what_names_cannot_show_and_nothing_is_written(any_project):
    any_project.write(
        SALES
        | {
            "macros/total.sql": "{% macro total(x) %}\nsum({{ x }})\n{% endmacro %}",
            "models/mid.sql": f"{{{{ config(materialized='ephemeral') }}}} select upper(state) as loud, * {FROM}",
            "models/ungrouped.sql": f"select\n  'é' as mark,\n  state,\n  sum(amount) as n\n{FROM}",
            "models/misspelt.sql": f"select id\n{FROM}\nwhere lenght(state) > 1;\n",
            "models/mistyped.sql": "select {{ total('loud') }} as n from {{ ref('mid') }}",
            "models/two.sql": "select 1 as n;\nselect 2",
            "models/later.sql": f"{{{{ config(materialized='incremental') }}}} select id, sold {FROM}\n"
            "{% if is_incremental() %} where id > (select max(sold) from {{ this }}) {% endif %}",
            "tests/odd.sql": f"select id {FROM}\nwhere sold > amount",
        }
    )
    assert errors(any_project) == {
        "models/ungrouped.sql:3": "ungrouped-column",
        "models/misspelt.sql:3": "invalid-sql",
        "macros/total.sql:2": "invalid-sql",
        "models/two.sql:1": "sql-syntax",
        "models/later.sql:2": "invalid-sql",
        "tests/odd.sql:2": "invalid-sql",
    }
    assert not (any_project.path / "shop.duckdb").exists()
    assert any_project.sql("select table_name from information_schema.tables where table_schema = 'main'") == []


def test_a_relation_may_be_named_wherever_sql_allows(any_project):
    queries = [
        "select sales.id from {s}",
        "select {s}.id from {s} where {s}.id > 0",
        "select s.id from {s} s, {s} as t, {s} where sales.id = t.id",
        "with sales as (select 1 as other) select id, other from {s} as real_one, sales",
        "select a.id from ({s} a join {s} b on a.id = b.id), (select 1 from {s}) c",
        "select id from {s} where id in (select id from {s}) and id is distinct from amount",
        "select main.sales from (select 1 as sales) as main",
        "select id from {s} -- from {s} x y\norder by 1; -- done",
    ]
    any_project.write(
        SALES | {f"models/q{at}.sql": q.replace("{s}", "{{ ref('sales') }}") for at, q in enumerate(queries)}
    )
    report = Project(any_project.path).check()
    assert (report.findings, len(report.checked)) == ([], len(queries))


def test_types_follow_an_edit_and_not_the_built_table(any_project):
    any_project.write({"models/a.sql": "select 1 as n", "models/b.sql": "select sum(n) as n from {{ ref('a') }}"})
    Project(any_project.path).build()
    assert errors(any_project) == {}
    any_project.write({"models/a.sql": "select 'one' as n"})
    assert errors(any_project) == {"models/b.sql:1": "invalid-sql"}
    with Project(any_project.path).open() as opened, Analyzer(opened.session, opened.graph, binds=True) as analyzer:
        analyzer.analyze(["model.shop.a"])
        [(name, kind)] = analyzer.table("model.shop.a").columns
    assert (name, kind) in (("n", "VARCHAR"), ("n", "text"))


def test_a_contracts_types(any_project):
    model = f"{{{{ config(materialized='table', contract={{'enforced': true}}) }}}} select state {FROM}"
    promise = "models:\n  - name: one\n    columns: [{{name: state, data_type: {}}}]"
    broken = {"models/m.yml:3": "contract-type"}
    for kind, expected in (("varchar", {}), ("integer", broken), ("varchr", broken)):
        any_project.write(SALES | {"models/one.sql": model, "models/m.yml": promise.format(kind)})
        assert errors(any_project) == expected


def test_what_builds_is_no_error_on_duckdb(project):
    project.configure(
        models={"+materialized": "table"}, **{"on-run-start": ["create or replace macro twice(x) as x * 2"]}
    )
    project.sql("create table own (id int, state text)")
    project.write(
        SALES
        | {
            "models/hooked.sql": f"select twice(amount) as n {FROM}",
            "models/headed.sql": "{{ config(sql_header='create temp macro more(x) as x + 1;') }} select more(1) as n",
            "models/pivoted.sql": "select open from (pivot {{ ref('sales') }} on state using sum(amount))",
            "models/wide.sql": "pivot {{ ref('sales') }} on state using sum(amount)",
            "models/after_wide.sql": "select open from {{ ref('wide') }}",
            "models/numbered.sql": f"select rowid as n {FROM}",
            "models/own.sql": "{{ config(materialized='table') }} select "
            f"{{{{ adapter.get_columns_in_relation(this) | map(attribute='name') | join(', ') }}}} {FROM}",
        }
    )
    assert errors(project) == errors(project, introspect=False) == {}
    assert [each.message for each in Project(project.path).build() if each.failed] == []
    project.write({"models/other.sql": "select twise(1) as n"})
    assert errors(project) == {"models/other.sql:1": "invalid-sql"}


def test_a_seed_has_the_types_that_its_readers_choose(any_project):
    any_project.write(
        {
            "seeds/terms.csv": "day,month\n06/19/2021,04\n",
            "models/years.sql": "select right(day, 4) as year, month + 1 as next from {{ ref('terms') }}",
            "models/wrong.sql": "select sqrt(year) as root from {{ ref('years') }}",
        }
    )
    for _ in ("cold", "cached"):
        assert errors(any_project) == {"models/wrong.sql:1": "invalid-sql"}


def test_yaml_does_not_show_the_case_of_a_sources_column(postgres_project):
    postgres_project.write(
        {
            "models/raw.yml": "sources: [{name: raw, tables: [{name: visits, columns: [{name: IsHidden}]}]}]",
            "models/one.sql": """select "IsHidden", ishiden from {{ source('raw', 'visits') }}""",
        }
    )
    [finding] = Project(postgres_project.path).check().findings
    assert finding.message.startswith("`ishiden` is not among")


def test_postgres_rules(postgres_project):
    key = "{{ config(materialized='table', post_hook='alter table {{ this }} add primary key (id)') }}"
    postgres_project.write(
        {
            "models/keyed.sql": f"{key} select 1 as id, 2 as n",
            "models/grouped.sql": "select id, n from {{ ref('keyed') }} group by id",
            "models/walk.sql": "with recursive t(a, b) as (select 1, 2 union all select b, a from t) "
            "search depth first by a, b set rank cycle a, b set seen using path select a, seen from t",
            "models/doubled.sql": "select 1 as n, 2 as n",
            "models/after.sql": "select sum(seen) as n from {{ ref('walk') }}",
        }
    )
    assert errors(postgres_project) == {"models/doubled.sql:1": "repeated-column", "models/after.sql:1": "invalid-sql"}


def test_a_source_that_is_not_there_is_typed_by_yaml(project):
    source = "sources: [{name: raw, tables: [{name: t, columns: [{name: a, data_type: text}, {name: b}]}]}]"
    table = "from {{ source('raw', 't') }}"
    project.write(
        {
            "models/s.yml": source,
            "models/typed.sql": f"select sum(a) as n {table}",
            "models/untyped.sql": f"select sum(b) as n {table}",
            "models/unlisted.sql": f"select c {table}",
            "models/ungrouped.sql": f"select a || b as n, count(*) {table}",
        }
    )
    report = Project(project.path).check()
    assert [each.place.path for each in report.findings] == ["models/typed.sql", "models/ungrouped.sql"]
    assert (list(report.names_only), list(report.unchecked)) == (["model.shop.untyped"], ["model.shop.unlisted"])


def test_a_template_that_queries_is_checked_with_the_rows_that_exist(any_project):
    wide = "select id {{ spread(ref('stg'), 'amount') }} from {{ ref('stg') }} group by 1"
    any_project.write(SALES | {"macros/m.sql": SPREAD, "models/stg.sql": f"select * {FROM}", "models/wide.sql": wide})
    assert errors(any_project) == {}
    Project(any_project.path).build()
    any_project.write({"models/stg.sql": f"select id, state {FROM}"})
    assert list(errors(any_project).values()) == ["unknown-column"]
    any_project.write({"models/stg.sql": f"select id, amount {FROM}"})
    assert list(errors(any_project)) == ["macros/m.sql:2"]
    # New rows may bring new columns.
    any_project.write({"models/stg.sql": f"select * {FROM}", "models/use.sql": "select shut from {{ ref('wide') }}"})
    assert errors(any_project) == {}
    any_project.write({"models/use.sql": "select openn from {{ ref('wide') }}"})
    assert errors(any_project) == {"models/use.sql:1": "unknown-column"}


def test_hooks_are_rendered_and_send_nothing(project):
    macro = """\
        {%% macro note() %%}{%% if execute %%}
        {{ %s }}{%% do run_query('create schema made') %%}{{ none.upper() }}{%% endif %%}{%% endmacro %%}
        """
    project.sql("select 1")
    project.write({"models/one.sql": "{{ config(post_hook='{{ note() }}') }} select 1 as n"})
    for call, expected in (("this.name.upper()", {}), ("this.name.uper()", {"macros/m.sql:2": "undefined-name"})):
        project.write({"macros/m.sql": macro % call})
        assert errors(project) == expected
    assert project.sql("select 1 from information_schema.schemata where schema_name = 'made'") == []


def test_the_sql_of_hooks_is_validated_or_else_counted(any_project):
    hooks = [
        "delete from {{ this }} where COLUMN is distinct from 1",
        "delete from {{ this }} t using {{ ref('sales') }} s where s.id = t.COLUMN",
        "update {{ this }} set state = amount, COLUMN = 1",
        "update {{ this }} t set state = case when s.COLUMN = 1 then 'a' end from {{ ref('sales') }} s where s.id = 1",
        "insert into {{ this }} (state, COLUMN) values ('a', 1)",
        "insert into {{ this }} select COLUMN, state, amount, sold from {{ ref('sales') }}",
        "create index on_id on {{ this }} (state, COLUMN desc)",
        "analyze {{ this }}; create table copied as select COLUMN from {{ this }}",
    ]
    model = """{{ config(materialized='table', post_hook="%s") }} select * """ + FROM
    for column in ("nope", "id"):
        files = {f"models/m{n}.sql": model % hook.replace("COLUMN", column) for n, hook in enumerate(hooks)}
        any_project.write(SALES | files)
        assert errors(any_project) == {f"{file}:1": "unknown-column" for file in files if column == "nope"}
    widens = "alter table {{ ref('sales') }} add column late int; update {{ ref('sales') }} set late = 1"
    any_project.write({"models/widens.sql": (model % widens).replace("*", "id")})
    assert "Hooks unchecked, because of `analyze`" in (output := any_project.run("check"))
    assert "2 with unchecked hooks" in output
    any_project.run("build --exclude widens")


def test_hooks_that_a_build_accepts_have_no_errors(any_project, request):
    hooks = [
        "insert into main.audit (n, added) values (1, 2)",
        "update main.audit a set n = a.added",
        "create table {{ this.schema }}.moved as with gone as (delete from main.audit returning n) select * from gone",
        "insert into {{ this }} from {{ this }} select n"
        if request.node.callspec.id == "duckdb"
        else "create view {{ this.schema }}.guarded as select n from {{ this }} with check option",
    ]
    model = """{{ config(materialized='table', post_hook="%s") }} select 1 as n"""
    any_project.sql("create table main.audit (n int)")
    any_project.configure(**{"on-run-start": ["alter table main.audit add column added int"]})
    any_project.write({f"models/m{n}.sql": model % hook for n, hook in enumerate(hooks)})
    assert errors(any_project) == {}
    any_project.run("build --threads 1")
    any_project.write({"models/m0.sql": model % "update main.audit set nope = 1"})
    assert errors(any_project) == {"models/m0.sql:1": "unknown-column"}


def test_a_pre_hook_meets_the_table_that_the_last_build_left(any_project):
    def write(hook_column, own_column):
        hook = f"{{% if is_incremental() %}}delete from {{{{ this }}}} where {hook_column} < 0{{% endif %}}"
        config = f"materialized='incremental', on_schema_change='append_new_columns', pre_hook={hook!r}"
        any_project.write({"models/m.sql": f"{{{{ config({config}) }}}} select 1 as id, 2 as {own_column}"})

    write("nope", "earlier")  # With no table yet, it is the second build that would fail.
    assert errors(any_project) == {"models/m.sql:1": "unknown-column"}
    write("earlier", "earlier")
    any_project.run("build")
    write("later", "later")
    assert errors(any_project) == {"models/m.sql:1": "unknown-column"}
    any_project.fail("build --allow renamed-column")
    write("earlier", "later")
    assert errors(any_project) == {}
    assert "a table from an earlier build" in any_project.run("check --no-introspect")
    any_project.run("build --allow renamed-column")


def test_a_view_needs_the_values_of_its_pivot(project):
    pivot = "pivot {{ ref('sales') }}\non state %s using sum(amount)"
    project.write(
        SALES
        | {
            "models/listed.sql": pivot % "in ('open')",
            "models/stored.sql": "{{ config(materialized='table') }}" + pivot % "",
            "models/viewed.sql": pivot % "",
            "models/inner.sql": "{{ config(materialized='ephemeral') }}" + pivot % "",
            "models/outer_view.sql": "select * from {{ ref('inner') }}",
        }
    )
    assert errors(project) == {"models/viewed.sql:2": "invalid-sql", "models/inner.sql:2": "invalid-sql"}
    assert "ERROR=2" in project.run("build", code=1)


def test_a_dropped_function_is_noticed(project):
    project.sql("create macro twice(x) as x * 2")
    project.write({"models/one.sql": "select twice(1) as n"})
    assert errors(project) == {}
    project.sql("drop macro twice")
    assert errors(project) == {"models/one.sql:1": "invalid-sql"}


def test_a_template_makes_no_schema_or_function(project):
    project.sql("select 1")
    model = """
        {% do run_query('create schema if not exists made; create or replace macro twice(x) as x * 2') %}
        {% do adapter.create_schema(this.incorporate(path={'schema': 'made'})) %} select twice(1) as n
        """
    project.write({"models/one.sql": model, "models/two.sql": "select twice(n) as n from {{ ref('one') }}"})
    assert errors(project) == {}
    assert project.sql("select 1 from information_schema.schemata where schema_name = 'made'") == []
    assert project.sql("select 1 from duckdb_functions() where function_name = 'twice'") == []


def test_a_table_that_cannot_be_seen_is_no_error(project):
    project.sql("create table legacy (id int); create table pin (total int)")
    project.write(
        {
            "models/bare.sql": "select id from legacy",
            "models/like_a_column.sql": "select pin.total from (select 1 as pin) a, (select 2 as pin) b, main.pin",
        }
    )
    assert errors(project, introspect=False) == errors(project) == {}
    project.write(
        {
            "macros/source.sql": "{% macro source(a, b) %}{% do builtins.source(a, b) %}{{ a }}_{{ b }}{% endmacro %}",
            "models/raw.yml": "sources: [{name: raw, tables: [{name: events}]}]",
            "models/loaded.sql": "select * from {{ source('raw', 'events') }}",
            "models/slip.sql": "with orders as (select 1) select * from ordres",
        }
    )
    assert errors(project, introspect=False) == errors(project) == {"models/slip.sql:1": "unknown-table"}


def test_settings_that_a_build_refuses(project):
    project.write(
        {
            "models/a.sql": "{{ config(materialized='tabel') }} select 1 as id",
            "models/b.sql": "{{ config(materialized='incremental', incremental_strategy='apend') }} select 1 as id",
            "models/c.sql": "{{ config(materialized='table', contract={'enforced': true}) }} select 1 as id",
            "models/c.yml": "models: [{name: c, columns: [{name: id, data_type: int}], "
            "constraints: [{type: primary_key, columns: [idd]}]}]",
            "models/d.sql": "select 1 as id",
            "models/e.sql": "select id from {{ ref('d') }}",
            "models/e.yml": "unit_tests: [{name: bare, model: e, given: [], expect: {rows: []}}]",
            "snapshots/f.sql": "{% snapshot f %}{{ config(unique_key='id', strategy='chek') }}"
            "select 1 as id{% endsnapshot %}",
        }
    )
    codes = ["unknown-materialization", "incremental-strategy", "contract-column", "unit-test", "raised"]
    assert list(errors(project).values()) == codes
    assert sum(each.failed for each in Project(project.path).build()) == len(codes)


def test_a_start_hook_hides_only_what_may_need_it(project):
    macros = """\
        {% macro fill() %}{% do graph.update({'kept': 1}) if execute %}{% endmacro %}
        {% macro kept() %}{{ graph['kept'] + 1 if execute }}{% endmacro %}
        {% macro framed(x, edge) %}'{{ edge }}' || {{ x }}{% endmacro %}
        """
    project.configure(**{"on-run-start": ["{{ fill() }}"]})
    project.write(
        {
            "macros/m.sql": macros,
            "models/a.sql": "select {{ kept() }} as n",
            "models/b.sql": "select {{ framed('n') }} as label from {{ ref('a') }}",
        }
    )
    assert errors(project) == {"macros/m.sql:3": "undefined-in-sql"}


def test_yaml_that_names_columns(project):
    properties = """\
        unit_tests:
          - name: passes_on
            model: orders
            given:
              - {input: ref('sales'), rows: [{id: 1, gone: 2}]}
            expect: {rows: [{lost: 1}]}
        semantic_models:
          - name: orders
            model: ref('orders')
            entities: [{name: order, type: primary, expr: id}]
            dimensions: [{name: region, type: categorical}]
            measures:
              - {name: cost, agg: sum}
              - {name: text, agg: sum, expr: state}
              - {name: stale, agg: sum, expr: amount - rebate}
        exposures:
          - name: board
            type: dashboard
            owner: {name: Finance}
            depends_on: [ref('orders')]
            config: {meta: {columns: [orders.id, orders.margin]}}
        """
    model = f"{{{{ config(materialized='incremental', unique_key='key') }}}} select * {FROM}"
    project.write(SALES | {"models/orders.sql": model, "models/m.yml": properties})
    assert errors(project) == {
        "models/m.yml:5": "fixture-column",
        "models/m.yml:6": "fixture-column",
        "models/m.yml:13": "semantic-column",
        "models/m.yml:14": "invalid-sql",
        "models/m.yml:15": "unknown-column",
        "models/m.yml:21": "exposure-column",
        "models/orders.sql:1": "config-column",
    }
    assert str(Project(project.path).check().findings[0].place) == "models/m.yml:11"  # A warning.


def test_files_select_all_that_they_affect(project):
    project.write(
        {
            "macros/inner.sql": "{% macro inner() %}1 as n{% endmacro %}",
            "macros/outer.sql": "{% macro outer() %}{{ inner() if execute }}{% endmacro %}",
            "models/a.sql": "select {{ outer() }}",
            "models/b.sql": "select n from {{ ref('a') }}",
            "models/apart.sql": "select nope",
            "README.md": "",
        }
    )
    assert "Fully checked 2 of 2 models" in project.run("check macros/inner.sql README.md")
    assert Project(project.path).check(files=["README.md"]).checked == []
    assert list(errors(project, files=["dbt_project.yml"])) == ["models/apart.sql:1"]
    project.write({"macros/inner.sql": "{% macro inner() %}1 as m{% endmacro %}"})
    assert list(errors(project, files=[str(project.path / "models/a.sql")])) == ["models/b.sql:1"]
    assert list(errors(project, "path:macros/inner.sql")) == ["models/b.sql:1"]
    assert errors(project, files=["macros"], exclude="b") == {}
    project.write({"macros/inner.sql": "{% macro renamed() %}1 as n{% endmacro %}"})
    assert list(errors(project, files=["macros/inner.sql"])) == ["macros/outer.sql:1"]


@pytest.mark.parametrize("kind", ["snowflake", "bigquery"])
def test_with_no_connection_the_summary_says_what_is_left(project, kind):
    output = {"type": kind, "database": "acme", "schema": "shop"}
    output |= {"account": "none", "user": "none"} if kind == "snowflake" else {"method": "oauth"}
    project.write(SALES | {"profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": {"dev": output}}})})
    project.write({"models/a.sql": f"select state, sum(amount) as n {FROM} group by 1"})
    assert "Fully checked 0 of 1 model. 0 errors, 0 warnings, 0 repeats, 1 checked for names only" in project.run(
        "check --no-introspect"
    )
    assert "Failing for --fail-on-unchecked: a" in project.run("check --no-introspect --fail-on-unchecked", code=1)
    project.write({"models/a.sql": f"select state,\nid, sum(amount) as n {FROM} group by 1"})
    assert errors(project, introspect=False) == {"models/a.sql:2": "ungrouped-column"}


def test_what_stops_a_build_is_an_error(project):
    project.write(
        {
            "models/uncalled.sql": "select 1 as a\n{% if is_incremental %} where false {% endif %}",
            "models/unkeyed.sql": "{{ config(materialized='incremental', uniquekey='a') }} select 1 as a",
        }
    )
    stopped = {
        str(each.diagnostics[0].place): each.diagnostics[0].code
        for each in Project(project.path).build()
        if each.failed
    }
    assert errors(project) == stopped
    assert len(stopped) == 2
    allowed = Project(project.path).check(allow=list(stopped.values()))
    assert allowed.success

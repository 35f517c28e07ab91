import json

import pytest

from plait import Project

ORDERS = {"seeds/orders.csv": "id,gross,rebate,state\n1,5,1,sent\n"}
SOURCE = """
    sources:
      - {name: raw, schema: main, tables: [{name: events, columns: [{name: id}, {name: happened_at}]}]}
    """


def found(project, **options):
    return [(each.code, each.severity, str(each.place)) for each in Project(project.path).check(**options).findings]


def test_a_renamed_column_is_followed_through_stars_and_ephemerals(project):
    project.write(
        ORDERS
        | {
            "models/stg.sql": "select id, gross - rebate as net from {{ ref('orders') }}",
            "models/mid.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('stg') }}",
            "models/report.sql": "select\n  sum(net) as total\nfrom {{ ref('mid') }}",
        }
    )
    assert "Fully checked 3 of 3 models. 0 errors" in project.run("check")
    project.write({"models/stg.sql": "select id, gross - rebate as net_amount from {{ ref('orders') }}"})
    output = project.run("check", code=1)
    assert "models/report.sql:2" in output
    assert "Did you mean `net_amount`?" in output
    assert "0 errors" in project.run("check --select stg")
    assert not (project.path / "shop.duckdb").exists()


def test_a_finding_points_through_macros(project):
    project.write(
        ORDERS
        | {
            "macros/net.sql": "{% macro net() %}\n  gross - discount\n{% endmacro %}",
            "models/one.sql": "select\n\n  {{ net() }} as net\nfrom {{ ref('orders') }}",
        }
    )
    [finding] = Project(project.path).check().findings
    assert [str(place) for place in (finding.place, *finding.stack)] == ["macros/net.sql:2", "models/one.sql:3"]


def test_both_forms_of_an_incremental_model_are_checked(project):
    model = """\
        {{ config(materialized='incremental') }}
        select id from {{ ref('orders') }}
        {% if is_incremental() %} where id > (select max(t.gross) from {{ this }} t) {% endif %}
        """
    project.write(ORDERS | {"models/one.sql": model})
    assert found(project) == [("unknown-column", "error", "models/one.sql:3")]


def test_templates_see_the_columns_that_a_build_will_give(project):
    listed = "{{ adapter.get_columns_in_relation(ref('stg')) | map(attribute='name') | join(', ') }}"
    project.write(
        ORDERS
        | {
            "models/stg.sql": "select id from {{ ref('orders') }}",
            "models/wide.sql": f"select {listed} from {{{{ ref('stg') }}}}",
        }
    )
    project.run("build")
    project.write(
        {
            "models/stg.sql": "select gross from {{ ref('orders') }}",
            "models/good.sql": "select gross from {{ ref('wide') }}",
            "models/bad.sql": "select id from {{ ref('wide') }}",
        }
    )
    assert found(project) == [("unknown-column", "error", "models/bad.sql:1")]


def test_a_template_can_query_a_seed_that_is_not_loaded_and_writes_nothing(any_project):
    model = """
        {% if execute %}{% do run_query('create table main.made as select 1 as n') %}
        {% set states = run_query('select state from ' ~ ref('orders')).columns[0].values() %}{% endif %}
        select {% for state in states %}1 as {{ state }}{% endfor %} from {{ ref('orders') }}
        """
    use = "select sent from {{ ref('pivoted') }}"
    any_project.write(ORDERS | {"models/pivoted.sql": model, "models/use.sql": use})
    report = Project(any_project.path).check()
    assert (report.findings, report.unchecked) == ([], {})
    assert any_project.sql("select table_name from information_schema.tables where table_schema = 'main'") == []


def test_a_failed_query_hides_only_the_columns_that_it_could_have_made(project):
    model = """\
        with wide as (
            select {% for row in run_query('select n from missing') or [] %}1 as c{{ row.n }},{% endfor %} id
            from {{ ref('orders') }}
        ), plain as (select id from {{ ref('orders') }})
        select wide.c1, plain.c1 as other from wide, plain
        """
    project.write(ORDERS | {"models/one.sql": model})
    report = Project(project.path).check()
    assert [each.message for each in report.findings] == ["There is no column `c1` in plain."]
    assert list(report.unchecked) == ["model.shop.one"]


def test_a_variable_from_a_header_is_no_unknown_column(project):
    project.write({"models/one.sql": "{{ config(sql_header='declare cutoff date;') }} select cutoff,\nother"})
    assert found(project) == [("unknown-column", "error", "models/one.sql:2")]


@pytest.mark.parametrize(
    "model",
    [
        "select anything from main.missing",
        "select anything from read_csv('missing.csv', header = true)",
        "select anything from {{ source('raw', 'events') }}",
        "{{ config(materialized='table') }} select anything from (pivot {{ ref('orders') }} on state using sum(gross))",
        "select {{ run_query('select n from missing').rows | join(',') if execute }} from {{ ref('orders') }}",
    ],
)
def test_what_cannot_be_known_is_unchecked_and_no_error(project, model):
    project.write(ORDERS | {"models/sources.yml": SOURCE, "models/one.sql": model})
    report = Project(project.path).check()
    assert (report.findings, list(report.unchecked)) == ([], ["model.shop.one"])


def test_a_sources_columns_come_from_the_warehouse_then_a_catalog_then_yaml(project):
    project.write(
        {"models/sources.yml": SOURCE, "models/one.sql": "select happend_at from {{ source('raw', 'events') }}"}
    )
    assert found(project) == [("doubtful-column", "warning", "models/one.sql:1")]
    catalog = {"nodes": {}, "sources": {"source.shop.raw.events": {"columns": {"id": {"name": "id", "index": 1}}}}}
    project.write({"target/catalog.json": json.dumps(catalog)})
    assert found(project) == [("unknown-column", "error", "models/one.sql:1")]
    project.sql("create table events (happend_at date)")
    assert found(project) == []
    assert found(project, introspect=False) == [("unknown-column", "error", "models/one.sql:1")]


def test_a_warehouse_that_cannot_be_opened_is_named(project):
    project.write({"shop.duckdb": "no database", "models/one.sql": "select n from main.loaded"})
    output = project.run("check")
    assert "The warehouse was not asked: Cannot open shop.duckdb" in output
    assert "1 unchecked" in output


def test_yaml_is_checked_against_the_query(project):
    properties = """\
        models:
          - name: one
            columns:
              - name: id
                data_tests:
                  - unique
                  - relationships: {arguments: {to: "ref('orders')", field: order_id}}
              - name: gone
                data_tests: [not_null]
          - name: promised
            config: {contract: {enforced: true}}
            columns:
              - {name: id, data_type: int}
              - {name: net, data_type: int}
        """
    model = "select id, gross from {{ ref('orders') }}"
    project.write(ORDERS | {"models/one.sql": model, "models/promised.sql": model, "models/m.yml": properties})
    assert found(project) == [
        ("described-column", "warning", "models/m.yml:8"),
        ("unknown-column", "error", "models/m.yml:7"),
        ("tested-column", "error", "models/m.yml:9"),
        ("contract-column", "error", "models/m.yml:12"),
        ("contract-column", "error", "models/m.yml:14"),
    ]


def test_a_snapshot_has_its_own_columns(project):
    config = "{unique_key: id, strategy: check, check_cols: all}"
    snapshot = f"snapshots: [{{name: history, relation: ref('orders'), config: {config}}}]"
    model = "select gross, dbt_valid_to,\ndbt_is_deleted from {{ ref('history') }}"
    project.write(ORDERS | {"snapshots/s.yml": snapshot, "models/one.sql": model})
    assert found(project) == [("unknown-column", "error", "models/one.sql:2")]


def test_a_hook_that_alters_the_table_may_add_columns(project):
    hook = "{{ config(materialized='table', post_hook='{{ widen() }}') }} select 1 as n"
    macro = "{% macro widen() %}alter table {{ this }} add column m int{% endmacro %}"
    project.write({"models/one.sql": hook, "macros/m.sql": macro, "models/two.sql": "select m from {{ ref('one') }}"})
    assert found(project) == []
    project.write({"macros/m.sql": "{% macro widen() %}analyze {{ this }}{% endmacro %}"})
    assert found(project) == [("unknown-column", "error", "models/two.sql:1")]


def test_a_list_printed_into_in(any_project):
    any_project.configure(vars={"states": ["sent", "lost"]})
    any_project.write(
        ORDERS | {"models/one.sql": "select id from {{ ref('orders') }}\nwhere state in ({{ var('states') }})"}
    )
    assert found(any_project) == [("list-in-sql", "error", "models/one.sql:2")]
    assert "plait.sql_list(var('states'))" in any_project.run("check", code=1)


def test_warnings_can_be_allowed_or_made_errors(project):
    swapped = "select id, gross from {{ ref('orders') }}\nunion all\nselect gross, id from main.orders"
    project.write(ORDERS | {"models/one.sql": swapped})
    assert found(project) == [
        ("union-order", "warning", "models/one.sql:2"),
        ("hard-coded-table", "warning", "models/one.sql:3"),
    ]
    assert "{{ ref('orders') }}, which follows" in project.run("check")
    assert found(project, allow="union-order", warn_error=True) == [("hard-coded-table", "error", "models/one.sql:3")]
    assert found(project, warn_error_options={"silence": ["union-order", "hard-coded-table"]}) == []


def test_a_misspelt_cte(project):
    project.write({"models/one.sql": "with orders as (select 1 as n)\nselect n from ordres"})
    assert found(project) == [("unknown-table", "error", "models/one.sql:2")]


def test_a_failing_template_is_one_error(project):
    project.write(
        {"models/one.sql": "select {{ var('unset') }} as n", "models/two.sql": "select n from {{ ref('one') }}"}
    )
    report = Project(project.path).check()
    assert [str(each.place) for each in report.findings] == ["models/one.sql:1"]
    assert list(report.unchecked) == ["model.shop.two"]


def test_repeats_are_those_written_by_hand(project):
    table = "from {{ ref('orders') }}"
    project.write(
        ORDERS
        | {
            "macros/m.sql": "{% macro tax(x) %}round({{ x }} * 0.19, 2){% endmacro %}",
            "models/a.sql": f"select round(gross / 100.0, 2) as n, {{{{ tax('gross') }}}} as t {table}\n"
            "where state in ('sent', 'lost', 'paid')",
            "models/b.sql": f"select {{{{ tax('gross') }}}} as t,\nROUND( o.rebate/100.0, 2 ) as n {table} o\n"
            "where state not in ('paid', 'sent', 'lost')",
            "models/c.sql": f"select round(gross / 1000.0, 2) as n {table}",
        }
    )
    assert [(each.kind, [str(place) for place in each.places]) for each in Project(project.path).check().repeats] == [
        ("expression", ["models/a.sql:1", "models/b.sql:2"]),
        ("list", ["models/a.sql:2", "models/b.sql:3"]),
    ]


def test_json_and_sarif(project):
    project.write(ORDERS | {"models/my one.sql": "{{ log('noise', true) }}select\n  gros from {{ ref('orders') }}"})
    [finding] = json.loads(project.run("check --quiet --output json", code=1))["findings"]
    assert (finding["code"], finding["path"], finding["line"], finding["column"]) == (
        *("unknown-column", "models/my one.sql"),
        *(2, 3),
    )
    [result] = json.loads(project.run("check --quiet --output sarif", code=1))["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("unknown-column", "error")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "models/my%20one.sql"},
        "region": {"startLine": 2, "startColumn": 3, "endColumn": 7},
    }


MACRO = "{%% macro pick() %%}%s{%% endmacro %%}"
NAMED = "sources: [{name: raw, schema: main, tables: [{name: t, identifier: %s}]}]"


@pytest.mark.parametrize(
    ("column", "before", "after"),
    [
        ("pick()", {"macros/m.sql": MACRO % "1"}, {"macros/m.sql": MACRO % "nope"}),
        ("var('x')", {"vars.yml": "vars: {x: gross}"}, {"vars.yml": "vars: {x: nope}"}),
        ("env_var('PICKED', 'gross') if execute else 1", {}, {}),
        ("model.description or 1", {}, {"models/p.yml": "models: [{name: one, description: nope}]"}),
        (
            "ref('orders').identifier | replace('orders', 'gross') | replace('other', 'nope')",
            {},
            {"seeds/p.yml": "seeds: [{name: orders, config: {alias: other}}]"},
        ),
        (
            "source('raw', 't' ~ '').identifier if execute else 1",
            {"models/s.yml": NAMED % "gross"},
            {"models/s.yml": NAMED % "nope"},
        ),
        ("'nope' if 'model.shop.two' in builtins.graph.get('nodes', []) else 1", {}, {"models/two.sql": "select 1"}),
        (
            "var('x')[-1]",
            {"vars.yml": "vars: {x: [gross]}", "models/a.sql": "select 1 as n"},
            {"models/a.sql": "{% do var('x').append('nope') %} select 1 as n"},
        ),
        (
            "'nope' if execute and adapter.get_columns_in_relation(ref('orders'))[1:] else 1",
            {"seeds/orders.csv": "gross\n1\n"},
            {"seeds/orders.csv": "gross,id\n1,2\n"},
        ),
    ],
)
def test_a_kept_rendering_ends_with_what_it_depended_on(project, monkeypatch, column, before, after):
    project.write(ORDERS | {"models/one.sql": "select {{ " + column + " }} from {{ ref('orders') }}"} | before)
    assert Project(project.path).check().success
    monkeypatch.setenv("PICKED", "nope")
    project.write(after)
    for _ in range(2):
        assert [each.code for each in Project(project.path).check().findings] == ["unknown-column"]


def test_cached_facts_give_the_same_report_without_sqlglot(project):
    project.write(ORDERS | {"models/one.sql": "select gross, nope from {{ ref('orders') }}"})
    cold = project.run("check --quiet --output json", code=1)
    imports = project.run("check", code=1, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "sqlglot" not in imports
    assert project.run("check --quiet --output json", code=1) == cold
    cache = project.path / "target/plait_analysis.msgpack"
    cache.write_bytes(cache.read_bytes().replace(b"nope", b"nepo"))
    assert project.run("check --quiet --output json", code=1) == cold
    project.write({"seeds/orders.csv": "gross,nope\n1,2\n"})
    project.run("check")


def test_long_generated_queries(project):
    project.write(
        {
            "models/sum.sql": "select {% for n in range(900) %}{{ n }} + {% endfor %}nope as n",
            "models/stack.sql": "{% for n in range(900) %}select {{ n }} as n union all {% endfor %}select 1, 2",
        }
    )
    assert [code for code, *_ in found(project)] == ["union-mismatch", "unknown-column"]


def test_half_written_sql_is_left_to_the_engine(project):
    queries = ["/* soon", ",", "select * replace (1 as ) from t", "select * rename x from t"]
    project.write({f"models/m{n}.sql": sql for n, sql in enumerate(queries)})
    assert found(project) == [("sql-syntax", "error", f"models/m{n}.sql:1") for n in range(len(queries))]

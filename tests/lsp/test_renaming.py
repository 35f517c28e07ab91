"""A rename leaves a project that builds the same rows, or changes nothing."""

import pytest
from lsp_client import Refused

ORDERS, SALES, REPORT, YAML = "models/orders.sql", "models/sales.sql", "models/report.sql", "models/models.yml"
FROM = "from {{ ref('orders') }}"
SNAPSHOT = """
    {% snapshot s %}{{ config(unique_key='id', strategy='check', check_cols='all') }}
    select * from {{ ref('orders') }}{% endsnapshot %}
"""
YAML_SNAPSHOT = """
    snapshots: [{name: s, relation: ref('orders'), config: {unique_key: id, strategy: check, check_cols: all}}]
"""
ROWS = [(40, 90.0, 2)]


def files(project):
    return {path: path.read_bytes() for pattern in ("*.yml", "m*/*") for path in project.path.glob(pattern)}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            "orders purchases",
            {"dbt_project.yml": "purchases:", YAML: "name: purchases  # The amount", "models/purchases.sql": "with"},
        ),
        ("net margin", {"macros/money.sql": "duckdb__margin(", SALES: "{{ margin('amount'"}),
        ("test_positive above_zero", {"macros/money.sql": "test above_zero(", YAML: "[not_null, above_zero]"}),
        ("floor minimum", {"dbt_project.yml": "minimum: 5", ORDERS: "var('minimum')"}),
        (
            "orders.amount euros",
            {SALES: "o.euros, {{ net('euros',", REPORT: "sum(euros) as total", YAML: "field: euros"},
        ),
        ("orders.fee charge", {ORDERS: "fee as charge from", YAML: "charge: 1}"}),
        ("sales.amount euros", {SALES: "o.amount as euros, {{ net('amount',", YAML: "{rows: [{euros: 10"}),
    ],
)
def test_renames(shop, arguments, expected):
    shop.run(f"rename {arguments}")
    assert {path: text for path, text in expected.items() if text not in shop.read(path)} == {}
    assert "PASS=8" in shop.run("build")
    assert shop.sql("from report") == ROWS


@pytest.mark.parametrize(
    ("more", "arguments", "reason"),
    [
        ({"models/a.sql": "select * from {{ ref('ord' ~ 'ers') }}"}, "orders purchases", "no model"),
        ({"models/a.sql": "select orders.id from {{ ref('orders') }}"}, "orders purchases", "No table here"),
        ({"models/a.sql": "select id from main.orders"}, "orders purchases", "old table"),
        ({"models/a.sql": "select '{{ ref('orders').name }}' as origin"}, "orders purchases", "not stay the same"),
        ({}, "orders sales", "already"),
        ({"models/a.sql": "select {{ var('flo' ~ 'or', 0) }} as n"}, "floor minimum", "not stay the same"),
        ({}, "net ref", "something else"),
        ({}, "orders.amount profit", "already"),
        (
            {
                "macros/m.sql": "{% macro m() %}amount{% endmacro %}",
                "models/a.sql": "select {{ m() }} from {{ ref('orders') }}",
            },
            "orders.amount euros",
            "from a macro",
        ),
        (
            {"models/a.sql": "select {% for c in ['amount'] %}'{{ c }}', {{ c }}{% endfor %} " + FROM},
            "orders.amount euros",
            "not stay the same",
        ),
        (
            {"models/a.sql": "select (select max(amount) from {{ ref('orders') }}) as m from (select 1 as amount)"},
            "orders.amount euros",
            "another column",
        ),
        (
            {"models/a.py": "def model(dbt, session):\n    return dbt.ref('orders')"},
            "orders.amount euros",
            "cannot follow",
        ),
        (
            {"snapshots/s.sql": SNAPSHOT},
            "orders.amount euros",
            "history",
        ),
        ({}, "orders a-b", "not a name"),
        ({"models/a.sql": f"select to_json(o) as j {FROM} as o"}, "orders.amount euros", "keys are the names"),
        ({"models/a.sql": f"select to_json(struct_pack(amount)) as j {FROM}"}, "orders.amount euros", "keys are"),
        ({"snapshots/s.yml": YAML_SNAPSHOT}, "orders.amount euros", "history"),
        (
            {
                "models/a.sql": "select 1 as n",
                "models/b.sql": "select 2 as n",
                "models/a.yml": "models: [{name: a, columns: &both [{name: n}]}, {name: b, columns: *both}]",
            },
            "a.n m",
            "anchor",
        ),
        (
            {
                "macros/m.sql": "{% macro m() %}select amount from {{ this }}{% endmacro %}",
                "models/a.sql": "{{ config(post_hook='{{ m() }}') }} select * " + FROM,
            },
            "orders.amount euros",
            "a hook",
        ),
        ({"models/a.sql": "{{ config(post_hook='from main.orders') }} select 1"}, "orders purchases", "old table"),
        ({"models/a.yml": "sources: [{name: main, tables: [{name: orders}]}]"}, "orders purchases", "old table"),
        (
            {"macros/m.sql": "{% macro get_incremental_own_sql(given) %}{% endmacro %}"},
            "get_incremental_own_sql other",
            "by its name",
        ),
    ],
)
def test_refusals(shop, more, arguments, reason):
    shop.write(more)
    before = files(shop)
    assert reason in shop.fail(f"rename {arguments}")
    assert files(shop) == before


def test_what_cannot_be_followed_is_listed(shop):
    shop.write(
        {"models/a.sql": "select 1 as n\n{% if target.name == 'prod' %}, {{ var(target.name ~ 'floor') }}{% endif %}"}
    )
    before = files(shop)
    said = shop.run("rename floor minimum --dry-run")
    assert "+    where gross >= {{ var('minimum') }}" in said and "models/a.sql:2 computes the name" in said
    assert files(shop) == before


def test_a_column_in_configs_fixtures_and_semantic_models(project):
    project.write(
        {
            "models/a.sql": "select 'day' as id, current_date as day",
            "models/b.sql": """
                {{ config(materialized='incremental', tags=['day'], incremental_predicates=['day > 0']) }}
                select * from {{ ref('a') }} {% if target.name == 'prod' %} where day > 0 {% endif %}
                """,
            "models/metricflow_time_spine.sql": "select current_date as date_day",
            "tests/fixtures/plain.csv": "id,day\nday,2024-01-01\n",
            "tests/fixtures/typed.sql": "select id, day from (select 'day' as id, date '2024-01-01' as day)",
            "models/b.yml": """
                unit_tests:
                  - name: passes_on
                    model: b
                    given: [{input: ref('a'), format: sql, fixture: typed}]
                    expect: {format: csv, fixture: plain}
                    overrides: {macros: {is_incremental: false}}
                semantic_models:
                  - name: days
                    model: ref('b')
                    entities: [{name: one, type: primary, expr: "day || 'day'"}]
                    dimensions:
                      - name: day  # Metrics know it by this.
                        type: time
                        type_params: {time_granularity: day}
                """,
        }
    )
    said = project.run("rename b.day sold")
    assert "renamed in `a` too" in said and "models/b.sql:3 still says `day`" in said
    assert "tags=['day'], incremental_predicates=['sold > 0']" in project.read("models/b.sql")
    assert project.read("tests/fixtures/plain.csv") == "id,sold\nday,2024-01-01\n"
    properties = project.read("models/b.yml")
    assert "sold || 'day'" in properties and "day  # Metrics know it by this.\n        expr: sold\n" in properties
    assert "PASS=4" in project.run("build")


def test_the_warehouse_is_asked_for_what_the_files_do_not_tell(editor, shop):
    shop.run("run-operation --sql 'create schema web; create table web.visits as select 1 as page, 2 as seconds'")
    listed = "{{ adapter.get_columns_in_relation(source('web', 'visits')) | map(attribute='name') | join(', ') }}"
    editor.type(
        "models/a.sql", "select seconds * 2 as stay from (select " + listed + " from {{ source('web', 'visits') }})"
    )
    editor.type("models/b.sql", "select sum(stay) as total from {{ ref('a') }}")
    edit = editor.ask("rename", "models/a.sql", "as st‸ay", newName="length_of_stay")
    editor.apply(edit)
    shop.run("build --select a b")  # So the server has let go of the file.
    assert "sum(length_of_stay)" in shop.read("models/b.sql") and shop.sql("from b") == [(4,)]


def test_permissions_and_links_are_kept(shop):
    (shop.path / ORDERS).rename(shop.path / "shared.sql")
    (shop.path / ORDERS).symlink_to("../shared.sql")
    (shop.path / SALES).chmod(0o750)
    shop.run("rename orders purchases")
    assert (shop.path / "models/purchases.sql").is_symlink() and (shop.path / SALES).stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_keeps_its_encoding_and_line_ends(shop, encoding):
    text = "-- Déjà vu\r\nselect id\r\nfrom {{ ref('%s') }}\n"
    shop.write({"models/a.sql": (text % "orders").encode(encoding)})
    shop.run("rename orders purchases")
    assert (shop.path / "models/a.sql").read_bytes() == (text % "purchases").encode(encoding)


def test_from_the_editor(editor, shop):
    editor.type(REPORT, editor.text(REPORT).replace("\n", "\r\n").replace("select sum", "select /* 😀 */ sum"))
    assert editor.spanned(REPORT, editor.ask("prepareRename", REPORT, "sum(am‸ount")) == "amount"
    assert editor.ask("prepareRename", REPORT, "sel‸ect") is None
    editor.apply(editor.ask("rename", REPORT, "sum(am‸ount", newName="euros"))
    editor.apply(editor.ask("rename", SALES, "'ord‸ers'", newName="purchases"))
    with pytest.raises(Refused, match="already"):
        editor.ask("rename", REPORT, '"sa‸les"', newName="purchases")
    shop.run("build")
    assert shop.sql("from report") == ROWS and shop.sql("select sum(euros) from sales") == [(40,)]


def test_a_word_of_a_quoted_name_is_free_for_a_column(shop):
    shop.write({"models/fees.sql": 'select "Fee Cents" as fee_cents from (select 5 as "Fee Cents")'})
    shop.run("rename fees.fee_cents cents")
    assert '"Fee Cents" as cents' in shop.read("models/fees.sql")

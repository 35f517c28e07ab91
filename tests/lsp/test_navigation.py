"""Definitions, references, hover, completion and signatures."""

ORDERS, SALES, REPORT, YAML = "models/orders.sql", "models/sales.sql", "models/report.sql", "models/models.yml"
MONEY = "macros/money.sql"


def places(editor, locations):
    paths = [editor.path(each["uri"]) for each in locations]
    return [(path, each["range"]["start"]["line"] + 1) for path, each in zip(paths, locations, strict=True)]


def test_definitions(editor):
    for path, cursor, expected in [
        (SALES, "ref('ord‸ers')", [(ORDERS, 1)]),
        (YAML, "to: ref('‸orders')", [(ORDERS, 1)]),
        ("models/pages.sql", "'vis‸its'", [(YAML, 4)]),
        (SALES, "{{ n‸et(", [(MONEY, 5), (MONEY, 1)]),
        (YAML, "posi‸tive", [(MONEY, 6)]),
        (ORDERS, "var('flo‸or')", [("dbt_project.yml", 5)]),
        (YAML, "amount_‸word", [("models/words.md", 1)]),
        (ORDERS, "from ke‸pt", [(ORDERS, 1)]),
        (REPORT, "sum(amo‸unt)", [(SALES, 2)]),
        (SALES, "o.amo‸unt", [(ORDERS, 2)]),
        (SALES, "net('am‸ount'", [(ORDERS, 2)]),
        ("models/pages.sql", "select pa‸ge", [(YAML, 5)]),
        (YAML, "name: amo‸unt", [(ORDERS, 2)]),
        (SALES, "sel‸ect", []),
    ]:
        assert places(editor, editor.ask("definition", path, cursor)) == expected, cursor


def test_references(editor):
    for path, cursor, expected in [
        (SALES, "ref('ord‸ers')", [(SALES, 3), (REPORT, 3), (YAML, 7), (YAML, 16), (YAML, 20)]),
        (MONEY, "macro duckdb__n‸et", [(MONEY, 2), (SALES, 2)]),
        ("dbt_project.yml", "flo‸or", [(ORDERS, 3)]),
        (YAML, "name: vis‸its", [("models/pages.sql", 1)]),
        ("models/words.md", "amount_‸word", [(YAML, 10)]),
        (ORDERS, "with ke‸pt", [(ORDERS, 5)]),
        (ORDERS, "as amo‸unt", [(SALES, 2)] * 3 + [(REPORT, 1)] * 2 + [(YAML, line) for line in (9, 14, 16, 20, 21)]),
    ]:
        found = editor.ask("references", path, cursor, context={"includeDeclaration": False})
        assert sorted(places(editor, found)) == sorted(expected), cursor


def test_hover(editor):
    for path, cursor, expected in [
        (SALES, "{{ n‸et(", ["net(gross, fee='0')", "(amount - fee)", "What is left", r"duckdb\_\_net"]),
        (ORDERS, "var('flo‸or')", ["5", r"dbt\_project.yml:5"]),
        (REPORT, "sum(amo‸unt)", ["amount int", r"Before \<b\>fees", r"From raw\_orders.gross"]),
        (ORDERS, "select ‸* from", ["id,\nstatus,\namount,\nfee"]),
        (SALES, "ref('ord‸ers')", ['view "shop"."main"."orders"', "id, status, amount, fee"]),
    ]:
        text = editor.ask("hover", path, cursor)["contents"]["value"].lower()
        assert [each for each in expected if each.lower() not in text] == [], text
    assert editor.ask("hover", SALES, "fee ‸* 100") is None


def test_completion(editor):
    editor.type(REPORT)
    editor.problems(REPORT)
    everything = {"id", "status", "amount", "fee"}
    for path, text, expected in [
        (REPORT, "select * from {{ ref('‸", {"orders", "sales", "report", "pages", "raw_orders"}),
        (REPORT, "select * from {{ source('web', 'v‸') }}", {"visits"}),
        (REPORT, 'select {{ var("‸") }}', {"floor"}),
        (REPORT, "select ‸ from {{ ref('orders') }}", everything),
        (
            REPORT,
            "select s.‸ from {{ ref('orders') }} o join {{ ref('sales') }} s on",
            {"id", "amount", "profit", "share"},
        ),
        (REPORT, "select o.p‸ from {{ ref('orders') }} o, {{ ref('sales') }} s", everything),
        (REPORT, "with a as (select id as key from {{ ref('orders') }}) select coalesce(‸ from a", {"key"}),
        (REPORT, "with a as (select 1 as one) select one from a where one = 1 and ‸", {"one"}),
        (REPORT, "with a as (select 1 as one) select one from ‸", {"a"}),
        (REPORT, "select o.‸ from {{ ref('orders') }} o, {{ ref('sales') }} s join", everything),
        (REPORT, "select {{ net('‸') }} from {{ ref('orders') }}", everything),
        (YAML, "models:\n- name: orders\n  description: x\n  columns:\n  - name: id\n  - name: ‸", everything),
        (YAML, "models:\n  - name: a\n    description: '{{ doc(\"‸", {"amount_word"}),
    ]:
        assert {
            item["label"] for item in editor.ask("completion", path, editor.type(path, text))["items"]
        } == expected, text
    for path, text, expected in [
        (REPORT, "select {{ ‸ }}", {"net", "ref", "plait"}),
        (MONEY, "{% macro m(one, two=2) %}{% for key, value in one %}{{ ‸", {"one", "two", "key", "value"}),
        (YAML, "models:\n  - name: a\n    data_tests:\n      - ‸", {"positive", "not_null"}),
        (REPORT, "select {{ net(‸ }}", {"gross=", "fee="}),
        (REPORT, "select {{ dbt.‸", {"date_trunc"}),
        (REPORT, "{{ config(materialized='table', ‸) }}", {"unique_key", "post_hook"}),
        (YAML, "models:\n  - name: a\n    config:\n      mat‸", {"materialized"}),
    ]:
        assert {
            item["label"] for item in editor.ask("completion", path, editor.type(path, text))["items"]
        } >= expected, text


def test_signature_help(editor):
    for text, active in [("{{ net(‸", 0), ("{{ net('a, b', ‸) }}", 1), ("{{ net(fee=[1, 2], gross=‸", 0)]:
        found = editor.ask("signatureHelp", REPORT, editor.type(REPORT, f"select {text}"))
        assert (found["signatures"][0]["label"], found["activeParameter"]) == ("net(gross, fee='0')", active)


def test_a_very_long_word_and_an_empty_name(editor):
    at = editor.type("models/odd.sql", "{{ doc('‸') }} select " + "x" * 50_000)
    assert not editor.ask("hover", "models/odd.sql", at)
    assert editor.ask("codeAction", "models/odd.sql", at, range={"start": at, "end": at}, context={"diagnostics": []})

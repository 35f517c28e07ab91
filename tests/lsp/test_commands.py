"""Code actions, and the commands that show SQL, rows and the results of tests."""

import pytest
from lsp_client import Refused

ORDERS, SALES, REPORT = "models/orders.sql", "models/sales.sql", "models/report.sql"


def start(editor, command, path, cursor, **more):
    where = {"uri": editor.uri(path), **editor.locate(path, cursor), **more}
    return editor.start("workspace/executeCommand", command=command, arguments=[where])


def act(editor, path, first, last, title):
    span = {"start": editor.locate(path, first), "end": editor.locate(path, last)}
    editor.problems(path)
    actions = editor.request(
        "textDocument/codeAction", textDocument={"uri": editor.uri(path)}, range=span, context={"diagnostics": []}
    )
    [action] = [each for each in actions if title in each["title"]]
    if "edit" in action:
        editor.apply(action["edit"])
    else:
        editor.request(
            "workspace/executeCommand", command=action["command"]["command"], arguments=action["command"]["arguments"]
        )


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("select id from {{ ref('ordres') }}", "select id from {{ ref('orders') }}"),
        ("select id from main.orders", "select id from {{ ref('orders') }}"),
        ("select {{ floor }} as n", "select {{ var('floor') }} as n"),
    ],
)
def test_a_diagnostics_fix(editor, wrong, right):
    editor.type("models/new.sql", wrong)
    act(editor, "models/new.sql", "‸select", "‸select", "Write")
    assert editor.text("models/new.sql") == right


def test_a_fix_of_a_generic_tests_name(editor):
    path, right = "models/models.yml", editor.text("models/models.yml")
    editor.type(path, right.replace("positive", "postive"))
    act(editor, path, "‸postive", "‸postive", "Write positive")
    assert editor.text(path) == right


def test_an_expression_becomes_a_macro_and_a_list_a_var(editor, shop):
    shop.run("build")
    before = shop.sql("from report"), shop.sql("from sales")
    act(editor, SALES, "‸round(", "amount, 1)‸", "macro")
    assert "{{ share('fee', 'amount') }} as share" in shop.read(SALES)
    assert "max({{ share('profit', 'amount') }})" in shop.read(REPORT)
    editor.type("models/pages.sql", "select {{ var('status_values', 1) }} as page")
    act(editor, SALES, "('pa‸id'", "('pa‸id'", "var")
    assert all('var("status_values_2")' in shop.read(path) for path in (SALES, REPORT))
    shop.run("build")
    assert (shop.sql("from report"), shop.sql("from sales")) == before


def test_a_list_becomes_a_var_among_vars_that_are_written_on_one_line(editor, shop):
    editor.type("dbt_project.yml", settings := "name: shop\nprofile: shop\nvars: {floor: 5}  # ours\n")
    act(editor, SALES, "('pa‸id'", "('pa‸id'", "var")
    written = editor.text("dbt_project.yml")
    assert written.startswith(settings.partition("}")[0] + ", status_values: [paid, ")
    assert written.endswith("]}  # ours\n")


def test_compiled_sql_follows_the_typing(editor):
    assert "(amount - fee) as profit" in editor.wait(start(editor, "plait.compiled", SALES, "‸select", show=True))
    editor.until(lambda: editor.heard)
    view = editor.path(editor.heard[0][1]["uri"])
    editor.type(SALES, "select {{ 6 * 7 }} as answer")
    editor.problems(SALES)
    editor.ask("hover", SALES, "‸select")
    assert editor.text(view) == "select 42 as answer"


def test_previews_and_tests_use_unsaved_text_and_let_go(editor, shop):
    shop.run("build")
    written = {path: path.stat().st_mtime_ns for path in (shop.path / "target").rglob("*")}
    editor.type(ORDERS, editor.text(ORDERS).replace("select * from", "select count(*) as orders_kept from"))
    assert "orders_kept" in editor.wait(start(editor, "plait.preview", ORDERS, "select ‸count"))
    assert "| shipped |" in editor.wait(start(editor, "plait.preview", ORDERS, "‸where gross"))
    editor.close(ORDERS)
    editor.type(SALES, editor.text(SALES).replace("'fee')", "'0')"))
    said = editor.wait(start(editor, "plait.test", "models/models.yml", "model: sa‸les"))
    assert said.startswith("FAIL keeps_the_paid") and "PASS" not in said
    assert "PASS not_null_orders_amount" in editor.wait(start(editor, "plait.test", ORDERS, "‸with"))
    assert editor.wait(start(editor, "plait.test", "models/models.yml", "- name: amo‸unt")).count("PASS") == 2
    assert {path: path.stat().st_mtime_ns for path in (shop.path / "target").rglob("*")} == written
    shop.run("seed")


def test_a_cancelled_preview_ends_its_query(editor, shop):
    editor.type(REPORT, "select max(a.range * b.range) as most from range(100000000) a, range(100000000) b")
    request = start(editor, "plait.preview", REPORT, "‸select")
    while not (shop.path / "shop.duckdb").exists():
        editor.ask("hover", REPORT, "‸select")
    editor.notify("$/cancelRequest", id=request)
    with pytest.raises(Refused, match="-32800"):
        editor.wait(request)
    editor.type(REPORT, "select 7 as seven")
    assert "seven" in editor.wait(start(editor, "plait.preview", REPORT, "‸select"))

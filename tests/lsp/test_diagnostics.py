"""What the server says of unsaved text."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from lsp_client import Editor

SALES = "models/sales.sql"


def found(editor, path):
    return [(each["code"], editor.spanned(path, each["range"])) for each in editor.problems(path)]


def test_each_kind_of_mistake_shows_and_goes(editor, shop):
    sound = editor.text(SALES)
    for old, new, expected in [
        ("o.id", "o.idd", ("unknown-column", "idd")),
        ("'orders'", "'ordres'", ("missing-ref", "ordres")),
        ("net(", "nett(", ("undefined-name", "nett")),
        ("'fee') }}", "'fee') }", ("template-syntax", "{{")),
        ("'table'", "'table', enabled='no'", ("config", "enabled")),
        ("round(", "rund(", ("invalid-sql", "rund")),
    ]:
        editor.type(SALES, sound.replace(old, new))
        assert found(editor, SALES) == [expected]
    editor.type(SALES, sound)
    assert found(editor, SALES) == []
    assert not (shop.path / "target").exists() and not (shop.path / "shop.duckdb").exists()


def test_a_cycle_shows_where_it_was_typed_and_hides_nothing_else(editor):
    editor.type("models/new.sql", "select nothing from {{ ref('raw_orders') }}")
    editor.problems("models/new.sql")
    editor.type(SALES, "select * from {{ ref('report') }}")
    assert [code for code, _ in found(editor, SALES)] == ["cycle"]
    editor.ask("hover", SALES, "‸select")
    assert found(editor, "models/new.sql") == [("unknown-column", "nothing")]


def test_metricflow_writes_nothing_either(editor, shop):
    editor.type("models/metricflow_time_spine.sql", "select current_date as date_day")
    editor.type("models/s.yml", "semantic_models: [{name: s, model: ref('orders'), dimensions: []}]")
    editor.problems("models/s.yml")
    assert not (shop.path / "target").exists()


def test_a_broken_file_does_not_blind_the_rest(editor):
    editor.type("models/orders.sql")
    assert found(editor, "models/orders.sql") == []
    editor.type("models/orders.sql", "select {% if %}")
    editor.type("models/models.yml", "models:\n  - name: [")
    editor.type(SALES, editor.text(SALES).replace("o.amount", "o.amuont"))
    assert found(editor, SALES) == [("unknown-column", "amuont")]
    assert [code for code, _ in found(editor, "models/models.yml")] == ["yaml-syntax"]
    assert [code for code, _ in found(editor, "models/orders.sql")] == ["template-syntax"]


def test_an_edit_to_a_parent_or_a_macro_reaches_the_open_model(editor):
    editor.type(SALES)
    assert found(editor, SALES) == []
    editor.type("models/orders.sql", editor.text("models/orders.sql").replace("id, status", "id"))
    editor.until(lambda: editor.diagnostics[SALES]["diagnostics"])
    assert found(editor, SALES) == [("unknown-column", "status")]
    editor.close("models/orders.sql")
    editor.type("macros/money.sql", editor.text("macros/money.sql").replace("({{ gross }} -", "({{ gross }} - tax -"))
    assert found(editor, "macros/money.sql") == [("unknown-column", "tax")]


def test_positions_count_as_the_editor_does(editor):
    editor.type(SALES, "select '𝄞é\f' as sign,\r\n  '😀😀' as faces, amuont\r\nfrom {{ ref('orders') }}\r\n")
    [problem] = editor.problems(SALES)
    assert problem["range"] == {"start": {"line": 1, "character": 19}, "end": {"line": 1, "character": 25}}
    [fix, *_] = editor.request(
        "textDocument/codeAction",
        textDocument={"uri": editor.uri(SALES)},
        range=problem["range"],
        context={"diagnostics": []},
    )
    editor.apply(fix["edit"])
    assert "faces, amount\r\n" in editor.text(SALES) and editor.problems(SALES) == []


def test_only_the_last_of_rapid_edits_counts(editor):
    for length in range(200):
        editor.type(SALES, f"select a{length} from {{{{ ref('orders') }}}}")
    assert found(editor, SALES) == [("unknown-column", "a199")]


def test_files_that_change_on_disk(editor, shop):
    editor.type(SALES, "select colour from {{ ref('paints') }}")
    assert found(editor, SALES) == [("missing-ref", "paints")]
    shop.write({"seeds/paints.csv": "color\nred\n"})
    editor.until(lambda: found(editor, SALES) == [("unknown-column", "colour")])
    shop.write({"seeds/paints.csv": "colour\nred\n"})
    editor.until(lambda: found(editor, SALES) == [])


@pytest.mark.parametrize(
    "endless",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% if execute %}{{ modules.re.match('(a+)+$', 'a' * 60 ~ 'b') }}{% endif %}",
    ],
)
def test_a_runaway_template_is_reported(editor, endless):
    editor.type(SALES, f"select 1 {endless}")
    assert [code for code, _ in found(editor, SALES)] == ["template-limit"]
    editor.type(SALES, "select 1 as id")
    assert found(editor, SALES) == []


def test_no_query_runs_and_a_build_is_never_kept_waiting(editor, shop):
    shop.run("seed")
    editor.type(SALES, "{% do run_query('create temp table t as select nope') %} select 1 as id")
    assert found(editor, SALES) == []
    shop.run("seed")


def test_a_secret_stays_out_of_messages(shop, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "hunter2hunter2")
    with Editor(shop.path, vars={"floor": "hunter2hunter2"}) as editor:
        editor.type("models/orders.sql")
        assert "*****" in editor.problems("models/orders.sql")[0]["message"]
        assert "hunter2" not in str([editor.diagnostics, editor.ask("hover", "models/orders.sql", "var('fl‸oor")])


def test_in_neovim(shop):
    if not shutil.which("nvim"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Neovim is not installed: apt-get install neovim")
    script = f"""
        local command = {{ [[{sys.executable}]], "-m", "plait", "lsp" }}
        local client = vim.lsp.start_client({{ cmd = command, root_dir = vim.fn.getcwd() }})
        vim.cmd("edit models/report.sql")
        vim.lsp.buf_attach_client(0, client)
        vim.api.nvim_buf_set_lines(0, 0, 1, true, {{ "select 'é' as mark, amuont" }})
        vim.wait(60000, function() return #vim.diagnostic.get(0) > 0 end)
        local found = vim.diagnostic.get(0)[1]
        local document = vim.lsp.util.make_text_document_params()
        local at = {{ textDocument = document, position = {{ line = 1, character = 14 }} }}
        local answer = vim.lsp.buf_request_sync(0, "textDocument/definition", at, 60000)[client].result[1]
        vim.fn.writefile({{ found.code, tostring(found.col), answer.uri }}, "seen.txt")
    """
    shop.write({"drive.lua": script})
    command = ["nvim", "--headless", "--clean", "-n", "-c", "luafile drive.lua", "-c", "qa!"]
    subprocess.run(command, cwd=shop.path, stdin=subprocess.DEVNULL, timeout=150, check=True)
    assert shop.read("seen.txt").split() == ["unknown-column", "21", (shop.path / SALES).as_uri()]


@pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="Workers need a spare core.")
def test_the_first_parse_of_a_large_project_has_workers(project):
    project.write({f"models/m{n}.sql": f"select {n} as n" for n in range(300)} | {"models/bad.sql": "{{ 1 + }}"})
    with Editor(project.path) as editor:
        editor.type("models/m0.sql", "select {{ absent() }} as n")
        assert [code for code, _ in found(editor, "models/m0.sql")] == ["undefined-name"]
        editor.until(lambda: "models/bad.sql" in editor.diagnostics)
        page_faults_of_children = int(
            Path(f"/proc/{editor.process.pid}/stat").read_text().rpartition(")")[2].split()[8]
        )
    assert page_faults_of_children > 0


def test_the_server_outlives_a_first_parse_that_crashes(project):
    with Editor(project.path, vars=["no", "mapping"]) as editor:
        pass
    assert editor.process.returncode == 0

"""The console, `debug()` and watch mode, at a real pseudo-terminal."""

import os
import re
import subprocess
import sys
import threading
import time

import pexpect
import pytest

from plait import PlaitError, Project

DOUBLE = "{% macro double_of(x) %}{{ x }} * 2{% endmacro %}"


@pytest.fixture
def terminal(project):
    children = []

    def start(arguments):
        env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        command = ["-m", "plait", *arguments.split()]
        child = pexpect.spawn(sys.executable, command, cwd=project.path, env=env, encoding="utf-8", timeout=60)
        child.setwinsize(50, 200)
        children.append(child)
        return child

    yield start
    for child in children:
        child.close(force=True)


def ask(child, keys, answer):
    child.expect(r"\x1b\[\?2004h")  # A prompt has taken the terminal.
    child.send(keys + "\r")
    child.expect(r"\x1b\[\?2004l")
    if answer:
        child.expect_exact(answer)


def exit_code(child):
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus


def test_the_console_evaluates_completes_reloads_and_remembers(project, terminal):
    project.write({"macros/m.sql": DOUBLE, "models/one.sql": "{{ config(tags='red') }} select 1 as n"})
    child = terminal("console one")
    ask(child, "this.identifier ~ config.get('tags')", "one['red']")
    ask(child, "n = 21", "")
    child.expect(r"\x1b\[\?2004h")
    child.send("doub\t")
    child.expect_exact("le_of")
    child.send("(n)\r")
    child.expect_exact("21 * 2")
    ask(child, ":sql", "42")
    ask(child, "doubel_of(1)", "Did you mean `double_of`?")
    ask(child, "{% for i in range(n - 18) %}", "")
    ask(child, "<{{ i }}>{% endfor %}", "<2>")
    project.write({"macros/m.sql": DOUBLE.replace("2", "3")})
    project.run("run")  # The console does not hold the database while it waits.
    ask(child, ":sql select {{ double_of('n') }} * 1000 from {{ ref('one') }}", "3000")
    ask(child, ":sql select count(*) from range(10000000000000) where range < 0", "")
    while "range(10000000000000)" not in project.read("logs/dbt.log") and child.isalive():
        time.sleep(0.05)
    time.sleep(0.3)
    child.sendintr()
    child.expect_exact("Interrupted")
    ask(child, "double_of('kept')", "kept * 3")
    child.expect(r"\x1b\[\?2004h")
    child.sendeof()
    assert exit_code(child) == 0

    child = terminal("console")
    child.expect_exact("plait>")
    child.send("\x1b[A")
    child.expect_exact("double_of('kept')")
    child.send("\r")
    child.expect_exact("kept * 3")


def test_the_console_reads_a_pipe_and_writes_nothing(project):
    project.sql("create table kept as select 1 as n")
    project.write({"models/part.sql": "{{ config(materialized='ephemeral') }} select 7 as n"})
    lines = "{% if true %}\nyes{% endif %}\n:sql select n from {{ ref('part') }}\n:sql drop table kept\n[1, nope.x]\n"
    command = [sys.executable, "-m", "plait", "console"]
    done = subprocess.run(command, cwd=project.path, input=lines, capture_output=True, text=True)
    assert done.stdout.startswith("yes\n| n |\n| - |\n| 7 |\n")
    assert "`nope` is not defined" in done.stdout
    assert done.returncode == 1
    assert project.sql("select n from kept") == [(1,)]


def test_the_console_takes_its_variables_to_another_model(project):
    project.write({"models/one.sql": "select 1 as n", "models/two.sql": "select 2 as n"})
    lines = "n = 3\n:model two\nthis.identifier ~ n\n:locals\n['a'] | map('upper')\nrun_query('select 7 as n')\n"
    command = [sys.executable, "-m", "plait", "console", "one"]
    done = subprocess.run(command, cwd=project.path, input=lines, capture_output=True, text=True)
    assert done.stdout == "two3\nn = 3\n['A']\n| n |\n| - |\n| 7 |\n"


DEBUGGED = {
    "macros/m.sql": "{% macro sum_of(x) %}\n{% set total = x + 1 %}{{ debug() }}{{ total }}{% endmacro %}",
    "models/one.sql": "{{ config(materialized='table') }}\nselect {{ sum_of(4) }} as n",
}


def test_debug_opens_the_console_with_the_local_variables(project, terminal):
    project.write(DEBUGGED)
    child = terminal("run")
    for text in ("--> macros/m.sql:2", "called from models/one.sql:2", "total = 5"):
        child.expect_exact(text)
    ask(child, "total * 111 ~ this.name", "555one")
    ask(child, ":sql {{ total }} * 222", "1110")
    ask(child, ":continue", "PASS=1")
    assert exit_code(child) == 0
    assert project.sql("select n from one") == [(5,)]

    child = terminal("run")
    ask(child, ":quit", "Stopped from the console")
    assert exit_code(child) == 1


def test_debug_without_a_terminal_is_skipped(project):
    project.write(DEBUGGED)
    assert "needs a terminal" in project.run("run")


def test_watch_follows_a_path_outside_the_project(project, terminal, tmp_path_factory):
    shared = tmp_path_factory.mktemp("shared")
    (shared / "m.sql").write_text(DOUBLE)
    project.configure(**{"macro-paths": [os.path.relpath(shared, project.path)]})
    project.write({"models/a.sql": "select {{ double_of(1) }} as n"})
    child = terminal("compile -s a --watch")
    child.expect_exact("select 1 * 2")
    (shared / "m.sql").write_text(DOUBLE.replace("2", "3"))
    child.expect_exact("select 1 * 3")


def test_watch_reruns_what_a_save_affects(project, terminal):
    project.write(
        {"macros/m.sql": DOUBLE, "models/a.sql": "select {{ double_of(1) }} as n", "models/b.sql": "select 1"}
    )
    child = terminal("build --watch")
    child.expect_exact("TOTAL=2")
    child.expect_exact("Watching")
    project.write({"models/b.sql": "select {% if %}"})
    child.expect_exact("models/b.sql:1")
    child.expect_exact("Watching")
    project.write({"models/b.sql": "select 1"})
    child.expect_exact("affects no selected node")
    project.write({"macros/m.sql": DOUBLE.replace("2", "3")})
    child.expect_exact("TOTAL=1")
    assert re.findall(r"main\.\w", child.before)[-1] == "main.a"
    child.expect_exact("Watching")
    assert project.sql("select n from a") == [(3,)]
    child.sendintr()
    assert exit_code(child) == 0


EDITS = [
    ({"macros/inner.sql": "{% macro default__inner() %}2{% endmacro %}"}, "a a_child of_outer", "a"),
    ({"macros/inner.sql": "\n\n{% macro default__inner() %}2{% endmacro %}"}, "", ""),
    ({"models/part.sql": "{{ config(materialized='ephemeral') }} select 2 as n"}, "whole", "whole"),
    ({"models/a.sql": "{{ config(alias='z') }} select 1 as n"}, "a a_child", "a a_child"),
    ({"vars.yml": "vars: {late: 2}"}, "b", "b"),
    ({"seeds/raw.csv": "n\n2\n"}, "raw", "raw"),
    ({"models/new.sql": "select 1 as n"}, "new", "new"),
    ({"models/new.sql": None}, "", ""),
    ({"models/groups.yml": "groups: [{name: sales, owner: {name: Ann}}]"}, "", ""),
]


@pytest.mark.parametrize("which", ["build", "compile"])
def test_what_each_kind_of_edit_affects(project, which):
    project.write(
        {
            "vars.yml": "vars: {late: 1}",
            "macros/outer.sql": "{% macro outer() %}{{ adapter.dispatch('inner')() if execute else 0 }}{% endmacro %}",
            "macros/inner.sql": "{% macro default__inner() %}1{% endmacro %}",
            "macro_tests/m.yml": "macro_tests: [{name: of_outer, call: outer() | int > 0, returns: true}]",
            "models/a.sql": "select {{ outer() }} as n",
            "models/a_child.sql": "select * from {{ ref('a') }}",
            "models/b.sql": "select {% if execute %}{{ var('late') }}{% endif %} as n",
            "models/part.sql": "{{ config(materialized='ephemeral') }} select 1 as n",
            "models/whole.sql": "select * from {{ ref('part') }}",
            "seeds/raw.csv": "n\n1\n",
        }
    )
    stop = threading.Event()
    timer = threading.Timer(120, stop.set)
    timer.start()
    try:
        runs = Project(project.path).watch(which, stop=stop)
        assert next(runs).success
        for files, built, compiled in EDITS:
            project.write(files)
            results = next(runs)
            assert not isinstance(results, PlaitError), results
            assert {each.node.name for each in results or ()} == set((built if which == "build" else compiled).split())
        runs.close()
    finally:
        timer.cancel()

"""Templates reach neither Plait's own objects, nor the profile's password, nor files."""

from types import ModuleType

import pytest

from plait import PlaitError, Project
from plait.context.context import Context
from plait.context.names.table import NAMES
from plait.context.session import Session
from plait.project.names import PLAIN_NAMES
from plait.templating.guards.sandbox import Missing, sandbox

PASSWORD = "correct-horse-battery"
ONE_ROW = "run_query('select 1 as n')"


def reachable(roots):
    """Every value that attributes and items lead to, with the way there."""
    pending, seen = list(roots.items()), {}
    for path, value in pending:
        if id(value) in seen or isinstance(value, Missing | int | float):
            continue
        seen[id(value)] = value
        yield path, value
        if isinstance(value, str) or path.count(".") > 4:
            continue
        if isinstance(value, dict | list | tuple):
            items = value.items() if isinstance(value, dict) else enumerate(value[:3])
            pending += [(f"{path}.{key}", item) for key, item in items]
        pending += [(f"{path}.{name}", attribute(value, name)) for name in dir(value) if not name.startswith("__")]


def attribute(value, name):
    try:
        return sandbox().getattr(value, name)
    except (PlaitError, TypeError, ValueError):  # A property that does not suit this value.
        return 0


def test_no_context_name_leads_inside(project):
    profile = project.read("profiles.yml").replace("settings:", f"settings:\n        http_proxy_password: {PASSWORD}")
    project.write({"models/one.sql": "select 1", "profiles.yml": profile})
    with Project(project.path).open("run") as invocation:
        context = invocation.compiler.compile(invocation.manifest.nodes["model.shop.one"]).context
        roots = {name: context[name] for name in (*NAMES, *PLAIN_NAMES, "dbt", "plait", "run_query")}
        roots |= {"result": context["run_query"]("select 1"), "method": context["adapter"].external_root}
        found = dict(reachable(roots))
    assert "target.settings.http_proxy_password" in found
    assert [path for path, value in found.items() if isinstance(value, Context | Session | ModuleType)] == []
    assert [path for path, value in found.items() if isinstance(value, str) and PASSWORD in value] == []


@pytest.mark.parametrize(
    "expression",
    [
        "adapter.get_relation.args[0].session",
        "([adapter.get_relation] | map(attribute='args') | first)[0]",
        "'{0._context.session}'.format(ref)",
        "ref.__call__.__globals__",
        f"{ONE_ROW}.from_csv('profiles.yml')",
        f"{ONE_ROW}.to_csv('dbt_project.yml')",
        f"{ONE_ROW}['select'](['n'])['to_json']('../outside.json')",
        f"({ONE_ROW} | attr('to_csv'))(path='../outside.csv')",
        f"{ONE_ROW}.group_by('n').to_csv('../outside')",
    ],
)
def test_what_is_refused(project, expression):
    project.write({"macros/attempt.sql": f"{{% macro attempt() %}}{{{{ {expression} }}}}{{% endmacro %}}"})
    assert "error[sandbox]" in project.fail("run-operation attempt")
    assert project.read("dbt_project.yml").startswith("name: shop")
    assert [path.name for path in project.path.parent.iterdir() if path.stem == "outside"] == []


def test_a_result_can_be_exported(project):
    project.write({"macros/export.sql": f"{{% macro export() %}}{{% do {ONE_ROW}.to_csv('n.csv') %}}{{% endmacro %}}"})
    project.run("run-operation export")
    assert project.read("n.csv") == "n\n1\n"


def test_a_name_cannot_lead_out_of_the_target_folder(project):
    tests = "models: [{name: one, columns: [{name: n, data_tests: [{unique: {name: ../../../../../models/one}}]}]}]"
    project.write({"models/one.sql": "select 1 as n", "models/one.yml": tests})
    project.run("build")
    assert project.read("models/one.sql") == "select 1 as n"


@pytest.mark.parametrize("content", [b"\x93\x01\x02", b"cos\nmkdir\n(S'planted'\ntR."], ids=["cut", "pickle"])
def test_what_arrives_in_the_target_folder_is_only_data(project, content):
    project.write({"models/one.sql": "select 1 as n"})
    commands = ("build --reuse", "check", "docs generate")
    for command in commands:
        project.run(command)
    stored = [path for path in (project.path / "target").rglob("*") if path.is_file()]
    assert {"plait_parse.msgpack", "plait_analysis.msgpack"} <= {path.name for path in stored}
    for path in [*stored, project.path / "target/partial_parse.msgpack", project.path / "target/graph.gpickle"]:
        path.write_bytes(content)
    project.write({"models/one.sql": "select 2 as n"})
    for command in reversed(commands):
        project.run(command)
    assert project.sql("from one") == [(2,)]
    assert not (project.path / "planted").exists()

"""Python reaches a macro by its name, which mypy cannot check. A misspelt one would ignore a project's override."""

import ast
import re
from pathlib import Path

import pytest
import yaml
from jinja2 import Environment, nodes

import plait
from plait import Project
from plait.context.context import Context
from plait.context.library import MACRO_STEPS
from plait.context.names.table import NAMES
from plait.run.materializations.library import add_materializations
from plait.warehouses import BUILT_IN

SOURCE = Path(plait.__file__).parent
JINJA = Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
OF_JINJA = ("loop", "caller", "varargs", "kwargs")
LOGINS = {
    "duckdb": {},
    "postgres": {"host": "127.0.0.1", "port": 9, "user": "tester", "password": "", "dbname": "shop"},
    "spark": {"method": "session", "host": "127.0.0.1"},
    "bigquery": {"method": "oauth-secrets", "token": "fake", "project": "shop"},
    "snowflake": {"account": "fake", "user": "tester", "password": "fake", "database": "shop"},
}
_DEFINITION = re.compile(r"(?:\{%-?\s*macro|@builtin\ndef) (?:[a-z]+__)?(\w+)")


def engine_of(path):
    return next((part for part in path.relative_to(SOURCE).parts if part in BUILT_IN), None)


def names_asked_for(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            count = {"call": 1, "call_adapter_macro": 1, "overridden": None}.get(node.func.attr, 0)
            yield from (each.value for each in node.args[:count] if isinstance(each, ast.Constant))


def test_each_macro_that_python_names_is_shared_or_its_own_engines():
    files = [*SOURCE.rglob("*.py"), *SOURCE.rglob("*.sql")]
    files = [path for path in files if path.parent.name != "hosted"]  # It calls the macros of dbt's adapters.
    defined = {(engine_of(path), name) for path in files for name in _DEFINITION.findall(path.read_text())}
    defined |= {(None, name) for name in (*NAMES, *(f"plait_{step}" for step in MACRO_STEPS))}
    asked = {(engine_of(path), name) for path in files if path.suffix == ".py" for name in names_asked_for(path)}
    assert {("snowflake", "plait_dynamic_table_sql"), (None, "make_temp_relation")} <= asked
    missing = {(engine, name) for engine, name in asked - defined if (None, name) not in defined}
    assert missing == set()


@pytest.mark.parametrize("engine", BUILT_IN)
def test_each_name_in_a_built_in_macro_exists(project, engine):
    """Many of them run only on the real warehouse, or in a project's own materialization."""
    output = {"type": engine, "schema": "main"} | LOGINS[engine]
    project.write({"profiles.yml": yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": output}}})})
    with Project(project.path).open("compile") as invocation:
        invocation.parse()
        add_materializations(invocation.session)
        context = Context(invocation.session, execute=False)
        known = {*context.names(), *JINJA.globals, *OF_JINJA}
        known |= {f"adapter.{name}" for name in dir(context["adapter"])}
        known |= {
            f"{space}.{name}" for space in ("dbt", "plait") for name in invocation.session.registry.namespace(space)
        }
    used = set()
    for path in (path for path in SOURCE.rglob("macros/**/*.sql") if engine_of(path) in (None, engine)):
        if "starter" not in path.parts:
            tree = JINJA.parse(re.sub(r"{%-? (end)?materialization.*?%}", "", path.read_text()))
            names = list(tree.find_all(nodes.Name))
            used |= {each.name for each in names if each.ctx == "load"} - {
                each.name for each in names if each.ctx != "load"
            }
            parts = (each for each in tree.find_all(nodes.Getattr) if isinstance(each.node, nodes.Name))
            used |= {f"{each.node.name}.{each.attr}" for each in parts if each.node.name in ("adapter", "dbt", "plait")}
    assert {"adapter.quote", "plait_keys_match"} <= used
    assert sorted(used - known) == [], sorted(used - known)

"""Python reaches a macro by its name, which mypy cannot check. A misspelt one would ignore a project's override."""

import ast
import re
from pathlib import Path

import plait
from plait.context.library import MACRO_STEPS
from plait.context.names.table import NAMES
from plait.warehouses import BUILT_IN

SOURCE = Path(plait.__file__).parent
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

"""Calling one macro as a command."""

from typing import Any

from jinja2 import Undefined

from plait.compile.guard import guard
from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import did_you_mean, error
from plait.files.nested import map_leaves
from plait.run.results import NodeResult
from plait.run.rows import Rows
from plait.run.task import Task
from plait.templating.macros import Macro
from plait.warehouses.relation import Relation


def find_macro(session: Session, name: str) -> Macro:
    """`package.macro`, or a bare name: the root project's, then any package's, then a built-in."""
    registry = session.registry
    package, _, bare = name.rpartition(".")
    macro = (registry.namespace(package) or {}).get(bare) if package else registry.for_adapter(name, set())
    if macro is None:
        known = [
            f"{owner}.{each}" if package else each for owner, macros in registry.packages.items() for each in macros
        ]
        raise error("unknown-macro", f"There is no macro named `{name}`.", hint=did_you_mean(name, known))
    return macro


def call_macro(task: Task, macro: Macro, args: tuple[Any, ...], kwargs: dict[str, Any]) -> NodeResult:
    package = macro.package if macro.package in task.session.project.packages else None
    value, _ = guard(Context(task.session, None, package), lambda context: context.bind(macro)(*args, **kwargs))
    task.session.access.commit()
    return task.result(value=map_leaves(_plain, value), failures=0)


def _plain(value: Any) -> Any:
    """Without the objects that make sense only inside a template."""
    if isinstance(value, Undefined):
        return None
    if isinstance(value, Relation):
        return str(value)
    return Rows.of_table(value) if hasattr(value, "column_names") else value

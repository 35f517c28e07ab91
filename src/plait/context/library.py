"""Gather Plait's own macros and a project's into one registry."""

import os
from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import Any

from msgspec import structs

from plait.context import toolkit
from plait.context.builtins import column_changes, contracts, dates, naming, relations, sql_text, statements
from plait.context.context import MACRO_STEPS, Context
from plait.context.names.table import NAMES
from plait.context.session import Session
from plait.manifest.nodes import MacroDefinition
from plait.project.load import LoadedProject
from plait.templating.macros import Macro
from plait.templating.registry import BUILT_IN, Dispatcher, Macros, Registry, load_macros
from plait.warehouses import stand_in

_FOLDER = os.path.dirname(__file__)
_MODULES = (column_changes, contracts, dates, relations, sql_text, statements, naming)


def make_registry(project: LoadedProject, definitions: Iterable[MacroDefinition]) -> Registry:
    dialect = project.engine.dialect
    adapters = (dialect.name, *dialect.parents)
    explicit_only = project.flags.get("require_explicit_package_overrides_for_builtin_materializations", True)
    built_in = _builtins(project.engine.macro_folders, adapters[-1], dialect.own_materializations)
    built_in = built_in | {each.name: Macro(each) for each in project.engine.macros}
    return Registry(
        project.root.name,
        adapters,
        {rule["macro_namespace"]: rule["search_order"] for rule in project.root.settings.get("dispatch", [])},
        built_in,
        definitions,
        {toolkit.NAMESPACE: partial(_toolkit, built_in)},
        NAMES,
        packages_replace_materializations=not explicit_only,
        plugin_macros=frozenset(load_macros(BUILT_IN, project.engine.plugin_folders)),
    )


def overridden_session(
    session: Session, variables: Mapping[str, Any], env: Mapping[str, Any], target: Mapping[str, Any]
) -> Session:
    """With other vars, environment or kind of warehouse, for one macro test. The connection stays the real one."""
    kind = target.get("type", session.target["type"])
    if kind == session.target["type"]:
        return session.with_overrides(project=session.project.with_overrides(variables, env, target, session.engine))
    project = session.project.with_overrides(variables, env, target, stand_in(str(kind), session.engine))
    own = [macro.definition for macros in session.registry.packages.values() for macro in macros.values()]
    registry = make_registry(project, own)
    registry.builder = session.registry.builder
    return session.with_overrides(project=project, parsed=structs.replace(session.parsed, registry=registry))


@cache
def _builtins(engine_folders: tuple[str, ...], engine: str, own_materializations: tuple[str, ...]) -> Macros:
    steps = [_step_macro(step) for step in MACRO_STEPS]
    # Under the engine's name, a materialization wins over a project's `default` one, as in dbt.
    made = [*steps, *map(Dispatcher, steps), *(_materialization(kind, engine) for kind in own_materializations)]
    read = load_macros(BUILT_IN, (os.path.join(_FOLDER, "macros"), *engine_folders), _MODULES)
    return {macro.name: macro for macro in made} | read


def _toolkit(built_in: Macros) -> Macros:
    """With the engine's versions, which are among the built-in macros."""
    shared = _shared_toolkit()
    return {name: macro for name, macro in built_in.items() if name.partition("__")[2] in shared} | shared


@cache
def _shared_toolkit() -> Macros:
    from plait.context.toolkit import cleaning, columns, cost, json_paths, literals, profile, union

    modules = (cleaning, columns, cost, json_paths, literals, profile, union)
    return load_macros(toolkit.NAMESPACE, [os.path.join(_FOLDER, "toolkit", "macros")], modules)


def _step_macro(step: str) -> Macro:
    def call(context: Context, *args: Any, **kwargs: Any) -> Any:
        # From the class, because this may be called by the macro that has replaced the step.
        return getattr(type(context.materializer), step)(context.materializer, *args, **kwargs)

    return Macro(MacroDefinition(name=f"default__plait_{step}", package_name=BUILT_IN), call)


def _materialization(kind: str, engine: str) -> Macro:
    definition = MacroDefinition(name=f"materialization_{kind}_{engine}", package_name=BUILT_IN)
    return Macro(definition, lambda context: context.materializer.materialize(kind))

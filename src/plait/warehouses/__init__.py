"""Per engine: a dialect that states only its differences, a connection, and its macros."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from msgspec import structs

from plait.diagnostics import PlaitError, did_you_mean, error
from plait.warehouses.engine import Dialect, Engine

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

BUILT_IN = ("duckdb", "postgres", "spark", "bigquery", "snowflake")
ENTRY_POINT_GROUP = "plait.engines"
# Adapters that Plait has no engine for, and the one whose macros each inherits in dbt.
_PARENTS = {"redshift": "postgres", "databricks": "spark"}


def find_engine(type: str, *, use_dbt_adapter: bool = False) -> Engine:
    """The engine for a profile's `type`. This does not load its client library, so parsing needs no extra."""
    if type in BUILT_IN and not use_dbt_adapter:
        engine: Engine = import_module(f"plait.warehouses.{type}").ENGINE
        return engine

    from plait.warehouses import hosted

    if use_dbt_adapter:
        return hosted.hosted_engine(type)

    if plugin := plugin_engine(type):
        return plugin
    if type in hosted.VENDORS or hosted.package_folder(type):
        return hosted.hosted_engine(type)
    known = [*BUILT_IN, *sorted(_plugins().names)]
    hint = did_you_mean(type, [*known, *hosted.VENDORS]) or f"The engines are {', '.join(known)}."
    if type.isidentifier():
        hint += f"\nIf dbt has an adapter for it, Plait can run that: {hosted.install_command(type)}"
    raise error("unknown-engine", f"There is no engine of type `{type}`.", hint=hint)


def _plugins() -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINT_GROUP)


def plugin_engine(name: str) -> Engine | None:
    if (entry := next(iter(_plugins().select(name=name)), None)) is None:
        return None
    origin = f"{entry.name}, from {entry.dist.name} {entry.dist.version}" if entry.dist else entry.name
    try:
        loaded = entry.load()
        return structs.replace(inheriting(loaded if isinstance(loaded, Engine) else loaded.ENGINE), origin=origin)
    except PlaitError:
        raise
    except Exception as problem:
        message = f"The engine {origin}, cannot be loaded. {type(problem).__name__}: {problem}"
        raise error("engine", message, hint=f"Its module, `{entry.module}`, must define `ENGINE`.") from None


def profile_template(type: str) -> str | None:
    """The file that lists what a profile needs. It lies beside an engine's macros, or among a dbt adapter's."""
    from importlib.util import find_spec

    from plait.warehouses import hosted

    if type not in BUILT_IN and hosted.package_folder(type):
        spec = find_spec(f"dbt.include.{type}")
        folders = list(spec.submodule_search_locations or ()) if spec else []
    else:
        folders = [os.path.dirname(folder) for folder in reversed(find_engine(type).macro_folders)]
    return next(filter(os.path.isfile, (os.path.join(folder, "profile_template.yml") for folder in folders)), None)


def inheriting(engine: Engine) -> Engine:
    """With the macros and `adapter` methods of all its parents, and whatever else it leaves out from the first."""
    own = engine.dialect
    if not own.parents:
        return engine
    parents = [find_engine(name) for name in own.parents]
    first, oldest_first = parents[0], parents[::-1]
    ancestors = dict.fromkeys(name for each in parents for name in (each.dialect.name, *each.dialect.parents))
    fields = structs.asdict(first.dialect) | _changes(own, Dialect(name=""))
    fields["parents"] = tuple(ancestors)
    inherited = {
        "dialect": type(first.dialect if type(own) is Dialect else own)(**fields),
        "macro_folder": engine.macro_folder,
        "inherited_folders": tuple(dict.fromkeys(folder for each in oldest_first for folder in each.macro_folders)),
        "adapter_methods": {
            name: method for each in (*oldest_first, engine) for name, method in each.adapter_methods.items()
        },
    }
    return structs.replace(first, **_changes(engine, Engine(dialect=own)) | inherited)


def _changes(given: Dialect | Engine, defaults: Dialect | Engine) -> dict[str, Any]:
    """In a copy of another engine, `stated` is the original's, and lacks what the copy has changed."""
    fields = structs.asdict(given).items()
    return {name: value for name, value in fields if name in given.stated or value != getattr(defaults, name, None)}


def stand_in(type: str, current: Engine) -> Engine:
    """An engine that dispatches as another kind of warehouse would, for rendering alone."""
    if type in BUILT_IN:
        return find_engine(type)
    if type in _PARENTS:
        return inheriting(Engine(dialect=Dialect(name=type, parents=(_PARENTS[type],))))
    return structs.replace(current, dialect=structs.replace(current.dialect, name=type, parents=()))


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around an import that needs one of Plait's extras. If it fails, say how to install that."""
    try:
        yield
    except ImportError as problem:
        if (problem.name or "").partition(".")[0] == "plait":
            raise
        message = f"Plait's `{extra}` extra needs a library that cannot be imported: {problem}"
        raise error("missing-extra", message, hint=f"Run: pip install {_libraries_of(extra)}") from None


def _libraries_of(extra: str) -> str:
    from importlib.metadata import requires

    marked = (each.partition(";") for each in requires("plait") or ())
    return " ".join(f'"{name.strip()}"' for name, _, marker in marked if extra in marker)

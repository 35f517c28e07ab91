"""Every config key: the types of node that have it, its default, how its layers merge, and what it may hold.

An engine adds its own as `Dialect.config_keys`. Nested defaults are shared, so nothing may change them.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec import Struct

from plait.context.names.config import as_hooks
from plait.manifest.artifact import DEFAULT_DOCS
from plait.warehouses import BUILT_IN, find_engine
from plait.warehouses.engine import Dialect

NO_FRESHNESS: dict[str, Any] = {
    "warn_after": {"count": None, "period": None},
    "error_after": {"count": None, "period": None},
    "filter": None,
}


class Key(Struct, frozen=True):
    types: tuple[str, ...] = ()  # Those whose config always has it. With none, it is there only when it is set.
    default: Any = None
    merge: Callable[[Any, Any], Any] | None = None  # How a new value joins the old one, if it does not replace it.
    read: Callable[[Any], Any] | None = None  # Checks a value. Only on `types`: elsewhere the key is the project's own.
    decides_rows: bool = False  # Then a value that comes too late for the parse would store other rows.
    other_defaults: dict[str, Any] = {}  # By type.


class BadValue(Exception):
    def __init__(self, wanted: str, hint: str = "", *, shows_value: bool = True) -> None:
        self.wanted, self.hint, self.shows_value, self.key, self.value = wanted, hint, shows_value, "", None


def _names(value: Any) -> list[Any]:
    names = value if isinstance(value, list) else [] if value is None else [value]
    if any(isinstance(name, dict) for name in names):
        raise BadValue("text, or a list of texts")
    return [str(name) for name in names]


def _text(value: Any) -> str | None:
    """As in dbt, a number counts as its digits: `schema: 2024`."""
    if isinstance(value, list | dict):
        raise BadValue("text")
    return None if value is None else str(value)


def _columns(value: Any) -> str | list[str] | None:
    if isinstance(value, dict):
        raise BadValue("a column, or a list of columns")
    return value if isinstance(value, list) else None if value is False else _text(value)


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise BadValue("`key: value` pairs")
    return value or {}


def _grants(old: dict[str, Any] | None, new: Any) -> dict[str, Any]:
    merged = dict(old or {})
    for privilege, grantees in _mapping(new).items():
        name = str(privilege).removeprefix("+")
        merged[name] = (merged.get(name, []) if name != privilege else []) + _names(grantees)
    return merged


def _only(wanted: str, *types: Any, hint: str = "") -> Callable[[Any], Any]:
    def read(new: Any) -> Any:
        if not isinstance(new, types):
            raise BadValue(wanted, hint)
        return new

    return read


def _one_of(*allowed: str) -> Callable[[Any], Any]:
    def read(new: Any) -> Any:
        if new is not None and str(new).lower() not in allowed:
            raise BadValue(f"one of {', '.join(allowed)}")
        return new

    return read


def _appended(old: list[Any] | None, new: Any) -> list[Any]:
    return (old or []) + _names(new)


def _updated(old: dict[str, Any] | None, new: Any) -> dict[str, Any]:
    return (old or {}) | _mapping(new)


def _replaced(old: dict[str, Any] | None, new: Any) -> dict[str, Any]:
    return _mapping(new)


_AS_BOOL = "Write it without quotes. For Jinja, end the expression with `| as_bool`."
_FLAG = _only("true or false", bool, type(None), hint=_AS_BOOL)
_MODEL, _SEED, _SNAPSHOT, _TEST, _SOURCE = ("model",), ("seed",), ("snapshot",), ("test",), ("source",)
_BUILT = ("model", "analysis", "operation", "function", "seed", "snapshot")
_NAMED = (*_BUILT, "test")
_TAGGED = (*_NAMED, "source", "exposure", "unit_test")
_SEMANTIC = ("semantic_model", "metric", "saved_query")
_SNAPSHOT_COLUMNS = ("dbt_valid_to", "dbt_valid_from", "dbt_scd_id", "dbt_updated_at", "dbt_is_deleted")
_SEED_LAYOUT = ("header_line", "data_line", "footer_rows", "date_order", "decimal_mark", "null_values")

KEYS: dict[str, Key] = {
    "enabled": Key((*_TAGGED, *_SEMANTIC), True, read=_only("true or false", bool, hint=_AS_BOOL)),
    "tags": Key(_TAGGED, [], _appended),
    "meta": Key((*_TAGGED, *_SEMANTIC), {}, _updated),
    **dict.fromkeys(("alias", "database"), Key(_NAMED, read=_text)),
    "schema": Key((*_NAMED, "saved_query"), read=_text, other_defaults={"test": "dbt_test__audit"}),
    "group": Key((*_NAMED, *_SEMANTIC), read=_text),
    "static_analysis": Key((*_NAMED, "source", "unit_test"), read=_text),
    "materialized": Key(
        _NAMED,
        "view",
        read=_only("text", str),
        decides_rows=True,
        other_defaults={kind: kind for kind in ("function", "seed", "snapshot", "test")},
    ),
    **dict.fromkeys(("pre-hook", "post-hook"), Key(_BUILT, [], lambda old, new: (old or []) + as_hooks(new))),
    **dict.fromkeys(("quoting", "column_types"), Key(_BUILT, {}, _updated)),
    "persist_docs": Key(_BUILT, {}, _replaced),
    "full_refresh": Key(_BUILT, read=_FLAG),
    "on_configuration_change": Key(_BUILT, "apply"),
    "grants": Key(_BUILT, {}, _grants),
    "packages": Key(_BUILT, [], _appended),
    "docs": Key(_BUILT, DEFAULT_DOCS, _updated),
    "contract": Key(_BUILT, {"enforced": False, "alias_types": True}, _updated),
    "access": Key(_MODEL, "protected", read=_one_of("private", "protected", "public")),
    "on_error": Key(_MODEL, read=_one_of("skip_children", "continue")),
    "latest_version_pointer": Key(_MODEL, {"enabled": None, "alias": None}, _updated),
    "indexes": Key(),
    # Incremental models
    "incremental_strategy": Key(_BUILT, read=_text, decides_rows=True),
    "unique_key": Key(_BUILT, read=_columns, decides_rows=True),
    "on_schema_change": Key(_BUILT, "ignore", read=_text, decides_rows=True),
    **dict.fromkeys(("merge_update_columns", "merge_exclude_columns"), Key(decides_rows=True)),
    **dict.fromkeys(("incremental_predicates", "predicates"), Key()),
    **dict.fromkeys(("batch_size", "begin", "concurrent_batches"), Key(_BUILT)),
    "lookback": Key(_BUILT, 1),
    "event_time": Key((*_BUILT, "source")),
    # Seeds
    "delimiter": Key(_SEED, ","),
    "quote_columns": Key(_SEED),
    **dict.fromkeys(("fast", *(f"plait_{name}" for name in _SEED_LAYOUT)), Key()),
    # Snapshots
    **dict.fromkeys(("strategy", "updated_at"), Key(_SNAPSHOT, read=_text, decides_rows=True)),
    **dict.fromkeys(("target_schema", "target_database"), Key(_SNAPSHOT, read=_text)),
    "check_cols": Key(_SNAPSHOT, decides_rows=True),
    **dict.fromkeys(("hard_deletes", "invalidate_hard_deletes"), Key(decides_rows=True)),
    "snapshot_meta_column_names": Key(_SNAPSHOT, dict.fromkeys(_SNAPSHOT_COLUMNS), _updated),
    "dbt_valid_to_current": Key(_SNAPSHOT),
    # Tests
    "severity": Key(_TEST, "ERROR", read=_one_of("warn", "error")),
    "store_failures": Key(_TEST, read=_FLAG),
    "where": Key(_TEST, read=_text),
    **dict.fromkeys(("store_failures_as", "sql_header", "limit"), Key(_TEST)),
    "fail_calc": Key(_TEST, "count(*)"),
    **dict.fromkeys(("warn_if", "error_if"), Key(_TEST, "!= 0")),
    # Sources
    **dict.fromkeys(("loaded_at_field", "loaded_at_query"), Key(_SOURCE, read=_text)),
    "freshness": Key(("model", "source"), other_defaults={"source": NO_FRESHNESS}),
    # Functions and saved queries
    "type": Key(("function",), "scalar"),
    **dict.fromkeys(("volatility", "runtime_version", "entry_point"), Key(("function",))),
    "export_as": Key(("saved_query",)),
    "cache": Key(("saved_query",), {"enabled": False}),
}
# Each type's config before anything is set.
DEFAULTS: dict[str, dict[str, Any]] = {
    kind: {name: key.other_defaults.get(kind, key.default) for name, key in KEYS.items() if kind in key.types}
    for kind in (*_TAGGED, *_SEMANTIC)
}
# The section of dbt_project.yml that configures each type.
PROJECT_SECTIONS = {
    **dict.fromkeys(("model", "analysis", "operation"), ("models",)),
    "seed": ("seeds",),
    "snapshot": ("snapshots",),
    "test": ("tests", "data_tests"),
    "source": ("sources",),
    "exposure": ("exposures",),
    "function": ("functions",),
    "unit_test": ("unit_tests",),
    "semantic_model": ("semantic-models",),
    "metric": ("metrics",),
    "saved_query": ("saved-queries",),
}


def is_merged(key: str) -> bool:
    """Whether each layer adds to it."""
    return key in KEYS and KEYS[key].merge not in (None, _replaced)


def known_keys(dialect: Dialect) -> frozenset[str]:
    return dialect.config_keys.union(KEYS)


@cache
def keys_of_built_in_engines() -> frozenset[str]:
    """A project that serves several warehouses sets each one's keys, and none of them is a misspelling."""
    return frozenset[str]().union(*(find_engine(name).dialect.config_keys for name in BUILT_IN))

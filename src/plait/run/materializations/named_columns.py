"""Columns that a node's config names. The warehouse's complaint about one is about SQL that the user never wrote."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import structs

from plait.context.context import Context
from plait.diagnostics import Diagnostic, Place, PlaitError, did_you_mean, near_matches, warning
from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.engine import WarehouseError
from plait.warehouses.keys import key_parts
from plait.warehouses.relation import Relation

_NAMING_KEYS = ("unique_key", "merge_update_columns", "check_cols", "updated_at")
_NO_SUCH_COLUMN = re.compile(
    "not found|does not exist|does not have a column|cannot be resolved|unrecognized name|invalid identifier",
    re.IGNORECASE,
)


def explain(problem: PlaitError, place: Place | None, hint: str) -> None:
    first = problem.diagnostics[0]
    hints = "\n".join(filter(None, (hint, first.hint)))
    problem.diagnostics[0] = structs.replace(first, place=place or first.place, hint=hints)


def _misses(problem: WarehouseError, name: str) -> bool:
    complaint = re.split(r"\n(?!invalid identifier)|did you mean", problem.message, flags=re.IGNORECASE)[0]
    mention = re.search(rf"(?<!\w){re.escape(name)}(?![\w.])", complaint, re.IGNORECASE)
    return bool(mention and _NO_SUCH_COLUMN.search(complaint))


def _names(context: Context, key: str) -> list[str]:
    return [str(part).strip('"`') for part in key_parts(steps.setting(context, key))]


@contextmanager
def blaming_config(context: Context) -> Iterator[None]:
    try:
        yield
    except WarehouseError as problem:
        for key in _NAMING_KEYS:
            if name := next((name for name in _names(context, key) if _misses(problem, name)), None):
                explain(problem, context.place_of(key), f"`{key}` names the column `{name}`.")
                break
        raise


@contextmanager
def explaining_gone(context: Context, table: Relation, gone: Sequence[Column]) -> Iterator[None]:
    try:
        yield
    except WarehouseError as problem:
        if any(_misses(problem, column.name) for column in gone):
            hint = (
                f"{table} has {', '.join(f'`{column.name}`' for column in gone)}, and the query no longer does. "
                "Set on_schema_change to append_new_columns or sync_all_columns, or rebuild with --full-refresh."
            )
            explain(problem, context.place_of(), hint)
        raise


def check_excluded(context: Context, columns: Sequence[Column]) -> None:
    """A name that matches nothing may be meant for other models. One that nearly matches would protect nothing."""
    excluded = [name.lower() for name in _names(context, "merge_exclude_columns")]
    stored = [column.name.lower() for column in columns]
    updated = [name for name in stored if name not in excluded]
    for name in excluded:
        if name not in stored and near_matches(name, updated, cutoff=0.85):
            message = f"`merge_exclude_columns` names `{name}`, which is no column, so the merge would not spare it."
            place = context.place_of("merge_exclude_columns")
            context.session.stop(Diagnostic("unknown-column", message, place, did_you_mean(name, updated)))


def check_key(context: Context, keys: Sequence[str], columns: Sequence[str]) -> None:
    """A first build does not use the key, so its mistake would show only on the next run. Expressions are let by."""
    known = [name.lower() for name in columns]
    for key in keys:
        if key.isidentifier() and key.lower() not in known:
            message = f"`unique_key` names `{key}`, which is no column of the model, so its next run would fail."
            place = context.place_of("unique_key")
            context.session.warn(warning("unknown-column", message, place, did_you_mean(key.lower(), known)))

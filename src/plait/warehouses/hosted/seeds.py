"""The adapter loads a seed, from the values that Plait has read, into columns of types that keep them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import agate

from plait.diagnostics import PlaitError
from plait.seeds import Column, Seed
from plait.seeds.numbers import MAX_PRECISION
from plait.warehouses import steps
from plait.warehouses.context import EngineContext
from plait.warehouses.hosted.column_types import type_of, unwrapped
from plait.warehouses.hosted.intercepting import Arguments, intercept
from plait.warehouses.hosted.nodes import reconfigure
from plait.warehouses.hosted.vendors import vendor

Cells = Sequence[str | None]
_TEXT = (agate.Text(null_values=()), str)
_TIME_TEXT = (_TEXT[0], lambda cell: cell.replace("T", " "))  # As a SQL literal spells it.
# By kind: agate's type, and the value of a cell.
_KINDS: dict[str, tuple[Any, Any]] = {
    **dict.fromkeys(("integer", "bigint", "double", "decimal"), (agate.Number(), Decimal)),
    "date": (agate.Date(), date.fromisoformat),
    "timestamp": (agate.DateTime(), datetime.fromisoformat),
    "boolean": (agate.Boolean(), lambda cell: cell.lower() == "true"),
    "text": _TEXT,
}
_ALTERING = ("integer", "decimal", "float", "instant", "text", "boolean")
_SHORTEST_CALENDAR = ("1970-01-02", "2105")  # ClickHouse's usual types take any other date for the nearest of these.


class _Table(agate.Table):  # type: ignore[misc]
    seed: Seed

    @property
    def original_abspath(self) -> str:
        """For an adapter that uploads the file."""
        return self.seed.csv_file()


@contextmanager
def seed_supplied(context: EngineContext) -> Iterator[None]:
    with context.call("load_agate_table").seed as seed:
        rows = [] if context.session.flags.empty else list(seed.rows())
        cells: list[Cells] = [*zip(*(rows or seed.rows()), strict=True)] or [() for _ in seed.columns]
        table = _table(seed, cells, [each.declared for each in seed.columns])
        usual = [str(context["adapter"].convert_type(table, index)) for index in range(len(cells))]
        declared = [
            column.declared or _needed(context, column, values, kind)
            for column, values, kind in zip(seed.columns, cells, usual, strict=True)
        ]
        if any(kind and not column.declared for column, kind in zip(seed.columns, declared, strict=True)):
            table = _table(seed, cells, declared)
        _configure(context, seed, declared)
        context["load_agate_table"] = lambda: table if rows else table.limit(0)
        if not _fits(context, seed, cells, [own or theirs for own, theirs in zip(declared, usual, strict=True)]):
            context["should_full_refresh"] = lambda: True

        def load(arguments: Arguments, proceed: Callable[[], Any]) -> Any:
            try:
                return proceed()
            except PlaitError as problem:  # dbt-duckdb does not mark the warehouse's refusal as one.
                first = problem.diagnostics[0]
                if first.code in ("warehouse", "adapter") and seed.refused_cell(first.message):
                    raise steps.seed_refused(context, seed, first.message) from None
                raise

        intercept(context, "load_csv_rows", load)
        yield


def _table(seed: Seed, cells: list[Cells], declared: Sequence[str | None]) -> _Table:
    """As in dbt, a column that has a declared type holds text."""
    kinds = [
        _KINDS[column.kind] if not kind else _TIME_TEXT if column.kind == "timestamp" else _TEXT
        for column, kind in zip(seed.columns, declared, strict=True)
    ]
    values = [[cell and read(cell) for cell in column] for (_, read), column in zip(kinds, cells, strict=True)]
    names = tuple(column.name for column in seed.columns)
    rows = [agate.Row(row, names) for row in zip(*values, strict=True)]
    table = _Table(rows, names, [kind for kind, _ in kinds], _is_fork=True)  # A fork takes its rows as they are.
    table.seed = seed
    return table


def _needed(context: EngineContext, column: Column, cells: Cells, usual: str) -> str | None:
    """A type for the column, if the adapter's usual one would alter a value."""
    dialect, filled = context.session.dialect, [cell for cell in cells if cell]
    spelt, decimal = dialect.value_types, "decimal({precision},{scale})"
    needed = {
        "bigint": spelt.get("bigint", "bigint"),
        "double": spelt.get("float8", dialect.types.double),
        "decimal": spelt.get("decimal", decimal).format(precision=MAX_PRECISION, scale=column.scale),
    }.get(column.kind)
    if needed and dialect.types.holds(usual, needed):
        needed = None
    elif column.kind in ("date", "timestamp") and filled:
        digits = max(len(f"{datetime.fromisoformat(cell).microsecond:06}".rstrip("0")) for cell in filled)
        is_far = min(filled) < _SHORTEST_CALENDAR[0] or max(filled) > _SHORTEST_CALENDAR[1]
        if is_far or (digits and digits > dialect.types.shape(usual).scale):
            needed = spelt.get(column.kind)
    nullable = vendor(dialect.name).nullable
    chosen = (nullable if len(filled) < len(cells) else "{}").format(needed or usual)
    return None if chosen == usual else chosen


def _configure(context: EngineContext, seed: Seed, declared: list[str | None]) -> None:
    types = {column.name: kind for column, kind in zip(seed.columns, declared, strict=True) if kind}
    reconfigure(context, {"column_types": types, "delimiter": ","})
    if hasattr(context["adapter"], "get_seed_file_path"):
        context["model"].update(root_path="", original_file_path=seed.csv_file())


def _fits(context: EngineContext, seed: Seed, cells: list[Cells], needed: list[str]) -> bool:
    """Whether the table, if there is one, has each column in a type that alters none of its values."""
    existing = steps.cached(context, context["this"])
    if existing is None or not existing.is_table or context["should_full_refresh"]():
        return True
    types = context.session.dialect.types
    stored = {column.name.lower(): column for column in context["adapter"].get_columns_in_relation(existing)}
    is_in_order = list(stored) == [column.name.lower() for column in seed.columns]
    if not is_in_order and not vendor(context.session.dialect.name).loads_by_name:
        return False
    for column, values, wanted in zip(seed.columns, cells, needed, strict=True):
        if (found := stored.get(column.name.lower())) is None:
            return False
        if unwrapped(wanted) != wanted and None in values and not getattr(found, "is_nullable", True):
            return False
        kind = type_of(found)
        if types.shape(kind).family in _ALTERING and not column.is_empty and not types.holds(kind, unwrapped(wanted)):
            return False
    return True

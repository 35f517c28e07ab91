"""Query results as templates see them. agate is slow to import, so it loads when a result is used as a table."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from typing import Any

from plait.diagnostics.text import unused_name
from plait.warehouses.engine import Result

Row = tuple[Any, ...]


class QueryTable:
    """Stands for an agate table. Python code reads `result` instead, which has the engine's own values."""

    __slots__ = ("_table", "result")

    def __init__(self, result: Result) -> None:
        self.result = result
        self._table: Any = result.table

    def _agate(self) -> Any:
        if self._table is None:
            from plait.context.queries.agate_tables import agate_table

            self._table = agate_table(self.column_names, *typed_rows(self.result))
        return self._table

    @property
    def column_names(self) -> tuple[str, ...]:
        """A repeated name gets a number, as in dbt."""
        names: dict[str, None] = {}
        for given, _ in self.result.columns:
            names[unused_name(given, names)] = None
        return tuple(names)

    def __getattr__(self, name: str) -> Any:
        # Jinja probes values for these, which must not load agate. agate's `join` reads the private ones.
        if name.startswith("__") or name in ("_table", "unsafe_callable", "alters_data", "jinja_pass_arg"):
            raise AttributeError(name)
        return getattr(self._agate(), name)

    def __len__(self) -> int:
        return len(self.result.rows)

    def __iter__(self) -> Iterator[Any]:
        yield from self._agate()

    def __getitem__(self, key: Any) -> Any:
        return self._agate()[key]

    def __str__(self) -> str:
        return str(self._agate())


def plain_rows(table: Any) -> Sequence[Row]:
    """The rows of whatever a macro returned for a table, without loading agate."""
    return table.result.rows if isinstance(table, QueryTable) else [tuple(row) for row in table or ()]


def typed_rows(result: Result) -> tuple[list[str], list[Row]]:
    """Each column's kind, and the rows with dbt's values: `Decimal`s for fractions, and text for anything exotic."""
    if not result.rows:
        return ["integer"] * len(result.columns), []
    kinds, columns = [], []
    for values in zip(*result.rows, strict=True):
        kind, convert = _kind({type(value) for value in values if value is not None})
        kinds.append(kind)
        columns.append(values if convert is None else [None if value is None else convert(value) for value in values])
    return kinds, list(zip(*columns, strict=True))


def _kind(types: set[type]) -> tuple[str, Callable[[Any], Any] | None]:
    from decimal import Decimal

    if types <= {int}:
        return "integer", None
    if types <= {int, float, Decimal}:
        return "number", lambda value: Decimal(repr(value)) if isinstance(value, float) else Decimal(value)
    if types == {bool}:
        return "boolean", None
    if types == {date}:
        return "date", None
    if all(issubclass(each, datetime) for each in types):
        return "datetime", None
    return "text", None if types == {str} else _text


def _text(value: Any) -> str:
    if not isinstance(value, dict | list | tuple):
        return str(value)
    import json

    try:
        return json.dumps(value, default=_json_value)
    except TypeError:  # A map whose keys JSON cannot hold.
        return str(value)


def _json_value(value: Any) -> Any:
    from decimal import Decimal

    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)

"""A query's result as plain values, and as the data frames of Arrow, pandas and Polars."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from importlib import import_module
from itertools import islice
from typing import Any

from msgspec import Struct

from plait.context.queries.tables import QueryTable
from plait.diagnostics import error
from plait.warehouses.engine import Result

# For a column with no value to go by: a value of each type, as the engines and agate name it. The first match counts.
_SAMPLES: dict[str, Any] = {
    r"bool(ean)?": False,
    r"u?(tiny|small|big|huge)?int(eger|\d+)?|number\(\d+,0\)": 0,
    r"float\d*|double( precision)?|real": 0.0,
    r"decimal|(big)?numeric|number": Decimal(0),
    r"date": date.min,
    r"timestamp(_l?tz| with time zone)": datetime(2000, 1, 1, tzinfo=UTC),
    r"timestamp(_\w+| without time zone)?|datetime": datetime(2000, 1, 1),
    r"time( without time zone)?": time(),
    r"interval|timedelta": timedelta(),
    r"(text|string|json|varchar|char(acter)?( varying)?|enum)(\(.*\))?": "",
    r"blob|bytea|bytes|binary": b"",
}


class Rows(Struct):
    """
    >>> project.query("select 1 as n").to_dicts()
    [{'n': 1}]
    """

    columns: list[str]  # A repeated name gets a number: `id`, `id_2`.
    types: list[str]  # As the engine names them.
    rows: list[tuple[Any, ...]]

    @classmethod
    def of(cls, result: Result) -> "Rows":
        return cls(list(QueryTable(result).column_names), [kind for _, kind in result.columns], result.rows)

    @classmethod
    def of_table(cls, table: Any, limit: int | None = None) -> "Rows":
        """From the agate table that a template holds."""
        types = [type(kind).__name__ for kind in table.column_types]
        return cls(list(table.column_names), types, [tuple(row) for row in islice(table.rows, limit)])

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def to_dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def to_arrow(self) -> Any:
        """Integers past 64 bits, as DuckDB's sums may be, become decimals."""
        arrow = _library("pyarrow")

        def column(values: list[Any]) -> Any:
            if _is_wide(values):
                values = [None if each is None else Decimal(each) for each in values]
            return arrow.array(values)

        return arrow.table(self._columns(column))

    def to_pandas(self) -> Any:
        """Integers get pandas' nullable type, because its default would turn them into floats beside a NULL."""
        pandas = _library("pandas")

        def column(values: list[Any]) -> Any:
            if {type(each) for each in values} - {type(None)} == {int}:
                return pandas.Series(values, dtype=object if _is_wide(values) else "Int64")
            return pandas.Series(values)

        return pandas.DataFrame(self._columns(column))

    def to_polars(self) -> Any:
        polars = _library("polars")
        return polars.DataFrame(self._columns(polars.Series))

    def _columns(self, make: Callable[[list[Any]], Any]) -> dict[str, Any]:
        """Each with the type that its values give it."""
        columns = {}
        for position, (name, kind) in enumerate(zip(self.columns, self.types, strict=True)):
            values = [row[position] for row in self.rows]
            is_blank = all(each is None for each in values)
            columns[name] = make([*values, _sample(kind.lower())])[: len(values)] if is_blank else make(values)
        return columns


def _sample(kind: str) -> Any:
    if kind.endswith("[]"):
        return [_sample(kind[:-2])]
    if sized := re.fullmatch(r"(?:decimal|(?:big)?numeric)\(\d+, ?(\d+)\)|number\(\d+,([1-9]\d*)\)", kind):
        return Decimal(0).scaleb(-int(sized[1] or sized[2]))
    return next((value for names, value in _SAMPLES.items() if re.fullmatch(names, kind)), None)


def _is_wide(values: list[Any]) -> bool:
    return any(type(each) is int and not -(2**63) <= each < 2**63 for each in values)


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise error("missing-library", f"This needs `{name}`.", hint=f"Run `pip install {name}`.") from None

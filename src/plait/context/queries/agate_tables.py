"""Builds agate tables from values that already have their types."""

from collections.abc import Sequence
from typing import Any

import agate


class Integer(agate.DataType):  # type: ignore[misc]
    """Whole numbers, which dbt keeps as `int` where agate would make them `Decimal`."""

    def cast(self, d: Any) -> int | None:
        if d is not None and type(d) is not int:
            raise agate.CastError(f"{d!r} is not an integer.")
        return d

    def jsonify(self, d: int | None) -> int | None:
        return d


_TYPES = {
    "integer": Integer(),
    "number": agate.Number(),
    "boolean": agate.Boolean(),
    "date": agate.Date(),
    "datetime": agate.DateTime(),
    "text": agate.Text(null_values=()),
}


def agate_table(names: tuple[str, ...], kinds: Sequence[str], rows: Sequence[Sequence[Any]]) -> Any:
    # A fork takes its rows as they are, with no parsing.
    return agate.Table([agate.Row(row, names) for row in rows], names, [_TYPES[kind] for kind in kinds], _is_fork=True)


def value_type(table: Any, index: int) -> str | None:
    """The kind of SQL type that a column's values need, as `Dialect.value_types` names them."""
    found = table.column_types[index]
    if isinstance(found, agate.Number):
        # As in dbt, more digits than a `Decimal` computes with make a float.
        values = table.columns[index].values_without_nulls()
        return "integer" if all(abs(float(value)) < 1e28 and not value % 1 for value in values) else "float8"
    kinds = {
        Integer: "integer",
        agate.Text: "text",
        agate.Boolean: "boolean",
        agate.DateTime: "timestamp",
        agate.Date: "date",
        agate.TimeDelta: "time",
    }
    return next((kind for agate_type, kind in kinds.items() if isinstance(found, agate_type)), None)

"""Jinja's values as SQL literals."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any

from jinja2 import Undefined

from plait.context.context import Context
from plait.context.toolkit.arguments import as_list, described, piece
from plait.diagnostics import error
from plait.templating.macros import builtin


@builtin
def default__sql_literal(context: Context, value: Any) -> str:
    """Text, a number, a boolean, a date, a timestamp or none, escaped for the engine."""
    dialect = context.session.dialect
    if value is None or (isinstance(value, Undefined) and not context.execute):
        return "null"
    if isinstance(value, str):
        return dialect.literal(str(value))
    if isinstance(value, int):
        return _spaced(str(value).lower())
    if isinstance(value, float | Decimal):
        number = Decimal(str(value))
        if not number.is_finite():
            return f"cast('{number}' as {dialect.types.double})"
        return _spaced(repr(value) if isinstance(value, float) else f"{number:f}")
    if isinstance(value, datetime):
        return str(piece(context, "timestamp_literal", value.isoformat(" "), value.tzinfo is not None))
    if isinstance(value, date):
        return f"date '{value}'"
    hint = (
        "It takes text, numbers, booleans, dates and timestamps. For one field of each item, use `map(attribute=...)`."
    )
    raise error("bad-call", f"There is no SQL literal for {described(value)}.", hint=hint)


def _spaced(number: str) -> str:
    """After a template's own minus, a negative number would open a comment."""
    return f" {number}" if number.startswith("-") else number


@builtin
def default__sql_list(context: Context, values: Any) -> str:
    """A list in brackets, for `in` and `not in`."""
    if isinstance(values, Undefined) and not context.execute:
        values = []  # Such as a query's result, which parsing does not have.
    # With a null in the list, `not in` would be true of no row.
    literals = [piece(context, "sql_literal", value) for value in as_list(values, "values") if value is not None]
    return f"({', '.join(str(each).lstrip() for each in literals)})" if literals else str(piece(context, "empty_list"))


@builtin
def default__sql_type(context: Context, name: str) -> str:
    """The engine's type for text, integer, number or float. Any other name is kept."""
    types = context.session.dialect.types
    number = "decimal(38,9)" if types.max_digits else "numeric"
    known = {"text": types.text, "string": types.text, "integer": "bigint", "number": number, "float": types.double}
    return known.get(name, name)

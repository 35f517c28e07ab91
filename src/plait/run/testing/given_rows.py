"""The query that runs a macro's SQL over a test's `given` rows, which it knows as the table `given`."""

import json
from typing import Any

from plait.context.context import Context
from plait.context.queries.ctes import with_ctes, without_final_semicolon
from plait.parse.properties.macro_tests import MacroTest, Query
from plait.warehouses.engine import Dialect
from plait.warehouses.statements import tokens

POSITION = "plait_position"


def evaluation_query(context: Context, test: MacroTest, sql: str, expected_rows: int) -> str:
    """`sql` is a whole query, or what would follow `select`."""
    dialect, given = context.session.dialect, test.given
    sql = without_final_semicolon(sql, dialect)
    if _is_query(sql, dialect):
        query, is_numbered = sql, False
    else:
        is_numbered = _is_row_by_row(test, expected_rows)
        query = f"select\n{sql}\n" + "from given" * bool(given) + f" order by {POSITION}" * is_numbered
    return _over(context, query, given, test.types, is_numbered) if given else query


def with_given(context: Context, test: MacroTest, sql: str) -> str:
    """A query that the macro sends, with the table `given` if it names that."""
    dialect = context.session.dialect
    if test.given and _is_query(sql, dialect) and any(word[0].lower() == "given" for word in tokens(sql, dialect)):
        return _over(context, sql, test.given, test.types, is_numbered=False)
    return sql


def is_ordered(test: MacroTest, sql: str, expected_rows: int, dialect: Dialect) -> bool:
    """Whether the rows come in an order that the warehouse promises."""
    if not _is_query(sql, dialect):
        return _is_row_by_row(test, expected_rows)
    depth = 0
    for token in tokens(sql, dialect):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth and token[0].lower() == "order":
            return True
    return False


def _is_row_by_row(test: MacroTest, expected_rows: int) -> bool:
    """An aggregate gives one row, and cannot be ordered by the position of its inputs."""
    return test.given is not None and len(test.given.rows) == expected_rows > 1


def _is_query(sql: str, dialect: Dialect) -> bool:
    first = next(tokens(sql, dialect), None)
    return first is not None and first[0].lower() in ("select", "with")


def _over(context: Context, query: str, given: Query, types: dict[str, str], is_numbered: bool) -> str:
    dialect = context.session.dialect
    stated = given.temporal | types
    null_types = {name: _type_of(context, [row[at] for row in given.rows]) for at, name in enumerate(given.columns)}
    selects = []
    for number, row in enumerate(given.rows):
        cells = [f"{number} as {POSITION}"] * is_numbered
        for name, value in zip(given.columns, row, strict=True):
            # Without a type, PostgreSQL takes the NULLs that start a union for text.
            kind = stated.get(name) or (null_types[name] if value is None else None)
            literal = _literal(value, dialect)
            column = name if name.isidentifier() else dialect.quote(name)
            cells.append(f"{f'cast({literal} as {kind})' if kind else literal} as {column}")
        selects.append("select " + ", ".join(cells))
    return with_ctes(query, [" given as (\n" + "\nunion all ".join(selects) + "\n)"], dialect)


def _type_of(context: Context, values: list[Any]) -> str | None:
    kinds = {type(value) for value in values} - {type(None)}
    if not kinds or None not in values:
        return None
    name = "boolean" if kinds == {bool} else "int" if kinds <= {int, float} else "string"
    return str(context.call(f"type_{name}")).strip()


def _literal(value: Any, dialect: Dialect) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool | int | float):
        return str(value).lower()
    return dialect.literal(value if isinstance(value, str) else json.dumps(value))

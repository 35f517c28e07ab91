"""Plait's own questions, put to the client library that an adapter has logged in with.

An adapter would turn the values into text and decimals, and end its transaction at a refusal. A module of the native
engine is imported only where its library is sure to be there.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from plait.warehouses.describing import as_subquery, classified
from plait.warehouses.engine import Connection
from plait.warehouses.results import Mistake, Result, WarehouseError

Columns = list[tuple[str, str]]
# Trino's names for its errors. One that is not here may be no fault of the query.
_TRINO_MISTAKES: dict[Mistake, str] = {
    "syntax": r"name=SYNTAX_ERROR",
    "no-table": r"name=((TABLE|SCHEMA|CATALOG)_NOT_FOUND|MISSING_(SCHEMA|CATALOG)_NAME)",
    "invalid": r"Unexpected parameters|name=(COLUMN_NOT_FOUND|TYPE_MISMATCH|AMBIGUOUS_NAME|NESTED_\w+|MISSING_OVER"
    r"|INVALID_(LITERAL|COLUMN_REFERENCE|WINDOW_FRAME|ORDER_BY)|EXPRESSION_NOT_(SCALAR|IN_DISTINCT)|MISSING_ORDER_BY"
    r"|MISMATCHED_COLUMN_ALIASES|DUPLICATE_NAMED_QUERY|OPERATOR_NOT_FOUND)",
    "no-function": r"name=(FUNCTION|TYPE)_NOT_FOUND",
    "grouping": r"name=EXPRESSION_NOT_AGGREGATE",
}
_POSTGRES_COLUMNS = """
select attname::text,
  case typtype when 'd' then format_type(typbasetype, typtypmod) else format_type(atttypid, atttypmod) end
from pg_catalog.pg_attribute join pg_catalog.pg_type on pg_type.oid = atttypid
where attrelid = %s::regclass and attnum > 0 and not attisdropped
order by attnum
"""


class _Hosted(Connection, Protocol):
    @property
    def handle(self) -> Any: ...


class Client:
    """For an adapter whose client Plait does not know."""

    def __init__(self, connection: _Hosted) -> None:
        self.connection = connection

    def execute(self, sql: str) -> Result | None:
        """None leaves it to the adapter."""
        return None

    def describe(self, query: str) -> Columns | None:
        return None

    def columns(self, relation: str) -> Columns | None:
        return self.describe(f"select * from {relation}")

    def leave_autocommit(self) -> bool:
        """Open a transaction if the profile has the adapter open none, and say whether it did."""
        return False


@contextmanager
def _cut_to(pattern: str) -> Iterator[None]:
    """Keep of a refusal's message only the pattern's group, without the client's request, ids and stack trace."""
    try:
        yield
    except WarehouseError as problem:
        if found := re.search(pattern, problem.message, re.DOTALL):
            problem.message, problem.diagnostics = found[1], WarehouseError(found[1]).diagnostics
        raise


def _fetched(cursor: Any) -> Result:
    columns = [(each[0], str(each[1])) for each in cursor.description or ()]
    return Result(columns=columns, rows=list(map(tuple, cursor.fetchall())) if columns else [])


class PostgresClient(Client):
    def __init__(self, connection: _Hosted) -> None:
        super().__init__(connection)
        self._type_names: dict[tuple[int, int], str] = {}

    @contextmanager
    def _cursor(self, sql: str, values: list[str] | None = None) -> Iterator[Any]:
        """The transaction stays as it was, whether or not `sql` is refused."""
        import psycopg2
        from psycopg2.extensions import STATUS_READY, TRANSACTION_STATUS_INTRANS

        from plait.warehouses.postgres.refusals import refusal

        handle = self.connection.handle
        is_own = handle.status == STATUS_READY and not handle.autocommit  # psycopg2 will open one.
        is_open = handle.get_transaction_status() == TRANSACTION_STATUS_INTRANS
        saves = is_open and not sql.startswith(("savepoint ", "rollback to "))
        try:
            with handle.cursor() as cursor, handle.cursor() as around:
                if saves:
                    around.execute("savepoint plait_question")
                try:
                    cursor.execute(sql, values)
                    yield cursor
                except psycopg2.Error:
                    with suppress(psycopg2.Error):  # The connection itself may be what failed.
                        around.execute("rollback to plait_question") if saves else is_own and handle.rollback()
                    raise
                if saves:
                    around.execute("release plait_question")
                elif is_own:
                    handle.commit()
        except psycopg2.Error as problem:
            raise refusal(problem, sql) from None

    def execute(self, sql: str) -> Result:
        with self._cursor(sql) as cursor:
            return _fetched(cursor)

    def describe(self, query: str) -> Columns:
        try:
            with as_subquery(query) as sql, self._cursor(f"{sql} limit 0") as cursor:
                columns = [(each.name, (each.type_code, _type_modifier(each))) for each in cursor.description]
        except WarehouseError as problem:
            if problem.position is None:
                # It is planned too, and the planner computes what it can of a stand-in's NULLs, such as 1 / 0.
                with as_subquery(query, "prepare plait_described as ") as sql:
                    self.execute(f"{sql}; deallocate plait_described")
                problem.kind = ""
            raise
        for key in {key for _, key in columns} - self._type_names.keys():
            self._type_names[key] = self.execute(f"select pg_catalog.format_type{key}").rows[0][0]
        return [(name, self._type_names[key]) for name, key in columns]

    def columns(self, relation: str) -> Columns:
        """From the catalog, since psycopg2 hides the precision of a time, and of an array's elements."""
        with self._cursor(_POSTGRES_COLUMNS, [relation]) as cursor:
            return list(cursor.fetchall())

    def leave_autocommit(self) -> bool:
        is_needed = self.connection.handle.autocommit and not self.connection.handle.get_transaction_status()
        if is_needed:
            self.execute("begin")
        return bool(is_needed)


def _type_modifier(column: Any) -> int:
    """psycopg2 gives only what it has made of one. The types are numeric, char and varchar."""
    if column.type_code == 1700 and column.precision not in (None, 65535):
        return int(column.precision << 16 | column.scale) + 4
    return int(column.internal_size) + 4 if column.type_code in (1042, 1043) and column.internal_size > 0 else -1


class _CursorClient(Client):
    def execute(self, sql: str) -> Result:
        """One statement."""
        with self.connection.errors(sql):
            (cursor := self.connection.handle.cursor()).execute(sql)
            return _fetched(cursor)


class DuckDBClient(_CursorClient):
    def describe(self, query: str) -> Columns:
        from plait.warehouses.duckdb.connection import MISTAKES

        with classified(MISTAKES), as_subquery(query, "describe ") as sql:
            return [row[:2] for row in self.execute(sql).rows]


class TrinoClient(_CursorClient):
    def describe(self, query: str) -> Columns:
        """The planner reduces this to no rows, and no table is scanned."""
        with (
            _cut_to(r'message="(?:line \d+:\d+: )?(.*)", query_id='),
            classified(_TRINO_MISTAKES),
            as_subquery(query) as sql,
        ):
            return self.execute(f"{sql} limit 0").columns


class SparkClient(Client):
    def describe(self, query: str) -> Columns:
        from plait.warehouses.spark.refusals import MISTAKES

        cut = _cut_to(r"(\[[A-Z_.]+\].*?)(?:; line \d+ pos|\n+JVM stacktrace|\n== SQL|\n\s+at |\Z)")
        with cut, classified(MISTAKES), as_subquery(query, "describe query ") as sql:
            return [(row[0], row[1]) for row in self.connection.execute(sql, fetch=True).rows]


class SnowflakeClient(Client):
    def describe(self, query: str) -> Columns:
        from plait.warehouses.snowflake.connection import described

        return described(self.connection.handle, query, self.connection.errors(query))


class BigQueryClient(Client):
    """It also answers for the native engine's connection, as far as its change tracker asks."""

    def describe(self, query: str) -> Columns | None:
        from plait.warehouses.bigquery.connection import described

        with _cut_to(r"prettyPrint=false: (.*?)\s+Location: "):
            return described(self.dry_run, query)

    def dry_run(self, sql: str) -> Any:
        from google.cloud.bigquery import QueryJobConfig

        with self.connection.errors(sql):
            return self.connection.handle.query(sql, QueryJobConfig(dry_run=True))

    def table(self, path: str) -> Any:
        from google.api_core.exceptions import NotFound

        with self.connection.errors(""), suppress(NotFound):
            return self.connection.handle.get_table(path).to_api_repr()

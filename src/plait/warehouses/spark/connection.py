"""Statements on Spark. As in dbt-spark, every thread uses one session, so what an `on-run-start` hook sets holds."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from decimal import Decimal
from typing import Any
from uuid import uuid4

from pyspark.sql import Row
from pyspark.sql.conversion import ArrowTableToRowsConversion

from plait.diagnostics import error
from plait.warehouses.describing import as_subquery, classified
from plait.warehouses.engine import Connection, Result, WarehouseError
from plait.warehouses.spark.cancelling import FAILURES, Canceller
from plait.warehouses.spark.names import DIALECT
from plait.warehouses.spark.profile import Profile
from plait.warehouses.spark.refusals import MISTAKES, refusal
from plait.warehouses.spark.sessions import spark_session
from plait.warehouses.spark.settings import SharedSettings
from plait.warehouses.statements import SqlStatement, split_statements, tokens

_SIZED_TEXT = "__CHAR_VARCHAR_TYPE_STRING"
_QUERY_WORDS = ("select", "with", "from", "values", "table", "(")
_LAST_COMMENT = re.compile(r"\n/\* (?:(?!\*/).)* \*/\s*\Z", re.DOTALL)


class SparkWarehouse:
    def __init__(self, profile: Profile, project_folder: str) -> None:
        self._opened = ExitStack()
        try:
            self.session = self._opened.enter_context(spark_session(profile, project_folder))
        except FAILURES as problem:
            message = f"Cannot open a Spark session: {refusal(problem, '').message}"
            raise error("connection", message, hint="Check the target in profiles.yml.") from None
        self.settings = SharedSettings(self.session)
        self.is_remote = bool(profile.address)
        self.takes_scripts = True  # Until one has been refused.

    def connect(self) -> "SparkConnection":
        return SparkConnection(self)

    def close(self) -> None:
        self._opened.close()


class SparkConnection(Connection):
    def __init__(self, warehouse: SparkWarehouse) -> None:
        self.native = warehouse.session
        self.warehouse = warehouse
        self.tag = f"plait_{uuid4().hex}"  # Spark puts it on whatever this thread starts.
        self._holding = ExitStack()
        with _refused(""):
            self._canceller = Canceller(self.native, self.tag, warehouse.is_remote)

    def hold(self, settings: Mapping[str, str], lasting: bool) -> None:
        """Until the node ends, or holds others."""
        with self.errors(""):
            self._holding.close()
            self._holding.enter_context(self.warehouse.settings.held(settings, lasting))

    def reset(self) -> bool:
        with self.errors(""):
            self._holding.close()
        return True

    def execute(
        self, sql: str, bindings: Sequence[Any] | None = None, *, fetch: bool = False, limit: int | None = None
    ) -> Result:
        sql = _bound(sql, bindings) if bindings else sql
        statements, result, offset = _statements(sql), Result(), 0
        for statement in statements:
            offset = sql.index(statement.text, offset)
            with self.errors(sql, offset):
                if fetch and statement is statements[-1]:
                    result = self._fetch(statement, limit)
                elif statement.words[0] in _QUERY_WORDS:
                    deque(self._frame(statement.text).toLocalIterator(), maxlen=0)
                else:
                    self.native.sql(statement.text)
            self.warehouse.settings.notice(statement)
            offset += len(statement.text)
        return result

    def _frame(self, query: str) -> Any:
        """Nothing runs until it is read. A remote session's own `sql` would spend a request on finding that out."""
        if not self.warehouse.is_remote:
            return self.native.sql(query)
        from pyspark.sql.connect import dataframe, plan

        return dataframe.DataFrame(plan.SQL(query), self.native)

    def _fetch(self, statement: SqlStatement, limit: int | None) -> Result:
        is_read = statement.words[0] in (*_QUERY_WORDS, "show", "describe")
        frame = self._frame(statement.text) if is_read else self.native.sql(statement.text)
        frame = frame.limit(limit) if limit else frame
        if is_read and self.warehouse.is_remote:
            # One request gives the rows and their types, where `schema` and `collect` take three.
            table, schema = frame._to_table()
            rows = ArrowTableToRowsConversion.convert(table, schema)
        else:
            schema = frame.schema
            rows = frame.collect() if schema.fields else []
        columns = [(field.name, field.dataType.simpleString()) for field in schema.fields]
        has_structs = any("struct<" in kind for _, kind in columns)
        return Result(columns=columns, rows=[tuple(map(_plain, row)) if has_structs else tuple(row) for row in rows])

    def fields_of(self, query: str) -> list[tuple[str, str]]:
        """The names and types of a query's columns, with the lengths of text that its result would not show."""
        with self.errors(query):
            fields = self._frame(query).schema.fields
        return [(each.name, each.metadata.get(_SIZED_TEXT) or each.dataType.simpleString()) for each in fields]

    def describe(self, query: str) -> list[tuple[str, str]]:
        with classified(MISTAKES), as_subquery(query) as sql:
            return self.fields_of(sql)

    @contextmanager
    def errors(self, sql: str, offset: int = 0) -> Iterator[None]:
        with self._canceller.running(), _refused(sql, offset):
            yield

    def cancel(self) -> None:
        self._canceller.cancel()

    def close(self) -> None:
        with suppress(WarehouseError):
            self.reset()


@contextmanager
def _refused(sql: str, offset: int = 0) -> Iterator[None]:
    try:
        yield
    except FAILURES as problem:
        raise refusal(problem, sql, offset) from None


def _statements(sql: str) -> list[SqlStatement]:
    """Spark takes one at a time, or a whole `begin ... end` block."""
    statements = split_statements(sql, DIALECT)
    if len(statements) > 1 and statements[0].words[0] == "begin" and statements[-1].words[0] == "end":
        return [SqlStatement(sql, statements[0].words)]
    return [_bare(each) if each.words[0] in ("set", "reset", "add") else each for each in statements]


def _bare(statement: SqlStatement) -> SqlStatement:
    """These commands read the rest of their text as it stands, so the query comment would become part of a value."""
    start = next(tokens(statement.text, DIALECT)).start()
    return SqlStatement(_LAST_COMMENT.sub("", statement.text[start:]).rstrip(), statement.words)


def _bound(sql: str, bindings: Sequence[Any]) -> str:
    def literal(value: Any) -> str:
        if value is None:
            return "null"
        return str(value) if isinstance(value, int | float | Decimal) else DIALECT.literal(str(value))

    try:
        return sql % tuple(map(literal, bindings))
    except (TypeError, ValueError) as problem:
        raise WarehouseError(f"The values do not fit the statement's placeholders: {problem}.", sql) from None


def _plain(value: Any) -> Any:
    return value.asDict(recursive=True) if isinstance(value, Row) else value

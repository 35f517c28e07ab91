"""An in-memory DuckDB that takes the target's dialect."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NoReturn

from sqlglot import exp

from plait.warehouses.engine import Connection, Result, Warehouse, WarehouseError
from plait.warehouses.local.translation import translate
from plait.warehouses.results import NotLocal

# DuckDB's types that stand for a narrower one of the warehouse's.
_TYPES = {"HUGEINT": "BIGINT", '"NULL"': "VARCHAR"}


class LocalWarehouse:
    def __init__(self, embedded: Warehouse, dialect: str) -> None:
        self._embedded = embedded
        self._dialect = dialect

    def connect(self) -> "LocalConnection":
        return LocalConnection(self._embedded.connect(), self._dialect)

    def close(self) -> None:
        self._embedded.close()


class LocalConnection(Connection):
    def __init__(self, embedded: Connection, dialect: str) -> None:
        self.native = self  # So that any use of it is refused.
        self._embedded = embedded
        self._dialect = dialect
        embedded.execute("set timezone = 'UTC'")

    def __getattr__(self, name: str) -> NoReturn:
        """An engine's `adapter` methods reach for what only its own connection has."""
        raise NotLocal("This template asks the warehouse.")

    def execute(
        self, sql: str, bindings: Sequence[Any] | None = None, *, fetch: bool = False, limit: int | None = None
    ) -> Result:
        if bindings:
            raise NotLocal("A statement with bound values needs the warehouse.", sql)
        text, writer = translate(sql, self._dialect)
        try:
            result = self._embedded.execute(text, fetch=fetch, limit=limit)
        except WarehouseError as problem:
            reason = problem.message.partition("\n")[0]
            unsure = NotLocal(f"DuckDB refuses the translation. {reason}", sql, name=problem.name)
            raise writer.tripped(reason) or unsure from None
        result.columns = [(name, self._type(kind)) for name, kind in result.columns]
        return result

    def describe(self, query: str) -> list[tuple[str, str]] | None:
        """DuckDB's refusal says nothing of the warehouse's."""
        with suppress(WarehouseError):
            columns = self._embedded.describe(translate(query, self._dialect)[0]) or ()
            return [(name, self._type(kind)) for name, kind in columns]
        return None

    def _type(self, kind: str) -> str:
        parsed = exp.DataType.build(_TYPES.get(kind, kind), dialect="duckdb", udt=True)
        return parsed.sql(self._dialect).replace("JSON", "VARIANT" if self._dialect == "snowflake" else "JSON")

    def errors(self, sql: str) -> AbstractContextManager[None]:
        return nullcontext()

    def cancel(self) -> None:
        self._embedded.cancel()

    def close(self) -> None:
        self._embedded.close()

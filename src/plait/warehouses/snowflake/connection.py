"""Sessions on Snowflake. The connector repeats a lost request under its first id, and Plait repeats no statement."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

from snowflake import connector
from snowflake.connector import errors
from snowflake.connector.backoff_policies import exponential_backoff
from snowflake.connector.constants import FIELD_ID_TO_NAME

from plait.diagnostics import error
from plait.manifest.nodes import Node
from plait.warehouses.describing import classified
from plait.warehouses.engine import Connection, Warehouse
from plait.warehouses.results import Mistake, Result, WarehouseError, line_start
from plait.warehouses.snowflake import logins
from plait.warehouses.snowflake.names import DIALECT
from plait.warehouses.snowflake.profile import Profile, check_login
from plait.warehouses.statements import tokens

CANCEL_TIMEOUT = 5
RETRY_DEADLINE = 600  # In seconds, from a request's first failure. The connector alone would never give up.
# A refused login is not among these: trying it again would only lock the account sooner.
_PASSING = (
    *(errors.InternalError, errors.InternalServerError, errors.ServiceUnavailableError, errors.BadGatewayError),
    *(errors.GatewayTimeoutError, errors.RequestTimeoutError, errors.OtherHTTPRetryableError, errors.OperationalError),
)
_QUERY_COMMENT = re.compile(r"\A(/\* (?:(?!\*/).)* \*/)\n|\n(/\* (?:(?!\*/).)* \*/);?\Z", re.DOTALL)
_FILE_ADDRESS = re.compile(r"\bfile://[^\s;'\"$\\]*", re.IGNORECASE)
# Messages go into logs and artifacts, which are read by people who may not see the data.
_ROW_VALUES = re.compile(r"(?<=Row Values: \[).*(?=\])|(?<=Duplicate field key ').*(?=')", re.DOTALL)
_MISTAKES: dict[Mistake, str] = {
    "syntax": r"syntax error|parse error",
    "no-table": r"does not exist or not authorized",
    "no-function": r"Unknown (?:user-defined )?(?:table )?function",
    "grouping": r"not a valid group by expression|neither an aggregate nor in the group by",
    "invalid": r"SQL compilation error",
}
_STATS = {
    "rows_inserted": "num_rows_inserted",
    "rows_deleted": "num_rows_deleted",
    "rows_updated": "num_rows_updated",
    "rows_duplicates": "num_dml_duplicates",
}


class SnowflakeWarehouse(Warehouse):
    def __init__(self, profile: Profile) -> None:
        check_login(profile)
        self.profile = profile
        self._logging_in = threading.Lock()

    def connect(self) -> "SnowflakeConnection":
        profile, attempt, cancelled = self.profile, 0, threading.Event()
        retried: Any = errors.Error if profile.retry_all else _PASSING
        retried = (retried, errors.DatabaseError) if profile.retry_on_database_errors else retried
        while True:
            try:
                return SnowflakeConnection(self._log_in(partial(_pauses, cancelled)), profile, cancelled)
            except errors.Error as problem:
                if attempt == profile.connect_retries or not isinstance(problem, retried):
                    message = f"Cannot connect to the Snowflake account {profile.account}: {problem.msg}"
                    raise error("connection", message, hint="Check the target in profiles.yml.") from None
            time.sleep(attempt * attempt if profile.connect_timeout is None else profile.connect_timeout)
            attempt += 1

    def _log_in(self, backoff_policy: Callable[[], Iterator[int]]) -> Any:
        given = logins.arguments(self.profile) | {"backoff_policy": backoff_policy}
        if self.profile.login not in ("externalbrowser", "username_password_mfa"):
            return connector.connect(**given)
        # The user answers one login, and the others use the token that it leaves.
        with self._logging_in:
            return connector.connect(**given)


class SnowflakeConnection(Connection):
    def __init__(self, native: Any, profile: Profile, cancelled: threading.Event) -> None:
        self.native = native
        self._cancelled = cancelled
        self.query_tag: str | None = None  # It travels with each statement, so setting it costs no round trip.
        self.replaces_rows = False  # Whether the next seed load takes the place of its table's rows.
        self.in_transaction = False
        self._is_reused = profile.reuse_connections or profile.client_session_keep_alive
        # With none in the profile, the login says which one the user has by default.
        self._usual_warehouse = profile.warehouse or (native.warehouse and DIALECT.quote(native.warehouse))
        self._warehouse = self._wanted_warehouse = self._usual_warehouse
        self._is_running = False

    def start_node(self, node: Node | None) -> None:
        self._cancelled.clear()
        self._wanted_warehouse = (node and node.config.get("snowflake_warehouse")) or self._usual_warehouse

    def reset(self) -> bool:
        self.query_tag, self.replaces_rows = None, False
        self.rollback()
        # No statement goes back to having no warehouse.
        return bool(self._is_reused and (self._usual_warehouse or not self._warehouse) and not self.native.is_closed())

    def execute(
        self, sql: str, bindings: Sequence[Any] | None = None, *, fetch: bool = False, limit: int | None = None
    ) -> Result:
        cursor, text = None, ""
        try:
            for offset, text in [(0, sql)] if bindings else _statements(sql):
                with self._running(sql, offset):
                    cursor = self._send(text, bindings)
            if cursor is None:
                return Result(message="SUCCESS 0", code="SUCCESS", rows_affected=0)
            with self.errors(sql):
                return _result(cursor, fetch, limit)
        except BaseException:
            # Now, because the next DDL would commit whatever half of the transaction is done. To ask after something
            # that does not exist is no failure of the node.
            if not text.lower().startswith(("describe ", "show ")):
                with suppress(WarehouseError):
                    self.rollback()
            raise

    def describe(self, query: str) -> list[tuple[str, str]]:
        return described(self.native, query, self.errors(query))

    def _send(self, statement: str, bindings: Sequence[Any] | None = None) -> Any:
        words = [token[0].lower() for token in islice(tokens(statement, DIALECT), 2)]
        opens = words[:1] in (["begin"], ["start"]) and words[1:] in ([], ["transaction"], ["work"], ["name"])
        self.in_transaction |= opens
        tag = {"QUERY_TAG": self.query_tag} if self.query_tag else None
        cursor = self.native.cursor().execute(statement, tuple(bindings or ()) or None, _statement_params=tag)
        self.in_transaction &= words[:1] not in (["commit"], ["rollback"])
        if words == ["use", "warehouse"]:
            # A hook's choice lasts to the end of its node, like a config's.
            self._warehouse = self._wanted_warehouse = statement.split(maxsplit=2)[-1]
        return cursor

    @contextmanager
    def _running(self, sql: str, offset: int) -> Iterator[None]:
        # Only as the next statement needs it, so that models in a row on one warehouse switch once.
        if self._wanted_warehouse and self._wanted_warehouse != self._warehouse:
            with self.errors(statement := f"use warehouse {self._wanted_warehouse}"):
                self._send(statement)
        self._is_running = True
        try:
            with self.errors(sql, offset):
                yield
        finally:
            self._is_running = False

    @contextmanager
    def errors(self, sql: str, offset: int = 0) -> Iterator[None]:
        try:
            yield
        except errors.Error as problem:
            message = _ROW_VALUES.sub("redacted", str(problem.msg))
            position = position_in(sql[offset:], message)
            raise WarehouseError(message, sql, None if position is None else offset + position) from None

    def begin(self) -> None:
        self.execute("begin")

    def commit(self) -> None:
        if self.in_transaction:
            self.execute("commit")

    def rollback(self) -> None:
        if not self.in_transaction:
            return
        try:
            with self.errors("rollback"):
                self._send("rollback")
        except WarehouseError:
            # A session that has ended can commit nothing.
            self.close()
            raise

    def cancel(self) -> None:
        self._cancelled.set()
        if self._is_running:
            with suppress(errors.Error):
                sql = f"select system$cancel_all_queries({self.native.session_id})"
                self.native.cursor().execute(sql, timeout=CANCEL_TIMEOUT)

    def close(self) -> None:
        self.in_transaction = False
        self.native.close(retry=False)


def _pauses(cancelled: threading.Event) -> Iterator[int]:
    """The connector's `backoff_policy`, which it asks before each repeat of a request. Nothing else can stop those.

    The waiting is done here, where a cancellation can end it, so the connector is told to wait no longer.
    """
    yield 0
    deadline = time.monotonic() + RETRY_DEADLINE
    for pause in exponential_backoff()():
        if cancelled.wait(pause) or time.monotonic() > deadline:
            why = "the run was cancelled" if cancelled.is_set() else f"{RETRY_DEADLINE} seconds have passed"
            raise errors.OperationalError(f"Snowflake has not answered, and {why}. The statement may have run.")
        yield 0


def _statements(sql: str) -> list[tuple[int, str]]:
    """A script's statements, and where each starts. Snowflake takes one at a time.

    Its history drops a comment at the start of a statement, so each gets the query comment at its end.
    """
    found = _QUERY_COMMENT.search(sql)
    comment = f"\n{found[1] or found[2]}" if found else ""
    offset = found.end() if found and found[1] else 0
    body = sql[offset : found.start() if found and found[2] else None]
    statements, start = [], None
    # The slashes in the address of a `put` or `get` start no comment.
    for token in tokens(_FILE_ADDRESS.sub(lambda address: "_" * len(address[0]), body) + "\n;", DIALECT):
        if token[0] != ";":
            start = token.start() if start is None else start
        elif start is not None:
            statements.append((offset + start, body[start : token.start()].rstrip() + comment))
            start = None
    # Snowflake names what is wrong with a statement whose comment is left open.
    return statements if start is None else [*statements, (offset + start, body[start:])]


def position_in(statement: str, message: str) -> int | None:
    """Snowflake counts lines from one, and positions from zero."""
    found = re.search(r"\bline ([1-9]\d*) at position (\d+)", message)
    return line_start(statement, int(found[1])) + int(found[2]) if found else None


def described(client: Any, query: str, errors: AbstractContextManager[None]) -> list[tuple[str, str]]:
    """Compiling needs no running warehouse."""
    with classified(_MISTAKES), errors:
        return _columns(client.cursor().describe(query))


def _columns(description: Any) -> list[tuple[str, str]]:
    columns = []
    for column in description or ():
        kind = FIELD_ID_TO_NAME[column.type_code]
        sized = {
            "FIXED": f"NUMBER({column.precision},{column.scale})",
            "REAL": "FLOAT",
            "TEXT": f"VARCHAR({column.internal_size})" if column.internal_size else "VARCHAR",
        }
        columns.append((column.name, sized.get(kind, kind)))
    return columns


def _result(cursor: Any, fetch: bool, limit: int | None) -> Result:
    stats = {name: getattr(getattr(cursor, "stats", None), field, None) for name, field in _STATS.items()}
    # For `create table as`, the count of rows is that of its one line of status.
    count = cursor.rowcount if cursor.rowcount and cursor.rowcount > 1 else stats["rows_inserted"] or cursor.rowcount
    extras = {"query_id": cursor.sfqid, **stats}
    result = Result(message=f"SUCCESS {count}", code="SUCCESS", rows_affected=count, extras=extras)
    if fetch:
        result.columns = _columns(cursor.description)
        result.rows = cursor.fetchmany(limit) if limit else cursor.fetchall()
    return result

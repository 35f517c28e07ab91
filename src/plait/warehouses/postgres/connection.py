"""Connections to a PostgreSQL server."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from functools import partial
from hashlib import sha256
from typing import Any

import psycopg
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.types.datetime import DateLoader, TimestampLoader, TimestamptzLoader

from plait.diagnostics import error
from plait.warehouses.describing import as_subquery
from plait.warehouses.engine import Connection, Result, Warehouse, WarehouseError
from plait.warehouses.postgres.names import DIALECT
from plait.warehouses.postgres.profile import Profile
from plait.warehouses.postgres.refusals import refusal
from plait.warehouses.statements import split_statements

# A server or a firewall may cut an idle connection, and the next node must not fail for that.
MAX_IDLE_SECONDS = 2.0
# What `discard all` does, but for releasing advisory locks, which may be held across nodes.
RESET = "close all; reset session authorization; reset role; reset all; deallocate all; unlisten *; discard temp"
_TRANSACTION_VERBS = {"begin", "start", "commit", "end", "rollback", "abort"}
_ENDS_TRANSACTION = "2D000"  # The SQLSTATE of a routine that commits inside one.
# libpq gives no error code for a refused login. Trying again cannot help, and may lock the account.
_FINAL_REFUSALS = ("authentication failed", "does not exist", "no password supplied", "no pg_hba.conf entry")


def _with_infinity(loader: Any, lowest: date, highest: date) -> Any:
    """psycopg refuses 'infinity', which dbt's templates see as the extreme date."""
    extremes = {b"-infinity": lowest, b"infinity": highest}

    class Loader(psycopg.adapt.Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self.finite = loader(oid, context)

        def load(self, data: Any) -> Any:
            return extremes.get(bytes(data)) or self.finite.load(data)

    return Loader


_LOADERS = {
    "date": _with_infinity(DateLoader, date.min, date.max),
    "timestamp": _with_infinity(TimestampLoader, datetime.min, datetime.max),
    "timestamptz": _with_infinity(
        TimestamptzLoader, datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
    ),
}


class PostgresWarehouse(Warehouse):
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._is_pooled: bool | None = None
        self._waits_for_ever = True

    def connect(self) -> "PostgresConnection":
        profile, attempt = self.profile, 0
        while True:
            try:
                native = self._open()
                if self._is_pooled is None:
                    # A pooler greets its client with a process id of its own making.
                    asked = "select pg_catalog.pg_backend_pid(), pg_catalog.current_setting('lock_timeout') = '0'"
                    serving, self._waits_for_ever = native.execute(asked).fetchall()[0]
                    self._is_pooled = serving != native.info.backend_pid
                kind = PooledConnection if self._is_pooled else PostgresConnection
                return kind(native, profile, waits_for_ever=self._waits_for_ever)
            except psycopg.Error as problem:
                reason = " ".join(str(problem).split())
                if attempt == profile.retries or any(refusal in reason for refusal in _FINAL_REFUSALS):
                    place = f"{profile.host}:{profile.port}/{profile.database} as {profile.user}"
                    hint = "Check that the server is running, and the target in profiles.yml."
                    raise error("connection", f"Cannot connect to {place}: {reason}", hint=hint) from None
            time.sleep(attempt * attempt)
            attempt += 1

    def _open(self) -> psycopg.Connection[Any]:
        profile = self.profile
        search_path = profile.search_path and profile.search_path.replace("\\", "\\\\").replace(" ", "\\ ")
        return psycopg.connect(
            host=profile.host,
            port=profile.port,
            user=profile.user,
            password=str(profile.password) or None,
            dbname=profile.database,
            connect_timeout=profile.connect_timeout,
            keepalives_idle=profile.keepalives_idle or None,
            options=f"-c search_path={search_path}" if search_path else None,
            sslmode=profile.sslmode or None,
            sslcert=profile.sslcert,
            sslkey=profile.sslkey,
            sslrootcert=profile.sslrootcert,
            application_name=profile.application_name,
            client_encoding="utf8",
            autocommit=True,
            # Binding on the client lets one text hold several statements, and values stand anywhere in DDL.
            cursor_factory=psycopg.ClientCursor,
            prepare_threshold=None,
        )


class PostgresConnection(Connection):
    def __init__(self, native: psycopg.Connection[Any], profile: Profile, *, waits_for_ever: bool) -> None:
        self.native: psycopg.Connection[Any] = native
        self.idle_since = time.monotonic()
        self.autocommit = profile.autocommit
        self._type_names: dict[tuple[int, int], str] = {}
        self.role = profile.role
        self.lock_timeout = profile.plait_lock_timeout
        # For every other lock, such as a table's. A limit that the server has set holds.
        self._wait_limit = f"'{self.lock_timeout}s'" if waits_for_ever else "default"
        for name, loader in _LOADERS.items():
            native.adapters.register_loader(name, loader)
        if self.session_setup:
            try:
                self.execute(self.session_setup)
            except WarehouseError:
                native.close()
                raise

    @property
    def session_setup(self) -> str:
        return self._settings("session")

    def _settings(self, scope: str) -> str:
        role = f"; set {scope} role {self.role}" if self.role else ""
        return f"set {scope} lock_timeout to {self._wait_limit}{role}"

    @property
    def _commit_sql(self) -> str:
        return "commit"

    def _command(self, sql: str) -> Any:
        """Send Plait's own statements as they are, and give the first value of the last one's result."""
        with self.errors(sql):
            cursor = self.native.execute(sql.encode())
            while cursor.nextset():
                pass
            return next(iter(cursor.fetchone() or ()), None) if cursor.description else None

    def execute(
        self, sql: str, bindings: Sequence[Any] | None = None, *, fetch: bool = False, limit: int | None = None
    ) -> Result:
        # Builds keep their transactions even with `autocommit`, which is set for statements that cannot be in one.
        if self.autocommit and not self.left_transaction() and _needs_no_transaction(sql):
            self.commit()
            result = self.execute(sql, bindings, fetch=fetch, limit=limit)
            self.begin()
            return result
        return self._send(sql, bindings, fetch, limit)

    def _send(self, sql: str, bindings: Sequence[Any] | None, fetch: bool, limit: int | None) -> Result:
        with self.errors(sql):
            cursor = self.native.execute(sql.encode(), bindings or None)
            while cursor.nextset():
                pass
            status = cursor.statusmessage or "OK"
            code = " ".join(word for word in status.split() if not word.isdigit())
            result = Result(message=status, code=code, rows_affected=cursor.rowcount)
            if fetch and cursor.description is not None:
                result.columns = [(column.name, self._type_name(column)) for column in cursor.description]
                result.rows = cursor.fetchmany(limit) if limit else cursor.fetchall()
            return result

    def describe(self, query: str) -> list[tuple[str, str]]:
        """An unnamed prepared statement is analysed, and not planned."""
        wire = self.native.pgconn
        with as_subquery(query) as sql, self.errors(sql):
            result = wire.prepare(b"", sql.encode())
            if result.status == ExecStatus.COMMAND_OK:
                result = wire.describe_prepared(b"")
            if result.status != ExecStatus.COMMAND_OK:
                raise psycopg.errors.error_from_result(result)
            types = [(result.ftype(at), result.fmod(at)) for at in range(result.nfields)]
            for key in set(types) - self._type_names.keys():
                asked = self.native.execute("select pg_catalog.format_type(%s, %s)", key)
                self._type_names[key] = asked.fetchall()[0][0]
        return [((result.fname(at) or b"").decode(), self._type_names[key]) for at, key in enumerate(types)]

    def _type_name(self, column: psycopg.Column) -> str:
        known = self.native.adapters.types.get(column.type_code)
        if known is None:
            asked = self.native.execute("select pg_catalog.format_type(%s, null)", [column.type_code])
            return str(asked.fetchall()[0][0])
        if known.array_oid == column.type_code:
            return f"{known.regtype}[]"
        sized = known.name in ("varchar", "bpchar", "numeric")
        return known.regtype + (column.type_display.removeprefix(known.name) if sized else "")

    @contextmanager
    def errors(self, sql: str) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as problem:
            raise refusal(problem, sql) from None

    def left_transaction(self) -> bool:
        return self.native.info.transaction_status == TransactionStatus.IDLE

    # A hook may hold its own `begin` or `commit`, so these go by what the server reports.
    def begin(self) -> None:
        if self.left_transaction():
            self._command("begin")

    def commit(self) -> None:
        if self.left_transaction():
            return
        has_failed = self.native.info.transaction_status == TransactionStatus.INERROR
        self._command(self._commit_sql)
        if has_failed:
            raise WarehouseError("The transaction had already failed, and was rolled back.", "commit")

    def rollback(self) -> None:
        if not self.left_transaction():
            self._command("rollback")

    def cancel(self) -> None:
        with suppress(psycopg.Error):
            self.native.cancel_safe(timeout=5)

    def reset(self) -> bool:
        self.rollback()
        self._command(f"{RESET}; {self.session_setup}")
        self.idle_since = time.monotonic()
        return True

    def is_stale(self) -> bool:
        return time.monotonic() - self.idle_since > MAX_IDLE_SECONDS

    def lock(self, name: str, wait: bool) -> bool:
        if not wait:
            return bool(self._command(f"select pg_catalog.pg_try_advisory_lock({_lock_key(name)})"))
        self._wait_for(name, "pg_advisory_lock")
        return True

    def _wait_for(self, name: str, function: str) -> None:
        key = _lock_key(name)
        # Several statements in one text are a transaction, which is as long as `set local` lasts.
        limit = f"set local lock_timeout = '{self.lock_timeout}s'"
        sql = f"{limit}; select pg_catalog.{function}({key}); set local lock_timeout to {self._wait_limit}"
        with self.errors(sql), suppress(psycopg.errors.LockNotAvailable):
            self.native.execute(sql.encode())
            return
        self.rollback()
        holder = self._command(
            "select pid from pg_catalog.pg_locks where locktype = 'advisory' and granted"
            f" and (classid::bigint << 32 | objid::bigint) = {key}"
            " and database = (select oid from pg_catalog.pg_database where datname = current_database())"
        )
        message = f"Another run has kept `{name.rstrip('.')}` locked for {self.lock_timeout} seconds."
        ending = f" If no run is left, end its session: select pg_terminate_backend({holder})" if holder else ""
        raise error("lock-timeout", message, hint=f"To wait longer, raise `plait_lock_timeout` in the profile.{ending}")

    def unlock(self, name: str) -> None:
        self.rollback()
        self._command(f"select pg_catalog.pg_advisory_unlock({_lock_key(name)})")

    def close(self) -> None:
        self.native.close()


class PooledConnection(PostgresConnection):
    """Behind a pooler such as PgBouncer, which may give each transaction another server session.

    So the role and the lock belong to the transaction. From `lock` to `unlock` one is always open, since each commit
    begins the next in the same text. That keeps the node on one session, with its temporary tables.
    """

    _locked: str | None = None
    _is_between = False  # The open transaction only keeps the session. Statements expect to commit by themselves.

    @property
    def session_setup(self) -> str:
        return ""

    @property
    def _begin_sql(self) -> str:
        return f"begin; {self._settings('local')}"

    @property
    def _commit_sql(self) -> str:
        return f"commit; {self._begin_sql}" if self._locked else "commit"

    def execute(
        self, sql: str, bindings: Sequence[Any] | None = None, *, fetch: bool = False, limit: int | None = None
    ) -> Result:
        send = partial(super().execute, sql, bindings, fetch=fetch, limit=limit)
        is_between = self._is_between and not self.left_transaction()
        if not is_between and not (self.role and self.left_transaction()):
            return send()
        verbs = {statement.words[0] for statement in split_statements(sql, DIALECT)}
        is_routine = verbs <= {"do", "call"}  # Only one that commits has to go outside.
        if verbs & _TRANSACTION_VERBS or (_needs_no_transaction(sql) and not is_routine):
            return self._outside_transaction(send)
        try:
            # Between transactions this is a savepoint, so that a failure costs only this statement.
            with self.errors(sql), self.native.transaction():
                if not is_between:
                    self._command(self._settings("local"))
                result = self._send(sql, bindings, fetch, limit)
        except WarehouseError as refusal:
            if getattr(refusal.__context__, "sqlstate", None) != _ENDS_TRANSACTION:
                raise
            return self._outside_transaction(send)
        if is_between and not verbs <= {"select", "show", "set"}:
            self.commit()
        return result

    def _outside_transaction(self, send: Callable[[], Result]) -> Result:
        """Nothing can keep the session here. PgBouncer gives back the last one, unless another client has taken it."""
        self._is_between = False
        self._command(f"commit; set role {self.role}" if self.role else "commit")
        try:
            return send()
        finally:
            if self.role and self.left_transaction():
                self._command("reset role")

    def begin(self) -> None:
        if self.left_transaction():
            self._command(self._begin_sql)
        self._is_between = False
        if self._locked:
            self._wait_for(self._locked, "pg_advisory_xact_lock")

    def commit(self) -> None:
        try:
            super().commit()
        finally:
            self._is_between = not self.left_transaction()

    def rollback(self) -> None:
        self._is_between = False
        super().rollback()

    def lock(self, name: str, wait: bool) -> bool:
        if self.left_transaction():
            self._command(self._begin_sql)
            self._is_between = True
        if wait:
            self._wait_for(name, "pg_advisory_xact_lock")
        elif not self._command(f"select pg_catalog.pg_try_advisory_xact_lock({_lock_key(name)})"):
            return False
        self._locked = name
        return True

    def unlock(self, name: str) -> None:
        """The reset goes in the same text, to reach the session that the node has used."""
        ending = "commit" if self._is_between else "rollback"
        self._locked, self._is_between = None, False
        if not self.left_transaction():
            self._command(f"{ending}; {RESET}")


def _needs_no_transaction(sql: str) -> bool:
    return any(
        words[0] in ("vacuum", "call", "do", "cluster", "reindex")
        or "concurrently" in words[:4]
        or (words[0] in ("create", "drop", "alter") and words[1:2] in (["database"], ["system"], ["tablespace"]))
        for words in (statement.words for statement in split_statements(sql, DIALECT))
    )


def _lock_key(name: str) -> int:
    return int.from_bytes(sha256(f"plait {name}".encode()).digest()[:7])

"""One open DuckDB database, and a cursor on it for each thread."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, TypeVar

import duckdb
import msgspec

from plait.diagnostics import error
from plait.warehouses.describing import as_subquery, classified
from plait.warehouses.duckdb import profile as profiles
from plait.warehouses.engine import Connection
from plait.warehouses.profile import secrets_in
from plait.warehouses.results import Mistake, Result, WarehouseError

Value = TypeVar("Value")

# A missing table must not resolve to a Python variable. Errors carry their positions as data. And asking for the
# columns of a table that turns out to be missing must not spoil the transaction.
OWN_SETTINGS = """
set global python_enable_replacements = false;
set global errors_as_json = true;
set global default_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE';
"""
_JSON_ERROR = re.compile(r'\{"exception_type":.*\}', re.DOTALL)
MISTAKES: dict[Mistake, str] = {
    "": r"exists in the \w+ extension",
    "syntax": r"\AParser Error",
    "no-table": r"\A(?:Catalog Error: (?:Table|Schema) with|(?:Binder|Catalog) Error: Catalog .* does not exist)",
    "no-function": r"\ACatalog Error: [\w ]+ with name",
    "grouping": r"must appear in the GROUP BY",
    "invalid": r"\A(?:Binder|Conversion|Mismatch Type|Invalid type|Not implemented) Error",
}
_NO_DATABASE = re.compile(r'Catalog "([^"]+)" does not exist|schema "([^".]+)\.[^"]+" does not exist')
_LOCK_HOLDER = re.compile(r"held in (.*?) \(PID (\d+)\)")


class DuckDBWarehouse:
    def __init__(self, output: dict[str, Any], project_folder: str) -> None:
        self.profile = profile = profiles.read(output)
        self.secrets = sorted(secrets_in(output), key=len, reverse=True)
        for key in ("plugins", "extension_repositories", "capabilities", "flights"):
            if any(settings.get(key) for settings in (output, *(output.get("attach") or ()))):
                hint = "Remove it. `attach`, `extensions` and `external_location` cover most uses."
                raise error("unsupported", f"Plait does not support `{key}` in a DuckDB profile.", hint=hint)
        folders = [profiles.locate(path, project_folder) for path in profile.module_paths]
        sys.path += [folder for folder in folders if folder not in sys.path]

        self.cursor_setup = ""
        path = profiles.locate(profile.path, project_folder)
        config = dict(profile.config_options)
        if token := profile.motherduck_token or profile.settings.get("motherduck_token"):
            config["motherduck_token"] = token
        with self._starting(f"open {profile.path}"):
            if os.path.isabs(path):
                os.makedirs(os.path.dirname(path), exist_ok=True)
            self.native = self.retrying(lambda: duckdb.connect(path, config=config), profile.retries.connect_attempts)
        try:
            self._configure(project_folder)
        except BaseException:
            self.native.close()
            raise

    def _configure(self, project_folder: str) -> None:
        profile, native = self.profile, self.native
        with self._starting("configure DuckDB"):
            native.execute(OWN_SETTINGS)
            if not os.path.samefile(project_folder, ".") and "file_search_path" not in profile.config_options:
                native.execute(f"set global file_search_path = {profiles.literal(os.path.abspath(project_folder))}")
        for entry in profile.extensions:
            extension = profiles.Extension(entry) if isinstance(entry, str) else entry
            with self._starting(f"load the extension {extension.name}"):
                self._load(extension)
        for statement in profiles.secret_statements(profile):
            with self._starting("create a secret of the profile"):
                native.execute(statement)
        for options in profile.filesystems:
            with self._starting("register a filesystem of the profile"):
                arguments = {key: value for key, value in options.items() if key != "fs"}
                native.register_filesystem(import_module("fsspec").filesystem(options.get("fs"), **arguments))
        for attachment in profile.attach:
            with self._starting(f"attach {attachment.alias or attachment.path}"):
                native.execute(profiles.attach_statement(attachment, project_folder))
        # Last, because `search_path` may name an attached database.
        with self._starting("apply the profile's settings"):
            self._apply_settings()

    def _apply_settings(self) -> None:
        """Settings of the whole database are made once: some, such as `temp_directory`, cannot be made again."""
        for key, value in self.profile.settings.items():
            statement = f"set {key} = {profiles.literal(value)};"
            self.native.execute(statement)
            with self.native.cursor() as fresh:
                here, there = (
                    each.execute("select current_setting(?)", [key]).fetchall() for each in (self.native, fresh)
                )
            if here != there:
                self.cursor_setup += statement

    def _load(self, extension: profiles.Extension) -> None:
        known = "select 1 from duckdb_extensions() where installed and extension_name = ?"
        if not self.native.execute(known, [extension.name]).fetchall():
            source = extension.repo and (extension.repo if extension.repo.isidentifier() else repr(extension.repo))
            self.native.execute(f"install {profiles.literal(extension.name)}" + (f" from {source}" if source else ""))
        self.native.load_extension(extension.name)

    @contextmanager
    def _starting(self, action: str) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, OSError, ImportError, ValueError) as problem:
            # An excerpt of the statement could show part of a secret.
            reason = self.translate(problem, "").message.partition("\n\nLINE")[0]
            hint = ""
            if "Could not set lock" in reason or "being used by another process" in reason:
                holder = _LOCK_HOLDER.search(reason)
                reason = "it is locked by " + (f"{holder[1]} (process {holder[2]})." if holder else "another process.")
                hint = "DuckDB lets one process write to a file. Close that program, or wait for its run to end."
            raise error("connection", self.hide(f"Cannot {action}: {reason}"), hint=hint) from None

    def hide(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "*****")
        return text

    def translate(self, problem: Exception, sql: str) -> WarehouseError:
        message, details = str(problem), {}
        if found := _JSON_ERROR.search(message):
            with suppress(msgspec.DecodeError):
                details = msgspec.json.decode(found[0])
                message = message[: found.start()] + details["exception_message"]
        position = None
        if "position" in details:
            # DuckDB counts bytes.
            position = len(sql.encode()[: int(details["position"])].decode(errors="ignore"))
        refusal = WarehouseError(self.hide(message), sql, position, details.get("name"))
        if (missing := _NO_DATABASE.search(message)) and not self._is_attached(name := missing[1] or missing[2]):
            entry = f"attach: [{{path: {name}.duckdb, read_only: true}}]"
            hint = f"If `{name}` is another DuckDB file, as under --defer, add it to this target: `{entry}`."
            refusal.diagnostics = [msgspec.structs.replace(refusal.diagnostics[0], hint=hint)]
        return refusal

    def _is_attached(self, name: str) -> bool:
        with self.native.cursor() as cursor:
            return bool(
                cursor.execute("select 1 from duckdb_databases() where database_name ilike ?", [name]).fetchall()
            )

    def retrying(self, action: Callable[[], Value], attempts: int) -> Value:
        for attempt in range(attempts - 1):
            try:
                return action()
            except duckdb.Error as problem:
                if type(problem).__name__ not in self.profile.retries.retryable_exceptions:
                    raise
            time.sleep(2**attempt)
        return action()

    def connect(self) -> "DuckDBConnection":
        return DuckDBConnection(self)

    def close(self) -> None:
        # Another connection in this process may share the database, and outlive this one.
        with suppress(duckdb.Error):
            self.native.execute("reset global python_enable_replacements; reset global errors_as_json")
        self.native.close()


class DuckDBConnection(Connection):
    def __init__(self, warehouse: DuckDBWarehouse) -> None:
        self.warehouse = warehouse
        self.native: duckdb.DuckDBPyConnection = warehouse.native.cursor()
        self.in_transaction = False
        if warehouse.cursor_setup:
            with self.errors(""):
                self.native.execute(warehouse.cursor_setup)

    @property
    def reads_any_file(self) -> bool:
        profile = self.warehouse.profile
        given = {key.lower(): str(value).lower() for key, value in (profile.config_options | profile.settings).items()}
        is_local_off = "localfilesystem" in given.get("disabled_filesystems", "")
        return not is_local_off and given.get("enable_external_access", "true") in ("true", "1")

    def execute(
        self, sql: str, bindings: Sequence[Any] | None = None, *, fetch: bool = False, limit: int | None = None
    ) -> Result:
        attempts = self.warehouse.profile.retries.query_attempts
        try:
            # A failure ends a transaction, and a script may have committed its first half.
            if attempts > 1 and not self.in_transaction and len(self.native.extract_statements(sql)) == 1:
                return self.warehouse.retrying(lambda: self._send(sql, bindings, fetch, limit), attempts)
            return self._send(sql, bindings, fetch, limit)
        except (duckdb.Error, RuntimeError) as problem:
            raise self.warehouse.translate(problem, sql) from None

    def _send(self, sql: str, bindings: Sequence[Any] | None, fetch: bool, limit: int | None) -> Result:
        cursor = self.native.execute(sql, bindings)
        if cursor is None:  # The text held only comments.
            return Result()
        count = cursor.rowcount
        result = Result() if count < 0 else Result(message=f"OK {count}", rows_affected=count)
        if fetch:
            result.columns = [(column[0], str(column[1])) for column in cursor.description or ()]
            result.rows = cursor.fetchmany(limit) if limit else cursor.fetchall()
        elif count < 0:
            # A query runs only as far as its rows are read, so its errors and side effects need them all.
            while cursor.fetchmany(2048):
                pass
        return result

    def describe(self, query: str) -> list[tuple[str, str]]:
        with classified(MISTAKES), as_subquery(query, "describe ") as sql, self.errors(sql):
            return [row[:2] for row in self.native.execute(sql).fetchall()]

    def begin(self) -> None:
        if not self.warehouse.profile.disable_transactions:
            with self.errors("begin"):
                self.native.begin()
            self.in_transaction = True

    def commit(self) -> None:
        self.in_transaction = False
        with self.errors("commit"):
            self.native.commit()

    def rollback(self) -> None:
        self.in_transaction = False
        # A failed commit, or the user's own `commit`, has already ended the transaction.
        with suppress(duckdb.TransactionException):
            self.native.rollback()

    def cancel(self) -> None:
        with suppress(duckdb.ConnectionException):
            self.native.interrupt()

    @contextmanager
    def errors(self, sql: str) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as problem:
            raise self.warehouse.translate(problem, sql) from None

    def reset(self) -> bool:
        return False  # A new cursor costs microseconds.

    def close(self) -> None:
        self.native.close()

"""What `--reuse` asks of an engine: what a query reads, and whether a relation has changed.

Every answer may be "I cannot tell", which makes the node run. No answer may hide a change.
"""

import os
import stat
import time
from collections.abc import Collection, Iterable
from hashlib import blake2b
from typing import Any, cast

from msgspec import Struct

from plait.warehouses.context import EngineContext
from plait.warehouses.engine import Connection

Key = tuple[str, str, str]  # Database, schema and name, as the catalog compares them.
Columns = list[tuple[str, str]]  # Each a quoted name and a type.
Rows = list[tuple[Any, ...]]

ROWS_CHANGED = "plait: the rows have changed"  # In the error of a `row_check`.

# A file system dates a write by a clock that ticks this rarely, so a second write within one tick leaves no trace.
_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


class Reading(Struct, kw_only=True):
    """What a query's result depends on."""

    names: list[list[Key]] = []  # For each table that it names, all that the name could stand for.
    calls: list[str] = []  # Its functions and operators, in lower case.
    doubt: str = ""  # Why the result may differ even if those do not, such as "uses current_date".
    may_write: bool = False  # Whether running it could change a table.

    @classmethod
    def unreadable(cls, why: str) -> "Reading":
        return cls(doubt=f"has SQL whose inputs cannot be listed ({why.splitlines()[0]})", may_write=True)


class Description(Struct, kw_only=True, gc=False):
    """A relation, as far as the catalog tells."""

    is_view: bool = False
    definition: str = ""  # Any text that moves when its query, comment, indexes or grants do.
    columns: Columns = []
    stamp: str = ""  # Any text that moves when a table's rows do, if the engine records one.
    revision: str = ""  # Tells of an alteration that was undone, after which `stamp` is as before.
    rows: int | None = None  # Set by a tracker's `stamp` that rows which came and went would leave as before.
    size: int = 0  # In bytes, roughly.
    doubt: str = ""  # Why no marker can be trusted, such as "has row security".
    has_triggers: bool = False
    expires: bool = False  # Building it again would put that off.


class ChangeTracker:
    """One for each run, shared by its threads. A method may raise `WarehouseError`, which counts as a doubt."""

    # Bytes a second for `stamp` or `checksum`, to weigh reading a table against building what depends on it.
    read_speed = float("inf")
    sees_grants = False  # Whether `definition` holds them. If not, a reused node's `grants` are applied again.
    describes_in_bulk = True  # If not, each thread describes what its node needs.
    counts_written_rows = False  # Whether a write that reports no rows affected has changed none.

    def __init__(self, context: EngineContext) -> None:
        self.context = context
        self.dialect = context.session.dialect

    @property
    def connection(self) -> Connection:
        """The calling thread's. It may keep the context that it works for, so each gets its own."""
        session = self.context.session
        return cast(Connection, session.access.connection(self.context.for_package(session.manifest.project_name)))

    @property
    def records_columns(self) -> str:
        """What follows the name in the `create table` for Plait's records."""
        text = self.dialect.types.text
        return f"(schema_name {text}, name {text}, record {text})"

    def query(self, sql: str) -> Rows:
        """Sent as written, and unseen by templates. A failure must leave the thread's transaction usable."""
        connection = self.connection
        self.context.session.access.report(self.context, sql)
        return connection.execute(sql, fetch=True).rows

    def settings(self) -> object:
        """All else that changes what a query gives, such as the version and the time zone."""
        raise NotImplementedError

    def read(self, sql: str, view: Key | None = None) -> Reading:
        """`sql` is one statement. `view` is the view whose query it is."""
        raise NotImplementedError

    def read_view(self, key: Key) -> Reading:
        raise NotImplementedError

    def doubtful_functions(self) -> Collection[str]:
        """The names among a reading's `calls` that make a query run every time, such as the user's own."""
        return ()

    def describe(self, keys: Collection[Key]) -> dict[Key, Description]:
        """Those that exist. It may add others."""
        return {key: found for key in keys if (found := self.describe_one(key))}

    def describe_one(self, key: Key) -> Description | None:
        """For an engine that cannot `describe` several at once."""
        raise NotImplementedError

    def describe_built(self, key: Key, *, is_view: bool) -> Description | None:
        """For a relation that was just built, all but `definition`, if that is much quicker than `describe`."""
        return None

    def stamp(self, key: Key, table: Description) -> str:
        """Equal stamps prove that the rows are the same. Empty if there is none."""
        return table.stamp

    def stamp_of_new(self, key: Key, table: Description, rows: int) -> str:
        """The `stamp` that a table had when it was created with this many rows, if that can be told unread."""
        return ""

    def row_check(self, key: Key, rows: int) -> str:
        """An expression that is 0 if the table has these `Description.rows`, and else fails with `ROWS_CHANGED`."""
        raise NotImplementedError

    def checked(self, query: str, checks: Collection[str]) -> str:
        """The same query, which first evaluates each `row_check`. A bare offset leaves its plan as it was."""
        return f"select * from (\n{query}\n) as plait_checked offset {' + '.join(checks)}" if checks else query

    def row_hash(self, columns: Columns, *, ordered: bool) -> str:
        """An integer expression that tells unequal rows apart. Empty if there is none, or tables are never scanned."""
        return ""

    def files(self, pattern: str) -> list[str]:
        """The local files that a name in a query matches."""
        return []

    def seal(self, *, closing: bool = False) -> str:
        """Equal seals prove that nothing at all was written between them. `closing` is the run's last call."""
        return ""

    def is_exclusive(self) -> bool:
        """Whether no other process can write while Plait is connected."""
        return False

    def name(self, key: Key) -> str:
        return ".".join(self.dialect.quote(part) for part in key if part)

    def listed(self, texts: Iterable[str]) -> str:
        return ", ".join(map(self.dialect.literal, sorted(set(texts))))


def file_key(pattern: str) -> Key:
    return "", "", pattern


def is_file(key: Key) -> bool:
    return not key[0] and not key[1]


def file_stamp(paths: Iterable[str]) -> str:
    """Moves with any write, since a program can set a file's modification time but not its change time."""
    stamps = blake2b(digest_size=16)
    for path in paths:
        try:
            found = os.stat(path)
            age = min(abs(time.time_ns() - moment) for moment in (found.st_mtime_ns, found.st_ctime_ns))
            if age < _TICK_NS:
                time.sleep(_TICK_NS / 1e9)
        except OSError:
            return ""
        is_coarse = found.st_ctime_ns % 10_000_000 == 0
        # The files of /proc are regular and empty, and differ at each reading.
        if not stat.S_ISREG(found.st_mode) or not found.st_size or (is_coarse and age < _COARSE_TICK_NS):
            return ""
        stamps.update(repr((path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)).encode())
    return stamps.hexdigest()

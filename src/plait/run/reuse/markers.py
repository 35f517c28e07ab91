"""The present state of relations and files. Each is measured again only after something may have changed it."""

import os
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from hashlib import file_digest
from uuid import uuid4

from msgspec import Struct, structs

from plait.context.session import Session
from plait.files.caches import load_value, save_value
from plait.manifest.nodes import Node
from plait.parse.caching.cache import digest
from plait.warehouses.changes import ChangeTracker, Description, Key, Reading, file_stamp, is_file
from plait.warehouses.engine import WarehouseError

CACHE = "plait_markers.msgpack"
# Up to this many bytes, a stamp that has moved is followed by a checksum, which may show that the rows are the same.
SMALL = 4_000_000


class Marker(Struct, gc=False):
    # With a digest as its `definition`, which is empty until `define` for what was just built.
    description: Description
    stamp: str = ""
    version: str | None = None  # Of a table's rows, once they are measured. Empty if `doubt` says why not.
    doubt: str = ""
    reading: Reading | None = None  # Of a view that has no record, once it is needed.

    @property
    def structure(self) -> str:
        return digest(self.description.columns)

    @property
    def stamps(self) -> tuple[str, str]:
        return self.stamp, self.description.revision

    @property
    def contents(self) -> str:
        return digest((self.description.columns, self.version))


class _Kept(Struct):
    """What the last run on this machine measured."""

    seal: str = ""
    markers: dict[Key, Marker | None] = {}


def key_of(session: Session, node: Node) -> Key:
    relation, dialect = session.relation_of(node), session.dialect
    quoted = relation.quote_policy
    parts = ((relation.database, quoted.database), (relation.schema, quoted.schema), (node.alias, quoted.identifier))
    fold = str if dialect.case_sensitive else str.lower
    database, schema, name = (fold(dialect.stored_name(part or "", is_quoted)) for part, is_quoted in parts)
    return database if relation.include_policy.database else "", schema, name


def checksums(tracker: ChangeTracker, selects: list[str], checks: list[str], prefix: str = "") -> dict[int, str]:
    """Each select gives `part` and `hashed`. A part with no rows is left out."""
    sql = f"{prefix}select part, count(*), sum(hashed) from (\n{' union all '.join(selects)}\n) as hashes group by part"
    return {part: f"{count}:{total}" for part, count, total in tracker.query(tracker.checked(sql, checks))}


class Markers:
    def __init__(
        self,
        session: Session,
        tracker: ChangeTracker,
        settings: str,
        unordered: Collection[Key],
        is_worth_reading: Callable[[Key, float], bool],
    ) -> None:
        self._session = session
        self._tracker = tracker
        self._unordered = unordered
        self._is_worth_reading = is_worth_reading
        self._cache = (os.path.join(session.project.target_path, CACHE), settings)
        self._lock = threading.Lock()
        self._measuring: dict[Key, threading.Lock] = {}
        self._changes: list[frozenset[Key] | None] = []  # Each call of `forget`.
        self._built: set[Key] = set()
        self._kept = load_value(*self._cache, _Kept) or _Kept()
        self._seal = tracker.seal()
        is_sealed = bool(self._seal) and self._seal == self._kept.seal
        self._known = {key: each for key, each in self._kept.markers.items() if is_sealed and not is_file(key)}
        self._dependent = {key for key, each in self._known.items() if self._is_dependent(each)}
        self._is_saved = is_sealed
        # A program that uses Plait as a library shares its lock, and could write at any time.
        self.is_exclusive = tracker.is_exclusive() and bool(session.flags.invocation_command)

    def get(self, key: Key) -> Marker | None:
        """None if there is no such relation."""
        return self._known.get(key) or self.describe([key])[key]

    def describe(self, keys: Collection[Key]) -> dict[Key, Marker | None]:
        with self._lock:
            started, found = len(self._changes), {key: self._known[key] for key in keys if key in self._known}
        described = self._describe([key for key in keys if key not in found])
        with self._lock:
            # What a change has overlapped is used once, and not kept.
            changes = self._changes[started:]
            for key, marker in described.items():
                if not any(change is None or key in change or self._is_dependent(marker) for change in changes):
                    described[key] = self._known.setdefault(key, marker)
                    self._is_saved &= is_file(key)
                    if self._is_dependent(described[key]):
                        self._dependent.add(key)
        return found | described

    def measured(self, key: Key, marker: Marker) -> Marker:
        """With the version of its rows. A thread that needs what another is reading waits for that result."""
        if marker.version is None and not marker.description.is_view:
            with self._measuring.setdefault(key, threading.Lock()):
                if marker.version is None:
                    marker.version = self._version(key, marker)
        return marker

    def stamps(self, key: Key) -> tuple[str, str] | None:
        marker = self.get(key)
        return self.measured(key, marker).stamps if marker else None

    def measure_again(self, keys: Collection[Key]) -> None:
        """Whatever someone else may have changed. Rows that have no other version than a stamp are not read for it.

        Once that has moved it cannot come back, so a record that names it will never be used.
        """
        before = {key: marker for key in keys if (marker := self._known.get(key))}
        stamped = {key: marker for key, marker in before.items() if marker.version == marker.stamp}
        keys = {key for key in keys if is_file(key) or not self.is_exclusive} - (self._built & stamped.keys())
        self._kept.markers |= before
        self.forget(keys)
        for key, now in self.describe(keys).items():
            if now and (then := stamped.get(key)):
                uncounted = structs.replace(then.description, rows=None, size=now.description.size)
                now.stamp = then.stamp if now.description == uncounted else ""
                now.description.rows = then.description.rows

    def of_built(self, key: Key, *, is_view: bool, rows: int | None) -> Marker | None:
        """`rows` is given for a table that was created with that many."""
        self._built.add(key)
        with suppress(WarehouseError):
            if quick := self._tracker.describe_built(key, is_view=is_view):
                with self._lock:
                    self._known[key] = Marker(quick)
        marker = self.get(key)
        if marker and rows is not None and marker.version is None:
            marker.stamp = (stamp := self._tracker.stamp_of_new(key, marker.description, rows)) and digest(stamp)
        return marker and self.measured(key, marker)

    def define(self, keys: list[Key]) -> dict[Key, str]:
        """Complete what `of_built` left out."""
        found = {key: marker.description for key, marker in self._describe(keys).items() if marker}
        with self._lock:
            for key, description in found.items():
                if (marker := self._known.get(key)) and not marker.description.definition:
                    marker.description = description
        return {key: description.definition for key, description in found.items()}

    def forget(self, keys: Iterable[Key] | None = None) -> None:
        """These relations, or all."""
        change = None if keys is None else frozenset(keys)
        with self._lock:
            self._changes.append(change)
            for key in list(self._known) if change is None else change | self._dependent:
                self._known.pop(key, None)
            self._dependent.clear()
            self._is_saved = False

    def save(self) -> None:
        """For the next run. Stamps vouch for themselves, and the rest holds only while the seal does."""
        seal = ""
        with suppress(WarehouseError):
            seal = self._tracker.seal(closing=True)
        if self._is_saved and seal == self._seal:
            return
        markers = {key: each for key, each in self._known.items() if not each or _is_lasting(each)}
        seal = seal if seal == self._seal or self.is_exclusive else ""
        save_value(*self._cache, _Kept(seal, markers))

    def _is_dependent(self, marker: Marker | None) -> bool:
        """On some engines views go with the table that they read, and may have been put back."""
        return self._session.dialect.views_follow_renames and (marker is None or marker.description.is_view)

    def _describe(self, keys: list[Key]) -> dict[Key, Marker | None]:
        tables = [key for key in keys if not is_file(key)]
        try:
            found = self._tracker.describe(tables) if tables else {}
            found |= {key: files for key in keys if is_file(key) and (files := self._describe_files(key))}
        except WarehouseError as problem:
            if len(keys) > 1:
                return {key: self._describe([key])[key] for key in keys}
            found = {keys[0]: Description(doubt=f"cannot be looked up ({problem.message.splitlines()[0]})")}
        for description in found.values():
            description.definition = digest(description.definition)
        return {key: Marker(found[key]) if key in found else None for key in keys}

    def _describe_files(self, key: Key) -> Description | None:
        paths = self._tracker.files(key[2])
        if paths and (stamp := file_stamp(paths)):
            with suppress(OSError):
                return Description(stamp=stamp, size=sum(map(os.path.getsize, paths)))
        return Description(doubt="is empty, too new or no ordinary file") if paths else None

    def _version(self, key: Key, marker: Marker) -> str:
        table, tracker, version = marker.description, self._tracker, ""
        if table.doubt:
            marker.doubt = table.doubt
            return ""
        if not is_file(key) and not self._is_worth_reading(key, table.size / tracker.read_speed):
            marker.doubt = "takes longer to read than what depends on it takes to build"
        else:
            try:
                if not marker.stamp and (stamp := table.stamp if is_file(key) else tracker.stamp(key, table)):
                    marker.stamp = stamp if is_file(key) else digest(stamp)
                earlier = self._kept.markers.get(key)
                if marker.stamp and earlier and earlier.stamp == marker.stamp and earlier.version:
                    return earlier.version
                is_read = not marker.stamp or table.size <= SMALL
                version = (self._checksum(key, table) if is_read else "") or marker.stamp
                marker.doubt = "" if version else "has no marker of its changes"
            except (WarehouseError, OSError) as problem:
                marker.doubt = f"cannot be read ({str(getattr(problem, 'message', problem)).splitlines()[0]})"
        self._is_saved = False
        if not version and self.is_exclusive and not is_file(key):  # Any name will do, for as long as the seal holds.
            marker.doubt, version = "", uuid4().hex
        return version

    def _checksum(self, key: Key, table: Description) -> str:
        if is_file(key):
            return digest([(path, checksum_of_file(path)) for path in self._tracker.files(key[2])])
        row_hash = self._tracker.row_hash(table.columns, ordered=key not in self._unordered)
        select = f"select 0 as part, {row_hash} as hashed from {self._tracker.name(key)}"
        return row_hash and checksums(self._tracker, [select], row_checks(self._tracker, {key: table})).get(0, "0")


def row_checks(tracker: ChangeTracker, tables: dict[Key, Description]) -> list[str]:
    return [tracker.row_check(key, table.rows) for key, table in tables.items() if table.rows is not None]


def checksum_of_file(path: str) -> str:
    with open(path, "rb") as file:
        return file_digest(file, "blake2b").hexdigest()[:32]


def _is_lasting(marker: Marker) -> bool:
    return bool(marker.description.definition) and not marker.doubt and not marker.description.doubt

"""What a node reads, and a digest of what each input holds. A view holds what its own inputs do."""

import threading
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from msgspec import Struct

from plait.context.session import Session
from plait.manifest.nodes import REFERABLE, Node
from plait.parse.caching.cache import digest
from plait.run.reuse.definitions import has_opted_out
from plait.run.reuse.markers import Marker, Markers, key_of
from plait.run.reuse.records import Record
from plait.warehouses.changes import ChangeTracker, Description, Key, Reading, is_file
from plait.warehouses.engine import WarehouseError
from plait.warehouses.statements import split_statements, writes_lasting


class State(Struct):
    """Of some inputs, at one moment."""

    versions: list[tuple[Key, str]] = []
    # Their stamps, which also move when rows change and change back. Compared only within a run.
    stamps: dict[Key, tuple[str, str]] = {}
    counted: dict[Key, Description] = {}  # The tables whose rows a reader must count.
    doubt: str = ""  # As a reason for running the node.


class Inputs:
    def __init__(self, session: Session, tracker: ChangeTracker, markers: Markers, records: dict[Key, Record]) -> None:
        self._session = session
        self._tracker = tracker
        self._markers = markers
        self._records = records
        self._listing = threading.Lock()
        self.forget_functions()

    @cached_property
    def _unread(self) -> set[Key]:
        session = self._session
        nodes = [*session.manifest.of_type(*REFERABLE, "source"), *session.deferred.values()]
        return {key_of(session, node) for node in nodes if has_opted_out(node)}

    def forget_functions(self) -> None:
        """After something that may have created one. The answer to a query that is under way goes to the old cache."""
        self._doubtful_functions, self._read_once = cache(self._tracker.doubtful_functions), cache(self.read)

    def doubtful_call(self, calls: Iterable[str]) -> str:
        try:
            with self._listing:
                return next((f"uses {name}()" for name in calls if name in self._doubtful_functions()), "")
        except WarehouseError:
            return "calls functions, and the warehouse does not list the user's own"

    def read(self, sql: str, view: Key | None = None) -> Reading:
        statements = split_statements(sql, self._session.dialect)
        if len(statements) != 1:
            return Reading.unreadable("it is not one statement")
        try:
            return self._tracker.read(statements[0].text, view)
        except WarehouseError as problem:
            return Reading.unreadable(problem.message)

    def of_node(self, node: Node, reading: Reading) -> tuple[list[Key], str]:
        """What its SQL names and what it declares, and why its result may differ even if those do not."""
        keys, doubt = self._resolve(reading)
        return list(dict.fromkeys([*keys, *self._declared(node)])), doubt and f"it {doubt}"

    def _resolve(self, reading: Reading) -> tuple[list[Key], str]:
        keys = list(dict.fromkeys(key for group in reading.names for key in group))
        found = self._markers.describe(keys)
        lost = next((group[0] for group in reading.names if not any(found[key] for key in group)), None)
        doubt = reading.doubt or self.doubtful_call(reading.calls)
        return keys, doubt or (f"reads {lost[2]}, which is no table, view or file that Plait can find" if lost else "")

    def _declared(self, node: Node) -> Iterator[Key]:
        session, pending, seen = self._session, list(node.depends_on.nodes), set[str]()
        while pending:
            if (unique_id := pending.pop()) not in seen:
                seen.add(unique_id)
                parent = session.deferred.get(unique_id) or session.manifest.nodes[unique_id]
                if parent.is_ephemeral:
                    pending += parent.depends_on.nodes
                elif parent.resource_type in (*REFERABLE, "source"):
                    yield key_of(session, parent)

    def may_be_changed_by(self, sql: str) -> bool:
        """Whether a template's statement writes, or calls a function that could."""
        for statement in split_statements(sql, self._session.dialect):
            if writes_lasting(statement, set()):
                return True
            if statement.words[0] in ("begin", "commit", "rollback", "describe", "show"):
                continue
            if self.may_write(self._read_once(statement.text)):
                return True
        return False

    def may_write(self, reading: Reading) -> bool:
        keys = [key for group in reading.names for key in group if not is_file(key)]
        return reading.may_write or any(each.may_write for _, _, each in self._reached(keys) if each)

    def state(self, keys: Iterable[Key], *, columns_only: bool = False) -> State:
        """A view depends only on the columns of what it reads. Nothing is measured after the first doubt."""
        state = State()
        for key in keys:
            parts = []
            for each, marker, reading in self._reached([key], through_recorded=not columns_only):
                part, doubt = self._part(each, marker, reading, columns_only=columns_only and not is_file(each))
                if doubt:
                    through = "" if each == key else f" through {key[2]}"
                    return State(doubt=f"it reads {each[2]}{through}, which {doubt}")
                parts.append((each, part))
                if marker and not marker.description.is_view and not columns_only:
                    state.stamps[each] = marker.stamps
                    if marker.description.rows is not None:
                        state.counted[each] = marker.description
            state.versions.append((key, digest(sorted(parts))))
        return state

    def _part(self, key: Key, marker: Marker | None, view: Reading | None, *, columns_only: bool) -> tuple[str, str]:
        """A digest of one relation without what it reads, or a doubt."""
        if marker is None:
            return "", ""
        if columns_only:
            return marker.structure, "" if marker.description.columns else marker.description.doubt
        if key in self._unread:
            return "", "has `plait_reuse: false`"
        if key[1].lower().startswith("plait_"):
            return "", "is one of Plait's own records"
        if view is None:
            return self._markers.measured(key, marker).contents, marker.doubt
        record = self._record_of_view(key, marker)
        doubt = marker.description.doubt or (self.doubtful_call(view.calls) if record else self._resolve(view)[1])
        return marker.structure + (record.sql if record else marker.description.definition), doubt

    def _reached(
        self, keys: Iterable[Key], *, through_recorded: bool = True
    ) -> Iterator[tuple[Key, Marker | None, Reading | None]]:
        """These, and all that the views among them read. A view comes with its reading."""
        seen, level = set(keys), list(keys)
        while level:
            found, level = self._markers.describe(level), []
            for key, marker in found.items():
                reading = None
                if marker and marker.description.is_view:
                    record = self._record_of_view(key, marker)
                    if not record or through_recorded:
                        reading = record.reading if record else self._read_view(key, marker)
                        level += (new := {each for group in reading.names for each in group} - seen)
                        seen |= new
                yield key, marker, reading

    def _record_of_view(self, key: Key, marker: Marker) -> Record | None:
        record = self._records.get(key)
        is_current = record and record.is_view and record.definition == marker.description.definition
        return record if record and is_current and not record.lapse else None

    def _read_view(self, key: Key, marker: Marker) -> Reading:
        if marker.reading is None:
            try:
                marker.reading = self._tracker.read_view(key)
            except WarehouseError as problem:
                return Reading.unreadable(problem.message)
        return marker.reading

    def difference(self, record: Record) -> str:
        """Why the record's inputs are not as it says, if they are not."""
        if doubt := self.doubtful_call(record.calls):
            return f"it {doubt}"
        state = self.state([key for key, _ in record.inputs], columns_only=record.is_view)
        changed = next((now[0] for now, then in zip(state.versions, record.inputs, strict=False) if now != then), None)
        part = "the columns of " if record.is_view and changed and not is_file(changed) else ""
        return state.doubt or (f"{part}{changed[2]} changed" if changed else "")

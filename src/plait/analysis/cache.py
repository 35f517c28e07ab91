"""Facts from earlier invocations. They hold while the SQL and the columns of its tables are the same."""

import os
from collections.abc import Container, Iterable
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

import msgspec

from plait.analysis.facts import Columns, Facts, FindTable, Verdict, digest
from plait.analysis.seeds import seed_columns
from plait.files.caches import load_value, save_value
from plait.manifest.nodes import Manifest, Node
from plait.parse.caching.cache import installation
from plait.warehouses.engine import Dialect

if TYPE_CHECKING:
    from plait.analysis.sql.reader import Reader

FILE_NAME = "plait_analysis.msgpack"


class _Entry(msgspec.Struct, array_like=True, gc=False):
    sql: str  # A digest, as is `template`.
    template: str | None
    facts: Facts


class KeptRendering(msgspec.Struct, array_like=True, gc=False):
    inputs: str  # A digest of all that it depended on.
    reads: str  # One to a line.
    sql: str
    own_questions: int  # How often the template asked whether its own table exists.


class _Stored(msgspec.Struct):
    """By slot, which is a node's unique id, a space and a word. Each digest is of all that its entry depended on."""

    entries: dict[str, _Entry] = {}
    verdicts: dict[str, tuple[str, Verdict]] = {}
    renderings: dict[str, KeptRendering] = {}
    seeds: dict[str, tuple[str, Columns]] = {}


class FactCache:
    def __init__(self, dialect: Dialect, folder: str, *, fresh: bool) -> None:
        self._dialect = dialect
        self._path = os.path.join(folder, FILE_NAME)
        parser = find_spec("sqlglot")
        # Another installation, parser or dialect may find other facts.
        self._key = f"{installation()}:{dialect.name}:{parser and parser.origin and os.stat(parser.origin).st_ctime_ns}"
        self._stored = _Stored() if fresh else load_value(self._path, self._key, _Stored) or _Stored()
        self._changed = False

    @cached_property
    def reader(self) -> "Reader":
        from plait.analysis.sql.reader import Reader

        return Reader(self._dialect)

    def facts(self, slot: str, sql: str, template: str | None, find_table: FindTable) -> Facts:
        entry, digests = self._stored.entries.get(slot), (digest(sql), None if template is None else digest(template))
        # What `check` read serves the other commands too, unless it refused the SQL.
        serves = entry and (entry.template == digests[1] or (template is None and entry.facts.outputs))
        is_same = entry and serves and entry.sql == digests[0]
        if entry and is_same and all(find_table(read.parts).signature == read.signature for read in entry.facts.reads):
            return entry.facts
        facts = self.reader.read(sql, template, find_table)
        self._stored.entries[slot], self._changed = _Entry(*digests, facts), True
        return facts

    def packed(self, slots: Iterable[str]) -> bytes:
        """For another process to `add`."""
        entries = self._stored.entries
        return msgspec.msgpack.encode({slot: entries[slot] for slot in slots if slot in entries})

    def add(self, packed: bytes) -> None:
        self._stored.entries |= msgspec.msgpack.decode(packed, type=dict[str, _Entry])
        self._changed = True

    def verdict(self, slot: str, inputs: str) -> Verdict | None:
        kept_for, verdict = self._stored.verdicts.get(slot, ("", None))
        return verdict if kept_for == inputs else None

    def keep_verdict(self, slot: str, inputs: str, verdict: Verdict) -> None:
        """For one that has no refusal."""
        self._stored.verdicts[slot], self._changed = (inputs, verdict), True

    def rendering(self, slot: str) -> KeptRendering | None:
        return self._stored.renderings.get(slot)

    def keep_rendering(self, slot: str, rendering: KeptRendering) -> None:
        self._stored.renderings[slot], self._changed = rendering, True

    def seed_columns(self, manifest: Manifest, node: Node) -> Columns:
        """Typing a large seed takes seconds."""
        seeds, slot, status = self._stored.seeds, f"{node.unique_id} file", os.stat(node.seed_path)
        stamp = digest(repr((status.st_ctime_ns, status.st_size, node.config)))
        if slot not in seeds or seeds[slot][0] != stamp:
            from plait.seeds import open_seed

            with open_seed(manifest, node) as seed:
                columns = seed_columns(self._dialect, node, seed)
            if seed.has_padded_names:
                return columns  # They depend on the project's SQL too.
            seeds[slot], self._changed = (stamp, columns), True
        return seeds[slot][1]

    def save(self, nodes: Container[str]) -> None:
        if self._changed:
            kept = {
                part: {slot: entry for slot, entry in entries.items() if slot.rpartition(" ")[0] in nodes}
                for part, entries in msgspec.structs.asdict(self._stored).items()
            }
            save_value(self._path, self._key, kept)

"""What earlier runs in this target folder tell the next one: how long each node took, and what it read or found."""

import os
from collections.abc import Collection, Iterable, Mapping

import msgspec

from plait.files.caches import load_value, save_value
from plait.manifest.nodes import Manifest, Node
from plait.parse.caching.cache import digest
from plait.run.results import NodeResult

FILE_NAME = "plait_history.msgpack"
_FORMAT = "2"


class History(msgspec.Struct):
    seconds: dict[str, float] = {}  # By unique id.
    with_failures: set[str] = set()
    code: str = ""  # A digest of the project, as it was for the runs that filled `reads_by_ref`.
    reads_by_ref: dict[str, bool] = {}  # Whether a node has named no other node's table without `ref`.

    @classmethod
    def read(cls, target_path: str, manifest: Manifest, variables: Mapping[str, object]) -> "History":
        history = load_value(os.path.join(target_path, FILE_NAME), _FORMAT, cls) or cls()
        checksums = [node.checksum.get("checksum") for node in manifest.nodes.values()]
        code = digest((manifest.structure, checksums, variables))
        return history if history.code == code else cls(history.seconds, history.with_failures, code)

    def allows_any_order(self, nodes: list[Node]) -> bool:
        return all(node.is_ephemeral or self.reads_by_ref.get(node.unique_id) for node in nodes)

    def note_reads(self, results: Iterable[NodeResult], hidden_readers: Collection[str], *, full_refresh: bool) -> None:
        """Before `write`. The first build of an incremental model does not show what its later ones read."""
        for result in results:
            key = result.node.unique_id
            is_first = result.node.materialized == "incremental" and (full_refresh or key not in self.seconds)
            if result.status not in ("error", "skipped") and not is_first:
                self.reads_by_ref.setdefault(key, True)
        self.reads_by_ref |= dict.fromkeys(hidden_readers, False)

    def expected_seconds(self, nodes: list[Node]) -> dict[str, float]:
        """A node that has not run yet is taken to be as slow as the others of its kind, or else as all."""
        timed: dict[str, list[float]] = {}
        for node in nodes:
            if (seconds := self.seconds.get(node.unique_id)) is not None:
                timed.setdefault(node.materialized, []).append(seconds)
        means = {kind: sum(each) / len(each) for kind, each in timed.items()} | {"ephemeral": 0}
        usual = sum(map(sum, timed.values())) / sum(map(len, timed.values())) if timed else 1
        return {node.unique_id: self.seconds.get(node.unique_id, means.get(node.materialized, usual)) for node in nodes}

    def write(self, target_path: str, results: Iterable[NodeResult]) -> None:
        ran = [result for result in results if result.status in ("success", "pass", "warn", "fail")]
        for result in ran:
            key = result.node.unique_id
            self.seconds[key] = result.execution_time
            (self.with_failures.add if result.failures else self.with_failures.discard)(key)
        if ran:
            save_value(os.path.join(target_path, FILE_NAME), _FORMAT, self)

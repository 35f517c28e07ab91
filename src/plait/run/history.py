"""What earlier runs in this target folder tell the next one: how long each node took, and which tests found rows."""

import os
from collections.abc import Iterable

import msgspec

from plait.files.caches import load_value, save_value
from plait.manifest.nodes import Node
from plait.run.results import NodeResult

FILE_NAME = "plait_history.msgpack"
_FORMAT = "2"


class History(msgspec.Struct):
    seconds: dict[str, float] = {}  # By unique id.
    with_failures: set[str] = set()

    @classmethod
    def read(cls, target_path: str) -> "History":
        return load_value(os.path.join(target_path, FILE_NAME), _FORMAT, cls) or cls()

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

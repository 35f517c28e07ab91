"""What an earlier invocation left in `--state`, and the selection methods that read it."""

import os
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from plait.diagnostics import Diagnostic, Place, error, warning
from plait.graph.expressions import unknown_value
from plait.manifest.nodes import REFERABLE, Manifest, Node
from plait.manifest.reading import read_artifact, read_manifest
from plait.project.flags import Flags
from plait.project.load import LoadedProject

if TYPE_CHECKING:
    from plait.graph.changes import Changes

STATUSES = ("success", "error", "fail", "warn", "skipped", "pass", "partial success", "no-op", "reused")


class State:
    """Each artifact is read when first needed. Relative folders count from the project, as in dbt."""

    def __init__(
        self,
        current: Manifest,
        var_digests: Callable[[], dict[str, dict[str, str]]],
        flags: Flags,
        project: LoadedProject,
        warn: Callable[[Diagnostic], None],
        base_manifest: Callable[[], Manifest],
    ) -> None:
        self.base_manifest = base_manifest
        self.current = current
        self.var_digests = var_digests
        self.flags = flags
        self.root_dir = project.root_dir
        self.target_path = project.target_path
        self.warn = warn

    @cached_property
    def manifest(self) -> Manifest:
        """What the project is compared with."""
        return self._stored if self.flags.base is None else self.base_manifest()

    @cached_property
    def _stored(self) -> Manifest:
        path = self._locate(self.flags.state, "manifest.json")
        if self.flags.write_json and os.path.realpath(os.path.dirname(path)) == os.path.realpath(self.target_path):
            message = "--state is the target folder, so this command overwrites the state after it has read it."
            self.warn(warning("warn-state-target-equal", message, hint="Copy manifest.json to another folder."))
        return read_manifest(path)

    def deferred(self) -> dict[str, Node]:
        """The state's nodes that can stand in for this project's."""
        folder = self.flags.defer_state
        manifest = read_manifest(self._locate(folder, "manifest.json")) if folder else self._stored
        return {
            key: node
            for key, node in manifest.nodes.items()
            if key in self.current.nodes and node.resource_type in {*REFERABLE, "function"} and not node.is_ephemeral
        }

    def match(self, method: str, value: str) -> set[str]:
        if method == "state":
            return self._changes.match(value)
        choices = STATUSES if method == "result" else ("fresher",)
        if value not in choices:
            raise unknown_value(method, value, choices)
        if method == "result":
            results = read_artifact(self._locate(self.flags.state, "run_results.json"), "run-results")["results"]
            return {result["unique_id"] for result in results if result["status"] == value}
        before = _load_times(read_artifact(self._locate(self.flags.state, "sources.json"), "sources"))
        now = _load_times(read_artifact(self._locate(self.target_path, "sources.json"), "sources"))
        return {key for key, loaded in now.items() if key not in before or loaded > before[key]}

    @cached_property
    def _changes(self) -> "Changes":
        from plait.graph.changes import Changes

        return Changes(self.manifest, self.current, self.warn, self.var_digests())

    def _locate(self, folder: str | None, name: str) -> str:
        if folder is None:
            hint = "Pass --state with the folder that holds it, or set DBT_STATE."
            if self.flags.base is not None:
                hint += " --base tells what has changed, but not what another run has built."
            elif name == "manifest.json":
                hint += " To see only what has changed, --base with a git commit will do, as in --base main."
            raise error("no-state", f"This needs the {name} of an earlier run.", hint=hint)
        path = os.path.join(self.root_dir, folder, name)
        if not os.path.isfile(path):
            command = {"manifest.json": "parse", "run_results.json": "build"}.get(name, "source freshness")
            raise error("no-state", f"There is no {name} here.", Place(path), f"`plait {command}` writes one.")
        return path


def _load_times(artifact: dict[str, Any]) -> dict[str, datetime]:
    measured = [result for result in artifact["results"] if result.get("max_loaded_at")]
    return {result["unique_id"]: datetime.fromisoformat(result["max_loaded_at"]) for result in measured}

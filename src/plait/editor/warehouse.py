"""The editor's commands that need the warehouse. Each connects, and lets go when it ends."""

import os
from collections.abc import Callable
from threading import Event
from typing import Any

from plait.api.invocation import Invocation
from plait.api.project import Project
from plait.api.running import run_command, run_inline
from plait.context.places import place_of, property_file, property_place
from plait.diagnostics import PlaitError, error
from plait.editor import columns
from plait.editor.snapshot import Snapshot
from plait.editor.workspace import Workspace
from plait.files.paths import is_yaml
from plait.files.unsaved import reading_unsaved
from plait.manifest.nodes import Node
from plait.run.results import RunResults
from plait.run.rows import Rows
from plait.workbench.yaml_names import scalars

ROWS_SHOWN = 100
_TESTS = ("test", "unit_test", "macro_test")


class Job:
    """One command, for another thread. Its files go to `scratch`, and not to the project's target folder."""

    def __init__(self, workspace: Workspace, scratch: str) -> None:
        options: dict[str, Any] = workspace.options | {
            "target_path": os.path.join(scratch, "target"),
            "write_json": False,
        }
        self._project, self._unsaved = Project(workspace.folder, **options), workspace.unsaved
        self._cancelled, self._invocation = Event(), list[Invocation]()

    def cancel(self) -> None:
        self._cancelled.set()
        for invocation in self._invocation:
            invocation.session.access.cancel()

    def preview(self, node: Node, cte: str | None, snapshot: Snapshot) -> Rows:
        def show(invocation: Invocation) -> RunResults:
            sql = invocation.compiler.compile(invocation.manifest.nodes[node.unique_id]).code
            invocation.session.access.release()
            if cte:
                found = columns.ctes(snapshot, sql).get(cte)
                if found is None:
                    raise error("unknown-node", f"The compiled SQL has no CTE called `{cte}`.")
                sql = f"{sql[: found[2]]}\nselect * from {sql[found[0] : found[1]]}"
            return run_inline(invocation, f"{{% raw %}}\n{sql}\n{{% endraw %}}")

        [result] = self._run(show, "show", arguments={"limit": ROWS_SHOWN})
        if result.rows is None:
            raise PlaitError(*result.diagnostics)
        return result.rows

    def test(self, tests: list[Node]) -> RunResults:
        return self._run(lambda invocation: run_command(invocation, only={test.unique_id for test in tests}), "test")

    def _run(self, work: Callable[[Invocation], RunResults], which: str, **options: object) -> RunResults:
        with reading_unsaved(self._unsaved), self._project.open(which, **options) as invocation:
            invocation.compiler  # noqa: B018  The session must exist before another thread cancels it.
            self._invocation.append(invocation)
            if self._cancelled.is_set():
                self.cancel()
            return work(invocation)


def cte_at(snapshot: Snapshot, path: str, offset: int) -> str | None:
    """The outermost CTE that the cursor is in."""
    found = columns.ctes(snapshot, snapshot.text(path)).items()
    return min(((start, name) for name, (start, _, end) in found if start <= offset < end), default=(0, None))[1]


def tests_at(snapshot: Snapshot, path: str, offset: int) -> list[Node]:
    """In YAML, those of the entry that the cursor is in. Elsewhere, those of the file's nodes or macros."""
    subjects = _in_entry(snapshot, path, offset) if is_yaml(path) else snapshot.nodes_in(path)
    keys = {node.unique_id for node in subjects}
    keys |= {key for key, macro in snapshot.session.manifest.macros.items() if macro.file == path}
    tests = [node for node in snapshot.nodes.values() if node.resource_type in _TESTS]
    return [
        test for test in tests if not keys.isdisjoint([test.unique_id, *test.depends_on.nodes, *test.depends_on.macros])
    ]


def _in_entry(snapshot: Snapshot, path: str, offset: int) -> list[Node]:
    """The nodes of the smallest part of the YAML around the cursor that defines or describes any."""
    project, text = snapshot.session.project, snapshot.text(path)
    places = [(place_of(project, node), node) for node in snapshot.nodes_in(path)]
    places += [
        (property_place(project, node), node)
        for node in snapshot.nodes.values()
        if property_file(project, node) == path
    ]
    line_end = offset + len(text[offset:].partition("\n")[0])
    keys = next((each.keys for each in reversed(scalars(text)) if each.start <= line_end), ())
    for depth in range(len(keys), 0, -1):
        part = [each for each in scalars(text) if each.keys[:depth] == keys[:depth]]
        first, last = (text.count("\n", 0, at) + 1 for at in (part[0].start, part[-1].end))
        if found := [node for place, node in places if first <= place.line <= last]:
            return found
    return []

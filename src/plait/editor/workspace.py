"""A project that is being edited: its open files, and the latest snapshot that could be made of it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any

from msgspec import structs

from plait.analysis.check import CHECKED_TYPES, check
from plait.api.invocation import Invocation
from plait.api.options import make_flags
from plait.api.secrets import Scrubber
from plait.context.output import ignore
from plait.context.places import property_file
from plait.diagnostics import Diagnostic, Place, PlaitError
from plait.editor.snapshot import Snapshot
from plait.files.changes import LINE_END, Change
from plait.files.paths import is_yaml
from plait.files.unsaved import Texts, reading_unsaved
from plait.manifest.nodes import Node
from plait.parse.parser import Parser
from plait.templating.guards import limits
from plait.templating.guards.watchdog import watchdog

PATIENCE_SECONDS = 2  # For one template.
CALLERS_CHECKED = 10  # Of the macros in an open file.


class Workspace:
    def __init__(self, folder: str, options: dict[str, Any], connections: ExitStack | None = None) -> None:
        """With `connections` it may read the warehouse, until they are closed."""
        self._connections = connections
        self.folder = os.path.abspath(folder)
        self.options = options
        self.open_texts: dict[str, str] = {}  # By the path from the project's folder.
        self.scrub = Scrubber()
        self._parser = Parser(drafts=True)
        self._latest: Snapshot | None = None
        self._failure: list[Diagnostic] = []  # Why the latest snapshot is not of the files as they are.
        self._is_current = False
        self._last_edited = ""

    def set_text(self, path: str, text: str | None) -> None:
        """None when the file is closed."""
        if text is None:
            self.open_texts.pop(path, None)
        else:
            self.open_texts[path] = LINE_END.sub("\n", text)
            self._last_edited = path
        self._is_current = False

    def note_saved_files(self, *, data_too: bool = False) -> None:
        """With `data_too`, what is known of columns is forgotten: a seed or the catalog has changed."""
        self._is_current = False
        if data_too:
            self._latest = None

    @property
    def unsaved(self) -> Texts:
        return self._absolute(self.open_texts)

    def _absolute(self, texts: Texts) -> dict[str, str | None]:
        return {os.path.normpath(os.path.join(self.folder, path)): text for path, text in texts.items()}

    @contextmanager
    def working(self) -> Iterator[None]:
        """Around whatever may render a template."""
        token = limits.PATIENCE.set(PATIENCE_SECONDS)
        try:
            with reading_unsaved(self.unsaved), watchdog():
                yield
        finally:
            limits.PATIENCE.reset(token)

    @contextmanager
    def connected(self) -> Iterator["Workspace"]:
        """The same texts, whose templates may read the warehouse as they do for `check`."""
        with ExitStack() as connections:
            workspace = Workspace(self.folder, self.options, connections)
            workspace.open_texts, workspace.scrub = self.open_texts, self.scrub
            yield workspace

    def parse_ahead(self) -> None:
        """The first snapshot then parses only the open files, and reports any fault."""
        with self.working(), suppress(Exception):  # Here one would end the server.
            self._invocation(self._parser).parse()

    def latest(self) -> Snapshot:
        """It may be older than the last edit. Raises if the project has never been read."""
        if self._latest is None:
            self._refresh()
        if self._latest is None:
            raise PlaitError(*self._failure)
        return self._latest

    def current(self) -> Snapshot:
        """Raises if the project cannot be read as it is now."""
        self._refresh()
        if self._failure:
            raise PlaitError(*self._failure)
        return self.latest()

    def after(self, change: Change) -> Snapshot:
        """The project as a change would leave it."""
        texts = self._absolute(change.texts(self.current().text))
        # Linking changes nodes, so this parse must share none with the others.
        return self._snapshot({**self.unsaved, **texts}, Parser(drafts=True), None)

    def _refresh(self) -> None:
        if self._is_current:
            return
        self._is_current, self._failure = True, []
        try:
            snapshot = self._snapshot(self.unsaved, self._parser, self._latest)
        except PlaitError as fault:
            self._failure = fault.diagnostics
            return
        if self._latest:
            self._latest.close()
        self._latest = snapshot

    def _invocation(self, parser: Parser) -> Invocation:
        flags = make_flags("compile", self.options | {"introspect": bool(self._connections), "invocation_command": ""})
        return Invocation(self.folder, flags, parser, ignore, self.scrub)

    def _snapshot(self, unsaved: Texts, parser: Parser, earlier: Snapshot | None) -> Snapshot:
        with reading_unsaved(unsaved):
            snapshot = Snapshot(self._invocation(parser), unsaved, earlier)
        if self._connections:
            self._connections.callback(snapshot.close)
        return snapshot

    def problems(self) -> list[Diagnostic]:
        """The parse's, for all files, and what `check` finds in the open ones."""
        self._refresh()
        found, snapshot = [self._at_the_edit(each) for each in self._failure], self._latest
        if snapshot is None:
            return found
        # After a failure, what the last snapshot says of a file holds while its text is the same.
        broken = {path for path, text in self.open_texts.items() if found and text != snapshot.text(path)}
        found += [each for each in snapshot.problems if broken.isdisjoint(_paths_of(each))]
        broken.update(path for each in found if each.severity == "error" for path in _paths_of(each))
        for path in self.open_texts.keys() - broken:
            checked = findings(snapshot, (node for node in _concerned(snapshot, path) if node.file not in broken))
            found += [each for each in checked if not each.place or each.place.path not in broken]
        return list(dict.fromkeys(found))

    def _at_the_edit(self, failure: Diagnostic) -> Diagnostic:
        """What stops the whole project, as a cycle does, may have its place in a file that is not in view."""
        if self._last_edited not in self.open_texts.keys() - _paths_of(failure):
            return failure
        return structs.replace(failure, stack=(*failure.stack, Place(self._last_edited, 1)))


def _paths_of(found: Diagnostic) -> set[str]:
    return {place.path for place in (found.place, *found.stack) if place}


def findings(snapshot: Snapshot, nodes: Iterable[Node]) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    with snapshot.entered():
        for node in nodes:
            if node.resource_type in CHECKED_TYPES and node.unique_id not in snapshot.findings:
                snapshot.findings[node.unique_id] = check(snapshot.analyzer, [node]).findings
            found += snapshot.findings.get(node.unique_id, ())
    return found


def _concerned(snapshot: Snapshot, path: str) -> list[Node]:
    """The nodes that a file defines or describes, and some that call its macros."""
    session, nodes = snapshot.session, snapshot.nodes.values()
    if is_yaml(path):
        return [
            node
            for node in nodes
            if node.file == path or (node.patch_path and property_file(session.project, node) == path)
        ]
    if own := snapshot.nodes_in(path):
        return own
    macros = {key for key, macro in session.manifest.macros.items() if macro.file == path}
    return list(islice((node for node in nodes if not macros.isdisjoint(node.depends_on.macros)), CALLERS_CHECKED))

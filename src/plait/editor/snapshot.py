"""A project as it stood at one moment, unsaved texts included."""

import os
from contextlib import AbstractContextManager
from functools import cached_property

from plait.api.invocation import Invocation
from plait.context.output import OutputSink
from plait.diagnostics import Diagnostic, Place
from plait.editor.analyzer import EditorAnalyzer
from plait.files.changes import Span
from plait.files.paths import is_yaml
from plait.files.text import text_if_readable
from plait.files.unsaved import Texts, reading_unsaved
from plait.graph.dag import Graph
from plait.manifest.nodes import Node
from plait.parse.reading import project_files
from plait.project.package import PROJECT_FILE

_SETTINGS = (PROJECT_FILE, "vars.yml")


def is_settings(path: str) -> bool:
    return os.path.basename(path) in _SETTINGS


class Snapshot:
    """Paths count from the project's folder. It writes nothing, and connects only with `introspect`."""

    def __init__(self, invocation: Invocation, unsaved: Texts, earlier: "Snapshot | None") -> None:
        self.session = invocation.session.with_overrides(output=OutputSink(invocation.flags, writes_files=False))
        self.scrub = invocation.scrub
        self.unsaved = unsaved
        self.nodes = self.session.manifest.nodes
        self.problems: list[Diagnostic] = self.session.manifest.warnings  # Of the parse, with its errors.
        self.findings: dict[str, list[Diagnostic]] = {}  # Of the nodes that have been checked.
        self.graph = Graph(self.session.manifest)
        self.analyzer: EditorAnalyzer = EditorAnalyzer(
            self.session, self.graph, binds=True, cache=earlier.analyzer.cache if earlier else None
        )
        self._trials: list[EditorAnalyzer] = []
        self._texts: dict[str, str] = {}
        if earlier:
            self._inherit(earlier)

    def fresh_analyzer(self) -> EditorAnalyzer:
        """For trials, which must leave this snapshot's own as it is."""
        self._trials.append(EditorAnalyzer(self.session, self.graph, cache=self.analyzer.cache))
        return self._trials[-1]

    def close(self) -> None:
        for analyzer in (self.analyzer, *self._trials):
            analyzer.close()

    def _inherit(self, earlier: "Snapshot") -> None:
        """Keep what was learnt of each node that no change since then can have reached."""
        if _shared_inputs(self) != _shared_inputs(earlier):
            return
        before = earlier.nodes
        changed = [
            key
            for key, node in self.nodes.items()
            if before.get(key) is not node or self.graph.parents[key] != earlier.graph.parents[key]
        ]
        kept = self.nodes.keys() - {*changed, *self.graph.descendants(changed)}
        self.analyzer.inherit(earlier.analyzer, kept)
        self.findings = {key: found for key, found in earlier.findings.items() if key in kept}

    def entered(self) -> AbstractContextManager[None]:
        return reading_unsaved(self.unsaved)

    @cached_property
    def paths(self) -> list[str]:
        """Every file that the project reads, its packages' too."""
        project = self.session.project
        with self.entered():
            found = [file.shown for files in project_files(project).values() for file in files]
        settings = [package.prefix + PROJECT_FILE for package in project.packages.values()]
        return list(dict.fromkeys([*found, *settings, "vars.yml", "selectors.yml"]))

    def text(self, path: str) -> str:
        """Empty for a file that cannot be read."""
        if not self._texts.get(path):
            with self.entered():
                self._texts[path] = text_if_readable(self.session.project.root_dir, path)
        return self._texts[path]

    def package_of(self, path: str) -> str:
        packages = self.session.project.packages.values()
        return max((each for each in packages if path.startswith(each.prefix)), key=lambda each: len(each.prefix)).name

    def is_own(self, path: str) -> bool:
        return self.package_of(path) == self.session.project.root.name

    def nodes_in(self, path: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.file == path]

    def template_at(self, path: str, offset: int) -> tuple[Node, int] | None:
        """The node whose SQL is written there, and the offset in the file at which its template starts."""
        text = self.text(path)
        found = [(node, start_of(node, text)) for node in self.nodes_in(path) if node.raw_code and not is_yaml(path)]
        begun = [each for each in found if each[1] <= offset]
        return max(begun or found[:1], key=lambda each: each[1], default=None)

    def span_of(self, place: Place) -> Span:
        return span_in(self.text(place.path), place)


def start_of(node: Node, text: str) -> int:
    line = _line_start(text, node.line)
    return max(text.find(node.raw_code.partition("\n")[0], line), line)


def span_in(text: str, place: Place) -> Span:
    start = _line_start(text, place.line)
    line = text[start:].partition("\n")[0]
    if not place.column:
        return Span(place.path, start + len(line) - len(line.lstrip()), start + len(line))
    # A template may begin in the middle of a line, and its places count from there.
    at = start + min(max(line.find(place.text), 0) + place.column - 1, len(line))
    return Span(place.path, at, min(at + max(place.width, 1), start + len(line)))


def _line_start(text: str, line: int) -> int:
    return len(text) - len(text.split("\n", max(line - 1, 0))[-1])


def _shared_inputs(snapshot: Snapshot) -> list[object]:
    """What any node may read when it runs, though its parse did not."""
    project, macros = snapshot.session.project, snapshot.session.registry.by_name.values()
    return [project.settings_texts(), project.target, [macro.definition for each in macros for macro in each]]

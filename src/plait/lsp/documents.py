"""Between the protocol's addresses and positions, and a workspace's paths and offsets."""

import os
from collections.abc import Callable

from lsprotocol import types
from pygls.uris import from_fs_path

from plait.diagnostics import Diagnostic, Place
from plait.editor.snapshot import span_in
from plait.editor.workspace import Workspace
from plait.files.changes import Change, Span
from plait.files.text import text_if_readable
from plait.project.package import PROJECT_FILE

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def project_folder(path: str) -> str | None:
    """Of the project that a file belongs to. An installed package's files belong to the project around it."""
    folder = os.path.dirname(path)
    is_installed = os.path.basename(os.path.dirname(folder)) == "dbt_packages"
    if os.path.isfile(os.path.join(folder, PROJECT_FILE)) and not is_installed:
        return folder
    return None if folder == path else project_folder(folder)


class Documents:
    """`width` counts a text in the units that the client has chosen, which are UTF-16's unless it says otherwise."""

    def __init__(self, workspace: Workspace, width: Callable[[str], int]) -> None:
        self.workspace = workspace
        self.uris: dict[str, str] = {}  # As the client spells them.
        self.versions: dict[str, int] = {}
        self.published: dict[str, list[Diagnostic]] = {}
        self._width = width

    def text(self, path: str) -> str:
        if path in self.workspace.open_texts:
            return self.workspace.open_texts[path]
        return text_if_readable(self.workspace.folder, path)

    def uri(self, path: str) -> str:
        return self.uris.get(path) or from_fs_path(os.path.normpath(os.path.join(self.workspace.folder, path))) or path

    def offset(self, path: str, position: types.Position) -> int:
        text = self.text(path)
        rest = text.split("\n", position.line)[-1]
        line = rest.partition("\n")[0][: position.character]
        while self._width(line) > position.character:
            line = line[:-1]
        return len(text) - len(rest) + len(line)

    def range(self, span: Span) -> types.Range:
        text = self.text(span.path)
        start, end = (
            types.Position(text.count("\n", 0, offset), self._width(text[text.rfind("\n", 0, offset) + 1 : offset]))
            for offset in (span.start, span.end)
        )
        return types.Range(start, end)

    def location(self, span: Span) -> types.Location:
        return types.Location(self.uri(span.path), self.range(span))

    def diagnostic(self, found: Diagnostic, path: str) -> types.Diagnostic:
        """As it shows in one of the files that it passes through."""
        places = places_of(found)
        here = next(place for place in places if place.path == path)
        located = {place: self.location(span_in(self.text(place.path), place)) for place in places}
        related = [
            types.DiagnosticRelatedInformation(located[place], "Called from here" if at else "It goes wrong here")
            for at, place in enumerate(places)
            if place != here
        ]
        message = self.workspace.scrub(f"{found.message}\n{found.hint}".strip())
        return types.Diagnostic(
            located[here].range,
            message,
            _SEVERITIES[found.severity],
            found.code,
            source="plait",
            related_information=related,
        )

    def edit(self, change: Change) -> types.WorkspaceEdit:
        steps: list[types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile] = []
        for path in change.files:
            edits = [types.TextEdit(self.range(span), text) for span, text in change.edits_in(path)]
            if path in change.created:
                steps.append(types.CreateFile(uri=self.uri(path)))
                edits = [types.TextEdit(self.range(Span(path, 0, 0)), change.created[path])]
            if edits:
                document = types.OptionalVersionedTextDocumentIdentifier(
                    uri=self.uri(path), version=self.versions.get(path)
                )
                steps.append(types.TextDocumentEdit(document, edits))
        steps += [types.RenameFile(old_uri=self.uri(old), new_uri=self.uri(new)) for old, new in change.moves.items()]
        return types.WorkspaceEdit(document_changes=steps)


def places_of(found: Diagnostic) -> list[Place]:
    return [found.place or Place(PROJECT_FILE, 1), *found.stack]

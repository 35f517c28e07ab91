"""The server's state: the projects that have open files, and their diagnostics as the files change.

All reading happens on the main thread, where a timer can stop a runaway template.
"""

import asyncio
import gc
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

from lsprotocol import types
from msgspec import Struct
from pygls.exceptions import JsonRpcException, JsonRpcInternalError
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from plait.api.collection import resume_collection
from plait.api.folder import ProjectFolder
from plait.api.workbench import saved_files
from plait.diagnostics import Diagnostic, PlaitError
from plait.editor.workspace import Workspace
from plait.lsp.documents import Documents, places_of, project_folder
from plait.project.package import PROJECT_FILE
from plait.version import __version__

SECONDS_AFTER_A_KEY = 0.015  # The request for a completion comes right after its edit, and should not wait for a parse.
# Each edit leaves some garbage in cycles, which outlives a young collection. Python would seek it once in thousands.
EDITS_BETWEEN_COLLECTIONS = 50


class Cursor(Struct):
    documents: Documents
    workspace: Workspace
    path: str
    offset: int


class Server(LanguageServer):
    def __init__(self, options: dict[str, Any]) -> None:
        # pygls would count form feeds as line ends in a partial change.
        super().__init__("plait", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.options = options
        self.scratch = TemporaryDirectory(prefix="plait-lsp-")
        self.is_initialized = threading.Event()
        self.stopped = threading.Event()
        self.after_refresh: dict[str, Callable[[], None]] = {}  # By a document's URI: what keeps a view of it live.
        self._projects: dict[str, Documents] = {}
        self._workspace_in = cache(lambda folder: Workspace(folder, self.options))
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._refreshes = 0

    def parse_ahead(self) -> None:
        """The project in the editor's own folder, if there is one."""
        root = self.workspace.root_path
        if root and (folder := project_folder(os.path.join(root, PROJECT_FILE))):
            self._workspace_in(folder).parse_ahead()

    def find(self, uri: str) -> tuple[Documents, str] | None:
        """None for a file outside any project."""
        path = to_fs_path(uri)
        folder = project_folder(path) if path else None
        if path is None or folder is None:
            return None
        if folder not in self._projects:
            documents = Documents(self._workspace_in(folder), self.workspace.position_codec.client_num_units)
            self._projects[folder] = documents
            threading.Thread(target=self._watch, args=(documents, asyncio.get_running_loop()), daemon=True).start()
        return self._projects[folder], os.path.relpath(path, folder)

    @contextmanager
    def at(self, uri: str, position: types.Position) -> Iterator[Cursor]:
        """Plait's errors become the request's."""
        found = self.find(uri)
        if found is None:
            raise failed("This file is not in a dbt project.")
        documents, path = found
        try:
            with documents.workspace.working():
                yield Cursor(documents, documents.workspace, path, documents.offset(path, position))
        except PlaitError as fault:
            raise failed(documents.workspace.scrub(str(fault))) from None

    def set_text(self, uri: str, text: str | None, version: int | None = None) -> None:
        if found := self.find(uri):
            documents, path = found
            documents.workspace.set_text(path, text)
            if version is None:
                documents.versions.pop(path, None)
                self.after_refresh.pop(uri, None)
            else:
                documents.uris[path], documents.versions[path] = uri, version
            self._refresh_soon(documents)

    def _watch(self, documents: Documents, loop: asyncio.AbstractEventLoop) -> None:
        folder = ProjectFolder(documents.workspace.folder, **self.options)
        while not self.stopped.is_set():
            with suppress(PlaitError, RuntimeError):  # Its settings may be broken for now, or the loop has ended.
                for saved in saved_files(folder, "compile", {}, self.stopped):
                    loop.call_soon_threadsafe(self._note_saved, documents, saved)
            self.stopped.wait(2)

    def _note_saved(self, documents: Documents, saved: set[str]) -> None:
        documents.workspace.note_saved_files(data_too=any(path.lower().endswith(".csv") for path in saved))
        self._refresh_soon(documents)

    def _refresh_soon(self, documents: Documents) -> None:
        if timer := self._timers.get(documents.workspace.folder):
            timer.cancel()
        loop = asyncio.get_running_loop()
        self._timers[documents.workspace.folder] = loop.call_later(SECONDS_AFTER_A_KEY, self._refresh, documents)

    def _refresh(self, documents: Documents) -> None:
        if self.stopped.is_set():  # Nobody is left to tell.
            return
        with documents.workspace.working():
            self._publish(documents, documents.workspace.problems())
        resume_collection()
        for update in list(self.after_refresh.values()):
            with suppress(JsonRpcException):
                update()
        self._refreshes += 1
        if self._refreshes % EDITS_BETWEEN_COLLECTIONS == 0:
            gc.collect()

    def _publish(self, documents: Documents, problems: list[Diagnostic]) -> None:
        """A fault in a macro shows there, and in the model that calls it."""
        by_path: dict[str, list[Diagnostic]] = {path: [] for path in documents.versions}
        for found in problems:
            places = places_of(found)
            for path in {places[0].path, places[-1].path}:
                by_path.setdefault(path, []).append(found)
        before, documents.published = documents.published, by_path
        for path in by_path.keys() | before.keys():
            if path in documents.versions or by_path.get(path) != before.get(path):
                shown = [documents.diagnostic(found, path) for found in by_path.get(path, ())]
                version = documents.versions.get(path)
                self.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(documents.uri(path), shown, version)
                )

    def report_server_error(self, error: Exception, source: Any) -> None:
        """A refused request has had its answer, and needs no second message. A failure to send would fail again."""
        if not isinstance(error, JsonRpcException) and source is not JsonRpcInternalError:
            super().report_server_error(error, source)

    def tell(self, text: str) -> None:
        self.window_show_message(types.ShowMessageParams(types.MessageType.Info, text))


def failed(message: str) -> JsonRpcException:
    return JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value)

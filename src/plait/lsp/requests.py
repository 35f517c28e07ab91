"""The protocol's requests and notifications."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.io_ import StdoutWriter, run

from plait.editor import completion, extraction, navigation, renaming, warehouse
from plait.editor.fixes import fixes
from plait.editor.hover import hover
from plait.files.paths import is_yaml
from plait.lsp import commands
from plait.lsp.server import Cursor, Server

_KINDS = {
    "model": types.CompletionItemKind.Class,
    "source": types.CompletionItemKind.Interface,
    "macro": types.CompletionItemKind.Function,
    "var": types.CompletionItemKind.Variable,
    "doc": types.CompletionItemKind.Text,
    "config": types.CompletionItemKind.Property,
    "column": types.CompletionItemKind.Field,
    "table": types.CompletionItemKind.Struct,
    "package": types.CompletionItemKind.Module,
}


def serve(options: dict[str, Any]) -> None:
    """On standard input and output, until the client leaves."""
    server = Server(options)
    for method, (handler, settings) in _HANDLERS.items():
        server.feature(method, settings)(handler)
    for name, command in commands.COMMANDS.items():
        server.command(name)(command)
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_unexpected)
    # The protocol gets a line of its own, so that nothing that a library prints can corrupt it.
    line = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        with suppress(SystemExit):
            # A parse can fork workers only while there is one thread, and `start_io` reads on a second.
            server.protocol.set_writer(StdoutWriter(line))
            run(server.is_initialized, sys.stdin.buffer, server.protocol)
            if server.is_initialized.is_set():
                server.parse_ahead()
            server.start_io(stdout=line)
    finally:
        server.stopped.set()
        server.scratch.cleanup()


def _is_unexpected(record: logging.LogRecord) -> bool:
    """A refused request has had its answer, and needs no traceback in the editor's log."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))


def _initialize(ls: Server, params: types.InitializeParams) -> None:
    given = params.initialization_options if isinstance(params.initialization_options, dict) else {}
    ls.options |= {key: given[key] for key in ("target", "profile", "profiles_dir", "vars") if given.get(key)}
    ls.is_initialized.set()


def _shutdown(ls: Server, params: None) -> None:
    ls.stopped.set()


def _opened(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    ls.set_text(params.text_document.uri, params.text_document.text, params.text_document.version)


def _changed(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    ls.set_text(params.text_document.uri, params.content_changes[-1].text, params.text_document.version)


def _closed(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.set_text(params.text_document.uri, None)


def _quietly(answer: Callable[[Cursor, Any], Any]) -> Callable[[Server, Any], Any]:
    """For what an editor asks unbidden. A project that cannot be read has said so in its diagnostics."""

    def handler(ls: Server, params: Any) -> Any:
        try:
            with ls.at(params.text_document.uri, getattr(params, "position", None) or params.range.start) as cursor:
                return answer(cursor, params)
        except JsonRpcException:
            return None

    return handler


def _definition(at: Cursor, params: types.DefinitionParams) -> list[types.Location]:
    return [at.documents.location(span) for span in navigation.definitions(at.workspace.current(), at.path, at.offset)]


def _references(at: Cursor, params: types.ReferenceParams) -> list[types.Location]:
    whole = params.context.include_declaration
    spans = navigation.references(at.workspace.current(), at.path, at.offset, with_definitions=whole)
    return [at.documents.location(span) for span in spans]


def _hover(at: Cursor, params: types.HoverParams) -> types.Hover | None:
    text = hover(at.workspace.current(), at.path, at.offset)
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None


def _completion(at: Cursor, params: types.CompletionParams) -> types.CompletionList:
    found, is_cut = completion.complete(at.workspace.latest(), at.path, at.documents.text(at.path), at.offset)
    items = [types.CompletionItem(each.text, kind=_KINDS[each.kind], detail=each.detail or None) for each in found]
    return types.CompletionList(is_incomplete=is_cut, items=items)


def _signature(at: Cursor, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    found = completion.signature(at.workspace.latest(), at.path, at.documents.text(at.path), at.offset)
    if found is None:
        return None
    parameters = [types.ParameterInformation(name) for name in found.parameters]
    return types.SignatureHelp(
        [types.SignatureInformation(found.label, found.description, parameters)], 0, found.active
    )


def _prepare_rename(at: Cursor, params: types.PrepareRenameParams) -> types.Range | None:
    span = renaming.renamed_span(at.workspace.current(), at.path, at.offset)
    return at.documents.range(span) if span else None


def _rename(ls: Server, params: types.RenameParams) -> types.WorkspaceEdit:
    with ls.at(params.text_document.uri, params.position) as at:
        change = renaming.rename_at(at.workspace, at.path, at.offset, params.new_name)
    if change.notes:
        ls.tell("\n".join(change.notes))
    return at.documents.edit(change)


def _actions(at: Cursor, params: types.CodeActionParams) -> list[types.CodeAction]:
    return [*_quick_fixes(at, params.range), *_commands(at, params.text_document.uri, params.range)]


def _quick_fixes(at: Cursor, selected: types.Range) -> Iterator[types.CodeAction]:
    documents = at.documents
    for found in documents.published.get(at.path, ()):
        shown = documents.diagnostic(found, at.path)
        overlaps = shown.range.start.line <= selected.end.line and shown.range.end.line >= selected.start.line
        if overlaps and found.place and found.place.path == at.path:
            for title, change in fixes(documents.text(at.path), found).items():
                yield types.CodeAction(title, types.CodeActionKind.QuickFix, [shown], edit=documents.edit(change))


def _commands(at: Cursor, uri: str, selected: types.Range) -> Iterator[types.CodeAction]:
    snapshot, text, start, end = at.workspace.latest(), at.documents.text(at.path), selected.start, selected.end
    where = commands.Where(uri, start.line, start.character, end.line, end.character, show=True)

    def action(name: str, title: str, kind: types.CodeActionKind = types.CodeActionKind.Source) -> types.CodeAction:
        return types.CodeAction(title, kind, command=types.Command(title=title, command=name, arguments=[where]))

    if not is_yaml(at.path) and snapshot.nodes_in(at.path):
        expression = text[at.offset : at.documents.offset(at.path, end)]
        if expression and extraction.columns_in(snapshot, expression) is not None:
            yield action(
                "plait.extractMacro", "Make this a macro, at every place", types.CodeActionKind.RefactorExtract
            )
        if extraction.list_at(text, at.offset):
            yield action(
                "plait.extractVar", "Make this list a var, at every place", types.CodeActionKind.RefactorExtract
            )
        yield action("plait.compiled", "Show the compiled SQL")
        cte = warehouse.cte_at(snapshot, at.path, at.offset)
        yield action("plait.preview", f"Preview the rows of {cte or 'this model'}")
    yield action("plait.test", "Run the tests here")


_HANDLERS: dict[str, tuple[Callable[[Server, Any], Any], Any]] = {
    types.INITIALIZE: (_initialize, None),
    types.SHUTDOWN: (_shutdown, None),
    types.TEXT_DOCUMENT_DID_OPEN: (_opened, None),
    types.TEXT_DOCUMENT_DID_CHANGE: (_changed, None),
    types.TEXT_DOCUMENT_DID_CLOSE: (_closed, None),
    types.TEXT_DOCUMENT_DEFINITION: (_quietly(_definition), None),
    types.TEXT_DOCUMENT_REFERENCES: (_quietly(_references), None),
    types.TEXT_DOCUMENT_HOVER: (_quietly(_hover), None),
    types.TEXT_DOCUMENT_COMPLETION: (
        _quietly(_completion),
        types.CompletionOptions(trigger_characters=[".", "'", '"']),
    ),
    types.TEXT_DOCUMENT_SIGNATURE_HELP: (
        _quietly(_signature),
        types.SignatureHelpOptions(trigger_characters=["(", ","]),
    ),
    types.TEXT_DOCUMENT_PREPARE_RENAME: (_quietly(_prepare_rename), None),
    types.TEXT_DOCUMENT_RENAME: (_rename, None),
    types.TEXT_DOCUMENT_CODE_ACTION: (_quietly(_actions), None),
}

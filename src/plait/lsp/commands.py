"""The server's commands. Each takes one `Where`, and those that give a text can have the editor open it."""

import asyncio
import os
from collections.abc import Callable
from typing import Any, TypeVar

import attrs
from lsprotocol import types
from pygls.uris import from_fs_path

from plait.diagnostics import PlaitError, error
from plait.editor import extraction, warehouse
from plait.files.atomic import write_whole
from plait.files.changes import Change, Span
from plait.lsp.server import Cursor, Server, failed
from plait.manifest.nodes import Node
from plait.run.text_table import table

T = TypeVar("T")


@attrs.define
class Where:
    uri: str
    line: int = 0
    character: int = 0
    end_line: int = 0
    end_character: int = 0
    show: bool = False

    @property
    def position(self) -> types.Position:
        return types.Position(self.line, self.character)


def compiled(ls: Server, where: Where) -> str:
    """Once it is shown, it follows each edit."""

    def text() -> str:
        with ls.at(where.uri, where.position) as at:
            query = at.workspace.current().analyzer.queries_of(_node(at))[0]
            if query.rendered.problems:
                raise PlaitError(*query.rendered.problems)
            uncertain = query.rendered.uncertain
            return at.workspace.scrub(f"-- A build may differ: this is {uncertain}.\n" * bool(uncertain) + query.sql)

    if where.show:
        ls.after_refresh[where.uri] = lambda: write_whole(_view_path(ls, where, "compiled.sql"), text().encode())
    return _shown(ls, where, "compiled.sql", text())


async def preview(ls: Server, where: Where) -> str:
    with ls.at(where.uri, where.position) as at:
        snapshot, node = at.workspace.current(), _node(at)
        cte = warehouse.cte_at(snapshot, at.path, at.offset)
    rows = await _in_thread(ls, at, lambda job: job.preview(node, cte, snapshot))
    return _shown(ls, where, "rows.txt", at.workspace.scrub(table(rows.columns, rows.rows)))


async def test(ls: Server, where: Where) -> str:
    with ls.at(where.uri, where.position) as at:
        tests = warehouse.tests_at(at.workspace.current(), at.path, at.offset)
        if not tests:
            raise error("nothing-to-do", "There are no tests here.")
    results = await _in_thread(ls, at, lambda job: job.test(tests))
    lines = [f"{each.status.upper()} {each.node.name}\n{each.message or ''}".strip() for each in results]
    return _shown(ls, where, "tests.txt", "\n".join(lines))


async def extract_macro(ls: Server, where: Where) -> None:
    with ls.at(where.uri, where.position) as at:
        end = at.documents.offset(at.path, types.Position(where.end_line, where.end_character))
        change = extraction.extract_macro(at.workspace, Span(at.path, at.offset, end))
    await _apply(ls, at, change)


async def extract_var(ls: Server, where: Where) -> None:
    with ls.at(where.uri, where.position) as at:
        change = extraction.extract_var(at.workspace, at.path, at.offset)
    await _apply(ls, at, change)


def _node(at: Cursor) -> Node:
    found = at.workspace.current().template_at(at.path, at.offset)
    if found is None:
        raise error("unknown-node", f"{at.path} holds no query that is enabled.")
    return found[0]


async def _in_thread(ls: Server, at: Cursor, work: Callable[[warehouse.Job], T]) -> T:
    job = warehouse.Job(at.workspace, ls.scratch.name)
    running = asyncio.ensure_future(asyncio.to_thread(work, job))

    def cancel() -> None:
        """Again and again, since an engine forgets a cancel that comes just before its query."""
        if not running.done():
            job.cancel()
            running.get_loop().call_later(0.1, cancel)

    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        cancel()
        raise
    except PlaitError as fault:
        raise failed(str(fault)) from None


async def _apply(ls: Server, at: Cursor, change: Change) -> None:
    await ls.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(at.documents.edit(change)))


def _view_path(ls: Server, where: Where, ending: str) -> str:
    return os.path.join(ls.scratch.name, f"{os.path.splitext(os.path.basename(where.uri))[0]}.{ending}")


def _shown(ls: Server, where: Where, ending: str, text: str) -> str:
    if where.show:
        write_whole(path := _view_path(ls, where, ending), text.encode())
        window = ls.client_capabilities.window
        if window and window.show_document and window.show_document.support:
            ls.window_show_document(types.ShowDocumentParams(from_fs_path(path) or path, take_focus=False))
        else:
            ls.tell(f"Written to {path}")
    return text


COMMANDS: dict[str, Callable[[Server, Where], Any]] = {
    "plait.compiled": compiled,
    "plait.preview": preview,
    "plait.test": test,
    "plait.extractMacro": extract_macro,
    "plait.extractVar": extract_var,
}

"""While `compile` works from the first node on, other cores render from the last.

A worker hands in only what no order of rendering could change. It leaves a template to the caller as soon as that asks
the warehouse, reads `graph`, logs, warns or fails, or if it changes what templates share.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, NoReturn

from msgspec import Struct, msgpack

from plait.compile.compiler import Compiler, Rendering
from plait.context.context import Context
from plait.context.output import OutputSink
from plait.context.session import Session
from plait.context.var_copies import VarCopies
from plait.diagnostics import PlaitError
from plait.manifest.nodes import Node
from plait.parse.workers import Workers
from plait.templating.guards.watchdog import watchdog

NODES_WORTH_A_PROCESS = 200
NODES_IN_A_BATCH = 16


class _NeedsTheCaller(BaseException):
    """No handler of errors, in a template or around one, may take it for its own."""


def _give_up(*_: object, **__: object) -> NoReturn:
    raise _NeedsTheCaller


class _NoOutput(OutputSink):
    warn = write = _give_up


class _NoAccess:
    """Has only what `guard` uses when nothing is asked."""

    __getattr__ = _give_up

    def recording(self) -> AbstractContextManager[list[Any]]:
        return nullcontext([])

    def answering(self, responder: object) -> AbstractContextManager[None]:
        return nullcontext()


class _Isolated(Session):
    access: Any = _NoAccess()
    graph: Any = property(_give_up)

    def __init__(self, session: Session) -> None:
        vars(self).update(vars(session), output=_NoOutput(session.flags, _give_up))


class _Report(Struct, array_like=True, gc=False):
    unique_id: str
    sql: str
    ephemerals: list[str]
    reads_command: bool
    reads_changeable_var: bool


@contextmanager
def rendering_ahead(compiler: Compiler, nodes: list[Node]) -> Iterator[None]:
    """For a command that needs only the nodes' text, and not the contexts that rendering leaves."""
    session = compiler.session
    nodes = [node for node in nodes if node.resource_type != "seed"]
    batches = [nodes[start : start + NODES_IN_A_BATCH] for start in range(0, len(nodes), NODES_IN_A_BATCH)]
    reports: dict[str, _Report] = {}
    missed: set[str] = set()
    lock, at_first = threading.Lock(), _shared(session)

    def take(node: Node) -> Rendering | None:
        with lock:
            for _, content in () if node.unique_id in reports else list(workers.results()):
                arrived = {each.unique_id: each for each in msgpack.decode(content, type=list[_Report])}
                reports.update(arrived)
                if arrived and missed.issuperset(arrived):  # They have reached the caller's part.
                    workers.stop()
            if (report := reports.get(node.unique_id)) is None:
                missed.add(node.unique_id)
        if not report or _shared(session) != at_first:
            return None
        if report.reads_changeable_var and session.var_copies.have_changed():
            return None
        ephemerals = [session.manifest.nodes[key] for key in report.ephemerals]
        return Rendering(report.sql, ephemerals, [], None, {}, report.reads_command)

    with Workers() as workers:
        wanted = len(nodes) // NODES_WORTH_A_PROCESS
        workers.start(wanted, len(batches), lambda at: _report(session, batches[at], at_first))
        compiler.ahead = take
        try:
            yield
        finally:
            compiler.ahead = None


def _report(original: Session, nodes: list[Node], at_first: str) -> bytes:
    session, reports = _Isolated(original), []
    compiler = Compiler(session)
    with watchdog():
        for node in nodes:
            copies = session.var_copies = VarCopies()
            with suppress(_NeedsTheCaller, PlaitError):
                made = compiler.recorded(context := Context(session, node), {})
                if "thread_id" not in context and _shared(session) == at_first and not copies.have_changed():
                    ephemerals = [each.unique_id for each in made.ephemerals]
                    reports.append(_Report(node.unique_id, made.sql, ephemerals, made.reads_command, copies.were_read))
    return msgpack.encode(reports)


def _shared(session: Session) -> str:
    """What every template gets as it is, and not as a copy."""
    return repr((session.flags.vars, session.dialect.column.TYPE_LABELS))

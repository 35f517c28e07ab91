"""`--reuse`: skip a node only when running it would change nothing.

A record says "this SQL and config, on inputs with these markers, gave a relation with this marker". That stays
true whoever has run what since, so a stale, lost or shared record can cost a rebuild but cannot give a wrong table.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name

from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import error
from plait.run.reuse.decisions import Reuse
from plait.run.task import Runner


@contextmanager
def reusing(session: Session, runner: Runner) -> Iterator[Reuse]:
    """Its `run` skips what is current and hands the rest to `runner`. The record is saved at the end."""
    if not session.engine.change_tracker:
        message = f"--reuse cannot tell whether a table on {session.dialect.name} has changed."
        raise error("unsupported", message, hint="Leave it out. `--select state:modified+` builds what was edited.")
    reuse = Reuse(session, resolve_name(session.engine.change_tracker)(Context(session, None)), runner)
    with session.output.overheard(reuse.on_event):
        yield reuse
    reuse.finish()

"""What a diff would read, on an engine that bills by the byte."""

from collections.abc import Callable, Iterable

from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import PlaitError, error
from plait.diff.comparison import comparer_for
from plait.diff.report import Diff, Settings

_UNITS = (("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10))


def estimate(
    session: Session, diff: Diff, queries: Iterable[Callable[[], str]], settings: Settings, meaning: str
) -> None:
    """Say it before anything runs, and note it in the diff. `meaning` has a place for the amount."""
    comparer = comparer_for(Context(session))
    if not comparer.can_estimate:
        if settings.estimate_only:
            raise error("bad-option", f"A {session.dialect.name} target gives no estimate of what a query reads.")
        return
    total = unknown = 0
    for query in queries:
        try:
            total += comparer.bytes_read(query())
        except PlaitError:  # Such as a query of a column that is not stored yet.
            unknown += 1
    session.access.release()
    amount = next((f"{total / 2**bits:.1f} {unit}" for unit, bits in _UNITS if total >= 2**bits), f"{total} bytes")
    rest = f" {unknown} of the queries could not be estimated." if unknown else ""
    diff.estimated_bytes, diff.was_run = total, not settings.estimate_only
    diff.notes.append(f"Estimate: {meaning.format(amount)}{rest}")
    if not settings.estimate_only:
        session.output.log(diff.notes[-1])

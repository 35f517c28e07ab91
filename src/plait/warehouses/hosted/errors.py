"""Errors cross between Plait and an adapter in both directions, and each side must get its own kind."""

import re

from dbt.adapters.exceptions import FailedToConnectError
from dbt_common.exceptions import CompilationError, DbtBaseException, DbtDatabaseError

from plait.diagnostics import PlaitError, error
from plait.warehouses.engine import WarehouseError
from plait.warehouses.results import line_start

_PAIRED = "paired_error"
# A line and a column, and the number of a line's first column.
_POSITIONS = (
    (re.compile(r"\bline (\d+):(\d+)|at \[(\d+):(\d+)\]|\(line (\d+), col (\d+)\)"), 1),
    (re.compile(r"\bline (\d+)(?:,? pos| at position) (\d+)"), 0),
)
_EXCERPT = re.compile(r"^(LINE (\d+): .*)\n( *)\^", re.MULTILINE)


def for_adapter(problem: PlaitError) -> Exception:
    """An adapter may catch what a macro raises, such as the error for a schema that does not exist."""
    theirs: Exception = vars(problem).get(_PAIRED) or CompilationError(problem.diagnostics[0].message)
    vars(theirs)[_PAIRED] = problem
    return theirs


def for_plait(problem: Exception, type: str, sql: str = "", sent: str = "") -> PlaitError:
    """`sql` is the statement that Plait asked for, if any, and `sent` what the adapter last made of one."""
    message = str(getattr(problem, "msg", problem)).strip()
    for link in (problem, problem.__cause__, problem.__context__):
        ours = link if isinstance(link, PlaitError) else link and vars(link).get(_PAIRED)
        if isinstance(ours, PlaitError) and (link is problem or ours.diagnostics[0].message in message):
            return ours
    if isinstance(problem, FailedToConnectError):
        ours = WarehouseError(f"Cannot connect: {message}")
    elif sql or isinstance(problem, DbtDatabaseError):
        ours = WarehouseError(message, sql or sent, _position(message, sent or sql, sql or sent))
    else:
        kind = "" if isinstance(problem, DbtBaseException) else f"{problem.__class__.__name__}: "
        ours = error("adapter", f"dbt-{type} says: {kind}{message}")
    vars(ours)[_PAIRED] = problem
    return ours


def _position(message: str, sent: str, sql: str) -> int | None:
    """The adapter may have added a comment to the statement, or split it, so the spot is found again by its text."""
    if (offset := _offset(message, sent)) is None:
        return None
    for width in (2000, 200, 20):
        if sql.count(after := sent[offset : offset + width]) == 1:
            return sql.index(after)
        if sql.count(before := sent[max(0, offset - width) : offset]) == 1:
            return sql.index(before) + len(before)
    return None


def _offset(message: str, sent: str) -> int | None:
    lines = sent.split("\n")
    if (excerpt := _EXCERPT.search(message)) and (line := int(excerpt[2])) <= len(lines):
        column = lines[line - 1].find(excerpt[1][len(excerpt[3]) :].removesuffix("..."))
    elif found := next(((each, first) for pattern, first in _POSITIONS if (each := pattern.search(message))), None):
        line, column = map(int, filter(None, found[0].groups()))
        column -= found[1]
    else:
        return None
    return line_start(sent, line) + column if column >= 0 else None

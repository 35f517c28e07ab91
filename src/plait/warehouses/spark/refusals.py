"""Spark's exceptions, cut down to what a user can act on, with the place in the statement that they name."""

import re

from plait.warehouses.results import Mistake, WarehouseError, line_start

MISTAKES: dict[Mistake, str] = {
    "": r"\[INSUFFICIENT_PERMISSIONS|\[PATH_NOT_FOUND",
    "syntax": r"\[PARSE_",
    "no-table": r"\[(?:TABLE_OR_VIEW|SCHEMA)_NOT_FOUND",
    "no-function": r"\[UNRESOLV(?:ED_ROUTINE|ABLE_TABLE_VALUED_FUNCTION)",
    "grouping": r"\[MISSING_(?:AGGREGATION|GROUP_BY)",
    "invalid": r"SQLSTATE: (?:42|0A)|\[(?:UNRESOLVED_|DATATYPE_MISMATCH|AMBIGUOUS_|WRONG_NUM_ARGS|NUM_COLUMNS_)",
}
# After the message come the plan, the statement again, or a stack trace.
_TRAILER = re.compile(r"\n+(?:JVM stacktrace|== SQL|Driver stacktrace|\s+at \S+\()|(?<=;)\n(?=['A-Z])")
_WRAPPERS = re.compile(
    r"\A(?:An error occurred while calling [^\n]*\n: |\(?(?:[a-z]\w*\.)+\w+(?:Exception|Error)[:)] )+"
)
_CAUSE = re.compile(r"^Caused by: [\w.$]+: (.+)", re.MULTILINE)
# Each with the number of a line's first character. A place "of VIEW" is in another text, and is not among these.
_PLACES = (
    (re.compile(r"== SQL ?\(line (\d+), position (\d+)\) =="), 1),
    (re.compile(r"[;(] ?line (\d+),? pos (\d+)"), 0),
)


def refusal(problem: Exception, sql: str, offset: int = 0) -> WarehouseError:
    """`offset` is where in `sql` the statement that failed starts."""
    text = _WRAPPERS.sub("", str(problem).strip())
    message = _TRAILER.split(text, maxsplit=1)[0].rstrip(";")
    # A write that fails says only so, and leaves the reason to its cause.
    if message.startswith(("[TASK_WRITE_FAILED]", "Job aborted")) and (causes := _CAUSE.findall(text)):
        message += f"\n{causes[-1]}"
    position = _position(sql[offset:], text)
    # The numbers count from the start of the whole statement, and not of the model's file.
    message = re.sub(r"; line \d+ pos \d+| ?\(line \d+, pos \d+\)", "", message)
    return WarehouseError(message, sql, None if position is None else offset + position)


def _position(statement: str, text: str) -> int | None:
    for pattern, first in _PLACES:
        if found := pattern.search(text):
            return line_start(statement, int(found[1])) + int(found[2]) - first
    return None

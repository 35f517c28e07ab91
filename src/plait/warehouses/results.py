"""What a statement gives: its rows and response, or the warehouse's refusal."""

from typing import Any, Literal

from msgspec import Struct

from plait.diagnostics import Diagnostic, PlaitError

# What is wrong with a query that was only described. Empty if it may not be the query's fault, as with a lost right.
Mistake = Literal["", "syntax", "no-table", "no-function", "grouping", "invalid"]
NOT_LOCAL = "not-local"


class Result(Struct, kw_only=True):
    columns: list[tuple[str, str]] = []  # Name, and the engine's name for the type.
    rows: list[tuple[Any, ...]] = []
    table: Any = None  # The rows as an agate table, if the client has made one already.
    message: str = "OK"
    code: str | None = None  # The message without its counts, such as INSERT.
    rows_affected: int | None = None
    extras: dict[str, Any] = {}  # More keys for `adapter_response`, such as `bytes_billed`.
    note: str = ""  # A line for the user, such as a link to the job.


class WarehouseError(PlaitError):
    """The warehouse refused a statement. `position` (an offset in `sql`) or `name` says which text, where it told."""

    _code = "warehouse"

    def __init__(self, message: str, sql: str = "", position: int | None = None, name: str | None = None) -> None:
        super().__init__(Diagnostic(self._code, message))
        self.message = message
        self.sql = sql
        self.position = position
        self.name = name
        self.kind: Mistake = ""


class NotLocal(WarehouseError):
    """Under `test --local`: only the real warehouse can say what this gives, so the test counts as not run."""

    _code = NOT_LOCAL


def line_start(sql: str, line: int) -> int:
    """The offset of a line that a warehouse's message counts from one."""
    return sum(len(text) + 1 for text in sql.split("\n")[: line - 1])

"""An error of psycopg 2 or 3 as a refusal, with its place in the statement and its kind."""

from typing import Any

from plait.warehouses.results import Mistake, WarehouseError

# By SQLSTATE, or by its class.
_MISTAKES: dict[str, Mistake] = {"42601": "syntax", "42P01": "no-table", "3F000": "no-table", "42803": "grouping"}
_MISTAKES |= {"42883": "no-function", "42704": "no-function", "42501": "", "42": "invalid", "22": "invalid"}
_MISTAKES |= {"0A": "invalid", "54": "invalid"}


def refusal(problem: Any, sql: str) -> WarehouseError:
    found = problem.diag
    lines = [found.message_primary or str(problem).strip()]
    notes = {"DETAIL": found.message_detail, "HINT": found.message_hint, "CONTEXT": found.context}
    lines += [f"{label}: {note}" for label, note in notes.items() if note]
    position = int(found.statement_position) - 1 if found.statement_position else None
    refused = WarehouseError("\n".join(lines), sql, position, found.column_name)
    state = found.sqlstate or ""
    # 42601 also stands for mistakes that only the analysis finds, such as a union's unequal sides.
    is_analysed = state == "42601" and (found.source_file or "").partition(".")[0] not in ("scan", "gram")
    refused.kind = "invalid" if is_analysed else _MISTAKES.get(state, _MISTAKES.get(state[:2], ""))
    return refused

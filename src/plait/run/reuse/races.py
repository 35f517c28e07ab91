"""An input that changes during a run may be read in another state than was measured. That build gets no record.

Measuring again at the end finds all that leaves a trace. On some engines rows that came and went leave none, so there
the statement that reads a table also counts its rows, and both see the same moment.
"""

import re

from plait.diagnostics import PlaitError
from plait.run.results import NodeResult
from plait.run.reuse.inputs import Inputs, State
from plait.run.reuse.markers import Markers
from plait.run.reuse.records import UNRECORDED, Record
from plait.run.task import Runner, Task
from plait.warehouses.changes import ROWS_CHANGED, ChangeTracker
from plait.warehouses.statements import split_statements


def run_checked(task: Task, runner: Runner, tracker: ChangeTracker, record: Record) -> NodeResult:
    """Run the node with its `checks`. If one fails, that happens before any work, and the node runs without them."""
    is_test, access = task.node.resource_type == "test", task.session.access
    outcomes: list[bool] = []  # For each statement, whether it holds the checks.

    def with_checks(sql: str) -> str:
        if all(check in sql for check in task.checks):  # The query that tests share.
            checked = sql
        elif is_test:
            first, *others = split_statements(sql, task.session.dialect)
            checked = "" if others or first.words[0] != "select" else tracker.checked(first.text, task.checks)
        else:
            query = str(task.compile().context["sql"]).strip()
            before, found, after = sql.partition(query)
            is_subquery = found and before.rstrip().endswith("(") and re.match(r"\s*\)", after)
            checked = before + tracker.checked(query, task.checks) + after if is_subquery else ""
        outcomes.append(bool(checked))
        return checked or sql

    if not task.checks:
        return runner(task)
    try:
        with access.rewriting(with_checks):
            result = runner(task)
    except PlaitError as problem:
        if ROWS_CHANGED not in problem.diagnostics[0].message:
            raise
        access.rollback()
        record.lapse = "one of its inputs changed during its last run"
        return runner(task)
    if outcomes and not any(outcomes):
        record.lapse = UNRECORDED
    return result


def void_outdated(held: list[tuple[Record, State]], markers: Markers, inputs: Inputs) -> None:
    markers.measure_again({key for _, state in held for key in state.stamps})
    markers.describe({key for record, _ in held for key, _ in record.inputs})
    for record, then in held:
        moved = (f"{key[2]} changed" for key, stamps in then.stamps.items() if stamps != markers.stamps(key))
        if reason := inputs.difference(record) or next(moved, ""):
            record.lapse = f"{reason} during its last run" if reason.endswith(" changed") else UNRECORDED

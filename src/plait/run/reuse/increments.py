"""Whether an incremental model's next run would change its table.

Unchanged inputs do not settle that: a model with no filter appends its rows again, and one may count up from its own.
"""

import re

from plait.compile.compiler import Compiled
from plait.diagnostics import PlaitError
from plait.manifest.nodes import Node
from plait.run.materializations import trials
from plait.run.results import NodeResult
from plait.run.reuse.markers import checksums
from plait.run.task import Task
from plait.warehouses.changes import ChangeTracker, Columns

_COLUMN_NAMES = re.compile(r'\s*(\w+|"[^"]+"|`[^`]+`)(\s*,\s*(\w+|"[^"]+"|`[^`]+`))*\s*')


def is_increment(compiled: Compiled | None) -> bool:
    if compiled is None or (context := compiled.context).node is None or context.node.materialized != "incremental":
        return False
    stored = context.session.access.find(context, context.builtin("this"))
    is_kept = stored is not None and stored.is_table and not context["should_full_refresh"]()
    return is_kept and not trials.has_only_trial_rows(context)


def _key(node: Node) -> str:
    key = node.config.get("unique_key") or ""
    return key if isinstance(key, str) else ", ".join(key)


def has_own_rules(node: Node) -> bool:
    """Whether its config holds SQL, which may read the clock or another table as it writes the increment."""
    has_sql = any(value and (name.startswith("merge_") or "predicates" in name) for name, value in node.config.items())
    return has_sql or not _COLUMN_NAMES.fullmatch(_key(node) or "none")


def wrote_nothing(result: NodeResult) -> bool:
    """The other strategies delete what they do not count."""
    is_counted = result.node.config.get("incremental_strategy") in (None, "append", "merge", "delete+insert")
    return is_counted and not has_own_rules(result.node) and result.adapter_response.get("rows_affected") == 0


def changes_nothing(tracker: ChangeTracker, task: Task, columns: Columns) -> bool:
    """True if the increment is empty, or is exactly the rows that it would replace."""
    node, context, row_hash = task.node, task.compile().context, tracker.row_hash(columns, ordered=False)
    this = context["this"]
    if not row_hash or node.config.get("merge_clauses"):  # A clause may act on the rows that the increment lacks.
        return False
    # The second branch adds no row, but fails if the increment has other columns.
    increment = f"(\n{context['sql']}\n) as increment union all select * from {this} where false"
    selects = [f"select 0 as part, {row_hash} as hashed from plait_increment"]
    if (key := _key(node)) and not has_own_rules(node) and node.config.get("incremental_strategy") != "append":
        selects.append(f"select 1, {row_hash} from {this} where ({key}) in (select {key} from plait_increment)")
    try:
        sums = checksums(tracker, selects, task.checks, f"with plait_increment as (select * from {increment})\n")
    except PlaitError:
        return False
    return sums.get(0) == sums.get(1)

"""`--empty` and `--sample` on a table that holds history: run the query to check it, and store none of its rows.

The rows of such a run are partial, so writing them would overwrite true totals and close versions that are still
current. New columns are still added, because the models downstream read them.

An incremental table that such a run has built lacks rows that no increment would bring. A second table marks it, with
its number of rows, and the next run builds it whole.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from plait.context.context import Context
from plait.warehouses import steps
from plait.warehouses.relation import Relation
from plait.warehouses.steps import Built

# Set in a batch's context when this invocation made the table, which therefore has no history to protect.
TABLE_IS_NEW = "plait_table_is_new"


def side_table(context: Context, suffix: str) -> Relation:
    """The name of a small table beside the node's own, which notes something about it for later runs."""
    table: Relation = context.call("make_intermediate_relation", context["this"].incorporate(type="table"), suffix)
    return table


def _marker(context: Context) -> Relation:
    return side_table(context, "__dbt_trial")


def is_marked(context: Context) -> bool:
    return steps.cached(context, _marker(context)) is not None


def has_only_trial_rows(context: Context) -> bool:
    """Rows that another tool has written since are history, and must stay."""
    table = is_marked(context) and steps.cached(context, context["this"])
    if not table or not table.is_table:
        return False
    now = f"select count(*) from {context.materializer.all_rows(table)}"
    return bool(steps.query(context, f"select count(*) from {_marker(context)} where row_count = ({now})").rows[0][0])


def mark_table(context: Context, table: Relation) -> None:
    """After the node has written rows: whether they were partial ones."""
    flags, marker = context.session.flags, _marker(context)
    if steps.cached(context, marker):
        steps.drop_unread(context, marker)
    if (flags.empty or flags.sample) and steps.node_of(context).depends_on.nodes:
        rows = context.materializer.all_rows(table)
        steps.statement(context, None, f"create table {marker} as select count(*) as row_count from {rows}")
        context["adapter"].cache_added(marker)


def is_trial(context: Context) -> bool:
    flags = context.session.flags
    return (flags.empty or flags.sample is not None) and not context.get(TABLE_IS_NEW)


@contextmanager
def undone(context: Context) -> Iterator[None]:
    """The query may need what a pre-hook sets up, so the hooks run that a rollback can undo."""
    if steps.can_roll_back(context):
        steps.hooks(context, "pre_hooks", inside=True)
    yield
    context.session.access.rollback()


def finish(context: Context, table: Relation) -> Built:
    steps.commit(context)
    option = "--empty" if context.session.flags.empty else "--sample"
    steps.report(context, f"checked; {option} keeps its rows")
    return {"relations": [table]}

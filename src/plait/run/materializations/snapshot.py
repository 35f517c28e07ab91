"""A snapshot: the history of a query's rows, kept as one version of a row for each period in which it held."""

from typing import Any

from plait.context.builtins.column_changes import missing_from, paired
from plait.context.context import Context
from plait.diagnostics import error, warning
from plait.run.materializations import trials
from plait.run.materializations.column_types import Move, lengthen_text, require_kept, widen
from plait.run.materializations.keys import require_unique
from plait.run.materializations.named_columns import blaming_config
from plait.templating.macros import builtin
from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.conversions import is_text_or_document
from plait.warehouses.relation import Relation
from plait.warehouses.steps import Built

Strategy = dict[str, Any]
_CONSEQUENCE = "its history would have two current versions of one row"


@builtin
def materialization_snapshot_default(context: Context) -> Built:
    target = context["this"].incorporate(type="table")
    existing = steps.cached(context, target)
    if existing is not None and not existing.is_table:
        message = f"A snapshot needs a table, but {target} is a {existing.type}."
        raise error("wrong-relation-type", message, context.place_of(), "Drop it, or give the snapshot another name.")
    sql = steps.node_code(context)
    if existing is not None and trials.is_trial(context):
        return _try(context, target, sql)
    steps.begin_with_hooks(context)
    staged = None
    with blaming_config(context):
        strategy = _strategy(context, exists=existing is not None)
        if existing is None:
            _create(context, strategy, target, sql)
        else:
            staged = _stage(context, strategy, target, sql)
            with steps.dropped_on_failure(context, staged):
                _apply(context, strategy, staged, target, sql)
    steps.grant_and_describe(context, target, existing, rebuilt=False)
    if existing is None:
        steps.create_indexes(context, target)
    steps.hooks(context, "post_hooks", inside=True)
    steps.commit(context)
    if staged is not None:
        context.call("post_snapshot", staged)
    steps.end_with_hooks(context)
    return {"relations": [target]}


def _strategy(context: Context, *, exists: bool) -> Strategy:
    choose = context.call("strategy_dispatch", steps.setting(context, "strategy"))
    model = context["model"]
    return dict(choose(model, "snapshotted_data", "source_data", model["config"], exists))


def _create(context: Context, strategy: Strategy, target: Relation, sql: str) -> None:
    first_versions = context.call("build_snapshot_table", strategy, sql)
    steps.statement(context, "main", context.call("create_table_as", False, target, first_versions))
    with steps.dropped_on_failure(context, target):
        require_unique(context, strategy["unique_key"], target, _CONSEQUENCE)


def _stage(context: Context, strategy: Strategy, target: Relation, sql: str) -> Relation:
    names = steps.snapshot_columns(context)
    context["adapter"].assert_valid_snapshot_target_given_strategy(target, names, strategy)
    staged: Relation = context.call("build_snapshot_staging_table", strategy, sql, target)
    return staged.incorporate(type=staged.type or "table")


def _apply(context: Context, strategy: Strategy, staged: Relation, target: Relation, sql: str) -> None:
    # Not the staged rows: they lack whichever of two rows with one key has not changed.
    rows = f"(\n{sql}\n) as snapshot_query"
    require_unique(context, strategy["unique_key"], rows, _CONSEQUENCE)
    incoming, stored = _columns(context, strategy, staged, target)
    # A deletion is stamped with the clock, which is no reason to turn a snapshot's dates into timestamps.
    seen = "dbt_change_type <> 'delete'"
    if strategy.get("hard_deletes") == "new_record":
        deleted = steps.snapshot_columns(context)["dbt_is_deleted"]
        seen += f" and (dbt_change_type = 'update' or {deleted} = 'False')"
        _check_union(context, target, sql, paired(context, incoming, stored))
    lossy_moves = lengthen_text(context, target, incoming, stored)
    require_kept(context, rows, target, [move for move in lossy_moves if _is_read_to_compare(context, move)])
    widen(context, f"(select * from {staged} where {seen}) as seen", target, lossy_moves)
    context.call("create_columns", target, missing_from(context, incoming, stored))
    if strategy.get("hard_deletes") in ("invalidate", "new_record") and steps.setting(context, "updated_at"):
        _report_returning_rows(context, staged, target)
    names = [context["adapter"].quote(column.name) for column in incoming]
    steps.statement(
        context, "main", context.call("snapshot_merge_sql", target=target, source=staged, insert_cols=names)
    )


def _is_read_to_compare(context: Context, move: Move) -> bool:
    """The engine compares text as the stored type. So '2.49' would equal a stored 2, and never be staged."""
    is_own = move.column.name.lower() in map(str.lower, steps.snapshot_columns(context).values())
    types = context.session.dialect.types
    return not is_own and is_text_or_document(types, move.source) and types.shape(move.target).family != "null"


def _check_union(context: Context, target: Relation, sql: str, columns: list[tuple[Column, Column]]) -> None:
    """A deleted row's values are staged in one union with the query's, so both take the type that the engine picks."""
    shape = context.session.dialect.types.shape
    own = set(map(str.lower, steps.snapshot_columns(context).values()))
    copied = (Move(old, old.expanded_data_type, staged.expanded_data_type) for staged, old in columns)
    require_kept(context, target, target, [move for move in copied if move.column.name.lower() not in own])
    if floats := [staged for staged, _ in columns if shape(staged.expanded_data_type).family == "float"]:
        given = context["adapter"].get_column_schema_from_query(context.call("get_empty_subquery_sql", sql))
        moves = (Move(to, new.expanded_data_type, to.expanded_data_type) for new, to in paired(context, given, floats))
        rows = f"(\n{sql}\n) as snapshot_query"
        require_kept(context, rows, target, [move for move in moves if shape(move.source).is_number])


def _report_returning_rows(context: Context, staged: Relation, target: Relation) -> None:
    """Such a version starts at its `updated_at`, as in dbt. Both tools find a row's next change by that column."""
    version = steps.snapshot_columns(context)["dbt_scd_id"]
    stored = f"select {version} from {context.materializer.all_rows(target)}"
    sql = f"select count(*) from {staged} where dbt_change_type = 'insert' and {version} in ({stored})"
    if count := steps.query(context, sql).rows[0][0]:
        rows = "1 deleted row is" if count == 1 else f"{count} deleted rows are"
        message = f"{rows} back with the old `updated_at`, so the new version overlaps the earlier one in {target}."
        hint = "To date each return by the clock, use the check strategy with no `updated_at`."
        context.session.warn(warning("overlapping-versions", message, context.place_of("updated_at"), hint))


def _columns(context: Context, strategy: Strategy, staged: Relation, target: Relation) -> tuple[list[Column], ...]:
    """The staged columns that belong in the snapshot, and those that it has."""
    working = {"dbt_change_type", *context.call("plait_staged_key_names", strategy["unique_key"])}
    incoming, stored = context.materializer.columns_of_both(staged, target)
    return [column for column in incoming if column.name.lower() not in working], stored


def _try(context: Context, target: Relation, sql: str) -> Built:
    with trials.undone(context):
        strategy = _strategy(context, exists=True)
        staged = _stage(context, strategy, target, sql)
        incoming, stored = _columns(context, strategy, staged, target)
        context.call("post_snapshot", staged)
    context.call("create_columns", target, missing_from(context, incoming, stored))
    return trials.finish(context, target)

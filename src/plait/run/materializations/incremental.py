"""An incremental model: built whole the first time, and after that by staging its new rows and writing them in."""

from collections.abc import Callable
from functools import partial
from typing import Any

from plait.context.builtins.column_changes import missing_from, paired
from plait.context.context import Context
from plait.diagnostics import PlaitError, did_you_mean, warning
from plait.run.materializations import batch_window, trials
from plait.run.materializations.column_types import lengthen_text
from plait.run.materializations.keys import matched_keys, require_new_keys
from plait.run.materializations.named_columns import blaming_config, check_excluded, check_key, explain, explaining_gone
from plait.run.materializations.rebuild import rebuild
from plait.run.materializations.renamed_columns import refuse_renames
from plait.run.materializations.row_checks import RowChecks
from plait.run.materializations.schema_changes import refuse_misspelt_mode
from plait.run.materializations.write_once import Write
from plait.templating.macros import builtin
from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.relation import Relation
from plait.warehouses.steps import Built

_CONDITIONAL_WRITES = ("incremental_predicates", "predicates", "merge_clauses", "merge_update_set_expressions")


@builtin
def materialization_incremental_default(context: Context) -> Built:
    target = context["this"].incorporate(type="table")
    existing = steps.cached(context, target)
    strategy = steps.setting(context, "incremental_strategy") or "default"
    # Looked up first, so that a misspelt strategy fails on the first run and not on the second.
    strategy_sql = _strategy_macro(context, strategy)
    mode = context.call("incremental_validate_on_schema_change", steps.setting(context, "on_schema_change"), "ignore")
    rebuilt = existing is None or not existing.is_table or bool(context["should_full_refresh"]())
    if not rebuilt and trials.is_trial(context):
        return _try_increment(context, target, strategy, mode)
    write = Write(context, target, adds_rows=_adds_rows(context, strategy))
    if not rebuilt and write.was_committed():
        steps.report(context, "already written")
    elif rebuilt:
        steps.begin_with_hooks(context)
        with write.sending(creates_table=existing is None or not existing.is_table):
            _build_whole(context, target, existing, strategy)
    else:
        steps.begin_with_hooks(context)
        staged = context.materializer.stage_increment(target, steps.node_code(context), strategy)
        with steps.dropped_on_failure(context, staged), blaming_config(context):
            _write_increment(context, staged, write, strategy, strategy_sql, mode)
        context.materializer.drop_staged(staged)
    steps.grant_and_describe(context, target, existing, rebuilt=rebuilt)
    if not write.hooks_ran:
        steps.hooks(context, "post_hooks", inside=True)
    trials.mark_table(context, target)
    write.commit()
    steps.end_with_hooks(context)
    return {"relations": [target]}


def _adds_rows(context: Context, strategy: str) -> bool:
    """False only where the same increment, written twice, is known to leave what it left once."""
    if context.batch is not None or strategy == "insert_overwrite":
        return False
    is_keyed = (
        strategy != "append" and steps.setting(context, "unique_key") and steps.is_own_strategy(context, strategy)
    )
    return not is_keyed or any(steps.setting(context, key) for key in _CONDITIONAL_WRITES)


def _build_whole(context: Context, target: Relation, existing: Relation | None, strategy: str) -> None:
    """The key is checked against a contract, or else against the new table on the engines where asking is quick."""
    keys = matched_keys(context, strategy)
    if keys and steps.has_contract(context):
        check_key(context, keys, [column["name"] for column in steps.node_of(context).columns.values()])
    # The first batch keeps all its rows, but the batches that follow delete those of their periods.
    later = batch_window.outside_sql(context, only_later=True) if steps.can_roll_back(context) else ""
    if later:
        context.session.access.begin(context)
    rebuild(context, target, existing, steps.node_code(context))
    batch_window.require_inside(context, target, later)
    if keys and not steps.has_contract(context) and context.session.dialect.transactional_ddl:
        check_key(context, keys, [column.name for column in context["adapter"].get_columns_in_relation(target)])


def _strategy_macro(context: Context, strategy: str) -> Callable[..., str]:
    try:
        found: Callable[..., str] = context["adapter"].get_incremental_strategy_macro(context["context"], strategy)
    except PlaitError as problem:
        near = did_you_mean(strategy, context.session.dialect.incremental_strategies)
        explain(problem, context.place_of("incremental_strategy"), near)
        raise
    return found


def check_columns(
    context: Context, staged: Relation, table: Relation, incoming: list[Column], stored: list[Column], mode: str
) -> None:
    """Before `on_schema_change` has its way."""
    require_new_keys(context, staged, table, [new for new, _ in paired(context, incoming, stored)])
    check_excluded(context, stored)
    refuse_misspelt_mode(context, table, incoming, stored)
    # Under `ignore`, any other write fails for the missing column.
    if mode != "fail" and (mode != "ignore" or steps.setting(context, "incremental_strategy") == "merge"):
        refuse_renames(context, table, incoming, stored, mode)


def _write_increment(
    context: Context, staged: Relation, write: Write, strategy: str, strategy_sql: Callable[..., str], mode: str
) -> None:
    target = write.table
    incoming, stored = context.materializer.columns_of_both(staged, target)
    check_columns(context, staged, target, incoming, stored, mode)
    if not context.overridden("process_schema_changes", "check_for_schema_changes"):
        context.state.described = {(str(staged), str(target)): (incoming, stored)}
    checks = RowChecks(context, staged, target, strategy, mode, incoming, stored)

    def send(rows: Relation, columns: list[Column], sparing: str = "") -> None:
        predicates = context["config"].get("predicates") or context["config"].get("incremental_predicates")
        if sparing:
            predicates = [*context.call("normalize_incremental_predicates", predicates), sparing]
        arguments = {"target_relation": target, "temp_relation": rows, "dest_columns": columns}
        arguments |= {"unique_key": steps.setting(context, "unique_key"), "incremental_predicates": predicates}
        sql = strategy_sql(arguments | {"plait_incoming": incoming})
        with write.sending(), explaining_gone(context, target, missing_from(context, columns, incoming)):
            # A strategy that has had to rebuild the table has nothing left to send.
            if sql or "main" not in context.stored:
                steps.statement(context, "main", sql)

    guarded = checks.guarded_rows()
    sparing = checks.run() if guarded is None else ""
    chosen = context.call("process_schema_changes", mode, staged, target)
    columns = chosen or _columns_now(context, target, stored)
    if not chosen:
        _name_left_out(context, target, missing_from(context, incoming, columns))
    if guarded is not None:
        if checks.sent_guarded(guarded, partial(send, columns=columns)):
            return
        sparing = checks.run()
        columns = chosen or _columns_now(context, target, stored)
    send(staged, columns, sparing)


def _columns_now(context: Context, target: Relation, stored: list[Column]) -> Any:
    """A strategy may cast to these types. One may have been widened, or an override may have changed the table."""
    return stored if context.state.described else context["adapter"].get_columns_in_relation(target)


def _name_left_out(context: Context, target: Relation, columns: list[Column]) -> None:
    if columns:
        message = f"Left out of {target}, which has no such column: {', '.join(column.name for column in columns)}."
        hint = "To keep new columns, set on_schema_change='append_new_columns' or rebuild with --full-refresh."
        context.session.warn(warning("left-out-columns", message, context.place_of(), hint))


def _try_increment(context: Context, target: Relation, strategy: str, mode: str) -> Built:
    with trials.undone(context):
        staged = context.materializer.stage_increment(target, steps.node_code(context), strategy)
        with steps.dropped_on_failure(context, staged):
            incoming, stored = context.materializer.columns_of_both(staged, target)
            if mode == "fail":
                lengthen_text(context, target, incoming, stored)
                context.call("process_schema_changes", mode, staged, target)
        context.materializer.drop_staged(staged)
    added = missing_from(context, incoming, stored)
    if added and mode in ("append_new_columns", "sync_all_columns"):
        context.call("alter_relation_add_remove_columns", target, added, None)
    return trials.finish(context, target)

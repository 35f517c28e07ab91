"""Plait's stops for snapshots, made between an adapter's staging of the changes and its writing them."""

from collections.abc import Callable, Sequence
from typing import Any

from plait.diagnostics import Diagnostic
from plait.warehouses import steps
from plait.warehouses.context import EngineContext
from plait.warehouses.conversions import is_text_or_document
from plait.warehouses.hosted.checks import check_rows, columns_of, keys_of, make_room, stop_for_null_key
from plait.warehouses.hosted.column_types import moves_between
from plait.warehouses.hosted.intercepting import Arguments, before, intercept
from plait.warehouses.hosted.nodes import reconfigure
from plait.warehouses.hosted.vendors import vendor
from plait.warehouses.keys import has_null
from plait.warehouses.relation import Relation


def watch_snapshot(context: EngineContext) -> None:
    sources: list[object] = []

    def check_source(strategy: Any, source: Any, *_: Any) -> None:
        if not sources:
            _replace_untimed_versions(context, strategy)
            rows = source if isinstance(source, Relation) else f"(\n{source}\n) plait_query"
            sources.append(rows)
            consequence = "its history would have two current versions of one row"
            check_rows(context, rows, context["this"], [], keys_of(context), finds_repeats=consequence)

    def step(arguments: Arguments, proceed: Callable[[], Any]) -> Any:
        _check_versions(context, arguments["source"], arguments["target"], sources)
        return proceed()

    names = steps.setting(context, "check_cols")
    if isinstance(names, list) and len(set(names)) < len(names):  # dbt would take the second for a new column.
        reconfigure(context, {"check_cols": list(dict.fromkeys(names))})
    for name in ("build_snapshot_table", "snapshot_staging_table"):
        before(context, name, check_source)
    for name in ("snapshot_merge_sql", "iceberg_snapshot_merge_sql", "hive_snapshot_merge_sql"):
        intercept(context, name, step)


def _replace_untimed_versions(context: EngineContext, strategy: dict[str, Any]) -> None:
    """A version that was stored with no time would stay current for ever."""
    stored = f"snapshotted_data.{steps.snapshot_columns(context)['dbt_valid_from']}"
    seen = f"source_data.{steps.setting(context, 'updated_at')}"
    if str(strategy.get("row_changed")).strip() == f"({stored} < {seen})":
        strategy["row_changed"] = f"({stored} < {seen} or ({stored} is null and {seen} is not null))"


def _check_versions(context: EngineContext, staged: Relation, table: Relation, sources: Sequence[object]) -> None:
    names, keys = steps.snapshot_columns(context), keys_of(context)
    own = {name.lower() for name in names.values()}
    described = columns_of(context, staged)
    incoming = [each for each in described if each.name.lower() not in own]
    stored, types = columns_of(context, table), context.session.dialect.types
    for rows in sources:  # Text is compared as the stored type. So '2.49' would equal a stored 2, and never be staged.
        moves = moves_between(incoming, stored)
        check_rows(context, rows, table, [move for move in moves if is_text_or_document(types, move.source)])
    check_rows(context, staged, table, make_room(context, staged, table, incoming, stored))
    if steps.setting(context, "updated_at") and vendor(context.session.dialect.name).widens:
        # A version whose start is cut to a date would seem out of date at every run. A deletion has the clock's time.
        times = {names[key].lower() for key in ("dbt_valid_from", "dbt_valid_to", "dbt_updated_at")}
        seen = "dbt_change_type <> 'delete'"
        if steps.setting(context, "hard_deletes") == "new_record":
            seen += f" and (dbt_change_type = 'update' or {names['dbt_is_deleted']} = 'False')"
        stamps = [each for each in described if each.name.lower() in times]
        make_room(context, f"(select * from {staged} where {seen}) plait_seen", table, stamps, stored)
    if not keys:
        return
    ending = steps.setting(context, "dbt_valid_to_current")
    current = f"{names['dbt_valid_to']} is null" + (f" or {names['dbt_valid_to']} = {ending}" if ending else "")
    blurred = _blurred_key(context, keys, incoming)
    measures = (f"max(case when {test} then 1 else 0 end)" for test in (has_null(keys), blurred or "1 = 0"))
    sql = "select dbt_change_type, {} as has_null, {} as is_blurred from {} group by dbt_change_type"
    found = steps.query(context, sql.format(*measures, staged)).rows
    # Had the adapter matched such a row with its current version, it would have staged an update of that version.
    with_null = {kind for kind, is_null, _ in found if is_null}
    if "insert" in with_null and "update" not in with_null and not context.session.allows("null-key"):
        stop_for_null_key(context, keys, staged, f"(select * from {table} where {current}) plait_current")
    if any(is_blurred and kind != "insert" for kind, _, is_blurred in found):
        _check_closings(context, staged, table, names["dbt_scd_id"], current)


def _blurred_key(context: EngineContext, keys: Sequence[str], columns: Sequence[Any]) -> str:
    """True of a staged row whose id may be another key's too. It spells NULL as '', and joins the parts with '|'."""
    shape = context.session.dialect.types.shape
    families = {each.name.lower(): shape(each.expanded_data_type).family for each in columns}
    kinds = {key: families.get(key.strip('"`').lower()) for key in keys}
    texts = [f"{key} = '' or {key} like '%|%'" for key, family in kinds.items() if family == "text"]
    # A deletion is staged with no key at all.
    return " or ".join([has_null(keys), *texts]) if texts or None in kinds.values() else ""


def _check_closings(context: EngineContext, staged: Relation, table: Relation, id: str, current: str) -> None:
    if context.session.allows("repeated-key") or context.overridden("snapshot_merge_sql"):
        return
    closing = f"from {staged} where dbt_change_type <> 'insert'"
    stored = f"select {id} as version_id, 1 as step from {table} where ({current}) and {id} in (select {id} {closing})"
    both = f"({stored} union all select {id}, -1 {closing}) plait_both"
    sql = f"select version_id from {both} group by version_id having sum(step) > 0"
    for (shared,) in context.session.access.execute(context, sql, fetch=True, limit=1).rows[:1]:
        message = (
            f"Two keys of {steps.node_of(context).name} have the {id} {shared}, so closing the version of one would "
            "close the other's too. It is the same for NULL and '', and for parts that differ only in where a '|' is."
        )
        hint = f"In {table}, give one of the current rows with that {id} another."
        context.session.stop(Diagnostic("repeated-key", message, context.place_of("unique_key"), hint))

"""`on_schema_change`: what becomes of an incremental table when its model's columns are no longer the same."""

from collections.abc import Sequence
from typing import Any

from plait.context.builtins.column_changes import missing_from
from plait.context.context import Context
from plait.diagnostics import Diagnostic, did_you_mean, error, warning
from plait.run.materializations.column_types import follow_type
from plait.templating.macros import builtin
from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.relation import Relation

MODES = ("ignore", "append_new_columns", "sync_all_columns", "fail")


@builtin
def plait_schema_change_mode(context: Context, on_schema_change: str | None, default: str) -> str:
    if on_schema_change in MODES:
        return str(on_schema_change)
    if on_schema_change is not None:
        message = f"`{on_schema_change}` is not a value of on_schema_change, so `{default}` applies."
        hint = _modes_near(on_schema_change)
        context.session.warn(warning("config", message, context.place_of("on_schema_change"), hint))
    return default


def _modes_near(mode: object) -> str:
    return did_you_mean(str(mode), MODES) or f"The values are {', '.join(MODES)}."


def refuse_misspelt_mode(
    context: Context, table: Relation, incoming: Sequence[Column], stored: Sequence[Column]
) -> None:
    """It does no harm until the columns change."""
    mode = steps.setting(context, "on_schema_change", "ignore")
    if mode in MODES or context.overridden("incremental_validate_on_schema_change"):
        return
    if changed := missing_from(context, incoming, stored) + missing_from(context, stored, incoming):
        names = ", ".join(column.name for column in changed)
        message = f"The columns of {table} have changed ({names}), and `{mode}` is not a value of on_schema_change."
        context.session.stop(
            Diagnostic("misspelt-config", message, context.place_of("on_schema_change"), _modes_near(mode))
        )


@builtin
def plait_process_schema_changes(
    context: Context, on_schema_change: str, source_relation: Relation, target_relation: Relation
) -> Any:
    """The columns to write, or nothing for all of the table's."""
    if on_schema_change == "ignore":
        return {}
    changes = context.call("check_for_schema_changes", source_relation, target_relation)
    if not changes["source_columns"]:
        message = f"The warehouse lists no columns for {source_relation}, so {target_relation} is left as it is."
        raise error("schema-change", message, context.place_of())
    if changes["schema_changed"] and on_schema_change == "fail":
        found = {
            "new columns": [column.name for column in changes["source_not_in_target"]],
            "missing columns": [column.name for column in changes["target_not_in_source"]],
            "new types": [f"{each['column_name']} {each['new_type']}" for each in changes["new_target_types"]],
        }
        listed = "; ".join(f"{kind}: {', '.join(names)}" for kind, names in found.items() if names)
        raise error(
            "schema-change",
            f"The query's columns are no longer those of {target_relation} ({listed}).",
            context.place_of("on_schema_change"),
            "Rebuild with --full-refresh, or set on_schema_change to append_new_columns or sync_all_columns.",
        )
    if changes["schema_changed"]:
        context.call("sync_column_schemas", on_schema_change, target_relation, changes)
    return changes["source_columns"]


@builtin
def plait_sync_columns(
    context: Context, on_schema_change: str, target_relation: Relation, schema_changes_dict: dict[str, Any]
) -> str:
    changes, syncs = schema_changes_dict, on_schema_change == "sync_all_columns"
    added = changes["source_not_in_target"]
    removed = changes["target_not_in_source"] if syncs else None
    if removed:
        context.materializer.before_losing(target_relation, ", ".join(column.name for column in removed))
    if added or removed:
        context.call("alter_relation_add_remove_columns", target_relation, added, removed)
    key = context.session.dialect.column_key
    stored = {key(column.name): column for column in changes["target_columns"]}
    for change in changes["new_target_types"] if syncs else ():
        column = stored[key(change["column_name"])]
        follow_type(context, target_relation, column, change["new_type"], changes.get("source_relation"))
    return ""

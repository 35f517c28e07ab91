"""A microbatch on Spark overwrites whole partitions, so it also writes back their rows of other periods."""

from collections.abc import Iterable

from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.context import EngineContext
from plait.warehouses.keys import key_parts
from plait.warehouses.relation import Relation


def rows_for_batch(
    context: EngineContext, table: Relation, staged: Relation, columns: list[Column], incoming: list[Column]
) -> tuple[list[str], Relation | str]:
    """The quoted names of the columns to write, and where to select them from."""
    time, given, new = steps.setting(context, "event_time"), _by_name(columns), _by_name(incoming)
    in_batch = f"coalesce({context.call('plait_in_batch', time)}, false)"
    # Iceberg's transforms, such as bucket(4, id), only divide the partitions of the plain columns further.
    parts = [part.lower().strip("`") for part in key_parts(steps.setting(context, "partition_by")) if "(" not in part]
    if not parts or not {time.lower().strip("`"), *parts} <= given.keys():
        return [column.quoted for column in columns], staged
    may_differ = steps.setting(context, "on_schema_change") in ("append_new_columns", "sync_all_columns")
    stored = _by_name(context["adapter"].get_columns_in_relation(table)) if may_differ else given

    def value(name: str, column: Column) -> str:
        # The union would otherwise take the stored numbers through the type of the new ones.
        is_cast = name in new and new[name].is_number() and column.is_number() and new[name].dtype != column.dtype
        return (
            column.literal("null") if name not in given else column.literal(column.quoted) if is_cast else column.quoted
        )

    names = [column.quoted for column in stored.values()]
    values = ", ".join(f"{value(name, column)} as {column.quoted}" for name, column in stored.items())
    others = context.call("plait_other_periods_sql", table, staged, parts, stored, in_batch)
    return names, f"(\n  select {values} from {staged}\n  union all\n  select {', '.join(names)} from {others}\n)"


def _by_name(columns: Iterable[Column]) -> dict[str, Column]:
    return {column.name.lower(): column for column in columns}

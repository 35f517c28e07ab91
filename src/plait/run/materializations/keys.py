"""Checks on the rows that are about to join a table's history, made before anything is written."""

import re
from collections.abc import Sequence

from plait.compile.ignored_config import noted_key
from plait.context.context import Context
from plait.diagnostics import Diagnostic, warning
from plait.diagnostics.text import counted
from plait.templating.macros import builtin
from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.engine import WarehouseError
from plait.warehouses.keys import key_parts, stop_for_repeats
from plait.warehouses.relation import Relation


def matched_keys(context: Context, strategy: str) -> list[str]:
    """The parts of the key, if Plait's own SQL will match an increment's rows by it."""
    is_unused = steps.setting(context, "full_refresh") or steps.setting(context, "merge_on_using_columns")
    key = (
        None
        if is_unused or strategy not in ("default", "merge", "delete+insert")
        else steps.setting(context, "unique_key")
    )
    return key_parts(key) if key and steps.is_own_strategy(context, strategy) else []


def require_unique(
    context: Context, unique_key: str | list[str], source: Relation | str, consequence: str, exempt: str = ""
) -> None:
    """Stop the node if `source`, a relation or a subquery, has two rows with one key that do not meet `exempt`."""
    keys = key_parts(unique_key)
    if not keys or context.session.allows("repeated-key"):
        return
    places = ", ".join(map(str, range(1, len(keys) + 1)))
    sql = f"select {', '.join(keys)}, count(*) as dbt_row_count\nfrom {context.materializer.all_rows(source)}"
    sql += f" where not ({exempt})" * bool(exempt)
    if repeats := steps.query(context, f"{sql}\ngroup by {places}\nhaving count(*) > 1\nlimit 3").rows:
        stop_for_repeats(context, keys, repeats, consequence)


def require_new_keys(context: Context, staged: Relation, table: Relation, columns: Sequence[Column]) -> None:
    """`primary_key='id'` is a harmless note on a table that only grows, and otherwise a slip for `unique_key`."""
    if not (noted := noted_key(context.session, steps.node_of(context))) or not isinstance(noted[0], str | list):
        return
    quoted, rows = {each.name.lower(): each.quoted for each in columns}, context.materializer.all_rows
    keys = [quoted.get(str(key).strip('"`').lower()) for key in key_parts(noted[0])]
    if all(keys) and not context.session.allows(noted[1].code):
        new, old = (f"(select {', '.join(map(str, keys))} from {rows(each)})" for each in (staged, table))
        same = " and ".join(f"plait_new.{key} = plait_old.{key}" for key in keys)
        if steps.query(context, f"select count(*) from {new} plait_new join {old} plait_old on {same}").rows[0][0]:
            context.session.stop(noted[1])


def keyless_sql(keys: Sequence[str], prefix: str = "") -> str:
    return " and ".join(f"({prefix}{key}) is null" for key in keys)


def adds_keyless_rows(context: Context, keyless: str, staged: Relation, table: Relation, names: Sequence[str]) -> bool:
    """Whether the new rows whose whole key is NULL are others than the stored ones, and must not replace them."""
    session, rows = context.session, context.materializer.all_rows
    new, old = (f"select {', '.join(names)} from {rows(each)} where {keyless}" for each in (staged, table))

    def count(sql: str) -> int:
        return int(steps.query_apart(context, f"select count(*) from ({sql}) as plait_rows").rows[0][0])

    if session.allows("null-key") or 0 in (counts := (count(new), count(old))):
        return True
    try:
        again, left = (count(f"{old} {context.call(operator)} {new}") for operator in ("intersect", "except"))
    except WarehouseError:  # A type such as `json` has no equality.
        again, left = 0, 1
    lead, place = f"{table} holds rows whose unique_key is NULL, and gets more.", context.place_of("unique_key")
    hint = "Give such rows a key, or filter them out. If NULL stands for one group, name it with coalesce."
    may_be_a_group = counts == (1, 1) and re.search(r"(?i)\bgroup\s+by\b", context["sql"])
    if left and (again or may_be_a_group):
        message = f"{lead} Adding them may repeat a row, and replacing the stored ones may lose one."
        session.stop(Diagnostic("null-key", message, place, hint))
    elif left:
        session.warn(warning("null-key", f"{lead} They are added, and replace none.", place, hint))
    return bool(left)


@builtin
def plait_report_untimed_rows(context: Context, inputs: Sequence[tuple[object, str, str]]) -> None:
    """Each input is a relation, its event time and its name. One query counts them all."""
    counts = ", ".join(
        f"(select count(*) from {relation} where {event_time} is null) as untimed_{index}"
        for index, (relation, event_time, _) in enumerate(inputs)
    )
    for (_, event_time, name), count in zip(inputs, steps.query(context, f"select {counts}").rows[0], strict=True):
        if count:
            message = f"No batch holds the {counted(count, 'row')} of {name} whose event time, `{event_time}`, is NULL."
            hint = "Give such rows a time, for example with coalesce, or filter them out where they come from."
            context.session.warn(warning("no-event-time", message, context.place_of(), hint))

"""Pieces that the Jinja built-ins put into their SQL."""

import re
from typing import Any

from plait.context.context import Context
from plait.diagnostics import Diagnostic, error
from plait.templating.macros import builtin
from plait.warehouses import steps
from plait.warehouses.keys import key_parts
from plait.warehouses.relation import EventTimeFilter


@builtin
def plait_lacks(context: Context, feature: str) -> None:
    raise error("unsupported", f"The {context.session.dialect.name} engine does not have {feature}.")


@builtin
def plait_for_kind(context: Context, pattern: str, relation: Any) -> Any:
    """The macro whose name is `pattern` with the relation's type filled in."""
    if relation.type not in ("table", "view", "materialized_view"):
        message = f"{relation} is of type {relation.type}, where a table, view or materialized view is needed."
        raise error("relation", message, hint="Give it a type with `relation.incorporate(type='table')`.")
    return context[pattern % relation.type]


@builtin
def plait_key_parts(context: Context, unique_key: Any) -> list[str]:
    return key_parts(unique_key)


@builtin
def plait_sql_header(context: Context) -> str:
    return steps.sql_header(context)


@builtin
def plait_snapshot_columns(context: Context) -> dict[str, str]:
    return steps.snapshot_columns(context)


@builtin
def plait_in_batch(context: Context, event_time: str) -> str:
    """Written as the filter that picked the batch's input, so that the session's time zone cannot part the two."""
    if context.batch is None:
        raise error("incremental-strategy", "The microbatch strategy needs a batch to build.")
    return str(context["this"].event_time_condition(EventTimeFilter(event_time, *context.batch)))


@builtin
def plait_check_contract(context: Context, sql: str) -> bool:
    return steps.check_contract(context, sql)


@builtin
def plait_value_list(context: Context, values: Any, quote: bool) -> str:
    """For `not in (...)`, which a null among the values would make untrue for every row."""
    if isinstance(values, str) and len(values) > 1 and context.execute:
        hint = "Write them as a list, such as ['a', 'b']."
        message = f"The accepted values are the one text {values!r}, and dbt would take each letter for a value."
        context.session.stop(Diagnostic("values-not-a-list", message, hint=hint))
    dialect = context.session.dialect
    if not quote:
        return ", ".join(str(value) for value in values if value is not None and str(value).lower() != "null")
    # dbt pastes each value between quotes as it is, so projects hold values that are already escaped.
    escaped = re.compile(r"(?:[^'\\]|\\.)*" if dialect.backslash_escapes else "(?:[^']|'')*")
    texts = [str(value) for value in values]
    return ", ".join(f"'{text}'" if escaped.fullmatch(text) else dialect.literal(text) for text in texts)


@builtin
def plait_limited(context: Context, sql: str, limit: int | None) -> str:
    """A query cut to `limit` rows, also when it ends in a semicolon or has a limit of its own."""
    if limit is None:
        return sql
    from plait.warehouses.statements import split_statements

    statements = split_statements(sql, context.session.dialect)
    if not statements or statements[-1].words[0] not in ("select", "with", "from", "values", "("):
        return sql
    *earlier, last = statements
    depth, has_limit = 0, False
    for word in last.words:
        depth += (word == "(") - (word == ")")
        has_limit |= not depth and word in ("limit", "fetch", "offset")
    # A subquery only where it must be, because it need not keep its order.
    query = f"select * from (\n{last.text}\n) as model_limit_subq" if has_limit or last.words[0] == "(" else last.text
    return "".join(f"{statement.text}\n;" for statement in earlier) + f"{query}\nlimit {limit}"


@builtin
def default__get_csv_sql(context: Context, create_or_truncate_sql: str, insert_sql: str) -> str:
    return f"{create_or_truncate_sql};\n{insert_sql}"


@builtin
def default__get_binding_char(context: Context) -> str:
    return context.session.dialect.binding_character


@builtin
def default__get_batch_size(context: Context) -> int:
    from plait.seeds.loading import BATCH_SIZE

    return BATCH_SIZE


@builtin
def get_seed_column_quoted_csv(context: Context, model: Any, column_names: Any) -> str:
    quoting = model["config"].get("quote_columns")
    return ", ".join(context["adapter"].quote_seed_column(name, quoting) for name in column_names)


@builtin
def plait_overridden(context: Context, *names: str) -> bool:
    return context.overridden(*names)

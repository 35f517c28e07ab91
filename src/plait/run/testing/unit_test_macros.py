"""The macros that turn a unit test's rows into SQL, and its materialization, under the names that dbt gives them."""

from typing import Any

from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import did_you_mean, error, warning
from plait.manifest.nodes import Node
from plait.run.testing.stated_values import is_rounded
from plait.templating.macros import builtin

Row = dict[str, Any]


@builtin
def get_fixture_sql(context: Context, rows: list[Row], column_name_to_data_types: dict[str, str] | None) -> str:
    node, adapter = context.node, context["adapter"]
    assert node is not None
    types = column_name_to_data_types
    quoted = {name: adapter.quote(name) for name in types or ()}
    if not types:
        relation = context.session.relation_of(node)
        if context["defer_relation"] and not context.call("load_relation", relation):
            relation = context["defer_relation"]
        types, quoted = _columns(context, relation)
        if not types and node.resource_type == "source":
            types, quoted = by_name(context.session, _declared(context.session, node))
        if not types:
            raise error("unit-test", f"The input {relation} does not exist.", hint=_how_to_type(node))
    return rows_sql(context, rows, types, quoted)


def _declared(session: Session, source: Node) -> list[tuple[str, str]]:
    """Nothing unless YAML gives each of its columns a type."""
    columns = [
        (session.dialect.stored_name(name, bool(column.get("quote"))), column.get("data_type") or "")
        for name, column in source.columns.items()
    ]
    return columns if all(kind for _, kind in columns) else []


def _how_to_type(node: Node) -> str:
    lead = "A fixture takes its types from that table."
    if node.resource_type == "source":
        return f"{lead} Load it, or list its `columns` in YAML, each with a `data_type`."
    if node.is_ephemeral:
        return f"{lead} An ephemeral model has none, so write this input with `format: sql`."
    return f"{lead} Build it first: plait build -s +{node.name} --exclude-resource-type unit_test."


def rows_sql(context: Context, rows: list[Row], types: dict[str, str], quoted: dict[str, str]) -> str:
    context.call("validate_fixture_rows", rows, None)
    session, node = context.session, context.node
    for name, kind in types.items():
        shape = session.dialect.types.shape(kind)
        if node and (cut := [value for row in rows if is_rounded(value := lowered(row).get(name), shape)]):
            message = f"A unit test gives {cut[0]} to `{name}` of `{node.name}`, which is {kind}, so it is rounded."
            hint = "State a value of that type, or write this input with `format: sql`."
            session.warn(warning("rounded-fixture", message, context.place_of(), hint))
    selects = _selects(context, [dict.fromkeys(types) | lowered(row) for row in rows or [{}]], types, quoted)
    return selects if rows else f"{selects} limit 0"


@builtin
def get_expected_sql(
    context: Context, rows: list[Row], column_name_to_data_types: dict[str, str], column_name_to_quoted: dict[str, str]
) -> str:
    if not rows:
        return "select * from dbt_internal_unit_test_actual limit 0"
    compared = dict.fromkeys(name for row in rows for name in lowered(row))
    return _selects(
        context, [compared | lowered(row) for row in rows], column_name_to_data_types, column_name_to_quoted
    )


@builtin
def format_row(context: Context, row: Row, column_name_to_data_types: dict[str, str]) -> dict[str, str]:
    formatted = {}
    for name, value in lowered(row).items():
        if name not in column_name_to_data_types:
            known = column_name_to_data_types
            hint = did_you_mean(name, known) or f"The columns are {', '.join(known)}."
            node = context.node
            owner = f"'{node.name}'" if node and node.resource_type != "unit_test" else "expected output"
            raise error("unit-test", f"Invalid column name: '{name}' in unit test fixture for {owner}.", hint=hint)
        data_type = column_name_to_data_types[name]
        if isinstance(value, str):
            value = context.session.dialect.literal(value)
            # A length would cut the value short, and the test would pass on another value than it states.
            data_type = data_type.partition("(")[0] if "varying" in data_type else data_type
        formatted[name] = str(context.call("safe_cast", "null" if value is None else value, data_type)).strip()
    return formatted


@builtin
def default__validate_fixture_rows(context: Context, rows: list[Row], row_number: Any = None) -> str:
    """For a project to override: no engine of Plait's limits what a fixture may hold."""
    return ""


@builtin
def materialization_unit_default(context: Context) -> dict[str, Any]:
    config, sql = context["config"], context["sql"]
    empty, session = context.call("get_empty_subquery_sql", sql), context.session
    if session.flags.local:
        types, quoted = by_name(session, session.access.execute(context, empty, fetch=True).columns)
    else:
        scratch = context.call("make_temp_relation", context["this"].incorporate(type="table"))
        context.call("run_query", context.call("get_create_table_as_sql", True, scratch, empty))
        types, quoted = _columns(context, scratch)
        context["adapter"].drop_relation(scratch)
    rows = config.get("expected_rows")
    expected = config.get("expected_sql") or context.call("get_expected_sql", rows, types, quoted)
    compared = dict.fromkeys(name for row in rows for name in lowered(row)) or quoted
    query = context.call("get_unit_test_sql", sql, expected, [quoted[name] for name in compared])
    context.call("statement", "main", fetch_result=True, caller=lambda: query)
    context["adapter"].commit()
    return {"relations": []}


def lowered(row: Row) -> Row:
    return {str(name).lower(): value for name, value in row.items()}


def _columns(context: Context, relation: Any) -> tuple[dict[str, str], dict[str, str]]:
    """Types and quoted names, by lower-case name."""
    columns = {column.name.lower(): column for column in context.call("get_columns_for_unit_tests", relation)}
    types = {name: each.data_type for name, each in columns.items()}
    return types, {name: each.quoted for name, each in columns.items()}


def by_name(session: Session, columns: list[tuple[str, str]]) -> tuple[dict[str, str], dict[str, str]]:
    """What `_columns` gives, from names and types."""
    types = {name.lower(): kind for name, kind in columns}
    return types, {name.lower(): session.dialect.quote(name) for name, _ in columns}


def _selects(context: Context, rows: list[Row], types: dict[str, str], quoted: dict[str, str]) -> str:
    formatted = [context.call("format_row", row, types) for row in rows]
    return "\nunion all\n".join(
        "select " + ", ".join(f"{value} as {quoted[name]}" for name, value in row.items()) for row in formatted
    )

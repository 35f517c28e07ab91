"""Checking a model's query against the columns that its contract and its documentation declare."""

from collections.abc import Mapping
from typing import Any

from plait.context.context import Context
from plait.diagnostics import PlaitError, error, warning
from plait.templating.macros import builtin

Columns = Mapping[str, Mapping[str, Any]]


@builtin
def default__get_empty_schema_sql(context: Context, columns: Columns) -> str:
    if untyped := [column["name"] for column in columns.values() if not column.get("data_type")]:
        message = f"The contract gives no type for {', '.join(untyped)}."
        raise error("contract", message, hint="Add `data_type:` to those columns in the model's property file.")
    unsized = ("numeric", "decimal", "number")
    if vague := [column["name"] for column in columns.values() if column["data_type"].strip().lower() in unsized]:
        message = f"The contract gives no precision or scale for {', '.join(vague)}, so values may be rounded."
        context.session.warn(warning("unsized-numeric", message, hint="Give both sizes, as in numeric(18, 4)."))
    quote = context.session.dialect.quote
    return "select " + ", ".join(
        context.call("cast", "null", column["data_type"]).strip()
        + f" as {quote(column['name']) if column.get('quote') else column['name']}"
        for column in columns.values()
    )


@builtin
def assert_columns_equivalent(context: Context, sql: str) -> str:
    declared = context["model"]["columns"]
    if not declared:
        raise contract_error([], [])

    def described(*query: Any) -> list[dict[str, str]]:
        return list(context.call("format_columns", context.call("get_column_schema_from_query", *query)))

    actual = described(sql, context["config"].get("sql_header", None))
    promised = described(context.call("get_empty_schema_sql", declared))

    def typed_names(columns: list[dict[str, str]]) -> list[tuple[str, str]]:
        return sorted((column["name"], column["formatted"]) for column in columns)

    if typed_names(actual) != typed_names(promised):
        raise contract_error(promised, actual)
    return ""


def contract_error(yaml_columns: list[dict[str, str]], sql_columns: list[dict[str, str]]) -> PlaitError:
    """Lists each column on which the contract and the query disagree."""
    if not yaml_columns:
        hint = "List them under `columns:` in its property file, each with a `data_type`."
        return error("contract", "The model's contract lists no columns.", hint=hint)
    promised = {column["name"]: column for column in yaml_columns}
    actual = {column["name"]: column for column in sql_columns}
    rows = [("column", "in the query", "in the contract", "")]
    for name in actual | promised:  # dbt's adapter tests look for the first three of these phrases.
        found, wanted = actual.get(name, {}), promised.get(name, {})
        if not found or not wanted:
            problem = "missing in contract" if found else "missing in definition"
        elif any(found.get(key) != wanted.get(key) for key in ("data_type", "formatted")):
            problem = "data type mismatch"
        elif sum(column["name"] == name for column in sql_columns) > 1:
            problem = "selected more than once"
        else:
            continue
        rows.append((name, found.get("data_type", "-"), wanted.get("data_type", "-"), problem))
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    table = "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    hint = "Change the query, or the `columns:` of its property file."
    return error("contract", f"The query's columns do not match the model's contract.\n{table}", hint=hint)


@builtin
def validate_doc_columns(context: Context, relation: Any, column_dict: Columns, existing_column_names: Any) -> Columns:
    """The documented columns that the relation has. The others get a warning."""
    exact = set(existing_column_names)
    folded = {name.lower() for name in exact}
    present = {
        name: column
        for name, column in column_dict.items()
        if name in exact or (not column.get("quote") and name.lower() in folded)
    }
    if missing := ", ".join(name for name in column_dict if name not in present):
        # dbt's adapter tests look for this sentence.
        message = "The following columns are specified in the schema but are not present in the database"
        hint = f"Add them to {relation.render()}, or remove them from its `columns:`."
        context.session.warn(warning("missing-column", f"{message}: {missing}", hint=hint))
    return present

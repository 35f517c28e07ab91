"""The methods of `adapter` that read and change a table's columns, and find those of a query."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from plait.diagnostics import error, warning
from plait.warehouses import steps
from plait.warehouses.bigquery import layout, nested
from plait.warehouses.bigquery.calls import remote
from plait.warehouses.bigquery.names import BigQueryColumn, BigQueryRelation
from plait.warehouses.context import EngineContext
from plait.warehouses.engine import WarehouseError
from plait.warehouses.relation import Relation

if TYPE_CHECKING:
    from plait.warehouses.bigquery.connection import BigQueryConnection

# What `alter column set data type` can make of each type.
WIDENINGS = {"INT64": ("NUMERIC", "BIGNUMERIC", "FLOAT64"), "NUMERIC": ("BIGNUMERIC", "FLOAT64")}


def _fields(connection: "BigQueryConnection", relation: Relation) -> list[nested.Field]:
    return deepcopy(list(((connection.table(relation) or {}).get("schema") or {}).get("fields", ())))


def _without_variable(context: EngineContext, sql: str) -> str:
    """Any value in place of `_dbt_max_partition` gives the same columns, and leaves a query that is no script."""
    found = "_dbt_max_partition" in sql and layout.read_partitioning(context["config"].get("partition_by"))
    if not found:
        return sql
    kind = found.data_type_for_partition()
    return re.sub(r"\b_dbt_max_partition\b", "0" if kind == "int64" else f"cast('2000-01-01' as {kind})", sql)


def _with_header(context: EngineContext, query: str) -> str:
    return steps.sql_header(context) + _without_variable(context, query)


@remote(False)
def can_describe(context: EngineContext, connection: "BigQueryConnection", query: str) -> bool:
    """Whether a dry run shows the columns of a model's query. If that is at fault, running it will say where."""
    try:
        return bool(connection.dry_run_columns(_with_header(context, query)))
    except WarehouseError:
        return False


@remote([])
def describe_columns(context: EngineContext, connection: "BigQueryConnection", relation: Any) -> list[BigQueryColumn]:
    if query := getattr(relation, "query", None):
        # `adapter` calls this macro in a context that has no model.
        owner = context.session.access.owner(context)
        found = connection.columns_of(_with_header(owner, query) if relation.type == "query" else query)
    else:
        name = BigQueryRelation(relation["database"], relation["schema"], relation["identifier"])
        found = [BigQueryColumn.from_field(field) for field in _fields(connection, name)]
    return [column for column in found if column.name.lower() != getattr(relation, "time_column", None)]


@remote([])
def get_columns_in_select_sql(
    context: EngineContext, connection: "BigQueryConnection", select_sql: str
) -> list[BigQueryColumn]:
    context.session.access.report(context, f"-- A dry run of:\n{select_sql}")
    return connection.columns_of(_without_variable(context, select_sql))


def get_column_schema_from_query(context: EngineContext, sql: str) -> list[BigQueryColumn]:
    return [leaf for column in get_columns_in_select_sql(context, sql) for leaf in column.flatten()]


@remote()
def dry_run(context: EngineContext, connection: "BigQueryConnection", sql: str) -> Any:
    return steps.as_stored(context, connection.validate(sql))


@remote(writes=True)
def update_columns(
    context: EngineContext, connection: "BigQueryConnection", relation: Relation, columns: Mapping[str, Any]
) -> None:
    fields = _fields(connection, relation)
    by_name = {name.lower(): field for name, field in nested.paths(fields)}
    names = [name for name, _ in nested.paths(fields)]
    for name, documented in context.call("validate_doc_columns", relation, columns, names).items():
        field = by_name[name.lower()]
        if documented.get("description") or field.get("description"):
            field["description"] = documented.get("description")
        # A column that names no tags keeps those that it was given elsewhere.
        if documented.get("policy_tags") is not None and not field.get("fields"):
            field["policyTags"] = {"names": documented["policy_tags"]}
    if fields != _fields(connection, relation):
        connection.patch(relation, {"schema": {"fields": fields}})


def alter_table_add_remove_columns(
    context: EngineContext, relation: Relation, add_columns: Any, remove_columns: Any
) -> None:
    # One statement cannot mix the two.
    added = [f"add column {column.quoted} {column.data_type}" for column in add_columns or ()]
    for changes in filter(None, (added, [f"drop column {column.quoted}" for column in remove_columns or ()])):
        context["adapter"].execute(f"alter table {relation.render()} {', '.join(changes)}")


def alter_table_add_columns(context: EngineContext, relation: Relation, columns: Any) -> None:
    alter_table_add_remove_columns(context, relation, columns, None)


@remote()
def change_column_type(
    context: EngineContext, connection: "BigQueryConnection", relation: Relation, name: str, new_type: str
) -> None:
    stored = {field["name"].lower(): field for field in _fields(connection, relation)}
    if (field := stored.get(name.strip("`").lower())) is None:
        raise error("relation", f"{relation} has no column `{name}`.")
    column = BigQueryColumn.from_field(field)
    if column.translate_type(new_type).upper() in WIDENINGS.get(column.data_type, ()):
        context["adapter"].execute(
            f"alter table {relation.render()} alter column {column.quoted} set data type {new_type}"
        )
        return
    obstacle = _obstacle_to_replacing(connection, relation, field)
    everywhere = context.call("predicate_for_avoid_require_partition_filter", None) or "true"
    steps.retype_by_copy(context, relation, column.name, new_type, obstacle, everywhere)


def _obstacle_to_replacing(connection: "BigQueryConnection", relation: Relation, field: nested.Field) -> str | None:
    table, column = connection.table(relation) or {}, BigQueryColumn.from_field(field)
    layouts = [(table.get(key) or {}).get("field") for key in ("timePartitioning", "rangePartitioning")]
    if column.name in (*layouts, *(table.get("clustering") or {}).get("fields", ())):
        return "it partitions or clusters the table"
    if any(each.get("policyTags") or each.get("dataPolicies") for _, each in nested.paths([field])):
        return "it has a policy"
    # A key or a row access policy forbids the rename, and the latter also forbids dropping the half-made copy.
    try:
        connection.dry_run(f"alter table {relation.render()} rename column {column.quoted} to plait_renamed")
    except WarehouseError as refusal:
        return f"BigQuery will not rename it ({refusal.message.splitlines()[0]})"
    return None


def conformed_columns(
    context: EngineContext, incoming: Sequence[BigQueryColumn], wanted: Sequence[BigQueryColumn]
) -> Any:
    return nested.conformed(incoming, wanted)


@remote()
def match_nested_columns(
    context: EngineContext, connection: "BigQueryConnection", staged: Any, target: Relation, grow: bool
) -> Any:
    """The staged rows, with their records shaped like the table's. With `grow`, the table gains their new fields."""
    stored = _fields(connection, target)
    if not any(field.get("fields") for field in stored):
        return staged
    if grow and (grown := nested.with_new_members(stored, _fields(connection, staged))) != stored:
        connection.patch(target, {"schema": {"fields": grown}})
    incoming, wanted = describe_columns(context, staged), describe_columns(context, target)
    if not (rebuilt := nested.conformed(incoming, wanted)):
        return staged
    kept = {leaf.name.lower() for column in wanted for leaf in column.flatten()}
    leaves = [leaf.name for column in incoming if column.quoted in rebuilt for leaf in column.flatten()]
    if lost := ", ".join(name for name in leaves if name.lower() not in kept):
        hint = "To keep new fields, set on_schema_change='append_new_columns' or rebuild with --full-refresh."
        message = f"Left out of {target}, which has no such field: {lost}."
        context.session.warn(warning("left-out-columns", message, hint=hint))
    listed = ", ".join(f"{value} as {name}" for name, value in rebuilt.items())
    return staged.replace(query=f"select * replace ({listed}) from {staged}")

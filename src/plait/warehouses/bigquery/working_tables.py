"""Tables that hold an increment's rows until the node ends, and the partitions that are copied from them."""

from collections.abc import Sequence

from plait.warehouses import steps
from plait.warehouses.bigquery.layout import Partitioning
from plait.warehouses.bigquery.methods import copy_table, delete_afterwards
from plait.warehouses.bigquery.names import BigQueryRelation
from plait.warehouses.context import EngineContext
from plait.warehouses.relation import Relation


def working_table(context: EngineContext) -> Relation:
    table: Relation = context.call("make_temp_relation", context["this"]).incorporate(type="table")
    delete_afterwards(context, table)
    return table


def copy_partitions(
    context: EngineContext, table: Relation, rows: BigQueryRelation, partitioning: Partitioning, listed: Sequence[str]
) -> None:
    """A copy job is free. Each partition is replaced at once, but not all of them together."""
    source = _laid_out(context, rows, partitioning) if rows.query or partitioning.time_ingestion_partitioning else rows
    starts = context.call("plait_partition_starts_sql", partitioning, source, listed)
    names = sorted(partitioning.name_of(start) for (start,) in steps.query(context, starts).rows)
    for name in names:
        old, new = (each.replace_path(identifier=f"{each.identifier}${name}") for each in (source, table))
        copy_table(context, old, new, "table")
    context["store_raw_result"]("main", message=f"COPY (partitions: {len(names)})", code="COPY")


def _laid_out(context: EngineContext, rows: BigQueryRelation, partitioning: Partitioning) -> Relation:
    """Only a table that is laid out like the model's own can be copied from."""
    query, table = rows.query or f"select * from {rows}", working_table(context)
    if partitioning.time_ingestion_partitioning:
        sql = context.call("plait_preamble", query)
        sql += context.call("plait_fill_by_ingestion_time", table, query, partitioning, temporary=True)
    else:
        sql = context.call("create_table_as", True, table, query)
    steps.statement(context, "create_temp_relation", sql)
    return table

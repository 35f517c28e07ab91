"""Apache Spark, through pyspark: a session inside this process, or one on a Spark Connect server."""

import os
from typing import Any

from plait.diagnostics import error
from plait.manifest.nodes import Node
from plait.warehouses import needing_extra
from plait.warehouses.engine import Engine, Warehouse, methods_in
from plait.warehouses.relation import Relation
from plait.warehouses.spark.names import DIALECT
from plait.warehouses.spark.profile import check_method, describe_target, read


def _open(output: dict[str, Any], project_folder: str) -> Warehouse:
    profile = read(output)
    check_method(profile)
    with needing_extra("spark"):
        from plait.warehouses.spark.connection import SparkWarehouse

    return SparkWarehouse(profile, project_folder)


def _source_relation(source: Node, relation: Relation) -> Relation:
    """Without its database, the name would be that of another table."""
    if relation.database not in (None, "", relation.schema):
        message = f"The source {source.source_name} sets `database`, which a name on Spark does not have."
        raise error(
            "config", message, hint=f"For another catalog, write `schema: {relation.database}.{relation.schema}`."
        )
    return relation


ENGINE = Engine(
    dialect=DIALECT,
    macro_folder=os.path.join(os.path.dirname(__file__), "macros"),
    describe_target=describe_target,
    open=_open,
    change_tracker=f"{__name__}.changes:DeltaTracker",
    materializer=f"{__name__}.materializer:SparkMaterializer",
    comparer=f"{__name__}.comparer:SparkComparer",
    adapter_methods={
        **methods_in(f"{__name__}.catalog", "describe_columns describe_tables list_tables"),
        **methods_in(f"{__name__}.configs", "file_format table_rules"),
        **methods_in(f"{__name__}.methods", "hold_settings"),
        **methods_in(f"{__name__}.altering", "add_remove_columns change_column_type replace_rows"),
        **methods_in(f"{__name__}.batches", "rows_for_batch"),
    },
    source_relation=_source_relation,
)

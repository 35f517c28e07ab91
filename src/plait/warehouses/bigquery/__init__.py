"""BigQuery, through google-cloud-bigquery."""

import os
from typing import Any

from msgspec.structs import asdict

from plait.warehouses import needing_extra
from plait.warehouses.bigquery.names import DIALECT
from plait.warehouses.bigquery.profile import ALIASES, PRIVATE, Profile, read
from plait.warehouses.engine import Engine, Warehouse, methods_in

_TABLE_METHODS = """
    add_time_ingestion_partition_column copy_table delete_dataset delete_table find_table
    get_bq_table get_catalog_table get_common_options get_dataset_location get_last_modified get_partitions_metadata
    get_table_options get_view_options grant_access_to has_dataset is_replaceable list_datasets list_tables
    materialized_view_changes move_table nest_column_data_types parse_partition_by prepare_load
    update_table_description upload_file
"""
_COLUMN_METHODS = """
    alter_table_add_columns alter_table_add_remove_columns change_column_type conformed_columns describe_columns
    dry_run get_column_schema_from_query get_columns_in_select_sql update_columns
"""


def _profile(output: dict[str, Any], project_folder: str) -> Profile:
    """Where it names no project, the login's own is meant."""
    profile = read(output, project_folder)
    if not profile.database:
        with needing_extra("bigquery"):
            from plait.warehouses.bigquery.logins import own_project
        profile.database = own_project(profile)
    profile.execution_project = profile.execution_project or profile.database
    return profile


def describe_target(output: dict[str, Any], project_folder: str) -> dict[str, Any]:
    target = {key: value for key, value in asdict(_profile(output, project_folder)).items() if key not in PRIVATE}
    return target | {alias: target[key] for alias, key in ALIASES.items()}


def _open(output: dict[str, Any], project_folder: str) -> Warehouse:
    with needing_extra("bigquery"):
        from plait.warehouses.bigquery.connection import BigQueryWarehouse

    return BigQueryWarehouse(_profile(output, project_folder))


ENGINE = Engine(
    dialect=DIALECT,
    macro_folder=os.path.join(os.path.dirname(__file__), "macros"),
    describe_target=describe_target,
    open=_open,
    change_tracker=f"{__name__}.changes:BigQueryTracker",
    materializer=f"{__name__}.materializer:BigQueryMaterializer",
    comparer=f"{__name__}.comparer:BigQueryComparer",
    adapter_methods=methods_in(f"{__name__}.methods", _TABLE_METHODS)
    | methods_in(f"{__name__}.columns", _COLUMN_METHODS)
    | methods_in(f"{__name__}.working_tables", "copy_partitions working_table")
    | methods_in(f"{__name__}.costs", "job_scope"),
    loading_module="plait.warehouses.bigquery.loading",
)

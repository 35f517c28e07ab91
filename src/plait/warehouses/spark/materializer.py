"""Where Spark takes part in a build."""

import re
from typing import Any, cast

from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.engine import WarehouseError
from plait.warehouses.materializer import Materializer
from plait.warehouses.relation import Relation
from plait.warehouses.spark.catalog import describe_both, list_tables
from plait.warehouses.spark.configs import MERGING_FORMATS, check_config, file_format
from plait.warehouses.spark.loading import send_seed
from plait.warehouses.spark.methods import connection_of, hold_settings, try_statement
from plait.warehouses.spark.names import SparkRelation

_SWAP_STEPS = ("rename_relation", "drop_relation", "drop_relation_if_exists")
_STAGING_STEPS = (
    "create_table_as",
    "create_temporary_view",
    "get_columns_in_relation",
    "process_schema_changes",
    "check_for_schema_changes",
)
_OVER_OLD_FILES = {
    "spark.sql.legacy.allowNonEmptyLocationInCTAS": "true",
    "spark.sql.sources.partitionOverwriteMode": "STATIC",
}


class SparkMaterializer(Materializer):
    def materialize(self, kind: str) -> steps.Built:
        if kind != "clone":
            check_config(self.context)
        return super().materialize(kind)

    def replaces_in_place(self, relation: Relation, existing: Relation) -> bool:
        # A table with no provider was built by this invocation, and so is in the configured format.
        chosen = file_format(self.context)
        is_atomic = chosen in ("delta", "iceberg") and cast(SparkRelation, existing).provider in (None, chosen)
        return relation.type == existing.type and (relation.is_view or is_atomic)

    def swap_at_once(self, existing: Relation, built: Relation, backup: Relation, target: Relation) -> bool:
        """As one script, where Spark takes those (4.1). Step by step after a failure, which then explains it."""
        context, access = self.context, self.context.session.access
        warehouse = connection_of(context).warehouse
        if not warehouse.takes_scripts or self._has_location(target) or context.overridden(*_SWAP_STEPS):
            return False
        drop, rename = context["get_drop_sql"], context["get_rename_sql"]
        if self._is_tied_to_its_name(existing, target):
            script = [drop(existing), rename(built, target.identifier), self._find_partitions_sql(target)]
        else:
            script = [rename(existing, backup.identifier), rename(built, target.identifier), drop(backup)]
        try:
            access.execute(context, "begin\n" + "".join(f"{each.strip()};\n" for each in script if each) + "end")
        except WarehouseError:
            found = {str(each.identifier).lower(): each for each in list_tables(context, target)}
            new, aside, named = (found.get(str(each.identifier).lower()) for each in (built, backup, target))
            if new is None:
                raise  # It is in place, and a later step has failed.
            if aside is not None and named is None:
                self.adapter.rename_relation(aside, target)
            warehouse.takes_scripts = False
            return False
        access.relations.drop(built)
        access.relations.add(target)
        return True

    def move_aside(self, relation: Relation, backup: Relation, target: Relation) -> bool:
        return not self._is_tied_to_its_name(relation, target) and self._try_rename(relation, backup)

    def move_in(self, relation: Relation, target: Relation, dropped: Relation) -> bool:
        if self._has_location(target):
            # Spark writes into a folder that has files only when told to, which is safe if they are the old table's.
            root = re.sub("^file:/+", "/", self.config.get("location_root", "").rstrip("/") + "/")
            folder, old = root + steps.node_of(self.context).alias, cast(SparkRelation, dropped).location
            if dropped.is_table and (not old or old.rstrip("/").endswith(folder)):
                hold_settings(self.context, _OVER_OLD_FILES)
            return False
        is_moved = self._try_rename(relation, target)
        if is_moved and (sql := self._find_partitions_sql(target)):
            self.context.call("run_query", sql)
        return is_moved

    def _has_location(self, target: Relation) -> bool:
        return target.is_table and bool(self.context.call("location_clause").strip())

    def _is_tied_to_its_name(self, existing: Relation, target: Relation) -> bool:
        """A table's location does not follow a rename.

        Nor, in some catalogs, do those of its partitions: dropping the backup would then delete the new table's files.
        """
        is_partitioned = cast(SparkRelation, existing).is_partitioned
        return is_partitioned or (target.is_table and self.config.get("partition_by")) or self._has_location(target)

    def _find_partitions_sql(self, target: Relation) -> str:
        if target.is_table and self.config.get("partition_by") and file_format(self.context) not in MERGING_FORMATS:
            return f"msck repair table {target.render()} sync partitions"
        return ""

    def _try_rename(self, relation: Relation, renamed: Relation) -> bool:
        """Some catalogs have no rename."""
        if self.context.overridden("rename_relation"):
            self.adapter.rename_relation(relation, renamed)
        elif try_statement(self.context, self.context.call("get_rename_sql", relation, renamed.identifier)):
            self.adapter.cache_renamed(relation, renamed)
        else:
            return False
        return True

    def stage_increment(self, target: Relation, code: str, strategy: str) -> Relation:
        """It is read where it is written, which saves a statement. A project's macros get a temporary view."""
        context = self.context
        is_plain = not self.config.get("sql_header") and steps.node_of(context).language == "sql"
        if not is_plain or not steps.is_own_strategy(context, strategy) or context.overridden(*_STAGING_STEPS):
            return super().stage_increment(target, code, strategy)
        steps.check_contract(context, code)
        staged: Relation = context.call("make_temp_relation", target)
        return staged.incorporate(query=code)

    def drop_staged(self, relation: Relation) -> None:
        if relation.schema:  # A temporary view holds no rows, and goes with the session.
            super().drop_staged(relation)

    def columns_of_both(self, staged: Relation, table: Relation) -> tuple[list[Column], list[Column]]:
        if self.context.overridden("get_columns_in_relation"):
            return super().columns_of_both(staged, table)
        return describe_both(self.context, staged, table)

    def merges_on_key(self, strategy: str) -> bool:
        chosen = file_format(self.context)
        settings = " ".join(str(name) for key in ("options", "tblproperties") for name in self.config.get(key) or ())
        # Given a field that orders a key's rows, Hudi's own insert keeps the last of them.
        upserts = chosen == "hudi" and re.search("(?i)precombine|ordering", settings)
        return strategy == "merge" or (strategy == "default" and chosen in MERGING_FORMATS and not upserts)

    def guard_rows(
        self, staged: Relation, strategy: str, keys: list[str], suspect: str, message: str
    ) -> Relation | None:
        # A merge and a dynamic overwrite commit at their end. A plain insert that fails may leave some tasks' files.
        overwrites = strategy in ("insert_overwrite", "microbatch") and self.config.get("partition_by")
        if not (overwrites or self.merges_on_key(strategy)):
            return None
        counted = f"(select *, count(*) over (partition by {', '.join(keys)}) as dbt_row_count from {staged})"
        condition = " or ".join(filter(None, ("dbt_row_count > 1" if keys else "", suspect)))
        failure = f"cast(raise_error({self.context.session.dialect.literal(message)}) as boolean)"
        sql = (
            f"select *\nfrom {counted if keys else staged}\nwhere case when {condition}\n  then {failure} else true end"
        )
        return staged.incorporate(query=sql)

    def send_seed(self, table: Any, names: list[str], types: list[str]) -> tuple[str, int]:
        return send_seed(self.context, table, names, types)

"""Where Snowflake takes part in a build."""

from typing import cast

from plait.warehouses import steps
from plait.warehouses.materializer import Materializer
from plait.warehouses.relation import Relation
from plait.warehouses.snowflake.dynamic_tables import build_dynamic_table
from plait.warehouses.snowflake.methods import check_config, hidden_values
from plait.warehouses.snowflake.names import SnowflakeColumn, SnowflakeRelation


class SnowflakeMaterializer(Materializer):
    def materialize(self, kind: str) -> steps.Built:
        """As in dbt-snowflake, under the node's query tag, and a project's own default snapshot or test still runs."""
        context = self.context
        check_config(context, self.config)
        earlier = context.call("set_query_tag")
        if kind == "dynamic_table":
            built = build_dynamic_table(context)
        elif kind in ("snapshot", "test"):
            built = context.call(f"materialization_{kind}_default")
        else:
            built = super().materialize(kind)
        context.call("unset_query_tag", earlier)
        return built

    # For a change of kind, the new relation is built under another name, and renamed once the old one is dropped.

    def replaces_in_place(self, relation: Relation, existing: Relation) -> bool:
        return super().replaces_in_place(relation, existing) and not cast(SnowflakeRelation, existing).is_iceberg_format

    def move_aside(self, relation: Relation, backup: Relation, target: Relation) -> bool:
        return False

    def move_in(self, relation: Relation, target: Relation, dropped: Relation) -> bool:
        self.adapter.rename_relation(relation, target)
        return True

    def change_column_type(self, relation: Relation, column_name: str, new_type: str) -> None:
        """In place, Snowflake can only lengthen text and change a number's precision."""
        old = next(each for each in self.adapter.get_columns_in_relation(relation) if each.name == column_name)
        new = SnowflakeColumn.from_description(column_name, new_type)
        if old.is_string() and new.is_string() and new.string_size() >= old.string_size():
            super().change_column_type(relation, column_name, new_type + self.context.call("plait_collation", old))
        elif old.is_numeric() and new.is_numeric() and (old.numeric_scale or 0) == (new.numeric_scale or 0):
            super().change_column_type(relation, column_name, new_type)
        else:
            obstacle = "it has a masking policy" if old.policy else hidden_values(self.context, relation, column_name)
            steps.retype_by_copy(self.context, relation, column_name, new_type, obstacle)

    def stage_increment(self, target: Relation, code: str, strategy: str) -> Relation:
        # Rows with a key are read twice, to check the key and to write them, so they are staged in a table.
        call = self.context.call
        kind = self.config.get("tmp_relation_type") or ("table" if self.config.get("unique_key") else "view")
        # The other strategies delete first, which would change what a view that reads the table gives.
        is_view = kind == "view" and strategy in ("default", "merge", "append", "insert_overwrite")
        name = call("make_temp_relation", target)
        staged: Relation = call("resolve_incremental_tmp_relation", name.incorporate(type="view") if is_view else name)
        if is_view:
            steps.check_contract(self.context, code)
            sql = f"{steps.sql_header(self.context)}create or replace temporary view {staged.render()} as (\n{code}\n)"
        else:
            sql = call("create_table_as", True, staged, code)
        steps.statement(self.context, "create_tmp_relation", sql)
        return staged

    def merges_on_key(self, strategy: str) -> bool:
        return strategy in ("default", "merge")

    def loads_in_place(self, existing: Relation | None, rebuilt: bool) -> bool:
        """A table that fits is kept, with its grants and policies, and the loader replaces its rows in one step."""
        return self.config.get("fast") is not False and (existing is None or not rebuilt)

    def create_seed_sql(self, relation: Relation, columns: str) -> str:
        return str(self.context.call("plait_seed_table_sql", relation, columns))

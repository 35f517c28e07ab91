"""Where DuckDB takes part in a build."""

import re
from collections.abc import Iterable

from plait.diagnostics import error
from plait.warehouses import steps
from plait.warehouses.context import EngineContext
from plait.warehouses.duckdb.external import build_external
from plait.warehouses.duckdb.profile import literal
from plait.warehouses.materializer import Materializer
from plait.warehouses.relation import Relation


class DuckDBMaterializer(Materializer):
    def materialize(self, kind: str) -> steps.Built:
        return build_external(self) if kind == "external" else super().materialize(kind)

    def move_aside(self, relation: Relation, backup: Relation, target: Relation) -> bool:
        if relation.is_table:
            self.context.call("drop_indexes_on_relation", relation)
        return super().move_aside(relation, backup, target)

    def release_foreign_keys(self, relation: Relation) -> None:
        """DuckDB neither replaces a table that a foreign key points at, nor drops the key.

        So each such table becomes a plain copy of itself, if this run is about to build it again, constraints and all.
        """
        sql = f"""select distinct table_name from duckdb_constraints()
            where constraint_type = 'FOREIGN KEY' and lower(table_name) <> lower(referenced_table)
              and {_naming(relation, "referenced_table")}"""
        for (name,) in steps.query(self.context, sql, begin=True).rows:
            table = relation.replace(identifier=name, type="table")
            if not self._is_rebuilt_later(table):
                message = f"DuckDB cannot replace {relation} while a foreign key of {table} points at it."
                hint = "Build that model in the same run, with --full-refresh if it is incremental, or drop the table."
                raise error("relation", message, hint=hint)
            self.release_foreign_keys(table)
            _copy_onto_itself(self.context, table)

    def _is_rebuilt_later(self, relation: Relation) -> bool:
        node = steps.builder_of(self.context, relation)
        if node is None or node.unique_id not in self.context.session.selected:
            return False
        if node.materialized == "incremental":
            return bool(self.context.for_node(node).call("should_full_refresh"))
        return node.materialized == "table"

    def change_column_type(self, relation: Relation, column_name: str, new_type: str) -> None:
        indexes = set_indexes_aside(self.context, relation)
        super().change_column_type(relation, column_name, new_type)
        for sql in indexes:
            steps.statement(self.context, None, sql)

    def seed_column_type(self, column_type: str) -> str:
        is_float = str(column_type).strip().lower() == "float"
        return "DOUBLE" if is_float and self.adapter.behavior.duckdb_float_as_double else column_type


def set_indexes_aside(context: EngineContext, relation: Relation, without: Iterable[str] = ()) -> list[str]:
    """An index keeps a table's columns from changing. Gives the statements that restore those not on `without`."""
    sql = f"select sql, expressions::varchar from duckdb_indexes() where {_naming(relation, 'table_name')}"
    indexes = steps.query(context, sql, begin=True).rows if context.execute else []
    if indexes and context.node and steps.has_contract(context):
        context.call("drop_indexes_on_relation", relation)
    elif indexes:
        # A dropped index pins its columns until the commit, and a copy has none. It would lose constraints.
        _copy_onto_itself(context, relation)
    gone = {name.lower() for name in without}
    return [sql for sql, on in indexes if gone.isdisjoint(map("".join, re.findall(r'"([^"]+)"|(\w+)', on.lower())))]


def _naming(relation: Relation, table_column: str) -> str:
    names = {"database_name": relation.database, "schema_name": relation.schema, table_column: relation.identifier}
    return " and ".join(f"lower({column}) = lower({literal(str(name))})" for column, name in names.items())


def _copy_onto_itself(context: EngineContext, table: Relation) -> None:
    steps.statement(context, None, f"create or replace table {table} as select * from {table}")

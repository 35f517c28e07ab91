"""Changing a table's columns or rows. What its file format cannot alter is done by writing the table again."""

from collections.abc import Sequence

from plait.diagnostics import error
from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.context import EngineContext
from plait.warehouses.relation import Relation
from plait.warehouses.spark.configs import file_format
from plait.warehouses.spark.methods import try_statement


def change_column_type(context: EngineContext, table: Relation, name: str, new_type: str) -> None:
    column = context.session.dialect.quote(name)
    if not try_statement(context, f"alter table {table.render()} alter column {column} type {new_type}"):
        cast = f"cast({column} as {new_type}) as "
        _rewrite(
            context,
            table,
            [cast * (each.name.lower() == name.lower()) + each.quoted for each in _columns(context, table)],
        )


def add_remove_columns(
    context: EngineContext, table: Relation, added: Sequence[Column], removed: Sequence[Column]
) -> None:
    alter, declared = f"alter table {table.render()}", ", ".join(f"{each.quoted} {each.data_type}" for each in added)
    if added and try_statement(context, f"{alter} add columns ({declared})"):
        added = ()
    if removed and try_statement(context, f"{alter} drop columns ({', '.join(each.quoted for each in removed)})"):
        removed = ()
    if added or removed:
        kept = context.call("diff_columns", _columns(context, table), removed)
        _rewrite(context, table, _selected(kept, nulls=added))


def replace_rows(context: EngineContext, table: Relation, staged: Relation, columns: Sequence[Column]) -> None:
    """In place of an `insert overwrite` that would delete the table's files before it ran the query."""
    stored = _columns(context, table) if steps.setting(context, "on_schema_change") == "append_new_columns" else []
    _rewrite(context, table, _selected(columns, nulls=context.call("diff_columns", stored, columns)), staged)


def _columns(context: EngineContext, table: Relation) -> list[Column]:
    return list(context["adapter"].get_columns_in_relation(table))


def _selected(columns: Sequence[Column], nulls: Sequence[Column]) -> list[str]:
    return [*(each.quoted for each in columns), *(f"{each.literal('null')} as {each.quoted}" for each in nulls)]


def _rewrite(context: EngineContext, table: Relation, selected: list[str], staged: Relation | None = None) -> None:
    """The new table gets its layout from the node's config, which therefore has to describe this table."""
    if context.node is None or table.render().lower() != context["this"].render().lower():
        raise error("unsupported", f"On Spark, only the node that builds {table} can change its columns this way.")
    provider = getattr(steps.cached(context, table), "provider", None)
    if provider and provider != (file_format(context) or "parquet"):
        message = f"{table} has to be written again, which would change its file format from {provider}."
        raise error("config", message, hint=f"Set file_format='{provider}', or rebuild with --full-refresh.")
    query = f"select {', '.join(selected)} from {(staged or table).render()}"
    # A contract describes the table as it ends up, and this may be one step of several.
    context["plait_is_rewriting"] = True
    context.shared_steps.rebuild_from(context, table.incorporate(type="table"), query, "main" if staged else None)
    context["plait_is_rewriting"] = False

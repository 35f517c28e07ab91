"""PostgreSQL binds a view to a table and not to its name. These steps carry it over to the table's replacement.

dbt drops them with the old table, whoever owns them.
"""

from msgspec import Struct

from plait.diagnostics import warning
from plait.warehouses import steps
from plait.warehouses.context import EngineContext
from plait.warehouses.engine import WarehouseError
from plait.warehouses.postgres.dependent_objects import (
    DependentObject,
    dependent_objects,
    is_made_afresh,
    refuse_losses,
)
from plait.warehouses.relation import Relation


class Dependent(Struct, frozen=True):
    """A view that reads a relation directly."""

    relation: Relation
    restatement: str | None  # The statement that binds it anew by name. A materialized view has none.


def views_to_keep(context: EngineContext, existing: Relation) -> list[Dependent]:
    dependents = _dependents(context, existing)
    _give_up_objects(context, existing, existing)
    return dependents


def keep_views(context: EngineContext, existing: Relation, dependents: list[Dependent]) -> None:
    for dependent in dependents:
        if problem := _rebind(context, dependent):
            _give_up(context, dependent.relation, existing, problem)


def release_column(context: EngineContext, table: Relation, column: str) -> None:
    """A column's type cannot change while a view reads it."""
    for dependent in _dependents(context, table, column):
        _give_up(context, dependent.relation, table, f"the type of its column {column} changes")


def _dependents(context: EngineContext, relation: Relation, column: str | None = None) -> list[Dependent]:
    rows = steps.query(context, context.call("plait_reading_views_sql", relation, column)).rows
    return [
        Dependent(
            relation.incorporate(path={"schema": schema, "identifier": name}, type=kind).quote(True, True, True), sql
        )
        for schema, name, kind, sql in rows
    ]


def _rebind(context: EngineContext, dependent: Dependent) -> str:
    """Why the view cannot be kept, or nothing once it has been."""
    if dependent.restatement is None:
        return "a materialized view cannot be pointed at another relation"
    if is_made_afresh(context, dependent.relation):
        return "a post-hook was to make it again"
    try:
        steps.query(context, f"savepoint plait_view; {dependent.restatement}; release savepoint plait_view")
    except WarehouseError as refusal:
        steps.query(context, "rollback to savepoint plait_view; release savepoint plait_view")
        return refusal.message.strip().splitlines()[0]
    return ""


def _give_up(context: EngineContext, view: Relation, changed: Relation, problem: str) -> None:
    """Drop a view and all that hangs on it. The project's own can be built again; anyone else's stops the node."""
    for dependent in _dependents(context, view):
        _give_up(context, dependent.relation, changed, f"it reads {view}, and {problem}")
    _give_up_objects(context, view, changed)
    if not _is_own(context, view, changed, problem):
        refuse_losses(context, changed, [DependentObject(str(view.type).replace("_", " "), str(view), view)], problem)
    context["adapter"].drop_relation(view)


def _give_up_objects(context: EngineContext, dropped: Relation, changed: Relation) -> None:
    lost = []
    for each in dependent_objects(context, dropped):
        if each.holder and each.is_view and _is_own(context, each.holder, changed, "it depends on its row type"):
            context.session.access.relations.drop(each.holder)
        elif not each.kind.endswith("view column"):  # Its view reads the relation, or something else that is listed.
            lost.append(each)
    refuse_losses(context, changed, lost)


def _is_own(context: EngineContext, view: Relation, changed: Relation, problem: str) -> bool:
    owner = steps.builder_of(context, view)
    if owner is not None and owner.unique_id not in context.session.selected:
        message = f"Changing {changed} drops the view {view}: {problem}."
        hint = f"Build it again with `plait run --select {owner.name}`."
        context.session.warn(warning("dropped-view", message, context.place_of(), hint))
    return owner is not None or str(view.identifier).endswith(("__dbt_tmp", "__dbt_backup"))

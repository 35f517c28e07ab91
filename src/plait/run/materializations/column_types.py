"""Widen a table's columns before new rows go in, so that no value is rounded or cut short.

A type changes only when a value needs it. Where the values fit, the table ends up as dbt leaves it.
"""

from collections.abc import Sequence

from msgspec import Struct

from plait.context.builtins.column_changes import paired
from plait.context.context import Context
from plait.diagnostics import Diagnostic
from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.conversions import altered_sql, keeps_all
from plait.warehouses.engine import WarehouseError
from plait.warehouses.relation import Relation


class Move(Struct, frozen=True):
    """The values of a column, on their way from one type to another."""

    column: Column
    source: str
    target: str


def lengthen_text(
    context: Context, table: Relation, incoming: Sequence[Column], stored: Sequence[Column]
) -> list[Move]:
    """Make room for longer text, and give the other moves that may alter a value. Only the rows can tell."""
    types = context.session.dialect.types
    declared = _declared_types(context)
    lossy_moves = []
    for new, old in paired(context, incoming, stored):
        move = Move(old, declared.get(new.name.lower()) or new.expanded_data_type, old.expanded_data_type)
        if keeps_all(types, move.source, move.target):
            continue
        if types.shape(move.source).family == types.shape(move.target).family == "text":
            retype(context, table, old, move.source)
        else:
            lossy_moves.append(move)
    return lossy_moves


def widen(context: Context, rows: Relation | str, table: Relation, lossy_moves: Sequence[Move]) -> None:
    """Make `table` able to hold `rows`, which is a relation or a subquery."""
    for move in _altering_values(context, rows, lossy_moves):
        if wider := _type_for_both(context, rows, table, move):
            retype(context, table, move.column, wider)


def make_room(
    context: Context, rows: Relation | str, table: Relation, incoming: Sequence[Column], stored: Sequence[Column]
) -> None:
    widen(context, rows, table, lengthen_text(context, table, incoming, stored))


def require_kept(context: Context, rows: Relation | str, table: Relation, moves: Sequence[Move]) -> None:
    """For moves that a query makes on its own, where a wider column would not help."""
    for move in _altering_values(context, rows, moves):
        _refuse(context, table, move)


def lossy_sql(context: Context, lossy_moves: Sequence[Move]) -> str:
    """A condition that holds for a row which needs a wider column. Empty if no row can."""
    return " or ".join(condition for _, condition in _conditions(context, lossy_moves))


def follow_type(context: Context, table: Relation, column: Column, new_type: str, rows: Relation | str | None) -> None:
    """Give a column its model's new type or, if that would alter stored values, a type that holds old and new."""
    old_type = column.expanded_data_type
    if not _altering_values(context, table, [Move(column, old_type, new_type)]):
        retype(context, table, column, new_type)
    elif (wider := _type_for_both(context, rows, table, Move(column, new_type, old_type))) != old_type:
        retype(context, table, column, wider or new_type)


def retype(context: Context, table: Relation, column: Column, new_type: str) -> None:
    context.session.log(f"Changing {table}.{column.quoted} from {column.expanded_data_type} to {new_type}", "debug")
    context.state.described = None
    context.materializer.release_column(table, column.name)
    context.materializer.change_column_type(table, column.name, new_type)


def _declared_types(context: Context) -> dict[str, str]:
    """A contract's types are what the model means, whatever precision its query computes."""
    columns = steps.node_of(context).columns.values() if steps.has_contract(context) else ()
    translate = context.session.dialect.column.translate_type
    return {column["name"].lower(): translate(column.get("data_type") or "") for column in columns}


def _type_for_both(context: Context, rows: Relation | str | None, table: Relation, move: Move) -> str | None:
    """None when there is no such type and the stop that says so has been lifted."""
    types = context.session.dialect.types
    common, shapes = types.common(move.target, move.source), (types.shape(move.target), types.shape(move.source))
    is_float = all(shape.is_number for shape in shapes) and any(shape.family == "float" for shape in shapes)
    for wider in dict.fromkeys([common, types.double] if is_float else [common]):
        before, after = (types.element(each).family for each in (move.target, wider))
        turns_to_text = after == "text" and before not in ("text", "null")
        if not (
            turns_to_text
            or _altering_values(context, table, [Move(move.column, move.target, wider)])
            or (rows is not None and _altering_values(context, rows, [Move(move.column, move.source, wider)]))
        ):
            return wider
    _refuse(context, table, move)
    return None


def _refuse(context: Context, table: Relation, move: Move) -> None:
    context.session.stop(
        Diagnostic(
            "lossy-column",
            f"The column {move.column.name} of {table} is {move.target}, and its new values are {move.source}. "
            "Storing both in one column would alter some of them.",
            context.place_of(),
            f"Cast {move.column.name} in the query to the type that you mean, or rebuild with --full-refresh.",
        )
    )


def _conditions(context: Context, moves: Sequence[Move]) -> list[tuple[Move, str]]:
    types = context.session.dialect.types
    unsure = (move for move in moves if not keeps_all(types, move.source, move.target))
    return [(move, altered_sql(types, move.column.quoted, move.source, move.target)) for move in unsure]


def _altering_values(context: Context, rows: Relation | str, moves: Sequence[Move]) -> list[Move]:
    """The moves that would alter a value of `rows`, found with one query unless the engine refuses it."""
    conditions = _conditions(context, moves)
    if not conditions:
        return []
    source = context.materializer.all_rows(rows)
    found = (f"max(case when {sql} then 1 else 0 end) as altered_{n}" for n, (_, sql) in enumerate(conditions))
    try:
        answers = steps.query_apart(context, f"select {', '.join(found)} from {source}").rows[0]
    except WarehouseError:
        if len(conditions) > 1:
            return [move for move, _ in conditions if _altering_values(context, rows, [move])]
        # What cannot be checked is kept only if it is NULL.
        answers = steps.query(context, f"select count({conditions[0][0].column.quoted}) from {source}").rows[0]
    return [move for (move, _), altered in zip(conditions, answers, strict=True) if altered]

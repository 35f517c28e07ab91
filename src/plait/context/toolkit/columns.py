"""What the toolkit asks the warehouse about a relation: its columns, and the values of one."""

from typing import Any

from plait.context.context import Context
from plait.context.queries.tables import typed_rows
from plait.context.toolkit.arguments import as_relation, named_columns
from plait.diagnostics import PlaitError, error
from plait.templating.macros import builtin
from plait.warehouses.column import Column
from plait.warehouses.relation import Relation

MOST_FREQUENT = "count(*) desc"


def columns_of(context: Context, relation: Relation) -> list[Column]:
    """Empty for a relation that is not built yet when this command builds nothing."""
    columns: list[Column] = context["adapter"].get_columns_in_relation(relation)
    if not columns and not context.session.read_only:
        raise not_built(relation)
    return columns


def not_built(relation: Relation, remedy: str = "") -> PlaitError:
    hint = f"Build it first, for example with `plait build --select +{relation.identifier}`. {remedy}"
    return error("missing-relation", f"{relation.render()} does not exist.", hint=hint.strip())


def stored(context: Context, relation: Relation) -> Relation | None:
    """The catalog's entry, which has the relation's type."""
    found: Relation | None = context["adapter"].get_relation(relation.database, relation.schema, relation.identifier)
    return found


def readable(context: Context, relation: Relation) -> str:
    """For the `from` of a query that is sent by itself, where an ephemeral model's CTE is not in scope."""
    if relation.is_cte:
        return f"(\n{context.session.ephemeral_query(relation)}\n) as {relation.identifier}"
    return str(relation)


@builtin
def default__column_names(
    context: Context, relation: Any, leaving_out: Any = (), macro: str = "star"
) -> list[str] | None:
    """The names of a relation's columns, or none if they are not known yet."""
    if not context.execute:
        return None
    names = [column.name for column in columns_of(context, as_relation(relation, macro))]
    unwanted = named_columns(context, leaving_out, "except" if macro == "star" else "exclude", names)
    return [name for name in names if name.lower() not in unwanted] if names else None


@builtin
def default__get_column_values(
    context: Context,
    table: Any,
    column: str,
    order_by: str = MOST_FREQUENT,
    max_records: int | None = None,
    default: Any = None,
    where: str | None = None,
) -> Any:
    """The distinct values of a column as a list, the most frequent first."""
    nothing = [] if default is None else default
    if not context.execute:
        return nothing
    relation = as_relation(table, "get_column_values")
    if not (relation.is_cte or stored(context, relation) or context["adapter"].get_columns_in_relation(relation)):
        if default is None:
            raise not_built(relation, "Or pass `default=[]`.")
        return default
    clauses = [
        f"select {column} as value from {readable(context, relation)}",
        f"where {where}" if where else "",
        f"group by {column}",
        # Ties are settled, or the columns of a pivot would change places between runs.
        f"order by {order_by}{', 1' if order_by == MOST_FREQUENT else ''}",
        "" if max_records is None else f"limit {max_records}",
    ]
    result = context.session.access.execute(context, "\n".join(filter(None, clauses)), fetch=True)
    return [row[0] for row in typed_rows(result)[1]] or nothing


@builtin
def first_row(context: Context, query: str) -> tuple[Any, ...]:
    """Like `run_query(query).rows[0]`, without the time that agate takes to load."""
    return next(iter(context.session.access.execute(context, query, fetch=True).rows), ())

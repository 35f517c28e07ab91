"""`union_relations`: stack relations by column name, in types that lose no value."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from msgspec import Struct

from plait.context.context import Context
from plait.context.toolkit.arguments import as_list, as_relation, named_columns, piece
from plait.context.toolkit.columns import columns_of
from plait.diagnostics import error
from plait.templating.macros import builtin
from plait.warehouses.column import Column
from plait.warehouses.relation import Relation
from plait.warehouses.widening import Types

# As text, these would no longer be the same values.
_NOT_TEXT = frozenset({"array", "nested", "blob", "bytea", "bytes", "binary"})
_LARGEST_EXACT_DOUBLE = 2**53


class _Output(Struct):
    """A column of the union."""

    name: str
    inputs: dict[Relation, Column]
    type: str = ""
    is_overridden: bool = False

    def conflict(self) -> str:
        first_with = {column.expanded_data_type: relation for relation, column in reversed(self.inputs.items())}
        origins = " and ".join(f"{kind} in {relation.render()}" for kind, relation in reversed(first_with.items()))
        return f"No type holds every value of the column `{self.name}`: it is {origins}."

    def remedy(self) -> str:
        return f"Choose its type with column_override={{'{self.name}': ...}}, or leave it out with `exclude`."


@builtin
def default__union_relations(
    context: Context,
    relations: Any,
    column_override: Mapping[str, str] | None = None,
    include: Any = (),
    exclude: Any = (),
    source_column_name: str | None = "_dbt_source_relation",
    where: str | None = None,
) -> str:
    """A query with the rows of all the relations and the columns of any. A missing column is null."""
    if include and exclude:
        raise error("bad-call", "`union_relations` takes `include` or `exclude`, not both.")
    if isinstance(column_override, Relation):
        message = "`union_relations` takes its relations as one list."
        raise error("bad-call", message, hint="Put brackets around them: [ref('a'), ref('b')].")
    if not context.execute:
        return ""
    stacked = [as_relation(each, "union_relations") for each in as_list(relations, "relations")]
    if not stacked:
        raise error("bad-call", "`union_relations` was given no relations.", hint="Pass [ref('a'), ref('b')].")
    found = {relation: columns_of(context, relation) for relation in stacked}
    outputs = _outputs(context, found, include, exclude)
    if any(found.values()) and not outputs:
        raise error("bad-call", f"`{'include' if include else 'exclude'}` leaves `union_relations` no columns.")
    if any(output.name.lower() == str(source_column_name).lower() for output in outputs if source_column_name):
        hint = "Pass another `source_column_name`, or none to keep the column that is there."
        raise error("bad-call", f"A relation of this union already has a column `{source_column_name}`.", hint=hint)
    _choose_types(context, outputs, column_override or {})

    dialect = context.session.dialect
    selects = []
    for relation in stacked:
        listed = [f"{_value(context, each, relation)} as {dialect.quote(each.name)}" for each in outputs] or ["*"]
        if source_column_name:
            origin = f"cast({dialect.literal(relation.render())} as {dialect.types.text})"
            listed.insert(0, f"{origin} as {source_column_name}")
        clauses = ["select\n    " + ",\n    ".join(listed), f"from {relation}", *([f"where {where}"] if where else [])]
        selects.append("(\n  " + "\n  ".join(clauses) + "\n)")
    return "\nunion all\n".join(selects)


def _outputs(context: Context, found: dict[Relation, list[Column]], include: Any, exclude: Any) -> list[_Output]:
    outputs: dict[str, _Output] = {}
    for relation, columns in found.items():
        for column in columns:
            key = context.session.dialect.column_key(column.name)
            outputs.setdefault(key, _Output(column.name, {})).inputs[relation] = column
    names = [output.name for output in outputs.values()]
    listed = named_columns(context, include or exclude, "include" if include else "exclude", names)
    return [output for output in outputs.values() if (output.name.lower() in listed) == bool(include)]


def _choose_types(context: Context, outputs: list[_Output], overrides: Mapping[str, str]) -> None:
    if not isinstance(overrides, Mapping):
        raise error("bad-call", "`column_override` maps names to types.", hint="Write {'price': 'decimal(12,2)'}.")
    types = context.session.dialect.types
    chosen = {str(name).lower(): kind for name, kind in overrides.items()}
    for output in outputs:
        output.is_overridden = output.name.lower() in chosen
        output.type = chosen.get(output.name.lower()) or _common_type(types, output)


def _common_type(types: Types, output: _Output) -> str:
    kinds = list(dict.fromkeys(column.expanded_data_type for column in output.inputs.values()))
    common = reduce(types.common, kinds)
    family = types.shape(common).family
    for kind in kinds:
        shape = types.shape(kind)
        if shape.family in _NOT_TEXT and not (shape.family == family and types.holds(common, kind)):
            raise error("union-types", output.conflict(), hint=output.remedy())
    return common


def _value(context: Context, output: _Output, relation: Relation) -> str:
    dialect = context.session.dialect
    types, column = dialect.types, output.inputs.get(relation)
    wanted = types.shape(output.type)
    if column is None:
        return "null" if wanted.family == "null" else f"cast(null as {output.type})"
    name, kind = dialect.quote(column.name), column.expanded_data_type
    if kind == output.type:
        return name
    given, converted = types.shape(kind), f"cast({name} as {output.type})"
    if given.family == "float" and wanted.family == "decimal":
        # PostgreSQL's direct cast keeps only 15 digits.
        return f"cast(cast({name} as {types.text}) as {output.type})"
    if output.is_overridden or not given.is_number or types.holds(output.type, kind):
        return converted

    # No type holds all that both could hold, as with bigint and double, so each value is checked.
    if wanted.family == "decimal":
        fits = f"abs({name}) < {10 ** int(wanted.size)}"
    elif given.family == "integer":
        fits = f"{name} between -{_LARGEST_EXACT_DOUBLE} and {_LARGEST_EXACT_DOUBLE}"
    else:
        fits = f"cast(cast({converted} as {types.text}) as {kind}) = {name}"
    message = f"{output.conflict()} {output.remedy()} {output.type} would change "
    failure = piece(context, "fail_on", name, message, output.type)
    return f"case when {name} is null or {fits} then {converted} else {failure} end"

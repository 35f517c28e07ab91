"""The methods of `adapter` that turn a model's configuration into pieces of SQL, without querying."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from plait.context.context import Context
from plait.context.queries.tables import QueryTable, plain_rows
from plait.diagnostics import error, warning
from plait.warehouses.dialect import Enforcement

CONSTRAINT_TYPES = ("check", "not_null", "unique", "primary_key", "foreign_key", "custom")
DBT_STRATEGIES = ("append", "delete+insert", "merge", "insert_overwrite", "microbatch")


class Index(msgspec.Struct, forbid_unknown_fields=True):
    columns: list[str]
    unique: bool = False
    type: str | None = None

    def render(self, relation: Any) -> str:
        """A new name each time: the old table's index still exists while its replacement is built."""
        return os.urandom(16).hex()


def parse_index(context: Context, raw_index: Any) -> Index | None:
    try:
        return msgspec.convert(raw_index, Index | None)
    except msgspec.ValidationError as problem:
        hint = "Write each as {columns: [a, b]}, with `unique` and `type` if needed."
        raise error("config", f"Could not parse index config {raw_index!r}: {problem}.", hint=hint) from None


def render_raw_columns_constraints(context: Context, raw_columns: Mapping[str, Mapping[str, Any]]) -> list[str]:
    definitions = []
    for column in raw_columns.values():
        name = context.session.dialect.quote(column["name"]) if column.get("quote") else column["name"]
        clauses = [_constraint(context, each, on_column=True) for each in column.get("constraints") or ()]
        definitions.append(" ".join(filter(None, (name, column["data_type"], *clauses))))
    return definitions


def render_raw_model_constraints(context: Context, raw_constraints: list[Mapping[str, Any]]) -> list[str]:
    clauses = ((each.get("name"), _constraint(context, each, on_column=False)) for each in raw_constraints or ())
    return [f"constraint {name} {clause}" if name else clause for name, clause in clauses if clause]


def _constraint(context: Context, constraint: Mapping[str, Any], on_column: bool) -> str:
    kind, expression = constraint.get("type"), constraint.get("expression") or ""
    if kind not in CONSTRAINT_TYPES:
        hint = f"The types are {', '.join(CONSTRAINT_TYPES)}."
        raise error("constraint", f"Could not parse constraint: {dict(constraint)}", hint=hint)
    if _enforcement(context, kind, constraint) == "not_supported":
        return ""
    columns = "" if on_column else f"({', '.join(constraint.get('columns') or ())})"
    if kind == "custom":
        return str(expression)
    if kind == "check":
        return expression and f"check ({expression})"
    if kind == "foreign_key":
        target = _foreign_key_target(context, constraint) or expression
        return target and (f"references {target}" if on_column else f"foreign key {columns} references {target}")
    if kind == "not_null" and not on_column:
        message = "A not_null constraint on a model has no effect, as in dbt."
        context.session.warn(warning("constraint-ignored", message, hint="Put it under each column's `constraints`."))
        return ""
    return " ".join(filter(None, (kind.replace("_", " "), expression, columns)))


def _foreign_key_target(context: Context, constraint: Mapping[str, Any]) -> str:
    if not constraint.get("to") or (constraint.get("expression") and not constraint.get("to_columns")):
        return ""
    # `to` is a call of ref() or source(), and only the name is wanted, even under --empty.
    name = context.render(f"{{% set to = {constraint['to']} %}}{{{{ to.render() if to is mapping else to }}}}")
    table = context["adapter"].foreign_key_target(name)
    # With no columns, the key refers to the other table's primary key.
    return f"{table} ({', '.join(constraint['to_columns'])})" if constraint.get("to_columns") else str(table)


def _enforcement(context: Context, kind: str, constraint: Mapping[str, Any]) -> Enforcement:
    dialect = context.session.dialect
    enforcement = dialect.constraints.get(kind, "enforced")
    switch, outcome = {
        "not_supported": ("warn_unsupported", "is not supported by {}, and is left out"),
        "not_enforced": ("warn_unenforced", "is not enforced by {}, so the rows may break it"),
    }.get(enforcement, ("", ""))
    if switch and constraint.get(switch, True):
        message = f"The constraint type {kind} {outcome.format(dialect.name)}."
        code = "constraint-" + enforcement.replace("_", "-")
        context.session.warn(warning(code, message, hint=f"Set `{switch}: false` on it to accept that."))
    return enforcement


def standardize_grants_dict(context: Context, grants_table: Any) -> dict[str, list[str]]:
    names = [name.lower() for name in grants_table.column_names]
    grants: dict[str, list[str]] = {}
    for row in plain_rows(grants_table):
        grants.setdefault(row[names.index("privilege_type")], []).append(row[names.index("grantee")])
    return grants


def convert_type(context: Context, agate_table: QueryTable, col_idx: int) -> str | None:
    if hasattr(type(agate_table), "sql_type"):  # A seed knows the sizes of its numbers.
        return str(agate_table.sql_type(col_idx))
    from plait.context.queries.agate_tables import value_type

    kind = value_type(agate_table, col_idx)
    standard = "timestamp without time zone" if kind == "timestamp" else kind
    return context.session.dialect.value_types.get(kind or "", standard)


def get_incremental_strategy_macro(context: Context, model_context: Any, strategy: str | None) -> Any:
    if not context.execute:
        return None
    dialect, strategy = context.session.dialect, strategy or "default"
    offered = f"{dialect.name} has {', '.join(dialect.incremental_strategies)}."
    if strategy in DBT_STRATEGIES and strategy not in dialect.incremental_strategies:
        message = f"The incremental strategy '{strategy}' is not valid for this adapter."
        raise error("incremental-strategy", message, hint=offered)
    name = f"get_incremental_{strategy.replace('+', '_')}_sql"
    if (macro := model_context.get(name)) is None:
        message = f'Plait could not find an incremental strategy macro with the name "{name}".'
        raise error("incremental-strategy", message, hint=f"{offered} For a strategy of your own, write that macro.")
    return macro


def get_hard_deletes_behavior(context: Context, config: Any) -> str | None:
    if not context.execute:
        return None
    older, chosen = config.get("invalidate_hard_deletes", None), config.get("hard_deletes", None)
    if older is not None and chosen is not None:
        message = "A snapshot cannot set both `invalidate_hard_deletes` and `hard_deletes`."
        raise error("config", message, hint="Keep `hard_deletes`.")
    if chosen not in (None, "ignore", "invalidate", "new_record"):
        raise error("config", f"`hard_deletes` is {chosen!r}.", hint="It can be ignore, invalidate or new_record.")
    return "invalidate" if older else chosen or "ignore"


def stored_name(context: Context, relation: Any, part: str) -> str:
    """One part of a relation's name, as a string to compare with the catalog."""
    dialect = context.session.dialect
    return dialect.literal(dialect.stored_name(relation[part], relation.quote_policy[part]))


def warn_once(context: Context, msg: str) -> str:
    context.session.warn(warning("adapter", str(msg)))
    return ""


def _unsupported(name: str) -> Callable[..., Any]:
    def refuse(context: Context, *args: Any, **kwargs: Any) -> None:
        if context.execute:
            raise error("unsupported", f"Plait has no `adapter.{name}` on {context.session.dialect.name}.")

    return refuse


def build_catalog_relation(context: Context, config: Any) -> None:
    settings = config.get("config") or {}
    if settings.get("catalog_name") or settings.get("catalog"):
        raise error("unsupported", "Plait does not support catalog integrations (`catalog_name`).")


METHODS: dict[str, Callable[..., Any]] = {
    "build_catalog_relation": build_catalog_relation,
    "convert_type": convert_type,
    "foreign_key_target": lambda context, name: name,
    "get_binding_char": lambda context: context.session.dialect.binding_character,
    "get_hard_deletes_behavior": get_hard_deletes_behavior,
    "get_incremental_strategy_macro": get_incremental_strategy_macro,
    "literal": lambda context, text: context.session.dialect.literal(str(text)),
    "parse_index": parse_index,
    "render_raw_columns_constraints": render_raw_columns_constraints,
    "render_raw_model_constraints": render_raw_model_constraints,
    "standardize_grants_dict": standardize_grants_dict,
    "stored_name": stored_name,
    "valid_incremental_strategies": lambda context: list(context.session.dialect.incremental_strategies),
    "warn_once": warn_once,
    **{
        name: _unsupported(name) for name in ("get_catalog_integration", "get_partitions_metadata", "run_sql_for_tests")
    },
}

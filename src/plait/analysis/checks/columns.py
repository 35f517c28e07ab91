"""What YAML says of a relation's columns, against the columns that it has."""

import re
from collections.abc import Iterator

from plait.analysis.facts import Table, folded
from plait.analysis.suggestions import suggestion
from plait.compile.checks import find_materialization
from plait.context.places import place_of, place_of_config, property_place
from plait.context.session import Session
from plait.diagnostics import Diagnostic, Place, PlaitError, did_you_mean, warning
from plait.manifest.details import GenericTest
from plait.manifest.nodes import Node

_ONE_COLUMN_TESTS = frozenset({"unique", "not_null", "accepted_values"})
_PLAIN_NAME = re.compile(r'[^\W\d]\w*|"[^"]+"|`[^`]+`')


def lacks(table: Table, name: str) -> bool:
    """A dotted name describes a field of a column, and one with brackets is an expression to test."""
    return not (table.find(name) or table.uncertain or "(" in name or table.find(folded(name).partition(".")[0]))


def missing_column(code: str, lead: str, name: str, table: Table, place: Place) -> Diagnostic:
    return Diagnostic(code, f"{lead} `{name}`, which {table.label} lacks.", place, suggestion(name, table.names))


def _column_place(session: Session, node: Node, name: str) -> Place:
    # A version lists its own columns after those that it inherits, so their positions differ.
    keys = () if node.version is not None else ("columns", list(node.columns).index(name), "name")
    return property_place(session.project, node, *keys)


def way_of_building(session: Session, node: Node) -> Iterator[Diagnostic]:
    """A materialization or an incremental strategy that does not exist."""
    if node.materialized == "incremental":
        strategy, offered = node.config.get("incremental_strategy") or "default", session.dialect.incremental_strategies
        name = f"get_incremental_{str(strategy).replace('+', '_')}_sql"
        is_known = strategy in ("default", *offered) or session.registry.find(name, node.package_name, set())
        if not is_known and find_materialization(session, node, "incremental").is_builtin:
            place = place_of_config(session.project, node, "incremental_strategy")
            message = f"There is no incremental strategy named `{strategy}`."
            yield Diagnostic("incremental-strategy", message, place, did_you_mean(str(strategy), offered))
    elif node.materialized not in ("view", "table", "ephemeral", "snapshot"):
        try:
            find_materialization(session, node, node.materialized)
        except PlaitError as problem:
            yield from problem.diagnostics


def constrained_columns(session: Session, node: Node, table: Table) -> Iterator[Diagnostic]:
    """Those of a contract's keys, where the engine is given them."""
    for index, constraint in enumerate(node.extras.get("constraints") or ()):
        is_sent = node.materialized != "view" and session.dialect.constraints.get(constraint["type"]) != "not_supported"
        is_key = constraint["type"] in ("primary_key", "unique", "foreign_key")
        for name in map(str, constraint.get("columns") or ()):
            if is_sent and is_key and _PLAIN_NAME.fullmatch(name) and lacks(table, name):
                place = property_place(session.project, node, "constraints", index)
                yield missing_column("contract-column", "A constraint names", name, table, place)


def configured_columns(session: Session, node: Node, table: Table) -> Iterator[Diagnostic]:
    """The columns by which a snapshot or an incremental model matches its rows."""
    config = node.config
    if node.resource_type == "snapshot":
        keys = ["unique_key", {"timestamp": "updated_at", "check": "check_cols"}.get(config.get("strategy", ""), "")]
    elif node.materialized == "incremental" and config.get("incremental_strategy") in (None, "merge", "delete+insert"):
        keys = ["unique_key"]
    else:
        return
    for key in keys:
        names = config.get(key) or []
        for name in map(str, names if isinstance(names, list) else [names]):
            is_word = name.lower() in ("all", "current_timestamp", "current_date")
            if _PLAIN_NAME.fullmatch(name) and not is_word and lacks(table, name):
                place = place_of_config(session.project, node, key)
                yield missing_column("config-column", f"`{key}` names", name, table, place)


def described_columns(session: Session, node: Node, table: Table) -> Iterator[Diagnostic]:
    """A description of a missing column stops no build, but a broken contract does."""
    is_contract = node.has_contract and node.resource_type == "model"
    for name in node.columns.keys() - set(table.names) and node.columns:
        if lacks(table, name):
            place, hint = _column_place(session, node, name), suggestion(name, table.names)
            if is_contract:
                message = f"The contract of {node.name} has the column `{name}`, and its query does not."
                yield Diagnostic("contract-column", message, place, hint)
            else:
                yield warning("described-column", f"YAML describes `{name}`, which {table.label} lacks.", place, hint)
    if is_contract:
        promised = {folded(name).partition(".")[0] for name in node.columns}
        for name in table.names:
            if name and name.lower() not in promised:
                message = f"{node.name} has the column `{name}`, and its contract does not."
                hint = "Add it under `columns`, with its `data_type`, or take it out of the query."
                yield Diagnostic("contract-column", message, property_place(session.project, node, "columns"), hint)


def simple_test_column(session: Session, test: Node) -> str | None:
    """The column of a built-in test that reads nothing else, and so needs no rendering."""
    metadata = test.generic_test
    if not metadata or metadata.namespace or metadata.name not in _ONE_COLUMN_TESTS or test.config.get("where"):
        return None
    column, registry = metadata.kwargs.get("column_name"), session.registry
    if len(test.depends_on.nodes) != 1 or not isinstance(column, str) or not _PLAIN_NAME.fullmatch(column):
        return None
    is_replaced = registry.overridden(f"test_{metadata.name}", test.package_name, set())
    return None if is_replaced or metadata.kwargs.get("quote") is False else column


def compares_types(session: Session, test: Node, column: str, table: Table) -> bool:
    """Whether a simple test sets values against a column that is not text, which the engine may refuse."""
    assert test.generic_test is not None
    if test.generic_test.name != "accepted_values":
        return False
    kind = table.type_of(column)
    return bool(kind) and not session.dialect.column.from_result(column, kind).is_string()


def tested_column(session: Session, test: Node, column: str, table: Table) -> Iterator[Diagnostic]:
    if lacks(table, column):
        lead = f"The test `{test.details_as(GenericTest).name}` is on"
        yield missing_column("tested-column", lead, column, table, place_of(session.project, test))

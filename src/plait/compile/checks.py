"""Stop a node that dbt would build wrongly: its config is lost or comes too late, or it lands on another table."""

from typing import Any

from plait.compile.ignored_config import check_ignored_config, harm_of_losing, ignored_schema_change
from plait.context.context import Context
from plait.context.places import place_of, place_of_config
from plait.context.session import Session
from plait.diagnostics import Diagnostic, did_you_mean, error, warning
from plait.files.yaml import one_or_many
from plait.graph.dag import breadth_first
from plait.manifest.nodes import REFERABLE, Node
from plait.parse.configs.keys import KEYS
from plait.templating.macros import Macro
from plait.warehouses.engine import WarehouseError


def check_node(session: Session, node: Node) -> None:
    check_ignored_config(session, node)
    if session.flags.only_reads:
        return
    for stop in session.manifest.stops:
        if node.unique_id in (stop.about or ()):
            session.stop(stop)
    if not (node.alias and node.schema) and node.resource_type in REFERABLE and not node.is_ephemeral:
        part = "schema" if node.alias else "alias"
        macro = session.registry.find(f"generate_{part}_name", node.package_name, set())
        message, hint = f"`{node.name}` was given no {part}.", "Make sure that each branch of the macro prints a name."
        session.stop(
            Diagnostic("empty-name", message, (macro and macro.place) or place_of(session.project, node), hint)
        )


def find_materialization(session: Session, node: Node, name: str) -> Macro:
    if macro := session.registry.materialization(name):
        return macro
    macros = [macro.name for macro in session.manifest.macros.values()]
    known = {found.split("_", 1)[1].rpartition("_")[0] for found in macros if found.startswith("materialization_")}
    hint = did_you_mean(name, known | {"view", "table", "incremental", "ephemeral"})
    place = place_of_config(session.project, node, "materialized")
    raise error("unknown-materialization", f"There is no materialization named `{name}`.", place, hint)


def check_target(context: Context, node: Node, sql: str) -> None:
    """The checks that compare a node's query with the relation that is already where it goes."""
    session = context.session
    # A seed may stand in for a source, as test projects often have it.
    if session.read_only or not node.relation_name or node.resource_type not in ("model", "snapshot"):
        return
    source, unfollowed = session.lookup.source_at(node), ignored_schema_change(session, node)
    if not (source or unfollowed):
        return
    adapter = context.builtin("adapter")
    if not (existing := adapter.get_relation(node.database, node.schema, node.alias)):
        return
    stored = {column.name.lower() for column in adapter.get_columns_in_relation(existing)}
    given = _columns_of_query(context, sql) if node.language == "sql" else None
    adds = node.resource_type == "snapshot" or (
        node.materialized == "incremental" and not context.call("should_full_refresh")
    )
    if unfollowed and adds and given not in (None, stored):
        session.stop(unfollowed)
    if source and _is_foreign_table(_inputs(session, node), source, stored, given or stored, adds=adds):
        place, name = place_of(session.project, source), f"{source.source_name}.{source.name}"
        message = (
            f"Building `{node.name}` would overwrite {node.relation_name}, which is the source `{name}` ({place})."
        )
        hint = "Give it another name, `alias` or `schema`."
        session.stop(Diagnostic("overwrites-source", message, place_of(session.project, node), hint))


def _is_foreign_table(inputs: set[str], source: Node, stored: set[str], given: set[str], *, adds: bool) -> bool:
    """A project may declare its own table as a source, to publish it or to read its earlier rows."""
    if inputs == {source.unique_id}:
        return True
    if adds:
        return False
    return stored != given if source.unique_id in inputs else len(stored - given) * 2 >= len(stored) > 0


def _inputs(session: Session, node: Node) -> set[str]:
    """The sources and other nodes without parents that all of a node's rows come from."""
    nodes = session.manifest.nodes
    ancestors = breadth_first(node.depends_on.nodes, lambda key: nodes[key].depends_on.nodes if key in nodes else ())
    return {key for key in ancestors if key not in nodes or not nodes[key].depends_on.nodes}


def _columns_of_query(context: Context, sql: str) -> set[str] | None:
    try:
        columns = context.builtin("adapter").get_column_schema_from_query(context.call("get_empty_subquery_sql", sql))
    except WarehouseError:
        return None  # It may need a pre-hook. If not, the build reports this.
    return {column.name.lower() for column in columns}


def check_late_config(context: Context) -> None:
    """Only what `config()` gives while parsing counts, when no query runs and `is_incremental()` is false."""
    session, node = context.session, context.node
    is_built = node and node.resource_type in ("model", "snapshot") and not session.flags.only_reads
    if node and is_built and node.package_name == session.project.root.name:
        given = {
            key: call[key] for call in context.config_calls for key in call if key in KEYS and KEYS[key].decides_rows
        }
        for key, value in given.items():
            if value and _as_texts(value) != _as_texts(parsed := node.config.get(key)):
                then = f"was {parsed!r}" if parsed else "was not set"
                message = f"`{key}` is {value!r} now, but {then} while parsing, and dbt would build with that."
                hint = "Set it outside `is_incremental()` and `execute`, from values that need no query."
                place = place_of_config(session.project, node, key)
                problem = warning("late-config", message, place, hint)
                if key == "materialized":
                    is_harmful = "incremental" in (value, parsed)
                else:
                    keeps_rows = node.materialized in ("incremental", "snapshot")
                    is_harmful = keeps_rows and bool(parsed or harm_of_losing(session, node, key, value))
                (session.stop if is_harmful else session.warn)(problem)


def _as_texts(value: Any) -> list[str]:
    return [str(each).strip() for each in one_or_many(value)]

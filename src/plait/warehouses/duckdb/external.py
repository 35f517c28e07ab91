"""DuckDB's `external` materialization: write a model to files, and leave a view that reads them."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from plait.diagnostics import error
from plait.files.atomic import write_whole
from plait.manifest.nodes import Node
from plait.warehouses import steps
from plait.warehouses.context import EngineContext
from plait.warehouses.duckdb.external_files import ExternalFiles, describe_files
from plait.warehouses.materializer import Materializer
from plait.warehouses.relation import Relation
from plait.warehouses.steps import Built


def build_external(materializer: Materializer) -> Built:
    context = materializer.context
    for key in ("plugin", "glue_register"):
        if steps.setting(context, key):
            message = f"`{key}` needs one of dbt-duckdb's plugins, which Plait does not run."
            raise error("unsupported", message, context.place_of(key), "Remove it to write the files alone.")
    target = context["this"].incorporate(type="view")
    existing = steps.cached(context, target)
    files = _files(context, target, steps.node_of(context).config)
    steps.begin_with_hooks(context)
    rows = materializer.stage_increment(target.incorporate(type="table"), steps.node_code(context), "external")
    if files.format == "parquet":
        keep_long_integers(context, rows)
    types = {column.name: column.expanded_data_type for column in context["adapter"].get_columns_in_relation(rows)}
    padded = files.needs_a_row and not steps.query(context, f"select 1 from {rows} limit 1").rows
    if padded:
        steps.statement(context, None, f"insert into {rows} default values")
    context.call("write_to_file", rows, files.location, files.copy_options())
    if files.needs_a_row:
        write_whole(_types_path(context, steps.node_of(context)), msgspec.json.encode(types))
    materializer.drop_staged(rows)
    context.shared_steps.rebuild_from(context, target, files.query(types, hide_null_row=padded))
    steps.hooks(context, "post_hooks", inside=True)
    steps.grant_and_describe(context, target, existing, rebuilt=True)
    steps.end_with_hooks(context)
    return {"relations": [target]}


def keep_long_integers(context: EngineContext, rows: Relation) -> None:
    """DuckDB writes a hugeint, which any sum of integers is, to Parquet as a double."""
    for column in context["adapter"].get_columns_in_relation(rows):
        is_long = f"select 1 from {rows} where abs({column.quoted}) > {2**53} limit 1"
        if column.dtype.lower().endswith("hugeint") and steps.query(context, is_long).rows:
            steps.statement(context, None, f"alter table {rows} alter {column.quoted} type decimal(38,0)")


def register_external_parents(context: EngineContext) -> None:
    """An in-memory database forgets its views, so make those of the external models that this run only reads."""
    session = context.session
    nodes, selected = session.manifest.nodes, set(session.selected)
    parents = {parent for unique_id in selected & nodes.keys() for parent in nodes[unique_id].depends_on.nodes}
    for node in (nodes[unique_id] for unique_id in sorted(parents - selected)):
        if node.materialized != "external":
            continue
        view = session.relation_of(node).incorporate(type="view")
        files = _files(context.for_node(node), view, node.config)
        first = steps.query(context, f"{files.query({})} limit 2")
        padded = files.needs_a_row and first.rows == [(None,) * len(first.columns)]
        sql = files.query(_written_types(context, node, dict(first.columns)), hide_null_row=padded)
        steps.query(context, f"create schema if not exists {view.without_identifier()}")
        steps.query(context, f"create or replace view {view} as {sql}")
        session.access.relations.add(view)
    steps.commit(context)


def _types_path(context: EngineContext, node: Node) -> str:
    return os.path.join(context.session.project.target_path, "plait_external", f"{node.unique_id}.json")


def _written_types(context: EngineContext, node: Node, guessed: dict[str, str]) -> dict[str, str]:
    """Those of the model's last build, if it was made here and the files still have its columns."""
    with suppress(FileNotFoundError, msgspec.DecodeError), open(_types_path(context, node), "rb") as file:
        written = msgspec.json.decode(file.read(), type=dict[str, str])
        if written.keys() == guessed.keys():
            return written
    return guessed


def _files(context: EngineContext, relation: Relation, config: Mapping[str, Any]) -> ExternalFiles:
    location = config.get("location") or context.call("external_location", relation, config)
    return describe_files(context.render(location), context.call("render_write_options", config), config)

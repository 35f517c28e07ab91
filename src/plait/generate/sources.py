"""`generate sources`: a schema's tables and their columns, as a source."""

import os
from collections.abc import Sequence
from typing import Any

from plait.context.session import Session
from plait.generate.declared import Entry
from plait.generate.drafts import Draft
from plait.generate.names import bare, clean_names, column_entry, unrendered
from plait.manifest.nodes import Node
from plait.warehouses.engine import Dialect
from plait.warehouses.reserved_words import needs_quotes

Table = dict[str, Any]  # As catalog.json has it.


def staging_folder(session: Session, source_name: str) -> str:
    return os.path.join(
        next(iter(session.project.root.paths("model")), "models"), "staging", *clean_names([source_name])
    )


def add_source(
    draft: Draft, session: Session, database: str | None, schema: str, name: str | None, tables: Sequence[Table]
) -> None:
    """A source that the project has for this schema is added to, in the file where it is."""
    dialect, manifest = session.dialect, session.manifest
    sources = [node for node in manifest.with_disabled() if node.resource_type == "source"]
    home = ((database or "").lower(), schema.lower())
    here = [node for node in sources if ((node.database or "").lower(), (node.schema or "").lower()) == home]
    own = [node for node in here if node.package_name == manifest.project_name and name in (None, node.source_name)]
    declared = {_key(node.alias, dialect, node): node for node in here if not name or node.source_name == name}
    new = []
    for table in tables:
        node = declared.get(_key(table["metadata"]["name"], dialect))
        if node is None:
            new.append(table)
        elif node.package_name == manifest.project_name:
            _add_columns(Entry(draft, session, node), table, dialect)
    if not new:
        return
    if not name:
        name = own[0].source_name if own else clean_names([schema], (node.source_name for node in sources))[0]
    siblings = [node for node in sources if node.source_name == name]
    names = clean_names([table["metadata"]["name"] for table in new], (node.name for node in siblings))
    entries = [_table_entry(each, table, dialect) for each, table in zip(names, new, strict=True)]
    if own:
        draft.add(own[0].file, own[0].yaml_keys[:2], {"tables": entries})
    elif siblings:
        message = f"The source `{name}` stands for another schema, so nothing is added to it."
        draft.warn("source-name", message, hint="Choose another with --name.")
    else:
        source: dict[str, Any] = {"name": name}
        if (database or "").lower() != (session.target.get("database") or "").lower():
            source["database"] = unrendered(database or "")
        source["schema"] = unrendered(schema)
        if not dialect.quotes_by_default and needs_quotes(schema, dialect):
            source["quoting"] = {"schema": True}
        path = os.path.join(staging_folder(session, name), "_sources.yml")
        draft.add(path, (), {"sources": [source | {"tables": entries}]})


def _key(identifier: str, dialect: Dialect, node: Node | None = None) -> str:
    if not dialect.case_sensitive:
        return identifier.lower()
    return dialect.stored_name(identifier, node is None or (node.relation_name or "").endswith(dialect.quote_character))


def _described(entry: dict[str, Any], comment: str | None) -> dict[str, Any]:
    return entry | ({"description": unrendered(comment)} if comment else {})


def _column(column: dict[str, Any], dialect: Dialect) -> dict[str, Any]:
    return _described(column_entry(column["name"], column["type"], dialect), column["comment"])


def _table_entry(name: str, table: Table, dialect: Dialect) -> dict[str, Any]:
    stored = table["metadata"]["name"]
    entry: dict[str, Any] = {"name": name}
    if not dialect.quotes_by_default and needs_quotes(stored, dialect):
        entry |= {"identifier": unrendered(stored), "quoting": {"identifier": True}}
    elif name != bare(stored, dialect):
        entry["identifier"] = unrendered(stored)
    columns = [_column(column, dialect) for column in table["columns"].values()]
    return _described(entry, table["metadata"]["comment"]) | {"columns": columns}


def _add_columns(entry: Entry, table: Table, dialect: Dialect) -> None:
    missing = [_column(column, dialect) for name, column in table["columns"].items() if not entry.name_for(name)]
    if missing:
        entry.add({"columns": missing})
    entry.report_gone(list(table["columns"]))

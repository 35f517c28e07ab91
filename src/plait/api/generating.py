"""The `generate` commands. Each works out a change to the project's files, and writes nothing."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from plait.analysis.analyzer import Analyzer
from plait.api.catalog import read_catalog
from plait.api.invocation import Invocation
from plait.api.workbench import node_named
from plait.context.context import Context
from plait.diagnostics import PlaitError, did_you_mean, error
from plait.generate.drafts import Draft, Generated
from plait.generate.properties import Properties
from plait.generate.sources import add_source
from plait.generate.staging import add_staging_models
from plait.generate.unit_test import add_unit_test
from plait.manifest.details import SourceTable
from plait.manifest.nodes import REFERABLE, Node


def sources(
    invocation: Invocation, schemas: Sequence[str], database: str | None, name: str | None, tables: Sequence[str]
) -> Generated:
    """With no schemas, those of the project's sources."""
    session, draft = invocation.session, Draft(invocation.project.root_dir)
    if name and len(schemas) != 1:
        raise error("bad-option", "A source's name needs one schema to go with it.")
    places = [_schema(invocation, database or session.target.get("database"), schema) for schema in schemas]
    own = [node for node in session.manifest.of_type("source") if node.package_name == session.manifest.project_name]
    places = places or [(node.database, node.schema or "") for node in own]
    if not places:
        raise error(
            "bad-option", "The project has no sources yet.", hint="Name a schema: `plait generate sources raw`."
        )
    for place in dict.fromkeys(places):
        catalog = read_catalog(invocation, _tables(invocation, *place, tables))
        if catalog.problems:
            raise PlaitError(*catalog.problems)
        if not catalog.tables:
            draft.result.notes.append(f"No table in {place[1]} is to be a source.")
        add_source(draft, session, *place, name, list(catalog.tables.values()))
    return draft.finish()


def _schema(invocation: Invocation, database: str | None, schema: str) -> tuple[str | None, str]:
    """As the catalog spells it."""
    known = Context(invocation.session)["adapter"].list_schemas(database)
    found = schema if schema in known else next((each for each in known if each.lower() == schema.lower()), None)
    if found is None:
        hint = did_you_mean(schema, known) or f"The schemas are: {', '.join(sorted(known)[:20])}."
        raise error(
            "unknown-schema", f"There is no schema `{schema}`" + f" in {database}" * bool(database) + ".", hint=hint
        )
    return database, found


def _tables(invocation: Invocation, database: str | None, schema: str, patterns: Sequence[str]) -> list[Node]:
    """A schema's tables and views as nodes, less what the project itself builds from SQL."""
    session = invocation.session
    built = {
        node.alias.lower()
        for node in session.manifest.of_type("model", "snapshot")
        if f"{node.database}.{node.schema}".lower() == f"{database}.{schema}".lower()
    }
    listed = Context(session).builtin("adapter").list_relations(database, schema)
    details = SourceTable(source_name=schema, quoting={"schema": True, "identifier": True})
    return [
        Node(
            unique_id=f"source.{name}",
            resource_type="source",
            package_name=session.manifest.project_name,
            name=name,
            path="",
            original_file_path="",
            database=database,
            schema=stored_schema,
            alias=name,
            config={"meta": {}, "group": None},
            details=details,
        )
        for name, stored_schema in sorted(
            (str(each.identifier), each.schema) for each in listed if each.type != "function"
        )
        if name.lower() not in built and not name.lower().startswith("plait_")
        if not patterns or any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)
    ]


def _own(invocation: Invocation, types: set[str]) -> list[Node]:
    """A package's files are not the user's to edit."""
    nodes = [node for node in invocation.select(types) if node.package_name == invocation.manifest.project_name]
    if not nodes and invocation.flags.select:
        raise error("unknown-node", f"The selection holds no {' or '.join(sorted(types))} of this project.")
    return nodes


def staging(invocation: Invocation) -> Generated:
    draft = Draft(invocation.project.root_dir)
    with Analyzer(invocation.session, invocation.graph, binds=True) as analyzer:
        add_staging_models(draft, analyzer, _own(invocation, {"source"}))
    return draft.finish()


def properties(invocation: Invocation, *, contract: bool, tests: bool) -> Generated:
    draft, flags = Draft(invocation.project.root_dir), invocation.flags
    nodes = _own(invocation, {*REFERABLE, *(["source"] if flags.select or flags.selector else [])})
    with Analyzer(invocation.session, invocation.graph, binds=True) as analyzer:
        Properties(draft, analyzer).add(nodes, contract=contract, tests=tests)
    return draft.finish()


def unit_test(invocation: Invocation, model: str, name: str | None) -> Generated:
    draft, node = Draft(invocation.project.root_dir), node_named(invocation, model)
    if node.package_name != invocation.manifest.project_name:
        raise error("unit-test", f"{node.name} belongs to the package {node.package_name}.")
    with Analyzer(invocation.session, invocation.graph, binds=True) as analyzer:
        add_unit_test(draft, analyzer, node, name)
    return draft.finish()

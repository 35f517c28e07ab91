"""Sources: tables that the project reads and does not build."""

from typing import Any

from msgspec import structs

from plait.diagnostics import PlaitError
from plait.manifest.details import SourceTable
from plait.parse.configs.keys import NO_FRESHNESS
from plait.parse.job import Job
from plait.parse.properties.entries import Entry, columns_of
from plait.parse.properties.generic_tests import Subject, add_tests
from plait.parse.properties.patches import site_of

_QUOTING = dict.fromkeys(("database", "schema", "identifier", "column"))
_SHARED_KEYS = frozenset(
    {"name", "description", "config", "meta", "tags", "quoting", "freshness", "loaded_at_field", "loaded_at_query"}
)
_SOURCE_KEYS = _SHARED_KEYS | {"database", "project", "schema", "dataset", "loader", "tables", "overrides"}
_TABLE_KEYS = _SHARED_KEYS | {"identifier", "columns", "tests", "data_tests", "external"}


def parse_source(job: Job, source: Entry) -> None:
    source = _unaliased(source)
    source.expect_keys(_SOURCE_KEYS)
    session, package, name = job.session, job.file.package.name, source.name
    if overridden := source.get("overrides", str):
        job.unit.sites.append(site_of(source, f"{overridden}.{name}"))
        return
    if job.file.package.prefix and (patch := job.patch("source", f"{package}.{name}")):
        source = _overridden(source, _unaliased(patch.entry))
    if not (tables := source.children("tables")):
        return
    database = source.get("database", str) or source.get("project", str) or session.target.get("database")
    schema = source.get("schema", str) or source.get("dataset", str) or name
    shared = _settings(source)
    details = SourceTable(
        source_name=name,
        source_description=source.description()[0],
        loader=source.get("loader", str, ""),
        source_meta=shared["meta"],
        unrendered_database=source.data.get("database"),
        unrendered_schema=source.data.get("schema"),
    )
    quoting = _QUOTING | _quoting(job, source)
    for table in tables:
        warnings, nodes = len(job.unit.warnings), len(job.unit.nodes)
        table.expect_keys(_TABLE_KEYS)
        table_name, columns = table.name, table.children("columns")
        node = job.add(
            "source",
            table_name,
            unique_id=f"source.{package}.{name}.{table_name}",
            path=job.file.original_path,
            fqn=[package, *job.file.folders, name, table_name],
            database=database,
            schema=schema,
            alias=table.get("identifier", str) or table_name,
            columns=columns_of(columns),
            yaml_keys=list(table.keys),
        )
        node.description, node.doc_blocks = table.description()
        settings = _combined(shared, _settings(table))
        if freshness := settings.get("freshness"):
            settings["freshness"] = _freshness(NO_FRESHNESS, freshness)
        elif freshness is not None:  # It is empty, which leaves what dbt_project.yml says.
            del settings["freshness"]
        job.configs.apply(node, [settings], [settings])
        config = node.config
        if config["freshness"] is not NO_FRESHNESS:
            config["freshness"] = _freshness(NO_FRESHNESS, _checked(table, config["freshness"]))
        own_quoting = quoting | _quoting(job, table) if "quoting" in table.data else quoting
        loading = {key: config[key] for key in ("loaded_at_field", "loaded_at_query", "freshness")}
        node.details = structs.replace(details, **loading, quoting=own_quoting, external=_external(table))
        # The manifest's name follows the project's quoting, although `source()` does not.
        named = session.project.quoting | {part: quoted for part, quoted in own_quoting.items() if quoted is not None}
        described = structs.replace(node, details=structs.replace(details, quoting=named)) if named else node
        try:
            node.relation_name = str(session.source_relation(described, parsing=True))
        except PlaitError:  # It is reported if a selected node reads the source.
            node.relation_name = str(session.relation_of(described, parsing=True))
        subject = Subject(f"{name}_{table_name}", f"source('{name}', '{table_name}')", f"sources.{name}")
        subject.source, subject.quotes_columns = [name, table_name], bool(own_quoting["column"])
        subject.tags = source.names("tags") + table.names("tags")
        add_tests(job, subject, table, columns)
        job.attribute_warnings(warnings, nodes=nodes)


def _unaliased(source: Entry) -> Entry:
    """`catalog` is the `database` of a source on Databricks, Trino and Athena."""
    return Entry(source.context.session.project.unaliased(source.data), source.file, source.keys, source.context)


def _quoting(job: Job, entry: Entry) -> dict[str, Any]:
    return job.session.project.unaliased(entry.get("quoting", dict, {}))


def _external(table: Entry) -> dict[str, Any] | None:
    """Packages such as dbt_external_tables count on these keys being there."""
    written = table.get("external", dict)
    if written is None:
        return None
    external: dict[str, Any] = (
        dict.fromkeys(("location", "file_format", "row_format", "tbl_properties", "partitions")) | written
    )
    if isinstance(external["partitions"], list):
        blank = {"name": "", "description": "", "data_type": "", "meta": {}}
        external["partitions"] = [blank | each if isinstance(each, dict) else each for each in written["partitions"]]
    return external


def _overridden(source: Entry, override: Entry) -> Entry:
    """A package's source, with whatever the root project says of it and of its tables."""
    changes = {table.name: table.data for table in override.children("tables")}
    tables = [table.data | changes.get(table.name, {}) for table in source.children("tables")]
    return Entry(source.data | override.data | {"tables": tables}, source.file, source.keys, source.context)


def _settings(entry: Entry) -> dict[str, Any]:
    """An entry's config, with the keys that may stand beside it. A key that is set to null is kept."""
    settings = entry.config("meta")
    settings["meta"] = settings.get("meta") or {}
    settings["tags"] = entry.tags()
    for key in ("loaded_at_field", "loaded_at_query"):
        if key in entry.data and not settings.get(key):
            settings[key] = entry.get(key, str)
    if settings.get("loaded_at_field") and settings.get("loaded_at_query"):
        raise entry.error("Both `loaded_at_field` and `loaded_at_query` are given.", hint="Keep one of them.")
    _checked(entry, settings.get("freshness"))
    if "freshness" in entry.data:
        beside = _checked(entry, entry.get("freshness"))
        settings["freshness"] = _freshness(beside, settings["freshness"]) if "freshness" in settings else beside
    return settings


def _combined(source: dict[str, Any], table: dict[str, Any]) -> dict[str, Any]:
    combined = {"loaded_at_field": None, "loaded_at_query": None} | source | table
    combined["meta"] = source["meta"] | table["meta"]
    combined["tags"] = sorted({*source["tags"], *table["tags"]})
    if "loaded_at_field" in table and "loaded_at_query" not in table:
        combined["loaded_at_query"] = None
    if "freshness" in table:
        combined["freshness"] = _freshness(source.get("freshness"), table["freshness"])
    return combined


def _freshness(inherited: dict[str, Any] | None, own: dict[str, Any] | None) -> dict[str, Any] | None:
    """Null turns the check or one threshold off. Otherwise each part that is given replaces the inherited one."""
    if own is None:
        return None
    merged = dict(inherited or {})
    for key, value in own.items():
        is_partial = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if is_partial else value
        # dbt takes a whole number from either.
        if isinstance(value, dict) and isinstance(value.get("count"), str | float):
            merged[key] = merged[key] | {"count": int(value["count"])}
    return merged


def _checked(entry: Entry, freshness: Any) -> Any:
    def is_threshold(limit: Any) -> bool:
        if not isinstance(limit, dict):
            return limit is None
        is_counted = (
            limit.get("count") is None or isinstance(limit["count"], int | float) or str(limit["count"]).isdecimal()
        )
        return is_counted and limit.get("period") in (None, "minute", "hour", "day")

    if freshness is not None and not (
        isinstance(freshness, dict) and all(is_threshold(freshness.get(key)) for key in ("warn_after", "error_after"))
    ):
        hint = "Write `warn_after: {count: 12, period: hour}`. The periods are minute, hour and day."
        raise entry.error("This `freshness` has a threshold that cannot be read.", "freshness", hint=hint)
    return freshness

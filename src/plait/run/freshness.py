"""How long ago a source was loaded, measured against its thresholds."""

from datetime import UTC, date, datetime
from typing import Any

from plait.context.context import Context
from plait.diagnostics import error
from plait.manifest.details import SourceTable
from plait.manifest.nodes import Node
from plait.run.periods import as_moment
from plait.run.results import NodeResult
from plait.run.task import Task

SECONDS = {"minute": 60, "hour": 3600, "day": 86400}
NEVER = datetime(1, 1, 1, tzinfo=UTC)


def thresholds(source: Node) -> dict[str, int]:
    """The age in seconds past which each status applies, the graver first."""
    freshness = source.details_as(SourceTable).freshness or {}
    limits = {status: freshness.get(f"{status}_after") or {} for status in ("error", "warn")}
    return {
        status: limit["count"] * SECONDS[limit["period"]]
        for status, limit in limits.items()
        if limit.get("count") is not None and limit.get("period")
    }


def _query_load_time(context: Context, source: Node) -> tuple[Any, Any]:
    """Rows that end in the load time and the time now, and the stored result that they came from, if any."""
    table, registry = source.details_as(SourceTable), context.session.registry
    relation = context.session.source_relation(source)
    if query := table.loaded_at_query:
        arguments = {"source": relation, "loaded_at_query": context.render(query)}
        main = context.call_adapter_macro("collect_freshness_custom_sql", **arguments)
    elif field := table.loaded_at_field:
        arguments = {"source": relation, "loaded_at_field": field, "filter": (table.freshness or {}).get("filter")}
        main = context.call_adapter_macro("collect_freshness", **arguments)
    elif known := context.materializer.last_modified(relation):
        return [known], None
    elif any(f"{engine}__get_relation_last_modified" in registry.builtins for engine in registry.adapters[:-1]):
        arguments = {"information_schema": relation.information_schema_only(), "relations": [relation]}
        main = context.call_adapter_macro("get_relation_last_modified", **arguments)
    else:
        message = f"Source `{source.name}` has freshness thresholds, but nothing says when it was loaded."
        raise error("freshness", message, hint="Give it a `loaded_at_field` or a `loaded_at_query`.")
    # Older overrides of these macros return the table, not the whole result.
    return (main.data, main) if hasattr(main, "response") else (main.rows, None)


def check_freshness(task: Task) -> NodeResult:
    source = task.node
    freshness = source.details_as(SourceTable).freshness or {}
    rows, main = _query_load_time(Context(task.session, source), source)
    if len(rows) != 1:
        raise error("freshness", f"The freshness query of `{source.name}` gave {len(rows)} rows, not one.")
    loaded, now = (_in_utc(value) for value in list(rows[0])[-2:])
    age = (now - loaded).total_seconds()
    status = next((status for status, limit in thresholds(source).items() if age > limit), "pass")
    unset = {"count": None, "period": None}
    details = {
        "max_loaded_at": loaded.isoformat(),
        "snapshotted_at": now.isoformat(),
        "max_loaded_at_time_ago_in_s": age,
        "criteria": {key: freshness.get(key) or unset for key in ("warn_after", "error_after")}
        | {"filter": freshness.get("filter")},
    }
    if status == "warn" and task.session.output.is_promoted("LogFreshnessResult"):
        status = "error"
    message = "It has no rows" if loaded == NEVER else f"Last loaded {age / 3600:,.1f} hours ago"
    return task.result(status, main, message=message, details=details)


def _in_utc(value: Any) -> datetime:
    if value is None:
        return NEVER
    if not isinstance(value, date):
        message = f"The load time is `{value}`, which is not a timestamp."
        raise error("freshness", message, hint="Cast it in `loaded_at_field`: cast(loaded as timestamp).")
    return as_moment(value)

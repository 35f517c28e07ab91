"""What a node's page lists under its description, and says of each of its tests."""

from typing import Any

from plait.diagnostics.text import counted
from plait.manifest.details import GenericTest, SourceTable
from plait.manifest.nodes import Node
from plait.site.prose import summary
from plait.site.records import Record, as_text, filled

_CONFIG = ("unique_key", "incremental_strategy", "strategy", "partition_by", "cluster_by", "access", "group")
_DETAILS = (
    "label",
    "owner",
    "type",
    "maturity",
    "url",
    "loader",
    "loaded_at_field",
    "loaded_at_query",
    "deprecation_date",
)


def facts_of(node: Node, stats: dict[str, Any]) -> list[list[str]]:
    """Names and values. A key of `meta` is spelt as it was written, and shown whatever its value."""
    facts = [(name, node.config.get(name)) for name in _CONFIG if node.config.get(name) != "protected"]
    facts += [(name, node.extras.get(name) or getattr(node.details, name, None)) for name in _DETAILS]
    if isinstance(node.details, SourceTable):
        facts.append(("freshness", _freshness(node.details.freshness or {})))
    facts = [(name.replace("_", " "), value) for name, value in facts if value]
    facts += (node.config.get("meta") or {}).items()
    facts += [(each.get("label"), each.get("value")) for each in stats.values() if each["include"]]
    return [[str(name), as_text(value)] for name, value in facts]


def _freshness(settings: dict[str, Any]) -> str:
    parts = [
        f"{status} after {counted(limit['count'], limit['period'])}"
        for status in ("warn", "error")
        if (limit := settings.get(f"{status}_after")) and limit.get("count") is not None and limit.get("period")
    ]
    return ", ".join(parts) + (f", where {settings['filter']}" if parts and settings.get("filter") else "")


def test_record(test: Node) -> Record:
    generic = test.generic_test or GenericTest(name="unit test" if test.resource_type == "unit_test" else "")
    arguments = {name: value for name, value in generic.kwargs.items() if name not in ("model", "column_name")}
    return filled(
        {
            "name": test.name,
            "kind": generic.name,
            "column": generic.column_name,
            "arguments": as_text(arguments),
            "summary": summary(test.description),
        }
    )

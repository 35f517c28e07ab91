"""A node as templates get it: a dict in `graph` and `model`, and an object in a few other places."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec import to_builtins

from plait.manifest.artifact import CompiledFields, node_view
from plait.manifest.nodes import REFERABLE, Node

Fields = dict[str, Any]
_DEFERRED_FIELDS = ("database", "schema", "alias", "relation_name", "resource_type", "name", "description", "tags")


def node_fields(
    node: Node, created_at: datetime, deferred: Mapping[str, Node], compiled: CompiledFields | None = None
) -> Fields:
    """A copy that a template may change. It has a few fields that manifest.json leaves out."""
    view = node_view(node, compiled)
    view["created_at"] = created_at.timestamp()
    if "raw_code" in view:
        written = node.unrendered_config
        view["config_call_dict"] = node.config_call
        view["unrendered_config_call_dict"] = {key: written[key] for key in node.config_call if key in written}
    if node.resource_type in REFERABLE:
        view["defer_relation"] = _defer_relation(deferred.get(node.unique_id))
    if node.resource_type == "model":
        view["batch"] = None
    fields: Fields = to_builtins(view, enc_hook=str)
    return fields


def _defer_relation(earlier: Node | None) -> Fields | None:
    if earlier is None or earlier.is_ephemeral:
        return None
    names = {name: getattr(earlier, name) for name in _DEFERRED_FIELDS}
    return names | {"compiled_code": None, "meta": earlier.config.get("meta", {}), "config": earlier.config}


def _is_ephemeral(node: Fields) -> bool:
    return bool(node["config"].get("materialized") == "ephemeral")


def _stores_failures(node: "NodeObject") -> bool:
    chosen = node["config"].get("store_failures")
    return node["resource_type"] == "test" and bool(node._store_failures if chosen is None else chosen)


def _versioned(node: Fields, separator: str) -> str:
    return f"{node['name']}{separator}{node['version']}" if node.get("version") is not None else str(node["name"])


def _has_passed(date: str | None) -> bool:
    return date is not None and datetime.fromisoformat(date) < datetime.now(UTC)


def _test_type(node: Fields) -> str:
    if node["resource_type"] != "test":
        raise KeyError("test_node_type")
    return "generic" if "test_metadata" in node else "singular"


def _all_constraints(node: Fields) -> list[Fields]:
    return [each for owner in (node, *node["columns"].values()) for each in owner["constraints"]]


def _node_info(node: Fields) -> Fields:
    names = {f"node_{key}": node.get(key) for key in ("path", "name")}
    relation = {key: node.get(key) for key in ("database", "schema", "alias", "relation_name")}
    rest = {key: node.get(key) for key in ("unique_id", "resource_type", "meta")}
    rest |= {"materialized": node["config"].get("materialized"), "node_relation": relation}
    # dbt forgets a node's progress when it ends.
    progress = {"node_status": "None", "node_started_at": None, "node_finished_at": None}
    return names | rest | progress | {"node_checksum": node.get("checksum", {}).get("checksum")}


_PROPERTIES: dict[str, Callable[["NodeObject"], Any]] = {
    "identifier": lambda node: node.get("alias"),
    "search_name": lambda node: _versioned(node, ".v"),
    "versioned_name": lambda node: _versioned(node, "_v"),
    "file_id": lambda node: f"{node['package_name']}://{node['original_file_path']}",
    "depends_on_nodes": lambda node: node["depends_on"].get("nodes", []),
    "depends_on_macros": lambda node: node["depends_on"].get("macros", []),
    "is_refable": lambda node: node["resource_type"] in REFERABLE,
    "is_relational": lambda node: node["resource_type"] in (*REFERABLE, "function") or _stores_failures(node),
    "is_ephemeral": _is_ephemeral,
    "is_ephemeral_model": _is_ephemeral,
    "is_external_node": lambda node: False,
    "is_versioned": lambda node: node.get("version") is not None,
    "is_latest_version": lambda node: node.get("version") is not None and node["version"] == node.get("latest_version"),
    "is_past_deprecation_date": lambda node: _has_passed(node.get("deprecation_date")),
    "should_store_failures": _stores_failures,
    "test_node_type": _test_type,
    "empty": lambda node: node["resource_type"] != "seed" and not node["raw_code"].strip(),
    "language": lambda node: "sql",
    "compiled": lambda node: False,
    "compiled_code": lambda node: None,
    "extra_ctes": lambda node: [],
    "extra_ctes_injected": lambda node: False,
    "quoting_dict": lambda node: {key: on for key, on in node.get("quoting", {}).items() if on is not None},
    "materialization_enforces_constraints": lambda node: node["config"].get("materialized") in ("table", "incremental"),
    "all_constraints": _all_constraints,
    "node_info": _node_info,
}


class Record(Fields):
    def to_dict(self, omit_none: bool = False) -> Fields:
        return {key: value for key, value in self.items() if value is not None or not omit_none}


class _ConfigRecord(Record):
    def __missing__(self, name: str) -> Any:
        """As in dbt, a key that is not set is none, not undefined."""
        return self.get(name.replace("_hook", "-hook"))


class NodeObject(Record):
    """For `generate_*_name`, the query comment and `results`: the fields, and what dbt's object works out from them."""

    def __init__(self, fields: Fields, *, store_failures: bool = False) -> None:
        super().__init__(fields, config=_ConfigRecord(fields.get("config", {})))
        self._store_failures = store_failures

    def __missing__(self, name: str) -> Any:
        return _PROPERTIES[name](self)

    def __getattr__(self, name: str) -> Any:
        """The `attr` filter sees only attributes."""
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def get_materialization(self) -> Any:
        return self["config"]["materialized"]

"""Artifacts of an earlier invocation, dbt Core's or Plait's, read back."""

import re
from typing import Any

import msgspec

from plait.diagnostics import Place, PlaitError, error
from plait.files.text import read_bytes
from plait.manifest.details import details_of
from plait.manifest.nodes import DependsOn, MacroDefinition, Manifest, Node

_OLDEST_AND_NEWEST = {"manifest": (7, 12), "run-results": (4, 6), "sources": (3, 3)}
SECTIONS = ("nodes", "sources", "exposures", "metrics", "semantic_models", "saved_queries", "unit_tests", "functions")
# The key of `metadata.env`, the one open mapping in the schema's header, that holds digests of vars by package.
VARS_KEY = "plait_var_digests"
_CONVERTED = {"depends_on", "refs", "details", "extras", "vars", "file", "line", "yaml_keys"}
_COPIED = frozenset(Node.__struct_fields__) - _CONVERTED


def read_artifact(path: str, kind: str) -> dict[str, Any]:
    """`kind` is the name in the schema's address: manifest, run-results or sources."""
    try:
        artifact: dict[str, Any] = msgspec.json.decode(read_bytes(path, path))
        address = re.search(rf"/{kind}/v(\d+)", artifact["metadata"]["dbt_schema_version"])
    except (msgspec.DecodeError, KeyError, TypeError):
        address = None
    if address is None:
        raise _damaged(path, kind)
    oldest, newest = _OLDEST_AND_NEWEST[kind]
    if not oldest <= int(address[1]) <= newest:
        message = f"This is {kind} v{address[1]}; Plait reads v{oldest} to v{newest}."
        raise error("bad-artifact", message, Place(path), "Write it again with Plait or dbt Core 1.12.")
    return artifact


def read_manifest(path: str) -> Manifest:
    artifact = read_artifact(path, "manifest")
    try:
        metadata = artifact["metadata"]
        nodes = {key: _node(entry) for section in SECTIONS for key, entry in (artifact.get(section) or {}).items()}
        macros = {key: _macro(entry) for key, entry in artifact["macros"].items()}
        digests = msgspec.json.decode((metadata.get("env") or {}).get(VARS_KEY, "{}"))
        for node in nodes.values():
            node.vars = digests.get(node.package_name, {})  # All that it could have read.
    except (msgspec.DecodeError, AttributeError, KeyError, TypeError):
        raise _damaged(path, "manifest") from None
    return Manifest(
        project_name=metadata.get("project_name") or "",
        adapter_type=metadata.get("adapter_type") or "",
        generated_at=str(metadata.get("generated_at") or ""),
        nodes=nodes,
        macros=macros,
    )


def _node(entry: dict[str, Any]) -> Node:
    fields = {name: value for name, value in entry.items() if name in _COPIED and value is not None}
    details = details_of(entry)
    taken = _CONVERTED.union(details.artifact_fields()) if details else _CONVERTED
    extras = {name: value for name, value in entry.items() if name not in _COPIED and name not in taken}
    fields.setdefault("alias", entry.get("identifier", ""))
    return Node(**fields, depends_on=_depends_on(entry), details=details, extras=extras)


def _macro(entry: dict[str, Any]) -> MacroDefinition:
    return MacroDefinition(
        name=entry["name"],
        package_name=entry["package_name"],
        macro_sql=entry["macro_sql"],
        depends_on=_depends_on(entry),
    )


def _depends_on(entry: dict[str, Any]) -> DependsOn:
    found = entry.get("depends_on") or {}
    return DependsOn(found.get("macros") or [], found.get("nodes") or [])


def _damaged(path: str, kind: str) -> PlaitError:
    hint = "It may be cut short, or be another file. Copy it again from the run that wrote it."
    return error("bad-artifact", f"This is not a whole {kind} artifact.", Place(path), hint)

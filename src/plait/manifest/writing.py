"""Write manifest.json in parts, so that it is never in memory whole and an edit costs only the part that it is in."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from hashlib import md5
from typing import Any

import msgspec

from plait.files.parts import Part, write_in_parts
from plait.manifest.artifact import SECTIONS, doc_dict, macro_dict, node_view, sections_of
from plait.manifest.nodes import Manifest, Node

SCHEMA = "https://schemas.getdbt.com/dbt/manifest/v12.json"
INDEX_NAME = "plait_manifest_index.msgpack"
NODES_IN_A_PART = 32
_SAME_FOR_THE_SHAPE = 0
_ENCODER = msgspec.json.Encoder(enc_hook=str)


def write_manifest(manifest: Manifest, folder: str, metadata: dict[str, Any], compiled: Mapping[str, Any]) -> None:
    """`compiled` maps unique ids to objects whose `artifact_fields()` add to the node."""
    path, index_path = os.path.join(folder, "manifest.json"), os.path.join(folder, INDEX_NAME)
    write_in_parts(path, index_path, manifest.structure, _parts(manifest, metadata, compiled))


def _parts(manifest: Manifest, metadata: dict[str, Any], compiled: Mapping[str, Any]) -> Iterator[Part]:
    sections = sections_of(manifest)
    yield None, lambda: _members("{", {"metadata": {**metadata, **_project_metadata(manifest)}})
    for section, nodes in sections.items():
        yield None, f',"{section}":'.encode
        for start in range(0, len(nodes), NODES_IN_A_PART):
            batch = nodes[start : start + NODES_IN_A_PART]
            yield _signature(batch, compiled), partial(_nodes, "," if start else "{", batch, compiled)
        yield None, ("}" if nodes else "{}").encode
    disabled = {key: nodes for key, nodes in manifest.disabled.items() if nodes[0].resource_type in SECTIONS}
    yield _SAME_FOR_THE_SHAPE, lambda: _members(",", _definitions(manifest))
    yield _signature([node for nodes in disabled.values() for node in nodes], {}), partial(_disabled, disabled)
    yield None, lambda: _members(",", {"selectors": manifest.selectors})
    members = [node for section, nodes in sections.items() if section != "groups" for node in nodes]
    yield _SAME_FOR_THE_SHAPE, lambda: _members(",", {"parent_map": _parents(members)})
    yield _SAME_FOR_THE_SHAPE, lambda: _members(",", {"child_map": _children(members)})
    yield _SAME_FOR_THE_SHAPE, lambda: _members(",", {"group_map": _groups(sections["groups"], members)})
    yield None, "}".encode


def _signature(nodes: list[Node], compiled: Mapping[str, Any]) -> int | None:
    """Between two manifests of one structure, nodes differ only in their code."""
    if compiled and not compiled.keys().isdisjoint([node.unique_id for node in nodes]):
        return None
    return hash(tuple([node.code_digest for node in nodes]))


def _nodes(lead: str, nodes: list[Node], compiled: Mapping[str, Any]) -> memoryview:
    return _members(lead, {node.unique_id: node_view(node, compiled.get(node.unique_id)) for node in nodes})


def _disabled(disabled: dict[str, list[Node]]) -> memoryview:
    return _members(",", {"disabled": {key: [*map(node_view, nodes)] for key, nodes in disabled.items()}})


def _members(lead: str, values: dict[str, Any]) -> memoryview:
    """A JSON object that is left open, with `lead` in place of its opening brace."""
    encoded = bytearray()
    _ENCODER.encode_into(values, encoded)
    encoded[0] = ord(lead)
    return memoryview(encoded)[:-1]


def _project_metadata(manifest: Manifest) -> dict[str, Any]:
    return {
        "dbt_schema_version": SCHEMA,
        "project_name": manifest.project_name,
        "project_id": md5(manifest.project_name.encode(), usedforsecurity=False).hexdigest(),
        "user_id": None,
        "send_anonymous_usage_stats": False,
        "adapter_type": manifest.adapter_type,
        "quoting": manifest.quoting,
    }


def _definitions(manifest: Manifest) -> dict[str, Any]:
    return {
        "macros": {key: macro_dict(macro) for key, macro in manifest.macros.items()},
        "docs": {key: doc_dict(doc) for key, doc in manifest.docs.items()},
    }


def _parents(members: list[Node]) -> dict[str, list[str]]:
    return {node.unique_id: each if len(each := node.depends_on.nodes) < 2 else sorted(each) for node in members}


def _children(members: list[Node]) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {node.unique_id: [] for node in members}
    for node in members:
        for parent in node.depends_on.nodes:
            children[parent].append(node.unique_id)
    for found in children.values():
        found.sort()
    return children


def _groups(groups: list[Node], members: list[Node]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {group.name: [] for group in groups}
    for node in members if groups else ():
        if (group := node.config.get("group")) in grouped:
            grouped[group].append(node.unique_id)
    return grouped

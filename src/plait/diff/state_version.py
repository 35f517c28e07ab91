"""The old code as far as a manifest holds it, under today's names, so that another target is no difference."""

import os
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

from msgspec import structs

from plait.context.library import make_registry
from plait.context.session import Session
from plait.diff.versions import Version
from plait.graph.changes import Changes
from plait.manifest.lookup import Lookup
from plait.manifest.nodes import Manifest, Node


def state_version(session: Session, state: Manifest, with_other_vars: Collection[str]) -> Version:
    today = session.manifest
    changes = Changes(state, today, lambda diagnostic: None)
    moved = changes.match("modified.relation") | set(with_other_vars)
    reconfigured = changes.match("modified.configs") | moved
    nodes = {}
    for key, node in state.nodes.items():
        now = today.nodes.get(key)
        if node.resource_type == "source":
            place = now if now and key not in moved else node
            config = (now.config if now else {"meta": {}}) | node.config
            nodes[key] = structs.replace(node, database=place.database, schema=place.schema, config=config)
        else:
            nodes[key] = _placed(node, now, is_configured_alike=key not in reconfigured)
    macros = state.own_macros()
    manifest = Manifest(project_name=today.project_name, adapter_type=today.adapter_type, nodes=nodes, macros=macros)
    lookup = Lookup(nodes.values(), today.project_name)
    registry = make_registry(session.project, macros.values())
    parsed = structs.replace(session.parsed, registry=registry, manifest=manifest, lookup=lookup)
    version = Version(session.with_overrides(parsed=parsed))
    for key, node in state.nodes.items():
        if node.resource_type == "seed" and not _is_same_seed(node, today.nodes.get(key), state):
            version.stored[key] = node
        elif key in with_other_vars and node.resource_type in ("model", "snapshot"):
            # An incremental model's SQL may be that of a later run.
            is_whole = node.materialized != "incremental" and not node.extras.get("extra_ctes")
            if is_whole and (sql := node.extras.get("compiled_code")):
                version.compiled[key] = sql
            else:
                version.stored[key] = node
    return version


def _is_same_seed(old: Node, new: Node | None, state: Manifest) -> bool:
    if new is None or new.checksum != old.checksum:
        return False
    if old.checksum.get("name") != "path":
        return True
    # A large seed has no checksum, so it must be the very file that the state saw, untouched since.
    with suppress(OSError, ValueError):
        changed_at = os.path.getctime(new.seed_path)
        is_older = changed_at < datetime.fromisoformat(state.generated_at).timestamp()
        return is_older and old.extras.get("root_path") == new.extras["root_path"]
    return False


def _placed(node: Node, now: Node | None, *, is_configured_alike: bool) -> Node:
    if now is None:
        return structs.replace(node, file=node.original_file_path)
    node = structs.replace(node, database=now.database, schema=now.schema, alias=now.alias, file=now.file)
    if node.resource_type == "seed":
        node.extras = now.extras
    if is_configured_alike:
        node.config, node.inline_hooks = now.config, now.inline_hooks
    return node

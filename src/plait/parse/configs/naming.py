"""Give a node its database, schema and alias, through whichever `generate_*_name` macros apply."""

from collections.abc import Callable
from typing import Any

from msgspec import to_builtins

from plait.context.builtins import naming
from plait.context.context import Context
from plait.context.names.node_object import NodeObject
from plait.context.names.runtime_config import VOLATILE
from plait.context.places import place_of
from plait.context.session import Session
from plait.diagnostics import PlaitError, add_place
from plait.manifest.artifact import node_view
from plait.manifest.nodes import REFERABLE, Node
from plait.templating.macros import Macro
from plait.templating.registry import BUILT_IN, Registry

PARTS = ("database", "schema", "alias")
_NAMED_IN_WAREHOUSE = REFERABLE | {"function"}
_KIND = ("resource_type", "package_name")
_DICT_METHODS = (
    *(name for name in vars(dict) if not name.startswith("_") and name != "fromkeys"),
    *("__getitem__", "__contains__", "__iter__", "__reversed__", "__len__", "__eq__", "__ne__", "__repr__"),
)


def _has_own_rule(registry: Registry, name: str) -> bool:
    """Whether the project, a package or the engine replaces Plait's function."""
    if registry.overridden(name, registry.root, set()):
        return True
    return None in (registry.builtins[name].function, registry.dispatch(name, BUILT_IN, registry.root, set()).function)


def _recording_reads(name: str) -> Callable[..., Any]:
    method = getattr(NodeObject, name)

    def noted(node: "_WatchedNode", *args: Any, **kwargs: Any) -> Any:
        if name not in ("__getitem__", "get") or not args or args[0] not in _KIND:
            node._was_read = True
        return method(node, *args, **kwargs)

    return noted


class _WatchedNode(NodeObject):
    """Notes whether a macro has used more of it than its kind."""

    _was_read = False

    def __bool__(self) -> bool:
        return True


for _name in _DICT_METHODS:
    setattr(_WatchedNode, _name, _recording_reads(_name))


def _described(node: Node) -> _WatchedNode:
    # A macro may change what it is given, and other nodes share these two.
    own, written = to_builtins((node.config, node.unrendered_config), enc_hook=str)
    return _WatchedNode(node_view(node) | {"config": own, "unrendered_config": written})


class Namer:
    def __init__(self, session: Session) -> None:
        self._session = session
        # With no override, no macro needs to run. The cache's key holds this list, so nodes need not record it.
        self.overridden = [
            part
            for part in PARTS
            if _has_own_rule(session.registry, f"generate_{part}_name")
            or (part == "database" and session.project.catalogs is not None)
        ]
        # What a macro gave without a look at the node, and what it read for that, by part, custom name and kind.
        self._shared: dict[tuple[str, ...], tuple[Any, set[str]]] = {}

    def name(self, node: Node, seen: set[str]) -> None:
        session, config = self._session, node.config
        names = {
            "database": naming.plain_database(session.target, config["database"]),
            "schema": naming.plain_schema(session.target, config["schema"]),
            "alias": naming.plain_alias(config["alias"], node.name, node.version),
        }
        if self.overridden:
            self._apply_macros(node, names, seen)
        node.database, node.schema, node.alias = names.values()
        if node.resource_type == "snapshot":
            node.database = config["target_database"] or node.database
            node.schema = config["target_schema"] or node.schema
        if (node.resource_type in _NAMED_IN_WAREHOUSE and not node.is_ephemeral) or config.get("store_failures"):
            node.relation_name = str(session.relation_of(node, parsing=True))

    def _apply_macros(self, node: Node, names: dict[str, Any], seen: set[str]) -> None:
        output, described = self._session.output, None
        for part in self.overridden:
            key = (part, repr(node.config[part]), node.resource_type, node.package_name)
            if key in self._shared:
                names[part], reads = self._shared[key]
            else:
                described = _described(node) if described is None else described
                dict.update(described, {earlier: names[earlier] for earlier in PARTS[: PARTS.index(part)]})
                described._was_read, reads, warned = False, set(), len(output.held or ())
                events: list[object] = []
                with output.overheard(events.append):
                    names[part] = self._call(part, node, described, reads)
                if not (described._was_read or events or VOLATILE in reads or len(output.held or ()) > warned):
                    self._shared[key] = names[part], reads
            seen |= reads

    def _call(self, part: str, node: Node, described: dict[str, Any], seen: set[str]) -> Any:
        session = self._session
        macro: Macro | None = session.registry.find(f"generate_{part}_name", node.package_name, seen)
        assert macro is not None
        context = Context(session, None, None if macro.is_builtin else macro.package, execute=False, seen=seen)
        try:
            name = context.bind(macro)(node.config[part], described)
        except PlaitError as fault:
            raise add_place(fault, place_of(session.project, node)) from None
        context.clear()
        return None if name is None else str(name).strip()

"""The selection methods: what `tag:nightly` or `orders` matches before operators and tests are added."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from plait.diagnostics import did_you_mean, error
from plait.files.yaml import one_or_many
from plait.graph.dag import Graph
from plait.graph.expressions import unknown_value
from plait.graph.state import State
from plait.manifest.nodes import CODE_TYPES, Node

NAMED_TYPES = ("source", "exposure", "metric", "semantic_model", "saved_query", "unit_test", "macro_test")
RESOURCE_TYPES = CODE_TYPES | {*NAMED_TYPES, "function"}


def _test_types(node: Node) -> tuple[str, ...]:
    if node.resource_type == "test":
        return ("data", "generic", "schema") if node.generic_test else ("data", "singular")
    return {"unit_test": ("unit",), "macro_test": ("macro",)}.get(node.resource_type, ())


def _test_names(node: Node) -> list[str]:
    if node.resource_type in ("unit_test", "macro_test"):
        return [node.name]
    return [node.generic_test.name] if node.generic_test else []


def _file_names(node: Node) -> list[str]:
    name = os.path.basename(node.original_file_path)
    return [name, os.path.splitext(name)[0]]


def _groups(node: Node) -> list[str]:
    groupable = node.resource_type in CODE_TYPES or node.resource_type == "metric"
    return [node.config["group"]] if groupable and node.config.get("group") else []


def _access(node: Node) -> list[str]:
    if node.resource_type != "model":
        return []
    return [node.extras.get("access") or node.config.get("access") or "protected"]


def _version_age(node: Node) -> list[str]:
    if node.resource_type != "model":
        return []
    if node.version is None:
        return ["none"]
    try:
        age = float(node.version) - float(node.latest_version or 0)
    except ValueError:
        age = (str(node.version) > str(node.latest_version)) - (str(node.version) < str(node.latest_version))
    return ["latest" if age == 0 else "prerelease" if age > 0 else "old"]


# Methods that match a pattern against a node's labels.
LABELS: dict[str, Callable[[Node], Iterable[str]]] = {
    "tag": lambda node: node.tags,
    "package": lambda node: [node.package_name],
    "resource_type": lambda node: [node.resource_type],
    "file": _file_names,
    "group": _groups,
    "access": _access,
    "test_name": _test_names,
    "test_type": _test_types,
    "version": _version_age,
}
# Those among them whose values are a fixed set.
CHOICES: dict[str, Collection[str]] = {
    "resource_type": RESOURCE_TYPES | {"macro", "doc", "group", "fixture", "sql_operation"},
    "test_type": ("data", "generic", "schema", "singular", "unit", "macro"),
    "version": ("latest", "prerelease", "old", "none"),
}
METHODS = (*LABELS, *NAMED_TYPES, "fqn", "path", "config", "state", "result", "source_status", "selector")


class Matcher:
    """Indexes are built on first use, because orchestrators pass thousands of terms at once."""

    def __init__(self, graph: Graph, root_dir: str, state: State) -> None:
        self.graph = graph
        self.root_dir = root_dir
        self.state = state
        self._indexes: dict[str, dict[str, list[Node]]] = {}

    def match(self, method: str, value: Any) -> set[str]:
        method, *keys = method.split(".")
        if method == "config":
            return {node.unique_id for node in self.graph.nodes.values() if _has_config(node, keys, value)}
        if method in ("state", "result", "source_status"):
            return self.state.match(method, str(value)) & self.graph.nodes.keys()
        return {node.unique_id for node in self._nodes(method, str(value))}

    def hint(self, method: str, value: str) -> str:
        """What may have been meant by a term that matched nothing."""
        if method in LABELS:
            return did_you_mean(value, self._index(method, LABELS[method]))
        if method in NAMED_TYPES:
            names = [qualified_name(node)[1:] for node in self.graph.manifest.of_type(method)]
            return did_you_mean(value, {".".join(name[:length]) for name in names for length in (1, 2)})
        if method == "path":
            return did_you_mean(value, self._index("path", _paths))
        if method != "fqn":
            return ""
        if any(value == copies[0].name for copies in self.graph.manifest.disabled.values()):
            return f"`{value}` is disabled."
        for other in ("tag", "source", "path"):
            if value.count(".") < 3 and self.match(other, value):
                return f"Did you mean `{other}:{value}`?"
        nodes = self.graph.nodes
        return did_you_mean(
            value, [name for name, keys in self._by_name.items() if nodes[keys[0]].resource_type != "test"]
        )

    def _nodes(self, method: str, value: str) -> Iterable[Node]:
        if method == "fqn":
            return self._by_fqn(value)
        if method == "path":
            return self._by_path(value)
        if method in NAMED_TYPES:
            return self._by_qualified_name(method, value)
        if method not in LABELS:
            raise error("selector-syntax", f"`{method}` is not a selection method.", hint=did_you_mean(method, METHODS))
        if value not in CHOICES.get(method, [value]):
            raise unknown_value(method, value, sorted(CHOICES[method]))
        if (method, value) == ("package", "this"):
            value = self.graph.manifest.project_name
        return _look_up(self._index(method, LABELS[method]), value)

    def _index(self, name: str, labels: Callable[[Node], Iterable[str]]) -> dict[str, list[Node]]:
        if name not in self._indexes:
            index = defaultdict(list)
            for node in self.graph.nodes.values():
                for label in labels(node):
                    index[label].append(node)
            self._indexes[name] = dict(index)
        return self._indexes[name]

    @cached_property
    def _named_by_fqn(self) -> list[Node]:
        return [node for node in self.graph.nodes.values() if node.resource_type != "source"]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """Unique ids rather than nodes, so that it outlasts an edit to a node's SQL."""

        def derive() -> dict[str, list[str]]:
            return {name: [node.unique_id for node in nodes] for name, nodes in self._index("fqn", _name_parts).items()}

        return self.graph.manifest.remember("nodes by name", derive)

    def _by_fqn(self, value: str) -> Iterable[Node]:
        if value == "*":
            return self._named_by_fqn
        parts = value.split(".")
        named = [self.graph.nodes[key] for key in self._by_name.get(parts[-1], ())]
        candidates = self._named_by_fqn if _is_pattern(value) else named
        return [
            node
            for node in candidates
            if any(_fqn_matches(fqn, value, parts, _is_versioned(node)) for fqn in (node.fqn, node.fqn[1:]))
        ]

    def _by_path(self, value: str) -> Iterable[Node]:
        from glob import glob

        pattern = os.path.relpath(value, self.root_dir) if os.path.isabs(value) else value.replace("\\", "/")
        index = self._index("path", _paths)
        # The path must exist in the root project, but then matches a package's nodes too, as in dbt.
        paths = glob(pattern, root_dir=self.root_dir, recursive=True, include_hidden=True)
        return [node for path in paths for node in index.get(os.path.normpath(path), ())]

    def _by_qualified_name(self, kind: str, value: str) -> Iterable[Node]:
        parts = value.split(".")
        if kind == "source" and len(parts) == 1:
            parts.append("*")
        form = "package.source.table" if kind == "source" else "package.name"
        if len(parts) > form.count(".") + 1:
            raise error("selector-syntax", f"`{kind}:{value}` has too many parts.", hint=f"Write `{kind}:{form}`.")
        index = self._index(kind, lambda node: [node.name] if node.resource_type == kind else [])
        return [
            node
            for node in _look_up(index, parts[-1])
            if all(map(fnmatchcase, reversed(qualified_name(node)), reversed(parts)))
        ]


def qualified_name(node: Node) -> list[str]:
    if node.resource_type == "source":
        return [node.package_name, node.source_name, node.name]
    return [node.package_name, node.name]


def label_of(node: Node) -> str:
    """What a node is called in output: `orders`, `revenue.v2` or `crm.people`."""
    if node.resource_type == "source":
        return f"{node.source_name}.{node.name}"
    return f"{node.name}.v{node.version}" if _is_versioned(node) else node.name


def _is_pattern(text: str) -> bool:
    return any(character in text for character in "*?[]")


def _is_versioned(node: Node) -> bool:
    return node.version is not None and node.resource_type == "model"


def _look_up(index: dict[str, list[Node]], pattern: str) -> list[Node]:
    if not _is_pattern(pattern):
        return index.get(pattern, [])
    return [node for label, nodes in index.items() if fnmatchcase(label, pattern) for node in nodes]


def _name_parts(node: Node) -> set[str]:
    """Every word that a selector of this node can end with."""
    if node.resource_type == "source":
        return set()
    parts = set(".".join(node.fqn).split("."))
    if _is_versioned(node):
        parts.add("_".join(node.fqn[-2:]).rpartition(".")[2])
    return parts


def _paths(node: Node) -> Iterator[str]:
    if node.patch_path:
        yield os.path.normpath(node.patch_path.partition("://")[2])
    path = os.path.normpath(node.original_file_path)
    while path.strip(os.sep):
        yield path
        path = os.path.dirname(path)
    yield "."


def _fqn_matches(fqn: list[str], value: str, parts: list[str], versioned: bool) -> bool:
    if len(fqn) < 1 + versioned:
        return False
    name = fqn[-2] if versioned else fqn[-1]
    if name == value or (versioned and "_".join(fqn[-2:]) == "_".join(parts[-2:])):
        return True
    segments = ".".join(fqn).split(".")
    if len(segments) < len(parts):
        return False
    for position, part in enumerate(parts):
        if _is_pattern(part):
            # From its first wildcard on, the pattern runs across dots.
            rest_matches = fnmatchcase(".".join(segments[position:]), ".".join(parts[position:]))
            return rest_matches or (len(parts) == 1 and fnmatchcase(name, value))
        if part != segments[position]:
            return False
    return True


def _has_config(node: Node, keys: list[str], wanted: Any) -> bool:
    if node.resource_type not in CODE_TYPES and node.resource_type != "source":
        return False
    value: Any = node.config
    for key in keys:
        if not isinstance(value, dict) or key not in value:
            return False
        value = value[key]
    text = str(wanted).lower()
    if keys == ["severity"]:
        return str(value).lower() == text
    return any(item == wanted or (isinstance(item, bool) and str(item).lower() == text) for item in one_or_many(value))

"""Which node a `ref`, `source`, `metric` or `function` call means."""

from collections.abc import Iterable
from functools import cached_property

from plait.manifest.details import SemanticModel
from plait.manifest.nodes import REFERABLE, Node, Ref


class Lookup:
    def __init__(self, nodes: Iterable[Node], root: str, *, own_package_first: bool = False) -> None:
        self._root = root
        self._own_package_first = own_package_first
        self._by_name: dict[tuple[str, str], list[Node]] = {}
        for node in nodes:
            kind = node.resource_type
            if kind == "test":
                continue
            if kind in REFERABLE:
                if node.version is not None:
                    self._by_name.setdefault(("ref", f"{node.name}.v{node.version}"), []).append(node)
                    if str(node.version) != str(node.latest_version):
                        continue
                kind = "ref"
            for measure in node.details.measures if type(node.details) is SemanticModel else ():
                self._by_name.setdefault(("measure", measure["name"]), []).append(node)
            name = f"{node.source_name}.{node.name}" if kind == "source" else node.name
            self._by_name.setdefault((kind, name), []).append(node)

    def ref(self, ref: Ref, from_package: str) -> Node | None:
        name = ref.name if ref.version is None else f"{ref.name}.v{ref.version}"
        if ref.package is None and len(found := self._by_name.get(("ref", name), [])) == 1:  # Nearly every ref.
            return found[0]
        return self.find("ref", name, from_package, ref.package)

    def find(self, kind: str, name: str, from_package: str, in_package: str | None = None) -> Node | None:
        """`kind` is "ref", "measure" or a resource type. A source's name is `source.table`."""
        found = self._by_name.get((kind, name), [])
        if in_package is None and len(found) == 1:
            return found[0]
        order = (from_package, self._root) if self._own_package_first else (self._root, from_package)
        for package in (in_package,) if in_package else order:
            for node in found:
                if node.package_name == package:
                    return node
        return found[0] if found and in_package is None else None

    def replace(self, old: Node, new: Node) -> None:
        """Swap a node for one of the same name."""
        for name in (old.name, f"{old.name}.v{old.version}"):
            key = ("ref" if old.resource_type in REFERABLE else old.resource_type, name)
            if key in self._by_name:
                self._by_name[key] = [new if node is old else node for node in self._by_name[key]]

    def source_at(self, node: Node) -> Node | None:
        """The source that names the same table as this node."""
        return self._sources_by_table.get(node.table_key)

    @cached_property
    def _sources_by_table(self) -> dict[str, Node]:
        sources = [node for (kind, _), nodes in self._by_name.items() if kind == "source" for node in nodes]
        return {node.table_key: node for node in sources if "external_location" not in node.config["meta"]}

    def names(self, kind: str) -> list[str]:
        return [name for known_kind, name in self._by_name if known_kind == kind]

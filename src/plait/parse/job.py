"""The parsing of one file, and what it may use."""

from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import Any

from msgspec import Struct, structs

from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import Diagnostic
from plait.manifest.nodes import IgnoredConfig, Node
from plait.parse.configs.naming import Namer
from plait.parse.configs.precedence import Configs
from plait.parse.properties.patches import Patch, Patches
from plait.parse.unit import Unit
from plait.project.discovery import File

Stages = Iterator[None]  # A parse that pauses between its stages.
Parse = Callable[[File, Unit], Stages]


class Job(Struct):
    # What every job of one parse shares.
    session: Session
    configs: Configs
    namer: Namer
    patches: Patches

    file: File
    unit: Unit
    seen: set[str] = set()  # What it has read.

    def context(self, node: Node) -> Context:
        return Context(self.session, node, execute=False, seen=self.seen)

    def patch(self, resource_type: str, stem: str) -> Patch | None:
        return self.patches.find(self.file.package.name, resource_type, stem, self.seen, self.yaml_context)

    def yaml_context(self, package: str) -> Context:
        context = Context(self.session, None, package, execute=False, seen=self.seen)
        context.reading_yaml = True
        return context

    def attribute_warnings(self, start: int, nodes: int | None = None) -> None:
        """The warnings from `start` on concern the nodes from that position on, or else the whole file."""
        if found := self.unit.warnings[start:]:
            about = (self.file.shown,) if nodes is None else tuple(node.unique_id for node in self.unit.nodes[nodes:])
            self.unit.warnings[start:] = [
                structs.replace(each, about=about) if each.about is None else each for each in found
            ]

    def ignore(self, node: Node, config: dict[str, Any], problem: Diagnostic) -> None:
        """Warn of config that does not reach a node of the root project."""
        if not self.file.package.prefix:
            self.session.warn(problem)
            self.unit.ignored.append(IgnoredConfig(node.unique_id, config, problem))

    def add(self, resource_type: str, name: str, **fields: Any) -> Node:
        """A new node of this file. What is not given follows from the file's place and the node's name."""
        file, package = self.file, self.file.package.name
        if "unique_id" not in fields:
            fields["unique_id"] = f"{resource_type}.{package}.{name}"
        if "fqn" not in fields:
            fields["fqn"] = [package, *file.folders, name]
        fields.setdefault("path", file.path)
        node = Node(
            resource_type=resource_type,
            name=name,
            package_name=package,
            original_file_path=file.original_path,
            file=file.shown,
            **fields,
        )
        self.unit.nodes.append(node)
        return node


def checksum(text: str) -> dict[str, str]:
    """dbt's, which ignores how white space is laid out."""
    return {"name": "sha256", "checksum": sha256(" ".join(text.split()).encode()).hexdigest()}

"""What each node reads. A source may name a table that the project itself builds, and then stands for that node."""

from plait.graph.dag import parents_first, reach, reverse
from plait.manifest.nodes import REFERABLE, Manifest

COMPARED_TYPES = frozenset({*REFERABLE, "function"})


class Edges:
    def __init__(self, manifest: Manifest) -> None:
        nodes = manifest.of_type(*COMPARED_TYPES)
        declared = {node.unique_id: node.depends_on.nodes for node in nodes}
        tables = {
            node.table_key: node.unique_id
            for node in nodes
            if node.resource_type in REFERABLE and not node.is_ephemeral
        }
        # By a source's unique id. One that feeds its own table holds the last run's rows, and stays a source.
        self.builders = {
            source.unique_id: key
            for source in manifest.of_type("source")
            if (key := tables.get(source.table_key)) and source.unique_id not in reach(declared, [key])
        }
        self.parents = self._through_sources(declared)
        if len(parents_first(self.parents, reverse(self.parents))) < len(nodes):
            self.builders = {}
            self.parents = self._through_sources(declared)

    def add(self, key: str, parent: str) -> None:
        """Unless the node feeds that parent, whose table then holds the last run's rows."""
        if parent not in (key, *self.parents[key]) and key not in reach(self.parents, [parent]):
            self.parents[key].append(parent)

    def _through_sources(self, declared: dict[str, list[str]]) -> dict[str, list[str]]:
        return {
            key: [each for each in dict.fromkeys(self.builders.get(name, name) for name in names) if each in declared]
            for key, names in declared.items()
        }

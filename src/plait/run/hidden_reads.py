"""Notices a node that reads another's table without `ref`, and so counts on dbt's order: the shallower first."""

from itertools import pairwise

from plait.graph.dag import Graph
from plait.manifest.nodes import REFERABLE

_APART = str.maketrans(dict.fromkeys(".,;)[]\"'`", " "))


class HiddenReads:
    """It goes by words and does not parse, since a false alarm only keeps dbt's order."""

    def __init__(self, graph: Graph) -> None:
        self.readers: set[str] = set()
        self._graph = graph
        self._tables: dict[tuple[str, str], list[str]] = {}  # By the word before a table's name, and that name.
        for key, node in graph.nodes.items():
            if node.resource_type in REFERABLE and not node.is_ephemeral and (name := _words(node.alias)):
                for before in ("from", "join", *_words(node.schema or "")[-1:]):
                    self._tables.setdefault((before, name[0]), []).append(key)

    def look(self, key: str, sql: str) -> None:
        """At a statement of this node's."""
        graph, words = self._graph, _words(sql)
        known, others = {key, *graph.parents[key]}, set[str]()
        for before, name in self._tables.keys() & pairwise(words):
            tables = self._tables[before, name]
            if known.isdisjoint(tables) and not (before in ("from", "join") and f" {name} as (" in " ".join(words)):
                others.update(tables)
        # A statement that names a descendant puts back a view, and so names that view's other tables too.
        if others and others.isdisjoint(graph.descendants([key])) and others - graph.ancestors([key]):
            self.readers.add(key)


def _words(sql: str) -> list[str]:
    return sql.lower().replace("(", " ( ").translate(_APART).split()

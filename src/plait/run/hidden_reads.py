"""Notices a node that reads another's table without `ref`, and so counts on dbt's order: the shallower first."""

import re
from itertools import pairwise

from plait.graph.dag import Graph
from plait.manifest.nodes import REFERABLE

_BEFORE_TABLES = ("from", "join")
_APART = str.maketrans(dict.fromkeys(".,;)[]\"'`", " "))


class HiddenReads:
    """It goes by words and does not parse, since a false alarm only keeps dbt's order."""

    def __init__(self, graph: Graph) -> None:
        self.readers: set[str] = set()
        self._graph = graph
        self._tables: dict[tuple[str, str], list[str]] = {}  # By the word before a table's name, and that name.
        for key, node in graph.nodes.items():
            if node.resource_type in REFERABLE and not node.is_ephemeral and (name := _words(node.alias)):
                for before in (*_BEFORE_TABLES, *_words(node.schema or "")[-1:]):
                    self._tables.setdefault((before, name[0]), []).append(key)

    def look(self, key: str, sql: str) -> None:
        """At a statement of this node's."""
        graph, words = self._graph, _words(sql)
        known, others, qualified = {key, *graph.parents[key]}, set[str](), set[str]()
        for before, name in self._tables.keys() & pairwise(words):
            tables = self._tables[before, name]
            if known.isdisjoint(tables) and before not in _BEFORE_TABLES:
                qualified.update(tables)
            elif known.isdisjoint(tables) and not _is_cte(name, sql):
                others.update(tables)
        # A statement that names a descendant puts back a view, and so names that view's other tables too.
        others |= qualified
        if others and qualified.isdisjoint(graph.descendants([key])) and others - graph.ancestors([key]):
            self.readers.add(key)


def _is_cte(name: str, sql: str) -> bool:
    """One that reads its own name, as in `with rates as (select * from rates)`, reads the table."""
    word = rf"\b{re.escape(name)}\b"
    return re.search(rf"{word}\W+as\s*\((?![^()]*\b(?:from|join)\W+{word})", sql, re.IGNORECASE) is not None


def _words(sql: str) -> list[str]:
    return sql.lower().replace("(", " ( ").translate(_APART).split()

"""Who depends on whom. Every walk is iterative and visits an edge once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from plait.diagnostics import Place, PlaitError, error
from plait.manifest.nodes import Manifest

Vertex = TypeVar("Vertex")
Edges = Mapping[Vertex, Sequence[Vertex]]
CYCLE_SHOWN = 20


class Graph:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.nodes = {key: node for key, node in manifest.nodes.items() if node.resource_type != "group"}
        self.parents, self.children, self.order = manifest.remember("graph", self._shape)
        if len(self.order) < len(self.nodes):
            raise self._cycle_error()

    def ancestors(self, start: Iterable[str], depth: int | None = None) -> set[str]:
        return reach(self.parents, start, depth)

    def descendants(self, start: Iterable[str], depth: int | None = None) -> set[str]:
        return reach(self.children, start, depth)

    def _shape(self) -> tuple[dict[str, list[str]], dict[str, list[str]], list[str]]:
        parents = {
            key: [parent for parent in dict.fromkeys(node.depends_on.nodes) if parent in self.nodes]
            for key, node in self.nodes.items()
        }
        children = reverse(parents)
        return parents, children, parents_first(parents, children)

    def _cycle_error(self) -> PlaitError:
        stuck = self.nodes.keys() - self.order
        visited: dict[str, int] = {}
        key = min(stuck)
        while key not in visited:
            visited[key] = len(visited)
            key = next(parent for parent in self.parents[key] if parent in stuck)
        cycle = [self.nodes[member] for member in [*list(visited)[visited[key] :], key]]
        names = [node.name for node in cycle]
        if len(names) > CYCLE_SHOWN:
            names[CYCLE_SHOWN - 2 : -2] = ["..."]
        first, code = cycle[0], cycle[0].raw_code
        mention = max(code.find(f"'{cycle[1].name}'"), code.find(f'"{cycle[1].name}"'), 0)
        place = Place(first.file or first.original_file_path, code.count("\n", 0, mention) + 1)
        hint = "Remove one of these refs. A model reads its own table through {{ this }}."
        return error("cycle", f"Found a cycle: {' --> '.join(names)}.", place, hint)


def reverse(edges: Edges[Vertex]) -> dict[Vertex, list[Vertex]]:
    reversed_edges: dict[Vertex, list[Vertex]] = {key: [] for key in edges}
    for key, targets in edges.items():
        for target in targets:
            reversed_edges.setdefault(target, []).append(key)
    return reversed_edges


def parents_first(parents: Edges[Vertex], children: Edges[Vertex]) -> list[Vertex]:
    """A topological order, which leaves out cycles and what depends on them."""
    waiting = {key: len(found) for key, found in parents.items()}
    order = [key for key, count in waiting.items() if not count]
    for key in order:
        for child in children[key]:
            waiting[child] -= 1
            if not waiting[child]:
                order.append(child)
    return order


def reach(edges: Edges[Vertex], start: Iterable[Vertex], depth: int | None = None) -> set[Vertex]:
    """What lies one to `depth` edges from `start`."""
    found: set[Vertex] = set()
    layer = set(start)
    steps = 0
    while layer and (depth is None or steps < depth):
        layer = {target for key in layer for target in edges.get(key, ()) if target not in found}
        found |= layer
        steps += 1
    return found


def breadth_first(start: Iterable[Vertex], neighbours: Callable[[Vertex], Iterable[Vertex]]) -> list[Vertex]:
    """`start` and all that it leads to, each once and the nearest first."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for vertex in found:
        for other in neighbours(vertex):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found

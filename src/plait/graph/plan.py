"""The order of work: what waits for what, with tests as gates in `build`."""

from collections.abc import Collection, Mapping
from math import inf

from plait.graph.dag import Graph, parents_first, reverse
from plait.manifest.nodes import Node

# The types that wait for the tests upstream of them.
GATED = frozenset({"model", "seed", "snapshot", "function"})


class Plan:
    """Steps are unique ids. Those outside `selected` do no work, and only pass on order and failure."""

    def __init__(
        self,
        graph: Graph,
        selected: Collection[str],
        *,
        gated: bool,
        seconds: Mapping[str, float] | None = None,
        by_depth: bool = True,
    ) -> None:
        """The order is dbt's. With `seconds` for each selected step, the longest path goes first.

        With `by_depth` it does so only within a depth, for a model that reads a shallower one without `ref`.
        """
        self.selected = selected
        self._by_depth = by_depth
        members = graph.ancestors(selected).union(selected)
        self.parents = {key: list(graph.parents[key]) for key in graph.order if key in members}
        self._await_seeds(graph)
        if gated:
            self._add_gates(graph)
        self.children = reverse(self.parents)
        order = parents_first(self.parents, self.children)
        self._depth: dict[str, int] = {}
        for key in order:
            self._depth[key] = max((self._depth[parent] for parent in self.parents[key]), default=0) + (key in selected)
        self._remaining: dict[str, float] = {}
        if seconds is not None:
            for key in reversed(order):
                after = max(map(self._remaining.__getitem__, self.children[key]), default=0)
                # Projects also read seeds by their tables' names, and count on dbt's loading them early.
                is_seed = key in selected and graph.nodes[key].resource_type == "seed"
                self._remaining[key] = inf if is_seed else seconds.get(key, 0) + after

    def rank(self, key: str) -> tuple[float, float, str]:
        """Of the steps that are ready, the lowest starts first."""
        depth, urgency = self._depth[key], -self._remaining.get(key, 0)
        return (depth, urgency, key) if self._by_depth else (urgency, depth, key)

    def _await_seeds(self, graph: Graph) -> None:
        """Whatever reads a seed's table as a source would otherwise meet it missing, stale or locked."""
        nodes = [graph.nodes[key] for key in self.parents]
        seeds = {_table(node): node.unique_id for node in nodes if node.resource_type == "seed"}
        for node in nodes if seeds else ():
            if node.resource_type == "source" and (seed := seeds.get(_table(node))):
                self.parents[node.unique_id].append(seed)

    def _add_gates(self, graph: Graph) -> None:
        """A node waits for each test whose parents are all among its ancestors, and a model for its unit tests."""
        kinds = {key: graph.nodes[key].resource_type for key in self.parents}
        tests = [key for key, kind in kinds.items() if kind == "test" and key in self.selected and graph.parents[key]]
        # One gate after each tested node takes an edge per test and per child, not one per pair of them.
        for test in tests:
            if len(graph.parents[test]) == 1:
                self.parents.setdefault(f"tested {graph.parents[test][0]}", []).append(test)
        gated = [key for key, kind in kinds.items() if kind in GATED]
        for key in gated:
            self.parents[key] += [gate for parent in graph.parents[key] if (gate := f"tested {parent}") in self.parents]
        if shared := [test for test in tests if len(graph.parents[test]) > 1]:
            self._gate_common_descendants(graph, shared, [key for key, kind in kinds.items() if kind != "test"], gated)
        unit_tests = [key for key, kind in kinds.items() if kind == "unit_test" and graph.parents[key]]
        tested = {key: graph.parents[key][0] for key in unit_tests if graph.parents[key][0] in self.selected}
        for unit_test, model in tested.items():
            self.parents[unit_test] = list(self.parents[model])
        for unit_test, model in tested.items():
            self.parents[model].append(unit_test)

    def _gate_common_descendants(self, graph: Graph, tests: list[str], order: list[str], gated: list[str]) -> None:
        """Sets of descendants are bit masks, and only the topmost common descendants need an edge."""
        by_bit = gated[::-1]
        position = {key: bit for bit, key in enumerate(by_bit)}
        below: dict[str, int] = {}
        for key in reversed(order):
            mask = 0
            for child in graph.children[key]:
                if child in position:
                    mask |= below[child] | 1 << position[child]
            below[key] = mask
        for test in tests:
            common = -1
            for parent in graph.parents[test]:
                common &= below.get(parent, 0)
            while common:
                topmost = by_bit[common.bit_length() - 1]
                self.parents[topmost].append(test)
                common &= ~(below[topmost] | 1 << position[topmost])


def _table(node: Node) -> tuple[str, ...]:
    return tuple(str(part).lower() for part in (node.database, node.schema, node.alias))

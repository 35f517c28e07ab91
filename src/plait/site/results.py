"""Each node's latest result, what has failed, and what was skipped for it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from plait.api.last_runs import FRESHNESS, Run
from plait.graph.dag import Graph
from plait.graph.methods import label_of
from plait.manifest.nodes import TESTS, Node
from plait.run.results import TALLIES
from plait.site.records import Record


def tested_by(test: Node, graph: Graph) -> list[str]:
    """The nodes that a test is about. A `relationships` test depends on two, and is listed under one."""
    parents = graph.parents[test.unique_id]
    if not test.generic_test:
        return [] if test.resource_type == "macro_test" else parents
    if test.attached_node:
        return [test.attached_node]
    sources = [graph.nodes[key] for key in parents if graph.nodes[key].resource_type == "source"]
    subject = test.generic_test.kwargs.get("model", "")
    return [each.unique_id for each in sources if f"source('{each.source_name}', '{each.name}')" in subject]


class Results:
    def __init__(self, runs: Sequence[Run], graph: Graph, numbers: Mapping[str, int]) -> None:
        self._graph, self._numbers = graph, numbers
        self.outcomes: dict[str, Record] = {}
        self._skipped: dict[str, list[str]] = {}  # By the failure that was the cause.
        for run in runs:
            results = [each for each in run.results if each.unique_id in graph.nodes]
            when = {
                "at": run.at.isoformat(),
                "command": "source freshness" if run.command == FRESHNESS else run.command,
            }
            for each in results:
                rows = each.failures if each.unique_id.startswith("test.") else None
                found = {"status": each.status, "seconds": round(each.execution_time, 4), "rows": rows}
                self.outcomes[each.unique_id] = found | when
            self._blame({each.unique_id: each.status for each in results}, is_gated=run.command == "build")
        # An ephemeral model has a result only when it fails, so no later one would ever replace that.
        for key in [key for key, skipped in self._skipped.items() if graph.nodes[key].is_ephemeral and not skipped]:
            if self.outcomes[key]["at"] != runs[-1].at.isoformat():
                del self.outcomes[key]
        for cause, skipped in self._skipped.items():
            for key in skipped:
                self.outcomes[key]["cause"] = self._named(cause)

    def status(self, key: str) -> str | None:
        return self.outcomes[key]["status"] if key in self.outcomes else None

    def test_counts(self) -> Counter[str]:
        tests = (node for node in self._graph.nodes.values() if node.resource_type in TESTS)
        return Counter(self.status(node.unique_id) or "not run" for node in tests)

    def problems(self, macro_of_test: Mapping[str, int]) -> list[Record]:
        """Failures, with those that held up the most first, and then warnings."""
        found = [
            self._named(key)
            | {"macro": macro_of_test.get(key), "outcome": outcome}
            | self._listed(self._skipped.get(key, ()))
            for key, outcome in self.outcomes.items()
            if TALLIES.get(outcome["status"]) in ("ERROR", "WARN")
        ]
        return sorted(
            found, key=lambda each: (each["outcome"]["status"] == "warn", -len(each["skipped"]), each["name"])
        )

    def skipped_otherwise(self) -> Record:
        """As by Ctrl-C, by --fail-fast, or for a failure that a later run has put right."""
        outcomes = self.outcomes.items()
        return self._listed([key for key, each in outcomes if each["status"] == "skipped" and "cause" not in each])

    def _named(self, key: str) -> Record:
        """`node` is its page. A test that has none is on the pages in `tested`."""
        node = self._graph.nodes[key]
        tested = tested_by(node, self._graph) if node.resource_type in TESTS else ()
        return {
            "name": label_of(node),
            "type": node.resource_type,
            "node": self._numbers.get(key),
            "tested": [self._numbers[each] for each in tested if each in self._numbers],
        }

    def _listed(self, keys: Sequence[str]) -> Record:
        others = [key for key in keys if self._graph.nodes[key].resource_type not in TESTS]
        skipped = [self._numbers.get(key, label_of(self._graph.nodes[key])) for key in others]
        return {"skipped": skipped, "skippedTests": len(keys) - len(others)}

    def _blame(self, statuses: Mapping[str, str], *, is_gated: bool) -> None:
        """Each node that one run skipped is put down to one of its failures, the most direct first."""
        graph = self._graph
        waiting = {key for key, status in statuses.items() if status == "skipped"}
        failed = [graph.nodes[key] for key, status in statuses.items() if TALLIES.get(status) == "ERROR"]
        visited: set[str] = set()

        def held_up(node: Node) -> Iterator[str]:
            key = node.unique_id
            if node.resource_type == "operation":
                yield from sorted(waiting) if "on-run-start" in node.tags else ()
            elif node.resource_type not in TESTS:
                yield from below([key])
            elif is_gated:
                yield from graph.parents[key] if node.resource_type == "unit_test" else ()
                yield from below(graph.parents[key])

        def below(start: Sequence[str]) -> Iterator[str]:
            pending = list(start)
            for key in pending:
                children = [child for child in graph.children[key] if child not in visited]
                visited.update(children)
                pending += children
                yield from children

        def directness(node: Node) -> tuple[bool, int]:
            is_test = node.resource_type in TESTS
            return node.resource_type == "operation", len(graph.parents[node.unique_id]) if is_test else 0

        for node in sorted(failed, key=directness):
            skipped = [key for key in dict.fromkeys(held_up(node)) if key in waiting] if waiting else []
            self._skipped[node.unique_id] = skipped
            waiting.difference_update(skipped)

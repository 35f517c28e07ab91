"""What the site shows: a small index that every page uses, and the details of each page, read when it opens."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from plait.api.analysis import ColumnLineage
from plait.api.catalog import Catalog
from plait.api.invocation import Invocation
from plait.api.last_runs import Run
from plait.api.profiles import Profile
from plait.graph.dag import breadth_first
from plait.graph.methods import label_of
from plait.manifest.nodes import TESTS, Node
from plait.site.authorship import authored_sql
from plait.site.columns import Columns
from plait.site.facts import facts_of, test_record
from plait.site.layout import lay_out
from plait.site.macros import MacroPages
from plait.site.page import profile_record
from plait.site.prose import summary, to_html
from plait.site.records import Record, filled
from plait.site.results import Results, tested_by
from plait.site.timeline import timeline
from plait.site.variables import variables

_IN_GRAPH = ("source", "seed", "model", "snapshot", "function", "semantic_model", "metric", "saved_query", "exposure")


def has_page(node: Node) -> bool:
    is_singular_test = node.resource_type == "test" and not node.generic_test
    is_shown = (node.config.get("docs") or {}).get("show", True)
    return is_shown and (is_singular_test or node.resource_type in (*_IN_GRAPH, "analysis"))


def _source_description(node: Node) -> str:
    return getattr(node.details, "source_description", "")


class Content:
    """Nodes are referred to by their position in the index."""

    def __init__(
        self,
        invocation: Invocation,
        catalog: Catalog,
        profiles: Sequence[Profile],
        runs: list[Run],
        *,
        lineage: Callable[[], ColumnLineage],
        withheld: set[str],
    ) -> None:
        """`withheld` are the nodes whose compiled SQL must not be shown, alone or as a CTE."""
        self._invocation = invocation
        self._catalog = catalog
        self._profiles = {profile.unique_id: profile for profile in profiles}
        graph = invocation.graph
        self._nodes = sorted(
            filter(has_page, graph.nodes.values()), key=lambda node: (node.original_file_path, node.name)
        )
        self._numbers = {node.unique_id: at for at, node in enumerate(self._nodes)}
        self._tests: dict[str, list[Node]] = {}
        for test in graph.manifest.of_type(*TESTS):
            for key in tested_by(test, graph):
                self._tests.setdefault(key, []).append(test)
        self._results = Results(runs, graph, self._numbers)
        self._timeline = timeline(runs, graph, self._numbers)
        self._macros = MacroPages(invocation.session, self._numbers, self._results.outcomes)
        self._compiled = [self._compiled_sql(node, withheld) for node in self._nodes]
        self._vars = variables(invocation.session, self._numbers, self._macros)
        self._lineage = lineage()  # Last, since another process may still be at work on it.
        self._columns = Columns(self._nodes, self._numbers, catalog, self._lineage)

    def index(self) -> Record:
        session = self._invocation.session
        parents = [self._parents(node) for node in self._nodes]
        drawn = [
            found if node.resource_type in _IN_GRAPH else [] for node, found in zip(self._nodes, parents, strict=True)
        ]
        places = lay_out(drawn)
        root = session.project.root.name
        overview = next((doc for doc in session.docs.get("__overview__", ()) if doc.package_name == root), None)
        return {
            "project": root,
            "engine": session.dialect.name,
            "target": session.target["name"],
            "generated": self._invocation.metadata()["generated_at"],
            "html": to_html(overview.block_contents) if overview else "",
            "tests": self._results.test_counts(),
            "run": self._timeline and self._timeline["summary"],
            "problems": self._results.problems(self._macros.of_test),
            "skippedOtherwise": self._results.skipped_otherwise(),
            "hasLineage": bool(self._lineage.columns),
            "nodes": [self._entry(at, parents[at], places[at]) for at in range(len(self._nodes))],
            "macros": self._macros.index(),
            "vars": self._vars,
        }

    def details(self) -> Iterator[tuple[str, Any]]:
        yield "search", {"nodes": [self._searched(node) for node in self._nodes], "macros": self._macros.searched()}
        yield from ((f"node-{at}", self._details(at, node)) for at, node in enumerate(self._nodes))
        yield from ((f"macro-{at}", page) for at, page in enumerate(self._macros.details()))
        yield "run", self._timeline

    def _parents(self, node: Node) -> list[int]:
        """One that has no page stands for its own parents, so that lineage is not cut there."""
        parents, numbers = self._invocation.graph.parents, self._numbers
        reached = breadth_first(parents[node.unique_id], lambda key: () if key in numbers else parents[key])
        return [numbers[key] for key in reached if key in numbers]

    def _entry(self, at: int, parents: list[int], place: list[int]) -> Record:
        node = self._nodes[at]
        return filled(
            {
                "id": node.unique_id,
                "name": label_of(node),
                "type": node.resource_type,
                "path": node.original_file_path,
                "fqn": node.fqn,
                "materialized": node.materialized,
                "tags": node.tags,
                "group": node.config.get("group"),
                "summary": summary(node.description),
                "status": self._results.status(node.unique_id),
                "columns": [column["name"] for column in self._columns.of(at)],
                "gap": self._lineage.gaps.get(node.unique_id),
                "parents": parents,
                "place": place if node.resource_type in _IN_GRAPH else None,
            }
        )

    def _searched(self, node: Node) -> Record:
        """What the index leaves out, so that it stays quick to read."""
        names = [node.file, node.patch_path, ".".join(filter(None, (node.database, node.schema, node.alias)))]
        texts = [node.description, _source_description(node), node.extras.get("label"), *names]
        stored = self._catalog.tables.get(node.unique_id, {}).get("columns", {})
        columns = {name.lower(): each["comment"] for name, each in stored.items() if each.get("comment")}
        for name, each in node.columns.items():
            if text := " ".join(filter(None, (each.get("description"), *map(str, each.get("tags") or ())))):
                columns[name.lower()] = text
        tests = [test for test in self._tests.get(node.unique_id, ()) if test.unique_id not in self._numbers]
        return {
            "text": " · ".join(filter(None, texts)),
            "columns": list(columns.items()),
            "tests": [[test.name, test.description] for test in tests],
        }

    def _compiled_sql(self, node: Node, withheld: set[str]) -> Record:
        compiler = self._invocation.compiler
        compiled = compiler.compiled.get(node.unique_id)
        if compiled is None or node.resource_type == "seed":
            return {}
        if withheld.intersection([node.unique_id, *(cte["id"] for cte in compiled.ctes)]):
            return {"withheld": True}
        return {"compiled": authored_sql(compiler, node, self._macros.numbers)}

    def _details(self, at: int, node: Node) -> Record:
        key, outcomes = node.unique_id, self._results.outcomes
        profile = self._profiles.get(key)
        tests = [
            test_record(test)
            | filled({"node": self._numbers.get(test.unique_id), "outcome": outcomes.get(test.unique_id)})
            for test in self._tests.get(key, ())
        ]
        return filled(
            {
                "html": to_html(node.description),
                "ofSource": filled({"html": to_html(_source_description(node))}),
                "relation": node.relation_name,
                "facts": facts_of(node, self._catalog.tables.get(key, {}).get("stats", {})),
                "outcome": outcomes.get(key),
                "columns": self._columns.of(at),
                "tests": tests,
                "source": node.raw_code,
                "file": node.file,
                "line": node.line,
                "language": node.language,
                **self._compiled[at],
                "macros": self._macros.called_by.get(key),
                "profile": profile and profile_record(profile),
            }
        )

"""`test --local`: unit tests and macro tests with no warehouse. One that cannot run faithfully is skipped."""

from collections.abc import Collection
from contextlib import closing, suppress

from msgspec import structs

from plait.analysis.analyzer import Analyzer
from plait.analysis.facts import Table
from plait.compile.fixtures import input_node
from plait.context.session import Session
from plait.diagnostics import PlaitError
from plait.graph.dag import Graph
from plait.manifest.details import UnitTest
from plait.run.results import NodeResult
from plait.run.runners import run_node
from plait.run.task import Runner, Task
from plait.run.testing.unit_tests import run_unit_test
from plait.warehouses.results import NOT_LOCAL


def local_runner(session: Session, graph: Graph, selected: Collection[str]) -> Runner:
    tables = _inputs(session, graph, selected)

    def run(task: Task) -> NodeResult:
        try:
            return run_unit_test(task, tables) if task.node.resource_type == "unit_test" else run_node(task)
        except PlaitError as problem:
            found = structs.replace(problem.diagnostics[0], severity="warning")
            if found.code != NOT_LOCAL:
                raise
            # The last place is in the test, or in the model that called the macro.
            places = " from ".join(dict.fromkeys(str(each) for each in (found.place, *found.stack[-1:]) if each))
            return task.result("skipped", message=f"Not run here: {found.message} ({places})", diagnostics=[found])

    return run


def _inputs(session: Session, graph: Graph, selected: Collection[str]) -> dict[str, Table]:
    """By unique id: the columns and types of what the unit tests' fixtures stand for."""
    keys = set()
    for test in (graph.nodes[key] for key in selected if graph.nodes[key].resource_type == "unit_test"):
        for given in test.details_as(UnitTest).given:
            with suppress(PlaitError):  # The test itself reports it.
                keys.add(input_node(session, graph.nodes[test.depends_on.nodes[0]], given["input"]).unique_id)
    with closing(Analyzer(session, graph, binds=True)) as analyzer:
        analyzer.analyze(keys)
        return {key: analyzer.tables.completed(graph.nodes[key]) for key in keys}

"""A run from its first hook to its last: schemas, the scheduled nodes, and stopping early."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from time import time
from typing import Any

from plait.compile.compiler import Compiler
from plait.context.context import Context
from plait.context.session import Session
from plait.graph.dag import Graph
from plait.graph.plan import Plan
from plait.manifest.nodes import Node
from plait.run.hidden_reads import HiddenReads
from plait.run.history import History
from plait.run.hooks import closing_names, project_hooks
from plait.run.results import NodeResult, NodeStarted, RunResults, RunStarted
from plait.run.runners import run_statements
from plait.run.scheduler import CANCEL_INTERVAL, Scheduler, cancel_until, run_interruptibly
from plait.run.task import Runner, Task, has_relation
from plait.run.testing.screening import MAX_TESTS, Screening, groups
from plait.templating.guards.patterns import matching_for_workers


class Execution:
    def __init__(
        self,
        session: Session,
        compiler: Compiler,
        runner: Runner,
        finished: Callable[[NodeResult], None],
        previous: Mapping[str, dict[str, Any]],
        must_run: Callable[[Task], bool],
    ) -> None:
        """`must_run` says ahead of a test's turn whether `runner` will send its query."""
        self.session = session
        self.compiler = compiler
        self.runner = runner
        self.finished = finished
        self.previous = previous
        self._results: list[NodeResult] = []
        self._broken_ephemerals: dict[str, NodeResult] = {}
        self._stop_reason = ""
        self._must_run = must_run
        self._screened: dict[str, tuple[Task, Screening]] = {}
        self._reads: HiddenReads | None = None  # Where the order can be chosen.

    def run(self, graph: Graph, selected: Collection[str], *, hooks: bool, gated: bool) -> RunResults:
        session, started = self.session, time()
        nodes = [graph.nodes[key] for key in graph.order if key in selected]
        opening = project_hooks(session.manifest, "on-run-start") if hooks else []
        closing = project_hooks(session.manifest, "on-run-end") if hooks else []
        reported = [*opening, *(node for node in nodes if self._has_result(node)), *closing]
        session.output.emit(RunStarted(reported, session.project.threads, session.target["name"]))
        has_history = not session.read_only and len(nodes) > 1
        project = session.project
        history = (
            History.read(project.target_path, session.manifest, project.command_line_vars) if has_history else None
        )
        seconds, by_depth = None, True
        if history and session.project.threads > 1:
            seconds, by_depth = history.expected_seconds(nodes), not history.allows_any_order(nodes)
            self._reads = HiddenReads(graph) if len(nodes) > session.project.threads else None
        plan = Plan(graph, selected, gated=gated, seconds=seconds, by_depth=by_depth)
        self._scheduler = Scheduler(plan, self._work, self._groups(nodes, history))
        interrupted = False
        try:
            self._prepare(nodes)
            if self._run_hooks(opening, {}) or not session.project.flags.get("skip_nodes_if_on_run_start_fails", True):
                with matching_for_workers():
                    self._scheduler.start(session.project.threads)
                    self._wait()
            self._skip_the_rest(nodes)
            if closing:
                session.access.resume()
                self._run_hooks(closing, closing_names(self._results, session))
        except KeyboardInterrupt:
            interrupted = True
            self._interrupt()
            self._skip_the_rest(nodes)
        if history and not (session.flags.empty or session.flags.sample):
            if self._reads:
                history.note_reads(self._results, self._reads.readers, full_refresh=session.flags.full_refresh)
            history.write(session.project.target_path, self._results)
        return RunResults(
            results=list(self._results),
            elapsed=time() - started,
            interrupted=interrupted,
            broken_ephemerals=list(self._broken_ephemerals.values()),
        )

    def _groups(self, nodes: list[Node], history: History | None) -> dict[str, str]:
        if history is None:
            return {}
        # One that found rows last time will probably need its own query.
        return groups(self.session, [node for node in nodes if node.unique_id not in history.with_failures])

    def _has_result(self, node: Node) -> bool:
        return not node.is_ephemeral or (self.session.read_only and bool(self.session.flags.select))

    def _prepare(self, nodes: list[Node]) -> None:
        """Without a schema to create, nothing connects until a template asks."""
        session = self.session
        Context(session, None).materializer.prepare([node for node in nodes if has_relation(node, session.flags)])
        session.access.release()

    def _run_hooks(self, hooks: list[Node], names: dict[str, Any]) -> bool:
        """Whether they all succeeded. A failure skips the rest."""
        failed = False
        for hook in hooks:
            kind, _, number = hook.name.removeprefix(hook.package_name + "-").rpartition("-")
            name = f"{hook.package_name}.{kind}.{number}"
            if failed:
                result = NodeResult(node=hook, status="skipped", message=f"{name} skipped", failures=1)
            else:
                self.session.output.emit(NodeStarted(hook))
                work = partial(Task(self.session, self.compiler, hook).attempt, partial(run_statements, **names))
                result = run_interruptibly(work, self.session.access.cancel)
                failed = result.failed
                result.message = f"{name} failed, error:\n{result.message}" if failed else f"{name} passed"
                result.thread_id, result.failures = "main", int(failed)
            self._record(result)
        return not failed

    def _work(self, key: str, cause: str | None, followers: list[str]) -> bool:
        nodes = self.session.manifest.nodes
        node = nodes[key]
        if cause:
            why = f"\n{self._broken_ephemerals[cause].heading}" if cause in self._broken_ephemerals else ""
            self._skip(node, f"Skipped because {nodes[cause].name} failed{why}")
            return False
        if self._has_result(node):
            self.session.output.emit(NodeStarted(node))
        if key in self._screened:
            result = self._screened[key][0].attempt(self._run_screened)
        else:
            result = self._task(key).attempt(partial(self._screen, followers) if followers else self._run_alone)
        if result.failed and self._stop_reason and not result.details:
            return True  # It was cancelled, and counts as skipped.
        if self._has_result(node):
            self._record(result)
        elif result.failed:
            self._broken_ephemerals[key] = result
        if result.failed and self.session.flags.fail_fast:
            self._stop("Skipping due to fail_fast")
        if self.session.read_only and not node.is_ephemeral:
            return False  # What depends on it can still be compiled, so that one run shows every mistake.
        return result.failed and node.config.get("on_error") != "continue"

    def _task(self, key: str) -> Task:
        return Task(self.session, self.compiler, self.session.manifest.nodes[key], self.previous.get(key))

    def _run_alone(self, task: Task) -> NodeResult:
        if self._reads is None:
            return self.runner(task)
        look = partial(self._reads.look, task.node.unique_id)
        with self.session.access.answering(look):
            result = self.runner(task)
        look(result.compiled_code or "")  # Under `--reuse` it may not have been sent.
        return result

    def _screen(self, followers: list[str], first: Task) -> NodeResult:
        tasks = [first, *map(self._task, sorted(followers))]
        for start in range(0, len(tasks), MAX_TESTS):
            screening = Screening(share := tasks[start : start + MAX_TESTS], self._must_run)
            self._screened |= {task.node.unique_id: (task, screening) for task in share}
        return self._run_screened(first)

    def _run_screened(self, task: Task) -> NodeResult:
        _, screening = self._screened.pop(task.node.unique_id)
        with self.session.access.answering(partial(screening.answer, task.node)):
            return self.runner(task)

    def _wait(self) -> None:
        while not self._scheduler.wait(CANCEL_INTERVAL):
            if self._stop_reason:
                cancel_until(self._scheduler.wait, self.session.access.cancel)
                self._scheduler.wait()

    def _stop(self, reason: str) -> None:
        self._stop_reason = self._stop_reason or reason
        self._scheduler.stop()
        self.session.access.cancel()

    def _interrupt(self) -> None:
        self._stop("Skipping due to an interrupt")
        cancel_until(self._scheduler.wait, self.session.access.cancel)

    def _skip_the_rest(self, nodes: list[Node]) -> None:
        ended = {result.node.unique_id for result in self._results}
        for node in nodes:
            if node.unique_id not in ended:
                self._skip(node, self._stop_reason or "Skipped because an on-run-start hook failed")

    def _skip(self, node: Node, reason: str) -> None:
        if self._has_result(node):
            self._record(NodeResult(node=node, status="skipped", message=reason))

    def _record(self, result: NodeResult) -> None:
        self._results.append(result)
        self.finished(result)

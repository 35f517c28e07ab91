"""A run in words: a line for each node, then the failures, then dbt's tally."""

import os
import re
import shlex
from datetime import UTC, datetime
from itertools import count
from textwrap import indent
from typing import Any

import click

from plait.cli.logs import JSON, Line
from plait.cli.terminal import Terminal
from plait.diagnostics.text import counted
from plait.graph.methods import label_of
from plait.manifest.nodes import TESTS, Node
from plait.run.artifacts import result_entry
from plait.run.results import TALLIES, NodeResult, NodeStarted, RunResults, RunStarted
from plait.run.rows import Rows
from plait.run.text_table import fitted_table, screen_width

NODES_NAMED = 20
COLOURS = {"PASS": "green", "WARN": "yellow", "ERROR": "red", "SKIP": "yellow", "NO-OP": "cyan", "REUSED": "cyan"}
LEVELS = {"WARN": "warn", "ERROR": "error"}
WORDS = {"success": "OK", "skipped": "SKIP", "runtime error": "ERROR"}
RESULT_EVENTS = {
    "model": "LogModelResult",
    "seed": "LogSeedResult",
    "snapshot": "LogSnapshotResult",
    "function": "LogFunctionResult",
    "source": "LogFreshnessResult",
    "operation": "LogHookEndLine",
    "test": "LogTestResult",
    "unit_test": "LogTestResult",
}


class Reporter:
    """Without `lines`, as for `compile`, only the nodes that fail are named."""

    def __init__(self, out: Terminal, *, lines: bool) -> None:
        self._out = out
        self._lines = lines
        self.failing_rows: dict[str, Rows] = {}  # By the test's unique id.
        self._total = 1
        self._numbers: dict[str, int] = {}
        self._next = count(1)

    def hear(self, event: object) -> None:
        if isinstance(event, NodeResult):
            self._finished(event)
        elif isinstance(event, NodeStarted):
            self._started(event.node)
        elif isinstance(event, RunStarted):
            self._begin(event)

    def summarize(self, results: RunResults) -> None:
        out, tally = self._out, results.tally()
        out.stop_progress()
        self.problems(results)
        problems = {"error": len(results.failures), "warning": tally["WARN"]}
        counts = [counted(number, noun) for noun, number in problems.items() if number]
        ending = f"with {' and '.join(counts)}" if counts else "successfully"
        text = f"{'Interrupted' if results.interrupted else f'Completed {ending}'} in {results.elapsed:.2f}s"
        colour = "green" if results.success else "red"
        self._gap("info")
        out.write(Line(text, event="EndOfRunSummary", coloured=click.style(text, fg=colour, bold=True)))
        stats = {word.lower().replace("-", ""): number for word, number in tally.items()}
        text = "Done. " + " ".join(f"{word}={number}" for word, number in tally.items())
        out.write(Line(text, event="StatsLine", data=lambda: {"stats": stats}))

    def problems(self, results: RunResults) -> None:
        """Warnings and then failures, so that the worst is what stays on the screen."""
        self._out.stop_progress()
        causes: dict[object, list[NodeResult]] = {}
        for result in [*(result for result in results if result.status == "warn"), *results.failures]:
            # Only a node's own place is listed, so faults in different macros stay apart.
            said = tuple((each.code, each.message, each.hint, each.stack and each.place) for each in result.diagnostics)
            is_grouped = said and result.status not in ("warn", "fail") and not self._out.shows_all
            causes.setdefault(said if is_grouped else id(result), []).append(result)
        for first, *alike in causes.values():
            self._problem(first)
            if alike:
                self._out.write(Line(_also_failed(alike), "error"))
            for result in alike:
                self._problem(result, on_screen=False)

    def _problem(self, result: NodeResult, *, on_screen: bool = True) -> None:
        out, node, level = self._out, result.node, LEVELS[TALLIES[result.status]]
        heading, event = result.heading, "RunResultFailure" if result.failed else "RunResultWarning"
        data = {"resource_type": node.resource_type, "node_name": node.name, "path": node.original_file_path}
        if on_screen:
            self._gap(level)
        out.write(Line(heading, level, event, data.copy, click.style(heading, bold=True)), on_screen=on_screen)
        out.diagnostics(result.diagnostics, "RunResultError", on_screen=on_screen)
        if not result.diagnostics:
            out.write(Line(_explanation(result), level, "RunResultError" if result.failed else "Note"))
        if rows := self.failing_rows.get(node.unique_id):  # A result, so that the data stays out of the log.
            out.result(indent(fitted_table(rows.columns, rows.rows, screen_width() - 2), "  "))

    def _gap(self, level: str) -> None:
        if not self._out.is_json:
            self._out.write(Line("", level))

    def _begin(self, run: RunStarted) -> None:
        self._total, self._numbers, self._next = len(run.nodes), {}, count(1)
        text = f"Concurrency: {counted(run.threads, 'thread')} (target='{run.target_name}')"
        data = {"num_threads": run.threads, "target_name": run.target_name, "node_count": self._total}
        self._out.write(Line(text, "info" if self._lines else "debug", "ConcurrencyLine", data.copy))
        if self._lines:
            self._gap("info")
        if self._out.is_live:
            from plait.cli.progress import Progress

            self._out.stop_progress()
            self._out.progress = Progress(self._total, self._out.stream)

    def _position(self, node: Node) -> dict[str, int]:
        if node.unique_id not in self._numbers:
            self._numbers[node.unique_id] = min(next(self._next), self._total)
        return {"index": self._numbers[node.unique_id], "total": self._total}

    def _started(self, node: Node) -> None:
        out = self._out
        if progress := out.progress:
            progress.started(node.unique_id, out.scrub(describe(node)))
        if not self._lines:
            return
        position, description = self._position(node), describe(node)

        def data() -> dict[str, Any]:
            return {"description": description, "node_info": _node_info(node, None), **position}

        event = "LogHookStartLine" if node.resource_type == "operation" else "LogStartLine"
        out.write(Line(f"Began running node {node.unique_id}", "debug", "NodeStart", data, json_only=True))
        text = f"{position['index']} of {self._total} START {description}"
        out.write(Line(text, "info", event, data), on_screen=not out.is_live)

    def _finished(self, result: NodeResult) -> None:
        out, node, tally = self._out, result.node, TALLIES[result.status]
        if progress := out.progress:
            progress.finished(node.unique_id, result.failed)
        if not self._lines:
            return
        position, description = self._position(node), describe(node)

        def data() -> dict[str, Any]:
            return position | {
                "name": node.name,
                "description": description,
                "status": result.status,
                "execution_time": result.execution_time,
                "num_failures": result.failures or 0,
                "node_info": _node_info(node, result),
            }

        word = WORDS.get(result.status, result.status.upper())
        if result.failures and node.resource_type == "test":
            word += f" {result.failures}"
        note = _note(result)
        text = f"{position['index']} of {self._total} {word} {description} [{note}]"
        coloured = ""
        if out.is_coloured:
            coloured = f"{click.style(word.ljust(6), COLOURS[tally])} {description} {click.style(note, dim=True)}"
        event = {"SKIP": "SkippingDetails", "NO-OP": "LogNodeNoOpResult"}.get(tally)
        event = event or RESULT_EVENTS.get(node.resource_type, "Note")
        out.write(Line(text, LEVELS.get(tally, "info"), event, data, coloured))

        def closing() -> dict[str, Any]:
            return {"node_info": _node_info(node, result), "run_result": result_entry(result) | {"compiled_code": None}}

        out.write(Line(f"Finished running node {node.unique_id}", "debug", "NodeFinished", closing, json_only=True))


def describe(node: Node) -> str:
    kind = node.resource_type
    if kind == "model":
        return f"{node.language} {node.materialized} model {node.schema}.{node.alias}"
    if kind in ("seed", "snapshot", "function"):
        return f"{kind} {node.schema}.{node.alias}"
    return f"{ {'source': 'freshness of', 'operation': 'hook'}.get(kind, kind) } {label_of(node)}"


def _note(result: NodeResult) -> str:
    if result.status == "skipped":
        return str(result.message).partition("\n")[0]
    rows, lead = result.adapter_response.get("rows_affected"), ""
    if not result.failed and result.node.resource_type not in (*TESTS, "operation"):
        # A message that holds more than a verb and a count, such as the bytes billed, is shown whole.
        if isinstance(rows, int) and rows >= 0 and re.fullmatch(r"[A-Z]+[ \d]+", result.message or ""):
            lead = f"{counted(rows, 'row')} in "
        elif result.message and result.message not in ("OK", result.status.upper()):
            lead = f"{result.message} in "
    return f"{lead}{result.execution_time:.2f}s" + (f"; {result.remark}" if result.remark else "")


def _also_failed(results: list[NodeResult]) -> str:
    lines = [f"  The same error in {counted(len(results), 'more node')}:"]
    for result in results[:NODES_NAMED]:
        problem = result.diagnostics[0]
        place = problem.stack[-1] if problem.stack else problem.place  # The outermost call is the node's own.
        lines.append(f"    {label_of(result.node)}" + (f" ({place})" if place else ""))
    if len(results) > NODES_NAMED:
        lines.append(f"    and {len(results) - NODES_NAMED} more, which the log lists")
    return "\n".join(lines)


def _explanation(result: NodeResult) -> str:
    lines = (result.message or "").splitlines()
    if result.node.resource_type == "test":
        if result.compiled_path:
            lines.append(f"Its query is in {os.path.relpath(result.compiled_path)}")
        if result.stored_in:
            lines.append(f"See the failing rows: select * from {result.stored_in}")
        elif result.failures:
            lines.append(f"See the failing rows: {_show_command(result.node)}")
    return "\n".join(f"  {line}" for line in lines)


def _show_command(test: Node) -> str:
    """With the options of this command that decide which rows there are."""
    context = click.get_current_context(silent=True)
    words = ["plait", "show", test.name]
    for name in ("project_dir", "profiles_dir", "profile", "target", "vars", "state"):
        if value := context and context.params.get(name):
            words += [f"--{name.replace('_', '-')}", JSON.encode(value).decode() if name == "vars" else str(value)]
    return shlex.join(words + ["--defer"] * bool(context and context.params.get("defer")))


def _node_info(node: Node, result: NodeResult | None) -> dict[str, Any]:
    times = [result.timing[0].started_at, result.timing[-1].completed_at] if result and result.timing else []
    stamps = [f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%S.%f}" for moment in times]
    started, finished = stamps or ("", "")
    relation = {"database": node.database, "schema": node.schema, "alias": node.alias}
    return {
        "materialized": node.materialized,
        "meta": node.config.get("meta") or {},
        "node_checksum": node.checksum.get("checksum", ""),
        "node_finished_at": finished,
        "node_name": node.name,
        "node_path": node.path,
        "node_relation": {
            key: value or "" for key, value in (relation | {"relation_name": node.relation_name}).items()
        },
        "node_started_at": started,
        "node_status": result.status if result else "started",
        "resource_type": node.resource_type,
        "unique_id": node.unique_id,
    }

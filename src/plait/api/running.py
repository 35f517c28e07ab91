"""The commands that run nodes: what each selects, how it runs them, and which artifacts it leaves."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

from msgspec import Struct, structs

from plait.api.invocation import Invocation
from plait.api.last_runs import keep_killed_run, keep_run
from plait.compile.ahead import NODES_WORTH_A_PROCESS, rendering_ahead
from plait.diagnostics import did_you_mean, error, warning
from plait.graph.selection import wanted_types
from plait.manifest.nodes import CODE_TYPES, REFERABLE, TESTS, Node
from plait.run import journal, receipts, runners
from plait.run.artifacts import write_run_results, write_sources
from plait.run.execution import Execution
from plait.run.results import NodeResult, RunResults
from plait.run.scheduler import run_interruptibly
from plait.run.task import Runner, Task

# Entries of an earlier run_results.json by unique id: the nodes that `retry` runs, in place of a selection.
Unfinished = dict[str, dict[str, Any]]


class Command(Struct, frozen=True):
    types: Collection[str]
    runner: Runner = runners.run_node
    hooks: bool = True
    gated: bool = False  # Whether a failed test skips what is downstream of it.


_COMPILE = Command(CODE_TYPES | {"function"}, runners.compile_only, hooks=False)
COMMANDS = {
    "build": Command({*REFERABLE, *TESTS, "function", "exposure", "saved_query"}, gated=True),
    "run": Command({"model"}),
    "seed": Command({"seed"}),
    "snapshot": Command({"snapshot"}),
    "test": Command(TESTS),
    "freshness": Command({"source"}),
    "clone": Command(REFERABLE, runners.clone, hooks=False),
    "compile": _COMPILE,
    "generate": _COMPILE,
    "show": structs.replace(_COMPILE, types=CODE_TYPES - {"operation"}, runner=runners.show),
}


def command_named(which: str) -> Command:
    if which not in COMMANDS:
        hint = did_you_mean(which, COMMANDS) or f"Those that do are {', '.join(COMMANDS)}."
        raise error("bad-option", f"`{which}` is not a command that runs nodes.", hint=hint)
    return COMMANDS[which]


def run_command(
    invocation: Invocation,
    unfinished: Unfinished | None = None,
    only: Collection[str] | None = None,
) -> RunResults:
    """Run what `invocation.flags.which` names. `only` narrows its selection."""
    flags = invocation.flags
    command = command_named(flags.which)
    if flags.local and (flags.which != "test" or flags.reuse):
        raise error("bad-option", "--local is for `test` alone, and without --reuse.", hint="Leave it out.")
    with _journal(invocation, unfinished) as record:
        session = invocation.session
        selected = _selection(invocation) if unfinished is None else _still_there(invocation, unfinished)
        # What an earlier attempt has built must not be deferred to the state, as unselected nodes are.
        session.begin(selected | _selection(invocation) if unfinished and flags.favor_state else selected)
        selected = selected if only is None else selected.intersection(only)
        compiler = invocation.compiler
        if not session.read_only:
            _add_materializations(invocation)

        def finished(result: NodeResult) -> None:
            if record:
                record.record(result)
            _announce(invocation, result)

        results = RunResults()
        if selected and flags.local:
            from plait.run.testing.local_tests import local_runner

            command = structs.replace(command, runner=local_runner(session, invocation.graph, selected))
        if selected:
            if record:
                lasting = [key for key in selected if not invocation.graph.nodes[key].is_ephemeral]
                record.begin(lasting, unfinished or {})
            with _with_reuse(invocation, command.runner) as (runner, must_run), _on_more_cores(invocation, selected):
                execution = Execution(session, compiler, runner, finished, unfinished or {}, must_run)
                results = execution.run(invocation.graph, selected, hooks=_runs_hooks(invocation), gated=command.gated)
            for result in results.broken_ephemerals:
                _scrub(invocation, result)
        else:
            session.warn(warning("nothing-to-do", "Nothing to do: no node of this command is selected."))
    _write_artifacts(invocation, results)
    return results


def run_inline(invocation: Invocation, sql: str) -> RunResults:
    """Treat a query as a node of `compile` or `show`."""
    command = COMMANDS[invocation.flags.which]
    return _run_alone(invocation, invocation.compiler.inline(sql), command.runner)


def run_direct(invocation: Invocation) -> RunResults:
    """`show --inline-direct`, which sends what it is given, even a statement that writes."""
    return _run_alone(invocation, _operation("sql_operation", invocation.project.root.name), runners.show_direct)


def run_operation(invocation: Invocation) -> RunResults:
    """`run-operation`, with the `sql`, or the `macro` and `args`, of the flags' arguments."""
    given = invocation.flags.arguments
    if sql := given.get("sql"):
        results = _run_alone(invocation, invocation.compiler.inline(sql), runners.run_statements)
    else:
        results = run_macro(invocation, given["macro"], (), given.get("args") or {})
    _write_artifacts(invocation, results)
    return results


def run_macro(invocation: Invocation, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> RunResults:
    """Call a macro, and commit what it leaves open if it succeeds."""
    from plait.run.operations import call_macro, find_macro

    _add_materializations(invocation)
    macro = find_macro(invocation.session, name)
    runner = partial(call_macro, macro=macro, args=args, kwargs=kwargs)
    return _run_alone(invocation, _operation("macro", macro.package, macro.name), runner)


@contextmanager
def _with_reuse(invocation: Invocation, runner: Runner) -> Iterator[tuple[Runner, Callable[[Task], bool]]]:
    """The runner to use, and what says ahead of a node's turn whether it will run."""
    if not invocation.flags.reuse or invocation.session.read_only:
        yield runner, lambda task: True
        return
    from plait.run.reuse import reusing

    with reusing(invocation.session, runner) as reuse:
        yield reuse.run, reuse.must_run


def _on_more_cores(invocation: Invocation, selected: set[str]) -> AbstractContextManager[None]:
    if invocation.flags.which != "compile" or len(selected) < NODES_WORTH_A_PROCESS:
        return nullcontext()
    invocation.finish_parse()
    graph = invocation.graph
    return rendering_ahead(invocation.compiler, [graph.nodes[key] for key in graph.order if key in selected])


def _add_materializations(invocation: Invocation) -> None:
    from plait.run.materializations.library import add_materializations

    add_materializations(invocation.session)


def _operation(prefix: str, package: str, name: str = "inline_query") -> Node:
    unique_id = f"{prefix}.{package}.{name}"
    return Node(
        unique_id=unique_id, resource_type="operation", package_name=package, name=name, path="", original_file_path=""
    )


def _run_alone(invocation: Invocation, node: Node, runner: Runner) -> RunResults:
    task = Task(invocation.session, invocation.compiler, node)
    result = run_interruptibly(lambda: task.attempt(runner), invocation.session.access.cancel)
    _announce(invocation, result)
    return RunResults(results=[result], elapsed=result.execution_time)


def _announce(invocation: Invocation, result: NodeResult) -> None:
    _scrub(invocation, result)
    invocation.session.output.emit(result)


def _scrub(invocation: Invocation, result: NodeResult) -> None:
    scrub = invocation.scrub
    result.message, result.diagnostics = scrub(result.message), scrub(result.diagnostics)
    result.adapter_response = scrub(result.adapter_response)


def _selection(invocation: Invocation) -> set[str]:
    types = TESTS - {"test"} if invocation.flags.local else COMMANDS[invocation.flags.which].types
    nodes = invocation.select(wanted_types(invocation.flags, types, types))
    return {node.unique_id for node in nodes if _has_work(node)}


def _has_work(node: Node) -> bool:
    if node.resource_type == "source":
        from plait.run.freshness import thresholds

        return bool(thresholds(node))
    return node.resource_type not in CODE_TYPES - {"seed"} or bool(node.raw_code.strip())


def _runs_hooks(invocation: Invocation) -> bool:
    if invocation.flags.local:
        return False
    if invocation.flags.which == "freshness":
        return bool(invocation.project.flags.get("source_freshness_run_project_hooks", True))
    return COMMANDS[invocation.flags.which].hooks


def _still_there(invocation: Invocation, unfinished: Unfinished) -> set[str]:
    for key in sorted(unfinished.keys() - invocation.graph.nodes.keys()):
        invocation.session.warn(warning("retry-lost-node", f"`{key}` is no longer in the project, so it is left out."))
    return unfinished.keys() & invocation.graph.nodes.keys()


def _arguments(invocation: Invocation) -> dict[str, Any]:
    arguments = invocation.flags.to_dict() | {"project_dir": invocation.project.root_dir}
    free_text = arguments.keys() & {"vars", "args", "sql", "invocation_command"}
    return arguments | {name: invocation.scrub(arguments[name]) for name in free_text}


@contextmanager
def _journal(invocation: Invocation, unfinished: Unfinished | None) -> Iterator[journal.Journal | None]:
    """Opened before the parse, so that a run killed early is not mistaken for the one before it."""
    if invocation.flags.only_reads or invocation.flags.which == "freshness" or not invocation.flags.write_json:
        yield None
        return
    keep_killed_run(invocation.project.target_path)
    header = {
        "args": _arguments(invocation),
        "metadata": invocation.metadata(),
        "target": invocation.project.target["name"],
    }
    earlier = None if unfinished is None else list(unfinished.values())
    record = journal.Journal(invocation.project.target_path, header, earlier)
    try:
        yield record
    finally:
        record.close()


def _receipts(invocation: Invocation, results: RunResults) -> dict[str, Any]:
    arguments = invocation.flags.arguments
    run = arguments.get(receipts.RETRY_OF) or invocation.session.invocation_id
    unfinished = (result.node.unique_id for result in results if result.status != "success")
    found = receipts.collect(run, arguments, [invocation.project.target_path], unfinished)
    return {receipts.RECEIPTS: found} if found else {}


def _write_artifacts(invocation: Invocation, results: RunResults) -> None:
    flags, metadata = invocation.flags, invocation.metadata()
    keep_run(invocation.project.target_path, invocation.session.target["name"], flags.which, results, metadata)
    if flags.write_json and flags.which == "freshness":
        path = flags.arguments.get("output") or invocation.artifact_path("sources.json")
        write_sources(path, results, metadata)
    elif flags.write_json and flags.which != "show":  # A preview leaves the last run to `retry`.
        path = invocation.artifact_path("run_results.json")
        arguments = _arguments(invocation) | _receipts(invocation, results)
        write_run_results(path, results, metadata, arguments, invocation.scrub)
        journal.discard(invocation.project.target_path)
    invocation.write_manifest()

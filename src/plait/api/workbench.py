"""The macro author's tools, for a `Project`: explain, macros, coverage, the console and watch mode."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import TYPE_CHECKING, Any

from plait.api.folder import ProjectFolder
from plait.api.invocation import Invocation
from plait.context.context import Context
from plait.context.output import ignore
from plait.diagnostics import PlaitError, did_you_mean, error
from plait.files.paths import contains
from plait.manifest.nodes import Node

if TYPE_CHECKING:
    from plait.compile.compiler import Compiler
    from plait.run.results import RunResults
    from plait.workbench.catalog import MacroInfo
    from plait.workbench.console import Console
    from plait.workbench.coverage import MacroCoverage
    from plait.workbench.explanation import Explanation

_WITH_TEMPLATES = ("model", "snapshot", "seed", "test", "analysis", "function")
_WATCHED_ENDINGS = (".sql", ".py", ".yml", ".yaml", ".csv", ".md", ".env", ".dbtignore")


def explain(project: ProjectFolder, name: str, **options: Any) -> "Explanation":
    """Render one node, and say how. Statements that write are skipped, as under `compile`."""
    from plait.workbench import explanation

    with _reading(project, options) as invocation:
        found = explanation.explain(invocation.compiler, node_named(invocation, name))
    found.problems = project.scrub(found.problems)
    return found


def macros(
    project: ProjectFolder, text: str = "", *, everything: bool = False, unused: bool = False, **options: Any
) -> "list[MacroInfo]":
    """The root project's macros, the one called `text` with its callers, or all that `text` is found in."""
    from plait.workbench import catalog

    with _reading(project, options) as invocation:
        session = invocation.session
        if unused:
            return [info for info in catalog.unused_macros(session) if text.lower() in info.name.lower()]
        found = catalog.find_macros(session, text, everything=everything)
        if text and not found:
            names = catalog.macro_names(session)
            hint = did_you_mean(text, names) or did_you_mean(text, [name.rpartition(".")[2] for name in names])
            raise error("unknown-macro", f"No macro has `{text}` in its name or description.", hint=hint)
        return found


def coverage(invocation: Invocation) -> "tuple[RunResults, list[MacroCoverage]]":
    """Run the selected tests of every kind, and say what they reach of each of the root project's macros."""
    from plait.api.running import run_command
    from plait.workbench.coverage import CoverageBuilder

    invocation.session.registry.builder = builder = CoverageBuilder()
    return run_command(invocation), builder.report(invocation.session)


def console(project: ProjectFolder, model: str | None = None, **options: Any) -> "Console":
    """Each input sees the files as they are by then, and holds the warehouse only while it runs."""
    from plait.workbench.console import Console, console_context

    @contextmanager
    def enter() -> "Iterator[tuple[Compiler, Context]]":
        with _reading(project, options) as invocation:
            compiler = invocation.compiler
            yield compiler, console_context(compiler, node_named(invocation, model) if model else None)

    opened = Console(enter, {})
    opened.start()
    return opened


def watch(
    project: ProjectFolder, which: str, *, stop: "Event | None" = None, **options: Any
) -> "Iterator[RunResults | PlaitError | None]":
    """Run a command, and after each save run what the edit affects, with what failed or was skipped before.

    None stands for a save that affected no selected node. A broken project gives its error, and the watch goes on.
    """
    from plait.api.running import command_named, run_command
    from plait.workbench.edits import Snapshot, affected

    command = command_named(which)
    before: Snapshot | None = None
    unfinished: set[str] = set()
    unhandled: set[str] = set()
    for saved in saved_files(project, which, options, stop):
        unhandled |= saved
        try:
            with project.open(which, **options) as invocation:
                session = invocation.session
                now, only, results = Snapshot(session), None, None
                if before is not None:
                    only = affected(session, invocation.graph, before, now, unhandled)
                    only &= {node.unique_id for node in invocation.select(command.types)}
                if only is None or only:
                    results = run_command(invocation, only=None if only is None else only | unfinished)
                    unfinished = {each.node.unique_id for each in results if each.failed or each.status == "skipped"}
                before, unhandled = now, set()
        except PlaitError as problem:
            yield problem
        else:
            yield results


def _folders(project: ProjectFolder, which: str, options: dict[str, Any]) -> tuple[list[str], str]:
    """Those to watch, which may lie outside the project's own, and the target folder."""
    with project.open(which, **options) as invocation:
        loaded = invocation.project
    packages = loaded.packages.values()
    used = {os.path.realpath(os.path.join(each.dir, path)) for each in packages for path in each.source_paths()}
    inside = os.path.realpath(loaded.root_dir)
    outside = sorted(path for path in used if os.path.isdir(path) and not contains(inside, path))
    return [loaded.root_dir, *outside], loaded.target_path


def saved_files(
    project: ProjectFolder, which: str, options: dict[str, Any], stop: "Event | None"
) -> Iterator[set[str]]:
    """An empty set as soon as the watch has begun, so that no save is missed, and then each batch of saved files."""
    import watchfiles

    root, (folders, target) = project.path, _folders(project, which, options)

    def is_source(change: watchfiles.Change, path: str) -> bool:
        top, _, below = os.path.relpath(path, root).partition(os.sep)
        if contains(target, path) or top == "logs" or (below and top.startswith(".") and top != ".."):
            return False
        name = os.path.basename(path)
        # A folder that is moved or deleted is reported without its files.
        return name.lower().endswith(_WATCHED_ENDINGS) or (change != watchfiles.Change.modified and "." not in name)

    polling: dict[str, Any] = {"rust_timeout": 200, "yield_on_timeout": True, "ignore_permission_denied": True}
    try:
        for turn, changes in enumerate(watchfiles.watch(*folders, watch_filter=is_source, stop_event=stop, **polling)):
            if changes or not turn:
                yield {os.path.relpath(path, root) for _, path in changes}
    except OSError as problem:
        hint = "If the system has run out of file watches, set WATCHFILES_FORCE_POLLING=true."
        raise error("watch", f"Cannot watch {root}: {problem}", hint=hint) from None


@contextmanager
def _reading(project: ProjectFolder, options: dict[str, Any]) -> Iterator[Invocation]:
    from plait.run.materializations.library import add_materializations

    with project.open("compile", **options) as invocation:
        # The parse's warnings belong to `parse` and `build`. Here they would bury the answer.
        with invocation.output.redirected(ignore):
            invocation.parse()
        add_materializations(invocation.session)
        yield invocation


def node_named(invocation: Invocation, name: str) -> Node:
    """By name, `package.name`, `name.v2`, unique id or path."""
    nodes = invocation.manifest.of_type(*_WITH_TEMPLATES)
    path = os.path.normpath(name)
    found = [
        node
        for node in nodes
        if name in (node.name, node.unique_id, f"{node.package_name}.{node.name}", f"{node.name}.v{node.version}")
        or path == node.file
    ]
    if len(found) > 1 and (latest := invocation.session.lookup.find("ref", name, invocation.project.root.name)):
        return latest
    if len(found) == 1:
        return found[0]
    if found:
        hint = f"Give one of: {', '.join(node.unique_id for node in found[:10])}."
        raise error("unknown-node", f"`{name}` stands for {len(found)} nodes.", hint=hint)
    is_disabled = any(copies[0].name == name for copies in invocation.manifest.disabled.values())
    hint = "It is disabled." if is_disabled else did_you_mean(name, [node.name for node in nodes])
    raise error("unknown-node", f"There is no model, snapshot, seed, test or analysis called `{name}`.", hint=hint)

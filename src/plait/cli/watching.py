"""`--watch` and `--coverage`, which change how `compile`, `build` and `test` run and end."""

from collections.abc import Callable
from typing import Any

import click

from plait.api.project import Project
from plait.cli.output import Output
from plait.diagnostics import PlaitError
from plait.run.results import RunResults

watch_option = click.option("--watch", is_flag=True, help="Keep going: on each save, rerun what the edit affects.")
coverage_option = click.option("--coverage", is_flag=True, help="List the macros and branches that no test reached.")


def keep_running(
    project: Project, out: Output, which: str, report: Callable[[RunResults], int], **arguments: Any
) -> int:
    """`report` prints a run's ending. Ctrl-C between runs is the ordinary way out."""
    from plait.api.workbench import watch

    try:
        for outcome in watch(project, which, arguments=arguments):
            if isinstance(outcome, PlaitError):
                out.stop_progress()
                out.errors(outcome.diagnostics, "MainEncounteredError")
            elif outcome is None:
                out.say("That edit affects no selected node.")
            else:
                code = report(outcome)
                if outcome.interrupted:
                    return code
            out.say("Watching for changes. Press Ctrl-C to stop.\n")
    except KeyboardInterrupt:
        out.stop_progress()
    return 0


def test_with_coverage(project: Project, out: Output) -> int:
    results, macros = project.coverage()
    code = out.summary(results)
    branches = sum(macro.branches for macro in macros)
    taken = branches - sum(len(macro.missed) for macro in macros)
    reached = sum(macro.is_reached for macro in macros)
    lines = [f"\nTests reached {reached} of {len(macros)} macros and {taken} of {branches} branches."]
    for macro in macros:
        if macro.is_reached:
            lines += [f"  {each.place}  {macro.name}: {each.reason}" for each in macro.missed]
        else:
            lines.append(f"  {macro.place}  {macro.name}: never called")
    out.result("\n".join(lines))
    return code

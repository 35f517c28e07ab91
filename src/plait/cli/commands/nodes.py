"""The commands that run nodes and end with a tally."""

import os

import click

from plait.api.project import Project
from plait.cli.command import plait_command
from plait.cli.options import SELECTION, TYPES, WINDOW
from plait.cli.output import Output
from plait.cli.watching import coverage_option, keep_running, test_with_coverage, watch_option
from plait.run.text_table import table

RUNNING = (*SELECTION, "threads")
show_option = click.option("--show", is_flag=True, help="Print the first rows of each seed.")


@plait_command("build", *RUNNING, *TYPES, *WINDOW, "full_refresh", "empty", "store_failures", "reuse")
@show_option
@watch_option
def build(project: Project, out: Output, show: bool, watch: bool) -> int:
    """Run seeds, models, snapshots and tests in order.

    A failed test skips what is downstream of it.
    """
    if watch:
        return keep_running(project, out, "build", out.summary, show=show)
    return _run(project, out, "build", show=show)


@plait_command("run", *RUNNING, *WINDOW, "full_refresh", "empty", "reuse")
def run(project: Project, out: Output) -> int:
    """Build models."""
    return _run(project, out, "run")


@plait_command("seed", *RUNNING, "full_refresh", "empty", "reuse")
@show_option
def seed(project: Project, out: Output, show: bool) -> int:
    """Load the project's CSV files into tables."""
    return _run(project, out, "seed", show=show)


@plait_command("snapshot", *RUNNING, "empty")
def snapshot(project: Project, out: Output) -> int:
    """Record what has changed in snapshots' sources."""
    return _run(project, out, "snapshot")


@plait_command("test", *RUNNING, *TYPES, "store_failures", "reuse", "local")
@watch_option
@coverage_option
def test(project: Project, out: Output, watch: bool, coverage: bool) -> int:
    """Run data tests, unit tests and macro tests."""
    if watch and coverage:
        raise click.UsageError("--watch and --coverage exclude each other.")
    if watch:
        return keep_running(project, out, "test", out.summary)
    return test_with_coverage(project, out) if coverage else _run(project, out, "test")


@plait_command("clone", *RUNNING, *TYPES, "full_refresh")
def clone(project: Project, out: Output) -> int:
    """Copy the relations of --state into this target."""
    return _run(project, out, "clone")


@plait_command("retry", "threads", "full_refresh")
def retry(project: Project, out: Output) -> int:
    """Run what the last command failed, skipped or never reached."""
    results = project.retry()
    if not results.results:
        out.say("Nothing to do: the last command left nothing unfinished.")
    return out.summary(results)


@plait_command("freshness", *SELECTION, "threads")
@click.option("--output", "-o", metavar="FILE", help="Write here instead of target/sources.json.")
def freshness(project: Project, out: Output, output: str | None) -> int:
    """Check how long ago each source was loaded."""
    return out.summary(project.invoke("freshness", output=output and os.path.abspath(output)))


class Source(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name.removeprefix("snapshot-"))  # dbt's old name for it.


source = Source("source", [freshness], help="Check the project's sources.")


def _run(project: Project, out: Output, which: str, **arguments: object) -> int:
    results = project.invoke(which, **arguments)
    out.stop_progress()
    for result in results:
        if result.rows is not None:
            out.say(f"\n{result.node.name}\n{table(result.rows.columns, result.rows.rows)}")
    if out.is_live and results.failures:
        from plait.api.failing_rows import failing_rows

        out.reporter.failing_rows = failing_rows(project, results)
    return out.summary(results)

"""`plait compile`."""

import re
from functools import partial

import click

from plait.api.project import Project
from plait.cli.command import output_option, plait_command
from plait.cli.options import SELECTION
from plait.cli.output import Output
from plait.cli.watching import keep_running, watch_option
from plait.diagnostics.text import counted
from plait.run.results import RunResults


@plait_command(
    "compile", *SELECTION, "threads", "full_refresh", "empty", "introspect", "inject_ephemeral_ctes", data=True
)
@click.option("--inline", metavar="SQL", help="Compile this template instead of the project's nodes.")
@output_option("text", "json")
@watch_option
def command(project: Project, out: Output, inline: str | None, output: str, watch: bool) -> int:
    """Write each node's SQL to target/compiled, and print it for nodes selected by name."""
    if watch and inline is not None:
        raise click.UsageError("--watch and --inline exclude each other.")
    if watch:
        return keep_running(project, out, "compile", partial(_report, project, out, output))
    if inline is not None:
        _print(out, output, project.render(inline), None)
        return 0
    return _report(project, out, output, project.invoke("compile"))


def _report(project: Project, out: Output, output: str, results: RunResults) -> int:
    out.reporter.problems(results)
    if not results.success:
        return 2
    words = set(re.findall(r"[\w-]+", " ".join(project.options.get("select", ()))))
    named = [result for result in results if result.node.name in words and result.compiled_code is not None]
    for result in named:
        _print(out, output, result.compiled_code or "", result.node.name)
    if not named:
        out.say(f"Compiled {counted(len(results), 'node')} in {results.elapsed:.2f}s")
    return 0


def _print(out: Output, output: str, code: str, name: str | None) -> None:
    data = {"node_name": name or "inline_query", "compiled": code, "is_inline": name is None, "output_format": output}
    if output == "json":
        out.json(({"node": name} if name else {}) | {"compiled": code}, "CompiledNode", **data)
        return
    if name:
        out.say(f"Compiled node '{name}' is:")
    out.result(code, "CompiledNode", **data)

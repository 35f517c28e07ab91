"""`plait run-operation`."""

from typing import Any

import click

from plait.api.project import Project
from plait.cli.command import output_option, plait_command
from plait.cli.options import Mapping
from plait.cli.output import Output
from plait.context.events import Message
from plait.files.nested import map_leaves
from plait.run.rows import Rows
from plait.run.text_table import table


@plait_command("run-operation", "threads")
@click.argument("macro", required=False)
@click.option("--args", type=Mapping(), help="The macro's keyword arguments, such as '{days: 7}'.")
@click.option("--sql", metavar="SQL", help="Run this template instead of a macro.")
@output_option("text", "json")
def command(
    project: Project, out: Output, macro: str | None, args: dict[str, Any] | None, sql: str | None, output: str
) -> int:
    """Call a macro, and print what it returns.

    Its open transaction is committed if it succeeds. With `--output json`, standard output holds only the value.
    """
    if bool(macro) == bool(sql) or (sql and args):
        raise click.UsageError("Give either a macro's name, with its --args, or --sql.")
    out.restyle(results_only=output == "json", banner=False)
    said: list[str] = []  # Generators print their text and return it too.
    levels = ("print",) if project.options.get("quiet") else ("print", "info")

    def hear(event: object) -> None:
        if isinstance(event, Message) and event.level in levels:
            said.append(event.text)
        out.hear(event)

    project.listener = hear
    results = project.run_operation(
        macro or "", {str(name): value for name, value in (args or {}).items()}, sql=sql or ""
    )
    [result] = results
    out.diagnostics(result.diagnostics, "RunResultError")
    if result.failed:
        return 1
    value = result.value
    if output == "json" or isinstance(value, dict | list):
        out.json(map_leaves(lambda each: each.to_dicts() if isinstance(each, Rows) else each, value))
    elif isinstance(value, Rows):
        out.result(table(value.columns, value.rows))
    elif sql:
        out.say(str(result.message))
    elif value is not None and not _was_said(str(value), said):
        out.result(str(value).strip())
    return 0


def _was_said(text: str, said: list[str]) -> bool:
    """At once, or line by line."""
    lines = {line.strip() for each in said for line in each.splitlines()}
    return all(line.strip() in lines for line in text.splitlines() if line.strip())

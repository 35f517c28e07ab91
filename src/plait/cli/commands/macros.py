"""`plait macros` and `plait console`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from plait.api.project import Project
from plait.cli.command import output_option, plait_command
from plait.cli.output import Output

if TYPE_CHECKING:
    from plait.workbench.catalog import MacroInfo


@plait_command("console", "full_refresh")
@click.argument("model", required=False)
def console(project: Project, out: Output, model: str | None) -> int:
    """Evaluate Jinja at a prompt, in the context of MODEL if one is given.

    Edited files are picked up at each input, and `:sql` runs the result. Statements that write are skipped.
    """
    from plait.cli.prompt import converse

    out.restyle(banner=False)
    return converse(project, out, model)


@plait_command("macros", data=True)
@click.argument("name", default="")
@click.option("--unused", is_flag=True, help="Only the project's macros that no model, test or hook leads to.")
@click.option("--all", "everything", is_flag=True, help="Include packages' macros and the built-in ones.")
@output_option("text", "json")
def macros(project: Project, out: Output, name: str, unused: bool, everything: bool, output: str) -> None:
    """List the project's macros, or look one up.

    A macro's NAME shows its signature, description, place and callers. Other text is searched for in the names and
    descriptions of all macros.
    """
    found = project.macros(name, everything=everything, unused=unused)
    if output == "json":
        out.json(found)
    elif not found:
        out.say("Every macro is used." if unused else "This project has no macros. --all lists those that it can call.")
    elif found[0].callers is None:
        out.result("\n".join(line for info in found for line in _summary(info)))
        if unused:
            out.say("A macro that only `run-operation` calls is listed too.")
    else:
        out.result("\n\n".join("\n".join(_details(info)) for info in found))


def _summary(info: "MacroInfo") -> Iterator[str]:
    yield f"{info.signature}  {info.place or 'built in'}"
    yield from (f"    {line}" for line in info.description.splitlines()[:1])


def _details(info: "MacroInfo") -> Iterator[str]:
    yield f"{info.signature}  {info.place or 'built in'}"
    yield from (f"    {line}".rstrip() for line in info.description.splitlines())
    if info.arguments:
        yield "  Arguments:"
    for argument in info.arguments:
        kind = f" ({argument['type']})" if argument.get("type") else ""
        yield f"    {argument['name']}{kind}  {' '.join(str(argument.get('description') or '').split())}".rstrip()
    yield "  Called by:" if info.callers else "  No template calls it."
    yield from (f"    {caller.place}  {caller.kind} {caller.name}" for caller in info.callers or ())

"""`plait explain`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from plait.api.project import Project
from plait.cli.command import output_option, plait_command
from plait.cli.logs import JSON
from plait.cli.output import Output
from plait.diagnostics.text import shortened

if TYPE_CHECKING:
    from plait.workbench.explanation import Definition, Explanation, MacroCall
    from plait.workbench.origins import Setting

WIDTH = 100
CALLS_SHOWN = 30  # Under one caller.


@plait_command("explain", "full_refresh", "empty", data=True)
@click.argument("model")
@click.option("--all", "whole", is_flag=True, help="Show every call and whole values, and go into built-in macros.")
@output_option("text", "json")
def command(project: Project, out: Output, model: str, whole: bool, output: str) -> int:
    """Show how a model became its SQL.

    Lists each macro call with its arguments, output and time, the definitions that won, and where each var and
    config value came from.
    """
    found = project.explain(model)
    if output == "json":
        out.json(found)
    else:
        out.result("\n".join(_lines(found, whole)))
    out.diagnostics(found.problems)
    return 2 if found.problems else 0


def _lines(found: "Explanation", whole: bool) -> Iterator[str]:
    yield f"{found.unique_id}  {found.file}" + (f"  ->  {found.relation}" if found.relation else "")
    choices = [
        line
        for choice in found.choices
        for line in (
            f"{choice.name}: {_definition(choice.winner)}",
            *(f"  shadows {_definition(each)}" for each in choice.shadowed),
        )
    ]
    sections = {
        f"Macro calls ({_milliseconds(found.seconds)} in all)": list(_tree(found.calls, "", whole)) or ["none"],
        "Lookups": choices,
        "Vars": [_setting(each, whole) for each in found.vars],
        "Environment variables": [_setting(each, whole) for each in found.environment],
        "Config": [_setting(each, whole) for each in found.config],
        "SQL": (found.sql or "").strip().splitlines(),
    }
    for title, lines in sections.items():
        if lines:
            yield f"\n{title}"
            yield from (f"  {line}".rstrip() for line in lines)


def _tree(calls: "list[MacroCall]", indent: str, whole: bool) -> Iterator[str]:
    for call in calls if whole else calls[:CALLS_SHOWN]:
        where = f"{call.defined_at or 'built in'}" + (f", called at {call.called_at}" if call.called_at else "")
        yield f"{indent}{call.name}({_short(', '.join(call.arguments), whole)})  {where}  {_milliseconds(call.seconds)}"
        if whole or call.defined_at or any(each.defined_at for each in call.calls):
            yield from _tree(call.calls, indent + "| ", whole)
        if call.output is None:
            yield f"{indent}=> failed"
        else:
            yield f"{indent}=> {'returns ' * call.is_returned}{_short(call.output, whole) or '(nothing)'}"
    if not whole and len(calls) > CALLS_SHOWN:
        yield f"{indent}... and {len(calls) - CALLS_SHOWN} more calls, which --all shows"


def _definition(definition: "Definition") -> str:
    return f"{definition.name} ({definition.place or 'built in'})"


def _setting(setting: "Setting", whole: bool) -> str:
    value = "" if setting.value is None else f" = {_short(JSON.encode(setting.value).decode(), whole)}"
    others = f", {'merged with' if setting.is_merged else 'over'} {', '.join(setting.others)}" if setting.others else ""
    return f"{setting.name}{value}  ({setting.source}{others})"


def _short(text: str, whole: bool) -> str:
    line = " ".join(text.split())
    return line if whole else shortened(line, WIDTH)


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.2f} ms"

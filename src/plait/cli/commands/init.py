"""`plait init`."""

import shlex
import sys
from collections.abc import Sequence
from typing import Any

import click

from plait.api.project import Project
from plait.cli.command import plait_command
from plait.cli.output import Output
from plait.diagnostics.text import counted


@plait_command("init")
@click.argument("name", required=False)
@click.option("--from", "data", metavar="PATH", help="Start from a folder of CSV, Parquet or JSON, or a DuckDB file.")
@click.option("--empty", is_flag=True, help="Start with no models.")
@click.option("--type", metavar="ADAPTER", help="Write a profile for this warehouse, such as postgres.")
@click.option("--skip-profile-setup", "-s", is_flag=True, hidden=True)
@click.option("--skip-debug", is_flag=True, hidden=True, expose_value=False)
def command(
    project: Project,
    out: Output,
    name: str | None,
    data: str | None,
    empty: bool,
    type: str | None,
    skip_profile_setup: bool,
) -> None:
    """Start a project in a new folder: an example, a bare one, or one made from your own data."""
    from plait.api.starter import create_project

    if not name and not sys.stdin.isatty():
        raise click.UsageError("Name the new project: `plait init my_shop`.")
    if empty and data is not None:
        raise click.UsageError("--from and --empty exclude each other.")
    folder = name or click.prompt("The new project's name")
    ask = _ask if type and sys.stdin.isatty() and not skip_profile_setup else None
    created = create_project(folder, project.options.get("profile"), empty=empty, data=data, type=type, ask=ask)
    out.diagnostics(created.warnings)
    steps = [f"cd {shlex.quote(folder)}", *(f"export {variable}=..." for variable in created.variables)]
    steps += ["plait debug"] * bool(type) + ["plait generate sources SCHEMA" if empty else "plait build"]
    contents = f", with {counted(created.staging_models, 'staging model')}" * (data is not None)
    out.say(f"Created {folder}{contents}. Next:\n\n  " + "\n  ".join(steps))


def _ask(question: str, default: Any, choices: Sequence[str]) -> Any:
    return click.prompt(question, default, type=click.Choice(choices) if choices else None, show_default=default != "")

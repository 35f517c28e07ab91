"""What every command shares: its options, its `Project`, its output, and how it ends.

    @plait_command("ls", *SELECTION, data=True)
    @click.option("--output")
    def command(project: Project, out: Output, output: str) -> int | None:
        '''The help text.'''

Shared options are named from `cli.options.OPTIONS`, and reach the command inside `project`.
"""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from plait.api.project import Project
from plait.cli.options import GLOBAL, OPTIONS, Words, click_option, find_project_dir, version_option
from plait.cli.output import Output

Function = TypeVar("Function", bound=Callable[..., Any])

# Options that only the output reads, and those that templates can see as well.
OUTPUT_ONLY = ("log_level", "log_level_file", "log_format_file", "log_file_max_bytes")
OUTPUT_TOO = ("quiet", "debug", "print", "use_colors", "log_format", "log_path")
_kept_until_exit: list[Project] = []  # Freeing its manifest object by object would take a thirtieth of a reparse.


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--select a b` becomes `--select a --select b`."""
        greedy = {spelling for option in self.params if isinstance(option, Words) for spelling in option.opts}
        if any(isinstance(parameter, click.Argument) for parameter in self.params):
            greedy.discard("--allow")  # Or it would swallow the command's own argument.
        expanded: list[str] = []
        flag = None
        for word in args:
            if word.startswith("-"):
                flag = name if (name := word.partition("=")[0]) in greedy else None
            elif flag and expanded[-1] != flag:
                expanded.append(flag)
            expanded.append(word)
        return super().parse_args(ctx, expanded)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, is_global in (("Options", False), ("Options of every command", True)):
            found = [
                option.get_help_record(ctx) for option in self.get_params(ctx) if (option.name in GLOBAL) == is_global
            ]
            with formatter.section(title):
                formatter.write_dl([record for record in found if record])


def plait_command(name: str, *shared: str, data: bool = False) -> Callable[[Callable[..., int | None]], click.Command]:
    """With `data`, standard output holds only results, and messages go to standard error."""
    names = [*shared, "vars", *GLOBAL]

    def decorate(function: Callable[..., int | None]) -> click.Command:
        def callback(**values: Any) -> int:
            given = {key: values.pop(key) for key in names if OPTIONS[key].effect == "works"}
            given = {key: value for key, value in given.items() if value not in (None, ())}
            project, out = _open(given, data)
            return out.conclude(name, lambda: function(project, out, **values))

        command = click.command(name, Command)(function)
        command.callback = callback
        command.params += map(click_option, names)
        return version_option(hidden=True)(command)

    return decorate


def output_option(*forms: str) -> Callable[[Function], Function]:
    """The first is the default."""
    return click.option("--output", type=click.Choice(forms, False), default=forms[0], help="The form to print.")


def _open(given: dict[str, Any], data: bool) -> tuple[Project, Output]:
    if os.environ.get("DBT_NO_PRINT", "").lower() in ("1", "true", "t", "yes", "y", "on"):  # DBT_PRINT's old opposite.
        given.setdefault("print", False)
    shown = {key: given.pop(key) for key in OUTPUT_ONLY if key in given}
    shown |= {key: given[key] for key in OUTPUT_TOO if key in given}
    if given.pop("single_threaded", False):
        given["threads"] = 1
    project = Project(given.pop("project_dir", None) or find_project_dir(), **given)
    project.options["invocation_command"] = " ".join(["plait", *(click.get_current_context().obj or ())])
    shown.setdefault("log_path", os.path.join(project.path, "logs"))
    out = Output(shown, project.scrub, data=data)
    project.listener = out.hear
    _kept_until_exit[:] = [project]
    return project, out

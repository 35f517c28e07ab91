"""The table of commands, each imported only when it is asked for."""

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

import click

from plait.cli.options import GLOBAL, OPTIONS, find_project_dir, version_option

# A name, and the module below cli/commands/ whose `command` it is. `module:name` picks another attribute.
COMMANDS = {
    "init": "init",
    "generate": "generate",
    "deps": "project:deps",
    "debug": "debug",
    "build": "nodes:build",
    "run": "nodes:run",
    "seed": "nodes:seed",
    "snapshot": "nodes:snapshot",
    "test": "nodes:test",
    "retry": "nodes:retry",
    "clone": "nodes:clone",
    "source": "nodes:source",
    "run-operation": "run_operation",
    "parse": "project:parse",
    "compile": "compile",
    "show": "show",
    "query": "query",
    "ls": "ls",
    "explain": "explain",
    "macros": "macros:macros",
    "console": "macros:console",
    "check": "check",
    "lineage": "lineage",
    "impact": "impact",
    "diff": "diff",
    "rename": "editor:rename",
    "lsp": "editor:lsp",
    "profile": "profile",
    "cost": "cost",
    "docs": "docs",
    "clean": "project:clean",
    "completion": "completion",
}
ALIASES = {"list": "ls"}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        home = COMMANDS.get(ALIASES.get(cmd_name, cmd_name))
        if home is None:
            if ctx.resilient_parsing:
                return None
            from plait.diagnostics import did_you_mean

            ctx.fail(f"No such command '{cmd_name}'. {did_you_mean(cmd_name, COMMANDS)}".strip())
        module, _, attribute = home.partition(":")
        found: click.Command = getattr(import_module(f"plait.cli.commands.{module}"), attribute or "command")
        return found

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """A summary that is too long is wrapped, where click would cut it short."""
        commands = {name: self.get_command(ctx, name) for name in COMMANDS}
        with formatter.section("Commands"):
            formatter.write_dl([(name, each.get_short_help_str(limit=200)) for name, each in commands.items() if each])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """dbt takes its global options before the command too. They move behind it, where they are declared."""
        takes_value = {
            spelling: OPTIONS[name].takes_value for name in (*GLOBAL, "vars") for spelling in OPTIONS[name].spellings
        }
        count = 0
        while count < len(args) and (spelling := args[count].partition("=")[0]) in takes_value:
            count += 2 if takes_value[spelling] and spelling == args[count] else 1
        return super().parse_args(ctx, args[count:] + args[:count] if count < len(args) else [])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@version_option()
def cli() -> None:
    """Plait builds dbt projects. `plait COMMAND --help` lists a command's options."""


def run(arguments: list[str], *, own_process: bool = False) -> int:
    """Run a command line, and return its exit code."""
    if own_process:
        _prepare_process()
    try:
        code = cli.main(arguments, "plait", standalone_mode=False, obj=arguments)
    except click.exceptions.NoArgsIsHelpError as problem:
        click.echo(problem.format_message())
        return 0
    except click.ClickException as problem:
        problem.show()
        return 2
    except click.Abort:
        return 2
    except SystemExit as ending:
        return int(ending.code or 0)
    return int(code or 0)


def _prepare_process() -> None:
    # An orchestrator's request to stop cancels queries, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in ("stdout", "stderr"):
        setattr(sys, name, getattr(sys, name) or open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
    # As in dbt, .env may hold the DBT_ variables that stand for options.
    if os.path.isfile(os.path.join(folder := find_project_dir(), ".env")):
        from plait.diagnostics import PlaitError
        from plait.project.load import load_environment

        with suppress(PlaitError):  # Loading the project reports it.
            os.environ.update(load_environment(folder))

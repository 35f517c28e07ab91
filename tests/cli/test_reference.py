"""The manual's page on the command line says what the commands say."""

from pathlib import Path

import click

from plait.cli.app import cli
from plait.cli.reference import reference


def test_the_page_is_current():
    page = Path(__file__).parents[2] / "docs/cli.md"
    assert page.read_text() == reference(), "Run `python -m plait.cli.reference > docs/cli.md`."


def test_every_command_and_option_has_help():
    context = click.Context(cli)
    pending = [cli.get_command(context, name) for name in cli.list_commands(context)]
    for command in pending:
        assert command.help, command.name
        pending += getattr(command, "commands", {}).values()
        for option in command.params:
            assert isinstance(option, click.Argument) or option.hidden or option.help, (command.name, option.name)


def test_help_lists_the_commands_and_sets_the_common_options_apart(project):
    listed = project.run("--help")
    assert all(f"\n  {name} " in listed for name in ("build", "run-operation", "lsp"))
    own, common = project.run("build --help").split("Options of every command")
    assert "--full-refresh" in own and "--project-dir" in common

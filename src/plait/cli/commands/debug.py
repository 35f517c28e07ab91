"""`plait debug`."""

import os
import platform
import sys
from contextlib import closing

import click

from plait.api.options import make_flags
from plait.api.project import Project
from plait.cli.command import plait_command
from plait.cli.output import Output
from plait.diagnostics import PlaitError
from plait.project.load import load_environment, load_target
from plait.project.names import secrets_of
from plait.version import DBT_VERSION, __version__


@plait_command("debug")
@click.option("--connection", is_flag=True, help="Test only the connection, and not that the project parses.")
@click.option("--config-dir", is_flag=True, help="Print the folder of profiles.yml, and stop.")
def command(project: Project, out: Output, connection: bool, config_dir: bool) -> int:
    """Show the settings in use, and test the connection and the project.

    It can run before `deps`, and then leaves the project's files unread.
    """
    if not os.path.isdir(project.path):
        raise click.UsageError(f"There is no folder {project.path}.")
    out.restyle(banner=False)
    try:
        profile = load_target(project.path, make_flags("debug", project.options))
        project.scrub.learn(profile.secrets(), public=profile.target.values())
        project.scrub.learn(secrets_of(load_environment(project.path)))
        if config_dir:
            out.result(os.path.dirname(profile.path or "") or project.path)
            return 0
        out.say(f"plait: {__version__}, following dbt Core {DBT_VERSION}")
        out.say(f"python: {platform.python_version()} at {sys.executable}")
        out.say(f"project: {project.path}")
        out.say(f"profiles.yml: {profile.path or 'none, so an embedded DuckDB file is used'}")
        engine = profile.engine
        out.say(f"engine: {engine.origin or f'{engine.dialect.name}, from plait {__version__}'}")
        settings = {name: value for name, value in profile.target.items() if value not in (None, {}, [])}
        out.say("Connection:\n" + "\n".join(f"  {name}: {value}" for name, value in settings.items()))
        with closing(engine.open(profile.output, project.path)) as warehouse, closing(warehouse.connect()) as opened:
            opened.start_node(None)
            opened.execute("select 1 as id", fetch=True)
        out.say("Connection test: OK")
        if not connection:
            out.say(f"Project test: {_parsed(project)}")
    except PlaitError as problem:
        out.diagnostics(problem.diagnostics)
        out.say("1 check failed.", "error")
        return 1
    out.say("All checks passed!")
    return 0


def _parsed(project: Project) -> str:
    try:
        with project.open("debug") as invocation:
            packages = ", ".join(list(invocation.project.packages)[1:]) or "none"
            return f"OK, {len(invocation.graph.nodes)} nodes; packages: {packages}"
    except PlaitError as problem:
        if problem.diagnostics[0].code != "packages-not-installed":  # Many jobs run `debug` before `deps`.
            raise
        return "left out until `plait deps` has installed the packages"

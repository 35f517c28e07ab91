"""The commands on a project's files: `parse`, `deps` and `clean`."""

import click

from plait.api.project import Project
from plait.cli.command import plait_command
from plait.cli.output import Output


@plait_command("parse", "threads")
def parse(project: Project, out: Output) -> None:
    """Read the project, report its mistakes, and write manifest.json."""
    project.parse()


@plait_command("deps")
@click.option("--upgrade", is_flag=True, help="Look for newer versions than package-lock.yml has.")
@click.option("--lock", is_flag=True, help="Write package-lock.yml, and install nothing.")
@click.option("--add-package", metavar="NAME@VERSION", help="Add this to packages.yml first.")
@click.option("--source", type=click.Choice(["hub", "git", "local"]), default="hub", help="Where that package is.")
def deps(project: Project, out: Output, upgrade: bool, lock: bool, add_package: str | None, source: str) -> None:
    """Install the packages that the project declares."""
    packages = project.deps(upgrade=upgrade, lock=lock, add=add_package, source=source)
    verb = "Locked" if lock else "Installed"
    out.say("\n".join(f"{verb} {package}" for package in packages) or "The project declares no packages.")


@plait_command("clean")
@click.option(
    "--clean-project-files-only/--no-clean-project-files-only",
    "inside_only",
    default=True,
    envvar=["DBT_ENGINE_CLEAN_PROJECT_FILES_ONLY", "DBT_CLEAN_PROJECT_FILES_ONLY"],
    help="Refuse to delete anything outside the project. Default: on.",
)
def clean(project: Project, out: Output, inside_only: bool) -> None:
    """Delete the folders in `clean-targets`, but never source files."""
    removed = project.clean(inside_only=inside_only)
    out.say("\n".join(f"Removed {path}" for path in removed) or "Nothing to remove.")

"""`plait generate`."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from plait.api.project import Project
from plait.cli.command import plait_command
from plait.cli.options import SELECTION
from plait.cli.output import Output
from plait.diagnostics.text import counted

if TYPE_CHECKING:
    from plait.generate.drafts import Generated

NOTES_SHOWN = 10


def writes_files(generate: "Callable[..., Generated]") -> Callable[..., int]:
    @click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
    @click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if the files are out of date.")
    @wraps(generate)
    def run(project: Project, out: Output, dry_run: bool, check: bool, **options: Any) -> int:
        generated = generate(project, **options)
        files = generated.files
        if files and (dry_run or check):
            out.result(generated.diff(project.path))
        elif files:
            generated.save(project.path)
            out.result("\n".join(files))
        out.diagnostics(generated.warnings)
        for index, note in enumerate(generated.notes):
            out.say(f"note: {note}", "info" if index < NOTES_SHOWN else "debug")
        if len(generated.notes) > NOTES_SHOWN:
            out.say(f"The log has {counted(len(generated.notes) - NOTES_SHOWN, 'more note')}.")
        verb = "Would write" if dry_run or check else "Wrote"
        out.say(f"{verb} {counted(len(files), 'file')}." if files else "Nothing to add.")
        return int(check and not generated.is_current)

    return run


@plait_command("sources", data=True)
@writes_files
@click.argument("schemas", nargs=-1)
@click.option("--database", help="The database that holds the schemas. Default: the target's.")
@click.option("--name", help="The source's name. Default: the schema's.")
@click.option("--table", "tables", multiple=True, metavar="PATTERN", help="Only tables like this, as in `crm_*`.")
def sources(
    project: Project, schemas: tuple[str, ...], database: str | None, name: str | None, tables: tuple[str, ...]
) -> "Generated":
    """Declare the tables and columns of SCHEMAS as sources. With none, bring the project's sources up to date."""
    return project.generate_sources(schemas, database=database, name=name, tables=tables)


@plait_command("staging", *SELECTION, data=True)
@writes_files
@click.argument("sources", nargs=-1)
def staging(project: Project, sources: tuple[str, ...]) -> "Generated":
    """Write a staging model for each source table that no model reads. SOURCES are such as `raw` or `raw.orders`."""
    named = [name if ":" in name else f"source:{name}" for name in sources]
    return project.generate_staging((*named, *project.options.get("select", ())))


@plait_command("properties", *SELECTION, data=True)
@writes_files
@click.argument("models", nargs=-1)
@click.option("--contract", is_flag=True, help="Also give every column its type, and enforce a contract.")
@click.option("--tests", is_flag=True, help="Also add the data tests that the built tables' rows bear out.")
def properties(project: Project, models: tuple[str, ...], contract: bool, tests: bool) -> "Generated":
    """Add missing columns to the YAML, carry descriptions down, and report columns that are gone."""
    return project.generate_properties((*models, *project.options.get("select", ())), contract=contract, tests=tests)


@plait_command("unit-test", data=True)
@writes_files
@click.argument("model")
@click.option("--name", help="The test's name. Default: test_MODEL.")
def unit_test(project: Project, model: str, name: str | None) -> "Generated":
    """Start a unit test for a model, with a row for each of its inputs."""
    return project.generate_unit_test(model, name=name)


command = click.Group(
    "generate",
    [sources, staging, properties, unit_test],
    help="Write sources, staging models, properties and unit tests from what Plait knows of the columns.",
)

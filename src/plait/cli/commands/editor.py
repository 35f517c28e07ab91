"""`plait rename` and `plait lsp`."""

import click

from plait.api.project import Project
from plait.cli.command import plait_command
from plait.cli.output import Output
from plait.diagnostics.text import counted
from plait.editor import renaming
from plait.warehouses import needing_extra


@plait_command("rename", data=True)
@click.argument("old", metavar="NAME|MODEL.COLUMN")
@click.argument("new")
@click.option("--kind", type=click.Choice(renaming.KINDS), help="Which is meant, where two kinds have the name.")
@click.option("--dry-run", is_flag=True, help="Show the edits, and make none.")
def rename(project: Project, out: Output, old: str, new: str, kind: str | None, dry_run: bool) -> None:
    """Rename a model, column, macro or var in every file, or change nothing."""
    change = renaming.rename(project, old, new, kind=kind)
    if dry_run:
        out.result(change.diff(project.path))
    else:
        change.save(project.path)
        out.result("\n".join(change.moves.get(path, path) for path in change.files))
    for note in change.notes:
        out.say(f"note: {note}")
    out.say(f"{'Would rename' if dry_run else 'Renamed'} `{old}` to `{new}` in {counted(len(change.files), 'file')}.")


@plait_command("lsp", data=True)
def lsp(project: Project, out: Output) -> None:
    """Serve an editor over the Language Server Protocol, on standard input and output."""
    with needing_extra("lsp"):
        from plait.lsp.requests import serve
    serve(project.options)

"""`plait show`."""

import click

from plait.api.project import Project
from plait.cli.command import output_option, plait_command
from plait.cli.logs import JSON, spelt
from plait.cli.options import SELECTION
from plait.cli.output import Output
from plait.files.nested import map_leaves
from plait.run.results import NodeResult
from plait.run.rows import Rows
from plait.run.text_table import fitted_table


@plait_command("show", *SELECTION, "threads", "full_refresh", "introspect", data=True)
@click.argument("names", nargs=-1)
@click.option("--inline", metavar="SQL", help="Run this template instead of a node.")
@click.option("--inline-direct", metavar="SQL", help="Run this SQL as it stands, without Jinja.")
@click.option("--limit", type=int, default=5, metavar="N", help="The most rows to print; -1 for all. Default: 5.")
@output_option("text", "json")
def command(
    project: Project,
    out: Output,
    names: tuple[str, ...],
    inline: str | None,
    inline_direct: str | None,
    limit: int,
    output: str,
) -> int:
    """Run a node's query and print its first rows, building nothing."""
    if names and (inline or inline_direct):
        raise click.UsageError("Give either a name or SQL. SQL with spaces needs quotes around it.")
    if sql := inline_direct or inline:
        _print(out, output, project.query(sql, limit=limit, render=not inline_direct), None)
        return 0
    if not names and not project.options.keys() & {"select", "selector"}:
        raise click.UsageError("Say what to show: a name, --select or --inline.")
    results = project.show((*names, *project.options.get("select", ())), limit=limit)
    out.stop_progress()
    for result in results:
        if result.rows is not None:
            _print(out, output, result.rows, result.node.name)
            if not result.rows and limit and not project.options.get("full_refresh"):
                _explain_no_rows(out, result)
    out.reporter.problems(results)
    return 0 if results.success else 2


def _explain_no_rows(out: Output, result: NodeResult) -> None:
    node = result.node
    reads_itself = str(node.relation_name) in (result.compiled_code or "")
    if node.materialized == "incremental" and (reads_itself or "macro.dbt.is_incremental" in node.depends_on.macros):
        out.say(
            f"{node.name} is incremental. Once it is built, its query gives only the rows that the next run would add."
            f"\nFor the whole query, add --full-refresh. For the stored rows: "
            f"plait show --inline \"select * from {{{{ ref('{node.name}') }}}}\""
        )


def _print(out: Output, output: str, rows: Rows, name: str | None) -> None:
    data = {"node_name": name or "inline_query", "is_inline": name is None, "output_format": output}
    if out.is_json:
        data["preview"] = JSON.encode(map_leaves(spelt, rows.to_dicts())).decode()
    if output == "json":
        out.json(({"node": name} if name else {}) | {"show": rows.to_dicts()}, "ShowNode", **data)
        return
    if name:
        out.say(f"Previewing node '{name}':")
    out.result(fitted_table(rows.columns, rows.rows), "ShowNode", **data)

"""`plait query`."""

import csv
import io
import textwrap
from typing import Any

import click

from plait.api.project import Project
from plait.cli.command import output_option, plait_command
from plait.cli.output import Output
from plait.run.rows import Rows
from plait.run.text_table import fitted_table, screen_width


@plait_command("query", data=True)
@click.option("--metrics", multiple=True, metavar="NAMES", help="The metrics, with commas between them.")
@click.option("--group-by", multiple=True, metavar="NAMES", help="Dimensions and entities, as in metric_time__month.")
@click.option(
    "--where", multiple=True, metavar="SQL", help="A filter, as in \"{{ Dimension('order__status') }} = 'new'\"."
)
@click.option("--start-time", metavar="DATE", help="The first day of metric_time to include.")
@click.option("--end-time", metavar="DATE", help="The last day of metric_time to include.")
@click.option("--order-by", "--order", multiple=True, metavar="NAMES", help="What to sort by. -NAME sorts downwards.")
@click.option("--limit", type=click.IntRange(0), metavar="N", help="The most rows to give.")
@click.option("--saved-query", metavar="NAME", help="Take the metrics, groups and filters from this saved query.")
@click.option("--explain", is_flag=True, help="Print the SQL, and do not run it.")
@click.option("--list", "lists", is_flag=True, help="List the metrics, or those of --metrics, with their dimensions.")
@output_option("table", "csv", "json")
def command(project: Project, out: Output, explain: bool, lists: bool, output: str, **query: Any) -> None:
    """Query metrics. Needs the `metrics` extra."""
    if lists:
        _list(project, out, query["metrics"], output)
    elif not (query["metrics"] or query["group_by"] or query["saved_query"]):
        raise click.UsageError("Say what to query, with --metrics or --saved-query. --list shows the metrics.")
    elif explain:
        out.result(project.explain_metrics(**query))
    else:
        _print(out, output, project.query_metrics(**query))


def _print(out: Output, output: str, rows: Rows) -> None:
    if output == "json":
        out.json(rows.to_dicts())
    elif output == "csv":
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([map(_cell, row) for row in (rows.columns, *rows)])
        out.result(text.getvalue().removesuffix("\n"))
    else:
        out.result(fitted_table(rows.columns, rows.rows))


def _cell(value: Any) -> Any:
    """A spreadsheet must not take text for a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def _list(project: Project, out: Output, names: tuple[str, ...], output: str) -> None:
    metrics = project.metrics(names)
    if output == "json":
        out.json(metrics)
    elif output == "csv":
        pairs = [(each.name, dimension) for each in metrics for dimension in each.dimensions]
        _print(out, output, Rows(["metric", "dimension"], [], list(pairs)))
    elif not metrics:
        out.say("The project has no metrics.")
    else:
        for each in metrics:
            heading = f"{each.name} ({each.type})" + f": {' '.join(each.description.split())}" * bool(each.description)
            listed = textwrap.wrap(", ".join(each.dimensions), screen_width() - 2, break_long_words=False)
            out.result("\n  ".join([heading, *listed]))

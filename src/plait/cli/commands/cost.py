"""`plait cost`."""

import re
from decimal import Decimal
from typing import Any

import click

from plait.api.costs import Costs, Spend, costs
from plait.api.project import Project
from plait.cli.command import output_option, plait_command
from plait.cli.output import Output
from plait.diagnostics.text import counted, shortened
from plait.run.text_table import table

BAR_WIDTH = 30
QUERY_WIDTH = 80


@plait_command("cost", data=True)
@click.option("--days", type=int, default=30, metavar="N", help="How many days to cover, with today. Default: 30.")
@click.option("--top", type=click.IntRange(1), default=10, metavar="N", help="How long each list is. Default: 10.")
@click.option(
    "--projects", metavar="A,B", help="BigQuery projects or Snowflake databases. Default: the target's, or all."
)
@click.option("--region", help="The BigQuery region. Default: the target's location.")
@click.option("--price-per-tib", metavar="PRICE", help="What BigQuery charges for a TiB. Default: 6.25.")
@click.option("--price-per-credit", metavar="PRICE", help="What Snowflake charges for a credit. Default: 3.")
@output_option("text", "json")
def command(project: Project, out: Output, output: str, projects: str | None, **report: Any) -> None:
    """Show the costliest models, users and queries on BigQuery or Snowflake, and the cost of each day."""
    found = costs(project, projects=projects and projects.replace(",", " ").split(), **report)
    if output == "json":
        out.json(found)
    else:
        out.result("\n\n".join(_sections(found)))


def _sections(found: Costs) -> list[str]:
    total = found.total
    noun = "query" if total.queries == 1 else "queries"
    lines = [f"{total.cost:,.2f} for {total.queries:,} {noun} in {counted(len(found.days), 'day')}, by estimate."]
    if total.reserved_slot_ms:
        lines.append("Work under a reservation is shown in slot hours, and is not in the cost.")
    if total.unmetered:
        lines.append(f"The warehouse gives no figure for {total.unmetered:,} of them.")
    sections = ["\n".join(lines)]
    names = ["queries", "cost", *(["slot hours"] if total.reserved_slot_ms else [])]

    def figures(spend: Spend) -> list[Any]:
        hours = spend.reserved_slot_ms / 3_600_000
        return [spend.queries, Decimal(f"{spend.cost:.2f}"), Decimal(f"{hours:.1f}")][: len(names)]

    for title, spends in (("model", found.models), ("user", found.users), ("query", found.queries)):
        if spends:
            shorten = _excerpt if title == "query" else str
            sections.append(table([title, *names], [[shorten(spend.name), *figures(spend)] for spend in spends]))
    highest = max(day.cost for day in found.days) or 1
    trend = [[day.name, *figures(day), "#" * round(BAR_WIDTH * day.cost / highest)] for day in found.days]
    return [*sections, table(["day", *names, "trend"], trend)] if total.queries else sections


def _excerpt(sql: str) -> str:
    text = " ".join(re.sub(r"\A\s*/\*.*?\*/", "", sql, flags=re.DOTALL).split())
    return shortened(text, QUERY_WIDTH)

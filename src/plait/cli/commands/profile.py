"""`plait profile`."""

import click
import msgspec

from plait.api.profiles import ColumnProfile, Profile, shortened, spelled
from plait.api.project import Project
from plait.cli.command import output_option, plait_command
from plait.cli.options import SELECTION
from plait.cli.output import Output
from plait.cli.report_files import check_report_files
from plait.diagnostics.text import counted, percent
from plait.files.atomic import write_whole
from plait.run.text_table import fitted_table

_BARS = "▁▂▃▄▅▆▇█"
_HEADINGS = ("column", "type", "null", "distinct", "min", "max", "avg", "median", "histogram", "top values")


@plait_command("profile", *SELECTION, "threads", data=True)
@click.argument("models", nargs=-1)
@output_option("text", "json")
@click.option("--json", "json_file", metavar="FILE", type=click.Path(dir_okay=False), help="Also write JSON here.")
@click.option("--html", "html_file", metavar="FILE", type=click.Path(dir_okay=False), help="Also write a page here.")
def command(
    project: Project, out: Output, models: tuple[str, ...], output: str, json_file: str | None, html_file: str | None
) -> int:
    """Show nulls, distinct values, histograms and top values for models, seeds, snapshots and sources."""
    words = (*models, *project.options.get("select", ()))
    if not words and "selector" not in project.options:
        raise click.UsageError("Say what to profile, as in `plait profile orders`.")
    check_report_files({form: path for form, path in (("json", json_file), ("html", html_file)) if path})
    found = project.profile(words)
    if output == "json":
        out.json(found.profiles)
    elif found.profiles:
        out.result("\n\n".join(map(_text, found.profiles)))
    if json_file and found.profiles:
        write_whole(json_file, msgspec.json.format(msgspec.json.encode(found.profiles)) + b"\n")
        out.say(f"Wrote {json_file}")
    if html_file and found.profiles:
        from plait.site.page import profile_page

        write_whole(html_file, profile_page(found.profiles))
        out.say(f"Wrote {html_file}")
    out.errors(found.problems)
    return 1 if found.problems else 0


def _text(profile: Profile) -> str:
    title = f"{profile.name}: {counted(profile.row_count, 'row')}, {counted(len(profile.columns), 'column')}"
    return f"{title}\n{fitted_table(_HEADINGS, [_row(column) for column in profile.columns])}"


def _row(column: ColumnProfile) -> list[object]:
    tallest = max((each.count for each in column.histogram), default=0) or 1
    bars = "".join(_BARS[(each.count * len(_BARS) - 1) // tallest] if each.count else " " for each in column.histogram)
    if column.not_finite:
        bars += f" +{column.not_finite} not finite"
    top = ", ".join(f"{spelled(shortened(each.value, 16))} ({each.count})" for each in column.top_values[:3])
    middles = [None if value is None else f"{value:.6g}" for value in (column.avg, column.median)]
    ends = [
        value and shortened(value.rstrip("0").rstrip(".") if _is_padded(value) else value, 22)
        for value in (column.min, column.max)
    ]
    nulls = "" if column.not_null_proportion is None else percent(1 - column.not_null_proportion)
    described = [column.name, shortened(column.data_type, 18), nulls]
    return [*described, column.distinct_count, *ends, *middles, bars, "unique" if column.is_unique else top]


def _is_padded(value: str) -> bool:
    return "." in value and value.lstrip("-").replace(".", "").isdigit()

"""`plait impact`."""

from typing import TYPE_CHECKING

from plait.api.project import Project
from plait.cli.command import output_option, plait_command
from plait.cli.output import Output
from plait.diagnostics.text import counted

if TYPE_CHECKING:
    from plait.analysis.impact import Impact, Reached


@plait_command("impact", "introspect", data=True)
@output_option("text", "json")
def command(project: Project, out: Output, output: str) -> None:
    """List the columns, tests, metrics and exposures that the changes since --base or --state reach."""
    impact = project.impact()
    if output == "json":
        out.json(impact)
    else:
        out.result(_text(impact))


def _text(impact: "Impact") -> str:
    sections = {
        "Changed": [each for each in impact.relations if each.causes],
        "Downstream": [each for each in impact.relations if not each.causes],
        "Tests": impact.tests,
        "Metrics": impact.metrics,
        "Exposures": impact.exposures,
    }
    lines = [line for title, found in sections.items() if found for line in (f"{title}:", *map(_entry, found))]
    columns = sum(len(each.columns) + len(each.added) + len(each.removed) for each in impact.relations)
    counts = (columns, "column"), (len(impact.relations), "relation"), (len(impact.tests), "test")
    total = "Reached: {} in {}, {}, ".format(*[counted(*each) for each in counts])
    total += f"{counted(len(impact.metrics), 'metric')}, " * bool(impact.metrics)
    return (
        "\n".join([*lines, f"{total}{counted(len(impact.exposures), 'exposure')}."])
        if lines
        else "Nothing has changed."
    )


def _entry(entry: "Reached") -> str:
    lines = [f"  {entry.label}" + (f" ({', '.join(entry.causes)})" if entry.causes else "")]
    listed = {
        "any row may differ" if entry.rows else "changed": entry.columns,
        "added": entry.added,
        "removed": entry.removed,
    }
    for title, names in listed.items():
        if names:
            lines.append(f"    {title}: {', '.join(f'{entry.label}.{name}' for name in names)}")
    if entry.rows and len(lines) == 1:
        lines.append("    any row may differ")
    return "\n".join(lines)

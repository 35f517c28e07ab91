"""`plait check`."""

import os
from collections import Counter
from typing import TYPE_CHECKING

import click

from plait.api.project import Project
from plait.cli.command import output_option, plait_command
from plait.cli.options import SELECTION
from plait.cli.output import Output
from plait.diagnostics.text import counted, shortened, some_of

if TYPE_CHECKING:
    from plait.analysis.check import Report

REPEATS_SHOWN = 5
REASONS_SHOWN = 5
NAMES_SHOWN = 6
TEXT_SHOWN = 200


@plait_command("check", *SELECTION, "introspect", data=True)
@output_option("text", "json", "sarif")
@click.option("--all", "everything", is_flag=True, help="List every repeat and every unchecked node.")
@click.option("--fail-on-unchecked", is_flag=True, help="Exit with 1 unless every model was fully checked.")
@click.argument("files", nargs=-1)
def command(
    project: Project, out: Output, output: str, everything: bool, fail_on_unchecked: bool, files: tuple[str, ...]
) -> int:
    """Find mistakes in SQL and YAML, without building anything.

    Given FILES, it checks all that they affect. Exits with 1 if there is an error.
    """
    if output == "text":
        out.restyle(banner=False)
    report = project.check(project.options.get("select", ()), files=files)
    if output == "text":
        _print_repeats(out, report, everything)
        _print_reasons(out, "Types and functions unchecked", report.names_only, everything)
        _print_reasons(out, "Partly unchecked", report.unchecked, everything)
        _print_reasons(out, "Hooks unchecked", report.hooks, everything)
        if report.unreachable:
            out.say(f"The warehouse was not asked: {report.unreachable}")
        out.diagnostics(report.findings)
        out.say(_summary(report))
    else:
        from plait.analysis.formats import report_json, report_sarif

        # A code host looks for files from the repository's root, where such a job runs.
        folder = os.path.relpath(project.path)
        prefix = "" if folder.startswith("..") or folder == "." else folder + os.sep
        out.json(report_json(report) if output == "json" else report_sarif(report, prefix))
    gaps = [key for key in (*report.names_only, *report.unchecked) if key.startswith(("model.", "snapshot."))]
    if gaps and fail_on_unchecked:
        out.say(f"Failing for --fail-on-unchecked: {_some([key.split('.')[2] for key in gaps], everything)}")
        return 1
    return 0 if report.success else 1


def _some(names: list[str], everything: bool) -> str:
    return some_of(names, len(names) if everything else NAMES_SHOWN)


def _print_repeats(out: Output, report: "Report", everything: bool) -> None:
    shown = report.repeats if everything else report.repeats[:REPEATS_SHOWN]
    for repeat in shown:
        text = shortened(repeat.text, TEXT_SHOWN)
        out.say(
            f"note[repeated-{repeat.kind}]: {len(repeat.models)} models write out {text}\n"
            f"  --> {_some(list(dict.fromkeys(map(str, repeat.places))), everything)}\n  hint: {repeat.advice}"
        )
    if left := len(report.repeats) - len(shown):
        out.say(f"--all lists {counted(left, 'more repeat')}.")


def _print_reasons(out: Output, lead: str, nodes: dict[str, list[str]], everything: bool) -> None:
    by_reason: dict[str, list[str]] = {}
    for key, reasons in nodes.items():
        for reason in reasons:
            by_reason.setdefault(reason, []).append(key.split(".")[2])
    ranked = sorted(by_reason, key=lambda reason: -len(by_reason[reason]))
    for reason in ranked if everything else ranked[:REASONS_SHOWN]:
        out.say(f"{lead}, because of {reason}: {_some(by_reason[reason], everything)}")
    if not everything and len(ranked) > REASONS_SHOWN:
        out.say(f"--all lists {counted(len(ranked) - REASONS_SHOWN, 'more reason')}.")


def _summary(report: "Report") -> str:
    checked, names_only, unchecked = (
        Counter(key.partition(".")[0].replace("_", " ") for key in keys)
        for keys in (report.checked, report.names_only, report.unchecked)
    )
    total = checked + names_only + unchecked
    kinds = sorted(total, key=lambda kind: (kind != "model", kind))
    shares = [f"{checked[kind]} of {counted(total[kind], kind)}".replace("analysiss", "analyses") for kind in kinds]
    severities = Counter(finding.severity for finding in report.findings)
    tally = [
        *(counted(severities[kind], kind) for kind in ("error", "warning")),
        counted(len(report.repeats), "repeat"),
    ]
    tally += [f"{len(report.names_only)} checked for names only"] * bool(report.names_only)
    tally += [f"{len(report.hooks)} with unchecked hooks"] * bool(report.hooks)
    lead = f"Fully checked {', '.join(shares)}" if shares else "There was nothing to check"
    return f"{lead}. {', '.join(tally)}, {len(report.unchecked)} unchecked."

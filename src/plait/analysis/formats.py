"""Reports and traces in the forms that other programs read: JSON, SARIF and Mermaid."""

from typing import Any
from urllib.parse import quote

from plait.analysis.check import Report
from plait.analysis.lineage import Trace
from plait.diagnostics import Diagnostic, Place
from plait.version import __version__


def _place(place: Place | None) -> dict[str, Any]:
    return {"path": place.path, "line": place.line, "column": place.column} if place else {}


def report_json(report: Report) -> dict[str, Any]:
    return {
        "findings": [
            {"code": each.code, "severity": each.severity, "message": each.message, "hint": each.hint}
            | _place(each.place)
            | {"called_from": [_place(call) for call in each.stack]}
            for each in report.findings
        ],
        "repeats": [
            {"kind": each.kind, "text": each.text, "models": each.models, "places": list(map(_place, each.places))}
            for each in report.repeats
        ],
        "checked": report.checked,
        "names_only": report.names_only,
        "unchecked": report.unchecked,
        "hooks": report.hooks,
    }


def _location(place: Place, folder: str) -> dict[str, Any]:
    physical: dict[str, Any] = {"artifactLocation": {"uri": quote((folder + place.path).replace("\\", "/"))}}
    if place.line:
        columns = {"startColumn": place.column, "endColumn": place.column + max(place.width, 1)} if place.column else {}
        physical["region"] = {"startLine": place.line, **columns}
    return {"physicalLocation": physical}


def report_sarif(report: Report, folder: str = "") -> dict[str, Any]:
    """SARIF 2.1.0. `folder` goes in front of each path."""
    notes = [
        Diagnostic(
            f"repeated-{each.kind}",
            f"{len(each.models)} models write out this {each.kind}: {each.text}",
            each.places[0] if each.places else None,
            each.advice,
            tuple(each.places[1:]),
        )
        for each in report.repeats
    ]
    levelled = [*((each, each.severity) for each in report.findings), *((each, "note") for each in notes)]
    results = [
        {
            "ruleId": each.code,
            "level": level,
            "message": {"text": f"{each.message}\n{each.hint}".strip()},
            "locations": [_location(each.place, folder)] if each.place else [],
            "relatedLocations": [{"id": at} | _location(place, folder) for at, place in enumerate(each.stack)],
        }
        for each, level in levelled
    ]
    rules = [{"id": code} for code in sorted({each.code for each, _ in levelled})]
    run = {
        "tool": {"driver": {"name": "Plait", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": results,
        "properties": {"checked": len(report.checked), "names_only": report.names_only, "unchecked": report.unchecked},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _edges(trace: Trace) -> list[tuple[int, int]]:
    """In the direction that data flows."""
    pairs = [(position, other) for position, step in enumerate(trace.steps) for other in step.next]
    return pairs if trace.downstream else [(other, position) for position, other in pairs]


def trace_json(trace: Trace) -> dict[str, Any]:
    return {
        "direction": "downstream" if trace.downstream else "upstream",
        "nodes": [
            {"id": at, "label": step.label, "table": step.table, "column": step.column, "unchecked": step.unchecked}
            for at, step in enumerate(trace.steps)
        ],
        "edges": [{"from": start, "to": end} for start, end in _edges(trace)],
    }


def trace_mermaid(trace: Trace) -> str:
    def text(label: str) -> str:
        return "".join(mark if mark.isalnum() or mark in "._ " else f"#{ord(mark)};" for mark in label)

    nodes = [f'  n{position}["{text(step.label)}"]' for position, step in enumerate(trace.steps)]
    return "\n".join(["flowchart LR", *nodes, *(f"  n{start} --> n{end}" for start, end in _edges(trace))])

"""The commands that read a project's SQL and build nothing."""

import os
from collections.abc import Collection
from functools import partial
from glob import glob
from typing import TYPE_CHECKING

from msgspec import Struct

from plait.analysis import check as checking
from plait.analysis import lineage as tracing
from plait.analysis.analyzer import Analyzer
from plait.analysis.facts import Origin
from plait.api.invocation import Invocation
from plait.manifest.nodes import Node

if TYPE_CHECKING:
    from plait.analysis.impact import Impact


def _analyzer(invocation: Invocation, *, binds: bool = False) -> Analyzer:
    return Analyzer(invocation.session, invocation.graph, binds=binds)


def _in_project(invocation: Invocation, file: str) -> str:
    """pre-commit gives paths from the repository's root, which may lie above the project."""
    root = invocation.project.root_dir
    path = file if os.path.exists(file) or not os.path.exists(os.path.join(root, file)) else os.path.join(root, file)
    return os.path.relpath(os.path.realpath(path), os.path.realpath(root))


def _to_check(invocation: Invocation, files: Collection[str]) -> list[Node]:
    """A macro's file selects no node by dbt's rules, so under `--select` it counts as one of `files`."""
    flags, graph = invocation.flags, invocation.graph
    paths = [_in_project(invocation, file) for file in files]
    words = []
    for word in (word for each in flags.select for word in each.split()):
        path = _in_project(invocation, word.strip("+").removeprefix("path:"))
        macros = [m.file for m in invocation.manifest.macros.values() if f"{m.file}{os.sep}".startswith(path + os.sep)]
        paths += macros
        words += [word] * (not macros or any(node.file.startswith(path + os.sep) for node in graph.nodes.values()))
    if not paths:
        return invocation.select(checking.CHECKED_TYPES)

    from plait.workbench.edits import affected_by_files

    root, chosen = invocation.project.root_dir, partial(invocation.matching, types=checking.CHECKED_TYPES)
    for folder in [path for path in paths if os.path.isdir(os.path.join(root, path))]:
        paths += [
            os.path.normpath(os.path.join(folder, name))
            for name in glob("**", root_dir=os.path.join(root, folder), recursive=True)
        ]
    keys = affected_by_files(invocation.session, graph, {path for path in paths if not path.startswith("..")})
    keys = (keys & chosen([]) if flags.exclude else keys) | (chosen(words) if words or flags.selector else set())
    return [graph.nodes[key] for key in sorted(keys) if graph.nodes[key].resource_type in checking.CHECKED_TYPES]


def check(invocation: Invocation, files: Collection[str] = ()) -> checking.Report:
    nodes = _to_check(invocation, files)
    with _analyzer(invocation, binds=True) as analyzer:
        report = checking.check(analyzer, nodes)
    report.findings = invocation.scrub(report.findings)
    return report


def lineage(invocation: Invocation, subject: str, *, downstream: bool, depth: int | None) -> tracing.Trace:
    with _analyzer(invocation) as analyzer:
        return tracing.trace(analyzer, subject, downstream=downstream, depth=depth)


class ColumnLineage(Struct):
    """Of each model and snapshot, by unique id."""

    columns: dict[str, dict[str, list[Origin]]] = {}  # Each with the columns that it is computed from.
    gaps: dict[str, str] = {}  # Why it may have other columns too.


def column_lineage(invocation: Invocation) -> ColumnLineage:
    with _analyzer(invocation) as analyzer:
        analyzer.reuse_renderings(invocation.compiler)
        columns = tracing.column_lineage(analyzer, analyzer.graph.nodes)
        return ColumnLineage(columns, {key: facts.gap for key in columns for facts in analyzer.facts(key) if facts.gap})


def impact(invocation: Invocation) -> "Impact":
    from plait.analysis.impact import find_impact

    earlier = invocation.state.manifest
    with _analyzer(invocation) as analyzer:
        return find_impact(analyzer, earlier)

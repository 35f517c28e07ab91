"""Findings in compiled SQL, as diagnostics at the template lines that wrote them."""

import re
from collections.abc import Iterator

from msgspec import structs

from plait.analysis.analyzer import Analyzer, Query
from plait.analysis.facts import Finding
from plait.compile.refusals import collection_remedy, locate_in_code
from plait.context.context import Context
from plait.context.places import place_of
from plait.diagnostics import Diagnostic
from plait.warehouses.engine import WarehouseError
from plait.warehouses.statements import tokens

_CODES = {"syntax": "sql-syntax", "no-table": "unknown-table", "grouping": "ungrouped-column"}
_LIST_AFTER_IN = re.compile(r"\[(?<=[\s('n]\[)", re.IGNORECASE)
_IN_BEFORE = re.compile(r"\bin\s*(\(\s*'?)?$", re.IGNORECASE)


def diagnostics(analyzer: Analyzer, query: Query, findings: list[Finding]) -> Iterator[Diagnostic]:
    """These findings, and those that need the template as well as the SQL."""
    sql = query.rendered.compiled.code if query.rendered.compiled else ""
    lists = list(_printed_lists(analyzer, query, sql)) if "[" in sql else []
    # The list is the cause of the syntax error, and the better thing to say.
    kept = [each for each in findings if not (lists and each.code == "sql-syntax")]
    for finding in (*lists, *kept, *_hard_coded(analyzer, query, sql)):
        origin = query.map.origin(finding.start, finding.end - finding.start)
        yield Diagnostic(finding.code, finding.message, origin.place, finding.hint, origin.stack, finding.severity)


def placed_refusal(analyzer: Analyzer, query: Query, refusal: WarehouseError) -> Diagnostic:
    """With the place and the hints that it would have in a build."""
    session, compiled = analyzer.dry_run.session, query.rendered.compiled
    assert compiled is not None
    problem = WarehouseError(refusal.message, compiled.code, refusal.position, refusal.name)
    pieces = [(segment.start, segment.piece) for segment in query.map.segments]
    locate_in_code(problem, compiled.code, lambda: pieces, Context(session, query.node))
    return structs.replace(
        problem.diagnostics[0],
        code=refusal_code(refusal),
        place=problem.diagnostics[0].place or place_of(session.project, query.node),
    )


def refusal_code(refusal: WarehouseError) -> str:
    return _CODES.get(refusal.kind, "invalid-sql")


def _printed_lists(analyzer: Analyzer, query: Query, sql: str) -> Iterator[Finding]:
    dialect = analyzer.session.dialect
    for bracket in _LIST_AFTER_IN.finditer(sql):
        lead = _IN_BEFORE.search(sql, max(0, bracket.start() - 200), bracket.start())
        if lead is None or all(word.start() != lead.start() for word in tokens(sql, dialect)):
            continue
        segment = query.map.segment_at(bracket.start())
        if segment and isinstance(segment.piece.value, list):
            message, hint = "`in` is given a Python list.", collection_remedy(segment.piece)
            works = dialect.name_rules.list_literals and not lead[1]
            yield Finding("list-in-sql", message, segment.start, segment.end, hint, "warning" if works else "error")


def _hard_coded(analyzer: Analyzer, query: Query, sql: str) -> Iterator[Finding]:
    node, nodes = query.node, analyzer.graph.nodes
    for read in query.facts.reads:
        target = nodes.get(read.key)
        if target is None or target is node or target.is_ephemeral or not read.end:
            continue
        written = sql[read.start : read.end]
        if written.startswith("'") or (read.key in node.depends_on.nodes and written not in node.raw_code):
            continue
        segment = query.map.segment_at(read.end - 1)
        if segment and segment.is_literal:
            names = (target.source_name, target.name) if target.resource_type == "source" else None
            call = f"source{names!r}" if names else f"ref({target.name!r})"
            message = f"`{written}` is the {target.resource_type} {target.name}, named by hand."
            hint = f"Write {{{{ {call} }}}}, which follows the target and keeps the order of a build."
            yield Finding("hard-coded-table", message, read.start, read.end, hint, "warning")

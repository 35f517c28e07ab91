"""One rendering's findings: the engine's verdict, and what Plait's own reading of the names adds to it."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from msgspec import Struct, structs

from plait.analysis.analyzer import BUILT_FROM_SQL, Analyzer, Query
from plait.analysis.dry_run import QUERIES
from plait.analysis.facts import NO_QUERY, Finding, Table, folded, words_of
from plait.analysis.tables import PLAIN_MATERIALIZATIONS
from plait.compile.refusals import collection_remedy, locate_in_code
from plait.context.context import Context
from plait.context.places import place_of
from plait.diagnostics import Diagnostic
from plait.graph.dag import Graph
from plait.manifest.nodes import Node
from plait.warehouses.engine import WarehouseError
from plait.warehouses.statements import tokens

_RUN_TYPES = frozenset({*BUILT_FROM_SQL, "analysis", "test", "unit_test"})
_CODES = {"syntax": "sql-syntax", "no-table": "unknown-table", "grouping": "ungrouped-column"}
_LIST_AFTER_IN = re.compile(r"\[(?<=[\s('n]\[)", re.IGNORECASE)
_IN_BEFORE = re.compile(r"\bin\s*(\(\s*'?)?$", re.IGNORECASE)


class Coverage(Struct):
    """How far one node could be judged."""

    unchecked: list[str] = []  # Why some of its names were not.
    unbound: list[str] = []  # Why its types and functions were not.
    hooks: list[str] = []  # Why some of its hooks were not.
    counts: bool = True  # False if it has nothing to check.

    def note_missing(self, table: Table, name: str) -> None:
        if table.uncertain and not table.find(name):
            self.unchecked.append(table.uncertain)


def check_query(analyzer: Analyzer, query: Query, coverage: Coverage) -> Iterator[Diagnostic]:
    node, rendered = query.node, query.rendered
    yield from rendered.problems
    yield from rendered.warnings if rendered.trusted else ()
    findings, refusal = reconciled(query, coverage)
    is_unreadable = refusal.kind == "syntax" if refusal else any(each.code == "sql-syntax" for each in findings)
    is_script = node.resource_type == "analysis" and query.facts.gap == NO_QUERY
    if is_unreadable and (is_script or _has_own_materialization(analyzer, node)):
        coverage.unchecked.append("text that is no query, which an analysis or a custom materialization may have")
        return
    # A printed list is the cause of the syntax error, and the better thing to say.
    lists = list(_printed_lists(analyzer, query))
    findings = [each for each in findings if not (lists and each.code == "sql-syntax")]
    found = [_placed(query, each) for each in (*lists, *findings, *_hard_coded(analyzer, query))]
    if refusal and all(each.severity != "error" for each in lists):
        found.append(_placed_refusal(analyzer, query, refusal))
    found += _repeated_columns(analyzer, query)
    if node.materialized == "view" and not analyzer.session.dialect.name_rules.open_pivots_in_views:
        found += _open_pivots(analyzer, query, node)
    yield from (structs.replace(each, severity="warning") if _never_runs(analyzer, node) else each for each in found)


def reconciled(query: Query, coverage: Coverage) -> tuple[list[Finding], WarehouseError | None]:
    """The findings that stand, and the engine's refusal unless one of them says the same."""
    rendered, facts, verdict = query.rendered, query.facts, query.verdict
    if verdict.columns is not None:
        return [each for each in facts.findings if each.severity == "warning" and "doubtful" not in each.code], None
    findings = [each for each in _outside_header(query) if not (verdict.is_parsed and each.code == "sql-syntax")]
    if rendered.caveat:
        # What stands is a column, written out, that is missing from lists that are written out.
        coverage.unchecked.append(rendered.caveat)
        spans = ((each, [(each.start, each.end), *each.lists]) for each in findings if each.lists is not None)
        return [each for each, written in spans if query.is_written_out(written)], None
    if (refusal := verdict.refusal) is None:
        coverage.unchecked += facts.unchecked
        if verdict.uncertain == QUERIES and verdict.is_parsed:
            # New rows may bring new columns, but hardly one that is a letter away from another.
            typo = partial(structs.replace, code="unknown-column", severity="error", hint="")
            findings = [typo(each) if each.code == "doubtful-column" else each for each in findings]
        is_wrong = rendered.problems or any(each.severity == "error" for each in findings)
        coverage.unbound += [] if is_wrong else [verdict.uncertain]
        return findings, None
    # Plait's own findings have better hints, and go on past the first mistake.
    sql, said = refusal.sql, words_of(refusal.message.partition("\n")[0])
    findings = [each for each in findings if each.code != "ungrouped-column"]
    for index, each in enumerate(findings):
        is_named = folded(sql[each.start : each.end]) in said
        if each.code == "doubtful-table" and is_named:
            findings[index] = each = structs.replace(each, code="unknown-table", severity="error")
        is_near = refusal.position is not None and "\n" not in sql[slice(*sorted((each.start, refusal.position)))]
        if each.severity == "error" and (is_named or is_near or each.code in ("sql-syntax", "union-mismatch")):
            return findings, None
    return findings, refusal


def _outside_header(query: Query) -> list[Finding]:
    """A header can declare variables, which a query names as it does columns."""
    header = query.node.config.get("sql_header")
    declared = words_of(str(header)) if header else ()
    findings, sql = query.facts.findings, query.sql
    return [
        each for each in findings if each.code == "sql-syntax" or sql[each.start : each.end].lower() not in declared
    ]


def _repeated_columns(analyzer: Analyzer, query: Query) -> Iterator[Diagnostic]:
    """A query may have two columns of one name, and a table may not."""
    node, rules, verdict = query.node, analyzer.session.dialect.name_rules, query.verdict
    is_stored = node.resource_type == "snapshot" or node.materialized in PLAIN_MATERIALIZATIONS - {"ephemeral"}
    if not is_stored or rules.numbers_duplicates or not verdict.is_whole or not verdict.columns:
        return
    for name, count in Counter(name for name, _ in verdict.columns).items():
        if count > 1:
            message, hint = f"{node.name} has {count} columns called `{name}`.", "Give each a name of its own."
            yield Diagnostic("repeated-column", message, place_of(analyzer.session.project, node), hint)


def _open_pivots(analyzer: Analyzer, query: Query, view: Node) -> Iterator[Diagnostic]:
    """In a view's own query, or in an ephemeral model that becomes part of it."""
    for node in with_ephemeral_parents(analyzer.graph, [view]):
        each = query if node is view else analyzer.queries_of(node)[0]
        if span := each.facts.open_pivot:
            message = f"This `pivot` takes its columns from the rows, which the view {view.name} cannot do."
            hint = "List the values, as in `on state in ('open', 'paid')`, or make the model a table."
            yield _placed(each, Finding("invalid-sql", message, *span, hint))


def with_ephemeral_parents(graph: Graph, nodes: list[Node]) -> list[Node]:
    """Their SQL is part of what these nodes send."""
    keys = {node.unique_id for node in nodes}
    for node in (nodes := list(nodes)):
        parents = [graph.nodes[key] for key in graph.parents[node.unique_id] if key not in keys]
        nodes += (ephemeral := [parent for parent in parents if parent.is_ephemeral])
        keys.update(parent.unique_id for parent in ephemeral)
    return nodes


def _has_own_materialization(analyzer: Analyzer, node: Node) -> bool:
    """One that replaces a built-in still takes a query."""
    if node.materialized in (*PLAIN_MATERIALIZATIONS, "test"):
        return False
    macro = analyzer.session.registry.materialization(node.materialized)
    return macro is not None and not macro.is_builtin


def _never_runs(analyzer: Analyzer, node: Node) -> bool:
    if not node.is_ephemeral:
        return False
    users = [analyzer.graph.nodes[key] for key in analyzer.graph.descendants([node.unique_id])]
    return all(user.is_ephemeral or user.resource_type not in _RUN_TYPES for user in users)


def _placed(query: Query, finding: Finding) -> Diagnostic:
    """At the template line that wrote it."""
    origin = query.map.origin(finding.start, finding.end - finding.start)
    return Diagnostic(finding.code, finding.message, origin.place, finding.hint, origin.stack, finding.severity)


def _placed_refusal(analyzer: Analyzer, query: Query, refusal: WarehouseError) -> Diagnostic:
    """With the place and the hints that it would have in a build."""
    session = analyzer.dry_run.session
    problem = WarehouseError(refusal.message, query.sql, refusal.position, refusal.name)
    pieces = [(segment.start, segment.piece) for segment in query.map.segments]
    locate_in_code(problem, query.sql, lambda: pieces, Context(session, query.node))
    found = problem.diagnostics[0]
    return structs.replace(
        found, code=refusal_code(refusal), place=found.place or place_of(session.project, query.node)
    )


def refusal_code(refusal: WarehouseError) -> str:
    return _CODES.get(refusal.kind, "invalid-sql")


def _printed_lists(analyzer: Analyzer, query: Query) -> Iterator[Finding]:
    sql, dialect = query.sql, analyzer.session.dialect
    for bracket in _LIST_AFTER_IN.finditer(sql):
        lead = _IN_BEFORE.search(sql, max(0, bracket.start() - 200), bracket.start())
        if lead is None or all(word.start() != lead.start() for word in tokens(sql, dialect)):
            continue
        segment = query.map.segment_at(bracket.start())
        if segment and isinstance(segment.piece.value, list):
            message, hint = "`in` is given a Python list.", collection_remedy(segment.piece)
            works = dialect.name_rules.list_literals and not lead[1]
            yield Finding("list-in-sql", message, segment.start, segment.end, hint, "warning" if works else "error")


def _hard_coded(analyzer: Analyzer, query: Query) -> Iterator[Finding]:
    node, nodes = query.node, analyzer.graph.nodes
    for read in query.facts.reads:
        target = nodes.get(read.key)
        if target is None or target is node or target.is_ephemeral or not read.end:
            continue
        written = query.sql[read.start : read.end]
        if written.startswith("'") or (read.key in node.depends_on.nodes and written not in node.raw_code):
            continue
        segment = query.map.segment_at(read.end - 1)
        if segment and segment.is_literal:
            names = (target.source_name, target.name) if target.resource_type == "source" else None
            call = f"source{names!r}" if names else f"ref({target.name!r})"
            message = f"`{written}` is the {target.resource_type} {target.name}, named by hand."
            hint = f"Write {{{{ {call} }}}}, which follows the target and keeps the order of a build."
            yield Finding("hard-coded-table", message, read.start, read.end, hint, "warning")

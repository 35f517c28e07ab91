"""One rendering's findings: the engine's verdict, and what Plait's own reading of the names adds to it."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from msgspec import Struct, structs

from plait.analysis.analyzer import BUILT_FROM_SQL, Analyzer, Query
from plait.analysis.checks.placing import diagnostics, placed_refusal
from plait.analysis.dry_run import QUERIES
from plait.analysis.facts import NO_QUERY, Finding, Table
from plait.analysis.tables import PLAIN_MATERIALIZATIONS
from plait.context.places import place_of
from plait.diagnostics import Diagnostic
from plait.manifest.nodes import Node
from plait.warehouses.engine import WarehouseError

_RUN_TYPES = frozenset({*BUILT_FROM_SQL, "analysis", "test", "unit_test"})


class Coverage(Struct):
    """How far one node could be judged."""

    unchecked: list[str] = []  # Why some of its names were not.
    unbound: list[str] = []  # Why its types and functions were not.
    hooks: list[str] = []  # Why some of its hooks were not.
    counts: bool = True  # False if it has nothing to check.

    def note_missing(self, table: Table, name: str) -> None:
        if table.doubt and name.strip('"`').lower() not in map(str.lower, table.names):
            self.unchecked.append(table.doubt)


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
    found = list(diagnostics(analyzer, query, findings))
    if refusal and not any(each.code == "list-in-sql" and each.severity == "error" for each in found):
        found.append(placed_refusal(analyzer, query, refusal))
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
    if rendered.excuse:
        # What stands is a column, written out, that is missing from lists that are written out.
        coverage.unchecked.append(rendered.excuse)
        spans = ((each, [(each.start, each.end), *each.lists]) for each in findings if each.lists is not None)
        return [each for each, written in spans if query.is_written_out(written)], None
    if (refusal := verdict.refusal) is None:
        coverage.unchecked += facts.unchecked
        if verdict.doubt == QUERIES and verdict.is_parsed:
            # New rows may bring new columns, but hardly one that is a letter away from another.
            slip = partial(structs.replace, code="unknown-column", severity="error", hint="")
            findings = [slip(each) if each.code == "doubtful-column" else each for each in findings]
        is_wrong = rendered.problems or any(each.severity == "error" for each in findings)
        coverage.unbound += [] if is_wrong else [verdict.doubt]
        return findings, None
    # Plait's own findings have better hints, and go on past the first mistake.
    sql, said = refusal.sql, set(re.findall(r"\w+", refusal.message.partition("\n")[0].lower()))
    findings = [each for each in findings if each.code != "ungrouped-column"]
    for index, each in enumerate(findings):
        is_named = sql[each.start : each.end].strip('"`').lower() in said
        if each.code == "doubtful-table" and is_named:
            findings[index] = structs.replace(each, code="unknown-table", severity="error")
        is_near = refusal.position is not None and "\n" not in sql[slice(*sorted((each.start, refusal.position)))]
        if (is_named or is_near or each.code in ("sql-syntax", "union-mismatch")) and findings[
            index
        ].severity == "error":
            return findings, None
    return findings, refusal


def _outside_header(query: Query) -> list[Finding]:
    """A header can declare variables, which a query names as it does columns."""
    findings, compiled = query.facts.findings, query.rendered.compiled
    if not (findings and compiled and (header := str(query.node.config.get("sql_header") or "").lower())):
        return findings
    words, sql = set(re.findall(r"\w+", header)), compiled.code.lower()
    return [each for each in findings if each.code == "sql-syntax" or sql[each.start : each.end] not in words]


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
    pending, seen = [query], set[str]()
    for each in pending:
        if span := each.facts.open_pivot:
            message = f"This `pivot` takes its columns from the rows, which the view {view.name} cannot do."
            hint = "List the values, as in `on state in ('open', 'paid')`, or make the model a table."
            origin = each.map.origin(span[0], span[1] - span[0])
            yield Diagnostic("invalid-sql", message, origin.place, hint, origin.stack)
        parents = {
            key for key in analyzer.graph.parents[each.node.unique_id] if analyzer.graph.nodes[key].is_ephemeral
        } - seen
        seen |= parents
        pending += [first for key in parents for first in analyzer.queries.get(key, [])[:1]]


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

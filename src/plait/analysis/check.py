"""`plait check`: every mistake that shows without a build, and an account of what could not be judged."""

from collections.abc import Iterator

from msgspec import Struct, structs

from plait.analysis.analyzer import BUILT_FROM_SQL, Analyzer, Query
from plait.analysis.checks import columns, properties
from plait.analysis.checks.hooks import HookCheck
from plait.analysis.checks.queries import Coverage, check_query, with_ephemeral_parents
from plait.analysis.checks.repeats import Repeat, find_repeats
from plait.analysis.facts import Table
from plait.diagnostics import Diagnostic
from plait.manifest.nodes import Node
from plait.manifest.semantic import SEMANTIC_TYPES
from plait.metrics.cache import installation
from plait.metrics.findings import semantic_findings
from plait.project.strictness import verdict

CHECKED_TYPES = frozenset({*BUILT_FROM_SQL, "analysis", "test", "seed", "source", *properties.CHECKS, *SEMANTIC_TYPES})


class Report(Struct, kw_only=True):
    """
    >>> report = project.check()
    >>> report.success, [str(finding.place) for finding in report.findings]
    (False, ['models/report.sql:2'])
    """

    findings: list[Diagnostic] = []
    checked: list[str] = []  # The unique ids of the nodes that were judged in full, with or without a finding.
    names_only: dict[str, list[str]] = {}  # Those whose names were, but not their types and functions, and why.
    unchecked: dict[str, list[str]] = {}  # The others, each with what stood in the way.
    hooks: dict[str, list[str]] = {}  # The nodes with hooks whose SQL was not judged, and why.
    repeats: list[Repeat] = []
    unreachable: str = ""  # Why the warehouse could not be asked, if it was needed.

    @property
    def success(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)


def check(analyzer: Analyzer, nodes: list[Node]) -> Report:
    session, report = analyzer.session, Report()
    nodes = with_ephemeral_parents(analyzer.graph, nodes)
    simple_tests = _read(analyzer, nodes)
    if refused := [key for key, queries in analyzer.queries.items() if any(map(_is_refused_for_types, queries))]:
        # Only now, since it takes a second reading of all the SQL below a seed whose file allows two types.
        from plait.analysis.seed_choices import retype_seeds

        if retype_seeds(analyzer, refused):
            simple_tests = _read(analyzer, nodes)
    found: dict[tuple[object, ...], Diagnostic] = {}
    semantic = [node for node in nodes if node.resource_type in SEMANTIC_TYPES]
    can_validate = semantic and installation()
    invalid = semantic_findings(session, semantic) if can_validate else {}
    for node in nodes:
        coverage = Coverage()
        if node.resource_type == "semantic_model" and not can_validate:
            coverage.unchecked.append("MetricFlow's rules, which need `pip install 'plait[metrics]'`")
        for finding in (
            *_findings(analyzer, node, simple_tests.get(node.unique_id), coverage),
            *invalid.get(node.unique_id, ()),
        ):
            # A package's files are not the user's to tidy.
            is_minor = finding.severity == "warning" and node.package_name != session.manifest.project_name
            wanted = verdict(session.flags, finding.code) if finding.severity == "warning" else "error"
            if not is_minor and wanted != "silence" and not session.allows(finding.code):
                promoted = structs.replace(finding, severity="error") if wanted == "error" else finding
                found.setdefault((finding.place, finding.message, finding.stack), promoted)
        if coverage.hooks:
            report.hooks[node.unique_id] = list(dict.fromkeys(coverage.hooks))
        if coverage.unchecked:
            report.unchecked[node.unique_id] = list(dict.fromkeys(coverage.unchecked))
        elif coverage.unbound:
            report.names_only[node.unique_id] = list(dict.fromkeys(coverage.unbound))
        elif coverage.counts:
            report.checked.append(node.unique_id)
    for node in session.manifest.of_type("operation") if nodes else ():
        report.hooks[node.unique_id] = ["`on-run-start` and `on-run-end`, which only a build runs"]
    report.findings = sorted(found.values(), key=_position)
    report.repeats = find_repeats(analyzer, nodes)
    report.unreachable = analyzer.dry_run.access.unreachable if report.unchecked or report.names_only else ""
    return report


def _read(analyzer: Analyzer, nodes: list[Node]) -> dict[str, str]:
    """All but the simple tests, which it gives."""
    analyzer.analyze([node.unique_id for node in nodes])
    simple_tests = _simple_tests(analyzer, nodes)
    others = [
        node for node in nodes if node.resource_type in ("test", "analysis") and node.unique_id not in simple_tests
    ]
    analyzer.read([node for node in others if node.raw_code.strip()])
    return simple_tests


def _is_refused_for_types(query: Query) -> bool:
    refusal = query.verdict.refusal
    return refusal is not None and refusal.kind in ("invalid", "no-function") and not query.facts.findings


def _position(finding: Diagnostic) -> tuple[bool, str, int, int]:
    """Errors come last, where a terminal shows them."""
    place = finding.place
    return finding.severity == "error", *((place.path, place.line, place.column) if place else ("", 0, 0))


def _simple_tests(analyzer: Analyzer, nodes: list[Node]) -> dict[str, str]:
    """By unique id: the column of each test that needs no rendering."""
    session = analyzer.session
    return {
        test.unique_id: column
        for test in nodes
        if (column := columns.simple_test_column(session, test))
        and not columns.compares_types(session, test, column, analyzer.table(test.depends_on.nodes[0]))
    }


def _findings(analyzer: Analyzer, node: Node, tested: str | None, coverage: Coverage) -> Iterator[Diagnostic]:
    """`tested` is the column of a simple test."""
    session, key = analyzer.session, node.unique_id
    if node.resource_type in ("seed", "source"):
        coverage.counts = False
        coverage.hooks += ["a seed, whose hooks only a build runs"] * bool(node.hook_texts())
        # A source's YAML is read against the warehouse only by its tests: a project may declare thousands.
        if node.columns and node.resource_type == "seed":
            yield from columns.described_columns(session, node, analyzer.table(key))
    elif node.resource_type == "saved_query":
        coverage.counts = False
    elif node.resource_type in properties.CHECKS:
        yield from properties.CHECKS[node.resource_type](analyzer, node, coverage)
    elif queries := analyzer.queries.get(key):
        for query in queries:
            yield from check_query(analyzer, query, coverage)
        if node.resource_type in BUILT_FROM_SQL:
            yield from _against_yaml(analyzer, queries[0], coverage)
        if (context := queries[0].rendered.context) is not None:
            yield from HookCheck(analyzer, node, context, coverage.hooks).findings()
    elif tested:
        table = analyzer.table(node.depends_on.nodes[0])
        coverage.note_missing(table, tested)
        yield from columns.tested_column(session, node, tested, table)


def _against_yaml(analyzer: Analyzer, query: Query, coverage: Coverage) -> Iterator[Diagnostic]:
    session, node = analyzer.session, query.node
    table = analyzer.table(node.unique_id)
    yield from columns.way_of_building(session, node)
    yield from properties.snapshot_strategy(analyzer, node)
    yield from columns.configured_columns(session, node, table)
    if not (node.has_contract and node.resource_type == "model"):
        yield from columns.described_columns(session, node, table)
        return
    yield from columns.constrained_columns(session, node, table) if not node.is_ephemeral else ()
    # A contract must not vouch for itself.
    typed, gap = analyzer.tables.query_columns(query.facts, query.verdict)
    gap = gap or query.uncertain_columns
    given = Table(table.key, table.label, () if gap else tuple(name for name, _ in typed), gap)
    yield from (misnamed := list(columns.described_columns(session, node, given)))
    if not misnamed and not gap and query.verdict.columns and all(kind for _, kind in typed):
        yield from properties.contract_types(analyzer, node, typed, coverage)

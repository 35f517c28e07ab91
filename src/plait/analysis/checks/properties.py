"""What unit tests, semantic models, exposures and contracts say of models' columns, against the columns themselves."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import structs

from plait.analysis.analyzer import Analyzer
from plait.analysis.checks.columns import lacks, missing_column
from plait.analysis.checks.queries import Coverage, reconciled, refusal_code
from plait.analysis.facts import Columns
from plait.analysis.stubs import typed_row
from plait.compile.fixtures import input_node
from plait.context.context import Context
from plait.context.places import place_of, place_of_config, place_of_text, property_place
from plait.diagnostics import Diagnostic, Place, PlaitError, add_place
from plait.manifest.details import Metric, Record, SemanticModel, UnitTest
from plait.manifest.nodes import REFERABLE, Node

_AGGREGATES = {"sum": "sum({})", "average": "avg({})", "min": "min({})", "max": "max({})"}


def fixture_names(fixture: Record) -> list[str]:
    rows = fixture["rows"] if isinstance(fixture["rows"], list) else []
    return list(dict.fromkeys(str(name) for row in rows for name in row))


def _unit_test(analyzer: Analyzer, test: Node, coverage: Coverage) -> Iterator[Diagnostic]:
    session, details = analyzer.session, test.details_as(UnitTest)
    model = session.manifest.nodes[test.depends_on.nodes[0]]

    def against(fixture: Record, target: Node, *keys: object) -> Iterator[Diagnostic]:
        analyzer.analyze([target.unique_id])
        lead, table = f"The unit test {test.name} has the column", analyzer.table(target.unique_id)
        for name in fixture_names(fixture):
            coverage.note_missing(table, name)
            if lacks(table, name):
                yield missing_column(
                    "fixture-column", lead, name, table, place_of(session.project, test, *keys, "rows")
                )

    inputs = set()
    for index, given in enumerate(details.given):
        try:
            target = input_node(session, model, given["input"])
        except PlaitError as fault:
            yield from add_place(fault, place_of(session.project, test, "given", index)).diagnostics
        else:
            inputs.add(target.unique_id)
            yield from against(given, target, "given", index)
    overrides = details.overrides or {}
    read = {each.key for each in analyzer.queries_of(model)[0].facts.reads} & {*model.depends_on.nodes}
    for key in sorted(read - inputs) if len(inputs) == len(details.given) and not any(overrides.values()) else ():
        message = f"The unit test {test.name} gives no input for {analyzer.table(key).label}."
        hint = "Add one under `given`, with `rows: []` if it does not matter."
        yield Diagnostic("unit-test", message, place_of(session.project, test, "given"), hint)
    if any(fixture["format"] == "sql" for fixture in (*details.given, details.expect)):
        coverage.unchecked.append("a fixture in SQL")
    is_altered = (
        overrides.get("vars") or overrides.get("env_vars") or {*overrides.get("macros", ())} - {"is_incremental"}
    )
    is_altered = is_altered or any(given["format"] == "sql" for given in details.given)
    for finding in against(details.expect, model, "expect"):
        if is_altered:
            coverage.unchecked.append("a unit test whose overrides or SQL fixtures may change the model's columns")
        else:
            yield finding


def _expression(
    analyzer: Analyzer, owner: Node, model: Node, element: Record, place: Callable[[], Place], coverage: Coverage
) -> Iterator[Diagnostic]:
    """An entity, dimension or measure, as the select that the semantic layer would make of it."""
    text, form = str(element.get("expr") or element["name"]), _AGGREGATES.get(element.get("agg") or "")
    table = analyzer.table(model.unique_id)
    if "{{" in text or text.strip() == "*":
        return
    if re.fullmatch(r"[^\W\d]\w*", text) and text.lower() not in ("true", "false", "null", "current_date"):
        coverage.note_missing(table, text)
        if lacks(table, text):
            lead = f"The semantic entry {element['name']} has the column"
            yield missing_column("semantic-column", lead, text, table, place())
        if form is None or lacks(table, text):
            return
    value = (form or "{}").format(f"{text}\n")  # It may end in a comment.
    sql = f"select {value} as value from {analyzer.session.relation_of(model).render()}"
    findings, refusal = reconciled(analyzer.read_text(owner, sql, f"{element.get('agg')}:{element['name']}"), coverage)
    for each in findings:
        yield Diagnostic(each.code, each.message, place(), each.hint, severity=each.severity)
    if refusal:
        yield Diagnostic(refusal_code(refusal), refusal.message, place())


def _semantic_model(analyzer: Analyzer, node: Node, coverage: Coverage) -> Iterator[Diagnostic]:
    project, details = analyzer.session.project, node.details_as(SemanticModel)
    for model in _relations(analyzer, node)[:1]:
        for section in ("entities", "dimensions", "measures"):
            for index, element in enumerate(getattr(details, section)):
                place = partial(place_of, project, node, section, index)
                for found in _expression(analyzer, node, model, element, place, coverage):
                    # Every query of a metric needs its measure, and only some need an entity or a dimension.
                    yield found if section == "measures" else structs.replace(found, severity="warning")


def _metric(analyzer: Analyzer, node: Node, coverage: Coverage) -> Iterator[Diagnostic]:
    """A simple metric of the newer form is its own measure."""
    parameters = node.details_as(Metric).type_params
    if not (aggregation := parameters.get("metric_aggregation_params")):
        coverage.counts = False
        return
    measure = {"name": node.name, "expr": parameters.get("expr"), "agg": aggregation["agg"]}
    place = partial(place_of, analyzer.session.project, node)
    for parent in analyzer.graph.parents[node.unique_id]:
        for model in _relations(analyzer, analyzer.graph.nodes[parent])[:1]:
            yield from _expression(analyzer, node, model, measure, place, coverage)


def _exposure(analyzer: Analyzer, node: Node, coverage: Coverage) -> Iterator[Diagnostic]:
    """Its `meta.columns` may list columns, as `model.column`."""
    listed = (node.config.get("meta") or {}).get("columns")
    keys = {parent.name: parent.unique_id for parent in _relations(analyzer, node)}
    coverage.counts = False
    for written in listed if isinstance(listed, list) else ():
        relation, _, name = str(written).partition(".")
        if name and relation in keys:
            coverage.counts, table = True, analyzer.table(keys[relation])
            coverage.note_missing(table, name)
            if lacks(table, name):
                place = place_of_text(analyzer.session.project, node, name)
                yield missing_column("exposure-column", f"The exposure {node.name} has the column", name, table, place)


def _relations(analyzer: Analyzer, node: Node) -> list[Node]:
    parents = (analyzer.graph.nodes[key] for key in analyzer.graph.parents[node.unique_id])
    return [parent for parent in parents if parent.resource_type in (*REFERABLE, "source")]


def contract_types(analyzer: Analyzer, node: Node, columns: Columns, coverage: Coverage) -> Iterator[Diagnostic]:
    """By the macro that a build calls, on a row of the query's types."""
    dry_run = analyzer.dry_run
    if node.is_ephemeral:
        return
    bare = structs.replace(node, config=node.config | {"sql_header": None})
    with dry_run.running(node) as compared:
        Context(dry_run.session, bare).call("assert_columns_equivalent", typed_row(analyzer.session.dialect, columns))
    problems = [(each.message.replace("This model", node.name, 1), each.hint) for each in compared.problems]
    if not compared.trusted:  # The engine may not know one of the contract's types.
        promised = Context(dry_run.session, bare).call("get_empty_schema_sql", node.columns)
        if refusal := analyzer.read_text(node, str(promised), "contract").verdict.refusal:
            problems.append((refusal.message, ""))
        else:
            coverage.unbound.append("a contract whose types the engine did not compare")
    for message, hint in problems:
        yield Diagnostic("contract-type", message, property_place(analyzer.session.project, node, "columns"), hint)


def snapshot_strategy(analyzer: Analyzer, node: Node) -> Iterator[Diagnostic]:
    """By the macro that a build calls."""
    strategy = node.config.get("strategy")
    if node.materialized == "snapshot" and strategy not in (None, "check", "timestamp"):
        with analyzer.dry_run.running(node) as chosen:
            Context(analyzer.dry_run.session, node).call("strategy_dispatch", strategy)
        for problem in chosen.problems:
            yield structs.replace(problem, place=place_of_config(analyzer.session.project, node, "strategy"))


CHECKS = {"unit_test": _unit_test, "semantic_model": _semantic_model, "metric": _metric, "exposure": _exposure}

"""`generate unit-test`: a row for each of a model's inputs, and what the model makes of them today."""

from datetime import date, time
from decimal import Decimal
from math import isfinite
from typing import Any

from msgspec import structs

from plait.analysis.analyzer import Analyzer
from plait.compile.compiler import Compiler
from plait.context.context import Context
from plait.diagnostics import PlaitError, error
from plait.generate.declared import Entry
from plait.generate.drafts import Draft
from plait.generate.names import bare, call_for, in_sql, unrendered
from plait.generate.yaml_text import Inline
from plait.manifest.details import UnitTest
from plait.manifest.nodes import REFERABLE, Node
from plait.run.task import Task
from plait.run.testing import unit_test_macros, unit_tests

MOST_ROWS = 20
# Every column of a type has the same value, so that joins find their rows. Text is a number, for the sake of casts.
_SAMPLES: dict[str, Any] = {
    **dict.fromkeys(("integer", "decimal", "float"), 1),
    **dict.fromkeys(("boolean", "bool"), True),
    "text": "1",
    "instant": "2024-01-01",
    "uuid": "00000000-0000-0000-0000-000000000001",
}


def add_unit_test(draft: Draft, analyzer: Analyzer, model: Node, name: str | None) -> None:
    session, graph = analyzer.session, analyzer.graph
    if model.resource_type != "model" or model.language != "sql":
        raise error("unit-test", f"Unit tests are for SQL models, and {model.name} is not one.")
    name = name or f"test_{model.name}" + f"_v{model.version}".replace(".", "_") * (model.version is not None)
    if any(node.name == name for node in session.manifest.of_type("unit_test")):
        draft.result.notes.append(f"The unit test {name} exists. For another, give --name.")
        return
    analyzer.analyze([model.unique_id])
    inputs = [graph.nodes[key] for key in dict.fromkeys(model.depends_on.nodes)]
    inputs = [node for node in inputs if node.resource_type in (*REFERABLE, "source")]
    rows = {node.unique_id: _sample_row(analyzer, node, _used(analyzer, model, node)) for node in inputs}
    test: dict[str, Any] = {"name": name, "model": model.name}
    if model.version is not None:
        test["versions"] = {"include": [model.version]}
    if "macro.dbt.is_incremental" in model.depends_on.macros:
        test["overrides"] = {"macros": {"is_incremental": False}}
    session.registry.add_builtins([unit_test_macros])
    test["given"] = [{"input": call_for(node)} | _fixture(analyzer, node, rows[node.unique_id]) for node in inputs]
    given = [{"format": "dict"} | each for each in test["given"]]
    path = Entry(draft, session, model).path or model.file.rpartition(".")[0] + ".yml"
    try:
        expected = _outcome(
            analyzer, model, path, UnitTest(model=model.name, given=given, overrides=test.get("overrides"))
        )
        note = "`expect` holds what the model gives today for these rows. Put in the case that you care about."
        note = note if expected else "The model gives no rows for these inputs. Edit `given` until it does."
    except PlaitError as fault:
        expected = [_sample_row(analyzer, model, None)]
        note = f"`expect` holds placeholders, so the test fails until you edit it. {fault.diagnostics[0].message}"
    draft.result.notes.append(note)
    draft.add(path, (), {"unit_tests": [test | {"expect": {"rows": expected}}]})


def _used(analyzer: Analyzer, model: Node, parent: Node) -> set[str] | None:
    """The parent's columns that the model reads. None if that is not known."""
    readings = list(analyzer.facts(model.unique_id))
    origins = [origin for facts in readings for output in facts.outputs for origin in output.origins]
    origins += [origin for facts in readings for origin in facts.indirect]
    used = {name.lower() for table, name in origins if table == parent.unique_id}
    return used if used and not any(facts.gap for facts in readings) else None


def _sample_row(analyzer: Analyzer, node: Node, used: set[str] | None) -> Inline:
    dialect, table = analyzer.session.dialect, analyzer.table(node.unique_id)
    accepted = {
        test.column_name.strip('"`').lower(): values[0]
        for key in analyzer.graph.children[node.unique_id]
        if (test := analyzer.graph.nodes[key].generic_test) and test.name == "accepted_values" and test.column_name
        if isinstance(values := test.kwargs.get("values"), list) and values
    }
    return Inline(
        (bare(name, dialect), accepted.get(name.lower(), _SAMPLES.get(dialect.types.shape(kind).family)))
        for name, kind in table.columns
        if name and (used is None or name.lower() in used)
    )


def _fixture(analyzer: Analyzer, node: Node, row: Inline) -> dict[str, Any]:
    """As SQL for an ephemeral model or a file, which have no table for dbt to take a row's types from."""
    session, dialect = analyzer.session, analyzer.session.dialect
    is_file = analyzer.tables.relation_of(node).render() != session.relation_of(node).render()
    types = {name: kind or dialect.types.text for name, kind in analyzer.table(node.unique_id).columns if name}
    if not (node.is_ephemeral or is_file) or not types:
        return {"rows": [row]}
    given = {name.lower(): row.get(bare(name, dialect)) for name in types}
    values = Context(session, node).call("format_row", given, {name.lower(): kind for name, kind in types.items()})
    items = [f"{values[name.lower()].strip()} as {in_sql(name, dialect)}" for name in types]
    return {"format": "sql", "rows": unrendered(f"select {', '.join(items)}")}


def _outcome(analyzer: Analyzer, model: Node, path: str, details: UnitTest) -> list[Inline]:
    session, key = analyzer.session, f"unit_test.{model.package_name}.{model.name}.generated"
    details.expect = {"format": "dict", "rows": []}
    test = structs.replace(model, unique_id=key, resource_type="unit_test", original_file_path=path, details=details)
    tables = {key: analyzer.table(key) for key in model.depends_on.nodes}
    context, sql = unit_tests.model_query(Task(session, Compiler(session), test), model, tables)
    first, second = (session.access.execute(context, sql, fetch=True, limit=MOST_ROWS + 1) for _ in "12")
    if len(first.rows) > MOST_ROWS:
        raise error("unit-test", f"The model gives more than {MOST_ROWS} rows.")
    # A column that changes from run to run, as the clock does, is left out. So is one that YAML cannot state.
    kept = [
        at
        for at in range(len(first.columns))
        if all(_can_be_stated(row[at]) for row in first.rows)
        if sorted(str(row[at]) for row in first.rows) == sorted(str(row[at]) for row in second.rows)
    ]
    return [
        Inline((bare(first.columns[at][0], session.dialect), _stated(row[at])) for at in kept) for row in first.rows
    ]


def _can_be_stated(value: Any) -> bool:
    if isinstance(value, float | Decimal):
        return isfinite(value)
    return value is None or isinstance(value, int | str | date | time)


def _stated(value: Any) -> Any:
    if isinstance(value, Decimal):
        return next((kind(value) for kind in (int, float) if Decimal(str(kind(value))) == value), str(value))
    return unrendered(str(value)) if isinstance(value, str | date | time) else value

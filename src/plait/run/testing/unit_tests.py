"""Run a model's query on fixtures instead of its inputs, and compare the rows that it gives with those expected."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from msgspec import structs

from plait.compile.fixtures import input_node
from plait.compile.guard import guard
from plait.context.context import Context
from plait.context.names.packages import StandIn, served_macros
from plait.context.names.table import make_var
from plait.context.places import place_of
from plait.context.queries.ctes import cte, with_ctes, without_final_semicolon
from plait.context.queries.tables import QueryTable
from plait.context.session import Session
from plait.diagnostics import PlaitError, add_place, error
from plait.files.text import read_text
from plait.manifest.artifact import node_dict
from plait.manifest.details import UnitTest
from plait.manifest.nodes import Node
from plait.parse.configs.keys import DEFAULTS
from plait.parse.properties.unit_tests import csv_rows
from plait.project.names import NOT_GIVEN
from plait.run.results import NodeResult
from plait.run.task import Task
from plait.run.testing import unit_test_macros
from plait.run.testing.stated_values import altered_values
from plait.run.testing.unit_test_macros import by_name, lowered, rows_sql
from plait.templating.namespace import BoundMacro
from plait.warehouses.engine import WarehouseError
from plait.warehouses.relation import NO_PART, Relation
from plait.warehouses.results import NotLocal
from plait.warehouses.statements import tokens

if TYPE_CHECKING:
    from plait.analysis.facts import Table

Tables = Mapping[str, "Table"] | None  # By unique id.
ROWS_SHOWN = 20


class _Fixtures:
    """A test's inputs. Templates reach them as they do ephemeral models, to query them or to ask for their columns."""

    def __init__(self, session: Session, test: Node, model: Node, tables: Tables) -> None:
        self.relations: dict[str, Relation] = {}  # By the unique id of what each stands for.
        self.queries: dict[str, str] = {}  # By the name of its CTE.
        self.untyped: dict[str, str] = {}  # Columns that are left out for want of a type, each with its table.
        self.is_whole = True  # Whether they have all the columns of the real inputs.
        for index, given in enumerate(test.details_as(UnitTest).given):
            try:
                target = input_node(session, model, given["input"])
                query = self._query(session, target, given, tables)
            except PlaitError as fault:
                raise add_place(fault, place_of(session.project, test, "given", index)) from None
            label = f"{target.source_name}__{target.name}" if target.resource_type == "source" else target.alias
            name = session.dialect.relation.add_ephemeral_prefix(re.sub(r"\W", "_", label))
            relation = session.dialect.relation(None, None, name, "cte", NO_PART)
            self.relations[target.unique_id], self.queries[str(relation)] = relation, query

    def ephemeral_query(self, relation: Relation) -> str | None:
        return self.queries.get(str(relation.identifier))

    def _query(self, session: Session, target: Node, given: dict[str, Any], tables: Tables) -> str:
        context, rows = Context(session, target), given["rows"]
        if given["format"] == "sql":
            return context.render(rows)
        if rows is None:
            if target.resource_type != "seed":
                hint = "For no rows, write `rows: []`."
                raise error("unit-test", f"The input `{target.name}` has no `rows`.", hint=hint)
            rows = csv_rows(read_text(os.path.join(session.project.root_dir, target.file), target.file))
        if tables is None:
            return str(context.call("get_fixture_sql", rows, None))
        table = tables[target.unique_id]
        typed = [(name, kind) for name, kind in table.columns if name and kind]
        untyped = {name.lower() for name in (*table.names, *(name for row in rows for name in row if table.gap))}
        untyped -= {name.lower() for name, _ in typed}
        self.untyped |= dict.fromkeys(untyped, table.label)
        self.is_whole &= not table.gap and not untyped
        kept = [{name: value for name, value in lowered(row).items() if name not in untyped} for row in rows]
        return rows_sql(context, kept, *by_name(session, typed or [("unknown_columns", "int")]))


def run_unit_test(task: Task, tables: Tables = None) -> NodeResult:
    """`tables` has the inputs' columns, where there is no warehouse to ask."""
    session, test = task.session, task.node
    session.registry.add_builtins([unit_test_macros])
    model = session.manifest.nodes[test.depends_on.nodes[0]]
    try:
        if model.language != "sql":
            raise error("unit-test", "Unit tests are for SQL models.")
        fixtures = _Fixtures(session, test, model, tables)
        context = _model_context(session, test, model, fixtures)
        own_sql, answers = guard(context, task.compiler.render, gives_sql=True)
        sql = _with_fixtures(context, test, own_sql, fixtures)
        try:
            _require_types(context, own_sql, fixtures)
            main = task.materialize(context, "unit")
        except WarehouseError as problem:
            from plait.run.testing.unit_test_errors import located

            again = _model_context(session, test, model, fixtures)
            raise located(problem, again, task.compiler, own_sql, sql, answers, is_whole=fixtures.is_whole) from None
    except PlaitError as fault:
        raise add_place(fault, place_of(session.project, test)) from None
    difference = _difference(list(main.table.column_names)[:-1], main.data)
    if isinstance(main.table, QueryTable):
        altered = altered_values(context["config"].get("expected_rows") or (), main.table.result)
        difference = "\n".join([difference, *altered]).strip()
    fields = {"compiled_code": sql, "failures": int(bool(difference)), "message": difference or None}
    return task.result("fail" if difference else "pass", main, **fields)


def model_query(task: Task, model: Node, tables: Tables) -> tuple[Context, str]:
    """The model's SQL on the fixtures of the task's test, and the context to run it in."""
    fixtures = _Fixtures(task.session, task.node, model, tables)
    context = _model_context(task.session, task.node, model, fixtures)
    own_sql, _ = guard(context, task.compiler.render, gives_sql=True)
    return context, _with_fixtures(context, task.node, own_sql, fixtures)


def _own_config(test: Node) -> dict[str, Any]:
    expect = test.details_as(UnitTest).expect
    is_sql = expect["format"] == "sql"
    expected = {"expected_rows": [] if is_sql else expect["rows"], "expected_sql": expect["rows"] if is_sql else None}
    return test.config | expected | {"materialized": "unit"}


def _model_context(session: Session, test: Node, model: Node, fixtures: _Fixtures) -> Context:
    """The one in which the model's template is rendered for this test."""
    session = session.with_overrides(compiler=fixtures)
    config, name = model.config | _own_config(test), test.unique_id.rpartition(".")[2]
    subject = structs.replace(model, unique_id=test.unique_id, resource_type="unit_test", alias=name, config=config)
    context = Context(session, subject)
    context["model"] = node_dict(model) | node_dict(test) | {"config": config, "alias": name}
    context.fixtures = fixtures.relations
    overrides = test.details_as(UnitTest).overrides or {}
    if "macro.dbt.is_incremental" in model.depends_on.macros:
        _check_incremental(overrides.get("macros", {}).get("is_incremental"), model.unique_id in fixtures.relations)
    # dbt_utils refuses a CTE because dbt cannot describe one.
    lifted = {"dbt_utils._is_ephemeral": ""} if "macro.dbt_utils._is_ephemeral" in session.manifest.macros else {}
    _override(context, overrides | {"macros": lifted | overrides.get("macros", {})})
    context["this"] = fixtures.relations.get(model.unique_id)
    return context


def _with_fixtures(context: Context, test: Node, sql: str, fixtures: _Fixtures) -> str:
    """The test's whole query. The context becomes the materialization's."""
    session, subject = context.session, context.node
    assert subject is not None
    ctes = [cte(name, query, session.dialect) for name, query in fixtures.queries.items()]
    sql = with_ctes(without_final_semicolon(sql, session.dialect), ctes, session.dialect)
    context.update(sql=sql, compiled_code=sql, this=Context(session, subject)["this"])
    # The model's contract, partitions and the like are for its table, and not for the test's scratch one.
    config = DEFAULTS["analysis"] | _own_config(test) | {"sql_header": context["config"].get("sql_header")}
    context.node = structs.replace(test, config=config, path=f"{subject.alias}.sql")
    context["model"]["config"] = config
    del context["config"]
    session.output.write(session.output_path("compiled", context.node), sql)
    return sql


def _require_types(context: Context, own_sql: str, fixtures: _Fixtures) -> None:
    """Guessing a type from a fixture's values could change the verdict."""
    if not fixtures.untyped:
        return
    used = [word[0].strip('"`').lower() for word in tokens(own_sql, context.session.dialect)]
    used += [name for row in context["config"].get("expected_rows") for name in lowered(row)]
    if name := next(filter(fixtures.untyped.__contains__, used), None):
        reason = f"The type of `{name}` in {fixtures.untyped[name]} is unknown. Give that column a `data_type` in YAML."
        raise NotLocal(reason, context["sql"], name=name)


def _check_incremental(is_incremental: Any, has_this: bool) -> None:
    if not isinstance(is_incremental, bool):
        hint = "Add `overrides: {macros: {is_incremental: false}}`, or true with an input for `this`."
        raise error("unit-test", "This test must say whether the model runs incrementally.", hint=hint)
    if is_incremental and not has_this:
        raise error(
            "unit-test", "An incremental run needs the model's own rows.", hint="Add `- input: this` to `given`."
        )


def _override(context: Context, overrides: dict[str, dict[str, Any]]) -> None:
    environment, read_variable = overrides.get("env_vars", {}), context["env_var"]
    context["var"] = make_var(context, overrides.get("vars", {}))
    context["env_var"] = lambda var, default=NOT_GIVEN: (
        environment[var] if var in environment else read_variable(var, default)
    )
    for written, value in overrides.get("macros", {}).items():
        package, _, name = written.rpartition(".")
        view = context["context"]
        if isinstance(holder := view.get(package), StandIn):
            context[package] = served_macros(holder)
        original = (view.get(package) or {}).get(name) if package else view.get(name)
        if original is None:
            continue  # As in dbt: a test may be shared by projects that lack the macro.
        replacement = (lambda *_, _value=value, **__: _value) if isinstance(original, BoundMacro) else value
        if package in ("", "dbt"):
            context[name] = replacement
        if name in context[package or "dbt"]:
            context[package or "dbt"] = {**context[package or "dbt"], name: replacement}


def _difference(columns: list[str], rows: Any) -> str:
    """Rows are compared in any order, repeats included. The last column says which side a row is from."""
    sides: dict[str, Counter[tuple[str, ...]]] = {"actual": Counter(), "expected": Counter()}
    for *values, side in rows:
        sides[side][tuple(map(_shown, values))] += 1
    marked = [("-", *row) for row in (sides["expected"] - sides["actual"]).elements()]
    marked += [("+", *row) for row in (sides["actual"] - sides["expected"]).elements()]
    if not marked:
        return ""
    table = [(" ", *columns), *sorted(marked, key=lambda row: row[1:])[:ROWS_SHOWN]]
    widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    lines += [f"and {len(marked) - ROWS_SHOWN} more"] * (len(marked) > ROWS_SHOWN)
    return "The actual rows (+) differ from the expected ones (-):\n" + "\n".join(lines)


def _shown(value: Any) -> str:
    """Text is quoted, so that it cannot pass for a number or a null. 1.50 and 1.5 are one value."""
    if isinstance(value, str):
        return repr(value)
    text = "null" if value is None else str(value)
    return text.rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+\.\d+", text) else text

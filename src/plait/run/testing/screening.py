"""One query for all the built-in tests of a model, which finds those that no row can fail.

Any other test then runs as usual, so every count and verdict that is not a plain pass comes from the test's own SQL.
"""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from msgspec import Struct, structs

from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import PlaitError
from plait.manifest.nodes import Node
from plait.parse.properties.generic_tests import KWARGS
from plait.run.task import Task, has_relation
from plait.warehouses.engine import Result, WarehouseError

MAX_TESTS = 100  # For one query. PostgreSQL selects at most 1,664 columns, and a plan grows with each.
_KINDS = {"unique": (), "not_null": (), "accepted_values": ("values",), "relationships": ("to", "field")}
_STEPS = ("get_test_sql", "get_limit_subquery_sql", "get_limit_sql", "statement", "should_store_failures")
_COLUMN = re.compile(r'\w+|"[^"]+"|`[^`]+`')
_FALSE_OF_ZERO = re.compile(r"\s*((!=|<>)\s*0|>\s*\d+|>=\s*[1-9]\d*)\s*")
# Tests that differ in any other key, such as `where` or a query tag, do not share a query.
_OWN_SETTINGS = frozenset({"severity", "warn_if", "error_if", "limit", "tags", "meta", "alias", "group"})
_VERDICT = [("failures", "bigint"), ("should_warn", "boolean"), ("should_error", "boolean")]


def groups(session: Session, nodes: list[Node]) -> dict[str, str]:
    """For each test that can be screened, by unique id, a name that those it can share a query with have too."""
    registry = session.registry

    @cache
    def is_built_in(kind: str, package: str) -> bool:
        materialization = registry.materialization("test")
        if any(registry.overridden(name, package, set()) for name in (f"test_{kind}", *_STEPS)):
            return False
        # An engine that has its own SQL for one of these may treat outer joins or literals in its own way.
        macro = registry.dispatch(f"test_{kind}", "dbt", package, set())
        is_usual = kind in ("unique", "not_null") or macro.name.startswith("default__")
        return is_usual and materialization is not None and materialization.is_builtin

    found = {}
    for node in nodes:
        test = node.generic_test
        is_known = test and not test.namespace and test.name in _KINDS and is_built_in(test.name, node.package_name)
        if test and is_known and _passes_with_no_rows(node) and not has_relation(node, session.flags):
            shared = sorted(pair for pair in node.config.items() if pair[0] not in _OWN_SETTINGS)
            found[node.unique_id] = repr((test.kwargs.get("model"), shared))
    return found


def _passes_with_no_rows(node: Node) -> bool:
    config = node.config
    is_counted = config.get("fail_calc") == "count(*)" and node.materialized == "test"
    has_more = config.get("sql_header") or config.get("store_failures_as") or config.get("limit") == 0
    conditions = (_FALSE_OF_ZERO.fullmatch(str(config.get(key))) for key in ("warn_if", "error_if"))
    return is_counted and not has_more and all(conditions)


class _Test(Struct):
    kind: str
    context: Context
    arguments: dict[str, Any]
    checks: list[str]


class Screening:
    """The query is sent in place of the first member's own, and so with that test's comment, labels and tag."""

    def __init__(self, tasks: list[Task], must_run: Callable[[Task], bool]) -> None:
        self._lock = threading.Lock()
        self._clean: set[str] | None = None
        self._answer = Result()
        self._tests: dict[str, _Test] = {}
        for task in tasks:
            with suppress(PlaitError):  # It is reported when that test's turn comes.
                if must_run(task) and (test := _screenable(task)):
                    self._tests[task.node.unique_id] = test

    def answer(self, node: Node, sql: str) -> Result | None:
        """The result of a member's statement, if that is its verdict and no row fails."""
        test = self._tests.get(node.unique_id)
        if test is None or len(self._tests) < 2 or test.context["sql"] not in sql:
            return None
        with self._lock:
            # What the query cost shows once.
            extras = self._send(test) if self._clean is None else {}
        is_clean = node.unique_id in (self._clean or ())
        return structs.replace(self._answer, extras=extras) if is_clean else None

    def _send(self, first: _Test) -> dict[str, Any]:
        self._clean, model = set(), str(first.arguments["model"])
        tests = {key: test for key, test in self._tests.items() if str(test.arguments["model"]) == model}
        try:
            result = _count_suspects(first.context, model, [*tests.values()])
        except WarehouseError:  # Each test then meets its own fault, if it has one.
            return {}
        for row in result.rows[:1]:
            self._clean = {key for key, suspects in zip(tests, row, strict=False) if suspects == 0}
        self._answer = structs.replace(result, columns=_VERDICT, rows=[(0, False, False)], note="", table=None)
        return result.extras


def _screenable(task: Task) -> _Test | None:
    context, test = task.compile().context, task.node.generic_test
    arguments = context[KWARGS]
    if test is None or not all(name in arguments for name in _KINDS[test.name]):
        return None
    names = [arguments.get("column_name"), *([arguments["field"]] if test.name == "relationships" else [])]
    is_plain = not context.ephemerals and all(isinstance(name, str) and _COLUMN.fullmatch(name) for name in names)
    return _Test(test.name, context, arguments, task.checks) if is_plain else None


def _count_suspects(context: Context, model: str, tests: list[_Test]) -> Result:
    access, bitmap = context.session.access, context.session.dialect.integer_bitmap
    if bitmap and sum(test.kind == "unique" for test in tests) == 1:
        with suppress(WarehouseError):  # The engine refuses a key of any other type, before it reads a row.
            return access.execute(context, _query(model, tests, bitmap), fetch=True)
    return access.execute(context, _query(model, tests), fetch=True)


def _query(model: str, tests: list[_Test], bitmap: tuple[str, str] | None = None) -> str:
    """Each value is 0 only if its test has no failing row."""
    columns: dict[str, str] = {}
    counts, joins, bucket = [], [], ""
    for number, test in enumerate(tests):
        arguments = test.arguments
        column = "tested." + columns.setdefault(arguments["column_name"], f"column_{len(columns)}")
        if test.kind == "unique":
            bucket, distinct = (each.format(column) for each in bitmap or ("", "count(distinct {0})"))
            counts.append(f"count({column}) - {distinct}")
            continue
        if test.kind == "not_null":
            fails = f"{column} is null"
        elif test.kind == "accepted_values":
            values = test.context.call("plait_value_list", arguments["values"], arguments.get("quote", True))
            fails = f"{column} not in ({values})"
        else:
            parent, keys = (
                f"parent_{number}",
                f"select distinct {arguments['field']} as to_field from {arguments['to']}",
            )
            joins.append(f"\nleft join ({keys}) {parent} on {parent}.to_field = {column}")
            fails = f"{column} is not null and {parent}.to_field is null"
        counts.append(f"count(case when {fails} then 1 end)")
    selected = ", ".join(f"{name} as {alias}" for name, alias in columns.items())
    counts += dict.fromkeys(check for test in tests for check in test.checks)
    listed = ",\n".join(f"  {count} as suspects_{number}" for number, count in enumerate(counts))
    query = f"select\n{listed}\nfrom (select {selected} from {model}) tested{''.join(joins)}"
    sums = ", ".join(f"coalesce(sum(suspects_{number}), 0)" for number in range(len(counts)))
    return f"select {sums} from (\n{query}\ngroup by {bucket}\n) buckets" if bucket else query

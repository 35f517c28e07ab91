"""Run one macro test: make its call in the situation that it describes, and compare what comes of it."""

from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from typing import Any

from msgspec import structs

from plait.compile.guard import guard
from plait.context.context import Context
from plait.context.places import place_of
from plait.context.queries.access import Access
from plait.diagnostics import Diagnostic, PlaitError, error
from plait.parse.properties.macro_tests import MacroTest
from plait.run.results import NodeResult
from plait.run.task import Task
from plait.run.testing.expectations import folded, rows_difference, text_difference, value_difference
from plait.run.testing.given_rows import evaluation_query, is_ordered, with_given
from plait.templating.rendering import evaluate
from plait.templating.source import Source
from plait.warehouses.engine import Result, WarehouseError
from plait.warehouses.results import NOT_LOCAL
from plait.warehouses.statements import split_statements, writes_lasting

_Difference = tuple[str, tuple[object, ...]]  # With the keys that lead to its place in the test.


class _Unexpected(BaseException):
    """The macro sent a statement that the test does not allow. Neither the macro nor `raises` may catch this."""

    def __init__(self, message: str, *keys: object) -> None:
        self.message, self.keys = message, keys


def run_macro_test(task: Task) -> NodeResult:
    test = MacroTest.of(task.node)
    try:
        differences = _differences(task, test)
    except _Unexpected as unexpected:
        differences = [(unexpected.message, unexpected.keys)]
    if not differences:
        return task.result("pass", failures=0, message=None)
    found = [
        Diagnostic("macro-test", text, place_of(task.session.project, task.node, *keys)) for text, keys in differences
    ]
    return task.result("fail", failures=len(found), message="\n\n".join(map(str, found)), diagnostics=found)


def _differences(task: Task, test: MacroTest) -> list[_Difference]:
    session, expected = test.session(task.session), test.expected
    # Invented answers must stay out of the relation cache that other nodes share.
    access = session.access if test.queries is None else Access(task.session.project, session.output)
    session = session.with_overrides(access=access)
    context, answers = Context(session, task.node), _Answers(test, task)
    source = Source(test.call, locate=lambda: place_of(session.project, task.node, "call"))
    wants_text = not expected.keys().isdisjoint(("renders", "evaluates_to"))

    try:
        with access.answering(answers.next):
            value, _ = guard(context, partial(evaluate, source), gives_sql=wants_text)
    except PlaitError as fault:
        if "raises" not in expected or fault.diagnostics[0].code == NOT_LOCAL:
            raise
        message = fault.diagnostics[0].message
        if folded(expected["raises"]) in folded(message):
            return answers.unused()
        return [
            (f"The call raised another error.\n  expected: {expected['raises']}\n  got:      {message}", ("raises",))
        ]
    finally:
        if test.queries is not None:
            access.close()
    found = {}
    if "raises" in expected:
        found["raises"] = f"The call raised nothing, and gave: {folded(str(value))}"
    if "renders" in expected:
        found["renders"] = text_difference("" if expected["renders"] is None else str(expected["renders"]), str(value))
    if "returns" in expected:
        found["returns"] = value_difference(expected["returns"], value)
    if "evaluates_to" in expected:
        found["evaluates_to"] = _evaluated(task, test, context, str(value))
    return [(text, (key,)) for key, text in found.items() if text] + answers.unused()


def _evaluated(task: Task, test: MacroTest, called: Context, sql: str) -> str:
    context, expected = Context(task.session, task.node), test.expected["evaluates_to"]
    expected = expected if isinstance(expected, list) else [expected]
    query = task.compiler.with_ephemerals(called, evaluation_query(context, test, sql, len(expected)))
    _refuse_writes(query, task, set())
    try:
        result = task.session.access.execute(context, query, fetch=True)
    except WarehouseError as problem:
        place = place_of(task.session.project, task.node, "call")
        hint = f"The call gave: {folded(sql)}"
        raise PlaitError(structs.replace(problem.diagnostics[0], place=place, hint=hint)) from None
    ordered = is_ordered(test, sql, len(expected), task.session.dialect)
    return rows_difference(expected, result, test.given, sql, ordered=ordered)


class _Answers:
    """With `queries`, nothing reaches the warehouse. Without, only what reads does."""

    def __init__(self, test: MacroTest, task: Task) -> None:
        self._test, self._queries, self._task, self._used = test, test.queries, task, 0
        self._temporary: set[str] = set()
        self._is_sending = False

    def next(self, sql: str) -> Result | None:
        if self._queries is None:
            _refuse_writes(sql, self._task, self._temporary)
            return self._over_given(sql)
        if self._used == len(self._queries):
            message = f"The call sent more statements than the {self._used} in `queries`. The next is: {folded(sql)}"
            raise _Unexpected(message, "queries")
        query, self._used = self._queries[self._used], self._used + 1
        if query.sql is not None and (
            difference := text_difference(query.sql, sql, "The call sent another statement.")
        ):
            raise _Unexpected(difference, "queries", self._used - 1, "sql")
        readers = [_READERS.get(query.temporal.get(name, "")) for name in query.columns]
        rows = [
            tuple(read(value) if read and value else value for read, value in zip(readers, row, strict=True))
            for row in query.rows
        ]
        return Result(columns=[(name, query.temporal.get(name, "text")) for name in query.columns], rows=rows)

    def _over_given(self, sql: str) -> Result | None:
        """The answer to a query that reads the test's `given` rows. None for any other."""
        session = self._task.session
        context = Context(session, self._task.node)
        if self._is_sending or (query := with_given(context, self._test, sql)) == sql:
            return None
        self._is_sending = True
        try:
            with session.access.recording():  # Its answer is recorded once, as that of `sql`.
                return session.access.execute(context, query, fetch=True)
        finally:
            self._is_sending = False

    def unused(self) -> list[_Difference]:
        if self._used == len(self._queries or ()):
            return []
        return [(f"The call sent {self._used} statements, so this answer was not used.", ("queries", self._used))]


_READERS: dict[str, Callable[[str], Any]] = {"date": date.fromisoformat, "timestamp": datetime.fromisoformat}


def _refuse_writes(sql: str, task: Task, temporary: set[str]) -> None:
    for statement in split_statements(sql, task.session.dialect):
        if writes_lasting(statement, temporary):
            hint = "List it under `queries`, as `- sql: ...`. It is then checked, and not sent."
            raise error(
                "macro-test", f"A macro test may not write to the warehouse: {folded(statement.text)}", hint=hint
            )

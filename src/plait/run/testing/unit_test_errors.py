"""A unit test's query that was refused, traced to the line of the model or the macro."""

from typing import Any

from msgspec import structs

from plait.compile.compiler import Compiler
from plait.compile.refusals import Pieces, locate_in_code
from plait.compile.replay import replay
from plait.context.context import Context
from plait.context.queries.ctes import cte_position, without_final_semicolon
from plait.diagnostics import PlaitError
from plait.templating.tracing import Tracer, with_offsets
from plait.warehouses.engine import WarehouseError
from plait.warehouses.results import NotLocal


def located(
    problem: WarehouseError,
    context: Context,
    compiler: Compiler,
    own_sql: str,
    sql: str,
    answers: list[Any],
    *,
    is_whole: bool,
) -> PlaitError:
    """`own_sql` is what the template gave in a context like this one, and `sql` has the fixtures too."""
    dialect = context.session.dialect
    if isinstance(problem, NotLocal) and is_whole:
        problem = _plain_mistake(context, sql) or problem

    def pieces() -> Pieces:
        tracer = Tracer()
        text = replay(context, compiler.render, answers, tracer)
        written = tracer.find(own_sql) if text == own_sql else None
        split, shift = cte_position(own_sql, dialect)[0], len(sql) - len(without_final_semicolon(own_sql, dialect))
        return with_offsets(written.cut(split, len(own_sql)), split + shift) if written else []

    if problem.position is None and problem.name and (at := sql.lower().rfind(problem.name.lower())) >= 0:
        problem.sql, problem.position = sql, at  # The fixtures come first, and have the same names.
    locate_in_code(problem, sql, pieces, context)
    return problem


def _plain_mistake(context: Context, sql: str) -> WarehouseError | None:
    """What `check` would call an error is one on any engine, and no limit of the translation."""
    from plait.analysis.facts import Table
    from plait.analysis.sql.reader import Reader

    facts = Reader(context.session.dialect).read(sql, "", lambda parts: Table("", "", gap="a table in the warehouse"))
    finding = next((each for each in facts.findings if each.severity == "error"), None)
    if finding is None or context.node is None or context.node.config.get("sql_header"):
        return None
    problem = WarehouseError(finding.message, sql, finding.start)
    problem.diagnostics[0] = structs.replace(problem.diagnostics[0], code=finding.code, hint=finding.hint)
    return problem

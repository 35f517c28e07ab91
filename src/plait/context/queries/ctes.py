"""Put the queries of ephemeral models in front of the SQL that uses them, where dbt puts them."""

import re
from collections import deque
from collections.abc import Callable

from plait.templating.syntax.scanner import skip_space
from plait.warehouses.engine import Dialect
from plait.warehouses.relation import EPHEMERAL_PREFIX, Relation, make_relation
from plait.warehouses.statements import split_statements, tokens

QueryOf = Callable[[Relation], str | None]
_MENTION = re.compile(rf"({EPHEMERAL_PREFIX}\w+)(\s+as\s*\()?", re.IGNORECASE)
_MAY_END = re.compile(r";\s*+(?:[-/#]|\Z)")  # A semicolon before the end or a comment. Most SQL has none.
_TAKE_CTES_IN_FRONT = frozenset(
    {"select", "from", "(", "values", "table", "pivot", "unpivot", "delete", "update", "merge"}
)


def cte(name: str, sql: str, dialect: Dialect) -> str:
    return f" {name} as (\n{without_final_semicolon(sql, dialect)}\n)"


def with_ctes(sql: str, ctes: list[str], dialect: Dialect) -> str:
    if not ctes:
        return sql
    at, has_with = cte_position(sql, dialect)
    listed = ", ".join(ctes)
    return f"{sql[:at]}{listed}, {sql[at:]}" if has_with else f"{sql[:at]}with{listed} {sql[at:]}"


def with_missing_ctes(sql: str, dialect: Dialect, query_of: QueryOf) -> str:
    """Lets `run_query` and hooks read an ephemeral model. dbt defines its CTE only in a node's own SQL."""
    mentions = _MENTION.findall(sql)
    if {name for name, _ in mentions} <= {name for name, defined in mentions if defined}:
        return sql
    texts = [statement.text for statement in split_statements(sql, dialect)]
    completed = [_completed(text, dialect, query_of) for text in texts]
    return sql if completed == texts else "\n;".join(completed)


def _completed(statement: str, dialect: Dialect, query_of: QueryOf) -> str:
    defined = {name for name, definition in _MENTION.findall(statement) if definition}
    named = dict.fromkeys(token[0] for token in tokens(statement, dialect) if token[0].startswith(EPHEMERAL_PREFIX))
    queries = {name: query_of(make_relation(dialect, None, None, name, "cte")) for name in named if name not in defined}
    return with_ctes(statement, [cte(name, query, dialect) for name, query in queries.items() if query], dialect)


def cte_position(sql: str, dialect: Dialect) -> tuple[int, bool]:
    """Where CTEs go in, and whether the query has a `with` of its own. It may follow `insert into` or `create`."""
    words = tokens(sql, dialect)
    for at, token in enumerate(words):
        word = token[0].lower()
        if at == 0 and word in _TAKE_CTES_IN_FRONT:
            break
        if word == "select":
            return token.start(), False
        # `with` also opens a table's options, and ends the name of a type.
        if word == "with" and (after := next(words, None)) and (at == 0 or after[0].lower() not in ("(", "time")):
            return skip_space(sql, (after if after[0].lower() == "recursive" else token).end()), True
    return skip_space(sql, 0), False


def without_final_semicolon(sql: str, dialect: Dialect) -> str:
    """People end a query with one out of habit, and inside brackets it is an error."""
    if ";" in sql and _MAY_END.search(sql):
        for last in deque(tokens(sql, dialect), maxlen=1):
            if last[0] == ";":
                return sql[: last.start()] + sql[last.end() :]
    return sql

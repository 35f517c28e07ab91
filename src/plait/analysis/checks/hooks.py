"""The SQL of hooks. None is run: each statement that reads columns becomes queries, which the engine validates."""

from collections.abc import Iterable, Iterator
from itertools import count, pairwise

from plait.analysis.analyzer import Analyzer, Query
from plait.analysis.checks.queries import Coverage, reconciled, refusal_code
from plait.analysis.facts import folded
from plait.context.context import Context
from plait.context.names.config import HOOKS, hooks_to_run
from plait.context.places import place_of_text
from plait.diagnostics import Diagnostic
from plait.manifest.nodes import Node
from plait.warehouses.engine import Dialect
from plait.warehouses.statements import split_statements, tokens, writes_lasting

_QUERY_STARTS = ("select", "with")
_KEEP_COLUMNS = frozenset({"grant", "revoke", "analyze", "vacuum", "comment", "truncate", "insert", "merge", "with"})
# Clauses that have no place in a query.
_FOREIGN = frozenset({"returning", "default", "conflict", "overriding", "partition", "current", "data"})


class _Statement:
    """Cut at the words that stand outside all brackets."""

    def __init__(self, sql: str, dialect: Dialect) -> None:
        self._sql, self._dialect = sql, dialect
        self.words: list[str] = []
        self._spans: list[tuple[int, int]] = []
        depth = 0
        for token in tokens(sql, dialect):
            word = token[0].lower()
            if depth:
                self._spans[-1] = self._spans[-1][0], token.end()
            else:
                is_operator = word == "from" and self.words[-1:] == ["distinct"]
                self.words.append("distinct from" if is_operator else word)
                self._spans.append(token.span())
            depth += (word in ("(", "[", "case")) - (word in (")", "]", "end") and depth > 0)

    def at(self, *words: str, start: int = 0) -> int:
        """The position of the first of these words, or else the end."""
        return next((at for at in range(start, len(self.words)) if self.words[at] in words), len(self.words))

    def text(self, start: int, end: int | None = None) -> str:
        spans = self._spans[start:end]
        return self._sql[spans[0][0] : spans[-1][1]] if spans else ""

    def inside(self, at: int) -> "_Statement":
        return _Statement(self.text(at, at + 1)[1:-1], self._dialect)

    def items(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Those of a list with commas."""
        commas = [at for at in range(start, end) if self.words[at] == ","]
        return ((before + 1, after) for before, after in pairwise([start - 1, *commas, end]))


def queries_for(sql: str, dialect: Dialect) -> list[str]:
    """Queries that the engine would refuse only if it would refuse this statement. None for most kinds."""
    queries = _parts_as_queries(sql, dialect)
    statements = [statement for query in queries for statement in split_statements(query, dialect)]
    return [] if any(writes_lasting(statement, set()) for statement in statements) else queries


def _parts_as_queries(sql: str, dialect: Dialect) -> list[str]:
    statement = _Statement(sql, dialect)
    words, text, at = statement.words, statement.text, statement.at
    if words[0] in _QUERY_STARTS:
        return [] if "into" in words else [sql]
    # After the query, `with` starts an option of the statement, such as `with no schema binding`.
    if not _FOREIGN.isdisjoint(words) or "with" in words[at("select") :]:
        return []
    where = at("where")
    if words[:2] == ["delete", "from"]:
        using = min(at("using"), where)
        return [f"select 1 as n from {', '.join(filter(None, (text(2, using), text(using + 1, where))))} {text(where)}"]
    if words[0] == "update" and "set" in words:
        table, others = text(1, at("set")), min(at("from"), where)
        items = [(start, min(at("=", start=start), end), end) for start, end in statement.items(at("set") + 1, others)]
        if any(words[start : start + 1] == ["("] or equals == end for start, equals, end in items):
            return []
        tables = ", ".join(filter(None, (table, text(others + 1, where))))
        return [
            f"select {_listed(text(start, equals) for start, equals, _ in items)} from {table}",
            f"select {_listed(text(equals + 1, end) for _, equals, end in items)} from {tables} {text(where)}",
        ]
    if words[:2] == ["insert", "into"] and (body := at(*_QUERY_STARTS, "values", "from")) < len(words):
        lists = words[body - 1] == "("
        queries = [f"select {text(body - 1, body)[1:-1]} from {text(2, body - 1)}"] * lists
        if words[body] != "values":
            return [*queries, text(body)]
        rows = [statement.inside(row) for row in range(body, len(words)) if words[row] == "("]
        plain = [row for row in rows[:1] if "default" not in row.words]
        return queries + [
            f"select {_listed(row.text(*item) for item in row.items(0, len(row.words)))}" for row in plain
        ]
    if words[0] == "create" and "index" in words[1:3] and (keys := at("(")) < len(words):
        columns = statement.inside(keys)
        indexed = columns.items(0, len(columns.words))
        names = [columns.text(start, start + 1) for start, end in indexed if "(" not in columns.words[start:end]]
        table = text(at("on") + 1, min(at("using"), keys))
        return [f"select {_listed(names or ['1'])} from {table} {text(where)}"]
    if words[0] == "create" and at("table", "view") < at("as") < at(*_QUERY_STARTS) == at("as") + 1 < len(words):
        return [] if "recursive" in words[: at("as")] else [text(at("as") + 1)]
    return []


def _listed(items: Iterable[str]) -> str:
    return ", ".join(f"{item} as c{number}" for number, item in enumerate(items))


def hook_findings(analyzer: Analyzer, node: Node, context: Context, unchecked: list[str]) -> Iterator[Diagnostic]:
    """`unchecked` gains the reasons why some of the node's hooks could not be judged."""
    dialect, numbers, may_be_altered = analyzer.session.dialect, count(1), False
    for written in [hook["sql"] for kind in HOOKS for hook in hooks_to_run(context, kind)]:
        rendered, sql = analyzer.dry_run.render_hook(node, context, written)
        yield from rendered.problems
        if rendered.any_uncertainty:
            unchecked.append(rendered.any_uncertainty)
            may_be_altered = True
            continue
        for statement in split_statements(sql, dialect):
            if not (parts := queries_for(statement.text, dialect)):
                unchecked.append(f"`{statement.words[0]}`, which only a build can try")
                may_be_altered |= statement.words[0] not in _KEEP_COLUMNS
            elif may_be_altered:
                unchecked.append("an earlier statement, which may change a table")
                continue
            for part in parts:
                query = analyzer.read_text(node, part, f"hook{next(numbers)}", this_exists=True)
                for code, message, hint in _faults(analyzer, query, part, unchecked):
                    place = place_of_text(analyzer.session.project, node, written)
                    yield Diagnostic(code, f"In a hook of {node.name}: {message}", place, hint)


def _faults(analyzer: Analyzer, query: Query, sql: str, unchecked: list[str]) -> list[tuple[str, str, str]]:
    """The code, message and hint of each."""
    if query.verdict.refusal and query.verdict.refusal.kind == "no-table":
        unchecked.append("a table that the warehouse lacks")  # Operations often make those of hooks.
        return []
    findings, refusal = reconciled(query, coverage := Coverage())
    errors = [each for each in findings if each.severity == "error"]
    named = {folded(sql[each.start : each.end].rpartition(".")[2]) for each in errors if each.code == "unknown-column"}
    if named and not named.isdisjoint(analyzer.hooks.added_names):
        unchecked.append("a column that another hook may add")
        return []
    unchecked += coverage.unchecked or coverage.unbound
    if refusal:
        return [(refusal_code(refusal), refusal.message, "")]
    return [(each.code, each.message, each.hint) for each in errors]

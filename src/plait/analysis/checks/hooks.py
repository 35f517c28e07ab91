"""The SQL of hooks. None is run: each statement that reads columns becomes queries, which the engine validates."""

from collections.abc import Iterable, Iterator
from itertools import count, pairwise

from plait.analysis.analyzer import Analyzer
from plait.analysis.checks.queries import Coverage, reconciled, refusal_code
from plait.analysis.facts import folded
from plait.context.context import Context
from plait.context.names.config import hooks_to_run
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


class HookCheck:
    """One node's hooks, in the order of a build. `unchecked` gains the reasons why some could not be judged."""

    def __init__(self, analyzer: Analyzer, node: Node, context: Context, unchecked: list[str]) -> None:
        self._analyzer, self._node, self._context, self._unchecked = analyzer, node, context, unchecked
        self._numbers = count(1)
        self._may_be_altered = False

    def findings(self) -> list[Diagnostic]:
        with self._analyzer.tables.before_building(self._node):
            before = list(self._of_kind("pre-hook"))
        return [*before, *self._of_kind("post-hook")]

    def _of_kind(self, kind: str) -> Iterator[Diagnostic]:
        node, session = self._node, self._analyzer.session
        for hook in hooks_to_run(self._context, kind):
            rendered, sql = self._analyzer.dry_run.render_hook(node, self._context, hook["sql"])
            yield from rendered.problems
            if rendered.any_uncertainty:
                self._unchecked.append(rendered.any_uncertainty)
                self._may_be_altered = True
                continue
            for query in self._queries(sql):
                for code, message, hint in self._faults(query, kind):
                    place = place_of_text(session.project, node, hook["sql"])
                    yield Diagnostic(code, f"In a hook of {node.name}: {message}", place, hint)

    def _queries(self, sql: str) -> Iterator[str]:
        dialect = self._analyzer.session.dialect
        for statement in split_statements(sql, dialect):
            if not (queries := queries_for(statement.text, dialect)):
                self._unchecked.append(f"`{statement.words[0]}`, which only a build can try")
                self._may_be_altered |= statement.words[0] not in _KEEP_COLUMNS
            elif self._may_be_altered:
                self._unchecked.append("an earlier statement, which may change a table")
            else:
                yield from queries

    def _faults(self, sql: str, kind: str) -> list[tuple[str, str, str]]:
        """The code, message and hint of each."""
        analyzer, node = self._analyzer, self._node
        query = analyzer.read_text(node, sql, f"hook{next(self._numbers)}", this_exists=True)
        findings, refusal = reconciled(query, coverage := Coverage())
        errors = [each for each in findings if each.severity == "error"]
        names = [sql[each.start : each.end].rpartition(".")[2] for each in errors if each.code == "unknown-column"]
        meets_old_table = kind == "pre-hook" and any(read.key == node.unique_id for read in query.facts.reads)
        if query.verdict.refusal and query.verdict.refusal.kind == "no-table":
            self._unchecked.append("a table that the warehouse lacks")  # Operations often make those of hooks.
        elif any(folded(name) in analyzer.hooks.added_names for name in names):
            self._unchecked.append("a column that another hook may add")
        elif meets_old_table and analyzer.dry_run.access.unreachable:
            self._unchecked.append("a table from an earlier build, which only the warehouse knows")
        else:
            self._unchecked += coverage.unchecked or coverage.unbound
            faults = [(each.code, each.message, each.hint) for each in errors]
            return [(refusal_code(refusal), refusal.message, "")] if refusal else faults
        return []

"""The project's own tables, where a query writes out their names in place of a `ref`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import traverse_scope

from plait.analysis.sql.reader import Reader
from plait.compile.compiler import Compiler
from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import PlaitError, error
from plait.manifest.nodes import REFERABLE, Node
from plait.warehouses.engine import Result

Span = tuple[int, int]

_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_WORD = re.compile(r"[\w$]+")
_LIKE_A_TABLE = re.compile(r"""(?i)(?:\b(?:from|join|table|using)\s+|\.)["`]?([\w$]+)(?![\w$]|["`]?\.)""")


class WrittenNames:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._nodes: dict[str, list[Node]] = {}
        for node in session.manifest.of_type(*REFERABLE):
            if not node.is_ephemeral:
                self._nodes.setdefault(node.alias.lower(), []).append(node)

    def parents_of(self, node: Node) -> list[str]:
        """Those that it may name. Finding them sends no query of its template's."""
        asked: list[str] = []

        def refuse(sql: str) -> Result:
            asked.append(sql)
            raise error("no-introspect", "This rendering may not query the warehouse.")

        session, context = self._session, Context(self._session, node)
        context["is_incremental"] = lambda: False
        sql = _TAG.sub("{}", node.raw_code)
        with suppress(PlaitError), session.access.answering(refuse):
            sql = Compiler(session).render(context)
        declared = [session.manifest.nodes[key].relation_name for key in (node.unique_id, *node.depends_on.nodes)]
        hooks = [_TAG.sub("{}", hook["sql"]) for name in ("pre_hooks", "post_hooks") for hook in context[name]]
        return [key for text in (sql, *asked, *hooks) for key, _ in self.find(text, filter(None, declared))]

    def find(self, sql: str, known: Iterable[str]) -> Iterator[tuple[str, Span | None]]:
        """Each node's unique id and where its name stands, apart from the `known` names.

        In SQL that cannot be parsed, any word that looks like its name counts, and has no place.
        """
        rest = sql
        for name in known:
            rest = rest.replace(name, " " * len(name))
        if self._nodes.keys().isdisjoint(_WORD.findall(rest.lower())):
            return
        if (tables := self._tables(sql)) is None:
            words = set(_LIKE_A_TABLE.findall(rest.lower()))
            defined = set(re.findall(r"([\w$]+)\W?\s+as\s*\(", rest.lower())) - set(re.findall(r"\.\W?([\w$]+)", rest))
            yield from ((node.unique_id, None) for word in words - defined for node in self._nodes.get(word, ()))
            return
        for table in tables:
            span = table.parts[0].meta.get("start", 0), table.parts[-1].meta.get("end", -1) + 1
            for node in self._nodes.get(table.name.lower(), ()):
                if (not span[1] or rest[slice(*span)].strip()) and self._is_at(table, node):
                    yield node.unique_id, span if span[1] else None

    def _tables(self, sql: str) -> list[exp.Table] | None:
        """Those that a query reads or qualifies a column with, without the uses of CTEs."""
        if not self._session.dialect.sqlglot_name:
            return None
        try:
            trees = Reader(self._session.dialect).parse(sql)
            if len(trees) != 1 or not isinstance(trees[0], exp.Query):
                return None
            scopes = traverse_scope(trees[0])
        except (SqlglotError, RecursionError):
            return None
        read = [
            table
            for scope in scopes
            for table in scope.tables
            if table.db or table.name.lower() not in map(str.lower, scope.cte_sources)
        ]
        qualified = [column.args for column in trees[0].find_all(exp.Column) if column.db]
        return read + [exp.Table(this=each["table"], db=each["db"], catalog=each.get("catalog")) for each in qualified]

    def _is_at(self, table: exp.Table, node: Node) -> bool:
        database = table.catalog or self._session.target.get("database") or ""
        schema = table.db or self._current_schema
        return (database.lower(), schema.lower()) == ((node.database or "").lower(), (node.schema or "").lower())

    @cached_property
    def _current_schema(self) -> str:
        """Empty on an engine that has none."""
        session = self._session
        try:
            [[name]] = session.access.execute(Context(session), "select current_schema()", fetch=True).rows
        except PlaitError:
            return ""
        return name or ""

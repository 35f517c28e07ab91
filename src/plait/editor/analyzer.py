"""An analyzer that lives as long as an editor's snapshot, and hands on what it has learnt to the next one."""

from collections.abc import Container
from contextlib import suppress
from functools import partial

from sqlglot import exp

from plait.analysis.analyzer import Analyzer
from plait.analysis.cache import FactCache
from plait.analysis.dry_run import Rendered
from plait.analysis.facts import Span
from plait.analysis.sql.names import Names, span
from plait.analysis.sql.queries import Resolver
from plait.analysis.sql.reader import UNREADABLE
from plait.analysis.sql.scopes import Scope, Value
from plait.context.session import Session
from plait.graph.dag import Graph
from plait.manifest.nodes import Node

Lookups = dict[Span, tuple[Scope, Value]]  # For each column's name in a query: where it was sought, and what it is.


class _RecordingNames(Names):
    lookups: Lookups

    def column(self, parts: list[exp.Expr], scope: Scope) -> Value:
        value = super().column(parts, scope)
        self.lookups[span(parts[-1])] = scope, value
        return value


class EditorAnalyzer(Analyzer):
    """Without `introspect` no query of a template is run, not even on the empty database that the engine binds in."""

    def __init__(self, session: Session, graph: Graph, *, binds: bool = False, cache: FactCache | None = None) -> None:
        super().__init__(session, graph, binds=binds, cache=cache)
        self.dry_run.runs_queries = session.flags.introspect

    def inherit(self, earlier: Analyzer, kept: Container[str]) -> None:
        """Queries are made anew, so that none keeps an earlier snapshot alive."""
        self.tables.inherit(earlier.tables, kept)
        for key, queries in earlier.queries.items():
            if key in kept:
                self.queries[key] = [each.under(self.dry_run.compiler) for each in queries]

    def renderings(self, node: Node) -> list[Rendered]:
        """For a first build and, if it differs, a later one. The node may be a draft: nothing is learnt from it."""
        first = self.dry_run.render(node)
        return [first, self.dry_run.render(node, this_exists=True)] if first.asked_for_this else [first]

    def lookups(self, node: Node, sql: str) -> Lookups:
        reader = self.cache.reader
        resolver = Resolver(sql, reader.rules, partial(self.tables.find, reader=node), reader.to_sql)
        names = resolver.names = _RecordingNames(reader.rules)
        names.lookups = {}
        with suppress(*UNREADABLE):
            for tree in self.trees(sql):
                resolver.facts(tree)
        return names.lookups

    def trees(self, sql: str) -> list[exp.Expr]:
        """sqlglot's, of each query. None if it cannot read the SQL."""
        with suppress(*UNREADABLE):
            return [each for each in self.cache.reader.parse(sql) if isinstance(each, exp.Query)]
        return []

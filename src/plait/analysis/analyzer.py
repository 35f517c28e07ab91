"""Every query of a project, parents first, so that each is read knowing the columns of what it selects from."""

import sys
from collections.abc import Callable, Collection, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

from plait.analysis.binding import Probe
from plait.analysis.cache import FactCache
from plait.analysis.dry_run import DryRun, Rendered
from plait.analysis.facts import NOT_ASKED, Columns, Facts, Span, Table, Verdict, digest, unknown
from plait.analysis.hooks import Hooks
from plait.compile.compiler import CompiledSql, Compiler
from plait.context.session import Session
from plait.graph.dag import Graph
from plait.manifest.nodes import Node

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

    from plait.compile.source_map import SourceMap

BUILT_FROM_SQL = ("model", "snapshot")
# A thread that waits on the engine needs Python's lock several times for each query. If it got that only at the usual
# interval, the engine would idle while this thread reads SQL.
SWITCH_SECONDS, _USUAL_SWITCH_SECONDS = 0.0005, sys.getswitchinterval()


class Query:
    """One rendering of a node, what its SQL says, and what the engine made of it."""

    def __init__(self, compiler: Compiler, node: Node, rendered: Rendered, facts: Facts) -> None:
        self._compiler = compiler
        self.node = node
        self.rendered = rendered
        self.facts = facts
        self.verdict = Verdict(uncertain=rendered.uncertain or facts.gap or NOT_ASKED)

    def under(self, compiler: Compiler) -> "Query":
        """The same, for a later analyzer."""
        same = Query(compiler, self.node, self.rendered, self.facts)
        same.verdict = self.verdict
        return same

    @property
    def sql(self) -> str:
        return self.rendered.compiled.code if self.rendered.compiled else ""

    @cached_property
    def map(self) -> "SourceMap":
        """It costs another rendering."""
        from plait.compile.source_map import source_map

        return source_map(self._compiler, self.node, self.rendered.compiled)

    def is_written_out(self, spans: Iterable[Span]) -> bool:
        """Whether no tag stands in any of them, so that they are the same whatever the template's queries give."""
        segments = ((self.map.segment_at(start), end) for start, end in spans)
        return all(segment and segment.is_literal and end <= segment.end for segment, end in segments)

    @property
    def uncertain_columns(self) -> str:
        uncertain = self.rendered.uncertain or self.rendered.caveat
        return "" if uncertain and self.facts.lists and self.is_written_out(self.facts.lists) else uncertain


class Analyzer:
    """Use it in a `with`, which closes its connections and saves its cache.

    With `binds`, the engine is asked about each query, and so types are known as well as names.
    """

    def __init__(self, session: Session, graph: Graph, *, binds: bool = False, cache: FactCache | None = None) -> None:
        self.session = session
        self.graph = graph
        fresh = session.flags.partial_parse is False
        self.cache = cache or FactCache(session.dialect, session.project.target_path, fresh=fresh)
        self.hooks = Hooks(session.manifest)
        # Whoever brings a cache hands on the renderings too, as an editor does, whose nodes may be drafts.
        self.dry_run = DryRun(session, self.cache, self.hooks, binds=binds, keeps_renderings=binds and not cache)
        self.tables = self.dry_run.tables
        # By unique id: the first build's SQL and, if a later build's differs, that too.
        self.queries: dict[str, list[Query]] = {}
        self.given_sql: dict[str, str] = {}  # Read in place of a rendering.
        self._rendered: dict[str, Rendered] = {}
        self._binds = binds
        self._seeds_bound: set[str] = set()
        self._target = repr((session.target, session.flags.introspect, session.flags.local))
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self.cache.save(self.graph.nodes)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            sys.setswitchinterval(_USUAL_SWITCH_SECONDS)
        self.dry_run.access.close()

    def reuse_renderings(self, compiler: Compiler) -> None:
        """Those that owe nothing to the warehouse or to the command, and so are what a build would render."""
        for key, compiled in () if compiler.session.deferred else compiler.compiled.items():
            rendering = compiled.rendering
            if not (rendering.answers or rendering.reads_command):
                code = self.session.dialect.accepted(rendering.sql)
                self._rendered[key] = Rendered(CompiledSql(code, None, [], rendering))

    def analyze(self, keys: Collection[str]) -> None:
        """Read the models and snapshots among these nodes and their ancestors."""
        if all(key in self.queries for key in keys):
            return
        wanted = {*keys, *self.graph.ancestors(keys)}
        depths: dict[str, int] = {}
        layers: dict[int, list[Node]] = {}
        for key in filter(wanted.__contains__, self.graph.order):
            node = self.graph.nodes[key]
            if node.resource_type in BUILT_FROM_SQL and key not in self.queries:
                depths[key] = 1 + max((depths.get(parent, 0) for parent in self.graph.parents[key]), default=0)
                layers.setdefault(depths[key], []).append(node)
            elif node.resource_type == "seed" and self._binds:
                self._bind_seed(node)
        for depth in sorted(layers):
            self.read(layers[depth])

    def queries_of(self, node: Node) -> list[Query]:
        """For any node that has SQL. It is read now, after its ancestors, if it has not been."""
        self.analyze([node.unique_id])
        if node.unique_id not in self.queries:
            self.read([node])
        return self.queries[node.unique_id]

    def read(self, nodes: list[Node]) -> None:
        """Nodes whose parents have been read."""
        firsts = self._bound((self._query(node, this_exists=False) for node in nodes), False)
        built = [query for query in firsts if query.node.resource_type in BUILT_FROM_SQL]
        self.queries |= {query.node.unique_id: [query] for query in firsts}
        for query in built:
            self._learn(query)
        again = (self._query(each.node, this_exists=True) for each in built if each.rendered.asked_for_this)
        for query in self._bound(again, True):
            self.queries[query.node.unique_id].append(query)

    def read_text(self, node: Node, sql: str, slot: str, *, this_exists: bool = False) -> Query:
        """SQL that is made from what YAML or a hook says of a node."""
        facts = self.cache.facts(f"{node.unique_id} {slot}", sql, "", partial(self.tables.find, reader=node))
        query = Query(self.dry_run.compiler, node, Rendered(), facts)
        query.verdict = self._start_binding(node, sql, facts, slot, this_exists)()
        return query

    def retype(self, seed: Node, columns: Columns) -> None:
        """All that reads the seed is then analyzed afresh."""
        self.tables.retype(seed, columns)
        self._seeds_bound.discard(seed.unique_id)
        for key in self.graph.descendants([seed.unique_id]):
            self.queries.pop(key, None)

    def _learn(self, query: Query) -> None:
        node, verdict = query.node, query.verdict
        columns, gap = self.tables.query_columns(query.facts, verdict)
        if query.rendered.untyped:
            columns = [(name, "") for name, _ in columns]
        untyped = (query.rendered.caveat or f"the error in {node.name}") if verdict.refusal else verdict.uncertain
        self.tables.learn(node, columns, gap or query.uncertain_columns, untyped)

    def _bind_seed(self, node: Node) -> None:
        if node.unique_id in self._seeds_bound:
            return
        self._seeds_bound.add(node.unique_id)
        sql = f"select * from {self.session.relation_of(node).render()}"
        inputs, slot = digest(self._target, repr(self.tables.of_node(node))), f"{node.unique_id} seed"
        binder, verdict = self.dry_run.binder, self.cache.verdict(slot, inputs)
        if verdict is None:
            verdict = binder.ask(binder.prepare(node, sql, None, this_exists=True))
            if verdict.columns:
                self.cache.keep_verdict(slot, inputs, verdict)
        if verdict.columns:
            self.tables.retype(node, verdict.columns)

    def _bound(self, queries: Iterable[Query], this_exists: bool) -> list[Query]:
        """The engine works on one query while the next is rendered and read."""
        started: list[tuple[Query, Callable[[], Verdict] | None]] = []
        for query in queries:
            rendered, finish = query.rendered, None
            if self._binds and rendered.compiled and rendered.trusted:
                finish = self._start_binding(query.node, query.sql, query.facts, str(this_exists), this_exists)
            started.append((query, finish))
        for query, finish in started:
            if finish:
                query.verdict = finish()
            if (uncertain := query.rendered.untyped) and query.verdict.is_parsed:
                query.verdict = Verdict(uncertain=uncertain, is_parsed=True)
        return [query for query, _ in started]

    def _start_binding(self, node: Node, sql: str, facts: Facts, slot: str, this_exists: bool) -> Callable[[], Verdict]:
        types = [kind for read in facts.reads for kind in (read.signature, *self.tables.find(read.parts, node).types)]
        inputs = digest(self._target, sql, *types)
        key = f"{node.unique_id} {slot}"
        if known := self.cache.verdict(key, inputs):
            return lambda: known
        if self.dry_run.access.has_no_engine:
            return partial(Verdict, uncertain=NOT_ASKED)
        probe = self.dry_run.binder.prepare(node, sql, facts, this_exists=this_exists)
        answer = self._workers().submit(self.dry_run.binder.ask, probe)

        def finish() -> Verdict:
            verdict = answer.result()
            if _is_cacheable(probe, facts, verdict):
                self.cache.keep_verdict(key, inputs, verdict)
            return verdict

        return finish

    def _workers(self) -> "ThreadPoolExecutor":
        from concurrent.futures import ThreadPoolExecutor

        if self._pool is None:
            threads = self.session.flags.threads or self.session.target["threads"]
            self._pool = ThreadPoolExecutor(max(1, threads))
            sys.setswitchinterval(SWITCH_SECONDS)
        return self._pool

    def _query(self, node: Node, *, this_exists: bool) -> Query:
        query = partial(Query, self.dry_run.compiler, node)
        if node.language != "sql":
            return query(Rendered(), unknown(f"the Python model {node.name}"))
        rendered = self._rendered.get(node.unique_id) or self.dry_run.render(node, this_exists=this_exists)
        sql = self.given_sql.get(node.unique_id) or (rendered.compiled.code if rendered.compiled else None)
        if sql is None:
            failed = (
                Facts(gap=f"{node.name}, whose template fails") if rendered.problems else unknown(rendered.uncertain)
            )
            return query(rendered, failed)
        is_own = node.package_name == self.session.manifest.project_name and node.resource_type in BUILT_FROM_SQL
        template = (node.raw_code if is_own else "") if self._binds else None
        slot = f"{node.unique_id} {this_exists}"
        return query(rendered, self.cache.facts(slot, sql, template, partial(self.tables.find, reader=node)))

    def facts(self, key: str) -> Iterable[Facts]:
        return [query.facts for query in self.queries.get(key, ())]

    def table(self, key: str) -> Table:
        node = self.graph.nodes.get(key)
        return self.tables.of_node(node) if node else Table(key, key, gap="a table outside the project")


def _is_cacheable(probe: Probe, facts: Facts, verdict: Verdict) -> bool:
    """Whether only other SQL or other columns could change a verdict. A refusal may be put right in the warehouse."""
    if facts.calls_unknown:
        return False
    if verdict.columns is not None:
        return not facts.gap and not facts.unchecked
    return verdict.is_parsed and bool(facts.reads) and bool(probe.untyped) and verdict.uncertain == probe.untyped

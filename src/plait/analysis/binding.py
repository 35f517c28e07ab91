"""Have the engine bind a query against typed, empty stubs for its parents, and weigh what it says.

A refusal counts only if a build would meet it too. One that a stub or a skipped hook could explain is uncertain.
"""

import re

from msgspec import Struct

from plait.analysis.connections import OptionalAccess
from plait.analysis.facts import NOT_ASKED, Columns, Facts, Table, Verdict, words_of
from plait.analysis.hooks import Hooks
from plait.analysis.stubs import Rewritten, Scanned, scan, typed_row, with_stubs
from plait.analysis.tables import Tables
from plait.context.context import Context
from plait.context.queries.ctes import without_final_semicolon
from plait.context.session import Session
from plait.diagnostics import PlaitError
from plait.manifest.nodes import Node
from plait.warehouses.engine import WarehouseError

_SET_OPERATORS = frozenset({"union", "except", "intersect"})
_PIVOTS = frozenset({"pivot", "pivot_wider"})  # They may take their columns from rows, and a stub has none.
_DOTTED_NAME = re.compile(r"""(?:[\w$.]|["`][^"`]*["`])+""")


class Probe(Struct):
    """A query that is ready for the engine, and what is unsure about its stubs."""

    node: Node
    sql: str
    facts: Facts | None
    scanned: Scanned
    rewritten: Rewritten
    tables: list[Table]  # Those that have stubs.
    untyped: str  # Why the type of a column that it uses is unknown.


class Binder:
    def __init__(self, session: Session, tables: Tables, hooks: Hooks, access: OptionalAccess) -> None:
        self._session = session
        self._tables = tables
        self._hooks = hooks
        self._access = access
        self._stubs: dict[object, str] = {}

    def prepare(self, node: Node, sql: str, facts: Facts | None, *, this_exists: bool = False) -> Probe:
        dialect = self._session.dialect
        # A space keeps every offset.
        if len(body := without_final_semicolon(sql, dialect)) < len(sql):
            cut = next((at for at, pair in enumerate(zip(body, sql, strict=False)) if pair[0] != pair[1]), len(body))
            sql = f"{sql[:cut]} {sql[cut + 1 :]}"
        scanned = scan(sql, dialect, lambda parts: self._tables.named(parts, node))
        named = {each.node.unique_id: each.node for each in scanned.mentions if this_exists or each.node is not node}
        tables = [table for table in map(self._tables.of_node, named.values()) if not table.is_stored]
        queries = {table.key: self._stub(table) for table in tables}
        untyped = next((table.untyped for table in tables if _uses_untyped(table, scanned.words)), "")
        return Probe(node, sql, facts, scanned, with_stubs(sql, scanned.mentions, queries), tables, untyped)

    def _stub(self, table: Table) -> str:
        if (columns := (table.names, table.types)) not in self._stubs:
            self._stubs[columns] = typed_row(self._session.dialect, [each for each in table.columns if each[0]])
        return self._stubs[columns]

    def ask(self, probe: Probe) -> Verdict:
        """Any thread may call this."""
        if (semicolon := probe.scanned.semicolon) is not None:  # It is never sent, as the rest might be run.
            message = "This semicolon ends the query, and more follows it."
            refusal = WarehouseError(message, probe.sql, semicolon)
            refusal.kind = "syntax"
            return Verdict(refusal=refusal)
        try:
            columns = self._access.describe(Context(self._session, None), probe.rewritten.sql)
        except WarehouseError as problem:
            return self._refused(probe, problem)
        except PlaitError:
            columns = None
        if columns is None:
            return Verdict(uncertain=NOT_ASKED)
        if probe.untyped:
            return Verdict(uncertain=probe.untyped, is_parsed=True, unaffected=_of_typed_origins(probe, columns))
        untyped = {name.lower() for table in probe.tables for name, kind in table.columns if not kind}
        columns = [(name, "" if name.lower() in untyped else kind) for name, kind in columns]
        return Verdict(columns, is_whole=not _unlisted(probe), is_parsed=True)

    def _refused(self, probe: Probe, problem: WarehouseError) -> Verdict:
        position = problem.position
        problem.sql, problem.position = probe.sql, None if position is None else probe.rewritten.original(position)
        if not problem.kind or (position is not None and problem.position is None):
            return Verdict(uncertain=f"the engine's answer, {problem.message.splitlines()[0][:120]!r}")
        if problem.kind == "syntax":
            return Verdict(refusal=problem)
        uncertain = self._uncertain(probe, problem)
        return Verdict(refusal=None if uncertain else problem, uncertain=uncertain, is_parsed=True)

    def _uncertain(self, probe: Probe, problem: WarehouseError) -> str:
        """Why a build might not fail as the stubs did."""
        words, kind = probe.scanned.words, problem.kind
        written = _DOTTED_NAME.match(probe.sql, problem.position) if problem.position is not None else None
        subject = words_of(written[0] if written else problem.name or problem.message) & words
        if reason := self._hooks.may_provide(probe.node, subject, is_missing=kind in ("no-table", "no-function")):
            return reason
        if kind == "no-table" and (absent := self._absent(probe)):
            return absent
        rules = self._session.dialect.name_rules
        if any(each.role == "fixed" for each in probe.scanned.mentions) or (
            probe.tables and (subject & rules.hidden or "tablesample" in words)
        ):
            return "syntax that only a built table allows"
        if kind == "grouping" and rules.groups_by_key and any(map(self._tables.may_have_key, probe.tables)):
            return "a primary key, which may stand for its table in `group by`"
        if kind == "grouping" or (kind == "no-function" and problem.name):
            return ""
        is_resolved = probe.facts is not None and not probe.facts.unchecked
        return probe.untyped or ("" if is_resolved else _unlisted(probe))

    def _absent(self, probe: Probe) -> str:
        """A table that something else loads may be missing from this target, and that is no fault of the query."""
        if probe.facts is None or not probe.facts.reads:
            return "a table that the warehouse lacks"
        replaced = {table.key for table in probe.tables}
        # A bare name is a typo, unless it may be in a database that was not opened, or be what `source` printed.
        sources = {key for key in probe.node.depends_on.nodes if key.startswith("source.")}
        may_be_table = self._access.unreachable or not sources <= {read.key for read in probe.facts.reads}
        near_ctes = {each.start for each in probe.facts.findings if each.code == "doubtful-table"}
        for read in probe.facts.reads:
            table = self._tables.find(read.parts, probe.node)
            is_bare = len(read.parts) == 1 and table.key == read.parts[0] and read.parts[0].isidentifier()
            is_stranger = is_bare and (read.start in near_ctes or not may_be_table)
            if table.key not in replaced and not table.is_stored and not is_stranger:
                return table.gap or f"{table.label}, which is not built"
        return ""


def _uses_untyped(table: Table, words: set[str]) -> bool:
    untyped = [name.lower() for name, kind in table.columns if name and not kind]
    stacks_all = "*" in words and not words.isdisjoint(_SET_OPERATORS)
    return not table.names or any(stacks_all or name in words for name in untyped)


def _of_typed_origins(probe: Probe, columns: Columns) -> Columns:
    if probe.facts is None or not all(table.names for table in probe.tables):
        return []
    untyped = {(table.key, name) for table in probe.tables for name, kind in table.columns if not kind}
    sure = {each.name.lower() for each in probe.facts.outputs if untyped.isdisjoint(each.origins)}
    return [(name, kind) for name, kind in columns if name.lower() in sure]


def _unlisted(probe: Probe) -> str:
    """Why the real tables may give columns that the stubs do not."""
    if probe.tables and not _PIVOTS.isdisjoint(probe.scanned.words):
        return "a pivot, whose columns are unknown"
    return next((table.uncertain for table in probe.tables if table.uncertain), "")

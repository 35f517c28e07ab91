"""Render templates as a build would, without building: a model's parents exist, with the columns that they will have.

The warehouse may hold none of them, or older ones, so questions about the project's own relations are answered here.
"""

import copy
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from msgspec import Struct, structs

from plait.analysis.binding import Binder, Probe
from plait.analysis.cache import FactCache
from plait.analysis.connections import OptionalAccess, Unreachable
from plait.analysis.hooks import Hooks
from plait.analysis.renderings import Renderings
from plait.analysis.seeds import rows_query
from plait.analysis.stubs import with_stubs
from plait.analysis.tables import Tables
from plait.compile.checks import check_node
from plait.compile.compiler import CompiledSql, Compiler
from plait.context.context import Context
from plait.context.events import Statement
from plait.context.output import OutputSink
from plait.context.places import place_of
from plait.context.queries.access import Access
from plait.context.session import Session
from plait.diagnostics import Diagnostic, PlaitError, error, half_a_character
from plait.manifest.nodes import MacroDefinition, Node
from plait.templating.macros import Macro
from plait.warehouses.column import Column
from plait.warehouses.context import EngineContext
from plait.warehouses.engine import Result, WarehouseError
from plait.warehouses.relation import Relation
from plait.warehouses.statements import split_statements, tokens

QUERIES = "a template that builds its SQL from a query's result"
_OF_A_RUN = frozenset({"write-skipped", "jinja-log-warning"})
_MAKES_LASTING = re.compile(r"create (?!(?:or replace )?(?:local |global )?(?:temp|temporary|secret) )")
Send = Callable[[str], Result]


class Rendered(Struct):
    """One rendering of a node."""

    compiled: CompiledSql | None = None
    problems: list[Diagnostic] = []  # Why it failed, if the template is to blame.
    warnings: list[Diagnostic] = []
    uncertain: str = ""  # Why a build may render other SQL.
    trusted: bool = True  # False if the answers that it got were guesses, so that its SQL may be nonsense.
    caveat: str = ""  # Why a mistake in this SQL may not be in a build's, though it is good if it has none.
    untyped: str = ""  # Why the types in it may be wrong.
    asked_for_this: int = 0  # How often the template asked whether its own table exists.
    context: Context | None = None  # Kept if the node has hooks to render.

    @property
    def any_uncertainty(self) -> str:
        return self.uncertain or self.caveat or self.untyped

    def distrust(self, reason: str) -> None:
        if self.trusted:
            self.trusted = False
            self.uncertain = self.caveat = self.untyped = reason


class _Halted(BaseException):
    """Not an `Exception`, which a template may catch."""


def _reason(problem: PlaitError) -> str:
    if isinstance(problem, Unreachable):
        return "a template that needs the warehouse"
    return "a template whose query fails, as it does before its tables are built"


class _Access(OptionalAccess):
    """Hands templates' queries, and questions about the project's relations, to the dry run."""

    dry_run: "DryRun"

    def expected_columns(self, context: EngineContext, relation: Relation) -> list[Column] | None:
        # With no node, it is the dry run itself that asks the warehouse.
        return None if context.node is None else self.dry_run.columns_of(context, relation)

    def _without_writes(self, context: EngineContext, sql: str) -> str:
        """`compile` lets a template make a schema or a function, and this does not."""
        statements, kept = split_statements(sql, self._dialect), []
        for statement in statements:
            if _MAKES_LASTING.match(" ".join(statement.words[:8])):
                self.dry_run.hooks.note_skipped(statement.text)
            else:
                kept.append(statement.text)
        return super()._without_writes(context, sql if len(kept) == len(statements) else "\n;".join(kept))

    def _send(
        self,
        context: EngineContext,
        sql: str,
        begin: bool,
        fetch: bool,
        limit: int | None,
        bindings: Sequence[Any] | None,
    ) -> Result:
        def send(text: str) -> Result:
            if not self.dry_run.runs_queries:
                raise Unreachable(Diagnostic("unreachable", "An editor runs no query."))
            return Access._send(self, context, text, begin, fetch, limit, bindings)

        return self.dry_run.answer(context, sql, send)

    def _find(self, context: EngineContext, relation: Relation) -> Relation | None:
        return self.dry_run.find(relation, lambda: Access._find(self, context, relation))


class _Output(OutputSink):
    warnings = 0  # With the repeats, which are not shown.

    def warn(self, diagnostic: Diagnostic) -> None:
        self.warnings += 1
        super().warn(diagnostic)


class _Compiler(Compiler):
    def ephemeral_query(self, relation: Relation) -> None:
        """Ephemeral models are described like any other parent, so their queries are never sent."""


class DryRun:
    def __init__(
        self, original: Session, cache: FactCache, hooks: Hooks, *, binds: bool, keeps_renderings: bool
    ) -> None:
        self.hooks = hooks
        self.tables = Tables(original, cache, hooks, self._stored_columns)
        self.runs_queries = True  # Those of templates, on the warehouse or else on an empty database.
        self._binds = binds
        self._original = original
        self._state = Rendered()
        self._node: Node | None = None
        self._this_exists = False
        self._fault: WarehouseError | None = None  # The latest refusal that a build would meet too.
        flags = structs.replace(
            original.flags,
            which="build",
            full_refresh=False,
            inject_ephemeral_ctes=False,
            introspect=True,
            warn_error=False,
            warn_error_options={},
        )
        self._output = output = _Output(flags, self._on_event, writes_files=False)
        self.access = _Access(original.project, output, is_forbidden=not original.flags.introspect)
        self.access.dry_run = self
        registry = copy.copy(original.registry)
        self._describe = registry.builtins["get_columns_in_relation"]
        definition = MacroDefinition(name=self._describe.name, package_name=self._describe.package)
        registry.builtins = registry.builtins | {definition.name: Macro(definition, self.columns_of)}
        parsed = structs.replace(original.parsed, registry=registry)
        self.session = original.with_overrides(
            parsed=parsed, flags=flags, output=output, access=self.access, deferred={}, read_only=True
        )
        self.compiler = _Compiler(self.session)
        self.binder = Binder(self.session, self.tables, hooks, self.access)
        self._earlier = Renderings(self.session, cache) if keeps_renderings else None

    def _on_event(self, event: object) -> None:
        """What templates log and print belongs to a real run."""
        if isinstance(event, Statement):
            self._original.output.emit(event)
        elif isinstance(event, Diagnostic) and event.code not in _OF_A_RUN:
            self._state.warnings.append(event)

    def render(self, node: Node, *, this_exists: bool = False) -> Rendered:
        earlier, warnings = self._earlier, self._output.warnings
        with self.running(node, this_exists=this_exists) as state:
            if earlier and (kept := earlier.recall(node, this_exists, self._built(node) if this_exists else None)):
                check_node(self.session, node)
                self.session.note_compiled(node, kept)
                state.compiled, state.asked_for_this = kept, len(kept.rendering.answers)
                return state
            compiled = self.compiler.compile(node)
            try:
                compiled.code.encode()
            except UnicodeEncodeError as problem:
                raise PlaitError(half_a_character(problem, place_of(self.session.project, node))) from None
            state.compiled = kept = compiled.kept
            is_plain = warnings == self._output.warnings and not state.any_uncertainty
            if node.hook_texts():
                state.context = compiled.context
            elif earlier and is_plain and len(kept.rendering.answers) == state.asked_for_this:
                earlier.keep(node, this_exists, compiled.context, kept.rendering)
        return state

    def render_hook(self, node: Node, context: Context, text: str) -> tuple[Rendered, str]:
        """How its rendering went, and its SQL. A query ends it, as only a build can answer."""

        def halt(sql: str) -> NoReturn:
            self._state.distrust("a macro that sends statements of its own")
            raise _Halted

        sql = ""
        with self.running(node, this_exists=True) as state, suppress(_Halted), self.access.answering(halt):
            context.restart_clock()
            sql = context.render(text)
        project = self.session.project
        state.problems = [structs.replace(each, place=each.place or place_of(project, node)) for each in state.problems]
        return state, sql

    @contextmanager
    def running(self, node: Node, *, this_exists: bool = False) -> Iterator[Rendered]:
        """Around a node's template, or macros that run on its behalf. An error ends up in what it gives."""
        self._state = state = Rendered()
        self._node, self._this_exists = node, this_exists
        try:
            yield state
        except PlaitError as problem:
            if isinstance(problem, Unreachable) or (isinstance(problem, WarehouseError) and problem is not self._fault):
                state.distrust(_reason(problem))
            elif self.session.graph_was_read and self.hooks.may_fill_graph_for(node):
                state.distrust("a macro that may rely on an on-run-start hook")
            elif state.caveat:
                state.distrust(state.caveat)
            state.problems = problem.diagnostics if state.trusted else []
        finally:
            self.access.release()
            self._state, self._node = Rendered(), None

    # A template's queries

    def answer(self, context: EngineContext, sql: str, send: Send) -> Result:
        if context.node is None:  # An adapter method, which asks the catalog.
            self.access.require_target(context)
            return send(sql)
        state, first = self._state, next(tokens(sql, self.session.dialect), None)
        verb = first[0].lower() if first else ""
        probe = self.binder.prepare(context.node, sql, None, this_exists=self._this_exists)
        # Placeholders stand for values that only `send` has.
        is_plain = probe.scanned.semicolon is None and not ("%s" in sql or "?" in probe.scanned.words)
        is_query = is_plain and verb in ("select", "with", "(")
        if (is_query or verb == "describe") and (result := self._from_files(probe, send)):
            return result
        read = {each.node.resource_type for each in probe.scanned.mentions}
        if not is_query or read != {"source"} or probe.tables:
            state.uncertain = state.uncertain or QUERIES
        # The tables that exist may have columns that a build would take away.
        columns = self._bound_columns(probe, has_failed=False) if is_query and probe.tables else None
        try:
            self.access.require_target(context)
            result = send(sql)
        except (WarehouseError, Unreachable) as problem:
            self.access.rollback()
            is_bound = is_query and self._bound_columns(probe, has_failed=True) is not None
            if is_bound and isinstance(problem, WarehouseError) and not (read or probe.scanned.reads_others):
                self._fault = problem  # It reads no table, so no build could change its answer.
                raise
            # With no rows most templates still give a query, whose columns serve the models downstream.
            state.distrust(_reason(problem))
            return Result(columns=columns or [("value", "text")])
        if state.uncertain and (not is_query or not any(value is not None for row in result.rows for value in row)):
            state.caveat = state.caveat or "a template whose query has no rows before a build"
        return result

    def _from_files(self, probe: Probe, send: Send) -> Result | None:
        """The answer that a build would get, for a query of small seeds or of no table at all."""
        mentions, dialect = probe.scanned.mentions, self.session.dialect
        nodes = {each.node.unique_id: each.node for each in mentions}
        if any(node.resource_type != "seed" for node in nodes.values()) or probe.scanned.reads_others:
            return None
        with suppress(PlaitError):
            manifest = self.session.manifest
            queries = {key: query for key, node in nodes.items() if (query := rows_query(dialect, manifest, node))}
            if len(queries) == len(nodes) and not any(table.gap for table in probe.tables):
                return send(with_stubs(probe.sql, mentions, queries).sql)
        self.access.rollback()
        return None

    def _bound_columns(self, probe: Probe, *, has_failed: bool) -> list[tuple[str, str]] | None:
        """The query's columns, if the engine can tell. Raises if a build would fail on it."""
        if not self._binds or not self._state.trusted or self._state.untyped:
            return None
        verdict = self.binder.ask(probe)
        if verdict.columns is None:
            self.access.rollback()
        # A statement that starts like a query may be none, as in `with ... insert`.
        if verdict.refusal and (has_failed or verdict.refusal.kind != "syntax"):
            self._fault = verdict.refusal
            raise verdict.refusal
        return verdict.columns

    # The catalog

    def find(self, relation: Relation, ask: Callable[[], Relation | None]) -> Relation | None:
        node = self.tables.builder_of(relation)
        if node is None:
            return ask()
        if node is self._node:
            self._state.asked_for_this += 1
            if not self._this_exists:
                return None
        return self._built(node)

    def _built(self, node: Node) -> Relation:
        found: Relation = self.session.relation_of(node).incorporate(
            type="view" if node.materialized == "view" else "table"
        )
        return found

    def _stored_columns(self, relation: Relation) -> list[Column]:
        """What the warehouse says now. Nothing if it cannot say."""
        if self.access.unreachable:
            return []
        try:
            return list(Context(self.session, None).bind(self._describe)(relation) or ())
        except PlaitError:
            self.access.rollback()
            return []

    def columns_of(self, context: EngineContext, relation: Any) -> list[Column]:
        """In place of the built-in `get_columns_in_relation`."""
        if not isinstance(relation, Relation):
            raise error("not-a-relation", f"`get_columns_in_relation` needs a relation, and was given {relation!r}.")
        return list(self.access.as_one_step(lambda: self._expected_columns(relation)) or ())

    def _expected_columns(self, relation: Relation) -> list[Column]:
        node, state = self.tables.builder_of(relation), self._state
        if node is not None and node is self._node and not self._this_exists:
            # A template that does not first ask whether its table exists counts on the one that does.
            own = [] if state.asked_for_this else self.tables.stored(relation)
            state.caveat = state.caveat or ("" if own or state.asked_for_this else "a model made from its own columns")
            return own
        table = self.tables.of_relation(relation)
        if table.gap == QUERIES:  # These are its columns for today's data.
            state.uncertain = state.uncertain or QUERIES
        elif table.uncertain:
            state.distrust(table.uncertain)
        if table.is_stored:
            return self.tables.stored(relation) or self._typed(table.columns)
        if not all(kind for _, kind in table.columns):
            stored = {column.name.lower(): column.expanded_data_type for column in self.tables.stored(relation)}
            return self._typed([(name, kind or stored.get(name.lower(), "")) for name, kind in table.columns])
        return self._typed(table.columns)

    def _typed(self, columns: list[tuple[str, str]]) -> list[Any]:
        column = self.session.dialect.column
        return [
            column.from_result(name, kind) if kind else _Untyped(column.create(name, "string"), lambda: self._state)
            for name, kind in columns
        ]


class _Untyped:
    """A column whose type is unknown. A template may print the placeholder, but what it decides by it is a guess."""

    def __init__(self, column: Column, rendering: Callable[[], Rendered]) -> None:
        self._column = column
        self._rendering = rendering

    def __getattr__(self, name: str) -> Any:
        state, reason = self._rendering(), "a template that needs the types of unbuilt columns"
        if name.startswith("is_") or name == "dtype":
            state.distrust(reason)
        elif name.endswith("data_type"):
            state.untyped = state.untyped or reason
        return getattr(self._column, name)

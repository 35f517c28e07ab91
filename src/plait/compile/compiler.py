"""Render a node's template into the SQL that will run."""

import os
import threading
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from plait.compile.checks import check_node, check_target
from plait.compile.guard import guard
from plait.context.context import Context
from plait.context.names.runtime_config import SETTINGS
from plait.context.places import place_of, source_of
from plait.context.queries.ctes import cte, with_ctes, without_final_semicolon
from plait.context.session import Session
from plait.diagnostics import PlaitError, default_place
from plait.manifest.nodes import Node
from plait.parse.inline import parse_inline
from plait.parse.properties.generic_tests import supply_arguments
from plait.templating.rendering import render
from plait.warehouses.relation import Relation

if TYPE_CHECKING:
    from plait.templating.tracing import Tracer

_OF_THE_COMMAND = frozenset({"flags", "invocation_args_dict", SETTINGS})


class Rendering(Struct, gc=False):
    """A node's own text, and what it takes to render the same text again."""

    sql: str  # Without the CTEs of its ephemeral parents.
    ephemerals: list[Node]
    answers: list[Any]  # From the warehouse.
    batch: tuple[datetime, datetime] | None
    names: dict[str, Any]
    reads_command: bool  # Whether the template looked at the command or its options.


class CompiledSql(Struct, gc=False):
    """What is kept of a compiled node for the rest of the invocation."""

    code: str
    path: str | None  # As manifest.json gives it.
    ctes: list[dict[str, str]]
    rendering: Rendering

    def artifact_fields(self) -> dict[str, Any]:
        return {
            "compiled_path": self.path,
            "compiled": True,
            "compiled_code": self.code,
            "extra_ctes_injected": True,
            "extra_ctes": self.ctes,
        }


class Compiled(Struct):
    code: str
    context: Context  # Ready for the materialization.
    kept: CompiledSql


def compiler_of(session: Session) -> "Compiler":
    """The one that is at work in this session. A new one must not displace a unit test's fixtures."""
    return session.compiler if isinstance(session.compiler, Compiler) else Compiler(session.with_overrides())


class Compiler:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.compiled: dict[str, CompiledSql] = {}
        self.tracers: dict[int, Tracer] = {}  # By thread. They keep the macros that they have built.
        self.ahead: Callable[[Node], Rendering | None] | None = None  # Gives what another core has rendered.
        self._ephemerals: dict[str, Rendering] = {}
        self._needed: dict[str, dict[str, dict[str, str]]] = {}  # The CTEs of each compiled ephemeral.
        self._lock = threading.RLock()
        session.attach(self)

    def inline(self, sql: str) -> Node:
        return parse_inline(self.session, sql)

    def compile(self, node: Node, *, batch: tuple[datetime, datetime] | None = None, **names: Any) -> Compiled:
        """`names` are added to the context. `batch` is a microbatch's window, which filters the node's inputs."""
        session = self.session
        context = Context(session, node)
        context.batch = batch
        context.update(names)
        try:
            check_node(session, node)
            rendering = self.recorded(context, names)
            is_kept = node.is_ephemeral and self._ephemerals.setdefault(node.unique_id, rendering) is rendering
            injects = session.flags.inject_ephemeral_ctes and node.language == "sql"
            needed = self._ctes(context) if injects else {}
            if is_kept and injects:
                self._needed[node.unique_id] = needed
        except PlaitError as fault:
            raise default_place(fault, place_of(session.project, node)) from None
        ctes = list(needed.values())
        code = with_ctes(rendering.sql, [each["sql"] for each in ctes], session.dialect)
        code = session.dialect.accepted(code)
        path = session.output_path("compiled", node)
        session.output.write(path, code)
        kept = CompiledSql(code, path.removeprefix(session.project.root_dir + os.sep), ctes, rendering)
        self.compiled[node.unique_id] = context.state.compiled = kept
        session.note_compiled(node, kept)
        if "model" in context:
            context["model"].update(kept.artifact_fields(), compiled_sql=code)
        wrappable = without_final_semicolon(code, session.dialect) if node.language == "sql" else code
        context["sql"] = context["compiled_code"] = wrappable
        check_target(context, node, wrappable)
        return Compiled(code, context, kept)

    def render(self, context: Context) -> str:
        """The text of the context's node, without the CTEs that it needs."""
        node = context.node
        assert node is not None
        if node.language == "python" and node.resource_type == "model":
            postfix = context.call("py_script_postfix", context["model"])
            return f"{node.raw_code}\n\n{postfix}" if postfix else node.raw_code
        if node.generic_test:
            supply_arguments(context)
        sql = render(source_of(self.session.project, node), context)
        for name in ("pre_hooks", "post_hooks"):  # They depend on the `config()` calls that have just run.
            context.pop(name, None)
        return sql

    def with_ephemerals(self, context: Context, sql: str) -> str:
        """`sql`, with a CTE for each ephemeral model that this context has referred to."""
        return with_ctes(sql, [each["sql"] for each in self._ctes(context).values()], self.session.dialect)

    def recorded(self, context: Context, names: dict[str, Any]) -> Rendering:
        node = context.node
        assert node is not None
        if self.ahead and (ready := self.ahead(node)):
            context.ephemerals = {each.unique_id: each for each in ready.ephemerals}
            return ready
        sql, answers = guard(context, self.render, gives_sql=node.language == "sql")
        reads_command = not _OF_THE_COMMAND.isdisjoint(context.seen)
        return Rendering(sql, list(context.ephemerals.values()), answers, context.batch, names, reads_command)

    def _ctes(self, context: Context) -> dict[str, dict[str, str]]:
        """Depth first and parents first. A loop rather than recursion, because chains can be thousands long."""
        ordered: dict[str, dict[str, str]] = {}
        entered: set[str] = set()
        pending, dialect = list(reversed(context.ephemerals.values())), self.session.dialect
        while pending:
            node = pending[-1]
            key, ephemeral = node.unique_id, self._ephemeral(node)
            if key in entered:
                pending.pop()
                if key not in ordered:
                    sql = cte(dialect.relation.add_ephemeral_prefix(node.alias), ephemeral.sql, dialect)
                    ordered[key] = {"id": key, "sql": sql}
                continue
            entered.add(key)
            if (known := self._needed.get(key)) is not None:
                ordered |= known
            else:
                pending += [parent for parent in reversed(ephemeral.ephemerals) if parent.unique_id not in entered]
        return ordered

    def _ephemeral(self, node: Node) -> Rendering:
        with self._lock:
            if node.unique_id not in self._ephemerals:
                rendering = self._ephemerals[node.unique_id] = self.recorded(Context(self.session, node), {})
                self.compiled.setdefault(node.unique_id, CompiledSql(rendering.sql, None, [], rendering))
            return self._ephemerals[node.unique_id]

    def ephemeral_query(self, relation: Relation) -> str | None:
        cte_name = self.session.dialect.relation.add_ephemeral_prefix
        for node in self.session.manifest.nodes.values():
            if node.is_ephemeral and cte_name(node.alias) == relation.identifier:
                context = Context(self.session, node)
                context.ephemerals[node.unique_id] = node
                return self.with_ephemerals(context, f"select * from {relation.identifier}")
        return None

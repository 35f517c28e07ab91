"""One node's turn: what a runner is handed, and how whatever goes wrong becomes a result."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import time
from typing import Any

from msgspec import structs

from plait.compile.checks import find_materialization
from plait.compile.compiler import Compiled, Compiler
from plait.context.context import Context
from plait.context.events import Message
from plait.context.session import Session
from plait.diagnostics import Diagnostic, Place, PlaitError, error, half_a_character
from plait.manifest.nodes import REFERABLE, Node
from plait.project.flags import Flags
from plait.run.results import NodeResult, Timing
from plait.warehouses.relation import Relation


class Task:
    def __init__(self, session: Session, compiler: Compiler, node: Node, previous: dict[str, Any] | None = None):
        self.session = session
        self.compiler = compiler
        self.node = node
        # Under `retry`: the node's entry in the earlier run_results.json, with that run's `invocation_started_at`.
        self.previous = previous or {}
        self.context: Context | None = None  # The one that the materialization ran in.
        self._started = self._compiled_at = time()
        self.compiled: Compiled | None = None
        self.checks: list[str] = []  # Under `--reuse`: SQL expressions that its query must evaluate as it reads.
        self._is_locked = False

    @property
    def place(self) -> Place:
        return Place(self.node.file or self.node.original_file_path)

    def compile(self, **names: Any) -> Compiled:
        """Renders once, unless `names` make the context differ."""
        if names or self.compiled is None:
            self.compiled = self.compiler.compile(self.node, **names)
            self._compiled_at = time()
        return self.compiled

    def full_query(self, *, may_query: bool) -> str:
        """The SQL of an incremental model's first build, to compare with. Nothing is written or shown for it.

        Empty if it cannot be rendered.
        """
        flags, muted = self.session.flags, self.session.output.muted()
        flags = flags if may_query else structs.replace(flags, introspect=False)
        session = self.session.with_overrides(flags=flags, output=muted, read_only=True)
        compiler, context = Compiler(session), Context(session, self.node)
        context["is_incremental"] = lambda: False
        with suppress(PlaitError):
            return compiler.with_ephemerals(context, compiler.render(context))
        return ""

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other invocations from building the node's relation. Within itself it does nothing more."""
        node, session = self.node, self.session
        if self._is_locked or not session.dialect.locks or node.resource_type not in REFERABLE or node.is_ephemeral:
            yield
            return
        relation = session.relation_of(node)
        recheck = node.materialized not in ("table", "view") or session.access.relations.get(relation) is None
        with session.access.locked(Context(session, node), relation, recheck=recheck):
            self._is_locked = True
            try:
                yield
            finally:
                self._is_locked = False

    def materialize(self, context: Context, name: str = "") -> Any:
        """Call the node's materialization, or the named one, and return its `main` result."""
        from plait.run.materializations import trials  # A command that only compiles needs none of these.

        self.context, name = context, name or self.node.materialized
        macro = find_materialization(self.session, self.node, name)
        is_own_model = self.node.resource_type == "model" and name == self.node.materialized
        languages = macro.definition.supported_languages  # None for Plait's own, which check for themselves.
        if languages and is_own_model and self.node.language not in languages:
            message = f"The materialization `{name}` does not support {self.node.language} models."
            raise error("materialization", message, self.place, "Its `supported_languages` says which it can build.")
        context.state.previous = self.previous
        returned = context.materializer.around(name, context.bind(macro), is_trial=trials.is_trial(context))
        if self.node.resource_type not in ("test", "unit_test"):
            self._record_relations(name, returned)
        if "main" not in context.stored:
            message = f"The materialization `{name}` ran no statement named `main`."
            raise error("materialization", message, self.place, "Build the relation in {% call statement('main') %}.")
        return context["load_result"]("main")

    def result(self, status: str = "success", main: Any = None, **fields: Any) -> NodeResult:
        """`main` is a stored result, whose response becomes the message."""
        if main is not None:
            fields.setdefault("message", str(main.response))
            response = main.response.to_dict() if hasattr(main.response, "to_dict") else {}
            fields["adapter_response"] = {key: value for key, value in response.items() if value is not None}
        return NodeResult(node=self.node, status=status, **fields)

    def locate(self, problem: PlaitError, compiled: Compiled) -> None:
        from plait.compile.source_map import locate  # Only a failure needs it.

        locate(self.compiler, problem, compiled)

    def attempt(self, runner: "Runner") -> NodeResult:
        self._started = self._compiled_at = time()  # It may have been compiled ahead of its turn.
        try:
            try:
                result = runner(self)
            except PlaitError as problem:
                if self.compiled:
                    self.locate(problem, self.compiled)
                raise
            finally:
                self.session.access.release()
        except PlaitError as problem:
            result = self._failure(problem.diagnostics)
        except Exception as problem:
            result = self._failure([internal_error(problem, self.session.output.emit)])
        finished = time()
        if self.compiled:
            result.compiled_code = result.compiled_code or self.compiled.code
            result.compiled_path = self.session.output_path("compiled", self.node)
        result.timing = [
            Timing("compile", self._started, self._compiled_at),
            Timing("execute", self._compiled_at, finished),
        ]
        result.execution_time = finished - self._started
        result.thread_id = threading.current_thread().name
        return result

    def _failure(self, diagnostics: list[Diagnostic]) -> NodeResult:
        place = self.place if self.place.path else None
        placed = [structs.replace(found, place=found.place or place) for found in diagnostics]
        status = "runtime error" if self.node.resource_type == "source" else "error"
        result = self.result(status, diagnostics=placed)
        result.message = "\n".join([result.heading, *map(str, placed)])
        return result

    def _record_relations(self, name: str, returned: Any) -> None:
        relations = returned.get("relations") if isinstance(returned, dict) else None
        if not isinstance(relations, list) or not all(isinstance(relation, Relation) for relation in relations):
            message = f"The materialization `{name}` did not return the relations that it built."
            raise error("materialization", message, self.place, "End it with {{ return({'relations': [this]}) }}.")
        for relation in relations:
            self.session.access.relations.add(relation)


Runner = Callable[[Task], NodeResult]


def has_relation(node: Node, flags: Flags) -> bool:
    """Whether running the node creates something in its schema."""
    if node.resource_type == "test":
        stores = node.config.get("store_failures")
        return flags.store_failures if stores is None else bool(stores)
    return node.resource_type in (*REFERABLE, "function") and not node.is_ephemeral


def internal_error(problem: BaseException, listener: Callable[[object], None]) -> Diagnostic:
    """For an exception that nothing expected. The trace goes to the debug log, and a short message to the user."""
    import traceback

    listener(Message("".join(traceback.format_exception(problem)), "debug"))
    if isinstance(problem, UnicodeEncodeError) and problem.encoding == "utf-8":
        return half_a_character(problem)
    hint = "This is a fault in Plait. Please report it, with the trace from logs/dbt.log."
    return Diagnostic("internal", f"{type(problem).__name__}: {problem}", hint=hint)

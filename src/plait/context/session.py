"""What all the templates of one invocation share."""

import copy
import threading
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from msgspec import Struct, structs

from plait.context.events import Level
from plait.context.names.node_object import node_fields
from plait.context.output import OutputSink, sql_path
from plait.context.var_copies import VarCopies
from plait.diagnostics import Diagnostic, PlaitError
from plait.manifest.artifact import CompiledFields, sections_of
from plait.manifest.lookup import Lookup
from plait.manifest.nodes import DocBlock, Manifest, Node
from plait.project.flags import Flags
from plait.project.load import LoadedProject
from plait.project.strictness import is_allowed
from plait.templating.registry import Registry
from plait.warehouses.context import SharedSteps
from plait.warehouses.relation import Relation

if TYPE_CHECKING:
    from plait.context.queries.access import Access


T = TypeVar("T")


class ParsedProject(Struct, frozen=True):
    """What a parse gives. While files are still being read, the manifest and the lookup are empty."""

    registry: Registry
    docs: dict[str, list[DocBlock]]  # By name.
    manifest: Manifest
    lookup: Lookup


class EphemeralCompiler(Protocol):
    def ephemeral_query(self, relation: Relation) -> str | None:
        """The whole query of an ephemeral model's relation."""


class Session:
    """A command gives it a compiler, a selection and the steps of a build. `with_overrides` derives other changes."""

    # Those of `parsed`, which a session lacks until the parser has derived one that has it.
    registry: Registry
    docs: dict[str, list[DocBlock]]
    manifest: Manifest
    lookup: Lookup

    def __init__(self, project: LoadedProject, flags: Flags, output: OutputSink) -> None:
        self._use_project(project)
        self.flags = flags
        self.output = output
        self.read_only = flags.only_reads
        self.invocation_id = project.start.invocation_id
        self.started_at = project.start.time
        self.selected: Collection[str] = ()  # Unique ids.
        self.deferred: Mapping[str, Node] = {}
        self.compiler: EphemeralCompiler | None = None
        self.shared_steps: SharedSteps[Any] | None = None  # For a `Context`.
        self.var_copies = VarCopies()
        self._access = _LazyAccess(project, output)
        self._graph = _Graph()
        self._made: dict[object, Any] = {}
        self._making = threading.Lock()

    def _use_project(self, project: LoadedProject) -> None:
        self.project, self.target = project, project.target
        self.engine, self.dialect = project.engine, project.engine.dialect

    def with_overrides(
        self,
        *,
        project: LoadedProject | None = None,
        parsed: ParsedProject | None = None,
        flags: Flags | None = None,
        output: OutputSink | None = None,
        access: "Access | None" = None,
        deferred: Mapping[str, Node] | None = None,
        compiler: EphemeralCompiler | None = None,
        read_only: bool | None = None,
    ) -> "Session":
        """It shares the rest with this one, connections included. Whoever gives an `access` closes it."""
        other = copy.copy(self)
        other.flags, other.output = flags or self.flags, output or self.output
        other.compiler = compiler or self.compiler
        other.deferred = self.deferred if deferred is None else deferred
        other.read_only = self.read_only if read_only is None else read_only
        if project:
            other._use_project(project)
        if parsed:
            other.registry, other.docs, other.manifest, other.lookup = structs.astuple(parsed)
            if parsed.manifest is not getattr(self, "manifest", None):
                other._graph, other._made = _Graph(), {}
        if access:
            other._access = _LazyAccess(other.project, other.output, access)
        return other

    @property
    def parsed(self) -> ParsedProject:
        return ParsedProject(self.registry, self.docs, self.manifest, self.lookup)

    def begin(self, selected: Collection[str]) -> None:
        """Say which nodes the command is about to run."""
        self.selected = selected

    def attach(self, compiler: EphemeralCompiler) -> None:
        self.compiler = compiler

    def ephemeral_query(self, relation: Relation) -> str | None:
        return self.compiler.ephemeral_query(relation) if self.compiler else None

    @property
    def access(self) -> "Access":
        return self._access.made or self._access.make()

    def once(self, make: Callable[["Session"], T]) -> T:
        """What `make` gives for this invocation, shared by all of its threads."""
        with self._making:
            if make not in self._made:
                self._made[make] = make(self)
            made: T = self._made[make]
        return made

    def close(self) -> None:
        if self._access.made:
            self._access.made.close()

    @property
    def graph(self) -> dict[str, Any]:
        """One mutable dict for the whole invocation: some packages keep their caches in it."""
        return self._graph.of(self)

    @property
    def graph_was_read(self) -> bool:
        return self._graph.fields is not None

    def fields_of(self, node: Node, compiled: CompiledFields | None = None) -> dict[str, Any]:
        return node_fields(node, self.started_at, self.deferred, compiled)

    def note_compiled(self, node: Node, compiled: CompiledFields) -> None:
        self._graph.unseen[node.unique_id] = compiled

    def relation_of(self, node: Node, **rendering: Any) -> Relation:
        """`rendering` holds the options of `Engine.relation_of`."""
        return self.engine.relation_of(self.project, node, **rendering)

    def source_relation(self, source: Node, **rendering: Any) -> Relation:
        """What a query reads a source from, which may be a file."""
        relation, adapt = self.relation_of(source, **rendering), self.engine.source_relation
        return adapt(source, relation) if adapt else relation

    def log(self, text: str, level: Level = "info") -> None:
        self.output.log(text, level)

    def warn(self, diagnostic: Diagnostic) -> None:
        self.output.warn(diagnostic)

    def allows(self, code: str) -> bool:
        return is_allowed(code, self.flags, self.project.flags)

    def stop(self, diagnostic: Diagnostic) -> None:
        """Refuse to go on where dbt would risk a wrong result, unless the user has allowed this code."""
        if not self.allows(diagnostic.code):
            hint = f"{diagnostic.hint}\nIf you mean it, pass --allow {diagnostic.code}.".lstrip()
            raise PlaitError(structs.replace(diagnostic, hint=hint, severity="error"))

    def output_path(self, folder: str, node: Node) -> str:
        return sql_path(self.project.target_path, folder, node)


class _LazyAccess:
    """A parse imports nothing that runs SQL."""

    def __init__(self, project: LoadedProject, output: OutputSink, made: "Access | None" = None) -> None:
        self.made = made
        self._project, self._output = project, output
        self._lock = threading.Lock()

    def make(self) -> "Access":
        from plait.context.queries.access import Access

        with self._lock:
            self.made = self.made or Access(self._project, self._output)
        return self.made


class _Graph:
    """The `graph` of templates, which is made when one first reads it."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] | None = None
        self.unseen: dict[str, CompiledFields] = {}  # Compiled since it was last read.
        self._lock = threading.Lock()

    def of(self, session: Session) -> dict[str, Any]:
        with self._lock:
            graph = self.fields = self.fields or {
                section: {node.unique_id: session.fields_of(node) for node in nodes}
                for section, nodes in sections_of(session.manifest).items()
            }
            while self.unseen:
                key, compiled = self.unseen.popitem()
                if key in graph["nodes"]:  # Replaced, because another thread may be reading the old entry.
                    graph["nodes"][key] = graph["nodes"][key] | compiled.artifact_fields()
        return graph

"""The names that a template sees. Each is made on first use, so a node pays only for what it reads."""

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from plait.context.names.node_object import NodeObject
from plait.context.names.packages import package_macros, remedy_for_package
from plait.context.places import place_of, place_of_config, place_of_text
from plait.context.queries.query_comment import QueryComment, query_comment
from plait.context.session import Session
from plait.diagnostics import Place, did_you_mean, error
from plait.manifest.artifact import CompiledFields
from plait.manifest.nodes import Node
from plait.project.names import PLAIN_NAMES
from plait.templating.guards import limits
from plait.templating.macros import Macro
from plait.templating.namespace import BoundMacro, Namespace
from plait.templating.rendering import render, render_returning
from plait.templating.source import Source
from plait.templating.syntax.scanner import has_jinja
from plait.warehouses.column import Column
from plait.warehouses.context import SharedSteps
from plait.warehouses.relation import Relation

if TYPE_CHECKING:
    from plait.warehouses.materializer import Materializer

# The steps of a `Materializer` that are also macros, as `plait_NAME`, which a project or an engine can replace.
MACRO_STEPS = (
    *("replaces_in_place", "swap_at_once", "change_column_type", "stage_increment", "drop_staged"),
    *("columns_of_both", "all_rows", "merges_on_key", "guard_rows"),
)


class NodeState(Struct, gc=False):
    """What is kept for a node out of its template's sight. The contexts of the adapter's macros share it."""

    compiled: CompiledFields | None = None
    previous: dict[str, Any] | None = None  # Under `retry`, its entry in the earlier results.
    doc_blocks: tuple[str, ...] = ()  # The unique ids that `doc()` has given.
    checked_names: frozenset[str] = frozenset()  # Undefined names in conditions that were found harmless.
    # The columns of a staged relation and its table, by their two names, until one is altered.
    described: dict[tuple[str, str], tuple[list[Column], list[Column]]] | None = None


class Context(Namespace):
    """Macro scope is dynamic: a macro sees the context of whichever node called it.

    `execute` is false while parsing. Without a node it serves operations, YAML values and adapter methods.
    """

    __slots__ = (
        *("_materializer", "batch", "config_calls", "direct_macros", "ephemerals", "execute", "fixtures", "node"),
        *("package", "reading_yaml", "seen", "session", "state", "stored"),
    )

    def __init__(
        self,
        session: Session,
        node: Node | None = None,
        package: str | None = None,
        *,
        execute: bool = True,
        seen: set[str] | None = None,
    ) -> None:
        super().__init__(session.registry.builder)
        self.session = session
        self.node = node
        self.package = package or (node.package_name if node else session.project.root.name)
        self.execute = execute
        self.reading_yaml = False
        self.seen = set() if seen is None else seen  # All that was read: macro names, "var:...", "env:..." and so on.
        self.config_calls: list[dict[str, Any]] = []
        self.direct_macros: dict[Macro, None] = {}
        self.ephemerals: dict[str, Node] = {}
        self.stored: dict[str, Any] = {}
        self.state = NodeState()
        self._materializer: Materializer | None = None
        self.fixtures: dict[str, Relation] | None = None  # In a unit test, by each input's unique id.
        self.batch: tuple[datetime, datetime] | None = None  # A microbatch's window.

    def __missing__(self, name: str) -> Any:
        registry = self.session.registry
        if macro := registry.find(name, self.package, self.seen):
            value: Any = BoundMacro(macro, self)
        elif name not in registry.packages and (name in registry.context_names or name in PLAIN_NAMES):
            value = self.builtin(name)
        elif macro := registry.builtin_for_prefixed(name):
            value = BoundMacro(macro, self)
        elif self.calls and self.calls[-1].name == name and name not in registry.packages:
            return BoundMacro(self.calls[-1], self)  # A package's macro may call itself without its prefix.
        elif macro := self._of_a_tests_package(name):
            return BoundMacro(macro, self)
        else:
            value = package_macros(self.session, self, self.seen, name)
        self[name] = value
        return value

    def _of_a_tests_package(self, name: str) -> Macro | None:
        """While dbt parses a generic test, each macro that the test can reach answers to its bare name."""
        registry = self.session.registry
        if self.execute or not (self.calls and self.node and self.node.generic_test) or name in registry.packages:
            return None
        found = registry.by_name.get(name, [])
        return next((macro for macro in found if macro.package == self.calls[-1].package), next(iter(found), None))

    def builtin(self, name: str) -> Any:
        """A name of the context itself, even if a macro has taken it."""
        return PLAIN_NAMES[name] if name in PLAIN_NAMES else self.session.registry.context_names[name](self)

    def names(self) -> list[str]:
        registry = self.session.registry
        own = [*registry.packages.get(self.package, ()), *registry.packages.get(registry.root, ())]
        packages = [*registry.packages, *registry.libraries, "dbt"]
        return list(dict.fromkeys([*self, *own, *packages, *registry.builtins, *registry.context_names, *PLAIN_NAMES]))

    @property
    def subject(self) -> str:
        return self.node.unique_id if self.node else "master"

    def for_package(self, package: str) -> "Context":
        """A fresh context with no node, which shares this one's record of what was read."""
        other = Context(self.session, None, package, execute=self.execute, seen=self.seen)
        other.builder, other.state = self.builder, self.state
        return other

    def for_node(self, node: Node) -> "Context":
        return Context(self.session, node)

    def place_of(self, config_key: str = "") -> Place:
        """Where the node is defined, or where one of its config keys is set."""
        project, node = self.session.project, self.node
        assert node is not None, "only a node has a place"
        return place_of_config(project, node, config_key) if config_key else place_of(project, node)

    @property
    def materializer(self) -> "Materializer":
        """The engine's steps of a build."""
        if self._materializer is None:
            made: Materializer = self.session.engine.load(self.session.engine.materializer)(self)
            for step in MACRO_STEPS:
                macro = self.session.registry.dispatch(f"plait_{step}", "dbt", self.package, self.seen)
                if macro.function is None or f"plait_{step}" in self.session.registry.by_name:
                    setattr(made, step, self[f"plait_{step}"])
            self._materializer = made
        return self._materializer

    @property
    def shared_steps(self) -> "SharedSteps[Context]":
        if self.session.shared_steps is None:
            raise error("unsupported", "This can be done only by a command that builds, such as `run`.")
        return self.session.shared_steps

    def bind(self, macro: Macro) -> BoundMacro:
        return BoundMacro(macro, self)

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        try:
            macro = self[name]
        except KeyError:
            hint = did_you_mean(name, self.names())
            raise error("undefined-name", f"There is no macro called `{name}`.", hint=hint) from None
        return macro(*args, **kwargs)

    def call_adapter_macro(self, name: str, /, **kwargs: Any) -> Any:
        macro = self.session.registry.for_adapter(name, self.seen)
        if macro is None:
            raise error("undefined-name", f"There is no macro called `{name}`.")
        fresh = self.for_package(self.session.project.root.name if macro.is_builtin else macro.package)
        return fresh.bind(macro)(**kwargs)

    def dispatch(self, name: str, namespace: str | None = None) -> BoundMacro:
        return BoundMacro(self.session.registry.dispatch(name, namespace, self.package, self.seen), self)

    def overridden(self, *names: str) -> bool:
        registry = self.session.registry
        return any(registry.overridden(name, self.package, self.seen) for name in names)

    def source(self, text: str) -> Source:
        """For a hook, a var's value or other text that has no file of its own."""
        return Source(text, locate=lambda: place_of_text(self.session.project, self.node, text))

    def render(self, text: str, *, absorbing: bool = False) -> str:
        return render(self.source(text), self, absorbing=absorbing) if has_jinja(text) else text

    def write(self, sql: str) -> str:
        if self.node is not None:
            self.session.output.write(self.session.output_path("run", self.node), sql)
        return ""

    def query_comment(self) -> QueryComment:
        def rendered(source: Source) -> str:
            helper = self.for_package(self.session.project.root.name)
            node = self.node and NodeObject(self.session.fields_of(self.node, self.state.compiled))
            helper.update(node=node, connection_name=self.subject)
            return str(render_returning(source, helper))

        return query_comment(self.session.project, self.node, rendered)

    def seconds_allowed(self) -> float:
        if self.session.allows("template-limit"):
            return float("inf")
        root = self.session.project.root.name
        in_package = any(not macro.is_builtin and macro.package != root for macro in self.calls)
        return limits.PACKAGE_SECONDS if self.execute and in_package else limits.MAX_SECONDS

    def called_directly(self, macro: Macro) -> None:
        self.direct_macros[macro] = None

    def show(self, text: str) -> None:
        self.session.log(text, "print")

    def remedy_for_missing(self, name: str, local_names: Iterable[str]) -> str:
        session = self.session
        owners = [macro.package for macro in session.registry.by_name.get(name, [])]
        if owners:
            return f"A package's macros need its name in front: `{owners[0]}.{name}`."
        if name in session.project.vars_for(self.package) or name in session.project.root.unindented_vars:
            return f"To read the var of that name, write `var('{name}')`."
        return remedy_for_package(name) or did_you_mean(name, [*local_names, *self.names()])

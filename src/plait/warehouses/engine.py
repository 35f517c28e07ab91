"""What Plait needs from a warehouse. An engine is a module that defines `ENGINE`."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module
from typing import Any, NoReturn, Protocol

from msgspec import Struct

from plait.diagnostics import error
from plait.manifest.details import SourceTable
from plait.manifest.nodes import MacroDefinition, Node
from plait.warehouses.context import EngineContext
from plait.warehouses.dialect import Dialect, RecordingKeywords
from plait.warehouses.project import Project
from plait.warehouses.relation import EventTimeFilter, Relation, make_relation
from plait.warehouses.results import Result, WarehouseError

__all__ = ["Connection", "Dialect", "Engine", "Result", "Warehouse", "WarehouseError", "methods_in"]


class Connection(Protocol):
    """One thread's line to the warehouse. It commits each statement unless `begin` was called.

    Subclass this to inherit the optional methods, which follow `close`.
    """

    native: Any  # The client library's own connection, for bulk loads and Python models.
    # Whether it adds the query comment, reports what it sends and keeps track of its transaction. `begin` then only
    # says that the next statement wants one, and `commit` and `rollback` are called whether or not one is open.
    manages_statements: bool = False

    def execute(
        self, sql: str, bindings: Sequence[Any] | None = None, *, fetch: bool = False, limit: int | None = None
    ) -> Result:
        """Run one or more statements, and give the last one's result."""

    def cancel(self) -> None:
        """Stop the running statement. Called from another thread."""

    def errors(self, sql: str) -> AbstractContextManager[None]:
        """Turn the client's exceptions into `WarehouseError`, around a use of `native`."""

    def close(self) -> None: ...

    def begin(self) -> None:
        """Needed, like `commit` and `rollback`, unless the dialect has no `transactions`."""
        return

    def commit(self) -> None:
        return

    def rollback(self) -> None:
        return

    def describe(self, query: str) -> list[tuple[str, str]] | None:
        """The names and types of a query's columns, with nothing run or billed. None if the engine cannot tell.

        A refusal has its `kind`. With `no-function`, a `name` says that no arguments would do.
        """
        return None

    def left_transaction(self) -> bool:
        """Whether the user's own SQL has ended the transaction that `begin` opened."""
        return False

    def work_for(self, context: EngineContext) -> None:
        """Called before `start_node`, with the context that the statements will be sent for."""
        return

    def start_node(self, node: Node | None) -> None:
        """Called before a node's first statement, for settings such as a query tag."""
        return

    def reset(self) -> bool:
        """Forget a node's settings and temporary objects, or return false to be closed and replaced."""
        return True

    def is_stale(self) -> bool:
        """Whether, between two nodes, it has been idle so long that it should be replaced."""
        return False

    def lock(self, name: str, wait: bool) -> bool:
        """Take a lock that other invocations respect, until `unlock` or `close`. False if it is taken."""
        return True

    def unlock(self, name: str) -> None:
        return


class Warehouse(Protocol):
    """An opened target, for one invocation."""

    def connect(self) -> Connection: ...

    def close(self) -> None:
        """After each connection has been closed."""
        return


def _not_given(output: dict[str, Any], project_folder: str) -> NoReturn:
    raise error("engine", f"The engine `{output['type']}` needs `describe_target` and `open`, or a parent.")


class Engine(Struct, frozen=True, kw_only=True, metaclass=RecordingKeywords):
    """Importing an engine must be cheap, because every parse does it: the client library loads in `open`.

    What it leaves out comes from its dialect's first parent.
    """

    dialect: Dialect
    stated: frozenset[str] = frozenset()
    macro_folder: str = ""
    inherited_folders: tuple[str, ...] = ()  # Read before `macro_folder`. A later macro replaces an earlier one.
    macros: tuple[MacroDefinition, ...] = ()  # Read already. They replace those of the folders.
    origin: str = ""  # The package and version of an engine that is not Plait's own, for `debug`.
    reads_catalogs: bool = False  # Whether catalogs.yml has an effect.
    stamp: str = ""  # Changes with whatever else of the engine a parse depends on.
    # A profile's rendered output and the project's folder, to the secret-free keys of `target`.
    describe_target: Callable[[dict[str, Any], str], dict[str, Any]] = _not_given
    open: Callable[[dict[str, Any], str], Warehouse] = _not_given
    # For an embedded engine: an output that opens an empty database, if the target's does not exist or, by the last
    # argument, may not be opened. `check` asks that one instead.
    empty_output: Callable[[dict[str, Any], str, bool], dict[str, Any] | None] | None = None
    materializer: str = "plait.warehouses.materializer:Materializer"  # Imported when a build needs it.
    comparer: str = "plait.warehouses.comparer:Comparer"  # Imported by `plait diff`.
    change_tracker: str = ""  # Likewise, a subclass of `changes.ChangeTracker`. Without one `--reuse` is refused.
    # Functions of `(context, ...)` that add to and replace the `adapter` object's methods, while parsing too.
    adapter_methods: Mapping[str, Callable[..., Any]] = {}
    adapter_attributes: Mapping[
        str, Callable[[EngineContext], Any]
    ] = {}  # Likewise its attributes, such as `Relation`.
    # For an engine with its own cache of the catalog: a context and a name, to the relation if it exists.
    find_relation: Callable[[EngineContext, Relation], Relation | None] | None = None
    loading_module: str = ""  # The module that bulk-loads a seed through `Connection.native`.
    # A source and its plain relation, to what `source()` returns, such as a file to read.
    source_relation: Callable[[Node, Relation], Relation] | None = None

    @property
    def macro_folders(self) -> tuple[str, ...]:
        return tuple(filter(None, (*self.inherited_folders, self.macro_folder)))

    @property
    def plugin_folders(self) -> list[str]:
        """Those of other packages. Plait takes no short cut past their macros, since it cannot know what they do."""
        return [folder for folder in self.macro_folders if not folder.startswith(os.path.dirname(__file__) + os.sep)]

    def load(self, name: str) -> Any:
        """What a field such as `materializer` names, as `module` or `module:attribute`."""
        module, _, attribute = name.partition(":")
        try:
            return getattr(import_module(module), attribute) if attribute else import_module(module)
        except (ImportError, AttributeError) as problem:
            raise error("engine", f"The engine `{self.dialect.name}` cannot load `{name}`: {problem}.") from None

    def relation_of(
        self,
        project: Project,
        node: Node,
        *,
        parsing: bool = False,
        limit: int | None = None,
        event_time_filter: EventTimeFilter | None = None,
    ) -> Relation:
        """While `parsing`, it need only spell the name rightly."""
        if node.is_ephemeral:
            return make_relation(self.dialect, None, None, node.alias, "cte", None, limit, event_time_filter)
        # As in dbt, the project's `quoting` does not reach sources.
        quoting = node.details.quoting if type(node.details) is SourceTable else project.quoting
        names = node.database, node.schema, node.alias
        return make_relation(self.dialect, *names, None, quoting, limit, event_time_filter)

    def config_model(self, model: dict[str, Any]) -> dict[str, Any]:
        """`config.model`, from `model`."""
        return model


def methods_in(module: str, names: str) -> dict[str, Callable[..., Any]]:
    """For `adapter_methods`: functions of a module that is imported when one is first called."""

    def call(name: str, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(import_module(module), name)(*args, **kwargs)

    return {name: partial(call, name) for name in names.split()}

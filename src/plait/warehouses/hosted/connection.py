"""Plait's `Warehouse` and `Connection` over an adapter, which keeps a connection of its own for each thread."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Self

from plait.diagnostics import PlaitError
from plait.manifest.artifact import node_view
from plait.manifest.nodes import Node
from plait.warehouses.context import EngineContext
from plait.warehouses.engine import Connection, Result
from plait.warehouses.hosted import clients
from plait.warehouses.hosted.errors import for_plait
from plait.warehouses.hosted.events import CALL
from plait.warehouses.hosted.host import Host
from plait.warehouses.hosted.nodes import AdapterNode
from plait.warehouses.hosted.settings import Settings, settings_of
from plait.warehouses.hosted.vendors import vendor

SECONDS_TO_CANCEL = 5
PASSWORD_MARK = "__plait_password__"


class HostedWarehouse:
    def __init__(self, output: dict[str, Any], folder: str) -> None:
        self._output, self._folder, self.type = output, folder, output["type"]
        self._host: Host | None = None
        self._lock = threading.RLock()
        self._cancelling: threading.Thread | None = None

    def host(self, context: EngineContext | None) -> Host:
        with self._lock:
            if self._host is None:
                project = context.session.project if context is not None else None
                is_target = project is not None and project.profile.output == self._output
                settings = (
                    settings_of(project) if project and is_target else Settings(self._output, self._folder, project)
                )
                self._host = Host(self._output["type"], settings, context)
            return self._host

    def connect(self) -> "HostedConnection":
        return HostedConnection(self)

    def cancel(self) -> None:
        """An adapter cancels for every thread but the one that asks, and may need a connection there to do it."""
        if self._host is None or (self._cancelling and self._cancelling.is_alive()):
            return
        host = self._host

        def cancel_all() -> None:
            if host.adapter.is_cancelable():
                with host.adapter.connection_named("master"):
                    host.adapter.cancel_open_connections()

        def attempt() -> None:
            with suppress(PlaitError):
                host.call(None, cancel_all)

        self._cancelling = threading.Thread(target=attempt, daemon=True)
        self._cancelling.start()
        self._cancelling.join(SECONDS_TO_CANCEL)  # Later, it could reach the hooks that follow.

    def close(self) -> None:
        host, self._host = self._host, None
        if host is not None:
            host.close()


class HostedConnection(Connection):
    manages_statements = True

    def __init__(self, warehouse: HostedWarehouse) -> None:
        self._warehouse = warehouse
        self.context: EngineContext | None = None
        self._named: AbstractContextManager[None] | None = None
        self._begins = self._is_direct = self._is_between_nodes = False
        self._node: Node | None = None  # The one that the adapter's connection is named for.
        self.client: clients.Client = getattr(clients, vendor(warehouse.type).client)(self)
        self.options: dict[str, Any] = {}  # The adapter's own arguments for the next `execute`.
        self.password = ""  # What PASSWORD_MARK stands for in this node's statements.

    def work_for(self, context: EngineContext) -> None:
        self.context = context

    def start_node(self, node: Node | None) -> None:
        """Only the first node counts. One that follows before `reset` is a part of it, such as an ephemeral parent."""
        context = self.context
        self.host = self._warehouse.host(context)
        self.native = self.host.adapter
        if node is not None and self._is_between_nodes:
            self.reset()
            self.context = context
        if self._named is not None or CALL.is_adapters_own:
            return
        described = node and AdapterNode(node_view(node))
        named = self.native.connection_named(node.unique_id if node else "master", described)
        has_comment = context is not None and "query-comment" in context.session.project.root.settings
        CALL.comment = context.query_comment().text if context is not None and has_comment else None
        try:
            self.host.call(context, named.__enter__)
        finally:
            CALL.comment = None
        self._named, self._node = named, node
        if context is not None and not context.session.read_only and (not node or node.resource_type == "operation"):
            # As in dbt. With psycopg2, this is what makes the statements of hooks and operations last.
            self.host.call(context, self.native.clear_transaction)

    @property
    def handle(self) -> Any:
        """The client library's connection, which the adapter opens at its first use."""
        return self.host.call(self.context, lambda: self.native.connections.get_thread_connection().handle)

    def between_nodes(self) -> Self:
        """If no node has it yet, the next one gets a connection with its own name, comment and compute."""
        self._is_between_nodes = self._node is None
        return self

    @contextmanager
    def directly(self) -> Iterator[None]:
        """Within this, statements pass the adapter by where Plait knows its client, so a refusal undoes nothing."""
        before, self._is_direct = self._is_direct, True
        try:
            yield
        finally:
            self._is_direct = before

    def describe(self, query: str) -> list[tuple[str, str]] | None:
        return self.client.describe(query)

    def execute(
        self, sql: str, bindings: Sequence[Any] | None = None, *, fetch: bool = False, limit: int | None = None
    ) -> Result:
        begins, options = self._begins, self.options
        self._begins, self.options = False, {}

        def send() -> Result:
            whole = sql.replace(PASSWORD_MARK, self.password) if self.password else sql
            if self.context is None:  # Only `debug` has none, and the adapter knows a query for that.
                self.native.debug_query()
                return Result()
            if bindings is not None:
                self.native.add_query(whole, begins, bindings)
                return Result()
            if self._is_direct and not begins and (result := self.client.execute(sql)):
                return result
            return _result(*self.native.execute(whole, auto_begin=begins, fetch=fetch, limit=limit, **options))

        try:
            return self.host.send(self.context, sql, send)
        except PlaitError:
            if begins or not self._is_direct:
                self._leave_failed_transaction()
            raise
        finally:
            if not CALL.sent and self.context is not None:  # This adapter does not say what it sends.
                self.context.session.access.report(self.context, sql)

    def _leave_failed_transaction(self) -> None:
        """psycopg2 opens transactions that the adapter knows nothing of, and refuses all else once one has failed."""
        connection = self.native.connections.get_if_exists()
        if self.host.type == "postgres" and connection and connection.state == "open":
            with suppress(Exception):  # The connection itself may be what failed.
                connection.handle.rollback()

    def begin(self) -> None:
        self._begins = True

    def commit(self) -> None:
        if self.has_transaction():
            self.host.send(self.context, "commit", self.native.commit_if_has_connection)

    def rollback(self) -> None:
        if self.has_transaction():
            self.host.send(self.context, "rollback", self.native.connections.rollback_if_open)

    def has_transaction(self) -> bool:
        is_mine = self._named is not None or CALL.is_adapters_own
        connection = is_mine and self.native.connections.get_if_exists()
        return bool(connection and connection.transaction_open)

    def cancel(self) -> None:
        if self._named is not None:
            self._warehouse.cancel()

    @contextmanager
    def errors(self, sql: str) -> Iterator[None]:
        try:
            yield
        except Exception as problem:
            raise for_plait(problem, self.host.type, sql) from None

    def reset(self) -> bool:
        """The adapter decides whether its connection serves the next node too."""
        named, self._named, self._begins, self.password = self._named, None, False, ""
        self._is_between_nodes = False
        if named is not None:
            self.host.send(self.context, "close", lambda: named.__exit__(None, None, None))
        self.context = None
        return True

    def close(self) -> None:
        with suppress(PlaitError):
            self.reset()


def _result(response: Any, table: Any) -> Result:
    fields = response.to_dict(omit_none=True) if hasattr(response, "to_dict") else {}
    fields.pop("_message", None)
    return Result(
        columns=[
            (name, type(kind).__name__.lower())
            for name, kind in zip(table.column_names, table.column_types, strict=True)
        ],
        rows=[row.values() for row in table.rows],
        table=table,
        message=str(response),
        code=fields.pop("code", None),
        rows_affected=fields.pop("rows_affected", None),
        extras=fields,
    )


def directly(context: EngineContext) -> AbstractContextManager[None]:
    """Around a step of Plait's own materializations, which may go on after a query is refused."""
    return connection_of(context).directly()


def connection_of(context: EngineContext) -> HostedConnection:
    connection = context.session.access.connection(context)
    assert isinstance(connection, HostedConnection)
    return connection

"""The one way to the warehouse: a connection for each thread, its transaction, and the relation cache."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, TypeVar

from plait.context.events import Statement
from plait.context.output import OutputSink
from plait.context.queries.ctes import with_missing_ctes
from plait.context.queries.relation_cache import RelationCache, SchemaKey
from plait.context.queries.tables import plain_rows
from plait.diagnostics import error, warning
from plait.project.load import LoadedProject
from plait.warehouses.column import Column
from plait.warehouses.context import EngineContext
from plait.warehouses.engine import Connection, Result, Warehouse, WarehouseError
from plait.warehouses.relation import EPHEMERAL_PREFIX, EVERY_PART, Relation, RelationType, make_relation
from plait.warehouses.statements import split_statements, writes_lasting

Value = TypeVar("Value")
Tape = list[Any]  # What the warehouse answered, in order.
Responder = Callable[[str], Result | None]  # Gives the result for a statement, or None to have it sent.
_RELATION_TYPES = frozenset(map(str, RelationType))


class _ThreadState(threading.local):
    connection: Connection | None = None
    in_use = False  # Whether the current node has used the connection.
    owner: EngineContext | None = None  # The latest context that had a node. An adapter macro's own has none.
    started_for: object = None  # The node whose settings the connection has.
    has_sent = False  # Whether the current node has sent a statement.
    is_shielded = False
    in_transaction = False
    temporary: set[str] | None = None  # The temporary tables that a read-only session has seen made.
    tape: Tape | None = None
    replay: Iterator[Any] | None = None
    responder: Responder | None = None
    rewrite: Callable[[str], str] | None = None


class Access:
    """Nothing is opened until a statement needs it."""

    def __init__(self, project: LoadedProject, output: OutputSink) -> None:
        self._project = project
        self._output = output
        self._dialect = project.engine.dialect
        self._warehouse: Warehouse | None = None
        self._connections: set[Connection] = set()
        self._shielded: set[Connection] = set()
        self._thread = _ThreadState()
        self._opening = threading.Lock()
        self._listing: dict[SchemaKey, threading.RLock] = {}
        self._cancelled = False
        self.relations = RelationCache(self._dialect)
        # By relation, for a run that only compiles. Even there, a statement such as `attach` can change them.
        self.known_columns: dict[str, Any] = {}

    # Statements

    def execute(
        self,
        context: EngineContext,
        sql: str,
        *,
        auto_begin: bool = False,
        fetch: bool = False,
        limit: int | None = None,
        bindings: Sequence[Any] | None = None,
    ) -> Result:
        thread = self._thread
        if thread.replay is not None:
            # Past the end of the tape, only the responder can answer.
            result: Result = next(thread.replay, None) or (thread.responder and thread.responder(sql)) or Result()
            return result
        canned = thread.responder(sql) if thread.responder else None
        result = canned or self._send(context, sql, auto_begin, fetch, limit, bindings)
        if thread.tape is not None:
            thread.tape.append(result)
        return result

    def _send(
        self,
        context: EngineContext,
        sql: str,
        begin: bool,
        fetch: bool,
        limit: int | None,
        bindings: Sequence[Any] | None,
    ) -> Result:
        if EPHEMERAL_PREFIX in sql:
            # Rendering the ephemeral model may query too, and those answers are no part of this node's tape.
            with self._setting("tape", None):
                sql = with_missing_ctes(sql, self._dialect, context.session.ephemeral_query)
        sql = self._dialect.accepted(self._thread.rewrite(sql) if self._thread.rewrite else sql)
        if context.session.read_only and not (sql := self._without_writes(context, sql)):
            return Result(message="SKIPPED")
        connection = self.connection(context, begin=begin)
        sent, lead = sql, 0
        if not connection.manages_statements:
            if not bindings:  # A `%` in the comment would be read as a placeholder.
                sent, lead = self.owner(context).query_comment().added_to(sql)
            self.report(context, sent)
        self._thread.has_sent = True
        try:
            result = connection.execute(sent, bindings, fetch=fetch, limit=limit)
        except WarehouseError as problem:
            problem.sql = sql
            if problem.position is not None:
                problem.position = max(0, min(problem.position - lead, len(sql)))
            raise
        finally:
            context.restart_clock()
        if result.note:
            context.session.log(result.note, "info")
        return result

    def _without_writes(self, context: EngineContext, sql: str) -> str:
        thread = self._thread
        temporary = thread.temporary = thread.temporary or set()
        statements = split_statements(sql, self._dialect)
        kept = []
        for statement in statements:
            if statement.words[0] not in ("select", "with", "(", "describe", "show"):
                self.known_columns = {}
            if not writes_lasting(statement, temporary):
                kept.append(statement.text)
                continue
            excerpt = " ".join(statement.text.split())
            message = f"Skipped a statement that writes, as this command only reads: {excerpt[:100]}"
            hint = "It runs under `run` and `build`. A hook or `run-operation` is the usual place for it."
            context.session.warn(warning("write-skipped", message, hint=hint))
        return sql if len(kept) == len(statements) else "\n;".join(kept)

    def report(self, context: EngineContext, sql: str) -> None:
        """Tell the log of a statement that is about to be sent."""
        node = self.owner(context).node
        self._output.emit(Statement(sql, node.unique_id if node else ""))

    def owner(self, context: EngineContext) -> EngineContext:
        """The context of the node for which this thread is working. Any context that has a node becomes that."""
        if context.node is not None:
            self._thread.owner = context
        return self._thread.owner or context

    # Connections and transactions

    def connection(self, context: EngineContext, begin: bool = False) -> Connection:
        """This thread's connection, with a transaction open if `begin`."""
        if self._cancelled and not self._thread.is_shielded:
            raise error("cancelled", "Cancelled before this statement was sent.")
        if not context.session.flags.introspect:
            message = "This needs to query the warehouse, and --no-introspect forbids that."
            raise error("no-introspect", message, hint="Leave the option out, or exclude this node.")
        thread, owner = self._thread, self.owner(context)
        if not thread.in_use and thread.connection and thread.connection.is_stale():
            self._discard(thread.connection)
        connection = thread.connection or self._connect()
        if not thread.in_use or thread.started_for is not owner.node:
            thread.in_use, thread.started_for = True, owner.node
            connection.work_for(owner)
            connection.start_node(owner.node)
        if begin and connection.manages_statements:
            connection.begin()
        elif begin and self._dialect.transactions and (not thread.in_transaction or connection.left_transaction()):
            self.report(context, "begin")
            connection.begin()
            thread.in_transaction = True
            self.relations.begin()
        return connection

    def _connect(self) -> Connection:
        with self._opening:
            if self._warehouse is None:
                project = self._project
                self._warehouse = project.engine.open(project.profile.output, project.root_dir)
        connection = self._thread.connection = self._warehouse.connect()
        self._connections.add(connection)
        return connection

    @property
    def in_transaction(self) -> bool:
        return self._thread.in_transaction

    def begin(self, context: EngineContext) -> None:
        if self._thread.replay is None:
            self.connection(context, begin=True)

    def commit(self) -> None:
        thread = self._thread
        if thread.connection is None or thread.replay is not None:
            return
        if thread.connection.manages_statements:
            thread.connection.commit()
        elif thread.in_transaction:
            self._output.emit(Statement("commit"))
            thread.connection.commit()
            thread.in_transaction = False
            self.relations.commit()

    def rollback(self) -> None:
        thread = self._thread
        if thread.connection is None:
            return
        if thread.connection.manages_statements:
            thread.connection.rollback()
        elif thread.in_transaction:
            thread.in_transaction = False
            self.relations.rollback()
            self._output.emit(Statement("rollback"))
            thread.connection.rollback()

    def release(self) -> None:
        """End a node on this thread. What it left uncommitted is lost, and its settings go no further."""
        thread = self._thread
        connection, thread.owner = thread.connection, None
        if connection is None or not thread.in_use:
            return
        thread.in_use, thread.has_sent, thread.temporary = False, False, None
        reusable = False
        # A connection that has broken is replaced.
        with suppress(WarehouseError):
            self.rollback()
            reusable = connection.reset()
        if not reusable:
            self._discard(connection)

    def _discard(self, connection: Connection) -> None:
        self._thread.connection = None
        self._connections.discard(connection)
        connection.close()

    def cancel(self) -> None:
        """Stop every running statement, and refuse new ones until `resume`."""
        self._cancelled = True
        for connection in self._connections - self._shielded:
            connection.cancel()

    @contextmanager
    def uninterrupted(self, context: EngineContext) -> Iterator[None]:
        """For a few quick statements that must all run or none, where there is no transaction."""
        connection = self.connection(context)
        self._shielded.add(connection)
        try:
            with self._setting("is_shielded", True):
                yield
        finally:
            self._shielded.discard(connection)

    def resume(self) -> None:
        self._cancelled = False

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()
        self._thread = _ThreadState()
        warehouse, self._warehouse = self._warehouse, None
        if warehouse is not None:
            warehouse.close()

    @contextmanager
    def locked(self, context: EngineContext, relation: Relation, *, recheck: bool = True) -> Iterator[None]:
        """Keep other invocations from building this relation, or making this schema. Waits for its turn.

        The cache then learns whether the relation exists by now: always with `recheck`, and otherwise after a wait.
        """
        if not self._dialect.locks:
            yield
            return
        connection = self.connection(context)
        name = ".".join((self.relations.schema_key(relation)[1], relation.identifier or "")).lower()
        if not connection.lock(name, wait=False):
            context.session.log(f"Waiting for another run, which is building {relation.render()}.", "info")
            connection.lock(name, wait=True)
            recheck = True
        try:
            if relation.identifier and recheck:
                if found := self._find_afresh(context, relation):
                    self.relations.add(found)
                else:
                    self.relations.drop(relation)
            yield
        finally:
            with suppress(WarehouseError):
                self.rollback()
                connection.unlock(name)

    # The catalog

    def prepare(
        self,
        context: EngineContext,
        schemas_to_create: Iterable[tuple[str | None, str | None]],
        schemas_to_list: Iterable[tuple[str | None, str | None]],
    ) -> None:
        """Make the schemas that are missing, and fill the cache."""
        existing: dict[str | None, set[tuple[str, str]]] = {}
        for database, name in sorted(schemas_to_create, key=str):
            schema = self.relation(database, name)
            if database not in existing:
                rows = plain_rows(context.call_adapter_macro("list_schemas", database=database))
                names = (schema.replace(schema=row[0], quote_policy=EVERY_PART) for row in rows)
                existing[database] = set(map(self.relations.schema_key, names))
            if self.relations.schema_key(schema) not in existing[database]:
                with self.locked(context, schema):
                    context.call_adapter_macro("create_schema", relation=schema.without_identifier())
                    self.commit()
                existing[database].add(self.relations.schema_key(schema))
        for database, name in sorted(schemas_to_list, key=str):
            self._ensure_listed(context, self.relation(database, name))
        self.release()

    def relation(self, database: str | None, schema: str | None, identifier: str | None = None) -> Relation:
        """A name, quoted as the project says."""
        return make_relation(self._dialect, database, schema, identifier, quoting=self._project.quoting)

    def find(self, context: EngineContext, relation: Relation) -> Relation | None:
        """The relation of this name, with its type, if it exists."""
        return self.as_one_step(lambda: self._find(context, relation))

    def _find(self, context: EngineContext, relation: Relation) -> Relation | None:
        if find := self._project.engine.find_relation:
            return find(context, relation)
        if not self._dialect.reads_unlisted:
            self._ensure_listed(context, relation)
            return self.relations.get(relation)
        if self.relations.is_listed(relation):
            found = self.relations.get(relation)
            if found or "*" not in str(relation.identifier):  # A listing has no wildcard table.
                return found
        return self._find_afresh(context, relation) if relation.identifier else None

    def expected_columns(self, context: EngineContext, relation: Relation) -> list[Column] | None:
        """While templates are only rehearsed: the columns that a build would find. None if the warehouse is to say."""
        return None

    def find_just_made(self, context: EngineContext, relation: Relation) -> Relation | None:
        """One that the node's own SQL may have made since its schema was listed, where it is cheap to ask."""

        def ask() -> Relation | None:
            may_be_new = self._thread.has_sent and relation.identifier and self.relations.is_listed(relation)
            return self._find_afresh(context, relation) if may_be_new else None

        return self.as_one_step(ask) if self._dialect.reads_unlisted and not context.session.read_only else None

    def _find_afresh(self, context: EngineContext, relation: Relation) -> Relation | None:
        found = self._relations_from(context.call_adapter_macro("find_relation_without_caching", relation=relation))
        return found[0] if found else None

    def list_relations(self, context: EngineContext, schema: Relation) -> list[Relation]:
        self.as_one_step(lambda: self._ensure_listed(context, schema))
        return self.relations.in_schema(schema)

    def _ensure_listed(self, context: EngineContext, relation: Relation) -> None:
        if relation.schema is None or self.relations.is_listed(relation):
            return
        self.owner(context)
        schema = relation.without_identifier()
        # One thread asks while the others wait for its answer.
        with self._listing.setdefault(self.relations.schema_key(schema), threading.RLock()):
            if not self.relations.is_listed(schema):
                listing = context.call_adapter_macro("list_relations_without_caching", schema_relation=schema)
                self.relations.set_listing(schema, self._relations_from(listing))

    def _relations_from(self, listing: Any) -> list[Relation]:
        """From a macro's list of relations, or its rows of database, name, schema and type."""
        if isinstance(listing, list) and all(isinstance(item, Relation) for item in listing):
            return listing
        return [
            self._dialect.relation(database, schema, name, kind if kind in _RELATION_TYPES else "external", EVERY_PART)
            for database, name, schema, kind in plain_rows(listing)
        ]

    # Rendering without the warehouse

    @contextmanager
    def _setting(self, name: str, value: Value) -> Iterator[Value]:
        thread = self._thread
        before = getattr(thread, name)
        setattr(thread, name, value)
        try:
            yield value
        finally:
            setattr(thread, name, before)

    def recording(self) -> AbstractContextManager[Tape]:
        """`with access.recording() as tape` keeps every answer that this thread gets."""
        return self._setting("tape", [])

    @contextmanager
    def replaying(self, tape: Iterable[Any]) -> Iterator[None]:
        """Within this, a second render gets the first one's answers in order, and nothing is sent."""
        with self._setting("replay", iter(tape)), self._setting("responder", None), self._setting("tape", None):
            yield

    def answering(self, responder: Responder) -> AbstractContextManager[object]:
        """Within this, `responder` is asked for each statement's result first."""
        outer = self._thread.responder
        return self._setting("responder", (lambda sql: responder(sql) or outer(sql)) if outer else responder)

    def rewriting(self, rewrite: Callable[[str], str]) -> AbstractContextManager[object]:
        """Within this, each statement is sent as `rewrite` gives it."""
        return self._setting("rewrite", rewrite)

    def as_one_step(self, action: Callable[[], Value]) -> Value | None:
        """Do something that depends on the cache, or changes it. A replay gets its value, and does not repeat it."""
        thread = self._thread
        if thread.replay is not None:
            return next(thread.replay, None)
        with self._setting("tape", None):
            value = action()
        if thread.tape is not None:
            thread.tape.append(value)
        return value

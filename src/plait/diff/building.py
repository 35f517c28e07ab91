"""Where each version reads a node's parents, and building a node in scratch."""

import threading
from collections.abc import Iterator

from msgspec import structs

from plait.compile.compiler import Compiler
from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import PlaitError, error
from plait.diff.comparison import comparer_for
from plait.diff.scratch import Scratch
from plait.diff.versions import Places, Query, Version, seed_settings
from plait.graph.methods import label_of
from plait.manifest.nodes import REFERABLE, Node
from plait.parse.configs.keys import DEFAULTS
from plait.run.materializations.library import add_materializations
from plait.run.task import Task
from plait.warehouses.statements import split_statements, writes_lasting


class Builder:
    """Both versions read an unchanged node from one place. Any other, each builds for itself."""

    def __init__(self, session: Session, old: Version, new: Version, scratch: Scratch, *, as_views: bool) -> None:
        self._old, self._new, self._scratch, self._as_views = old, new, scratch, as_views
        self._deferred, self._favor_state = session.deferred, session.flags.favor_state
        self._copies: dict[tuple[Version, str, bool], Node] = {}  # By version, unique id and whether it was run again.
        self._shared: dict[str, Node] = {}
        self.unchanged: set[str] = set()
        self._locks: dict[object, threading.Lock] = {}
        for version in (old, new):
            add_materializations(version.session)

    def share(self, key: str, *, as_built: bool = False) -> None:
        """The node's rows are the same in both versions. `as_built` has them read from scratch."""
        if as_built and (copy := self._copies.get((self._new, key, False))):
            self._shared[key] = copy
        self.unchanged.add(key)

    def places(self, version: Version, key: str, *, builds: bool = True, again: bool = False) -> Places:
        """Where a node's parents are. With `builds`, those that are nowhere are built, their own parents first."""
        parents = self._inputs(version, key)
        pending = list(parents) if builds else []
        while pending:
            if self._find(version, pending[-1]):
                pending.pop()
            elif missing := [each for each in self._inputs(version, pending[-1]) if not self._find(version, each)]:
                pending += missing
            else:
                self._build_parent(version, pending.pop())
        return {
            parent: (again and parent not in self.unchanged and self._copies.get((version, parent, True)))
            or self._find(version, parent)
            or self._new.nodes.get(parent, version.nodes[parent])
            for parent in parents
        }

    def _inputs(self, version: Version, key: str) -> list[str]:
        """An unchanged ephemeral model is part of the query, so its own parents count instead."""
        found: list[str] = []
        pending, seen = [] if key in version.stored else [key], {key}
        while pending:
            for parent in version.edges.parents[pending.pop()]:
                node = version.nodes[parent]
                if parent not in seen and node.resource_type in REFERABLE:
                    seen.add(parent)
                    is_inlined = self._new.nodes.get(parent, node).is_ephemeral and node.is_ephemeral
                    is_inlined &= parent in self.unchanged and parent not in self._shared
                    (pending if is_inlined else found).append(parent)
        return found

    def _find(self, version: Version, key: str) -> Node | None:
        if key not in self.unchanged:
            return self._copies.get((version, key, False))
        if key not in self._shared and (found := next(self._standing(key), None)):
            self._shared.setdefault(key, found)
        return self._shared.get(key)

    def _standing(self, key: str) -> Iterator[Node]:
        here = [
            node for version in (self._new, self._old) if (node := version.nodes.get(key)) and not node.is_ephemeral
        ]
        there = [self._deferred[key]] if key in self._deferred else []
        for node in there + here if self._favor_state else here + there:
            # A deferred relation is not looked for: if it cannot be read, reading it says why.
            if node in there or self.exists(node):
                yield node

    def exists(self, node: Node) -> bool:
        adapter = Context(self._new.session)["adapter"]
        return not node.is_ephemeral and adapter.get_relation(node.database, node.schema, node.alias) is not None

    def _build_parent(self, version: Version, key: str) -> None:
        node = version.nodes[key]
        if node.resource_type == "snapshot" or node.language != "sql":
            hint = f"Run `plait build --select {node.name}`, or pass --defer."
            raise error(
                "diff", f"It reads {label_of(node)}, which is not built, and which a diff cannot build.", hint=hint
            )
        if key not in self.unchanged:
            self.build(version, key)
            return
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._shared:
                self._shared[key] = self.build(self._new if key in self._new.nodes else version, key)

    def build(self, version: Version, key: str, *, again: bool = False) -> Node:
        """Where the node's rows are then. With `again`, they come from a second run."""
        with self._locks.setdefault((version, key), threading.Lock()):
            if (version, key, again) not in self._copies:
                self._copies[version, key, again] = self._stored(version, key) or self._run(version, key, again)
        return self._copies[version, key, again]

    def _stored(self, version: Version, key: str) -> Node | None:
        node = version.stored.get(key)
        if node and not self.exists(node):
            message = f"The state holds neither seeds nor vars, and what it built of {label_of(node)} is not here."
            raise error("diff", message, hint="Compare with a commit instead, by --base.")
        return node

    def _run(self, version: Version, key: str, again: bool) -> Node:
        node, places = version.nodes[key], self.places(version, key, again=again)
        try:
            if node.resource_type == "seed":
                return self._load(version, node)
            return self.create(version, node, version.query(key, places), as_view=self._as_views)
        except PlaitError as problem:
            side = "old" if version is self._old else "new"
            first, *others = problem.diagnostics
            message = f"In the {side} version of {label_of(node)}: {first.message}"
            raise PlaitError(structs.replace(first, message=message), *others) from None
        finally:
            version.session.access.release()  # What one version has set or made must not reach the other.

    def _load(self, version: Version, node: Node) -> Node:
        session = version.session.with_overrides(read_only=False)
        copy = structs.replace(self._scratch.place(node), config=DEFAULTS["seed"] | seed_settings(node))
        Task(session, Compiler(session), copy).materialize(Context(session, copy))
        session.access.commit()
        return copy

    def create(self, version: Version, node: Node, query: Query, *, as_view: bool = False) -> Node:
        """With none of the node's own config, which may name a location or grant access, but with its contract."""
        session = version.session.with_overrides(read_only=False)
        statements = split_statements(query.sql, session.dialect)
        if len(statements) != 1 or writes_lasting(statements[0], set()):
            raise error("diff", "This is not one query that only reads, so a diff does not run it.")
        comparer = comparer_for(Context(session, node))
        may_write = comparer.may_write(query.sql)  # A view would then write whenever it is read.
        kind = "view" if as_view and not (query.header or query.setup or query.settings or may_write) else "table"
        contract = node.config["contract"] if query.settings else {"enforced": False}
        copy = structs.replace(
            self._scratch.place(node),
            resource_type="model",
            config=DEFAULTS["model"] | {"materialized": kind, "contract": contract, "sql_header": query.header or None},
            columns={name: column | {"constraints": []} for name, column in node.columns.items()},
            extras=node.extras | {"constraints": []},
        )
        context, relation = Context(session, copy), session.relation_of(copy).incorporate(type=kind)
        context["sql"] = context["compiled_code"] = query.sql
        if kind == "view":
            sql = context.call("get_create_view_as_sql", relation, query.sql)
        else:
            sql = context.call("get_create_table_as_sql", False, relation, query.sql)
        # Under the real node, whose config may choose the compute that runs it.
        session.access.execute(Context(session, node), sql, auto_begin=True)
        if may_write and (written := comparer.written_outside(copy.schema or "")):
            session.access.rollback()
            raise error("diff", f"It calls a function that writes to {written[0]}, so a diff has undone it.")
        session.access.commit()
        session.access.relations.add(relation)
        return copy

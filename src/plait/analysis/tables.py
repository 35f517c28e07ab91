"""Which relation a name means, and its columns: from a model's query, a seed, the warehouse, a catalog or YAML."""

import os
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from msgspec import structs

from plait.analysis.cache import FactCache
from plait.analysis.facts import NOT_ASKED, Columns, Facts, Table, TypeSource, Verdict, folded
from plait.analysis.hooks import Hooks
from plait.context.session import Session
from plait.diagnostics import PlaitError
from plait.files.text import read_bytes
from plait.graph.methods import label_of
from plait.manifest.nodes import REFERABLE, Node
from plait.warehouses.column import Column
from plait.warehouses.relation import Relation

Name = tuple[str, ...]
# These store what the query gives, and nothing else.
PLAIN_MATERIALIZATIONS = frozenset(
    {"view", "table", "incremental", "ephemeral", "materialized_view", "dynamic_table", "external"}
)


@lru_cache(maxsize=65536)
def _name(*parts: Any) -> Name:
    return tuple(folded(str(part)) for part in parts if part)


def _is_sure(parts: Name, node: Node) -> bool:
    """Which schema a bare name is in depends on the connection."""
    return len(parts) > 1 or node.is_ephemeral


def _table(key: str, label: str, columns: Columns, gap: str = "", untyped: str = "", is_stored: bool = False) -> Table:
    names, types = zip(*columns, strict=True) if columns else ((), ())
    return Table(key, label, names, gap, types, untyped or gap or f"{label}, whose types are unknown", is_stored)


class Tables:
    def __init__(
        self, session: Session, cache: FactCache, hooks: Hooks, describe: Callable[[Relation], list[Column]]
    ) -> None:
        self.describe = describe  # Asks the warehouse.
        self._hooks = hooks
        self._cache = cache
        self._session = session
        self._rules = session.dialect.name_rules
        self._known: dict[str, Table] = {}
        self._not_yet_built = ""  # A unique id.
        self._stored: dict[str, list[Column]] = {}
        self._by_alias: dict[str, list[tuple[Node, Node]]] = {}
        self._by_name: dict[Name, list[Node]] = {}  # The names that have been looked up.
        for node in session.manifest.of_type(*REFERABLE, "source"):
            self.add_name(node, node)

    def inherit(self, earlier: "Tables", kept: Container[str]) -> None:
        self._known |= {key: table for key, table in earlier._known.items() if key in kept}

    def add(self, table: Table) -> None:
        """What another process has learnt."""
        self._known[table.key] = table

    def add_name(self, node: Node, located: Node) -> None:
        """Let SQL name `node` as it would name `located`, in full or with the target's database or schema left out."""
        cte_name = self._session.dialect.relation.add_ephemeral_prefix
        alias = cte_name(located.alias) if located.is_ephemeral else located.alias
        self._by_alias.setdefault(folded(alias), []).append((node, located))

    def _called(self, name: Name) -> list[Node]:
        if name not in self._by_name:
            alike = self._by_alias.get(name[-1], ()) if name else ()
            self._by_name[name] = [node for node, located in alike if self._lies_in(located, name[:-1])]
        return self._by_name[name]

    def _lies_in(self, node: Node, place: Name) -> bool:
        if node.is_ephemeral:
            return not place
        target, database, schema = self._session.target, _name(node.database), _name(node.schema)
        is_at_home = database in ((), _name(target.get("database")))
        return place == database + schema or (is_at_home and (place or _name(target["schema"])) == schema)

    def _nodes(self, relation: Relation) -> list[Node]:
        identifier = str(relation.identifier)
        if relation.is_cte:
            return self._called(_name(identifier))
        return self._called(_name(relation.database, relation.schema, identifier))

    def builder_of(self, relation: Relation) -> Node | None:
        """A source may describe a table that the project itself builds."""
        return next((node for node in self._nodes(relation) if node.resource_type != "source"), None)

    def of_relation(self, relation: Relation) -> Table:
        node = self.builder_of(relation) or next(iter(self._nodes(relation)), None)
        return self.of_node(node) if node else self._outside(relation.render(), relation)

    def _read_by(self, parts: Name, reader: Node) -> Node | None:
        nodes = self._called(_name(*parts))
        if len(nodes) < 2:
            return nodes[0] if nodes else None
        return next((node for node in nodes if node.unique_id in reader.depends_on.nodes), nodes[0])

    def named(self, parts: Name, reader: Node) -> Node | None:
        """The node that a name surely means."""
        node = self._read_by(parts, reader)
        return node if node and _is_sure(parts, node) else None

    def find(self, parts: Name, reader: Node) -> Table:
        node = self._read_by(parts, reader)
        if node is None:
            return self._file_source(parts, reader) or self._outside(".".join(parts), self._relation(parts))
        table = self.of_node(node)
        is_sure = table.gap or _is_sure(parts, node)
        return table if is_sure else structs.replace(table, gap="a table named without its schema")

    def _file_source(self, parts: Name, reader: Node) -> Table | None:
        keys = reader.depends_on.nodes if len(parts) == 1 else ()
        for source in [self._session.manifest.nodes[key] for key in keys if key.startswith("source.")]:
            if self.relation_of(source).render() == f"'{parts[0]}'":
                return self.of_node(source)
        return None

    def _relation(self, parts: Name) -> Relation | None:
        if len(parts) > 3 or not all(part.replace("-", "_").isidentifier() for part in parts):
            return None
        target, dialect = self._session.target, self._session.dialect
        whole = (target.get("database"), target["schema"])[: 3 - len(parts)] + tuple(
            dialect.stored_name(part, quoted=part not in (part.lower(), part.upper())) for part in parts
        )
        return self._session.access.relation(*whole)

    def relation_of(self, node: Node) -> Relation:
        relation, adapt = self._session.relation_of(node), self._session.engine.source_relation
        with suppress(PlaitError):  # Rendering a model that reads it reports this.
            return adapt(node, relation) if adapt and node.resource_type == "source" else relation
        return relation

    def stored(self, relation: Relation) -> list[Column]:
        name = relation.render()
        if name not in self._stored:
            self._stored[name] = [] if relation.is_cte else self.describe(relation)
        return self._stored[name]

    def _stored_columns(self, relation: Relation) -> Columns:
        return [(column.name, column.expanded_data_type) for column in self.stored(relation)]

    def _outside(self, name: str, relation: Relation | None) -> Table:
        columns = self._stored_columns(relation) if relation else []
        gap = "" if columns else f"the table {name}, whose columns are unknown"
        return _table(name, name, columns, gap, is_stored=bool(columns))

    # The project's own relations

    def query_columns(self, facts: Facts, verdict: Verdict) -> tuple[Columns, str]:
        """A query's columns, and why it may have others."""
        if verdict.columns is not None and verdict.is_whole:
            return verdict.columns, ""
        if verdict.columns is not None and not facts.outputs:
            return verdict.columns, facts.gap
        bound = {name.lower(): kind for name, kind in verdict.columns or verdict.unaffected}
        columns = [(each.name, bound.get(each.name.lower()) or self.type_of(each.type)) for each in facts.outputs]
        return columns, facts.gap

    def type_of(self, source: TypeSource) -> str:
        """That of a cast, or of a column that is handed on as it is."""
        if not isinstance(source, tuple):
            return source or ""
        table = self._known.get(source[0])
        return table.type_of(source[1]) if table else ""

    def learn(self, node: Node, columns: Columns, gap: str, untyped: str) -> None:
        """A model's or a snapshot's columns follow from those of its query."""
        if not columns and gap:
            columns = self._stored_columns(self.relation_of(node)) or self._catalogued(node) or self._listed(node)
            if node.language == "sql":  # An edit may have changed them.
                columns = [(name, "") for name, _ in columns]
        elif node.resource_type == "snapshot":
            columns = columns + self._snapshot_columns(node, columns)
        elif node.materialized not in PLAIN_MATERIALIZATIONS:
            gap = gap or f"the materialization of {node.name}, which may add columns"
        if self._hooks.may_alter(node):
            gap = gap or f"a hook of {node.name}, which may add columns"
            columns = [(name, "") for name, _ in columns] if self._hooks.may_alter(node, " type ") else columns
        if node.has_contract and gap:
            columns, gap = self._listed(node), ""
        elif node.has_contract or untyped == NOT_ASKED or self._session.flags.local:
            columns = self._completed(node, columns)
        self._known[node.unique_id] = _table(node.unique_id, node.name, columns, gap, untyped)

    def _completed(self, node: Node, columns: Columns) -> Columns:
        """With the types that YAML or a catalog has, for those that the query does not state."""
        if all(kind for _, kind in columns):
            return columns
        types = {name.lower(): kind for name, kind in (*self._catalogued(node), *self._listed(node)) if kind}
        return [(name, kind or types.get(name.lower(), "")) for name, kind in columns]

    def completed(self, node: Node) -> Table:
        """With the columns that only YAML or a catalog lists, if its query leaves some open."""
        table = self.of_node(node)
        known = {name.lower() for name in table.names}
        listed = {each[0].lower(): each for each in (*self._listed(node), *self._catalogued(node))} if table.gap else {}
        columns = self._completed(node, table.columns + [each for name, each in listed.items() if name not in known])
        return _table(table.key, table.label, columns, table.gap, table.untyped)

    def retype(self, node: Node, columns: Columns) -> None:
        """Give a seed's types the engine's own spelling."""
        self._known[node.unique_id] = structs.replace(self.of_node(node), types=tuple(kind for _, kind in columns))

    def may_have_key(self, table: Table) -> bool:
        node = self._session.manifest.nodes[table.key]
        is_declared = bool(node.declared_key) and node.has_contract
        return is_declared or node.resource_type == "source" or self._hooks.may_alter(node, "primary")

    def _snapshot_columns(self, node: Node, columns: Columns) -> Columns:
        value_types, renamed = self._session.dialect.value_types, node.config.get("snapshot_meta_column_names") or {}
        text, moment = value_types.get("text", "text"), value_types.get("timestamp", "timestamp")
        if updated_at := node.config.get("updated_at"):
            moment = next((kind for name, kind in columns if name.lower() == str(updated_at).lower()), "")
        added = {"dbt_scd_id": text, "dbt_updated_at": moment, "dbt_valid_from": moment, "dbt_valid_to": moment}
        added |= {"dbt_is_deleted": text} if node.config.get("hard_deletes") == "new_record" else {}
        return [(self._rules.spelling(renamed.get(name) or name, quoted=False), kind) for name, kind in added.items()]

    @contextmanager
    def before_building(self, node: Node) -> Iterator[None]:
        """Within this, the node has the columns that an earlier build left in the warehouse, if there was one."""
        self._not_yet_built = node.unique_id
        try:
            yield
        finally:
            self._not_yet_built = ""

    def of_node(self, node: Node) -> Table:
        key = node.unique_id
        if key == self._not_yet_built and (columns := self._stored_columns(self.relation_of(node))):
            return _table(key, node.name, columns, is_stored=True)
        if key in self._known:
            return self._known[key]
        if node.resource_type not in ("seed", "source"):
            return _table(key, node.name, [], f"{node.name}, which is read without a ref")
        table = self._known[key] = self._seed(node) if node.resource_type == "seed" else self._source(node)
        return table

    def _seed(self, node: Node) -> Table:
        try:
            columns = self._cache.seed_columns(self._session.manifest, node)
        except (PlaitError, OSError):
            return _table(node.unique_id, node.name, [], f"the seed {node.name}, which cannot be read")
        gap = f"a hook of {node.name}, which may add columns" if self._hooks.may_alter(node) else ""
        return _table(node.unique_id, node.name, columns, gap)

    def _source(self, node: Node) -> Table:
        key, label = node.unique_id, label_of(node)
        if builder := self.builder_of(self._session.relation_of(node)):
            built = self.of_node(builder)
            if built.names or not self.stored(self.relation_of(node)):
                return structs.replace(built, key=key, label=label)
        if columns := self._stored_columns(self.relation_of(node)):
            return _table(key, label, columns, is_stored=True)
        if columns := self._catalogued(node):
            return _table(key, label, columns)
        columns = self._listed(node)
        gap = "for which only YAML lists columns" if columns else "whose columns are unknown"
        return _table(key, label, columns, f"the source {label}, {gap}")

    def _catalogued(self, node: Node) -> Columns:
        entry = self._catalog.get(node.unique_id) or {}
        listed = sorted((entry.get("columns") or {}).values(), key=lambda column: column.get("index") or 0)
        return [(column["name"], column.get("type") or "") for column in listed if "." not in column["name"]]

    def _listed(self, node: Node) -> Columns:
        return [
            (self._rules.spelling(name, bool(column.get("quote"))), column.get("data_type") or "")
            for name, column in node.columns.items()
            if "." not in name
        ]

    @cached_property
    def _catalog(self) -> dict[str, Any]:
        folders = [self._session.project.target_path]
        folders += [os.path.join(self._session.project.root_dir, state)] if (state := self._session.flags.state) else []
        entries: dict[str, Any] = {}
        for path in [os.path.join(folder, "catalog.json") for folder in reversed(folders)]:
            with suppress(PlaitError, msgspec.DecodeError, KeyError, TypeError):  # It is only one of several aids.
                catalog = msgspec.json.decode(read_bytes(path, path))
                entries |= catalog["nodes"] | catalog["sources"]
        return entries

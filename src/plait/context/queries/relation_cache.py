"""Which relations exist: the warehouse's catalog as it was listed, and what this invocation has changed since."""

import threading
from collections.abc import Iterable

from plait.warehouses.engine import Dialect
from plait.warehouses.relation import Relation

SchemaKey = tuple[str, str]
Schema = dict[str, Relation]


class _Journal(threading.local):
    """While this thread has a transaction open, what each of its changes replaced."""

    entries: list[tuple[Schema, str, Relation | None]] | None = None


class RelationCache:
    """Holds only schemas that have been listed. A change to any other is seen when that schema is listed."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._has_databases = dialect.relation().include_policy.database
        self._schemas: dict[SchemaKey, Schema] = {}
        self._journal = _Journal()

    def _key(self, name: str | None, quoted: bool) -> str:
        dialect = self._dialect
        return dialect.stored_name(name or "", quoted) if dialect.case_sensitive else (name or "").lower()

    def schema_key(self, relation: Relation) -> SchemaKey:
        database = (relation.database or "").lower() if self._has_databases else ""
        return database, self._key(relation.schema, relation.quote_policy.schema)

    def in_schema(self, relation: Relation) -> list[Relation]:
        return list(self._schemas.get(self.schema_key(relation), {}).values())

    def is_listed(self, relation: Relation) -> bool:
        return self.schema_key(relation) in self._schemas

    def set_listing(self, schema: Relation, relations: Iterable[Relation]) -> None:
        listing: Schema = {}
        for relation in relations:
            name = self._key(relation.identifier, True)
            # A function may share a table's name.
            if relation.type != "function" or name not in listing:
                listing[name] = relation
        self._schemas[self.schema_key(schema)] = listing

    def get(self, relation: Relation) -> Relation | None:
        schema = self._schemas.get(self.schema_key(relation))
        return schema.get(self._key(relation.identifier, relation.quote_policy.identifier)) if schema else None

    def add(self, relation: Relation) -> None:
        self._set(relation, relation)

    def drop(self, relation: Relation) -> None:
        """Forget this one relation, and nothing that depends on it."""
        self._set(relation, None)

    def rename(self, old: Relation, new: Relation) -> None:
        known = self.get(old)
        self.drop(old)
        self.add(new.replace(type=(known and known.type) or old.type or new.type))

    def drop_schema(self, relation: Relation) -> None:
        if self._dialect.views_follow_renames:
            self._schemas.clear()  # Views in any other schema may have gone with it.
        self._schemas.pop(self.schema_key(relation), None)

    def _set(self, relation: Relation, value: Relation | None) -> None:
        schema = self._schemas.get(self.schema_key(relation))
        if schema is None:
            return
        name = self._key(relation.identifier, relation.quote_policy.identifier)
        if self._journal.entries is not None:
            self._journal.entries.append((schema, name, schema.get(name)))
        _store(schema, name, value)

    def begin(self) -> None:
        self._journal.entries = [] if self._dialect.transactional_ddl else None

    def commit(self) -> None:
        self._journal.entries = None

    def rollback(self) -> None:
        for schema, name, before in reversed(self._journal.entries or ()):
            _store(schema, name, before)
        self._journal.entries = None


def _store(schema: Schema, name: str, value: Relation | None) -> None:
    if value is None:
        schema.pop(name, None)
    else:
        schema[name] = value

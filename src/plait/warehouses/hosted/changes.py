"""`--reuse` through an adapter: the native engines' trackers on its connection, and one for Trino."""

from contextlib import suppress
from functools import cached_property
from pkgutil import resolve_name
from typing import cast

from plait.warehouses.changes import ChangeTracker, Description, Key, Reading, Rows
from plait.warehouses.context import EngineContext
from plait.warehouses.engine import WarehouseError
from plait.warehouses.hosted.clients import BigQueryClient
from plait.warehouses.hosted.connection import HostedConnection
from plait.warehouses.hosted.description import describe
from plait.warehouses.hosted.vendors import native_engine, vendor
from plait.warehouses.parsed_changes import ParsingTracker


class HostedChanges(ChangeTracker):
    counts_written_rows = False  # An adapter may report on only the last statement of a write.

    @property
    def connection(self) -> HostedConnection:
        connection = super().connection
        assert isinstance(connection, HostedConnection)
        return connection.between_nodes()

    def query(self, sql: str) -> Rows:
        with (connection := self.connection).directly():
            return connection.execute(sql, fetch=True).rows

    def settings(self) -> object:
        """Its macros do the building."""
        return describe(self.dialect.name)[0].origin, super().settings()


class DuckDBChanges(HostedChanges):
    def settings(self) -> object:
        output = self.connection.native.config.output
        if given := next((key for key in ("plugins", "filesystems", "remote") if output.get(key)), None):
            raise WarehouseError(f"the profile's `{given}` can bring in data unseen")
        if not self.connection.native.config.credentials.keep_open:
            raise WarehouseError("without `keep_open`, its file is not locked between nodes")
        return super().settings()


class BigQueryChanges(HostedChanges):
    @property
    def _connection(self) -> object:
        return self.connection.client

    def _resource(self, key: Key) -> object:
        return cast(BigQueryClient, self.connection.client).table(".".join(key))


class TrinoChanges(HostedChanges, ParsingTracker):
    """Each write to an Iceberg table gives it a new snapshot. Other connectors' tables are doubts."""

    describes_in_bulk = False

    def settings(self) -> object:
        session = self.query("select version(), current_timezone(), current_user, current_path")
        return describe(self.dialect.name)[0].origin, session, [row[:2] for row in self.query("show session")]

    @cached_property
    def _iceberg_catalogs(self) -> set[str]:
        found = self.query("select catalog_name from system.metadata.catalogs where connector_name = 'iceberg'")
        return {name for (name,) in found}

    def read_view(self, key: Key) -> Reading:
        return self.read(self.query(f"show create view {self.name(key)}")[0][0], key)

    def describe_one(self, key: Key) -> Description | None:
        database, schema, name = key
        place = f"table_schema = {self.dialect.literal(schema)} and table_name = {self.dialect.literal(name)}"
        kinds = self.query(
            f"select table_type from {self.dialect.quote(database)}.information_schema.tables where {place}"
        )
        if not kinds:
            return None
        columns = [(self.dialect.quote(row[0]), row[1]) for row in self.query(f"describe {self.name(key)}")]
        relation = Description(is_view=kinds[0][0] == "VIEW", columns=columns, doubt="is no Iceberg table")
        if relation.is_view or database in self._iceberg_catalogs:
            with suppress(WarehouseError):  # As for a materialized view.
                shown = self.query(f"show create {'view' if relation.is_view else 'table'} {self.name(key)}")
                relation.definition, relation.doubt = shown[0][0], ""
        return relation

    def stamp(self, key: Key, table: Description) -> str:
        """A column that is dropped and added again is emptied with no new snapshot, but its statistics go."""
        branches = self.name((*key[:2], f"{key[2]}$refs"))
        snapshot = self.query(f"select snapshot_id from {branches} where name = 'main'")
        return repr((table.definition, snapshot, self.query(f"show stats for {self.name(key)}"))) if snapshot else ""


def tracker(context: EngineContext) -> ChangeTracker:
    """The vendor's class, on top of the native engine's if it has one."""
    name = context.session.dialect.name
    own, native = globals()[vendor(name).tracker], native_engine(name)
    kind = type(own.__name__, (own, resolve_name(native.change_tracker)), {}) if native else own
    made: ChangeTracker = kind(context)
    return made

"""Changes on BigQuery, from the API's description of each table and from dry runs. Neither is billed."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from plait.warehouses.bigquery.names import BigQueryColumn, BigQueryRelation
from plait.warehouses.bigquery.nested import paths
from plait.warehouses.changes import Description, Key, Reading
from plait.warehouses.parsed_changes import ParsingTracker

if TYPE_CHECKING:
    from plait.warehouses.bigquery.connection import BigQueryConnection

Resource = Mapping[str, Any]
_DEFINING = ("creationTime", "view", "description", "labels", "schema", "clustering", "timePartitioning")


class BigQueryTracker(ParsingTracker):
    describes_in_bulk = False
    counts_written_rows = True
    built_in_prefixes = ("safe", "net")

    @property
    def _connection(self) -> "BigQueryConnection":
        return cast("BigQueryConnection", self.connection)

    def settings(self) -> object:
        """A project's administrator can set this."""
        return self.query("select @@time_zone")

    def _resource(self, key: Key) -> Resource | None:
        connection = self._connection
        connection.forget()
        with connection.errors(""):
            return connection.table(BigQueryRelation(*key))

    def read_view(self, key: Key) -> Reading:
        view = (self._resource(key) or {}).get("view", {})
        return (
            Reading.unreadable("it is in legacy SQL") if view.get("useLegacySql") else self.read(view.get("query", ""))
        )

    def describe_one(self, key: Key) -> Description | None:
        if not (table := self._resource(key)):
            return None
        fields = (table.get("schema") or {}).get("fields", [])
        is_guarded = any(
            field.get("policyTags", {}).get("names") or field.get("dataPolicies") for _, field in paths(fields)
        )
        doubts = {
            "stands for several tables or a part of one": bool({"*", "$", "@"} & set(key[2])),
            "is no ordinary table or view": table.get("type") not in ("TABLE", "VIEW", "CLONE", "SNAPSHOT")
            or "biglakeConfiguration" in table,
            # Its time of change does not follow those rows.
            "has rows streamed into it": "streamingBuffer" in table or "maxStaleness" in table,
            "has partitions that expire": bool((table.get("timePartitioning") or {}).get("expirationMs")),
            "has a policy on a column": is_guarded,
        }
        relation = Description(
            is_view=table.get("type") == "VIEW",
            definition=repr([table.get(part) for part in _DEFINING]),
            columns=[(field["name"], BigQueryColumn.from_field(field).data_type) for field in fields],
            doubt=next((doubt for doubt, holds in doubts.items() if holds), ""),
            expires="expirationTime" in table,
        )
        if not relation.is_view and not relation.doubt and table.get("lastModifiedTime"):
            relation.stamp = repr([table.get(part) for part in ("creationTime", "lastModifiedTime", "numRows")])
            relation.doubt = "has row security" if self._has_row_security(key, table) else ""
        return relation

    def _has_row_security(self, key: Key, table: Resource) -> bool:
        """Listing the policies takes a right that a reader lacks, but a dry run tells whether one applies."""
        layout = table.get("timePartitioning") or table.get("rangePartitioning")
        column = self.dialect.quote(layout["field"]) if layout and "field" in layout else "_PARTITIONTIME"
        where = f" where {column} is null or {column} is not null" if layout else ""
        job = self._connection.dry_run(f"select 1 from {self.name(key)}{where}")
        statistics = job._properties.get("statistics", {})  # The client has no attribute for this one.
        return bool(statistics.get("rowLevelSecurityStatistics", {}).get("rowLevelSecurityApplied"))

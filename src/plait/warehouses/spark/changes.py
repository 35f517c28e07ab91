"""Changes on Spark. Each write to a Delta table adds a version to its log. Other formats record nothing."""

import re
from collections.abc import Collection
from itertools import takewhile

from plait.warehouses.changes import Description, Key, Reading
from plait.warehouses.engine import WarehouseError
from plait.warehouses.parsed_changes import ParsingTracker
from plait.warehouses.spark.catalog import MISSING

_RESULT_SETTINGS = re.compile(
    r"spark\.sql\.(session\.timeZone|ansi\..*|legacy\..*|caseSensitive|storeAssignmentPolicy|timestampType"
    r"|decimalOperations\..*|mapKeyDedupPolicy|defaultCatalog|parser\..*)"
)
_DEFINING = ("Created Time", "Location", "Comment", "View Text")
_POLICY = re.compile("row filter|column mask", re.IGNORECASE)  # Among the facts, on Databricks.


class DeltaTracker(ParsingTracker):
    describes_in_bulk = False

    @property
    def records_columns(self) -> str:
        return f"{super().records_columns} using delta"

    def name(self, key: Key) -> str:
        """A schema may have its catalog in front."""
        return ".".join(self.dialect.quote(part) for part in (key[0], *key[1].split("."), key[2]) if part)

    def settings(self) -> object:
        shaping = sorted(row[:2] for row in self.query("set") if _RESULT_SETTINGS.fullmatch(row[0]))
        return shaping, self.query("select version(), current_timezone()")

    def doubtful_functions(self) -> Collection[str]:
        return {row[0].rpartition(".")[2].lower() for row in self.query("show user functions")}

    def _extended(self, key: Key) -> tuple[list[tuple[str, str]], dict[str, str]]:
        """Its columns, and the facts after them. A heading or an empty line ends the columns."""
        rows = [(row[0], row[1]) for row in self.query(f"describe table extended {self.name(key)}")]
        columns = list(takewhile(all, rows))
        return columns, dict(rows[len(columns) :])

    def read_view(self, key: Key) -> Reading:
        return self.read(self._extended(key)[1].get("View Text", ""))

    def describe_one(self, key: Key) -> Description | None:
        try:
            columns, facts = self._extended(key)
        except WarehouseError as problem:
            if MISSING.search(problem.message):
                return None
            raise
        kind, definition = facts.get("Type"), repr([facts.get(fact) for fact in _DEFINING])
        relation = Description(is_view=kind == "VIEW", definition=definition, columns=columns)
        is_delta = kind in ("MANAGED", "EXTERNAL") and facts.get("Provider", "").lower() == "delta"
        if any(_POLICY.search(fact or "") for fact in facts):
            relation.doubt = "has a row filter or a column mask"
        elif not relation.is_view and not is_delta:
            relation.doubt = "is no Delta table"
        return relation

    def stamp(self, key: Key, table: Description) -> str:
        """A table that is dropped and made again starts from version 0, at another time."""
        last = self.query(f"describe history {self.name(key)} limit 1")
        return repr((table.definition, last[0][:2])) if last else ""

"""Each node's columns, with where their values come from and go, and where that is not known."""

from collections.abc import Iterator, Mapping, Sequence

from plait.analysis.facts import Origin
from plait.api.analysis import ColumnLineage
from plait.api.catalog import Catalog
from plait.graph.dag import breadth_first
from plait.graph.methods import label_of
from plait.manifest.nodes import Node
from plait.site.prose import to_html
from plait.site.records import Record, as_text, filled


class Columns:
    def __init__(
        self, nodes: Sequence[Node], numbers: Mapping[str, int], catalog: Catalog, lineage: ColumnLineage
    ) -> None:
        self._nodes, self._numbers, self._lineage = nodes, numbers, lineage
        self._origins = {
            (key, name.lower()): found for key, each in lineage.columns.items() for name, found in each.items()
        }
        self._stored = {key for key, table in catalog.tables.items() if table.get("columns")}
        self._by_name = [self._listed(node, catalog) for node in nodes]
        for key, at in numbers.items():
            for name, origins in lineage.columns.get(key, {}).items():
                self._link(at, name, origins)
        for key, gap in lineage.gaps.items():
            for column in self._by_name[numbers[key]].values() if key in numbers else ():
                if (key, column["name"].lower()) not in self._origins:
                    column["unknown"] = [gap]

    def of(self, at: int) -> list[Record]:
        return list(self._by_name[at].values())

    def _listed(self, node: Node, catalog: Catalog) -> dict[str, Record]:
        """The warehouse's columns, or else the query's, then any that are only described. By lower-case name."""
        stored = catalog.tables.get(node.unique_id, {}).get("columns", {})
        columns: dict[str, Record] = {}
        for name in stored or self._lineage.columns.get(node.unique_id, {}):
            found = stored.get(name, {})
            record = {
                "name": name,
                "type": (found.get("type") or "").lower(),
                "html": to_html(found.get("comment") or ""),
            }
            columns[name.lower() if name.lower() not in columns else f'"{name}"'] = filled(record)
        for name, described in node.columns.items():
            column = columns.setdefault(name.lower(), filled({"name": name, "missing": bool(stored)}))
            column |= filled(
                {
                    "type": column.get("type") or described.get("data_type"),
                    "html": to_html(described.get("description") or ""),
                    "tags": described.get("tags"),
                    "facts": [[str(key), as_text(value)] for key, value in (described.get("meta") or {}).items()],
                }
            )
        return columns

    def _link(self, at: int, name: str, origins: list[Origin]) -> None:
        # The table may have been built before the query gained this column.
        column = self._by_name[at].setdefault(name.lower(), {"name": name, "missing": True})
        reached = breadth_first(origins, self._behind_hidden)
        for table, source_name in reached:
            if (number := self._numbers.get(table)) is not None and not self._lacks(table, source_name):
                source = self._by_name[number].setdefault(source_name.lower(), {"name": source_name})
                column.setdefault("from", []).append([number, source["name"]])
                source.setdefault("to", []).append([at, column["name"]])
        if unknown := list(dict.fromkeys(self._dead_ends(reached))):
            column["unknown"] = unknown

    def _behind_hidden(self, column: Origin) -> Sequence[Origin]:
        """Lineage is not cut at a node that has no page."""
        return () if column[0] in self._numbers else self._origins.get((column[0], column[1].lower()), ())

    def _lacks(self, table: str, name: str) -> bool:
        """A query that names a column by mistake must not add it to its parent's page."""
        is_known = table in self._stored or (table in self._lineage.columns and table not in self._lineage.gaps)
        is_listed = name.lower() in self._by_name[self._numbers[table]] or (table, name.lower()) in self._origins
        return is_known and not is_listed

    def _dead_ends(self, origins: list[Origin]) -> Iterator[str]:
        for table, name in origins:
            if table not in self._numbers:
                if (table, name.lower()) not in self._origins:
                    yield self._lineage.gaps.get(table) or f"{table}, which has no page"
            elif self._lacks(table, name):
                yield f"{label_of(self._nodes[self._numbers[table]])}, which has no column {name}"

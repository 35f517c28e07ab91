"""The columns that a node's properties list, against those that it has."""

from collections.abc import Sequence
from typing import Any

from plait.analysis.suggestions import suggestion
from plait.context.places import property_file
from plait.context.session import Session
from plait.generate.drafts import Draft
from plait.generate.yaml_splicing import Keys, Value
from plait.graph.methods import label_of
from plait.manifest.nodes import Node


class Entry:
    """Where a node's properties are written. `path` is None if it has none."""

    def __init__(self, draft: Draft, session: Session, node: Node) -> None:
        self._draft, self._dialect, self.node = draft, session.dialect, node
        self.path = node.file if node.is_in_yaml else property_file(session.project, node)
        self.keys: Keys = node.yaml_keys[:4] if node.resource_type == "source" else node.yaml_keys[:2]
        self.written = self._find(self.keys)
        self.columns = self._columns(self.written)  # Those that can be added to.
        self._inherited: dict[str, Value] = {}
        versions = self._find([*self.keys, "versions"]) if node.version is not None else None
        for index, version in enumerate(versions.children if versions else ()):
            if version.text_of("v") == str(node.version):  # A version's columns add to those that all share.
                self.keys, self.written = [*self.keys, "versions", index], version
                self._inherited, self.columns = self.columns, self._columns(version)
        self._names: dict[str, list[str]] = {}
        for name in node.columns:
            self._names.setdefault(name.strip('"`').lower(), []).append(name)

    def _find(self, keys: Keys) -> Value | None:
        return self._draft.written(self.path, keys) if self.path else None

    @staticmethod
    def _columns(entry: Value | None) -> dict[str, Value]:
        listed = entry and entry.get("columns")
        return {column.text_of("name"): column for column in listed.children} if listed else {}

    @property
    def is_shared(self) -> bool:
        """Whether a YAML anchor keeps any of its columns from being added to."""
        listed = self.written and self.written.get("columns")
        is_merged = self.written and listed and not self.written.pair("columns")
        return bool(is_merged) or any(
            each and each.is_shared for each in (self.written, listed, *self.columns.values())
        )

    def column(self, name: str) -> Value | None:
        return self.columns.get(name) or self._inherited.get(name)

    def name_for(self, stored: str) -> str | None:
        """The name under which the properties list a column."""
        names = self._names.get(stored.lower(), [])
        if stored in names:
            return stored
        is_exact = self._dialect.name_rules.keeps_quoted_case
        return next((name for name in names if not (is_exact and self.node.columns[name].get("quote"))), None)

    def add(self, wanted: dict[str, Any]) -> None:
        assert self.path
        self._draft.add(self.path, self.keys, wanted)

    def report_gone(self, columns: Sequence[str]) -> None:
        """They stay, with whatever a person wrote about them."""
        present = {self.name_for(each) for each in columns}
        wholes = {each.lower() for each in columns}
        for name in self.node.columns:
            is_field = "." in name and name.partition(".")[0].lower() in wholes
            if name not in present and not is_field and self.path:
                place = self._draft.place(self.path, self.column(name) or self.written)
                hint = suggestion(name, list(columns)) or "Remove or rename this entry."
                self._draft.warn("column-gone", f"{label_of(self.node)} has no column `{name}`.", place, hint)

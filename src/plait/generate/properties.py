"""`generate properties`: each node's columns, with the descriptions that its parents have for them."""

import os
from functools import cached_property
from typing import Any

from msgspec import structs

from plait.analysis.analyzer import Analyzer
from plait.analysis.checks.properties import contract_types
from plait.analysis.checks.queries import Coverage
from plait.analysis.facts import Origin
from plait.context.places import property_file
from plait.generate.data_tests import Proposals, propose_tests
from plait.generate.declared import Entry
from plait.generate.drafts import Draft
from plait.generate.names import column_entry, data_type, unrendered
from plait.graph.methods import label_of
from plait.manifest.nodes import Node

_TAKE_CONTRACTS = ("table", "view", "incremental")


class Properties:
    def __init__(self, draft: Draft, analyzer: Analyzer) -> None:
        self._draft, self._analyzer, self._session = draft, analyzer, analyzer.session
        self._entries: dict[str, Entry] = {}

    def add(self, nodes: list[Node], *, contract: bool, tests: bool) -> None:
        self._analyzer.analyze([node.unique_id for node in nodes])
        proposals = propose_tests(self._draft, self._analyzer, nodes) if tests else {}
        for node in nodes:
            table = self._analyzer.table(node.unique_id)
            if table.uncertain:
                self._draft.result.notes.append(
                    f"{label_of(node)} may have more columns, because of {table.uncertain}."
                )
            else:
                self._entry(node).report_gone(table.names)
            self._add_to(node, contract and self._can_have_contract(node), proposals)

    def _entry(self, node: Node) -> Entry:
        if node.unique_id not in self._entries:
            self._entries[node.unique_id] = Entry(self._draft, self._session, node)
        return self._entries[node.unique_id]

    def _add_to(self, node: Node, contract: bool, proposals: Proposals) -> None:
        entry, columns = self._entry(node), []
        for stored, kind in dict(self._analyzer.table(node.unique_id).columns).items():
            name = entry.name_for(stored)
            if not stored or (name is not None and name not in entry.columns):
                continue  # It is named by Jinja, or belongs to all versions.
            column: dict[str, Any] = (
                column_entry(stored, kind, self._session.dialect) if name is None else {"name": name}
            )
            if contract:
                column["data_type"] = data_type(kind)
            is_described = name is not None and node.columns[name].get("description")
            if not is_described and (description := self._carried((node.unique_id, stored))):
                column["description"] = description
            if proposed := proposals.get((node.unique_id, stored)):
                column[self._tests_key(entry, name)] = proposed
            columns.append(column)
        wanted: dict[str, Any] = {"config": {"contract": {"enforced": True}}} if contract else {}
        if not columns and not wanted:
            return
        wanted |= {"columns": columns} if columns else {}
        if entry.path:
            entry.add(wanted)
        else:
            self._draft.add(self._home(node), (), {f"{node.resource_type}s": [{"name": node.name} | wanted]})

    @staticmethod
    def _tests_key(entry: Entry, name: str | None) -> str:
        """A column may not have both spellings."""
        column = entry.column(name) if name else None
        return "tests" if column and column.get("tests") else "data_tests"

    def _can_have_contract(self, node: Node) -> bool:
        if node.resource_type != "model":
            return False
        table, entry = self._analyzer.table(node.unique_id), self._entry(node)
        shared = [name for name in node.columns if name not in entry.columns]
        if node.language != "sql" or node.materialized not in _TAKE_CONTRACTS:
            reason = "only a SQL model that is a table, a view or incremental can have one"
        elif node.materialized == "incremental" and node.config.get("on_schema_change") not in (
            "append_new_columns",
            "fail",
        ):
            reason = "it needs `on_schema_change: append_new_columns` or `fail`"
        elif table.uncertain or not all(kind for _, kind in table.columns):
            reason = f"its columns or types are in doubt, because of {table.uncertain or table.untyped}"
        elif node.columns.keys() - {entry.name_for(name) for name in table.names}:
            reason = "its properties list a column that it lacks"
        elif any(not node.columns[name].get("data_type") for name in shared) or entry.is_shared:
            reason = "types cannot be added to the columns that it shares with others"
        elif mismatch := self._mismatch(node):
            reason = f"a name or type in its properties does not fit. {mismatch}"
        else:
            return True
        self._draft.warn("no-contract", f"{node.name} gets no contract: {reason}" + "." * ("\n" not in reason))
        return False

    def _mismatch(self, node: Node) -> str:
        """What a build would say of the columns that a person has listed."""
        entry = self._entry(node)
        listed = [
            (name, each) for each in self._analyzer.table(node.unique_id).columns if (name := entry.name_for(each[0]))
        ]
        promised = {
            name: node.columns[name] | {"data_type": node.columns[name].get("data_type") or kind}
            for name, (_, kind) in listed
        }
        columns, bound = [each for _, each in listed], structs.replace(node, columns=promised)
        found = contract_types(self._analyzer, bound, columns, Coverage()) if listed else ()
        return next((each.message for each in found), "")

    def _carried(self, column: Origin) -> str:
        """The nearest description of a column that this one is a plain copy of. A `doc()` call stays one."""
        while origin := self._original(column):
            column, node = origin, self._analyzer.graph.nodes.get(origin[0])
            name = node and self._entry(node).name_for(origin[1])
            if node and name and (rendered := node.columns[name].get("description")):
                written = self._entry(node).column(name)
                is_own = node.package_name == self._session.manifest.project_name  # A package has its own vars.
                return written.text_of("description") if written and is_own else unrendered(rendered)
        return ""

    def _original(self, column: Origin) -> Origin | None:
        facts = next(iter(self._analyzer.facts(column[0])), None)
        output = (
            next((each for each in facts.outputs if each.name.lower() == column[1].lower()), None) if facts else None
        )
        origin = output and output.type
        return origin if isinstance(origin, tuple) and origin[0] in self._analyzer.graph.parents[column[0]] else None

    def _home(self, node: Node) -> str:
        """The file for a node that has no entry, by the habit of its folder."""
        folder = os.path.dirname(node.file)
        neighbours = self._described.get((node.resource_type, folder), {})
        for name, path in neighbours.items():
            stem, extension = os.path.splitext(os.path.basename(path))
            if stem.lstrip("_") != name:
                return path
        if neighbours:
            return os.path.join(folder, stem.removesuffix(name) + node.name + extension)
        return os.path.join(folder, f"_{node.resource_type}s.yml")

    @cached_property
    def _described(self) -> dict[tuple[str, str], dict[str, str]]:
        """By type and folder, the nodes whose properties are in that folder too."""
        found: dict[tuple[str, str], dict[str, str]] = {}
        for node in self._session.manifest.nodes.values():
            path, folder = property_file(self._session.project, node), os.path.dirname(node.file)
            if path and os.path.dirname(path) == folder:
                found.setdefault((node.resource_type, folder), {})[node.name] = path
        return found

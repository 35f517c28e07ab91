"""`state:modified` and its sub-selectors: how a node differs from itself in an earlier manifest."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import UNSET

from plait.diagnostics import Diagnostic
from plait.graph.contracts import is_enforced, keeps_constraints, report_breaking_changes
from plait.graph.dag import reach, reverse
from plait.graph.expressions import unknown_value
from plait.graph.mentions import macros_named, vars_named
from plait.manifest.details import SourceTable
from plait.manifest.nodes import CODE_TYPES, Manifest, Node

# These say where a node is built or how it is filed, and not what it holds.
PLACEMENT_KEYS = ("database", "schema", "alias")
UNCOMPARED_KEYS = frozenset({*PLACEMENT_KEYS, "tags", "group"})
TEST_KEYS = frozenset(
    {
        "severity",
        "where",
        "limit",
        "fail_calc",
        "warn_if",
        "error_if",
        "store_failures",
        "store_failures_as",
        "sql_header",
    }
)
# The properties that count beside a node's code and config, as manifest.json names them.
PROPERTIES = {
    "model": ("latest_version", "access", "deprecation_date"),
    "function": ("arguments", "returns", "overloads"),
    "source": ("quoting", "freshness", "loaded_at_field", "external"),
    "exposure": ("type", "owner", "maturity", "url", "description", "label"),
    "metric": ("type", "description", "label"),
    "semantic_model": ("model", "description", "defaults", "entities", "dimensions", "measures", "primary_entity"),
    "saved_query": ("query_params", "description", "label", "tags"),
    "unit_test": ("model", "versions", "given", "expect", "overrides"),
}
HAS_CODE = CODE_TYPES | {"function"}


class Changes:
    """`var_digests` are the new project's, by package. Without them, only vars read while parsing are compared."""

    def __init__(
        self,
        old: Manifest,
        new: Manifest,
        warn: Callable[[Diagnostic], None],
        var_digests: Mapping[str, dict[str, str]] = {},
    ) -> None:
        self.var_digests = var_digests
        self._var_readers: dict[str, tuple[set[str], set[str]]] = {}
        self.old = old
        self.new = new
        self.warn = warn
        # Each says whether a node that is in both manifests differs, and which types have that aspect at all.
        self._aspects: dict[str, tuple[Callable[[Node, Node], bool], frozenset[str] | None]] = {
            "body": (_body, HAS_CODE),
            "configs": (_configs, HAS_CODE | {"source", "exposure", "metric", "semantic_model", "saved_query"}),
            "persisted_descriptions": (_descriptions, HAS_CODE),
            "relation": (_relation, HAS_CODE | {"source"}),
            "contract": (_contract, HAS_CODE),
            "macros": (self._macros, None),
            "vars": (self._vars, None),
        }

    def match(self, value: str) -> set[str]:
        # dbt's manifests, and so the state, never hold macro tests.
        present = {key for key, node in self.new.nodes.items() if node.resource_type != "macro_test"}
        new = present - self.old.nodes.keys()
        if value in ("new", "old"):
            return new if value == "new" else present - new
        if value in ("modified", "unmodified", "modified.contract"):
            report_breaking_changes(self.old, self.new, self.warn)
        if value in ("modified", "unmodified"):
            modified = new | {key for key in present - new if self._any(self.old.nodes[key], self.new.nodes[key])}
            macro_tests = self.new.of_type("macro_test")
            modified |= {test.unique_id for test in macro_tests if self._calls(test, self._changed_macros)}
            return modified if value == "modified" else self.new.nodes.keys() - modified
        kind, _, aspect = value.partition(".")
        if kind != "modified" or aspect not in self._aspects:
            known = ["new", "old", "modified", "unmodified", *(f"modified.{name}" for name in self._aspects)]
            raise unknown_value("state", value, known)
        differs, types = self._aspects[aspect]
        nodes = [self.new.nodes[key] for key in present if types is None or self.new.nodes[key].resource_type in types]
        # A new node differs in every aspect of its own, but in its macros only if they changed.
        return {
            node.unique_id
            for node in nodes
            if (node.unique_id in new and types is not None) or differs(self.old.nodes.get(node.unique_id, node), node)
        }

    def _any(self, old: Node, new: Node) -> bool:
        if old.fqn != new.fqn and new.resource_type not in ("metric", "semantic_model", "saved_query", "unit_test"):
            return True
        if new.generic_test:  # Its id holds its arguments, and its code is generated.
            return _configs(old, new) or self._vars(old, new) or self._macros(old, new)
        return _properties(old, new) or any(
            differs(old, new)
            for differs, types in self._aspects.values()
            if types is None or new.resource_type in types
        )

    def _macros(self, old: Node, new: Node) -> bool:
        """The old node's calls count too, or removing an override would go unnoticed."""
        return self._calls(new, self._changed_macros) or not self._changed_macros.isdisjoint(old.depends_on.macros)

    def _calls(self, node: Node, macros: set[str]) -> bool:
        return bool(macros) and not macros.isdisjoint([*node.depends_on.macros, *macros_named(node, self.new)])

    def _vars(self, old: Node, new: Node) -> bool:
        """dbt Core's manifests record no vars, and then none counts as changed."""
        if not old.vars:
            return False
        if any(old.vars.get(name, "") != digest for name, digest in new.vars.items()):
            return True
        if new.package_name not in self._var_readers:
            now = self.var_digests.get(new.package_name, {}) if self.var_digests else old.vars
            names = {name for name in now.keys() | old.vars.keys() if now.get(name, "") != old.vars.get(name, "")}
            macros = [key for key, macro in self.new.macros.items() if names and names & vars_named(macro.macro_sql)]
            self._var_readers[new.package_name] = names, self._with_callers(set(macros))
        names, readers = self._var_readers[new.package_name]
        return bool(names and names & vars_named(new.raw_code)) or self._calls(new, readers)

    @cached_property
    def _changed_macros(self) -> set[str]:
        """With every macro that calls one."""
        old, new = (
            {key: _text(macro.macro_sql) for key, macro in manifest.own_macros().items()}
            for manifest in (self.old, self.new)
        )
        return self._with_callers({key for key in old.keys() | new.keys() if old.get(key) != new.get(key)})

    def _with_callers(self, macros: set[str]) -> set[str]:
        old, new = (manifest.macro_calls() for manifest in (self.old, self.new))
        calls = {key: [*old.get(key, ()), *new.get(key, ())] for key in old | new}
        return macros | reach(reverse(calls), macros)


def _text(code: str) -> str:
    return code.replace("\r\n", "\n").strip()


def _body(old: Node, new: Node) -> bool:
    if new.resource_type == "seed":
        return old.checksum != new.checksum
    return not new.generic_test and _text(old.raw_code) != _text(new.raw_code)


def _differs_in(keys: Iterable[str], old: Node, new: Node) -> bool:
    """As written, so that a value which depends on the target is no change."""
    before, after = old.unrendered_config, new.unrendered_config
    return any((key in before) != (key in after) or not _same(before.get(key), _plain(after.get(key))) for key in keys)


def _same(before: Any, after: Any) -> bool:
    """dbt records an inline `bind=false` as False or as "False", depending on which of its parsers read the model."""
    return bool(before == after or (isinstance(before, str) != isinstance(after, str) and str(before) == str(after)))


def _configs(old: Node, new: Node) -> bool:
    if old.unrendered_config == new.unrendered_config:
        return False
    keys = old.unrendered_config.keys() | new.unrendered_config.keys()
    return _differs_in(keys & TEST_KEYS if new.resource_type == "test" else keys - UNCOMPARED_KEYS, old, new)


def _relation(old: Node, new: Node) -> bool:
    if new.resource_type != "source":
        return _differs_in(PLACEMENT_KEYS, old, new)
    before, after = old.details_as(SourceTable), new.details_as(SourceTable)
    if UNSET in (before.unrendered_database, before.unrendered_schema):
        return (old.database, old.schema, old.alias) != (new.database, new.schema, new.alias)
    written = attrgetter("unrendered_database", "unrendered_schema")
    return old.alias != new.alias or written(before) != written(after)


def _descriptions(old: Node, new: Node) -> bool:
    persisted = new.config.get("persist_docs") or {}
    if persisted.get("relation") and old.description != new.description:
        return True
    if not persisted.get("columns"):
        return False
    before, after = ({name: column.get("description") for name, column in node.columns.items()} for node in (old, new))
    return before != after


def _contract(old: Node, new: Node) -> bool:
    return bool(_contract_terms(old) != _contract_terms(new))


def _contract_terms(node: Node) -> Any:
    if not is_enforced(node):
        return None
    columns = {name: [column.get("data_type"), column.get("constraints")] for name, column in node.columns.items()}
    constraints = [node.materialized, node.extras.get("constraints")] if keeps_constraints(node) else None
    return sorted(columns), _without_empty_keys([columns, constraints])


def _properties(old: Node, new: Node) -> bool:
    if new.resource_type == "exposure" and set(old.depends_on.nodes) != set(new.depends_on.nodes):
        return True
    names = PROPERTIES.get(new.resource_type, ())
    return any(_without_empty_keys(_property(old, name)) != _without_empty_keys(_property(new, name)) for name in names)


def _property(node: Node, name: str) -> Any:
    return getattr(node, name) if name in Node.__struct_fields__ else getattr(node.details, name, node.extras.get(name))


def _plain(value: Any) -> Any:
    """As it would come back from manifest.json."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=str))


def _without_empty_keys(value: Any) -> Any:
    """Without the keys that are empty, since versions of the manifest differ in which of those they write."""

    def trimmed(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: kept for key, each in item.items() if (kept := trimmed(each)) is not None} or None
        return [trimmed(each) for each in item] or None if isinstance(item, list) else item

    return trimmed(_plain(value)) if value else None

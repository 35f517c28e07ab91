"""The members of a project's graph. Nothing changes them once parsing has ended, so they share equal values."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from msgspec import Struct, field

from plait.diagnostics import Diagnostic
from plait.files.paths import is_yaml
from plait.manifest.details import Details, GenericTest, SourceTable

T = TypeVar("T")
REFERABLE = frozenset({"model", "seed", "snapshot"})
TESTS = frozenset({"test", "unit_test", "macro_test"})
CODE_TYPES = frozenset({"model", "seed", "snapshot", "test", "analysis", "operation"})
NO_CHECKSUM = {"name": "none", "checksum": ""}
_CONTAINERS = (list, dict)


def unshared(value: Any) -> Any:
    """A copy of lists and dicts at every depth, for a template, which may change what it is given."""
    if isinstance(value, dict):
        return {key: unshared(item) if isinstance(item, _CONTAINERS) else item for key, item in value.items()}
    if isinstance(value, list):
        return [unshared(item) if isinstance(item, _CONTAINERS) else item for item in value]
    return value


class Ref(Struct, frozen=True, gc=False):
    name: str
    package: str | None = None
    version: str | int | float | None = None


class DependsOn(Struct, gc=False):
    macros: list[str] = []
    nodes: list[str] = []


class Node(Struct, kw_only=True, omit_defaults=True, gc=False):
    """Any member of the graph, under dbt's field names.

    `resource_type` is one of model, seed, snapshot, test, analysis, operation, function, source, exposure,
    metric, semantic_model, saved_query, unit_test, macro_test and group.
    """

    unique_id: str
    resource_type: str
    package_name: str
    name: str
    path: str  # Below its folder, such as models/.
    original_file_path: str  # Below its package's root.
    fqn: list[str] = []
    database: str | None = None
    schema: str | None = None
    alias: str = ""  # For a source, its identifier.
    relation_name: str | None = None
    checksum: dict[str, str] = field(default_factory=lambda: NO_CHECKSUM)
    config: dict[str, Any] = {}  # Complete, with defaults. Hooks are under "pre-hook" and "post-hook".
    unrendered_config: dict[str, Any] = {}
    tags: list[str] = []
    description: str = ""
    doc_blocks: list[str] = []
    columns: dict[str, dict[str, Any]] = {}  # Each in the shape that manifest.json gives it.
    patch_path: str | None = None
    raw_code: str = ""
    language: str = "sql"
    refs: list[Ref] = []
    sources: list[list[str]] = []
    metrics: list[list[str]] = []
    functions: list[list[str]] = []
    depends_on: DependsOn = field(default_factory=DependsOn)
    version: str | int | float | None = None
    latest_version: str | int | float | None = None
    details: Details | None = None
    # Other fields that only some types have, as manifest.json spells them: a model's `constraints`, a seed's
    # `root_path`, an exposure's `owner`.
    extras: dict[str, Any] = {}

    # Plait's own fields, which stay out of manifest.json.
    file: str = ""  # From the root project's folder, as messages show it.
    line: int = 1  # Where `raw_code` starts in that file.
    code_digest: int = 0  # Of what the manifest's `structure` leaves out.
    yaml_keys: list[str | int] = []  # The way to this node's entry in its property file.
    vars: dict[str, str] = {}  # A digest of each var that it read.
    tested: Ref | None = None  # The node that a generic test is listed under.
    declared_key: tuple[str, ...] = ()  # The columns of a model's primary key constraint.
    config_call: dict[str, Any] = {}  # What its `config()` calls gave.
    inline_hooks: dict[str, list[str]] = {}  # The hooks that its `config()` calls gave while parsing.
    # Literal refs in parts of its template that only run later. They count if such a node exists.
    late_refs: tuple[Ref, ...] = ()

    @property
    def materialized(self) -> str:
        return str(self.config.get("materialized", ""))

    @property
    def is_ephemeral(self) -> bool:
        return self.config.get("materialized") == "ephemeral"

    @property
    def has_contract(self) -> bool:
        return bool((self.config.get("contract") or {}).get("enforced"))

    @property
    def is_in_yaml(self) -> bool:
        """Whether an entry of a property file defines it, and no file of its own."""
        return is_yaml(self.file)

    @property
    def seed_path(self) -> str:
        return os.path.join(self.extras["root_path"], self.original_file_path)

    @property
    def table_key(self) -> str:
        """Equal for nodes that name the same table."""
        return f"{self.database}.{self.schema}.{self.alias}".lower()

    def hook_texts(self, kinds: Iterable[str] = ("pre-hook", "post-hook")) -> list[str]:
        """The templates of the hooks that run around its build."""
        return [] if self.is_ephemeral else [hook["sql"] for kind in kinds for hook in self.config.get(kind) or ()]

    @property
    def generic_test(self) -> GenericTest | None:
        return self.details if type(self.details) is GenericTest else None

    @property
    def source_name(self) -> str:
        return self.details_as(SourceTable).source_name

    @property
    def attached_node(self) -> str | None:
        """The unique id of the model, seed or snapshot that a generic test is listed under."""
        return self.generic_test.attached_node if self.generic_test else None

    def details_as(self, kind: type[T]) -> T:
        assert isinstance(self.details, kind)
        return self.details


class IgnoredConfig(Struct, gc=False):
    """Config that was meant for a node and does not reach it. If its loss would change rows, the node stops."""

    unique_id: str
    config: dict[str, Any]
    warning: Diagnostic


class MacroDefinition(Struct, kw_only=True, omit_defaults=True):
    name: str
    package_name: str
    original_file_path: str = ""
    macro_sql: str = ""  # Empty for a built-in that is written in Python.
    depends_on: DependsOn = field(default_factory=DependsOn)
    description: str = ""
    meta: dict[str, Any] = {}
    docs: dict[str, Any] = field(default_factory=lambda: {"show": True, "node_color": None})
    arguments: list[dict[str, Any]] = []
    patch_path: str | None = None
    supported_languages: list[str] | None = None
    file: str = ""
    line: int = 1

    @property
    def unique_id(self) -> str:
        return f"macro.{self.package_name}.{self.name}"


class DocBlock(Struct, kw_only=True):
    name: str
    package_name: str
    path: str
    original_file_path: str
    block_contents: str

    @property
    def unique_id(self) -> str:
        return f"doc.{self.package_name}.{self.name}"


class Manifest(Struct, kw_only=True):
    """A parsed project. Every map is keyed by unique id."""

    project_name: str
    adapter_type: str
    quoting: dict[str, bool | None] = {}
    nodes: dict[str, Node] = {}  # Every enabled member, sources and exposures included.
    disabled: dict[str, list[Node]] = {}
    dropped: dict[str, Node] = {}  # Tests whose model is missing or disabled. dbt lists them among the nodes.
    macros: dict[str, MacroDefinition] = {}
    docs: dict[str, DocBlock] = {}
    selectors: dict[str, dict[str, Any]] = {}  # Entries of selectors.yml by name, rendered.
    warnings: list[Diagnostic] = []  # Each by itself, whatever a command selects.
    stops: list[Diagnostic] = []  # Each counts when a node that it is about is built.
    ignored: dict[str, list[IgnoredConfig]] = {}
    generated_at: str = ""  # Of one that was read from manifest.json.
    structure: str = ""  # A digest of all but the nodes' code, which most edits leave as it is.
    # For a process that parses again: what others have derived from the structure, handed on while that stays the same.
    # None if there will be no next manifest.
    memo: dict[str, Any] | None = None

    def remember(self, key: str, derive: Callable[[], T]) -> T:
        if self.memo is None:
            return derive()
        if key not in self.memo:
            self.memo[key] = derive()
        remembered: T = self.memo[key]
        return remembered

    def of_type(self, *resource_types: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.resource_type in resource_types]

    def with_disabled(self) -> list[Node]:
        return [*self.nodes.values(), *(node for copies in self.disabled.values() for node in copies)]

    def own_macros(self) -> dict[str, MacroDefinition]:
        """Those of the project and its packages. Each tool has its own text for the built-in ones."""
        built_in = ("dbt", "plait", f"dbt_{self.adapter_type}")
        return {key: macro for key, macro in self.macros.items() if macro.package_name not in built_in}

    def macro_calls(self) -> dict[str, list[str]]:
        """For each macro, those that it calls."""
        return {key: macro.depends_on.macros for key, macro in self.macros.items()}

"""How an engine's SQL, names and types differ, as data."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct, StructMeta

from plait.warehouses.column import Column
from plait.warehouses.name_rules import NameRules
from plait.warehouses.relation import Policy, Relation
from plait.warehouses.widening import Types

Enforcement = Literal["enforced", "not_enforced", "not_supported"]


class Billing(Struct, frozen=True):
    """The engine's record of what queries cost."""

    days_kept: int
    price_name: Literal["price_per_tib", "price_per_credit"]
    list_price: float  # In US dollars.
    by_region: bool = False


class RecordingKeywords(StructMeta):
    """An engine inherits what it leaves out. Only the call can tell that from a value which equals the default."""

    def __call__(cls, **fields: Any) -> Any:
        return super().__call__(**{"stated": frozenset(fields), **fields})


class Dialect(Struct, frozen=True, kw_only=True, metaclass=RecordingKeywords):
    """An engine's differences from its parent, or from the defaults, as data."""

    name: str  # `target.type`, and the dispatch prefix.
    parents: tuple[str, ...] = ()  # Nearest first.
    stated: frozenset[str] = frozenset()  # Filled in: the fields that were given.
    sqlglot_name: str = ""
    name_rules: NameRules = NameRules()  # For `check` and lineage.
    # Subclasses hold the quirks of names and types. For two-part names, default `include_policy.database` to false.
    relation: type[Relation] = Relation
    column: type[Column] = Column

    quote_character: str = '"'
    quotes_by_default: bool = True
    unquoted_case: Literal["lower", "upper", "kept"] = "lower"  # How the catalog stores an unquoted name.
    case_sensitive: bool = True  # Whether "a" and "A" can name two relations.
    max_identifier_length: int | None = None
    backslash_escapes: bool = False  # Whether a backslash escapes the next character in a string literal.
    triple_quotes: bool = False  # Whether three quotes in a row open a string.
    line_comments: tuple[str, ...] = ("--",)
    nested_comments: bool = True
    casts_month_first: bool = False  # Whether a cast reads '06/19/2021' as a date.
    binding_character: str = "%s"

    transactions: bool = True  # Without them, nothing ever calls a connection's `begin`, `commit` or `rollback`.
    transactional_ddl: bool = True
    needs_savepoints: bool = False  # Whether a transaction can go on after a refused statement only by a savepoint.
    # The kinds that one `create or replace` rebuilds atomically, whatever their old columns, even from themselves.
    replaces_in_place: frozenset[str] = frozenset()
    renames: frozenset[str] = frozenset({"table", "view"})  # Any other kind is dropped before it is built again.
    renames_indexed_tables: bool = True  # If not, indexes are made last, and `move_aside` has to drop the old ones.
    views_follow_renames: bool = False  # A view keeps reading a renamed table, and is dropped with it.
    # If it is quicker than `count(distinct {0})`: a bucket of integers, and how many different ones a bucket holds.
    integer_bitmap: tuple[str, str] | None = None
    types: Types = Types()
    # Whether connections have `lock`, and the macros `find_relation_without_caching`, for runs that overlap.
    locks: bool = False
    # Whether one may read a table without the right to list its schema. `find_relation_without_caching` then finds it.
    reads_unlisted: bool = False
    behavior_flags: Mapping[str, bool] = {}  # `adapter.behavior`'s names beyond the common ones, with defaults.
    config_keys: frozenset[str] = frozenset()  # Those that it reads beyond every engine's.
    key_aliases: Mapping[str, str] = {}  # Other names for keys of a config and of `quoting`, such as `dataset`.
    merged_config_keys: frozenset[str] = frozenset()  # Mappings that add up from level to level, as `meta` does.
    own_materializations: tuple[str, ...] = ()  # Those that go through `Materializer.materialize`.
    incremental_strategies: tuple[str, ...] = ("append", "delete+insert", "merge", "microbatch")
    billing: Billing | None = None
    catalog_tables: frozenset[str] = frozenset()  # Beside the information schema. They hold none of the user's rows.
    # By constraint type. One that is not listed is enforced.
    constraints: Mapping[str, Enforcement] = {}
    # `adapter.convert_type`'s answers that differ from its kinds' own names: text, integer, float8, boolean,
    # timestamp, date and time. Seeds also look up bigint and decimal, which may use {precision} and {scale}.
    value_types: Mapping[str, str] = {}

    @property
    def quote_policy(self) -> Policy:
        return Policy(self.quotes_by_default, self.quotes_by_default, self.quotes_by_default)

    def quote(self, identifier: str) -> str:
        mark = self.quote_character
        return f"{mark}{identifier.replace(mark, mark + mark)}{mark}"

    def literal(self, text: str) -> str:
        """Text as a SQL string."""
        if self.backslash_escapes:
            return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n").replace("\r", "\\r") + "'"
        return "'" + text.replace("'", "''") + "'"

    def column_key(self, name: str) -> str:
        """Equal for two spellings of one column. Only an engine that folds bare names tells "id" from "ID"."""
        return name if self.case_sensitive and self.unquoted_case != "kept" else name.lower()

    def accepted(self, sql: str) -> str:
        """Standard SQL in a form that the engine accepts, and as long, so that an error's position still holds."""
        return sql

    def stored_name(self, name: str, quoted: bool) -> str:
        """A name as the catalog spells it."""
        if not quoted and len(name) > 1 and name[0] == name[-1] == self.quote_character:
            return name[1:-1]  # The project has written the quotes itself.
        if quoted or self.unquoted_case == "kept":
            return name
        return name.lower() if self.unquoted_case == "lower" else name.upper()

"""How Snowflake's SQL, relations and columns differ."""

import re
from typing import ClassVar, Self

from plait.warehouses.column import Column
from plait.warehouses.dialect import Billing, Dialect
from plait.warehouses.name_rules import NameRules
from plait.warehouses.relation import NO_PART, Policy, Relation
from plait.warehouses.widening import Types

DEFAULT_TEXT_SIZE = 2**24
_COLLATION = re.compile(r"(.*?)\s+collate\s+'([^']*)'", re.IGNORECASE)


class SnowflakeRelation(Relation, frozen=True, eq=False, gc=False):
    quote_policy: Policy = NO_PART
    require_alias: bool = False
    table_format: str = "DEFAULT"

    renameable_relations: ClassVar[frozenset[str]] = frozenset({"table", "view", "dynamic_table"})
    replaceable_relations: ClassVar[frozenset[str]] = renameable_relations
    DynamicTable: ClassVar[str] = "dynamic_table"

    @property
    def is_dynamic_table(self) -> bool:
        return self.type == "dynamic_table"

    @property
    def is_iceberg_format(self) -> bool:
        return self.table_format == "ICEBERG"

    def get_ddl_prefix_for_alter(self) -> str:
        return "iceberg" if self.is_iceberg_format else ""


class SnowflakeColumn(Column):
    collation: str | None = None
    policy: str | None = None  # Its masking policy.

    # Every integer is a NUMBER with no fraction.
    INTEGERS: ClassVar[frozenset[str]] = frozenset()
    DECIMALS: ClassVar[frozenset[str]] = frozenset(
        {"number", "numeric", "decimal", "int", "integer", "bigint", "smallint", "tinyint", "byteint"}
    )
    STRINGS: ClassVar[frozenset[str]] = Column.STRINGS | {"string"}

    @classmethod
    def from_description(cls, name: str, raw_data_type: str) -> Self:
        collated = _COLLATION.match(raw_data_type) if raw_data_type.upper().startswith("VARCHAR") else None
        column = super().from_description(name, collated[1] if collated else raw_data_type)
        column.collation = collated and collated[2]
        return column

    def string_size(self) -> int:
        size = super().string_size()
        return size if self.char_size else DEFAULT_TEXT_SIZE

    @property
    def expanded_data_type(self) -> str:
        """With the digits of a time's fraction, which `data_type` leaves out."""
        return self.data_type if self.is_string() or self.char_size is None else f"{self.dtype}({self.char_size})"


_WHOLE_NUMBERS = ("int", "integer", "bigint", "smallint", "tinyint", "byteint", "number", "numeric", "decimal", "dec")
# Text of the longest sizes is text of no set length.
_LONGEST_TEXT = [f"{name}({size})" for name in ("varchar", "character varying") for size in (2**24, 2**27)]


NAME_RULES = NameRules(
    folds_upwards=True,
    using_prefers_left=True,
    implicit_recursion=True,
    groups_by_key=False,
    hidden=frozenset({"level", "nextval"}),
)


_CONFIG_KEYS = """
    partition_by cluster_by automatic_clustering transient secure copy_grants copy_tags query_tag
    snowflake_warehouse change_tracking overwrite_columns row_access_policy table_tag tmp_relation_type
"""


DIALECT = Dialect(
    name="snowflake",
    config_keys=frozenset(_CONFIG_KEYS.split()),
    sqlglot_name="snowflake",
    casts_month_first=True,
    name_rules=NAME_RULES,
    relation=SnowflakeRelation,
    column=SnowflakeColumn,
    quotes_by_default=False,
    unquoted_case="upper",
    max_identifier_length=255,
    backslash_escapes=True,
    line_comments=("--", "//"),
    nested_comments=False,
    # Any DDL would commit one, so the few steps that need a transaction write their own.
    transactions=False,
    transactional_ddl=False,
    replaces_in_place=frozenset({"table", "view"}),
    renames=frozenset({"table", "view", "dynamic_table"}),
    types=Types(
        meanings={
            **dict.fromkeys(_WHOLE_NUMBERS, "decimal(38,0)"),
            **dict.fromkeys(_LONGEST_TEXT, "text"),
            **dict.fromkeys(("float", "float4", "real"), "double"),
            **dict.fromkeys(("timestamp", "timestamp_ntz", "datetime"), "timestamp_ntz(9)"),
            **dict.fromkeys(("timestamp_tz", "timestamp_ltz", "timestamptz"), "timestamp_tz(9)"),
        },
        integers=(),
        wider=("float", "timestamp_tz"),
        double="float",
    ),
    behavior_flags={"snowflake_default_transient_dynamic_tables": False},
    billing=Billing(365, "price_per_credit", 3),  # An Enterprise credit.
    own_materializations=("table", "view", "incremental", "seed", "snapshot", "test", "dynamic_table"),
    incremental_strategies=("append", "delete+insert", "merge", "insert_overwrite", "microbatch"),
    constraints={
        "check": "not_supported",
        **dict.fromkeys(("unique", "primary_key", "foreign_key"), "not_enforced"),
    },
)

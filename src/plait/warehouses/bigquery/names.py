"""How BigQuery's SQL, names, relations and columns differ."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from msgspec.structs import replace

from plait.diagnostics import error
from plait.warehouses.bigquery.profile import ALIASES
from plait.warehouses.column import Column
from plait.warehouses.dialect import Billing, Dialect
from plait.warehouses.name_rules import NameRules
from plait.warehouses.relation import EventTimeFilter, Policy, Relation
from plait.warehouses.widening import Shape, Types

_REGIONAL_VIEWS = ("OBJECT_PRIVILEGES", "TABLE_STORAGE")
_PROJECT_VIEWS = (None, "SCHEMATA", "SCHEMATA_OPTIONS")


def quote(identifier: Any) -> str:
    return "`" + str(identifier).replace("\\", "\\\\").replace("`", "\\`") + "`"


class BigQueryDialect(Dialect, frozen=True, kw_only=True):
    def quote(self, identifier: str) -> str:
        return quote(identifier)


class BigQueryTypes(Types, frozen=True, kw_only=True):
    def shape(self, name: str) -> Shape:
        # A contract gives these for a column whose fields it lists one by one, so they say nothing of the values.
        if name.strip().lower() in ("struct", "record", "array"):
            return Shape("null")
        shape = super().shape(name)
        if shape.family != "nested":
            return shape
        return Shape("nested", inner=re.sub(r"[`\s]", "", shape.inner).replace("boolean", "bool"))


class BigQueryRelation(Relation, frozen=True, eq=False, gc=False):
    quote_character: str = "`"
    require_alias: bool = False
    location: str | None = None
    # An increment that is read where it is merged stands for this query. With no table behind it, its type is `query`.
    query: str | None = None
    # The column of an increment that gives its rows their ingestion time, and is not stored.
    time_column: str | None = None

    renameable_relations: ClassVar[frozenset[str]] = frozenset({"table"})
    replaceable_relations: ClassVar[frozenset[str]] = frozenset({"table", "view"})

    @property
    def project(self) -> str | None:
        return self.database

    @property
    def dataset(self) -> str | None:
        return self.schema

    def quoted(self, identifier: Any) -> str:
        return quote(identifier)

    def render(self) -> str:
        return super().render() if self.query is None else f"(\n{self.query}\n)"

    def information_schema(self, view_name: Any = None) -> Relation:
        """Each dataset has its own, and a few views belong to a project or a region."""
        view = view_name if isinstance(view_name, str) else None
        if view in _REGIONAL_VIEWS and not self.location:
            hint = "Add it with relation.incorporate(location=adapter.get_dataset_location(relation))."
            raise error("relation", f"{view} is kept by region, and {self.render()} has no location.", hint=hint)
        return BigQueryRelation(
            self.database,
            f"region-{self.location}".lower() if view in _REGIONAL_VIEWS else self.schema,
            "INFORMATION_SCHEMA",
            "view",
            replace(self.quote_policy, identifier=False, schema=self.quote_policy.schema or view in _REGIONAL_VIEWS),
            Policy(self.database is not None, view not in _PROJECT_VIEWS, view != "__TABLES__"),
            information_schema_view=view,
        )

    def replace(self, **changes: Any) -> Self:
        if "information_schema_view" in changes and "include_policy" not in changes:
            changes["include_policy"] = self.information_schema(changes["information_schema_view"]).include_policy
        return super().replace(**changes)

    def event_time_condition(self, window: EventTimeFilter) -> str:
        return super().event_time_condition(replace(window, field_name=f"cast({window.field_name} as timestamp)"))


class BigQueryColumn(Column):
    fields: list["BigQueryColumn"] = []  # noqa: RUF012 (msgspec copies it)
    mode: str = "NULLABLE"

    TYPE_LABELS: ClassVar[Mapping[str, str]] = {
        "TEXT": "STRING",
        "FLOAT": "FLOAT64",
        "DECIMAL": "NUMERIC",
        "BIGDECIMAL": "BIGNUMERIC",
        **dict.fromkeys(("INTEGER", "INT", "BIGINT", "SMALLINT", "TINYINT", "BYTEINT"), "INT64"),
    }
    STRINGS: ClassVar[frozenset[str]] = frozenset({"string"})
    DECIMALS: ClassVar[frozenset[str]] = frozenset({"numeric", "bignumeric"})
    FLOATS: ClassVar[frozenset[str]] = frozenset({"float64"})
    INTEGERS: ClassVar[frozenset[str]] = frozenset({"int64"})

    @classmethod
    def from_field(cls, field: Mapping[str, Any]) -> "BigQueryColumn":
        """From a field of a schema, as the API writes it."""
        dtype = cls.translate_type(field["type"])
        if dtype == "RANGE":
            dtype = f"RANGE<{field['rangeElementType']['type']}>"
        fields = [cls.from_field(each) for each in field.get("fields") or ()]
        return cls(field["name"], dtype, fields=fields, mode=field.get("mode") or "NULLABLE")

    @classmethod
    def string_type(cls, size: int) -> str:
        return "string"

    @classmethod
    def numeric_type(cls, dtype: str, precision: Any, scale: Any) -> str:
        """A cast takes no sizes."""
        return dtype

    @property
    def quoted(self) -> str:
        return quote(self.column)

    @property
    def is_repeated(self) -> bool:
        return self.mode.upper() == "REPEATED"

    @property
    def data_type(self) -> str:
        members = ", ".join(f"{field.quoted} {field.data_type}" for field in self.fields)
        single = f"STRUCT<{members}>" if members else self.dtype
        return f"ARRAY<{single}>" if self.is_repeated else single

    def can_expand_to(self, other_column: Column) -> bool:
        return self.is_string() and other_column.is_string()

    def literal(self, value: Any) -> str:
        return f"cast({value} as {self.dtype})"

    def flatten(self) -> list["BigQueryColumn"]:
        """Its innermost fields, under dotted names."""
        leaves = [leaf for field in self.fields for leaf in field.flatten()]
        return [replace(leaf, column=f"{self.column}.{leaf.column}") for leaf in leaves] or [self]


NAME_RULES = NameRules(
    early_aliases=False,
    groups_by_key=False,
    hidden=frozenset({"_partitiontime", "_partitiondate", "_table_suffix", "_file_name", "_dbt_max_partition"}),
)


_CONFIG_KEYS = """
    partition_by partitions cluster_by labels labels_from_meta hours_to_expiration partition_expiration_days
    require_partition_filter kms_key_name grant_access_to resource_tags reservation copy_materialization
    enable_change_history job_execution_timeout_seconds
"""


DIALECT = BigQueryDialect(
    name="bigquery",
    config_keys=frozenset(_CONFIG_KEYS.split()),
    sqlglot_name="bigquery",
    name_rules=NAME_RULES,
    relation=BigQueryRelation,
    column=BigQueryColumn,
    quote_character="`",
    unquoted_case="kept",
    max_identifier_length=1024,
    backslash_escapes=True,
    triple_quotes=True,
    line_comments=("--", "#"),
    nested_comments=False,
    transactions=False,
    transactional_ddl=False,
    replaces_in_place=frozenset({"table", "view"}),
    renames=frozenset({"table"}),
    reads_unlisted=True,
    types=BigQueryTypes(
        meanings={
            **dict.fromkeys(("int", "integer", "smallint", "tinyint", "byteint"), "int64"),
            **dict.fromkeys(("numeric", "decimal"), "decimal(38,9)"),
            **dict.fromkeys(("bignumeric", "bigdecimal"), "decimal(76,38)"),
            "float": "float64",
            "timestamp": "timestamptz",
        },
        max_digits=0,
        integers=("int64",),
        wider=("numeric", "bignumeric", "float64", "timestamp"),
        double="float64",
        text="string",
    ),
    behavior_flags={
        "bigquery_noop_alter_relation_comment": False,
        "bigquery_reject_wildcard_metadata_source_freshness": False,
        "bigquery_use_batch_source_freshness": False,
        "bigquery_use_standard_sql_for_partitions": True,
    },
    billing=Billing(180, "price_per_tib", 6.25, by_region=True),  # On demand, in the US and EU multi-regions.
    key_aliases=ALIASES | {"target_project": "target_database", "target_dataset": "target_schema"},
    own_materializations=("table", "view", "incremental", "materialized_view", "copy"),
    incremental_strategies=("append", "merge", "insert_overwrite", "microbatch"),
    constraints={
        "check": "not_supported",
        "unique": "not_supported",
        "primary_key": "not_enforced",
        "foreign_key": "not_enforced",
    },
    value_types={
        "text": "string",
        "integer": "int64",
        "bigint": "int64",
        "float8": "float64",
        "decimal": "bignumeric",
        "boolean": "bool",
        "timestamp": "datetime",
    },
)

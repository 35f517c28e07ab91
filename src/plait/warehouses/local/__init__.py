"""For `test --local`: an engine that renders as the target's does, and runs the SQL on an in-memory DuckDB."""

import os
from functools import partial
from typing import Any

from msgspec import structs

from plait.diagnostics import error
from plait.warehouses import BUILT_IN, find_engine, inheriting, plugin_engine
from plait.warehouses.engine import Dialect, Engine, Warehouse
from plait.warehouses.profile import masked
from plait.warehouses.relation import Relation

_MACROS = os.path.join(os.path.dirname(__file__), "macros")
_OFFLINE = {"enable_external_access": False, "autoinstall_known_extensions": False}


class _CatalogRelation(Relation, frozen=True, eq=False, gc=False):
    quote_character: str = "`"


# Those that Plait otherwise runs through dbt's adapters, which need not be installed for this.
_STAND_INS = {
    "redshift": Dialect(
        name="redshift", sqlglot_name="redshift", parents=("postgres",), max_identifier_length=127, relation=Relation
    ),
    "databricks": Dialect(
        name="databricks",
        sqlglot_name="databricks",
        parents=("spark",),
        relation=_CatalogRelation,
        key_aliases={"catalog": "database"},
    ),
    "trino": Dialect(name="trino", sqlglot_name="trino", case_sensitive=False),
}


def local_engine(type: str) -> Engine:
    if type in BUILT_IN:
        engine = find_engine(type)
    elif (plugin := plugin_engine(type)) and plugin.dialect.sqlglot_name in (*BUILT_IN, *_STAND_INS):
        engine = plugin
    elif type in _STAND_INS:
        engine = inheriting(Engine(dialect=_STAND_INS[type], macro_folder=os.path.join(_MACROS, type)))
        engine = structs.replace(engine, source_relation=None)
    else:
        hint = f"It serves {', '.join([*BUILT_IN, *_STAND_INS])}, and engines built on those. Leave the option out."
        raise error("unsupported", f"--local cannot run the SQL of a {type} target.", hint=hint)
    dialect = engine.dialect.sqlglot_name

    def open(output: dict[str, Any], project_folder: str) -> Warehouse:
        memory = {"type": "duckdb", "path": ":memory:", "config_options": _OFFLINE}
        embedded = find_engine("duckdb").open(memory, project_folder)
        if dialect == "duckdb":
            return embedded
        from plait.warehouses.local.connection import LocalWarehouse

        return LocalWarehouse(embedded, dialect)

    describe = engine.describe_target if dialect == "duckdb" else partial(_describe_target, dialect)
    locked_out = structs.replace(engine.dialect, locks=False)
    return structs.replace(engine, dialect=locked_out, open=open, describe_target=describe, empty_output=None)


def _describe_target(dialect: str, output: dict[str, Any], project_folder: str) -> dict[str, Any]:
    """Whatever the profile has, with no login needed."""
    spellings = {"database": ("database", "dbname", "project", "catalog"), "schema": ("schema", "dataset")}
    target: dict[str, Any] = masked(output)
    for name, keys in spellings.items():
        value = next((output[key] for key in keys if output.get(key)), "local")
        target |= dict.fromkeys(keys, None if (name, dialect) == ("database", "spark") else value)
    return target

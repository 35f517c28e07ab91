"""The built-in macros that choose a node's database, schema and alias."""

from typing import Any

from plait.context.context import Context
from plait.templating.macros import builtin


def plain_database(target: dict[str, Any], custom: Any) -> Any:
    return target.get("database") if custom is None else custom


def plain_schema(target: dict[str, Any], custom: Any) -> str:
    return str(target["schema"]) if custom is None else f"{target['schema']}_{str(custom).strip()}"


def plain_alias(custom: Any, name: str, version: Any) -> str:
    if custom:
        return str(custom).strip()
    return f"{name}_v{str(version).replace('.', '_')}" if version else name


@builtin
def default__generate_database_name(context: Context, custom_database_name: Any = None, node: Any = None) -> Any:
    if node and context.session.project.catalogs is not None:
        in_catalog = context["adapter"].build_catalog_relation(node)
        if database := getattr(in_catalog, "catalog_database", None):
            return database
    return plain_database(context.session.target, custom_database_name)


@builtin
def default__generate_schema_name(context: Context, custom_schema_name: Any = None, node: Any = None) -> str:
    return plain_schema(context.session.target, custom_schema_name)


@builtin
def default__generate_alias_name(context: Context, custom_alias_name: Any = None, node: Any = None) -> str:
    node = node or {}
    return plain_alias(custom_alias_name, node.get("name", ""), node.get("version"))


@builtin
def generate_schema_name_for_env(context: Context, custom_schema_name: Any, node: Any = None) -> str:
    target = context.session.target
    in_production = target["name"] == "prod" and custom_schema_name is not None
    return str(custom_schema_name).strip() if in_production else str(target["schema"])

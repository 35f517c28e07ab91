"""The `adapter` of templates: the methods that the adapter offers to macros, and nothing else of it."""

import re
from collections.abc import Callable
from functools import cache, partial
from inspect import getattr_static
from typing import Any, cast

from plait.diagnostics import error, warning
from plait.warehouses.context import EngineContext
from plait.warehouses.hosted import sharing, shortcuts
from plait.warehouses.hosted.connection import PASSWORD_MARK, connection_of
from plait.warehouses.hosted.errors import for_plait
from plait.warehouses.hosted.host import Host
from plait.warehouses.hosted.materializer import HostedMaterializer
from plait.warehouses.hosted.nodes import AdapterNode, is_node
from plait.warehouses.hosted.relations import StandIn, adapter_class
from plait.warehouses.hosted.settings import settings_of
from plait.warehouses.relation import Relation

# Some adapters do these through an API, where no statement passes that a command which only reads could hold back.
_DESTRUCTIVE = re.compile(r"(drop|truncate|rename|delete|clean_up)_|create_schema")


def call(name: str, context: EngineContext, /, *args: Any, **kwargs: Any) -> Any:
    type = _type(context)
    kind = adapter_class(type)
    args, kwargs = tuple(map(_converted, args)), {key: _converted(value) for key, value in kwargs.items()}
    if not context.execute and name in kind._parse_replacements_:
        return kind._parse_replacements_[name](*args, **kwargs)
    if _needs_no_instance(kind, name):
        try:
            return getattr(kind, name)(*args, **kwargs)
        except Exception as problem:
            raise for_plait(problem, type) from None
    if not context.execute or not (context.session.flags.introspect or name in kind._parse_replacements_):
        return _invoke(_unconnected(context), context, name, args, kwargs)
    if context.session.read_only and _DESTRUCTIVE.match(name):
        hint = "It runs under `run` and `build`. A hook or `run-operation` is the usual place for it."
        context.session.warn(
            warning("write-skipped", f"Skipped `adapter.{name}`, as this command only reads.", hint=hint)
        )
        return None
    context.session.access.owner(context)
    value = context.session.access.as_one_step(
        lambda: _invoke(connection_of(context).host, context, name, args, kwargs)
    )
    # The template may change the list, and a replay must get it as it was.
    return list(value) if isinstance(value, list) else value


def _invoke(host: Host, context: EngineContext, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    def invoke() -> Any:
        member = getattr(host.adapter, name)
        return member if isinstance(getattr(type(host.adapter), name), property) else member(*args, **kwargs)

    return host.call(context, invoke)


def _type(context: EngineContext) -> str:
    return str(context.session.project.profile.output["type"])


@cache
def _needs_no_instance(kind: Any, name: str) -> bool:
    return isinstance(getattr_static(kind, name), classmethod | staticmethod)


def _unconnected(context: EngineContext) -> Host:
    settings = settings_of(context.session.project)
    if settings.unconnected is None:
        settings.unconnected = Host(_type(context), settings, context)
        sharing.release(_type(context), settings.unconnected)  # It will open nothing, and is never closed.
    host: Host = settings.unconnected
    return host


def _converted(value: Any) -> Any:
    if isinstance(value, StandIn):
        return value.converted()
    return AdapterNode(value) if isinstance(value, dict) and is_node(value) else value


def find_relation(context: EngineContext, wanted: Relation) -> Relation | None:
    if wanted.schema is None:  # A temporary one, such as Databricks' intermediate relations, is in no listing.
        return None
    host = connection_of(context).host
    names = wanted.database, wanted.schema, wanted.identifier
    found: Relation | None = host.call(context, shortcuts.get_relation, host.adapter, *names)
    return found


def get_relation(context: EngineContext, database: Any, schema: Any, identifier: Any, **options: Any) -> Any:
    """Through Plait's own lookup, which `check` answers for the relations that are not built yet."""
    if options or not all(isinstance(part, str | None) for part in (database, schema, identifier)):
        return call("get_relation", context, database, schema, identifier, **options)
    return context.session.access.find(context, context.session.dialect.relation(database, schema, identifier))


def get_columns_in_relation(context: EngineContext, relation: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(relation, Relation) and relation.is_cte and (sql := context.session.ephemeral_query(relation)):
        return call("get_column_schema_from_query", context, context.call("get_empty_subquery_sql", sql))
    if isinstance(relation, Relation) and context.execute:
        expected = context.session.access.expected_columns(context, relation)
        if expected is not None:
            return expected
    return call("get_columns_in_relation", context, relation, *args, **kwargs)


def rename_relation(context: EngineContext, from_relation: Any, to_relation: Any) -> Any:
    if context.execute and not context.session.read_only:
        cast(HostedMaterializer, context.materializer).before_renaming(from_relation, to_relation)
    return call("rename_relation", context, from_relation, to_relation)


def _plaits(context: EngineContext, name: str) -> Callable[..., Any]:
    """Plait's own method of this name, which checks and records each statement on its way."""
    adapter = context.builtin("adapter")
    return partial(getattr(type(adapter), name), adapter)


def execute(
    context: EngineContext, sql: Any, auto_begin: bool = False, fetch: bool = False, limit: Any = None, **options: Any
) -> Any:
    if options and context.execute:
        connection_of(context).options = options
    return _plaits(context, "execute")(sql, auto_begin, fetch, limit)


def add_query(context: EngineContext, sql: Any, *args: Any, **kwargs: Any) -> Any:
    if not context.execute or context.session.read_only:
        return _plaits(context, "add_query")(sql, *args, **kwargs)
    _, cursor = call("add_query", context, str(sql), *args, **kwargs) or (None, None)
    return None, cursor and _Cursor(cursor)


class _Cursor:
    """The part that reads. The client's own cursor, like the connection, leads to the credentials."""

    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor

    def __getattr__(self, name: str) -> Any:
        if name not in ("description", "rowcount", "statusmessage", "fetchone", "fetchall"):
            raise AttributeError(name)
        return getattr(self._cursor, name)


def get_credentials(context: EngineContext, *args: Any, **kwargs: Any) -> Any:
    """dbt-clickhouse writes them into the statement that makes a dictionary."""
    if not context.calls or not all(macro.is_builtin for macro in context.calls):
        raise error("sandbox", "Templates may not do this: `adapter.get_credentials` gives the password.")
    credentials = dict(call("get_credentials", context, *args, **kwargs))
    if context.execute and credentials.get("password"):  # That statement is also written to target/run.
        connection_of(context).password, credentials["password"] = str(credentials["password"]), PASSWORD_MARK
    return credentials


def get_incremental_strategy_macro(context: EngineContext, *args: Any, **kwargs: Any) -> Any:
    from plait.warehouses.hosted.checks import checked_strategy

    macro: Callable[..., Any] = call("get_incremental_strategy_macro", context, *args, **kwargs)
    return checked_strategy(context, macro)


def relation_factory(context: EngineContext) -> Callable[..., Any]:
    """`api.Relation.create`, which quotes as the project says."""
    kind, quoting = adapter_class(_type(context)).Relation, settings_of(context.session.project).quoting

    def create(*args: Any, quote_policy: Any = None, **fields: Any) -> Any:
        given = quote_policy.to_dict() if hasattr(quote_policy, "to_dict") else quote_policy or {}
        try:
            return kind.create(*args, quote_policy=quoting | given, **fields)
        except Exception as problem:
            raise for_plait(problem, _type(context)) from None

    return create

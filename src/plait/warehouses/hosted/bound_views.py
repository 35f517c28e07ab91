"""dbt-postgres drops a relation's views with it. Here they are carried over, by the native engine's steps."""

from collections.abc import Callable
from typing import Any

from plait.warehouses import steps
from plait.warehouses.context import EngineContext
from plait.warehouses.hosted.connection import connection_of, directly
from plait.warehouses.hosted.intercepting import Arguments, around_hooks, before, intercept
from plait.warehouses.hosted.materializer import HostedMaterializer
from plait.warehouses.postgres.dependent_views import Dependent, keep_views, views_to_keep
from plait.warehouses.postgres.materializer import PostgresMaterializer
from plait.warehouses.relation import Relation


class HostedPostgresMaterializer(HostedMaterializer, PostgresMaterializer):
    def __init__(self, context: EngineContext) -> None:
        super().__init__(context)
        self._is_watching = self._has_begun = False
        self._views: list[Dependent] = []  # Those of the relation that is being replaced.
        self._backup: Relation | None = None
        self._drops_backup = False  # Whether that is left to Plait.

    def watch(self, kind: str) -> None:
        super().watch(kind)
        context = self.context
        # A project's own materialization may mean to keep the old relation, with all that is on it.
        if kind == "test" or not self.is_adapters(kind):
            return
        self._is_watching = True
        before(context, "alter_column_type", lambda table, name, *_: self.release_column(table, name))
        before(context, "alter_relation_add_remove_columns", self._release_columns)
        intercept(context, "reset_csv_table", self._reset_seed)
        intercept(context, "get_replace_sql", self._replace)
        intercept(context, "postgres__update_indexes_on_materialized_view", _refresh_too)
        around_hooks(context, "post_hooks", first=self._carry_over, then=self._check_hooks)

    def before_renaming(self, relation: Relation, new: Relation) -> None:
        is_swap = self._is_watching and all(macro.name.startswith("materialization_") for macro in self.context.calls)
        if is_swap and self._backup is None and relation.render() == self.context["this"].render():
            self._find_views(relation, new)

    def _native(self, relation: Relation) -> Relation:
        own = self.context.session.dialect.relation(relation.database, relation.schema, relation.identifier)
        return own.replace(type=relation.type, quote_policy=own.quote_policy.merged(relation.quote_policy.to_dict()))

    def release_column(self, table: Relation, column_name: str) -> None:
        with directly(self.context):
            super().release_column(self._native(table), column_name)

    def _release_columns(self, table: Relation, added: Any = None, removed: Any = None) -> None:
        for column in removed or ():
            self.release_column(table, column.name)

    def _find_views(self, relation: Relation, backup: Relation) -> bool:
        with directly(self.context):
            self._views, self._backup = views_to_keep(self.context, self._native(relation)), backup
        if self._views:
            self._has_begun = connection_of(self.context).client.leave_autocommit()
        return bool(self._views)

    def _moved_aside(self, old: Relation) -> bool:
        """For a relation that dbt drops before it makes the new one. Only if it has views."""
        context = self.context
        backup = context.call("make_backup_relation", old, old.type)
        self._drops_backup = self._find_views(old, backup)
        if self._drops_backup:
            context.call("drop_relation_if_exists", steps.cached(context, backup))
            self.adapter.rename_relation(old, backup)
        return self._drops_backup

    def _reset_seed(self, arguments: Arguments, proceed: Callable[[], Any]) -> Any:
        if arguments.get("full_refresh") and not self.context.overridden("reset_csv_table"):
            self._moved_aside(arguments["old_relation"])
        return proceed()

    def _replace(self, arguments: Arguments, proceed: Callable[[], Any]) -> Any:
        is_own = steps.node_of(self.context).materialized == "materialized_view" and not self.context.overridden(
            "get_replace_sql"
        )
        if is_own and self._moved_aside(arguments["existing_relation"]):
            return self.context.call("get_create_sql", arguments["target_relation"], arguments["sql"])
        return proceed()

    def _carry_over(self) -> None:
        views, self._views, connection = self._views, [], connection_of(self.context)
        if not views:
            return
        with directly(self.context):
            keep_views(self.context, self._native(self.context["this"]), views)
        # The adapter's cache would forget them when the old relation is dropped.
        cache, names = connection.native.cache, {self.context["this"].render(), str(self._backup)}
        with cache.lock:
            for cached in cache.relations.values():
                if cached.referenced_by and cached.inner.render() in names:
                    cached.referenced_by = {}
        if self._drops_backup:
            self.adapter.drop_relation(self._backup)
        if self._has_begun:
            steps.query(self.context, "commit")

    def _check_hooks(self) -> None:
        if self._backup is not None:
            with directly(self.context):
                self.after_hooks()


def _refresh_too(arguments: Arguments, proceed: Callable[[], Any]) -> str:
    """dbt would alter the indexes, and leave the rows stale."""
    return f"{proceed()};\nrefresh materialized view {arguments['relation'].render()}"

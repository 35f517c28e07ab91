"""Where PostgreSQL takes part in a build."""

from collections.abc import Iterator
from contextlib import contextmanager

from plait.warehouses.materializer import Materializer
from plait.warehouses.postgres import dependent_objects, dependent_views
from plait.warehouses.relation import Relation


class PostgresMaterializer(Materializer):
    @contextmanager
    def keeping_dependents(self, existing: Relation) -> Iterator[None]:
        views = dependent_views.views_to_keep(self.context, existing)
        yield
        dependent_views.keep_views(self.context, existing, views)

    def release_column(self, table: Relation, column_name: str) -> None:
        dependent_views.release_column(self.context, table, column_name)

    def before_losing(self, table: Relation, loss: str) -> None:
        dependent_objects.refuse_passing_down(self.context, table, loss)

    def after_hooks(self) -> None:
        dependent_objects.refuse_what_hooks_left_out(self.context)

    def commit_mark_sql(self, relation: Relation) -> str:
        return "select txid_current()"

    def is_committed_sql(self, relation: Relation, mark: int) -> str:
        # Asking about a transaction of the future, as after a restore, is an error.
        return f"select case when {mark} < txid_current() then txid_status({mark}) = 'committed' end"

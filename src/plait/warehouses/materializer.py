"""The steps of a build that depend on the engine. The materializations in run/ put them in order."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from plait.diagnostics import error
from plait.manifest.nodes import Node
from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.context import EngineContext
from plait.warehouses.relation import EventTimeFilter, Relation


class Materializer:
    """The defaults suit standard SQL. An engine's subclass states its differences. One is made for each context."""

    marks_unfinished_tables = True  # Whether a small table may note that a microbatch model's first build is under way.
    # Whether to merge with `=` first, which lets the engine skip blocks, and match NULLs only if a key has one.
    tries_equal_keys = False
    loader_makes_table = False  # Whether the bulk loader of seeds makes the table that it fills.

    def __init__(self, context: EngineContext) -> None:
        self.context = context

    @property
    def adapter(self) -> Any:
        return self.context["adapter"]

    @property
    def config(self) -> Any:
        """As the template sees it."""
        return self.context["config"]

    def prepare(self, nodes: Sequence[Node]) -> None:
        """Before a command's first node: make the schemas that these nodes' relations need."""
        if not self.context.session.read_only:
            needed = {(node.database, node.schema) for node in nodes}
            self.context.session.access.prepare(self.context, needed, needed)

    def around(self, kind: str, build: Callable[[], Any], *, is_trial: bool) -> Any:
        """Calls any materialization, a project's own too. In a trial, a table with history is to keep its rows."""
        return build()

    def catalog_of(self, nodes: Sequence[Node]) -> Any:
        """For `docs generate`: the table that `get_catalog` would give, or None to have that macro called."""
        return None

    def last_modified(self, relation: Relation) -> tuple[Any, Any] | None:
        """For freshness with no `get_relation_last_modified`: when the table last changed, and the time now."""
        return None

    def materialize(self, kind: str) -> steps.Built:
        """Runs each of `Dialect.own_materializations`. Override it to do something before or after."""
        built: steps.Built = self.context["dbt"][f"materialization_{kind}_default"]()
        return built

    # Replacing a relation

    def replaces_in_place(self, relation: Relation, existing: Relation) -> bool:
        """With no transactional DDL: whether the create statement alone replaces `existing` safely."""
        return existing.type == relation.type and relation.type in self.context.session.dialect.replaces_in_place

    def swap_at_once(self, existing: Relation, built: Relation, backup: Relation, target: Relation) -> bool:
        """Put `built` in place with one request, or return false to have it done step by step."""
        return False

    def move_aside(self, relation: Relation, backup: Relation, target: Relation) -> bool:
        """False, with nothing changed, if a rename cannot make way for `target`."""
        self.adapter.rename_relation(relation, backup)
        return True

    def move_in(self, relation: Relation, target: Relation, dropped: Relation) -> bool:
        """After a relation that could not be moved aside was dropped. False asks for a copy of `relation` instead."""
        return False

    def release_foreign_keys(self, relation: Relation) -> None:
        """Runs before a table with a contract is replaced, in case other tables' foreign keys forbid that."""

    def keeping_dependents(self, existing: Relation) -> AbstractContextManager[None]:
        """Around the renames of a swap. Where `views_follow_renames`, it binds those views to the new relation."""
        if self.context.session.dialect.views_follow_renames:
            raise error("unsupported", f"This engine cannot carry over the views that read {existing}.")
        return nullcontext()

    def after_hooks(self) -> None:
        """Runs after the hooks inside the transaction, which may have had to make something again."""

    # Changing a table

    def before_losing(self, table: Relation, loss: str) -> None:
        """Runs before a table is emptied or loses columns, in case other tables would lose theirs too."""

    def release_column(self, table: Relation, column_name: str) -> None:
        """Runs before a column's type changes, in case a view that reads it forbids that."""

    def change_column_type(self, relation: Relation, column_name: str, new_type: str) -> None:
        self.context.call("alter_column_type", relation, column_name, new_type)

    # Increments and snapshots

    def stage_increment(self, target: Relation, code: str, strategy: str) -> Relation:
        """Where the model's new rows are held until they are written."""
        staged: Relation = self.context.call("make_temp_relation", target)
        language = steps.node_of(self.context).language
        sql = steps.create_sql(self.context, staged, code, language, temporary=True)
        steps.statement(self.context, "create_temp_relation", sql, language=language)
        return staged

    def drop_staged(self, relation: Relation) -> None:
        steps.drop_unread(self.context, relation)

    def columns_of_both(self, staged: Relation, table: Relation) -> tuple[list[Column], list[Column]]:
        describe = self.adapter.get_columns_in_relation
        return describe(staged), describe(table)

    def all_rows(self, relation: Relation | str) -> Relation | str:
        """A table, staged rows or a subquery, in a form in which a check can read every row."""
        return relation

    def inside_sql(self, window: EventTimeFilter) -> str:
        """A condition for the rows of a period."""
        return str(self.context["this"].event_time_condition(window))

    def merges_on_key(self, strategy: str) -> bool:
        """Whether a strategy updates rows by key, so that an increment must not repeat one."""
        return strategy in ("merge", "microbatch")

    def guard_rows(
        self, staged: Relation, strategy: str, keys: list[str], suspect: str, message: str
    ) -> Relation | None:
        """The staged rows as a relation that fails with `message` if two share `keys` or one meets `suspect`.

        Either may be empty. None, unless the strategy's write is then undone whole.
        """
        return None

    def commit_mark_sql(self, relation: Relation) -> str:
        """A query for the number of the open transaction. With none, a short-lived table marks the transaction."""
        return ""

    def is_committed_sql(self, relation: Relation, mark: int) -> str:
        """A query for whether that transaction was committed, which is NULL if the engine no longer knows."""
        return "select null"

    # Seeds

    def seed_column_type(self, column_type: str) -> str:
        """An entry of `column_types` as the warehouse is to get it."""
        return column_type

    def create_seed_sql(self, relation: Relation, columns: str) -> str:
        return f"create table {relation.render()} ({columns})"

    def loads_in_place(self, existing: Relation | None, rebuilt: bool) -> bool:
        """With no rollback: whether `reset_csv_table` and the loader keep the old rows on failure."""
        return False

    def send_seed(self, table: Any, names: list[str], types: list[str]) -> tuple[str, int] | None:
        """On an engine that can read the rows without a table: a query for them, and their number."""
        return None

"""What happens around an adapter's own materializations, and the parts of a command that it does in Python."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from plait.diagnostics import PlaitError
from plait.manifest.artifact import node_view
from plait.manifest.nodes import REFERABLE, Node
from plait.warehouses import steps
from plait.warehouses.context import EngineContext
from plait.warehouses.hosted import checks, snapshots
from plait.warehouses.hosted.connection import connection_of
from plait.warehouses.hosted.errors import for_plait
from plait.warehouses.hosted.events import CALL
from plait.warehouses.hosted.intercepting import around_hooks
from plait.warehouses.hosted.nodes import AdapterNode, reconfigure
from plait.warehouses.hosted.vendors import vendor
from plait.warehouses.materializer import Materializer
from plait.warehouses.relation import EventTimeFilter, Relation

_WATCHES = {"incremental": checks.watch_increment, "snapshot": snapshots.watch_snapshot}


class HostedMaterializer(Materializer):
    def __init__(self, context: EngineContext) -> None:
        super().__init__(context)
        self.marks_unfinished_tables = vendor(context.session.dialect.name).has_plain_tables

    def watch(self, kind: str) -> None:
        """Put Plait's checks in the way of the materialization that is about to run."""
        if kind in _WATCHES:
            _WATCHES[kind](self.context)

    def is_adapters(self, kind: str) -> bool:
        """Whether the materialization is, and not the project's."""
        dialect = self.context.session.dialect
        return not self.context.overridden(
            *(f"materialization_{kind}_{each}" for each in (dialect.name, *dialect.parents, "default"))
        )

    def before_renaming(self, relation: Relation, new: Relation) -> None:
        return

    def merges_on_key(self, strategy: str) -> bool:
        """Only the adapter's SQL tells, which the checks read."""
        return False

    def change_column_type(self, relation: Relation, column_name: str, new_type: str) -> None:
        """Only where the vendor `widens`. dbt's way drops the column, with its indexes."""
        column = self.context.session.dialect.quote(column_name)
        change = f"alter column {column} type {new_type} using cast({column} as {new_type})"
        steps.query(self.context, f"alter table {relation.render()} {change}")

    def inside_sql(self, window: EventTimeFilter) -> str:
        return str(self.context["this"]._render_event_time_filtered(window))

    def _call(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        host = connection_of(self.context).host
        return host.call(self.context, getattr(host.adapter, method), *args, **kwargs)

    def prepare(self, nodes: Sequence[Node]) -> None:
        session = self.context.session
        if session.read_only:
            if session.project.profile.output.get("plugins"):
                self._call("debug_query")  # dbt-duckdb's plugins load a source only into a database that is open.
            return
        if not nodes:
            return
        needed = {session.relation_of(node).without_identifier() for node in _one_per_schema(nodes)}
        existing: dict[str | None, set[str]] = {}
        for schema in sorted(needed, key=str):
            if schema.database not in existing:
                database = None if schema.database is None else str(schema.include(True, False, False))
                existing[schema.database] = {name.lower() for name in self._call("list_schemas", database) if name}
            if str(schema.schema).lower() not in existing[schema.database]:
                self._call("create_schema", schema)
        if session.flags.populate_cache:
            # Every schema, since an adapter may have to know which views go when a table is dropped.
            built = [node for node in session.manifest.of_type(*REFERABLE) if not node.is_ephemeral]
            listed = _one_per_schema(nodes if session.flags.cache_selected_only else [*built, *nodes])
            self._call("set_relations_cache", [AdapterNode(node_view(node)) for node in listed])

    def around(self, kind: str, build: Callable[[], Any], *, is_trial: bool) -> Any:
        context = self.context
        if context.batch is not None:  # Some adapters read the batch's window with `config.get`.
            reconfigure(context, context["model"]["config"])
        if kind == "clone":
            if earlier := context["defer_relation"]:  # What cannot be cloned becomes a view of this query.
                if str(earlier).lower() == str(context["this"]).lower():
                    context.session.log(
                        f"It would be a clone of itself, so skipping clone for relation {earlier}.", "info"
                    )
                    return {"relations": []}
                context["sql"] = context["compiled_code"] = f"select * from {earlier}"
        elif steps.node_of(context).resource_type == "model":
            _resolve_foreign_keys(context)
        host = connection_of(context).host
        state = host.call(context, host.adapter.pre_model_hook, context["config"])
        finish = partial(host.call, context, host.adapter.post_model_hook, context["config"], state)
        try:
            built = (is_trial and kind in _WATCHES and self._try(kind)) or self._build(kind, build)
        except Exception:
            with suppress(PlaitError):
                finish()
            raise
        finish()
        for relation in built.get("relations") or () if isinstance(built, dict) else ():
            if isinstance(relation, Relation):
                context["adapter"].cache_added(relation.incorporate(dbt_created=True))
        return built

    def _build(self, kind: str, build: Callable[[], Any]) -> Any:
        context = self.context
        self.watch(kind)
        if steps.node_of(context).resource_type != "seed" or kind == "clone":
            with self._forgetting_undone_write():
                built = build()
            if kind == "incremental" and self.is_adapters(kind) and self.marks_unfinished_tables:
                context.shared_steps.mark_table(context, context["this"])
                steps.commit(context)
            elif kind == "test" and self.is_adapters(kind):
                context.shared_steps.judge_past_limit(context)
            return built
        from plait.warehouses.hosted.seeds import seed_supplied

        with seed_supplied(context):
            return build()

    @contextmanager
    def _forgetting_undone_write(self) -> Iterator[None]:
        """A hook that fails before the commit takes the write with it, so a retry has no rows to repeat."""
        context, commits = self.context, list[int]()

        def note() -> None:
            if connection_of(context).has_transaction() and not context.session.project.profile.output.get(
                "autocommit"
            ):
                commits.append(CALL.commits)

        if steps.setting(context, "post-hook") and steps.can_roll_back(context):
            around_hooks(context, "post_hooks", first=note)
        try:
            yield
        except PlaitError:
            if commits == [CALL.commits]:
                context.stored.pop("main", None)
            raise

    def _try(self, kind: str) -> steps.Built | None:
        """Under --empty or --sample, a table that holds history gets no rows. Its query is checked instead."""
        context, adapter = self.context, self.context["adapter"]
        table = steps.cached(context, context["this"])
        if table is None or not table.is_table or (kind == "incremental" and context["should_full_refresh"]()):
            return None
        if steps.node_of(context).language == "sql":
            staged = context.call("make_temp_relation", context["this"].incorporate(type="table"))
            empty = context.call("get_empty_subquery_sql", context["sql"])
            context.call("run_query", context.call("get_create_table_as_sql", True, staged, empty))
            added = adapter.get_missing_columns(staged, table)
            adapter.drop_relation(staged)
            if added and kind == "snapshot":  # The models downstream read them.
                context.call("create_columns", table, added)
            elif added and steps.setting(context, "on_schema_change") in ("append_new_columns", "sync_all_columns"):
                context.call("alter_relation_add_remove_columns", table, added, None)
            steps.commit(context)
        steps.report(context, f"checked; {'--empty' if context.session.flags.empty else '--sample'} keeps its rows")
        return {"relations": [table]}

    def catalog_of(self, nodes: Sequence[Node]) -> Any:
        relations = {self.context.session.relation_of(node) for node in nodes}
        schemas = frozenset((node.database, node.schema) for node in nodes)
        described = [AdapterNode(node_view(node)) for node in nodes]
        table, problems = self._call("get_filtered_catalog", described, schemas, relations)
        if problems:
            raise for_plait(problems[0], self.context.session.dialect.name)
        return table

    def last_modified(self, relation: Relation) -> tuple[Any, Any] | None:
        from dbt.adapters.capability import Capability

        if not self._call("supports", Capability.TableLastModifiedMetadata):
            return None
        _, found = self._call("calculate_freshness_from_metadata", relation)
        return found["max_loaded_at"], found["snapshotted_at"]


def _resolve_foreign_keys(context: EngineContext) -> None:
    """`to` is a call of ref() or source(), and an adapter expects the table's name there, even under --empty."""
    model = context["model"]
    for owner in (model, *model["columns"].values()):
        for constraint in owner.get("constraints") or ():
            if constraint["type"] == "foreign_key" and constraint.get("to"):
                written = f"{{% set to = {constraint['to']} %}}{{{{ to.render() if to is mapping else to }}}}"
                constraint["to"] = context.render(written)


def _one_per_schema(nodes: Sequence[Node]) -> list[Node]:
    return list({(node.database, node.schema): node for node in nodes}.values())

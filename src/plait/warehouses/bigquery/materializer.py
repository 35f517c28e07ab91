"""Where BigQuery takes part in a build. Each job is slow and each byte read is billed."""

from typing import Any, cast

from plait.diagnostics import error
from plait.warehouses import steps
from plait.warehouses.bigquery import columns, layout, methods
from plait.warehouses.bigquery.names import BigQueryRelation
from plait.warehouses.bigquery.working_tables import working_table
from plait.warehouses.materializer import Materializer
from plait.warehouses.relation import Relation

# The macros behind dbt-bigquery's incremental models, by the strategies that reach them. Plait has no such steps.
_SHARED_STEPS = ("bq_create_table_as", "bq_generate_incremental_build_sql")
_OVERWRITING_STEPS = (
    *_SHARED_STEPS,
    *("bq_insert_overwrite_sql", "bq_static_insert_overwrite_sql", "bq_dynamic_insert_overwrite_sql"),
    *("bq_copy_partitions", "bq_static_copy_partitions_insert_overwrite_sql"),
    *("bq_dynamic_copy_partitions_insert_overwrite_sql", "bq_static_select_insert_overwrite_sql"),
)
_UNCALLED_STEPS = {
    "merge": (*_SHARED_STEPS, "bq_generate_incremental_merge_build_sql"),
    "insert_overwrite": (*_OVERWRITING_STEPS, "bq_generate_incremental_insert_overwrite_build_sql"),
    "microbatch": (*_OVERWRITING_STEPS, "bq_generate_microbatch_build_sql"),
}


class BigQueryMaterializer(Materializer):
    tries_equal_keys = True  # A statement that fails is not billed.
    loader_makes_table = True

    @property
    def _partitioning(self) -> layout.Partitioning | None:
        return methods.parse_partition_by(self.context, self.config.get("partition_by"))

    def materialize(self, kind: str) -> steps.Built:
        if kind == "copy":
            return self._copy()
        if kind == "incremental":
            self._check_strategy(self.config.get("incremental_strategy"))
        built = super().materialize(kind)
        if kind in ("view", "materialized_view"):
            for dataset in self.config.get("grant_access_to") or ():
                self.context.call("grant_access_to", self.context["this"], "view", None, dataset)
        return built

    def _copy(self) -> steps.Built:
        context, model = self.context, self.context["model"]
        table = context["this"].incorporate(type="table")
        existed = steps.cached(context, table) is not None
        inputs = [
            context.call("ref", *filter(None, (each.get("package"), each["name"])), version=each.get("version"))
            for each in model["refs"]
        ]
        inputs += [context.call("source", *names) for names in model["sources"]]
        steps.begin_with_hooks(context)
        kind = self.config.get("copy_materialization") or "table"
        context.call("store_result", "main", methods.copy_table(context, list(dict.fromkeys(inputs)), table, kind))
        steps.hooks(context, "post_hooks", inside=True)
        context.call("apply_grants", table, self.config.get("grants"), should_revoke=existed)
        context.call("persist_docs", table, model)
        steps.end_with_hooks(context)
        return {"relations": [table]}

    def _check_strategy(self, strategy: str | None) -> None:
        steps.refuse_uncalled(self.context, _UNCALLED_STEPS.get(strategy or "merge", ()))
        partitioning, size = self._partitioning, self.config.get("batch_size")
        overwrites = strategy in ("insert_overwrite", "microbatch")
        if partitioning is None:
            if not overwrites:
                return
            message = f"The '{strategy}' strategy requires a `partition_by` config."
        elif partitioning.copy_partitions and not overwrites:
            message = "`copy_partitions` requires the strategy 'insert_overwrite' or 'microbatch'."
        elif strategy == "microbatch" and partitioning.granularity != size:
            message = f"A batch replaces whole partitions, so `batch_size` ({size}) must be the same as "
            message += f"the granularity of `partition_by` ({partitioning.granularity})."
        elif partitioning.time_ingestion_partitioning and not self._is_built_in(strategy or "default"):
            message = "`time_ingestion_partitioning` does not work with a strategy of the project's own."
        else:
            return
        raise error("config", message, self.context.place_of("incremental_strategy"))

    def _is_built_in(self, strategy: str) -> bool:
        return strategy in ("default", *self.context.session.dialect.incremental_strategies)

    def replaces_in_place(self, relation: Relation, existing: Relation) -> bool:
        wanted = self._partitioning, self.config.get("cluster_by")
        return existing.type == relation.type and (
            relation.is_view or methods.is_replaceable(self.context, existing, *wanted)
        )

    def stage_increment(self, target: Relation, code: str, strategy: str) -> Relation:
        """The query goes into the write, unless the table's columns may change or a dry run cannot show the query's."""
        context, mode = self.context, self.config.get("on_schema_change") or "ignore"
        # A project's own macro would not know to send the preamble.
        takes_query = steps.is_own_strategy(context, strategy) or (
            self._is_built_in(strategy) and not context.call("plait_preamble", code)
        )
        if mode == "ignore" and takes_query and columns.can_describe(context, code):
            steps.check_contract(context, code)
            self._table_options()  # For its checks.
            staged: Relation = context.call("make_temp_relation", target).incorporate(type="query", query=code)
        else:
            staged = super().stage_increment(target, code, strategy)
        if (partitioning := self._partitioning) and partitioning.time_ingestion_partitioning:
            staged = staged.incorporate(time_column=partitioning.field.strip("`"))
        if mode != "fail":
            staged = columns.match_nested_columns(
                context, staged, target, grow=mode in ("append_new_columns", "sync_all_columns")
            )
        return staged

    def all_rows(self, relation: Relation | str) -> Relation | str:
        """The model's query may need its preamble, and the table a filter on its partitions."""
        call = self.context.call
        if isinstance(relation, str):
            return relation
        if relation.identifier == self.context["this"].identifier:
            everywhere = call("predicate_for_avoid_require_partition_filter", None)
            return f"(select * from {relation} where {everywhere})" if everywhere else relation
        if relation.type == "query" and call("plait_preamble", query := cast(BigQueryRelation, relation).query):
            relation = working_table(self.context)
            call("run_query", call("create_table_as", True, relation, query))
        return cast(Relation, call("plait_timed", relation))

    def merges_on_key(self, strategy: str) -> bool:
        return strategy in ("default", "merge")

    def guard_rows(self, staged: Relation, strategy: str, keys: list[str], suspect: str, message: str) -> Relation:
        # A window cannot be partitioned by a float or a record, so the key is made text.
        repeats = f"count(*) over (partition by to_json_string(struct({', '.join(keys)}))) > 1" if keys else ""
        condition, failure = (
            " or ".join(filter(None, (repeats, suspect))),
            self.context.session.dialect.literal(message),
        )
        selected = "* except (_PARTITIONTIME)" if cast(BigQueryRelation, staged).time_column else "*"
        return staged.incorporate(
            query=f"select {selected} from {self.context.call('plait_timed', staged)} as plait_rows\n"
            f"where {'true qualify ' if keys else ''}if({condition}, error({failure}), true)"
        )

    def loads_in_place(self, existing: Relation | None, rebuilt: bool) -> bool:
        """The load job makes or replaces the table by itself. Where that would not do, it is built like a model."""
        is_plain = self.config.get("fast") is not False and not self.context.call("plait_layout_sql")
        return is_plain and methods.can_reload(self.context, existing, self._table_options())

    def _table_options(self) -> Any:
        return methods.get_table_options(self.context, self.config, self.context["model"])

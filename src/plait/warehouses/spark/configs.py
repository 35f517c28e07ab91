"""dbt-spark's model configs, checked before a node sends anything."""

import re

from plait.diagnostics import Diagnostic, PlaitError, did_you_mean, error
from plait.warehouses import steps
from plait.warehouses.context import EngineContext
from plait.warehouses.keys import key_parts

FILE_FORMATS = (
    "parquet",
    "orc",
    "avro",
    "csv",
    "json",
    "text",
    "xml",
    "hive",
    "jdbc",
    "libsvm",
    "delta",
    "iceberg",
    "hudi",
)
MERGING_FORMATS = ("delta", "iceberg", "hudi")
# By batch size, Iceberg's transforms whose partitions lie within one batch.
_WITHIN = {"hour": "hour|date_hour", "day": "hour|date_hour|day|date"}
_WITHIN |= {"month": f"{_WITHIN['day']}|month", "year": f"{_WITHIN['day']}|month|year"}
_SHAPES: dict[str, tuple[tuple[type, ...], str]] = {
    "file_format": ((str,), "a name such as parquet"),
    "location_root": ((str,), "a path"),
    "partition_by": ((str, list), "a column or a list of columns"),
    "clustered_by": ((str, list), "a column or a list of columns"),
    "buckets": ((int,), "a whole number"),
    "options": ((dict,), "a mapping"),
    "tblproperties": ((dict,), "a mapping"),
}


def file_format(context: EngineContext) -> str | None:
    """The node's own, or else the profile's `spark.sql.sources.default`. With neither, the server chooses."""
    parameters = context.session.project.profile.output.get("server_side_parameters") or {}
    chosen = (context.node and context.node.config.get("file_format")) or parameters.get("spark.sql.sources.default")
    return str(chosen).lower() if chosen else None


def _invalid(context: EngineContext, key: str, message: str, hint: str = "") -> PlaitError:
    return error("config", message, context.place_of(key), hint)


def check_config(context: EngineContext) -> None:
    config = steps.node_of(context).config
    if any(config.get("grants", {}).values()):
        raise _invalid(context, "grants", "Spark has no grants.", "Leave `grants` out for this target.")
    if steps.node_of(context).materialized == "view":
        return
    for key, (kinds, wanted) in _SHAPES.items():
        if config.get(key) is not None and not isinstance(config[key], kinds):
            raise _invalid(context, key, f"On Spark, `{key}` is {wanted}, not {config[key]!r}.")
    chosen = file_format(context)
    # A name with a dot is the class of a data source.
    if chosen and chosen not in FILE_FORMATS and "." not in chosen:
        hint = did_you_mean(chosen, FILE_FORMATS) or f"The formats are {', '.join(FILE_FORMATS)}."
        raise _invalid(context, "file_format", f"Invalid file format provided: {chosen}.", hint)
    if bool(config.get("clustered_by")) != bool(config.get("buckets")):
        message = "`clustered_by` and `buckets` have no effect without each other."
        _stop(context, "ignored-config", "buckets" if config.get("buckets") else "clustered_by", message, "Set both.")
    if steps.node_of(context).materialized in ("snapshot", "incremental"):
        _check_stranded(context)
    if steps.node_of(context).materialized == "snapshot":
        _require_merges(context, "A snapshot")
    elif steps.node_of(context).materialized == "incremental":
        _check_strategy(context, config.get("incremental_strategy"))


def _stop(context: EngineContext, code: str, key: str, message: str, hint: str) -> None:
    context.session.stop(Diagnostic(code, message, context.place_of(key), hint))


def _check_stranded(context: EngineContext) -> None:
    """A run that was killed between two steps of a replacement has left the table's history under another name."""
    this = context["this"]
    if context.call("load_cached_relation", this) is not None or context.session.flags.full_refresh:
        return
    aside = re.compile(rf"{re.escape(this.identifier)}__dbt_(backup|tmp_[0-9a-f]{{8}})", re.IGNORECASE)
    for other in context["adapter"].list_relations(None, this.schema):
        if other.is_table and aside.fullmatch(other.identifier):
            message = f"{this} is missing, and an earlier run that was cut short has left its rows in {other}."
            hint = f"Run `alter table {other} rename to {this}` to carry on, or drop it to start again."
            if other.is_partitioned:
                hint += f" After the rename, run `msck repair table {this} sync partitions`."
            _stop(context, "stranded-table", "materialized", message, hint)


def _check_strategy(context: EngineContext, strategy: str | None) -> None:
    node = steps.node_of(context)
    config = node.config
    if strategy in (None, *context.session.dialect.incremental_strategies):
        inner = ["get_insert_overwrite_sql"] if strategy in ("insert_overwrite", "microbatch") else []
        steps.refuse_uncalled(context, ["dbt_spark_get_incremental_sql", *inner])
    if strategy == "merge":
        _require_merges(context, "The incremental strategy 'merge'")
    elif strategy == "microbatch" and not config.get("partition_by"):
        message = "On Spark, the 'microbatch' incremental strategy requires a `partition_by` config."
        hint = f"Partition by a column that has one value for each {config.get('batch_size')}."
        raise _invalid(context, "incremental_strategy", message, hint)
    elif strategy == "microbatch":
        _check_transforms(context)
    elif not strategy and config.get("unique_key") and file_format(context) not in MERGING_FORMATS:
        message = f"{node.name} has a `unique_key`, and its file format cannot merge, so keys would repeat."
        hint = "Set file_format='delta', or choose an incremental_strategy: 'insert_overwrite' or 'append'."
        _stop(context, "ignored-config", "unique_key", message, hint)


def _check_transforms(context: EngineContext) -> None:
    """With Iceberg's hidden partitions alone, a batch cannot find the rows of other periods that it would replace."""
    config = steps.node_of(context).config
    size, time = config["batch_size"], config["event_time"]
    safe = re.compile(rf"[^(]*|({_WITHIN[size]})s?\(\s*`?{re.escape(time.strip('`'))}`?\s*\)", re.IGNORECASE)
    if not any(map(safe.fullmatch, key_parts(config["partition_by"]))):
        message = f"A batch replaces whole partitions, and these may hold rows of more than one {size}."
        _stop(context, "wide-partitions", "partition_by", message, f"Add {size}s({time}) to `partition_by`.")


def _require_merges(context: EngineContext, subject: str) -> None:
    wanted = "'delta' or 'iceberg' or 'hudi'"
    if file_format(context) not in MERGING_FORMATS:
        message = f"{subject} requires file_format be set to {wanted}, because other formats cannot update a row."
        raise _invalid(context, "file_format", message)
    stored = context.call("load_cached_relation", context["this"])
    is_kept = steps.node_of(context).materialized == "snapshot" or not context["should_full_refresh"]()
    if is_kept and stored is not None and stored.provider not in (None, *MERGING_FORMATS):
        message = f"The existing table {stored} is {stored.provider}, and {subject.lower()} needs {wanted}."
        raise _invalid(context, "file_format", message, "Convert it. A model can also be rebuilt with --full-refresh.")


def table_rules(context: EngineContext) -> list[tuple[str, str]]:
    """The constraints that Delta enforces, as names and conditions. Every other one gets its warning.

    Delta cannot make a column of an existing table `not null`, so that is a check too.
    """
    adapter, model = context["adapter"], context["model"]
    enforced = ("not_null", "check") if file_format(context) == "delta" else ()
    rules: list[tuple[str, str]] = []
    for owner in (*model["columns"].values(), None):
        for constraint in (owner or model).get("constraints") or ():
            kind = constraint.get("type")
            if kind not in enforced:
                # Only for the warning, which is the same on every engine.
                column = {"name": "", "data_type": "", "constraints": [{**constraint, "to": None}]}
                adapter.render_raw_columns_constraints({"": column})
                continue
            names = [adapter.quote(owner["name"])] if owner else constraint.get("columns") or []
            filled = " and ".join(f"{name} is not null" for name in names)
            if condition := filled if kind == "not_null" else constraint.get("expression"):
                rules.append((constraint.get("name") or f"{kind}_{len(rules) + 1}", condition))
    return rules

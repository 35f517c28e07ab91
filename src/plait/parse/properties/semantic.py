"""Semantic models, metrics and saved queries, as members of the graph and the manifest."""

from collections.abc import Callable
from typing import Any

from plait.files.yaml import one_or_many
from plait.manifest.details import Metric, SavedQuery, SemanticModel
from plait.manifest.nodes import Node, Ref
from plait.manifest.semantic import relation_entry
from plait.parse.job import Job
from plait.parse.properties.entries import Entry
from plait.parse.properties.members import add_member, depend_on


def _nulls(names: str, **others: Any) -> dict[str, Any]:
    return {**dict.fromkeys(names.split()), **others}


_ELEMENT = _nulls("name description label expr", config={"meta": {}})
_ENTITY = _ELEMENT | _nulls("type role")
_DIMENSION = _ELEMENT | _nulls("type type_params metadata datatype", is_partition=False)
_MEASURE = _ELEMENT | _nulls("agg agg_params non_additive_dimension agg_time_dimension", create_metric=False)
_INPUT_MEASURE = _nulls("name filter alias fill_nulls_with", join_to_timespine=False)
_INPUT_METRIC = _nulls("name filter alias offset_window offset_to_grain")
_AGGREGATION = _nulls("percentile", use_discrete_percentile=False, use_approximate_percentile=False)
_CONVERSION = _nulls(
    "entity base_measure conversion_measure base_metric conversion_metric window constant_properties",
    calculation="conversion_rate",
)
_CUMULATIVE = _nulls("window grain_to_date metric", period_agg="first")
_TYPE_PARAMS = _nulls(
    "measure numerator denominator expr window grain_to_date conversion_type_params cumulative_type_params "
    "metric_aggregation_params fill_nulls_with is_private",
    input_measures=[],
    metrics=[],
    join_to_timespine=False,
)
_METRIC_INPUTS = {
    "simple": "a `measure`, or a place under a model that has `semantic_model: true`",
    "ratio": "a `numerator` and a `denominator`",
    "derived": "the metrics that its `expr` reads",
    "cumulative": "a `measure` or an `input_metric`",
    "conversion": "a base and a conversion measure or metric",
}


def _filter(written: Any) -> dict[str, Any]:
    return {"where_filters": [{"where_sql_template": condition} for condition in one_or_many(written)]}


def _window(written: Any) -> dict[str, Any]:
    count, _, grain = str(written).strip().partition(" ")
    return {"count": int(count), "granularity": grain.strip().lower().removesuffix("s")}


def _filled(defaults: dict[str, Any], written: Any) -> dict[str, Any]:
    """The known keys, each as the manifest spells it. A bare name stands for `{name: ...}`."""
    given = {"name": written} if isinstance(written, str) else written
    return {
        key: default if given.get(key) is None else _SPELLINGS.get(key, lambda value: value)(given[key])
        for key, default in defaults.items()
    }


_SPELLINGS: dict[str, Callable[[Any], Any]] = {
    "filter": _filter,
    "expr": str,
    "config": lambda config: {"meta": {**(config.get("meta") or {})}},
    "type_params": lambda written: _filled(_nulls("time_granularity validity_params"), written),
    "agg_params": lambda written: _filled(_AGGREGATION, written),
    "non_additive_dimension": lambda written: _filled(_nulls("name window_choice", window_groupings=[]), written),
    "metrics": lambda listed: [_filled(_INPUT_METRIC, written) for written in listed],
    "conversion_type_params": lambda written: _filled(_CONVERSION, written),
    "cumulative_type_params": lambda written: _filled(_CUMULATIVE, written),
    **dict.fromkeys(("type", "agg"), lambda word: str(word).lower()),
    **dict.fromkeys(("window", "offset_window"), _window),
    **dict.fromkeys(("measure", "base_measure", "conversion_measure"), lambda each: _filled(_INPUT_MEASURE, each)),
    **dict.fromkeys(
        ("numerator", "denominator", "base_metric", "conversion_metric", "metric"),
        lambda each: _filled(_INPUT_METRIC, each),
    ),
}


def _read(entry: Entry, defaults: dict[str, Any], written: Any) -> dict[str, Any]:
    try:
        return _filled(defaults, written)
    except (AttributeError, TypeError, ValueError):
        hint = "Check its nested keys. A window is written as a number and a unit: `7 days`."
        raise entry.error("This entry is not in a form that the semantic layer accepts.", hint=hint) from None


def _rendered(entry: Entry) -> dict[str, Any]:
    values = {key: entry.get(key) for key in entry.data if key != "description"}
    return values | {"description": entry.description()[0] or None}


def parse_semantic_model(job: Job, entry: Entry) -> None:
    node = _semantic_model(job, entry, entry.name, entry.required("model"), entry.get("defaults", dict))
    for key, defaults in (("entities", _ENTITY), ("dimensions", _DIMENSION), ("measures", _MEASURE)):
        setattr(node.details, key, [_element(node, each, defaults, _rendered(each)) for each in entry.children(key)])
    depend_on(job, node, entry, "model")
    for measure in entry.children("measures"):
        if measure.get("create_metric", bool):
            parameters = {"measure": measure.name, "expr": measure.get("expr", default=measure.name)}
            metric = _metric(job, measure, "simple", parameters)
            metric.description = metric.description or f"Metric created from measure {measure.name}"
            if not node.config["enabled"]:
                metric.config = metric.config | {"enabled": False}


def _element(owner: Node, entry: Entry, defaults: dict[str, Any], written: Any) -> dict[str, Any]:
    """An entity, dimension or measure. It inherits its semantic model's `meta`."""
    element = _read(entry, defaults, written)
    for key in ("name", "agg" if "agg" in defaults else "type"):
        if not isinstance(element[key], str):
            raise entry.error(f"An entity, dimension or measure here has no `{key}`.")
    if "create_metric" in element:
        element["create_metric"] = False  # As dbt's manifest has it, once the metric exists.
    return element | {"config": {"meta": owner.config["meta"] | element["config"]["meta"]}}


def _semantic_model(job: Job, entry: Entry, name: str, model: str, defaults: Any) -> Node:
    node = add_member(job, "semantic_model", entry, name=name)
    label, primary_entity = entry.get("label", str), entry.get("primary_entity", str)
    node.details = SemanticModel(model=model, defaults=defaults, label=label, primary_entity=primary_entity)
    node.extras = {"group": node.config["group"], "description": node.description or None}
    return node


def parse_model_semantics(job: Job, model: Entry) -> None:
    """The newer form, in which a model's own entry holds its semantic model and its simple metrics."""
    written = model.get("semantic_model")
    settings: dict[str, Any] = written if isinstance(written, dict) else {"enabled": bool(written)}
    if not settings.get("enabled", True):
        return
    config = model.child("semantic_model").config("group") if isinstance(written, dict) else {}
    entry = Entry(model.data | {"config": config}, model.file, model.keys, model.context)
    time_dimension = model.get("agg_time_dimension", str)
    name, defaults = str(settings.get("name") or model.name), {"agg_time_dimension": time_dimension}
    node = _semantic_model(job, entry, name, f"ref('{model.name}')", defaults)
    node.refs.append(Ref(model.name))
    node.extras["description"] = node.description
    for key, section, shape in (("entity", "entities", _ENTITY), ("dimension", "dimensions", _DIMENSION)):
        elements = [_of_column(column, key) for column in model.children("columns") if column.data.get(key)]
        elements += map(_rendered, model.child("derived_semantics").children(section))
        setattr(node.details, section, [_element(node, model, shape, _timed(each)) for each in elements])
    for metric in model.children("metrics"):
        parse_metric(job, metric, node)


def _of_column(column: Entry, key: str) -> dict[str, Any]:
    written = column.get(key)
    element = {"type": written} if isinstance(written, str) else column.get(key, dict)
    is_renamed = element.get("name", column.name) != column.name
    inherited = {"name": column.name, "description": column.description()[0]}
    return inherited | {"expr": column.name if is_renamed else None, "granularity": column.get("granularity")} | element


def _timed(element: dict[str, Any]) -> dict[str, Any]:
    timing = {"time_granularity": element.get("granularity"), "validity_params": element.get("validity_params")}
    return element | {"type_params": timing} if element.get("granularity") else element


def parse_metric(job: Job, entry: Entry, semantic_model: Node | None = None) -> None:
    kind = str(entry.get("type", str, "simple")).lower()
    if kind not in _METRIC_INPUTS:
        raise entry.error(f"A metric's `type` is one of {', '.join(_METRIC_INPUTS)}.", "type")
    if "type_params" in entry.data:
        parameters = entry.get("type_params", dict, {})
    else:  # The newer form has them beside the name.
        parameters = _rendered(entry)
        parameters["metrics"], parameters["metric"] = parameters.get("input_metrics"), parameters.get("input_metric")
        if kind in ("conversion", "cumulative"):
            parameters = {f"{kind}_type_params": parameters}
        parameters["is_private"] = entry.get("hidden", bool, False)
    if kind == "cumulative" and not parameters.get("cumulative_type_params"):
        parameters["cumulative_type_params"] = {key: parameters.get(key) for key in ("window", "grain_to_date")}
    node = _metric(job, entry, kind, parameters)
    if kind == "simple" and semantic_model:
        node.details_as(Metric).type_params["metric_aggregation_params"] = _aggregation(entry, semantic_model)
    if not semantic_parents(node):
        hint = "The metrics of dbt 1.5 and earlier, with `calculation_method`, are no longer read."
        raise entry.error(f"This metric needs {_METRIC_INPUTS[kind]}.", hint=hint * ("model" in entry.data))


def _aggregation(entry: Entry, semantic_model: Node) -> dict[str, Any]:
    percentile_type, fixed = entry.get("percentile_type", str, "").lower(), entry.get("non_additive_dimension", dict)
    defaults = semantic_model.details_as(SemanticModel).defaults or {}
    written = {
        "semantic_model": semantic_model.name,
        "agg": entry.required("agg"),
        "agg_params": {
            "percentile": entry.get("percentile"),
            "use_discrete_percentile": percentile_type == "discrete",
            "use_approximate_percentile": percentile_type == "continuous",
        },
        "agg_time_dimension": entry.get("agg_time_dimension", str, defaults.get("agg_time_dimension")),
        "non_additive_dimension": fixed
        and fixed | {"window_choice": fixed.get("window_agg"), "window_groupings": fixed.get("group_by")},
    }
    return _read(entry, dict.fromkeys(written), written)


def _metric(job: Job, entry: Entry, kind: str, parameters: dict[str, Any]) -> Node:
    node = add_member(job, "metric", entry, "meta", "tags")
    given = _read(entry, _nulls("filter time_granularity metadata"), _rendered(entry))
    label, parameters = entry.get("label", str, node.name), _read(entry, _TYPE_PARAMS, parameters)
    node.details = Metric(type=kind, type_params=parameters, label=label, **given)
    node.extras = {"group": node.config["group"], "meta": node.config["meta"]}
    return node


def parse_saved_query(job: Job, entry: Entry) -> None:
    node = add_member(job, "saved_query", entry, "tags")
    node.tags = sorted(node.tags)
    given = entry.get("query_params", dict, {})
    query: dict[str, Any] = {key: entry.child("query_params").names(key) for key in ("metrics", "group_by", "order_by")}
    query |= {"where": _filter(given["where"]) if given.get("where") else None, "limit": given.get("limit")}
    target, exports = job.session.target, []
    for export in entry.children("exports"):
        config = node.config | export.config()
        placed = {"schema_name": config["schema"] or target["schema"], "database": target.get("database")}
        placed |= {"export_as": config["export_as"], "alias": config.get("alias") or export.name}
        exports.append({"name": export.name, "config": placed, "unrendered_config": export.unrendered_config()})
    node.details = SavedQuery(query_params=query, exports=exports, label=entry.get("label", str))
    node.extras = {"group": node.config["group"], "description": node.description or None}


def semantic_parents(node: Node) -> list[tuple[str, str]]:
    """The kind and name of each metric, measure or semantic model that a metric or a saved query reads."""
    if node.resource_type == "saved_query":
        return [("metric", name) for name in node.details_as(SavedQuery).query_params["metrics"]]
    given = node.details_as(Metric).type_params
    given = given | (given["conversion_type_params"] or {}) | (given["cumulative_type_params"] or {})
    measures = [given.get(key) for key in ("measure", "base_measure", "conversion_measure")]
    metrics = [given.get(key) for key in ("numerator", "denominator", "base_metric", "conversion_metric", "metric")]
    parents = [("measure", str(each["name"])) for each in measures if each]
    parents += [("metric", str(each["name"])) for each in (*metrics, *given["metrics"]) if each]
    aggregation = given["metric_aggregation_params"]
    return [*parents, ("semantic_model", aggregation["semantic_model"])] if aggregation else parents


def complete_semantics(nodes: dict[str, Node], members: list[Node]) -> None:
    """Fill in what follows from the links: a semantic model's relation, and the measures behind a metric."""
    for node in members:
        if node.resource_type == "semantic_model" and node.depends_on.nodes:
            node.details_as(SemanticModel).node_relation = relation_entry(nodes[node.depends_on.nodes[0]])
        elif node.resource_type == "metric":
            reached = [node]
            measures: dict[str, Any] = {}
            for metric in reached:
                given = metric.details_as(Metric).type_params
                given = given | (given["conversion_type_params"] or {})
                own = [given.get(key) for key in ("measure", "base_measure", "conversion_measure")]
                measures |= {str(measure): measure for measure in own if measure}
                parents = [nodes[key] for key in metric.depends_on.nodes if key.startswith("metric.")]
                reached += [parent for parent in parents if not any(parent is each for each in reached)]
            node.details_as(Metric).type_params["input_measures"] = list(measures.values())

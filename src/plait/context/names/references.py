"""`ref`, `source`, `function` and `metric`. While parsing they record a dependency; later they name a relation."""

from typing import Any

from jinja2 import Undefined

from plait.context.context import Context
from plait.diagnostics import PlaitError, did_you_mean, error
from plait.manifest.lookup import Lookup
from plait.manifest.nodes import Node, Ref
from plait.warehouses.relation import EventTimeFilter, Relation, make_relation


def ref(context: Context, *args: Any, version: Any = None, v: Any = None, **_: Any) -> Relation:
    names = _names("ref", args, (1, 2), "ref('model') or ref('package', 'model')")
    wanted = Ref(names[-1], names[0] if len(names) == 2 else None, version or v)
    if not context.execute:
        _parsing(context, "ref").refs.append(wanted)
        return own_relation(context)
    lookup = context.session.lookup
    target = lookup.ref(wanted, context.package)
    if target is None:
        raise not_found(lookup, "ref", wanted.name, wanted)
    if context.fixtures is not None:
        return _fixture(context.fixtures, target)
    _require_dependency(context, target, f"ref({', '.join(map(repr, names))})")
    if target.is_ephemeral:
        if context.node is None:
            hint = "An ephemeral model has no table. Make it a view, or query its parents."
            raise error("ephemeral-ref", f"An operation cannot use the ephemeral model `{target.name}`.", hint=hint)
        context.ephemerals[target.unique_id] = target
    return context.session.relation_of(_deferred(context, target), **_rendering(context, target))


def source(context: Context, *args: Any) -> Relation:
    names = _names("source", args, (2,), "source('source_name', 'table_name')")
    if not context.execute:
        _parsing(context, "source").sources.append(names)
        return own_relation(context)
    target = _find(context, "source", ".".join(names))
    if context.fixtures is not None:
        return _fixture(context.fixtures, target)
    return context.session.source_relation(target, **_rendering(context, target))


def function(context: Context, *args: Any) -> Relation:
    names = _names("function", args, (1, 2), "function('name') or function('package', 'name')")
    if not context.execute:
        _parsing(context, "function").functions.append(names)
        return own_relation(context)
    target = _find(context, "function", *reversed(names))
    relation: Relation = context.session.relation_of(_deferred(context, target)).incorporate(type="function")
    return relation


def metric(context: Context, *args: Any) -> Any:
    names = _names("metric", args, (1, 2), "metric('name') or metric('package', 'name')")
    if not context.execute:
        _parsing(context, "metric").metrics.append(names)
        return _Metric(metric_name=names[-1], name=names[-1])
    target = _find(context, "metric", *reversed(names))
    return _Metric(context.session.graph["metrics"][target.unique_id], metric_name=target.name)


class _Metric(dict[str, Any]):
    def __str__(self) -> str:
        return str(self["name"])


def not_found(lookup: Lookup, kind: str, name: str, wanted: Ref | None = None) -> PlaitError:
    noun = "model, seed or snapshot" if kind == "ref" else kind.replace("_", " ")
    within = f" in the package `{wanted.package}`" if wanted and wanted.package else ""
    version = f" with version {wanted.version}" if wanted and wanted.version is not None else ""
    names, stem = lookup.names(kind), name.rpartition("/")[2].rpartition(".")[0]
    hint = f"Did you mean `{stem}`?" if kind == "ref" and stem in names else did_you_mean(name, names)
    if not hint and kind == "source":
        hint = "Declare it under `sources:` in a YAML file in models/."
    elif not hint and kind == "ref":
        hint = (
            "A model's name is its file's name without the ending. For a table that dbt does not build, use source()."
        )
    return error(
        f"missing-{kind.replace('_', '-')}", f"There is no {noun} called `{name}`{version}{within}.", hint=hint
    )


def _names(call: str, args: tuple[Any, ...], counts: tuple[int, ...], usage: str) -> list[str]:
    for name in args:
        if isinstance(name, Undefined):
            hint = f"If it is meant as a name, put quotes around it: {call}('{name._undefined_name}')."
            raise error("bad-call", f"`{name._undefined_name}` is not defined, so `{call}` got no name.", hint=hint)
    if len(args) not in counts or not all(isinstance(name, str) for name in args):
        raise error("bad-call", f"`{call}` takes names as text, and got {list(args)}.", hint=f"Write {usage}.")
    return [str(name) for name in args]


def _parsing(context: Context, call: str) -> Node:
    if context.node is None:
        raise error("bad-call", f"`{call}` cannot be used here, because no model is being read.")
    return context.node


def own_relation(context: Context) -> Relation:
    session, node = context.session, context.node
    assert node is not None
    if node.is_ephemeral:  # It has no table, but `this` is not its CTE either.
        return make_relation(session.dialect, node.database, node.schema, node.alias, None, session.project.quoting)
    if node.resource_type == "source":
        return session.source_relation(node)
    return session.relation_of(node, parsing=not context.execute)


def _find(context: Context, kind: str, name: str, package: str | None = None) -> Node:
    target = context.session.lookup.find(kind, name, context.package, package)
    if target is None:
        raise not_found(context.session.lookup, kind, name)
    return target


def _fixture(fixtures: dict[str, Relation], target: Node) -> Relation:
    if target.unique_id not in fixtures:
        hint = "Add an `input` for it under `given`, with `rows: []` if it does not matter."
        raise error("unit-test", f"The model reads `{target.name}`, for which the test gives no rows.", hint=hint)
    return fixtures[target.unique_id]


def _require_dependency(context: Context, target: Node, call: str) -> None:
    node = context.node
    if (
        node is None
        or node.resource_type in ("operation", "source", "macro_test")
        or target.unique_id == node.unique_id
    ):
        return
    if target.unique_id not in node.depends_on.nodes:
        message = f"{call} was not reached while parsing, so `{target.name}` may not be built before `{node.name}`."
        raise error("hidden-ref", message, hint=f"Add this line to {node.file}: -- depends_on: {{{{ {call} }}}}")


def _deferred(context: Context, target: Node) -> Node:
    """The node of the earlier state, if that is the one to read from."""
    session = context.session
    earlier = session.deferred.get(target.unique_id)
    if earlier is None or target.is_ephemeral or earlier.is_ephemeral:
        return target
    if session.flags.favor_state and target.unique_id not in session.selected:
        return earlier
    if target.resource_type == "function":
        return target if target.unique_id in session.selected else earlier
    exists = context.builtin("adapter").get_relation(target.database, target.schema, target.alias)
    return target if exists else earlier


def _rendering(context: Context, target: Node) -> dict[str, Any]:
    flags = context.session.flags
    windows = [window for window in (context.batch, flags.sample) if window]
    rendering: dict[str, Any] = {"limit": 0} if flags.empty else {}
    is_built = context.node is not None and context.node.resource_type in ("model", "snapshot")
    if windows and is_built and (column := target.config.get("event_time")):
        start, end = max(window[0] for window in windows), min(window[1] for window in windows)
        rendering["event_time_filter"] = EventTimeFilter(column, start, end)
    return rendering

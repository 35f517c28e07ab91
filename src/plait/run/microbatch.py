"""A microbatch model: compiled and built once for each period, with its inputs filtered to that period."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime

from plait.context.context import Context
from plait.context.places import place_of_config
from plait.diagnostics import Diagnostic, PlaitError, error
from plait.run.materializations import trials
from plait.run.periods import LABELS, Period, as_moment, period_end, period_start, periods
from plait.run.results import NodeResult
from plait.run.task import Task
from plait.warehouses import steps
from plait.warehouses.engine import WarehouseError

# A side table of the periods whose batches failed. Once they are past the lookback, no later run would come to them.
_MISSED = "__dbt_missed"


def run_microbatch(task: Task) -> NodeResult:
    context = Context(task.session, task.node)
    _check_config(task)
    existing = steps.cached(context, context["this"])
    earlier = task.previous.get("batch_results") or {}
    done, batches = (_as_periods(earlier.get(outcome, ())) for outcome in ("successful", "failed"))
    # A retry must not start a full refresh again, which would throw away the batches that it does not repeat.
    is_renewed = not done and (context.call("should_full_refresh") or trials.has_only_trial_rows(context))
    is_new = existing is None or not existing.is_table or bool(is_renewed)
    # A table that is filled from `begin` lacks its later periods until the end. If the run is killed, this tells the
    # next one, which would otherwise only look back a few periods and leave the gap for good.
    marker = trials.side_table(context, "__dbt_filling")
    was_marked = steps.cached(context, marker) is not None
    from_begin = is_new or was_marked or trials.is_marked(context)
    # Whether this run tries every period that the table may lack.
    fills = from_begin and _chosen_window(task)[0] is None and not task.session.flags.empty
    batches = batches or _batches(task, from_begin=from_begin)
    if from_begin and batches[0][0] <= as_moment(task.node.config["begin"]):
        # Counting reads the inputs' whole history, which only a fill from the beginning does anyway.
        _report_untimed_inputs(context)
    # With two batches a kill can leave out only the current period, as a run in the period before would have.
    marks = fills and (was_marked or len(batches) > 2) and context.materializer.marks_unfinished_tables
    if marks and not was_marked:
        steps.statement(context, None, f"create table {marker} (unfinished int)", auto_begin=False)
        context["adapter"].cache_added(marker)
    missed = _read_missed(context)
    is_routine = _chosen_window(task) == (None, None) and not task.session.flags.empty
    if is_routine and not is_new and not earlier:
        # After the first batch, so that one which fails again does not hold back the new rows.
        batches[1:1] = sorted(missed.difference(batches))

    built, failed, problems = _build_all(task, batches, is_new)
    done += built
    if is_new:
        lacking = set(failed if is_routine else ()) if done else missed
    else:
        lacking = missed if trials.is_trial(context) else missed.difference(done).union(failed if is_routine else ())
    with suppress(PlaitError):  # After Ctrl-C these statements are refused, so the marker stays.
        if lacking != missed and context.materializer.marks_unfinished_tables:
            _write_missed(context, lacking)
        if marks and not (was_marked and len(failed) == len(batches)):
            steps.drop_unread(context, marker)
            steps.commit(context)
    return _result(task, sorted(done), failed, len(batches), problems)


def _check_config(task: Task) -> None:
    config = task.node.config

    def invalid(key: str, wanted: str) -> PlaitError:
        found = "" if config.get(key) is None else f", but has {config[key]!r}"
        place = place_of_config(task.session.project, task.node, key)
        return error("config", f"The microbatch model {task.node.name} needs `{key}`, {wanted}{found}.", place)

    if not config.get("event_time") or not isinstance(config["event_time"], str):
        raise invalid("event_time", "the name of the column that says when a row happened")
    if config.get("batch_size") not in tuple(LABELS):
        raise invalid("batch_size", f"one of {', '.join(LABELS)}")
    if config.get("lookback") is not None and not (isinstance(config["lookback"], int) and config["lookback"] >= 0):
        raise invalid("lookback", "a whole number of periods")
    try:
        as_moment(config.get("begin"))
    except ValueError:
        raise invalid("begin", "the first date to build, such as 2024-01-31") from None


def _chosen_window(task: Task) -> tuple[datetime | None, datetime | None]:
    flags = task.session.flags
    return flags.sample or (flags.event_time_start, flags.event_time_end)


def _batches(task: Task, *, from_begin: bool) -> list[Period]:
    config = task.node.config
    size, lookback = config["batch_size"], config.get("lookback")
    start, end = _chosen_window(task)
    end = period_end(as_moment(end or task.previous.get("invocation_started_at") or task.session.started_at), size)
    if start is None:
        start = config["begin"] if from_begin else period_start(end, size, -1 - (1 if lookback is None else lookback))
    # A model that begins in the future still gets its table, from its first period.
    first = period_start(as_moment(start), size)
    batches = periods(first, end, size) or [(first, period_start(first, size, 1))]
    # With no input rows, every batch is the same.
    return batches[-1:] if task.session.flags.empty else batches


def _as_periods(spans: Iterable[Sequence[object]]) -> list[Period]:
    return [(as_moment(start), as_moment(end)) for start, end in spans]


def _read_missed(context: Context) -> set[Period]:
    if steps.cached(context, table := trials.side_table(context, _MISSED)) is None:
        return set()
    begin, size = as_moment(steps.setting(context, "begin")), steps.setting(context, "batch_size")
    spans = _as_periods(steps.query(context, f"select first_time, end_time from {table}").rows)
    return {each for start, end in spans for each in periods(max(start, begin), end, size)}


def _write_missed(context: Context, missed: set[Period]) -> None:
    if steps.cached(context, table := trials.side_table(context, _MISSED)):
        steps.drop_unread(context, table)
    if missed:
        starts, ends = map(set, zip(*missed, strict=True))
        spans = zip(sorted(starts - ends), sorted(ends - starts), strict=True)  # Neighbours share a row.
        rows = " union all ".join(f"select '{start}' as first_time, '{end}' as end_time" for start, end in spans)
        steps.statement(context, None, f"create table {table} as {rows}")
        context["adapter"].cache_added(table)
    steps.commit(context)


def _report_untimed_inputs(context: Context) -> None:
    session, inputs = context.session, []
    for unique_id in () if session.flags.empty else steps.node_of(context).depends_on.nodes:
        parent = session.manifest.nodes[unique_id]
        if (event_time := parent.config.get("event_time")) and not parent.is_ephemeral:
            if parent.resource_type == "source":
                relation = context.builtin("source")(parent.source_name, parent.name)
            else:
                relation = context.builtin("ref")(parent.package_name, parent.name, version=parent.version)
            inputs.append((relation.render(), event_time, parent.name))
    # A warning is no reason to fail. A pre-hook may have yet to make an input, or the warehouse may demand a filter.
    with suppress(WarehouseError):
        if inputs:
            context.call("plait_report_untimed_rows", inputs)


def _label(task: Task, batch: Period) -> str:
    return batch[0].strftime(LABELS[task.node.config["batch_size"]])


def _build_all(task: Task, batches: list[Period], is_new: bool) -> tuple[list[Period], list[Period], list[Diagnostic]]:
    """Those that were built, those that were not, and why."""
    built, failed, problems = list[Period](), list[Period](), list[Diagnostic]()
    for index, batch in enumerate(batches):
        try:
            _build(task, batch, index, len(batches), is_new)
            built.append(batch)
        except PlaitError as problem:
            problems += [found for found in problem.diagnostics if found not in problems]
            task.session.log(f"Batch {_label(task, batch)} of {task.node.name} failed.", "info")
            # After a failed first batch, the rest would go into a table that is missing, or was to be replaced.
            if not index or any(found.code == "cancelled" for found in problem.diagnostics):
                return built, failed + batches[index:], problems
            failed.append(batch)
        finally:
            task.session.access.rollback()
    return built, failed, problems


def _build(task: Task, batch: Period, index: int, count: int, is_new: bool) -> None:
    label = _label(task, batch)
    replaces = is_new and not index
    model = Context(task.session, task.node)["model"]
    model["batch"] = {"id": label.replace("-", ""), "event_time_start": batch[0], "event_time_end": batch[1]}
    model["config"] = model["config"] | {
        "__dbt_internal_microbatch_event_time_start": batch[0],
        "__dbt_internal_microbatch_event_time_end": batch[1],
    }
    names = {"model": model, "is_incremental": lambda: not replaces, "should_full_refresh": lambda: replaces}
    compiled = task.compile(batch=batch, **names)
    context = compiled.context
    context[trials.TABLE_IS_NEW] = is_new
    # As in dbt, the hooks surround the whole model and not each batch.
    if index:
        context["pre_hooks"] = []
    if index < count - 1:
        context["post_hooks"] = []
    try:
        main = task.materialize(context)
    except PlaitError as problem:
        task.locate(problem, compiled)
        raise
    task.session.log(f"Batch {index + 1} of {count}, {label}, of {task.node.name}: {main.response}", "debug")


def _result(task: Task, done: list[Period], failed: list[Period], tried: int, problems: list[Diagnostic]) -> NodeResult:
    batch_results = {
        outcome: [[moment.isoformat() for moment in batch] for batch in batches]
        for outcome, batches in (("successful", done), ("failed", failed))
    }
    status, message = "success", "SUCCESS"
    if len(failed) == tried:
        status, message = "error", "\n\n".join(["ERROR", *map(str, problems)])
    elif failed:
        status, message = "partial success", f"PARTIAL SUCCESS ({tried - len(failed)}/{tried})"
    return task.result(status, message=message, diagnostics=problems, details={"batch_results": batch_results})

"""What it means to run a node of each type. A runner takes a `Task` and returns its result."""

from typing import Any

from msgspec import structs

from plait.context.context import Context
from plait.context.places import property_place
from plait.diagnostics import PlaitError, add_place, error
from plait.diagnostics.text import counted
from plait.run.results import NodeResult
from plait.run.rows import Rows
from plait.run.stale_seeds import StaleSeeds
from plait.run.task import Task, has_relation
from plait.run.version_pointer import point_to_latest

_AS_NEW: dict[str, Any] = {"is_incremental": lambda: False, "should_full_refresh": lambda: True}


def compile_only(task: Task) -> NodeResult:
    if task.node.resource_type != "seed":
        task.compile()
    return task.result()


def build_model(task: Task) -> NodeResult:
    node = task.node
    if node.is_ephemeral:
        return compile_only(task)
    if node.materialized == "incremental":
        from plait.run.changed_logic import noting_changed_logic

        return noting_changed_logic(task, _build_model)
    return _build_model(task)


def _build_model(task: Task) -> NodeResult:
    node = task.node
    if node.materialized == "incremental" and node.config.get("incremental_strategy") == "microbatch":
        from plait.run.microbatch import run_microbatch

        result = run_microbatch(task)
    else:
        from plait.run.materializations import trials, write_once

        is_partial = node.materialized == "incremental" and trials.has_only_trial_rows(Context(task.session, node))
        compiled = task.compile(**_AS_NEW if is_partial else {})
        task.session.once(StaleSeeds).check(task.session, node, compiled.code)
        with write_once.around_custom(compiled.context):
            result = task.result(main=task.materialize(compiled.context))
    if node.version is not None and not result.failed:
        point_to_latest(task)
    return result


def build_function(task: Task) -> NodeResult:
    """And then each of its overloads, which share its name."""
    session, function = task.session, task.node
    if not function.extras["returns"]["data_type"]:
        hint = "Describe it under `functions:` in a YAML file, with its `arguments` and `returns`."
        raise error("properties", f"The function `{function.name}` has no return type.", task.place, hint)
    main = task.materialize(task.compile().context)
    for index, overload in enumerate(function.extras.get("overloads", ())):
        signature = {"arguments": overload["arguments"], "returns": overload["returns"] or function.extras["returns"]}
        context = Context(session, structs.replace(function, extras=function.extras | signature))
        try:
            context["sql"] = context["compiled_code"] = context.render(overload["raw_body"])
            task.materialize(context)
        except PlaitError as fault:
            raise add_place(fault, property_place(session.project, function, "overloads", index)) from None
    return task.result(main=main)


def load_seed(task: Task) -> NodeResult:
    context = Context(task.session, task.node)
    result = task.result(main=task.materialize(context))
    if task.session.flags.arguments.get("show"):
        sql = f"select * from {context['this']}"
        result.rows = Rows.of(task.session.access.execute(context, sql, fetch=True, limit=10))
    return result


def clone(task: Task) -> NodeResult:
    context = Context(task.session, task.node)
    context.stored["main"] = None  # A clone that has nothing to do runs no statement.
    main = task.materialize(context, "clone")
    return task.result(main=main) if main else task.result(message="No-op")


def run_data_test(task: Task) -> NodeResult:
    main = task.materialize(task.compile().context)
    failures, should_warn, should_error = _verdict(task, main.data)
    config = task.node.config
    if should_error and str(config["severity"]).lower() == "error":
        status, condition = "fail", config["error_if"]
    elif should_warn:
        status, condition = "fail" if task.session.output.is_promoted("LogTestResult") else "warn", config["warn_if"]
    else:
        return task.result("pass", main, failures=0, message=None)
    message = f"Got {counted(failures, 'result')}, configured to {status} if {condition}"
    stored_in = str(task.session.relation_of(task.node)) if has_relation(task.node, task.session.flags) else None
    return task.result(status, main, failures=failures, message=message, stored_in=stored_in)


def _verdict(task: Task, rows: Any) -> tuple[int, bool, bool]:
    hint = "`fail_calc` must be an aggregate that is never NULL, such as coalesce(sum(n), 0)."
    if len(rows) != 1 or len(rows[0]) != 3:
        raise error("test-result", f"The test's query gave {len(rows)} rows, not one row of three values.", hint=hint)
    failures, *verdicts = rows[0]
    try:
        count = int(failures)
    except (TypeError, ValueError):
        raise error("test-result", f"The test counted `{failures}` failures, which is no number.", hint=hint) from None
    # Some engines have no boolean type, and answer with text or a number.
    should_warn, should_error = (str(verdict).lower() in ("true", "t", "1") for verdict in verdicts)
    return count, should_warn, should_error


def show(task: Task) -> NodeResult:
    if task.node.language != "sql":
        raise error("show", "Only SQL can be previewed.", hint="Build it, then show --inline a query on its ref().")
    if task.node.resource_type == "seed":
        from plait.run.materializations.seed import load_agate_table

        table = load_agate_table(Context(task.session, task.node))
        return task.result(rows=Rows.of_table(table, _limit(task)))
    context = task.compile().context
    sql = context.call("get_show_sql", context["sql"], context["config"].get("sql_header"), _limit(task))
    found = task.session.access.execute(context, sql, fetch=True)
    if not found.columns:
        raise error("show", "This is not a query.", hint="Statements that write go through `run-operation --sql`.")
    return task.result(rows=Rows.of(found), compiled_code=sql)


def show_direct(task: Task) -> NodeResult:
    sql = task.session.flags.arguments["inline_direct"]
    found = task.session.access.execute(Context(task.session, None), sql, fetch=True, limit=_limit(task))
    return task.result(rows=Rows.of(found))


def _limit(task: Task) -> int | None:
    limit: int = task.session.flags.arguments.get("limit", -1)
    return limit if limit >= 0 else None


def run_statements(task: Task, **names: Any) -> NodeResult:
    """A project hook, or `run-operation --sql`."""
    compiled, access = task.compile(**names), task.session.access
    message = access.execute(compiled.context, compiled.code).message if compiled.code.strip() else "OK"
    access.commit()
    return task.result(message=message, failures=0)


def _run_by_type(task: Task) -> NodeResult:
    """The rarer types' modules load when they are first needed."""
    match task.node.resource_type:
        case "model":
            return build_model(task)
        case "test":
            return run_data_test(task)
        case "seed":
            return load_seed(task)
        case "snapshot":
            return task.result(main=task.materialize(task.compile().context))
        case "function":
            return build_function(task)
        case "unit_test":
            from plait.run.testing.unit_tests import run_unit_test

            return run_unit_test(task)
        case "macro_test":
            from plait.run.testing.macro_tests import run_macro_test

            return run_macro_test(task)
        case "source":
            from plait.run.freshness import check_freshness

            return check_freshness(task)
    return task.result("no-op", message="NO-OP", failures=0)  # An exposure or a saved query.


def run_node(task: Task) -> NodeResult:
    # Before compiling, because `is_incremental()` must see what another run has built. It also makes a retry wait
    # for the statement that a killed run left on the server.
    with task.locked():
        return _run_by_type(task)

"""Plait's stops, made between an adapter's staging of rows and its writing them into a table that holds history.

The queries keep to the SQL that every warehouse has: no `limit`, boolean values, or `as` before a table's alias.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, cast

from plait.diagnostics import Diagnostic, PlaitError
from plait.warehouses import steps
from plait.warehouses.context import EngineContext
from plait.warehouses.hosted.column_types import Move, moves_between, typed
from plait.warehouses.hosted.connection import connection_of, directly
from plait.warehouses.hosted.intercepting import Arguments, around_hooks, before, intercept
from plait.warehouses.hosted.nodes import reconfigure
from plait.warehouses.hosted.vendors import Writer, native_engine, vendor
from plait.warehouses.keys import has_null, key_parts, spelt, stop_for_repeats
from plait.warehouses.relation import Relation

_DESCRIBED = "plait_described_columns"
_KEYED = ("default", "merge", "delete+insert", "microbatch")
_STANDARD = (*_KEYED, "append", "insert_overwrite")
_MATCHES_NULLS = re.compile(r"is\s+not\s+distinct\s+from|<=>|\bis\s+null\b", re.IGNORECASE)
_OR = re.compile(r"\bor\b", re.IGNORECASE)
EXAMPLES = 3


def watch_increment(context: EngineContext) -> None:
    traits = vendor(context.session.dialect.name)
    if steps.setting(context, "unique_key"):
        reconfigure(context, {key: value for key, value in traits.staging.items() if not steps.setting(context, key)})
    for writer in traits.writers:
        _watch_writer(context, writer)
    if not traits.stages_increments:
        _watch_query(context)

    def check_retyping(relation: Any, name: str, new_type: str, *_: Any) -> None:
        retyped = [each for each in columns_of(context, relation) if name in (each.name, each.quoted)]
        moves = [Move(each.quoted, each.name, each.expanded_data_type, new_type) for each in retyped]
        check_rows(context, relation, relation, moves)

    def check_columns(mode: str, staged: Relation, table: Relation, *_: Any) -> None:
        incoming, stored = columns_of(context, staged), columns_of(context, table)
        with directly(context):
            context.shared_steps.check_columns(context, staged, table, incoming, stored, mode)
        if mode != "sync_all_columns":  # No other changes a type.
            # `fail` lets through a change that the adapter cannot see, such as in a time's precision.
            is_fixed = mode == "fail"
            moves = moves_between(incoming, stored) if is_fixed else make_room(context, staged, table, incoming, stored)
            context.stored[_DESCRIBED] = incoming, moves

    def check_first_batch() -> None:
        """It keeps all its rows, but the batches that follow delete those of their periods."""
        shared = context.shared_steps
        with directly(context):
            shared.require_inside(context, context["this"], shared.outside_sql(context, only_later=True))

    before(context, "alter_column_type", check_retyping)
    before(context, "process_schema_changes", check_columns)
    is_first_batch = context.batch is not None and context["should_full_refresh"]()
    if is_first_batch and steps.can_roll_back(context) and not keys_of(context):
        around_hooks(context, "post_hooks", first=check_first_batch)


def checked_strategy(context: EngineContext, macro: Callable[..., Any]) -> Callable[..., Any]:
    if context.node is None or context.node.materialized != "incremental":
        return macro

    def checked(arguments: Arguments) -> Any:
        predicates = arguments.get("incremental_predicates")
        if isinstance(predicates, list) and _is_standard(context):  # dbt joins them with `and`, and no brackets.
            arguments["incremental_predicates"] = [f"({each})" if _OR.search(each) else each for each in predicates]
        sql = macro(arguments)
        _check_increment(context, arguments["temp_relation"], str(sql))
        return sql

    return checked


def _watch_writer(context: EngineContext, writer: Writer) -> None:
    def step(arguments: Arguments, proceed: Callable[[], Any]) -> Any:
        staged = arguments[writer.staged]
        if writer.effect != "returns":
            _check_increment(context, staged, "merge into" if writer.effect == "merges" else "")
            return proceed()
        if arguments.get("tmp_relation_exists") is False:
            return _stage_for_bigquery(context, arguments, proceed)
        sql = proceed()
        _check_increment(context, staged, str(sql))
        return sql

    intercept(context, writer.macro, step)


def _stage_for_bigquery(context: EngineContext, arguments: Arguments, proceed: Callable[[], Any]) -> Any:
    """Its merge would run the model's query itself, so a check of that query would be billed for it again."""
    if arguments["strategy"] != "merge" or not arguments["unique_key"]:
        return proceed()
    staged = arguments["tmp_relation"]
    created = context.call("bq_create_table_as", arguments["partition_by"], True, staged, arguments["sql"], "sql")
    steps.statement(context, "create_tmp_relation", created)
    arguments["tmp_relation_exists"] = True
    sql = str(proceed())
    _check_increment(context, staged, sql)
    return f"{sql.rstrip().rstrip(';')};\ndrop table if exists {staged}"


def _watch_query(context: EngineContext) -> None:
    """With no staged rows, the model's query is read once its pre-hooks have run, and only if a type gives cause."""

    def check() -> None:
        table = steps.cached(context, context["this"])
        if table is not None and table.is_table and not context["should_full_refresh"]():
            _check_query(context, table)

    around_hooks(context, "pre_hooks", then=check)


def _check_query(context: EngineContext, table: Relation) -> None:
    adapter, rows = context["adapter"], f"(\n{context['sql']}\n) plait_query"
    stored = adapter.get_columns_in_relation(table)
    nullable = {column.name for column in stored if getattr(column, "is_nullable", True)}
    keys = [] if steps.setting(context, "incremental_strategy") in ("append", "insert_overwrite") else keys_of(context)
    moves = (
        []
        if steps.has_contract(context)
        else moves_between(typed(adapter.get_column_schema_from_query(context["sql"])), typed(stored))
    )
    check_rows(context, rows, table, moves, keys, finds_nulls=not nullable.isdisjoint(keys))


def _is_standard(context: EngineContext) -> bool:
    """The project's own way of writing an increment may allow for anything."""
    strategy = steps.setting(context, "incremental_strategy", "default")
    return strategy in _STANDARD and not context.overridden(f"get_incremental_{strategy.replace('+', '_')}_sql")


def _check_increment(context: EngineContext, staged: Relation, sql: str) -> None:
    """`sql` is about to write the rows, and shows whether it matches them by key, and NULL with NULL."""
    strategy = steps.setting(context, "incremental_strategy", "default")
    if not _is_standard(context):
        return
    for predicate in steps.setting(context, "incremental_predicates") or steps.setting(context, "predicates") or ():
        sql = sql.replace(predicate, "")
    keys = keys_of(context) if strategy in _KEYED else []
    merges = bool(re.search(r"\bmerge\s+into\b", sql, re.IGNORECASE))
    deletes = strategy != "microbatch" and bool(re.search(r"\bdelete\s", sql, re.IGNORECASE))
    table = context["this"]
    incoming, moves = context.stored.pop(_DESCRIBED, None) or (columns_of(context, staged), None)
    moves = moves_between(incoming, columns_of(context, table)) if moves is None else moves
    outside = "" if merges and keys else context.shared_steps.outside_sql(context, [each.name for each in incoming])
    try:
        check_rows(
            context,
            staged,
            table,
            # A contract's types are what the model means, whatever precision its query computes.
            [] if steps.has_contract(context) else moves,
            keys,
            finds_repeats="a merge cannot tell which to keep" if merges else "",
            finds_nulls=(merges or deletes) and not _MATCHES_NULLS.search(sql),
            outside=outside,
        )
    except PlaitError:
        if staged.type and not steps.can_roll_back(context):
            with suppress(PlaitError):
                context["adapter"].drop_relation(staged)
        raise


def columns_of(context: EngineContext, relation: Relation) -> list[Any]:
    """An adapter's own lack some of a type, such as that of an array's elements."""
    dialect = context.session.dialect
    if vendor(dialect.name).widens and (native := native_engine(dialect.name)):
        found = connection_of(context).client.columns(str(relation)) or ()
        return [native.dialect.column.from_result(*each) for each in found]
    return typed(context["adapter"].get_columns_in_relation(relation))


def make_room(
    context: EngineContext, rows: Relation | str, table: Relation, incoming: list[Any], stored: list[Any]
) -> list[Move]:
    """Widen the table's columns where a native engine's way serves. Otherwise give the moves that are to be checked."""
    dialect = context.session.dialect
    if not vendor(dialect.name).widens:
        return moves_between(incoming, stored)
    # The adapter has lengthened text already, as far as it means to.
    others = [each for each in stored if dialect.types.shape(each.expanded_data_type).family != "text"]
    with directly(context):
        context.shared_steps.make_room(context, rows, table, incoming, others)
    return []


def keys_of(context: EngineContext) -> list[str]:
    return key_parts(steps.setting(context, "unique_key"))


def check_rows(
    context: EngineContext,
    rows: object,
    table: Relation,
    moves: Sequence[Move],
    keys: Sequence[str] = (),
    *,
    finds_repeats: str = "",
    finds_nulls: bool = False,
    outside: str = "",
) -> None:
    """One reading of `rows` serves every check. `finds_repeats` says what would come of a repeated key."""
    session = context.session
    lossy = [] if session.allows("lossy-column") else moves
    types, is_native = session.dialect.types, vendor(session.dialect.name).widens
    tests = {move: test for move in lossy if (test := move.alters(types, looks_inside=is_native))}
    measures = [f"max(case when {test} then 1 else 0 end)" for test in [*tests.values(), outside] if test]
    has_nulls = bool(keys and finds_nulls and not session.allows("null-key"))
    has_repeats = bool(keys and finds_repeats and not session.allows("repeated-key"))
    measures += [f"max(case when {has_null(keys)} then 1 else 0 end)"] * has_nulls + ["count(*) - 1"] * has_repeats
    if not measures:
        return
    sql = f"select {', '.join(f'{each} as found_{index}' for index, each in enumerate(measures))} from {rows}"
    if has_repeats:
        largest = ", ".join(f"max(found_{index}) as most_{index}" for index in range(len(measures)))
        sql = f"select {largest} from ({sql} group by {', '.join(keys)}) plait_keys"
    found = list(steps.query(context, sql).rows[0])
    if has_repeats and found.pop():
        _stop_for_repeats(context, keys, rows, finds_repeats)
    if has_nulls and found.pop():
        stop_for_null_key(context, keys, rows, table)
    if outside and found.pop():
        with directly(context):
            context.shared_steps.require_inside(context, cast(Relation, rows), outside)
    for move in (move for move, is_altered in zip(tests, found, strict=True) if is_altered):
        message = f"As {move.target}, the column {move.name} of {table} would alter values that are {move.source}."
        hint = f"Cast {move.name} in the query to the type that you mean, or rebuild with --full-refresh."
        session.stop(Diagnostic("lossy-column", message, context.place_of(), hint))


def _examples(context: EngineContext, sql: str) -> list[tuple[Any, ...]]:
    return context.session.access.execute(context, sql, fetch=True, limit=EXAMPLES).rows[:EXAMPLES]


def _named(keys: Sequence[str]) -> str:
    return ", ".join(f"{key} as key_{index}" for index, key in enumerate(keys))


def _stop_for_repeats(context: EngineContext, keys: Sequence[str], rows: object, consequence: str) -> None:
    sql = f"select {_named(keys)}, count(*) as times from {rows} group by {', '.join(keys)} having count(*) > 1"
    stop_for_repeats(context, keys, _examples(context, sql), consequence)


def stop_for_null_key(context: EngineContext, keys: Sequence[str], rows: object, stored: object) -> None:
    """Only if the table has such a key already: the first row to have it is rightly added."""
    both = " union all ".join(
        f"select {_named(keys)}, {side} as side from {source} where {has_null(keys)}"
        for side, source in enumerate((rows, stored))
    )
    parts = ", ".join(f"key_{index}" for index in range(len(keys)))
    sql = f"select {parts}, count(*) as times from ({both}) plait_both group by {parts} having min(side) < max(side)"
    if examples := "; ".join(spelt(keys, values) for *values, _ in _examples(context, sql)):
        message = (
            f"dbt-{context.session.dialect.name} matches no key that has a NULL, so it would add a second row "
            f"to {steps.node_of(context).name} for a key that is there already: {examples}."
        )
        hint = "Give each part of unique_key a value, for example with coalesce, or filter such rows out."
        context.session.stop(Diagnostic("null-key", message, context.place_of("unique_key"), hint))

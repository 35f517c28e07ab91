"""Seeds: read a CSV file, make its table fit it, and load it in bulk. A failure leaves the old table untouched."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from plait.compile.checks import check_node
from plait.context.context import Context
from plait.diagnostics import Place, error
from plait.run.materializations.rebuild import rebuild
from plait.templating.macros import builtin
from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.engine import WarehouseError
from plait.warehouses.relation import Relation
from plait.warehouses.steps import Built

if TYPE_CHECKING:
    from plait.run.materializations.seed_table import SeedTable
    from plait.seeds.choices import Choice
    from plait.seeds.columns import Side
    from plait.seeds.loading import Loaded

_STEPS = ("create_csv_table", "reset_csv_table", "load_csv_rows")
_ALTERING_FAMILIES = ("null", "integer", "decimal", "float", "instant", "text", "boolean")


@builtin
def materialization_seed_default(context: Context) -> Built:
    check_node(context.session, steps.node_of(context))
    target = context["this"].incorporate(type="table")
    table = load_agate_table(context)
    with table.seed:
        context["store_result"]("agate_table", response="OK", agate_table=table)
        steps.begin_with_hooks(context)
        existing = steps.cached(context, target)
        if existing is not None and not existing.is_table:
            message = f"A seed needs a table, but {existing.render()} is a {existing.type}."
            raise error(
                "seed-over-view", message, Place(steps.node_of(context).file), "Drop it, or give the seed an alias."
            )
        refresh = bool(context.call("should_full_refresh"))
        rebuilt = refresh or existing is None
        in_place = _loads_in_place(context, existing, rebuilt)
        # A table that is built anew from another needs no describing.
        if in_place and existing is not None and not rebuilt and not _fits(context, existing, table):
            rebuilt, in_place = True, _loads_in_place(context, existing, rebuilt=True)
        if in_place:
            created, loaded = _load_in_place(context, table, existing, rebuilt)
            if rebuilt:
                steps.create_indexes(context, target)
        else:
            created, loaded = _load_aside(context, table, target, existing)
            rebuilt = True
    code = "CREATE" if refresh else "INSERT"
    sql = f"{context.call('get_csv_sql', created, loaded.sql)};"
    context.call("noop_statement", "main", f"{code} {loaded.rows}", code, loaded.rows, caller=lambda: sql)
    steps.grant_and_describe(context, target, existing, rebuilt=rebuilt)
    steps.hooks(context, "post_hooks", inside=True)
    steps.end_with_hooks(context)
    return {"relations": [target]}


@builtin
def load_agate_table(context: Context) -> "SeedTable":
    from plait.run.materializations.seed_table import SeedTable
    from plait.seeds import open_seed

    session, node = context.session, context.node
    if node is None or node.resource_type != "seed":
        raise error("not-a-seed", "`load_agate_table` can only be called while a seed is being built.")
    read = partial(open_seed, session.manifest, node)
    with ExitStack() as on_failure:
        seed = on_failure.enter_context(read())
        notes, open_columns = seed.notes, {choice.column.name for choice in seed.choices}
        if seed.choices or seed.labels:
            from plait.analysis.seed_choices import choose_sides, is_expected

            describe = cache(context["adapter"].get_columns_in_relation)
            sides, questions = choose_sides(context, seed, partial(_stored_side, describe))
            if sides:
                seed.close()
                seed = on_failure.enter_context(read(sides))
            expected = {code for code, label in seed.labels.items() if is_expected(context, label)}
            notes = [*questions, *(note for note in seed.notes if note.code not in expected)]
        for note in sorted(notes, key=lambda note: note.severity):
            # A package's files are not the user's to fix.
            is_stop = note.severity == "error" and node.package_name == session.manifest.project_name
            (session.stop if is_stop else session.warn)(note)
        on_failure.pop_all()
    return SeedTable(seed, session.dialect, bool(session.flags.empty), open_columns)


def _stored_side(describe: Callable[[Relation], list[Column]], context: Context, choice: "Choice") -> "Side | None":
    """In the table that is about to be reloaded. Numbers count only if the file spells one of them otherwise."""
    existing, name = steps.cached(context, context["this"]), choice.column.name
    if existing is None or not (found := _stored_types(context, describe(existing), [name])[0]):
        return None
    if _is_text(context, found):
        return "text"
    if choice.by_dbt != "typed":
        return "typed"
    respelt = ", ".join({value for cell, value in zip(choice.cells, choice.readings[0], strict=True) if cell != value})
    if not respelt or context.session.dialect.types.shape(found).family not in ("integer", "decimal", "float"):
        return None
    sql = f"select 1 as n from {existing.render()} where {_names(context, [name])[0]} in ({respelt}) limit 1"
    return "typed" if steps.query(context, sql).rows else None


def _is_text(context: Context, sql_type: str) -> bool:
    return context.session.dialect.types.shape(sql_type).family == "text"


def _loads_in_place(context: Context, existing: Relation | None, rebuilt: bool) -> bool:
    if steps.can_roll_back(context) or context.overridden(*_STEPS):
        return True
    return bool(context.materializer.loads_in_place(existing, rebuilt))


def _fits(context: Context, existing: Relation, table: "SeedTable") -> bool:
    """Whether the table has each of the file's columns, in a type that alters none of its values."""
    types = context.session.dialect.types
    stored = _stored_types(context, context["adapter"].get_columns_in_relation(existing), table.column_names)
    for column, found, needed in zip(table.seed.columns, stored, _types(context, table), strict=True):
        if found is None or (column.name in table.open_columns and _is_text(context, found) != (column.kind == "text")):
            return False
        if types.shape(found).family in _ALTERING_FAMILIES and not column.is_empty and not types.holds(found, needed):
            return False
    return True


def _stored_types(context: Context, columns: list[Column], column_names: Sequence[str]) -> list[str | None]:
    """The warehouse's type for each of these names, or None for one that is not among the columns."""
    dialect, key = context.session.dialect, context.session.dialect.column_key
    stored = {key(column.name): column.expanded_data_type for column in columns}
    names = zip(column_names, _names(context, column_names), strict=True)
    return [stored.get(key(dialect.stored_name(name, quoted=written != name))) for name, written in names]


def _load_in_place(
    context: Context, table: "SeedTable", existing: Relation | None, rebuilt: bool
) -> tuple[str, "Loaded"]:
    from plait.seeds.loading import Loaded

    model, is_new = context["model"], existing is None
    if is_new:
        created = context.call("create_csv_table", model, table)
    else:
        created = context.call("reset_csv_table", model, rebuilt, existing, table)
    # A new table left empty by a failure would pass for the seed.
    with steps.dropped_on_failure(context, context["this"].incorporate(type="table")) if is_new else nullcontext():
        if not context.overridden("load_csv_rows"):
            return created, _load(context, context["this"], table)
        return created, Loaded(len(table), context.call("load_csv_rows", model, table) if len(table) else "")


def _load_aside(
    context: Context, table: "SeedTable", target: Relation, existing: Relation | None
) -> tuple[str, "Loaded"]:
    """Where nothing can be rolled back, the rows go to another table first, and are then built like a model's."""
    from plait.seeds.loading import Loaded

    if sent := context.materializer.send_seed(table, _names(context, table.column_names), _types(context, table)):
        query, rows = sent
        try:
            rebuild(context, target, existing, query, name=None)
        except WarehouseError as refusal:
            raise steps.seed_refused(context, table.seed, refusal.message) from None
        return "", Loaded(rows, query)
    staging = context.call("make_intermediate_relation", target, "__dbt_seed")
    context.call("drop_relation_if_exists", steps.cached(context, staging))
    try:
        created = (
            ""
            if context.materializer.loader_makes_table and plait_loads_in_bulk(context, table)
            else _create(context, staging, table)
        )
        loaded = _load(context, staging, table)
        rebuild(context, target, existing, f"select * from {staging.render()}", name=None)
    finally:
        context["adapter"].drop_relation(staging)
    return created, loaded


def _names(context: Context, names: Any) -> list[str]:
    quoting = steps.setting(context, "quote_columns")
    return [context["adapter"].quote_seed_column(str(name), quoting) for name in names]


def _types(context: Context, table: Any) -> list[str]:
    """`table` may be one that a project's macro has derived from the seed's."""
    from plait.run.materializations.seed_table import SeedTable

    declared = {str(name).strip(): written for name, written in steps.setting(context, "column_types", {}).items()}
    inferred = table.sql_type if isinstance(table, SeedTable) else partial(context["adapter"].convert_type, table)
    return [
        str(context.materializer.seed_column_type(declared[name]) if name in declared else inferred(index))
        for index, name in enumerate(map(str.strip, table.column_names))
    ]


def _create(context: Context, relation: Relation, table: Any) -> str:
    columns = zip(_names(context, table.column_names), _types(context, table), strict=True)
    sql = str(context.materializer.create_seed_sql(relation, ", ".join(map(" ".join, columns))))
    steps.statement(context, "_", sql)
    return sql


def _load(context: Context, relation: Relation, table: Any) -> "Loaded":
    from plait.run.materializations.seed_table import SeedTable
    from plait.seeds.loading import Load, Loaded, insert_rows

    session = context.session
    names, types = _names(context, table.column_names), _types(context, table)
    execute = partial(session.access.execute, context, auto_begin=True)
    batch_size = int(context.call("get_batch_size"))

    def insert(rows: Any) -> Loaded:
        target = f"{relation.render()} ({', '.join(names)})"
        return insert_rows(target, types, rows, batch_size, session.dialect.literal, execute)

    if not isinstance(table, SeedTable):
        # A table that a macro has derived no longer knows how wide its numbers are.
        stored = _stored_types(context, context["adapter"].get_columns_in_relation(relation), table.column_names)
        types = [found or inferred for found, inferred in zip(stored, types, strict=True)]
        return insert([None if value is None else str(value) for value in row] for row in table.rows)
    seed = table.seed
    if table.is_emptied or not seed.has_rows:
        return Loaded(0, "")
    try:
        if not session.engine.loading_module or not steps.setting(context, "fast", True):
            return insert(seed.rows())
        load = Load(
            seed=seed,
            relation=relation,
            names=names,
            types=types,
            batch_size=batch_size,
            connection=session.access.connection(context, begin=True),
            execute=execute,
            report=partial(session.access.report, context),
        )
        loaded: Loaded = session.engine.load(session.engine.loading_module).load_rows(load)
    except WarehouseError as refusal:
        raise steps.seed_refused(context, table.seed, refusal.message) from None
    finally:
        context.restart_clock()
    return loaded


@builtin
def plait_loads_in_bulk(context: Context, agate_table: Any) -> bool:
    """Whether the engine's loading module will be given this table."""
    from plait.run.materializations.seed_table import SeedTable

    if not isinstance(agate_table, SeedTable) or agate_table.is_emptied or not agate_table.seed.has_rows:
        return False
    return bool(steps.setting(context, "fast", True)) and not context.overridden("load_csv_rows")


@builtin
def default__create_csv_table(context: Context, model: Any, agate_table: Any) -> str:
    return _create(context, context["this"], agate_table)


@builtin
def default__reset_csv_table(
    context: Context, model: Any, full_refresh: bool, old_relation: Relation, agate_table: Any
) -> str:
    adapter = context["adapter"]
    context.session.access.begin(context)
    if not full_refresh:
        context.materializer.before_losing(old_relation, "its old rows")
        adapter.truncate_relation(old_relation)
        return f"truncate table {old_relation.render()}"
    if not context.session.dialect.views_follow_renames:
        adapter.drop_relation(old_relation)
        return str(context.call("create_csv_table", model, agate_table))
    backup = context.call("make_backup_relation", old_relation, "table")
    context.call("drop_relation_if_exists", steps.cached(context, backup))
    with context.materializer.keeping_dependents(old_relation):
        adapter.rename_relation(old_relation, backup)
        sql = str(context.call("create_csv_table", model, agate_table))
    adapter.drop_relation(backup)
    return sql


@builtin
def default__load_csv_rows(context: Context, model: Any, agate_table: Any) -> str:
    return _load(context, context["this"], agate_table).sql

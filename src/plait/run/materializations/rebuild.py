"""Views and tables: put a new relation where the old one is, so that a failure leaves the old one untouched."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

from plait.context.context import Context
from plait.diagnostics import PlaitError
from plait.run.materializations.named_columns import explain
from plait.templating.macros import builtin
from plait.warehouses import steps
from plait.warehouses.relation import Relation
from plait.warehouses.steps import Built

# A project that replaces one of these gets dbt's sequence of calls, because it expects its macro to run.
_SWAP_STEPS = (
    "make_intermediate_relation",
    "make_backup_relation",
    "rename_relation",
    "drop_relation",
    "drop_relation_if_exists",
)
_CREATE_STEPS = {
    "table": ("get_create_table_as_sql", "create_table_as", "get_replace_table_sql"),
    "view": ("get_create_view_as_sql", "create_view_as", "get_replace_view_sql"),
}
# With any of these a build is more than one statement, and so needs a transaction.
_FURTHER_SETTINGS = ("post-hook", "grants", "persist_docs", "indexes", "sql_header")
_FURTHER_STEPS = ("run_hooks", "apply_grants", "persist_docs", "create_indexes")


@builtin
def materialization_view_default(context: Context) -> Built:
    return _materialize(context, context["this"].incorporate(type="view"))


@builtin
def materialization_table_default(context: Context) -> Built:
    return _materialize(context, context["this"].incorporate(type="table"))


def _materialize(context: Context, target: Relation) -> Built:
    existing = steps.cached(context, target)
    steps.begin_with_hooks(context)
    rebuild(context, target, existing, steps.node_code(context))
    context.session.access.relations.add(target)  # Post-hooks may look for it.
    # As in dbt, a table's post-hooks come before its grants, and a view's after them.
    if target.is_table:
        steps.hooks(context, "post_hooks", inside=True)
    steps.grant_and_describe(context, target, existing, rebuilt=True)
    if target.is_view:
        steps.hooks(context, "post_hooks", inside=True)
    steps.end_with_hooks(context)
    return {"relations": [target]}


def rebuild(
    context: Context, target: Relation, existing: Relation | None, code: str, name: str | None = "main"
) -> None:
    """Build `target` from `code`, with its indexes. The caller commits."""
    dialect = context.session.dialect
    kind = str(target.type)
    # `code` may be a query that stands for the node, such as the view of its files.
    language = steps.node_of(context).language if code == steps.node_code(context) else "sql"
    options = {} if language == "sql" else {"language": language}

    def create(relation: Relation, begin: bool = True) -> None:
        steps.statement(context, name, steps.create_sql(context, relation, code, language), auto_begin=begin, **options)

    if not dialect.transactional_ddl:
        _rebuild_without_rollback(context, target, existing, create, code if language == "sql" else None)
        return
    if existing is not None and steps.has_contract(context):
        context.materializer.release_foreign_keys(existing)
    plain = language == "sql" and not context.overridden(*_SWAP_STEPS, *_CREATE_STEPS[kind])
    cannot_swap = not {kind, str((existing or target).type)} & {"table", "view"} <= dialect.renames
    # A view that will be swapped from now on is swapped the first time too, so that its statement is always the same.
    if plain and existing is None and (target.is_table or kind in dialect.replaces_in_place):
        create(target, _needs_transaction(context))
    elif existing is None and steps.node_of(context).materialized == "incremental":
        create(target)  # As in dbt, whose post-hooks then see that this build was not incremental.
    elif plain and existing is not None and existing.type == kind and kind in dialect.replaces_in_place:
        sql = context.call(f"get_replace_{kind}_sql", target, code)
        steps.statement(context, name, sql, auto_begin=_needs_transaction(context))
    elif cannot_swap or (not dialect.renames_indexed_tables and steps.has_contract(context)):
        # Keys are indexes too, and a foreign key remembers the name that its table was created under.
        context.session.access.begin(context)
        context.call("drop_relation_if_exists", existing)
        create(target)
    else:
        swap(context, target, existing, create)
        return
    _index(context, target)
    _drop_leftovers(context, target)


def swap(context: Context, target: Relation, existing: Relation | None, create: Callable[[Relation], None]) -> None:
    """dbt's way: build under another name, move the old relation aside, and move the new one in."""
    dialect = context.session.dialect
    intermediate = context.call("make_intermediate_relation", target)
    backup = context.call("make_backup_relation", target, (existing or target).type)
    context.call("drop_relation_if_exists", steps.cached(context, intermediate))
    with steps.dropped_on_failure(context, intermediate):
        create(intermediate)
        if dialect.renames_indexed_tables:
            _index(context, intermediate)
        # Only now, because after a kill between two renames with no transaction the backup is the only copy.
        context.call("drop_relation_if_exists", steps.cached(context, backup))
    # A hook, or another model's rebuild, may have dropped it meanwhile.
    existing = existing and steps.cached(context, existing)
    with _all_or_none(context):
        if existing is None:
            with steps.dropped_on_failure(context, intermediate):
                context["adapter"].rename_relation(intermediate, target)
        elif not context.materializer.swap_at_once(existing, intermediate, backup, target):
            with steps.dropped_on_failure(context, intermediate):
                is_exchanged = _exchange(context, target, existing, intermediate, backup)
            if not is_exchanged:
                context.session.access.relations.add(intermediate)
                _drop_then_move_in(context, target, existing, intermediate, create)
    if not dialect.renames_indexed_tables:
        _index(context, target)


def _all_or_none(context: Context) -> AbstractContextManager[None]:
    """With no rollback, Ctrl-C between two of these steps would leave the name missing."""
    return nullcontext() if steps.can_roll_back(context) else context.session.access.uninterrupted(context)


def _exchange(context: Context, target: Relation, existing: Relation, intermediate: Relation, backup: Relation) -> bool:
    """False, with nothing changed, if this relation cannot be renamed."""
    with context.materializer.keeping_dependents(existing):
        if not context.materializer.move_aside(existing, backup, target):
            return False
        _move_in(context, intermediate, target, backup)
    steps.drop_unread(context, backup)
    return True


def _drop_then_move_in(
    context: Context, target: Relation, existing: Relation, intermediate: Relation, create: Callable[[Relation], None]
) -> None:
    """The old relation goes only now that the query has succeeded. The new one is kept until it is in place."""
    context["adapter"].drop_relation(existing)
    try:
        if context.materializer.move_in(intermediate, target, existing):
            return
        if target.is_view:
            create(target)
        else:
            steps.statement(
                context, None, steps.create_sql(context, target, f"select * from {intermediate.render()}", "sql")
            )
    except PlaitError as problem:
        if steps.cached(context, intermediate) is not None:
            explain(problem, None, f"{target.render()} is missing, and its new rows are in {intermediate.render()}.")
        raise
    context["adapter"].drop_relation(intermediate)


def rebuild_from(context: Context, target: Relation, query: str, name: str | None = "main") -> None:
    """For an engine's own steps: replace the node's relation by a query, which may read it."""
    rebuild(context, target, steps.cached(context, target), query, name)
    context.session.access.relations.add(target)


def _drop_leftovers(context: Context, target: Relation) -> None:
    """Those of a run of dbt that was cut short."""
    for suffix in ("__dbt_tmp", "__dbt_backup"):
        # With no type, because a name that is too long for the engine is no mistake here.
        name = target.replace(identifier=f"{target.identifier}{suffix}", type=None)
        if leftover := context.session.access.relations.get(name):
            context["adapter"].drop_relation(leftover)


def _move_in(context: Context, intermediate: Relation, target: Relation, backup: Relation) -> None:
    try:
        context["adapter"].rename_relation(intermediate, target)
    except PlaitError:
        if not steps.can_roll_back(context):
            with suppress(PlaitError):
                context["adapter"].rename_relation(backup, target.incorporate(type=backup.type))
        raise


def _rebuild_without_rollback(
    context: Context, target: Relation, existing: Relation | None, create: Callable[[Relation], None], query: str | None
) -> None:
    """On these engines `create_table_as` and `create_view_as` themselves say `or replace` where they can."""
    if existing is not None and not context.materializer.replaces_in_place(target, existing):
        if {str(target.type), str(existing.type)} <= context.session.dialect.renames:
            swap(context, target, existing, create)
            return
        # The old relation has to go first, so at least make sure that the new query is valid.
        if query is not None:
            context["adapter"].get_column_schema_from_query(
                context.call("get_empty_subquery_sql", query, steps.setting(context, "sql_header"))
            )
        if existing.is_table and target.is_view:
            context.call("handle_existing_table", context.call("should_full_refresh"), existing)
        else:
            context["adapter"].drop_relation(existing)
    create(target)
    _index(context, target)


def _index(context: Context, relation: Relation) -> None:
    if relation.is_table and steps.node_of(context).resource_type != "test":
        steps.create_indexes(context, relation)


def _needs_transaction(context: Context) -> bool:
    config = steps.node_of(context).config
    return any(map(config.get, _FURTHER_SETTINGS)) or steps.has_contract(context) or context.overridden(*_FURTHER_STEPS)

"""The small steps that materializations share. Each goes through the registry, so a project can replace it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from plait.diagnostics import Diagnostic, Place, PlaitError, error, warning
from plait.manifest.nodes import Node, unshared
from plait.warehouses.context import EngineContext
from plait.warehouses.engine import Result, WarehouseError
from plait.warehouses.relation import Relation

if TYPE_CHECKING:
    from plait.seeds import Seed

Built = dict[str, list[Relation]]  # What a materialization returns.
_WRITING_STEPS = (
    *(f"get_incremental_{name}_sql" for name in ("default", "append", "merge", "insert_overwrite", "microbatch")),
    *("get_incremental_delete_insert_sql", "get_insert_into_sql", "get_merge_sql", "get_delete_insert_merge_sql"),
    "get_insert_overwrite_merge_sql",
)


def node_of(context: EngineContext) -> Node:
    assert context.node is not None, "a materialization always builds a node"
    return context.node


def refuse_uncalled(context: EngineContext, names: Iterable[str]) -> None:
    """`names` are inner macros of dbt's adapter. A project that replaces one expects its SQL to write the increment."""
    session = context.session
    for name in names:
        if f"macro.{session.manifest.project_name}.{name}" in session.manifest.macros:
            message = f"The project replaces dbt-{session.dialect.name}'s `{name}`, which Plait would not call."
            hint = "Move its SQL into a macro get_incremental_NAME_sql(arg_dict), and set incremental_strategy to NAME."
            session.stop(Diagnostic("uncalled-macro", message, context.place_of("incremental_strategy"), hint))


def builder_of(context: EngineContext, relation: Relation) -> Node | None:
    """The node of this project that builds a relation."""
    name = (str(relation.schema).lower(), str(relation.identifier).lower())
    nodes = (node for node in context.session.manifest.nodes.values() if node.resource_type != "source")
    return next((node for node in nodes if (str(node.schema).lower(), node.alias.lower()) == name), None)


def setting(context: EngineContext, key: str, default: Any = None) -> Any:
    value = node_of(context).config.get(key)
    return default if value is None else unshared(value)


def has_contract(context: EngineContext) -> bool:
    return node_of(context).has_contract


def check_contract(context: EngineContext, sql: str) -> bool:
    """Whether the model has a contract. If the query breaks it, this stops."""
    is_enforced = bool(context.node and context.node.has_contract)
    if is_enforced:
        context.call("get_assert_columns_equivalent", sql)
    return is_enforced


def sql_header(context: EngineContext) -> str:
    header = context["config"].get("sql_header", None)
    return f"{header}\n" if header else ""


def snapshot_columns(context: EngineContext) -> dict[str, str]:
    """By dbt's name for each of the columns that a snapshot adds, the name that it has in this one."""
    chosen = context["config"].get("snapshot_meta_column_names") or {}
    return {**context.call("get_snapshot_table_column_names"), **{role: name for role, name in chosen.items() if name}}


def node_code(context: EngineContext) -> str:
    return str(context["sql" if node_of(context).language == "sql" else "compiled_code"])


def statement(context: EngineContext, name: str | None, code: str, **options: Any) -> None:
    context.call("statement", name, caller=lambda: code, **options)


def create_sql(context: EngineContext, relation: Relation, code: str, language: str, temporary: bool = False) -> str:
    if language != "sql":
        require_python(context, relation)
        return str(context.call("create_table_as", temporary, relation, code, language))
    if relation.is_view:
        return str(context.call("get_create_view_as_sql", relation, code))
    return str(context.call("get_create_table_as_sql", temporary, relation, code))


def require_python(context: EngineContext, relation: Relation) -> None:
    if not hasattr(context["adapter"], "submit_python_job"):
        message = f"Plait does not run Python models on {context.session.dialect.name}."
        raise error("unsupported", message, context.place_of(), "Write this model in SQL.")
    if not relation.is_table:
        message = f"A Python model cannot be a {relation.type}."
        raise error("config", message, context.place_of("materialized"), "Make it a table or incremental.")


def query(context: EngineContext, sql: str, *, begin: bool = False) -> Result:
    return context.session.access.execute(context, sql, auto_begin=begin, fetch=True)


def query_apart(context: EngineContext, sql: str) -> Result:
    """If the warehouse refuses it, the transaction can still go on."""
    if not (context.session.dialect.needs_savepoints and context.session.access.in_transaction):
        return query(context, sql)
    query(context, "savepoint plait_step")
    try:
        result = query(context, sql)
    except WarehouseError:
        query(context, "rollback to savepoint plait_step; release savepoint plait_step")
        raise
    query(context, "release savepoint plait_step")
    return result


def as_stored(context: EngineContext, result: Result) -> Any:
    """Rows that no query gave, as the stored result of a statement."""
    with context.session.access.answering(lambda sql: result):
        response, table = context["adapter"].execute("", fetch=True)
    context["store_result"]("plait_answer", response, table)
    return context.stored.pop("plait_answer")


def cached(context: EngineContext, relation: Relation) -> Relation | None:
    found: Relation | None = context.call("load_cached_relation", relation)
    return found


def commit(context: EngineContext) -> None:
    context.session.access.commit()


def can_roll_back(context: EngineContext) -> bool:
    return context.session.dialect.transactional_ddl and not context.session.target.get("disable_transactions")


def report(context: EngineContext, message: str) -> None:
    """The result of a node that had no statement to send."""
    context["store_raw_result"](name="main", message=message, code="skip", rows_affected=-1)


def drop_unread(context: EngineContext, relation: Relation) -> None:
    """Drop a relation that no view reads, without the query that looks for such views."""
    if context.overridden("drop_relation_if_exists"):
        context.call("drop_relation_if_exists", relation)
    else:
        context.call_adapter_macro("drop_relation", relation=relation)
        context["adapter"].cache_dropped(relation)


@contextmanager
def dropped_on_failure(context: EngineContext, relation: Relation) -> Iterator[None]:
    """Where a rollback does not undo DDL, remove a working relation by hand."""
    try:
        yield
    except PlaitError:
        if not can_roll_back(context):
            with suppress(PlaitError):
                context["adapter"].drop_relation(relation)
        raise


def is_own_strategy(context: EngineContext, strategy: str) -> bool:
    """Whether no project's code takes part in writing the increment, so that what it will send is known."""
    is_known = strategy == "default" or strategy in context.session.dialect.incremental_strategies
    return is_known and not context.overridden(*_WRITING_STEPS)


def hooks(context: EngineContext, name: str, *, inside: bool) -> None:
    if context[name] or context.overridden("run_hooks"):
        context.call("run_hooks", context[name], inside_transaction=inside)


def begin_with_hooks(context: EngineContext) -> None:
    hooks(context, "pre_hooks", inside=False)
    hooks(context, "pre_hooks", inside=True)


def end_with_hooks(context: EngineContext) -> None:
    commit(context)
    hooks(context, "post_hooks", inside=False)


def retype_by_copy(
    context: EngineContext, table: Relation, name: str, new_type: str, obstacle: str | None, rows: str = "true"
) -> None:
    """Change a column's type where `alter column` cannot. Rewriting the table would drop its policies and history.

    At each step one of the columns holds every value. `obstacle` is a reason not to, and `rows` is true of every row.
    """
    if obstacle:
        message = f"The column {name} of {table} has to become {new_type}, and cannot be replaced because {obstacle}."
        raise error("column", message, hint="Cast it in the query, or rebuild with --full-refresh.")
    column, new, old = (context.session.dialect.quote(name + suffix) for suffix in ("", "__dbt_new", "__dbt_old"))
    alter = f"alter table {table.render()}"
    query(context, f"{alter} drop column if exists {new}")
    query(context, f"{alter} add column {new} {new_type}")
    query(context, f"update {table.render()} set {new} ={context['dbt']['cast'](column, new_type)}where {rows}")
    with context.session.access.uninterrupted(context):
        for change in (f"rename column {column} to {old}", f"rename column {new} to {column}", f"drop column {old}"):
            context.session.access.execute(context, f"{alter} {change}")


def applies_changes(context: EngineContext, relation: Relation, changed: str = "") -> bool:
    """Whether `on_configuration_change` lets a relation be altered to fit its config. If not, this warns or fails."""
    policy = setting(context, "on_configuration_change", "apply")
    if policy == "apply":
        return True
    # dbt's adapter tests look for this sentence.
    message = f"Configuration changes were identified and `on_configuration_change` was set to `{policy}`"
    message += f" for `{relation}`{changed and ': '}{changed}."
    place, hint = context.place_of("on_configuration_change"), "Set it to `apply`, or rebuild with --full-refresh."
    if policy != "continue":
        raise error("configuration-change", message, place, hint)
    context.session.warn(warning("configuration-change", message, place, hint))
    return False


def create_indexes(context: EngineContext, relation: Relation) -> None:
    if setting(context, "indexes") or context.overridden("create_indexes"):
        context.call("create_indexes", relation)


def grant_and_describe(context: EngineContext, relation: Relation, existing: Relation | None, *, rebuilt: bool) -> None:
    grants = setting(context, "grants", {})
    if grants or context.overridden("apply_grants"):
        revoke = context.call("should_revoke", existing, full_refresh_mode=rebuilt)
        context.call("apply_grants", relation, grants, should_revoke=revoke)
    if setting(context, "persist_docs") or context.overridden("persist_docs"):
        context.call("persist_docs", relation, context["model"])


def seed_refused(context: EngineContext, seed: "Seed", complaint: str) -> PlaitError:
    """The warehouse's complaint about a seed's rows, at the cell that it quotes."""
    if (found := seed.refused_cell(complaint)) is None:
        return error("warehouse", complaint, Place(node_of(context).file))
    column, value, place = found
    message = (
        f"The warehouse cannot store `{value}` in column `{column.name}`, which `column_types` makes {column.declared}."
    )
    hint = "Fix the cell or the type. For a word that means no value, set `plait_null_values`."
    return error("seed-value", message, place, hint)

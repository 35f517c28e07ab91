"""All that decides what a node builds, apart from its inputs, and the nodes for which that cannot be said."""

import re

from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import PlaitError
from plait.manifest.nodes import Node
from plait.parse.caching.cache import digest, installation
from plait.run.reuse.markers import checksum_of_file
from plait.run.task import Task, has_relation
from plait.run.version_pointer import has_pointer
from plait.version import __version__

_REUSABLE = {"model": ("table", "view", "incremental"), "seed": ("seed",), "test": ("test",)}
_WRITING_ONE_RELATION = ("table", "view", "incremental", "seed", "test", "snapshot", "materialized_view")
_UNUSED_BY_A_BUILD = frozenset({"tags", "docs", "group", "access"})
# Built-ins that only shape a node's name or its compiled SQL, where a change shows anyway.
_SHOWN_ELSEWHERE = ("generate_", "test_")
_CALLED_BY_TESTS = ("ref", "source", "config", "get_where_subquery", "should_store_failures", "plait_value_list")
_CALL = re.compile(r"(?:env_var|ref|var|source|doc)\s*\(")


def has_opted_out(node: Node) -> bool:
    return (node.config.get("meta") or {}).get("plait_reuse") is False


def may_write_elsewhere(session: Session, node: Node) -> str:
    """Why running this node may change other relations than its own."""
    config = node.config
    if config.get("sql_header"):
        return "it has a `sql_header`"
    if has_pointer(session, node):
        return "the latest version's pointer is made with it"
    if node.materialized == "incremental" and config.get("incremental_strategy") == "microbatch":
        return "its batches depend on the time"
    if node.language != "sql":
        return "it is written in Python"
    macro = session.registry.materialization(node.materialized)
    if macro is None or not macro.is_builtin:
        return "it has a custom materialization"
    return "" if node.materialized in _WRITING_ONE_RELATION else _always_runs(node)


def _always_runs(node: Node) -> str:
    return f"the materialization `{node.materialized}` always runs"


def never_reused(session: Session, node: Node) -> str:
    config, flags = node.config, session.flags
    if node.materialized not in _REUSABLE.get(node.resource_type, ()):
        return _always_runs(node)
    if has_opted_out(node):
        return "`plait_reuse` is false"
    if node.has_contract and _has_foreign_key(node):
        return "its foreign key must be checked again"
    if node.resource_type == "test" and (config.get("store_failures_as") or has_relation(node, flags)):
        return "it stores its failures"
    return "--show was given" if node.resource_type == "seed" and flags.arguments.get("show") else ""


def _has_foreign_key(node: Node) -> bool:
    owners = (node.extras, *node.columns.values())
    return any(each.get("type") == "foreign_key" for owner in owners for each in owner.get("constraints") or ())


def replaced_builtins(session: Session) -> set[str]:
    """The project's and its packages' macros that a built-in materialization may call."""
    registry = session.registry
    prefixes = [f"{adapter}__" for adapter in registry.adapters]

    def is_step(name: str) -> bool:
        bare = next((name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)), name)
        is_strategy = bare.startswith("get_incremental_")
        return is_strategy or (bare in registry.builtins and not bare.startswith(_SHOWN_ELSEWHERE))

    return set(filter(is_step, registry.by_name))


def custom_step(context: Context, replaced: set[str]) -> str:
    """A macro of the project's that the materialization ran. What it did cannot be known."""
    registry = context.session.registry
    for name in sorted(replaced & context.seen):
        if registry.overridden(name.rpartition("__")[2], context.package, set()):
            return f"the project's `{name}` takes part in its build"
    return ""


def seed_digest(task: Task, recorded: str) -> str:
    """Of its file and config, then of the names and types that the project's SQL chooses, if it has a choice."""
    node = task.node
    try:
        # The manifest's checksum leaves out large files.
        own = digest(checksum_of_file(node.seed_path) + config_digest(node))
        if own == recorded:
            return own
        from plait.seeds import open_seed

        with open_seed(task.session.manifest, node) as seed:
            if seed.has_padded_names:
                own += " " + digest([column.name for column in seed.columns])
            if not seed.choices:
                return own
            from plait.analysis.seed_choices import choose_sides

            sides, notes = choose_sides(Context(task.session, node), seed)
        return f"{own} {digest(repr((sides, [note.message for note in notes])))}"
    except (OSError, PlaitError):
        return ""  # Loading it says what is wrong.


def seed_change(before: str, now: str) -> str:
    is_same_file = before.partition(" ")[0] == now.partition(" ")[0]
    return "the SQL that reads it needs another name or type" if is_same_file else "its file changed"


def plain_test_digest(session: Session, node: Node) -> str:
    """A built-in test with literal arguments follows from those and its table's name, so it need not be rendered."""
    metadata = node.generic_test
    if not metadata or metadata.namespace or session.deferred or len(node.depends_on.nodes) != 1:
        return ""
    macro, parent = f"test_{metadata.name}", session.manifest.nodes[node.depends_on.nodes[0]]
    arguments = repr([pair for pair in metadata.kwargs.items() if pair[0] != "model"])
    is_literal = "{" not in arguments and not _CALL.search(arguments)
    # An engine may read a source from somewhere else than its name says.
    if (
        not is_literal
        or macro not in session.registry.builtins
        or parent.is_ephemeral
        or parent.resource_type == "source"
    ):
        return ""
    if any(session.registry.overridden(name, node.package_name, set()) for name in (macro, *_CALLED_BY_TESTS)):
        return ""
    return digest((macro, arguments, parent.relation_name))


def reads_only_its_model(session: Session, node: Node) -> bool:
    """True of most tests, whose SQL then need not be parsed: a plain `unique` or `not_null` on a column's name."""
    test, config = node.generic_test, node.config
    if not test or test.name not in ("unique", "not_null") or not str(test.kwargs.get("column_name")).isidentifier():
        return False
    expressions = [config.get(key) for key in ("where", "fail_calc", "warn_if", "error_if")]
    return expressions == [None, "count(*)", "!= 0", "!= 0"] and bool(plain_test_digest(session, node))


def query_of(context: Context) -> str:
    """The node's query. A test's has the expressions from its config around it."""
    assert context.node is not None
    sql = str(context["sql"])
    if context.node.resource_type != "test":
        return sql
    count, warning, failure = (context["config"].get(key) for key in ("fail_calc", "warn_if", "error_if"))
    return f"select {count} {warning} as warns, {count} {failure} as fails from (\n{sql}\n) as dbt_internal_test"


def cache_key(of_the_warehouse: object) -> str:
    return digest((installation(), of_the_warehouse))


def shared_settings(session: Session, replaced: set[str], of_the_warehouse: object) -> str:
    flags, project, registry = session.flags, session.project, session.registry
    own = sorted((name, str(value)) for name, value in project.flags.items())
    plugin = [registry.builtins[name].definition.macro_sql for name in sorted(registry.plugin_macros)]
    engine = __version__, session.engine.origin, plugin
    return digest((engine, of_the_warehouse, sorted(replaced), own, flags.empty, flags.sample, sorted(flags.allow)))


def config_digest(node: Node) -> str:
    config = node.config
    settings = {key: value for key, value in config.items() if value is not None and key not in _UNUSED_BY_A_BUILD}
    is_described = config.get("persist_docs") or node.has_contract
    properties = (node.description, node.columns, node.extras.get("constraints")) if is_described else None
    return digest((settings, properties))

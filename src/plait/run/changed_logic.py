"""Say, once, that an incremental model's stored rows came from other logic. The record of that logic is in target/."""

import os
from collections.abc import Callable
from contextlib import suppress

import msgspec

from plait.context.context import Context
from plait.context.session import Session
from plait.files.atomic import write_whole
from plait.manifest.nodes import Node
from plait.parse.caching.cache import digest
from plait.run.results import NodeResult
from plait.run.task import Task
from plait.warehouses.statements import tokens


class _Logic(msgspec.Struct, frozen=True):
    code: str  # A digest of its templates and vars, which needs no rendering.
    sql: str  # One of its full query, or empty. Where this is equal, an edit was one of layout or of later runs.


def noting_changed_logic(task: Task, build: Callable[[Task], NodeResult]) -> NodeResult:
    session, node = task.session, task.node
    if session.flags.empty or session.flags.sample:
        return build(task)
    name = digest((session.target["name"], node.relation_name))
    path = os.path.join(session.project.target_path, "plait_logic", f"{name}.json")
    earlier, code = _read(path), _code_digest(session, node)
    if earlier and earlier.code == code:
        return build(task)
    context = Context(session, node)
    stored = context["adapter"].get_relation(node.database, node.schema, node.alias)
    keeps_rows = stored is not None and stored.is_table and not context["should_full_refresh"]()
    result = build(task)
    if result.failed:
        return result
    sql = ""
    if not keeps_rows and node.config.get("incremental_strategy") != "microbatch":
        sql = _sql_digest(task, task.compile().code)
    elif keeps_rows and earlier:
        sql = _sql_digest(task, task.full_query(may_query=False))
        if not sql or sql != earlier.sql:
            session.log(
                f"The logic of {node.name} has changed since its stored rows were written. "
                f"`plait diff --select {node.name}` shows the effect, and --full-refresh applies it to them.",
                "warn",
            )
    write_whole(path, msgspec.json.encode(_Logic(code, sql)))
    return result


def _read(path: str) -> _Logic | None:
    with suppress(OSError, msgspec.DecodeError), open(path, "rb") as file:
        return msgspec.json.decode(file.read(), type=_Logic)
    return None


def _code_digest(session: Session, node: Node) -> str:
    """With its macros and ephemeral parents. A var from the command line is a run's argument, such as a date."""
    parts: dict[str, object] = {}
    manifest, pending = session.manifest, [node.unique_id]
    while pending:
        if (key := pending.pop()) in parts:
            continue
        if (macro := manifest.macros.get(key)) and macro.package_name not in ("dbt", "plait"):
            parts[key] = macro.macro_sql
            pending += macro.depends_on.macros
        elif (found := manifest.nodes.get(key)) and (key == node.unique_id or found.is_ephemeral):
            written = [values for values, file, _ in session.project.var_layers(found.package_name) if file]
            parts[key] = found.raw_code, [[values.get(name) for values in written] for name in sorted(found.vars)]
            pending += [*found.depends_on.macros, *found.depends_on.nodes]
    return digest(sorted(parts.items()))


def _sql_digest(task: Task, sql: str) -> str:
    is_sql = sql and task.node.language == "sql"
    return digest([token[0] for token in tokens(sql, task.session.dialect)]) if is_sql else ""

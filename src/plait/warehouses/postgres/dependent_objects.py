"""What others have built on a relation goes with it when it is replaced. That stops the node, unless it comes back.

A project may make such things in its hooks. Those in the node's transaction are awaited, and their work is looked at.
Later ones can only be read.
"""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from plait.diagnostics import Diagnostic
from plait.diagnostics.text import some_of
from plait.manifest.nodes import Node
from plait.warehouses import steps
from plait.warehouses.context import EngineContext
from plait.warehouses.postgres.dependents import DEPENDENT_OBJECTS
from plait.warehouses.relation import Relation

SHOWN = 8
_AWAITED = "plait_awaited_objects"
# By kind, what a statement that makes one says. Nothing brings back the rows of a table or a column.
_MAKING = {
    "view": r"create\s+(or\s+replace\s+)?view",
    "materialized view": r"create\s+materialized\s+view",
    "function": r"create\s+(or\s+replace\s+)?function",
    "procedure": r"create\s+(or\s+replace\s+)?procedure",
    "policy": r"create\s+policy",
    "row security": r"enable\s+row\s+level\s+security",
    "trigger": r"create\s+(\w+\s+){0,3}trigger",
    "rule": r"create\s+(or\s+replace\s+)?rule",
    "table constraint": r"\breferences\s",
    "publication relation": r"(create|alter)\s+publication",
    "link to the parent table": r"attach\s+partition|\binherit\s",
}


class DependentObject(Struct, frozen=True):
    kind: str  # In the engine's words, such as `function` or `table column`.
    name: str
    holder: Relation | None  # The relation that it is, or is part of.

    @property
    def is_view(self) -> bool:
        return self.kind in ("view", "materialized view")


def dependent_objects(context: EngineContext, relation: Relation) -> list[DependentObject]:
    """All but the views that read it directly."""
    sql = DEPENDENT_OBJECTS.format(name=context.session.dialect.literal(relation.render()))
    found = []
    for kind, name, schema, table in steps.query(context, sql).rows:
        holder = relation.replace(schema=schema, identifier=table, type=None).quote(True, True, True) if table else None
        found.append(DependentObject(kind, name, holder))
    return found


def refuse_losses(
    context: EngineContext, relation: Relation, lost: Sequence[DependentObject], problem: str = ""
) -> None:
    """`problem` is why a view that reads `relation` cannot be carried over."""
    lost = [each for each in lost if not _comes_back_later(context, each)]
    if lost and any(hook["transaction"] for hook in context["post_hooks"]) and steps.can_roll_back(context):
        context.stored.setdefault(_AWAITED, []).append((relation, lost, problem))
    elif lost:
        _stop(context, relation, lost, problem)


def refuse_passing_down(context: EngineContext, table: Relation, loss: str) -> None:
    """`truncate` and `drop column` reach the tables that inherit from one too."""
    if heirs := [each.name for each in dependent_objects(context, table) if each.kind == "table"]:
        message = (
            f"{table} is to lose {loss}, and so would the tables that inherit from it: {', '.join(heirs[:SHOWN])}."
        )
        hint = f"First run `alter table {heirs[0]} no inherit {table.render()}`."
        context.session.stop(Diagnostic("drops-dependent", message, context.place_of(), hint))


def refuse_what_hooks_left_out(context: EngineContext) -> None:
    for awaited in context.stored.pop(_AWAITED, ()):
        _refuse_missing(context, *awaited)


def is_made_afresh(context: EngineContext, view: Relation) -> bool:
    """Whether a post-hook counts on this view having been dropped."""
    statement = rf"create\s+view\s+[^;(]*?\b{re.escape(str(view.identifier))}\b\"?\s*(\(|as\b|with\b)"
    return bool(re.search(statement, _code(context, _hooks(steps.node_of(context))), re.IGNORECASE))


def _refuse_missing(context: EngineContext, relation: Relation, lost: Sequence[DependentObject], problem: str) -> None:
    now = dependent_objects(context, relation)

    def is_back(each: DependentObject) -> bool:
        if each.is_view:
            return bool(len(context.call_adapter_macro("find_relation_without_caching", relation=each.holder)))
        return each in now

    if missing := [each for each in lost if not is_back(each)]:
        _stop(context, relation, missing, problem)


def _stop(context: EngineContext, relation: Relation, lost: Sequence[DependentObject], problem: str) -> None:
    names = some_of([f"the {each.kind} {each.name}" for each in lost], SHOWN)
    message = f"Changing {relation} drops {names}{problem and ': '}{problem}."
    if problem:
        hint = "No model of this project builds that view. Change or drop it first, or keep the columns that it reads."
    else:
        hint = (
            "Drop that first, or make it in a post-hook. An incremental model keeps its table, and all that is on it."
        )
    code = "drops-foreign-view" if all(each.is_view for each in lost) else "drops-dependent"
    context.session.stop(Diagnostic(code, message, context.place_of(), hint))


def _comes_back_later(context: EngineContext, lost: DependentObject) -> bool:
    session, node = context.session, steps.node_of(context)
    builder = steps.builder_of(context, lost.holder) if lost.holder else None
    builder = None if builder is node else builder
    if builder and lost.kind == "table constraint":  # A contract's foreign key, which dbt drops at every build.
        return True
    is_selected = builder is not None and builder.unique_id in session.selected
    if builder and is_selected and builder.materialized in ("table", "view") and lost.kind not in _MAKING:
        return True
    hooks = [operation.raw_code for operation in session.manifest.of_type("operation")]
    # A microbatch model's post-hooks wait for its last batch.
    is_awaited = context.batch is None and not context.overridden("run_hooks")
    hooks += [hook["sql"] for hook in node.config.get("post-hook") or () if not (is_awaited and hook["transaction"])]
    if builder and is_selected:
        hooks += _hooks(builder)
    elif builder is None:  # Another node's hook may make it, but one that all nodes share says nothing of this one.
        name = re.split(r"[( ]", lost.name)[0].rpartition(".")[2].strip('"')
        others = (session.manifest.nodes.get(key) for key in session.selected if key != node.unique_id)
        hooks += [
            hook for other in others if other for hook in _hooks(other) if name in hook and hook not in _hooks(node)
        ]
    return lost.kind in _MAKING and bool(re.search(_MAKING[lost.kind], _code(context, hooks), re.IGNORECASE))


def _hooks(node: Node) -> list[str]:
    return [hook["sql"] for hook in node.config.get("post-hook") or ()]


def _code(context: EngineContext, hooks: Iterable[str]) -> str:
    """With that of every macro of a project or package that they may reach."""
    texts = [hook for hook in hooks if hook]
    if not any("{" in hook for hook in texts):
        return ";\n".join(texts)
    macros: dict[str, list[str]] = {}
    for macro in context.session.manifest.macros.values():
        if macro.package_name in context.session.project.packages:
            macros.setdefault(macro.name.rpartition("__")[2], []).append(macro.macro_sql)
    for text in texts:  # It grows meanwhile.
        texts += [code for name in re.findall(r"(\w+)\s*\(", text) for code in macros.pop(name.rpartition("__")[2], ())]
    return ";\n".join(texts)

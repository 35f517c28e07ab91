"""Grants give the same result however often they run, so a reused node has them applied again and is not rebuilt."""

from plait.context.context import Context
from plait.diagnostics import PlaitError, error
from plait.warehouses.engine import Result
from plait.warehouses.statements import split_statements


def hooks_only_grant(context: Context) -> bool:
    """Whether every hook renders, without asking the warehouse, to nothing but `grant` and `revoke`."""
    assert context.node is not None
    if not all("grant" in hook.lower() or "revoke" in hook.lower() for hook in context.node.hook_texts()):
        return False
    try:
        with context.session.access.answering(_refuse):
            texts = [context.render(hook["sql"]) for hook in (*context["pre_hooks"], *context["post_hooks"])]
    except PlaitError:
        return False
    statements = [statement for text in texts for statement in split_statements(text, context.session.dialect)]
    return all(statement.words[0] in ("grant", "revoke") for statement in statements)


def _refuse(sql: str) -> Result:
    raise error("internal", "The hook asks the warehouse.")


def apply_again(context: Context) -> None:
    """In the order of a build."""
    node, access = context.node, context.session.access
    assert node is not None

    def run_hooks(name: str, *, inside: bool) -> None:
        context.call("run_hooks", context[name], inside_transaction=inside)

    def apply_config() -> None:
        relation = access.find(context, context["this"])
        context.call("apply_grants", relation, context["config"].get("grants"), should_revoke=True)

    run_hooks("pre_hooks", inside=False)
    run_hooks("pre_hooks", inside=True)
    is_after_hooks = node.materialized in ("table", "seed")
    if not is_after_hooks:
        apply_config()
    run_hooks("post_hooks", inside=True)
    if is_after_hooks:
        apply_config()
    access.commit()
    run_hooks("post_hooks", inside=False)

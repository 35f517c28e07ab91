"""A node's pre-hooks and post-hooks, with dbt's rules for which run inside its transaction."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from plait.compile.guard import guard
from plait.context.context import Context
from plait.templating.macros import builtin
from plait.warehouses.steps import commit, statement


@builtin
def plait_run_hooks(context: Context, hooks: Sequence[Mapping[str, Any]], inside_transaction: bool) -> str:
    for hook in hooks or ():
        if hook.get("transaction") != inside_transaction:
            continue
        if not inside_transaction:
            commit(context)
        guard(context, partial(_run_hook, text=hook["sql"], inside_transaction=inside_transaction))
    if inside_transaction:
        context.materializer.after_hooks()
    return ""


def _run_hook(context: Context, text: str, inside_transaction: bool) -> None:
    if sql := context.render(text).strip():
        statement(context, None, sql, auto_begin=inside_transaction)

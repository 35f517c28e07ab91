"""Stepping in between an adapter's materialization and the macros that it calls, for one node."""

from collections.abc import Callable
from typing import Any

from plait.warehouses.context import EngineContext

Arguments = dict[str, Any]
_CHECKS = "plait_checks_before"


def intercept(context: EngineContext, name: str, step: Callable[[Arguments, Callable[[], Any]], Any]) -> None:
    """`step` gets each call of a macro: the arguments by name, and a way to go on with them."""
    try:
        macro = context[name]
    except KeyError:
        return

    def intercepted(*args: Any, **kwargs: Any) -> Any:
        arguments = dict(zip(macro.arguments, args, strict=False)) | kwargs
        return step(arguments, lambda: macro(**arguments))

    intercepted.arguments = macro.arguments  # type: ignore[attr-defined]
    context[name] = intercepted


def before(context: EngineContext, name: str, check: Callable[..., None]) -> None:
    """`check` gets the arguments by position, since an adapter or a project may have renamed them."""

    def step(arguments: Arguments, proceed: Callable[[], Any]) -> Any:
        check(*arguments.values())
        return proceed()

    intercept(context, name, step)
    context.stored.setdefault(_CHECKS, {}).setdefault(name, []).append(check)


def call_for_adapter(context: EngineContext, name: str, arguments: Arguments) -> Any:
    """An adapter's Python code calls a macro in a context of its own, where only the checks of `before` follow it."""
    for check in context.stored.get(_CHECKS, {}).get(name, ()):
        check(*arguments.values())
    return context.call_adapter_macro(name, **arguments)


def around_hooks(
    context: EngineContext,
    hooks: str,
    *,
    first: Callable[[], None] = lambda: None,
    then: Callable[[], None] = lambda: None,
) -> None:
    """Around those of `pre_hooks` or `post_hooks` that run inside the transaction, even if there are none."""

    def step(arguments: Arguments, proceed: Callable[[], Any]) -> Any:
        given, is_inside, *_ = *arguments.values(), True
        if given is not context[hooks] or not is_inside:
            return proceed()
        first()
        sql = proceed()
        then()
        return sql

    intercept(context, "run_hooks", step)

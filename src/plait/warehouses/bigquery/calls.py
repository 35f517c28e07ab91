"""How a function becomes a method of `adapter`: empty while parsing, answered from the tape in a replay."""

from collections.abc import Callable
from copy import deepcopy
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from plait.diagnostics import warning
from plait.warehouses.context import EngineContext
from plait.warehouses.engine import Connection

Rest = ParamSpec("Rest")
Value = TypeVar("Value")
Method = Callable[Concatenate[EngineContext, Rest], Value]
Request = Callable[Concatenate[EngineContext, Any, Rest], Value]


def remote(while_parsing: Any = None, *, writes: bool = False) -> Callable[[Request[Rest, Value]], Method[Rest, Value]]:
    """For a function of `(context, connection, ...)`. A command that only reads skips one that writes."""

    def register(function: Request[Rest, Value]) -> Method[Rest, Value]:
        def call(context: EngineContext, *args: Any, **kwargs: Any) -> Any:
            connection = cast(Connection, context.session.access.connection(context))
            try:
                with connection.errors(""):
                    return function(context, connection, *args, **kwargs)
            finally:
                context.restart_clock()

        @wraps(function)
        def guarded(context: EngineContext, /, *args: Any, **kwargs: Any) -> Any:
            if context.execute and writes and context.session.read_only:
                message = f"Skipped `adapter.{function.__name__}`, as this command only reads."
                context.session.warn(warning("write-skipped", message, hint="It runs under `run` and `build`."))
            elif context.execute:
                return context.session.access.as_one_step(lambda: call(context, *args, **kwargs))
            return deepcopy(while_parsing)

        return guarded

    return register

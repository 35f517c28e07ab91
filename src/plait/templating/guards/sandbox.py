"""Jinja's sandbox, filters and undefined values, set up as dbt sets them up."""

import re
from ast import literal_eval
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache, partial
from types import BuiltinMethodType, MethodType
from typing import Any

from jinja2 import Undefined
from jinja2.runtime import new_context
from jinja2.sandbox import SandboxedEnvironment

from plait.diagnostics import error
from plait.files.padded_numbers import PaddedNumber
from plait.templating.guards import limits, table_methods

_WRAPPED = frozenset({"format", "format_map", "extend", *table_methods.REPLACED})  # Anew at each use.


class Unreachable:
    """Templates may read no attribute of such an object."""

    __slots__ = ()


class UndefinedReason(str):
    """An error's message that remembers which value it is about, so that a remedy can be found."""

    undefined: Undefined


class Missing(Undefined):
    """Prints as nothing and is false. Calling it or reading an attribute is an error."""

    __slots__ = ()

    @property
    def _undefined_message(self) -> str:
        reason = UndefinedReason(super()._undefined_message)
        reason.undefined = self
        return reason

    def __str__(self) -> str:
        observer = ON_UNDEFINED_TEXT.get()
        return observer(self) if observer else ""

    def __iter__(self) -> Iterator[str]:
        return iter([text] if (text := str(self)) else [])

    def __bool__(self) -> bool:
        report_suspicious(self)
        return False

    def __eq__(self, other: Any) -> bool:
        report_suspicious(self)
        return type(self) is type(other)

    __hash__ = Undefined.__hash__


def report_suspicious(value: object) -> bool:
    """True if the observer asks for what the template seems to mean, to see whether that changes the SQL."""
    observer = ON_SUSPICIOUS.get()
    return bool(observer and observer(value))


# Told of a suspicious condition (an undefined value, an uncalled macro, the text 'false'), a `LostSet`, or a
# dict whose keys a loop unpacks.
ON_SUSPICIOUS: ContextVar[Callable[[Any], bool | None] | None] = ContextVar("on_suspicious", default=None)

# Told of each undefined value that is turned into text, and gives that text. The compiler sets it.
ON_UNDEFINED_TEXT: ContextVar[Callable[[Missing], str] | None] = ContextVar("on_undefined_text", default=None)


class Absorbing(Missing):
    """An unknown name in a node's own text while parsing: it may exist once the node runs."""

    __slots__ = ()

    def __getattr__(self, name: str) -> "Absorbing":
        if name.startswith("__") or name == "jinja_pass_arg":
            raise AttributeError(name)
        return self

    def __getitem__(self, key: Any) -> "Absorbing":  # type: ignore[override]
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> "Absorbing":  # type: ignore[override]
        return self


class Converted(str):
    """Text marked by `as_bool` or its kin. It converts only if it turns out to be the whole value."""

    wanted: str

    def value(self) -> Any:
        if self.wanted == "text":
            return str(self)
        try:
            value = literal_eval(self)
        except (ValueError, SyntaxError, MemoryError):
            value = str(self)
        allowed = {"bool": (bool,), "number": (int, float)}.get(self.wanted)
        if allowed and type(value) not in allowed:
            raise error("template-error", f"`as_{self.wanted}` cannot turn '{self}' into a {self.wanted}.")
        return value


def _mark(wanted: str, value: Any) -> Converted:
    marked = Converted(int(value) if wanted == "number" and isinstance(value, PaddedNumber) else value)
    marked.wanted = wanted
    return marked


class Sandbox(SandboxedEnvironment):
    def __init__(self, *, absorbing: bool, native: bool) -> None:
        super().__init__(undefined=Absorbing if absorbing else Missing)
        for wanted in ("text", "bool", "number", "native"):
            self.filters[f"as_{wanted}"] = partial(_mark, wanted) if native else lambda value: value
        string = self.filters["string"]  # It returns any kind of `str` as it is.
        self.filters["string"] = lambda value: str(value) if isinstance(value, PaddedNumber) else string(value)
        self.filters["is_list"] = lambda value: isinstance(value, list)
        self._safe: set[tuple[type, str]] = set()
        context = new_context(self, None, {})
        first_arguments = {"context": context, "eval_context": context.eval_ctx, "environment": self}

        def ready(function: Any) -> Any:
            wants = getattr(function, "jinja_pass_arg", None)
            return function if wants is None else partial(function, first_arguments[wants.name])

        self.ready_filters = {name: ready(function) for name, function in self.filters.items()}
        self.ready_tests = {name: ready(function) for name, function in self.tests.items()}

    def getattr(self, obj: Any, attribute: str) -> Any:
        if (value := getattr(obj, attribute, self)) is self:
            try:
                return obj[attribute]
            except (TypeError, LookupError):
                return self.undefined(obj=obj, name=attribute)
        # Jinja's verdict depends on the type alone, and takes longer than the lookup that it guards.
        if (type(obj), attribute) in self._safe:
            return value
        if (wrapped := self.wrap_str_format(value)) is not None:
            return wrapped
        return value if self.is_safe_attribute(obj, attribute, value) else self.unsafe_undefined(obj, attribute)

    def wrap_str_format(self, value: Any) -> Callable[..., Any] | None:
        """Jinja's one hook for replacing a method, by whichever route a template reaches it."""
        if isinstance(value, MethodType | BuiltinMethodType):
            if value.__name__ == "extend" and isinstance(value.__self__, list):
                return partial(_extend, value.__self__)
            if isinstance(value.__self__, re.Pattern):
                return matching(value)
            if replacement := table_methods.REPLACED.get(value.__name__):
                return partial(replacement, value)
        return super().wrap_str_format(value)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # A partial's arguments are Plait's own objects, and a namespace leads to the session.
        is_internal = isinstance(obj, partial | Unreachable) or attr in table_methods.REFUSED
        is_safe = not is_internal and super().is_safe_attribute(obj, attr, value)
        if is_safe and attr not in _WRAPPED and not isinstance(obj, re.Pattern):
            self._safe.add((type(obj), attr))
        return is_safe


def matching(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of `re`, under the time limit."""
    from plait.templating.guards.patterns import match

    return partial(match, function)


def _extend(items: list[Any], more: Any) -> None:
    items.extend(more)
    if len(items) > limits.MAX_SIZE:
        raise limits.too_large()


@cache
def sandbox(*, absorbing: bool = False, native: bool = False) -> Sandbox:
    return Sandbox(absorbing=absorbing, native=native)

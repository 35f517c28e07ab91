"""Bind a call's arguments to a Jinja macro's parameters."""

from collections.abc import Sequence
from typing import Any

from jinja2 import nodes

from plait.diagnostics import did_you_mean
from plait.diagnostics.text import counted
from plait.templating.evaluator.expressions import Expression, expression
from plait.templating.evaluator.faults import at_tag
from plait.templating.evaluator.scope import Scope
from plait.templating.guards.sandbox import Missing
from plait.templating.source import Tag
from plait.templating.syntax.parser import syntax_of
from plait.templating.syntax.tree import NEED_A_LOADER, walk


class BadCall(TypeError):
    """The arguments do not fit. Whoever knows the macro's name and place turns this into a diagnostic."""

    def __init__(self, problem: str, hint: str = "") -> None:
        super().__init__(problem)
        self.hint = hint


_UNPARSED = NEED_A_LOADER | {"text", "else", "break", "continue", "materialization", "docs"}


class LeftOut(Missing):
    """An argument that the call did not give."""

    __slots__ = ()


class Signature:
    __slots__ = ("defaults", "is_plain", "names", "tag", "takes_caller", "takes_kwargs", "takes_varargs")

    def __init__(self, tag: Tag) -> None:
        self.tag = tag
        self.names = parameter_names(tag)
        self.defaults: dict[str, Expression] = {}
        if tag.keyword != "materialization":
            syntax = syntax_of(tag)
            defaults = [expression(syntax, default) for default in syntax.node.defaults]
            self.defaults = dict(zip(reversed(self.names), reversed(defaults), strict=False))
        self.takes_caller, self.takes_kwargs, self.takes_varargs = (
            name not in self.names and reads(tag.body or [], name) for name in ("caller", "kwargs", "varargs")
        )
        self.is_plain = not (self.takes_caller or self.takes_kwargs or self.takes_varargs)

    def bind(self, scope: Scope, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        """Put the arguments into `scope`. `kwargs` is used up."""
        names = self.names
        scope.update(zip(names, args))  # noqa: B905
        if len(args) == len(names) and self.is_plain and not kwargs:
            return
        omitted = []
        for name in names[len(args) :]:
            if name in kwargs:
                scope[name] = kwargs.pop(name)
            else:
                omitted.append(name)
        if self.takes_caller:
            scope["caller"] = kwargs.pop("caller", None) or Missing("This macro must be used in a `call` block.")
        if self.takes_kwargs:
            scope["kwargs"] = kwargs
        elif kwargs:
            name = next(iter(kwargs))
            if name in names:
                raise BadCall(f"got two values for `{name}`")
            raise BadCall(f"has no parameter `{name}`", did_you_mean(name, names))
        if self.takes_varargs:
            scope["varargs"] = tuple(args[len(names) :])
        elif len(args) > len(names):
            raise BadCall(f"takes at most {counted(len(names), 'argument')}, but got {len(args)}")
        for name in omitted:
            scope[name] = LeftOut(f"The argument `{name}` was not given.", name=name)
        for name in omitted:
            if name in self.defaults:
                try:
                    scope[name] = self.defaults[name](scope)
                except Exception as problem:
                    raise at_tag(problem, self.tag, scope) from None


def parameter_names(tag: Tag) -> list[str]:
    if tag.keyword == "materialization":
        return []
    syntax = syntax_of(tag)
    return [syntax.name(parameter.name) for parameter in syntax.node.args]


def reads(body: list[Tag], name: str) -> bool:
    """Whether the first use of a name in these tags reads it, which is how Jinja decides to supply `kwargs`."""
    if not body or name not in body[0].source.text:
        return False
    for tag in walk(body):
        if name in tag.text and tag.keyword not in _UNPARSED:
            syntax = syntax_of(tag)
            for node in [syntax.node, *syntax.node.find_all(nodes.Name)] if name in syntax.names else ():
                if isinstance(node, nodes.Name) and syntax.name(node.name) == name:
                    return node.ctx == "load"
    return False

"""A parse throws a node's text away, so a clock that is only printed there need not keep the node out of the cache.

The proof is by a tag's syntax. Whatever it does not cover, such as a macro's output, counts as a read of the clock.
"""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from jinja2 import nodes

from plait.context.context import Context
from plait.context.names.runtime_config import VOLATILE
from plait.context.session import Session
from plait.parse.configs.unrendered import is_call_of
from plait.project.names import Var
from plait.templating.evaluator.scope import NAMESPACE, Scope, Step
from plait.templating.evaluator.statements import Builder
from plait.templating.rendering import render_tags
from plait.templating.source import Source, Tag
from plait.templating.syntax.parser import Syntax, syntax_of
from plait.templating.syntax.scanner import has_jinja
from plait.templating.syntax.tree import parse, walk

_CLOCKS = frozenset({"run_started_at", "invocation_id", "modules"})
_MAY_READ_CLOCK = re.compile(r"var\s*\(|" + "|".join(_CLOCKS))
# None of these changes a value, chooses what is evaluated, or fails at one moment and not at another.
_OPERATIONS = (nodes.Const, nodes.Call, nodes.Keyword, nodes.Concat, nodes.Add, nodes.Sub, nodes.Neg, nodes.Slice)
_FILTERS = frozenset({"string", "as_text", "trim", "upper", "lower", "replace"})
_ATTRIBUTES = frozenset(
    {"datetime", "date", "timedelta", "now", "utcnow", "today", "pytz", "timezone", "utc", "UTC", "astimezone"}
    | {"strftime", "isoformat", "timestamp", "time", "year", "month", "day", "hour", "minute", "second"}
)


class _TextUnused(Builder):
    """Builds a template whose text nobody reads."""

    def __init__(self, ordinary: Builder, tags: list[Tag]) -> None:
        self._ordinary = ordinary
        self._tags = tags

    @cached_property
    def _used(self) -> set[str]:
        return set(re.findall(r"\w+", " ".join(_uses(self._tags))))

    def step(self, tag: Tag) -> Step | str:
        if tag.keyword == "text":
            return tag.text
        if tag.body and (_prints_its_body(tag) or (_names_its_body(tag) and tag.text.strip() not in self._used)):
            return super().step(tag)
        step = self._ordinary.step(tag)
        if tag.keyword != "print" or isinstance(step, str) or not _MAY_READ_CLOCK.search(tag.text):
            return step

        def run(scope: Scope, out: list[str]) -> None:
            context: Context = scope[NAMESPACE]
            was_volatile, made_before = VOLATILE in context.seen, context.keys() & _CLOCKS
            step(scope, out)
            if not was_volatile and VOLATILE in context.seen and _only_prints(tag.text, context, scope):
                context.seen.remove(VOLATILE)
                for name in _CLOCKS - made_before:  # So that the next read is noticed.
                    context.pop(name, None)

        return run


def render_unused(tags: list[Tag], context: Context) -> None:
    """For the sake of its refs and config."""
    builder, text = context.builder, tags[0].source.text if tags else ""
    if any(name in text for name in _CLOCKS) or ("var" in text and context.session.once(_has_vars_with_tags)):
        builder = _TextUnused(builder, tags)
    render_tags(builder, tags, context, absorbing=True)


def _has_vars_with_tags(session: Session) -> bool:
    project = session.project
    values = (value for package in project.packages for value in project.vars_for(package).values())
    return any(isinstance(value, str) and has_jinja(value) for value in values)


def _prints_its_body(tag: Tag) -> bool:
    """Other blocks hand their text to the template."""
    return tag.keyword in ("if", "with") or (tag.keyword == "for" and "recursive" not in tag.text)


def _names_its_body(tag: Tag) -> bool:
    return tag.keyword == "set" and tag.text.strip().isidentifier()


def _uses(tags: list[Tag]) -> Iterator[str]:
    """The code of all tags but those that only name a text, or print a name into the unused text."""
    for tag in tags:
        if _prints_its_body(tag):
            branch: Tag | None = tag
            while branch:
                yield branch.text
                yield from _uses(branch.body or [])
                branch = branch.alternative
        elif not (tag.keyword == "print" and tag.text.strip().isidentifier()):
            inner = (tag.body or []) if _names_its_body(tag) else [tag]
            yield from (each.text for each in walk(inner) if each.keyword != "text")


def _only_prints(expression: str, context: Context, local: Scope, within: tuple[str, ...] = ()) -> bool:
    if (found := _inputs(expression)) is None:
        return False
    names, read_vars = found
    for name in names:
        is_replaced = name in local or name in context.session.registry.by_name
        if is_replaced or (name == "var" and type(context["var"]) is not Var):
            return False
    values = context.session.project.vars_for(context.package)
    return all(
        name not in within and all(_only_prints(each, context, {}, (*within, name)) for each in _expressions(value))
        for name in read_vars
        if isinstance(value := values.get(name), str)
    )


@lru_cache(maxsize=256)
def _expressions(template: str) -> list[str]:
    """A statement is given as an expression that proves nothing."""
    return [tag.text if tag.keyword == "print" else "[]" for tag in parse(Source(template)) if tag.keyword != "text"]


@lru_cache(maxsize=256)
def _inputs(expression: str) -> tuple[set[str], set[str]] | None:
    """The names and the vars that an expression reads. None if it may do more than make a value of them."""
    syntax = syntax_of(Tag("print", expression, 0, 0, Source(expression)))
    names: set[str] = set()
    read_vars: set[str] = set()
    pending = [syntax.node]
    while pending:
        node = pending.pop()
        if is_call_of("var", syntax, node):
            if not node.args or not isinstance(node.args[0], nodes.Const):
                return None
            names.add("var")
            read_vars.add(syntax.constant(node.args[0]))
            pending += node.iter_child_nodes(exclude=("node",))
            continue
        if isinstance(node, nodes.Name) and syntax.name(node.name) in _CLOCKS:
            names.add(syntax.name(node.name))
        elif not _is_harmless(syntax, node):
            return None
        pending += node.iter_child_nodes()
    return names, read_vars


def _is_harmless(syntax: Syntax, node: nodes.Node) -> bool:
    if isinstance(node, nodes.Getattr):
        return syntax.name(node.attr) in _ATTRIBUTES
    if isinstance(node, nodes.Filter):
        return syntax.name(node.name) in _FILTERS
    return isinstance(node.arg, nodes.Slice) if isinstance(node, nodes.Getitem) else isinstance(node, _OPERATIONS)

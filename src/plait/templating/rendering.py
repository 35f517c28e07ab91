"""Render a template to text, or evaluate it to a value."""

import re
import sys
from typing import Any

from jinja2 import nodes
from jinja2.compiler import has_safe_repr

from plait.diagnostics import PlaitError, add_place, error
from plait.templating.evaluator.expressions import Expression, expression, join
from plait.templating.evaluator.faults import Return
from plait.templating.evaluator.scope import NAMESPACE, SANDBOX, Scope, Step
from plait.templating.evaluator.statements import Builder, guarded
from plait.templating.guards import limits
from plait.templating.guards.sandbox import Converted, Missing, sandbox
from plait.templating.namespace import Namespace
from plait.templating.source import Source, Tag
from plait.templating.syntax.parser import syntax_of
from plait.templating.syntax.scanner import STRING
from plait.templating.syntax.tree import parse


def render(source: Source, namespace: Namespace, *, absorbing: bool = False) -> str:
    """With `absorbing`, an unknown name in this text, though not in the macros it calls, raises no error."""
    return render_tags(namespace.builder, parse(source), namespace, absorbing=absorbing)


def render_tags(builder: Builder, tags: list[Tag], namespace: Namespace, *, absorbing: bool = False) -> str:
    text: str = _run(builder, tags, _scope(namespace, absorbing=absorbing))
    return text


def render_returning(source: Source, namespace: Namespace) -> Any:
    """For text that stands for a macro's body, and so may `return`."""
    return _run(namespace.builder, parse(source), _scope(namespace), may_return=True)


def render_native(source: Source, namespace: Namespace, *, absorbing: bool = False) -> Any:
    """For a YAML value, which is whatever its one expression gives."""
    return _run(_NATIVE, parse(source), _scope(namespace, absorbing=absorbing, native=True))


def evaluate(source: Source, namespace: Namespace, scope: Scope | None = None) -> Any:
    """A lone `{{ }}` gives its value, and any other template its text. `set` tags leave their names in `scope`."""
    scope = {} if scope is None else scope
    scope |= _scope(namespace)
    tags = parse(source)
    written = [tag for tag in tags if tag.keyword != "text" or tag.text.strip()]
    try:
        if len(written) != 1 or written[0].keyword != "print":
            return _run(namespace.builder, tags, scope)
        syntax = syntax_of(written[0])
        value_in = expression(syntax, syntax.node)
        return guarded(lambda scope: _defined(value_in(scope)), written[0])(scope)
    except Return:
        raise _stray_return(source) from None


def as_template(text: str) -> str:
    """People write an expression with or without its braces. What has a tag outside its strings is a template."""
    is_template = re.search(r"\{[{%#]", re.sub(STRING, "", text)) or re.match(r"(?i)\s*(select|with)\s", text)
    return text if is_template else f"{{{{ {text.strip()} }}}}"


def _scope(namespace: Namespace, *, absorbing: bool = False, native: bool = False) -> Scope:
    if sys.getrecursionlimit() < limits.PYTHON_FRAMES:
        sys.setrecursionlimit(limits.PYTHON_FRAMES)
    return {NAMESPACE: namespace, SANDBOX: sandbox(absorbing=absorbing, native=native)}


def _run(builder: Builder, tags: list[Tag], scope: Scope, *, may_return: bool = False) -> Any:
    out: list[Any] = []
    try:
        builder.block(tags)(scope, out)
    except Return as returned:
        if may_return:
            return returned.value
        if scope[NAMESPACE].calls:
            raise
        raise _stray_return(tags[0].source) from None
    try:
        if builder is _NATIVE and len(out) == 1:
            return out[0].value() if isinstance(out[0], Converted) else out[0]
        return builder.finish(out)
    except PlaitError as fault:
        raise add_place(fault, tags[0].source.place()) from None


def _stray_return(source: Source) -> PlaitError:
    return error("template-error", "`return` can only be used inside a macro.", source.place())


def _defined(value: Any) -> Any:
    if isinstance(value, Missing):
        value._fail_with_undefined_error()
    return value


class _NativeBuilder(Builder):
    def finish(self, out: list[Any]) -> str:
        return join([str(piece) for piece in out])

    def output(self, tag: Tag, evaluate: Expression) -> Step:
        evaluate = guarded(evaluate, tag)
        node = syntax_of(tag).node
        if isinstance(node, nodes.Name) or node.find(nodes.Name):
            return lambda scope, out: out.append(evaluate(scope))
        # Jinja folds an expression without names into the template's text: `{{ 1 + 1 }}` is '2'.
        return lambda scope, out: out.append(str(value) if has_safe_repr(value := evaluate(scope)) else value)


_NATIVE = _NativeBuilder()

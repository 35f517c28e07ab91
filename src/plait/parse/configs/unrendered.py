"""A template's `config()` arguments as they are written, in dbt's spelling, which `state:modified` compares."""

from functools import lru_cache
from itertools import chain
from typing import Any, TypeGuard

from jinja2 import nodes

from plait.templating.source import Tag
from plait.templating.syntax.parser import Syntax, syntax_of
from plait.templating.syntax.tree import NEED_A_LOADER, walk

_COMPARISONS = {"eq": "==", "ne": "!=", "gt": ">", "gteq": ">=", "lt": "<", "lteq": "<=", "in": "in", "notin": "not in"}


def unrendered_config(tags: list[Tag], is_model: bool) -> dict[str, str]:
    """Only the first call counts, as in dbt. Empty where dbt keeps the values themselves."""
    if is_model and all(tag.keyword == "text" or _is_literal_call(tag) for tag in tags):
        return {}
    for tag in walk(tags):
        if tag.keyword not in ("text", *NEED_A_LOADER) and "config" in tag.text:
            written = _first_call(syntax_of(tag))
            if written is not None:
                return written
    return {}


@lru_cache(maxsize=1024)
def _first_call(syntax: Syntax) -> dict[str, str] | None:
    for call in chain([syntax.node], syntax.node.find_all(nodes.Call)):
        if is_call_of("config", syntax, call):
            return {syntax.name(keyword.key): _argument(syntax, keyword.value) for keyword in call.kwargs}
    return None


def _is_literal_call(tag: Tag) -> bool:
    """What dbt reads without rendering it."""
    if tag.keyword != "print":
        return False
    syntax = syntax_of(tag)
    name = syntax.names[0] if syntax.names else ""
    if name not in ("ref", "source", "config") or "_hook" in tag.text:
        return False
    has_literal_args, has_literal_kwargs = _literal_arguments(syntax.node)
    return has_literal_args and (has_literal_kwargs or name == "ref")


@lru_cache(maxsize=1024)
def _literal_arguments(shape: nodes.Node) -> tuple[bool, bool]:
    if not isinstance(shape, nodes.Call):
        return False, False
    return all(map(_is_literal, shape.args)), all(map(_is_literal, shape.kwargs))


def _is_literal(node: Any) -> bool:
    if isinstance(node, nodes.Const):
        return isinstance(node.value, str | bool)
    containers = nodes.List | nodes.Dict | nodes.Pair | nodes.Keyword
    return isinstance(node, containers) and all(map(_is_literal, node.iter_child_nodes()))


def overlaid(rendered: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
    """A property file's config as written, over its rendered form. dbt joins the two lists where both have one."""
    result = dict(rendered)
    for key, value in written.items():
        under = result.get(key)
        if isinstance(value, dict) and isinstance(under, dict):
            value = overlaid(under, value)
        result[key] = value + under if isinstance(value, list) and isinstance(under, list) else value
    return result


def is_call_of(name: str, syntax: Syntax, node: nodes.Node) -> TypeGuard[nodes.Call]:
    return isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name) and syntax.name(node.node.name) == name


def _argument(syntax: Syntax, node: Any) -> str:
    is_text = isinstance(node, nodes.Const) and isinstance(node.value, str)
    return str(syntax.constant(node)) if is_text else _spell(syntax, node)


def _spell(syntax: Syntax, node: Any) -> str:
    def each(items: list[Any], separator: str = ", ") -> str:
        return separator.join([_spell(syntax, item) for item in items])

    match node:
        case nodes.Const():
            return repr(syntax.constant(node))
        case nodes.Name():
            return syntax.name(node.name)
        case nodes.List():
            return f"[{each(node.items)}]"
        case nodes.Tuple():
            return f"({each(node.items)}{',' * (len(node.items) == 1)})"
        case nodes.Dict():
            return f"{{{each(node.items)}}}"
        case nodes.Pair():
            return each([node.key, node.value], ": ")
        case nodes.Keyword():
            return f"{syntax.name(node.key)}={_spell(syntax, node.value)}"
        case nodes.Call() if not (node.dyn_args or node.dyn_kwargs):
            return f"{_spell(syntax, node.node)}({each([*node.args, *node.kwargs])})"
        case nodes.Getattr():
            return f"{_spell(syntax, node.node)}.{syntax.name(node.attr)}"
        case nodes.Getitem():
            return f"{_spell(syntax, node.node)}[{_spell(syntax, node.arg)}]"
        case nodes.Concat():
            return each(node.nodes, " ~ ")
        case nodes.Compare():
            return each([node.expr, *node.ops], " ")
        case nodes.Operand():
            return f"{_COMPARISONS[node.op]} {_spell(syntax, node.expr)}"
        case nodes.Not() | nodes.Neg():
            return ("-" if isinstance(node, nodes.Neg) else "not ") + _spell(syntax, node.node)
        case nodes.And() | nodes.Or():
            return each([node.left, node.right], f" {node.operator} ")
    return _as_jinja_shows_it(syntax, node)


def _as_jinja_shows_it(syntax: Syntax, value: Any, field: str = "") -> str:
    """The `repr` of the real tree, which is what dbt falls back on."""
    if isinstance(value, nodes.Const):
        return f"Const(value={syntax.constant(value)!r})"
    if isinstance(value, nodes.Node):
        fields = [f"{name}={_as_jinja_shows_it(syntax, item, name)}" for name, item in value.iter_fields()]
        return f"{type(value).__name__}({', '.join(fields)})"
    if isinstance(value, list):
        return f"[{', '.join([_as_jinja_shows_it(syntax, item) for item in value])}]"
    return repr(syntax.name(value) if field in ("name", "attr", "key") else value)

"""The expressions and lists in a query that would be worth a macro or a var, if other models had them too."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Literal

from msgspec import Struct
from sqlglot import exp

from plait.analysis.facts import Fragment, Span, digest

# An expression's weight is the number of its operators, calls and literals.
LIGHTEST = 3
HEAVIEST = 400
SHORTEST_LIST = 2
LONGEST_PATTERN = 500
_COMMON_LITERALS = frozenset({"0", "1", ""})
_WEIGHTLESS = (exp.Paren, exp.Identifier, exp.Cast, exp.If, exp.Ordered, exp.Order, exp.Var, exp.And)
_CANDIDATES = (exp.Func, exp.Binary, exp.Window)
_NO_CANDIDATES = (exp.If, exp.And, exp.Cast)
_FORMLESS = (exp.Query, exp.Table, exp.Alias)
_LISTS = (exp.In, exp.Array)
_HOLD_NONE = frozenset({exp.Column, exp.Identifier, exp.Literal, exp.TableAlias})


class _Form(Struct, gc=False):
    """An expression with its columns left out."""

    pattern: str
    columns: tuple[str, ...]
    weight: int
    start: int
    end: int
    telling: bool = False  # Whether it has a literal that marks a rule of the business.
    inner: tuple[int, ...] = ()  # The outermost fragments within it.


class _Role(Struct):
    """What a kind of node counts for."""

    weight: int
    has_form: bool
    is_candidate: bool
    is_list: bool


@cache
def _role(kind: type) -> _Role:
    is_candidate = issubclass(kind, _CANDIDATES) and not issubclass(kind, _NO_CANDIDATES)
    weight = 0 if issubclass(kind, _WEIGHTLESS) else 1
    return _Role(weight, not issubclass(kind, _FORMLESS), is_candidate, issubclass(kind, _LISTS))


def find_fragments(tree: exp.Expr, sql: str, template: str, to_sql: Callable[[exp.Expr], str]) -> list[Fragment]:
    fragments: list[Fragment] = []
    subjects: list[exp.Expr | str] = []
    forms: dict[int, _Form] = {}

    def keep(form: _Form, words: Iterable[str], shown: exp.Expr | str) -> None:
        # What a macro or a var wrote is not in the template, and is already said only once.
        offset = template.find(sql[form.start : form.end]) if form.start < form.end else -1
        if offset >= 0:
            for position in form.inner:
                fragments[position].within = len(fragments)
            form.inner = (len(fragments),)
            kind: Literal["expression", "list"] = "list" if isinstance(shown, str) else "expression"
            fragments.append(Fragment(digest(*words), kind, form.weight, "", offset, -1))
            subjects.append(shown)

    for node in _children_first(_outermost(tree), forms, len(sql)):
        kind: type = type(node)
        role = _role(kind)
        if not role.has_form or (form := _form(node, role.weight, forms, len(sql))) is None:
            continue
        forms[id(node)] = form
        values = node.expressions if role.is_list else ()
        if len(values) >= SHORTEST_LIST and all(isinstance(value, exp.Literal) for value in values):
            items = [forms[id(value)] for value in values]
            texts = [sql[item.start : item.end] for item in items]
            keep(_Form("", (), len(items), items[0].start, items[-1].end), sorted(texts), f"({', '.join(texts)})")
        elif role.is_candidate and LIGHTEST <= form.weight <= HEAVIEST and form.columns:
            # With a telling literal it is the same rule on any column, and a macro would take that as an argument.
            names = map(str, map(form.columns.index, form.columns)) if form.telling else form.columns
            keep(form, (form.pattern, *names), node)
    for fragment, subject in zip(fragments, subjects, strict=True):  # Last, because `to_sql` may alter the tree.
        fragment.text = subject if isinstance(subject, str) else to_sql(subject)
    return fragments


def _outermost(tree: exp.Expr) -> list[exp.Expr]:
    """The candidates and lists that lie in no other. Nothing outside them needs a form."""
    found, pending = [], [tree]
    while pending:
        kind: type = type(node := pending.pop())
        if (role := _role(kind)).is_candidate or role.is_list:
            found.append(node)
        elif kind not in _HOLD_NONE:
            pending += node.iter_expressions(reverse=True)
    return found


def _children_first(roots: list[exp.Expr], forms: dict[int, _Form], length: int) -> list[exp.Expr]:
    """All nodes but columns and literals, whose forms it adds."""
    found, pending = list[exp.Expr](), roots[::-1]
    while pending:
        kind = type(node := pending.pop())
        if type(node) is exp.Column or type(node) is exp.Pseudocolumn:
            parts = node.parts or [node]
            start, end = _span(parts[0], length)[0], _span(parts[-1], length)[1]
            forms[id(node)] = _Form("?", (node.name.lower(),), 0, start, end)
        elif kind is exp.Literal:
            (start, end), text = _span(node, length), node.name
            forms[id(node)] = _Form(f"{node.is_string}{text!r}", (), 1, start, end, text not in _COMMON_LITERALS)
        elif kind is not exp.TableAlias:
            found.append(node)
            pending += node.iter_expressions(reverse=True)
    return found[::-1]


def _span(node: exp.Expr, length: int) -> Span:
    """For a node that has no place, one that any other widens."""
    end = node.meta_get("end")
    return (length, 0) if end is None else (node.meta_get("start"), end + 1)


def _form(node: exp.Expr, weight: int, forms: dict[int, _Form], length: int) -> _Form | None:
    """None for anything that holds a query."""
    form = _Form("", (), weight, *_span(node, length))
    words = [node.key]
    for name, argument in node.args.items():
        if argument is None:
            continue
        for each in argument if type(argument) is list else (argument,):
            if (child := forms.get(id(each))) is None:
                if isinstance(each, exp.Expr):
                    return None
                words += name, str(each).lower()
                continue
            words += name, child.pattern
            form.columns += child.columns
            form.inner += child.inner
            form.weight += child.weight
            form.telling |= child.telling
            if child.start < form.start:
                form.start = child.start
            if child.end > form.end:
                form.end = child.end
            if form.weight > HEAVIEST * 25:
                return None
    if isinstance(node, exp.DataType):
        form.weight, form.telling = 0, False
    form.pattern = words[-1] if type(node) is exp.Paren else f"({' '.join(words)})"
    if len(form.pattern) > LONGEST_PATTERN:
        form.pattern = digest(form.pattern)
    return form

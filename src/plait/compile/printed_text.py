"""Text that reaches the SQL by mistake: `{{ }}` inside a string, or Python's description of an object."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jinja2 import nodes

from plait.compile.refusals import collection_remedy
from plait.compile.replay import replay
from plait.compile.slips import Action, is_own
from plait.context.context import Context
from plait.context.places import source_of
from plait.diagnostics import Diagnostic
from plait.templating.source import Source
from plait.templating.syntax.parser import syntax_of
from plait.templating.syntax.scanner import scan
from plait.templating.tracing import Braced, Origin, Tracer, Written, with_offsets
from plait.warehouses.statements import tokens

BRACES = "nested-braces"
_MARK = "\U000f8000"
_NESTED = re.compile(r"\{\{-?\s*([^\W\d]\w*).*?\}\}", re.DOTALL)
# `ref` and its kin are left out: a macro that writes dbt code means them as text.
_VALUES = frozenset({"this", "target", "var", "env_var", "run_started_at", "invocation_id"})
_DESCRIPTION = re.compile(r"<\w")


def check_braces(context: Context, action: Action, answers: list[Any], sql: str) -> None:
    if context.session.allows(BRACES) or not any(each in sql for each in _candidates(context)):
        return
    tracer = Tracer()
    if replay(context, action, answers, tracer) is None:
        return
    for braced in tracer.braced.values():
        # Hooks and the arguments of generic tests have no file of their own, and may be rendered again.
        if braced.tag.source.locate is None and is_own(context, braced.tag):
            for nested in _nested(braced):
                if _is_printed(nested, sql, tracer.find(sql), context):
                    context.session.stop(_braces(braced, nested))


def check_objects(context: Context, action: Action, answers: list[Any], sql: str) -> None:
    """Between quotes, Python's description of an object is valid SQL. A view over a list fails only when it is read."""
    tracer = Tracer()
    text = replay(context, action, answers, tracer)
    if not (written := text and tracer.find(text)):
        return
    words = list(tokens(written.text, context.session.dialect))
    starts = [word.start() for word in words]
    for start, piece in with_offsets(written.pieces, 0):
        at = bisect_right(starts, start) - 1
        if piece.value is None or at < 0 or words[at].end() <= start or not is_own(context, piece.tag):
            continue
        if isinstance(piece.value, list) and [word[0].lower() for word in words[at - 2 : at]] == ["in", "("]:
            message, hint = "`in` would compare with this list as a whole.", collection_remedy(piece)
        elif _DESCRIPTION.match(piece.text):
            message, hint = f"This prints a Python object into the SQL: {piece.text}.", _object_remedy(piece.value)
        else:
            continue
        if origin := piece.origin():
            context.session.stop(Diagnostic("printed-object", message, origin.place, hint, origin.stack))


def _object_remedy(value: object) -> str:
    if callable(value):
        return "To call it, add brackets."
    return "End it with `| join(', ')`." if isinstance(value, Iterator) else "Pick one value, as in `rows[0][0]`."


def _candidates(context: Context) -> Iterator[str]:
    """A look at the text alone, to spare a replay for packages that store templates as data."""
    registry, node = context.session.registry, context.node
    if node is not None and node.language == "sql":
        yield from _written_inside_tags(source_of(context.session.project, node).text)
    for macro in registry.packages.get(registry.root, {}).values():
        yield from _written_inside_tags(macro.definition.macro_sql)


@lru_cache(maxsize=4096)
def _written_inside_tags(template: str) -> list[str]:
    inside = [tag.text for tag in scan(Source(template)) if tag.keyword != "text" and "{{" in tag.text]
    return [found[0].replace("\\", "") for text in inside for found in _NESTED.finditer(text)]


def _nested(braced: Braced) -> Iterator[str]:
    syntax = syntax_of(braced.tag)
    if isinstance(syntax.node, nodes.Const):  # `{{ '{{ x }}' }}` is how Jinja spells literal braces.
        return
    for string in syntax.strings:
        for found in _NESTED.finditer(string):
            if found[1] in braced.local_names or found[1] in _VALUES:
                yield found[0]


def _is_printed(nested: str, sql: str, written: Written | None, context: Context) -> bool:
    if written:  # The same text in a `raw` block is meant.
        sql = "".join(piece.text.replace("{{", "") if piece.is_literal else piece.text for piece in written.pieces)
    return any(_MARK in token[0] for token in tokens(sql.replace(nested, _MARK), context.session.dialect))


def _braces(braced: Braced, nested: str) -> Diagnostic:
    tag, inside = braced.tag, nested.strip("{}- \n")
    at = tag.source.text.find(nested, tag.start, tag.end)
    first = tag.place() if at < 0 else tag.source.place(at, len(nested))
    origin = Origin.of([first, *(call.tag.place() for call in braced.call.chain() if call.tag)])
    message = f"`{nested}` is inside a string, so it is not rendered, and reaches the SQL as it stands."
    hint = f"Write `{inside}` without quotes or braces, and join it to other text with `~`."
    return Diagnostic(BRACES, message, origin.place if origin else None, hint, origin.stack if origin else ())

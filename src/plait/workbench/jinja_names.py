"""The models, sources, macros, vars and docs blocks that a template names. It may be half written."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from plait.templating.syntax.scanner import STRING

Kind = Literal["ref", "source", "table", "macro", "dispatch", "test", "var", "doc"]

# A tag that is not closed yet ends with its line.
_TAG = re.compile(
    rf"""\{{\#.*?(?:\#\}}|\Z)|\{{%[-+]?\s*raw\b.*?endraw\s*[-+]?%\}}
    |(?P<code>\{{[{{%](?:(?:{STRING}|(?!\{{[{{%]|%\}}|\}}\}}(?!\}}))[^'"])*+(?:%\}}|\}}\}})|[^\n]*))""",
    re.DOTALL | re.VERBOSE,
)
_TOKEN = re.compile(rf"""{STRING}|['"][\w.]*|\w+|[=!<>]=|\S""", re.DOTALL)
# What each argument names, by how many are given by position.
_ARGUMENTS: dict[str, dict[int, tuple[Kind | None, ...]]] = {
    "ref": {1: ("ref",), 2: (None, "ref")},
    "doc": {1: ("doc",), 2: (None, "doc")},
    "source": {1: ("source",), 2: ("source", "table")},
    "var": {1: ("var",), 2: ("var", None)},
    "has_var": {1: ("var",)},
    "dispatch": {1: ("dispatch",), 2: ("dispatch", None)},
}
_DEFINITIONS: dict[str, Kind] = {"macro": "macro", "test": "test", "docs": "doc", "snapshot": "ref"}


class Name(Struct, frozen=True):
    kind: Kind
    text: str  # Empty where the template computes it.
    start: int
    end: int
    owner: str = ""  # A package or, for a table, its source.
    version: str | None = None
    defines: bool = False


class Call(Struct):
    owner: str
    name: re.Match[str]
    arguments: list[list[re.Match[str]]]  # The tokens of each, without those inside brackets.
    opening: int
    closing: int  # Where the text ends, if it is not closed.

    def by_keyword(self) -> dict[str, list[re.Match[str]]]:
        return {each[0][0]: each[2:] for each in self.arguments if _is_keyword(each)}


def tags(text: str) -> Iterator[tuple[int, int]]:
    """Where the tags are that hold code."""
    return (found.span() for found in _TAG.finditer(text) if found["code"])


def tag_at(text: str, offset: int) -> tuple[int, int] | None:
    for start, end in tags(text):
        if start + 2 <= offset < end + (text[end - 1] != "}"):
            return start, end
    return None


def without_jinja(text: str) -> str:
    """Blanks stand for tags and their comments, so that offsets stay as they are."""
    return _TAG.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


def strings(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text, start, end) if token[0][0] in "'\"")


def calls(text: str, start: int, end: int) -> list[Call]:
    """Outermost first."""
    found: list[Call] = []
    opened: list[Call | None] = []  # None for any other bracket.
    tokens = list(_TOKEN.finditer(text, start + 2 * text.startswith(("{{", "{%"), start), end))
    for at, token in enumerate(tokens):
        word, current = token[0], opened[-1] if opened else None
        if word in ")]}":
            if opened and opened.pop() and current:
                current.closing = token.start()
        elif word == "," and current:
            current.arguments.append([])
        elif current:
            current.arguments[-1].append(token)
        if word in "([{":
            before = ["", "", "", *(each[0] for each in tokens[max(0, at - 3) : at])]
            is_call = word == "(" and before[-1].isidentifier() and before[-2] not in ("|", "is")
            owner = before[-3] if before[-2] == "." else ""
            opened.append(Call(owner, tokens[at - 1], [[]], token.end(), end) if is_call else None)
            found += filter(None, opened[-1:])
    return found


def names_in_template(text: str, start: int = 0, end: int | None = None) -> Iterator[Name]:
    for first, last in tags(text[start:end]):
        first, last = first + start, last + start
        head = re.compile(r"\{%[-+]?\s*(\w+)\s+(\w+)").match(text, first)
        defined = head.start(2) if head and head[1] in _DEFINITIONS else None
        if head and defined:
            yield Name(_DEFINITIONS[head[1]], head[2], *head.span(2), defines=True)
        yield from (name for name in names_in_code(text, first, last) if name.start != defined)


def names_in_code(text: str, start: int, end: int) -> Iterator[Name]:
    for call in calls(text, start, end):
        if call.name[0] in _ARGUMENTS and call.owner in ("", "builtins", "adapter", "var", "dbt"):
            yield from _arguments(call)
        else:
            yield Name("macro", call.name[0], *call.name.span(), call.owner)
    for string in strings(text, start, end):  # A hook is a template in a string.
        if "{{" in string[0] or "{%" in string[0]:
            yield from names_in_template(text, string.start() + 1, string.end() - 1)


def _arguments(call: Call) -> Iterator[Name]:
    given, keywords = [each for each in call.arguments if each and not _is_keyword(each)], call.by_keyword()
    version = "".join(token[0].strip("'\"") for token in keywords.get("v") or keywords.get("version") or ()) or None
    for at, kind in enumerate(_ARGUMENTS[call.name[0]].get(len(given), ())):
        others = [*given[:at], *given[at + 1 :], keywords.get("macro_namespace", [])]
        owner = "" if kind in ("var", "source") else _literal(others[0]) or ""
        if kind and (text := _literal(given[at])) is not None:
            start = given[at][0].start() + 1
            yield Name(kind, text, start, start + len(text), owner, version)
        elif kind:
            yield Name(kind, "", given[at][0].start(), given[at][-1].end())


def _literal(tokens: list[re.Match[str]]) -> str | None:
    if not tokens or tokens[0][0][0] not in "'\"":
        return None
    word = tokens[0][0]
    is_closed = len(word) > 1 and word[-1] == word[0]
    return None if is_closed and len(tokens) > 1 else word[1 : len(word) - is_closed]


def _is_keyword(tokens: list[re.Match[str]]) -> bool:
    return len(tokens) > 1 and tokens[1][0] == "="

"""Whether SQL is wrong, or only more than sqlglot reads. Its refusal counts only with evidence of a typo."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from plait.analysis.facts import Finding
from plait.diagnostics import near_matches
from plait.warehouses.name_rules import NameRules

Words = list[re.Match[str]]
_CLOSERS = {"(": ")", "[": "]"}
_WANT_A_VALUE = frozenset({"where", "and", "or", "on", "by", "from", "join", "having", "when", "then", "else", "as"})
_WANT_A_VALUE |= {"=", "+", "-", "/", "union"}
_START_NO_VALUE = frozenset({"", ")", ",", ";", "where", "and", "or", "from", "having", "then", "when", "union"})
_KEYWORDS = frozenset(
    {"select", "from", "where", "group", "order", "having", "join", "left", "inner", "union", "with", "case", "when"}
    | {"then", "else", "distinct", "limit", "between", "partition", "over"}
)
WORDS_SUSPECTED = 4  # A parser stops at most this far past a typo.


def _finding(message: str, word: re.Match[str], hint: str = "") -> Finding:
    return Finding("sql-syntax", message, word.start(), word.end(), hint)


def word_at(words: Words, offset: int) -> int:
    return next((index for index, word in enumerate(words) if word.end() > offset), len(words) - 1)


def stray_comma(words: Words, rules: NameRules) -> Finding | None:
    """sqlglot overlooks these."""
    for word, following in pairwise(words):
        if following[0] == "," and word[0].lower() in (",", "(", "select"):
            return _finding("Nothing comes before this comma.", following)
        if word[0] == "," and not rules.trailing_commas and following[0].lower() in ("from", ")", "where", "select"):
            hint = "In a loop, write `{% if not loop.last %},{% endif %}`."
            return _finding(f"Nothing comes between this comma and `{following[0]}`.", word, hint)
    return None


def typo(sql: str, words: Words, offset: int, parses: Callable[[str], bool]) -> Finding | None:
    """A plain mistake that explains why the parser stopped at `offset`."""
    if found := _unbalanced(words):
        return found
    cases, ends = ([word for word in words if word[0].lower() == keyword] for keyword in ("case", "end"))
    if len(cases) > len(ends) and (open_cases := [word for word in cases if word.start() <= offset]):
        return _finding("A `case` here has no `end`.", open_cases[-1])
    stop = word_at(words, offset)
    suspects = range(max(0, stop - WORDS_SUSPECTED), stop + 1)
    for index in suspects:
        word, following = words[index], words[index + 1][0] if index + 1 < len(words) else ""
        is_field = index and words[index - 1][0] in ".:"
        if word[0].lower() in _WANT_A_VALUE and following.lower() in _START_NO_VALUE and not is_field:
            return _finding(f"Something is missing after `{word[0]}`.", word)
    for index in (*reversed(suspects), 0):
        for repaired, finding in _repairs(sql, words, index):
            if parses(repaired):
                return finding
    return None


def _repairs(sql: str, words: Words, index: int) -> Iterator[tuple[str, Finding]]:
    word = words[index]
    before, after = sql[: word.start()], sql[word.end() :]
    if word[0].lower() not in _KEYWORDS:
        for keyword in near_matches(word[0], _KEYWORDS, cutoff=0.75):
            yield before + keyword + after, _finding(f"`{word[0]}` is no keyword.", word, f"Did you mean `{keyword}`?")
    if word[0] == ",":
        yield before + after, _finding("This comma does not belong here.", word)
    if index and "\n" in sql[words[index - 1].end() : word.start()]:
        yield f"{before},{word[0]}{after}", _finding("A comma is missing after this.", words[index - 1])


def _unbalanced(words: Words) -> Finding | None:
    opened: Words = []
    for word in words:
        if word[0] in ("'", '"'):
            return _finding("This quote is never closed.", word)
        if word[0] in _CLOSERS:
            opened.append(word)
        elif word[0] in _CLOSERS.values() and (not opened or _CLOSERS[opened.pop()[0]] != word[0]):
            return _finding("This bracket closes nothing.", word)
    return _finding("This bracket is never closed.", opened[-1]) if opened else None

"""Put a subquery in place of each of the project's relations that a query names.

This goes by tokens and not by sqlglot's tree, so that the engine can judge SQL that sqlglot does not read.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct

from plait.manifest.nodes import Node
from plait.warehouses.engine import Dialect
from plait.warehouses.statements import tokens

_BEFORE_TABLE = frozenset({"from", "join", "pivot", "unpivot", "pivot_wider", "pivot_longer"})
_BEFORE_FIXED = frozenset({"only", "table", ":"})
_AFTER_FROM = frozenset({"select", "where", "group", "having", "qualify", "window", "order", "limit", "with"})
_STRUCTURE = _BEFORE_TABLE | _AFTER_FROM | {"(", ")", ","}
_NO_ALIAS = _AFTER_FROM | {"join", "inner", "left", "right", "full", "cross", "natural", "semi", "anti", "asof"}
_NO_ALIAS |= {"positional", "lateral", "on", "using", "union", "except", "intersect", "minus", "offset", "fetch"}
_NO_ALIAS |= {"pivot", "unpivot", "cluster", "distribute", "sort", "match_recognize", "match_condition"}
# Time travel, sampling and the like, which only a real table allows.
_NEEDS_TABLE = frozenset({"at", "before", "changes", "connect", "for", "sample", "start", "timestamp", "version"})
_NAME = re.compile(r'[^\W\d]|["`]')


class Mention(Struct, gc=False):
    node: Node
    start: int
    end: int
    identifier: str  # The last part of the name, as written.
    # With or without an alias; before a column's name; or where no subquery can stand.
    role: Literal["aliased", "table", "qualifier", "fixed"]


class Scanned(Struct):
    mentions: list[Mention]
    words: set[str]  # Every token, in lower case and without quotes.
    semicolon: int | None  # The offset of the first.
    reads_others: bool  # Whether it names a table that is neither a CTE nor the project's.


def scan(sql: str, dialect: Dialect, node_named: Callable[[tuple[str, ...]], Node | None]) -> Scanned:
    found = list(tokens(sql, dialect))
    words = [token[0].lower() for token in found] + [""]
    semicolon = found[words.index(";")].start() if ";" in words else None
    mentions, others = [], set()
    for at, wants_table in _names(words):
        if mention := _mention(found, words, at, wants_table, node_named):
            mentions.append(mention)
        elif wants_table and words[at] not in ("(", "select", "with", "values", "lateral", "unnest"):
            others.add(words[at])
    ctes = {words[at - 1] for at, word in enumerate(words) if word == "as" and words[at + 1] == "("} if others else ()
    return Scanned(mentions, {word.strip('"`') for word in set(words)}, semicolon, not others.issubset(ctes))


def _names(words: list[str]) -> Iterator[tuple[int, bool]]:
    """Where a relation's name may start, and whether a table belongs there."""
    in_from, wants_table = [False], False  # The first is a stack, with an entry for each open bracket.
    for at, word in enumerate(words[:-1]):
        is_dotted = words[at + 1] == "."
        if not (wants_table or is_dotted or word in _STRUCTURE or word[0] == "`") or words[at - 1] == ".":
            continue
        is_path = is_dotted and ("." in words[at + 3 : at + 4] or words[at - 1] in _BEFORE_FIXED)
        if wants_table or is_path or word[0] == "`":
            yield at, wants_table
        if word not in _STRUCTURE:
            wants_table = False
            continue
        if word == "(":
            in_from.append(wants_table)
        elif word == ")" and len(in_from) > 1:
            in_from.pop()
        elif word in _BEFORE_TABLE and words[at - 2 : at] not in (["is", "distinct"], ["not", "distinct"]):
            in_from[-1] = wants_table = True
            continue
        elif word in _AFTER_FROM:
            in_from[-1] = False
        wants_table = in_from[-1] and word in "(,"


def _mention(
    found: list[re.Match[str]],
    words: list[str],
    first: int,
    wants_table: bool,
    node_named: Callable[[tuple[str, ...]], Node | None],
) -> Mention | None:
    parts: tuple[str, ...] = ()
    last = first
    while len(parts) < 3 and _NAME.match(words[last]):
        parts += tuple(words[last].strip("`").split(".")) if words[last][0] == "`" else (words[last],)
        following = words[last + 1]
        is_end = following != "."
        # Outside `from`, two parts are a table and its column, and one part before a column stays as it is.
        may_be_table = is_end if wants_table else len(parts) > (2 if is_end else 1)
        if (may_be_table or (is_end and words[first - 1] in _BEFORE_FIXED)) and (node := node_named(parts)):
            written = found[last][0]
            identifier = "`" + written.rpartition(".")[2].lstrip("`") if written[0] == "`" else written
            mention = Mention(node, found[first].start(), found[last].end(), identifier, "table")
            if not is_end:
                mention.role = "qualifier"
            elif not wants_table or following in _NEEDS_TABLE or following == "tablesample":
                mention.role = "fixed"
            elif following not in _NO_ALIAS and _NAME.match(following):
                mention.role = "aliased"
            return mention
        if is_end:
            break
        last += 2
    return None


def typed_row(dialect: Dialect, columns: Iterable[tuple[str, str]], cells: Iterable[str | None] = ()) -> str:
    """A select of these names and types, with nulls for want of `cells`. A type may be empty."""
    items, texts = [], iter(cells)
    for name, kind in columns:
        value = "null" if (cell := next(texts, None)) is None else dialect.literal(cell)
        items.append(f"{f'cast({value} as {kind})' if kind else value} as {dialect.quote(name)}")
    return "select " + (", ".join(items) or "1 as unknown_columns")


class Rewritten(Struct):
    sql: str
    edits: list[tuple[int, int, int]]  # Where each starts and ends in the original, and its new length.

    def original(self, position: int) -> int | None:
        """The offset that a position had. None if it lies within a stub."""
        for start, end, length in self.edits:
            if position <= start:
                break
            if position < start + length:
                return None
            position -= length - (end - start)
        return position


def with_stubs(sql: str, mentions: list[Mention], queries: dict[str, str]) -> Rewritten:
    """`queries` is by unique id. Other relations keep their names."""
    pieces, edits, done = list[str](), [], 0
    for each in mentions:
        if each.role != "fixed" and (query := queries.get(each.node.unique_id)):
            forms = {"aliased": f"({query})", "table": f"({query}) as {each.identifier}", "qualifier": each.identifier}
            pieces += sql[done : each.start], forms[each.role]
            edits.append((each.start, each.end, len(pieces[-1])))
            done = each.end
    return Rewritten("".join([*pieces, sql[done:]]), edits)

"""A statement that the warehouse refused, traced to the template text that wrote the bad part."""

import re
from collections.abc import Callable, Iterator, MappingView
from typing import Any

from msgspec import structs

from plait.compile.replay import replay
from plait.context.context import Context
from plait.context.queries.ctes import without_final_semicolon
from plait.diagnostics.text import shortened
from plait.templating.namespace import BoundMacro
from plait.templating.tracing import Origin, Piece, Tracer, with_offsets
from plait.warehouses.engine import WarehouseError
from plait.warehouses.reserved_words import quoting_hint
from plait.warehouses.statements import tokens

Pieces = list[tuple[int, Piece]]  # Each with its offset in the SQL.
Span = tuple[int, int]  # An offset and a width.
EXCERPT_WIDTH = 120
NEARBY_LINES = 2
_QUOTED = re.compile(r"""(["'`])([^"'`\n]+)\1""")
_CALL = re.compile(r"\{?\s*([\w.]+)\(")
_AFTER_IN = re.compile(r"\bin\s*\(?\s*$", re.IGNORECASE)
_PRINTED_LIST = re.compile(r"""\[(?:'.*'|[\d., -]+)\]""")


def locate_in_code(problem: WarehouseError, code: str, pieces: Callable[[], Pieces], context: Context) -> None:
    """For a node's compiled SQL, which its materialization wrapped in the statement."""
    core = without_final_semicolon(code, context.session.dialect).strip()
    starts = [found.start() for found in re.finditer(re.escape(core), problem.sql)] if core else []
    position = problem.position
    if position is None:
        if starts:
            _add_origin(problem, code, None, pieces(), context)
    elif starts:
        start = max((each for each in starts if each <= position), default=None)
        # A query that ends too early is blamed on the bracket that follows it.
        if start is not None and len(problem.sql[start + len(core) : position].split()) == 0:
            lead = len(code) - len(code.lstrip())
            _add_origin(problem, code, lead + min(position - start, len(core) - 1), pieces(), context)
    elif (offset := _same_line(problem.sql, position, code, core)) is not None:
        _add_origin(problem, code, offset, pieces(), context)


def locate_in_query(
    problem: WarehouseError, context: Context, action: Callable[[Context], Any], answers: list[Any]
) -> None:
    """For a statement that a template sent itself. The tag that sent it stays, among the calls."""
    tracer = Tracer()
    replay(context, action, answers, tracer)
    if written := tracer.find(problem.sql):
        shift = problem.sql.index(problem.sql.strip()) - written.text.index(written.text.strip())
        position = problem.position and min(problem.position, len(problem.sql.rstrip()) - 1)
        _add_origin(problem, problem.sql, position, with_offsets(written.pieces, shift), context)


def _same_line(sql: str, position: int, code: str, core: str) -> int | None:
    """A materialization may indent the query. A line that occurs once in it is still found."""
    start = sql.rfind("\n", 0, position) + 1
    line = sql[start:].partition("\n")[0]
    found = list(re.finditer(rf"^[ \t]*({re.escape(line.strip())})[ \t]*$", code, re.MULTILINE))
    if len(found) != 1 or not all(each.strip() in sql for each in core.splitlines()[:20]):
        return None
    return found[0].start(1) + max(0, position - start - (len(line) - len(line.lstrip())))


def _add_origin(problem: WarehouseError, sql: str, position: int | None, pieces: Pieces, context: Context) -> None:
    words = list(tokens(sql, context.session.dialect))
    span = _span_of_name(problem, words) if position is None else _word_at(position, words)
    at = next(((start, piece) for start, piece in reversed(pieces) if span and start <= span[0]), None)
    origin, hints = None, []
    if span and at and span[0] < at[0] + len(at[1].text):
        origin = at[1].origin(span[0] - at[0], span[1])
        hints = [
            _missing_braces(context, sql, span[0]) or _paste_hint(sql[span[0] : sum(span)], _line_at(sql, span[0]))
            if at[1].is_literal
            else _remedy(problem, at[1], sql[span[0] : sum(span)])
        ]
    for start, piece in _printed_collections(pieces, words):
        is_near = span is None or sql.count("\n", *sorted((start, span[0]))) <= NEARBY_LINES
        is_hit = span is not None and start <= span[0] < start + len(piece.text)
        if (is_hit or (is_near and _AFTER_IN.search(sql[max(0, start - 200) : start]))) and (found := piece.origin()):
            origin, hints, span = found, [collection_remedy(piece)], (start, len(piece.text))
            break
        if is_near and (found := piece.origin()) and len(hints) < 2:
            hints.append(f"The cause may be at {found.place}. {collection_remedy(piece)}")
    if span and re.search(r"(?i)syntax|unexpected", problem.message.partition("\n")[0]):
        hints.append(quoting_hint(words, span[0], context.session.dialect))
    if not words:
        hints = ["There is no query here. To switch a model off, write `{{ config(enabled=false) }}`."]
    first = problem.diagnostics[0]
    if span and origin and (line := _line_at(sql, span[0])) not in origin.place.text:
        hints.append(f"The SQL there is: {line}")
    if origin:
        senders = [
            each for each in (first.place, *first.stack) if each and not _includes_line(origin, each.path, each.line)
        ]
        first = structs.replace(first, place=origin.place, stack=(*origin.stack, *senders))
    problem.diagnostics[0] = structs.replace(first, hint="\n".join(filter(None, (*hints, first.hint))))


def _includes_line(origin: Origin, path: str, line: int) -> bool:
    return any((each.path, each.line) == (path, line) for each in (origin.place, *origin.stack))


def _word_at(position: int, words: list[re.Match[str]]) -> Span:
    word = next((each for each in words if each.end() > position), words[-1] if words else None)
    return (position, 1) if word is None else (word.start(), len(word[0]))


def _span_of_name(problem: WarehouseError, words: list[re.Match[str]]) -> Span | None:
    """Where the engine gives no position: the name that it gives, or one that its message quotes and is used once."""
    quoted = [found[2] for found in _QUOTED.finditer(problem.message.partition("\n")[0])]
    for name in filter(None, (problem.name, *quoted)):
        spellings = {name.lower(), name.rpartition(".")[2].strip('"`').lower()}
        uses = [word for word in words if word[0].strip("\"`'").lower() in spellings]
        if uses and (name is problem.name or len(uses) == 1):
            return uses[0].start(), len(uses[0][0])
    return None


def _line_at(sql: str, offset: int) -> str:
    start = max(sql.rfind("\n", 0, offset) + 1, offset - EXCERPT_WIDTH // 2)
    return sql[start : start + EXCERPT_WIDTH].partition("\n")[0].strip()


def _printed_collections(pieces: Pieces, words: list[re.Match[str]]) -> Iterator[tuple[int, Piece]]:
    """Lists and dicts that were printed outside comments and strings."""
    starts = {word.start() for word in words}
    for start, piece in pieces:
        if isinstance(piece.value, list | tuple | set | dict | MappingView):
            # Python happens to print most tuples as SQL would.
            if start in starts and not (isinstance(piece.value, tuple) and len(piece.value) > 1):
                yield start, piece
        elif not piece.is_literal and (found := _PRINTED_LIST.search(piece.text)) and "~" in piece.tag.text:
            yield start + found.start(), structs.replace(piece, text=found[0])


def collection_remedy(piece: Piece) -> str:
    """For a list or dict that a tag printed."""
    value = piece.tag.text.strip() if piece.value is not None and "\n" not in piece.tag.text.strip() else "values"
    shown = shortened(piece.text, 60)
    if isinstance(piece.value, dict):
        remedy = f"Pick an entry, loop over it, or test its keys with `in {{{{ plait.sql_list({value} | list) }}}}`."
        return f"A dict was printed here as Python writes it: {shown}. {remedy}"
    remedy = f"Write `in {{{{ plait.sql_list({value}) }}}}`, which brings its own brackets."
    return f"A list was printed here as Python writes it: {shown}. {remedy}"


def _paste_hint(word: str, line: str) -> str:
    """What comes along when SQL is copied from a page, a chat or a worksheet."""
    if word == ";":
        return "A model is one query. Put other statements in a hook, or in `sql_header`."
    if line.startswith("```"):
        return "Remove the code fence that was copied with the text."
    if any(quote in word for quote in "‘’“”"):
        return "Use straight quotes, not curly ones."
    if unseen := next((each for each in word + line if not each.isprintable() and each not in "\t\n"), None):
        return f"This line holds the invisible character U+{ord(unseen):04X}. Type it again."
    return ""


def _missing_braces(context: Context, sql: str, offset: int) -> str:
    call = _CALL.match(sql, offset)
    if call is None:
        return ""
    registry, name = context.session.registry, call[1]
    package, _, bare = name.rpartition(".")
    if name in ("ref", "source", "var", "env_var") or bare in (registry.namespace(package or registry.root) or ()):
        return f"`{name}` belongs to Jinja, and the warehouse does not know it. Write `{{{{ {name}(...) }}}}`."
    return ""


def _remedy(problem: WarehouseError, piece: Piece, word: str) -> str:
    if isinstance(piece.value, BoundMacro):
        return f"This prints the macro itself. To call it, add brackets: `{{{{ {piece.tag.text.strip()}(...) }}}}`."
    if isinstance(piece.value, Iterator):
        return "A filter such as `map` gives items one by one. End it with `| join(', ')`, or use `plait.sql_list`."
    if callable(piece.value) and piece.text.startswith("<"):
        return f"This prints the function itself. To call it, add brackets: `{{{{ {piece.tag.text.strip()}() }}}}`."
    if isinstance(piece.value, list | tuple | set | dict):  # Between quotes.
        return collection_remedy(piece)
    if re.search(r"\|\s*join\b", piece.tag.text) and "column" in problem.message.lower() and "'" not in piece.text:
        return "If these are values and not columns, they need quotes: write `in {{ plait.sql_list(values) }}`."
    if "{{" in piece.text:
        return "Jinja does not render `{{ }}` inside a string. Write the expression bare, and join text with `~`."
    if "Column(column=" in piece.text:
        return "These are columns, and not their names. Write `column.name`, or `columns | map(attribute='name')`."
    if piece.text == "None" and re.search(r"\.(?:append|extend|update|insert|remove|add)\(", piece.tag.text):
        return f"This call prints `None`. To call it and print nothing, write `{{% do {piece.tag.text.strip()} %}}`."
    if piece.text == "None":
        return "This tag's value is none, which prints as `None`. Give it a value, or write `null`."
    if (
        piece.text == word
        and word not in piece.tag.text
        and "column" in problem.message.lower()
        and "var(" in piece.tag.text
    ):
        return (
            f"If `{word}` is a value and not a column, put quotes around the tag: '{{{{ {piece.tag.text.strip()} }}}}'."
        )
    return ""

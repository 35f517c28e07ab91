"""Go to definition, and find references."""

from plait.analysis.facts import folded
from plait.editor import columns, symbols
from plait.editor.column_settings import Properties
from plait.editor.snapshot import Snapshot
from plait.files.changes import Span
from plait.workbench.jinja_names import tag_at


def definitions(snapshot: Snapshot, path: str, offset: int) -> list[Span]:
    if name := symbols.name_at(path, snapshot.text(path), offset):
        symbol = symbols.resolve(snapshot, path, name)
        return symbols.definitions(snapshot, symbol) if symbol else []
    if found := columns.column_at(snapshot, path, offset):
        node, value, stored = found
        earlier = [
            span for span in columns.aliases(snapshot, node, value.name) if span.path == path and span.start <= offset
        ]
        span = max(earlier) if earlier else stored and columns.column_definition(snapshot, stored)
        return [span] if span else []
    return _cte_mentions(snapshot, path, offset)[:1]


def references(snapshot: Snapshot, path: str, offset: int, *, with_definitions: bool) -> list[Span]:
    if name := symbols.name_at(path, snapshot.text(path), offset):
        symbol = symbols.resolve(snapshot, path, name)
        found = symbols.mentions(snapshot, symbol) if symbol else ()
        return [Span(file, each.start, each.end) for file, each in found if with_definitions or not each.defines]
    if column := columns.column_at(snapshot, path, offset):
        node, value, stored = column
        spans = [span for span, use in columns.uses(snapshot, node, value.name) if use.origins == value.origins]
        if stored:
            downstream, holders = columns.column_references(snapshot, stored)
            spans += [*downstream, *Properties(snapshot, holders, stored[1], stored[1]).mentions()]
        return sorted({*spans, *(definitions(snapshot, path, offset) if with_definitions else ())})
    return _cte_mentions(snapshot, path, offset)[not with_definitions :]


def _cte_mentions(snapshot: Snapshot, path: str, offset: int) -> list[Span]:
    """The definition comes first."""
    text = snapshot.text(path)
    word = columns.word_at(text, offset)
    cte = columns.ctes(snapshot, text).get(word[0].lower()) if word and not tag_at(text, offset) else None
    if word is None or cte is None:
        return []
    words = columns.sql_words(snapshot, text)
    used = [
        Span(path, *each.span())
        for lead, each, after in zip(words, words[1:], [*words[2:], None], strict=False)
        if folded(each[0]) == word[0].lower()
        and each.start() > cte[0]
        and (lead[0].lower() in ("from", "join") or (after and after[0] == "."))
    ]
    return [Span(path, *cte[:2]), *used]

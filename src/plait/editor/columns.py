"""The columns and CTEs at a place in a model's SQL."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import structs

from plait.analysis.analyzer import BUILT_FROM_SQL, Query
from plait.analysis.facts import Origin, folded
from plait.analysis.lineage import columns_of
from plait.analysis.sql.scopes import Scope, Value
from plait.context.places import property_place
from plait.editor.snapshot import Snapshot, start_of
from plait.editor.symbols import resolve
from plait.files.changes import Span
from plait.files.paths import is_yaml
from plait.manifest.nodes import DependsOn, Node
from plait.warehouses.statements import tokens
from plait.workbench.jinja_names import names_in_template, without_jinja
from plait.workbench.yaml_names import scalars

_CURSOR = "plait_cursor"
# What half-written SQL most often lacks around the cursor.
_COMPLETIONS = ("{}", "{})", "{},", ", {}", "{}))", "{} end", "{} then 1 end")
_WORD = re.compile(r"\w+")


def word_at(text: str, offset: int) -> re.Match[str] | None:
    words = _WORD.finditer(text, text.rfind("\n", 0, offset) + 1, offset + 200)
    return next((word for word in words if word.start() <= offset <= word.end()), None)


def spelt(word: str, text: str, start: int = 0, end: int | None = None) -> Iterator[re.Match[str]]:
    """Each place where a word stands, in any letter case."""
    return re.compile(rf"(?<!\w){re.escape(word)}(?!\w)", re.IGNORECASE).finditer(text, start, end or len(text))


def sql_words(snapshot: Snapshot, text: str) -> list[re.Match[str]]:
    """The tokens that a template writes out, without its comments and tags."""
    return list(tokens(without_jinja(text), snapshot.session.dialect))


def ctes(snapshot: Snapshot, text: str) -> dict[str, tuple[int, int, int]]:
    """By lower-case name: where the name starts and ends, and where the query ends."""
    words, found = sql_words(snapshot, text), dict[str, tuple[int, int, int]]()
    opened: list[re.Match[str] | None] = []
    for at, word in enumerate(words):
        if word[0] == "(":
            before = [each for each in words[max(0, at - 5) : at] if each[0].lower() not in ("not", "materialized")]
            is_cte = len(before) > 1 and before[-1][0].lower() == "as" and before[-2][0] != ")"
            opened.append(before[-2] if is_cte else None)
        elif word[0] == ")" and opened and (name := opened.pop()):
            found.setdefault(folded(name[0]), (*name.span(), word.end()))
    return found


def uses(snapshot: Snapshot, node: Node, word: str) -> Iterator[tuple[Span, Value]]:
    """Each place in the node's own file that writes this column name, and what it means there."""
    for query in snapshot.analyzer.queries_of(node) if node.raw_code else ():
        for (start, end), (_, value) in snapshot.analyzer.lookups(node, query.sql).items():
            if folded(query.sql[start:end]) == word.lower() and (span := _written_at(snapshot, query, start, end)):
                yield span, value


def _written_at(snapshot: Snapshot, query: Query, start: int, end: int) -> Span | None:
    """Where the node's own file spells a word of its SQL: in its text, or as an argument of a macro."""
    word, origin = query.sql[start:end].strip('"`'), query.map.origin(start, end - start)
    for place in (origin.place, *origin.stack):
        if place.path == query.node.file and place.column:
            span = snapshot.span_of(place)
            if found := next(spelt(word, snapshot.text(place.path), span.start, span.end), None):
                return Span(place.path, *found.span())
    return None


def named_nodes(snapshot: Snapshot, path: str, text: str) -> dict[str, int]:
    """By unique id: where the text last names it."""
    found = [(resolve(snapshot, path, name), name.end) for name in names_in_template(text)]
    return {node.unique_id: end for node, end in found if isinstance(node, Node)}


def scope_at(snapshot: Snapshot, node: Node, before: str, after: str) -> Scope | None:
    """The tables that a column could come from, if one were written between these two texts."""
    parents = [*node.depends_on.nodes, *named_nodes(snapshot, node.file, before + after)]
    snapshot.analyzer.analyze(parents)
    for completion in _COMPLETIONS:
        code = before + completion.format(_CURSOR) + after
        draft = structs.replace(node, raw_code=code, depends_on=DependsOn(node.depends_on.macros, parents))
        for sql in [each.compiled.code for each in snapshot.analyzer.renderings(draft) if each.compiled]:
            for (start, end), (scope, _) in snapshot.analyzer.lookups(node, sql).items() if _CURSOR in sql else ():
                if sql[start:end] == _CURSOR:
                    return scope
    return None


def column_at(snapshot: Snapshot, path: str, offset: int) -> tuple[Node, Value, Origin | None] | None:
    """The node there, the column's value, and the stored column that the name is that of, if it is one's."""
    if is_yaml(path):
        return _listed_at(snapshot, path, offset)
    found, word = snapshot.template_at(path, offset), word_at(snapshot.text(path), offset)
    if found is None or word is None:
        return None
    node, name = found[0], word[0].lower()
    for span, use in uses(snapshot, node, name):
        if span.start == word.start():
            return node, use, next((each for each in sorted(use.origins) if each[1].lower() == name), None)
    for own, origins in columns_of(snapshot.analyzer, node.unique_id).items():
        if own.lower() == name and Span(path, *word.span()) in aliases(snapshot, node, name):
            return node, Value(own, frozenset(origins)), (node.unique_id, own)
    return None


def _listed_at(snapshot: Snapshot, path: str, offset: int) -> tuple[Node, Value, Origin] | None:
    for scalar in scalars(snapshot.text(path)):
        if scalar.is_key or not scalar.start <= offset <= scalar.end:
            continue
        if scalar.keys[-3::2] == ("columns", "name") and (node := described(snapshot, path, scalar.keys[:-3])):
            origin = node.unique_id, snapshot.analyzer.table(node.unique_id).find(scalar.value) or scalar.value
            return node, Value(scalar.value, frozenset([origin])), origin
    return None


def described(snapshot: Snapshot, path: str, keys: Sequence[object]) -> Node | None:
    """The node whose properties stand under these keys, with its columns read."""
    find, package, node = snapshot.session.lookup.find, snapshot.package_of(path), None
    match keys:
        case "models" | "seeds" | "snapshots", str(name):
            node = find("ref", name, package)
        case "sources", source, "tables", table:
            node = find("source", f"{source}.{table}", package)
    snapshot.analyzer.analyze([node.unique_id] if node else [])
    return node


def aliases(snapshot: Snapshot, node: Node, name: str) -> list[Span]:
    text = snapshot.text(node.file)
    words, start = sql_words(snapshot, text), start_of(node, text)
    found = [word for lead, word in pairwise(words) if lead[0].lower() == "as" and folded(word[0]) == name.lower()]
    inner = [each for word in found for each in spelt(name, text, *word.span())]
    return [Span(node.file, *each.span()) for each in inner if start <= each.start() < start + len(node.raw_code)]


def column_definition(snapshot: Snapshot, origin: Origin) -> Span | None:
    """Where a node gives a column its name, or else lists it. One that `*` hands on leads to the parent's."""
    node, name = snapshot.nodes.get(origin[0]), origin[1]
    if node is None:
        return None
    if node.resource_type == "source":
        listed = next((at for at, each in enumerate(node.columns) if each.lower() == name.lower()), None)
        return snapshot.span_of(property_place(snapshot.session.project, node, "columns", listed, "name"))
    if node.resource_type in BUILT_FROM_SQL:
        if spans := aliases(snapshot, node, name) or [span for span, _ in uses(snapshot, node, name)]:
            return max(spans)
        for each in columns_of(snapshot.analyzer, node.unique_id).get(name, ()):
            if each[1].lower() == name.lower():
                return column_definition(snapshot, each)
    word = next(spelt(name, snapshot.text(node.file)), None)
    return Span(node.file, *word.span()) if word else Span(node.file, 0, 0)


def column_references(snapshot: Snapshot, origin: Origin) -> tuple[list[Span], set[str]]:
    """Downstream, for as long as the column keeps its name. With the nodes that hold it."""
    name, holders, spans = origin[1].lower(), {origin[0]}, []
    reached = snapshot.graph.descendants([origin[0]]) if origin[0] in snapshot.nodes else set()

    def is_it(origins: frozenset[Origin] | list[Origin]) -> bool:
        return any(table in holders and column.lower() == name for table, column in origins)

    for node in [snapshot.nodes[key] for key in snapshot.graph.order if key in reached]:
        if node.raw_code and not holders.isdisjoint(node.depends_on.nodes):
            spans += [span for span, use in uses(snapshot, node, name) if is_it(use.origins)]
            own = columns_of(snapshot.analyzer, node.unique_id)
            if any(column.lower() == name and is_it(origins) for column, origins in own.items()):
                holders.add(node.unique_id)
    return spans, holders

"""From a node's compiled SQL back to the template text that wrote it.

    found = source_map(compiler, node)
    origin = found.origin(offset, width)
    Diagnostic(code, message, origin.place, stack=origin.stack)

The node is rendered again with the first rendering's query results, so an ordinary run pays nothing for this.
"""

import threading
from bisect import bisect_right

from msgspec import Struct

from plait.compile.compiler import Compiled, CompiledSql, Compiler
from plait.compile.refusals import locate_in_code
from plait.compile.replay import replay
from plait.context.context import Context
from plait.context.places import place_of
from plait.context.queries.ctes import cte_position
from plait.diagnostics import Place, PlaitError
from plait.diagnostics.text import shared_start
from plait.manifest.nodes import Node
from plait.templating.macros import Macro
from plait.templating.tracing import Origin, Piece, Tracer, Written, with_offsets
from plait.warehouses.engine import WarehouseError


class Segment(Struct):
    """A stretch of the SQL that one tag, or one run of plain text, wrote."""

    start: int
    end: int
    piece: Piece
    node: Node  # The node that was compiled, or one of its ephemeral parents.

    @property
    def is_literal(self) -> bool:
        return self.piece.is_literal

    @property
    def macros(self) -> list[Macro]:
        """Those that were running, innermost first, built-ins included."""
        return [call.macro for call in self.piece.call.chain() if call.macro]

    def origin(self, offset: int | None = None, width: int = 0) -> Origin | None:
        """Of the whole segment, or of a span in it. `offset` counts from the start of the SQL."""
        return self.piece.origin() if offset is None else self.piece.origin(offset - self.start, width)


class SourceMap:
    def __init__(self, compiler: Compiler, node: Node, sql: str, segments: list[Segment]) -> None:
        self._project = compiler.session.project
        self.node = node
        self.sql = sql
        self.segments = segments  # In order. What no template wrote, such as an injected CTE's name, is in none.

    def segment_at(self, offset: int) -> Segment | None:
        index = bisect_right(self.segments, offset, key=lambda segment: segment.end)
        return self.segments[index] if index < len(self.segments) and self.segments[index].start <= offset else None

    def origin(self, offset: int, width: int = 0) -> Origin:
        """Where no template wrote the text, this is the node's file."""
        segment = self.segment_at(offset)
        found = segment.origin(offset, width) if segment else None
        return found or Origin(Place(place_of(self._project, self.node).path))


def source_map(compiler: Compiler, node: Node, compiled: CompiledSql | None = None) -> SourceMap:
    """For the node's latest compilation, unless another is given. A node that has none is compiled first."""
    if compiled is None:
        if node.unique_id not in compiler.compiled:
            compiler.compile(node)
        compiled = compiler.compiled[node.unique_id]
    code, own = compiled.code, compiled.rendering.sql
    written = _written(compiler, node, compiled)
    split = cte_position(own, compiler.session.dialect)[0] if compiled.ctes else len(own)
    segments = _segments(node, written, own, 0, split, 0)
    position = split
    for each in compiled.ctes:
        parent = compiler.session.manifest.nodes[each["id"]]
        position = code.index(each["sql"], position)
        head, _, body = each["sql"].removesuffix("\n)").partition("\n")
        found = _written(compiler, parent, compiler.compiled[parent.unique_id])
        segments += _segments(parent, found, body, 0, len(body), position + len(head) + 1)
        position += len(each["sql"])
    segments += _segments(node, written, own, split, len(own), len(code) - len(own))
    return SourceMap(compiler, node, code, segments)


def locate(compiler: Compiler, problem: PlaitError, compiled: Compiled) -> None:
    """If the warehouse refused this SQL, make the problem point at the template text that wrote the bad part."""
    if isinstance(problem, WarehouseError) and (node := compiled.context.node):

        def pieces() -> list[tuple[int, Piece]]:
            return [(segment.start, segment.piece) for segment in source_map(compiler, node, compiled.kept).segments]

        locate_in_code(problem, compiled.code, pieces, compiled.context)


def _written(compiler: Compiler, node: Node, compiled: CompiledSql) -> Written:
    if node.language != "sql":
        return Written([])
    rendering = compiled.rendering
    context = Context(compiler.session, node)
    context.batch = rendering.batch
    context.update(rendering.names)
    tracer = compiler.tracers.setdefault(threading.get_ident(), Tracer())
    # A template with side effects of its own may go another way the second time. It then has no map.
    text = replay(context, compiler.render, rendering.answers, tracer)
    return (text and tracer.find(text)) or Written([])


def _segments(node: Node, written: Written, sql: str, start: int, end: int, shift: int) -> list[Segment]:
    """For `sql[start:end]`, which stands `shift` characters later in the whole."""
    segments = []
    for at, source, length in _shared(sql, written.text):
        first, last = max(start, at), min(end, at + length)
        pieces = written.cut(source + first - at, source + last - at) if first < last else []
        for position, piece in with_offsets(pieces, first + shift):
            segments.append(Segment(position, position + len(piece.text), piece, node))
    return segments


def _shared(sql: str, again: str) -> list[tuple[int, int, int]]:
    """Matching stretches, as an offset in each text and a length. They differ if the template reads the clock."""
    if len(sql) == len(again):
        return [(0, 0, len(sql))]
    head = shared_start(sql, again)
    tail = shared_start(sql[head:][::-1], again[head:][::-1])
    return [(0, 0, head), (len(sql) - tail, len(again) - tail, tail)]

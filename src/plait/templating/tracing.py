"""Render while noting which tag wrote each piece of the output, and under which macro calls.

Templates still handle plain strings. When a tag prints one, the text that macros and blocks made earlier is looked for
in it, so an origin survives `return`, `set`, `~` and filters such as `trim` and `indent`.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from time import perf_counter
from typing import Any

from msgspec import Struct

from plait.diagnostics import Place
from plait.templating.evaluator.expressions import Expression, join
from plait.templating.evaluator.faults import Return
from plait.templating.evaluator.scope import Routine, Scope, Step, local_names
from plait.templating.evaluator.statements import Builder, guarded
from plait.templating.macros import Macro
from plait.templating.source import Tag

# Shorter text may equal an earlier macro's output by chance, so it must be the very same object.
DISTINCTIVE_LENGTH = 8
_LINE = re.compile(r"\S(?:[^\n]*\S)?")


class Call(Struct, eq=False):
    """One call of a macro. The root of a trace stands for the template itself, and has no macro."""

    macro: Macro | None = None
    tag: Tag | None = None  # The tag that made the call.
    caller: "Call | None" = None
    args: Sequence[Any] = ()
    kwargs: dict[str, Any] = {}
    value: Any = None
    has_ended: bool = False  # Without a fault.
    seconds: float = 0.0
    calls: "list[Call]" = []

    def chain(self) -> Iterator["Call"]:
        """This call and those that led to it, innermost first."""
        call = self
        while call.caller is not None:
            yield call
            call = call.caller


class Origin(Struct, frozen=True):
    place: Place  # For a built-in macro's text, the call of that macro.
    stack: tuple[Place, ...] = ()  # The calls that led there, innermost first.

    @classmethod
    def of(cls, places: Iterable[Place | None]) -> "Origin | None":
        known = list(dict.fromkeys(filter(None, places)))
        return cls(known[0], tuple(known[1:])) if known else None


class Piece(Struct, gc=False):
    text: str
    tag: Tag
    call: Call
    skipped: int = 0  # How much of what the tag wrote comes before `text`.
    value: Any = None  # What the tag printed, if that was not text.

    @property
    def is_literal(self) -> bool:
        """Whether it is written out in a template, rather than printed by `{{ }}`."""
        return self.tag.keyword == "text"

    def origin(self, offset: int = 0, width: int | None = None) -> Origin | None:
        """Of the whole piece, or of a span in it. A tag that holds the span's text is narrowed to it."""
        word = "" if width is None else self.text[offset : offset + width]
        if self.is_literal:
            first = self.tag.source.place(self.tag.start + self.skipped + offset, len(word or self.text))
        else:
            first = self.tag.place(word)
        if self.call.caller is None:
            return Origin(first) if first else None
        return Origin.of([first, *(call.tag.place(word) for call in self.call.chain() if call.tag)])


class Braced(Struct):
    """A tag that ran with `{{` inside it."""

    tag: Tag
    call: Call
    local_names: list[str]


def with_offsets(pieces: list[Piece], start: int) -> list[tuple[int, Piece]]:
    """Where each begins, if the first does at `start`."""
    return list(zip(accumulate([len(piece.text) for piece in pieces], initial=start), pieces, strict=False))


class Written:
    """A text, and the pieces that make it up."""

    __slots__ = ("_ends", "pieces", "text")

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces
        self.text = join([piece.text for piece in pieces])
        self._ends: list[int] = []

    def cut(self, start: int, end: int) -> list[Piece]:
        if start == 0 and end == len(self.text):
            return self.pieces
        ends = self._ends = self._ends or list(accumulate(len(piece.text) for piece in self.pieces))
        kept = []
        for index in range(bisect_right(ends, start), len(ends)):
            piece = self.pieces[index]
            begins = ends[index] - len(piece.text)
            if begins >= end:
                break
            skip = max(0, start - begins)
            kept.append(
                Piece(piece.text[skip : end - begins], piece.tag, piece.call, piece.skipped + skip, piece.value)
            )
        return kept


class Tracer(Builder):
    """Set it as a context's `builder`. It follows one rendering at a time, and keeps built macros between them."""

    def __init__(self) -> None:
        super().__init__()
        self.start()

    def start(self) -> None:
        self.root = self.call = Call()
        self.tag: Tag | None = None  # The one being evaluated.
        self.braced: dict[int, Braced] = {}
        self._unprinted: list[Written] = []
        self._by_text: dict[str, Written] = {}

    def find(self, text: str) -> Written | None:
        """The latest output of a template, macro or block that is this text, white space around it aside."""
        return self._by_text.get(text.strip())

    def finish(self, out: list[Any]) -> str:
        written = Written(out)
        self._unprinted.append(written)
        self._by_text[written.text.strip()] = written
        return written.text

    def step(self, tag: Tag) -> Step:
        inner = super().step(tag)
        if isinstance(inner, str):
            return lambda scope, out: out.append(Piece(inner, tag, self.call))

        has_braces = "{{" in tag.text

        def run(scope: Scope, out: list[Any]) -> str | None:
            if has_braces:
                self.braced.setdefault(id(tag), Braced(tag, self.call, local_names(scope)))
            outer, self.tag = self.tag, tag
            try:
                return inner(scope, out)
            finally:
                self.tag = outer

        return run

    def output(self, tag: Tag, evaluate: Expression) -> Step:
        printed = guarded(lambda scope: (value := evaluate(scope), str(value)), tag)

        def run(scope: Scope, out: list[Any]) -> None:
            mark = len(self._unprinted)
            value, text = printed(scope)
            made = self._unprinted[mark:]
            del self._unprinted[mark:]
            earlier = self.find(text)
            if not made and earlier and (len(text) >= DISTINCTIVE_LENGTH or (earlier.text is text and len(text) > 1)):
                made = [earlier]
            out += _traced(Piece(text, tag, self.call, 0, None if value is text else value), made)

        return run

    def macro_routine(self, macro: Macro) -> Routine:
        inner = super().macro_routine(macro)

        def run(scope: Scope, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
            outer = self.call
            call = self.call = Call(macro, self.tag, outer, args, dict(kwargs))
            outer.calls.append(call)
            started = perf_counter()
            try:
                call.value = inner(scope, args, kwargs)
            except Return as returned:
                call.value = returned.value
            finally:
                call.seconds = perf_counter() - started
                self.call = outer
            call.has_ended = True
            return call.value

        self.routines[macro] = run
        return run

    def _closure(self, tag: Tag) -> Callable[[Scope], Callable[..., Any]]:
        close = super()._closure(tag)

        def closed(scope: Scope) -> Callable[..., Any]:
            function, home = close(scope), self.call

            def run(*args: Any, **kwargs: Any) -> Any:
                # A call block's body belongs to whoever wrote it, not to the macro that runs it.
                outer, self.call = self.call, home if tag.keyword == "call" else Call(None, self.tag, self.call)
                try:
                    return function(*args, **kwargs)
                finally:
                    self.call = outer

            return run

        return closed


def _traced(whole: Piece, made: list[Written]) -> list[Piece]:
    """Split what a tag printed among the texts that went into it. The latest first: it may contain the others."""
    if not made or not whole.text:
        return [whole] if whole.text else []
    if made[-1].text == whole.text:
        return made[-1].pieces
    own, end = Written([whole]), len(whole.text)
    backwards = []
    for written in reversed(made):
        for at, start, length in _occurrences(written.text, whole.text, end):
            backwards += [own.cut(at + length, end), written.cut(start, start + length)]
            end = at
    backwards.append(own.cut(0, end))
    return [piece for pieces in reversed(backwards) for piece in pieces if piece.text]


def _occurrences(part: str, text: str, end: int) -> list[tuple[int, int, int]]:
    """Where `part` is in `text[:end]`, whole or line by line: offsets in each and a length, last first."""
    core = part.strip()
    if core and (at := text.rfind(core, 0, end)) >= 0:
        return [(at, len(part) - len(part.lstrip()), len(core))]
    found = []
    for line in reversed(list(_LINE.finditer(part))):
        end = text.rfind(line[0], 0, end)
        if end < 0:
            return []
        found.append((end, line.start(), len(line[0])))
    return found

"""One slip tends to be copied to many files. Its warnings are shown as one, with a count, and few of its errors."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import structs

from plait.diagnostics import Diagnostic
from plait.diagnostics.text import some_of

PLACES_NAMED = 3
SHOWN_IN_FULL = 3  # More causes than this under one code become a list.
LINES_LISTED = 10


def grouped(warnings: Iterable[Diagnostic], *, lists_all: bool = False) -> Iterator[Diagnostic]:
    """Warnings with the same code and message have one cause."""
    by_code: dict[str, dict[str, list[Diagnostic]]] = {}
    for each in warnings:
        by_code.setdefault(each.code, {}).setdefault(each.message, []).append(each)
    for code, by_message in by_code.items():
        causes = sorted(by_message.values(), key=len, reverse=True)
        if code == "note":
            yield from map(_note, causes)
        elif len(causes) <= SHOWN_IN_FULL:
            yield from map(_counted, causes)
        else:
            yield _listed(causes, len(causes) if lists_all else LINES_LISTED)


def abridged(errors: list[Diagnostic]) -> Iterator[Diagnostic]:
    """Of a code that has very many, only the first few. The last of those counts the rest."""
    counts, seen = Counter(each.code for each in errors), Counter[str]()
    for each in errors:
        seen[each.code] += 1
        if counts[each.code] <= LINES_LISTED or seen[each.code] < SHOWN_IN_FULL:
            yield each
        elif seen[each.code] == SHOWN_IN_FULL:
            rest = [other for other in errors if other.code == each.code][SHOWN_IN_FULL:]
            files = some_of([*dict.fromkeys(other.place.path for other in rest if other.place)], PLACES_NAMED)
            more = f"{len(rest)} more of this kind{f', in {files}' * bool(files)}. --debug shows them all."
            yield structs.replace(each, hint=f"{each.hint}\n{more}".strip())


def _note(cause: list[Diagnostic]) -> Diagnostic:
    """A note is one line, which names the files that it is about."""
    files = [each.place.path for each in cause if each.place and not each.place.line]
    return (
        structs.replace(cause[0], message=f"{some_of(files, PLACES_NAMED)}: {cause[0].message}") if files else cause[0]
    )


def _counted(cause: list[Diagnostic]) -> Diagnostic:
    first = cause[0]
    if len(cause) == 1:
        return first
    # Where a macro warns, the places that differ are those of its callers.
    places = dict.fromkeys(str(each.stack[-1] if each.stack else each.place) for each in cause if each.place)
    also = f"Also at {some_of([*places][1:], PLACES_NAMED)}." if len(places) > 1 else ""
    return structs.replace(first, message=f"{first.message} ({len(cause)} times)", hint=f"{first.hint}\n{also}".strip())


def _listed(causes: list[list[Diagnostic]], limit: int) -> Diagnostic:
    first, others = _counted(causes[0]), causes[1:]
    lines = [first.hint, f"{sum(map(len, others))} more warnings of this kind:"]
    for cause in others[:limit]:
        hint = "" if cause[0].hint == causes[0][0].hint else cause[0].hint
        lines.append(f"  {cause[0].place or '-'}: {_counted(cause).message} {hint}".rstrip())
    if len(others) > limit:
        lines.append("  `plait parse` lists the rest.")
    return structs.replace(first, hint="\n".join(lines).strip())

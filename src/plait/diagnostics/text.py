"""Plain text for people: places with their lines of source, counts, names, and values and lists cut to fit."""

from collections.abc import Container, Sequence

from plait.diagnostics.place import Place

EXCERPT_WIDTH = 160
CALLS_SHOWN = 12


def trail(places: list[Place]) -> list[str]:
    """A place and the calls that led to it. Each line is shown once, because recursion repeats the same few."""
    by_line: dict[str, Place] = {}
    for place in places:
        by_line.setdefault(str(place), place)
    shown = list(by_line.values())
    if len(shown) > CALLS_SHOWN + 1:
        shown[CALLS_SHOWN:-1] = []
    return [line for at, place in enumerate(shown) for line in _excerpt("called from" if at else "-->", place)]


def shared_start(one: str, other: str) -> int:
    """The offset at which two texts first differ."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (left, right) in pairs if left != right), min(len(one), len(other)))


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def some_of(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def unused_name(stem: str, taken: Container[str]) -> str:
    """The first of `id`, `id_2`, `id_3` and so on that is free."""
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def percent(share: float) -> str:
    """One row in a million must not read as none, nor all but one as all."""
    shown = f"{share:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(shown, shown) if 0 < share < 1 else shown


def _excerpt(lead: str, place: Place) -> list[str]:
    lines = [f"  {lead} {place}" + (f" ({place.label})" if place.label else "")]
    if not place.text.strip():
        return lines
    skipped = max(0, place.column - EXCERPT_WIDTH // 2) if len(place.text) > EXCERPT_WIDTH else 0
    shown = place.text.replace("\t", " ")[skipped : skipped + EXCERPT_WIDTH]
    lines.append(f"  {place.line:>4} | {shown}")
    if place.column:
        indent = place.column - 1 - skipped
        lines.append(f"  {'':>4} | {' ' * indent}{'^' * max(1, min(place.width, len(shown) - indent))}")
    return lines

"""The one diagnostic type: a problem as data, so that it can be cached, collected and shown in more than one form.

A message is written where the problem is found, and rendered in one place.
"""

from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct, structs

from plait.diagnostics.place import Place as Place
from plait.diagnostics.text import trail


class Diagnostic(Struct, frozen=True):
    code: str  # Stable, in kebab case. `--allow` and `--warn-error-options` name it.
    message: str
    place: Place | None = None
    hint: str = ""
    stack: tuple[Place, ...] = ()  # The calls that led to `place`, innermost first.
    severity: Literal["error", "warning"] = "error"
    # The unique ids or files of the nodes that a warning concerns, which may be none. Unset for the whole project.
    about: tuple[str, ...] | None = None

    def __str__(self) -> str:
        lines = [f"{self.severity}[{self.code}]: {self.message}"]
        if self.place:
            lines += trail([self.place, *self.stack])
        if self.hint:
            lines.append("  hint: " + self.hint.replace("\n", "\n        "))
        return "\n".join(lines)


class PlaitError(Exception):
    """One or more problems that the user can fix. Front ends show them without a traceback."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__()
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


def error(code: str, message: str, place: Place | None = None, hint: str = "") -> PlaitError:
    """An exception to raise. Raised under a template with no place, it takes the place of the calling tag."""
    return PlaitError(Diagnostic(code, message, place, hint))


def warning(
    code: str, message: str, place: Place | None = None, hint: str = "", about: tuple[str, ...] | None = None
) -> Diagnostic:
    return Diagnostic(code, message, place, hint, severity="warning", about=about)


def half_a_character(problem: UnicodeEncodeError, place: Place | None = None) -> Diagnostic:
    """UTF-8 refuses nothing but surrogates."""
    message = f"A text holds \\u{ord(problem.object[problem.start]):x}, which is only half of a character."
    hint = "Look for that escape in a Jinja string. Write the character itself, or its whole code: \\U0001f600."
    return Diagnostic("encoding", message, place, hint)


def attempt_all(actions: Iterable[Callable[[], object]]) -> None:
    """Go on past a fault, and raise them all together, so that one run reports every mistake."""
    problems = []
    for action in actions:
        try:
            action()
        except PlaitError as fault:
            problems += fault.diagnostics
    if problems:
        raise PlaitError(*problems)


def near_matches(name: str, known: Iterable[object], cutoff: float = 0.7) -> list[str]:
    from difflib import SequenceMatcher, get_close_matches

    spellings = {str(candidate).lower(): str(candidate) for candidate in known if candidate != name}
    matches = get_close_matches(name.lower(), spellings, n=3, cutoff=cutoff)
    scores = [SequenceMatcher(None, match, name.lower()).ratio() for match in matches]
    # Beside a clear favourite, the others are noise.
    return [spellings[match] for match, score in zip(matches, scores, strict=True) if score > scores[0] - 0.1]


def misspellings(name: str, known: Iterable[object]) -> list[str]:
    """The names that this one is very likely a slip for. `orders_v1` is none for `orders_v2`, nor `orders_old`."""
    matches = near_matches(name, known, cutoff=0.85)
    digits = [*filter(str.isdigit, name)]
    return [each for each in matches if abs(len(each) - len(name)) < 2 and [*filter(str.isdigit, each)] == digits]


def did_you_mean(name: str, known: Iterable[object]) -> str:
    """A hint that names the closest spellings, or nothing."""
    matches = near_matches(name, known)
    return f"Did you mean {' or '.join(f'`{match}`' for match in matches)}?" if matches else ""


def add_place(fault: PlaitError, place: Place | None) -> PlaitError:
    """The first place that a fault passes is where it happened; the later ones are the calls that led there."""
    if place is not None:
        fault.diagnostics = [
            structs.replace(each, stack=(*each.stack, place)) if each.place else structs.replace(each, place=place)
            for each in fault.diagnostics
        ]
    return fault


def default_place(fault: PlaitError, place: Place | None) -> PlaitError:
    """For the problems that have none yet."""
    fault.diagnostics = [structs.replace(each, place=each.place or place) for each in fault.diagnostics]
    return fault

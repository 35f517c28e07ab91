"""Columns whose spelling allows two types, such as `04` or `06/19/2021`, and how the SQL that reads one decides.

Each use of the column is tried on both spellings: the cells as they are written, and as their type prints them.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import islice
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from plait.diagnostics import Diagnostic, Place
from plait.seeds import dates
from plait.seeds.columns import Column, Side, quotients_as_doubles, typed_despite_loss
from plait.seeds.notation import Notation, matcher
from plait.seeds.numbers import COMMA, LOOSE, POINT, spelled_for
from plait.seeds.settings import Settings

SAMPLE = 2000
_is_list = matcher(r"\d{1,3}(?:,\d{3})*")  # Or thousands.

Action = Literal[
    "text",  # Given to a function that takes only text.
    "typed",  # Given to one that takes only numbers or dates.
    "multiplied",  # Part of a factor. `detail` is how many digits the rest of the product adds.
    "printed",  # Made into text, or joined to some.
    "parsed",  # Cast to a date or a number.
    "ordered",  # By `max`, `<` and the like, or as `detail` says, by `order by`.
    "literal",  # Compared with the string in `detail`, or stands in for it.
    "like",  # `detail` is the pattern.
    "search",  # Searched for, or split at, the text in `detail`.
    "cut",  # `detail` is a slice, such as `0:4` or `-4:`.
    "padded",  # Given a zero in front.
    "unknown",  # Given to a function that Plait does not know.
    "unread",  # Named by code that Plait cannot read.
]


class Use(Struct, frozen=True):
    """One thing that a project does with a column."""

    action: Action
    detail: str = ""
    is_cast: bool = False  # It was cast to text first, which either type allows.
    is_firm: bool = True  # False for a hint, which any firm use outweighs.
    place: Place | None = None


class Choice(Struct, frozen=True):
    """A column that can be loaded as text, or typed."""

    column: Column  # As the file alone would have it.
    typed: Column | Diagnostic  # Or the warning that says what keeps it from its type.
    cells: list[str]
    readings: list[list[str]]  # The cells as the type prints them. Two lists if the order is unknown.
    by_dbt: Side | None  # None if dbt's value is wrong either way.
    is_date: bool
    rounds: bool = False  # The choice is between every digit, and a double.

    @property
    def default(self) -> Side | None:
        """What holds when no SQL tells."""
        if self.column.doubt == "list":
            return None
        return "text" if self.column.kind == "text" else "typed"

    @property
    def noun(self) -> str:
        return "date" if self.is_date else "number"

    @property
    def digits(self) -> int:
        return self.column.scale + max(len(cell.partition(".")[0]) for cell in self.cells)

    def needs_double(self, use: Use, max_digits: int) -> bool:
        """For a choice that `rounds`: whether the exact type may fail. A product has the digits of both factors."""
        if self.column.kind == "text":
            return use.action == "typed"
        # Decimals that take no `(p,s)` round a product to their own scale.
        return use.action == "multiplied" and 0 < max_digits < self.digits + int(use.detail)

    def is_spelt_otherwise(self, other: "Choice") -> bool:
        """Whether the two write one value in two ways, such as `04` and `004`, which would not match as text."""
        spellings = dict(zip(self.readings[0], self.cells, strict=True))
        return any(
            spellings.get(value, cell) != cell for value, cell in zip(other.readings[0], other.cells, strict=True)
        )


class Decision(Struct, frozen=True):
    side: Side | None  # None if nothing tells, or uses disagree.
    reasons: dict[Side, Use] = {}
    unread: Use | None = None


def choice_of(column: Column, cells: list[str], settings: Settings) -> Choice | None:
    """None if dbt and Plait read the column alike, or the seed's settings say how."""
    if column.declared or column.is_empty:
        return None
    if double := quotients_as_doubles(column, cells):
        return Choice(column, double, cells[:SAMPLE], [cells[:SAMPLE]], "typed", is_date=False, rounds=True)
    typed = column
    by_dbt: Side | None = "text"
    if column.kind == "text":
        if (found := typed_despite_loss(column.name, cells)) is None:
            return None
        typed = found
        by_dbt = "typed" if not typed.size or _are_numbers_to_dbt(cells) else "text"
    elif column.size:
        is_plain = _are_numbers_to_dbt(cells) and column.notation is not COMMA
        if settings.decimal_mark or (is_plain and not (column.notation is POINT and all(map(_is_list, cells)))):
            return None
        by_dbt = "typed" if is_plain else None if _are_numbers_to_dbt(cells) else "text"
    elif settings.date_order or column.notation not in dates.LOCAL:
        return None
    padded = (cell for cell in cells[SAMPLE:] if cell.startswith(("0", "+"))) if column.kind == "text" else ()
    cells = [*cells[:SAMPLE], *islice(padded, SAMPLE)]  # A sorted list of codes may have them all at its end.
    values = typed.notation.read_all(cells) or []
    printed = [spelled_for(typed.size, value) for value in values] if typed.size else values
    return Choice(column, typed, cells, [printed], by_dbt, is_date=not typed.size)


def kept_as_text(column: Column, cells: list[str], notations: list[Notation], note: Diagnostic) -> Choice:
    """For cells that these notations would read, but for what the note says. SQL that needs them to makes it a stop."""
    cells = cells[:SAMPLE]
    readings = [each for notation in notations if (each := notation.read_all(cells))] or [cells]
    return Choice(column, note, cells, readings, "text", is_date=notations[0].kind != "double")


def _are_numbers_to_dbt(cells: list[str]) -> bool:
    """It drops commas and currency signs, and knows no other grouping and no other way to write a minus."""
    return re.search(r"[('’−]|\d[^\S\n]+\d|-$", "\n".join(cells), re.MULTILINE) is None


def decide(uses: Iterable[tuple[Choice, Use]]) -> Decision:
    """The uses are of one column, and of those that it is joined with, which must keep to one type."""
    firm: dict[Side, Use] = {}
    hints: dict[Side, Use] = {}
    unread = None
    for choice, use in uses:
        is_split = (use.action, use.detail, use.is_cast) == ("search", ",", False)
        if choice.by_dbt == choice.default == "typed" and not is_split and use.action != "typed":
            continue  # Both tools read `101,205` as one number, unless SQL splits it.
        unread = unread or (use if use.action == "unread" else None)
        side, is_firm = _weigh(choice, use)
        if side:
            weighed = replace(use, is_firm=is_firm and use.is_firm)
            (firm if weighed.is_firm else hints).setdefault(side, weighed)
    if firm:
        return Decision(next(iter(firm)) if len(firm) == 1 else None, firm)
    # Text can be made from a typed value more often than the other way round.
    return Decision("typed" if "typed" in hints else next(iter(hints), None), hints, unread)


def _weigh(choice: Choice, use: Use) -> tuple[Side | None, bool]:
    """The side that a use speaks for, and whether the other would fail or give a wrong value."""
    cells, printed = choice.cells, choice.readings[0]
    as_text, as_typed = False, False
    match use.action:
        case "typed":
            return "typed", True
        case "parsed":
            return ("typed" if choice.by_dbt != "typed" else None), False
        case "ordered":
            if choice.by_dbt == "typed" and use.is_cast:
                return None, False
            is_wrong = all(_misorders(choice, each) for each in choice.readings)
            # Codes such as 9, 10 and X are often sorted only to number the rows.
            return ("typed" if is_wrong else None), choice.is_date or not use.detail or choice.by_dbt != "text"
        case "unknown":
            return (None if use.is_cast else choice.by_dbt), False
        case "unread" | "multiplied":
            return None, False
        case "padded":
            as_typed = choice.by_dbt == "typed"
        case "literal":
            as_text, as_typed = _is_among(use.detail, choice, use.is_cast)
        case "like":
            pattern = re.sub(r"[*?[]", r"[\g<0>]", use.detail).translate(str.maketrans("%_", "*?"))
            as_text, as_typed = (any(fnmatchcase(cell, pattern) for cell in each) for each in (cells, printed))
        case "search":
            as_text, as_typed = (any(use.detail in cell for cell in each) for each in (cells, printed))
        case "cut" if choice.is_date:
            part = slice(*(int(bound) if bound else None for bound in use.detail.split(":")))
            as_text, as_typed = (all(_is_whole(cell, part) for cell in each) for each in (cells, printed))
    if as_typed and not as_text and (use.is_cast or use.action in ("literal", "padded")):
        return "typed", True
    if as_text and not as_typed:
        return "text", True
    if use.action == "literal":
        return None, False
    # A bare text function would refuse the type. After a cast, the result is at least dbt's.
    return "text", not use.is_cast and use.action not in ("printed", "padded")


def _misorders(choice: Choice, printed: list[str]) -> bool:
    """Whether sorting the text puts the values out of order."""
    values = [value for _, value in sorted(zip(choice.cells, printed, strict=True))]
    return values != (sorted(values) if choice.is_date else sorted(values, key=float))


def _is_among(literal: str, choice: Choice, is_cast: bool) -> tuple[bool, bool]:
    """Whether a string could stand among the cells as text, and among the typed values."""
    cells, printed = choice.cells, choice.readings[0]
    if is_cast and not any(map(str.isdigit, literal)):
        return False, False  # A word such as 'unknown' suits the text of either.
    if choice.is_date:
        is_iso = re.match(r"\d{4}-\d\d-\d\d", literal) is not None
        return not is_iso or cells[0][:10] == printed[0][:10], is_iso
    if LOOSE.read(literal.strip()) is None:
        return True, False
    # A warehouse reads '04' as 4 beside a number, but '4' never equals '04'.
    return literal in cells or literal not in printed, not is_cast or literal in printed or literal not in cells


def _is_whole(cell: str, part: slice) -> bool:
    """Whether a slice of a date keeps its numbers whole. The last two digits of a year count as one."""
    start, end, _ = part.indices(len(cell))
    for field in re.finditer(r"\d+|[A-Za-z]+", cell):
        is_short_year = len(field[0]) == 4 and start == field.start() + 2
        if (field.start() < start < field.end() and not is_short_year) or field.start() < end < field.end():
            return False
    return cell[start:end][:1].isalnum() and cell[start:end][-1:].isalnum()

"""The typing rules: from a column's cells to its notation and type. The first notation that fits every cell wins."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from plait.seeds import dates, numbers
from plait.seeds.notation import Kind, Notation, Shortcut, matcher, unchanged_if
from plait.seeds.settings import Settings

NOTHING = Notation("integer", lambda cell: None)  # As in dbt, a column with no values is an integer.
TEXT = Notation("text", str)
BOOLEAN = Notation("boolean", unchanged_if("(?i:true|false)"), Shortcut("true|false|True|False|TRUE|FALSE"))
# Left for the warehouse to cast to the declared type.
UNREAD = Notation("text", str, Shortcut(r"-?[\d.]+|(?i:[tfyn]|yes|no|true|false)"))

_FAMILIES = {
    "integer": r"u?(?:tiny|small|big|huge|byte)?int(?:eger|\d+)?|long|short",
    "number": r"(?:big)?(?:numeric|decimal)|dec|number|double(?: precision)?|float\d*|real",
    "date": "date",
    "timestamp": r"datetime|timestamp(?:_ntz|_s|_ms|_us)?(?: without time zone)?",
    "instant": r"timestamp(?:tz|_tz|_ltz| with time zone)",
    "boolean": "bool(?:ean)?",
}
_has_fraction = matcher(r"[+-]?\d*(?:\.\d*[1-9]\d*(?:[eE][+-]?\d+)?|\.?\d*[eE]-\d+)")
_is_pair = matcher(r"\d+(?:,(?:0|[1-9]\d*))?")
_has_short_year = matcher(r"(?:\d\d?-[A-Za-z]{3}-|\d\d[.]\d\d[.]|\d\d-\d\d-)\d\d(?: .*)?")  # Unlike a version.
_WHOLE_OR_UNREAD = Notation("text", lambda cell: None if _has_fraction(cell) else cell, Shortcut(r"-?\d+"))
_DATE_OR_UNREAD = Notation(
    "text", lambda cell: None if dates.depends_on_order(cell) else cell, Shortcut(r"\d{4}-[\d :TZ.+-]*\d(?:Z| UTC)?")
)
_MOMENT_OR_UNREAD = Notation(
    "text", lambda cell: dates.DECLARED[-1].read(cell) or _DATE_OR_UNREAD.read(cell), Shortcut(r"\d{4}-[\d :.-]+ UTC")
)

Doubt = Literal["", "date-order", "decimal-mark", "fraction", "list"]
Side = Literal["text", "typed"]  # Of a column whose spelling allows two types.


class Column(Struct, frozen=True):
    """A seed's column. `declared` is its entry in `column_types`, which a warehouse uses in place of `kind`."""

    name: str
    kind: Kind
    declared: str | None = None
    notation: Notation = TEXT
    size: numbers.Size | None = None
    symbol: str = ""  # The currency or percent sign that its numbers carry.
    doubt: Doubt = ""
    shows: str = ""  # The convention that its cells prove, which settles the file's other columns.

    @property
    def scale(self) -> int:
        """Digits after the point, for the kind `decimal`. The precision is always 38."""
        return self.size.scale if self.size else 0

    @property
    def is_empty(self) -> bool:
        return self.notation is NOTHING

    @property
    def shortcut(self) -> Shortcut:
        if self.doubt:
            return Shortcut()
        return numbers.shortcut(self.notation, self.size, self.symbol) if self.size else self.notation.shortcut

    def convert(self, cell: str, null_words: frozenset[str]) -> str | None:
        """The text to load for a cell of this column, or None for NULL."""
        trimmed = cell.strip()
        if trimmed.lower() in null_words:
            return None
        if self.kind == "text" and (self.notation is TEXT or self.declared is None):
            return cell
        value = self.notation.read(trimmed)
        assert value is not None, "a column is typed from all of its cells"
        return numbers.spelled_for(self.size, value) if self.size else value


def family_of(sql_type: str) -> str:
    """Which of `_FAMILIES` a type belongs to, in any engine's spelling. Empty for text and all others."""
    name = re.sub(r"\s*\(.*?\)", "", sql_type.strip().lower())
    return next((family for family, pattern in _FAMILIES.items() if re.fullmatch(pattern, name)), "")


def values_in(cells: Iterable[str], null_words: frozenset[str]) -> list[str]:
    """The distinct cells that are not NULL, trimmed, in file order."""
    return [cell for cell in dict.fromkeys(map(str.strip, cells)) if cell.lower() not in null_words]


def type_columns(
    names: Sequence[str], values: Sequence[list[str]], settings: Settings, sides: Mapping[str, Side]
) -> list[Column]:
    """Types for a file's columns. One that could be read two ways takes its side, or follows the others."""
    columns = [type_column(name, cells, settings) for name, cells in zip(names, values, strict=True)]
    shown = {column.shows for column in columns}
    orders, marks = shown & {"dmy", "mdy"}, shown & {".", ","}
    # A comma separates the cells only where it is not the decimal mark.
    usual_mark = None if settings.delimiter == ";" else "."
    agreed = {
        "date_order": settings.date_order or (orders.pop() if len(orders) == 1 else None),
        "decimal_mark": settings.decimal_mark or (usual_mark if "," not in marks else None),
    }
    if len(marks) == 1 and not agreed["decimal_mark"] and (settings.delimiter != "," or "." in marks):
        agreed["decimal_mark"] = marks.pop()
    settled = replace(settings, **agreed)

    def settle(column: Column, cells: list[str]) -> Column:
        side = sides.get(column.name) if cells else None
        if side == "text":
            return Column(column.name, "text")
        if side and (double := quotients_as_doubles(column, cells)):
            return double
        if column.doubt == "list":
            return replace(column, doubt="") if side or "," in shown else column
        if column.doubt:
            return replace(type_column(column.name, cells, settled), shows="")
        return (side and column.kind == "text" and typed_despite_loss(column.name, cells)) or column

    return [settle(column, cells) for column, cells in zip(columns, values, strict=True)]


def typed_despite_loss(name: str, cells: list[str]) -> Column | None:
    """The numbers or timestamps in cells that only text keeps whole, such as `04`."""
    text, values = Column(name, "text"), numbers.LOOSE.read_all(cells)
    if values and len(numbers.symbols_in(cells)) < 2 and (size := numbers.measure(values)):
        return replace(text, kind=size.kind, notation=numbers.LOOSE, size=size)
    return _first_fit(text, cells, (dates.LOOSE,))


def quotients_as_doubles(column: Column, cells: list[str]) -> Column | None:
    """As in dbt. A decimal with so many places could not be multiplied by another, whose places add to its own."""
    values = column.kind in ("decimal", "text") and numbers.PLAIN.read_all(cells)
    if not values or not numbers.are_quotients(values):
        return None
    return replace(column, kind="double", notation=numbers.PLAIN, size=numbers.Size("double"))


def type_column(name: str, cells: list[str], settings: Settings) -> Column:
    declared = settings.column_types.get(name.strip())
    text = Column(name, "text", declared)
    family = None if declared is None else family_of(declared)
    if not cells:
        return Column(name, "integer", declared, NOTHING)
    if family == "":
        return text
    if family is None:
        typed = _as_number(text, cells, settings) or _first_fit(text, cells, (BOOLEAN, *dates.ISO))
        return typed or _as_local_date(text, cells, settings) or text
    if family == "boolean":
        return _first_fit(text, cells, (BOOLEAN,)) or replace(text, notation=UNREAD)
    if family in ("integer", "number"):
        number = _as_number(text, cells, settings)
        if family == "number":
            return number or replace(text, notation=UNREAD)
        if number and number.kind != "double" and not number.scale:
            return number
        whole = None if number else _first_fit(text, cells, (_WHOLE_OR_UNREAD,))
        return whole or replace(number or text, doubt=(number and number.doubt) or "fraction")
    naive = family == "timestamp"
    return (
        _first_fit(text, cells, (dates.ISO[0], *dates.DECLARED[: 2 if naive else 1], dates.COMPACT))
        or _as_local_date(text, cells, settings)
        or _first_fit(text, cells, (_MOMENT_OR_UNREAD if naive else _DATE_OR_UNREAD,))
        or replace(text, doubt="date-order")
    )


def _first_fit(text: Column, cells: list[str], notations: Iterable[Notation]) -> Column | None:
    for notation in notations:
        if notation.read_all(cells) is not None:
            return replace(text, kind=notation.kind, notation=notation)
    return None


def _as_number(text: Column, cells: list[str], settings: Settings) -> Column | None:
    mark = settings.decimal_mark
    notations = (numbers.COMMA,) if mark == "," else (numbers.PLAIN, numbers.POINT, numbers.COMMA)[: 2 if mark else 3]
    for notation in (numbers.WHOLE, *([] if text.declared else [numbers.CODE]), *notations):
        if (values := notation.read_all(cells)) is not None:
            break
    else:
        return None
    if notation is numbers.CODE:
        return replace(text, notation=notation)
    if notation is numbers.COMMA and not mark and settings.delimiter != ";" and "," not in "".join(cells):
        return None  # 192.168.100.200 is no number.
    symbol = numbers.symbols_in(cells)
    if len(symbol) > 1 or (size := numbers.measure(values)) is None:
        return None
    column = replace(text, kind=size.kind, notation=notation, size=size, symbol=symbol)
    if mark or notation is numbers.WHOLE:
        return column
    if notation is numbers.COMMA and not text.declared and _may_be_lists(cells, values, settings.delimiter):
        return replace(column, doubt="list")
    rival = None if notation is numbers.COMMA else numbers.COMMA.read_all(cells)
    if rival is None:
        return replace(column, shows=notation.convention)
    return column if rival == values else replace(column, doubt="decimal-mark")


def _may_be_lists(cells: list[str], values: list[str], delimiter: str) -> bool:
    """`1,2` is a decimal or two items. Where commas are decimal marks, files seldom have them as separators."""
    if not all(map(_is_pair, cells)):
        return False
    if len(set(map(Decimal, values))) < len(values):
        return True  # `3,1` and `3,10` would become one value.
    are_amounts = len(cells) > 2 and all(cell[-3:-2] == "," for cell in cells)
    return delimiter == "," and not are_amounts


def _as_local_date(text: Column, cells: list[str], settings: Settings) -> Column | None:
    if settings.date_order:
        return _first_fit(text, cells, (*dates.BY_ORDER[settings.date_order], *dates.UNAMBIGUOUS))
    if column := _first_fit(text, cells, dates.UNAMBIGUOUS):
        return column
    day_first, month_first = _first_fit(text, cells, dates.DAY_FIRST), _first_fit(text, cells, dates.MONTH_FIRST)
    if day_first and month_first:
        alike = day_first.notation.read_all(cells) == month_first.notation.read_all(cells)
        return day_first if alike else replace(text, doubt="date-order")
    if column := day_first or month_first:
        return replace(column, shows=column.notation.convention)
    short_years = all("/" in cell and dates.depends_on_order(cell) for cell in cells) or (
        all(map(_has_short_year, cells)) and _first_fit(text, cells, (*dates.BY_ORDER["dmy"], *dates.BY_ORDER["mdy"]))
    )
    return replace(text, doubt="date-order") if short_years else None


def unclear_cell(column: Column, cells: list[str], settings: Settings) -> str:
    """The cell that best shows why a column is in doubt."""
    if column.doubt == "decimal-mark":
        return next(cell for cell in cells if numbers.POINT.read(cell) != numbers.COMMA.read(cell))
    if column.doubt == "fraction":
        read = column.notation.read
        return next((cell for cell in cells if _has_fraction(read(cell) or cell)), cells[0])
    unclear = [cell for cell in cells if dates.depends_on_order(cell)] or cells
    day_first, month_first = dates.BY_ORDER["dmy"][-1].read, dates.BY_ORDER["mdy"][-1].read
    if settings.date_order:
        read = dates.BY_ORDER[settings.date_order][-1].read
        return next((cell for cell in cells if read(cell) is None), unclear[0])
    return next((cell for cell in unclear if day_first(cell) != month_first(cell)), unclear[0])

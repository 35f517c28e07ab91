"""How people write dates and times. Each is read to ISO form, and a time with an offset to UTC."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta

from plait.seeds.notation import Notation, Shortcut, matcher

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])}
_MONTHS["sept"] = 9

_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_ANY_YEAR = r"(?P<year>\d{4}|\d\d)"
_NAME = r"(?P<month>[A-Za-z]{3,9})\.?"
_ISO_DAY = f"{_YEAR}-{_MONTH}-{_DAY}"
_FRACTION = r"(?:[.,](?P<fraction>\d{1,6})0*)?"  # Digits past the microsecond would be lost.
_CLOCK = rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d){_FRACTION})?"
_SPOKEN_CLOCK = rf",? {_CLOCK}(?:[ \u202f]?(?P<half>[AaPp])[Mm])?"
_ISO_CLOCK = rf"(?P<hour>\d\d)(?::?(?P<minute>\d\d)(?::?(?P<second>\d\d){_FRACTION})?)?"
_ISO_STAMP = rf"{_YEAR}-?(?P<month>\d\d)-?(?P<day>\d\d)T{_ISO_CLOCK}"
_UTC = r"(?:Z|[+-]00(?::?00)?)"
_OFFSET = r"(?:Z|(?P<sign>[+-])(?P<hours>[01]\d)(?::?(?P<minutes>[0-5]\d))?)"


def _day(parts: dict[str, str]) -> date:
    year, month = int(parts["year"]), parts["month"]
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900  # As POSIX has it.
    return date(year, int(month) if month.isdigit() else _MONTHS.get(month.lower(), 0), int(parts["day"]))


def _moment(parts: dict[str, str]) -> datetime:
    day, hour = _day(parts), int(parts["hour"] or 0)
    if half := parts.get("half"):
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (half in "Pp")
    microsecond = int(parts.get("fraction", "").ljust(6, "0"))
    moment = datetime(
        day.year, day.month, day.day, hour, int(parts["minute"] or 0), int(parts["second"] or 0), microsecond
    )
    if sign := parts.get("sign"):
        moment -= timedelta(hours=int(sign + parts["hours"]), minutes=int(sign + (parts["minutes"] or "0")))
    return moment


def _reader(build: Callable[[dict[str, str]], date], *patterns: str) -> Callable[[str], str | None]:
    matchers = list(map(matcher, patterns))

    def read(cell: str) -> str | None:
        found = next(filter(None, (matches(cell) for matches in matchers)), None)
        try:
            return str(build(found.groupdict(""))) if found else None
        except (ValueError, OverflowError):
            return None

    return read


def _calendar(layout: str, pad: str = "0", named: bool = False) -> str:
    """A pattern for the days that exist, given the order of `Y`, `M` and `D`."""
    early = f"{pad}[1-9]"
    leap = r"[12]\d(?:0[48]|[2468][048]|[13579][26])|2000"
    if named:
        names = [f"(?i:{name[:3]}(?:{name[3:]})?)" for name in _MONTH_NAMES.split()]
        choices = (range(1, 13), (1, *range(3, 13)), (1, 3, 5, 7, 8, 10, 12), (2,))
        months = ["|".join(names[number - 1] for number in numbers) for numbers in choices]
    else:
        months = [f"{early}|1[0-2]", f"{pad}[13-9]|1[0-2]", f"{pad}[13578]|1[02]", f"{pad}2"]
    cases = zip((*[r"[12]\d{3}"] * 3, leap), months, (rf"{early}|1\d|2[0-8]", "29|30", "31", "29"), strict=True)
    spelled = (
        layout.translate({ord(letter): f"(?:{part})" for letter, part in zip("YMD", case, strict=True)})
        for case in cases
    )
    return f"(?:{'|'.join(spelled)})"


_SURE_DAY = _calendar("Y-M-D")
_SURE_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d"
_SURE_FRACTION = r"(?:\.\d{1,6})?"
_SURE_STAMP = f"{_SURE_DAY}T{_SURE_CLOCK}{_SURE_FRACTION}"
_SURE_OFFSET = r"(?:Z|[+-][01]\d:[0-5]\d)"
_ZONED = "replace({0}, 'Z', '+00:00')"
_TO_UTC = (
    f"left({_ZONED}, -6)::timestamp - to_minutes(({_ZONED}[-6] || '1')::int"
    f" * ({_ZONED}[-5:-4]::int * 60 + {_ZONED}[-2:]::int))"
)


def _iso(pattern: str, sure: str, sql: str = "{0}", build: Callable[[dict[str, str]], date] = _moment) -> Notation:
    read = _reader(build, pattern)
    is_sure = matcher(sure)

    def keep_or_read(cell: str) -> str | None:
        return cell if is_sure(cell) else read(cell)

    return Notation(
        "date" if build is _day else "timestamp", keep_or_read if sql == "{0}" else read, Shortcut(sure, sql)
    )


# The spellings that dbt reads, and no more: a column that it leaves as text keeps both its type and its value.
ISO = (
    _iso(_ISO_DAY, _SURE_DAY, build=_day),
    _iso(rf"{_ISO_DAY} +(?P<hour>\d\d?):(?P<minute>\d\d?):(?P<second>\d\d?)", f"{_SURE_DAY} {_SURE_CLOCK}"),
    _iso(_ISO_STAMP, _SURE_STAMP),
    _iso(f"{_ISO_STAMP}{_UTC}?", rf"{_SURE_STAMP}(?:Z|\+00:00)?", "split_part(rtrim({0}, 'Z'), '+', 1)"),
    _iso(_ISO_STAMP + _OFFSET, _SURE_STAMP + _SURE_OFFSET, _TO_UTC),
)

_read_any_stamp = _reader(_moment, f"{_ISO_STAMP}{_OFFSET}?")
# What dbt takes for a timestamp too: offsets on only some cells, and digits past the microsecond, which are cut.
LOOSE = Notation("timestamp", lambda cell: _read_any_stamp(re.sub(r"(?<=[.,]\d{6})\d+", "", cell)))

_SURE_LOOSE = f"{_SURE_DAY}[T ]{_SURE_CLOCK}{_SURE_FRACTION}"
# For a column declared as a timestamp with no zone, where the warehouse would drop the offset unread.
DECLARED = (
    _iso(rf"{_ISO_DAY}(?:[T ]{_CLOCK})?", f"{_SURE_LOOSE}|{_SURE_DAY}"),
    _iso(rf"{_ISO_DAY}(?:[T ]{_CLOCK} ?{_OFFSET}?)?", _SURE_LOOSE + _SURE_OFFSET, _TO_UTC),
)
# For a column declared as a date or a time. Snowflake would take 20240131 for seconds since 1970.
COMPACT = Notation(
    "date",
    _reader(_day, rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)", _ISO_DAY),
    Shortcut(_calendar("YMD"), "strptime({0}, '%Y%m%d')::date"),
)


def _local(
    patterns: tuple[str, ...], layouts: tuple[str, ...] = (), convention: str = "", named: bool = False
) -> tuple[Notation, Notation]:
    """A regional spelling, without and with times. `layouts` are its commonest forms, such as `D/M/Y`."""
    sure = "|".join(_calendar(re.sub("[.,]", r"[\g<0>]", layout), "0?", named) for layout in layouts)
    formats = [
        layout.translate({ord("Y"): "%Y", ord("M"): month, ord("D"): "%d"})
        for layout in layouts
        for month in (("%b", "%B") if named else ("%m",))
    ]
    days = Shortcut(sure, f"strptime({{0}}, {formats})::date")
    moments = Shortcut(
        sure and rf"(?:{sure})(?: (?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?)?",
        f"strptime({{0}}, {[day + clock for day in formats for clock in (' %H:%M:%S', ' %H:%M', '')]})",
    )
    with_clock = (f"{pattern}(?:{_SPOKEN_CLOCK})?" for pattern in patterns)
    return (
        Notation("date", _reader(_day, *patterns), days, convention),
        Notation("timestamp", _reader(_moment, *with_clock), moments, convention),
    )


_ORDINAL = f"{_DAY}(?:st|nd|rd|th)?"
_NAMED_LAYOUTS = ("D M Y", "D-M-Y", "M D, Y")
# These have one meaning. No country that writes dots puts the month first.
UNAMBIGUOUS = (
    *_local((f"{_YEAR}/{_MONTH}/{_DAY}",), ("Y/M/D",)),
    *_local((rf"{_DAY}\. ?{_MONTH}\. ?{_YEAR}",), ("D.M.Y",)),
    *_local((rf"{_ORDINAL}\.?[ /-]{_NAME},?[ /-]{_YEAR}", f"{_NAME} {_ORDINAL},? {_YEAR}"), _NAMED_LAYOUTS, named=True),
)
DAY_FIRST = _local((f"{_DAY}[/-]{_MONTH}[/-]{_YEAR}",), ("D/M/Y", "D-M-Y"), "dmy")
MONTH_FIRST = _local((f"{_MONTH}[/-]{_DAY}[/-]{_YEAR}",), ("M/D/Y", "M-D-Y"), "mdy")

# Read only when `plait_date_order` is set: 01/02/03 could be anything, and 1.2.24 a version.
_NAMED_SHORT = f"{_DAY}[ -]{_NAME}[ -]{_ANY_YEAR}"
BY_ORDER = {
    "dmy": (*DAY_FIRST, *_local((f"{_DAY}[/.-]{_MONTH}[/.-]{_ANY_YEAR}", _NAMED_SHORT))),
    "mdy": (*MONTH_FIRST, *_local((f"{_MONTH}[/.-]{_DAY}[/.-]{_ANY_YEAR}", _NAMED_SHORT))),
}
LOCAL = frozenset((*UNAMBIGUOUS, *BY_ORDER["dmy"], *BY_ORDER["mdy"]))  # dbt leaves these as text.


def depends_on_order(cell: str) -> bool:
    """Whether a warehouse would have to guess which of this cell's numbers is the day."""
    return re.match(r"\d\d?([/.-])\d\d?\1(?:\d{4}|\d\d)(?!\d)", cell) is not None

"""How people write numbers, and the narrowest type that keeps their value."""

import re
from collections.abc import Callable
from decimal import Decimal

from msgspec import Struct

from plait.seeds.notation import Kind, Notation, Shortcut, matcher, unchanged_if

MAX_PRECISION = 38  # The widest decimal that all engines have.
_DOUBLE_DIGITS = 15  # Any decimal of this many digits survives a double.
_PRINTED_DOUBLE_DIGITS = 17
_PRINTED_DOUBLE_PROOF = 100  # This many long cells that all survive show that a program printed them from doubles.

_SYMBOLS = "$€£¥¢₹₩₪₫₭₮₦₱₡₤₽₺฿؋៛﷼ƒ%"
_GROUPS = {".": ",'’ \u00a0\u202f\u2009", ",": ".'’ \u00a0\u202f\u2009"}
_SPACE = "[ \u00a0\u202f]?"
_WHOLE = r"(?:0|[1-9]\d*)"
_NOT_FINITE = r"(?i:nan|[+-]?inf(?:inity)?)"
_ASCII = str.maketrans("０１２３４５６７８９．，－−", "0123456789.,--")

_is_short = matcher(r"-?\d{1,9}(?:\.\d{1,6})?")
_is_plain = matcher(rf"[+-]?(?:{_WHOLE}(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{{1,3}})?|{_NOT_FINITE}")


def _styled(mark: str) -> Callable[[str], str | None]:
    """A reader for numbers as spreadsheets show them: grouped, with a currency, or negative in brackets."""
    groups = _GROUPS[mark]
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    matches = matcher(
        rf"(?P<open>\()?(?P<sign>[+-])?(?:[{_SYMBOLS}]{_SPACE})?(?P<inner>-)?"
        rf"(?P<whole>{_WHOLE}|[1-9]\d{{0,2}}(?P<group>[{groups}])\d{{3}}(?:(?P=group)\d{{3}})*{lakhs})"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<exponent>[eE][+-]\d{{1,3}})?"
        rf"(?:{_SPACE}[{_SYMBOLS}])?(?P<after>-)?(?(open)\))"
    )
    ungrouped = str.maketrans("", "", groups)

    def read(cell: str) -> str | None:
        if mark == "." and _is_plain(cell):
            return cell
        if not (found := matches(cell.translate(_ASCII))):
            return None
        signs = "".join(filter(None, found.group("open", "sign", "inner", "after")))
        if len(signs) > 1:
            return None
        fraction = f".{found['fraction']}" if found["fraction"] else ""
        minus = "" if signs in ("", "+") else "-"
        return f"{minus}{found['whole'].translate(ungrouped)}{fraction}{found['exponent'] or ''}"

    return read


WHOLE = Notation("double", unchanged_if(f"-?{_WHOLE}"))
PLAIN = Notation("double", lambda cell: cell if _is_plain(cell) else None, convention=".")
POINT = Notation("double", _styled("."), convention=".")
COMMA = Notation("double", _styled(","), convention=",")

_is_padded = matcher(r"[+-]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?")
# What dbt takes for a number, leading zeros and all.
LOOSE = Notation("double", lambda cell: format(Decimal(cell), "f") if _is_padded(cell) else POINT.read(cell))

# Postcodes, phone numbers and part numbers. They are numbers only beside a cell that can be nothing else.
_CODE = rf"\+?\d[\d ]*-?|\(\d+\)|\d+[eE]\d+|{_NOT_FINITE}"
CODE = Notation("text", unchanged_if(_CODE), Shortcut(r"\+?\d+(?:[eE]\d+)?"))


class Size(Struct, frozen=True):
    kind: Kind
    scale: int = 0  # Digits after the point, for a decimal.
    digits: int = _DOUBLE_DIGITS  # For a double, the length up to which a cell is taken on trust.
    # For a double, what lets a smaller pattern describe its cells: few decimals, or few digits before the point.
    is_short: bool = False
    reach: int = _DOUBLE_DIGITS - 1


def symbols_in(cells: list[str]) -> str:
    text = "".join(cells)
    return "".join(symbol for symbol in _SYMBOLS if symbol in text)


def measure(values: list[str]) -> Size | None:
    """The type for these numbers: dbt's choice where it loses nothing. None if no numeric type holds them all."""
    numbers = list(map(Decimal, values))
    finite = all(map(Decimal.is_finite, numbers))
    if finite and all(number == number.to_integral_value() for number in numbers):
        low, high = min(numbers), max(numbers)
        if low >= -(2**31) and high < 2**31:
            return Size("integer")
        if low >= -(2**63) and high < 2**63:
            return Size("bigint")
        if low > -(10**MAX_PRECISION) and high < 10**MAX_PRECISION:
            return Size("decimal")
    if digits := _digits_in_doubles(values):
        if all(map(_is_short, values)):
            return Size("double", is_short=True)
        largest = max(map(Decimal.adjusted, numbers))
        return Size("double", digits=digits, reach=next((n for n in (3, 7) if largest < n), _DOUBLE_DIGITS - 1))
    if finite:
        scale = max(0, *(-int(number.as_tuple().exponent) for number in numbers))
        if max(0, *(number.adjusted() + 1 for number in numbers if number)) + scale <= MAX_PRECISION:
            return Size("decimal", scale)
    return None


def are_quotients(values: list[str]) -> bool:
    """Whether a double keeps the whole part of each, and so would cut only their fractions."""
    numbers = [number for number in map(Decimal, values) if number.is_finite() and number]
    is_long = any(len(number.as_tuple().digits) > _DOUBLE_DIGITS for number in numbers)
    return is_long and all(-MAX_PRECISION <= number.adjusted() < _DOUBLE_DIGITS for number in numbers)


def _digits_in_doubles(values: list[str]) -> int:
    """`Size.digits` if doubles hold these numbers, else 0."""
    proofs = 0
    for value in values:
        if len(value) <= _DOUBLE_DIGITS and "e" not in value and "E" not in value:
            continue
        number, double = Decimal(value), float(value)
        length = len(number.as_tuple().digits)
        # Programs print a double either in its shortest form or to a fixed number of digits.
        if number == Decimal(repr(double)) or number == Decimal(f"{double:.{length}g}"):
            proofs += length > _DOUBLE_DIGITS
        elif proofs < _PRINTED_DOUBLE_PROOF or not _DOUBLE_DIGITS < length <= _PRINTED_DOUBLE_DIGITS:
            return 0
    return _PRINTED_DOUBLE_DIGITS if proofs >= _PRINTED_DOUBLE_PROOF else _DOUBLE_DIGITS


def spelled_for(size: Size, value: str) -> str:
    """A number as a column of this size takes it: `12.0` and `1.2E+1` are `12` to an integer."""
    if size.kind == "double" or value.isdigit():
        return value
    number = Decimal(value)
    return format(number, "f") if size.scale else str(int(number))


def shortcut(notation: Notation, size: Size, symbol: str) -> Shortcut:
    if notation is LOOSE and size.kind == "integer":
        return Shortcut(r"[+-]?\d{1,9}", "{0}::integer")
    mark = notation.convention or "."
    point = f"[{mark}]"
    grouped = r"[1-9]\d{0,2}(?:GROUP\d{3}){1,2}"
    if size.kind == "double":
        lengths = range(1, size.reach + 1)
        split = "|".join(rf"[1-9]\d{{{whole - 1}}}{point}\d{{1,{size.digits - whole}}}" for whole in lengths)
        plain = rf"0|[1-9]\d{{0,14}}|0{point}0{{0,9}}\d{{1,{size.digits}}}|{split}"
        fraction = rf"(?:{point}\d{{1,6}})?"
        if size.is_short:
            plain = rf"(?:0|[1-9]\d{{0,8}}){fraction}"
    else:
        if size.scale == MAX_PRECISION:
            return Shortcut()
        whole = {
            "integer": r"0|[1-9]\d{0,8}|1\d{9}|20\d{8}",
            "bigint": r"0|[1-9]\d{0,17}|[1-8]\d{18}",
        }.get(size.kind, rf"0|[1-9]\d{{0,{MAX_PRECISION - size.scale - 1}}}")
        fraction = rf"(?:{point}\d{{1,{size.scale}}})?" if size.scale else rf"(?:{point}0+)?"
        plain = whole if notation is WHOLE else f"(?:{whole}){fraction}"
    sql = "{0}"
    if notation in (POINT, COMMA):
        group = _GROUPS[mark][0]
        if size.scale <= MAX_PRECISION - 9:
            plain += f"|{grouped.replace('GROUP', f'[{group}]')}{fraction}"
        for noise in symbol + group:
            sql = f"replace({sql}, '{noise}', '')"
        sql = f"replace({sql}, ',', '.')" if mark == "," else sql
    if notation is not WHOLE and size.kind != "double" and not size.scale:
        sql = f"split_part({sql}, '.', 1)"
    affix = f"{re.escape(symbol)}?" if symbol else ""
    return Shortcut(f"-?{affix}(?:{plain}){affix}", sql)

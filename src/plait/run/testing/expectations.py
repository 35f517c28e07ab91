"""Compare what a macro gave with what its test expects. Each function describes the difference, or gives ""."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from difflib import ndiff
from typing import Any

from jinja2 import Undefined

from plait.diagnostics.text import shared_start
from plait.parse.properties.macro_tests import Query
from plait.warehouses.engine import Result

RELATIVE_TOLERANCE = 1e-9  # For floats only.
ONE_LINE = 100
ROWS_SHOWN = 20
_SPACE = re.compile(r"""('(?:[^'\n]|'')*')|\s+""")
_AROUND_PUNCTUATION = re.compile(r"""('(?:[^'\n]|'')*')| (?=[(),])|(?<=[(),]) """)


def folded(text: str) -> str:
    """With each run of white space as one space, except inside a quoted string."""
    return _SPACE.sub(lambda found: found[1] or " ", text).strip()


def _comparable(text: str) -> str:
    """A macro's layout puts line breaks beside brackets and commas, where they mean nothing."""
    return _AROUND_PUNCTUATION.sub(lambda found: found[1] or "", folded(text))


def text_difference(expected: str, actual: str, lead: str = "The call rendered other text.") -> str:
    if _comparable(expected) == _comparable(actual):
        return ""
    wanted, got = folded(expected), folded(actual)
    if max(len(wanted), len(got)) <= ONE_LINE or "\n" not in expected.strip():
        return _pair(lead, wanted, got, _difference_in(got, wanted))
    lines = [[folded(line) for line in text.splitlines() if line.strip()] for text in (expected, actual)]
    changes = map(str.rstrip, ndiff(lines[0], lines[1]))
    return "\n  ".join([f"{lead} - is expected, + is what it gave.", *changes])


def _difference_in(got: str, wanted: str) -> tuple[int, int]:
    """Where each of two folded texts first differs from the other in more than layout."""
    same = shared_start(_comparable(wanted), _comparable(got))

    def offset(text: str) -> int:
        layout = {found.start() for found in _AROUND_PUNCTUATION.finditer(text) if not found[1]}
        return [*(at for at in range(len(text)) if at not in layout), len(text)][same]

    return offset(wanted), offset(got)


def _pair(lead: str, wanted: str, got: str, offsets: tuple[int, int] | None = None) -> str:
    """The caret is under the first difference in `got`."""
    offsets = offsets or (shared_start(wanted, got),) * 2
    is_long = max(len(wanted), len(got)) > ONE_LINE
    skips = [max(0, offset - ONE_LINE // 2) * is_long for offset in offsets]
    wanted, got = (
        "..." * bool(at) + text[at : at + 2 * ONE_LINE] for at, text in zip(skips, (wanted, got), strict=True)
    )
    indent = " " * (offsets[1] - skips[1] + len("...") * bool(skips[1]))
    return f"{lead}\n  expected: {wanted}\n  got:      {got}\n            {indent}^"


def value_difference(expected: Any, value: Any) -> str:
    actual = _plain(value)
    # What a macro prints has the white space of its layout around it.
    if _equal(expected, actual) or (isinstance(actual, str) and expected == actual.strip()):
        return ""
    return _pair("The call returned another value.", _shown(expected), _shown(actual))


def rows_difference(expected: list[Any], result: Result, given: Query | None, sql: str, *, ordered: bool) -> str:
    """An expected row is a value, a list of values, or a mapping of the columns that matter."""
    names = [name for name, _ in result.columns]
    rows = [[_plain(value) for value in row] for row in result.rows]
    lines = []
    if ordered and len(rows) == len(expected):
        inputs = [f" {_shown(dict(zip(given.columns, row, strict=True)))}" for row in given.rows] if given else []
        for at, (wanted, row) in enumerate(zip(expected, rows, strict=True)):
            if not _equal(wanted, got := _like(wanted, row, names)):
                source = inputs[at] if len(inputs) == len(rows) else ""
                lines.append(f"row {at + 1}{source}: expected {_shown(wanted)}, got {_shown(got)}")
    else:
        for wanted in expected:
            match = next((at for at, row in enumerate(rows) if _equal(wanted, _like(wanted, row, names))), None)
            if match is None:
                lines.append(f"expected: {_shown(wanted)}")
            else:
                del rows[match]
        lines += [f"got:      {_shown(_like(expected[0] if expected else None, row, names))}" for row in rows]
    if len(lines) > ROWS_SHOWN:
        lines[ROWS_SHOWN:] = [f"... and {len(lines) - ROWS_SHOWN} more"]
    return "\n  ".join([f"The SQL gave other values: {folded(sql)[: 2 * ONE_LINE]}", *lines]) if lines else ""


def _like(wanted: Any, row: list[Any], names: list[str]) -> Any:
    """The row in the shape of the expected one."""
    if len(row) == 1 and (not isinstance(wanted, dict | list) or type(wanted) is type(row[0])):
        return row[0]
    if not isinstance(wanted, dict):
        return row
    by_name = {name.lower(): value for name, value in zip(names, row, strict=True)}
    if not wanted or not by_name.keys() >= {str(name).lower() for name in wanted}:
        return by_name
    return {name: by_name[str(name).lower()] for name in wanted}


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | bool | int | float | Decimal | date | time):
        return value
    if isinstance(value, Undefined):
        return None
    if hasattr(value, "column_names"):
        return [dict(zip(value.column_names, map(_plain, row), strict=True)) for row in value.rows]
    if isinstance(value, Mapping) and not hasattr(value, "render"):  # A relation is a mapping, and stands for its name.
        return {key if isinstance(key, str | int) else str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=str)
    if isinstance(value, Iterable) and not isinstance(value, bytes) and not hasattr(value, "render"):
        return [_plain(item) for item in value]
    return str(value)


def _equal(expected: Any, actual: Any) -> bool:
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and all(_equal(expected[key], actual[key]) for key in expected)
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(_equal, expected, actual))
    if isinstance(expected, bool) or isinstance(actual, bool):
        return expected is actual
    if isinstance(expected, int | float) and isinstance(actual, int | float | Decimal):
        if isinstance(expected, float) or isinstance(actual, float):
            return math.isclose(expected, actual, rel_tol=RELATIVE_TOLERANCE)
        return expected == actual
    if isinstance(expected, str) and isinstance(actual, date | time):
        return _is_moment(expected, actual)
    return bool(expected == actual)


def _is_moment(expected: str, actual: date | time) -> bool:
    """A date equals its midnight, because engines differ in which of the two date arithmetic gives."""
    try:
        if isinstance(actual, time):
            return time.fromisoformat(expected) == actual
        return datetime.fromisoformat(expected) == datetime.fromisoformat(actual.isoformat())
    except ValueError:
        return False


def _shown(value: Any) -> str:
    def spell(other: Any) -> Any:
        if not isinstance(other, Decimal):
            return str(other)
        return int(other) if other.is_finite() and other == int(other) else float(other)

    return json.dumps(value, default=spell, ensure_ascii=False)

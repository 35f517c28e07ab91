"""A unit test's rows are cast to their columns' types. That must not turn them into other values unnoticed."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal, InvalidOperation
from typing import Any

from plait.warehouses.engine import Result
from plait.warehouses.widening import Shape

SINGLE_PRECISION = 1e-6  # Some clients give a `real` as a double.


def altered_values(stated: Sequence[Mapping[str, Any]], result: Result) -> Iterator[str]:
    """A line for each stated value that is not among the result's expected rows, whose last column says `expected`."""
    rows = [row for row in result.rows if row[-1] == "expected"]
    for at, (name, kind) in enumerate(result.columns[:-1]):
        cast = {str(row[at]): row[at] for row in rows}
        values = {str(value): value for row in stated for key, value in row.items() if str(key).lower() == name.lower()}
        for text, value in values.items():
            if value is not None and text not in cast and not any(_is_kept(value, each) for each in cast.values()):
                yield f"The test expects {value!r} in `{name}`, which the model's {kind} column cannot hold."


def is_rounded(given: Any, shape: Shape) -> bool:
    """Whether a cast to this type drops some of a number's decimals, or a date's time."""
    with suppress(ValueError, InvalidOperation):
        if shape.family in ("integer", "decimal"):
            return -int(Decimal(str(given)).normalize().as_tuple().exponent) > shape.scale
        return shape.scale < 0 and datetime.fromisoformat(str(given)).time() != time()
    return False


def _is_kept(stated: Any, cast: Any) -> bool:
    """True too for a spelling that only the engine can read."""
    if stated is None or cast is None:
        return cast is None and str(stated).strip().lower() in ("none", "null", "")
    if isinstance(cast, int | float | Decimal):
        return _is_same_number(stated, cast)
    if isinstance(cast, date | time):
        return _is_same_moment(str(stated).strip(), cast)
    if isinstance(cast, str):
        return not isinstance(stated, str) or _is_respelt(stated.strip(), cast.strip())
    if isinstance(stated, str) and isinstance(cast, list | tuple | dict):
        with suppress(ValueError):
            stated = json.loads(f"[{stated[1:-1]}]" if isinstance(cast, list) and stated[:1] == "{" else stated)
    if isinstance(stated, list) and isinstance(cast, list | tuple):
        return len(stated) == len(cast) and all(map(_is_kept, stated, cast))
    if isinstance(stated, dict) and isinstance(cast, dict):
        fields = {str(key).lower(): value for key, value in cast.items()}
        return all(_is_kept(value, fields.get(str(key).lower())) for key, value in stated.items())
    return True


def _is_same_number(stated: Any, cast: float | Decimal) -> bool:
    try:
        number = Decimal(stated if isinstance(stated, bool) else str(stated))
    except InvalidOperation:
        return True
    if isinstance(cast, float):
        return math.isclose(number, cast, rel_tol=SINGLE_PRECISION) or number.is_nan()
    # YAML has read a long fraction as a float.
    return number == cast or number.is_nan() or (isinstance(stated, float) and float(cast) == stated)


def _is_same_moment(stated: str, cast: date | time) -> bool:
    try:
        moment = datetime.fromisoformat(f"2000-01-01 {stated}" if ":" in stated[:3] else stated)
    except ValueError:
        return True
    if isinstance(cast, time):
        return ":" in stated[:3] and moment.time() == cast.replace(tzinfo=None)
    stored = datetime.fromisoformat(cast.isoformat())
    if stored.tzinfo:  # In the session's zone, which moves no second.
        return (moment.second, moment.microsecond) == (stored.second, stored.microsecond)
    # Engines either drop an offset or convert to UTC.
    return stored in (moment.replace(tzinfo=None), moment.tzinfo and moment.astimezone(UTC).replace(tzinfo=None))


def _is_respelt(stated: str, cast: str) -> bool:
    """Some clients give JSON or an interval as text, in the engine's own spelling. Cut text is a prefix."""
    return len(cast) >= len(stated) or not stated.startswith(cast)

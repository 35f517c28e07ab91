"""A var such as `04`. It is text, as it was typed. dbt reads it rightly as 4, so beside a number it is one too."""

import operator
import re
from collections.abc import Callable
from typing import Any


def _numeric(name: str, *, reflected: bool = False) -> Callable[["PaddedNumber", object], Any]:
    operation = getattr(operator, name)
    for_text = getattr(str, f"__{'r' * reflected}{name}__", None)

    def method(self: "PaddedNumber", other: object) -> Any:
        if isinstance(other, int | float | PaddedNumber):
            pair = int(self), int(other) if isinstance(other, str) else other
            return operation(*reversed(pair) if reflected else pair)
        return NotImplemented if reflected or not for_text else for_text(self, other)

    return method


class PaddedNumber(str):
    __hash__ = str.__hash__  # A key `04` is text, so that --vars and a formatted date find it.

    def __index__(self) -> int:
        return int(self, 10)

    def __neg__(self) -> int:
        return -int(self)

    def __format__(self, layout: str) -> str:
        return format(int(self) if re.fullmatch(r".*[df]|0\d+", layout) else str(self), layout)


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(PaddedNumber, f"__{_name}__", _numeric(_name))
for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(PaddedNumber, f"__{_name}__", _numeric(_name))
    setattr(PaddedNumber, f"__r{_name}__", _numeric(_name, reflected=True))


def told_from_text(value: Any) -> Any:
    """For a digest, since `04` has the repr of `'04'`."""
    if isinstance(value, dict):
        return {key: told_from_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(told_from_text, value))
    return (value, int(value)) if isinstance(value, PaddedNumber) else value

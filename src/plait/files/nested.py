"""Values that are nested in lists and mappings, as YAML, JSON and templates give them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any


def strings_in(values: Iterable[object]) -> Iterator[str]:
    """At any depth, without the keys."""
    for value in values:
        if isinstance(value, str):
            yield value
        elif value and isinstance(value, dict | list):
            yield from strings_in(value.values() if isinstance(value, dict) else value)


def map_leaves(convert: Callable[[Any], Any], value: Any) -> Any:
    """A copy in which all but the keys and the containers is converted. Tuples become lists."""
    if isinstance(value, dict):
        return {key: map_leaves(convert, item) for key, item in value.items()}
    return [map_leaves(convert, item) for item in value] if isinstance(value, list | tuple) else convert(value)

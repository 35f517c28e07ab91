"""The small parts of what the page is given."""

from typing import Any

Record = dict[str, Any]


def filled(record: Record) -> Record:
    return {key: value for key, value in record.items() if value or type(value) is int}


def as_text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {as_text(item)}" for name, item in value.items() if item is not None)
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

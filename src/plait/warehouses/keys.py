"""A `unique_key` as SQL expressions, and what is said when rows repeat one."""

from collections.abc import Iterable, Sequence
from typing import Any

from plait.diagnostics import Diagnostic
from plait.warehouses.context import EngineContext


def key_parts(key: Any) -> list[str]:
    """One string may hold several expressions, as in 'shop, coalesce(day, 0)'."""
    if not isinstance(key, str):
        return list(key or ())
    parts: list[str] = []
    for piece in key.split(","):
        if parts and _is_open(parts[-1]):
            parts[-1] += f",{piece}"
        else:
            parts.append(piece)
    return list(filter(None, map(str.strip, parts)))


def _is_open(sql: str) -> bool:
    count = sql.count
    return bool(count("(") != count(")") or count("[") != count("]") or count("'") % 2 or count('"') % 2)


def has_null(keys: Sequence[str]) -> str:
    return " or ".join(f"({key}) is null" for key in keys)


def spelt(keys: Sequence[str], values: Sequence[Any]) -> str:
    return ", ".join(f"{key} = {'NULL' if value is None else value}" for key, value in zip(keys, values, strict=True))


def stop_for_repeats(context: EngineContext, keys: Sequence[str], rows: Iterable[Any], consequence: str) -> None:
    """Each row is a key's parts and then its count."""
    examples = "; ".join(f"{spelt(keys, values)} has {count} rows" for *values, count in rows)
    assert context.node is not None
    message = f"The rows of {context.node.name} repeat its unique_key, so {consequence}: {examples}."
    hint = "Keep one row for each key in the query, or add the columns that tell the rows apart to unique_key."
    context.session.stop(Diagnostic("repeated-key", message, context.place_of("unique_key"), hint))

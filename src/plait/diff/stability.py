"""The columns that differ between two runs of the same code, such as `now()`. Their differences say nothing."""

from collections.abc import Callable

from plait.diff.comparison import Comparison
from plait.diff.report import Model


def unstable_columns(found: Model, reruns: list[Callable[[], Comparison]]) -> set[str]:
    """`reruns` compare each version with its second run. A column must vary in both, or the change made it vary."""
    counts: list[dict[str, int]] = []
    for rerun in reruns:
        counts.append(_varying(rerun(), found.key))
        if not counts[-1]:
            return set()
    old, new = counts
    unstable = set()
    for column in found.columns:
        was, now = old.get(column.name.lower(), 0), new.get(column.name.lower(), 0)
        # Equal counts mean the same rows each time. Either way, more changes than those are real.
        if was and now and column.changed <= (was if was == now else was + now):
            unstable.add(column.name)
    compared = {column.name for column in found.columns if column.is_compared}
    return set() if len(compared) > 1 and unstable >= compared else unstable


def _varying(rerun: Comparison, key: list[str]) -> dict[str, int]:
    """By column in lower case, the number of rows that differ."""
    model = rerun.count(rerun.choose_key([key]))
    if model.old_rows != model.new_rows:
        return {}  # The rows themselves vary, which no column explains.
    if model.key and model.rows_added:  # The key varies.
        model = rerun.count([])
    return {column.name.lower(): column.changed for column in model.columns if column.changed}

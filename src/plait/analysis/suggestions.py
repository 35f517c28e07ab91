"""The hint for a name that is not among the known ones."""

from collections.abc import Iterable

from plait.diagnostics import did_you_mean
from plait.diagnostics.text import some_of

NAMES_SHOWN = 12


def suggestion(name: str, known: Iterable[str], noun: str = "columns") -> str:
    """A rename often adds or drops a word, as from `net` to `net_amount`, which is too far for a spelling match."""
    known = list(dict.fromkeys(filter(None, known)))
    words = set(name.lower().split("_"))
    longer = [f"`{each}`" for each in known if words < set(each.lower().split("_"))]
    if hint := did_you_mean(name, known) or (longer and f"Did you mean {' or '.join(longer[:3])}?"):
        return hint
    return f"The {noun} are {some_of(known, NAMES_SHOWN)}." if known else ""

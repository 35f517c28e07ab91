"""A template may change a var's list or dict. It gets a copy, so the project's own values stay as they were read."""

from typing import Any

from plait.manifest.nodes import unshared


class VarCopies:
    """One copy of each value, for all the templates that are to see each other's changes."""

    def __init__(self) -> None:
        self._pairs: dict[int, tuple[Any, Any]] = {}  # By a value's identity: it, and its copy.
        self._changed = False

    def of(self, value: Any) -> Any:
        return (self._pairs.get(id(value)) or self._pairs.setdefault(id(value), (value, unshared(value))))[1]

    @property
    def were_read(self) -> bool:
        return bool(self._pairs)

    def have_changed(self) -> bool:
        """Once true it stays so: a template that undoes a change has seen it."""
        if not self._changed and any(value != copy for value, copy in list(self._pairs.values())):
            self._changed = True
        return self._changed

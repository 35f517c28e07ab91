"""What a diff finds, as plain data. It is also the JSON output."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

from plait.diagnostics import Diagnostic

# "unaffected" was proved without running anything. "unknown" could not be compared, and may have changed.
Status = Literal["changed", "added", "removed", "equal", "unaffected", "unknown"]
Values = dict[str, str | None]  # By column, as the warehouse writes them.


class Column(Struct, kw_only=True):
    name: str
    old_type: str | None = None  # None if the column was added.
    new_type: str | None = None  # None if it was removed.
    changed: int = 0  # The rows in which its value changed. Without a key, the least number that explains its values.
    share: float = 0.0  # `changed`, as a part of the rows that are on both sides.
    rounded: int = 0  # The rows in which a float moved by less than the tolerance. They do not count as changed.
    old_sum: Decimal | None = None  # Only for numbers, in a model that changed.
    new_sum: Decimal | None = None
    shift: Decimal | None = None
    set_apart: Literal["ignored", "unstable"] | None = None  # Why its values were not compared.

    @property
    def is_compared(self) -> bool:
        return bool(self.old_type and self.new_type and not self.set_apart)

    @property
    def is_retyped(self) -> bool:
        """Also true of one that was added or removed."""
        return self.old_type != self.new_type


class Example(Struct):
    kind: Literal["changed", "added", "removed"]
    key: Values
    old: Values  # For a changed row, only the columns that differ.
    new: Values


class Model(Struct, kw_only=True):
    """A model, seed or snapshot, or a pair of relations."""

    unique_id: str = ""
    name: str = ""
    status: Status = "equal"
    causes: list[str] = []  # What changed in the node itself. Empty if only its inputs did.
    parents: list[str] = []  # The unique ids of those that are in the diff too.
    key: list[str] = []  # Empty if rows were compared as multisets.
    old_rows: int | None = None
    new_rows: int | None = None
    rows_added: int = 0
    rows_removed: int = 0
    rows_changed: int = 0
    columns: list[Column] = []
    is_reordered: bool = False  # Whether the columns of both sides stand in another order.
    examples: list[Example] = []
    needs_full_refresh: bool = False
    notes: list[str] = []
    errors: list[Diagnostic] = []

    @property
    def rows_differ(self) -> bool:
        return bool(self.rows_added or self.rows_removed or self.rows_changed)


class Diff(Struct, kw_only=True):
    """
    >>> diff = Project().diff(base="main")
    >>> [model.name for model in diff.models if model.status == "changed"]
    ['revenue']
    """

    old: str
    new: str
    models: list[Model] = []  # Parents first. Those that no change reaches are left out.
    notes: list[str] = []
    estimated_bytes: int | None = None  # On an engine that bills by them.
    was_run: bool = True  # False if only the estimate was asked for.

    @property
    def is_equal(self) -> bool:
        """False also if something could not be compared."""
        return self.was_run and all(model.status in ("equal", "unaffected") for model in self.models)

    @property
    def has_errors(self) -> bool:
        return any(model.errors for model in self.models)


class Settings(Struct, frozen=True):
    """How rows are compared."""

    key: tuple[str, ...]
    ignore: tuple[str, ...]
    where: str
    tolerance: float  # Relative. Adding floats in another order moves their last digits.
    examples: int  # Of each kind, for each model.
    estimate_only: bool

"""What is known of one query, as plain data that can be cached."""

import re
from collections.abc import Callable
from hashlib import blake2b
from itertools import zip_longest
from typing import Literal

from msgspec import Struct

from plait.warehouses.engine import WarehouseError

# A table and one of its columns. A table is a node's unique id or, outside the project, its name as written.
Origin = tuple[str, str]
TypeSource = str | Origin | None  # The type that a column is cast to, or the column that it is a copy of.
Span = tuple[int, int]  # Offsets in the compiled SQL.
Columns = list[tuple[str, str]]  # Names and types. A type that is unknown is empty.
NO_QUERY = "SQL that is not one query"
NOT_ASKED = "no engine to judge types and functions"
UNNAMED = "a column with no alias, whose name the warehouse chooses"

# For `sql/uses.py`, which loads sqlglot.
# In place of an origin's table: a string, whose text is the "column", or any other value, with its side.
LITERAL, COMPUTED = "'", "#"
# The form of a value is 0 as it is, CAST once it is cast to text, and in a key PART times its parts, plus its index.
CAST, PART = 1, 10_000
COMPARED = "compared"  # The detail of a usage whose origins must match, and are not only merged.


def in_form(origin: Origin, form: int) -> Origin:
    return f"{form}\0{table_of(origin)}", origin[1]


def form_of(origin: Origin) -> int:
    return int(origin[0].rpartition("\0")[0] or 0)


def table_of(origin: Origin) -> str:
    return origin[0].rpartition("\0")[2]


def digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(errors="backslashreplace"), digest_size=8).hexdigest()


def folded(name: str) -> str:
    """Without quotes and in lower case, as names are compared where the dialect's own rules are not needed."""
    return name.strip('"`').lower()


def words_of(text: str) -> set[str]:
    """In lower case."""
    return set(re.findall(r"\w+", text.lower()))


class Table(Struct, frozen=True, gc=False):
    """A relation's columns. A column that the query gave no name has an empty one."""

    key: str
    label: str  # Its name in messages.
    names: tuple[str, ...] = ()
    gap: str = ""  # Why it may have other columns too. Empty if it has no others.
    types: tuple[str, ...] = ()  # In the order of `names`. Any that is unknown is empty or left off.
    untyped: str = ""  # Why some may be unknown.
    is_stored: bool = False  # Whether the warehouse has it, and no build changes it.

    @property
    def columns(self) -> Columns:
        return list(zip_longest(self.names, self.types, fillvalue=""))

    @property
    def uncertain(self) -> str:
        """Why a name that is not listed may still be a column."""
        return self.gap or ("" if all(self.names) else UNNAMED)

    @property
    def signature(self) -> str:
        return digest(self.key, self.gap, *self.names)

    def find(self, name: str) -> str:
        """The table's own spelling of a column's name. Empty if it lists no such column."""
        if name in self.names:
            return name
        wanted = folded(name)
        return next((each for each in self.names if each.lower() == wanted), "")

    def type_of(self, name: str) -> str:
        return dict(self.columns)[found] if (found := self.find(name)) else ""


FindTable = Callable[[tuple[str, ...]], Table]  # From the parts of a name.


class Read(Struct, array_like=True, gc=False):
    """A place where the query names a table, and what that table was."""

    parts: tuple[str, ...]
    key: str
    signature: str
    start: int
    end: int


class Output(Struct, array_like=True, gc=False):
    name: str
    origins: list[Origin] = []  # The columns that its value is computed from.
    formula: str = ""  # A digest of how, through every CTE.
    type: TypeSource = None


class Finding(Struct, frozen=True, array_like=True, gc=False):
    """A mistake at a span of the compiled SQL."""

    code: str
    message: str
    start: int
    end: int
    hint: str = ""
    severity: Literal["error", "warning"] = "error"
    lists: tuple[Span, ...] | None = None  # For a missing column, the select lists that could have held it.


class Fragment(Struct, array_like=True, gc=False):
    """An expression or a list that is written out in the template, and would be worth a name if it were repeated."""

    key: str  # Equal for fragments that one macro or var could replace.
    kind: Literal["expression", "list"]
    weight: int
    text: str
    offset: int  # In the template.
    within: int  # The position, among the query's fragments, of the one that encloses it. -1 if none does.


class Facts(Struct, array_like=True, gc=False):
    outputs: list[Output] = []
    gap: str = ""  # Why `outputs` may be incomplete.
    passes: list[str] = []  # Tables whose unknown columns `*` hands on.
    indirect: list[Origin] = []  # The columns that decide which rows there are, in filters, joins and grouping.
    rows: str = ""  # A digest of how they do.
    reads: list[Read] = []
    findings: list[Finding] = []
    unchecked: list[str] = []  # Reasons.
    fragments: list[Fragment] = []
    lists: tuple[Span, ...] = ()  # The select lists that name the outputs.
    calls_unknown: bool = False  # Whether it calls a function that may be the warehouse's own.
    open_pivot: Span | None = None  # Where a `pivot` statement leaves its values to the rows.


class Verdict(Struct, array_like=True):
    """What the engine made of a query: it has `columns` or a `refusal`, or is `uncertain`."""

    columns: Columns | None = None
    refusal: WarehouseError | None = None
    uncertain: str = ""  # Why it could not judge.
    is_whole: bool = False  # Whether a build gives these columns and no others.
    is_parsed: bool = False  # Whether it found the syntax good.
    unaffected: Columns = []  # If uncertain: the columns whose types are sure all the same.


def unknown(reason: str) -> Facts:
    return Facts(gap=reason, unchecked=[reason])

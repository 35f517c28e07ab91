"""The tables and columns that a name can mean at one place in a query."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from plait.analysis.facts import UNNAMED, Origin, Span, TypeSource, digest
from plait.warehouses.name_rules import NameRules


class Value(Struct, frozen=True, gc=False):
    """A column, or any expression."""

    name: str = ""
    origins: frozenset[Origin] = frozenset()
    formula: str = ""
    type: TypeSource = None

    def called(self, name: str) -> "Value":
        return Value(name, self.origins, self.formula, self.type)


def combined(name: str, values: Iterable[Value]) -> Value:
    parts = list(values)
    origins = frozenset[Origin]().union(*[part.origins for part in parts])
    return Value(name, origins, digest(*[part.formula for part in parts]))


@lru_cache(maxsize=2**16)
def stored(table: str, name: str) -> Value:
    return Value(name, frozenset([(table, name)]), f"{table}.{name.lower()}", (table, name))


class Rows(Struct):
    """What a table, a CTE or a subquery gives."""

    columns: list[Value] = []
    gap: str = ""  # Why there may be other columns.
    passes: tuple[str, ...] = ()  # Tables that those may be columns of.
    loose: Value = Value()  # What else they may be computed from.
    label: str = ""
    unlisted: list[Value] = []  # Columns that `*` leaves out.
    lists: tuple[Span, ...] = ()  # The select lists that name these columns.

    @property
    def uncertain(self) -> str:
        """Why a name that is not listed may still be a column."""
        return self.gap or ("" if all(column.name for column in self.columns) else UNNAMED)

    def guess(self, name: str) -> Value:
        return combined(name, [self.loose, *(stored(table, name) for table in self.passes)])


class Source(Struct):
    """Rows under the name that a query gives them."""

    name: str
    rows: Rows
    by_key: dict[str, Value]


Member = tuple[Source, Value]


class Scope(Struct, eq=False):
    rules: NameRules
    outer: "Scope | None" = None
    ctes: dict[str, Rows] = {}
    sources: list[Source] = []
    members: list[Member] = []  # What `*` lists.
    by_key: dict[str, list[Member]] = {}
    shared: dict[str, Value] = {}  # The columns that `using` made.
    aliases: dict[str, Value] = {}
    windows: dict[str, Value] = {}
    is_ordering: bool = False  # Whether names are being looked up for `order by`.

    def inner(self) -> "Scope":
        return Scope(self.rules, self, self.ctes)

    def copy(self) -> "Scope":
        """The tables so far, which is all that a join's condition sees. Aliases stay shared."""
        tables = list(self.sources), list(self.members), dict(self.by_key), dict(self.shared)
        return Scope(self.rules, self.outer, self.ctes, *tables, self.aliases)

    def add(self, name: str, rows: Rows) -> None:
        key = self.rules.key
        source = Source(key(name), rows, {key(column.name): column for column in rows.columns[::-1]})
        is_plain = len(source.by_key) == len(rows.columns) and not self.by_key
        self.sources.append(source)
        if is_plain:
            self.members += [(source, column) for column in rows.columns]
            self.by_key = {name: [(source, column)] for name, column in reversed(source.by_key.items())}
        else:
            self._list([(source, column) for column in rows.columns])
        if rows.unlisted:
            source.by_key = {key(column.name): column for column in rows.unlisted} | source.by_key

    def join(self, right: "Scope", shared: list[str]) -> None:
        """Take in another scope's tables. Each key in `shared` becomes one column, as `using` makes it."""
        self.sources += right.sources
        self.shared |= right.shared
        if not shared:
            self.members += right.members
            for name, members in right.by_key.items():
                self.by_key[name] = self.by_key[name] + members if name in self.by_key else members
            return
        key = self.rules.key
        merged: dict[str, Member] = {}
        for name in shared:
            if sides := [*self.by_key.get(name, ()), *right.by_key.get(name, ())]:
                merged[name] = sides[0][0], combined(sides[0][1].name, [column for _, column in sides])
        self.shared |= {name: column for name, (_, column) in merged.items()}
        members = list(merged.values()) if self.rules.using_first else []
        placed = set(merged) if self.rules.using_first else set()
        for member in (*self.members, *right.members):
            if (name := key(member[1].name)) not in placed:
                members.append(merged.get(name, member))
                placed |= merged.keys() & {name}
        self.members, self.by_key = [], {}
        self._list(members)

    def _list(self, members: list[Member]) -> None:
        self.members += members
        for member in members:
            name = self.rules.key(member[1].name)
            self.by_key[name] = [*self.by_key.get(name, ()), member]

    def source(self, name: str) -> Source | None:
        return next((source for source in reversed(self.sources) if source.name == name), None)

    def numbered(self, number: int, table: str = "") -> Value:
        """The column that `#2` or `t.$2` means."""
        source = self.source(table) if table else None
        rows = source.rows if source else self.everything()
        if rows.gap or not 0 < number <= len(rows.columns):
            return combined("", [*rows.columns, rows.guess(f"#{number}")])
        return rows.columns[number - 1]

    def chain(self) -> "list[Scope]":
        scopes = [self]
        while (outer := scopes[-1].outer) is not None:
            scopes.append(outer)
        return scopes

    def everything(self) -> Rows:
        return together([column for _, column in self.members], [source.rows for source in self.sources])


def together(columns: list[Value], parts: list[Rows]) -> Rows:
    """These columns, and whatever unknown ones the parts may have."""
    unsure = [rows for rows in parts if rows.gap]
    lists = tuple(dict.fromkeys(span for rows in parts for span in rows.lists))
    if not unsure:
        return Rows(columns, lists=lists)
    passes = tuple(dict.fromkeys(table for rows in unsure for table in rows.passes))
    return Rows(columns, unsure[0].gap, passes, combined("", [rows.loose for rows in unsure]), lists=lists)

"""Two relations, compared in the warehouse. Only counts, sums and a few rows come back."""

import decimal
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct, structs

from plait.context.context import Context
from plait.diff.matching import DIFFERENT, Field, Matching
from plait.diff.report import Column, Example, Model, Settings
from plait.warehouses.comparer import Comparer
from plait.warehouses.engine import WarehouseError
from plait.warehouses.relation import Relation

_EXACTLY = decimal.Context(prec=decimal.MAX_PREC, traps=[])


class Table(Struct, frozen=True):
    source: str  # What follows `from`.
    types: dict[str, str]  # By column, in order.


def comparer_for(context: Context) -> Comparer:
    comparer: Comparer = context.session.engine.load(context.session.engine.comparer)(context)
    return comparer


def describe(context: Context, relation: Relation) -> Table:
    columns = context["adapter"].get_columns_in_relation(relation)
    # The columns of dbt's own adapters may lack the exact type.
    types = {column.name: getattr(column, "expanded_data_type", None) or column.data_type for column in columns}
    return Table(str(relation), types)


def filter_fits(context: Context, sources: Iterable[str], where: str, notes: list[str]) -> bool:
    """Whether there is a `--where`, and each relation has the columns that it names. If not, a note says so."""
    try:
        for source in sources if where else ():
            context.session.access.execute(context, f"select 1 as one from {source} where (\n{where}\n) and 1 = 0")
    except WarehouseError as problem:
        context.session.access.release()  # The refusal may have spoilt a transaction.
        notes.append(f"All its rows count, as --where does not fit it: {problem.message.strip().splitlines()[0]}")
        return False
    return bool(where)


def find_name(name: str, names: Collection[str]) -> str | None:
    """Spelt as it is, or else the only one that differs in case."""
    name = name.strip().strip('"`')
    alike = [name] if name in names else [each for each in names if each.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None


class Comparison:
    def __init__(self, context: Context, old: Table, new: Table, settings: Settings) -> None:
        self._context, self._old, self._new, self._settings = context, old, new, settings
        self._comparer = comparer_for(context)
        self._dialect = context.session.dialect
        unmatched = old.types.keys() - new.types.keys()
        # For each column of both sides, its old name by its new one.
        self.shared = {name: name for name in new.types if name in old.types}
        # Where the engine folds unquoted names, another case is another name, which the old one's readers do not find.
        for name in [name for name in new.types if name not in old.types and self._dialect.unquoted_case == "kept"]:
            if was := find_name(name, unmatched):
                self.shared[name] = was
                unmatched.remove(was)

    def choose_key(self, candidates: Iterable[Sequence[str]]) -> list[str]:
        """The first whose columns both sides have."""
        for candidate in candidates:
            found = [name for part in candidate if (name := find_name(part, self.shared))]
            if found and len(found) == len(candidate):
                return list(dict.fromkeys(found))
        return []

    def count(self, key: Sequence[str], unstable: Collection[str] = ()) -> Model:
        """How many rows and values differ."""
        columns = self._columns(unstable)
        compared = [column for column in columns if column.is_compared]
        key = key if set(key) <= {column.name for column in compared} else ()
        old_order = [name for name in self._old.types if name in self.shared.values()]
        is_reordered = old_order != [self.shared[name] for name in self._new.types if name in self.shared]
        model = Model(key=list(key), columns=columns, is_reordered=is_reordered)
        fields = [self._field(column.name, column.name in key) for column in compared]
        positions = [[field.name for field in fields].index(name) for name in key] or None
        matching = Matching(self._old.source, self._new.source, fields, positions, self._settings.tolerance)
        (old_rows, *old_faults), (new_rows, *new_faults) = (
            self._counts(matching.count_sql(s))[0] for s in ("old", "new")
        )
        model.old_rows, model.new_rows = old_rows, new_rows
        repeats, has_nulls = map(max, old_faults, new_faults)
        if repeats > 1:
            model.notes.append("The key repeats, so rows that share one may count as added and removed.")
        self._matching = structs.replace(matching, joins=bool(key) and repeats <= 1 and not has_nulls)
        if not fields:
            model.rows_added, model.rows_removed = max(new_rows - old_rows, 0), max(old_rows - new_rows, 0)
        else:
            self._summarise(self._matching, model, compared)
            if not key and model.rows_differ:
                self._count_values(model, compared)
        in_both = old_rows - model.rows_removed if key else min(old_rows, new_rows)
        for column in compared:
            column.share = column.changed / in_both if in_both else 0.0
        model.status = "changed" if model.rows_differ or any(column.is_retyped for column in columns) else "equal"
        return model

    def illustrate(self, model: Model) -> None:
        """Add notes, sums and examples to what `count` has just given."""
        if self._settings.key and not self.choose_key([self._settings.key]):
            model.notes.append("It lacks a column of --key.")
        if model.status == "changed":
            self._add_sums(model)
            counts: dict[Literal["changed", "added", "removed"], int]
            counts = {"changed": model.rows_changed, "added": model.rows_added, "removed": model.rows_removed}
            if self._settings.examples and self._matching.fields:
                model.examples = [each for kind in counts if counts[kind] for each in self._examples(kind, model)]

    def _rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self._context.session.access.execute(self._context, sql, fetch=True).rows

    def _counts(self, sql: str) -> list[list[int]]:
        return [[int(count or 0) for count in row] for row in self._rows(sql)]

    def _columns(self, unstable: Collection[str]) -> list[Column]:
        ignored = {find_name(name, self._new.types) for name in self._settings.ignore}
        columns = []
        for name, data_type in self._new.types.items():
            columns.append(column := Column(name=name, new_type=data_type))
            if name in self.shared:
                column.old_type = self._old.types[self.shared[name]]
                column.set_apart = "ignored" if name in ignored else "unstable" if name in unstable else None
        gone = [name for name in self._old.types if name not in self.shared.values()]
        return columns + [Column(name=name, old_type=self._old.types[name]) for name in gone]

    def _sides(self, name: str) -> list[tuple[str, str]]:
        """A shared column's old and new name as SQL, each with its type."""
        was = self.shared[name]
        return [(self._dialect.quote(was), self._old.types[was]), (self._dialect.quote(name), self._new.types[name])]

    def _field(self, name: str, is_key: bool) -> Field:
        comparer, types, sides = self._comparer, self._dialect.types, self._sides(name)
        one, other = (types.shape(data_type) for _, data_type in sides)
        is_float = one.is_number and other.is_number and "float" in (one.family, other.family)
        data_type = sides[1][1]
        if one.family == other.family == "instant" and one != other and one.zoned == other.zoned:
            data_type = types.common(sides[0][1], data_type)
            sides = [(f"cast({value} as {data_type})", data_type) for value, _ in sides]
        # Not every engine joins or partitions by a float, and NaN may not find itself.
        elif (is_float and is_key) or not (one.family == other.family or (one.is_number and other.is_number)):
            is_float, data_type = False, "varchar"
            sides = [(comparer.as_text(*side), data_type) for side in sides]
        old, new = (comparer.exact(*side) for side in sides)
        return Field(name, old, new, data_type if new == sides[1][0] else "varchar", is_float)

    def _summarise(self, matching: Matching, model: Model, columns: list[Column]) -> None:
        [[model.rows_added, model.rows_removed, model.rows_changed, *counts]] = self._counts(matching.summary_sql())
        for column, changed, rounded in zip(columns, counts[::2], counts[1::2], strict=True):
            column.changed, column.rounded = changed, rounded

    def _count_values(self, model: Model, columns: list[Column]) -> None:
        """Without a key, floats may only have been rounded. If more differs, each column's values are counted."""
        matching = self._matching
        exact = [at for at, field in enumerate(matching.fields) if not field.is_float]
        if model.rows_added == model.rows_removed and len(exact) < len(columns):
            trial, tried = Model(), [Column(name=column.name) for column in columns]
            self._summarise(structs.replace(matching, key=exact), trial, tried)
            if not trial.rows_differ:
                model.rows_added = model.rows_removed = 0
                for column, found in zip(columns, tried, strict=True):
                    column.rounded = found.rounded
                return
        for at, came, went in self._counts(matching.values_sql()):
            columns[at].changed = min(came, went)

    def _add_sums(self, model: Model) -> None:
        shape = self._dialect.types.shape
        columns = [
            column
            for column in model.columns
            if shape(column.old_type or "").is_number and shape(column.new_type or "").is_number
        ]
        for at, (table, attribute) in enumerate(((self._old, "old_sum"), (self._new, "new_sum")) if columns else ()):
            summands = [self._comparer.summand(*self._sides(column.name)[at]) for column in columns]
            listed = ", ".join(f"sum({summand}) as sum{number}" for number, summand in enumerate(summands))
            try:
                [sums] = self._rows(f"select {listed} from {table.source}")
            except WarehouseError:  # Such as an overflow.
                self._context.session.access.release()
                model.notes.append("The warehouse could not sum its columns.")
                return
            for column, total in zip(columns, sums, strict=True):
                setattr(column, attribute, Decimal(str(total or 0)))
        for column in columns:
            column.shift = _EXACTLY.subtract(column.new_sum or 0, column.old_sum or 0)

    def _examples(self, kind: Literal["changed", "added", "removed"], model: Model) -> list[Example]:
        wanted = {column.name for column in model.columns if column.changed or kind != "changed"} | set(model.key)
        fields = {at: field for at, field in enumerate(self._matching.fields) if field.name in wanted}
        text = self._comparer.as_text
        shown = [
            each
            for at, field in fields.items()
            for each in (text(f"old{at}", field.data_type), text(f"new{at}", field.data_type), f"verdict{at}")
        ]
        examples = []
        sql = self._comparer.first_rows(self._matching.examples_sql(kind, shown), self._settings.examples)
        for row in self._rows(sql):
            examples.append(example := Example(kind, {}, {}, {}))
            for field, old, new, verdict in zip(fields.values(), row[::3], row[1::3], row[2::3], strict=True):
                if field.name in model.key:
                    example.key[field.name] = new if kind == "added" else old
                    continue
                if kind == "removed" or verdict == DIFFERENT:
                    example.old[field.name] = old
                if kind == "added" or verdict == DIFFERENT:
                    example.new[field.name] = new
        return examples

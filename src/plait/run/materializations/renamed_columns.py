"""To `on_schema_change`, a renamed column is one that has gone and one that is new. Its history would be lost."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from plait.context.builtins.column_changes import missing_from, paired
from plait.context.context import Context
from plait.diagnostics import Diagnostic, PlaitError
from plait.run.materializations.other_renderings import rendered_with
from plait.warehouses import steps
from plait.warehouses.column import Column
from plait.warehouses.keys import key_parts
from plait.warehouses.relation import Relation

CODE = "renamed-column"


def refuse_renames(
    context: Context, table: Relation, incoming: Sequence[Column], stored: Sequence[Column], mode: str
) -> None:
    gone, added = missing_from(context, stored, incoming), missing_from(context, incoming, stored)
    if not gone or context.session.allows(CODE):
        return
    kind, source = partial(_kind, context), context.materializer.all_rows(table)
    shared = [old for new, old in paired(context, incoming, stored) if kind(old) == kind(new)]
    # An --empty run may have added the new name already, to the end of the table and with no values.
    later = [old for old in stored[stored.index(gone[0]) :] if old in shared] if mode == "sync_all_columns" else []
    pairs = [(old, new) for old in gone for new in (*added, *later) if kind(old) == kind(new)]
    in_place = [(old, new) for old, new in zip(stored, incoming, strict=False) if old in gone and new in added]
    pairs += [(old, new) for old, new in in_place if kind(old) != kind(new) and "text" in (kind(old), kind(new))]
    if not pairs:
        return
    counted = [*gone, *later]
    counts = ", ".join(f"count({column.quoted}) as values_{n}" for n, column in enumerate(counted))
    found = steps.query(context, f"select {counts} from {source}").rows[0]
    filled = [column for column, count in zip(counted, found, strict=True) if count]
    pairs = [(old, new) for old, new in pairs if old in filled and new not in filled]
    shared = [column for column in shared if column in filled or column not in later]
    for (old, new), same in zip(pairs, _have_same_values(context, source, shared, pairs), strict=True):
        olds, news = ([each for each in side if kind(each) == kind(old)] for side in (gone, added))
        # With no rows to compare, a rename is a column that has taken another's place, and would destroy it.
        takes_its_place = len(olds) == len(news) and news[olds.index(old)] is new and mode != "append_new_columns"
        if same or (same is None and takes_its_place):
            _stop(context, table, old, new, is_there=new in later)


def _stop(context: Context, table: Relation, old: Column, new: Column, *, is_there: bool) -> None:
    message = f"The column {old.name} of {table} seems to be called {new.name} now, which would lack its values."
    remedy = f"alter table {table.render()} rename column {old.quoted} to {new.quoted}"
    if is_there:
        remedy = f"update {table.render()} set {new.quoted} = {old.quoted} where true"
    hint = f"To keep them, first run `{remedy}`. Or rebuild with --full-refresh."
    context.session.stop(Diagnostic(CODE, message, context.place_of("on_schema_change"), hint))


def _kind(context: Context, column: Column) -> str:
    shape = context.session.dialect.types.shape(column.expanded_data_type)
    return "number" if shape.is_number else shape.family


def _have_same_values(
    context: Context, table: Relation | str, shared: Sequence[Column], pairs: Sequence[tuple[Column, Column]]
) -> list[bool | None]:
    """Whether the whole query gives the stored rows their old values under the new name. None if it lacks them."""
    comparable = [column.quoted for column in shared if _kind(context, column) in ("number", "text", "instant", "uuid")]
    row = key_parts(steps.setting(context, "unique_key")) or comparable

    def in_both(old: Column, here: list[str], there: list[str]) -> str:
        stored = f"select {', '.join(here)} from {table} where {old.quoted} is not null"
        both = f"{stored} {context.call('intersect')} select {', '.join(there)} from plait_whole"
        return f"(select count(*) from ({both}) as in_both)"

    def alike(old: Column, new: Column) -> Iterator[list[str]]:
        as_text = f"cast({{}} as {context.session.dialect.types.text})"
        spelling = "{}" if _kind(context, old) == _kind(context, new) else as_text
        return ([*row, spelling.format(column.quoted)] for column in (old, new))

    if pairs and row and steps.node_of(context).language == "sql":
        counts = (
            f"{in_both(old, row, row)} as rows_{n}, {in_both(old, *alike(old, new))} as same_{n}"
            for n, (old, new) in enumerate(pairs)
        )
        with suppress(PlaitError):  # The query may no longer run whole.
            whole = rendered_with(context, context.batch, is_incremental=lambda: False)
            sql = f"with plait_whole as (\n{whole}\n)\nselect {', '.join(counts)}"
            found = steps.query_apart(context, sql).rows[0]
            return [same * 2 > rows if rows else None for rows, same in zip(found[::2], found[1::2], strict=True)]
    return [None] * len(pairs)

"""What a seed's file leaves open. An error here is a stop, which `--allow` lifts; a warning keeps the cells as text."""

from decimal import Decimal
from functools import cache

from msgspec.structs import replace

from plait.diagnostics import Diagnostic, Place, did_you_mean, error, warning
from plait.diagnostics.text import counted
from plait.seeds import dates, numbers
from plait.seeds.choices import Choice, choice_of, kept_as_text
from plait.seeds.columns import TEXT, Column, type_column, unclear_cell, values_in
from plait.seeds.layout import Record
from plait.seeds.notation import matcher
from plait.seeds.source import Source

_is_total_label = matcher(r"(?i)\s*(?:(?:grand |sub-?)?totals?|sum|summe|gesamt\w*|totaal|totale|totalt|summa):?\s*")
_is_placeholder = matcher(r"(?i)\s*(?:n[./]?a\.?|n[oa]ne?|nil|unknown|missing|tb[acd]|all|any|default|other|[-?*]+)\s*")
_is_unit = matcher(r"\s*[(\[]?[$€£¥%][)\]]?\s*")
_CENT = Decimal("0.011")  # What rounding may leave.
_MAX_STRAYS = 3
_MAX_MARKER = 4  # The length of NA, None or TBD.


def check(
    source: Source, columns: list[Column], values: list[list[str]], head: list[Record], whole: bool
) -> list[Choice]:
    """Add notes to the source, and give the columns that the project's SQL has a say in.

    `values` decided the columns; `whole` says that Python has read every row.
    """
    settings = source.settings
    names = [column.name.strip() for column in columns]
    if unknown := [name for name in settings.column_types if name not in names]:
        message = f"`column_types` names {', '.join(f'`{name}`' for name in unknown)}, which this file does not have."
        place = Place(source.shown_path, source.layout.header_line)
        source.note(warning("seed-unknown-column", message, place, did_you_mean(unknown[0], names)))
    if source.short_rows:
        _check_short_rows(source, head)
    if source.repeated_header:
        _check_repeated_header(source, source.repeated_header, head)
    has_stray_row = settings.data_line is None and _check_units_row(source, columns, head)
    if whole and settings.footer_rows is None and source.last_row:
        has_stray_row |= _check_total_row(source, *source.last_row)
    choices = []
    for index, (column, cells) in enumerate(zip(columns, values, strict=True)):
        choice = choice_of(column, cells, settings)
        if column.doubt and column.doubt != "list" and not _is_as_dbt_reads_it(source, columns, column, cells):
            source.note(note := _doubt(source, index, column, unclear_cell(column, cells, settings)))
            if column.doubt == "date-order":
                orders = [notations[-1] for notations in dates.BY_ORDER.values()]
                choice = kept_as_text(column, cells, orders, note)
        elif column.notation is TEXT and column.declared is None and not has_stray_row and not choice:
            choice = _check_strays(source, index, column, cells)
        choices += [choice] if choice else []
    return choices


def _is_as_dbt_reads_it(source: Source, columns: list[Column], column: Column, cells: list[str]) -> bool:
    """dbt reads `1.234` as it stands where the separator is declared. Only a comma in a number speaks against that."""
    is_declared = source.settings.delimiter == source.layout.delimiter
    has_commas = any(each.shows == "," for each in columns) or "," in "".join(cells)
    return column.doubt == "decimal-mark" and is_declared and not has_commas


def _doubt(source: Source, index: int, column: Column, cell: str) -> Diagnostic:
    place = source.place_of(index, cell)
    subject = f"`{cell}` in column `{column.name}`"
    if column.doubt == "fraction":
        message = f"{subject} would be rounded, because `column_types` makes the column {column.declared}."
        raise error("seed-value", message, place, "Declare a type with decimals, or fix the cell.")
    if column.doubt == "decimal-mark":
        point, comma = numbers.POINT.read(cell), numbers.COMMA.read(cell)
        message = f"{subject} is {point} with a decimal point, and {comma} with a decimal comma."
        hint = 'Set `plait_decimal_mark: "."` or `plait_decimal_mark: ","` for this seed.'
        return Diagnostic("seed-ambiguous-number", message, place, hint)
    if order := source.settings.date_order:
        message, hint = f"{subject} is no date in the order `{order}`.", "Fix the cell, or `plait_date_order`."
    else:
        message = f"{subject} can be read as more than one date."
        hint = "Set `plait_date_order: dmy` or `plait_date_order: mdy` for this seed, or write dates as 2024-01-31."
    if column.declared:
        raise error("seed-ambiguous-date", message, place, hint)
    return warning("seed-ambiguous-date", f"{message} That leaves the column as text.", place, hint)


def _typed(source: Source, name: str, cells: list[str]) -> Column | None:
    """The column that these cells alone would make, if it is not text."""
    settings = replace(source.settings, column_types={}, delimiter=source.layout.delimiter)
    column = type_column(name, values_in(cells, settings.null_words), settings)
    return None if column.kind == "text" or column.is_empty else column


def _breaks_type(source: Source, index: int, cell: str, others: list[list[str]]) -> bool:
    """Whether a cell is text, in a column where the other rows have numbers or dates."""
    cells = [row[index] for row in others]
    return _typed(source, "", cells) is not None and _typed(source, "", [*cells, cell]) is None


def _check_short_rows(source: Source, head: list[Record]) -> None:
    """A row may leave off its last, empty cells. It is a stop if its cells seem to have moved, or it is a footnote."""
    short = dict(source.short_rows)
    full = [row for line, row in head[:200] if line not in short]
    width = len(source.layout.names)
    seen = [{row[index].strip() for row in full} - {""} for index in range(width)]

    @cache
    def breaks(index: int, cell: str) -> bool:
        return _breaks_type(source, index, cell, full)

    def is_amiss(line: int, row: list[str]) -> bool:
        last, is_last = row[-1].strip(), source.last_row is not None and line == source.last_row[0]
        is_footnote = len(row) == 1 and " " in last and is_last
        has_moved = last not in seen[len(row) - 1] and last in seen[-1] and _typed(source, "", [last]) is None
        if is_footnote or has_moved:
            return True
        first = next((index for index, cell in enumerate(row) if breaks(index, cell)), None)
        if first is None or len(row) == 1 or (is_last and first == 0):
            return first is not None
        # A code such as `69ZZ` among numbers shows a gap only if the cells would fit further to the right.
        shifts = range(1, width - len(row) + 1)
        return any(not any(breaks(at + shift, row[at]) for at in range(first, len(row))) for shift in shifts)

    amiss = next((line for line, row in short.items() if is_amiss(line, row)), None)
    line = amiss or next(iter(short))
    message = f"This row has {counted(len(short[line]), 'cell')}, and the header has {width}."
    hint = "Add the missing separators, or set `plait_footer_rows` if this is a note below the table."
    if amiss:
        source.note(Diagnostic("seed-short-row", f"{message} They do not fit their columns.", source.place(line), hint))
    else:
        source.note(warning("seed-short-row", f"{message} Its last cells are NULL.", source.place(line), hint))


def _check_repeated_header(source: Source, line: int, head: list[Record]) -> None:
    """Two words may match their columns' names by chance, unless one stands among numbers or dates."""
    names = source.layout.names
    others = [row for _, row in head[:200] if row != names]
    message = "This row repeats the header, as happens when two exports are joined."
    is_sure = len(names) > 2 or any(_breaks_type(source, *cell, others) for cell in enumerate(names))
    source.labels["seed-repeated-header"] = names[0]
    source.note(
        (Diagnostic if is_sure else warning)("seed-repeated-header", message, source.place(line), "Delete the row.")
    )


def _check_units_row(source: Source, columns: list[Column], head: list[Record]) -> bool:
    """A first row with words over columns of numbers, and no number of its own, describes the columns."""
    if len(head) < 2:
        return False
    line, first = head[0]
    filled = [cell.strip() for cell in first if cell.strip()]
    is_signs = all(map(_is_unit, filled))  # A row of nothing but `$` or `%` needs no more evidence.
    words = 0
    for index, column in enumerate(columns):
        if not values_in([first[index]], source.settings.null_words):
            continue
        if column.kind != "text" or any(map(str.isdigit, first[index][:1])):
            return False
        below = [row[index] for _, row in head[1:] if row[index].strip()]
        if (
            len(below) >= (1 if is_signs else 3)
            and not _is_placeholder(first[index])
            and _typed(source, column.name, below)
        ):
            words += 1
    if not (0 < words == len(filled) if is_signs else words >= 2 and len(set(filled)) >= 2):
        return False
    hint = f"{_second_header_hint(line, head[1][0])} `plait_data_line: {line}` loads it."
    message = "This row has words where the rows below have numbers or dates. It looks like units or a second header."
    source.note(Diagnostic("seed-units-row", message, source.place(line), hint))
    return True


def has_total_label(row: list[str]) -> bool:
    return any(map(_is_total_label, row))


def _check_total_row(source: Source, last_line: int, last: list[str]) -> bool:
    """A last row that is labelled as a total, and either adds up or stands under a column of numbers or dates."""
    if not has_total_label(last):
        return False
    label = next(index for index, cell in enumerate(last) if _is_total_label(cell))
    readers = (numbers.POINT.read, numbers.COMMA.read)
    totals = {
        (index, read): number
        for index, cell in enumerate(last)
        for read in readers
        if (value := read(cell.strip())) and (number := Decimal(value)).is_finite() and number
    }
    sums = dict.fromkeys(totals, Decimal(0))
    terms: dict[object, list[Decimal]] = {key: [] for key in totals}  # The first few that are not zero.
    above: list[list[str]] = []
    below = 0
    for line, row in source.records():
        if line >= last_line:
            below += 1
            continue
        if row[label] == last[label]:
            return False  # A value like any other.
        if len(above) < 50:
            above.append(row)
        for key in totals:
            if (number := Decimal(key[1](row[key[0]].strip()) or 0)).is_finite() and number:
                sums[key] += number
                terms[key] += [number] * (len(terms[key]) < 4)
    adding_up = [key for key, total in totals.items() if abs(total - sums[key]) <= min(_CENT, abs(total) / 100)]
    is_sum = len({index for index, _ in adding_up}) > 1 or any(not _is_chance(terms[key]) for key in adding_up)
    if len(above) < 2 or not (is_sum or (totals and _breaks_type(source, label, last[label], above))):
        return False
    source.labels["seed-total-row"] = last[label].strip()
    hint = f"Set `plait_footer_rows: {below}` for this seed to leave it out, or `plait_footer_rows: 0` to load it."
    message = "This row looks like the total of the rows above. Loaded with them, it would double every sum."
    source.note(Diagnostic("seed-total-row", message, source.place(last_line), hint))
    return True


def _is_chance(terms: list[Decimal]) -> bool:
    """Whether a sum has a simpler cause: a value that occurs twice, or a count such as 1, 2, 3 or 10, 20, 30."""
    return len(terms) < 2 or (len(terms) == 2 and max(terms) == 2 * min(terms))


def _check_strays(source: Source, index: int, column: Column, cells: list[str]) -> Choice | None:
    """Name the one cell, such as n/a or #DIV/0!, that turns a column of numbers or dates into text."""
    strays: list[str] = []
    for cell in cells:
        if not cell.lstrip("-+($€£")[:1].isdigit():
            strays.append(cell)
            if len(strays) > _MAX_STRAYS:
                return None
    if any(len(stray) > _MAX_MARKER and stray.isalnum() for stray in strays):
        return None  # A column of versions or postcodes.
    others = [cell for cell in cells if cell not in strays]
    if not strays or len(others) < 2 * len(strays) or not (typed := _typed(source, column.name, others)):
        return None
    what = "numbers" if typed.size else "dates"
    message = f"`{strays[0]}` makes `{column.name}` a text column. Most of its values are {what}."
    place = source.place_of(index, strays[0])
    hint = f'If it means no value, set `plait_null_values: ["{strays[0]}"]`. If it is text, say so in `column_types`.'
    if place.line == source.layout.data_line:
        hint += f"\nIf the row is no data: {_second_header_hint(place.line, place.line + 1)}"
    source.note(note := warning("seed-stray-text", message, place, hint))
    return kept_as_text(column, others, [typed.notation], note)


def _second_header_hint(line: int, next_line: int) -> str:
    return f"`plait_data_line: {next_line}` leaves it out, and `plait_header_line: {line}` takes the names from it."

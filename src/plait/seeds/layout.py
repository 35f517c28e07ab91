"""Where the table is in a file: its separator, its header, and the titles above it."""

import csv
from collections import Counter
from itertools import zip_longest

from msgspec import Struct

from plait.diagnostics import Diagnostic, Place, error, warning
from plait.seeds.notation import matcher
from plait.seeds.settings import Settings

HEAD_ROWS = 40
_DELIMITERS = ",;\t|"

_is_figure = matcher(r"\s*[(+$€£-]*\d[\d .,:/T-]*[%)Z]?\s*")

Record = tuple[int, list[str]]  # The line that a row starts on, and its cells.


class Layout(Struct, frozen=True):
    delimiter: str
    names: list[str]  # One for each cell of a row; empty where the header has none.
    written_names: list[str]  # With the spaces around them.
    header_line: int
    data_line: int
    spare: int = 0  # Cells past the header's end, which come from a separator at the end of every row.
    padded: bool = False  # The header has spaces beside its separators, so the rows' are padding too.
    notes: tuple[Diagnostic, ...] = ()


def find_layout(lines: list[str], settings: Settings, shown_path: str) -> Layout:
    """The layout that a file's first lines show."""
    if lines and "\0" in lines[0]:
        hint = "Save it as CSV in UTF-8."
        raise error(
            "seed-not-text", "This file is not text, or is UTF-16 with no byte-order mark.", Place(shown_path, 1), hint
        )
    if lines and lines[0].startswith("version https://git-lfs."):
        message = "This is a Git LFS pointer, and not the seed's data."
        raise error("seed-not-text", message, Place(shown_path, 1), "Run `git lfs pull`.")
    start = (settings.header_line or 1) - 1
    delimiter = settings.delimiter
    if lines and (first := lines[0].strip('"\n')).lower().startswith("sep=") and len(first) == 5:
        delimiter, start = first[4], max(start, 1)  # Excel's way to name the separator.
    elif delimiter == ",":
        delimiter = _find_delimiter(lines, start, settings.header_line is not None)
    rows = _head(lines, start, delimiter)
    if not rows:
        where = f" from line {settings.header_line} on" if settings.header_line else ""
        hint = "A seed needs at least a header row. Export the file again, or delete it."
        raise error("seed-empty", f"This file is empty{where}.", Place(shown_path), hint)
    index, certain = (0, True) if settings.header_line else _find_header(rows)
    notes = []
    line, header = rows[index]
    if not certain:
        place = Place(shown_path, rows[0][0], text=lines[rows[0][0] - 1].rstrip())
        hint = f"Set `plait_header_line: {line}` for this seed, or `plait_header_line: {rows[0][0]}`."
        notes.append(Diagnostic("seed-ambiguous-header", f"The column names are here or on line {line}.", place, hint))
        index, (line, header) = 0, rows[0]
    elif index:
        message = f"The column names are on line {line}. What stands above them is not loaded."
        hint = f"Set `plait_header_line: {line}` for this seed to confirm it."
        notes.append(warning("seed-title-rows", message, Place(shown_path, rows[0][0]), hint))
    below = [row for _, row in rows[index + 1 :] if _filled(row)]
    spare = min((len(row) - max(len(header), _extent(row)) for row in below), default=0)
    padded = len(header) > 1 and (
        all(name.startswith(" ") for name in header[1:]) or all(name.endswith(" ") for name in header[:-1])
    )
    names = [name.strip().lstrip("\ufeff") for name in header]
    after_header = line + 1 + sum(name.count("\n") for name in header)
    data_line = max(after_header, settings.data_line or 0)
    return Layout(delimiter, names, header, line, data_line, max(spare, 0), padded, tuple(notes))


def _head(lines: list[str], start: int, delimiter: str) -> list[Record]:
    """The first rows, from the first that is not blank."""
    # `, "a, b"` is one cell only if spaces are skipped. One is put back, to show that the header is padded.
    spaced = delimiter != " " and f'{delimiter} "' in "".join(lines[start : start + 1])
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=spaced)
    rows: list[Record] = []
    line = start + 1
    for row in reader:
        if rows or _filled(row):
            rows.append((line, [f" {cell}" for cell in row] if spaced else row))
        if len(rows) == HEAD_ROWS:
            break
        line = start + reader.line_num + 1
    return rows


def _filled(row: list[str]) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def _extent(row: list[str]) -> int:
    extent = len(row)
    while extent and not row[extent - 1].strip():
        extent -= 1
    return extent


def _usual_width(rows: list[list[str]]) -> int:
    """The number of columns that most cells stand in, leaving out empty ones at the right."""
    widths = Counter(len(row) for row in rows)
    usual = max(widths, key=lambda width: width * widths[width])
    return max(_extent(row) for row in rows if len(row) == usual)


def _find_delimiter(lines: list[str], start: int, header_known: bool) -> str:
    """The separator that cuts the header and most rows alike. The comma wins a tie."""
    text = "".join(lines[start : start + HEAD_ROWS])
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter in text]
    if candidates in ([], [","]):
        return ","

    def fitness(delimiter: str) -> float:
        if not (rows := _head(lines, start, delimiter)):
            return 0
        index, certain = (0, True) if header_known else _find_header(rows)
        width = len(rows[index if certain else 0][1])
        below = [row for _, row in rows[index:] if row]
        if width == 1:
            return 0.01 if delimiter == "," else 0
        return sum(_extent(row) <= width <= len(row) for row in below) / (len(below) + index)

    return max(dict.fromkeys([",", *candidates]), key=fitness)


def _find_header(rows: list[Record]) -> tuple[int, bool]:
    """The index of the row of names, and whether the file leaves no doubt of it."""
    cells = [row for _, row in rows]
    width = _usual_width([row for row in cells if _filled(row)])

    def could_be_names(row: list[str]) -> bool:
        return _filled(row) >= width and not any(map(_is_figure, row))

    first = cells[0]
    if first[0].lstrip().startswith("```") and len(cells) > 1:
        return 1, True
    index = next((index for index, row in enumerate(cells) if could_be_names(row)), 0)
    above, below = cells[:index], [row for row in cells[index + 1 :] if _filled(row)]
    if not index or not below or any(row and _is_figure(row[0]) for row in above[1:]):
        return 0, True
    after_gap = not _filled(above[-1])
    has_figures = any(_is_figure(cell) for row in below for cell in row)
    # A stop needs a word that heads a column of figures. A stray figure among words shows nothing.
    columns = ([cell for cell in column if cell.strip()] for column in zip_longest(*below, fillvalue=""))
    headed = sum(bool(column) and all(map(_is_figure, column)) for column in columns)
    if _filled(first) >= width:
        return (index, False) if after_gap and headed else (0, True)
    if after_gap or all(row[0].startswith("#") for row in above if row):
        return index, True
    if all(_extent(row) <= 1 for row in above):
        return (index, has_figures) if has_figures or len(first) > 1 else (0, True)
    if _filled(first[1:]) == width - 1:
        return 0, True  # pandas gives its index no name.
    return (index, False) if headed else (0, True)

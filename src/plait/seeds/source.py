"""A seed's file as a stream of rows, and its temporary copies. This is the only place that knows each row's line."""

import csv
import io
import os
import re
import shutil
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TextIO

from plait.diagnostics import Diagnostic, Place, PlaitError, error, warning
from plait.files.text import encoding_of
from plait.seeds.layout import Record, find_layout
from plait.seeds.settings import Settings

SMALL_BYTES = 512 * 1024  # Up to here a file is held in memory, and DuckDB would cost more than it saves.
MAX_LINE = 16 * 2**20
_HEAD_LINES = 200
_CHUNK = 2**20
_SAMPLE = 2048
_SHOWN_WIDTH = 200
_SHORT_ROWS = 50


def _unescaped(found: re.Match[str]) -> str:
    return '""' if found[1] == '"' else found[1]


class Source:
    def __init__(self, path: str, shown_path: str, settings: Settings, loose_quotes: bool = False) -> None:
        self.path = path
        self.shown_path = shown_path
        self.settings = settings
        self.notes: dict[str, Diagnostic] = {}  # The first of each code. Errors among them are stops.
        self.loose_quotes = loose_quotes  # A backslash may escape a quote, and spaces may follow a quoted cell.
        self.labels: dict[str, str] = {}  # By a stop's code: a cell by which SQL could set the row apart.
        self.repeated_header: int | None = None  # The line of the first row that is the same as the header.
        self.short_rows: list[Record] = []  # The first few, as they are written.
        self.last_row: Record | None = None  # Known once `records` has run to its end.
        self._scratch = ""
        self._remove_scratch: Callable[[], None] = lambda: None
        csv.field_size_limit(MAX_LINE)
        try:
            with open(path, "rb") as file:
                start = file.read(SMALL_BYTES + 1)
                self._held = start if len(start) <= SMALL_BYTES else None
                self.encoding = self._encoding(start, file)
        except OSError as problem:
            raise error("unreadable-file", f"Cannot read this file: {problem.strerror}.", Place(shown_path)) from None
        head = list(islice(self.lines(), _HEAD_LINES + (settings.header_line or 0)))
        self.layout = find_layout(head, settings, shown_path)
        self.notes.update((note.code, note) for note in self.layout.notes)
        self._fenced = head[0].startswith("```")

    @property
    def is_small(self) -> bool:
        return self._held is not None

    def scratch_path(self, name: str) -> str:
        """For a temporary file. Their folder is private, and is made only if one is needed."""
        if not self._scratch:
            self._scratch = tempfile.mkdtemp(prefix="plait-seed-")
            # A project's own materialization never closes its seed.
            self._remove_scratch = weakref.finalize(self, shutil.rmtree, self._scratch, True)
        return os.path.join(self._scratch, name)

    def close(self) -> None:
        self._remove_scratch()
        self._scratch = ""

    def _encoding(self, chunk: bytes, file: io.BufferedReader) -> str:
        """The encoding of the first stretch that is not ASCII."""
        while chunk and chunk.isascii():
            chunk = file.read(_CHUNK)
        if not chunk:
            return "utf_8"
        rest = (chunk + file.read(_CHUNK)).lstrip(bytes(range(128)))
        # The sample ends between characters, in UTF-8 and in UTF-16.
        ends = range(_SAMPLE, len(rest), 2)
        end = next((end for end in ends if rest[end - 2 : end].isascii() or rest[end - 1] == ord("\n")), None)
        return encoding_of(rest[:end], self.shown_path)

    def open(self) -> TextIO:
        """The file as text with Unix line ends."""
        raw = open(self.path, "rb") if self._held is None else io.BytesIO(self._held)  # noqa: SIM115
        return io.TextIOWrapper(raw, "utf_8_sig" if self.encoding == "utf_8" else self.encoding)

    def lines(self) -> Iterator[str]:
        number = 0
        with self.open() as file:
            try:
                while line := file.readline(MAX_LINE):
                    number += 1
                    if len(line) == MAX_LINE:
                        place = Place(self.shown_path, number)
                        raise error("seed-line-too-long", "This line is over 16 MB.", place, "Is this a CSV file?")
                    yield line
            except UnicodeDecodeError:
                message = (
                    f"This file starts in {self.encoding.replace('_', '-')}, and changes encoding below this line."
                )
                raise error("encoding", message, Place(self.shown_path, number), "Save it as UTF-8.") from None

    def place(self, line: int) -> Place:
        text = next(islice(self.lines(), line - 1, None), "")
        return Place(self.shown_path, line, text=text.rstrip("\n").replace("\0", "␀")[:_SHOWN_WIDTH])

    def place_of(self, index: int, value: str) -> Place:
        """The first row whose cell in this column is the value."""
        line = next((line for line, row in self.records() if row[index].strip() == value), None)
        return self.place(line) if line else Place(self.shown_path)

    def note(self, diagnostic: Diagnostic) -> None:
        self.notes.setdefault(diagnostic.code, diagnostic)

    def rows(self) -> Iterator[list[str]]:
        return (row for _, row in self.records())

    def records(self) -> Iterator[Record]:
        """The data rows, each as wide as the header."""
        held: deque[Record] = deque()
        footer = self.settings.footer_rows or 0
        width = len(self.layout.names)
        blanks = range(0)
        for line, row in self._parsed():
            if is_blank := len(row) < 2 and not "".join(row).strip():
                blanks = range(blanks.start if blanks else line, line + 1)
                if row != [""]:
                    continue
            elif self._fenced and row == ["```"]:
                continue
            if blanks and width == 1:  # With one column, a blank line between values is the only way to write NULL.
                held.extend((blank, [""]) for blank in blanks)
            if not is_blank:
                held.append((line, row))
            blanks = range(0)
            while len(held) > footer:
                yield self._squared(*held.popleft(), width)
        # A column of nothing but NULLs. One blank line may be an editor's doing.
        if width == 1 and len(blanks) > 1 and blanks.start == self.layout.data_line:
            yield from (self._squared(blank, [""], width) for blank in blanks)

    def _parsed(self) -> Iterator[Record]:
        layout = self.layout
        line = layout.data_line
        lines: Iterator[str] = islice(self.lines(), line - 1, None)
        if self.loose_quotes:
            lines = (re.sub(r'\\([\\"])', _unescaped, line) if '\\"' in line else line for line in lines)
        if layout.padded or self.loose_quotes:
            lines = map(self._unpadded, lines)
        reader = csv.reader(lines, delimiter=layout.delimiter, strict=True, skipinitialspace=layout.padded)
        try:
            for row in reader:
                yield line, [cell.strip() for cell in row] if layout.padded else row
                line = layout.data_line + reader.line_num
        except csv.Error as problem:
            if "expected after" in str(problem) and line + 1 == layout.data_line + reader.line_num:
                message = "Text follows the closing quote of a cell in this row."
            else:
                message = "A quote opens in this row and is not closed at the end of its cell."
            hint = 'Put the whole cell in quotes, and write a quote inside it as "".'
            raise error("seed-quote", message, self.place(line), hint) from None

    def _unpadded(self, line: str) -> str:
        """The csv module skips spaces before a quoted cell, but refuses those after it."""
        if '" ' not in line:
            return line
        parts = line.split('"')
        for index in range(2, len(parts), 2):
            if (rest := parts[index].lstrip(" "))[:1] in (self.layout.delimiter, "\n"):
                parts[index] = rest
        return '"'.join(parts)

    def _squared(self, line: int, row: list[str], width: int) -> Record:
        text = "".join(row)
        if "\0" in text:
            row = [cell.rstrip("\0") for cell in row]  # Fixed-width exports pad with it.
            if "\0" in "".join(row):
                hint = "Remove it: no warehouse's text type can be relied on to hold one."
                raise error("seed-not-text", "A cell in this row holds a NUL character.", self.place(line), hint)
        if len(row) != width:
            row = self._resized(line, row, width)
        if width > 1 and row == self.layout.names:
            self.repeated_header = self.repeated_header or line
        if text and not text.isspace():
            self.last_row = (line, row)
        elif "seed-empty-row" not in self.notes:
            message = "This row has no values. It is loaded as a row of NULLs."
            hint = "Delete it if it is no data. `plait_footer_rows` leaves out rows at the end of a file."
            self.note(warning("seed-empty-row", message, self.place(line), hint))
        return line, row

    def _resized(self, line: int, row: list[str], width: int) -> list[str]:
        if len(row) > width:
            if len(row) > width + self.layout.spare or "".join(row[width:]).strip():
                message = f"This row has {len(row)} cells, and the header has {width}."
                hint = (
                    f"Put quotes around a cell that holds {self.layout.delimiter!r}. "
                    "If the table is laid out otherwise, set `delimiter` or `plait_header_line` for this seed."
                )
                stops = (note for note in self.notes.values() if note.code == "seed-ambiguous-header")
                raise PlaitError(next(stops, None) or Diagnostic("seed-long-row", message, self.place(line), hint))
            return row[:width]
        is_new = not self.short_rows or line > self.short_rows[-1][0]
        if (
            is_new
            and len(self.short_rows) < _SHORT_ROWS
            and any(self.layout.names[len(row) :])
            and "".join(row).strip()
        ):
            self.short_rows.append((line, row))
        return row + [""] * (width - len(row))

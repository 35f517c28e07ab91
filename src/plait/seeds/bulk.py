"""DuckDB as the fast lane for a large file: it filters out the lines that need no thought, and rewrites in bulk."""

import csv
import os
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from plait.seeds.columns import TEXT, Column
from plait.seeds.source import MAX_LINE, Source

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

BATCH_ROWS = 5_000
_TAIL_BYTES = 32 * 1024
# Roughly in instructions. Well past this, RE2 has no room for its automaton, and is ten times slower.
_MAX_PATTERN_WEIGHT = 6_000
_BLANK = r"\s\pZ\x0b\x1c-\x1f\x85"  # What Python's `strip` removes.


class IrregularError(Exception):
    """The file has rows that only the Python reader gets right, or that it must name."""


def batched(rows: Iterator[list[str]]) -> Iterator[list[list[str]]]:
    return iter(lambda: list(islice(rows, BATCH_ROWS)), [])


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def path_literal(path: str) -> str:
    """DuckDB takes a path for a pattern."""
    return literal(re.sub(r"[*?[]", r"[\g<0>]", os.path.abspath(path)))


def read_csv(path: str, width: int, delimiter: str = ",", options: str = "") -> str:
    """A table function for a file with one header line, as text columns c0, c1 and so on."""
    columns = ", ".join(f"c{index}: 'varchar'" for index in range(width))
    # Its buffers, of which each thread holds a few, would otherwise be many times the longest line.
    longest = min(MAX_LINE, os.path.getsize(path) + 1024)
    options = options or "quote = '\"', escape = '\"'"
    return (
        f"read_csv({path_literal(path)}, auto_detect = false, header = true, hive_partitioning = false, "
        f"max_line_size = {longest}, buffer_size = {longest}, "
        f"delim = {literal(delimiter)}, {options}, columns = {{{columns}}})"
    )


class Bulk:
    """A UTF-8 file with one header line and one kind of line end: the seed's own, or else a copy.

    One that is `rewritten` holds the rows as the Python reader gives them, which has then said all it has to say.
    """

    def __init__(self, source: Source, rewritten: bool) -> None:
        self.source = source
        self.path = source.path
        self.delimiter = source.layout.delimiter
        self.width = len(source.layout.names)
        self.untidy: set[int] = set(range(self.width) if source.settings.null_values else ())  # Padding or null words.
        self.convertible = True  # Whether `select` gives what the Python reader gives.
        self.has_blank_lines = False
        self.rewritten = rewritten
        if rewritten:
            self._rewrite()
            return
        with open(self.path, "rb") as file:
            header = file.readline(MAX_LINE)
        self.crlf = header.endswith(b"\r\n")
        simple_header = re.fullmatch(rb'(?:[^"\r\n]|"[^"\r\n]*")*\r?\n', header) is not None
        quote_after_mark = header.startswith(b'\xef\xbb\xbf"')
        if source.encoding != "utf_8" or source.layout.data_line != 2 or quote_after_mark or not simple_header:
            self._straighten()

    def _rewrite(self) -> None:
        self.path, self.delimiter, self.crlf = self.source.scratch_path("rewritten.csv"), ",", False
        with open(self.path, "w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy, lineterminator="\n")
            writer.writerow("c" * self.width)
            writer.writerows(self.source.rows())

    def _straighten(self) -> None:
        self.path, self.crlf = self.source.scratch_path("straight.csv"), False
        with self.source.open() as text, open(self.path, "w", encoding="utf-8", newline="") as copy:
            copy.write(self.delimiter.join("c" * self.width) + "\n")
            try:
                for _ in range(self.source.layout.data_line - 1):
                    text.readline()
                shutil.copyfileobj(text, copy, 2**20)
            except UnicodeDecodeError:
                raise IrregularError from None

    def _connect(self) -> "DuckDBPyConnection":
        import duckdb

        settings = {"autoinstall_known_extensions": False, "temp_directory": self.source.scratch_path("spill")}
        # Without a limit, DuckDB keeps all that it has read.
        settings["memory_limit"] = f"{128 + 64 * (os.cpu_count() or 1)}MiB"
        connection = duckdb.connect(config=settings)  # type: ignore[arg-type]
        connection.execute("set enable_progress_bar = false")
        return connection

    def tail(self) -> list[list[str]]:
        """The last rows, where totals and late surprises are. None are given if a cell there spans lines."""
        with open(self.path, "rb") as file:
            file.seek(max(0, os.path.getsize(self.path) - _TAIL_BYTES))
            lines = [line.decode(errors="replace") for line in file.read().splitlines()[1:]]
        last_broken = max((index for index, line in enumerate(lines) if line.count('"') % 2), default=-1)
        return list(self._rows(line + "\n" for line in lines[last_broken + 1 :]))

    def _rows(self, lines: Iterator[str]) -> Iterator[list[str]]:
        record: list[str] = []
        edge = f"[^{re.escape(self.delimiter)}\n]"
        quoted_cell = re.compile(f'(?<!{edge})(?:"[^"]*")+(?!{edge})')

        def remembered() -> Iterator[str]:
            for line in lines:
                record.append(line)
                yield line

        try:
            for row in csv.reader(remembered(), delimiter=self.delimiter, strict=True):
                raw = "".join(record)
                record.clear()
                if not row and self.width > 1:
                    self.has_blank_lines = True
                    continue
                if len(row) != self.width or "\0" in raw:
                    raise IrregularError
                is_remarkable = not "".join(row).strip() or (self.width > 1 and row == self.source.layout.names)
                if is_remarkable and not self.rewritten:
                    raise IrregularError
                if '"' in raw and '"' in quoted_cell.sub("", raw):
                    raise IrregularError  # Engines disagree about a quote inside a bare cell.
                yield row
        except csv.Error:
            raise IrregularError from None

    def unusual_rows(self, columns: list[Column]) -> Iterator[list[list[str]]]:
        """Batches of the rows that might not fit these columns. All others certainly do."""
        import duckdb

        fits = " and ".join(f"regexp_full_match(c0, {literal(pattern)})" for pattern in self._line_patterns(columns))
        ending = r"\r\n" if self.crlf else r"\n"
        lines = read_csv(self.path, 1, "\x01", f"quote = '', escape = '', new_line = '{ending}'")
        # Rows that would fit, but that the Python reader has something to say about.
        remarkable = ([""] * self.width, self.source.layout.names)
        spelled = (
            self.delimiter.join(quote + cell + quote for cell in row) for row in remarkable for quote in ("", '"')
        )
        named = ", ".join(map(literal, spelled))
        sql = f"select coalesce(c0, '') || chr(10) from {lines} where c0 is null or c0 in ({named}) or not ({fits})"
        try:
            with self._connect() as connection:
                connection.execute(sql)
                # The lines of a cell that spans several come through whole: the first and last never match.
                fetched = (line for batch in iter(lambda: connection.fetchmany(BATCH_ROWS), []) for (line,) in batch)
                yield from batched(self._rows(fetched))
        except duckdb.Error:
            if self.path != self.source.path:
                raise IrregularError from None
            self._straighten()  # Mixed line ends are the usual cause.
            yield from self.unusual_rows(columns)

    def _line_patterns(self, columns: list[Column]) -> Iterator[str]:
        """Patterns that an ordinary line matches. Each checks a run of columns, and passes over the others."""
        separator = f"[{re.escape(self.delimiter)}]"
        any_cell = f'(?:[^"{re.escape(self.delimiter)}]*|(?:"[^"]*")+){separator}'
        run: list[str] = []
        before, weight = "", 0
        for index, column in enumerate(columns):
            if weight > _MAX_PATTERN_WEIGHT:
                yield before + separator.join([*run, ".*"])
                before, run, weight = any_cell * index, [], 0
            run.append(self._cell_pattern(index, column))
            weight += len(run[-1]) // 3 + 2 * sum(map(int, re.findall(r"(\d+)\}", run[-1])))
        yield before + separator.join(run)

    def _cell_pattern(self, index: int, column: Column) -> str:
        if column.notation is TEXT and not column.doubt:
            bare = _not_null(f'"\\x00{re.escape(self.delimiter)}', f'[^"\\x00{re.escape(self.delimiter)}]*')
            quoted = _not_null('"\\x00', '(?:[^"\\x00]|"")*')
            nulls = "| *(?i:null)? *" if index in self.untidy else ""
            return f'(?:{bare}|"(?:{quoted})?"{nulls})?'
        value = f"(?:{column.shortcut.pattern})?"
        if index in self.untidy:
            words = (word for word in sorted(self.source.settings.null_words) if self.delimiter not in word)
            value = f" *(?:{value}|(?i:{'|'.join(map(re.escape, words))})) *"
        # A bare cell cannot hold the separator, so a pattern that might is tried only between quotes.
        bare = value.replace(f"[{self.delimiter}]", r"[^\x00-\x{10ffff}]")
        return f'(?:{bare}|"{value}")'

    def learn(self, index: int, column: Column, cells: set[str]) -> bool:
        """Note what these cells of a column need from `select`. True if the filter can now pass more lines."""
        null_words = self.source.settings.null_words
        shortcut = column.shortcut
        keeps_text = column.notation is TEXT
        is_sure = re.compile(shortcut.pattern, re.ASCII).fullmatch
        was_tidy = index not in self.untidy
        for cell in cells - {""}:
            value = column.convert(cell, null_words)
            bare = cell.strip(" ")
            if value is None:
                self.untidy.add(index)
                self.convertible &= bare.lower() in null_words
            elif keeps_text:
                if self.crlf and "\n" in cell:
                    self._straighten()  # Or the line break in the cell would keep its carriage return.
            elif value == cell and shortcut.sql == "{0}" and bare == cell:
                continue
            elif is_sure(bare) and column.kind != "text":
                self.untidy.update([index] if bare != cell else ())
            else:
                self.convertible = False
        return was_tidy and index in self.untidy

    def is_verbatim(self, columns: list[Column]) -> bool:
        """Whether an engine's own loader can take the file as it is."""
        as_written = all(column.shortcut.sql == "{0}" for column in columns)
        return as_written and self.convertible and not self.untidy and not self.has_blank_lines

    def select(self, columns: dict[int, Column]) -> str:
        """A query for the rows as they are to be loaded."""
        words = ", ".join(map(literal, sorted(self.source.settings.null_words)))
        values = []
        for index, column in columns.items():
            cell = f"c{index}"
            value = column.shortcut.sql.format(cell)
            if index in self.untidy:
                value = cell if column.kind == "text" else column.shortcut.sql.format(f"trim({cell})")
                value = f"case when lower(trim({cell})) not in ({words}) then {value} end"
            values.append(f"{value} as c{index}")
        return f"select {', '.join(values)} from {read_csv(self.path, self.width, self.delimiter)}"

    def write(self, columns: dict[int, Column], path: str, spare_column: bool) -> None:
        query = f"select *{', null as spare' * spare_column} from ({self.select(columns)})"
        with self._connect() as connection:
            # Alone on a line and bare, \. would end PostgreSQL's COPY.
            quoting = ", force_quote *" if len(columns) == 1 else ""
            connection.execute(f"copy ({query}) to {literal(path)} (format csv, header{quoting})")


def _not_null(excluded: str, rest: str) -> str:
    """A pattern for text that is neither blank nor the word null. RE2 has no lookahead, so it is spelled out."""
    pattern = f"{rest}[^{_BLANK}{excluded}]{rest}"
    for letter in "llu":
        pattern = f"(?:[^{letter}{letter.upper()}{excluded}]{rest}|(?i:{letter}){pattern})?"
    return f" *(?:[^nN{_BLANK}{excluded}]{rest}|[nN]{pattern})"

"""A typed seed, and the forms in which an engine can take its rows."""

import re
from collections.abc import Iterator
from typing import Self

from plait.diagnostics import Diagnostic, Place
from plait.seeds.bulk import Bulk, batched, read_csv
from plait.seeds.choices import Choice
from plait.seeds.columns import Column
from plait.seeds.source import Source

Row = tuple[str | None, ...]

_needs_quotes = re.compile(r'[",\n\\]|^\s|\s$').search


class Seed:
    """Every form gives values as text that any warehouse casts alike: `-1234.5`, `2024-01-31`, `true`.

    None of them holds an empty string, which a seed reads as NULL.
    """

    def __init__(
        self,
        source: Source,
        columns: dict[int, Column],
        choices: list[Choice],
        held_rows: list[list[str]] | None,
        bulk: Bulk | None,
    ) -> None:
        self.columns = list(columns.values())
        self.notes: list[Diagnostic] = list(source.notes.values())  # Warnings, and errors that `--allow` lifts.
        self.labels = source.labels
        self.has_padded_names = source.layout.names != source.layout.written_names
        self.choices = choices  # The columns whose spelling allows another type.
        self._source = source
        self._by_cell = columns
        self._held_rows = held_rows
        self._bulk = bulk if bulk and bulk.convertible else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Remove the temporary files."""
        self._source.close()

    @property
    def has_rows(self) -> bool:
        return next(self._raw_rows(), None) is not None

    def _raw_rows(self) -> Iterator[list[str]]:
        return self._source.rows() if self._held_rows is None else iter(self._held_rows)

    def rows(self) -> Iterator[Row]:
        null_words = self._source.settings.null_words
        for batch in batched(self._raw_rows()):
            cells = list(zip(*batch, strict=True))
            converted = []
            for index, column in self._by_cell.items():
                values = {cell: column.convert(cell, null_words) for cell in set(cells[index])}
                converted.append(map(values.__getitem__, cells[index]))
            yield from zip(*converted, strict=True)

    def _csv_lines(self, end: str) -> Iterator[str]:
        yield ",".join(f"c{index}" for index in self._by_cell) + end
        for row in self.rows():
            cells = (
                '"' + cell.replace('"', '""') + '"' if cell and _needs_quotes(cell) else cell or "" for cell in row
            )
            yield ",".join(cells) + end

    def csv_file(self, spare_column: bool = False) -> str:
        """The path of a temporary file for a warehouse's loader, with the cells in the order of `columns`.

        It is UTF-8 with Unix line ends, commas, and one header line to skip. A quote inside quotes is doubled, a quoted
        cell may span lines, a backslash means nothing, and an empty cell is NULL. With a `spare_column`, which is
        last and empty, no line is blank.
        """
        path = self._source.scratch_path("rows.csv")
        if self._bulk:
            self._bulk.write(self._by_cell, path, spare_column)
        else:
            with open(path, "w", encoding="utf-8", newline="") as file:
                file.writelines(self._csv_lines(",\n" if spare_column else "\n"))
        return path

    def file_as_is(self) -> tuple[str, str] | None:
        """The path and separator of a large file that needs no rewriting.

        Unlike `csv_file`, it may have Windows line ends, and may write NULL as `""`.
        """
        bulk = self._bulk
        if bulk and len(self.columns) == bulk.width > 1 and bulk.is_verbatim(self.columns):
            return bulk.path, bulk.delimiter
        return None

    def duckdb_query(self) -> str:
        """A DuckDB query for the rows, which converts a large file as it reads."""
        if self._bulk:
            return self._bulk.select(self._by_cell)
        return f"select * from {read_csv(self.csv_file(), len(self.columns))}"

    def place_of(self, column: Column, cell: str) -> Place:
        index = next(index for index, each in self._by_cell.items() if each.name == column.name)
        return self._source.place_of(index, cell)

    def refused_cell(self, complaint: str) -> tuple[Column, str, Place] | None:
        """The cell that a warehouse's error quotes, which only a declared type can have refused."""
        quoted = {text for pair in re.findall(r"""(?=(?:"([^"\n]+)"|'([^'\n]+)'))""", complaint) for text in pair}
        declared = {position: column for position, column in enumerate(self.columns) if column.declared}
        indexes = list(self._by_cell)
        for raw, row in zip(self._raw_rows(), self.rows(), strict=True) if declared else ():
            for position, column in declared.items():
                if row[position] in quoted:
                    cell = raw[indexes[position]].strip()
                    return column, cell, self.place_of(column, cell)
        return None

"""From a file to a typed seed, in bounded memory.

Columns are typed from the first rows. The rest are then searched for a row that would change a type, which joins the
evidence, until a search finds none.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec.structs import replace

from plait.diagnostics import PlaitError
from plait.diagnostics.text import unused_name
from plait.manifest.nodes import Manifest, Node
from plait.seeds import checks
from plait.seeds.bulk import Bulk, IrregularError, batched
from plait.seeds.columns import TEXT, Column, Side, type_columns, values_in
from plait.seeds.seed import Seed
from plait.seeds.settings import settings_of
from plait.seeds.source import Source

_SAMPLE_ROWS = 200

Rows = list[list[str]]


def open_seed(manifest: Manifest, node: Node, sides: Mapping[str, Side] | None = None) -> Seed:
    """Read a project's seed. dbt stores a name such as `" Sales "` with its spaces, and SQL may have followed it."""

    def is_quoted(name: str) -> bool:
        return any(f"{quote}{name}{quote}" in each.raw_code for each in manifest.nodes.values() for quote in '"`')

    return read_seed(node.seed_path, node.file, node.config, sides, is_quoted)


def read_seed(
    path: str,
    shown_path: str,
    config: dict[str, Any],
    sides: Mapping[str, Side] | None = None,
    is_quoted: Callable[[str], bool] = lambda name: False,
) -> Seed:
    """Read and type a seed's file. No warehouse is needed. Close the result, or use it in a `with`.

    `sides` settles, by name, columns that an earlier reading listed as `choices`. A name keeps the spaces around it
    if `is_quoted` says that SQL spells it so.
    """
    settings = settings_of(config, shown_path)
    try:
        return _open(Source(path, shown_path, settings), sides or {}, is_quoted)
    except PlaitError as problem:
        if problem.diagnostics[0].code in ("seed-quote", "seed-long-row"):
            with suppress(PlaitError):
                return _open(Source(path, shown_path, settings, loose_quotes=True), sides or {}, is_quoted)
        raise


def _open(source: Source, sides: Mapping[str, Side], is_quoted: Callable[[str], bool]) -> Seed:
    try:
        spellings = zip(source.layout.names, source.layout.written_names, strict=True)
        names = (written if name and name != written and is_quoted(written) else name for name, written in spellings)
        return _read(source, _Evidence(source, _distinct_names(names), sides))
    except BaseException:
        source.close()
        raise


def _read(source: Source, evidence: "_Evidence") -> Seed:
    head = list(islice(source.records(), None if source.is_small else _SAMPLE_ROWS))
    rows = [row for _, row in head]
    evidence.weigh(rows)
    bulk = None if source.is_small else _search_in_bulk(source, evidence, rows)
    if not source.is_small and bulk is None:
        while any([evidence.weigh(batch) for batch in batched(source.rows())]):  # noqa: C419 - each pass runs to the end
            pass
    found = checks.check(source, evidence.columns, evidence.values, head, whole=bulk is None or bulk.rewritten)
    # A separator at the end of each line makes a column with no name and no values.
    kept = {
        index: column
        for index, column in enumerate(evidence.columns)
        if source.layout.names[index] or not column.is_empty
    }
    choices = [choice for choice in found if choice.column.name not in evidence.sides]
    return Seed(source, kept, choices, rows if source.is_small else None, bulk)


def _search_in_bulk(source: Source, evidence: "_Evidence", head: Rows) -> Bulk | None:
    """Finish the typing with DuckDB's help, in the file itself or else in a tidy copy. None if it can read neither."""
    layout = source.layout
    is_odd = layout.padded or layout.spare or source.loose_quotes or layout.delimiter not in ",;\t|"
    is_untidy = is_odd or source.settings.footer_rows
    for rewritten in (True,) if is_untidy else (False, True):
        with suppress(IrregularError):
            return _search(Bulk(source, rewritten), evidence, head)
    return None


def _search(bulk: Bulk, evidence: "_Evidence", head: Rows) -> Bulk:
    tail = bulk.tail()
    if tail and not bulk.rewritten and bulk.source.settings.footer_rows is None and checks.has_total_label(tail[-1]):
        raise IrregularError
    evidence.weigh(tail)

    def changes_the_filter(rows: Rows) -> bool:
        if evidence.weigh(rows):
            bulk.convertible = True  # It was judged for other types.
            return True
        by_column = enumerate(zip(evidence.columns, zip(*rows, strict=True), strict=False))
        return any([bulk.learn(index, column, set(cells)) for index, (column, cells) in by_column])  # noqa: C419

    changes_the_filter(head + tail)
    while any(map(changes_the_filter, bulk.unusual_rows(evidence.columns))):
        pass
    return bulk


class _Evidence:
    """The cells that have decided the columns' types so far."""

    def __init__(self, source: Source, names: list[str], sides: Mapping[str, Side]) -> None:
        self.sides = sides
        self.settings = replace(source.settings, delimiter=source.layout.delimiter)
        self.names = names
        self.values: list[list[str]] = [[] for _ in self.names]
        self.columns: list[Column] = type_columns(self.names, self.values, self.settings, sides)

    def weigh(self, rows: Rows) -> bool:
        """Take in the rows if they change a type, and say whether they did."""
        if not rows:
            return False
        null_words = self.settings.null_words
        values = [
            known if column.notation is TEXT and not column.doubt else values_in((*known, *cells), null_words)
            for column, known, cells in zip(self.columns, self.values, zip(*rows, strict=True), strict=True)
        ]
        columns = type_columns(self.names, values, self.settings, self.sides)
        changed = [index for index, column in enumerate(columns) if column != self.columns[index]]
        for index in changed:
            self.values[index] = values[index]
        self.columns = columns
        return bool(changed)


def _distinct_names(header: Iterable[str]) -> list[str]:
    """As in dbt, a column with no name gets its letter, and a repeated name a number."""
    names: dict[str, None] = {}
    for index, written in enumerate(header):
        names[unused_name(written or chr(ord("a") + index % 26) * (index // 26 + 1), names)] = None
    return list(names)

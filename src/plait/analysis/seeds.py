"""A seed that may not be loaded yet: its columns, and its rows for a template's query."""

from itertools import islice
from typing import TYPE_CHECKING

from plait.analysis.stubs import typed_row
from plait.manifest.nodes import Manifest, Node
from plait.warehouses.engine import Dialect

if TYPE_CHECKING:
    from plait.seeds import Seed

MOST_ROWS_INLINED = 1000


def seed_columns(dialect: Dialect, node: Node, seed: "Seed") -> list[tuple[str, str]]:
    """Names as the warehouse will spell them, and types."""
    from plait.warehouses.seed_types import sql_type  # With the CSV reader, which a cached check does without.

    quoted = node.config.get("quote_columns")
    quoted = dialect.quotes_by_default if quoted is None else quoted
    return [(dialect.stored_name(each.name, quoted), each.declared or sql_type(each, dialect)) for each in seed.columns]


def rows_query(dialect: Dialect, manifest: Manifest, node: Node) -> str | None:
    """A query that gives the file's rows. None for a large seed."""
    from plait.seeds import open_seed

    with open_seed(manifest, node) as seed:
        columns, rows = seed_columns(dialect, node, seed), list(islice(seed.rows(), MOST_ROWS_INLINED + 1))
    if len(rows) > MOST_ROWS_INLINED:
        return None
    return (
        " union all ".join(typed_row(dialect, columns, row) for row in rows) or f"{typed_row(dialect, columns)} limit 0"
    )

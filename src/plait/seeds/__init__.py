"""The one CSV reader, which gives every engine the same columns and values.

    with read_seed(path, "seeds/fees.csv", node.config) as seed:
        [(column.name, column.kind) for column in seed.columns]

Python alone decides what a cell means. For a large file DuckDB only sets aside the lines that cannot change that
decision, so that Python reads a few thousand rows of a million.
"""

from plait.seeds.columns import Column
from plait.seeds.reading import open_seed, read_seed
from plait.seeds.seed import Seed

__all__ = ["Column", "Seed", "open_seed", "read_seed"]

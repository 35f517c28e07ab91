"""What the engines' `Connection.describe` share."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from plait.warehouses.results import Mistake, WarehouseError


@contextmanager
def as_subquery(query: str, lead: str = "") -> Iterator[str]:
    """A statement that only selects from `query`, whatever that is. A refusal's position then counts in `query`."""
    opening = f"{lead}select * from (\n"
    try:
        yield f"{opening}{query}\n) as described"
    except WarehouseError as problem:
        problem.sql = query
        if problem.position is not None:
            problem.position = max(0, min(problem.position - len(opening), len(query.rstrip()) - 1))
        raise


@contextmanager
def classified(patterns: Mapping[Mistake, str]) -> Iterator[None]:
    """Give a refusal the first kind whose pattern its message has."""
    try:
        yield
    except WarehouseError as problem:
        problem.kind = next((kind for kind, pattern in patterns.items() if re.search(pattern, problem.message)), "")
        raise

"""What one template may use. Each limit is far above what heavy real projects need."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from math import inf
from typing import TypeVar

from plait.diagnostics import PlaitError, error

T = TypeVar("T")

MAX_SECONDS = 20  # Of work in one stretch: the clock starts again at each query.
PACKAGE_SECONDS = 3600  # For an installed package's macro at run time: elementary's grow with the project.
# An editor gives up sooner, whatever a template is otherwise allowed.
PATIENCE: ContextVar[float] = ContextVar("patience", default=inf)
MAX_SIZE = 50_000_000  # Characters in a text, or items in a list.
MAX_MEMORY = 2**29  # Bytes.
MAX_PIECES = 10_000_000  # Printed by one loop, or taken from one iterator.
MAX_CALL_DEPTH = 200
MAX_EXPONENT = 100_000
PYTHON_FRAMES = 20_000  # Room for that many calls, with loops and branches between them.


def memory_marks() -> list[int]:
    """Counts of bytes that only rise. This thread has taken no more than the smallest rise between two readings.

    The process's total will not do: DuckDB's queries run beside templates.
    """
    if sys.platform == "win32":
        return [0]
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    if threading.current_thread() is threading.main_thread():  # It renders only while no node runs.
        return [peak]
    if sys.platform == "linux":
        return [peak, resource.getrusage(resource.RUSAGE_THREAD).ru_minflt * resource.getpagesize()]
    return [0]


def too_large() -> PlaitError:
    message = f"This template makes a value of more than {MAX_SIZE:,} characters or items."
    return error("template-limit", message, hint="Look for a loop or a macro that repeats more often than intended.")


def too_much_memory() -> PlaitError:
    message = f"This template has taken more than {MAX_MEMORY // 2**20} MB of memory."
    return error("template-limit", message, hint="Look for a list or text that grows at every turn of a loop.")


def bounded(items: Iterable[T]) -> Iterator[T]:
    """For an iterator that may have no end, which a filter such as `list` or `sum` would never leave."""
    for count, item in enumerate(items):
        if count == MAX_PIECES:
            message = f"This template takes more than {MAX_PIECES:,} items from one iterator."
            raise error("template-limit", message, hint="Take only what is needed, with `modules.itertools.islice`.")
        yield item


def too_slow(seconds: float) -> PlaitError:
    message = f"This template is still working after {seconds} seconds."
    hint = "Look for nested loops, or a pattern that backtracks. If it needs longer, pass --allow template-limit."
    return error("template-limit", message, hint=hint)


def too_deep() -> PlaitError:
    message = f"Macro calls are nested more than {MAX_CALL_DEPTH} deep, or a value is nested without end."
    return error("template-limit", message, hint="A macro that calls itself needs a case in which it stops.")

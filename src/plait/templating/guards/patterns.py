"""Keep a regular expression that backtracks without end from hanging a run.

`re` holds the interpreter's lock, and heeds signals on the main thread alone. Nodes render on other threads, so a
pattern that repeats a group, which is what makes the time exponential, is matched by the waiting main thread.
"""

import re
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from math import inf
from queue import Empty, SimpleQueue
from time import thread_time
from typing import Any

from plait.diagnostics import PlaitError, error
from plait.templating.evaluator.scope import NAMESPACE, running_steps
from plait.templating.guards import limits
from plait.templating.guards.watchdog import TICK_SECONDS, on_ticks

_REPEATED_GROUP = re.compile(r"\)[*+{]")


class _Matcher:
    """The signal handler. A worker's signal starts its match, and the timer's signals watch over it."""

    def __init__(self) -> None:
        self.waiting: deque[tuple[Callable[[], Any], float, SimpleQueue[Any]]] = deque()
        self._deadline: float | None = None  # None while idle.
        self._seconds = 0.0

    def __call__(self, *_: object) -> None:
        if self._deadline is None:
            self._deadline = inf
            try:
                while self.waiting:
                    call, self._seconds, reply = self.waiting.popleft()
                    self._run(call, reply)
            except KeyboardInterrupt:
                while self.waiting:
                    self.waiting.popleft()[2].put(_cancelled())
                raise
            finally:
                self._deadline = None
        elif thread_time() > self._deadline:
            self._deadline = inf
            raise limits.too_slow(self._seconds)

    def _run(self, call: Callable[[], Any], reply: "SimpleQueue[Any]") -> None:
        outcome: Any = _cancelled()
        signal.setitimer(signal.ITIMER_PROF, TICK_SECONDS, TICK_SECONDS)
        try:
            self._deadline = thread_time() + self._seconds
            outcome = call()
            self._deadline = inf
        except Exception as problem:
            outcome, self._deadline = problem, inf
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            reply.put(outcome)


def _cancelled() -> PlaitError:
    return error("cancelled", "Cancelled while a regular expression was matched.")


def matching_for_workers() -> AbstractContextManager[None]:
    """For the main thread, while it waits for others that render templates."""
    return on_ticks(_Matcher(), every=0)


def match(function: Any, /, *args: Any, **options: Any) -> Any:
    """Call a function of `re`, or a method of a compiled pattern."""
    call, given = partial(function, *args, **options), (*args, *options.values())
    owner = getattr(function, "__self__", None) or (args[0] if args else options.get("pattern"))
    matcher = None if sys.platform == "win32" else signal.getsignal(signal.SIGPROF)
    # A macro that makes the replacements must stay on its node's thread.
    is_risky = _REPEATED_GROUP.search(str(getattr(owner, "pattern", owner))) and not any(map(callable, given))
    if not is_risky or not isinstance(matcher, _Matcher) or threading.current_thread() is threading.main_thread():
        return call()
    reply: SimpleQueue[Any] = SimpleQueue()
    whole = (lambda: iter(list(call()))) if function.__name__ == "finditer" else call
    matcher.waiting.append((whole, running_steps()[0][1][NAMESPACE].seconds_allowed(), reply))
    while signal.getsignal(signal.SIGPROF) is matcher:
        # Again and again, because a signal that comes just before the main thread sleeps does not wake it.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGPROF)
        with suppress(Empty):
            if isinstance(outcome := reply.get(timeout=TICK_SECONDS), Exception):
                raise outcome
            return outcome
    return call()

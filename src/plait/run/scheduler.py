"""Runs a plan's steps on a few threads, each step once its parents have ended."""

import threading
from collections.abc import Callable, Mapping
from heapq import heappop, heappush
from typing import TypeVar

from plait.graph.plan import Plan
from plait.templating.guards.patterns import matching_for_workers

# A step's id, the id of the failure upstream of it if there is one, and the others of its group that are ready, to
# whether this step's own failure should skip what depends on it.
Work = Callable[[str, str | None, list[str]], bool]
T = TypeVar("T")
CANCEL_ATTEMPTS = 50
CANCEL_INTERVAL = 0.2


class Scheduler:
    """Workers take the next step themselves, so no thread stands between two steps.

    Of the ready steps in one of `groups`, the first may do work for the others, which get their turns after it.
    """

    def __init__(self, plan: Plan, work: Work, groups: Mapping[str, str] | None = None) -> None:
        self._groups = dict(groups or {})
        self._followers: dict[str, list[str]] = {}  # By group, while its first step is ready.
        self._plan = plan
        self._work = work
        self._waiting = {step: len(parents) for step, parents in plan.parents.items()}
        self._blocked_by: dict[str, str] = {}
        self._ready: list[tuple[float, float, str]] = []
        self._running = 0
        self._stopped = False
        self._crash: BaseException | None = None
        self._changed = threading.Condition(threading.Lock())
        self._ended = threading.Event()
        self._release([step for step, count in self._waiting.items() if not count])

    def start(self, threads: int) -> None:
        if not self._ready:
            self._ended.set()
        for number in range(1, min(threads, len(self._plan.selected)) + 1):
            threading.Thread(target=self._serve, name=f"Thread-{number} (worker)", daemon=True).start()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether every step that will run has ended."""
        ended = self._ended.wait(timeout)
        if self._crash:
            raise self._crash
        return ended

    def stop(self) -> None:
        """Start nothing more."""
        with self._changed:
            self._stopped = True
            self._announce()

    def _serve(self) -> None:
        while (taken := self._take()) is not None:
            step, followers = taken
            cause = self._blocked_by.get(step)
            try:
                if self._work(step, cause, followers):
                    cause = cause or step
            except BaseException as crash:  # A listener raised it, and the caller of `wait` must hear.
                self._crash, self._stopped = crash, True
            with self._changed:
                self._running -= 1
                self._release(followers + self._unblock_children(step, cause))
                self._announce()

    def _take(self) -> tuple[str, list[str]] | None:
        with self._changed:
            while not self._ready and self._running and not self._stopped:
                self._changed.wait()
            if self._stopped or not self._ready:
                return None
            self._running += 1
            step = heappop(self._ready)[2]
            followers = self._followers.pop(self._groups[step]) if step in self._groups else []
            for follower in followers:
                del self._groups[follower]
            return step, followers

    def _announce(self) -> None:
        if not self._running and (self._stopped or not self._ready):
            self._ended.set()
            self._changed.notify_all()
        elif len(self._ready) > 1:
            self._changed.notify(len(self._ready) - 1)  # The thread that released them takes one.

    def _release(self, steps: list[str]) -> None:
        while steps:
            step = steps.pop()
            if step not in self._plan.selected:
                steps += self._unblock_children(step, self._blocked_by.get(step))
                continue
            if step in self._blocked_by:
                self._groups.pop(step, None)
            if (group := self._groups.get(step)) in self._followers:
                self._followers[group].append(step)
                continue
            if group is not None:
                self._followers[group] = []
            heappush(self._ready, self._plan.rank(step))

    def _unblock_children(self, step: str, cause: str | None) -> list[str]:
        free = []
        for child in self._plan.children[step]:
            if cause:
                self._blocked_by.setdefault(child, cause)
            self._waiting[child] -= 1
            if not self._waiting[child]:
                free.append(child)
        return free


def cancel_until(has_ended: Callable[[float], bool], cancel: Callable[[], None]) -> None:
    """Again and again, because a cancellation that arrives just before its statement is lost."""
    for _ in range(CANCEL_ATTEMPTS):
        cancel()
        if has_ended(CANCEL_INTERVAL):
            return


def run_interruptibly(work: Callable[[], T], cancel: Callable[[], None]) -> T:
    """Work on another thread, because Ctrl-C cannot reach one that waits inside a client library."""
    from concurrent.futures import ThreadPoolExecutor, wait

    with matching_for_workers(), ThreadPoolExecutor(1, "Thread-main") as pool:
        future = pool.submit(work)
        try:
            return future.result()
        except KeyboardInterrupt:
            cancel_until(lambda timeout: bool(wait([future], timeout).done), cancel)
            raise

"""Where an invocation's events, warnings and SQL files go."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import structs

from plait.context.events import Level, Listener, Message
from plait.diagnostics import Diagnostic, Place, PlaitError, error
from plait.diagnostics.grouping import PLACES_NAMED, grouped
from plait.diagnostics.text import counted, some_of
from plait.manifest.nodes import Node
from plait.project.flags import Flags
from plait.project.strictness import verdict
from plait.templating.evaluator.scope import running_tags

_READ_OR_CREATE = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)


def ignore(event: object) -> None:
    """A listener that hears nothing."""


class OutputSink:
    def __init__(
        self,
        flags: Flags,
        listener: Listener = ignore,
        *,
        conceal: Callable[[Any], Any] | None = None,
        writes_files: bool = True,
        held: list[Diagnostic] | None = None,
    ) -> None:
        self.emit = listener
        self.conceal = conceal  # Masks secrets in the SQL that is written to files.
        self.held = held  # If this is a list, warnings are kept in it and not shown.
        self._flags = flags
        self.writes_files = writes_files
        # By code and message: each place with the calls that led there, and whether it was shown.
        self._warned: dict[tuple[str, str], dict[tuple[Place | None, ...], bool]] = {}
        self._folders: set[str] = set()

    def muted(self) -> "OutputSink":
        """One whose events and warnings go nowhere."""
        return OutputSink(self._flags, conceal=self.conceal, writes_files=self.writes_files, held=[])

    @contextmanager
    def redirected(self, listener: Listener) -> Iterator[None]:
        before, self.emit = self.emit, listener
        try:
            yield
        finally:
            self.emit = before

    @contextmanager
    def overheard(self, listener: Listener) -> Iterator[None]:
        """Within this, `listener` gets each event too."""
        usual = self.emit

        def both(event: object) -> None:
            listener(event)
            usual(event)

        with self.redirected(both):
            yield

    def hold_warnings(self, held: list[Diagnostic] | None) -> None:
        """Keep the warnings that follow in this list, as a parse does for its cache. None shows them again."""
        self.held = held

    def log(self, text: str, level: Level = "info") -> None:
        self.emit(Message(text, level))

    def warn(self, diagnostic: Diagnostic) -> None:
        """Raises if warnings are errors. With no place, it takes that of the tag that is running."""
        if diagnostic.place is None and (places := [place for tag in running_tags() if (place := tag.place())]):
            diagnostic = structs.replace(diagnostic, place=places[0], stack=tuple(places[1:]))
        if self.held is not None:
            self.held.append(diagnostic)
        elif self.is_promoted(diagnostic.code):
            raise PlaitError(structs.replace(diagnostic, severity="error", stack=()))
        elif not (diagnostic.about == () and self._flags.is_selective):
            self.show([diagnostic])

    def show(self, warnings: Iterable[Diagnostic]) -> None:
        """One message for each cause that is not silenced. A later repeat is only counted."""
        wanted = [each for each in warnings if each.code == "note" or verdict(self._flags, each.code) != "silence"]
        fresh = [each for each in wanted if (each.code, each.message) not in self._warned]
        for each in wanted:
            self._warned.setdefault((each.code, each.message), {}).setdefault((each.place, *each.stack), False)
        for each in fresh:
            self._warned[each.code, each.message][each.place, *each.stack] = True
        for each in grouped(fresh, lists_all=self._flags.which == "parse"):
            if each.code == "note":
                self.log(each.message)
            else:
                self.emit(structs.replace(each, severity="warning"))

    def count_repeats(self) -> None:
        for (code, message), trails in self._warned.items():
            if code != "note" and (places := [str(trail[-1]) for trail, was_shown in trails.items() if not was_shown]):
                times = counted(len(places), "more time")
                self.log(f"The warning `{code}` came {times}, at {some_of(places, PLACES_NAMED)}: {message}", "warn")

    def is_promoted(self, code: str) -> bool:
        """`code` is a warning's code, or dbt's name for the event, which differs only in its spelling."""
        # A note is no fault. It travels as a warning only to be cached.
        return code != "note" and verdict(self._flags, code) == "error"

    def write(self, path: str, text: str) -> None:
        if not self.writes_files:
            return
        try:
            if (folder := os.path.dirname(path)) not in self._folders:
                os.makedirs(folder, exist_ok=True)
                self._folders.add(folder)
            content = (self.conceal(text) if self.conceal else text).encode()
            file = os.open(path, _READ_OR_CREATE, 0o666)  # `open` would make twice as many system calls.
            try:
                # Truncating a file costs far more than reading it.
                if (earlier := os.read(file, len(content) + 1)) and earlier != content:
                    os.ftruncate(file, os.lseek(file, 0, os.SEEK_SET))
                written = len(content) if earlier == content else 0
                while written < len(content):
                    written += os.write(file, content[written:])
            finally:
                os.close(file)
        except OSError as problem:
            raise error("unwritable-file", f"Cannot write this file: {problem.strerror}.", Place(path)) from None


def sql_path(target_path: str, folder: str, node: Node) -> str:
    """Where a node's SQL goes below target/. `folder` is "compiled" or "run"."""
    path = node.original_file_path
    if node.resource_type == "snapshot":  # One file may hold several.
        path = os.path.join(path, f"{node.name}.sql")
    elif os.path.basename(path) != os.path.basename(node.path):
        path = os.path.join(path, node.path)
    return os.path.join(target_path, folder, node.package_name, _below(path))


def _below(path: str) -> str:
    """A project's folders and a test's name may hold `..` or be absolute, and output must still stay in target/."""
    if ".." not in path and path[0] != os.sep:
        return path
    return os.path.join(*[part for part in path.split(os.sep) if part not in ("", "..")])

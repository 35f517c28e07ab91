"""Everything that a command says passes here, on its way to the terminal and the log file."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from threading import RLock
from typing import TYPE_CHECKING, Any

import click
import msgspec
from msgspec.structs import replace

from plait.api.secrets import Scrubber
from plait.cli.logs import JSON, RANKS, Line, LogFile, spelt
from plait.diagnostics import Diagnostic
from plait.diagnostics.grouping import abridged
from plait.files.nested import map_leaves

if TYPE_CHECKING:
    from plait.cli.progress import Progress

DEFAULTS: dict[str, Any] = {
    "log_level": "info",
    "log_level_file": "debug",
    "log_format": "default",
    "log_format_file": None,
    "log_file_max_bytes": 10 * 2**20,
    "use_colors": None,
    "debug": False,
    "quiet": False,
    "print": True,
}
# Orchestrators match on these, which come from file names or from Plait. A password such as `test` must not hide them.
_IDENTIFYING = ("unique_id", "resource_type", "node_name", "node_path", "node_status", "status", "materialized")


class Terminal:
    """Commands call `say` for messages and `result` for what was asked for."""

    def __init__(self, given: dict[str, Any], scrub: Scrubber, *, data: bool) -> None:
        self.scrub = scrub
        self.progress: Progress | None = None
        self._given = given
        self._results_only = data
        self._banner = not data
        self._lock = RLock()
        self._invocation_id = ""
        self._file: LogFile | None = None
        self._settle({})

    def restyle(self, *, results_only: bool = False, banner: bool = True) -> None:
        """For a command whose options decide this. Without `banner`, versions and nodes are not announced."""
        self._results_only, self._banner = results_only, banner
        self._settle({})

    def _settle(self, project_flags: dict[str, Any]) -> None:
        self._settings = settings = DEFAULTS | project_flags | self._given
        self.is_json = settings["log_format"] == "json"
        self.shows_all = self.is_json or settings["debug"]  # Or else errors of one cause are shown as one.
        self.stream = sys.stderr if self._results_only and not self.is_json else sys.stdout
        level = "error" if settings["quiet"] else "debug" if settings["debug"] else settings["log_level"]
        self._rank = RANKS.get(level, 1)
        self._file_rank = RANKS.get(settings["log_level_file"], 0)
        self._file_format = settings["log_format_file"] or ("json" if self.is_json else "debug")
        is_plain = settings["log_format"] not in ("json", "debug")
        on_terminal = is_plain and self.stream.isatty() and os.environ.get("TERM") != "dumb"
        self.is_live = on_terminal and level == "info"
        wanted = on_terminal and settings["use_colors"] is not False and not os.environ.get("NO_COLOR")
        self.is_coloured = is_plain and self._given.get("use_colors", wanted)

    def say(self, text: str, level: str = "info") -> None:
        self.write(Line(self.scrub(text), level))

    def result(self, text: str, event: str = "PrintEvent", **data: Any) -> None:
        """Goes to standard output at every log level."""
        self._print(Line(self.scrub(text), "print", event, (lambda: self.scrub(data)) if data else None), sys.stdout)

    def names(self, text: str) -> None:
        """A result that names nodes, and so is not masked."""
        self._print(Line(text, "print", "PrintEvent"), sys.stdout)

    def _print(self, line: Line, stream: Any) -> None:
        with self._lock:
            self._show(line.formatted("json" if self.is_json else "text", self._invocation_id), stream)

    def json(self, value: Any, event: str = "PrintEvent", **data: Any) -> None:
        plain = msgspec.to_builtins(value, builtin_types=[Decimal], enc_hook=str)  # Secrets are not found in structs.
        self.result(msgspec.json.format(JSON.encode(self.scrub(map_leaves(spelt, plain)))).decode(), event, **data)

    def write(self, line: Line, *, on_screen: bool = True) -> None:
        rank = RANKS[line.level]
        if self.scrub.is_active:
            given = line.data
            data = (lambda: self._masked(given())) if given else None
            line = replace(line, text=self.scrub(line.text), coloured=self.scrub(line.coloured), data=data)
        with self._lock:
            if self._file and rank >= self._file_rank and (self._file_format == "json" or not line.json_only):
                self._file.write(line.formatted(self._file_format, self._invocation_id))
            if on_screen and rank >= self._rank and (self.is_json or not line.json_only):
                text = line.formatted(self._settings["log_format"], self._invocation_id)
                self._show(line.coloured or text if self.is_coloured else text, self.stream)

    def _masked(self, data: dict[str, Any]) -> dict[str, Any]:
        masked = {key: value if key in _IDENTIFYING else self.scrub(value) for key, value in data.items()}
        return masked | {"node_info": self._masked(data["node_info"])} if "node_info" in data else masked

    def diagnostics(self, diagnostics: Iterable[Diagnostic], event: str = "Note", *, on_screen: bool = True) -> None:
        for diagnostic in diagnostics:
            is_error = diagnostic.severity == "error"
            text = str(self.scrub(diagnostic))
            label, _, rest = text.partition(":")
            coloured = click.style(label + ":", fg="red" if is_error else "yellow", bold=True) + rest
            self.write(Line(text, "error" if is_error else "warn", event, coloured=coloured), on_screen=on_screen)

    def errors(self, errors: list[Diagnostic], event: str = "Note") -> None:
        """Of very many of one kind, only the first few."""
        self.diagnostics(errors if self.shows_all else abridged(errors), event)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Give the terminal to this thread: other threads' lines wait."""
        with self._lock:
            self.stop_progress()
            yield

    def stop_progress(self) -> None:
        with self._lock:
            if self.progress:
                self.progress.stop()
            self.progress = None

    def _open_log(self, folder: str) -> None:
        if self._file is None and self._file_rank < RANKS["none"]:
            try:
                self._file = LogFile(folder, self._settings["log_file_max_bytes"])
            except OSError as problem:
                self.say(f"No log is kept, because {folder} cannot be written: {problem.strerror}.", "warn")

    def _show(self, text: str, stream: Any) -> None:
        if self.progress and stream.isatty():
            self.progress.print(text)
            return
        try:
            stream.write(text + "\n")
            stream.flush()
        except BrokenPipeError:
            # The reader has left, as `head` does. A build must still finish.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

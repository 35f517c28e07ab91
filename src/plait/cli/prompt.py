"""The console at a terminal: for `plait console`, and for `debug()` in the middle of a template."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pprint import pformat
from typing import Any

from plait.api import workbench
from plait.api.project import Project
from plait.cli.terminal import Terminal
from plait.compile.compiler import Compiler, compiler_of
from plait.context.context import Context
from plait.context.names.debugging import Breakpoint
from plait.diagnostics import PlaitError, did_you_mean, error, warning
from plait.diagnostics.text import shortened, trail
from plait.run.text_table import table
from plait.workbench.console import Console, is_unfinished

ROWS_SHOWN = 20
ITEMS_SHOWN = 1000
HISTORY_FILE = "plait_console_history"
HELP = """\
ratio('a', 'b')            an expression gives its value
select {{ ratio(1, 2) }}   a template gives its text; end a block to run it
n = 3                      set a name
:sql [TEMPLATE]            run a template on the warehouse, or the last one again
:locals                    the names that are set
:model [NAME]              move to a model's context, or out of it
:where                     the calls that led to this debug()
:quit                      leave, as Ctrl-D does; after debug(), fail the node
:continue                  after debug(), go on"""
COMMANDS = ("sql", "locals", "model", "where", "continue", "quit", "help")
_HABITS = {"help": ":help", "?": ":help", **dict.fromkeys(("quit", "exit", "quit()", "exit()", "\\q"), ":quit")}


def converse(project: Project, out: Terminal, model: str | None) -> int:
    """With piped input, the exit code says whether every line worked."""
    prompt = _Prompt(
        out, workbench.console(project, model), model or "plait", lambda name: workbench.console(project, name)
    )
    if _is_terminal():
        out.result("Type an expression or a template. :help lists the commands.")
    prompt.run()
    return int(prompt.has_failed and not _is_terminal())


def pause(out: Terminal, stop: Breakpoint) -> None:
    """Other nodes go on meanwhile, but nothing of theirs is printed."""
    context = stop.context
    if not _is_terminal():
        place = next(iter(stop.places), None)
        out.diagnostics([warning("debug-skipped", "`debug()` needs a terminal, so it is skipped.", place)])
        return
    compiler = compiler_of(context.session)

    @contextmanager
    def enter() -> Iterator[tuple[Compiler, Context]]:
        yield compiler, context

    console = Console(enter, dict(stop.scope))
    console.start()
    prompt = _Prompt(out, console, "debug", None)
    prompt.where = "\n".join(trail(stop.places))
    with out.paused():
        out.result(f"Stopped at debug() in {context.subject}. :continue goes on, and :help lists the commands.")
        out.result(prompt.where)
        prompt.show_locals()
        if prompt.run() == "quit":
            raise error("debug-quit", "Stopped from the console.")


def _is_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


class _Prompt:
    def __init__(
        self, out: Terminal, console: Console, title: str, move: Callable[[str | None], Console] | None
    ) -> None:
        self.out, self.console, self.title, self.move = out, console, title, move
        self.where = "There is no debug() to show."
        self.has_failed = False

    def run(self) -> str:
        """Gives the command that ended it."""
        for text in self._typed() if _is_terminal() else _piped():
            try:
                if ending := self._handle(text):
                    return ending
            except PlaitError as problem:
                self.has_failed = True
                self.out.diagnostics(problem.diagnostics)
            except KeyboardInterrupt:
                self.out.result("Interrupted.")
        return "continue"

    def _handle(self, text: str) -> str | None:
        if text.strip() in _HABITS and text.strip() not in self.console.scope:
            text = _HABITS[text.strip()]
        if not text.lstrip().startswith(":"):
            if text.strip() and (shown := _shown(self.console.evaluate(text))):
                self.out.result(shown)
            return None
        word, _, rest = text.strip()[1:].partition(" ")
        name = next((each for each in COMMANDS if word and each.startswith(word)), None)
        if name == "sql":
            rows = self.console.query(rest, ROWS_SHOWN + 1)
            more = f"\nThe first {ROWS_SHOWN} rows are shown." * (len(rows) > ROWS_SHOWN)
            self.out.result(table(rows.columns, rows.rows[:ROWS_SHOWN]) + more if rows.columns else "No rows.")
        elif name == "locals":
            self.show_locals()
        elif name == "model":
            self._move(rest.strip() or None)
        elif name in ("where", "help"):
            self.out.result(self.where if name == "where" else HELP)
        elif name is None:
            raise error("console", f"There is no command `:{word}`.", hint=did_you_mean(word, COMMANDS) or "Try :help.")
        return name if name in ("continue", "quit") else None

    def show_locals(self) -> None:
        for name, value in self.console.variables().items():
            text = repr(value) if isinstance(value, str) else " ".join(_shown(value).split())
            self.out.result(f"{name} = {shortened(text, 200)}")

    def _move(self, model: str | None) -> None:
        if self.move is None:
            raise error("console", "After debug(), the context is that of the running node.")
        scope, self.console = self.console.scope, self.move(model)
        self.console.scope, self.title = scope, model or "plait"

    def _typed(self) -> Iterator[str]:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.completion import Completer, Completion
        from prompt_toolkit.history import FileHistory

        prompt = self

        class Names(Completer):
            def get_completions(self, document: Any, complete_event: Any) -> Iterator[Completion]:
                before = document.text_before_cursor
                if before.startswith(":") and " " not in before:
                    names, typed = [each for each in COMMANDS if each.startswith(before[1:])], len(before) - 1
                else:
                    names, typed = prompt.console.completions(before)
                return (Completion(name, -typed) for name in names)

        path = _history_path(self.console.target_path)
        terminal: PromptSession[str] = PromptSession(
            history=FileHistory(path) if path else None, completer=Names(), complete_while_typing=False
        )
        while True:
            try:
                text = terminal.prompt(f"{self.title}> ")
                while is_unfinished(text):
                    text += "\n" + terminal.prompt("... ")
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            yield text


def _history_path(folder: str) -> str | None:
    path = os.path.join(folder, HISTORY_FILE)
    with suppress(OSError):
        os.makedirs(folder, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        return path
    return None


def _piped() -> Iterator[str]:
    text = ""
    for line in sys.stdin:
        text += "\n" * bool(text) + line.rstrip("\n")
        if not is_unfinished(text.rstrip("\n")):
            yield text
            text = ""
    yield text


def _shown(value: Any) -> str:
    if isinstance(value, Iterator):  # What a filter such as `map` gives.
        value = list(islice(value, ITEMS_SHOWN))
    if isinstance(value, str):
        return value.strip("\n").rstrip()
    if hasattr(value, "column_names"):
        more = f"\n... {len(value)} rows in all." * (len(value) > ROWS_SHOWN)
        return table(value.column_names, [tuple(row) for row in value.rows[:ROWS_SHOWN]]) + more
    return pformat(value, width=100, sort_dicts=False) if isinstance(value, dict | list) else str(value)

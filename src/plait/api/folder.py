"""A project's folder, and what is kept between the invocations on it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any, Unpack

from plait.api.invocation import Invocation
from plait.api.options import Options, Path, make_flags
from plait.api.secrets import Scrubber
from plait.context.events import Listener
from plait.diagnostics import PlaitError, half_a_character
from plait.parse.parser import Parser


class ProjectFolder:
    def __init__(self, path: Path = ".", *, listener: Listener | None = None, **options: Unpack[Options]) -> None:
        self.path = os.path.abspath(path)
        self.listener: Listener = listener or (lambda event: None)
        self.options: dict[str, Any] = dict(options)
        self.scrub = Scrubber()
        self._parser = Parser()
        self._turn = RLock()

    @contextmanager
    def open(self, which: str = "compile", **options: Any) -> Iterator[Invocation]:
        """An invocation to work with directly. `which` is what templates see as `flags.WHICH`."""
        if options.get("select") == ():
            del options["select"]  # A method's default, which leaves the project's own selection in force.
        elif options.get("select") == []:
            options["select"] = ""  # A computed list that came out empty must not build everything.
        with self._turn:
            try:
                flags = make_flags(which, self.options | options)
                invocation = Invocation(self.path, flags, self._parser, self.listener, self.scrub)
                try:
                    yield invocation
                finally:
                    invocation.close()
                    self._parser.finish()
            except PlaitError as problem:
                problem.diagnostics = self.scrub(problem.diagnostics)
                raise problem from None
            except UnicodeEncodeError as problem:
                if problem.encoding != "utf-8":
                    raise
                raise PlaitError(half_a_character(problem)) from None

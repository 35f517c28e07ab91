"""Schemas for a diff's own relations. Their names say whose they are, so that a later run can drop those left over."""

import os
import re
import socket
import threading
import time
from collections import Counter
from secrets import token_hex
from typing import Self
from zlib import crc32

from msgspec import structs

from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import PlaitError, warning
from plait.manifest.nodes import Node

# The time, the machine, the process, the run and a number.
_NAME = re.compile(r"plait_diff_(\d{10})_([0-9a-f]{8})_(\d{1,9})_[0-9a-f]{4}_\d+", re.IGNORECASE)
_ABANDONED_AFTER_SECONDS = 24 * 3600


class Scratch:
    """Use it in a `with`. It sends nothing until a place is asked for, except to clear up after killed runs."""

    def __init__(self, session: Session) -> None:
        self._session = session.with_overrides(read_only=False)
        self._database = session.target.get("database")
        self._prefix = f"plait_diff_{int(time.time())}_{_machine()}_{os.getpid()}_{token_hex(2)}"
        self._schemas: list[str] = []
        self._uses: Counter[str] = Counter()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        names = Context(self._session)["adapter"].list_schemas(self._database)
        self._drop([name for name in names if _is_abandoned(name)])
        return self

    def __exit__(self, *_: object) -> None:
        self._session.access.resume()
        self._drop(self._schemas[::-1])

    def place(self, node: Node) -> Node:
        """The node in a free place. It keeps its name, which SQL may use to qualify its columns."""
        with self._lock:
            number = self._uses[node.alias.lower()]
            if number == len(self._schemas):
                # Noted first: the schema may come to exist although the answer is lost.
                self._schemas.append(f"{self._prefix}_{number}")
                schema = self._session.access.relation(self._database, self._schemas[-1])
                adapter = Context(self._session)["adapter"]
                try:
                    adapter.create_schema(schema)
                except PlaitError as problem:
                    hint = "A diff builds in schemas of its own, so it needs the right to create one."
                    raise PlaitError(structs.replace(problem.diagnostics[0], hint=hint)) from None
                adapter.list_relations(self._database, self._schemas[-1])  # Now, while no thread is adding to it.
            self._uses[node.alias.lower()] += 1
        return structs.replace(node, database=self._database, schema=self._schemas[number])

    def _drop(self, names: list[str]) -> None:
        access = self._session.access
        for name in names:
            access.release()
            try:
                Context(self._session)["adapter"].drop_schema(access.relation(self._database, name))
            except PlaitError as problem:
                message = f"The scratch schema {name} could not be dropped: {problem.diagnostics[0].message}"
                self._session.output.emit(warning("scratch-left", message, hint="The next diff tries again."))
        access.release()


def is_scratch(schema: str | None) -> bool:
    return bool(_NAME.fullmatch(schema or ""))


def _machine() -> str:
    return f"{crc32(socket.gethostname().encode()):08x}"


def _is_abandoned(schema: str) -> bool:
    """Another machine's run may still be at work, so only its age can tell."""
    name = _NAME.fullmatch(schema)
    if name is None:
        return False
    if time.time() - int(name[1]) > _ABANDONED_AFTER_SECONDS:
        return True
    if name[2].lower() != _machine() or os.name != "posix":
        return False
    try:
        os.kill(int(name[3]), 0)  # It sends nothing, and only asks whether the process exists.
    except OSError as problem:
        return isinstance(problem, ProcessLookupError)
    return False

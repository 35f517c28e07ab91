"""A seed's dates are typed by the SQL that read them when it was loaded. A model written since may need their text.

A bare text function would fail on the dates. Only after a cast would the model get a wrong value.
"""

import re
import threading
from contextlib import suppress

from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import Diagnostic
from plait.graph.dag import Graph
from plait.manifest.nodes import Node

_HEAD_BYTES = 4096
_LOCAL_DATE = rb"\d[/.]\d\d?[/.] ?\d|\b\d\d?-\d\d?-\d{4}|\d[ /-][A-Za-z]{3,9}[ /-]\d{4}|[A-Za-z]{3} \d\d?, \d{4}"
_MAKES_TEXT = r"(?i)char|text|string|concat|\|\|"


class StaleSeeds:
    """The seeds that this invocation does not load, and that may hold such dates."""

    def __init__(self, session: Session) -> None:
        left_out = (seed for seed in session.manifest.of_type("seed") if seed.unique_id not in session.selected)
        seeds = [seed for seed in left_out if _may_have_local_dates(seed)]
        graph = Graph(session.manifest) if seeds else None
        self._readers = [(seed, graph.descendants([seed.unique_id])) for seed in seeds if graph]
        self._stops: dict[str, list[Diagnostic]] = {}
        self._lock = threading.Lock()

    def check(self, session: Session, model: Node, sql: str) -> None:
        for seed, readers in self._readers:
            if model.unique_id in readers and re.search(_MAKES_TEXT, sql):
                from plait.analysis.seed_choices import readers_of_lost_text

                with self._lock:
                    if seed.unique_id not in self._stops:
                        self._stops[seed.unique_id] = readers_of_lost_text(Context(session, seed))
                for stop in self._stops[seed.unique_id]:
                    if stop.place and stop.place.path == model.file:
                        session.stop(stop)


def _may_have_local_dates(seed: Node) -> bool:
    with suppress(OSError), open(seed.seed_path, "rb") as file:
        return re.search(_LOCAL_DATE, file.read(_HEAD_BYTES)) is not None
    return False

"""MetricFlow's answers, kept because loading it takes far longer than anything else in a query."""

import os
from collections.abc import Callable
from hashlib import sha256
from importlib.util import find_spec
from typing import TypeVar

from plait.context.session import Session
from plait.files.caches import load_value, save_value
from plait.manifest.semantic import semantic_manifest
from plait.version import __version__

Answer = TypeVar("Answer")
FOLDER = "plait_metrics"


def installation() -> str | None:
    """Changes whenever MetricFlow is installed. None if it is not."""
    spec = find_spec("metricflow")
    return f"{spec.origin} {os.stat(spec.origin).st_ctime_ns}" if spec and spec.origin else None


def answered(session: Session, question: object, answer_type: type[Answer], ask: Callable[[bytes], Answer]) -> Answer:
    """`ask` is given the semantic manifest, on which alone its answer to this question may depend."""
    semantics = semantic_manifest(session.manifest)
    name = sha256(f"{session.dialect.name} {question!r}".encode(errors="backslashreplace")).hexdigest()[:32]
    key = f"{name} {__version__} {installation()} {sha256(semantics).hexdigest()}"
    path = os.path.join(session.project.target_path, FOLDER, name)
    if not session.output.writes_files:
        return session.manifest.remember(key, lambda: ask(semantics))
    answer = None if session.flags.partial_parse is False else load_value(path, key, answer_type)
    if answer is None:
        save_value(path, key, answer := ask(semantics))
    return answer

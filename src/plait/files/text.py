"""Bytes to text, for every file that a person may have saved."""

import os
from typing import TYPE_CHECKING

from plait.diagnostics import Place, PlaitError, error
from plait.files.unsaved import UNSAVED

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

MAX_SOURCE_BYTES = 64 * 2**20


def decode(raw: bytes, shown_path: str) -> str:
    try:
        return raw.decode().removeprefix("\ufeff")
    except UnicodeDecodeError:
        return str(_reading(raw, shown_path))


def encoding_of(raw: bytes, shown_path: str) -> str:
    return _reading(raw, shown_path).encoding


def _reading(raw: bytes, shown_path: str) -> "CharsetMatch":
    from charset_normalizer import from_bytes

    # Scoring is turned off, so the first encoding that reads every byte wins and valid UTF-8 is never misread.
    best = from_bytes(
        raw,
        cp_isolation=["utf_8", "utf_32", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=1e9,
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise error(
            "encoding", "This file is not UTF-8, UTF-16 or Windows-1252.", Place(shown_path), "Save it as UTF-8."
        )
    return best


def read_bytes(path: str, shown_path: str, *, is_source: bool = False) -> bytes:
    if (unsaved := UNSAVED.get()) and (text := unsaved.get(os.path.normpath(path))) is not None:
        return text.encode(errors="replace")
    try:
        with open(path, "rb", buffering=0) as file:
            if is_source and os.fstat(file.fileno()).st_size > MAX_SOURCE_BYTES:
                hint = "Split it, or make it a seed."
                raise error("file-too-large", "This file is over 64 MB.", Place(shown_path), hint)
            return file.read()
    except OSError as problem:
        raise error("unreadable-file", f"Cannot read this file: {problem.strerror}.", Place(shown_path)) from None


def read_text(path: str, shown_path: str) -> str:
    """A source file, with Unix line ends. `shown_path` is the name that messages give it."""
    text = decode(read_bytes(path, shown_path, is_source=True), shown_path)
    if "\0" in text:
        message = "This file is not text, or is UTF-16 with no byte-order mark."
        raise error("encoding", message, Place(shown_path), "Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def text_if_readable(folder: str, path: str) -> str:
    """Empty for a file that is missing or broken, where that is not worth an error."""
    try:
        return read_text(os.path.join(folder, path), path)
    except PlaitError:
        return ""

"""Files that only save time. Each starts with a checksum of its content and of a key that says what it is for."""

import os
import zlib
from contextlib import suppress
from typing import TypeVar

import msgspec

from plait.diagnostics import PlaitError
from plait.files.atomic import write_whole
from plait.files.text import read_bytes

T = TypeVar("T")


def user_cache_folder(name: str) -> str:
    """For what outlasts any one project's target folder."""
    from platformdirs import user_cache_dir

    return os.path.abspath(os.path.join(os.environ.get("PLAIT_CACHE_DIR") or user_cache_dir("plait"), name))


def load_value(path: str, key: str, kind: type[T]) -> T | None:
    """What `save_value` kept under this very key, if it is still of that kind."""
    if content := read_cache(path, key):
        with suppress(msgspec.DecodeError):
            saved_key, value = msgspec.msgpack.decode(content, type=tuple[str, msgspec.Raw])
            return msgspec.msgpack.decode(value, type=kind) if saved_key == key else None
    return None


def save_value(path: str, key: str, value: object) -> None:
    with suppress(UnicodeError):  # Text that holds half of a character.
        write_cache(path, key, msgspec.msgpack.encode((key, value)))


def read_cache(path: str, key: str) -> memoryview | None:
    """None if the file is missing or damaged, or was written under another key."""
    try:
        stored = memoryview(read_bytes(path, path))
    except PlaitError:
        return None
    return stored[4:] if stored[:4] == _checksum(key, stored[4:]) else None


def write_cache(path: str, key: str, *pieces: bytes | memoryview) -> None:
    with suppress(PlaitError):  # A read-only folder costs only speed.
        write_whole(path, [_checksum(key, *pieces), *pieces])


def _checksum(key: str, *pieces: bytes | memoryview) -> bytes:
    checksum = zlib.crc32(key.encode())
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
    return checksum.to_bytes(4)

"""A large file that is written again with few changes: copying its other parts is quicker than making them.

An index beside the file says what each part was made from. It counts only for the very file that was written with it.
"""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import BinaryIO

import msgspec

from plait.files.atomic import write_whole
from plait.files.caches import load_value, save_value

# A signature of all that the part is made from, or None if it must be made anyway, and how to make it.
Part = tuple[int | None, Callable[[], bytes | memoryview]]


class _Index(msgspec.Struct):
    stamp: list[int] = []
    opening: int = 0  # A checksum of the first part, since another process may write the file before it is stamped.
    signatures: list[int | None] = []
    ends: list[int] = []


def write_in_parts(path: str, index_path: str, layout: str, parts: Iterable[Part]) -> None:
    """Parts are matched by position, within one `layout`. The first must differ at each write."""
    earlier, index = load_value(index_path, layout, _Index) or _Index(), _Index()
    write_whole(path, _pieces(path, earlier, index, parts))
    with suppress(OSError):
        index.stamp = _stamp(os.stat(path))
        save_value(index_path, layout, index)


def _pieces(path: str, earlier: _Index, index: _Index, parts: Iterable[Part]) -> Iterator[bytes | memoryview]:
    end = 0
    with ExitStack() as stack:
        old = None
        with suppress(OSError):
            old = stack.enter_context(open(path, "rb"))
        known = earlier.signatures if old and _describes(earlier, old) else []
        for position, (signature, make) in enumerate(parts):
            if old and signature is not None and 0 < position < len(known) and known[position] == signature:
                start = old.seek(earlier.ends[position - 1])
                piece: bytes | memoryview = old.read(earlier.ends[position] - start)
            else:
                piece = make()
            if not position:
                index.opening = zlib.crc32(piece)
            end += len(piece)
            index.signatures.append(signature)
            index.ends.append(end)
            yield piece


def _describes(index: _Index, file: BinaryIO) -> bool:
    return index.stamp == _stamp(os.fstat(file.fileno())) and zlib.crc32(file.read(index.ends[0])) == index.opening


def _stamp(status: os.stat_result) -> list[int]:
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]

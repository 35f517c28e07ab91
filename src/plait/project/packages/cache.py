"""The per-user store of unpacked packages, which lets a locked project install with no network."""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress

from filelock import BaseFileLock, FileLock

from plait.files.atomic import write_whole
from plait.files.caches import user_cache_folder
from plait.project.packages.archive import unpack


def _root() -> str:
    root = user_cache_folder("packages")
    os.makedirs(root, mode=0o700, exist_ok=True)  # Private packages are kept here.
    return root


def _slot(key: tuple[str, ...]) -> str:
    return os.path.join(_root(), hashlib.sha256(repr(key).encode()).hexdigest()[:32])


def _digest(folder: str) -> str:
    digest = hashlib.sha256()
    for parent, folders, files in os.walk(folder):
        folders.sort()
        for name in sorted(files):
            path = os.path.join(parent, name)
            with open(path, "rb") as file:
                digest.update(os.fsencode(os.path.relpath(path, folder)) + b"\0")
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def find(key: tuple[str, ...]) -> str | None:
    """The folder that was kept under this key, unless it has been damaged since."""
    with suppress(OSError, ValueError), open(_slot(key), encoding="ascii") as pointer:
        digest = pointer.read()
        folder = os.path.join(_root(), digest)
        if digest and os.path.isdir(folder) and _digest(folder) == digest:
            return folder
    return None


def exclusive(path: str) -> BaseFileLock:
    """A lock on a path, which waits for other processes. Its file lies here, to keep the project clean."""
    return FileLock(_slot(("lock", path)))


def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=_root(), prefix="download-")


def keep(key: tuple[str, ...], archive: str, label: str) -> str:
    """Unpack an archive into the store. Folders are named by content, so two processes never disturb each other."""
    with scratch() as work:
        unpacked = os.path.join(work, "files")
        unpack(archive, unpacked, label)
        digest = _digest(unpacked)
        folder = os.path.join(_root(), digest)
        with exclusive(folder):
            if not os.path.isdir(folder) or _digest(folder) != digest:
                shutil.rmtree(folder, ignore_errors=True)
                os.rename(unpacked, folder)
    write_whole(_slot(key), digest.encode())
    return folder

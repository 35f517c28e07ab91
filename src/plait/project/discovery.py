"""Find a package's files. Nothing is read here: a stamp says whether a file may have changed."""

import os
import zlib
from collections import defaultdict
from collections.abc import Callable
from operator import attrgetter
from time import time_ns

from msgspec import Struct

from plait.diagnostics import Place, error
from plait.files.text import read_text
from plait.files.unsaved import UNSAVED, Texts
from plait.project.package import Package

_YAML = (".yml", ".yaml")
# What each kind of folder holds, by file ending.
_CONTENTS: dict[str, dict[str, str]] = {
    "macro": {".sql": "macro", **dict.fromkeys(_YAML, "properties")},
    "model": {".sql": "model", ".py": "model", **dict.fromkeys(_YAML, "properties")},
    "snapshot": {".sql": "snapshot", **dict.fromkeys(_YAML, "properties")},
    "analysis": {".sql": "analysis", **dict.fromkeys(_YAML, "properties")},
    "test": {".sql": "test", ".csv": "fixture", **dict.fromkeys(_YAML, "properties")},
    "seed": {".csv": "seed", **dict.fromkeys(_YAML, "properties")},
    "function": {**dict.fromkeys((".sql", ".py", ".js"), "function"), **dict.fromkeys(_YAML, "properties")},
    "macro_test": dict.fromkeys(_YAML, "macro_test"),
    "docs": {".md": "docs"},
}
_FINE_TICK, _COARSE_TICK = 20_000_000, 2_000_000_000  # In nanoseconds. Some file systems keep whole seconds.
_TEST_SUBFOLDERS = {"generic": "macro", "fixtures": "fixture"}


class File(Struct, frozen=True, gc=False):
    kind: str  # A resource type, or macro, docs, properties or fixture.
    package: Package
    path: str  # Below its folder, such as models/.
    original_path: str  # Below its package's root.
    shown: str  # Below the root project, and what messages call it.
    stem: str
    stamp: int  # It changes with the file's content, and with the package and folder that the file counts under.
    key: str  # The same as `shown`, but unique even where folders overlap and one file is read in two ways.
    size: int = 0

    @property
    def absolute(self) -> str:
        path = self.original_path
        return path if path[0] == os.sep else f"{self.package.dir}{os.sep}{path}"

    @property
    def folders(self) -> list[str]:
        return self.path.split(os.sep)[:-1]

    @property
    def patch_path(self) -> str:
        """How the manifest names a property file."""
        return f"{self.package.name}://{self.original_path}"

    def read(self) -> str:
        return read_text(self.absolute, self.shown)


def discover(package: Package, jinja_endings: bool) -> dict[str, list[File]]:
    """Files by kind, each list in the order of their paths. With `jinja_endings`, a.sql.j2 counts as a.sql."""
    found: defaultdict[str, dict[str, File]] = defaultdict(dict)
    ignored, now, unsaved = _ignore_rules(package), time_ns(), UNSAVED.get()
    listings: dict[str, list[tuple[str, str, str]]] = {}
    for folder_kind, contents in _CONTENTS.items():
        for folder in package.paths(folder_kind):
            lead = "" if folder == "." else folder + os.sep
            top = os.path.join(package.dir, folder, "")
            role = zlib.crc32(os.fsencode(f"{package.name}:{package.prefix}:{folder_kind}:{folder}"))
            if folder not in listings:
                _walk(top, "", listings.setdefault(folder, []))
                if unsaved:
                    listings[folder] = _with_unsaved(top, listings[folder], unsaved)
            for path, stem, ending in listings[folder]:
                if jinja_endings and ending in (".j2", ".jinja", ".jinja2") and stem.endswith((".sql", ".md")):
                    stem, ending = os.path.splitext(stem)
                if (kind := contents.get(ending)) is None:
                    continue
                if kind == "test":
                    kind = _TEST_SUBFOLDERS.get(path.partition(os.sep)[0], kind)
                original = lead + path
                if ignored and ignored(original):
                    continue
                shown = package.prefix + original
                if not shown.isascii() and (legible := shown.encode(errors="replace").decode()) != shown:
                    raise error("encoding", "This file's name is not UTF-8.", Place(legible), "Rename it.")
                draft = unsaved.get(os.path.normpath(top + path)) if unsaved else None
                stamp, size = _stamp(top + path, role, now) if draft is None else (hash((draft, role)), len(draft))
                file = File(kind, package, path, original, shown, stem, stamp, shown, size)
                found[kind].setdefault(original, file)
    return {kind: list(files.values()) for kind, files in found.items()}


def _walk(folder: str, below: str, found: list[tuple[str, str, str]]) -> None:
    """Add each file's path, stem and ending."""
    try:
        with os.scandir(folder) as entries:
            listed = sorted(entries, key=attrgetter("name"))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as problem:
        raise error("unreadable-file", f"Cannot read this folder: {problem.strerror}.", Place(folder)) from None
    for entry in listed:
        name = entry.name
        if entry.is_dir(follow_symlinks=False):
            _walk(entry.path, below + name + os.sep, found)
        elif name[0] not in ".#~":  # Editors' lock files and backups.
            stem, dot, ending = name.rpartition(".")
            found.append((below + name, stem, dot + ending.lower()))


def _with_unsaved(folder: str, listed: list[tuple[str, str, str]], unsaved: Texts) -> list[tuple[str, str, str]]:
    top = os.path.join(os.path.normpath(folder), "")
    below = {path.removeprefix(top): text for path, text in unsaved.items() if path.startswith(top)}
    known = {entry[0] for entry in listed}
    added = [(path, *os.path.splitext(os.path.basename(path))) for path in below if path not in known]
    return [entry for entry in (*listed, *added) if below.get(entry[0], "") is not None]


def _stamp(path: str, role: int, now: int) -> tuple[int, int]:
    """And the size. The change time cannot be set by hand, so a cache that was copied with a project never matches."""
    try:
        status = os.stat(path)
    except OSError:
        return now, 0  # Reading it will say what is wrong.
    modified, changed = status.st_mtime_ns, status.st_ctime_ns
    latest = modified if modified > changed else changed
    # A file saved within the clock's last tick could be saved again with no change of stamp.
    if abs(now - latest) < (_FINE_TICK if latest % 10**9 else _COARSE_TICK):
        return now, status.st_size
    return hash((modified, changed, status.st_size, status.st_ino, role)), status.st_size


def _ignore_rules(package: Package) -> Callable[[str], bool] | None:
    path = os.path.join(package.dir, ".dbtignore")
    if not os.path.isfile(path):
        return None
    from pathspec import GitIgnoreSpec, PathSpec

    shown = package.prefix + ".dbtignore"
    try:
        patterns = GitIgnoreSpec.from_lines(read_text(path, shown).splitlines()).patterns
    except ValueError as problem:
        raise error("project-setting", f"{problem}.", Place(shown), "Write its lines as in .gitignore.") from None
    # Unlike in git, the last line that matches wins: `*` and then `!macros/` keeps all that is in macros/.
    return PathSpec(patterns).match_file

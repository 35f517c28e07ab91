"""The parse cache. It holds data and no code, and a unit counts only while all that it read is unchanged."""

import functools
import os
import zlib
from contextlib import suppress
from hashlib import blake2b
from typing import Any

import msgspec

import plait.version
from plait.context.names.packages import ALL_MACROS
from plait.context.names.runtime_config import SETTINGS
from plait.context.names.table import flag_value
from plait.context.session import Session
from plait.diagnostics import PlaitError
from plait.files.caches import read_cache, write_cache
from plait.files.padded_numbers import told_from_text
from plait.files.text import read_bytes
from plait.parse.caching.packing import Packed
from plait.parse.properties.patches import Patches
from plait.parse.unit import Unit

FILE_NAME = "plait_parse.msgpack"
_NO_CODE = ("__pycache__", "starter")


class Store:
    """Packed units by file, in one buffer, which is saved as it is and leaves no holes in memory when it is freed."""

    def __init__(self, content: bytearray | memoryview, spans: dict[str, tuple[int, int]]) -> None:
        self.content, self.spans = content, spans

    def get(self, path: str) -> memoryview | None:
        span = self.spans.get(path)
        return memoryview(self.content)[span[0] : span[1]] if span else None

    def add(self, path: str, packed: Packed) -> None:
        assert isinstance(self.content, bytearray)
        start = len(self.content)
        self.content += packed
        self.spans[path] = (start, len(self.content))


class Cache(msgspec.Struct):
    """What an earlier parse gave: units in memory if it was this process's, and otherwise packed."""

    key: str = ""  # Of what every node depends on.
    layout: str = ""  # Of what decides which property entry describes which node.
    fingerprints: dict[str, str] = {}  # Of each thing that some unit read.
    units: dict[str, Unit] = {}
    packed: Store = msgspec.field(default_factory=lambda: Store(bytearray(), {}))


# The file holds the header's length, the header, and then the packed units.
_Header = tuple[str, str, dict[str, str], dict[str, tuple[int, int]]]


def digest(value: Any) -> str:
    return blake2b(repr(value).encode(errors="backslashreplace"), digest_size=8).hexdigest()


def var_digest(value: Any) -> str:
    return digest(told_from_text(value))


@functools.cache
def installation() -> str:
    """Another release, another install of this one, or an edited checkout may parse differently."""
    return f"{plait.version.__version__}:{_last_change(os.path.dirname(plait.version.__file__))}"


def _last_change(folder: str) -> int:
    with os.scandir(folder) as entries:
        changes = [
            _last_change(entry.path) if entry.is_dir(follow_symlinks=False) else entry.stat().st_ctime_ns
            for entry in entries
            if entry.name.endswith((".py", ".sql"))
            or (entry.is_dir(follow_symlinks=False) and entry.name not in _NO_CODE)
        ]
    return max(changes, default=0)


def settings_key(session: Session, overridden_names: list[str]) -> str:
    """Vars are left out: a change to one concerns only the nodes that read it."""
    project = session.project
    packages = [
        (package.dir, [_without_vars(settings) for settings in (package.settings, package.file.data)])
        for package in project.packages.values()
    ]
    # They may be part of another distribution.
    engine = [_last_change(each) for each in project.engine.macro_folders if os.path.isdir(each)], project.engine.stamp
    catalogs = project.catalogs and project.catalogs.data  # A node's database may come from its catalog.
    return digest((packages, project.target, engine, catalogs, sorted(session.registry.packages), overridden_names))


def _without_vars(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "vars"}


def fingerprint(read: str, session: Session, patches: Patches | None = None) -> str:
    """What a read would find now. A bare name is a macro lookup, which may have found nothing."""
    kind, colon, subject = read.partition(":")
    if not colon:
        found = session.registry.by_name.get(read)
        return digest([(macro.package, macro.definition.macro_sql) for macro in found]) if found else ""
    if patches and kind == "patch":
        return patches.fingerprint(subject)
    if patches and kind == "fixture":
        return patches.fixture_fingerprint(subject)
    if kind == "var":
        package, _, name = subject.partition(":")
        values = session.project.vars_for(package)
        return var_digest(values[name]) if name in values else ""
    if kind == "env":
        return digest(session.project.environment.get(subject))
    if kind == "flag":
        return digest(flag_value(session, subject))
    if kind == "doc":
        return digest(session.docs.get(subject))
    if kind == "file":
        with suppress(PlaitError):
            return str(zlib.crc32(read_bytes(os.path.join(session.project.root_dir, subject), subject)))
    if read == SETTINGS:  # What the cache's key leaves out.
        project = session.project
        written = [package.settings.get("vars") for package in project.packages.values()]
        return digest((session.flags.to_dict(), written, project.flags, project.target_path))
    if read == ALL_MACROS:
        return digest({package: list(macros) for package, macros in session.registry.packages.items()})
    return ""


def load(folder: str) -> Cache:
    """An empty cache if there is none, or if it is damaged or another installation's."""
    if (content := read_cache(os.path.join(folder, FILE_NAME), installation())) is None:
        return Cache()
    start = 4 + int.from_bytes(content[:4])
    key, layout, fingerprints, spans = msgspec.msgpack.decode(content[4:start], type=_Header)
    return Cache(key, layout, fingerprints, packed=Store(content[start:], spans))


def save(folder: str, cache: Cache) -> None:
    header = msgspec.msgpack.encode((cache.key, cache.layout, cache.fingerprints, cache.packed.spans))
    path = os.path.join(folder, FILE_NAME)
    write_cache(path, installation(), len(header).to_bytes(4), header, memoryview(cache.packed.content))

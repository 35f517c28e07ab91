"""`plait deps`: read the list, resolve it unless the lock is current, fetch, and only then write anything."""

import os
from collections.abc import Mapping

from msgspec import Struct, structs

from plait.files.atomic import write_whole
from plait.files.text import read_bytes
from plait.files.yaml import YamlFile
from plait.project.packages import lock, placing
from plait.project.packages.adding import Addition, with_addition
from plait.project.packages.declared import LOCK_FILE, declaring_file
from plait.project.packages.entries import Entry, read_entries
from plait.project.packages.resolve import Resolver, project_name, releases
from plait.project.packages.sources import in_parallel
from plait.project.packages.versions import satisfies


class Installed(Struct, frozen=True):
    name: str
    source: str
    version: str = ""  # A hub version or a git commit.
    latest: str = ""  # A newer version on the hub. Known only when the hub was asked.

    def __str__(self) -> str:
        version = f" {self.version}" if self.version else ""
        return f"{self.name}{version} from {self.source}" + (f" ({self.latest} is available)" if self.latest else "")


def install(
    resolver: Resolver, destination: str | None, environment: Mapping[str, str], upgrade: bool, add: Addition | None
) -> list[Installed]:
    """With no `destination`, only the lock file is written. Whatever is reported may hold the environment's secrets."""
    sources, render = resolver.sources, resolver.render
    project_dir = sources.project_dir
    root = project_name(project_dir, "")
    file = declaring_file(project_dir)
    if add:
        file = with_addition(file, add)
    declared = read_entries(file, render)

    locked = [] if upgrade else lock.read_current(project_dir, declared, render)
    pins = locked or resolver.resolve(declared, root)
    if destination:
        folders = in_parallel(sources.folder, [pin.entry for pin in pins])
        pins = [
            structs.replace(pin, name=pin.name or project_name(folder, pin.entry.label), folder=folder)
            for pin, folder in zip(pins, folders, strict=True)
        ]
    placing.check_names(pins, root)
    if destination and (pins or os.path.exists(destination)):
        placing.check_destination(project_dir, destination, pins)
        placing.replace_folder(destination, pins)

    if add and file:
        _save(project_dir, file)
    if not locked and (declared or os.path.exists(os.path.join(project_dir, LOCK_FILE))):
        lock.write(project_dir, declared, pins, environment)
    return [_report(pin.entry, pin.name, resolver) for pin in pins]


def _save(project_dir: str, file: YamlFile) -> None:
    path = os.path.realpath(os.path.join(project_dir, file.path))
    windows = os.path.exists(path) and b"\r\n" in read_bytes(path, file.path)
    write_whole(path, f"{file.text}\n".replace("\n", "\r\n" if windows else "\n").encode())


def _report(entry: Entry, name: str, resolver: Resolver) -> Installed:
    version, latest = entry.version, ""
    if listing := resolver.sources.listings.get(entry.source):
        newest = next(iter(releases(listing, prerelease=False, version_check=resolver.version_check)), version)
        latest = newest if satisfies(newest, f">{version}") else ""
    source = "a tarball" if entry.kind == "tarball" else entry.label
    return Installed(name or "package", source, version, latest)

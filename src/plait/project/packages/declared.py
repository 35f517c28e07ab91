"""Which packages a project declares, and whether they are there. Every parse asks, so this module stays light."""

import os
from typing import Any

from plait.diagnostics import error
from plait.diagnostics.text import counted
from plait.files.yaml import YamlFile

LOCK_FILE = "package-lock.yml"
KINDS = ("package", "git", "tarball", "local", "private")


def read_if_present(folder: str, name: str, label: str = "") -> YamlFile | None:
    """`label` names the folder in messages. They quote no line, since a URL may hold a token."""
    path = os.path.join(folder, name)
    return YamlFile.read(path, os.path.join(label, name), secret=True) if os.path.exists(path) else None


def declaring_file(folder: str, label: str = "") -> YamlFile | None:
    """The file that lists a project's packages: packages.yml or dependencies.yml."""
    packages = read_if_present(folder, "packages.yml", label)
    dependencies = read_if_present(folder, "dependencies.yml", label)
    if packages and (unknown := [key for key in packages.mapping() if key != "packages"]):
        message = f"`{unknown[0]}` does not belong in packages.yml."
        raise error("bad-package", message, packages.place(unknown[0]), "List packages under `packages:`.")
    if not dependencies or "packages" not in dependencies.mapping():
        return packages
    if packages and packages.mapping():
        message = "Packages are listed in both packages.yml and dependencies.yml."
        raise error("bad-package", message, dependencies.place("packages"), "Move them all into one of the two.")
    return dependencies


def listed_entries(file: YamlFile | None) -> list[dict[str, Any]]:
    if file is None:
        return []
    entries = file.mapping().get("packages") or []
    if not isinstance(entries, list):
        raise error("bad-package", "`packages` must be a list.", file.place("packages"), "Start each entry with `- `.")
    for position, entry in enumerate(entries):
        if not isinstance(entry, dict) or sum(kind in entry for kind in KINDS) != 1:
            message = "A package needs exactly one of `package`, `git`, `tarball`, `local` and `private`."
            hint = "Start each package with `- `, and indent its other keys below that."
            raise error("bad-package", message, file.place("packages", position), hint)
    return entries


def kind_of(entry: dict[str, Any]) -> str:
    return next(kind for kind in KINDS if kind in entry)


def identity(entry: dict[str, Any]) -> tuple[str, str, str]:
    """What is equal in two entries that mean one package, whichever versions they ask for."""
    kind = kind_of(entry)
    source = str(entry[kind])
    if kind == "tarball":
        return kind, str(entry.get("name")), ""
    if kind == "local":
        return kind, os.path.normpath(source), ""
    return kind, source.rstrip("/").removesuffix(".git"), os.path.normpath(str(entry.get("subdirectory") or "."))


def check_installed(project_dir: str, install_path: str) -> None:
    """Raise unless every declared package is installed. A relative `install_path` starts at the project."""
    file = declaring_file(project_dir)
    entries = listed_entries(file)
    if not file or not entries:
        return
    folder = os.path.join(project_dir, install_path)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    installed = {name for name in names if os.path.exists(os.path.join(folder, name, "dbt_project.yml"))}
    locked = listed_entries(read_if_present(project_dir, LOCK_FILE))
    expected = {str(entry["name"]) for entry in locked if "name" in entry}
    if locked:
        # A hub package that was added since the lock was written. The hub calls it by its project's name.
        added = {str(entry.get("package", "")) for entry in entries} - {str(entry.get("package")) for entry in locked}
        expected |= {name.partition("/")[2] for name in added if name and "{" not in name}
    count = max(len(set(map(identity, entries))), len(locked))
    shown = os.path.relpath(folder, project_dir)
    if missing := sorted(expected - installed):
        message = f"{file.path} needs packages that are not installed in {shown}: {', '.join(missing)}."
    elif len(installed) < count:
        message = f"{file.path} needs {counted(count, 'package')}, and {shown} holds {len(installed) or 'none'}."
    else:
        return
    raise error("packages-not-installed", message, file.place("packages"), "Run `plait deps`.")

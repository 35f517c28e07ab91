"""Replacing the folder of installed packages, only once its successor is complete."""

import os
import re
import shutil
from contextlib import ExitStack

from plait.diagnostics import Place, error
from plait.files.paths import contains
from plait.project.packages import cache
from plait.project.packages.entries import Entry
from plait.project.packages.resolve import Pin


def check_names(pins: list[Pin], root: str) -> None:
    """Each package's name becomes a folder and a namespace."""
    seen: dict[str, Entry] = {}
    for entry, name in [(pin.entry, pin.name) for pin in pins if pin.name]:
        if not re.fullmatch(r"\w[\w. -]*", name):
            raise entry.problem(f"The name {name!r} of {entry.label} cannot be the name of a folder.")
        if name == root:
            message = f"{entry.label} has the same name as this project, {name}."
            raise entry.problem(message, "Rename the project, or remove the package.", "package-conflict")
        if name in seen:
            message = f"{seen[name].label} and {entry.label} are both the package {name}."
            raise entry.problem(message, "Take it from one source everywhere.", "package-conflict")
        seen[name] = entry


def check_destination(project_dir: str, destination: str, packages: list[Pin]) -> None:
    """The folder is emptied, so it must hold nothing but installed packages."""
    precious = [project_dir, *(package.folder for package in packages if package.entry.kind == "local")]
    inside = [path for path in precious if contains(destination, os.path.realpath(path))]
    if os.path.isfile(destination):
        inside.append(destination)
    elif os.path.isdir(destination) and os.path.basename(destination) not in ("dbt_packages", "dbt_modules"):
        inside += [item.path for item in os.scandir(destination) if not _is_replaceable(item)]
    if inside:
        victim = os.path.relpath(inside[0], project_dir)
        raise error(
            "unsafe-install-path",
            f"Installing packages would delete `{victim}`, which is not an installed package.",
            Place(os.path.relpath(destination, project_dir)),
            "Move it away, or point `packages-install-path` at a folder of its own.",
        )


def _is_replaceable(item: os.DirEntry[str]) -> bool:
    return item.name.startswith(".") or item.is_symlink() or os.path.exists(os.path.join(item, "dbt_project.yml"))


def replace_folder(destination: str, packages: list[Pin]) -> None:
    """Assemble the packages in a hidden folder inside `destination`, then move them into place by renaming.

    The folder itself stays, with its hidden files, since it may be a mount point or hold a .gitkeep.
    """
    staging = os.path.join(destination, ".plait-staging")
    new, old = os.path.join(staging, "new"), os.path.join(staging, "old")
    with cache.exclusive(destination):
        shutil.rmtree(staging, ignore_errors=True)
        try:
            os.makedirs(new)
            os.makedirs(old)
            for package in packages:
                _put(package, os.path.join(new, package.name), destination)
            # All leave before any arrives: a killed run leaves packages missing, which is noticed, and never a mix.
            leaving = [name for name in os.listdir(destination) if not name.startswith(".")]
            moves = [(os.path.join(destination, name), os.path.join(old, name)) for name in leaving]
            moves += [(os.path.join(new, name), os.path.join(destination, name)) for name in os.listdir(new)]
            _rename_all(moves)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _rename_all(moves: list[tuple[str, str]]) -> None:
    with ExitStack() as undo:
        for source, target in moves:
            os.rename(source, target)
            undo.callback(os.rename, target, source)
        undo.pop_all()


def _put(package: Pin, path: str, destination: str) -> None:
    if package.entry.kind != "local":
        shutil.copytree(package.folder, path)
        return
    # A relative link still works after the project is moved or mounted in a container.
    folder = os.path.realpath(package.folder)
    try:
        absolute = os.path.isabs(os.path.expanduser(package.entry.source))
        os.symlink(folder if absolute else os.path.relpath(folder, destination), path, target_is_directory=True)
    except (OSError, ValueError):
        # Windows makes links only in developer mode. The package may contain the project, and so this very copy.
        shutil.copytree(folder, path, ignore=shutil.ignore_patterns(".*", os.path.basename(destination)))

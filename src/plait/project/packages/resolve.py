"""Choosing one version of each package that a project needs, directly or through other packages."""

import os
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from plait.diagnostics import Diagnostic, PlaitError, error, warning
from plait.files.yaml import YamlFile
from plait.project.packages.declared import KINDS, declaring_file
from plait.project.packages.entries import Entry, Render, read_entries, read_entry
from plait.project.packages.hub import Listing
from plait.project.packages.sources import Sources, in_parallel
from plait.project.packages.versions import Version, read_requirement, read_requirements, satisfies
from plait.version import DBT_VERSION

MAX_PACKAGES = 500
MAX_ATTEMPTS = 2_000
_HUB_KEYS = (*KINDS, "name", "version", "install_prerelease", "revision", "subdirectory")
Identity = tuple[str, str, str]


class Want(Struct, frozen=True):
    entry: Entry
    by: str


class Pin(Struct, frozen=True):
    """A package at one version or commit."""

    entry: Entry
    name: str
    needs: tuple[Want, ...] = ()
    folder: str = ""  # Where its files are, once they have been fetched for installing.


class _Conflict(Exception):
    """Wants that are not met. Another version of one of the `culprits` might end that."""

    def __init__(self, wants: list[Want], culprits: set[Identity], unsatisfiable: bool) -> None:
        self.wants = wants
        self.culprits = culprits
        self.unsatisfiable = unsatisfiable  # False where some version meets the wants, but another had been chosen.


def project_name(folder: str, label: str) -> str:
    file = YamlFile.read(os.path.join(folder, "dbt_project.yml"), os.path.join(label, "dbt_project.yml"))
    name = file.mapping().get("name")
    if not name or not isinstance(name, str):
        raise error("bad-package", "This project has no `name`.", file.place("name"))
    return name


def releases(listing: Listing, *, prerelease: bool, version_check: bool) -> dict[str, Version]:
    """The versions that may be installed, newest first."""
    found = {}
    for text, release in listing.versions.items():
        exact = read_requirement(text)
        try:
            runs = not version_check or satisfies(DBT_VERSION, release.require_dbt_version)
        except PlaitError:
            continue  # One malformed release must not put the others out of reach.
        if exact and runs and (prerelease or exact.version.stable):
            found[text] = exact.version
    return dict(sorted(found.items(), key=lambda pair: pair[1], reverse=True))


class Resolver:
    """Takes the newest version that fits, and goes back to older ones only where that ends a conflict."""

    def __init__(self, sources: Sources, render: Render, version_check: bool) -> None:
        self.sources = sources
        self.render = render
        self.version_check = version_check
        self._attempts = 0
        self._suggested: dict[Identity, list[str]] = {}
        self._pins: dict[tuple[Identity, str], Pin] = {}
        self._fetched: set[tuple[Identity, str]] = set()

    def resolve(self, entries: list[Entry], root: str) -> list[Pin]:
        wants = [Want(entry, root) for entry in entries]
        try:
            pins = self._complete(wants, {})
        except _Conflict as conflict:
            raise self._explain(conflict.wants) from None
        for diagnostic in self._warnings(_wants_by_package(wants, pins)):
            self.sources.warn(diagnostic)
        return list(pins.values())

    def _complete(self, declared: list[Want], pins: dict[Identity, Pin]) -> dict[Identity, Pin]:
        wanted = _wants_by_package(declared, pins)
        if len(wanted) > MAX_PACKAGES:
            raise error("package-too-large", f"The project needs more than {MAX_PACKAGES} packages.")
        for key, pin in pins.items():
            if not self._allows(wanted[key], pin.entry.version):
                suggested = self._suggested[key] = self._choices(wanted[key])
                raise _Conflict(wanted[key], _dependents(wanted[key], pins) | {key}, unsatisfiable=not suggested)
        open_keys = [key for key in wanted if key not in pins]
        if not open_keys:
            return pins
        self._prefetch(wanted[key] for key in open_keys)
        key = open_keys[0]
        choices = self._choices(wanted[key])
        conflicts = []
        for choice in choices:
            self._attempts += 1
            try:
                return self._complete(declared, {**pins, key: self._pin(wanted[key][0].entry, choice)})
            except _Conflict as conflict:
                if key not in conflict.culprits or self._attempts > MAX_ATTEMPTS:
                    raise
                conflicts.append(conflict)
                # A later package may name a prerelease or a revision that was not a candidate at first.
                choices += [other for other in self._suggested.pop(key, []) if other not in choices]
        culprits = _dependents(wanted[key], pins).union(*(conflict.culprits for conflict in conflicts)) - {key}
        worst = max(conflicts, key=lambda conflict: conflict.unsatisfiable, default=_Conflict(wanted[key], set(), True))
        raise _Conflict(worst.wants, culprits, worst.unsatisfiable)

    def _allows(self, wants: list[Want], choice: str) -> bool:
        entries = [want.entry for want in wants]
        if entries[0].kind == "package":
            return all(satisfies(choice, entry.values["version"]) for entry in entries)
        return all(self.sources.commit(entry) == choice for entry in entries if entry.revision)

    def _prefetch(self, groups: Iterable[list[Want]]) -> None:
        entries = {(wants[0].entry.identity, self._revision(wants)): wants[0].entry for wants in groups}
        fresh = [replace(entry, revision=key[1]) for key, entry in entries.items() if key not in self._fetched]
        self._fetched.update(entries)
        in_parallel(
            lambda entry: (self.sources.listing if entry.kind == "package" else self.sources.folder)(entry), fresh
        )

    def _revision(self, wants: list[Want]) -> str:
        return next((want.entry.revision for want in wants if want.entry.revision), "")

    def _choices(self, wants: list[Want]) -> list[str]:
        """The versions or commits that meet all these wants of one package, best first."""
        entries = [want.entry for want in wants]
        if entries[0].kind == "package":
            requirements = [one for entry in entries for one in read_requirements(entry.values["version"])]
            prerelease = any(entry.values.get("install_prerelease") for entry in entries)
            prerelease = prerelease or not all(one.version.stable for one in requirements)
            known = releases(self.sources.listing(entries[0]), prerelease=prerelease, version_check=self.version_check)
            return [text for text, version in known.items() if all(one.allows(version) for one in requirements)]
        if entries[0].kind in ("git", "private"):
            commits = {self.sources.commit(entry) for entry in [one for one in entries if one.revision] or entries[:1]}
            return list(commits) if len(commits) == 1 else []
        return [""]

    def _pin(self, entry: Entry, choice: str) -> Pin:
        key = (entry.identity, choice)
        if key not in self._pins:
            self._pins[key] = (
                self._pin_release(entry, choice) if entry.kind == "package" else self._pin_files(entry, choice)
            )
        return self._pins[key]

    def _pin_release(self, entry: Entry, version: str) -> Pin:
        release = self.sources.listing(entry).versions[version]
        by = f"{entry.label} {version}"
        listed = [{key: value for key, value in one.items() if key in _HUB_KEYS} for one in release.packages or []]
        if any(sum(kind in needed for kind in KINDS) != 1 for needed in listed):
            raise entry.problem(f"The hub lists a dependency of {by} that names no package.")
        # As in dbt, what the hub lists is not rendered.
        needs = tuple(Want(read_entry(needed, lambda value: value, entry.place), by) for needed in listed)
        return Pin(replace(entry, values={**entry.values, "version": version}), release.name, needs)

    def _pin_files(self, entry: Entry, commit: str) -> Pin:
        entry = replace(entry, revision=commit)
        folder = self.sources.folder(entry)
        name = entry.values["name"] if entry.kind == "tarball" else project_name(folder, entry.label)
        needed = read_entries(declaring_file(folder, entry.source if entry.kind == "local" else name), self.render)
        return Pin(entry, name, tuple(Want(one, name) for one in needed))

    def _explain(self, wants: list[Want]) -> PlaitError:
        first = wants[0].entry
        lines = "".join(f"\n  {want.by} wants {_asked(want.entry)}" for want in wants)
        hint = "Ask for the same revision everywhere."
        if first.kind == "package":
            listing = self.sources.listing(first)
            usable = releases(listing, prerelease=False, version_check=self.version_check)
            hint = f"The newest versions are {', '.join(list(usable)[:5])}." if usable else "It has no stable version."
            for text in releases(listing, prerelease=True, version_check=False):
                if text not in usable and self._allows(wants, text):
                    hint += " " + _why_passed_over(text, listing, self.version_check)
                    break
        message = f"No version of {first.label} suits everything that needs it:{lines}"
        return first.problem(message, hint, "package-conflict")

    def _warnings(self, wanted: dict[Identity, list[Want]]) -> Iterable[Diagnostic]:
        for wants in wanted.values():
            entry = wants[0].entry
            if entry.kind == "package" and (new_name := self.sources.listing(entry).moved_to):
                message = f"{entry.label}, which {wants[0].by} needs, is now called {new_name}."
                yield warning("package-redirect", message, entry.place, "New versions appear under the new name.")
            revision = self._revision(wants) or "HEAD"
            silenced = any(want.entry.values.get("warn-unpinned") is False for want in wants)
            if entry.kind in ("git", "private") and revision in ("HEAD", "main", "master") and not silenced:
                hint = "Set `revision` to a tag or a commit, or set `warn-unpinned: false`."
                yield warning("deps-unpinned", f"{entry.label} follows {revision}, which moves.", entry.place, hint)


def _wants_by_package(declared: list[Want], pins: dict[Identity, Pin]) -> dict[Identity, list[Want]]:
    wanted: dict[Identity, list[Want]] = {}
    for want in declared + [need for pin in pins.values() for need in pin.needs]:
        wanted.setdefault(want.entry.identity, []).append(want)
    return wanted


def _dependents(wants: list[Want], pins: dict[Identity, Pin]) -> set[Identity]:
    return {key for key, pin in pins.items() if any(want is need for want in wants for need in pin.needs)}


def _asked(entry: Entry) -> str:
    version = entry.values.get("version", entry.revision or "any revision")
    return ", ".join(map(str, version)) if isinstance(version, list) else str(version)


def _why_passed_over(version: str, listing: Listing, version_check: bool) -> str:
    if version in releases(listing, prerelease=True, version_check=version_check):
        return f"{version} is a prerelease, which needs `install_prerelease: true`."
    needed = listing.versions[version].require_dbt_version
    return f"{version} needs dbt {needed}, and Plait follows {DBT_VERSION}; --no-version-check accepts it."

"""Match the entries of property files with the models, seeds and tests that they describe."""

import marshal
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct, structs

from plait.context.context import Context
from plait.diagnostics import Diagnostic, Place, did_you_mean, error, misspellings, warning
from plait.files.yaml import UnreadYamlFile, YamlFile
from plait.manifest.nodes import REFERABLE, IgnoredConfig, Node
from plait.parse.properties.entries import Entry
from plait.parse.unit import PatchSite
from plait.project.discovery import File

SECTION_OF = {
    "model": "models",
    "seed": "seeds",
    "snapshot": "snapshots",
    "analysis": "analyses",
    "test": "data_tests",
    "function": "functions",
    "source": "sources",
}
HINTS = 20  # Each one compares a name with all others.


class Patch(Struct):
    entry: Entry
    version: Entry | None
    path: str  # The node's `patch_path`.


class Patches:
    def __init__(self, files: dict[str, list[File]], is_disabled: Callable[[File], bool]) -> None:
        self._sites: dict[tuple[str, str], list[tuple[File, PatchSite]]] = {}
        self._own = {
            (file.package.name, section, file.stem): file
            for kind, section in SECTION_OF.items()
            for file in files.get(kind, ())
        }
        self._fixtures: dict[str, list[File]] = {}
        for file in files.get("fixture", ()):
            self._fixtures.setdefault(f"{file.package.name}:{file.stem}", []).append(file)
        self._is_disabled = is_disabled
        self._yaml: dict[str, YamlFile] = {}

    def _yaml_of(self, file: File) -> YamlFile:
        if file.shown not in self._yaml:
            self._yaml[file.shown] = UnreadYamlFile(file.read, file.shown)
        return self._yaml[file.shown]

    def add(self, file: File, sites: list[PatchSite]) -> None:
        for site in sites:
            stem = site.name
            if site.stems:
                found = [self._own.get((file.package.name, "models", each)) for each in site.stems]
                present = sorted(filter(None, found), key=self._is_disabled)  # An old `_v1` may have been set aside.
                stem = present[0].stem if present else site.stems[0]
            self._sites.setdefault((site.section, stem), []).append((file, site))

    def fixture(self, package: str, name: str, seen: set[str]) -> File | None:
        seen.add(f"fixture:{package}:{name}")
        found = self._fixtures.get(f"{package}:{name}", [])
        if len(found) > 1:
            hint = f"The other one is {found[0].shown}. Rename or remove one."
            raise error("duplicate-name", f"Two fixtures are both called `{name}`.", Place(found[1].shown), hint)
        return next(iter(found), None)

    def fixture_names(self) -> list[str]:
        return [files[0].stem for files in self._fixtures.values()]

    def fixture_fingerprint(self, key: str) -> str:
        return " ".join([f"{file.shown}:{file.stamp}" for file in self._fixtures.get(key, ())])

    def _choose(self, package: str, section: str, stem: str) -> tuple[File, PatchSite] | None:
        """A package may describe another's node, unless it has an enabled one of that name itself."""
        found = self._sites.get((section, stem), ())
        for file, site in found:
            if file.package.name == package:
                return file, site
        for file, site in found:
            own = self._own.get((file.package.name, section, stem))
            if own is None or self._is_disabled(own):
                return file, site
        return None

    def fingerprint(self, key: str) -> str:
        chosen = self._choose(*key.split(":", 2))
        return f"{chosen[0].shown}:{chosen[0].stamp}:{chosen[1].version}" if chosen else ""

    def find(
        self, package: str, resource_type: str, stem: str, seen: set[str], context_for: Callable[[str], Context]
    ) -> Patch | None:
        section = SECTION_OF[resource_type]
        seen.add(f"patch:{package}:{section}:{stem}")
        if (chosen := self._choose(package, section, stem)) is None:
            return None
        file, site = chosen
        yaml = self._yaml_of(file)
        data = marshal.loads(site.data) if site.data else yaml.data[site.section][site.index]
        entry = Entry(data, yaml, (site.section, site.index), context_for(file.package.name))
        version = None if site.version is None else entry.children("versions")[site.version]
        return Patch(entry, version, file.patch_path)

    def problems(self, nodes: list[Node], ignored: list[IgnoredConfig]) -> Iterable[Diagnostic]:
        """Entries that describe nothing, or something that is described already."""
        used = {(node.patch_path, *node.yaml_keys[:2]): node for node in nodes if node.patch_path}
        sources = {f"{node.package_name}.{node.fqn[-2]}" for node in nodes if node.resource_type == "source"}
        referable: dict[str, Node] | None = None
        hints_left = HINTS
        for found in self._sites.values():
            for position, (file, site) in enumerate(found):
                if _entry_key(file, site) in used or site.name in sources:
                    continue
                twin = next((other for other in found[:position] if other[0].package is file.package), None)
                place = self._place(file, site)
                if referable is None:
                    referable = {node.name: node for node in nodes if node.resource_type in REFERABLE}
                if twin and (described := used.get(_entry_key(*twin))) and described.config["enabled"]:
                    hint = f"The other entry is at {self._place(*twin)}. Merge the two."
                    yield Diagnostic("duplicate-properties", f"`{site.name}` is described twice.", place, hint)
                    continue
                if other := referable.get(site.name):
                    problem, meant = _misplaced(site, other, place), [other]
                else:
                    hints_left -= 1
                    searched = nodes if hints_left >= 0 else []
                    peers = {node.name: node for node in searched if SECTION_OF.get(node.resource_type) == site.section}
                    meant = [peers[name] for name in misspellings(site.name, peers)]
                    message = f"Nothing is called `{site.name}`, so this entry and its tests have no effect."
                    problem = warning("no-node-for-yaml-key", message, place, did_you_mean(site.name, peers))
                yield structs.replace(problem, about=tuple(node.unique_id for node in meant))
                lost = marshal.loads(site.data).get("config") if site.data and not file.package.prefix else None
                if isinstance(lost, dict):
                    ignored += [IgnoredConfig(node.unique_id, lost, problem) for node in meant if not node.patch_path]

    def _place(self, file: File, site: PatchSite) -> Place:
        return self._yaml_of(file).place(site.section, site.index, "name")


def site_of(entry: Entry, name: str, version: int | None = None, stems: Sequence[str] = ()) -> PatchSite:
    try:
        data = marshal.dumps(entry.data)
    except ValueError:
        data = b""
    return PatchSite(entry.keys[0], name, entry.keys[1], data, version, list(stems))


def _entry_key(file: File, site: PatchSite) -> tuple[str | int, ...]:
    return file.patch_path, site.section, site.index


def _misplaced(site: PatchSite, node: Node, place: Place) -> Diagnostic:
    if (section := SECTION_OF[node.resource_type]) == site.section:
        hint = f"Add {site.stems[0]}.sql, or name its file with `defined_in`." if site.stems else ""
        return warning("no-node-for-yaml-key", f"No file goes with this entry for `{site.name}`.", place, hint)
    message = f"`{site.name}` is a {node.resource_type}, so this entry's config and descriptions have no effect."
    return warning("wrong-resource-schema-file", message, place, f"Move it under `{section}:`.")

"""Turn each file into a unit: from the cache if nothing that it read has changed, and otherwise by parsing it."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from hashlib import sha256
from importlib import import_module
from time import thread_time

from msgspec import structs

from plait.context.library import make_registry
from plait.context.names.runtime_config import VOLATILE
from plait.context.session import ParsedProject, Session
from plait.diagnostics import Diagnostic, Place
from plait.manifest.lookup import Lookup
from plait.manifest.nodes import DocBlock, Manifest
from plait.parse.caching import cache
from plait.parse.caching.packing import Packer
from plait.parse.code import templates
from plait.parse.code.macros import parse_docs_file, parse_macro_file, without_shadowed
from plait.parse.configs.naming import Namer
from plait.parse.configs.precedence import Configs
from plait.parse.job import Job, Parse, Stages
from plait.parse.properties.patches import Patches
from plait.parse.unit import NEVER_REUSED, Unit
from plait.parse.workers import Workers
from plait.project.discovery import File, discover
from plait.project.load import LoadedProject
from plait.project.package import PROJECT_FILE, Package


def _on_demand(module: str, name: str) -> Callable[[Job], Stages | None]:
    """Most parses find no changed file of these kinds."""
    return lambda job: getattr(import_module(module), name)(job)


# These need no context, and come first.
_DEFINITIONS: dict[str, Callable[[File, Unit], None]] = {"macro": parse_macro_file, "docs": parse_docs_file}
# These follow the property files, whose entries they use.
_NODES: dict[str, Callable[[Job], Stages | None]] = {
    "model": templates.parse_sql_file,
    "snapshot": templates.parse_snapshot_file,
    "analysis": templates.parse_sql_file,
    "test": templates.parse_sql_file,
    "seed": templates.parse_seed_file,
    "function": templates.parse_sql_file,
    "macro_test": _on_demand("plait.parse.properties.macro_tests", "parse_macro_tests"),
    "hooks": templates.parse_project_hooks,
}
_JOBS = _NODES | {"properties": _on_demand("plait.parse.properties.sections", "parse_properties")}


def project_files(project: LoadedProject) -> dict[str, list[File]]:
    """By kind, with the root project's first."""
    found: dict[str, list[File]] = {}
    for package in project.packages.values():
        own = discover(package, bool(project.flags.get("allow_jinja_file_extensions")))
        for kind, files in (own | _hook_file(package)).items():
            found.setdefault(kind, []).extend(files)
    paths = [file.shown for files in found.values() for file in files]
    if len(set(paths)) == len(paths):
        return found
    uses = Counter(paths)
    return {kind: [_with_unique_key(file) if uses[file.shown] > 1 else file for file in found[kind]] for kind in found}


def _with_unique_key(file: File) -> File:
    return structs.replace(file, key=f"{file.shown}:{file.package.name}:{file.kind}")


class Reading:
    def __init__(
        self, session: Session, files: dict[str, list[File]], earlier: cache.Cache, workers: Workers, *, drafts: bool
    ) -> None:
        self.session = session
        self._drafts = drafts
        self.files = files
        # By each file's `key`. A broken file's is here too, as far as it got, to spare others false errors.
        self.units: dict[str, Unit] = {}
        self.broken: list[File] = []
        self.errors: list[Diagnostic] = []
        self.key = self._layout = ""
        self.seconds_parsing = 0.0  # Less the share of the files that are parsed every time.
        self._configs = Configs(session.project)
        self.patches = Patches(files, self._configs.disables)
        self._earlier, self._workers = earlier, workers
        self._saved = earlier.packed  # Its macros and docs outlast a change of settings.
        self._packer = Packer()
        self._packed = cache.Cache().packed  # The files that were parsed this time.
        self._fingerprints: dict[str, str] = {}
        self._stale: set[str] = set()
        self._new_reads: set[str] = set()

    def read(self) -> None:
        self._read(self._of(*_DEFINITIONS), _define)
        project = self.session.project
        registry = make_registry(
            project, without_shadowed([(file, self.units[file.key]) for file in self._of("macro")])
        )
        empty = Manifest(project_name=project.root.name, adapter_type=self.session.dialect.name)
        definitions = ParsedProject(registry, self._docs(), empty, Lookup((), project.root.name))
        session = self.session = self.session.with_overrides(parsed=definitions)
        namer = Namer(session)
        self.key = cache.settings_key(session, namer.overridden)
        if self.key != self._earlier.key:
            self._earlier = cache.Cache()
        run_job = partial(self._run_job, namer)
        # A read is compared as soon as what it would find is known. The root may override a package's sources.
        earlier = self._earlier.fingerprints
        patch_reads = [read for read in earlier if read.startswith("patch:")]
        self._find_stale(earlier.keys() - patch_reads)
        self._read_properties(run_job, of_root=True)
        self._find_stale([read for read in patch_reads if ":sources:" in read])
        self._read_properties(run_job, of_root=False)
        self._layout = self._layout_of_patches()
        if self._layout == self._earlier.layout:
            self._fingerprints = earlier | self._fingerprints
        else:
            self._find_stale(patch_reads)
        self._read(self._of(*_NODES), run_job)

    def _docs(self) -> dict[str, list[DocBlock]]:
        docs: dict[str, list[DocBlock]] = {}
        for doc in [doc for unit in self.units.values() for doc in unit.docs]:
            if twin := next((each for each in docs.get(doc.name, ()) if each.unique_id == doc.unique_id), None):
                place = Place(self.session.project.packages[doc.package_name].prefix + doc.original_file_path)
                hint = f"The other one is in {twin.original_file_path}. Rename or remove one."
                self.errors.append(
                    Diagnostic("duplicate-name", f"Two docs blocks are called `{doc.name}`.", place, hint)
                )
            docs.setdefault(doc.name, []).append(doc)
        return docs

    def structure(self) -> str:
        """Equal for two readings that differ only in the code of some nodes."""
        structures = b"".join(map(_structure, self.units.values()))
        return f"{cache.installation()}:{self.key}:{sha256(structures).hexdigest()}"

    def new_cache(self) -> cache.Cache:
        sound = {path: unit for path, unit in self.units.items() if unit.structure}
        for read in self._new_reads:
            self._fingerprint(read)
        return cache.Cache(self.key, self._layout, self._fingerprints, sound)

    def packed(self) -> cache.Store:
        """Every sound unit: to those that were parsed, this adds the reused ones."""
        for path, unit in self.units.items():
            if unit.structure and path not in self._packed.spans and (reused := self._saved.get(path)):
                self._packed.add(path, reused)
        return self._packed

    def _of(self, *kinds: str) -> list[File]:
        return [file for kind in kinds for file in self.files.get(kind, ())]

    def _read_properties(self, parse: Parse, *, of_root: bool) -> None:
        files = [file for file in self._of("properties") if (not file.package.prefix) == of_root]
        self._read(files, parse)
        for file in files:
            self.patches.add(file, self.units[file.key].sites)

    def _layout_of_patches(self) -> str:
        """While this holds, each node has the same entry as before."""
        described = [(file.stamp, _structure(self.units[file.key])) for file in self._of("properties")]
        paths = "\0".join([file.key for file in self._of("properties", *_NODES)])
        return sha256(repr(described).encode() + os.fsencode(paths)).hexdigest()

    def _find_stale(self, reads: Iterable[str]) -> None:
        earlier = self._earlier.fingerprints
        self._stale.update([read for read in reads if self._fingerprint(read) != earlier[read]])

    def _fingerprint(self, read: str) -> str:
        if read not in self._fingerprints:
            self._fingerprints[read] = cache.fingerprint(read, self.session, self.patches)
        return self._fingerprints[read]

    def _run_job(self, namer: Namer, file: File, unit: Unit) -> Stages:
        job = Job(self.session, self._configs, namer, self.patches, file, unit)
        yield from _JOBS[file.kind](job) or ()
        for found in unit.warnings:  # Each quotes its lines, which may be in a macro's file or in dbt_project.yml.
            places = (found.place, *found.stack)
            job.seen.update([f"file:{place.path}" for place in places if place and place.path != file.shown])
        if file.kind != "hooks":
            job.attribute_warnings(0)
        unit.reads = "\0".join(job.seen)
        # A draft need not follow the clock, and large projects read it in hundreds of models.
        if VOLATILE in job.seen and not self._drafts:
            unit.stamp = NEVER_REUSED
        if file.kind != "properties" and (read_vars := sorted(read for read in job.seen if read.startswith("var:"))):
            for node in unit.nodes:
                node.vars = {read.split(":", 2)[2]: self._fingerprint(read) for read in read_vars}

    def _read(self, files: list[File], parse: Parse) -> None:
        # The order of the units is that of the files, however each one is come by.
        self.units |= dict.fromkeys([file.key for file in files], Unit(0))
        changed = [file for file in files if not self._reuse(file)]
        if not changed:
            return
        from plait.parse.batches import parse_files

        started = thread_time()
        for parsed in parse_files(self.session, changed, parse, self._packer, self._workers):
            self.units[parsed.file.key] = parsed.unit
            self._new_reads.update(parsed.unit.reads.split("\0"))
            if parsed.packed:
                self._packed.add(parsed.file.key, parsed.packed)
            elif parsed.errors:
                self.errors += parsed.errors
                if self._drafts and (sound := self._earlier.units.get(parsed.file.key)):
                    self.units[parsed.file.key] = structs.replace(sound, stamp=NEVER_REUSED)
                else:
                    self.broken.append(parsed.file)
        lasting = sum(self.units[file.key].stamp != NEVER_REUSED for file in changed)
        self.seconds_parsing += (thread_time() - started) * lasting / len(changed)

    def _reuse(self, file: File) -> bool:
        unit = self._earlier.units.get(file.key)
        if unit is None and (packed := self._earlier.packed.get(file.key)):
            unit = self._packer.unpack(packed)
        if unit is None or unit.stamp != file.stamp:
            return False
        if self._stale and not self._stale.isdisjoint(unit.reads.split("\0")):
            return False
        self.units[file.key] = unit
        return True


def _structure(unit: Unit) -> bytes:
    """A unit that could not be packed is like no other."""
    return unit.structure or os.urandom(8)


def _define(file: File, unit: Unit) -> Stages:
    _DEFINITIONS[file.kind](file, unit)
    yield


def _hook_file(package: Package) -> dict[str, list[File]]:
    """The cache's key covers the hooks themselves, but their checksum is of the whole file."""
    if not (package.settings.get("on-run-start") or package.settings.get("on-run-end")):
        return {}
    shown, stamp = package.prefix + PROJECT_FILE, zlib.crc32(package.file.text.encode())
    return {"hooks": [File("hooks", package, PROJECT_FILE, f"./{PROJECT_FILE}", shown, "", stamp, shown)]}

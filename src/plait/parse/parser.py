"""Files to a manifest. Each file is parsed by itself, so that an edit costs only the files that it reaches."""

import gc
import os
from threading import Thread

from msgspec import structs

from plait.context.context import Context
from plait.context.session import ParsedProject, Session
from plait.diagnostics import Diagnostic, PlaitError
from plait.diagnostics.grouping import grouped
from plait.files.yaml import YamlFile
from plait.manifest.nodes import MacroDefinition, Manifest
from plait.parse.caching import cache
from plait.parse.caching.amend import Basis, Linked, amended
from plait.parse.code.macros import linked_macros
from plait.parse.linking.governance import check_governance, next_retirement, unused_config_paths
from plait.parse.linking.linker import Linker
from plait.parse.properties.entries import Entry
from plait.parse.reading import Reading, project_files
from plait.parse.workers import Workers
from plait.project.discovery import File
from plait.project.load import LoadedProject
from plait.project.rendering import render_values

# Saving the cache takes about this long for each file in it. Until the changed files take longer, they are parsed anew.
SECONDS_TO_SAVE_A_UNIT = 5e-6


class Parser:
    """Keep one for a later parse, and it works from memory instead of from the cache file.

    With `drafts`, for an editor, it writes nothing and a file's error stops nothing: errors join the manifest's
    warnings, and a broken file keeps what it last gave.
    """

    def __init__(self, *, drafts: bool = False) -> None:
        self._drafts = drafts
        self._cache: cache.Cache | None = None
        self._last: Linked | None = None
        self._parsed_before = False
        self._saver: Thread | None = None

    def finish(self) -> None:
        """Wait for the cache to be saved, which goes on beside whatever follows the parse."""
        if self._saver:
            self._saver.join()

    def parse(self, session: Session) -> ParsedProject:
        # Nearly all that a parse makes stays alive, and looking through it for garbage would double the time.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            with Workers() as workers:
                return self._parse(session, workers)
        finally:
            if was_collecting:
                gc.enable()

    def _parse(self, session: Session, workers: Workers) -> ParsedProject:
        # A command line parses once, unless it watches.
        may_repeat, self._parsed_before = self._parsed_before or not session.flags.invocation_command, True
        last, self._last = self._last, None
        reading = self._read(session, workers, may_repeat=may_repeat)
        session = reading.session
        structure = session.invocation_id if session.flags.partial_parse is False else reading.structure()
        basis = Basis(structure, _selectors(session), session.project.settings_texts())
        linked = (last and last.basis == basis and amended(last, reading)) or _assemble(session, reading, basis)
        if may_repeat and linked.manifest.memo is None:
            linked.manifest.memo = {}
        linked.manifest.warnings = [*session.project.warnings(), *linked.warnings]
        if not self._drafts:
            _report(session, linked.manifest.warnings)
        self._last = None if reading.errors else linked
        return structs.replace(session.parsed, manifest=linked.manifest, lookup=linked.lookup)

    def _read(self, session: Session, workers: Workers, *, may_repeat: bool) -> Reading:
        self.finish()
        project, is_first = session.project, self._cache is None
        if session.flags.partial_parse is False:
            files, earlier = project_files(project), cache.Cache()
        elif self._cache is None:
            files, earlier = _files_and_saved_cache(project)
        else:
            files, earlier = project_files(project), self._cache
        reading = Reading(session, files, earlier, workers, drafts=self._drafts)
        reading.read()
        saved = earlier.packed.spans.keys()
        is_outdated = reading.seconds_parsing > len(saved) * SECONDS_TO_SAVE_A_UNIT or not saved <= reading.units.keys()
        saves = is_first and is_outdated and not self._drafts
        current = reading.new_cache() if saves or may_repeat else None
        if current and saves:
            whole = structs.replace(current, packed=reading.packed())
            self._saver = Thread(target=cache.save, args=(project.target_path, whole))
            self._saver.start()
        self._cache = current if may_repeat else None
        return reading


def _files_and_saved_cache(project: LoadedProject) -> tuple[dict[str, list[File]], cache.Cache]:
    """The cache is read while the files are found. concurrent.futures would cost more to import than that saves."""
    cache.installation()  # In the thread, its many system calls would contend with those that find the files.
    loaded: list[cache.Cache] = []
    loader = Thread(target=lambda: loaded.append(cache.load(project.target_path)))
    loader.start()
    files = project_files(project)
    loader.join()
    return files, loaded[0]


def _assemble(session: Session, reading: Reading, basis: Basis) -> Linked:
    project, broken = session.project, {file.key for file in reading.broken}
    nodes = [node for key, unit in reading.units.items() if key not in broken for node in unit.nodes]
    quoting = dict.fromkeys(("database", "schema", "identifier"), session.dialect.quotes_by_default)
    manifest = Manifest(
        project_name=project.root.name,
        adapter_type=session.dialect.name,
        quoting={**quoting, "column": None, **project.quoting},
        macros=_macros(session, reading),
        docs={doc.unique_id: doc for docs in session.docs.values() for doc in docs},
        selectors=basis.selectors,
        structure=basis.structure,
    )
    linker = Linker(session, manifest)
    linker.link(nodes, _unreadable(reading))
    found = [_with_final_severity(each, manifest) for unit in reading.units.values() for each in unit.warnings]
    ignored = [each for unit in reading.units.values() for each in unit.ignored]
    found += [*_errors(reading), *linker.problems]
    if not broken:
        found += reading.patches.problems(nodes, ignored)
    if not any(each.severity == "error" for each in found):
        found += [*check_governance(project, manifest), *unused_config_paths(project, nodes, ignored)]
    for each in ignored:
        manifest.ignored.setdefault(each.unique_id, []).append(each)
    return Linked(basis, reading.units, manifest, linker.lookup, found, next_retirement(manifest))


def _with_final_severity(held: Diagnostic, manifest: Manifest) -> Diagnostic:
    """A fault in the description of what is disabled or gone is only a warning."""
    if held.severity == "warning" or held.about is None:
        return held
    is_live = any(node.unique_id in held.about or node.file in held.about for node in manifest.nodes.values())
    return held if is_live else structs.replace(held, severity="warning")


def _errors(reading: Reading) -> list[Diagnostic]:
    if any(file.kind == "macro" for file in reading.broken):  # Its macros may be the ones that others miss.
        return [each for each in reading.errors if each.code not in ("undefined-name", "dispatch")]
    return reading.errors


def _unreadable(reading: Reading) -> set[str]:
    """The names, or whole kinds, that a broken file may have defined."""
    names = {file.stem for file in reading.broken}
    names |= {node.name for file in reading.broken for node in reading.units[file.key].nodes}
    return names | ({"source", "metric"} if any(file.kind == "properties" for file in reading.broken) else set())


def _macros(session: Session, reading: Reading) -> dict[str, MacroDefinition]:
    registry = session.registry
    property_units = [reading.units[file.key] for file in reading.files.get("properties", ())]
    described = {macro.unique_id: macro for unit in property_units for macro in unit.macros}
    built_in = {macro.definition.unique_id: macro.definition for macro in registry.builtins.values()}
    return linked_macros(registry, described) | built_in


def _selectors(session: Session) -> dict[str, dict[str, object]]:
    path = os.path.join(session.project.root_dir, "selectors.yml")
    if not os.path.isfile(path):
        return {}
    yaml, context = YamlFile.read(path, "selectors.yml"), Context(session, execute=False)
    context.reading_yaml = True
    entries = Entry(yaml.mapping(), yaml, (), context).children("selectors")
    return {entry.name: render_values(entry.data, context, yaml, entry.keys) for entry in entries}


def _report(session: Session, found: list[Diagnostic]) -> None:
    """Every error of the parse is raised at once. Warnings about some nodes wait for the command to select."""
    output = session.output
    errors: dict[object, Diagnostic] = {}
    warnings, promoted = [], []
    for each in found:
        if each.severity == "error":  # A fault in a macro is one fault, however many models call it.
            errors.setdefault((each.place, each.message), each)
        elif output.is_promoted(each.code):
            promoted.append(structs.replace(each, severity="error"))
        elif each.about is None or session.flags.which == "parse":
            warnings.append(each)
    output.show(warnings)
    if errors or promoted:
        raise PlaitError(*grouped(promoted), *errors.values())

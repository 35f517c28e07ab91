"""One use of a project, from loading its settings to closing its connections."""

import os
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct, json, structs

from plait.api.options import settle
from plait.api.secrets import Scrubber, file_scrubber
from plait.context.events import Listener
from plait.context.output import OutputSink
from plait.context.places import property_file
from plait.context.session import ParsedProject, Session
from plait.diagnostics import Diagnostic
from plait.manifest.nodes import REFERABLE, Manifest, Node
from plait.manifest.reading import VARS_KEY, read_manifest
from plait.manifest.semantic import write_semantic_manifest
from plait.manifest.writing import write_manifest
from plait.parse.caching.cache import var_digest
from plait.parse.parser import Parser
from plait.project.flags import Flags
from plait.project.load import LoadedProject, load_project
from plait.version import DBT_VERSION

if TYPE_CHECKING:
    from plait.api.base_commit import BaseCommit
    from plait.compile.compiler import Compiler
    from plait.graph.dag import Graph
    from plait.graph.state import State


class Loaded(Struct, frozen=True):
    """The event that follows the reading of dbt_project.yml and profiles.yml."""

    invocation_id: str
    log_path: str
    project_flags: dict[str, Any]
    adapter_type: str


class Invocation:
    """`Project.open` makes one. The project is parsed, and the rest is built, when first used."""

    def __init__(self, path: str, flags: Flags, parser: Parser, listener: Listener, scrub: Scrubber) -> None:
        self.project = project = load_project(path, flags)
        self.flags = settle(flags, project.flags)
        self.scrub = scrub
        scrub.learn(project.secrets, public=[*project.target.values(), *project.packages])
        names = f"{project.target.get('database')} {project.target.get('schema')}"
        conceal = file_scrubber(project.environment, names)
        self.output = OutputSink(self.flags, lambda event: listener(scrub(event)), conceal=conceal)
        self._unparsed = Session(project, self.flags, self.output)
        self._parser = parser
        listener(Loaded(self._unparsed.invocation_id, project.log_path, project.flags, project.engine.dialect.name))
        for text, is_shown in project.start.messages:
            self.output.log(text, "info" if is_shown else "debug")
        if project.profile.secret_name and scrub(names) != names:
            message = "A secret is part of the database's or schema's name, which the manifest and compiled SQL hold."
            hint = "Read it from a variable without the DBT_ENV_SECRET_ prefix."
            self._unparsed.stop(Diagnostic("secret-in-name", message, project.profile.secret_name, hint))

    def close(self) -> None:
        self._unparsed.close()
        if "base" in self.__dict__:
            self.base.close()
        self.output.count_repeats()

    @cached_property
    def parsed(self) -> ParsedProject:
        """The listener receives the manifest when the parse is done."""
        parsed = self._parser.parse(self._unparsed)
        self.output.emit(parsed.manifest)
        return parsed

    def parse(self) -> Manifest:
        return self.parsed.manifest

    def finish_parse(self) -> None:
        """Wait for the thread that saves the parse cache, as a process that is about to fork must."""
        self._parser.finish()

    @property
    def manifest(self) -> Manifest:
        return self.parsed.manifest

    @cached_property
    def session(self) -> Session:
        parsed, defers = self.parsed, self.flags.defer or self.flags.which == "clone"
        return self._unparsed.with_overrides(parsed=parsed, deferred=self.state.deferred() if defers else None)

    @cached_property
    def graph(self) -> "Graph":
        from plait.graph.dag import Graph

        return Graph(self.manifest)

    @cached_property
    def state(self) -> "State":
        from plait.graph.state import State

        digests = partial(_var_digests, self.project, self.manifest)
        return State(self.manifest, digests, self.flags, self.project, self.output.warn, self._base_manifest)

    @cached_property
    def base(self) -> "BaseCommit":
        from plait.api.base_commit import BaseCommit

        return BaseCommit(self._unparsed, self.scrub)

    def _base_manifest(self) -> Manifest:
        """By way of its artifact, so that --base selects just what --state would."""
        project, manifest = self.base.session.project, self.base.session.manifest
        write_manifest(manifest, project.target_path, _with_var_digests(self.metadata(), project, manifest), {})
        return read_manifest(os.path.join(project.target_path, "manifest.json"))

    @cached_property
    def compiler(self) -> "Compiler":
        from plait.compile.compiler import Compiler

        return Compiler(self.session)

    def select(self, types: Collection[str]) -> list[Node]:
        """The nodes of these types that the options select, by unique id."""
        from plait.graph.selection import default_selector

        if name := default_selector(self.graph, self.flags):
            self.output.log(f"Using default selector {name}")
        if self.flags.selector and (self.flags.select or self.flags.exclude):
            self.output.log("With --selector, --select and --exclude have no effect.", "warn")
        nodes = [self.graph.nodes[key] for key in sorted(self.matching(self.flags.select, types))]
        if waiting := [each for each in self.manifest.warnings if each.about is not None]:
            self._warn_about(nodes, waiting, is_selective=bool(name) or self.flags.is_selective)
        return nodes

    def matching(self, terms: Iterable[str], types: Collection[str]) -> set[str]:
        """The unique ids that the options would select with these terms for `--select`."""
        from plait.graph.selection import select

        flags = structs.replace(self.flags, select=tuple(terms))
        return select(self.graph, flags, types, self.project.root_dir, self.state, self.output.warn)

    def _warn_about(self, selected: list[Node], warnings: list[Diagnostic], *, is_selective: bool) -> None:
        """A command for the whole project also tells of what no command builds, such as sources and leftovers."""

        def subjects(nodes: list[Node]) -> set[str | None]:
            return {each for node in nodes for each in (node.unique_id, node.file, property_file(self.project, node))}

        chosen, built = subjects(selected), subjects(self.manifest.of_type(*REFERABLE, "test"))
        self.output.show(
            each
            for each in warnings
            if not chosen.isdisjoint(each.about or ()) or (not is_selective and built.isdisjoint(each.about or ()))
        )

    def artifact_path(self, name: str) -> str:
        return os.path.join(self.project.target_path, name)

    def metadata(self) -> dict[str, Any]:
        """The header that every artifact shares."""
        return {
            "dbt_version": DBT_VERSION,
            "generated_at": _stamp(datetime.now(UTC)),
            "invocation_id": self._unparsed.invocation_id,
            "invocation_started_at": _stamp(self._unparsed.started_at),
            "env": self.scrub(self.project.custom_metadata()),
        }

    def write_manifest(self) -> None:
        manifest = self.manifest
        if self.flags.write_json:
            metadata = _with_var_digests(self.metadata(), self.project, manifest)
            compiled = self.compiler.compiled if "compiler" in self.__dict__ else {}
            if conceal := self.output.conceal:
                compiled = {
                    key: structs.replace(each, code=conceal(each.code), ctes=conceal(each.ctes))
                    for key, each in compiled.items()
                }
            write_manifest(manifest, self.project.target_path, metadata, compiled)
            write_semantic_manifest(manifest, self.project.target_path)


def _with_var_digests(metadata: dict[str, Any], project: LoadedProject, manifest: Manifest) -> dict[str, Any]:
    if digests := _var_digests(project, manifest):
        metadata["env"][VARS_KEY] = json.encode(digests).decode()
    return metadata


def _var_digests(project: LoadedProject, manifest: Manifest) -> dict[str, dict[str, str]]:
    """By package: each var as it is written, and "" for one that is read but not set."""
    nodes = manifest.nodes.values()
    packages = manifest.remember("packages", lambda: dict.fromkeys([node.package_name for node in nodes]))
    read: dict[str, dict[str, str]] = {package: {} for package in packages}
    for node in nodes:
        if node.vars:
            read[node.package_name] |= node.vars
    for package, digests in read.items():
        digests.update({str(name): var_digest(value) for name, value in project.vars_for(package).items()})
    return {package: digests for package, digests in read.items() if digests}


def _stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")

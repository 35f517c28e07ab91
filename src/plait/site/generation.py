"""`docs generate`: compile, read the catalog, and write the site. Nothing is written to the warehouse."""

import os
import shutil
from collections.abc import Iterator
from typing import Unpack

from msgspec import Struct

from plait.api.analysis import ColumnLineage, column_lineage
from plait.api.catalog import Catalog, read_catalog, write_catalog
from plait.api.invocation import Invocation
from plait.api.last_runs import last_runs
from plait.api.options import Options
from plait.api.profiles import PROFILED_TYPES, Profiles, profile_nodes
from plait.api.project import Project
from plait.api.running import run_command
from plait.diagnostics import Diagnostic, Place, error
from plait.files.atomic import write_whole
from plait.files.paths import contains
from plait.project.load import LoadedProject
from plait.site.content import Content, has_page
from plait.site.page import site_page
from plait.site.prose import with_images_inside
from plait.site.reading_ahead import ReadingAhead
from plait.site.row_readers import watching_reads

INDEX, STATIC_INDEX = "index.html", "static_index.html"


class Generated(Struct):
    path: str
    problems: list[Diagnostic]  # The site is written all the same, without what they concern.


def generate_docs(
    project: Project,
    *,
    static: bool = False,
    compile: bool = True,
    empty_catalog: bool = False,
    profile_data: bool = False,
    **options: Unpack[Options],
) -> Generated:
    """Write target/index.html and target/catalog.json.

    >>> generate_docs(Project("examples/shop"), profile_data=True).path

    A selection narrows what is compiled, catalogued and profiled. Every node still has its page.
    """
    with project.open("generate", **options) as invocation, ReadingAhead(invocation) as ahead:
        if compile:
            ahead.start()
        runs = last_runs(invocation.project.target_path, invocation.session.target["name"])
        with watching_reads(invocation.session) as readers:
            problems = _compile(invocation) if compile else []
        nodes = invocation.select(PROFILED_TYPES)
        catalog = Catalog() if empty_catalog else read_catalog(invocation, nodes)
        write_catalog(invocation, catalog)
        ahead.catalog_is_written()
        built = [node for node in nodes if node.unique_id in catalog.tables and has_page(node)]
        profiles = profile_nodes(invocation, built) if profile_data else Profiles([], [])
        withheld = set() if profile_data else readers

        def lineage() -> ColumnLineage:
            ahead.wait()
            return column_lineage(invocation) if compile else ColumnLineage()

        content = Content(invocation, catalog, profiles.profiles, runs, lineage=lineage, withheld=withheld)
        index, details = invocation.scrub(content.index()), invocation.scrub(list(content.details()))
        title, path = invocation.project.root.name, invocation.artifact_path(INDEX)
        _copy_assets(invocation.project)
        write_whole(path, site_page(title, index, details))
        if static:
            path = invocation.artifact_path(STATIC_INDEX)
            folders = dict(asset_folders(invocation.project))
            whole = with_images_inside([index, details], folders) if folders else [index, details]
            write_whole(path, site_page(title, *whole))
        return Generated(path, [*problems, *catalog.problems, *profiles.problems])


def _compile(invocation: Invocation) -> list[Diagnostic]:
    results = run_command(invocation)
    if results.interrupted:
        raise KeyboardInterrupt
    return [problem for result in results.failures for problem in result.diagnostics]


def asset_folders(project: LoadedProject) -> Iterator[tuple[str, str]]:
    """Each of `asset-paths`, as its address in the site and its folder in the project."""
    target = os.path.realpath(project.target_path)
    for name in map(os.path.normpath, project.root.paths("asset")):
        source, copy = (os.path.realpath(os.path.join(each, name)) for each in (project.root_dir, target))
        # The copy is deleted and made anew, so it must lie in target/ and hold nothing of the project's.
        if copy == target or not contains(target, copy) or contains(source, copy) or contains(copy, source):
            message = f"The asset path `{name}` cannot be copied into the target folder."
            raise error(
                "project-setting",
                message,
                project.root.file.place("asset-paths"),
                "Name a folder in the project, such as `assets`.",
            )
        if os.path.isdir(source):
            yield name.replace(os.sep, "/"), source


def _copy_assets(project: LoadedProject) -> None:
    for name, source in asset_folders(project):
        copy = os.path.join(project.target_path, name)
        try:
            if os.path.isdir(copy):
                shutil.rmtree(copy)
            shutil.copytree(source, copy)
        except OSError as problem:
            raise error("unwritable-file", f"Cannot copy these assets: {problem}", Place(name)) from None

"""Where a node, or something said about it, is written. Files are read again only when there is something to report."""

import re
from functools import lru_cache

from plait.diagnostics import Place, PlaitError
from plait.files.text import text_if_readable
from plait.files.yaml import YamlFile
from plait.manifest.nodes import Node
from plait.project.load import LoadedProject
from plait.project.package import PROJECT_FILE
from plait.templating.source import Source


def source_of(project: LoadedProject, node: Node) -> Source:
    """A node's own template."""
    if node.is_in_yaml:
        # A generic test's code ends with its config, which was applied when the YAML was read.
        text = node.raw_code.partition("{{ config(")[0] if node.generic_test else node.raw_code
        return Source(text, node.file, package=node.package_name, locate=lambda: place_of(project, node))
    return Source(node.raw_code, node.file, node.line, package=node.package_name)


def place_of(project: LoadedProject, node: Node, *keys: object) -> Place:
    """A node's first line or, if YAML defines it, its entry there, narrowed by `keys`."""
    if node.is_in_yaml:
        return _yaml_place(project, node.file, *node.yaml_keys, *keys)
    return (node.raw_code and Source(node.raw_code, node.file, node.line).place()) or Place(node.file, 1)


def property_place(project: LoadedProject, node: Node, *keys: object) -> Place:
    """A node's entry in its property file, narrowed by `keys`."""
    file = property_file(project, node)
    return _yaml_place(project, file, *node.yaml_keys, *keys) if file else place_of(project, node, *keys)


def property_file(project: LoadedProject, node: Node) -> str | None:
    package, _, path = (node.patch_path or "").partition("://")
    return project.packages[package].prefix + path if package in project.packages else None


def place_of_text(project: LoadedProject, node: Node | None, text: str) -> Place:
    """Where a hook, a var's value or a config key is written: in the node's file, its properties or a project file."""
    wanted = re.escape(text.strip().partition("\n")[0])
    return place_of_pattern(project, node, rf"(?<!\w){wanted}(?!\w)")


def place_of_config(project: LoadedProject, node: Node, key: str) -> Place:
    return place_of_pattern(project, node, rf"""(?<!\w){re.escape(key)}(?=['"]?\s*[=:])""")


def place_of_pattern(project: LoadedProject, node: Node | None, pattern: str) -> Place:
    paths = [PROJECT_FILE, "vars.yml"]
    if node is not None:
        own_project = project.packages.get(node.package_name, project.root).prefix + PROJECT_FILE
        paths = [node.file if node.resource_type != "seed" else "", property_file(project, node) or "", *paths]
        paths.append(own_project)
    for path in filter(None, paths):
        text = text_if_readable(project.root_dir, path)
        if found := re.search(pattern, text):
            return Place.at(path, text, found.start(), len(found[0]))
    return place_of(project, node) if node else Place(PROJECT_FILE)


def _yaml_place(project: LoadedProject, path: str, *keys: object) -> Place:
    try:
        return _parsed(text_if_readable(project.root_dir, path), path).place(*keys)
    except PlaitError:
        return Place(path)  # It has been edited since the parse.


@lru_cache(maxsize=4)
def _parsed(text: str, path: str) -> YamlFile:
    """One file may have many findings, and an editor asks for their places again after each key."""
    return YamlFile(text, path)

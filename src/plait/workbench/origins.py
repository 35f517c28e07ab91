"""Where the vars and the config of a node come from, and what each value replaced."""

import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from plait.context.context import Context
from plait.context.names.config import CANONICAL_KEYS
from plait.context.places import place_of_config, property_file
from plait.diagnostics import Place
from plait.files.yaml import YamlFile
from plait.manifest.nodes import Node
from plait.parse.configs.keys import PROJECT_SECTIONS, is_merged
from plait.project.load import LoadedProject
from plait.project.package import Package
from plait.templating.macros import Macro
from plait.templating.source import Source

_UNSET = "not set, so the call's default applies"


class Setting(Struct):
    name: str
    value: Any
    source: str  # A file and line, or words such as "--vars".
    others: list[str] = []  # Weaker places that set it too.
    is_merged: bool = False  # Whether their values are part of this one.


def var_settings(context: Context, node: Node) -> list[Setting]:
    """Those that were read while the node was parsed or rendered."""
    project = context.session.project
    read = {tuple(each.split(":", 2)[1:]) for each in context.seen if each.startswith("var:")}
    settings = {}
    for package, name in sorted(read | {(node.package_name, name) for name in node.vars}):
        found = [(value, str(place or "--vars")) for value, place in project.var_settings(package, name)]
        value, source = found[0] if found else (None, _UNSET)
        settings[name, source] = Setting(name, value, source, [other for _, other in found[1:]])
    return list(settings.values())


def environment_settings(context: Context) -> list[Setting]:
    """Without their values, which may be private."""
    settings = []
    for name in sorted(each.removeprefix("env:") for each in context.seen if each.startswith("env:")):
        is_set = name in context.session.project.environment
        source = "the environment" if name in os.environ else ".env" if is_set else _UNSET
        settings.append(Setting(name, None, source))
    return settings


def config_settings(context: Context, node: Node, called: list[Macro]) -> list[Setting]:
    """The keys that something sets, and always the materialization."""
    project = context.session.project
    places: dict[str, list[str]] = {}
    layers = [
        _in_tree(project.packages[node.package_name], node),
        _in_properties(project, node),
        ((key, _in_call(project, node, key, called)) for call in context.config_calls for key in call),
        _in_tree(project.root, node) if node.package_name != project.root.name else (),
    ]
    for layer in layers:
        for key, place in layer:
            places.setdefault(CANONICAL_KEYS.get(key, key), []).insert(0, str(place))
    places.setdefault("materialized", ["the default"])
    return [
        Setting(key, node.config[key], found[0], list(dict.fromkeys(found))[1:], is_merged(key))
        for key, found in sorted(places.items())
        if key in node.config
    ]


def _in_tree(package: Package, node: Node) -> Iterator[tuple[str, Place]]:
    section = next((each for each in PROJECT_SECTIONS.get(node.resource_type, ()) if each in package.settings), "")
    tree, keys = package.settings.get(section), [section]
    for folder in (*node.fqn, ""):
        if not isinstance(tree, dict):
            return
        for key, value in tree.items():
            if str(key).startswith("+") or not isinstance(value, dict):
                yield str(key).removeprefix("+").strip(), package.file.place(*keys, key)
        tree = tree.get(folder)
        keys.append(folder)


def _in_properties(project: LoadedProject, node: Node) -> Iterator[tuple[str, Place]]:
    path = property_file(project, node) or (node.file if node.is_in_yaml else None)
    if path is None:
        return
    file = YamlFile.read(os.path.join(project.root_dir, path), path)
    entry, keys = file.data, list(node.yaml_keys)
    for key in keys:
        entry = entry[key]
    if isinstance(entry, dict) and len(entry) == 1 and node.generic_test:
        [(name, entry)] = entry.items()
        keys.append(name)
    if not isinstance(entry, dict):
        return
    versions = [
        (at, each) for at, each in enumerate(entry.get("versions") or ()) if str(each.get("v")) == str(node.version)
    ]
    for where, described in [(keys, entry), *(([*keys, "versions", at], each) for at, each in versions)]:
        yield from ((key, file.place(*where, key)) for key in ("meta", "docs", "access") if key in described)
        yield from ((key, file.place(*where, "config", key)) for key in described.get("config") or ())


def _in_call(project: LoadedProject, node: Node, key: str, called: list[Macro]) -> Place:
    """In the node's own text, or in a macro that calls `config` for it."""
    spelling = "[-_]".join(map(re.escape, key.split("-")))
    pattern = re.compile(rf"""(?<!\w){spelling}(?=['"]?\s*[=:,])""")
    sources = [
        Source(node.raw_code, node.file, node.line),
        *(macro.tag.source for macro in called if not macro.is_builtin),
    ]
    for source in sources:
        found = pattern.search(source.text, max(0, source.text.find("config")))
        if found and "config" in source.text and (place := source.place(found.start())):
            return place
    return place_of_config(project, node, key)

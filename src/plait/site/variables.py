"""Each var's value, where it is set, and who reads it. Readers are found in the text, so every branch counts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from plait.context.session import Session
from plait.files.nested import strings_in
from plait.files.text import text_if_readable
from plait.graph.dag import reach, reverse
from plait.manifest.nodes import Node
from plait.parse.reading import project_files
from plait.project.package import PROJECT_FILE
from plait.site.macros import MacroPages
from plait.site.records import Record
from plait.workbench.jinja_names import names_in_code, tags
from plait.workbench.yaml_names import Scalar, scalars

_SECTIONS = {"analyses": "analysis", "saved_queries": "saved_query"}


def variables(session: Session, numbers: Mapping[str, int], macros: MacroPages) -> list[Record]:
    """An empty name stands for all those that templates put together."""
    manifest, project = session.manifest, session.project
    settings: dict[str, dict[str, Record]] = defaultdict(dict)
    for package in project.packages:
        for name in project.vars_for(package):
            value, set_at = next(project.var_settings(package, name))
            if not (name in project.packages and isinstance(value, dict)):
                place = str(set_at or "--vars")
                settings[str(name)].setdefault(place, {"value": _plain(value), "place": place, "scope": package})

    readers: dict[str, set[str]] = defaultdict(set)  # The unique ids of nodes and macros.
    for node in manifest.with_disabled():
        if node.unique_id in numbers or not node.is_in_yaml:  # The line stands for any other.
            written = [node.raw_code, node.unrendered_config, node.hook_texts()]
            for name in {*node.vars, *_named_in(strings_in(written))}:
                readers[name].add(node.unique_id)
    for key, macro in manifest.macros.items():
        for name in _named_in([macro.macro_sql]) if macro.file else ():
            readers[name].add(key)
    places: dict[str, dict[str, None]] = defaultdict(dict)
    entries = _entries(manifest.nodes[key] for key in numbers)
    for name, path, line, scalar in _named_in_yaml(session):
        places[name][f"{path}:{line}"] = None
        if not path.endswith(PROJECT_FILE):  # What that file sets is in each node's config.
            readers[name].update(_described_by(scalar, entries))

    macro_ids = list(macros.numbers)
    callers = reverse({caller: [macro_ids[at] for at in called] for caller, called in macros.called_by.items()})

    def record(name: str) -> Record:
        direct = readers[name]
        return {
            "name": name,
            "settings": list(settings[name].values()),
            "nodes": sorted(numbers[key] for key in direct | reach(callers, direct) if key in numbers),
            "macros": sorted(macros.numbers[key] for key in direct if key in macros.numbers),
            "places": list(places[name]),
            "unlisted": sum(key not in numbers and key not in macros.numbers for key in direct),
        }

    return [record(name) for name in sorted({*settings, *readers, *places})]


def _named_in(templates: Iterable[str]) -> set[str]:
    code = (text[start:end] for text in templates if "var" in text for start, end in tags(text))
    return {name for each in code if "var" in each for name in _named_in_code(each)}


@lru_cache(maxsize=4096)
def _named_in_code(code: str) -> frozenset[str]:
    return frozenset(name.text for name in names_in_code(code, 0, len(code)) if name.kind == "var")


def _named_in_yaml(session: Session) -> Iterator[tuple[str, str, int, Scalar]]:
    """Each with its file and line. Only values are rendered, so a comment does not count."""
    project = session.project
    paths = [file.shown for file in project_files(project).get("properties", ())]
    paths += [package.prefix + PROJECT_FILE for package in project.packages.values()]
    for path in dict.fromkeys([*paths, "vars.yml", "selectors.yml", "packages.yml", "dependencies.yml"]):
        text = text_if_readable(project.root_dir, path)
        for scalar in scalars(text) if "var" in text else ():
            value = scalar.value
            names = _named_in([value])
            # A test's argument may be a call without braces, and a macro test's `call` is one.
            if "{{" not in value and (value.lstrip().startswith("var(") or scalar.keys[::2] == ("macro_tests", "call")):
                names |= _named_in_code(value)
            yield from ((name, path, text.count("\n", 0, scalar.start) + 1, scalar) for name in names)


def _entries(nodes: Iterable[Node]) -> dict[tuple[object, ...], list[str]]:
    """Unique ids by type and name. A source's name stands for all its tables."""
    found: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for node in nodes:
        is_source = node.resource_type == "source"
        for names in [(node.source_name,), (node.source_name, node.name)] if is_source else [(node.name,)]:
            found[node.resource_type, *names].append(node.unique_id)
    return found


def _described_by(scalar: Scalar, entries: Mapping[tuple[object, ...], list[str]]) -> list[str]:
    match scalar.keys:
        case ("sources", source, "tables", table, *_):
            return entries.get(("source", source, table), [])
        case (str(section), name, *_):
            return entries.get((_SECTIONS.get(section, section.removesuffix("s")), name), [])
    return []


def _plain(value: Any) -> Any:
    """JSON has only text for keys, and JavaScript rounds a long integer."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value

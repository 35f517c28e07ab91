"""What a name in a file stands for, where that is defined, and where else it is named."""

import os
from collections.abc import Iterator

from plait.context.names.table import find_doc
from plait.context.places import place_of
from plait.diagnostics import Place, PlaitError
from plait.editor.snapshot import Snapshot, is_settings
from plait.files.changes import Span
from plait.files.paths import is_yaml
from plait.manifest.nodes import DocBlock, Node, Ref
from plait.templating.macros import Macro
from plait.workbench.jinja_names import Name, names_in_code, names_in_template
from plait.workbench.yaml_names import names_in_yaml, scalars

Symbol = Node | Macro | DocBlock | tuple[str, str]  # The pair is ("var", name) or ("source", name).


def names_in(path: str, text: str) -> list[Name]:
    if path.endswith(".py"):
        return [name for name in names_in_code(text, 0, len(text)) if name.kind != "macro"]
    if not is_yaml(path):
        return list(names_in_template(text))
    # A macro test's `call` is an expression with no braces.
    calls = [each for each in scalars(text) if each.keys[::2] == ("macro_tests", "call") and "{{" not in each.value]
    in_calls = [name for call in calls for name in names_in_code(text, call.start, call.end)]
    return list(dict.fromkeys([*names_in_yaml(text, is_settings=is_settings(path)), *in_calls]))


def name_at(path: str, text: str, offset: int) -> Name | None:
    return next((name for name in names_in(path, text) if name.text and name.start <= offset <= name.end), None)


def resolve(snapshot: Snapshot, path: str, name: Name) -> Symbol | None:
    session, package = snapshot.session, snapshot.package_of(path)
    match name.kind:
        case "ref":
            return session.lookup.ref(Ref(name.text, name.owner or None, name.version), package)
        case "table":
            return session.lookup.find("source", f"{name.owner}.{name.text}", package)
        case "doc":
            return find_doc(session, package, *filter(None, [name.owner]), name.text)
        case "var" | "source":
            return name.kind, name.text
        case "dispatch":
            try:
                return session.registry.dispatch(name.text, name.owner or None, package, set())
            except PlaitError:
                return None
    macro = f"test_{name.text}" if name.kind == "test" else name.text
    if name.owner:
        return (session.registry.namespace(name.owner) or {}).get(macro)
    return session.registry.find(macro, package, set())


def implementation(snapshot: Snapshot, macro: Macro) -> Macro:
    """For a macro that dispatches its own name, the one that wins on this target."""
    registry = snapshot.session.registry
    if hasattr(macro, "default"):
        return registry.dispatch(macro.name, macro.package, registry.root, set())
    found = (name := own_dispatch(macro)) and resolve(snapshot, "", name)
    return found if isinstance(found, Macro) else macro


def own_dispatch(macro: Macro) -> Name | None:
    """Where a macro dispatches its own name."""
    names = names_in_template(macro.definition.macro_sql)
    return next((name for name in names if name.kind == "dispatch" and name.text == macro.name), None)


def definitions(snapshot: Snapshot, symbol: Symbol) -> list[Span]:
    """The one that counts comes first."""
    project = snapshot.session.project
    if isinstance(symbol, Node):
        place = place_of(project, symbol, "name") if symbol.is_in_yaml else Place(symbol.file, symbol.line)
        return [snapshot.span_of(place)]
    if isinstance(symbol, Macro):
        macros = dict.fromkeys([implementation(snapshot, symbol), symbol])
        return [span for each in macros for span in _defined_in(snapshot, each.definition.file, each)]
    if isinstance(symbol, DocBlock):
        return _defined_in(snapshot, project.packages[symbol.package_name].prefix + symbol.original_file_path, symbol)
    if symbol[0] == "var":
        places = [place for each in project.packages for _, place in project.var_settings(each, symbol[1]) if place]
        return list(dict.fromkeys(map(snapshot.span_of, places)))
    return [Span(path, name.start, name.end) for path, name in mentions(snapshot, symbol) if name.defines]


def _defined_in(snapshot: Snapshot, path: str, symbol: Symbol) -> list[Span]:
    names = [name for name in names_in(path, snapshot.text(path)) if name.defines] if path else []
    return [Span(path, name.start, name.end) for name in names if _same(resolve(snapshot, path, name), symbol)]


def mentions(snapshot: Snapshot, symbol: Symbol) -> Iterator[tuple[str, Name]]:
    """Each with its file. Definitions are among them."""
    word = symbol[1] if isinstance(symbol, tuple) else symbol.name
    if isinstance(symbol, Macro):
        word = word.rpartition("__")[2].removeprefix("test_")
    for path, name in names_like(snapshot, word):
        found = resolve(snapshot, path, name) if word in name.text else None
        is_dispatcher = isinstance(found, Macro) and not name.defines and implementation(snapshot, found) is symbol
        if is_dispatcher or _same(found, symbol):
            yield path, name


def names_like(snapshot: Snapshot, word: str) -> Iterator[tuple[str, Name]]:
    """All the names of each file that holds this word."""
    for path in snapshot.paths:
        if os.path.splitext(path)[1] != ".csv" and word in (text := snapshot.text(path)):
            yield from ((path, name) for name in names_in(path, text))


def _same(one: Symbol | None, other: Symbol) -> bool:
    return one == other if isinstance(other, tuple) else one is other

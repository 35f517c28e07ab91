"""What may be written at the cursor, and the signature of the macro whose call it is in.

The text is the editor's, and may be newer than the snapshot: waiting for a parse would show in the typing.
"""

import re
from typing import Literal

from msgspec import Struct

from plait.editor import columns, symbols
from plait.editor.snapshot import Snapshot, is_settings, start_of
from plait.files.paths import is_yaml
from plait.manifest.nodes import REFERABLE
from plait.parse.configs.keys import known_keys
from plait.templating.macros import Macro
from plait.workbench.catalog import macro_info
from plait.workbench.jinja_names import Call, Name, calls, tag_at

Kind = Literal["model", "source", "macro", "var", "doc", "config", "column", "table", "package"]
MOST_SUGGESTIONS = 300
_DOTTED = re.compile(r"""(?:(\w+)["`]?\.)?["`]?(\w*)$""")
_OPEN_CALL = re.compile(r"(?<![\w.])(?:ref|source)\([^()\n]*$")
_KEY = re.compile(r"""([ -]*)([\w.]+):\s*['"]?(\w*)""")
_NAMING = re.compile(r"\{%[-+]?\s*(?:(?:set|for)\s+(\w+(?:\s*,\s*\w+)*)|(?:macro|test)\s+\w+\(([^%]*))")
_NOT_CALLED = re.compile(r"__|^(?:plait|materialization)_")  # Dispatch or the engine chooses these.


class Suggestion(Struct, frozen=True):
    text: str
    kind: Kind
    detail: str = ""


class Signature(Struct):
    label: str
    parameters: list[str]
    active: int | None
    description: str


def complete(snapshot: Snapshot, path: str, text: str, offset: int) -> tuple[list[Suggestion], bool]:
    """With whether the list is cut short, so that the editor must ask again as more is typed."""
    found = _suggestions(snapshot, path, text, offset)
    if len(found) <= MOST_SUGGESTIONS:
        return found, False
    typed = re.split(r"\W", text[max(0, offset - 200) : offset])[-1].lower()
    near = sorted(
        (each for each in found if typed in each.text.lower()), key=lambda each: each.text.lower().find(typed)
    )
    return near[:MOST_SUGGESTIONS], True


def _suggestions(snapshot: Snapshot, path: str, text: str, offset: int) -> list[Suggestion]:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    owner, typed = _DOTTED.search(line).groups()  # type: ignore[union-attr]
    if tag := tag_at(text, offset):
        call = _call_at(text, tag[0], offset)
        if call and _is_in_string(call) and isinstance(_called(snapshot, path, call), Macro):
            return _in_sql(snapshot, path, text[: tag[0]], text[tag[1] :], None)  # A macro takes a column by its name.
        own = [] if owner or (call and _is_in_string(call)) else _locals(text[: tag[0]])
        return own + _in_code(snapshot, path, call, owner)
    if not is_yaml(path):
        return _in_sql(snapshot, path, text[: offset - len(typed)], re.sub(r"^\w+", "", text[offset:]), owner)
    if bare := _OPEN_CALL.search(line):
        return _in_code(snapshot, path, _call_at(text, offset - len(bare[0]), offset), owner)
    if is_settings(path):
        return _config_keys(snapshot) if line.removesuffix(typed).strip() == "+" else []
    return _in_properties(snapshot, path, _keys_above(text, offset), _DOTTED.sub("", line).split(), owner)


def _in_properties(
    snapshot: Snapshot, path: str, keys: list[str], lead: list[str], owner: str | None
) -> list[Suggestion]:
    """`lead` is the words before the one that is being typed."""
    registry = snapshot.session.registry
    match keys, lead:
        case [*_, "config"], []:
            return _config_keys(snapshot)
        case [*_, "tests" | "data_tests"], ["-"]:
            macros = (
                registry.namespace(owner) if owner else registry.builtins | registry.packages.get(registry.root, {})
            )
            return [
                Suggestion(name.removeprefix("test_"), "macro") for name in macros or () if name.startswith("test_")
            ]
        case [*entry, "columns"], ["-", "name:"] if node := columns.described(snapshot, path, entry):
            return [Suggestion(name, "column") for name in snapshot.analyzer.table(node.unique_id).names]
    return []


def _locals(before: str) -> list[Suggestion]:
    """What `set`, `for` and the enclosing macro's parameters have named so far."""
    found = _NAMING.findall(re.split(r"\bend(?:macro|test)\b", before)[-1])
    names = [name for each in found for name in re.findall(r"(?:^|,)\s*([^\W\d]\w*)", "".join(each))]
    return [Suggestion(name, "var") for name in dict.fromkeys(names)]


def _is_in_string(call: Call) -> bool:
    return any(word[0].startswith(("'", '"')) for word in call.arguments[-1][-1:])


def _called(snapshot: Snapshot, path: str, call: Call) -> symbols.Symbol | None:
    return symbols.resolve(snapshot, path, Name("macro", call.name[0], 0, 0, call.owner))


def _call_at(text: str, start: int, offset: int) -> Call | None:
    """The innermost call that is open at the cursor, read only as far as that."""
    return next((call for call in reversed(calls(text, start, offset)) if call.closing == offset), None)


def _in_code(snapshot: Snapshot, path: str, call: Call | None, owner: str | None) -> list[Suggestion]:
    session, package = snapshot.session, snapshot.package_of(path)
    argument = call.arguments[-1] if call else []
    if call and _is_in_string(call):
        first = call.arguments[0][0][0].strip("'\"") if len(call.arguments) > 1 and call.arguments[0] else None
        return _names(snapshot, package, call.name[0], first) if len(argument) == 1 else []
    if call and call.name[0] == "config" and len(argument) < 2:
        return _config_keys(snapshot)
    registry = session.registry
    if owner:
        macros = registry.namespace(owner) or {}
        return [Suggestion(name, "macro") for name in macros if not _NOT_CALLED.search(name)]
    own = {**registry.packages.get(registry.root, {}), **registry.packages.get(package, {})}
    called = _called(snapshot, path, call) if call else None
    parameters = called.parameters if isinstance(called, Macro) and len(argument) < 2 else []
    return [
        *(Suggestion(f"{name}=", "var", "parameter") for name in parameters),
        *(Suggestion(name, "macro", own[name].definition.file) for name in own if not _NOT_CALLED.search(name)),
        *(Suggestion(name, "package") for name in (*registry.packages, *registry.libraries, "dbt")),
        *(Suggestion(name, "macro") for name in (*registry.context_names, "is_incremental", "run_query")),
    ]


def _names(snapshot: Snapshot, package: str, function: str, first: str | None) -> list[Suggestion]:
    """For a string argument. `first` is the argument before it."""
    session = snapshot.session
    if function == "ref":
        files = {
            node.name: node.file for node in session.manifest.of_type(*REFERABLE) if first in (None, node.package_name)
        }
        return [Suggestion(name, "model", file) for name, file in files.items()]
    if function == "source":
        sources = [node for node in session.manifest.of_type("source") if first in (None, node.source_name)]
        names = [node.name if first else node.source_name for node in sources]
        return [Suggestion(name, "source") for name in dict.fromkeys(names)]
    if function == "var" and first is None:
        names = [name for name in session.project.vars_for(package) if name not in session.project.packages]
        return [Suggestion(str(name), "var") for name in names]
    return [Suggestion(name, "doc") for name in session.docs] if function == "doc" else []


def _config_keys(snapshot: Snapshot) -> list[Suggestion]:
    return [Suggestion(key.replace("-", "_"), "config") for key in sorted(known_keys(snapshot.session.dialect))]


def _keys_above(text: str, offset: int) -> list[str]:
    """By indentation, since half-written YAML does not parse. An entry of a list goes by its `name`."""
    *above, line = text[:offset].split("\n")
    depth, keys, is_named = len(line) - len(line.lstrip(" -")), list[str](), True
    for found in filter(None, map(_KEY.match, reversed(above))):
        if len(found[1]) < depth:
            keys.append(found[2])
            depth, is_named = len(found[1]), False
        if "-" in found[1] and len(found[1]) == depth and not is_named:
            keys, is_named = keys + [found[3]] * (found[2] == "name"), True
    return keys[::-1]


def _in_sql(snapshot: Snapshot, path: str, before: str, after: str, owner: str | None) -> list[Suggestion]:
    found = snapshot.template_at(path, len(before))
    if found is None:
        return []
    node = found[0]
    if re.search(r"(?i)\b(?:from|join)\s+$", before[-200:]):
        return [Suggestion(name, "table") for name in columns.ctes(snapshot, before)]
    if node.resource_type == "snapshot":  # Its file holds the block's own tags too.
        before, after = before[start_of(node, before) :], re.split(r"\{%-?\s*endsnapshot", after)[0]
    if scope := columns.scope_at(snapshot, node, before, after):
        sources = [source for each in scope.chain() for source in each.sources]
        named = [source for source in sources if owner and source.name == scope.rules.key(owner)]
        tables = [
            (source.name or source.rows.label, [each.name for each in source.rows.columns])
            for source in named or sources
        ]
    else:
        text = before + after
        parents = columns.named_nodes(snapshot, path, text)
        alias = re.compile(rf"(?i)[^}}]*\}}\}}\s*(?:as\s+)?{owner}\b")
        keys = [key for key, end in parents.items() if owner and alias.match(text, end)] or list(parents)
        tables = [
            (table.label, list(table.names)) for table in map(snapshot.analyzer.table, keys or node.depends_on.nodes)
        ]
    return list({name: Suggestion(name, "column", label) for label, names in tables for name in names if name}.values())


def signature(snapshot: Snapshot, path: str, text: str, offset: int) -> Signature | None:
    tag = tag_at(text, offset)
    for call in reversed(calls(text, tag[0], offset)) if tag else ():
        macro = _called(snapshot, path, call)
        if call.closing == offset and isinstance(macro, Macro):
            info, names, last = macro_info(snapshot.session, macro), macro.parameters, call.arguments[-1]
            keyword = last[0][0] if len(last) > 1 and last[1][0] == "=" else None
            position = len(call.arguments) - 1 if keyword is None else [*names, keyword].index(keyword)
            return Signature(info.signature, names, position if position < len(names) else None, info.description)
    return None

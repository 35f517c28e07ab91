"""Rename a model, a macro, a var or a column everywhere, or refuse."""

import os
import re
from collections.abc import Callable, Iterator

from plait.api.folder import ProjectFolder
from plait.diagnostics import Place, did_you_mean, error
from plait.editor import columns, symbols
from plait.editor.column_renaming import rename_column
from plait.editor.equivalence import counterparts, refusal, require_no_new, require_same_sql, respelling
from plait.editor.snapshot import Snapshot
from plait.editor.workspace import Workspace, findings
from plait.files.changes import Change, Span
from plait.files.paths import is_yaml
from plait.manifest.nodes import Node
from plait.project.package import PROJECT_FILE
from plait.templating.macros import Macro
from plait.workbench.jinja_names import Kind, strings, tags
from plait.workbench.yaml_names import scalars

KINDS = ("model", "column", "macro", "var")
_NAME = re.compile(r"[^\W\d]\w*")
_CHOSEN_BY_CONFIG = re.compile(r"get_incremental_\w+_sql|snapshot_\w+_strategy|materialization_\w+")


def rename(project: ProjectFolder, old: str, new: str, *, kind: str | None = None) -> Change:
    """The edits that rename a model, a `model.column`, a macro or a var. Its `save(project.path)` makes them.

    >>> rename(Project("examples/shop"), "orders.total", "gross").files
    """
    workspace = Workspace(project.path, project.options)
    with workspace.working():
        snapshot = workspace.current()
        session, (model, _, column) = snapshot.session, old.partition(".")
        root = session.project.root.name
        node, macros = session.lookup.find("ref", model, root), session.registry.packages.get(root, {})
        known: dict[str, symbols.Symbol | None] = {
            "column" if column else "model": node,
            "macro": macros.get(old),
            "var": ("var", old) if any(symbols.mentions(snapshot, ("var", old))) else None,
        }
        found = {name: symbol for name, symbol in known.items() if symbol and kind in (None, name)}
        if not found:
            names = [*session.lookup.names("ref"), *macros, *session.project.vars_for(root)]
            message = f"There is no {kind or 'model, macro or var'} called `{model}`."
            raise error("unknown-node", message, hint=did_you_mean(model, names))
        if len(found) > 1:
            raise error("bad-option", f"`{old}` is both a {' and a '.join(found)}.", hint="Choose one with --kind.")
        _check_start(snapshot, new)
        if node and "column" in found:
            return rename_column(workspace, node, column, new)
        return _rename_symbol(workspace, next(iter(found.values())), new)


def renamed_span(snapshot: Snapshot, path: str, offset: int) -> Span | None:
    """The name at the cursor, if it is of a kind that can be renamed."""
    text = snapshot.text(path)
    if name := symbols.name_at(path, text, offset):
        return None if name.kind in ("source", "table", "doc") else Span(path, name.start, name.end)
    word = columns.word_at(text, offset)
    return Span(path, *word.span()) if word and _column_at(snapshot, path, offset) else None


def rename_at(workspace: Workspace, path: str, offset: int, new: str) -> Change:
    snapshot = workspace.current()
    _check_start(snapshot, new)
    name = symbols.name_at(path, snapshot.text(path), offset)
    if name and (symbol := symbols.resolve(snapshot, path, name)):
        return _rename_symbol(workspace, symbol, new)
    if column := _column_at(snapshot, path, offset):
        return rename_column(workspace, *column, new)
    raise refusal("there is no model, column, macro or var here.")


def _column_at(snapshot: Snapshot, path: str, offset: int) -> tuple[Node, str] | None:
    """A model and its column. One that is read from a source is renamed where this model hands it on."""
    found = columns.column_at(snapshot, path, offset)
    if found is None:
        return None
    node, value, stored = found
    owner = snapshot.nodes.get(stored[0]) if stored else None
    return owner if owner and owner.resource_type == "model" else node, value.name


def _check_start(snapshot: Snapshot, new: str) -> None:
    if not _NAME.fullmatch(new):
        raise refusal(f"`{new}` is not a name.", hint="Use letters, digits and `_`, and no digit first.")
    for problem in snapshot.problems:
        if problem.severity == "error":
            raise refusal(f"the project must parse first. {problem.message}", problem.place)


def _rename_symbol(workspace: Workspace, symbol: symbols.Symbol, new: str) -> Change:
    before = workspace.current()
    kind: Kind
    if isinstance(symbol, Node) and symbol.resource_type == "model":
        kind, old, change = "ref", symbol.name, _rename_model(before, symbol, new)
    elif isinstance(symbol, Macro):
        kind, (old, change) = "dispatch", _rename_macro(before, symbol, new)
    elif isinstance(symbol, tuple) and symbol[0] == "var":
        if any(symbols.mentions(before, ("var", new))):
            raise refusal(f"there is a var called `{new}` already.")
        kind, old, change = "var", symbol[1], _replacing(before, symbol, lambda written: new)
        change.notes.append(f"Rename `{old}` too in any job that passes it with --vars.")
    else:
        raise refusal("only a model, a column, a macro or a var can be renamed.")
    after = workspace.after(change)
    pairs = counterparts(before, after, change.moves)
    renamed = [(each.alias, other.alias) for each, other in pairs if each is symbol]
    require_same_sql(before, after, pairs, respelling(*renamed[0]) if renamed else list)
    if isinstance(symbol, Node):
        # A query may qualify its columns with the table's own name.
        readers = [pair for pair in pairs if symbol.unique_id in pair[0].depends_on.nodes]
        require_no_new(findings(before, (pair[0] for pair in readers)), findings(after, (pair[1] for pair in readers)))
    change.notes += _not_followed(after, old, kind)
    return change


def _replacing(snapshot: Snapshot, symbol: symbols.Symbol, spell: Callable[[str], str]) -> Change:
    change = Change()
    for path, name in symbols.mentions(snapshot, symbol):
        if not snapshot.is_own(path):
            place = Place.at(path, snapshot.text(path), name.start, len(name.text))
            raise refusal(f"an installed package names `{name.text}`, and `deps` would undo an edit there.", place)
        change.edits[Span(path, name.start, name.end)] = spell(name.text)
    return change


def _rename_model(snapshot: Snapshot, model: Node, new: str) -> Change:
    if model.version is not None or not snapshot.is_own(model.file):
        raise refusal(f"`{model.name}` has versions or is a package's, so others rely on its name.", Place(model.file))
    folder, name = os.path.split(model.file)
    path = os.path.join(folder, new + name.removeprefix(model.name))
    if snapshot.session.lookup.find("ref", new, model.package_name) or snapshot.text(path):
        raise refusal(f"there is a `{new}` already.")
    if not model.config["alias"] and not model.is_ephemeral:
        _require_no_reader_by_name(snapshot, model)
    change = _replacing(snapshot, model, lambda written: new)
    change.moves[model.file] = path
    for scalar in scalars(snapshot.text(PROJECT_FILE)):
        if scalar.is_key and (*scalar.keys, scalar.value) == ("models", *model.fqn):
            change.edits[Span(PROJECT_FILE, scalar.start, scalar.end)] = new
    if model.relation_name and not model.config["alias"]:
        history = ", without its rows" if model.materialized == "incremental" else ""
        change.notes.append(f"The next build makes a new relation{history}, and leaves {model.relation_name} as it is.")
    return change


def _require_no_reader_by_name(snapshot: Snapshot, model: Node) -> None:
    """Whatever names the table without a `ref` would go on reading the old one."""
    hooks, tables = snapshot.analyzer.hooks, snapshot.analyzer.tables
    as_table = re.compile(
        rf"""(?i)(?:\.|\b(?:from|join|on|table|into|update)\s+)["`]?{re.escape(model.alias)}(?![\w(.])"""
    )
    for node in snapshot.nodes.values():
        if node.resource_type == "source" and tables.builder_of(snapshot.session.relation_of(node)) is model:
            raise refusal(f"the source `{node.name}` would go on reading the old table.", Place(node.file, node.line))
        if any(map(as_table.search, hooks.texts_of(node))):
            hint = "Write `ref` or `this` there, and try again."
            raise refusal(f"a hook of `{node.name}` would go on using the old table.", Place(node.file), hint)
        may_name_it = node.language == "sql" and model.alias.lower() in node.raw_code.lower()
        for found in findings(snapshot, [node]) if may_name_it and node is not model else ():
            if found.code == "hard-coded-table" and f"ref({model.name!r})" in found.hint:
                raise refusal(f"this would go on reading the old table. {found.message}", found.place, found.hint)


def _rename_macro(snapshot: Snapshot, macro: Macro, new: str) -> tuple[str, Change]:
    """With the implementations that it dispatches to. A generic test goes by its name without `test_`."""
    registry = snapshot.session.registry
    own = registry.packages.get(registry.root, {})
    if macro.package != registry.root or macro.replaces_builtin:
        raise refusal(f"`{macro.name}` is built in, replaces a built-in, or is a package's.", macro.place)
    if _CHOSEN_BY_CONFIG.fullmatch(macro.name):
        raise refusal(f"a model's config chooses `{macro.name}` by its name.", macro.place)
    dispatcher = own.get(macro.name.partition("__")[2])
    macro = dispatcher if dispatcher and symbols.own_dispatch(dispatcher) else macro
    is_test = macro.name.startswith("test_") and macro.tag.keyword != "macro"
    old, new = (name.removeprefix("test_") if is_test else name for name in (macro.name, new))
    taken = f"test_{new}" if is_test else new
    if registry.find(taken, registry.root, set()) or taken in registry.context_names or taken in registry.packages:
        raise refusal(f"`{taken}` is the name of something else.")
    change = Change()
    for name, each in own.items():
        if each is macro or (name.partition("__")[2] == macro.name and symbols.own_dispatch(macro)):
            change.edits |= _replacing(snapshot, each, lambda written: written.removesuffix(old) + new).edits
    return old, change


def _not_followed(after: Snapshot, old: str, kind: Kind) -> Iterator[str]:
    """The SQL is unchanged on this target, but another target, other vars or a query may take another branch."""
    for path in filter(after.is_own, after.paths):
        text = "" if path.endswith((".csv", ".md")) else after.text(path)
        texts = [string.span() for tag in tags(text) for string in strings(text, *tag)] if old in text else []
        if old in text and is_yaml(path):
            texts += [(each.start, each.end) for each in scalars(text) if each.keys[:1] == ("selectors",)]
        for word in [word for span in texts for word in columns.spelt(old, text, *span)]:
            yield f"{Place.at(path, text, word.start())} still says `{word[0]}`, which may mean something else there."
        for name in symbols.names_in(path, text) if f"{kind}(" in text else ():
            if name.kind == kind and not name.text:
                yield f"{Place.at(path, text, name.start)} computes the name that it gives to `{kind}`."

"""Turn an expression into a macro, or a list of values into a var, at every place that writes it out."""

import os
import re
from collections.abc import Callable

from sqlglot import exp

from plait.diagnostics import Place
from plait.diagnostics.text import unused_name
from plait.editor import columns, symbols
from plait.editor.equivalence import counterparts, refusal, require_same_sql
from plait.editor.snapshot import Snapshot
from plait.editor.workspace import Workspace
from plait.files.changes import Change, Span
from plait.files.paths import is_yaml
from plait.generate.yaml_splicing import Splicer
from plait.project.package import PROJECT_FILE
from plait.templating.syntax.scanner import has_jinja
from plait.workbench.jinja_names import without_jinja

_VALUE = r"'[^'\\\n]*'|-?(?:0|[1-9]\d*)"
_LIST = re.compile(rf"(?i)(?<!\w)(\w*+)\W{{0,80}}?(?:\bnot\s+)?\bin\s*(\(\s*(?:{_VALUE})(?:\s*,\s*(?:{_VALUE}))+\s*\))")
_COLUMN = r"""(?:\w+|"\w+")(?:\.(?:\w+|"\w+"))*"""


def list_at(text: str, offset: int) -> re.Match[str] | None:
    """The word before `in`, and the list."""
    found = _LIST.finditer(without_jinja(text))
    return next(
        (
            each
            for each in found
            if each.start(2) <= offset <= each.end(2) and not has_jinja(text[slice(*each.span(2))])
        ),
        None,
    )


def columns_in(snapshot: Snapshot, text: str) -> list[tuple[int, int, str]] | None:
    """Where each column of an expression stands, and its name. None if the text is no expression worth a macro."""
    tree = None if has_jinja(text) else snapshot.analyzer.cache.reader.tree(text)
    if not isinstance(tree, exp.Func | exp.Binary | exp.Window | exp.Predicate | exp.Paren):
        return None
    found = [([part.meta for part in column.parts], column.name) for column in tree.find_all(exp.Column)]
    return sorted((parts[0]["start"], parts[-1]["end"] + 1, name) for parts, name in found if "start" in parts[0])


def extract_macro(workspace: Workspace, selected: Span) -> Change:
    """Its columns become arguments, so it also replaces the same expression on other columns."""
    snapshot = workspace.current()
    session, whole = snapshot.session, snapshot.text(selected.path)
    text = whole[selected.start : selected.end].strip()
    found = columns_in(snapshot, text)
    if found is None:
        raise refusal("the selection is not one SQL expression without Jinja.")
    parameters: dict[str, str] = {}
    body, pattern, done = "", [], 0
    for start, end, column in found:
        written = text[start:end].lower()
        is_new = written not in parameters
        if is_new:
            parameters[written] = unused_name(re.sub(r"\W", "_", column.lower()) + "_column", parameters.values())
        name = parameters[written]
        body += f"{text[done:start]}{{{{ {name} }}}}"
        pattern += [*_literally(snapshot, text[done:start]), f"(?P<{name}>{_COLUMN})" if is_new else f"(?P={name})"]
        done = end
    body += text[done:]
    alias = re.match(r"(?i)\s*as\s+(\w+)", whole[selected.end :])
    name = unused_name(
        alias[1].lower() if alias else "expression",
        {*session.registry.by_name, *session.registry.builtins, *session.registry.context_names},
    )
    change = _everywhere(
        snapshot,
        [*pattern, *_literally(snapshot, text[done:])],
        lambda copy: f"{{{{ {name}({', '.join(repr(each) for each in copy.groupdict().values())}) }}}}",
    )
    path = os.path.join(session.project.root.paths("macro")[0], f"{name}.sql")
    if snapshot.text(path):
        raise refusal(f"{path} exists already.")
    change.created[path] = f"{{% macro {name}({', '.join(parameters.values())}) -%}}\n    {body}\n{{%- endmacro %}}\n"
    return _checked(workspace, change)


def extract_var(workspace: Workspace, path: str, offset: int) -> Change:
    snapshot = workspace.current()
    project, found = snapshot.session.project, list_at(snapshot.text(path), offset)
    if found is None:
        raise refusal("there is no list of values after `in` here.")
    values = [each[1:-1] if each[0] == "'" else int(each) for each in re.findall(_VALUE, found[2])]
    if len(set(map(type, values))) > 1:
        raise refusal("this list mixes text and numbers.")
    stem = f"{found[1].lower()}_values".lstrip("_")
    # A var that is only read, with a default, would take the new value.
    read = {each.text for _, each in symbols.names_like(snapshot, stem) if each.kind == "var"}
    name = unused_name(stem, {*read, *project.vars_for(project.root.name)})
    # Plain Jinja, so that dbt runs it too.
    joined = (
        f"""('{{{{ var("{name}") | join("', '") }}}}')"""
        if isinstance(values[0], str)
        else f"({{{{ var('{name}') | join(', ') }}}})"
    )
    change = _everywhere(snapshot, _literally(snapshot, found[2]), lambda copy: joined)
    file = "vars.yml" if project.vars_file else PROJECT_FILE
    splicer = Splicer(snapshot.text(file))
    if not splicer.add((), {"vars": {name: values}}):
        raise refusal("the vars are shared through a YAML anchor.", Place(file))
    change.edits |= {Span(file, *span): text for span, text in splicer.edits.items()}
    return _checked(workspace, change)


def _literally(snapshot: Snapshot, sql: str) -> list[str]:
    words = [word[0] for word in columns.sql_words(snapshot, sql)]
    return [re.escape(word) if word[0] in "'\"" else f"(?i:{re.escape(word)})" for word in words]


def _everywhere(snapshot: Snapshot, pattern: list[str], replace: Callable[[re.Match[str]], str]) -> Change:
    """At each run of whole tokens that matches, in the project's own templates."""
    change, compiled = Change(), re.compile(r"\s*".join(pattern))
    for path in {node.file for node in snapshot.nodes.values() if node.raw_code and node.language == "sql"}:
        text = snapshot.text(path) if snapshot.is_own(path) and not is_yaml(path) else ""
        if copies := list(compiled.finditer(text)):
            words = columns.sql_words(snapshot, text)
            starts, ends = {word.start() for word in words}, {word.end() for word in words}
            for copy in copies:
                if copy.start() in starts and copy.end() in ends:
                    change.edits[Span(path, *copy.span())] = replace(copy)
    return change


def _checked(workspace: Workspace, change: Change) -> Change:
    before, after = workspace.current(), workspace.after(change)
    edited = set(change.files)
    require_same_sql(before, after, [pair for pair in counterparts(before, after, {}) if pair[0].file in edited])
    return change

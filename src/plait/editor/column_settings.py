"""A renamed column outside queries: in `config()`, properties, semantic models and the fixtures of unit tests."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from plait.diagnostics import Place
from plait.editor import columns, symbols
from plait.editor.equivalence import refusal
from plait.editor.snapshot import Snapshot
from plait.files.changes import Span
from plait.files.paths import is_yaml
from plait.manifest.details import SemanticModel
from plait.manifest.nodes import Node
from plait.parse.reading import project_files
from plait.warehouses.statements import tokens
from plait.workbench.jinja_names import calls, names_in_code, strings, tags
from plait.workbench.yaml_names import Scalar, scalars

Edits = dict[Span, str]
# What stands under these keys is no column, even if it is spelt like one.
_NO_COLUMN = frozenset(
    {"description", "meta", "tags", "values", "to", "docs", "labels", "grants", "group", "access", "severity"}
    | {"alias", "schema", "database", "materialized", "strategy", "incremental_strategy", "batch_size"}
    | {"type", "data_type", "granularity", "format", "file_format", "pre-hook", "post-hook", "pre_hook", "post_hook"}
)
_CONFIG_KEY = re.compile(r"""[(,]\s*(\w+)\s*=|['"]([\w-]+)['"]\s*:""")
_ELEMENTS = ("entities", "dimensions", "measures")


def in_config_calls(snapshot: Snapshot, node: Node, old: str, new: str) -> Edits:
    text, edits = snapshot.text(node.file), Edits()
    for call in [call for tag in tags(text) for call in calls(text, *tag) if call.name[0] == "config"]:
        for string in strings(text, call.opening, call.closing):
            keys = ["".join(key) for key in _CONFIG_KEY.findall(text, call.opening - 1, string.start())]
            is_key = text[string.end() : call.closing].lstrip().startswith(":")
            if not is_key and _NO_COLUMN.isdisjoint(keys[-1:]):
                edits |= {Span(node.file, *word.span()): new for word in columns.spelt(old, text, *string.span())}
    return edits


def config_naming(setting: Any, name: str) -> bool:
    """Whether a node's config, or a part of it, names this column."""
    if isinstance(setting, dict):
        return any(config_naming(value, name) for key, value in setting.items() if key not in _NO_COLUMN)
    if isinstance(setting, list):
        return any(config_naming(value, name) for value in setting)
    return isinstance(setting, str) and any(columns.spelt(name, setting))


def semantic_expressions(node: Node) -> dict[tuple[str, str], str]:
    """The SQL of a semantic model's entities, dimensions and measures, by section and name."""
    details = node.details_as(SemanticModel)
    return {
        (section, element["name"]): str(element.get("expr") or element["name"])
        for section in _ELEMENTS
        for element in getattr(details, section)
    }


class Properties:
    """`holders` are the nodes whose column is renamed."""

    def __init__(self, snapshot: Snapshot, holders: set[str], old: str, new: str) -> None:
        self._snapshot, self._holders, self._old, self._new = snapshot, holders, old, new
        self._fixtures: dict[tuple[str, str], set[bool]] = {}  # By package and name: whether each use is a holder's.

    def edits(self) -> Edits:
        return self._in_yaml_files() | self._in_fixture_files()

    def mentions(self) -> list[Span]:
        return [span for span in self._in_yaml_files() if span.end > span.start]

    def _in_yaml_files(self) -> Edits:
        edits: Edits = {}
        for path in filter(is_yaml, self._snapshot.paths):
            text = self._snapshot.text(path)
            if "fixture" in text or any(columns.spelt(self._old, text)):
                edits |= self._in_yaml(path, text)
        return edits

    def _in_yaml(self, path: str, text: str) -> Edits:
        values = {each.keys: each.value for each in scalars(text) if not each.is_key}
        edits: Edits = {}
        for scalar in scalars(text):
            is_holder = self._is_holder(path, _table_of(scalar, lambda *keys: values.get(keys, "")))
            words = list(columns.spelt(self._old, text, scalar.start, scalar.end))
            match scalar.keys, scalar.is_key:
                case ("unit_tests", *_, "fixture"), False:
                    self._fixtures.setdefault((self._snapshot.package_of(path), scalar.value), set()).add(is_holder)
                case _ if not (is_holder and words):
                    pass
                case ("unit_tests", *part, "rows"), False:
                    is_sql = values.get(("unit_tests", *part, "format"), "").lower() == "sql"
                    edits |= self._replacing(path, words, self._in_fixture(scalar.value, is_sql=is_sql))
                case ("semantic_models", *element, "name"), False:
                    if ("semantic_models", *element, "expr") not in values:
                        edits |= _with_expression(path, text, scalar, self._new)
                case _:
                    edits |= self._replacing(path, words, self._in_sql(scalar.value))
        return edits

    def _in_fixture_files(self) -> Edits:
        edits: Edits = {}
        with self._snapshot.entered():
            files = project_files(self._snapshot.session.project).get("fixture", ())
        for file in files:
            uses, text = self._fixtures.get((file.package.name, file.stem), set()), self._snapshot.text(file.shown)
            words, is_sql = list(columns.spelt(self._old, text)), os.path.splitext(file.shown)[1].lower() == ".sql"
            found = self._replacing(file.shown, words, self._in_fixture(text, is_sql=is_sql)) if True in uses else {}
            if found and False in uses:
                raise refusal("this fixture also stands for a relation that keeps the old name.", Place(file.shown))
            edits |= found
        return edits

    def _replacing(self, path: str, words: list[re.Match[str]], are_names: Iterator[bool]) -> Edits:
        return {Span(path, *word.span()): self._new for word, is_name in zip(words, are_names, strict=False) if is_name}

    def _in_sql(self, sql: str) -> Iterator[bool]:
        """For each place where the old name is spelt, whether it is outside the string literals."""
        literals = [token for token in tokens(sql, self._snapshot.session.dialect) if token[0][0] == "'"]
        for word in columns.spelt(self._old, sql):
            yield "{{" in sql or not any(each.start() < word.start() < each.end() for each in literals)

    def _in_fixture(self, text: str, *, is_sql: bool) -> Iterator[bool]:
        """The same for SQL. Of CSV, only the header names columns."""
        header = text.lstrip().partition("\n")[0]
        return self._in_sql(text) if is_sql else (True for _ in columns.spelt(self._old, header))

    def _is_holder(self, path: str, reference: str) -> bool:
        names = names_in_code(reference, 0, len(reference))
        found = [symbols.resolve(self._snapshot, path, name) for name in names]
        return any(isinstance(each, Node) and each.unique_id in self._holders for each in found)


def _table_of(scalar: Scalar, written: Callable[..., str]) -> str:
    """A `ref` of the model whose columns a key or a value may name. Empty if it names none."""
    match scalar.keys, scalar.is_key:
        case ((*test, "field"), False) | ((*test, "to_columns", _), False) if written(*test, "to"):
            return written(*test, "to")
        case ("models", name, *rest), False if rest != ["name"]:
            settings = rest[2:] if rest[:1] == ["columns"] else rest
            return f"ref('{name}')" if _NO_COLUMN.isdisjoint(settings) else ""
        case ("semantic_models", name, section, _, "name" | "expr"), False if section in _ELEMENTS:
            return written("semantic_models", name, "model")
        case (("unit_tests", test, *part, "rows" | "fixture"), False) | (("unit_tests", test, *part, "rows", _), True):
            given = written("unit_tests", test, *part, "input")
            return given if given not in ("", "this") else f"ref('{written('unit_tests', test, 'model')}')"
    return ""


def _with_expression(path: str, text: str, name: Scalar, column: str) -> Edits:
    """Metrics and their users know an entry by its name, so that stays, and `expr` leads to the column."""
    line = text[text.rfind("\n", 0, name.start) + 1 : name.start]
    end = name.end + (text[name.end : name.end + 1] in ("'", '"'))
    if text[end:].lstrip().startswith((",", "}")):
        return {Span(path, end, end): f", expr: {column}"}
    end += len(text[end:].partition("\n")[0])
    return {Span(path, end, end): f"\n{' ' * line.rfind('name')}expr: {column}"}

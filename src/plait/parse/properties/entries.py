"""An entry of a property file. A value is rendered and checked when it is read, so plain ones cost nothing."""

import re
from typing import Any

from plait.context.context import Context
from plait.context.names.values import plain
from plait.diagnostics import Diagnostic, Place, PlaitError, did_you_mean, error, warning
from plait.files.yaml import YamlFile, one_or_many
from plait.parse.configs.keys import known_keys
from plait.parse.properties.blank_column import COLUMN
from plait.project.package import HOOK_KEYS
from plait.project.rendering import Keys, render_values
from plait.templating.rendering import render
from plait.templating.source import Source
from plait.templating.syntax.scanner import has_jinja

_SHAPES = {list: "a list, each item starting with `- `", dict: "`key: value` pairs", str: "text", bool: "true or false"}
_PLAIN_COLUMN_KEYS = frozenset({"name", "description", "tests", "data_tests"})
_COLUMN_KEYS = _PLAIN_COLUMN_KEYS.union(COLUMN, ["docs"])
_CONSTRAINT: dict[str, Any] = {
    "type": None,
    "name": None,
    "expression": None,
    "warn_unenforced": True,
    "warn_unsupported": True,
    "to": None,
    "to_columns": [],
}
_CONSTRAINT_SHAPES: dict[str, type] = {"warn_unenforced": bool, "warn_unsupported": bool} | dict.fromkeys(
    ("columns", "to_columns", "expression"), object
)
_CONSTRAINT_TYPES = ("check", "not_null", "unique", "primary_key", "foreign_key", "custom")
_IS_REFERENCE = re.compile(r"\s*(?:ref|source)\s*\(.+\)\s*")


class Entry:
    __slots__ = ("context", "data", "file", "keys")

    def __init__(self, data: dict[str, Any], file: YamlFile, keys: Keys, context: Context) -> None:
        self.data, self.file, self.keys, self.context = data, file, keys, context

    def place(self, *keys: object) -> Place:
        return self.file.place(*self.keys, *keys)

    def error(self, message: str, *keys: object, hint: str = "") -> PlaitError:
        return error("properties", message, self.place(*keys), hint)

    def raw(self, key: str, shape: type = object) -> Any:
        """As it is written, unless Jinja gives a whole list or mapping."""
        value = self.data.get(key)
        if value is not None and not isinstance(value, shape):
            return self.get(key, shape)
        return value

    def _rendered(self, value: Any, *keys: object) -> Any:
        context, path = self.context, (*self.keys, *keys)
        return plain(
            render_values(value, context, self.file, path, later=_is_rendered_later, warn=context.session.warn)
        )

    def items(self, key: str) -> list[Any]:
        """A list's items as they are written, but for those that Jinja gives whole."""
        return [
            self._rendered(item, key, index) if type(item) is str and item[:1] == "{" else item
            for index, item in enumerate(self.raw(key, list) or ())
        ]

    def get(self, key: str, shape: type = object, default: Any = None) -> Any:
        value = self.data.get(key)
        if value is None:
            return default
        if type(value) is not str or "{" in value or value.endswith("\n"):
            value = self._rendered(value, key)
        if value is not None and not isinstance(value, shape):
            if shape is str and isinstance(value, int | float) and not isinstance(value, bool):
                return str(value)
            hint = "YAML reads yes, no, on and off as true or false: put quotes around it." * isinstance(value, bool)
            raise self.error(f"`{key}` must be {_SHAPES[shape]}.", key, hint=hint)
        return default if value is None else value

    @property
    def name(self) -> str:
        name: str = self.get("name", str)
        if name is None or not (name or self.keys[-2] in ("columns", "tables")):
            raise self.error("This entry has no `name`.", hint="Start it with `- name: ...`, and line up its keys.")
        return name

    def required(self, key: str, hint: str = "") -> str:
        value: str = self.get(key, str)
        if not value:
            raise self.error(f"This entry has no `{key}`.", hint=hint)
        return value

    def names(self, key: str) -> list[str]:
        """A key that holds one name or a list of them."""
        return [str(item) for item in one_or_many(self.get(key, default=[]))]

    def child(self, key: str) -> "Entry":
        return Entry(self.raw(key, dict) or {}, self.file, (*self.keys, key), self.context)

    def children(self, key: str) -> "list[Entry]":
        children: list[Entry] = []
        if key not in self.data:
            return children
        file, keys, context = self.file, (*self.keys, key), self.context
        for index, data in enumerate(self.items(key)):
            if not isinstance(data, dict):
                hint = f"Write `- name: {data}`." if isinstance(data, str) else ""
                raise self.error(f"Each item of `{key}` must be `key: value` pairs.", key, index, hint=hint)
            children.append(Entry(data, file, (*keys, index), context))
        return children

    def description(self) -> tuple[str, list[str]]:
        """The text, and the docs blocks that went into it."""
        text = self.data.get("description")
        if text is None:
            return "", []
        if not isinstance(text, str):
            if isinstance(text, dict | list):
                raise self.error("`description` must be text.", "description", hint="Put quotes around it.")
            return str(text), []
        if not has_jinja(text):
            return text, []
        try:
            text = render(Source(text, locate=lambda: self.place("description")), self.context)
        except PlaitError as fault:
            if fault.diagnostics[0].code == "template-limit":
                raise
            # It is held with the file's warnings, and fails the parse only if what it describes is enabled.
            self.context.session.warn(fault.diagnostics[0])
        state = self.context.state
        used, state.doc_blocks = state.doc_blocks, ()
        return text, list(used)

    def config(self, *also: str) -> dict[str, Any]:
        """Its `config`, with the keys that may still be written beside it."""
        config: dict[str, Any] = self.get("config", dict, {})
        for key in also:
            if self.data.get(key) is not None:
                beside, inside = self.get(key), config.get(key)
                if isinstance(beside, dict) and isinstance(inside, dict):
                    config[key] = beside | inside
                elif inside is None:
                    config[key] = beside
        for key in ("meta", "docs") if config else ():
            if not isinstance(config.get(key), dict | None):
                message, keys = f"`{key}` must be {_SHAPES[dict]}.", [key] if key in self.data else ["config", key]
                if self.keys[-2] != "columns":
                    raise self.error(message, *keys)
                del config[key]  # dbt drops it too.
                self.context.session.warn(warning("unknown-property", message, self.place(*keys)))
        return config

    def unrendered_config(self) -> dict[str, Any]:
        return dict(plain(self.raw("config", dict) or {}))

    def tags(self) -> list[str]:
        if "tags" not in self.data and "config" not in self.data:
            return []
        inside = self.get("config", dict, {}).get("tags") or []
        return [*self.names("tags"), *map(str, one_or_many(inside))]

    def expect_keys(self, known: frozenset[str], *, takes_config: bool = True) -> None:
        for problem, _ in self.stray_keys(known, takes_config=takes_config):
            self.context.session.warn(problem)

    def stray_keys(
        self, known: frozenset[str], *, takes_config: bool = True
    ) -> list[tuple[Diagnostic, dict[str, Any]]]:
        """Near misses such as `colums`, and config outside `config`, with the config that each loses."""
        if known.issuperset(self.data) or self.context.package != self.context.session.project.root.name:
            return []
        found, keys = [], known_keys(self.context.session.dialect)
        for key, value in self.data.items():
            if key in known:
                continue
            is_config = takes_config and "config" in known and (key in keys or key in HOOK_KEYS)
            if hint := "Move it under `config:`." if is_config else did_you_mean(str(key), known):
                lost = {key: value} if is_config else value if "`config`" in hint and isinstance(value, dict) else {}
                problem = warning("unknown-property", f"`{key}` has no effect here.", self.place(key), hint)
                found.append((problem, plain(lost)))
        return found


def _is_rendered_later(keys: Keys) -> bool:
    if "config" in keys[:-1] and keys[keys.index("config") + 1] in (*HOOK_KEYS, "description"):
        return True
    # dbt leaves any description at this depth alone, and other tools keep theirs there under `meta`.
    if keys[-1] == "description" and "meta" in keys and len(keys) == (9 if keys[0] == "sources" else 7):
        return True
    # The semantic layer's conditions hold Jinja of its own.
    is_semantic = "metrics" in keys or "saved_queries" in keys
    return keys[-1] == "loaded_at_query" or (is_semantic and not {"filter", "where"}.isdisjoint(keys[-2:]))


def columns_of(entries: list[Entry]) -> dict[str, dict[str, Any]]:
    columns = {}
    for entry in entries:
        name = entry.name
        column = columns[name] = COLUMN.copy()
        column["name"] = name
        column["description"], doc_blocks = entry.description()
        if doc_blocks:
            column["doc_blocks"] = doc_blocks
        if not _PLAIN_COLUMN_KEYS.issuperset(entry.data):
            entry.expect_keys(_COLUMN_KEYS, takes_config=False)
            column.update({str(key): entry.get(key) for key in entry.data if key not in _PLAIN_COLUMN_KEYS})
            column.update(data_type=entry.get("data_type", str), quote=entry.get("quote", bool))
            config, tags = entry.config("meta"), sorted(set(entry.tags()))
            meta = config.get("meta") or {}
            config |= {"meta": meta, "tags": tags}
            column.update(meta=meta, tags=tags, config=config, constraints=constraints_of(entry))
    return columns


def constraints_of(entry: Entry, **defaults: Any) -> list[dict[str, Any]]:
    constraints = []
    for child in entry.children("constraints"):
        if child.get("type") not in _CONSTRAINT_TYPES:
            raise child.error(f"A constraint's `type` is one of {', '.join(_CONSTRAINT_TYPES)}.", "type")
        known = _CONSTRAINT | defaults
        child.expect_keys(frozenset(known))
        constraint = {key: child.get(key, _CONSTRAINT_SHAPES.get(key, str), default) for key, default in known.items()}
        if constraint["expression"] is not None:  # `true` is SQL too.
            constraint["expression"] = str(constraint["expression"])
        for key in ("columns", "to_columns"):
            if key in constraint:
                constraint[key] = child.names(key)
        is_linked = constraint["type"] == "foreign_key" and entry.keys[0] == "models"  # Elsewhere it only documents.
        if is_linked and constraint["to"] and not _IS_REFERENCE.fullmatch(constraint["to"]):
            raise child.error("`to` must be a call of ref() or source().", "to", hint="Write `to: ref('customers')`.")
        constraints.append(constraint)
    return constraints

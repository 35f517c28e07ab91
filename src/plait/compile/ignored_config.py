"""Config that has no effect in dbt, because it is misspelt or misplaced. It stops a node only if rows depend on it."""

import csv
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec import structs

from plait.context.names.config import CANONICAL_KEYS, HOOKS, changes_rows
from plait.context.places import place_of_config
from plait.context.session import Session
from plait.diagnostics import Diagnostic, near_matches, warning
from plait.files.text import read_text
from plait.files.yaml import one_or_many
from plait.manifest.nodes import IgnoredConfig, Node
from plait.parse.configs.keys import KEYS, keys_of_built_in_engines, known_keys

# Wrong words that are too unlike the right one for a comparison of spellings.
_MISTAKEN = {
    **dict.fromkeys(("materialization", "materialisation", "materialise", "materialize_as"), "materialized"),
    **dict.fromkeys(("disabled", "disable"), "enabled"),
    "check_columns": "check_cols",
}
_NOTES = ("unique", "unique_id", "unique_columns", "merge_key", "primary_key")  # Each may only describe the rows.
_BARE_NAME = re.compile(r"\s*\{\{\s*(\w+)\s*\}\}\s*")
_TEXT_TYPE = re.compile(r"char|text|string", re.IGNORECASE)
_NUMBER = re.compile(r"-?[\d.]+")


def check_ignored_config(session: Session, node: Node) -> None:
    for each in _misspelt(session, node):
        if not _stops(session, node, each) and not session.allows(each.warning.code):
            session.warn(each.warning)
    for each in (*session.manifest.ignored.get(node.unique_id, ()), *_undefined_key(session, node)):
        _stops(session, node, each)  # The parse has warned of these.


def ignored_schema_change(session: Session, node: Node) -> Diagnostic | None:
    """The stop for an `on_schema_change` that was ignored, should the model's columns change."""
    if node.materialized == "incremental" and node.config["on_schema_change"] == "ignore":
        for each in (*session.manifest.ignored.get(node.unique_id, ()), *_misspelt(session, node)):
            if each.config.get("on_schema_change") not in (None, "ignore"):
                return _with_harm(each, f"The columns of `{node.name}` have changed, and its table's would not.")
    return None


def noted_key(session: Session, node: Node) -> tuple[Any, Diagnostic] | None:
    """A key under another word than `unique_key`, with the stop that it deserves once a stored key comes again."""
    config = node.config
    if config["unique_key"] or config["incremental_strategy"] not in (None, "merge", "delete+insert"):
        return None
    for key in _NOTES if node.package_name == session.project.root.name else ():
        if config.get(key) and key not in known_keys(session.dialect) and not _is_read(session, node, key):
            ignored = _unread(session, node, key, "unique_key")
            return config[key], _with_harm(ignored, f"Some new rows would repeat a key that `{node.name}` holds.")
    return None


def _stops(session: Session, node: Node, ignored: IgnoredConfig) -> bool:
    for written, value in () if session.flags.only_reads else ignored.config.items():
        if harm := harm_of_losing(session, node, CANONICAL_KEYS.get(written, written), value):
            session.stop(_with_harm(ignored, harm))
            return True
    return False


def _with_harm(ignored: IgnoredConfig, harm: str) -> Diagnostic:
    return structs.replace(ignored.warning, message=f"{ignored.warning.message} {harm}")


def harm_of_losing(session: Session, node: Node, key: str, value: Any) -> str:
    """What would be stored wrongly for want of this config, if anything."""
    config, name = node.config, f"`{node.name}`"
    if key in HOOKS:
        hooks = [hook.get("sql") if isinstance(hook, dict) else hook for hook in one_or_many(value)]
        kept = [hook["sql"] for hook in config.get(key, ())]
        is_lost = node.relation_name and any(changes_rows(str(sql)) and sql not in kept for sql in hooks)
        return f"A hook of {name} that changes rows would not run." if is_lost else ""
    if key == "materialized":
        is_lost = value == "incremental" != node.materialized and "is_incremental" in node.raw_code
        return f"{name} would be built anew at each run, and keep no earlier rows." if is_lost else ""
    if key == "column_types" and node.resource_type == "seed" and isinstance(value, dict):
        column = _text_that_reads_as_numbers(session, node, value)
        return f"The column `{column}` would be loaded as numbers." if column else ""
    if config.get(key) not in (None, "", []):
        return ""
    if node.resource_type == "seed":
        return "The file would be read otherwise than it says." if key.startswith("plait_") else ""
    if node.resource_type == "snapshot":
        decides = key in ("hard_deletes", "invalidate_hard_deletes", "dbt_valid_to_current")
        is_set = config.get("hard_deletes") or config.get("invalidate_hard_deletes")
        is_lost = decides and value and value != "ignore" and not (is_set and "deletes" in key)
        return f"The history in {name} would be recorded without `{key}`." if is_lost else ""
    return _harm_to_increments(session, node, key, value) if node.materialized == "incremental" else ""


def _harm_to_increments(session: Session, node: Node, key: str, value: Any) -> str:
    strategy, has_key = node.config["incremental_strategy"], bool(node.config["unique_key"])
    if key == "full_refresh" and value is False and session.flags.full_refresh:
        return f"--full-refresh would replace the rows of `{node.name}`."
    if not value:
        return ""
    if key == "unique_key" and strategy in (None, "merge", "delete+insert"):
        return f"With no `unique_key`, each run would add to `{node.name}` the rows that it should replace."
    if key == "incremental_strategy" and (
        value in ("insert_overwrite", "microbatch") or (value == "append" and has_key)
    ):
        return f"`{node.name}` would be written with another strategy than {value}."
    if key in ("merge_update_columns", "merge_exclude_columns") and has_key and strategy in (None, "merge"):
        return f"The merge into `{node.name}` would overwrite every column."
    if key == "partition_by" and strategy == "insert_overwrite":
        return f"With no partitions, each run would overwrite all of `{node.name}`."
    return ""


def _text_that_reads_as_numbers(session: Session, seed: Node, types: dict[str, Any]) -> str | None:
    texts = [name for name in types if _TEXT_TYPE.search(str(types[name])) and name not in seed.config["column_types"]]
    lines = read_text(os.path.join(session.project.root_dir, seed.file), seed.file).splitlines(True) if texts else []
    rows = list(csv.DictReader(lines, delimiter=seed.config["delimiter"]))
    for name in texts:
        if (cells := [row[name] for row in rows if row.get(name)]) and all(map(_NUMBER.fullmatch, cells)):
            return name
    return None


def _undefined_key(session: Session, node: Node) -> Iterator[IgnoredConfig]:
    """YAML's `unique_key: "{{ id }}"` comes out empty."""
    written = node.unrendered_config.get("unique_key")
    if node.config.get("unique_key") == "" and (bare := _BARE_NAME.fullmatch(str(written))):
        place, hint = place_of_config(session.project, node, "unique_key"), "Write the column's name without braces."
        problem = warning("undefined-name", f"`{bare[1]}` is not defined.", place, hint)
        yield IgnoredConfig(node.unique_id, {"unique_key": bare[1]}, problem)


def _misspelt(session: Session, node: Node) -> Iterator[IgnoredConfig]:
    if node.package_name != session.project.root.name or node.config.keys() <= KEYS.keys():
        return
    known = known_keys(session.dialect)
    for key in node.config:
        meant = None if key in known else _mistaken_key(node, key) or _meant_key(str(key), known)
        if meant and key not in keys_of_built_in_engines() and not _is_read(session, node, key):
            yield _unread(session, node, key, meant)


def _unread(session: Session, node: Node, key: str, meant: str) -> IgnoredConfig:
    message = f"Nothing reads the config `{key}`, so it has no effect."
    hint = f"Did you mean `{meant}`? A value of your own belongs under `meta`."
    problem = warning("misspelt-config", message, place_of_config(session.project, node, key), hint)
    return IgnoredConfig(node.unique_id, {meant: node.config[key]}, problem)


def _mistaken_key(node: Node, key: str) -> str | None:
    meant = _MISTAKEN.get(key)
    if meant == "materialized":
        return meant if node.config[key] != node.materialized else None
    return meant if node.config[key] else None


@lru_cache(maxsize=1024)
def _meant_key(key: str, known: frozenset[str]) -> str | None:
    matches = near_matches(key, known, cutoff=0.85)
    return matches[0].replace("-", "_") if matches else None


def _is_read(session: Session, node: Node, key: str) -> bool:
    uses = (f"'{key}'", f'"{key}"', f"config.{key}")
    macros = [*session.manifest.macros.values()]
    if any(use in macro.macro_sql for macro in macros for use in uses):
        return True
    return any(f"{call}({use}" in node.raw_code for call in ("get", "require") for use in uses)

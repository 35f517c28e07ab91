"""All that a parse needs of an adapter, as data. It is kept between invocations, so that most import no adapter."""

import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from importlib import import_module
from typing import Any

from msgspec import Struct

from plait.files.caches import load_value, save_value, user_cache_folder
from plait.manifest.nodes import MacroDefinition
from plait.warehouses.dialect import Enforcement
from plait.warehouses.hosted.installation import not_installed, package_folder
from plait.warehouses.profile import masked, secrets_in
from plait.warehouses.relation import Policy

_OWN_FOLDER = os.path.dirname(__file__)


class Description(Struct, frozen=True, kw_only=True):
    type: str
    origin: str  # Its package and version, and those of dbt-adapters.
    parents: tuple[str, ...]
    folders: tuple[str, ...]  # Of everything that this was read from.
    macros: tuple[MacroDefinition, ...]
    merged_config_keys: frozenset[str]
    aliases: dict[str, str]
    constraints: dict[str, Enforcement]
    behavior_flags: dict[str, bool]

    methods: frozenset[str]
    properties: frozenset[str]
    # For a method whose answer while parsing is a constant: that answer.
    parse_answers: dict[str, Any]

    relation_class: str
    relation_attributes: frozenset[str]
    quote_character: str
    quote_marks: tuple[str, str]  # What `adapter.quote` puts around a name.
    quotes_plainly: bool  # Whether it does no more than that, and double the closing mark inside.
    quote_policy: Policy
    include_policy: Policy
    # Whether Plait's own class spells names as the adapter's does, those of sources too, and Plait's the types.
    has_plain_names: bool
    has_plain_sources: bool
    type_labels: dict[str, str] | None


class _Stored(Struct):
    stamp: str
    description: Description


def describe(type: str) -> tuple[Description, str]:
    """The description, and a stamp that changes with any file of the adapter."""
    if (folder := package_folder(type)) is None:
        raise not_installed(type)
    path, key = _slot(type, folder), _stamp([_OWN_FOLDER])
    with suppress(OSError):
        if (stored := load_value(path, key, _Stored)) and stored.stamp == _stamp(stored.description.folders):
            return stored.description, stored.stamp
    description = import_module("plait.warehouses.hosted.inspection").inspect_adapter(type)
    stamp = _stamp(description.folders)
    save_value(path, key, _Stored(stamp, description))
    return description, stamp


def describe_target(type: str, stamp: str, output: dict[str, Any]) -> dict[str, Any]:
    """The keys of `target`. The cache gets none of the profile's values, only the names of the keys that hold them."""
    shown = masked(output)
    path = _slot(type, (package_folder(type), output.get("type"), sorted(shown.items(), key=lambda pair: str(pair[0]))))
    if entries := load_value(path, stamp, dict[str, tuple[bool, Any]]):
        return {key: shown[value] if is_given else value for key, (is_given, value) in entries.items()}
    found = import_module("plait.warehouses.hosted.credentials").target_of(type, output)
    # An adapter may offer a secret under another name. A password that is also the user's name is no secret there.
    secrets = [secret for secret in secrets_in(output) if secret not in shown.values()]
    target = {key: value for key, value in masked(found).items() if value not in secrets}
    given = {repr(value): key for key, value in shown.items()}
    entries = {key: (repr(value) in given, given.get(repr(value), value)) for key, value in target.items()}
    # A database that the profile does not spell may come from the machine's login, which can change.
    if str(target.get("database") or "") in str(shown) and not _derives_from_secret(entries):
        save_value(path, stamp, entries)
    return target


def _derives_from_secret(entries: dict[str, tuple[bool, Any]]) -> bool:
    derived = str([value for is_given, value in entries.values() if not is_given])
    return any(value in derived for name, value in os.environ.items() if name.startswith("DBT_ENV_SECRET") and value)


def _slot(type: str, key: object) -> str:
    return os.path.join(user_cache_folder("adapters"), f"{type}-{sha256(repr(key).encode()).hexdigest()[:32]}")


def _stamp(folders: Iterable[str]) -> str:
    return str([_last_change(folder) for folder in folders])


def _last_change(folder: str) -> tuple[int, int]:
    """With the number of files, which shows that one has gone."""
    changes = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__"]
        changes += [os.stat(os.path.join(parent, name)).st_ctime_ns for name in files]
    return max(changes, default=0), len(changes)

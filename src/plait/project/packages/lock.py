"""package-lock.yml, written and hashed so that dbt Core and Plait each take the other's as current."""

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any

import yaml

from plait.files.atomic import write_whole
from plait.project.names import SECRET_PREFIX
from plait.project.packages.declared import LOCK_FILE, read_if_present
from plait.project.packages.entries import DEFAULTS, Entry, Render, read_entries
from plait.project.packages.resolve import Pin


class _IndentedLists(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def dump(value: object, *, sort_keys: bool = True) -> str:
    """YAML in dbt's layout, so that a change of tool changes no line."""
    return yaml.dump(value, Dumper=_IndentedLists, sort_keys=sort_keys)


def fingerprint(entries: list[Entry]) -> str:
    lines = []
    for entry in entries:
        fields = {**DEFAULTS[entry.kind], **entry.values, "unrendered": entry.written}
        if fields.get("name") is None:
            fields.pop("name", None)
        if isinstance(fields.get("revision"), int):  # dbt turns a whole number into text, and leaves a decimal.
            fields["revision"] = str(fields["revision"])
        lines.append(json.dumps(fields, sort_keys=True, default=str))
    return hashlib.sha1("\n".join(sorted(lines)).encode(), usedforsecurity=False).hexdigest()


def read_current(project_dir: str, declared: list[Entry], render: Render) -> list[Pin]:
    """The locked packages, or none when the lock file is missing or was made for another list."""
    file = read_if_present(project_dir, LOCK_FILE)
    if file is None or file.mapping().get("sha1_hash") != fingerprint(declared):
        return []
    # The lock files of older dbt versions have no names.
    return [Pin(entry, str(entry.values.get("name") or "")) for entry in read_entries(file, render)]


def write(project_dir: str, declared: list[Entry], pins: list[Pin], environment: Mapping[str, str]) -> None:
    # Longest first, so that a secret which contains another is replaced whole.
    by_length = sorted(environment.items(), key=lambda pair: -len(pair[1]))
    secrets = {name: value for name, value in by_length if name.startswith(SECRET_PREFIX) and value.strip()}
    content = {"packages": [_locked(pin, secrets) for pin in pins], "sha1_hash": fingerprint(declared)}
    write_whole(os.path.join(project_dir, LOCK_FILE), dump(content).encode())


def _locked(pin: Pin, secrets: dict[str, str]) -> dict[str, Any]:
    entry = pin.entry
    # A URL is kept unrendered, so that the file holds no token.
    source = entry.written[entry.kind] if entry.kind in ("git", "tarball") else entry.source
    fields: dict[str, Any] = {
        entry.kind: source,
        "name": pin.name,
        "version": entry.values.get("version"),
        "revision": entry.revision,
        "subdirectory": entry.subdirectory,
        "provider": entry.values.get("provider"),
    }
    for key in (entry.kind, "subdirectory"):
        fields[key] = _naming_secrets(fields[key], entry.written.get(key), secrets)
    return {key: value for key, value in fields.items() if value}


def _naming_secrets(text: str, written: Any, secrets: dict[str, str]) -> str:
    """Text that holds a secret's value, rewritten to read it from the environment."""
    for name, secret in secrets.items():
        if "{{" in str(written) and secret in text:
            return str(written)
        # Elsewhere a match is chance: a test password such as `dbt` occurs in most URLs.
        if f":{secret}@" in text or f"//{secret}@" in text or f"={secret}" in text:
            return text.replace(secret, f"{{{{ env_var('{name}') }}}}")
    return text

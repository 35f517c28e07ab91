"""A profile's output, checked against the keys that an engine takes, and the secrets in it."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import msgspec

from plait.diagnostics import error

Settings = TypeVar("Settings", bound=msgspec.Struct)

_SECRET_KEY = re.compile(
    r"(pass|password|pwd|passphrase|secret|token|connection_string|(private|account|access|encryption|api|cert)[_-]key"
    r"|^(proxy-)?authorization|^cookie)$",
    re.IGNORECASE,
)
# Inside a connection string or a URL.
_INLINE_SECRET = re.compile(r"(?:password|passwd|token)=('[^']*'|[^\s&;]+)|://[^/:@\s]*:([^@\s]+)@", re.IGNORECASE)


def read_profile(
    output: Mapping[str, Any], struct: type[Settings], aliases: Mapping[str, str] | None = None
) -> Settings:
    """`aliases` maps other spellings to the struct's own. Messages name keys and never quote values."""
    given = {key: value for key, value in output.items() if value is not None}
    for alias, key in (aliases or {}).items():
        if alias in given:
            if key in given:
                raise error("profile", f"The profile sets both `{alias}` and `{key}`.", hint="Keep one of them.")
            given[key] = given.pop(alias)
    try:
        return msgspec.convert(given, struct, strict=False)
    except msgspec.ValidationError as problem:
        reason = str(problem).replace("`$.", "`").replace("Object missing required field", "It needs")
        message = f"The {output.get('type')} target in profiles.yml is not valid. {reason}."
        raise error("profile", message) from None


def key_file(path: str | None, project_folder: str) -> str | None:
    """A relative path counts from the working directory if the file is there, and else from the project."""
    path = path and os.path.expanduser(path)
    return os.path.join(project_folder, path) if path and not os.path.exists(path) else path


def secrets_in(value: Any, key: str = "") -> Iterator[str]:
    """The texts in a profile that must never be shown."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from secrets_in(item, str(name))
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item, key)
    elif value and not isinstance(value, bool):
        if _SECRET_KEY.search(key):
            yield str(value)
        elif isinstance(value, str):
            yield from (in_keywords or in_url for in_keywords, in_url in _INLINE_SECRET.findall(value))


def masked(value: Any, key: str = "") -> Any:
    """Part of a profile, fit for `target`."""
    if isinstance(value, dict):
        return {name: masked(item, str(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [masked(item, key) for item in value]
    for secret in secrets_in(value, key):
        value = str(value).replace(secret, "*****")
    return value

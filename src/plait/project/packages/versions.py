"""Semantic versions and requirements as dbt writes them: `1.2.3`, `>=1.0.0`, `<2.0.0-b1`."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from plait.diagnostics import Place, error
from plait.files.yaml import one_or_many

# The hyphen before a prerelease is optional, since dbt's own versions are written `1.9.0rc1`.
_REQUIREMENT = r"(>=|<=|>|<|=)?\s*(\d+)\.(\d+)\.(\d+)(?:-?([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?(?:\+[0-9A-Za-z.-]*)?"
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}


class Version(NamedTuple):
    """Compares in semantic version order."""

    release: tuple[int, int, int]
    stable: bool
    prerelease: tuple[tuple[bool, int, str], ...]


class Requirement(NamedTuple):
    comparison: str
    version: Version

    def allows(self, version: Version) -> bool:
        # `<2.0.0` means "before 2", so it also rules out 2.0.0-b1.
        if self.comparison == "<" and self.version.stable:
            return version.release < self.version.release
        return _COMPARISONS[self.comparison](version, self.version)


def read_requirement(text: str) -> Requirement | None:
    match = re.fullmatch(_REQUIREMENT, text.strip())
    if not match:
        return None
    comparison, major, minor, patch, prerelease = match.groups()
    parts = prerelease.split(".") if prerelease else []
    order = tuple((False, int(part), "") if part.isdigit() else (True, 0, part) for part in parts)
    return Requirement(comparison or "=", Version((int(major), int(minor), int(patch)), not parts, order))


def read_requirements(written: object, place: Place | None = None) -> list[Requirement]:
    """From one requirement, several joined by commas, or a list."""
    if written is None or written == "":
        return []
    requirements = []
    for text in ",".join(map(str, one_or_many(written))).split(","):
        if requirement := read_requirement(text):
            requirements.append(requirement)
        elif text.strip():
            hint = 'Write three numbers, as in "1.2.0", or a range such as [">=1.2.0", "<2.0.0"].'
            raise error("bad-version", f"`{text.strip()}` is not a version.", place, hint)
    return requirements


def satisfies(version: str, requirements: object) -> bool:
    """Whether a version meets all requirements. One that is malformed is an error."""
    (exact,) = read_requirements(version)
    return all(requirement.allows(exact.version) for requirement in read_requirements(requirements))

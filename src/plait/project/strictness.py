"""`--warn-error` and `--warn-error-options`: whether a warning is shown, silenced or made an error."""

import os
from collections.abc import Mapping
from typing import Any, Literal

from plait.diagnostics import did_you_mean, error
from plait.files.text import read_text
from plait.files.yaml import one_or_many
from plait.project.flags import Flags

Verdict = Literal["silence", "warn", "error"]
VERDICTS: tuple[Verdict, ...] = ("silence", "warn", "error")  # The first that lists a name wins.
_OLD_KEYS = {"include": "error", "exclude": "warn"}
_EVERY = ("all", "*")

# The warnings that dbt counts as `Deprecations`, with its names for them. Its other names are the codes, respelt.
_DEPRECATIONS = {
    "duplicate-name": ("DuplicateNameDistinctNodeTypesDeprecation",),
    "package-redirect": ("PackageRedirectDeprecation",),
    "repeated-yaml-key": ("DuplicateYAMLKeysDeprecation",),
    "unknown-property": ("CustomKeyInObjectDeprecation", "PropertyMovedToConfigDeprecation"),
    "unknown-setting": ("CustomTopLevelKeyDeprecation",),
}
# The codes that are no event of dbt's.
_OWN_CODES = """
    adapter ambiguous-column column-gone config configuration-change constant-condition constraint-ignored debug-skipped
    described-column doubtful-column doubtful-table dropped-view file-left-out hard-coded-table late-config
    left-out-columns list-in-sql missing-column missing-doc missing-key misspelt-config name-taken no-contract
    no-event-time no-tests null-key overlapping-versions package-from-cache retry-lost-node reuse-record rounded-fixture
    scratch-left seed-ambiguous-date seed-ambiguous-type seed-empty-row seed-repeated-header seed-short-row
    seed-stray-text seed-title-rows seed-unknown-column set-in-loop shared-yaml source-name undefined-loop
    undefined-name unindented-var union-order unknown-column unknown-columns unknown-table unseen-hook unsized-numeric
    unsupported-file write-skipped
"""


def verdict(flags: Flags, code: str) -> Verdict:
    """A warning's own name counts first, then `Deprecations`, then `all`."""
    options = flags.warn_error_options or {}
    own, group = (code, *_DEPRECATIONS.get(code, ())), ("Deprecations",) * (code in _DEPRECATIONS)
    for names in (own, group, _EVERY):
        for each in VERDICTS:
            if not set(map(_folded, names)).isdisjoint(map(_folded, one_or_many(options.get(each, [])))):
                return "error" if flags.warn_error and each == "warn" else each
    return "error" if flags.warn_error else "warn"


def is_allowed(code: str, flags: Flags, project_flags: Mapping[str, Any]) -> bool:
    """Whether the user has lifted a stop."""
    return code in flags.allow or code in one_or_many(project_flags.get("plait_allow") or [])


def read_warning_options(value: object) -> dict[str, Any]:
    """Checked, and with today's keys."""
    hint = "Write '{error: all, warn: [a-code], silence: [AnEventName]}', or any part of that."
    if not isinstance(value, Mapping):
        raise error("bad-option", "`warn_error_options` is not a mapping.", hint=hint)
    for key, names in value.items():
        is_names = isinstance(names, str) or (isinstance(names, list) and all(isinstance(each, str) for each in names))
        if _OLD_KEYS.get(key, key) not in VERDICTS or (names and not is_names):
            raise error("bad-option", f"`{key}: {names}` is not valid in `warn_error_options`.", hint=hint)
    options = {str(_OLD_KEYS.get(key, key)): names for key, names in value.items() if names}
    if named := [name for names in options.values() for name in one_or_many(names) if name not in _EVERY]:
        _check_names(named)
    return options


def _check_names(names: list[str]) -> None:
    """A project may name any event that dbt accepts here, though Plait sends few of them."""
    path = os.path.join(os.path.dirname(__file__), "dbt_event_names.txt")
    listed = (*read_text(path, path).split(), *_OWN_CODES.split(), *_DEPRECATIONS, "Deprecations")
    known = {_folded(name): name for name in listed}
    for name in names:
        if _folded(name) not in known:
            hint = did_you_mean(name, known.values()) or "Give the code that a warning shows, or dbt's name for it."
            raise error("bad-option", f"`{name}` in `warn_error_options` names no warning.", hint=hint)


def _folded(name: str) -> str:
    return name.replace("-", "").lower()

"""The keyword arguments of `Project`'s methods, and their reading into `Flags`."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypedDict

from msgspec import structs

from plait.diagnostics import did_you_mean, error
from plait.files.yaml import YamlFile
from plait.project.flags import INDIRECT_MODES, Flags
from plait.project.strictness import read_warning_options

Path = str | os.PathLike[str]
Words = str | Sequence[str]


class Options(TypedDict, total=False):
    """Each is the command line's option of the same name."""

    profile: str | None
    target: str | None
    profiles_dir: Path | None
    target_path: Path | None
    log_path: Path | None
    vars: Mapping[str, Any]
    threads: int | None
    use_dbt_adapter: bool | None
    exclude: Words
    selector: str | None
    resource_types: Words
    exclude_resource_types: Words
    indirect_selection: Literal["eager", "cautious", "buildable", "empty"] | None
    state: Path | None
    base: str | None
    defer: bool
    defer_state: Path | None
    favor_state: bool
    full_refresh: bool
    empty: bool
    sample: str | Mapping[str, str | datetime] | None
    event_time_start: str | datetime | None
    event_time_end: str | datetime | None
    store_failures: bool
    reuse: bool
    local: bool
    fail_fast: bool | None
    introspect: bool
    inject_ephemeral_ctes: bool
    populate_cache: bool | None
    cache_selected_only: bool | None
    warn_error: bool | None
    warn_error_options: Mapping[str, Any] | None
    allow: Words
    version_check: bool | None
    partial_parse: bool | None
    write_json: bool | None
    maximum_seed_size_mib: int | None


def make_flags(which: str, options: Mapping[str, Any]) -> Flags:
    for name in options.keys() - Flags.__struct_fields__:
        raise TypeError(f"`{name}` is not an option. {did_you_mean(name, Options.__annotations__)}".strip())
    for name, value in options.items():
        kind = _KINDS.get(name)
        if kind and value is not None and not isinstance(value, kind):
            raise TypeError(f"`{name}` takes a {kind.__name__}, not {value!r}.")
    given = {name: value for name, value in options.items() if value is not None}
    flags = Flags(which=which, **given | {name: read(given[name]) for name, read in _READERS.items() if name in given})
    start, end = flags.event_time_start, flags.event_time_end
    if (start is None) != (end is None):
        raise error("bad-option", "--event-time-start and --event-time-end go together.", hint="Give both.")
    if start and end and start >= end:
        raise error("bad-option", "--event-time-start must be before --event-time-end.")
    if flags.warn_error and flags.warn_error_options:
        raise error("bad-option", "--warn-error and --warn-error-options exclude each other.", hint="Give one.")
    return flags


def as_tuple(value: Words) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _names(value: Words) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,]+", " ".join(as_tuple(value))))


def _moment(value: object) -> datetime:
    from plait.run.periods import as_moment

    try:
        return as_moment(value)
    except ValueError:
        hint = "Write 2024-01-31 or 2024-01-31T12:00:00."
        raise error("bad-option", f"`{value}` is not a time.", hint=hint) from None


def _sample(value: Any) -> tuple[datetime, datetime]:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = YamlFile(value, "--sample").data
    if isinstance(value, Mapping) and value.keys() == {"start", "end"}:
        return _moment(value["start"]), _moment(value["end"])
    span = re.fullmatch(r"(\d{1,4}) +(hour|day|month|year)s?", str(value).strip().lower())
    if span is None:
        hint = "Write '3 days' (or hours, months, years), or '{start: 2024-01-01, end: 2024-02-01}'."
        raise error("bad-option", f"`{value}` is not a sample window.", hint=hint)
    count, unit, now = int(span[1]), span[2], datetime.now(UTC)
    if unit in ("hour", "day"):
        return now - timedelta(**{unit + "s": count}), now
    from calendar import monthrange

    year, month = divmod(max(12, now.year * 12 + now.month - 1 - count * (12 if unit == "year" else 1)), 12)
    return now.replace(year=year, month=month + 1, day=min(now.day, monthrange(year, month + 1)[1])), now


def settle(flags: Flags, project_flags: dict[str, Any]) -> Flags:
    """With the project's `flags:`, whose values no command line has checked."""
    settled = flags.settled(project_flags)
    if settled.indirect_selection not in INDIRECT_MODES:
        message = f"`{settled.indirect_selection}` is not an `indirect_selection`."
        raise error("bad-option", message, hint=f"Use one of: {', '.join(INDIRECT_MODES)}.")
    return structs.replace(settled, warn_error_options=read_warning_options(settled.warn_error_options or {}))


# Text would be misread for these: `full_refresh="false"` is true.
_KINDS: dict[str, type] = {name: bool for name, kind in Options.__annotations__.items() if kind in (bool, bool | None)}
_KINDS["vars"] = Mapping
_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("select", "exclude"), as_tuple),
    **dict.fromkeys(("resource_types", "exclude_resource_types", "allow"), _names),
    **dict.fromkeys(("profiles_dir", "target_path", "log_path", "state", "defer_state"), os.fspath),
    **dict.fromkeys(("event_time_start", "event_time_end"), _moment),
    "vars": dict,
    "sample": _sample,
    "warn_error_options": read_warning_options,
}

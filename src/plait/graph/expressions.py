"""Selection as written, on the command line or in selectors.yml, read into one small tree."""

import re
from collections.abc import Collection, Sequence
from typing import Any, Literal

from msgspec import Struct

from plait.diagnostics import Place, PlaitError, did_you_mean, error
from plait.project.flags import INDIRECT_MODES

_TERM = re.compile(r"(?P<at>@)?(?:(?P<up>\d*)\+)?(?:(?P<method>[\w.]+):)?(?P<value>.*?)(?:\+(?P<down>\d*))?", re.DOTALL)


class Term(Struct, frozen=True, kw_only=True):
    """One `method:value` with its graph operators. A depth of `None` has no limit."""

    method: str
    value: Any
    parents: int | None = 0
    children: int | None = 0
    childrens_parents: bool = False
    indirect: str = "eager"


class Combination(Struct, frozen=True):
    operator: Literal["union", "intersection", "difference"]
    parts: "Sequence[Expression]"
    indirect: str = "eager"
    text: str = ""  # Set where the user should be told that it matched nothing.


Expression = Term | Combination


def from_arguments(select: Sequence[str], exclude: Sequence[str], indirect: str) -> Expression:
    """Spaces unite, commas intersect, and `exclude` is subtracted."""

    def union(arguments: Sequence[str], *, typed: bool = True) -> Combination:
        words = [word for argument in arguments for word in argument.split() or [""]]
        parts = [
            Combination("intersection", [term(text, indirect) for text in word.split(",")], indirect, word * typed)
            for word in words
        ]
        return Combination("union", parts, indirect)

    everything = ["fqn:*", "source:*"]
    return Combination("difference", [union(select) if select else union(everything, typed=False), union(exclude)])


def term(text: str, indirect: str) -> Term:
    match = _TERM.fullmatch(text)
    assert match, "every part of the pattern is optional"
    if match["at"] and match["down"] is not None:
        raise error("selector-syntax", f"`{text}` has both `@` and a trailing `+`.", hint="`@` includes children.")
    return Term(
        method=match["method"] or _implied_method(match["value"]),
        value=match["value"],
        parents=_depth(match["up"] is not None, match["up"]),
        children=_depth(match["down"] is not None, match["down"]),
        childrens_parents=bool(match["at"]),
        indirect=indirect,
    )


def from_definition(name: str, definition: Any, indirect: str) -> Expression:
    """The `definition` of an entry of selectors.yml."""

    def invalid(problem: str, hint: str = "") -> PlaitError:
        return error("selector-syntax", f"In selector `{name}`, {problem}.", Place("selectors.yml"), hint)

    def items(entry: dict[str, Any], key: str) -> list[Any]:
        if not isinstance(entry[key], list):
            raise invalid(f"`{key}` must be a list")
        return list(entry[key])

    def without(kept: Expression, entry: dict[str, Any]) -> Expression:
        return Combination("difference", [kept, Combination("union", [read(item) for item in items(entry, "exclude")])])

    def combined(operator: Literal["union", "intersection"], entry: dict[str, Any]) -> Expression:
        if len(entry) > 1:
            hint = f"Make each of the others, such as `exclude`, an item of the `{operator}` list."
            raise invalid(f"`{operator}` must be the only key of its mapping", hint)
        listed = items(entry, operator)
        exclusions = [item for item in listed if isinstance(item, dict) and "exclude" in item]
        if len(exclusions) > 1:
            raise invalid(f"one `{operator}` has several `exclude` items", "Merge them into one.")
        # As in dbt, an item with `exclude` is only an exclusion, whatever other keys it has.
        kept = Combination(operator, [read(item) for item in listed if item not in exclusions])
        return without(kept, exclusions[0]) if exclusions else kept

    def criterion(entry: dict[str, Any]) -> Term:
        mode = entry.get("indirect_selection", indirect)
        if mode not in INDIRECT_MODES:
            raise invalid(f"`{mode}` is not an `indirect_selection`", did_you_mean(str(mode), INDIRECT_MODES))
        try:
            parents = _depth(entry.get("parents"), entry.get("parents_depth") or None)
            children = _depth(entry.get("children"), entry.get("children_depth") or None)
        except (TypeError, ValueError):
            raise invalid("a depth is not a whole number") from None
        return Term(
            method=str(entry["method"]),
            value=entry["value"],
            parents=parents,
            children=children,
            childrens_parents=bool(entry.get("childrens_parents")),
            indirect=mode,
        )

    def read(entry: Any) -> Expression:
        match entry:
            case str():
                return term(entry, indirect)
            case {"union": _}:
                return combined("union", entry)
            case {"intersection": _}:
                return combined("intersection", entry)
            case {"method": _, "value": _}:
                return without(criterion(entry), entry) if "exclude" in entry else criterion(entry)
            case dict() if len(entry) == 1:
                [(method, value)] = entry.items()
                return criterion({"method": method, "value": value})
        raise invalid(f"`{entry}` is not a definition", "Write text, `method` and `value`, `union` or `intersection`.")

    return read(definition)


def unknown_value(method: str, value: str, choices: Collection[str]) -> PlaitError:
    hint = f"{did_you_mean(value, choices)} Use one of: {', '.join(choices)}.".lstrip()
    return error("selector-syntax", f"`{value}` is not a value of `{method}:`.", hint=hint)


def _depth(wanted: object, limit: Any) -> int | None:
    if not wanted:
        return 0
    return int(limit) if limit else None


def _implied_method(value: str) -> str:
    if "/" in value or "\\" in value:
        return "path"
    return "file" if value.lower().endswith((".sql", ".py", ".csv")) else "fqn"

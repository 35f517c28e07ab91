"""Two ways in which YAML changes what was typed, without a word: codes that it takes for numbers, and repeated keys.

Each has a quick look at the text, which may give a false alarm, and an exact one at the tree.
"""

import re
from collections.abc import Iterator
from typing import Any

from plait.files.padded_numbers import PaddedNumber

_TEXT, _INTEGER, _BOOLEAN = (f"tag:yaml.org,2002:{name}" for name in ("str", "int", "bool"))
_END = r"(?= *+(?![^\s#,\]}:]|:\d))"  # Of a plain value or key.
# Each starts with a literal, which makes the search several times faster.
_POSSIBLE_CODES = (
    re.compile(rf"0(?<=[\s\[{{,]0)[0-7]+{_END}"),
    re.compile(rf":(?<=\d:)[0-5]\d{_END}"),
    re.compile(r"O(?:(?<=[\s\[{,]NO)|N(?<=[\s\[{,]ON))(?=[\n,\]}:]| *[#\]}]|\Z)"),
)
_CODE = re.compile(r"0[0-7]+|\d+(?::\d+)+")
_PADDED, _PADDED_DIGIT = "!padded", re.compile("0+[0-7]")
_TWO_CAPITALS = re.compile("[A-Z]{2}")
_KEY_LINE = re.compile(r"\n( *+(?:- ++)*+)([\w+.-]++):(?!\S)")


def may_have_codes(text: str) -> bool:
    return any(pattern.search(text) for pattern in _POSSIBLE_CODES)


def keep_codes(tree: Any) -> bool:
    """Mark as text `01730` (984 in YAML), `12:30` (750), and `NO` or `ON` beside other such codes. True if any."""
    codes = []
    for node in _collections(tree):
        groups = zip(*node.value, strict=True) if node.id == "mapping" else [node.value]
        for group in groups:
            has_codes = any(each.tag == _TEXT and _TWO_CAPITALS.fullmatch(each.value) for each in group)
            codes += [
                each
                for each in group
                if (each.tag == _INTEGER and _CODE.fullmatch(each.value))
                or (each.tag == _BOOLEAN and has_codes and each.value in ("NO", "ON"))
            ]
    for each in codes:
        each.tag = _TEXT
    return bool(codes)


def values_of(tree: Any) -> Any:
    """Those of a tree whose codes have been marked. It uses the tree up."""
    from yaml import SafeDumper
    from yaml.constructor import SafeConstructor

    for written in (value for key, value in tree.value if key.value == "vars") if tree.id == "mapping" else ():
        for node in _collections(written):
            for each in (item for _, item in node.value) if node.id == "mapping" else node.value:
                if each.tag == _TEXT and not each.style and _PADDED_DIGIT.fullmatch(each.value):
                    each.tag = _PADDED
    SafeDumper.add_representer(PaddedNumber, lambda dumper, number: dumper.represent_str(str(number)))
    constructor: Any = SafeConstructor()
    constructor.yaml_constructors = constructor.yaml_constructors | {_PADDED: lambda _, node: PaddedNumber(node.value)}
    return constructor.construct_document(tree)


def may_repeat_keys(text: str) -> bool:
    indent, seen = 0, set[str]()
    outer: list[tuple[int, set[str]]] = []
    for lead, key in _KEY_LINE.findall("\n" + text):
        while len(lead) < indent:
            indent, seen = outer.pop()
        if len(lead) > indent:
            outer.append((indent, seen))
            indent, seen = len(lead), {key}
        elif "-" in lead:
            seen = {key}
        elif key in seen:
            return True
        else:
            seen.add(key)
    return False


def repeated_keys(tree: Any) -> Iterator[tuple[Any, Any]]:
    """The key whose value is lost, and the key that replaces it."""
    for node in _collections(tree):
        first: dict[str, Any] = {}
        for key, _ in node.value if node.id == "mapping" else ():
            if key.tag == _TEXT and first.setdefault(key.value, key) is not key:
                yield first[key.value], key


def _collections(tree: Any) -> Iterator[Any]:
    pending, seen = [tree], set()
    while pending:
        node = pending.pop()
        if node is not None and node.id != "scalar" and id(node) not in seen:
            seen.add(id(node))
            yield node
            pending += [value for _, value in node.value] if node.id == "mapping" else node.value

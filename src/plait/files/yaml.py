"""YAML values, read fast. Line numbers come from a second parse, only when there is something to report."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from plait.diagnostics import Diagnostic, Place, PlaitError, error, warning
from plait.files import yaml_pitfalls, yaml_size
from plait.files.text import read_text

_NO_BREAK_SPACE = re.compile("(?m)(?:^ *|[:-])\u00a0")


class YamlFile:
    """A parsed file that can say where a value is: `file.place("models", 0, "name")`."""

    def __init__(self, text: str, shown_path: str, *, secret: bool = False) -> None:
        import ryaml

        self.text = text = _stripped(text)
        self.path = shown_path
        self.secret = secret  # Messages then quote nothing from the file.
        yaml_size.check_text(text, shown_path)
        try:
            self.data: Any = ryaml.loads(text)
        except Exception as problem:  # ryaml's errors share no base class.
            raise self._explain(problem) from None
        yaml_size.check_aliases(text, self.data, shown_path)
        if yaml_pitfalls.may_have_codes(text) and yaml_pitfalls.keep_codes(self._tree):
            self.data = yaml_pitfalls.values_of(vars(self).pop("_tree"))

    @classmethod
    def read(cls, path: str, shown_path: str, *, secret: bool = False) -> "YamlFile":
        return cls(read_text(path, shown_path), shown_path, secret=secret)

    def mapping(self) -> dict[str, Any]:
        if self.data is None:
            return {}
        if not isinstance(self.data, dict):
            raise error("yaml-shape", "This file must hold `key: value` pairs at its top level.", self.place())
        return self.data

    def place(self, *keys: object) -> Place:
        """Where the deepest of these keys or list positions that exists is written."""
        marked, _ = self._descend(keys)
        return Place(self.path, 1) if marked is None else self._place_of(marked)

    def _descend(self, keys: tuple[object, ...]) -> tuple[Any, Any]:
        """The deepest key that exists, and its value."""
        import yaml

        node = marked = self._tree
        for key in keys:
            if isinstance(node, yaml.MappingNode):
                found = next((pair for pair in reversed(node.value) if pair[0].value == str(key)), None)
            elif isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
                found = (node.value[key], node.value[key])
            else:
                found = None
            if found is None:
                break
            marked, node = found
        return marked, node

    def replaced_values(self, *keys: object) -> list[tuple[Place, Any]]:
        """What the last of these keys holds where it is written again further down."""
        import yaml

        _, owner = self._descend(keys[:-1])
        pairs = [pair for pair in owner.value if pair[0].value == keys[-1]] if owner.id == "mapping" else []
        return [(self._place_of(key), yaml.SafeLoader("").construct_document(value)) for key, value in pairs[:-1]]

    def repeated_keys(self) -> list[Diagnostic]:
        """A warning for each key that is written twice in one mapping. As in dbt, the last one counts."""
        pairs = yaml_pitfalls.repeated_keys(self._tree) if yaml_pitfalls.may_repeat_keys(self.text) else ()
        return [
            warning(
                "repeated-yaml-key",
                f"`{again.value}` is written twice, so the one at {self._place_of(first)} has no effect.",
                self._place_of(again),
                "Merge the two, or remove one.",
            )
            for first, again in pairs
        ]

    def _place_of(self, node: Any) -> Place:
        start, end = node.start_mark, node.end_mark
        return self._place_at(start.line, start.column, end.column - start.column if end.line == start.line else 0)

    @cached_property
    def _tree(self) -> Any:
        import yaml

        try:
            return yaml.compose(self.text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except yaml.YAMLError:
            return None

    def _place_at(self, line: int, column: int, width: int = 0) -> Place:
        lines = self.text.split("\n")
        line = min(line, len(lines) - 1)
        return Place(self.path, line + 1, column + 1, width, "" if self.secret else lines[line])

    def _explain(self, problem: Exception) -> PlaitError:
        import yaml

        if stray := _NO_BREAK_SPACE.search(self.text):
            before = self.text[: stray.end() - 1]
            place = self._place_at(before.count("\n"), len(before.rpartition("\n")[2]), 1)
            return error("yaml-syntax", "This is a no-break space.", place, "Type it again as an ordinary one.")
        reason, place = str(problem), Place(self.path)
        try:
            yaml.safe_load(self.text)
        except yaml.MarkedYAMLError as marked:
            reason = marked.problem or reason
            if marked.context and "single document" in marked.context:
                reason = "a second document starts here"
            if mark := marked.problem_mark:
                place = self._place_at(mark.line, mark.column)
        except (yaml.YAMLError, ValueError, RecursionError):
            pass
        if self.secret:
            return error("yaml-syntax", "This is not valid YAML.", place, "Put quotes around values with : # [ { or *.")
        return error("yaml-syntax", f"This is not valid YAML: {reason}.", place, _remedy(reason, place.text))


class UnreadYamlFile(YamlFile):
    """A file that is known to be sound, and is read only if a place or a value in it is asked for."""

    def __init__(self, read: Callable[[], str], shown_path: str) -> None:
        self._read, self.path, self.secret = read, shown_path, False

    def __getattr__(self, name: str) -> Any:
        if name == "text":
            self.text = _stripped(self._read())
        elif name == "data":
            super().__init__(self.text, self.path)
        return object.__getattribute__(self, name)


def one_or_many(value: Any) -> list[Any]:
    """For a setting that takes a list, or one item in place of a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]


def _stripped(text: str) -> str:
    """As dbt does, but keeping the line numbers. It decides whether the last block of text ends in a newline."""
    return "\n" * text.count("\n", 0, len(text) - len(text.lstrip())) + text.strip()


def _remedy(reason: str, line: str) -> str:
    if line.startswith("```"):
        return "Remove the code fence that was copied with the text."
    if "second document" in reason:
        return "Remove this `---`, and merge what follows with what is above."
    if re.match("<{7} |={7}$|>{7} ", line):
        return "Resolve the merge conflict."
    if "unknown escape" in reason or "escape sequence" in reason:
        return "Use single quotes around text with backslashes."
    if "\t" in line:
        return "Indent with spaces: YAML does not allow tabs."
    if "{{" in line or "{%" in line:
        return 'Put quotes around a value that starts with Jinja: key: "{{ ... }}".'
    if "mapping values" in reason:
        return "Put quotes around text that holds `: `, and line up keys that belong together."
    return "Check the indentation, quotes and brackets on this line and the one above."

"""What hooks, headers and functions may do in a build. `check` runs none of them, and so goes by their text."""

import re
from functools import cached_property

from plait.analysis.facts import words_of
from plait.graph.dag import reach
from plait.manifest.nodes import Manifest, Node

_ALTERS = re.compile(r"\balter[\s_]|\bcreate\s+or\s+replace\b", re.IGNORECASE)
_ADDS = re.compile(rf"{_ALTERS.pattern}|\bdrop\s+table\b", re.IGNORECASE)
_MAKES = re.compile(r"\b(?:create|declare|set)\b", re.IGNORECASE)
_UPDATE = re.compile(r"\bupdate\s[^;]{1,200}?\sset\b", re.IGNORECASE)
# After these, a query can use names that no text of the project holds.
_WIDENS = re.compile(
    r"\b(?:create\s+extension|search_path|add\s+jar|attach\s|(?:install|load)\s+(?!data\b)|use\s+(?:schema|database))"
    r"|\b(?:function|macro)\s+(?:if\s+not\s+exists\s+)?(?:\S|\{\{[^}]*)*\}\}\s*\(",
    re.IGNORECASE,
)
_WRITES_GRAPH = re.compile(r"\bgraph\b.*\.(?:update|setdefault)\(", re.DOTALL)
_COMMENT = re.compile(r"\{#.*?#\}|--[^\n]*", re.DOTALL)


class Hooks:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._skipped: set[str] = set()  # The words of templates' statements that would have made something.

    @cached_property
    def _calls(self) -> dict[str, list[str]]:
        return self._manifest.macro_calls()

    def _with_macros(self, node: Node, texts: list[str]) -> list[str]:
        """These texts of a node, and the macros that they lead to."""
        if not texts:
            return []
        macros = self._manifest.macros
        called = [key for key in node.depends_on.macros if any(key.rpartition(".")[2] in text for text in texts)]
        reached = [macros[key].macro_sql for key in {*called, *reach(self._calls, called)} & macros.keys()]
        return [_COMMENT.sub("", text) for text in texts + reached]

    def texts_of(self, node: Node) -> list[str]:
        """A node's hooks, or a start or end hook itself, and the macros that they lead to."""
        if node.resource_type == "operation":
            return self._with_macros(node, [node.raw_code])
        return self._with_macros(node, node.hook_texts())

    @cached_property
    def _starting(self) -> list[str]:
        hooks = [node for node in self._manifest.of_type("operation") if "on-run-start" in node.tags]
        return [text for node in hooks for text in self.texts_of(node)]

    @cached_property
    def _texts(self) -> set[str]:
        built = self._manifest.of_type("model", "seed", "snapshot")
        return {*self._starting, *(text for node in built for text in self.texts_of(node))}

    @cached_property
    def added_names(self) -> set[str]:
        """In lower case, all that a hook may give to a table as a new column."""
        return words_of(" ".join(filter(_ADDS.search, self._texts)))

    @cached_property
    def _earlier(self) -> tuple[set[str], bool]:
        """Of all that may run before a query: the words of what makes things, and whether it brings other names."""
        return _made_words(self._texts), any(map(_WIDENS.search, self._texts))

    def note_skipped(self, statement: str) -> None:
        self._skipped |= _made_words({statement})

    def may_provide(self, node: Node, names: set[str], *, is_missing: bool) -> str:
        """Why a build may know one of these names, in lower case, though the warehouse does not now."""
        functions = (self._manifest.nodes[key] for key in node.depends_on.nodes if key.startswith("function."))
        if function := next((each for each in functions if each.alias.lower() in names), None):
            return f"the function {function.name}, which a build makes"
        header = str(node.config.get("sql_header") or "")
        if "set_sql_header" in node.raw_code:
            header += node.raw_code.partition("endcall")[0]
        if not names.isdisjoint(_made_words({header})) or (is_missing and _WIDENS.search(header)):
            return "its `sql_header`, which is not run"
        if is_missing and (self._earlier[1] or not names.isdisjoint(self._earlier[0])):
            return "a name that a hook may provide"
        if is_missing and not names.isdisjoint(self._skipped):
            return "a name that a template's own statement may provide"
        return ""

    def may_alter(self, node: Node, word: str = "") -> bool:
        """Whether a post-hook may change the node's table, in a text that has this word."""
        texts = self._with_macros(node, node.hook_texts(["post-hook"]))
        return any(_ALTERS.search(text) and word in text.lower() for text in texts)

    def may_fill_graph_for(self, node: Node) -> bool:
        """Some packages' start hooks leave data in `graph` for their macros."""
        texts = self._with_macros(node, [node.raw_code, *node.hook_texts()])
        return any(map(_WRITES_GRAPH.search, self._starting)) and any("graph" in text for text in texts)


def _made_words(texts: set[str]) -> set[str]:
    return words_of(" ".join(text for text in texts if _MAKES.search(_UPDATE.sub("", text))))

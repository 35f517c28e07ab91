"""A macro is Jinja or a Python function. Its code is shared by every node that calls it."""

import inspect
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from plait.diagnostics import Place, PlaitError, did_you_mean, error
from plait.manifest.nodes import MacroDefinition
from plait.templating.evaluator.scope import NAMESPACE, Routine, Scope
from plait.templating.evaluator.signatures import BadCall, parameter_names
from plait.templating.source import Source, Tag
from plait.templating.syntax.scanner import skip_space
from plait.templating.syntax.tree import MACRO_KEYWORDS, Block, named_blocks, parse

F = TypeVar("F", bound=Callable[..., Any])
_ADAPTER = re.compile(r"""\badapter\s*=\s*['"](\w+)['"]""")
_LANGUAGES = re.compile(r"\bsupported_languages\s*=\s*\[(.*?)\]", re.DOTALL)


def builtin(function: F) -> F:
    """Mark `def name(context, ...)` as the built-in macro of that name."""
    function.is_builtin_macro = True  # type: ignore[attr-defined]
    return function


class Macro:
    def __init__(self, definition: MacroDefinition, function: Callable[..., Any] | None = None) -> None:
        self.definition = definition
        self.function = function
        self.name = definition.name
        self.package = definition.package_name
        self.is_builtin = not definition.file
        self.replaces_builtin = False

    @cached_property
    def tag(self) -> Tag:
        found = self.definition
        return parse(Source(found.macro_sql, found.file, found.line, f"in macro {self.name}", self.package))[0]

    @property
    def place(self) -> Place | None:
        return None if self.is_builtin else self.tag.place()

    @cached_property
    def parameters(self) -> list[str]:
        if self.function is None:
            return parameter_names(self.tag)
        code = self.function.__code__
        return list(code.co_varnames[1 : code.co_argcount])

    @property
    def signature(self) -> str:
        """As a user would write it, such as `ratio(top, bottom, digits=2)`."""
        if self.function is None:
            _, bracket, rest = re.sub(r"(?<=\() | (?=\)$)", "", " ".join(self.tag.text.split())).partition("(")
            return self.name + (bracket + rest if self.tag.keyword != "materialization" else "()")
        shown = [each.replace(annotation=each.empty) for each in inspect.signature(self.function).parameters.values()]
        return f"{self.name}({', '.join(map(str, shown[1:]))})"

    def python_routine(self) -> Routine | None:
        function = self.function
        if function is None:
            return None

        def run(scope: Scope, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
            try:
                return function(scope[NAMESPACE], *args, **kwargs)
            except TypeError as problem:
                caller, _, reason = str(problem).partition("() ")
                if caller != function.__qualname__:
                    raise
                if stray := re.match(r"got an unexpected keyword argument '(\w+)'", reason):
                    raise BadCall(f"has no parameter `{stray[1]}`", did_you_mean(stray[1], self.parameters)) from None
                raise BadCall(reason) from None

        return run

    def bad_call(self, problem: BadCall, from_builtin: bool) -> PlaitError:
        signature = self.signature.removeprefix("default__") if self.is_builtin else self.signature
        message = f"The macro `{signature.partition('(')[0]}` {problem}."
        if self.replaces_builtin and from_builtin:
            hint = "It replaces the built-in macro of the same name. Rename it, or give it the built-in's parameters."
            return error("bad-call", message, self.place, hint)
        defined = f", at {self.place}" if self.place else ""
        return error("bad-call", message, hint=f"{problem.hint} It is defined as `{signature}`{defined}.".lstrip())


def definitions_in(source: Source, original_file_path: str) -> list[MacroDefinition]:
    definitions = []
    text = source.text.rstrip()
    line, counted, end = 1, 0, len(text) - len(text.lstrip())
    for block in named_blocks(source, MACRO_KEYWORDS):
        # As in dbt, a macro's text includes the white space that a `-` on its outer tags takes.
        start = block.opening.start
        if text[start + 2] == "-":
            start = end + len(text[end:start].rstrip())
        end = block.closing.end
        if text[end - 3] == "-":
            end = skip_space(text, end)
        line += text.count("\n", counted, start)
        counted = start
        definitions.append(
            MacroDefinition(
                name=_macro_name(block),
                package_name=source.package,
                original_file_path=original_file_path,
                macro_sql=text[start:end],
                supported_languages=_languages(block.opening),
                file=source.path,
                line=line,
            )
        )
    return definitions


def _macro_name(block: Block) -> str:
    if block.opening.keyword == "macro":
        return block.name
    if block.opening.keyword == "materialization":
        adapter = _ADAPTER.search(block.opening.text)
        return f"materialization_{block.name}_{adapter[1] if adapter else 'default'}"
    return f"test_{block.name}"


def _languages(tag: Tag) -> list[str] | None:
    if tag.keyword != "materialization":
        return None
    listed = _LANGUAGES.search(tag.text)
    return re.findall(r"\w+", listed[1]) if listed else ["sql"]

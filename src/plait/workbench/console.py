"""What a console does with a line of input, apart from the terminal."""

import re
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from plait.compile.compiler import Compiler
from plait.compile.guard import guard
from plait.context.context import Context
from plait.diagnostics import PlaitError, error
from plait.manifest.nodes import Node
from plait.run.rows import Rows
from plait.run.scheduler import run_interruptibly
from plait.templating.evaluator.scope import Scope, local_names
from plait.templating.rendering import as_template, evaluate
from plait.templating.source import Source
from plait.templating.syntax.tree import parse
from plait.warehouses.statements import WRITING_VERBS, tokens

Value = TypeVar("Value")
PATH = "<console>"
_NAME_ARGUMENT = re.compile(r"""\b(ref|var|source)\(\s*(?:['"](\w+)['"]\s*,\s*)?['"](\w*)$""")
_QUERY_VERBS = ("select", "with", "from", "values", "table", "show", "describe", "explain", "summarize", "pivot")
_DOTTED = re.compile(r"((?:\w+\.)*)(\w*)$")
_ASSIGNMENT = re.compile(r"\s*(?:set\s+)?(\w+\s*=(?!=).*)", re.DOTALL)


def console_context(compiler: Compiler, node: Node | None) -> Context:
    """In a node's context, or in that of a query of the root project. Either may refer to any model."""
    session, root = compiler.session, compiler.session.project.root.name
    query = Node(
        unique_id=f"sql_operation.{root}.console",
        resource_type="operation",
        package_name=node.package_name if node else root,
        name="console",
        alias="console",
        path="",
        original_file_path="",
        database=session.target.get("database"),
        schema=session.target["schema"],
    )
    context = Context(session, node or query)
    if node and "ref" not in session.registry.by_name:
        free = Context(session, query)
        free.ephemerals = context.ephemerals
        context["ref"] = free["ref"]
    return context


def _is_statement(sql: str, context: Context) -> bool:
    """As against an expression, such as `replace(...)`."""
    first, second, *_ = [*(token[0].lower() for token in islice(tokens(sql, context.session.dialect), 2)), "", ""]
    return first in _QUERY_VERBS or (first in WRITING_VERBS and second != "(")


def is_unfinished(text: str) -> bool:
    """Whether more lines should follow, because a tag or a block is still open."""
    try:
        parse(Source(text))
    except PlaitError as fault:
        return "never closed" in fault.diagnostics[0].message and not text.endswith("\n")
    return False


class Console:
    """`enter` gives the compiler and the context for one input. Names that an input sets are kept for the next."""

    def __init__(self, enter: Callable[[], AbstractContextManager[tuple[Compiler, Context]]], scope: Scope) -> None:
        self.enter = enter
        self.scope = scope
        self._last = ""
        self._context: Context | None = None

    def start(self) -> None:
        """Read the project now, for its mistakes and for completion."""
        with self.enter() as (_, self._context):
            pass

    @property
    def target_path(self) -> str:
        assert self._context is not None
        return self._context.session.project.target_path

    def evaluate(self, text: str) -> Any:
        """An expression's value, or a template's text. `name = value` sets a name."""
        assignment = _ASSIGNMENT.fullmatch(text)
        template = f"{{% set {assignment[1]} %}}" if assignment else as_template(text)
        value = self._attempt(lambda compiler, context: self._value(template, context))
        if isinstance(value, str) and value.strip():
            self._last = template
        return value

    def query(self, text: str, limit: int) -> Rows:
        """Run a template, or else the last input that gave text. What is not a query is selected."""
        template = text if text.strip() else self._last
        if not template:
            raise error("console", "There is nothing to run yet.", hint="Write `:sql select ...`.")

        def run(compiler: Compiler, context: Context) -> Rows:
            sql = str(self._value(template, context))
            sql = compiler.with_ephemerals(context, sql if _is_statement(sql, context) else f"select {sql}")
            return Rows.of(context.session.access.execute(context, sql, fetch=True, limit=limit))

        return self._attempt(run)

    def _attempt(self, action: Callable[[Compiler, Context], Value]) -> Value:
        with self.enter() as (compiler, self._context):
            work = partial(guard, self._context, partial(action, compiler))
            # After debug(), this is the node's thread, whose connection has its temporary tables.
            if threading.current_thread() is not threading.main_thread():
                return work()[0]
            return run_interruptibly(work, self._context.session.access.cancel)[0]

    def _value(self, template: str, context: Context) -> Any:
        # A replay must not assign again.
        scope = self.scope if context.session.output.held is None else dict(self.scope)
        return evaluate(Source(template, PATH, package=context.package), context, scope)

    def variables(self) -> dict[str, Any]:
        return {name: self.scope[name] for name in local_names(self.scope)}

    def completions(self, before: str) -> tuple[list[str], int]:
        """What may stand at the end of this text, and how many of its characters that replaces."""
        if self._context is None:
            return [], 0
        if argument := _NAME_ARGUMENT.search(before):
            known, typed = self._argument_names(self._context, argument[1], argument[2]), argument[3]
        else:
            dotted = _DOTTED.search(before)
            assert dotted is not None
            known, typed = self._names(self._context, dotted[1].split(".")[:-1]), dotted[2]
        return sorted({name for name in known if name.startswith(typed) and not name.startswith("_")}), len(typed)

    def _argument_names(self, context: Context, function: str, first: str | None) -> Iterable[str]:
        if function == "var":
            return map(str, context.session.project.vars_for(context.package))
        names = context.session.lookup.names(function)
        if function == "ref":
            return names
        pairs = [name.partition(".") for name in names]
        return [table if first else source for source, _, table in pairs if first in (None, source)]

    def _names(self, context: Context, path: list[str]) -> Iterable[str]:
        if not path:
            return [*local_names(self.scope), *(name for name in context.names() if "__" not in name)]
        with suppress(PlaitError):
            owner = evaluate(Source(as_template(".".join(path))), context, dict(self.scope))
            return map(str, owner if isinstance(owner, Mapping) and not hasattr(owner, "render") else dir(owner))
        return ()

"""A template's tags as closures that write to a list.

Scoping is Jinja's: `if` shares its scope, and every other block works on a copy. A subclass of `Builder` can wrap
any step, which is how output is traced back to its source without slowing an ordinary run.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from jinja2 import nodes
from jinja2.runtime import LoopContext

from plait.diagnostics import PlaitError, add_place, error
from plait.templating.evaluator.expressions import Expression, arguments, assignment, expression, join, plain_name
from plait.templating.evaluator.faults import Return, at_tag
from plait.templating.evaluator.lost_sets import end_turn, lost_set
from plait.templating.evaluator.scope import BODY, NAMESPACE, SANDBOX, Routine, Scope, Step, evaluates_tag
from plait.templating.evaluator.signatures import Signature, reads
from plait.templating.guards import limits
from plait.templating.guards.sandbox import report_suspicious
from plait.templating.macros import Macro
from plait.templating.source import Tag
from plait.templating.syntax.parser import syntax_of
from plait.templating.syntax.tree import NEED_A_LOADER, unusable, walk


def guarded(evaluate: Expression, tag: Tag) -> Expression:
    @evaluates_tag
    def run(scope: Scope) -> Any:
        try:
            return evaluate(scope)
        except Exception as problem:
            raise at_tag(problem, tag, scope) from None

    return run


class Builder:
    def __init__(self) -> None:
        self.routines: dict[Macro, Routine] = {}

    def macro_routine(self, macro: Macro) -> Routine:
        """Built on a macro's first call, and shared by every node that calls it."""
        routine = self.routines[macro] = macro.python_routine() or self.routine(macro.tag)
        return routine

    def finish(self, out: list[Any]) -> Any:
        return join(out)

    def block(self, tags: list[Tag]) -> Step:
        steps: list[tuple[str, Step]] = []  # Each with the text before it.
        rest = ""
        for step in map(self.step, tags):
            if isinstance(step, str):
                rest += step
            else:
                steps.append((rest, step))
                rest = ""
        if len(tags) == len(steps) == 1:
            return steps[0][1]

        def run(scope: Scope, out: list[Any]) -> str | None:
            for text, step in steps:
                if text:
                    out.append(text)
                if signal := step(scope, out):
                    return signal
            if rest:
                out.append(rest)
            return None

        return run

    def step(self, tag: Tag) -> Step | str:
        if tag.keyword == "text":
            return tag.text
        try:
            step: Step = getattr(self, _METHODS[tag.keyword])(tag)
        except PlaitError as fault:
            raise fault if fault.diagnostics[0].place else add_place(fault, tag.place()) from None
        except RecursionError:
            raise error("template-limit", "This expression is too long.", tag.place(), "Split it up.") from None
        return step

    def body(self, tag: Tag) -> Step:
        return self.block(tag.body or [])

    def output(self, tag: Tag, evaluate: Expression) -> Step:
        @evaluates_tag
        def run(scope: Scope, out: list[Any]) -> None:
            try:
                out.append(str(evaluate(scope)))
            except Exception as problem:
                raise at_tag(problem, tag, scope) from None

        return run

    def routine(self, tag: Tag) -> Routine:
        signature, body, finish = Signature(tag), self.body(tag), self.finish

        def run(scope: Scope, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
            signature.bind(scope, args, kwargs)
            out: list[Any] = []
            body(scope, out)
            return finish(out)

        return run

    def _print(self, tag: Tag) -> Step:
        syntax = syntax_of(tag)
        return self.output(tag, expression(syntax, syntax.node))

    def _do(self, tag: Tag) -> Step:
        syntax = syntax_of(tag)
        evaluate = expression(syntax, syntax.node.node)

        @evaluates_tag
        def run(scope: Scope, out: list[Any]) -> None:
            try:
                evaluate(scope)
            except Exception as problem:
                raise at_tag(problem, tag, scope) from None

        return run

    def _leave(self, tag: Tag) -> Step:
        return lambda scope, out: tag.keyword

    def _load(self, tag: Tag) -> Step:
        def run(scope: Scope, out: list[Any]) -> None:
            hint = "Put shared code in a macro under macros/: every template can call it without importing it."
            raise unusable(tag, "unsupported", hint)

        return run

    def _if(self, tag: Tag) -> Step:
        branches = []
        branch: Tag | None = tag
        while branch is not None:
            branches.append((None if branch.keyword == "else" else _condition(branch), self.body(branch)))
            branch = branch.alternative
        test, only = branches[0]
        if test and len(branches) == 1:
            return lambda scope, out: only(scope, out) if test(scope) else None

        def run(scope: Scope, out: list[Any]) -> str | None:
            for holds, body in branches:
                if holds is None or holds(scope):
                    return body(scope, out)
            return None

        return run

    def _set(self, tag: Tag) -> Step:
        syntax = syntax_of(tag)
        name, assign = plain_name(syntax, syntax.node.target), assignment(syntax, syntax.node.target)
        if tag.body is None:
            evaluate, capture = expression(syntax, syntax.node.node), None
        else:
            evaluate, capture = expression(syntax, syntax.node.filter), self._capture(tag)

        @evaluates_tag
        def run(scope: Scope, out: list[Any]) -> str | None:
            inner = scope if capture is None else capture(scope)
            if isinstance(inner, str):
                return inner
            try:
                if name:
                    scope[name] = evaluate(inner)
                else:
                    assign(scope, evaluate(inner))
            except Exception as problem:
                raise at_tag(problem, tag, scope) from None
            return None

        return run

    def _capture(self, tag: Tag) -> Callable[[Scope], Scope | str]:
        """Run a block's body, and give the scope in which its filter finds the text, or its `break`."""
        body, finish = self.body(tag), self.finish

        def run(scope: Scope) -> Scope | str:
            inner = scope.copy()
            out: list[Any] = []
            if signal := body(inner, out):
                return signal
            inner[BODY] = finish(out)
            return inner

        return run

    def _filter(self, tag: Tag) -> Step:
        syntax = syntax_of(tag)
        capture, emit = self._capture(tag), self.output(tag, expression(syntax, syntax.node.filter))
        return lambda scope, out: inner if isinstance(inner := capture(scope), str) else emit(inner, out)

    def _with(self, tag: Tag) -> Step:
        syntax, body = syntax_of(tag), self.body(tag)
        pairs = [
            (assignment(syntax, target), expression(syntax, value))
            for target, value in zip(syntax.node.targets, syntax.node.values, strict=True)
        ]

        def assigned(scope: Scope) -> Scope:
            inner = scope.copy()
            for assign, evaluate in pairs:
                assign(inner, evaluate(scope))
            return inner

        enter = guarded(assigned, tag)
        return lambda scope, out: body(enter(scope), out)

    def _group(self, tag: Tag) -> Step:
        """No template extends another and SQL is not HTML, so `block` and `autoescape false` only give a scope."""
        if tag.keyword == "autoescape" and tag.text.strip() not in ("false", "False"):
            hint = "To escape one value for HTML, write `value | escape`."
            raise error("unsupported", "Plait does not turn on Jinja's `autoescape`.", hint=hint)
        body = self.body(tag)
        return lambda scope, out: body(scope.copy(), out)

    def _for(self, tag: Tag) -> Step:
        syntax = syntax_of(tag)
        node, body, finish = syntax.node, self.body(tag), self.finish
        name, assign = plain_name(syntax, node.target), assignment(syntax, node.target)
        evaluate = expression(syntax, node.iter)
        keep = node.test and expression(syntax, node.test)
        otherwise = tag.alternative and self.body(tag.alternative)
        wants_loop = reads(tag.body or [], "loop")
        # Unless the body assigns a name or holds on to its scope, one copy serves all turns.
        needs_copies = any(each.keyword in ("set", "macro", "call") for each in walk(tag.body or []))
        lost = needs_copies and lost_set(tag)

        def kept(scope: Scope, items: Iterable[Any]) -> Iterable[Any]:
            for item in items:
                inner = scope.copy()
                assign(inner, item)
                if keep(inner):
                    yield item

        @evaluates_tag
        def scopes(scope: Scope, items: Iterable[Any], out: list[Any], depth: int) -> Iterable[Scope]:
            """A generator, so that a fault in the loop's own tag is told apart from one in its body."""

            def recurse(nested: Iterable[Any], _: Any, depth: int) -> Any:
                nested_out: list[Any] = []
                repeat(scope, nested, nested_out, depth)
                return finish(nested_out)

            namespace, inner = scope[NAMESPACE], scope.copy()
            try:
                if keep:
                    items = kept(scope, items)
                if wants_loop:
                    items = LoopContext(items, scope[SANDBOX].undefined, recurse if node.recursive else None, depth)  # type: ignore[arg-type]
                for item in items:
                    namespace.steps += 1
                    if not namespace.steps & 63:
                        namespace.check_clock()
                        if len(out) > limits.MAX_PIECES:
                            raise limits.too_large()
                    if wants_loop:
                        item, inner["loop"] = item
                    if name:
                        inner[name] = item
                    else:
                        assign(inner, item)
                    yield inner
                    if needs_copies:
                        inner = scope.copy()
            except Exception as problem:
                raise at_tag(problem, tag, scope) from None

        def repeat(scope: Scope, items: Iterable[Any], out: list[Any], depth: int = 0) -> str | None:
            completed = False
            for inner in scopes(scope, items, out, depth):
                signal = body(inner, out)
                if lost:
                    end_turn(lost, scope, inner)
                if signal == "break":
                    break
                completed = completed or signal is None  # As in Jinja, a pass that was cut short does not count.
            return otherwise(scope.copy(), out) if otherwise and not completed else None

        items = guarded(_pairs(evaluate) if isinstance(node.target, nodes.Tuple) else evaluate, tag)
        return lambda scope, out: repeat(scope, items(scope), out)

    def _closure(self, tag: Tag) -> Callable[[Scope], Callable[..., Any]]:
        routine = self.routine(tag)
        return lambda scope: lambda *args, **kwargs: routine(scope.copy(), args, kwargs)

    def _macro(self, tag: Tag) -> Step:
        if tag.keyword != "macro":  # As in dbt, a test or docs block in a node's own file defines nothing.
            return lambda scope, out: None
        syntax, close = syntax_of(tag), self._closure(tag)
        name = syntax.name(syntax.node.name)

        def call(scope: Scope, /, *args: Any, **kwargs: Any) -> Any:
            try:
                return close(scope)(*args, **kwargs)
            except Return as returned:
                return returned.value

        return lambda scope, out: scope.__setitem__(name, partial(call, scope))

    def _call(self, tag: Tag) -> Step:
        syntax, close = syntax_of(tag), self._closure(tag)
        callee, evaluate = expression(syntax, syntax.node.call.node), arguments(syntax, syntax.node.call)

        def call(scope: Scope) -> Any:
            function = callee(scope)
            args, kwargs = evaluate(scope)
            printed = function(*args, caller=close(scope), **kwargs)
            return "" if printed is None else printed

        return self.output(tag, call)


def _pairs(evaluate: Expression) -> Expression:
    """Without `.items()`, a dict's keys are unpacked, and a key such as 'CA' gives 'C' and 'A'."""

    def run(scope: Scope) -> Any:
        if type(items := evaluate(scope)) is dict and isinstance(next(iter(items), None), str):
            report_suspicious(items)
        return items

    return run


def _condition(tag: Tag) -> Expression:
    syntax = syntax_of(tag)
    conditions = [expression(syntax, each) for each in _joined_by_and(syntax.node.test)]
    reads_text = "env_var" in tag.text

    @evaluates_tag
    def holds(scope: Scope) -> bool:
        try:
            for evaluate in conditions:
                if not (value := evaluate(scope)):
                    return False
            if reads_text and isinstance(value, str) and value.lower() == "false":
                report_suspicious(value)
            return True
        except Exception as problem:
            raise at_tag(problem, tag, scope) from None

    return holds


def _joined_by_and(node: nodes.Expr) -> list[nodes.Expr]:
    return [*_joined_by_and(node.left), node.right] if isinstance(node, nodes.And) else [node]


_METHODS = {
    **{keyword: f"_{keyword}" for keyword in ("print", "do", "if", "set", "filter", "with", "for", "call")},
    **dict.fromkeys(NEED_A_LOADER, "_load"),
    **dict.fromkeys(("break", "continue"), "_leave"),
    **dict.fromkeys(("block", "autoescape"), "_group"),
    **dict.fromkeys(("macro", "test", "data_test", "materialization", "docs"), "_macro"),
}

"""What the evaluator needs from whoever supplies a template's names."""

from collections.abc import Iterable
from operator import sub
from time import monotonic, thread_time
from typing import Any

from plait.diagnostics import did_you_mean
from plait.manifest.nodes import MacroDefinition
from plait.templating.evaluator.faults import Return
from plait.templating.evaluator.scope import NAMESPACE, SANDBOX
from plait.templating.evaluator.signatures import BadCall
from plait.templating.evaluator.statements import Builder
from plait.templating.guards import limits
from plait.templating.guards.sandbox import Unreachable, report_suspicious, sandbox
from plait.templating.macros import Macro

_QUESTIONS = ("is_incremental", "should_full_refresh")  # They always exist, so to test one uncalled is a slip.
QUICK_SECONDS = 0.02  # Until then, nobody looks at a template's memory.
SECONDS_BETWEEN_CHECKS = 0.002  # CPU time and memory take system calls to read, and the time of day does not.


class Namespace(dict[str, Any], Unreachable):
    """The global names of a rendering. A subclass can supply them on demand, through `__missing__`."""

    __slots__ = ("allowed", "builder", "calls", "checked", "memory", "started", "steps")

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.calls: list[Macro] = []  # The macros that are running, outermost first.
        self.steps = 0
        self.started = self.checked = 0.0

    def restart_clock(self) -> None:
        """Time spent on a query does not count against the template."""
        self.started = 0.0

    def check_clock(self) -> None:
        now = monotonic()
        if self.started and now - self.checked < SECONDS_BETWEEN_CHECKS:
            return
        self.checked = now
        if not self.started:
            self.started = thread_time()
            self.allowed: float = limits.MAX_SECONDS
            self.memory: list[int] = []
            return
        seconds = thread_time() - self.started
        if seconds > limits.PATIENCE.get():
            raise limits.too_slow(limits.PATIENCE.get())
        if seconds > self.allowed:
            self.allowed = max(self.allowed, self.seconds_allowed())
            if seconds > self.allowed:
                raise limits.too_slow(self.allowed)
        if seconds > QUICK_SECONDS:
            marks = limits.memory_marks()
            self.memory = self.memory or marks
            if min(map(sub, marks, self.memory)) > limits.MAX_MEMORY:
                raise limits.too_much_memory()

    def seconds_allowed(self) -> float:
        """Asked only when the usual time is up."""
        return limits.MAX_SECONDS

    def called_directly(self, macro: Macro) -> None:
        """The template itself, not another macro, calls this macro."""

    def show(self, text: str) -> None:
        """The template prints a table for its user."""

    def remedy_for_missing(self, name: str, local_names: Iterable[str]) -> str:
        return did_you_mean(name, [*local_names, *self])


class BoundMacro:
    """What a template gets for a macro's name. Attributes that start with `_` are out of its reach."""

    __slots__ = ("_macro", "_namespace")

    def __init__(self, macro: Macro, namespace: Namespace) -> None:
        self._macro = macro
        self._namespace = namespace

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        macro, namespace = self._macro, self._namespace
        calls, builder = namespace.calls, namespace.builder
        if not calls:
            namespace.called_directly(macro)
        elif len(calls) >= limits.MAX_CALL_DEPTH:
            raise limits.too_deep()
        namespace.steps += 1
        if not namespace.steps & 63:
            namespace.check_clock()
        routine = builder.routines.get(macro) or builder.macro_routine(macro)
        calls.append(macro)
        try:
            return routine({NAMESPACE: namespace, SANDBOX: _STRICT}, args, kwargs)
        except Return as returned:
            return returned.value
        except BadCall as problem:
            raise macro.bad_call(problem, from_builtin=len(calls) < 2 or calls[-2].is_builtin) from None
        finally:
            calls.pop()

    def __bool__(self) -> bool:
        if self._macro.name in _QUESTIONS:
            report_suspicious(self)
        return True

    @property
    def macro(self) -> MacroDefinition:
        return self._macro.definition

    @property
    def arguments(self) -> list[str]:
        return self._macro.parameters

    def get_macro(self) -> "BoundMacro":
        return self

    def get_name(self) -> str:
        return self._macro.name

    def __repr__(self) -> str:
        return f"<macro {self._macro.name}>"


_STRICT = sandbox()

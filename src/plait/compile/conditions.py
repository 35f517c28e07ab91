"""Template logic that cannot do what it says: a condition that goes only one way, or a loop that misleads."""

import re

from jinja2.utils import missing

from plait.context.context import Context
from plait.diagnostics import Diagnostic, near_matches
from plait.templating.evaluator.scope import local_names, running_steps, running_tags
from plait.templating.evaluator.signatures import LeftOut
from plait.templating.guards.sandbox import Missing
from plait.templating.namespace import BoundMacro

CODE = "constant-condition"
_TARGET_KEYS = ("name", "schema", "type")


def check_logic(context: Context, value: Missing | BoundMacro | str | dict[str, object]) -> None:
    found = None
    if isinstance(value, dict):
        message = f"This loops over a dict's keys, so the names get the letters of '{next(iter(value))}'."
        found = Diagnostic("unpacked-key", message, hint="For its keys and values, add `.items()`.")
    elif isinstance(value, str):
        message = f"This is the text '{value}', which counts as true: an environment variable is always text."
        found = Diagnostic(CODE, message, hint="Compare it: `env_var(...) | lower == 'true'`.")
    elif isinstance(value, BoundMacro):
        name = value.get_name()
        if any(re.search(rf"(?<![\w'\"]){name}\b(?!\s*\()", tag.text) for tag in running_tags()[:1]):
            message = f"`{name}` is not called here, so it counts as true on every run."
            found = Diagnostic(CODE, message, hint=f"Write `{name}()`.")
            if name == "is_incremental" and (context.session.flags.only_reads or _is_incremental(context)):
                context.session.warn(found)  # On this run, the call would have given the same.
                return
    elif not isinstance(value, LeftOut) and (hint := _near_miss_hint(context, value)):
        found = Diagnostic(CODE, f"`{value._undefined_name}` is not defined.", hint=hint)
    if found:
        context.session.stop(found)


def _is_incremental(context: Context) -> bool:
    with context.session.access.recording():  # A replay does not ask again.
        return bool(context.call("is_incremental"))


def _near_miss_hint(context: Context, value: Missing) -> str:
    """To test a name or a key that may be absent is an idiom, so only a near miss of a known one counts."""
    name, is_bare = str(value._undefined_name), value._undefined_obj is missing
    if name in context.state.checked_names or not (is_bare or value._undefined_obj is context.get("target", missing)):
        return ""
    context.state.checked_names |= {name}
    for tag, scope in running_steps()[:1]:
        word = re.escape(name)
        is_set_on_some_path = re.search(rf"\b(?:set|for)\s+(?:\w+\s*,\s*)*{word}\b", tag.source.text)
        if is_set_on_some_path or not re.search(rf"\b{word}\b", tag.text):
            return ""
        if is_bare and name in context.session.project.vars_for(context.package):
            return f"To read the var of that name, write `var('{name}')`."
        # `target.dbname` is no slip: another engine has it.
        known = local_names(scope) if is_bare else [key for key in _TARGET_KEYS if abs(len(key) - len(name)) < 2]
        if matches := near_matches(name, known, cutoff=0.75):
            return f"Did you mean `{matches[0]}`? To test whether it exists, write `is defined`."
    return ""

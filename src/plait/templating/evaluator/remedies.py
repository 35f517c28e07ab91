"""What went wrong under a tag, in a template author's words, with the remedy where one can be known."""

import re
from collections.abc import Mapping
from typing import Any

from jinja2 import Undefined
from jinja2.utils import missing

from plait.diagnostics import did_you_mean
from plait.templating.evaluator.scope import NAMESPACE, Scope, local_names
from plait.templating.source import Tag

KEYS_SHOWN = 12
_KINDS = {
    "NoneType": "none",
    "str": "text",
    "int": "a number",
    "float": "a number",
    "Decimal": "a number",
    "bool": "true or false",
    "list": "a list",
    "tuple": "a list",
    "dict": "a dict",
    "generator": "the output of a filter such as `map`",
    "BoundMacro": "a macro",
    **dict.fromkeys(("function", "method", "builtin_function_or_method", "partial"), "a function"),
    "QueryTable": "a query's result",
    "FlagsView": "`flags`",
}
_READERS = {"var": "var", "config": "config.get"}
_CONVERT = "Convert one of them with `| int`, `| float` or `| string`. Environment variables are always text."
# Python's message, and Plait's message and hint. The groups are names of types.
_REWORDINGS = {
    r"Range too big\..*": ("A `range` may have at most 100,000 numbers, as in dbt.", "Generate the rows in SQL."),
    r"'(\w*method)' object is not iterable": ("This value is {0}, and not its result.", "Add `()`, as in `.items()`."),
    r"'(\w+)' object is not iterable": ("This value is {0}, so it cannot be looped over or joined.", ""),
    r"argument of type '(\w+)' is not .*iterable": ("The value after `in` is {0}, so it holds nothing.", ""),
    r"object of type '(generator)' has no len\(\)": ("This is {0}, which has no length yet.", "Put `| list` first."),
    r"object of type '(\w+)' has no len\(\)": ("This value is {0}, so it has no length.", ""),
    r"'(\w+)' object is not callable": (
        "This value is {0}, so it cannot be called.",
        "Drop the brackets or, if a variable hides a macro of the same name, rename the variable.",
    ),
    r'can only concatenate (str) \(not "(\w+)"\).*': ("`+` cannot join {0} and {1}.", "Join text with `~`."),
    r'can only concatenate (list) \(not "(\w+)"\).*': ("`+` cannot join {0} and {1}.", "Put the item in `[ ]`."),
    r"unsupported operand .*: '(\w+)' and '(\w+)'": ("This operator cannot combine {0} and {1}.", _CONVERT),
    r"'.{1,2}' not supported between instances of '(\w+)' and '(\w+)'": ("Cannot compare {0} with {1}.", _CONVERT),
}
# A call of `var`, `log`, a filter or a method of `adapter`, under Python's name for it.
_BAD_CALL = re.compile(r"(?:[\w.<>]+\.)??(\w+)(?:\.__call__)?\(\) ((?:got|missing|takes) .*)")
_FILTERS = {name: name for name in ("int", "float", "list", "sum", "min", "max", "abs", "round", "upper", "lower")}
_FILTERS |= {"len": "length", "str": "string", "sorted": "sort"}
# Functions of Python, and words of SQL, that people expect to find in Jinja.
_OTHER_LANGUAGES = {
    **{name: f"Jinja has a filter for it: `value | {known_as}`." for name, known_as in _FILTERS.items()},
    "enumerate": "Inside a `for`, `loop.index0` is the position.",
    "isinstance": "Jinja has tests for it: `is string`, `is number`, `is mapping`, `is sequence`.",
    "datetime": "It is `modules.datetime`.",
    "re": "It is `modules.re`.",
    "null": "Jinja's word is `none`. For SQL's, put quotes around it: 'null'.",
}


def describe_exception(problem: Exception, scope: Scope) -> tuple[str, str]:
    """A message and a remedy."""
    text = str(problem)
    message, hint = f"{type(problem).__name__}: {text}", ""
    if isinstance(problem, re.error):
        message = f"This is no valid regular expression: {text}."
    elif type(problem) is KeyError:
        message = f"There is no key {text}."
    elif isinstance(problem, TypeError) and (call := _BAD_CALL.fullmatch(text)):
        name = re.sub(r"^(?:_|(?:sync_)?do_)", "", call[1]).lower()
        # Python's counts include arguments that the template does not give.
        reason = "got too many arguments" if call[2].startswith("takes") else call[2].replace("'", "`")
        message = f"`{name}` {'is ' * reason.startswith('missing')}{reason}."
    for pattern, (wording, remedy) in _REWORDINGS.items():
        if found := re.fullmatch(pattern, text):
            message, hint = wording.format(*map(_kind, found.groups())), remedy
            break
    return message, (_unset_var(scope) or hint) if "NoneType" in text else hint


def describe_undefined(undefined: Undefined, tag: Tag, scope: Scope) -> tuple[str, str]:
    """A message and a remedy."""
    name, owner = undefined._undefined_name, undefined._undefined_obj
    if undefined._undefined_hint:
        message, _, hint = undefined._undefined_hint.partition("\n")
        return message, hint
    if owner is missing:
        if name in _OTHER_LANGUAGES and (name == "null" or re.search(rf"\b{name}[(.]", tag.text)):
            return f"`{name}` is not defined.", _OTHER_LANGUAGES[name]
        hint = scope[NAMESPACE].remedy_for_missing(str(name), local_names(scope))
        return f"`{name}` is not defined.", "\n".join(filter(None, (hint, _by_position(str(name), tag, bool(hint)))))
    if explain := getattr(type(owner), "_explain_missing", None):
        return explain(owner, str(name))  # type: ignore[no-any-return]
    if owner is None:
        return f"This value is none, so it has no `{name}`.", _unset_var(scope)
    if (function := type(owner).__name__.lower()) in _READERS:
        return f"`{function}` has no `{name}`.", f"Write `{_READERS[function]}('{name}')`."
    if isinstance(name, int) and hasattr(owner, "__len__") and not isinstance(owner, Mapping):
        return f"There is no item {name}: the length of this is {len(owner)}.", "Positions count from 0."
    if isinstance(owner, dict) and isinstance(inner := owner.get("datetime"), type) and hasattr(inner, str(name)):
        return f"`modules.datetime` has no `{name}`.", f"Write `modules.datetime.datetime.{name}`."
    known = names_in(owner)
    hint = did_you_mean(str(name), known)
    if hasattr(owner, "keys") and not hasattr(owner, "render"):
        listed = f"Its keys are: {', '.join(map(str, known[:KEYS_SHOWN]))}{', ...' * (len(known) > KEYS_SHOWN)}."
        return f"This has no key `{name}`.", hint or (listed if known else "It is empty.")
    return f"This value is {_kind(type(owner).__name__)}, so it has no `{name}`.", hint


def _kind(type_name: str) -> str:
    """Engines have classes of their own, such as DuckDBRelation."""
    return _KINDS.get(type_name) or "a " + re.sub(r"\w+(?=Relation$|Column$)", "", type_name).lower()


def names_in(owner: Any) -> list[Any]:
    if callable(getattr(type(owner), "keys", None)) and not hasattr(owner, "render"):
        return list(owner.keys() or ())
    return [each for each in dir(owner) if not each.startswith("_")]


def _by_position(name: str, tag: Tag, has_hint: bool) -> str:
    """What the text around an undefined name suggests."""
    text, word = tag.source.text, re.escape(name)
    if text[text.rfind("\n", 0, tag.start) + 1 : tag.start].lstrip().startswith("--"):
        return "Jinja runs inside SQL comments too. To switch it off, write `{# ... #}`."
    if re.search(rf"\{{%-?\s*set\s+{word}\b", text[: tag.start]):
        return "Its `set` did not run, or is inside a loop. To keep a value after a loop, use `namespace()`."
    if re.search(rf"[(,=\[]\s*{word}\s*[,)\]]", tag.text):
        return f"If it is meant as text, such as a column's name, put quotes around it: '{name}'."
    if tag.text.strip() == name and text[tag.start - 1 : tag.start] == text[tag.end : tag.end + 1] == "'":
        return f"If it is meant as text, drop the braces: '{name}'."
    if not has_hint and re.search(rf"(?<![\w.]){word}\.\w+\(", tag.text):
        return "If it is a package, add it to packages.yml and run `plait deps`."
    return ""


def _unset_var(scope: Scope) -> str:
    """While parsing, a var that is not set is none and no error, as in dbt. So it fails further on."""
    var = scope[NAMESPACE].get("var")
    if not (unset := getattr(var, "_unset", None)):
        return ""
    found = var._missing(unset[-1]).diagnostics[0]
    return f"{found.message} {found.hint}"

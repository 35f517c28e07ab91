"""Slips that dbt prints into SQL without a word: an undefined name, a missing key, a `set` that a loop forgets.

They count only where the root project wrote them, and only if they reach the SQL outside a comment.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from typing import Any, Literal

from jinja2.utils import Namespace as JinjaNamespace
from jinja2.utils import missing
from msgspec import Struct

from plait.compile.replay import replay
from plait.context.context import Context
from plait.context.names.config import changes_rows
from plait.diagnostics import Diagnostic, near_matches, warning
from plait.templating.evaluator.lost_sets import LostSet
from plait.templating.evaluator.remedies import describe_undefined, names_in
from plait.templating.evaluator.scope import Scope, running_steps, running_tags
from plait.templating.evaluator.signatures import LeftOut
from plait.templating.guards.sandbox import Missing
from plait.templating.source import Tag
from plait.templating.syntax.scanner import scan
from plait.templating.syntax.tree import walk
from plait.templating.tracing import Origin, Tracer
from plait.warehouses.statements import tokens

UNDEFINED = "undefined-in-sql"
LOOP, KEY, LOST_SET = "undefined-loop", "missing-key", "set-in-loop"
# In a replay, private-use characters stand for undefined values: no filter changes them.
_MARK, _MARKS = "\U000f8000", 0x1000
_ANY_MARK = re.compile(f"[{_MARK}-{chr(ord(_MARK) + _MARKS - 1)}]")
_OPERATORS = frozenset("+-*/%=<>|")
_END_OF_RUN = ("results", "schemas", "database_schemas")  # `compile` renders on-run-end hooks without them.
_AGGREGATES = frozenset({"count", "sum", "avg", "array_agg", "string_agg", "listagg"})
_SORT_KEY = re.compile(r"\border by (?:(?!\b(?:limit|offset|rows|range|select)\b)[^()])*[^(),]$")
_FIRST_NAME = re.compile(r"\s*([^\W\d]\w*)")
_COMPUTED_KEY = re.compile(r"\[[^'\"]+\]\s*(?:$|\|)")
_SCOPES = ("for", "macro", "call", "with", "filter")

Action = Callable[[Context], Any]
Site = tuple[object, ...]
Role = Literal["value", "modifier", "clause"]


class _Slip(Struct):
    value: Missing
    steps: list[tuple[Tag, Scope]]  # What was running, innermost first.
    writer: int  # The position in `steps` of the template that has the name in it.
    has_cases: bool = False  # Several branches set the name, and none was taken.


class _Suspect(Struct):
    """A slip that matters only if it changes the SQL."""

    harm: Callable[[str], Diagnostic | None]  # The stop that a statement deserves.
    warning: Diagnostic | None = None  # For when none does.


class Slips:
    """Those of one rendering. Each is judged by rendering again as if it had not happened."""

    def __init__(self, context: Context, action: Action, answers: list[Any]) -> None:
        self._context, self._action, self._answers = context, action, answers
        self._suspects: dict[Site, _Suspect | None] = {}
        self._checked: set[tuple[Site, Site]] = set()

    def note_undefined(self, value: Missing) -> None:
        """It is being printed, or looped over."""
        if (site := _site(value)) not in self._suspects:
            self._suspects[site] = self._suspect(site, value)

    def note_lost_set(self, lost: LostSet) -> None:
        name, site = lost.name, _position(lost.tag)
        if site in self._suspects or self._context.session.allows(LOST_SET):
            return
        message = f"This `set` is forgotten when its turn of the loop ends, so `{name}` keeps its earlier value."
        hint = f"Before the loop write `{{% set ns = namespace({name}=...) %}}`, and then set and read `ns.{name}`."
        problem = warning(LOST_SET, message, lost.tag.place(name), hint)

        def harm(sql: str) -> Diagnostic | None:
            kept = self._replay(suspicious=lambda value: isinstance(value, LostSet) and _position(value.tag) == site)
            return problem if self._differs(sql, kept) else None

        self._suspects[site] = _Suspect(harm, problem)

    def check(self, sql: str) -> None:
        sender = tuple(map(_position, running_tags()))
        for site, suspect in list(self._suspects.items()):
            # Once for each tag that sends SQL, or a loop of queries would be replayed at every turn.
            if suspect and (site, sender) not in self._checked:
                self._checked.add((site, sender))
                if problem := suspect.harm(sql):
                    self._context.session.stop(problem)

    def finish(self, given: str) -> None:
        """Warn of the harmless. `given` is what the template gave, after all the statements that it sent."""
        session = self._context.session
        for site, suspect in self._suspects.items():
            if suspect and suspect.warning:
                unsent = self._replay_marked(site) if suspect.warning.code == LOOP and not session.read_only else None
                is_harmful = unsent and changes_rows(unsent) and self._differs(given, unsent)
                (session.stop if is_harmful else session.warn)(suspect.warning)

    def _suspect(self, site: Site, value: Missing) -> _Suspect | None:
        context, steps = self._context, running_steps()
        slip = _slip(context, value)
        if slip and steps[0][0].keyword == "for":
            if isinstance(value, LeftOut) or context.session.allows(LOOP):
                return None
            problem, loop = _described(LOOP, slip, "This loop never runs."), steps[0][0]
            return _Suspect(lambda sql: problem if self._loop_matters(site, loop, sql) else None, problem)
        if slip:
            return None if context.session.allows(UNDEFINED) else _Suspect(partial(self._printed, site))
        if steps and _is_failed_lookup(context, steps[0][0], value) and not context.session.allows(KEY):
            problem = _described(KEY, _Slip(value, steps, 0), "Nothing is printed.")
            return _Suspect(lambda sql: problem if self._key_matters(site, sql) else None, problem)
        return None

    def _loop_matters(self, site: Site, loop: Tag, sql: str) -> bool:
        if loop.alternative:  # Its `else` says what no items mean.
            return False
        with_a_turn = self._replay_marked(site)
        if with_a_turn is None:  # The made-up item was not fit for the loop's body.
            return any(tag.keyword == "text" and tag.text.strip() for tag in walk(loop.body or []))
        return self._differs(sql, with_a_turn)

    def _key_matters(self, site: Site, sql: str) -> bool:
        """A query may look up a clause that only some keys have."""
        return any(role == "value" or changes_rows(sql) for _, role in self._marks(sql, self._replay_marked(site)))

    def _printed(self, site: Site, sql: str) -> Diagnostic | None:
        """Render again with marks in the place of one tag's undefined values, and see where they land."""
        slips: list[_Slip] = []

        def mark(value: Missing) -> str:
            if len(slips) == _MARKS or _site(value) != site or not (slip := _slip(self._context, value)):
                return ""
            slips.append(slip)
            return chr(ord(_MARK) + len(slips) - 1)

        node = self._context.node
        for index, role in self._marks(sql, self._replay(mark)):
            slip = slips[index]
            # A modifier, and any clause of a generic test, is often an optional argument without saying so.
            is_optional = role == "modifier" or (role == "clause" and node and node.generic_test)
            # A query may do without a clause that only some cases have. It cannot do without a value.
            is_spared = slip.has_cases and role != "value" and not changes_rows(sql)
            if not (is_spared or (is_optional and isinstance(slip.value, LeftOut))):
                return _described(UNDEFINED, slip, "It would be printed as nothing, which changes the SQL.")
        return None

    def _marks(self, sql: str, marked: str | None) -> Iterator[tuple[int, Role]]:
        """The number of each mark outside comments, and what SQL takes where it stands."""
        # If more than the marks changed, the template tests for emptiness. Lengths, because it may read the clock.
        if marked and _visible_length(_ANY_MARK.sub("", marked)) == _visible_length(sql) and not _ANY_MARK.search(sql):
            matches = list(tokens(marked, self._context.session.dialect))
            words = ["", "", *[match[0] for match in matches], ""]
            for at, match in enumerate(matches):
                for found in _ANY_MARK.finditer(match[0]):
                    starts_name = marked[match.end() : match.end() + 1].isidentifier()
                    ends_name = words[at + 1].isidentifier() and matches[at - 1].end() == match.start()
                    role: Role = "modifier" if starts_name or ends_name or _takes_modifier(words, at + 2) else "clause"
                    is_value = not starts_name and _takes_value(*words[at : at + 4])
                    yield ord(found[0]) - ord(_MARK), "value" if is_value else role

    def _differs(self, sql: str, other: str | None) -> bool:
        if other is None or self._words(other) == self._words(sql):
            return False
        if (again := self._replay() or "") == sql:
            return True
        # The template reads the clock, or has effects of its own.
        sent, repeated, changed = (self._words(re.sub(r"\d", "0", text)) for text in (sql, again, other))
        return sent == repeated != changed

    def _words(self, sql: str) -> list[str]:
        return [token[0] for token in tokens(sql, self._context.session.dialect)]

    def _replay_marked(self, site: Site) -> str | None:
        return self._replay(lambda value: _MARK * (_site(value) == site))

    def _replay(
        self, undefined_text: Callable[[Missing], str] | None = None, suspicious: Callable[[Any], bool] | None = None
    ) -> str | None:
        return replay(self._context, self._action, self._answers, Tracer(), undefined_text, suspicious)


def _takes_value(second_last: str, last: str, word: str, following: str) -> bool:
    """Where SQL is still valid without the word, but means something else: `''`, `a * + b`, `count()`."""
    if word.endswith("'"):
        return True
    if _ANY_MARK.sub("", word):
        return False
    is_star = last == "*" and second_last.lower() in ("select", "distinct", ".", ",")
    is_after_operator = last in _OPERATORS and not is_star
    is_item = last in ("(", ",") and following in (")", ",", "+", "-")
    return is_after_operator or is_item or (last.lower() == "select" and following in ("+", "-"))


def _takes_modifier(words: list[str], at: int) -> bool:
    """Part of a quoted name, `distinct`, the `all` of a union, or a sort direction: each has a meaning when absent."""
    if rest := _ANY_MARK.sub("", words[at]):
        return rest.strip('"`').isidentifier()
    earlier = [word.lower() for word in words[max(0, at - 40) : at]]
    if earlier[-1] == "union" or (earlier[-1] == "(" and earlier[-2] in _AGGREGATES):
        return True
    return _SORT_KEY.search(" ".join(earlier)) is not None


def _site(value: Missing) -> Site:
    return (value._undefined_name, *map(_position, running_tags()[:1]))


def _position(tag: Tag) -> tuple[str, int, int]:
    return tag.source.path, tag.source.line, tag.start


def _visible_length(text: str) -> int:
    return len("".join(text.split()))


def is_own(context: Context, tag: Tag) -> bool:
    return (tag.source.package or context.package) == context.session.project.root.name


def _slip(context: Context, value: Missing) -> _Slip | None:
    name, owner = value._undefined_name, value._undefined_obj
    # People write SQL's `null` to mean nothing.
    if not (steps := running_steps()) or not isinstance(name, str) or name.lower() == "null":
        return None
    if name in _END_OF_RUN and context.node and "on-run-end" in context.node.tags:
        return None
    if owner is not missing and not _is_misspelt(context, name, owner, [tag for tag, _ in steps]):
        return None
    word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    if isinstance(value, LeftOut):
        # The macro that lacks the argument, and then the call of it. A package may count on printing nothing.
        holder = max((at for at, (_, scope) in enumerate(steps) if scope.get(name) is value), default=0)
        tags = [tag for tag, _ in steps[holder : holder + 2]]
        is_ours = is_own(context, tags[-1]) and (is_own(context, tags[0]) or tags[0].place() is None)
        # A generic test on a model gets no column, and a macro that tests for an argument expects to lack it.
        is_expected = (name == "column_name" and context.node and context.node.generic_test) or _tests(tags[0], name)
        return _Slip(value, steps, holder) if is_ours and not is_expected else None
    writers = [at for at, (tag, _) in enumerate(steps) if word.search(tag.text)]
    writers += [at for at, (tag, _) in enumerate(steps) if word.search(tag.source.text)]
    if not writers or not is_own(context, steps[writers[0]][0]):
        return None
    # An undefined default, as in `flags=N`, leaves its argument out, which the macro that prints it may expect.
    writer, (printer, scope) = steps[writers[0]][0], steps[0]
    is_default = re.match(rf"\s*\{{%-?\s*(?:macro|test)\b[^%]*=\s*{re.escape(name)}\s*[,)]", writer.source.text)
    if is_default and any(held is value and _tests(printer, key) for key, held in scope.items()):
        return None
    sets = _skipped_sets(value, writer)
    # What one `if` sets is meant to be nothing otherwise.
    return None if sets == 1 else _Slip(value, steps, writers[0], sets > 1)


def _tests(tag: Tag, name: str) -> bool:
    """Whether this tag's template asks if the name has a value."""
    return bool(re.search(rf"\bif\s+(?:not\s+)?{re.escape(name)}\s*(?:-?%\}}|else\b|is\b)", tag.source.text))


def _skipped_sets(value: Missing, tag: Tag) -> int:
    """How many tags before this one would have defined the name."""
    is_attribute = isinstance(value._undefined_obj, JinjaNamespace)
    if value._undefined_obj is not missing and not is_attribute:
        return 0
    name = re.escape(str(value._undefined_name))
    target = re.compile(rf"[^=|]*\.{name}\b" if is_attribute else rf"[^=|]*(?<![\w.]){name}\b(?!\.)")
    counts = [0]  # For each open scope.
    for earlier in takewhile(lambda each: each.start < tag.start, scan(tag.source)):
        if earlier.keyword == "set":
            counts[-1] += bool(target.match(earlier.text))
        elif earlier.keyword.removeprefix("end") in _SCOPES and not is_attribute:
            counts = counts[:-1] if earlier.keyword.startswith("end") else [*counts, 0]
    return sum(counts)


def _is_failed_lookup(context: Context, tag: Tag, value: Missing) -> bool:
    """`{{ zones[depot] }}` or `{{ parts[2] }}`, as against a written key that only some entries have."""
    owner, text = value._undefined_obj, tag.source.text
    if tag.keyword != "print" or not isinstance(owner, dict | list | tuple) or not is_own(context, tag):
        return False
    name = re.escape(str(value._undefined_name))
    if re.search(rf"""\.{name}\b|\[['"]{name}['"]\]""", tag.text):
        # A table of the template's own, in which no entry has that key.
        is_table = isinstance(owner, dict) and owner and all(_is_key(key, text) for key in owner)
        return bool(is_table) and not _is_key(value._undefined_name, text) and not _is_loop_item(tag)
    variable = _FIRST_NAME.match(tag.text)
    given = re.findall(rf"\bset\s+{variable[1]}\s*=(.*?)-?%\}}", text[: tag.start], re.DOTALL) if variable else []
    return any(map(_COMPUTED_KEY.search, [tag.text, *given[-1:]]))


def _is_loop_item(tag: Tag) -> bool:
    """One of a list of entries, whose keys are often optional."""
    variable = _FIRST_NAME.match(tag.text)
    return not variable or bool(re.search(rf"\bfor\s+(?:\w+\s*,\s*)*{variable[1]}\b", tag.source.text))


def _is_key(key: object, text: str) -> bool:
    return re.search(rf"""(?<![\w.\[]){re.escape(str(key))}['"]?\s*[:=]""", text) is not None


def _is_misspelt(context: Context, name: str, owner: Any, tags: list[Tag]) -> bool:
    """Printing a key that some entries lack is an idiom. Printing a near miss of a key is not."""
    if owner is not None and not callable(getattr(type(owner), "keys", None)):
        return True  # Only a mapping's keys differ from one entry to the next.
    if owner is context.get("invocation_args_dict", missing) and hasattr(context.session.flags, name):
        return False  # An option that was not given.
    known, stem = names_in(owner), name.rstrip("0123456789")
    written = " ".join([*(tag.source.text for tag in tags), repr(context.session.project.vars_for(context.package))])
    is_key = partial(_is_key, text=written)
    # A fainter likeness is enough when all of the keys can be seen, and no entry has this one.
    is_closed = owner is context.get("target") or all(map(is_key, known))
    cutoff = 0.65 if is_closed and not is_key(name) else 0.85
    return any(match.rstrip("0123456789") != stem for match in near_matches(name, known, cutoff=cutoff))


def _described(code: str, slip: _Slip, outcome: str) -> Diagnostic:
    name = slip.value._undefined_name
    origin = Origin.of(tag.place(name) for tag, _ in slip.steps)
    message, hint = describe_undefined(slip.value, *slip.steps[slip.writer])
    if isinstance(slip.value, LeftOut):
        default = f", or give it a default: `{name}=''`" * bool(slip.steps[slip.writer][0].place())
        hint = f"Pass it in the call{default}."
    elif not hint or code == KEY:
        hint = f"{hint} If it may be absent, write `| default({'[]' if code == LOOP else repr('')})` after it.".lstrip()
    place, stack = (origin.place, origin.stack) if origin else (None, ())
    return Diagnostic(code, f"{message} {outcome}", place, hint, stack, "warning")

"""The edits that a diagnostic's hint proposes."""

import re

from plait.diagnostics import Diagnostic
from plait.editor.columns import spelt
from plait.editor.snapshot import span_in
from plait.files.changes import Change, Span
from plait.files.paths import is_yaml

_QUOTED = re.compile(r"`([^`]+)`")
_GUESSES = re.compile(r"Did you mean (`[^`]+`(?: or `[^`]+`)*)\?")
_REWRITES = re.compile(r"(?:^|\s)[Ww]rite (`[^`]+`(?: or `[^`]+`)*)\.")
_REFERENCE = re.compile(r"^Write (\{\{ .+? \}\}),")


def fixes(text: str, diagnostic: Diagnostic) -> dict[str, Change]:
    """By title. `text` is that of the diagnostic's file."""
    if diagnostic.place is None:
        return {}
    at = span_in(text, diagnostic.place)
    if found := _REFERENCE.match(diagnostic.hint):
        return {f"Write {found[1]}": Change({at: found[1]})}
    proposed = {}
    # YAML calls a generic test by its macro's name without this.
    unwritten = "test_" if is_yaml(at.path) and diagnostic.code == "undefined-name" else ""
    named = [each.rpartition(".")[2].removeprefix(unwritten) for each in _QUOTED.findall(diagnostic.message)]
    spans = [Span(at.path, *word.span()) for name in named for word in spelt(name, text, at.start, at.end)]
    guesses, rewrites = (_QUOTED.findall("".join(each.findall(diagnostic.hint))) for each in (_GUESSES, _REWRITES))
    guesses = [each.removeprefix(unwritten) for each in guesses]
    for span in spans[:1]:
        wrong = text[span.start : span.end]
        owner = re.search(r"\w+\.$|$", text[max(0, span.start - 100) : span.start])
        # A rewrite is a way to spell this very name, such as `orders.id` or `var('day')`, not a general example.
        for right in (*guesses, *(each for each in rewrites if any(spelt(wrong, each)))):
            proposed[f"Write {right}"] = Change({span: right.removeprefix(owner[0] if owner else "")})
    return proposed

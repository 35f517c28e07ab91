"""Prove a change harmless before it is made: the project still parses, and its SQL is what it was."""

import re
from collections import Counter
from collections.abc import Callable

from plait.analysis.dry_run import Rendered
from plait.diagnostics import Diagnostic, Place, PlaitError, error
from plait.editor.snapshot import Snapshot
from plait.manifest.nodes import Node
from plait.warehouses.statements import tokens

Words = list[str]
_UNCOMPARED = ("alias", "pre-hook", "post-hook")  # A test's alias follows its name, and hooks are templates still.
# The clock, and the run's id.
_VOLATILE = re.compile(r"\d\d:\d\d:\d\d[.\d]*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def refusal(reason: str, place: Place | None = None, hint: str = "") -> PlaitError:
    return error("refused-edit", f"Nothing was changed: {reason}", place, hint)


def require_no_new(before: list[Diagnostic], after: list[Diagnostic]) -> None:
    """Messages may hold the changed name, so only the count of each code is compared."""
    known = Counter(each.code for each in before)
    messages = {each.message for each in before}
    for each in sorted(after, key=lambda each: each.message not in messages):
        known[each.code] -= 1
        if known[each.code] < 0:
            raise refusal(f"the project would have a new problem. {each.message}", each.place)


def counterparts(before: Snapshot, after: Snapshot, moves: dict[str, str]) -> list[tuple[Node, Node]]:
    """Each node, and what it has become. A generic test's id changes with its arguments, but its position does not."""
    require_no_new(before.problems, after.problems)
    if len(before.nodes) != len(after.nodes):
        raise refusal(f"the project would have {len(after.nodes)} nodes, where it has {len(before.nodes)}.")
    added: dict[str, list[Node]] = {}
    for key, node in after.nodes.items():
        if key not in before.nodes:
            added.setdefault(node.file, []).append(node)
    pairs = []
    for key, node in before.nodes.items():
        candidates = [after.nodes[key]] if key in after.nodes else added.get(moves.get(node.file, node.file))
        if not candidates:
            raise refusal(f"`{node.name}` would be lost.", Place(node.file))
        pairs.append((node, candidates.pop(0)))
    return pairs


def require_same_sql(
    before: Snapshot,
    after: Snapshot,
    pairs: list[tuple[Node, Node]],
    folded: Callable[[Words], Words] = list,
    *,
    knowing_columns: bool = False,
) -> None:
    """Token by token, and the config too. `folded` takes out the difference that is intended.

    Templates that ask for a parent's columns get them only `knowing_columns`, which costs reading every ancestor.
    """
    ours, theirs = (
        _words(snapshot, [pair[side] for pair in pairs], knowing_columns)
        for side, snapshot in enumerate((before, after))
    )
    for (node, _), old, new in zip(pairs, ours, theirs, strict=True):
        if folded(old) != folded(new):
            hint = "It may put the name together, get it from a macro, or store it as a value."
            raise refusal(
                f"the SQL or config of `{node.name}` would not stay the same.", Place(node.file, node.line), hint
            )


def respelling(old: str, new: str) -> Callable[[Words], Words]:
    """A fold under which the two names are one, outside string literals, and `x as x` is `x`."""
    pattern = re.compile(rf"(?:\b|(?<=__cte__)){re.escape(new.lower())}\b")

    def folded(words: Words) -> Words:
        kept: Words = []
        for word in words:
            word = word if word[0] == "'" else pattern.sub(old.lower(), word.strip('"`'))
            if kept[-2:] == [word, "as"]:
                kept.pop()
            else:
                kept.append(word)
        return kept

    return folded


def _words(snapshot: Snapshot, nodes: list[Node], knowing_columns: bool) -> list[Words]:
    analyzer, found = snapshot.fresh_analyzer(), []
    with snapshot.entered():
        analyzer.analyze([node.unique_id for node in nodes if knowing_columns])
        for node in nodes:
            config = {key: value for key, value in node.config.items() if key not in _UNCOMPARED}
            texts = [re.sub(r"""['"]""", " ", repr(config))]
            if node.raw_code and node.language == "sql" and node.resource_type != "macro_test":
                texts += map(_outcome, analyzer.renderings(node))
            words = [word[0] for text in texts for word in tokens(_VOLATILE.sub("", text), snapshot.session.dialect)]
            found.append([word if word[0] == "'" else word.lower() for word in words])
    return found


def _outcome(rendered: Rendered) -> str:
    return rendered.compiled.code if rendered.compiled else " ".join(each.code for each in rendered.problems)

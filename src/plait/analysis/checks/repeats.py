"""Expressions and lists of literals that several models write out, as candidates for a macro or a var."""

from collections.abc import Iterable

from msgspec import Struct

from plait.analysis.analyzer import Analyzer
from plait.analysis.facts import Fragment
from plait.context.places import source_of
from plait.diagnostics import Place
from plait.manifest.nodes import Node

# Two copies of something small may be chance. From these weights on, two are enough.
MODELS_NEEDED = 3
WEIGHT_FOR_TWO = {"expression": 4, "list": 3}


class Repeat(Struct):
    kind: str  # "expression" or "list".
    text: str
    models: list[str]  # Unique ids.
    places: list[Place]

    @property
    def advice(self) -> str:
        if self.kind == "list":
            return "Keep it in a var, and write `in {{ plait.sql_list(var('name')) }}`."
        return "Make it a macro, with its columns as arguments."


class _Copy(Struct, gc=False):
    node: Node
    fragment: Fragment
    siblings: list[Fragment]


def _is_repeated(copies: list[_Copy]) -> bool:
    fragment = copies[0].fragment
    needed = 2 if fragment.weight >= WEIGHT_FOR_TWO[fragment.kind] else MODELS_NEEDED
    return len(copies) >= needed and len({copy.node.unique_id for copy in copies}) >= needed


def find_repeats(analyzer: Analyzer, nodes: Iterable[Node]) -> list[Repeat]:
    """Those that would save most come first."""
    by_key: dict[str, list[_Copy]] = {}
    for node in nodes:
        for facts in analyzer.facts(node.unique_id):
            for fragment in facts.fragments:
                by_key.setdefault(fragment.key, []).append(_Copy(node, fragment, facts.fragments))
    repeated = {key: copies for key, copies in by_key.items() if _is_repeated(copies)}

    def stands_alone(copy: _Copy) -> bool:
        """A part of a larger repeat goes with it."""
        fragment = copy.fragment
        while fragment.within >= 0:
            fragment = copy.siblings[fragment.within]
            if fragment.key in repeated:
                return False
        return True

    kept = [
        copies for copies in repeated.values() if copies[0].fragment.kind == "list" or any(map(stands_alone, copies))
    ]
    weighed = [(copies[0].fragment.weight, _repeat(analyzer, copies)) for copies in kept]
    return [repeat for _, repeat in sorted(weighed, key=lambda pair: (-pair[0] * len(pair[1].places), pair[1].text))]


def _repeat(analyzer: Analyzer, copies: list[_Copy]) -> Repeat:
    spots = {(copy.node.file, copy.fragment.offset): copy.node for copy in copies}
    places = [source_of(analyzer.session.project, spots[spot]).place(spot[1]) for spot in sorted(spots)]
    models = sorted({copy.node.unique_id for copy in copies})
    return Repeat(copies[0].fragment.kind, copies[0].fragment.text, models, [place for place in places if place])

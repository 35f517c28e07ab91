"""A plain skeleton is read without Jinja's lexer and most of its rules, and must give the tree that they would."""

import random
import re

from jinja2 import TemplateSyntaxError

from plait.templating.syntax import parser

WORDS = """a b 'x' "y" 0 1 12 007 1.5 1e3 0x1f 1_0 ( ) [ ] { } a() [1] {1:2} , . : | ~ + - * ** / // % < <= == != = ! ;
    not in is if else and none""".split()  # noqa: SIM905
FRAMES = [parser._FRAMES[name] for name in ("print", "do", "set", "if", "for")]


def tree(frame, text):
    try:
        return repr(parser._syntax.__wrapped__(frame, text).node)
    except TemplateSyntaxError:
        return None


def test_any_tag(monkeypatch):
    chance = random.Random(0)
    tags = [
        (
            frame,
            lead + "".join(word + chance.choice(["", " "]) for word in chance.choices(WORDS, k=chance.randint(1, 4))),
        )
        for frame, lead in zip(FRAMES, ["", "", "a = ", "", "a in "], strict=True)
        for _ in range(2000)
    ]
    monkeypatch.setattr(parser, "_parse_skeleton", parser._parse_skeleton.__wrapped__)
    quick = {tag: tree(*tag) for tag in tags}
    monkeypatch.setattr(parser, "_NOT_PLAIN", re.compile(""))
    monkeypatch.delattr(parser._DbtParser, "parse_expression")
    assert [tag for tag in tags if quick[tag] != tree(*tag)] == []
    assert sum(map(bool, quick.values())) > 500

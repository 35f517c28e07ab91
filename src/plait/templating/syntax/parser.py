"""Parse tags with Jinja's parser, once per skeleton.

A skeleton is a tag with its names and strings lifted out. A project's thousands of tags come down to a few hundred:
`ref('a')` and `var("b")` are one. Parsing is most of what a cold start would otherwise cost.
"""

import re
from functools import cache, lru_cache
from sys import intern
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import Token, TokenStream, operators
from jinja2.parser import Parser

from plait.diagnostics import PlaitError, error
from plait.templating.source import Tag
from plait.templating.syntax.scanner import STRING

_STRINGS = re.compile(f"({STRING})", re.DOTALL)
# The words that steer the parser stay in the skeleton.
_NAMES = re.compile(r"\b(?!(?:and|or|not|in|is|if|else|recursive|scoped|[Tt]rue|[Ff]alse|[Nn]one)\b)([^\W\d]\w*)")
_SPACES = re.compile(r"\s+")
# Any other character than these, or a number that is not a short and whole one.
_NOT_PLAIN = re.compile(r"""[^a-zA-Z0-9'" ()\[\]{},.:|~+*/<>=!-]|!(?!=)|\d[^\d ,:)\]}]|\b0\d|\d{9}""")
_WORD = re.compile(r"\w+|'\d+ '|^\{\{|\}\}$|\{%|%\}|[=!<>]=|\*\*|//|\S")
_SIGNS = operators | {"{{": "variable_begin", "}}": "variable_end", "{%": "block_begin", "%}": "block_end"}
_ENDS = frozenset({"comma", "colon", "rparen", "rbracket", "rbrace", "variable_end", "block_end"})
# A lone tag is completed with its end tag, so that Jinja parses it as a template.
_FRAMES = {
    "print": "{{ %s }}",
    "do": "{%% do %s %%}",
    "set": "{%% set %s %%}",
    "set block": "{%% set %s %%}{%% endset %%}",
    "elif": "{%% if %s %%}{%% endif %%}",
    **{
        word: f"{{%% {word} %s %%}}{{%% end{word} %%}}"
        for word in ("if", "for", "call", "filter", "with", "block", "autoescape")
    },
    **dict.fromkeys(("macro", "test", "data_test"), "{%% macro %s %%}{%% endmacro %%}"),
}


class Syntax:
    """One tag: its skeleton's tree, and the names and strings that fill the skeleton in."""

    __slots__ = ("built", "names", "node", "strings")

    def __init__(self, node: Any, names: list[str], strings: list[str]) -> None:
        self.node = node
        self.names = names
        self.strings = strings
        self.built: dict[int, Any] = {}  # Closures by node, kept for the next tag with the same text.

    def name(self, placeholder: str) -> str:
        if "." in placeholder:
            return ".".join(map(self.name, placeholder.split(".")))
        return self.names[int(placeholder[1:])] if placeholder[0] == "_" else placeholder

    def constant(self, node: nodes.Const) -> Any:
        if not isinstance(node.value, str):
            return node.value
        # Jinja joins adjacent strings, so one constant may hold several placeholders.
        return "".join([self.strings[int(index)] for index in node.value.split()])


def syntax_of(tag: Tag) -> Syntax:
    frame = _FRAMES["set block" if tag.keyword == "set" and tag.body is not None else tag.keyword]
    try:
        return _syntax(frame, tag.text)
    except (TemplateSyntaxError, UnicodeDecodeError, RecursionError) as problem:
        raise _explain(tag, frame, problem) from None


@lru_cache(maxsize=2**12)
def _syntax(frame: str, text: str) -> Syntax:
    pieces = _STRINGS.split(text)
    strings = [_unquote(quoted) for quoted in pieces[1::2]]
    pieces = _NAMES.split("'".join(pieces[::2]))
    names = [*map(intern, pieces[1::2])]  # Then a lookup finds its key by identity.
    return Syntax(_parse_skeleton(frame, _SPACES.sub(" ", '"'.join(pieces[::2]))), names, strings)


def _unquote(quoted: str) -> str:
    text = quoted[1:-1]
    return text.encode("ascii", "backslashreplace").decode("unicode-escape") if "\\" in text else text


@lru_cache(maxsize=2**14)
def _parse_skeleton(frame: str, skeleton: str) -> nodes.Node:
    """In a skeleton, ' stands for a string and " for a name."""
    counters = {"'": iter(range(len(skeleton))), '"': iter(range(len(skeleton)))}

    def placeholder(mark: re.Match[str]) -> str:
        index = next(counters[mark[0]])
        return f"'{index} '" if mark[0] == "'" else f"_{index}"

    return _parse(frame % re.sub("['\"]", placeholder, skeleton), is_plain=not _NOT_PLAIN.search(skeleton))


def _parse(template: str, *, is_plain: bool = False) -> nodes.Node:
    node = _DbtParser(_environment(is_plain), template).subparse()[0]
    return node.nodes[0] if isinstance(node, nodes.Output) else node


@cache
def _environment(is_plain: bool) -> Environment:
    return (_PlainEnvironment if is_plain else Environment)()


class _PlainLexer:
    """For a skeleton of placeholders, operators and small whole numbers. Jinja's takes as long as its parser."""

    def tokenize(self, source: str, *_: object) -> TokenStream:
        return TokenStream(map(_token, _WORD.findall(source)), None, None)


class _PlainEnvironment(Environment):
    lexer: Any = _PlainLexer()


@cache
def _token(word: str) -> Token:
    if word in _SIGNS:
        return Token(1, _SIGNS[word], word)
    if word[0] == "'":
        return Token(1, "string", word[1:-1])
    return Token(1, "integer", int(word)) if word.isdigit() else Token(1, "name", word)  # type: ignore[arg-type]


class _DbtParser(Parser):
    _operand: nodes.Expr | None = None  # The start of an expression, which has been read ahead.

    def parse_statement(self) -> nodes.Node | list[nodes.Node]:
        return nodes.ExprStmt(self.parse_tuple()) if self.stream.skip_if("name:do") else super().parse_statement()

    def parse_expression(self, with_condexpr: bool = True) -> nodes.Expr:
        """Most have no operator, and Jinja would go down through every operator's rule to find that out."""
        if not self.stream.current.test("name:not"):
            operand = self.parse_unary()
            if self.stream.current.type in _ENDS:
                return operand
            self._operand = operand
        return super().parse_expression(with_condexpr)

    def parse_not(self) -> nodes.Expr:
        return self.parse_compare() if self._operand else super().parse_not()

    def parse_unary(self, with_filter: bool = True) -> nodes.Expr:
        operand, self._operand = self._operand, None
        return operand or super().parse_unary(with_filter)

    def parse_signature(self, node: Any) -> None:
        """Parameters may carry type annotations, which mean nothing."""
        node.args, node.defaults = [], []
        self.stream.expect("lparen")
        while self.stream.current.type != "rparen":
            if node.args:
                self.stream.expect("comma")
            parameter = self.parse_assign_target(name_only=True)
            parameter.set_ctx("param")
            node.args.append(parameter)
            if self.stream.skip_if("colon"):
                self.parse_expression()
            if self.stream.skip_if("assign"):
                node.defaults.append(self.parse_expression())
            elif node.defaults:
                self.fail("a parameter without a default follows one that has a default")
        self.stream.expect("rparen")


def _explain(tag: Tag, frame: str, problem: Exception) -> PlaitError:
    """The skeleton's error speaks of placeholders, so parse the tag as it was written."""
    reason, place = "it is nested too deeply", tag.place()
    try:
        if not isinstance(problem, RecursionError):
            _parse(frame % tag.text)
    except TemplateSyntaxError as written:
        reason = written.message or ""
        if written.lineno > 1:
            lines = tag.source.text[tag.start : tag.end].split("\n")
            place = tag.source.place(tag.start + len("\n".join(lines[: written.lineno - 1])) + 1)
    bare = _STRINGS.sub("", tag.text)
    unclosed = [closer for opener, closer in ("()", "[]", "{}") if bare.count(opener) > bare.count(closer)]
    if unclosed:
        return error("template-syntax", f"A `{unclosed[0]}` is missing in this tag.", tag.place(), "Close the bracket.")
    return error("template-syntax", f"Jinja cannot read this tag: {reason}.", place, _remedy(tag, bare, reason))


def _remedy(tag: Tag, bare: str, reason: str) -> str:
    if "{{" in bare:
        return "Inside a tag, write a name as it is, without `{{ }}`, and join text with `~`."
    if "--" in bare or "#" in bare:
        return "A comment cannot stand inside a tag. Move it out, as `{# ... #}`."
    if any(quote in bare for quote in "‘’“”"):
        return "Use straight quotes, not curly ones."
    if re.search(r"&&|\|\||!(?!=)", bare):
        return "Write `and`, `or` and `not`, and join text with `~`."
    if tag.keyword == "print" and (word := re.match(r"\s*(set|if|elif|else|for|do|macro|end\w+)\b", bare)):
        return f"`{word[1]}` is a statement, which stands between `{{%` and `%}}`."
    if tag.keyword == "print" and not tag.text.strip():
        return "Put an expression between the braces, or remove them."
    if tag.keyword == "set" and (update := re.match(r"\s*([\w.]+)\s*([-+*/~])=", bare)):
        return f"Write `{update[1]} = {update[1]} {update[2]} ...`. Inside a loop, keep the value in a `namespace()`."
    if "got 'for'" in reason:
        return "Jinja has no comprehensions. Use the filters `map` and `select`, or a `for` loop."
    if re.search(r"\bf['\"]", tag.text) and "got 'string'" in reason:
        return "Jinja has no f-strings. Join text with `~`."
    if "expected token ',', got ':'" in reason:
        return "Give a named argument with `=`, not `:`."
    if "expected token '(', got '-'" in reason:
        return "A macro's name may have letters, digits and underscores, but no hyphen."
    if re.fullmatch(r"unexpected '[)\]}]'", reason):
        return "Remove the bracket, or add the one that opens it."
    if "<>" in bare:
        return "Write `!=`."
    if tag.keyword in ("if", "elif") and "got '='" in reason:
        return "Compare with `==`."
    if "expected token ','" in reason:
        return "Is a comma missing before it, or a quote?"
    if "expected token '('" in reason:
        return "A macro's name is followed by its parameters in brackets, even when it has none: `name()`."
    return ""

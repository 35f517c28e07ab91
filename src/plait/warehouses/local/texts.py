"""Functions of text, as the warehouse would do them."""

import re
from itertools import combinations

from sqlglot import exp

from plait.warehouses.local.values import Rule, as_text, guarded
from plait.warehouses.local.writing import Writer, raw

_LAZY = re.compile(r"(?<!\\)[*+?}]\?")


def concatenation(writer: Writer, node: exp.Expr) -> str:
    parts = [node.this, node.expression] if isinstance(node, exp.DPipe) else node.expressions
    if not writer.semantics.converts_text and any(each.is_type(*exp.DataType.NUMERIC_TYPES) for each in parts):
        writer.refuse(node, "A number joined to text")
    texts = [as_text(writer, node, each) for each in parts]
    if isinstance(node, exp.ConcatWs):
        node.set("expressions", list(map(raw, texts)))
        return writer.sql(node)
    skips_nulls = writer.semantics.concat_skips_nulls and isinstance(node, exp.Concat)
    return f"concat({', '.join(texts)})" if skips_nulls else " || ".join(texts)


def split_part(writer: Writer, node: exp.Expr) -> str:
    stop = writer.stop(node, "`split_part` with an empty delimiter, or a position below 1")
    past_end = "null" if writer.semantics.missing_text_is_null else "''"
    is_null = "v.a is null or v.b is null or v.n is null"
    part = f"coalesce(string_split(v.a, v.b)[v.n], {past_end})"
    body = f"case when {is_null} then null when v.b = '' or v.n < 1 then {stop} else {part} end"
    return writer.let(body, a=node.this, b=node.args["delimiter"], n=node.args["part_index"])


def regular_expression(writer: Writer, node: exp.Expr) -> str | None:
    pattern, replacement = node.expression, node.args.get("replacement")
    if not pattern.is_string or (
        replacement is not None and (not replacement.is_string or {*"$\\"} & {*replacement.name})
    ):
        writer.refuse(node, "A regular expression that is computed, or whose replacement names groups,")
    if writer.semantics.posix_patterns and not isinstance(node, exp.RegexpLike | exp.RegexpILike):
        choices = re.split(r"[|()]", pattern.name) if "|" in pattern.name else []
        is_hidden = any(
            first and later.startswith(first) for first, later in combinations(choices, 2) if first != later
        )
        if not pattern.name or is_hidden or _LAZY.search(pattern.name):
            writer.refuse(node, "A regular expression that is empty or lazy, or whose alternatives overlap,")
    if node.args.get("single_replace") and not writer.semantics.replaces_first_match:
        if any(node.args.get(name) for name in ("position", "occurrence", "modifiers")):
            writer.refuse(node, "`regexp_replace` with options")
        node.set("single_replace", None)
    if isinstance(node, exp.RegexpExtract) and writer.semantics.missing_text_is_null:
        matches = f"regexp_matches({writer.sql(node.this)}, {writer.sql(pattern)})"
        return f"case when {matches} then {writer.sql(node)} end"
    return None


def character(writer: Writer, node: exp.Expr) -> None:
    codes = (writer.unless(node, each, "v.a not between 1 and 255", "This character code") for each in node.expressions)
    node.set("expressions", list(map(raw, codes)))


def to_text(writer: Writer, node: exp.Expr) -> None:
    node.set("this", raw(as_text(writer, node, node.this)))


RULES: dict[type, Rule] = {
    **dict.fromkeys((exp.DPipe, exp.Concat, exp.ConcatWs), concatenation),
    **dict.fromkeys((exp.RegexpLike, exp.RegexpILike, exp.RegexpExtract, exp.RegexpReplace), regular_expression),
    **dict.fromkeys(
        (exp.Upper, exp.Lower), guarded("Changing the case of this letter", this="regexp_matches(v.a, '[ßİΣﬀ-ﬆ]')")
    ),
    **dict.fromkeys((exp.Left, exp.Right), guarded("A negative length", expression="v.a < 0")),
    exp.SplitPart: split_part,
    exp.MD5: to_text,
    exp.Substring: guarded("A substring from before the first character", start="v.a < 1", length="v.a < 0"),
    exp.Trim: guarded(
        "Trimming white space other than blanks", this="regexp_matches(v.a, '^ *[^ !-~\\pL\\pN]|[^ !-~\\pL\\pN] *$')"
    ),
    exp.Replace: guarded("Replacing empty text", expression="v.a = ''"),
    exp.Split: guarded("Splitting at empty text", expression="v.a = ''"),
    exp.Pad: guarded("A negative length", expression="v.a < 0"),
    exp.Repeat: guarded("A negative count", times="v.a < 0"),
    exp.StrPosition: guarded("A search from before the first character", position="v.a < 1"),
    exp.Ascii: guarded("The code of this character", this="unicode(v.a) > 127"),
    exp.Chr: character,
}

"""Tidy text, numbers, booleans and column names as they come from spreadsheets and forms."""

import re
import unicodedata
from typing import Any

from plait.context.context import Context
from plait.context.toolkit.arguments import as_list, one_of, piece
from plait.diagnostics import error
from plait.templating.macros import builtin

# These patterns keep to what RE2, POSIX and Java's expressions share.
_SPACE = "(\\s|\u00a0|\u2009|\u202f|\u3000)"
_INVISIBLE = "\u200b|\ufeff"
_SYMBOL = "([$]|€|£|¥|₹)"
_MINUS = "\u2212"


def _tidied(context: Context, column: str) -> str:
    text = f"cast({column} as {context.session.dialect.types.text})"
    visible = piece(context, "regex_replace", text, _INVISIBLE, "")
    return f"trim({piece(context, 'regex_replace', visible, _SPACE + '+', ' ')})"


def _is_among(context: Context, text: str, words: Any, parameter: str) -> str:
    listed = piece(context, "sql_list", [str(word).lower() for word in as_list(words, parameter)])
    return f"lower({text}) in {listed}"


@builtin
def default__clean_text(context: Context, column: str, case: str | None = None, null_values: Any = ()) -> str:
    """Trimmed, with single spaces. Null if nothing is left, or only one of `null_values`."""
    one_of(case, (None, "lower", "upper"), "case")
    text = _tidied(context, column)
    cleaned = f"nullif({case}({text}), '')" if case else f"nullif({text}, '')"
    if not null_values:
        return cleaned
    return f"case when not ({_is_among(context, text, null_values, 'null_values')}) then {cleaned} end"


@builtin
def default__clean_number(context: Context, column: str, decimal_mark: str = ".", type: str = "number") -> str:
    """Reads `$1,234.50` and `(12)`. Null for anything else, such as `1,5` when the decimal mark is a point."""
    one_of(decimal_mark, (".", ","), "decimal_mark")
    mark, separator = ("[.]", "[, ']") if decimal_mark == "." else (",", "[. ']")
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({separator}[0-9]{{3}})+)"
    wanted = piece(context, "sql_type", type)
    is_whole = context.session.dialect.types.shape(wanted).family == "integer" or type == "integer"
    fractional = f"({whole}({mark}[0-9]*)?|{mark}[0-9]+)([eE][-+]?[0-9]{{1,2}})?"
    digits = (f"{whole}({mark}0*)?" if is_whole else fractional) + f"( ?{_SYMBOL})?"
    symbol = f"({_SYMBOL} ?)?"
    pattern = f"^(([-+]?{symbol}|{_SYMBOL} ?[-+]){digits}|[(]{symbol}{digits}[)])$"
    text = f"replace({_tidied(context, column)}, '{_MINUS}', '-')"
    unwanted = f"[^0-9eE{decimal_mark}-]" + (f"|{mark}0*" if is_whole else "")
    bare = piece(context, "regex_replace", f"replace({text}, '(', '-')", unwanted, "")
    number = bare if decimal_mark == "." else f"replace({bare}, ',', '.')"
    is_number = piece(context, "regex_matches", text, pattern)
    return f"case when {is_number} then cast({number} as {wanted}) end"


@builtin
def default__clean_boolean(
    context: Context,
    column: str,
    true_values: Any = ("true", "t", "yes", "y", "on", "1"),
    false_values: Any = ("false", "f", "no", "n", "off", "0"),
) -> str:
    """Null for a word in neither list."""
    text = _tidied(context, column)
    is_true = _is_among(context, text, true_values, "true_values")
    return f"case when {is_true} then true when {_is_among(context, text, false_values, 'false_values')} then false end"


@builtin
def default__clean_name(context: Context, name: str) -> str:
    """`Order ID`, `orderId` and `order-id` all become `order_id`."""
    return clean_name(str(name))


def clean_name(name: str) -> str:
    text = unicodedata.normalize("NFKD", name.replace("%", " percent ").replace("#", " number "))
    # Only Latin letters lose their accents: in other scripts a mark makes another letter.
    text = unicodedata.normalize("NFC", re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", text))
    text = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)
    kept = [letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in text.lower()]
    cleaned = "_".join("".join(kept).split())
    return cleaned if cleaned[:1].isalpha() else f"_{cleaned}"


@builtin
def default__clean_columns(context: Context, relation: Any, exclude: Any = ()) -> str:
    """A select list of the relation's columns, each under its clean name."""
    names = piece(context, "column_names", relation, exclude, "clean_columns")
    if names is None:
        return "*"
    dialect = context.session.dialect
    originals: dict[str, str] = {}
    for name in names:
        cleaned = piece(context, "clean_name", name)
        if originals.setdefault(cleaned, name) != name:
            message = f"The columns `{originals[cleaned]}` and `{name}` would both be called `{cleaned}`."
            raise error("duplicate-column", message, hint="Leave one out with `exclude`, and select it yourself.")
    return ",\n  ".join(
        f"{dialect.quote(name)} as {dialect.quote(dialect.stored_name(cleaned, quoted=False))}"
        for cleaned, name in originals.items()
    )

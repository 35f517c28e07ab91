"""Casts and arithmetic, as the warehouse would do them. Each rule gives SQL, or None to leave it to sqlglot."""

from collections.abc import Callable
from decimal import Decimal

from sqlglot import exp

from plait.warehouses.engine import WarehouseError
from plait.warehouses.local.semantics import Quotient
from plait.warehouses.local.writing import Writer, quoted, raw

Rule = Callable[[Writer, exp.Expr], str | None]
Type = exp.DataType.Type
QUOTIENT = "DECIMAL(38,12)"  # Holds the quotient of decimals, whatever its real scale.
_TEXT = "cast(v.a as varchar)"
_IS_INTEGER = "typeof({0}) like '%INT%' and typeof({0}) not like '%[]' and typeof({0}) <> 'INTERVAL'"
_IS_FLOAT = "typeof({0}) in ('DOUBLE', 'FLOAT')"
_UNWRAPPED = f"case when typeof(v.a) = 'JSON' then cast({_TEXT} as json) ->> '$' else {_TEXT} end"
# Text that no warehouse reads as a number, a date or a truth value.
_SPECIAL_WORDS = "nan|[+-]?inf(inity)?|epoch|now|today|tomorrow|yesterday|t|f|y|n|true|false|yes|no|on|off"
_IS_NONSENSE = f"not regexp_matches(v.s, '\\d') and not regexp_full_match(trim(v.s), '(?i){_SPECIAL_WORDS}')"
_IS_NO_NUMBER = "regexp_matches(v.s, '(?i)[g-w][a-z]|[a-z][g-w]|abc') and not regexp_matches(v.s, '(?i)nan|inf|0x')"
_MOMENTS = {Type.TIMESTAMP, Type.TIMESTAMPNTZ, Type.TIMESTAMPTZ, Type.TIMESTAMPLTZ, Type.DATETIME}
_PLAIN_TYPES = {
    **{kind: kind.name for kind in (Type.BOOLEAN, Type.DATE, Type.TIME, Type.DOUBLE, Type.FLOAT)},
    **dict.fromkeys((Type.TEXT, Type.VARCHAR, Type.NVARCHAR), "VARCHAR"),
    **dict.fromkeys(_MOMENTS, "TIMESTAMP"),
    **dict.fromkeys((Type.VARIANT, Type.OBJECT, Type.JSON), "JSON"),
}
_NO_DECIMALS = {Type.NULL, Type.BOOLEAN, *exp.DataType.TEXT_TYPES, *exp.DataType.TEMPORAL_TYPES}
_INTEGERS = {Type.TINYINT: "TINYINT", Type.SMALLINT: "SMALLINT", Type.INT: "INTEGER", Type.BIGINT: "BIGINT"}


def duckdb_type(writer: Writer, kind: exp.Expr) -> str | None:
    """Every timestamp is taken to be in the session's zone. None for a type whose values are not translated."""
    semantics, sizes = writer.semantics, [int(each.name) for each in kind.expressions if each.name.isdigit()]
    if kind.this in _INTEGERS:
        return "BIGINT" if semantics.wide_integers else _INTEGERS[kind.this]
    if kind.this in (Type.DECIMAL, Type.BIGDECIMAL):
        digits, places = [*sizes, 0][:2] if sizes else semantics.plain_decimal
        is_integer = semantics.wide_integers and not places and digits > 18
        return "BIGINT" if is_integer else f"DECIMAL({digits},{places})" if digits <= 38 else None
    if kind.this == Type.FLOAT and semantics.wide_integers:
        return "DOUBLE"
    if kind.this == Type.ARRAY:
        element = duckdb_type(writer, kind.expressions[0]) if kind.expressions else "JSON"
        return f"{element}[]" if element and kind.expressions else element
    return _PLAIN_TYPES.get(kind.this)


def cast(writer: Writer, node: exp.Expr) -> str:
    kind = node.args["to"]
    target = duckdb_type(writer, kind)
    if isinstance(node.this, exp.Null):
        return f"cast(null as {target or 'VARCHAR'})"
    if target is None or node.args.get("format"):
        writer.refuse(node, f"A cast to {kind.sql(writer.grammar)}")
    if target == "VARCHAR" and kind.expressions and kind.expressions[0].name.isdigit():
        is_long = f"length(v.a) > {kind.expressions[0].name}"
        return writer.unless(node, as_text(writer, node, node.this), is_long, "A cast of text that is too long")
    if target == "TIMESTAMP" and kind.expressions and kind.expressions[0].name in list("012345"):
        is_finer = f"microsecond(v.a) % {10 ** (6 - int(kind.expressions[0].name))} <> 0"
        moment = converted(writer, node, node.this, target)
        return writer.unless(node, moment, is_finer, "A cast that drops part of a second")
    # sqlglot takes every cast of Spark's for one that gives null.
    is_lenient = isinstance(node, exp.TryCast) and (node.args.get("safe") or writer.grammar.parser_class.STRICT_CAST)
    return converted(writer, node, node.this, target, is_lenient=bool(is_lenient))


def converted(writer: Writer, node: exp.Expr, value: exp.Expr, target: str, *, is_lenient: bool = False) -> str:
    semantics = writer.semantics
    if target == "VARCHAR":
        return as_text(writer, node, value)
    if target == "JSON":
        return f"to_json({writer.sql(value)})"
    if target.endswith("[]"):
        is_other = f"v.a is not null and len(v.a) > 0 and typeof(v.a) <> '{target}' and typeof(v.a) not like '%INT%'"
        return f"cast({writer.unless(node, value, is_other, 'This cast of an array')} as {target})"
    is_integer = target in _INTEGERS.values()
    patterns = {"DATE": semantics.date_pattern, "TIMESTAMP": semantics.timestamp_pattern, "BOOLEAN": "(?i)true|false"}
    patterns["TIME"] = r"\d\d:\d\d:\d\d"
    pattern = patterns.get(target, r"[+-]?\d+" if is_integer else r"[+-]?\d+(\.\d+)?")
    nonsense = _IS_NONSENSE if target in patterns else f"({_IS_NONSENSE}) or ({_IS_NO_NUMBER})"
    stop = writer.stop(node, f"A cast of this value to {target.lower()}")
    from_text = (
        f"case when v.s is null then null when regexp_full_match(v.s, {quoted(pattern)}) then cast(v.s as {target}) "
        + f"when {nonsense} then null " * is_lenient
        + f"else {stop} end"
    )
    branches = [f"when typeof(v.a) in ('VARCHAR', 'JSON') then {writer.let(from_text, s=_UNWRAPPED)}"]
    if is_integer:
        exact = f"cast({_TEXT} as {QUOTIENT})"
        if semantics.rounds_floats_to_even:
            branches.append(f"when {_IS_FLOAT.format('v.a')} and abs({exact}) % 1 = 0.5 then {stop}")
        whole = f"{'trunc' if semantics.truncates_to_integer else 'round'}({exact})"
        branches.append(f"when typeof(v.a) like 'DECIMAL%' or {_IS_FLOAT.format('v.a')} then cast({whole} as {target})")
    return writer.let(f"case {' '.join(branches)} else cast(v.a as {target}) end", a=value)


def as_text(writer: Writer, node: exp.Expr, value: exp.Expr) -> str:
    semantics = writer.semantics
    if isinstance(value, exp.Literal) and value.is_string:
        return writer.sql(value)
    plain = [f"v.a is null or typeof(v.a) in ('VARCHAR', 'JSON', 'DATE', 'BOOLEAN') or ({_IS_INTEGER.format('v.a')})"]
    plain += [f"(typeof(v.a) like 'DECIMAL%' and {_scale('v.a')} < 12)"] * semantics.prints_decimals
    branches = [f"when {' or '.join(plain)} then {_UNWRAPPED}"]
    if semantics.brackets_read_json:  # It sorts an object's keys.
        is_object = f"typeof(v.a) = 'JSON' and regexp_matches({_TEXT}, '^[\\[{{].*:')"
        branches.insert(0, f"when {is_object} then {writer.stop(node, 'A JSON object as text')}")
    form = semantics.timestamp_format
    if form == "" or (form and not value.is_type(Type.TIMESTAMPTZ, Type.TIMESTAMPLTZ)):  # Those print their zone.
        printed = f"strftime(cast({_TEXT} as timestamp), '{form}')" if form else _TEXT
        branches.append(f"when typeof(v.a) = 'TIMESTAMP' then {printed}")
    stop = writer.stop(node, "A float, quotient or timestamp as text")
    return writer.let(f"case {' '.join(branches)} else {stop} end", a=value)


def _scale(value: str) -> str:
    return f"coalesce(try_cast(regexp_extract(typeof({value}), ',(\\d+)\\)$', 1) as integer), 0)"


def _quotient(
    writer: Writer, node: exp.Expr, top: exp.Expr, bottom: exp.Expr, on_zero: str, of_integers: Quotient
) -> str:
    """The sum and the products serve only for their types. With `coalesce`, a wide decimal would take away places."""
    semantics, both = writer.semantics, "(v.a + v.b + 0::bigint)"
    unsure = writer.stop(node, "This quotient, whose places depend on its types,")
    is_narrow = semantics.average_keeps_scale and not isinstance(node, exp.Div | exp.SafeDivide)
    scale = ("{left}" if is_narrow else semantics.quotient_scale).format(left=_scale("v.a"), right=_scale("v.b"))
    if is_windowed := isinstance(node, exp.Window) and semantics.window_average_scale:
        scale = semantics.window_average_scale.format(left=_scale("v.a"))
    decimal = rounded = f"round(v.a / v.b, {scale})"
    if is_windowed or (not semantics.is_scale_exact and (is_narrow or not _is_rounded_off(node))):
        decimal = f"case when abs({rounded} - v.a / v.b) <= 1e-15 * abs(v.a / v.b) then {rounded} else {unsure} end"
    elif not semantics.is_scale_exact:
        decimal = "v.a / v.b"
    whole, result = {"float": "v.a / v.b", "decimal": decimal, "whole": "v.a // v.b"}[of_integers], both
    if of_integers == "float":  # DuckDB's `ceil` makes a float of an integer, and leaves a decimal one.
        result = f"ceil({both}) * 0::{QUOTIENT}"
    elif of_integers == "decimal":
        result = f"trunc({both}) * 0::{QUOTIENT}"
    elif not semantics.is_scale_exact:  # No one expression has the right type for both, so sqlglot's guess decides.
        if all(each.is_type(*exp.DataType.INTEGER_TYPES) for each in (top, bottom)):
            decimal = unsure
        else:
            whole, result = unsure, f"trunc({both}) * 0::{QUOTIENT}"
        if semantics.has_decimal_sums:
            whole = f"case when typeof({both}) = 'HUGEINT' and v.a % v.b <> 0 then {unsure} else {whole} end"
    body = (
        f"case when v.a is null or v.b is null then null when v.b = 0 then {on_zero} "
        f"when {_IS_FLOAT.format(both)} then v.a / v.b "
        f"when typeof({both}) like 'DECIMAL%' then {decimal} else {whole} end"
    )
    return writer.let(f"cast_to_type({body}, {result})", a=top, b=bottom)


def _is_rounded_off(node: exp.Expr) -> bool:
    """Whether the places on which engines may differ are dropped at once."""
    outer = node.find_ancestor(exp.Binary, exp.Func, exp.Select)
    places = outer.args.get("decimals") if isinstance(outer, exp.Round) else None
    return isinstance(outer, exp.Round) and (places is None or places.name in ("0", "1", "2", "3"))


def _on_zero(writer: Writer, node: exp.Expr) -> str:
    unsure = writer.stop(node, "A division by zero")
    if not writer.semantics.fails_on_zero:
        return unsure
    failure = writer.raising(node, WarehouseError("Division by zero.", writer.source, writer.position(node)))
    return f"case when {_IS_FLOAT.format('coalesce(v.a, v.b)')} then {unsure} else {failure} end"


def divide(writer: Writer, node: exp.Expr) -> str:
    on_zero = "null" if isinstance(node, exp.SafeDivide) else _on_zero(writer, node)
    return _quotient(writer, node, node.this, node.expression, on_zero, writer.semantics.integer_division)


def multiply(writer: Writer, node: exp.Expr) -> str | None:
    if not writer.semantics.caps_products:
        return None
    is_finer = f"typeof(v.a) like 'DECIMAL%' and regexp_matches({_TEXT}, '\\.\\d{{12,}}[1-9]')"
    return writer.unless(node, node, is_finer, "A product with more than twelve places")


def power(writer: Writer, node: exp.Expr) -> str:
    return writer.unless(node, node, "not isfinite(v.a)", "A power that is no finite number")


def whole_division(writer: Writer, node: exp.Expr) -> str:
    operation = "v.a % v.b" if isinstance(node, exp.Mod) else "cast(trunc(v.a // v.b) as bigint)"
    body = f"case when v.b = 0 and v.a is not null then {_on_zero(writer, node)} else {operation} end"
    return writer.let(body, a=node.this, b=node.expression)


def average(writer: Writer, node: exp.Expr) -> str | None:
    """`node` is the call with its `filter` and `over`, which the sum and the count both need."""
    parts = []
    for function in ("sum", "count"):
        whole = exp.Paren(this=node.copy())
        call = next(whole.find_all(exp.Avg))
        call.replace(exp.Anonymous(this=function, expressions=[call.this]))
        whole.type = call.this.type if function == "sum" else exp.DataType.build("bigint")
        parts.append(whole)
    return _quotient(writer, node, parts[0], parts[1], "null", writer.semantics.integer_average)


def choice(writer: Writer, node: exp.Expr) -> str | None:
    """Where no decimal of 38 digits holds every branch, DuckDB drops places, and warehouses drop whole digits."""
    if isinstance(node, exp.Greatest | exp.Least):
        comparison(writer, node)
    if isinstance(node, exp.Case):
        branches = [*(each.args["true"] for each in node.args["ifs"]), node.args.get("default")]
    elif isinstance(node, exp.If):
        branches = [] if isinstance(node.parent, exp.Case) else [node.args["true"], node.args.get("false")]
    else:
        branches = [node.this, *node.expressions]
    texts = [writer.sql(each) for each in branches if each and not each.is_int and not each.is_type(*_NO_DECIMALS)]
    if len(texts) < 2:
        return None
    types = ", ".join(f"typeof({text})" for text in texts)
    sizes = f"[regexp_extract_all(t, '\\d+')::integer[] for t in [{types}] if t like 'DECIMAL%']"
    is_wide = writer.let("list_max([s[1] - s[2] for s in v.a]) + list_max([s[2] for s in v.a]) > 38", a=sizes)
    stop = writer.stop(node, "A choice between a wide decimal and one with more places")
    return f"case when {is_wide} then {stop} else {writer.sql(node)} end"


def rounding(writer: Writer, node: exp.Expr) -> None:
    """Few halves have an exact float, and engines differ on which way the others go."""
    places = node.args.get("decimals")
    if node.args.get("truncate"):
        writer.refuse(node, "This rounding mode")
    number = "try_cast(v.a as double)"
    is_half = f"abs(abs({number} * pow(10, {writer.sql(places) if places else 0})) % 1 - 0.5) < 1e-9"
    is_unsure = "true" if writer.semantics.rounds_floats_to_even else f"{number} * 1024 % 1 <> 0"
    condition = f"{_IS_FLOAT.format('v.a')} and {is_half} and {is_unsure}"
    node.set("this", raw(writer.unless(node, node.this, condition, "Rounding a float's half"), node.this))


def literal(writer: Writer, node: exp.Expr) -> str | None:
    if writer.semantics.trims_literals and not node.is_string and not node.is_int:
        plain = f"{Decimal(node.name):f}"
        return plain.rstrip("0").rstrip(".") if "." in plain else plain
    is_fraction = writer.semantics.float_literals and not node.is_string and not node.is_int
    siblings = node.parent.iter_expressions() if is_fraction and node.parent else ()
    if not is_fraction or any(each.is_type(Type.DECIMAL, Type.BIGDECIMAL) for each in siblings if each is not node):
        return None
    return f"cast('{node.name}' as double)"


def guarded(construct: str, **conditions: str) -> Rule:
    """The function is left to sqlglot, unless one of these arguments meets its condition."""

    def rule(writer: Writer, node: exp.Expr) -> None:
        for name, condition in conditions.items():
            if (argument := node.args.get(name)) is not None:
                node.set(name, raw(writer.unless(node, argument, condition, construct), argument))

    return rule


def element(writer: Writer, node: exp.Expr) -> str | None:
    [index] = node.expressions
    if node.args.get("safe"):
        return None
    if not writer.semantics.brackets_read_json or not (index.is_string or index.name.isdigit()) or '"' in index.name:
        writer.refuse(node, "This subscript")
    path = f'$."{index.name}"' if index.is_string else f"$[{index.name}]"
    return f"json_extract(to_json({writer.sql(node.this)}), {quoted(path)})"


def to_number(writer: Writer, node: exp.Expr) -> str:
    if node.args.get("format"):
        writer.refuse(node, "A number's format")
    digits, places = (node.args[name].name if node.args.get(name) else "" for name in ("precision", "scale"))
    target = duckdb_type(writer, exp.DataType.build(f"decimal({digits or 38}, {places or 0})")) or QUOTIENT
    return converted(writer, node, node.this, target, is_lenient=bool(node.args.get("safe")))


def listing(writer: Writer, node: exp.Expr) -> str:
    """`node` is `listagg` with its `within group`, `filter` and `over`."""
    call = next(node.find_all(exp.GroupConcat))
    call.set("separator", call.args.get("separator") or exp.Literal.string(writer.semantics.list_separator))
    return f"coalesce({writer.sql(node)}, '')" if writer.semantics.empty_list_is_text else writer.sql(node)


def collection(writer: Writer, node: exp.Expr) -> str | None:
    """`node` is `array_agg` with its `within group`, `filter` and `over`."""
    if not writer.semantics.empty_list_is_text:
        return None
    return f"list_filter(coalesce({writer.sql(node)}, []), lambda e: e is not null)"


def at_extreme(writer: Writer, node: exp.Expr) -> None:
    """DuckDB's `arg_max` passes over a row whose value is null."""
    if node.args.get("count"):
        writer.refuse(node, "A list of the greatest or least")
    if writer.semantics.extremes_skip_nulls:
        node.set("this", raw(writer.unless(node, node.this, "v.a is null", "`max_by` or `min_by` of a null")))
    name = "arg_max_null" if isinstance(node, exp.ArgMax) else "arg_min_null"
    node.replace(exp.Anonymous(this=name, expressions=[node.this, node.expression]))


def json_part(writer: Writer, node: exp.Expr) -> str | None:
    if not writer.semantics.hides_json_null:
        return None
    return writer.unless(node, node, f"{_TEXT} = 'null'", "JSON's null")


def comparison(writer: Writer, node: exp.Expr) -> None:
    """DuckDB would convert one side, and not as the warehouse does, if that does at all."""
    sides = [each for each in node.iter_expressions() if each.type]
    if any(each.is_type(Type.VARIANT, Type.JSON) or each.meta.get("is_json") for each in sides):
        writer.refuse(node, "Comparing JSON without a cast")
    texts = [each for each in sides if each.is_type(*exp.DataType.TEXT_TYPES)]
    are_digits = writer.semantics.converts_text and all(each.is_string and each.name.isdigit() for each in texts)
    if texts and not are_digits and any(each.is_type(*exp.DataType.NUMERIC_TYPES) for each in sides):
        writer.refuse(node, "Mixing text and a number")
    if len(texts) == len(sides) > 0 and not writer.semantics.orders_by_bytes and not isinstance(node, _EQUALITIES):
        writer.refuse(node, "Ordering text, which follows the database's collation,")
    if writer.semantics.ignores_trailing_blanks and isinstance(node, _EQUALITIES):
        for side in [each for each in texts if not isinstance(each, exp.Subquery)]:
            side.replace(raw(writer.unless(node, side, "v.a like '% '", "Comparing text that ends in a blank"), side))


def counted_if(writer: Writer, node: exp.Expr) -> str:
    """`node` is the call with its `filter` and `over`. DuckDB's own is null for no rows."""
    whole = exp.Paren(this=node.copy())
    call = next(whole.find_all(exp.CountIf))
    call.replace(exp.Count(this=exp.Case(ifs=[exp.If(this=call.this, true=exp.Literal.number(1))])))
    if writer.semantics.counts_none_as_null:
        return writer.unless(node, whole, "v.a = 0", "`count_if` where no row meets the condition")
    return writer.sql(whole)


_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Ordered, exp.Min, exp.Max)
RULES: dict[type, Rule] = {
    **dict.fromkeys((exp.Cast, exp.TryCast), cast),
    **dict.fromkeys((exp.Div, exp.SafeDivide), divide),
    **dict.fromkeys((exp.IntDiv, exp.Mod), whole_division),
    **dict.fromkeys((*_EQUALITIES, *_ORDERINGS), comparison),
    **dict.fromkeys((exp.Case, exp.If, exp.Coalesce, exp.Greatest, exp.Least), choice),
    **dict.fromkeys((exp.ArgMax, exp.ArgMin), at_extreme),
    exp.Sqrt: guarded("The root of a negative number", this="v.a < 0"),
    exp.Ln: guarded("The logarithm of this number", this="v.a <= 0"),
    exp.JSONExtract: json_part,
    exp.Literal: literal,
    exp.Round: rounding,
    exp.Bracket: element,
    exp.ToNumber: to_number,
    exp.Mul: multiply,
    **dict.fromkeys((exp.Pow, exp.Exp), power),
    exp.ToVariant: lambda writer, node: f"to_json({writer.sql(node.this)})",
    exp.ParseJSON: lambda writer, node: f"{'try_' * bool(node.args.get('safe'))}cast({writer.sql(node.this)} as json)",
}

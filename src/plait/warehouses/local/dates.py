"""Dates, times and the `to_` conversions, as the warehouse would reckon them."""

import re

from sqlglot import exp

from plait.warehouses.local.values import Rule, Type, as_text, converted
from plait.warehouses.local.writing import Writer, quoted

_DAY_OR_MORE = ("day", "week", "month", "quarter", "year")
_UNITS = (*_DAY_OR_MORE, "hour", "minute", "second", "millisecond")
_SPELLINGS = {"mm": "month", "mon": "month", "yyyy": "year", "yy": "year", "dow": "dayofweek", "doy": "dayofyear"}
_SPELLINGS |= {"day_of_week": "dayofweek", "dayofweekiso": "isodow", "weekiso": "isoweek", "epoch_second": "epoch"}
_PARTS: dict[type, str] = {exp.Year: "year", exp.Quarter: "quarter", exp.Month: "month", exp.Day: "day"}
_PARTS |= {exp.DayOfMonth: "day", exp.DayOfYear: "dayofyear", exp.DayOfWeek: "dayofweek", exp.DayOfWeekIso: "isodow"}
_PARTS |= {exp.Week: "week", exp.WeekOfYear: "isoweek", exp.Hour: "hour", exp.Minute: "minute", exp.Second: "second"}
_PLAIN_FORMAT = re.compile(r"(?:%[YmdHMS]|[-/:., T_])+")
_NAMESAKES: dict[type, tuple[exp.DType, ...]] = {
    exp.TimestampDiff: (Type.TIMESTAMPTZ,),
    exp.DatetimeDiff: (Type.DATETIME, Type.TIMESTAMP),
}
_SUBTRACTIONS = (exp.DateSub, exp.DatetimeSub, exp.TimestampSub, exp.Sub)


def _unit(writer: Writer, node: exp.Expr, written: exp.Expr | None, known: tuple[str, ...] = _UNITS) -> str:
    if isinstance(written, exp.WeekStart):
        unit = {"sunday": "week", "monday": "isoweek"}.get(written.name.lower(), "")
    else:
        unit = written.name.lower() if written else "day"
    unit = _SPELLINGS.get(unit, unit if unit in ("isodow", "dayofweek") else unit.removesuffix("s"))
    if unit not in known or node.args.get("zone"):
        writer.refuse(node, "A time zone" if node.args.get("zone") else f"The date part `{unit}`")
    return unit


def _moment(writer: Writer, node: exp.Expr, value: exp.Expr) -> str:
    """A date or a timestamp as it is, and text as a timestamp."""
    is_text = value.is_string or value.is_type(*exp.DataType.TEXT_TYPES)
    return converted(writer, node, value, "TIMESTAMP") if is_text else writer.sql(value)


def _truncated(value: str, unit: str, *, from_sunday: bool) -> str:
    if unit == "week" and from_sunday:
        return f"(date_trunc('week', {value} + interval 1 day) - interval 1 day)"
    return f"date_trunc('{unit.removeprefix('iso')}', {value})"


def truncate(writer: Writer, node: exp.Expr) -> str:
    semantics, unit = writer.semantics, _unit(writer, node, node.args.get("unit"), (*_UNITS, "isoweek"))
    body = _truncated("v.a", unit, from_sunday=semantics.sunday_weeks == "always")
    if semantics.has_fixed_date_results:
        body = f"cast({body} as {'date' if isinstance(node, exp.DateTrunc) else 'timestamp'})"
    elif semantics.keeps_dates:
        body = f"cast_to_type({body}, v.a)"
    return writer.let(body, a=_moment(writer, node, node.this))


def _shifted(
    writer: Writer, node: exp.Expr, value: exp.Expr, count: exp.Expr, written_unit: exp.Expr | None, result: str = ""
) -> str:
    unit = _unit(writer, node, written_unit)
    if count.is_string and not re.fullmatch(r"-?\d+", count.name):
        writer.refuse(node, f"The interval '{count.name}'")
    step = "3 month" if unit == "quarter" else f"1 {unit}"
    body = f"v.a {'-' if isinstance(node, _SUBTRACTIONS) else '+'} cast(v.n as bigint) * interval '{step}'"
    if result:
        body = f"cast({body} as {result})"
    elif writer.semantics.keeps_dates and unit in _DAY_OR_MORE:
        body = f"cast_to_type({body}, v.a)"
    if unit == "year" and writer.semantics.skips_leap_day:
        stop = writer.stop(node, "Adding years to 29 February")
        body = f"case when month(v.a) = 2 and day(v.a) = 29 then {stop} else {body} end"
    body = f"case when v.n <> trunc(v.n) then {writer.stop(node, 'A fraction of a date part')} else {body} end"
    return writer.let(body, a=_moment(writer, node, value), n=count.name if count.is_string else count)


def add(writer: Writer, node: exp.Expr) -> str:
    count, unit, result = node.expression, node.args.get("unit"), ""
    if isinstance(count, exp.Interval):
        count, unit = count.this, count.args.get("unit")
    if writer.semantics.has_fixed_date_results:
        result = "date" if isinstance(node, exp.TsOrDsAdd) else "timestamp"
    return _shifted(writer, node, node.this, count, unit, result)


def add_months(writer: Writer, node: exp.Expr) -> None:
    node.set("preserve_end_of_month", writer.semantics.keeps_month_end)


def today(writer: Writer, node: exp.Expr) -> None:
    if node.this:
        writer.refuse(node, "A time zone")


def arithmetic(writer: Writer, node: exp.Expr) -> str | None:
    other = node.expression.unnest()
    if isinstance(other, exp.Interval) and other.args.get("unit"):
        return _shifted(writer, node, node.this, other.this, other.args["unit"])
    are_dates = all(each.is_type(*exp.DataType.TEMPORAL_TYPES) for each in (node.this, other))
    if are_dates and not writer.semantics.subtracts_dates:
        writer.refuse(node, "One date less another")
    return None


def difference(writer: Writer, node: exp.Expr) -> str:
    semantics, unit = writer.semantics, _unit(writer, node, node.args.get("unit"), (*_UNITS, "isoweek"))
    ends = {"a": _moment(writer, node, node.expression), "b": _moment(writer, node, node.this)}
    a, b = "cast(v.a as timestamp)", "cast(v.b as timestamp)"
    # There the arguments' type decides, whatever the function is called. Here timestamps and datetimes have one type.
    may_elapse = semantics.elapsed_timestamp_diff and unit not in (*_DAY_OR_MORE[1:], "isoweek")
    kinds = _NAMESAKES.get(type(node), ())
    is_namesake = any(each.is_type(*kinds) for each in (node.this, node.expression))
    if semantics.counts_boundaries and not (may_elapse and is_namesake and isinstance(node, exp.TimestampDiff)):
        a, b = (_truncated(each, unit, from_sunday=semantics.sunday_weeks != "never") for each in (a, b))
        body = f"date_sub('{unit.removeprefix('iso')}', {a}, {b})"
        if may_elapse and not is_namesake:
            stop = writer.stop(node, "A difference of what may be timestamps or datetimes")
            body = f"case when {body} <> date_sub('{unit}', v.a, v.b) then {stop} else {body} end"
        return writer.let(body, **ends)
    body = f"date_sub('{unit}', {a}, {b})"
    if unit in ("month", "quarter", "year"):
        late, early = f"greatest({a}, {b})", f"least({a}, {b})"
        is_short = f"day({late} + interval 1 day) <= 2 and day({early}) > day(last_day({late} - interval 1 day))"
        body = f"case when {is_short} then {writer.stop(node, 'Months up to the end of a shorter one')} else {body} end"
    return writer.let(body, **ends)


def part(writer: Writer, node: exp.Expr) -> str:
    semantics = writer.semantics
    known = (*_UNITS[:-1], "dayofyear", "dayofweek", "isodow", "isoweek", "epoch", "date")
    unit = _PARTS.get(type(node)) or _unit(writer, node, node.this, known)
    if unit == "isoweek" and isinstance(node.this, exp.WeekStart):
        writer.refuse(node, "The number of a week that starts on Monday")
    value = _moment(writer, node, node.expression if isinstance(node, exp.Extract) else node.this)
    if unit in ("second", "epoch"):
        value = writer.unless(node, value, "microsecond(v.a) % 1000000 <> 0", "A fraction of a second")
    if unit == "date":
        return f"cast({value} as date)"
    forms = {"dayofweek": semantics.day_of_week, "isoweek": "week({})"}
    forms |= {"week": "strftime({}, '%U')"} if semantics.sunday_weeks == "always" else {}
    kind = "double" if node.args.get("date_part") else semantics.part_type
    return f"cast({forms.get(unit, unit + '({})').format(value)} as {kind})"


def _format(writer: Writer, node: exp.Expr) -> str:
    written = node.args["format"]
    form = writer.grammar.format_time(written) if isinstance(node, exp.ToChar) else written
    text = form.name.replace("strict", "") if form is not None and written.is_string else ""
    if not _PLAIN_FORMAT.fullmatch(text) or node.args.get("zone"):
        writer.refuse(node, f"The format {written.sql()}")
    return quoted(text)


def printed(writer: Writer, node: exp.Expr) -> str:
    if node.args.get("format") is None:
        return as_text(writer, node, node.this)
    return f"strftime({_moment(writer, node, node.this)}, {_format(writer, node)})"


def parsed(target: str) -> Rule:
    def rule(writer: Writer, node: exp.Expr) -> str:
        if node.args.get("zone") or node.args.get("expression") or node.expressions:
            writer.refuse(node, "A time zone, or a time beside a date,")
        # sqlglot marks Spark's `to_date` as safe, and under ANSI rules it is not.
        is_lenient = bool(node.args.get("safe")) and writer.semantics.fails_on_zero
        if node.args.get("format") is None:
            return converted(writer, node, node.this, target, is_lenient=is_lenient)
        form = _format(writer, node)
        if "%Y" not in form and target != "TIME":
            writer.refuse(node, "A format with no year")
        read = f"try_strptime(v.a, {form})"
        nothing = "v.a is null" + " or not regexp_matches(v.a, '\\d')" * is_lenient
        stop = writer.stop(node, "Text that does not fit its format exactly")
        body = f"case when {nothing} then null when strftime({read}, {form}) = v.a then {read} else {stop} end"
        return f"cast({writer.let(body, a=node.this)} as {target})"

    return rule


RULES: dict[type, Rule] = {
    **dict.fromkeys((exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc), truncate),
    **dict.fromkeys((exp.DateAdd, exp.DatetimeAdd, exp.TimestampAdd, exp.TsOrDsAdd, *_SUBTRACTIONS[:-1]), add),
    **dict.fromkeys((exp.Add, exp.Sub), arithmetic),
    **dict.fromkeys((exp.DateDiff, exp.DatetimeDiff, exp.TimestampDiff, exp.TsOrDsDiff), difference),
    **dict.fromkeys((exp.Extract, *_PARTS), part),
    **dict.fromkeys((exp.TimeToStr, exp.ToChar), printed),
    **dict.fromkeys((exp.Date, exp.TsOrDsToDate, exp.StrToDate), parsed("DATE")),
    **dict.fromkeys((exp.Timestamp, exp.Datetime, exp.StrToTime, exp.TimeStrToTime), parsed("TIMESTAMP")),
    **dict.fromkeys((exp.TsOrDsToDatetime, exp.TsOrDsToTimestamp), parsed("TIMESTAMP")),
    exp.AddMonths: add_months,
    exp.CurrentDate: today,
    exp.TsOrDsToTime: parsed("TIME"),
    exp.ToBoolean: parsed("BOOLEAN"),
    exp.ToDouble: parsed("DOUBLE"),
    **dict.fromkeys((exp.CurrentTimestamp, exp.CurrentDatetime), lambda writer, node: "cast(now() as timestamp)"),
}

"""What a query does with the columns that it reads: cuts them as text, adds them up, or compares them.

Here a value's origins are only the columns that it may *be*, through renames, unions, `coalesce` and casts to text,
and those that it strings together as a key.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations

from msgspec import Struct
from sqlglot import exp

from plait.analysis.facts import CAST, COMPARED, COMPUTED, LITERAL, PART, Facts, FindTable, Origin, form_of, in_form
from plait.analysis.sql.queries import Resolver
from plait.analysis.sql.reader import UNREADABLE, Reader
from plait.analysis.sql.scopes import Rows, Scope, Value
from plait.seeds.choices import Action

Origins = frozenset[Origin]
_NONE: Origins = frozenset()

# Functions are named as sqlglot's classes are, or in lower case without underscores where it has none.
# These give one of the arguments that are listed.
_PASSING = {
    **dict.fromkeys(("paren", "alias", "max", "min", "anyvalue", "first", "last", "firstvalue"), ("this",)),
    **dict.fromkeys(("lastvalue", "nthvalue", "window", "filter", "ignorenulls", "respectnulls"), ("this",)),
    **dict.fromkeys(("argmax", "argmin", "nullif", "mode", "ordered", "order", "any", "all", "safefunc"), ("this",)),
    **dict.fromkeys(("coalesce", "greatest", "least", "distinct"), ("this", "expressions")),
    **dict.fromkeys(("lag", "lead"), ("this", "default")),
    **dict.fromkeys(("if", "nvl2"), ("true", "false")),
    "case": ("ifs", "default"),
}
_EQUALITIES = frozenset({"eq", "neq", "nullsafeeq", "nullsafeneq", "in", "nullif", "equalnull"})
_INEQUALITIES = frozenset({"gt", "gte", "lt", "lte", "between"})
_OPERANDS = ("this", "expression", "expressions")
_KEEPING_SCALE = (exp.Paren, exp.Neg, exp.Abs, exp.Add, exp.Sub, exp.Mul, exp.Sum)
_EXTREMES = frozenset({"max", "min", "greatest", "least"})
# Two results of these match where their arguments do: as one text, or part by part.
_KEEPING_MATCHES = re.compile(r"md5\w*|sha\w*|farmfingerprint|\w*hex|tobase64|trim|upper|lower")
_STRINGING = re.compile(r"dpipe|concat\w*|\w*hash(?:64)?")
_PRINTING = re.compile(r"dpipe|concat\w*|groupconcat|stringagg")
_PARSING = re.compile(r"(?:tsordsto|timestrto|try)?(?:to)?(?:date|time|datetime|timestamp\w{0,3}|number|double)")
_INDIFFERENT = re.compile(
    r"count\w*|approx\w*distinct|\w*hash\w*|\w*(?:json|array|struct|list|map|object)\w*|pad|typeof|propertyeq|kwarg|grouping\w*"
)
_TEXTUAL = re.compile(
    r"left|right|substr\w*|split\w*|\w*trim|upper|lower|initcap|length|replace|translate|reverse|regexp\w+|i?like"
    r"|similarto|glob|str(?:to\w+|position)|stringto\w+|(?:try)?strptime|\w*parse\w*|(?:starts|ends)with|contains|md5\w*"
    r"|sha\w*|bracket|collate|soundex|levenshtein|farmfingerprint"
)
_COUNTS = frozenset({"start", "length", "part_index", "position", "occurrence"})  # Arguments of those, but no text.
_TYPED = re.compile(
    r"add|sub|mul|div|intdiv|mod|neg|pow|abs|round|floor|ceil|sqrt|ln|log|exp|sign|trunc|safe(?:add|divide|multiply)"
    r"|sum|avg|median|stddev\w*|var(?:iance)?(?:pop|samp)?|corr|interval|extract|generate\w*series"
    r"|\w*(?:date|time|year|quarter|month|week|day|hour|minute|second)\w*|tsords\w+"
)
_TYPED_UNMODELLED = re.compile(
    r"date(?:part|sub|add|diff|trunc|format)|age|epoch\w*|make(?:date|time|interval)\w*|(?:day|month)name|iso(?:dow|year)"
    r"|(?:to)?(?:year|quarter|month|week|day|hour|minute|second)s?|weekday|yearweek"
)


class Usage(Struct, frozen=True):
    """Something that is done to a value. With no action, its origins are compared with one another, or merged."""

    origins: Origins
    action: Action | None
    detail: str = ""
    is_firm: bool = True
    factor: Origins = _NONE  # What it is multiplied by.


def find_uses(reader: Reader, sql: str, find_table: FindTable) -> tuple[Facts, list[Usage]] | None:
    """None for SQL that cannot be read."""
    if isinstance(tree := reader.tree(sql), exp.Query):
        finder = _Finder(sql, reader, find_table)
        with suppress(*UNREADABLE):
            return finder.facts(tree), list(finder.usages)
    return None


def side_of(sql_type: object) -> str:
    """`text`, `typed` for a number or a date, or else empty."""
    kind = sql_type.this if isinstance(sql_type, exp.DataType) else sql_type
    if kind in exp.DataType.TEXT_TYPES:
        return "text"
    return "typed" if kind in exp.DataType.NUMERIC_TYPES or kind in exp.DataType.TEMPORAL_TYPES else ""


class _Finder(Resolver):
    def __init__(self, sql: str, reader: Reader, find_table: FindTable) -> None:
        super().__init__(sql, reader.rules, find_table, str)
        self.usages: dict[Usage, None] = {}
        self._returns = reader.grammar.EXPRESSION_METADATA

    def _see(self, origins: Origins, action: Action | None, detail: str = "", is_firm: bool = True) -> None:
        if len(origins) > (action is None):
            self.usages[Usage(origins, action, detail, is_firm)] = None

    def _select_list(self, items: list[exp.Expr], scope: Scope) -> Rows:
        for source in scope.sources:
            source.rows.loose = Value()  # A pivot's columns are computed from these, and are none of them.
        for column in scope.shared.values():
            self._see(column.origins, None, COMPARED)
        return super()._select_list(items, scope)

    def _set_operation(self, top: exp.Expr, outer: Scope) -> Rows:
        rows = super()._set_operation(top, outer)
        for column in rows.columns:
            self._see(column.origins, None, "" if isinstance(top, exp.Union) else COMPARED)
        return rows

    def value(self, root: exp.Expr, scope: Scope) -> Value:
        found: dict[int, Origins] = {}
        order, pending = [], [root]
        while pending:
            node = pending.pop()
            if (whole := self._whole(node, scope)) is None:
                order.append(node)
                pending += node.iter_expressions()
            elif isinstance(node, exp.Column | exp.Query):
                if node is root:
                    return whole
                found[id(node)] = whole.origins
        for node in reversed(order):
            found[id(node)] = self._step(node, found)
        return Value("", found.get(id(root), _NONE))

    def _step(self, node: exp.Expr, found: dict[int, Origins]) -> Origins:
        """Note what a node does to its arguments, and give its own origins."""

        def of(*keys: str) -> Origins:
            return _NONE.union(*(found.get(id(child), _NONE) for child in _children(node, keys or tuple(node.args))))

        name = node.name.lower().replace("_", "") if type(node) is exp.Anonymous else node.key
        if name == "literal":
            return frozenset([(LITERAL, node.name) if node.is_string else (COMPUTED, "typed")])
        if name in _EQUALITIES or name in _INEQUALITIES:
            self._see(of(), None, COMPARED)
        if name in _EXTREMES or name in _INEQUALITIES:
            self._see(of(), "ordered")
        elif name in ("argmax", "argmin") or (name == "ordered" and _order_matters(node.parent and node.parent.parent)):
            self._see(of("this" if name == "ordered" else "expression"), "ordered", "order by")
        if name == "case" and node.this:
            self._see(of("this").union(*(found.get(id(each.this), _NONE) for each in node.args["ifs"])), None)
        if name in _PASSING:
            self._see(passed := of(*_PASSING[name]), None, is_firm=False)
            return passed
        if isinstance(node, exp.Cast) or (name == "tochar" and not node.args.get("format")):
            side = side_of(node.to) if isinstance(node, exp.Cast) else "text"
            if side == "text":
                self._see(of("this"), "printed")
                return _as_text(of("this"))
            self._see(of("this") if side else _NONE, "parsed")
            return frozenset([(COMPUTED, side)])
        if name == "array" and isinstance(node.find_ancestor(exp.Any, exp.All, exp.Func, exp.Query), exp.Any | exp.All):
            return of()
        if name == "tuple":
            return _as_parts(node, found)
        if name in ("bracket", "slice"):  # An array's position, or a map's key.
            self._see(of("expressions") if name == "bracket" else of(), "unknown")
        if name in _EQUALITIES or name in _INEQUALITIES or not isinstance(node, exp.Func | exp.Binary | exp.Neg):
            self._see(of() if name == "interval" else of("this") if name == "bracket" else _NONE, _action(node, name))
            return _NONE
        result = frozenset([(COMPUTED, self._call(node, name, found))])
        if _KEEPING_MATCHES.fullmatch(name) and not node.expression and any(map(form_of, of())):
            return _as_text(of())
        return result | _as_parts(node, found) if _STRINGING.fullmatch(name) else result

    def _call(self, node: exp.Expr, name: str, found: dict[int, Origins]) -> str:
        """The side of the function's result, if it is known."""
        action, before = _action(node, name), None
        for child in _children(node, tuple(node.args)):
            origins = found.get(id(child), _NONE)
            if action == "text" and (
                child.arg_key in _COUNTS or (name in ("left", "right") and child is not node.this)
            ):
                self._see(origins, "typed")
            elif action == "text" and child is node.this:
                self._see(origins, *_text_use(node, name))
            elif action == "printed" and before is not None and _ends_in_zero(before, found):
                self._see(origins, "padded")
            elif action:
                self._see(origins, action)
            before = child
        if name in ("mul", "safemultiply"):
            for factor, other in permutations(_children(node, _OPERANDS)):
                detail = "product" if factor.find(exp.Mul) else "" if other.find(exp.Column) else other.sql()
                self.usages[Usage(_terms(factor, found), "multiplied", detail, factor=_terms(other, found))] = None
        if known := side_of(self._returns.get(type(node), {}).get("returns")):
            return known
        is_text = action == "printed" or name in ("left", "right", "substring", "pad", "splitpart")
        return "text" if is_text else "typed" if action in ("typed", "parsed") else ""


def _children(node: exp.Expr, keys: tuple[str, ...]) -> Iterator[exp.Expr]:
    for key in keys:
        given = node.args.get(key)
        yield from (each for each in (given if isinstance(given, list) else [given]) if isinstance(each, exp.Expr))


def _terms(factor: exp.Expr, found: dict[int, Origins]) -> Origins:
    """The origins whose decimal places a factor keeps."""
    inner = factor.walk(prune=lambda node: not isinstance(node, _KEEPING_SCALE))
    return _NONE.union(*(found.get(id(each), _NONE) for each in inner))


def _order_matters(holder: exp.Expr | None) -> bool:
    """A table keeps no order, so a query's counts only where it chooses rows."""
    if not isinstance(holder, exp.Query):
        return True
    distinct = holder.args.get("distinct")
    return bool(holder.args.get("limit") or (isinstance(distinct, exp.Distinct) and distinct.args.get("on")))


def _as_text(origins: Origins) -> Origins:
    return frozenset(each if each[0] == LITERAL or form_of(each) else in_form(each, CAST) for each in origins)


def _as_parts(key: exp.Expr, found: dict[int, Origins]) -> Origins:
    """Two keys with as many parts match part by part. A literal is no part."""
    parts: list[tuple[Origin, int]] = []
    count, is_padded = 0, False
    for child in _children(key, _OPERANDS):
        given = found.get(id(child), _NONE)
        values = [(COMPUTED, "text") if is_padded else each for each in given if each[0] != LITERAL]
        is_padded = _ends_in_zero(child, found)
        inner = [each for each in values if form_of(each) >= PART]
        parts += [(each, count + form_of(each) % PART) for each in inner] or [(each, count) for each in values]
        count += max((form_of(each) // PART for each in inner), default=bool(values or not given))
    return frozenset(in_form(origin, count * PART + index) for origin, index in parts)


def _action(node: exp.Expr, name: str) -> Action | None:
    if _PRINTING.fullmatch(name):
        return "printed"
    if _PARSING.fullmatch(name):
        has_format = node.args.get("format") or (type(node) is exp.Anonymous and len(node.expressions) > 1)
        if has_format:
            return "text"
        # sqlglot puts such a conversion inside `year(x)` and the like, where the SQL has none.
        call = node.parent.key if name.startswith(("tsords", "timestr")) and isinstance(node.parent, exp.Func) else ""
        return "typed" if _TYPED.fullmatch(call) else "parsed"
    if _TEXTUAL.fullmatch(name):
        return "text"
    if _INDIFFERENT.fullmatch(name) or isinstance(node, exp.Connector | exp.Is):
        return None
    if type(node) is exp.Anonymous:  # It may be the project's own, so a word such as `date` in its name shows nothing.
        return "typed" if _TYPED_UNMODELLED.fullmatch(name) else "unknown"
    return "typed" if _TYPED.fullmatch(name) or name == "tochar" else "unknown"


def _text_use(node: exp.Expr, name: str) -> tuple[Action, str]:
    """What a text function shows of the spelling that it expects."""
    given = {key: each.name for key, each in node.args.items() if isinstance(each, exp.Literal)}
    second, start, length = (given.get(key, "") for key in ("expression", "start", "length"))
    if name in ("left", "right") and second.isdigit():
        return "cut", f":{second}" if name == "left" else f"-{second}:"
    if name == "substring" and start.isdigit() and (length.isdigit() or not node.args.get("length")):
        first = max(int(start) - 1, 0)
        return "cut", f"{first}:{first + int(length) if length else ''}"
    if name in ("like", "ilike") and second:
        return "like", second
    sought = given.get("delimiter") or given.get("substr") or second
    if sought and name in ("splitpart", "split", "stringtoarray", "replace", "strposition", "contains", "startswith"):
        return "search", sought
    if isinstance(layout := node.args.get("format"), exp.Literal) and (mark := re.search("[-/.]", layout.name)):
        return "search", mark[0]
    return "text", ""


def _ends_in_zero(node: exp.Expr, found: dict[int, Origins]) -> bool:
    """`'0' || x` puts back the zero that a number has lost."""
    last = found.get(id(node.expression if isinstance(node, exp.DPipe) else node), _NONE)
    return all(table == LITERAL for table, _ in last) and any(re.search(r"(?<!\d)0+$", text) for _, text in last)

"""A query in the target's dialect, as DuckDB's SQL that gives the same rows. What is not listed here is refused."""

import logging
import re
from typing import Any

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect as Grammar
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope

from plait.warehouses.local import dates, texts, values
from plait.warehouses.local.semantics import SEMANTICS
from plait.warehouses.local.writing import Writer, raw
from plait.warehouses.results import NotLocal

# By sqlglot's names for its nodes: those that mean the same on DuckDB, as sqlglot writes them.
_SAME = """
    select from where group having qualify order limit offset distinct with cte union except intersect subquery join
    table tablealias alias column identifier star values tuple paren var null boolean rawstring datatype datatypeparam
    rollup cube groupingsets grouping window windowspec filter withingroup ignorenulls respectnulls exists any all
    and or not is nullif nvl2 decodecase equalnull like ilike escape neg interval weekstart
    abs sign floor ceil sum count countif anyvalue logicalor logicaland avg groupconcat
    rownumber rank denserank ntile percentrank cumedist lag lead firstvalue lastvalue nthvalue
    stddev stddevpop stddevsamp variance variancepop length startswith endswith contains reverse
    hex lowerhex md5digest encode
    translate initcap lastday datefromparts array arrayagg arraysize arraytostring
    jsonextractscalar jsonpath jsonpathroot jsonpathkey jsonpathsubscript
"""
_FAITHFUL = frozenset(_SAME.split())
_RULES = values.RULES | texts.RULES | dates.RULES
_AROUND_CALLS = (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls)
_WHOLE_CALLS: dict[type, values.Rule] = {exp.Avg: values.average, exp.CountIf: values.counted_if}
_WHOLE_CALLS |= {exp.GroupConcat: values.listing, exp.ArrayAgg: values.collection}
_TO_TIMESTAMP = re.compile(r"(try_)?to_timestamp(_ntz)?", re.IGNORECASE)

logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def translate(sql: str, dialect: str) -> tuple[str, Writer]:
    """DuckDB's SQL, and the writer that knows its guards."""
    writer = Writer(sql, Grammar.get_or_raise(dialect), SEMANTICS[dialect])
    try:
        tree = _prepared(writer)
        # Children come first, so that a rule can write them out.
        for node in reversed(list(tree.dfs())):
            _translate_node(writer, node)
        return writer.sql(tree), writer
    except (SqlglotError, RecursionError, AttributeError, IndexError, KeyError, TypeError, ValueError) as problem:
        # The last four are how sqlglot trips over calls with other arguments than it expects.
        details: dict[str, Any] = next(iter(getattr(problem, "errors", ())), {})
        reason = details.get("description") or str(problem).partition("\n")[0].partition(". Line")[0]
        column = re.search(r"""[Cc]olumn:? '?"?(\w+)""", reason)
        name = details.get("highlight") or (column[1] if column else None)
        raise NotLocal(f"sqlglot cannot translate this: {reason}", sql, name=name) from None


def _prepared(writer: Writer) -> exp.Expr:
    """With every name resolved by the dialect's own rules, letter case included."""
    statements = [each for each in writer.grammar.parse(writer.source) if each and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1 or not isinstance(tree := statements[0], exp.Query):
        raise NotLocal("This is no query, and so needs the warehouse.", writer.source)
    for node in list(tree.dfs()):
        _admit(writer, node)
    for scope in traverse_scope(tree):
        ctes = {name.lower() for name in scope.cte_sources}
        for table in scope.tables:
            if table.db or table.name.lower() not in ctes:
                raise NotLocal(f"The table {table.name} is in the warehouse.", writer.source, writer.position(table))
    tree = qualify(tree, dialect=writer.grammar)
    for select in tree.find_all(exp.Select):
        names = set(select.named_selects)
        if len({name.lower() for name in names}) < len(names):
            writer.refuse(select, "A pair of names that differ only in letter case")
    return annotate_types(tree, dialect=writer.grammar)


def _admit(writer: Writer, node: exp.Expr) -> None:
    """Refuse a node that is not known to be faithful, and undo what sqlglot has assumed of it."""
    if node.key in writer.semantics.unfaithful:
        writer.refuse(node, f"`{_construct(writer, node)}`")
    elif isinstance(node, exp.Select) and node.args.get("kind"):
        writer.refuse(node, f"`select as {node.args['kind'].lower()}`")
    elif isinstance(node, exp.JSONExtract | exp.JSONExtractScalar) and node.expression.is_string:
        writer.refuse(node, "This JSON path")
    elif (
        isinstance(node, exp.Anonymous) and len(node.expressions) == 1 and (found := _TO_TIMESTAMP.fullmatch(node.name))
    ):
        node.replace(exp.TsOrDsToTimestamp(this=node.expressions[0], safe=bool(found[1])))
    elif isinstance(node, exp.TsOrDsToDate) and isinstance(node.parent, exp.DateDiff) and node.parent.args.get("unit"):
        if "start" not in node.meta and writer.semantics.has_fixed_date_results:
            node.replace(node.this)  # Spark's `datediff` with a unit takes timestamps.
    elif isinstance(node, exp.TsOrDsAdd) and writer.semantics.keeps_month_end and _is_add_months(writer, node):
        node.replace(exp.AddMonths(this=exp.cast(node.this, "timestamp"), expression=node.expression))
    elif isinstance(node, exp.Like | exp.ILike) and any(
        "\\" in each.name for each in node.expression.find_all(exp.Literal)
    ):
        if not isinstance(node.parent, exp.Escape):
            writer.refuse(node, "A backslash in a `like` pattern")
    elif isinstance(node, exp.JSONExtract) or (isinstance(node, exp.Bracket) and writer.semantics.brackets_read_json):
        node.meta["is_json"] = True
    elif node.key not in _FAITHFUL and type(node) not in _RULES and not node.find_ancestor(exp.DataType):
        writer.refuse(node, f"`{_construct(writer, node)}`")


def _is_add_months(writer: Writer, node: exp.Expr) -> bool:
    """sqlglot reads Redshift's as `dateadd`."""
    return writer.source[node.meta.get("start", 0) :][:10].lower() == "add_months"


def _construct(writer: Writer, node: exp.Expr) -> str:
    if isinstance(node, exp.Func):
        return str(node.sql(writer.grammar)).partition("(")[0][:40].lower()
    return " ".join(re.findall("[A-Z]+[a-z]*", type(node).__name__)).lower()


def _translate_node(writer: Writer, node: exp.Expr) -> None:
    call = node
    while isinstance(call, _AROUND_CALLS):
        call = call.this
    is_outermost = not (isinstance(node.parent, _AROUND_CALLS) and node.arg_key == "this")
    rule = (_WHOLE_CALLS.get(type(call)) if is_outermost else None) or _RULES.get(type(node))
    position = writer.position(node) if rule else None
    if rule and (text := rule(writer, node)) is not None:
        node.replace(finished := raw(text, node))
        finished.meta.update(start=position, is_json=node.meta.get("is_json"))

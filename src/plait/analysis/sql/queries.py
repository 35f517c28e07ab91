"""One pass over a query's tree, which resolves every column and notes where each result comes from.

sqlglot's optimizer can do the same, but it rewrites the tree many times, and gives up at the first unknown table.
"""

import re
from collections.abc import Callable

from msgspec import structs
from sqlglot import exp

from plait.analysis.facts import Facts, Finding, FindTable, Origin, Output, Read, Span, digest
from plait.analysis.sql import unions
from plait.analysis.sql.from_clause import FromClause, renamed
from plait.analysis.sql.grouping import check_grouping
from plait.analysis.sql.names import BARE_WORD, Names, span
from plait.analysis.sql.scopes import Rows, Scope, Value, combined, together
from plait.warehouses.name_rules import NameRules

_QUERIES = (exp.Select, exp.SetOperation, exp.Subquery)
_IDENTIFIER = frozenset({exp.Identifier})
_NAMED_ARGUMENTS = (exp.PropertyEQ, exp.Kwarg)
_LEAVES = (exp.Identifier, exp.Literal, exp.Star)
_CASTS = (exp.Cast, exp.TryCast)
_POSITIONS = (exp.PositionalColumn, exp.Parameter)
_WHOLES = (*_QUERIES, *_POSITIONS, exp.Column, exp.Var, exp.Lambda, exp.Comprehension, exp.Dot, exp.Columns, exp.Star)
_ROW_MAKERS = (exp.Explode, exp.Unnest, exp.Inline, exp.ExplodingGenerateSeries)
# These see every name of the select list, in any dialect.
_LATE_CLAUSES = ("group", "having", "qualify", "windows", "order", "sort", "cluster", "distribute", "distinct")
_ITEM_HOLDERS = (exp.Ordered, exp.Group, exp.Tuple, exp.Paren, exp.Rollup, exp.Cube, exp.GroupingSets)
_UNKNOWN_CALLS = (exp.Anonymous, exp.AnonymousAggFunc)
_ORDERINGS = frozenset({"order", "sort", "cluster", "distribute"})


class Resolver:
    def __init__(self, sql: str, rules: NameRules, find_table: FindTable, to_sql: Callable[[exp.Expr], str]) -> None:
        self.to_sql = to_sql
        self.sql = sql
        self.rules = rules
        self.find_table = find_table
        self.names = Names(rules)
        self.reads: list[Read] = []
        self.indirect: list[Value] = []
        self.used_ctes: list[Rows] = []  # By the CTE that is being read or, outside any, by the query.
        self.open_pivot: Span | None = None
        self._kinds: dict[type, bool] = {}  # Of the nodes met so far, and whether `_whole` may know better.
        self._ctes: dict[int, tuple[Rows, list[Rows], list[Finding]]] = {}  # By id: those that it uses, and its faults.

    def facts(self, tree: exp.Expr) -> Facts:
        rows = self.result(tree, Scope(self.rules))
        indirect = combined("", [*self.indirect, rows.loose])
        return Facts(
            outputs=[Output(each.name, sorted(each.origins), digest(each.formula), each.type) for each in rows.columns],
            gap=rows.gap,
            passes=list(rows.passes),
            indirect=sorted(indirect.origins),
            rows=indirect.formula,
            reads=self.reads,
            lists=rows.lists,
            findings=sorted(self._findings(), key=lambda finding: finding.start),
            open_pivot=self.open_pivot,
            calls_unknown=not self._kinds.keys().isdisjoint(_UNKNOWN_CALLS),
            unchecked=list(self.names.unchecked) or ([rows.gap] if rows.gap and not rows.columns else []),
        )

    def _findings(self) -> list[Finding]:
        unused, pending = dict(self._ctes), self.used_ctes
        while pending:
            pending += unused.pop(id(pending.pop()), (None, []))[1]
        harmless = {each for *_, found in unused.values() for each in found if self.rules.skips_unused_ctes}
        return [structs.replace(each, severity="warning") if each in harmless else each for each in self.names.findings]

    # Queries

    def result(self, node: exp.Expr, outer: Scope) -> Rows:
        """A query's rows as a table has them."""
        rows = self.query(node, outer)
        if self.rules.numbers_duplicates:
            taken: set[str] = set()
            for position, column in enumerate(rows.columns):
                name, number = column.name, 0
                while name and name.lower() in taken:
                    name = f"{column.name}_{(number := number + 1)}"
                taken.add(name.lower())
                if number:
                    rows.columns[position] = column.called(name)
        return rows

    def query(self, node: exp.Expr, outer: Scope) -> Rows:
        if ctes := node.args.get("with_"):
            outer = self._with(ctes, outer)
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.SetOperation):
            return self._set_operation(node, outer)
        if isinstance(node, exp.Subquery | exp.Paren):
            return self._modified(node, self.query(node.this, outer), outer)
        tables = FromClause(self, outer.inner())
        tables.add(node)
        tables.check_conditions()
        return tables.scope.everything()

    def _with(self, clause: exp.Expr, outer: Scope) -> Scope:
        scope = Scope(self.rules, outer, dict(outer.ctes))
        recursive = clause.args.get("recursive") or self.rules.implicit_recursion
        for cte in clause.expressions:
            alias, body = cte.args["alias"], cte.this
            name = self.names.spelling(alias.this)
            key = self.rules.key(name)
            anchor = body.unnest()
            around, self.used_ctes, earlier = self.used_ctes, [], len(self.names.findings)
            is_recursive = recursive and isinstance(anchor, exp.SetOperation) and key not in scope.ctes
            if is_recursive:
                inner = self._with(anchor.args["with_"], scope) if anchor.args.get("with_") else scope
                while isinstance(anchor, exp.SetOperation):
                    anchor = anchor.this
                scope.ctes[key] = renamed(self.names, self.result(anchor, inner), alias, name)
            while True:
                last, uses = scope.ctes.get(key), len(self.used_ctes)
                rows = scope.ctes[key] = renamed(self.names, self.result(body, scope), alias, name)
                reads_itself = is_recursive and any(each is last for each in self.used_ctes[uses:])
                # Each round can carry an origin one column further.
                if not (last and reads_itself) or _origins(rows) <= _origins(last):
                    break
            rows.columns = rows.columns + self._tracking_columns(clause, cte, rows)
            self._ctes[id(rows)] = rows, self.used_ctes, list(self.names.findings)[earlier:]
            self.used_ctes = around
        return scope

    def _tracking_columns(self, clause: exp.Expr, cte: exp.Expr, rows: Rows) -> list[Value]:
        """Those that `search` and `cycle` add. sqlglot keeps them on the `with`, and not on the CTE before them."""
        added = []
        for tracker in filter(None, (clause.args.get("search"), clause.args.get("cycle"))):
            before = [each for each in clause.expressions if span(each.args["alias"].this) < span(tracker.this)]
            if before and before[-1] is cte:
                tracked = [each for each in rows.columns if self.rules.key(each.name) == self.names.key(tracker.this)]
                names = filter(None, (tracker.expression, tracker.args.get("using")))
                added += [combined(self.names.spelling(name), tracked) for name in names]
        return added

    def _set_operation(self, top: exp.Expr, outer: Scope) -> Rows:
        """A loop, because a macro may join hundreds of selects."""
        chain = [top]
        while isinstance(first := chain[-1].this, exp.SetOperation) and not first.args.get("with_"):
            chain.append(first)
        rows = self.query(first, outer)
        for node in reversed(chain):
            rows = unions.merge(self.names, self.sql, node, rows, self.query(node.expression, outer))
            self.indirect.append(Value(formula=f"{node.key} {node.args.get('distinct')}"))
            if node.args.get("distinct") or not isinstance(node, exp.Union):
                self.indirect += rows.columns
        return self._modified(top, rows, outer)

    def _modified(self, node: exp.Expr, rows: Rows, outer: Scope) -> Rows:
        """`order by` after brackets or a union, where some dialects also see the names inside."""
        if node.args.get("order") or node.args.get("limit"):
            scope = outer.inner()
            scope.add("", rows)
            self.indirect += [self.loosely(each, scope) for name in ("order", "limit") if (each := node.args.get(name))]
        return rows

    def _select(self, node: exp.Expr, outer: Scope) -> Rows:
        scope, clauses = outer.inner(), node.args
        tables = FromClause(self, scope)
        if source := clauses.get("from_"):
            tables.add(source.this)
        tables.add_followers(node)
        for window in clauses.get("windows") or ():  # They are checked later, when aliases are known.
            scope.windows[window.name.lower()] = self.loosely(window, scope)
        rows = self._select_list(node.expressions, scope)
        if len(scope.sources) == sum(len(each.sources) for each in scope.chain()):  # Else a name may be an outer one.
            check_grouping(self.names, node, self._kinds.keys())
        rows.lists += (_list_span(self.sql, node),)
        tables.check_conditions()
        self.indirect += [
            self.value(each, scope) for name in ("where", "limit", "offset") if (each := clauses.get(name))
        ]
        scope.aliases.update({self.rules.key(column.name): column for column in rows.columns})
        if rows.gap and not any(each.rows.gap for each in scope.sources):
            scope.add("", Rows(gap=rows.gap))
        for name in _LATE_CLAUSES:
            if clause := clauses.get(name):
                scope.is_ordering = name in _ORDERINGS or name == "distinct"
                values = [self.value(each, scope) for each in (clause if isinstance(clause, list) else [clause])]
                if name not in _ORDERINGS or clauses.get("limit") or clauses.get("distinct"):
                    self.indirect += values + _listed_by(clause, rows.columns)
        return rows

    # The select list

    def _select_list(self, items: list[exp.Expr], scope: Scope) -> Rows:
        columns: list[Value] = []
        parts: list[Rows] = []
        for item in items:
            if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and isinstance(item.this, exp.Star)):
                parts.append(self._star(item, scope))
                columns += parts[-1].columns
                continue
            body = item.this if isinstance(item, exp.Alias | exp.Aliases) else item
            value = self.value(body, scope)
            if type(body) in _CASTS and (wanted := body.args.get("to")):
                value = Value("", value.origins, value.formula, self.to_sql(wanted))
            if isinstance(body, _ROW_MAKERS):
                self.indirect.append(value)
            if gap := self._expansion(item, body):
                parts.append(Rows(gap=gap, loose=value))
            elif isinstance(item, exp.Alias | exp.Aliases):
                for alias in item.expressions or [item.args["alias"]]:
                    columns.append(value.called(self.names.spelling(alias)))
                    if self.rules.early_aliases:
                        scope.aliases[self.names.key(alias)] = columns[-1]
            else:
                name = value.name if isinstance(body, exp.PositionalColumn) else self._implied_name(body)
                # Where case does not matter, a column keeps its first spelling.
                columns.append(value if value.name.lower() == name.lower() else value.called(name))
        return together(columns, parts)

    def _expansion(self, item: exp.Expr, body: exp.Expr) -> str:
        """Why an item may stand for several columns."""
        if isinstance(body, exp.Column):
            return ""
        if isinstance(body, _ROW_MAKERS) and not self.rules.names_casts and (item is body or body.expressions):
            return "an unnested value, whose fields are unknown"
        if isinstance(body, exp.Binary) and exp.Star in (type(body.this), type(body.expression)):
            return "a `*` over a pattern or a struct"
        has_pattern = self.rules.has_columns_pattern and exp.Columns in self._kinds and body.find(exp.Columns)
        return "`columns(...)`, which picks columns by a pattern" if has_pattern else ""

    def _implied_name(self, node: exp.Expr) -> str:
        while isinstance(node, exp.Paren) or (self.rules.names_casts and isinstance(node, exp.Cast)):
            node = node.this
        last = node.this if isinstance(node, exp.Column) else node.expression if isinstance(node, exp.Dot) else None
        return self.names.spelling(last) if isinstance(last, exp.Identifier) else ""

    def _star(self, item: exp.Star | exp.Column, scope: Scope) -> Rows:
        star, table = (item, None) if isinstance(item, exp.Star) else (item.this, item.args["table"])
        if table is None:
            rows = scope.everything()
        elif source := next(filter(None, (each.source(self.names.key(table)) for each in scope.chain())), None):
            rows = together(list(source.rows.columns), [source.rows])
        elif self.rules.dotted_fields and isinstance(item, exp.Column):
            return Rows(gap="a `*` over a struct", loose=self.names.column(item.parts[:-1], scope))
        else:
            self.names.unknown_table(table, scope.sources)
            return Rows(gap="a `*` over an unknown table")
        key = self.rules.key
        listed = Scope(self.rules)
        if any(star.args.values()):
            listed.add("", rows)
        for left_out in star.args.get("except_") or ():
            if isinstance(left_out, exp.Column) and left_out.args.get("table"):
                gone = self.value(left_out, scope)
                rows.columns = [column for column in rows.columns if column is not gone]
            elif isinstance(identifier := left_out.this, exp.Identifier):
                if self.names.key(identifier) not in listed.by_key:
                    self.names.bare(identifier, listed)
                rows.columns = [column for column in rows.columns if key(column.name) != self.names.key(identifier)]
        changes: dict[str, Value] = {}
        for each in star.args.get("replace") or ():
            value, alias = self.value(each.this, scope), each.args.get("alias") or each.this
            if isinstance(alias, exp.Identifier) and self.names.key(alias) not in listed.by_key:
                self.names.bare(alias, listed)
            changes[self.names.key(alias)] = value.called(self.names.spelling(alias))
        for each in star.args.get("rename") or ():
            value = self.loosely(each.this, scope)
            changes[self.names.key(each.this.this)] = value.called(each.alias)
        if changes:
            rows.columns = [changes.pop(key(column.name), column) for column in rows.columns]
            rows.columns += changes.values() if rows.gap else ()
        if star.args.get("ilike"):
            return Rows(gap="a `*` over a pattern", loose=combined("", rows.columns))
        return rows

    # Expressions

    def value(self, root: exp.Expr, scope: Scope) -> Value:
        """A loop, because a macro may add up thousands of terms."""
        words: list[str] = []
        used: list[Value] = []
        pending, kinds = [root], self._kinds
        while pending:
            node = pending.pop()
            if (kind := type(node)) not in kinds:
                kinds[kind] = issubclass(kind, _WHOLES)
            if kinds[kind] and (found := self._whole(node, scope)) is not None:
                if node is root:
                    return found
                used.append(found)
                words.append(found.formula)
                continue
            words.append(node.key)
            if scope.windows and kind is exp.Window and (named := scope.windows.get(node.alias.lower())):
                used.append(named)
                words.append(named.formula)
            for name, argument in node.args.items():
                if argument is None:
                    continue
                if (held := type(argument)) is list:
                    pending += [each for each in argument if isinstance(each, exp.Expr)]
                    words.append(f"{name}*{len(argument)}")
                elif held in kinds or (held is not str and isinstance(argument, exp.Expr)):
                    pending.append(argument)
                    words.append(name)
                else:
                    words.append(f"{name}={argument}")
        return Value("", frozenset().union(*[value.origins for value in used]), digest(*words))

    def loosely(self, node: exp.Expr, scope: Scope) -> Value:
        """Where a word that names no column is no mistake."""
        before, self.names.lenient = self.names.lenient, True
        value = self.value(node, scope)
        self.names.lenient = before
        return value

    def _whole(self, node: exp.Expr, scope: Scope) -> Value | None:
        """The value of a node that is more than the sum of its children."""
        kind = type(node)
        if type(node) is exp.Column:
            return self._column(node, scope)
        if kind is exp.Var:
            return self._unit(node, scope)
        if kind in _POSITIONS and node.name.isdigit():
            return scope.numbered(int(node.name))
        if isinstance(node, _QUERIES):
            rows = self.query(node, scope)
            return Value() if isinstance(node.parent, exp.Exists) else combined("", [*rows.columns, rows.loose])
        if kind is exp.Lambda and self.rules.json_arrows and _is_json_arrow(node):
            return combined("", [self.names.bare(node.expressions[0], scope), self.value(node.this, scope)])
        if kind is exp.Comprehension or kind is exp.Lambda:
            inner = scope.inner()
            bound = node.expressions or [node.expression, node.args.get("position")]
            inner.aliases = {
                self.names.key(name): Value() for each in bound if each for name in each.find_all(exp.Identifier)
            }
            return combined("", [self.value(child, inner) for child in node.iter_expressions()])
        if kind is exp.Dot and isinstance(node.expression, exp.Func) and (parts := _dotted_name(node.this)):
            return combined("", [self.value(node.expression, scope), self._subject(parts, scope)])
        if kind is exp.Columns or (kind is exp.Star and not isinstance(node.parent, exp.Count)):
            return combined("", [Value(formula=repr(node))] + [column for _, column in scope.members])
        return None

    def _subject(self, parts: list[exp.Expr], scope: Scope) -> Value:
        """`name.upper()` is a call on a column, unless `name` is a schema."""
        first = self.names.key(parts[0])
        for each in scope.chain():
            if first in each.by_key or first in each.aliases or (parts[1:] and each.source(first)):
                return self.names.column(parts, scope)
        return Value(formula=".".join(part.name for part in parts))

    def _unit(self, node: exp.Expr, scope: Scope) -> Value | None:
        """sqlglot keeps a function's date unit as a word, whether it was a string or a column."""
        if not isinstance(node.parent, exp.Func) or (self.rules.bare_arguments and BARE_WORD.fullmatch(node.name)):
            return None
        written = re.search(rf"""\(\s*["`]?({re.escape(node.name)})["`]?\s*,""", self.sql, re.IGNORECASE)
        in_scope = (name.lower() for each in scope.chain() for name in each.by_key)
        if written is None or node.name.lower() not in in_scope:
            return None
        return self.loosely(exp.Column(this=_placed(written)), scope)

    def _column(self, node: exp.Column, scope: Scope) -> Value:
        parts = [part for part in map(node.args.get, ("catalog", "db", "table", "this")) if part is not None]
        if type(parts[-1]) in _POSITIONS and parts[-1].name.isdigit():
            return scope.numbered(int(parts[-1].name), self.rules.key(node.table))
        if type(parts[-1]) is exp.Star:
            parts.pop()
        if {*map(type, parts)} != _IDENTIFIER or not (parts[-1].meta_get("end") or span(*parts)[1]):
            return Value(formula=node.name)
        parent = node.parent
        if type(parent) in _NAMED_ARGUMENTS and node.arg_key == "this":
            return Value(formula=node.name)
        may_be_word = len(parts) == 1 and self.rules.bare_arguments and isinstance(parent, exp.Func)
        if may_be_word and BARE_WORD.fullmatch(node.name):
            members = scope.by_key.get(self.names.key(parts[0]))
            return members[0][1] if members else Value(formula=node.name)
        if scope.aliases and not self.rules.aliases_in_expressions and not isinstance(parent, _ITEM_HOLDERS):
            scope = scope.copy()
            scope.aliases = {}
        return self.names.column(parts, scope)


def _placed(word: re.Match[str]) -> exp.Expr:
    identifier = exp.Identifier(this=word[1], quoted=word.string[word.start(1) - 1] in '"`')
    identifier.meta.update(start=word.start(1), end=word.end(1) - 1)
    return identifier


def _origins(rows: Rows) -> set[tuple[int, Origin]]:
    return {(position, origin) for position, column in enumerate(rows.columns) for origin in column.origins}


def _dotted_name(node: exp.Expr) -> list[exp.Expr]:
    """Before a call, sqlglot leaves a column's name as bare identifiers. Nothing for any other expression."""
    node, parts = node.unnest(), list[exp.Expr]()
    while isinstance(node, exp.Dot):
        node, parts = node.this, [node.expression, *parts]
    return [node, *parts] if all(isinstance(part, exp.Identifier) for part in (node, *parts)) else []


def _is_json_arrow(node: exp.Expr) -> bool:
    """As an argument, sqlglot takes `column -> '$.path'` for a lambda."""
    return bool(node.this.is_string and node.this.name.startswith("$") and not node.args.get("colon"))


def _list_span(sql: str, select: exp.Expr) -> Span:
    """From `select` to `from`, or all the SQL if those cannot be found."""
    source = select.args.get("from_")
    first, table = _first_offset(next(iter(select.expressions), None)), _first_offset(source)
    start = max(sql.rfind("select", 0, first), sql.rfind("SELECT", 0, first))
    end = max(sql.rfind("from", first, table), sql.rfind("FROM", first, table))
    return (start, end) if 0 <= start < first < end else (0, len(sql))


def _first_offset(node: exp.Expr | None) -> int:
    for each in node.dfs() if node else ():
        if type(each) in _LEAVES and (start := each.meta_get("start")) is not None:
            return int(start)
    return 0


def _listed_by(clause: exp.Expr, columns: list[Value]) -> list[Value]:
    """The items of the select list that a clause means without naming them: `distinct`, `group by 1` or `all`."""
    if isinstance(clause, list):
        return []
    if (isinstance(clause, exp.Distinct) and not clause.args.get("on")) or clause.args.get("all"):
        return columns
    items = [item.this if isinstance(item, exp.Ordered) else item for item in clause.expressions]
    if any(isinstance(item, exp.Star) or item.name.lower() == "all" for item in items):
        return columns
    numbers = [int(item.name) for item in items if isinstance(item, exp.Literal) and item.is_int]
    return [columns[number - 1] for number in numbers if 0 < number <= len(columns)]

"""The tables of a `from` clause, joined into one scope."""

from typing import Protocol

from sqlglot import exp

from plait.analysis.facts import FindTable, Read, Span
from plait.analysis.sql.names import Names, span
from plait.analysis.sql.scopes import Rows, Scope, Value, combined, stored
from plait.diagnostics import did_you_mean

_RESHAPERS = {"pivots": "a pivot", "connect": "`connect by`", "match": "`match_recognize`"}


class QueryReader(Protocol):
    """What reads the queries and expressions inside a `from` clause."""

    names: Names
    find_table: FindTable
    reads: list[Read]
    indirect: list[Value]
    used_ctes: list[Rows]
    open_pivot: Span | None

    def result(self, node: exp.Expr, outer: Scope) -> Rows: ...
    def value(self, root: exp.Expr, scope: Scope) -> Value: ...
    def loosely(self, node: exp.Expr, scope: Scope) -> Value: ...


def renamed(names: Names, rows: Rows, alias: exp.Expr | None, label: str) -> Rows:
    """Under an alias such as `t(a, b)`, which renames the first columns."""
    listed = (alias.args.get("columns") if alias else None) or []
    given = [names.spelling(each.this if isinstance(each, exp.ColumnDef) else each) for each in listed]
    columns = rows.columns
    if given:
        known = [] if rows.gap else columns
        anything = combined("", [*columns, rows.loose])
        values = [known[position] if position < len(known) else anything for position in range(len(given))]
        first = [value.called(name) for name, value in zip(given, values, strict=True)]
        columns = first + known[len(given) :]
    return Rows(columns, rows.gap, rows.passes, rows.loose, label, rows.unlisted, rows.lists)


class FromClause:
    def __init__(self, resolver: QueryReader, scope: Scope) -> None:
        self.resolver = resolver
        self.names = resolver.names
        self.scope = scope
        # They wait for the select list, whose aliases some dialects let them use.
        self._conditions: list[tuple[exp.Expr, Scope]] = []
        self._unnamed = 0

    def add(self, node: exp.Expr, scope: Scope | None = None) -> None:
        scope = scope or self.scope
        alias = node.args.get("alias")
        name = self.names.spelling(alias.this) if alias and alias.this else ""
        if isinstance(node, exp.Subquery) and not alias and _is_join(node.this):
            self.add(node.this, scope)
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            rows = self._table(node)
            scope.add(name or self.names.spelling(node.this), renamed(self.names, rows, alias, rows.label))
        else:
            if not name and isinstance(node, exp.Subquery) and (name := self.names.rules.subquery_name):
                self._unnamed += 1
                name += str(self._unnamed) * (self._unnamed > 1)
            scope.add(name, renamed(self.names, self._derived(node, name, scope), alias, name))
        self.add_followers(node, scope)

    def add_followers(self, node: exp.Expr, scope: Scope | None = None) -> None:
        """The joins, lateral views and pivots that come after a table."""
        scope = scope or self.scope
        if not isinstance(node, exp.Select):
            self._reshape(node, scope)
        for lateral in node.args.get("laterals") or ():
            self.add(lateral, scope)
        for join in node.args.get("joins") or ():
            self._join(join, scope)
        if isinstance(node, exp.Select):
            self._reshape(node, scope)

    def check_conditions(self) -> None:
        self.resolver.indirect += [self.resolver.value(condition, scope) for condition, scope in self._conditions]

    def _join(self, join: exp.Join, scope: Scope) -> None:
        right = scope.inner()
        self.add(join.this, right)
        indirect = self.resolver.indirect
        indirect.append(Value(formula=f"{join.method} {join.side} {join.kind}"))
        using = [each.this if isinstance(each, exp.Column) else each for each in join.args.get("using") or ()]
        shared = [self.names.key(identifier) for identifier in using]
        if join.method == "NATURAL":
            shared = [key for key in scope.by_key if key in right.by_key]
        for side in (scope, right):
            alone = side.copy()
            alone.outer = None
            indirect += [self.names.bare(each, alone) for each in using if self.names.key(each) not in side.by_key]
            indirect += [column for key in shared for _, column in side.by_key.get(key, ())]
        joined = scope.copy() if join.kind in ("SEMI", "ANTI") else scope
        joined.join(right, shared)
        self._conditions += [(each, joined.copy()) for key in ("on", "match_condition") if (each := join.args.get(key))]
        self._reshape(join, scope)

    def _reshape(self, node: exp.Expr, scope: Scope) -> None:
        for key, what in _RESHAPERS.items():
            if found := node.args.get(key):
                last = found[-1] if isinstance(found, list) else found
                name = last.alias or (scope.sources[-1].name if scope.sources else "")
                rows = self._opaque(last, scope, what)
                earlier = [source.name for source in scope.sources if source.name != self.names.rules.key(name)]
                scope.sources, scope.members, scope.by_key = [], [], {}
                for each in (*earlier, name):
                    scope.add(each, rows)

    def _opaque(self, node: exp.Expr, scope: Scope, what: str) -> Rows:
        """Rows with unknown columns, any of which may come from any column in scope."""
        before = scope.everything()
        inputs = combined("", [*before.columns, before.loose, Value(formula=repr(node))])
        self.resolver.indirect.append(inputs)
        return Rows(gap=f"{what}, whose columns are unknown", passes=before.passes, loose=inputs)

    def _table(self, node: exp.Table) -> Rows:
        identifiers = node.parts
        if len(identifiers) == 1 and (cte := self.scope.ctes.get(self.names.key(node.this))) is not None:
            self.resolver.indirect.append(Value(formula=cte.label))
            self.resolver.used_ctes.append(cte)
            return cte
        parts = tuple(part.name for part in identifiers)
        table = self.resolver.find_table(parts)
        is_stranger = len(parts) == 1 and table.key == parts[0] and not table.names
        if is_stranger and (hint := did_you_mean(parts[0], self.scope.ctes)):
            message = f"`{parts[0]}` is no CTE, and no table that Plait can find."
            self.names.report("doubtful-table", message, span(*identifiers), hint, severity="warning")
        self.resolver.reads.append(Read(parts, table.key, table.signature, *span(*identifiers)))
        self.resolver.indirect.append(Value(formula=table.key))
        return Rows([stored(table.key, name) for name in table.names], table.gap, (table.key,), label=table.label)

    def _derived(self, node: exp.Expr, name: str, scope: Scope) -> Rows:
        resolver = self.resolver
        body = node.this if isinstance(node, exp.Lateral | exp.Table | exp.TableFromRows) and node.this else node
        if isinstance(body, exp.Subquery | exp.Select | exp.SetOperation):
            is_lateral = body is not node or self.names.rules.implicit_lateral
            outer = scope if is_lateral else self.scope.outer or scope
            return resolver.result(body.this if isinstance(body, exp.Subquery) else body, outer)
        if isinstance(body, exp.Values):
            return self._values(body, scope)
        if isinstance(body, exp.Pivot):
            for key in () if body.args.get("unpivot") else body.expressions:
                if not isinstance(key, exp.In) or key.args.get("query"):
                    resolver.open_pivot = span(key.find(exp.Identifier) or key)
            inner = FromClause(resolver, scope.inner())
            inner.add(body.this)
            return self._opaque(body, inner.scope, "a pivot")
        return self._function(node, body, name, scope)

    def _values(self, node: exp.Expr, scope: Scope) -> Rows:
        rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
        stem, first = self.names.rules.values_column
        self.resolver.indirect.append(Value(formula=f"{len(rows)} rows"))
        return Rows(
            [
                combined(f"{stem}{number}", [self.resolver.value(cell, scope) for cell in cells])
                for number, cells in enumerate(zip(*rows, strict=False), first)
            ]
        )

    def _function(self, node: exp.Expr, call: exp.Expr, alias: str, scope: Scope) -> Rows:
        rules = self.names.rules
        is_series, is_unnest = isinstance(call, exp.GenerateSeries), isinstance(call, exp.Unnest)
        # Other functions take options, such as `header = true`, that look like columns.
        value = self.resolver.value(call, scope) if is_series or is_unnest else self.resolver.loosely(call, scope)
        self.resolver.indirect.append(value)
        count = len(call.expressions) if is_unnest else 1
        listed = node.args["alias"].columns if node.args.get("alias") else []
        own = "unnest" if is_unnest else "range" if call.args.get("is_end_exclusive") else "generate_series"
        columns = [Value(alias or own, value.origins, value.formula)] * count
        position = call.args.get("offset") or node.args.get("ordinality")
        if isinstance(position, exp.Identifier) and listed:
            listed.append(position)  # sqlglot takes the last of an alias's columns for this.
        elif position:
            columns.append(Value(position.name if isinstance(position, exp.Identifier) else "ordinality"))
        # Elsewhere, an array of structs gives a column for each field.
        is_flat = rules.flat_unnest and len(listed) >= count
        if is_series or (is_unnest and is_flat):
            unlisted = [Value(own, value.origins, value.formula)] if rules.keeps_function_name and not listed else []
            return Rows(columns, unlisted=unlisted if alias else [])
        if listed and not is_unnest and isinstance(call, exp.Explode):
            return Rows([value] * len(listed))
        return Rows(gap="a table function, whose columns are unknown", loose=value)


def _is_join(node: exp.Expr) -> bool:
    """Brackets around tables, and not around a query."""
    return isinstance(node, exp.Table) or (isinstance(node, exp.Subquery) and bool(node.args.get("joins")))

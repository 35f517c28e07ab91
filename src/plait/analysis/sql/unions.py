"""Two sides of a union, intersect or except, to one list of columns."""

import re

from sqlglot import exp

from plait.analysis.sql.names import Names
from plait.analysis.sql.scopes import Rows, Value, combined, together

_OPERATOR = re.compile(r"\b(?:union|intersect|except|minus)\b", re.IGNORECASE)


def merge(names: Names, sql: str, node: exp.Expr, left: Rows, right: Rows) -> Rows:
    key = names.rules.key
    if node.args.get("by_name"):
        columns = {key(column.name): [column] for column in left.columns}
        for column in right.columns:
            columns.setdefault(key(column.name), []).append(column)
        merged = together([combined(sides[0].name, sides) for sides in columns.values()], [left, right])
        merged.gap = merged.gap or ("a union that keeps only some names" if node.args.get("kind") else "")
        return merged
    if left.gap or right.gap:
        names.unchecked[left.gap or right.gap] = None
    else:
        _compare(names, sql, node, left, right)
        if len(left.columns) == len(right.columns):
            return Rows(list(map(_stacked, left.columns, right.columns)), lists=left.lists)
    # Positions are unknown, and the same name is the best guess.
    others = {key(column.name): column for column in right.columns}
    paired = [
        combined(each.name, [each, others.get(key(each.name)) or right.guess(each.name)]) for each in left.columns
    ]
    return together(paired, [left, right] if left.gap else [left])


def _stacked(first: Value, second: Value) -> Value:
    both = combined(first.name, (first, second))
    return Value(both.name, both.origins, both.formula, first.type) if first.type == second.type else both


def _compare(names: Names, sql: str, node: exp.Expr, left: Rows, right: Rows) -> None:
    first, second = ([column.name.lower() for column in side.columns] for side in (left, right))
    if len(first) != len(second):
        message = f"The sides of this {node.key} have {len(first)} and {len(second)} columns."
        hints = [
            f"Only the {side} has {', '.join(f'`{name}`' for name in extra)}."
            for side, own, other in (("first", first, second), ("second", second, first))
            if 0 < len(extra := [name for name in own if name and name not in other]) <= 5
        ]
        names.report("union-mismatch", message, _operator(sql, node), " ".join(hints))
    elif first != second and all(first) and sorted(first) == sorted(second):
        ours, theirs = next(pair for pair in zip(first, second, strict=True) if pair[0] != pair[1])
        message = f"The sides of this {node.key} have the same columns in another order: `{theirs}` meets `{ours}`."
        hint = "Columns are matched by position. List them in one order."
        names.report("union-order", message, _operator(sql, node), hint, severity="warning")


def _operator(sql: str, node: exp.Expr) -> tuple[int, int]:
    """sqlglot keeps no place for keywords, so this is the last one before the second side's first token."""
    leaves = node.expression.find_all(exp.Identifier, exp.Literal, exp.Star)
    start = min((leaf.meta["start"] for leaf in leaves if leaf.meta.get("start")), default=len(sql))
    found = list(_OPERATOR.finditer(sql, 0, start))
    return found[-1].span() if found else (start, start + 1)

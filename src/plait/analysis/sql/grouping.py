"""A column that is missing from `group by`, in the plainest cases. It serves where no engine can be asked."""

from collections.abc import Set

from sqlglot import exp

from plait.analysis.sql.names import NILADIC, Names, span

_AGGREGATES = frozenset({exp.Sum, exp.Count, exp.Avg, exp.Min, exp.Max})


def check_grouping(names: Names, select: exp.Expr, kinds: Set[type]) -> None:
    """`kinds` includes those of all the nodes in the select list."""
    items, group = select.expressions, select.args.get("group")
    if group is None and kinds.isdisjoint(_AGGREGATES):
        return
    plain = [item for item in items if _is_column(item.unalias())]
    if not plain or any(item.is_star for item in items):
        return
    if group is None and not any(map(_aggregates, items)):
        return
    if group is not None and (names.rules.groups_by_key or group.args.get("all")):
        return
    allowed = _grouped_words(group, items) | NILADIC
    for item in items:
        column = item.unalias()
        if _is_column(column) and allowed.isdisjoint(part.name.lower() for part in column.parts[-2:]):
            message = f"`{column.name}` is neither in `group by` nor inside an aggregate."
            names.report("ungrouped-column", message, span(column.this), "Group by it, or aggregate it.")
        elif item.alias:  # Some dialects let a later item use it.
            allowed.add(item.alias.lower())


def _is_column(node: exp.Expr) -> bool:
    return type(node) is exp.Column and type(node.this) is exp.Identifier and not node.args.get("db")


def _aggregates(item: exp.Expr) -> bool:
    if type(item.unalias()) is exp.Column:
        return False
    nodes = item.dfs(prune=lambda node: isinstance(node, exp.Window | exp.Query))
    return any(
        type(node) in _AGGREGATES and not node.expressions and type(node.parent) is not exp.Dot for node in nodes
    )


def _grouped_words(group: exp.Expr | None, items: list[exp.Expr]) -> set[str]:
    """The columns in `group by`, and in the items that it names by alias or position."""
    if group is None:
        return set()
    words = {column.name.lower() for column in group.find_all(exp.Column)}
    positions = {literal.name for literal in group.find_all(exp.Literal)}
    named = [item for at, item in enumerate(items, 1) if str(at) in positions or item.alias.lower() in words]
    return words | {column.name.lower() for item in named for column in item.find_all(exp.Column)}

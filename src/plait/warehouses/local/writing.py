"""DuckDB's SQL for one query of another dialect, with the means to refuse what it would answer differently.

sqlglot's types are guesses, so what depends on a type asks DuckDB's `typeof`. What depends on a value has a guard,
which raises if the query meets a value on which the engines may disagree.
"""

import re
from typing import NoReturn

from sqlglot import ErrorLevel, exp
from sqlglot.dialects.dialect import Dialect as Grammar

from plait.warehouses.engine import WarehouseError
from plait.warehouses.local.semantics import Semantics
from plait.warehouses.results import NotLocal

_GUARD = re.compile(r"plait guard (\d+)")


class Writer:
    def __init__(self, sql: str, grammar: Grammar, semantics: Semantics) -> None:
        self.source = sql
        self.grammar = grammar
        self.semantics = semantics
        self._generator = Grammar.get_or_raise("duckdb").generator(comments=False, unsupported_level=ErrorLevel.RAISE)
        self._guards: dict[tuple[str, ...], tuple[int, WarehouseError]] = {}  # Numbered, by message and names.

    def sql(self, node: exp.Expr) -> str:
        """For a node whose children have been translated."""
        return str(self._generator.generate(node))

    def position(self, node: exp.Expr) -> int | None:
        """sqlglot places only names and literals, so an operator takes that of its first operand."""
        for each in (node, node.parent):
            starts = (part.meta.get("start") for part in each.dfs()) if each else ()
            if (start := next((start for start in starts if start is not None), None)) is not None:
                return int(start)
        return None

    def refuse(self, node: exp.Expr, construct: str) -> NoReturn:
        raise NotLocal(f"{construct} has no faithful translation to DuckDB.", self.source, self.position(node))

    def stop(self, node: exp.Expr, construct: str) -> str:
        """SQL that ends the query as not run."""
        reason = f"{construct} may give another result on DuckDB."
        return self.raising(node, NotLocal(reason, self.source, self.position(node)))

    def raising(self, node: exp.Expr, problem: WarehouseError) -> str:
        # An expression must have the same text in `group by` as in the select list.
        names = (str(each.this) for each in node.dfs() if isinstance(each, exp.Var | exp.Identifier))
        number, _ = self._guards.setdefault((problem.message, *names), (len(self._guards), problem))
        return f"error('plait guard {number}')"

    def tripped(self, message: str) -> WarehouseError | None:
        """The guard that one of DuckDB's errors comes from."""
        found = _GUARD.search(message)
        return list(self._guards.values())[int(found[1])][1] if found else None

    def let(self, body: str, **values: exp.Expr | str) -> str:
        """`body` reads each node or text of `values` as `v.name`, so that nested calls do not multiply their text."""
        fields = (f"'{name}': {each if isinstance(each, str) else self.sql(each)}" for name, each in values.items())
        return f"list_transform([{{{', '.join(fields)}}}], lambda v: {body})[1]"

    def unless(self, node: exp.Expr, value: exp.Expr | str, condition: str, construct: str) -> str:
        """`value`, which `condition` reads as `v.a`."""
        return self.let(f"case when {condition} then {self.stop(node, construct)} else v.a end", a=value)


def raw(sql: str, like: exp.Expr | None = None) -> exp.Expr:
    """Finished SQL in the tree, in the place of `like`."""
    node = exp.Var(this=f"({sql})")
    if like is not None:
        node.type = like.type
    return node


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"

"""Whether a query can give other rows when only some columns of its tables differ. In doubt, it can."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from plait.analysis.facts import Facts, Table
from plait.analysis.sql.reader import Reader
from plait.diff.report import Model
from plait.warehouses.engine import Dialect
from plait.warehouses.statements import tokens

# Each of these reads columns without naming them.
_IMPLICIT = frozenset({"#", "$", "columns", "natural", "pivot", "unpivot", "summarize", "describe", "rowid", "ctid"})


class Input(Struct, frozen=True):
    """A table whose rows are the same in both versions, but for the `touched` columns."""

    old_names: Sequence[str]
    new_names: Sequence[str]
    touched: frozenset[str] = frozenset()  # In lower case.


def as_input(model: Model, old_names: Sequence[str], new_names: Sequence[str]) -> Input | None:
    """None unless each old row has its new one."""
    if model.rows_added or model.rows_removed:
        return None
    touched = {each.name for each in model.columns if each.changed or each.rounded or each.set_apart or each.is_retyped}
    return Input(old_names, new_names, frozenset(map(str.lower, touched | set(old_names) ^ set(new_names))))


def can_differ(sql: str, dialect: Dialect, inputs: Mapping[tuple[str, ...], Input]) -> bool:
    """`inputs` are by the parts of their names, in lower case."""
    words = {token[0].strip("\"`'").replace('""', '"').lower() for token in tokens(sql, dialect)}
    if not dialect.sqlglot_name or words & _IMPLICIT or any(words & each.touched for each in inputs.values()):
        return True
    # No touched column is named, so lineage only has to follow each `*` and each use of a whole row.
    tables = {".".join(parts): each for parts, each in inputs.items()}

    def read(side: str) -> Facts:
        def find(parts: tuple[str, ...]) -> Table:
            name = ".".join(parts).lower()
            return (
                Table(name, name, tuple(getattr(tables[name], side))) if name in tables else Table(name, name, gap="?")
            )

        return Reader(dialect).read(sql, None, find)

    old, new = read("old_names"), read("new_names")
    for facts in (old, new):
        read_tables = {each.key for each in facts.reads}
        if facts.gap or facts.unchecked or facts.findings or not read_tables <= tables.keys():
            return True
        if any(
            each.old_names != each.new_names or each.touched for name, each in tables.items() if name not in read_tables
        ):
            return True  # It is read in some way that was not understood.
        used = [*facts.indirect, *(origin for output in facts.outputs for origin in output.origins)]
        if any(table not in tables or column.lower() in tables[table].touched for table, column in used):
            return True
    return (old.outputs, old.rows) != (new.outputs, new.rows)

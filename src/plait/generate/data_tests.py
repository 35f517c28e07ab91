"""The data tests that a table's rows bear out. A column that has any test of that kind gets no other."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from plait.analysis.analyzer import Analyzer
from plait.analysis.facts import Origin
from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import PlaitError
from plait.generate.drafts import Draft
from plait.generate.names import call_for, in_sql, unrendered
from plait.graph.methods import label_of
from plait.manifest.nodes import Node

Proposals = dict[Origin, list[Any]]
MOST_ACCEPTED_VALUES = 8
ROWS_FOR_EACH_VALUE = 10  # With fewer, the list is likely to be incomplete.
COLUMNS_IN_A_QUERY = 200
_is_key_name = re.compile(r"(?i)(.*_)?(id|key|code|uuid|sku|number|no)").fullmatch


class _Counts(Struct):
    node: Node
    relation: str
    name: str
    sql: str
    family: str
    rows: int
    filled: int
    distinct: int | None  # Only for integers and text.

    @property
    def is_key(self) -> bool:
        return self.distinct == self.rows > 1 and bool(_is_key_name(self.name))


def propose_tests(draft: Draft, analyzer: Analyzer, nodes: list[Node]) -> Proposals:
    session, counts = analyzer.session, list[_Counts]()
    for node in nodes:
        try:
            counts += _count(draft, analyzer, node)
        except PlaitError as fault:
            session.access.rollback()
            draft.warn("no-tests", f"No tests are proposed for {label_of(node)}: {fault.diagnostics[0].message}")
    tested: dict[Origin, set[str]] = {}
    for node in session.manifest.of_type("test"):
        if (test := node.generic_test) and test.column_name and node.depends_on.nodes:
            subject = node.attached_node or node.depends_on.nodes[-1]
            tested.setdefault((subject, test.column_name.strip('"`').lower()), set()).add(test.name)
    keys = [each for each in counts if each.is_key]
    proposals: Proposals = {}
    for column in counts:
        owner, found = column.node.unique_id, list[Any]()
        has = tested.get((owner, column.name.lower()), set()).__contains__
        found += ["unique"] * (column.is_key and not has("unique"))
        found += ["not_null"] * (column.filled == column.rows and not has("not_null"))
        if not has("accepted_values") and (values := _accepted_values(session, column)):
            found.append({"accepted_values": {"arguments": {"values": values}}})
        if not has("relationships") and (key := _parent_key(session, column, keys)):
            found.append({"relationships": {"arguments": {"to": call_for(key.node), "field": unrendered(key.sql)}}})
        proposals[owner, column.name] = found
    return proposals


def _rows(session: Session, sql: str) -> list[tuple[Any, ...]]:
    return session.access.execute(Context(session), sql, fetch=True).rows


def _count(draft: Draft, analyzer: Analyzer, node: Node) -> Iterator[_Counts]:
    session, relation = analyzer.session, analyzer.tables.relation_of(node)
    stored = {column.name.lower() for column in analyzer.tables.stored(relation)}
    if not stored and not node.is_ephemeral:
        draft.warn("no-tests", f"No tests are proposed for {label_of(node)}, which is not built.")
    families = {
        name: _family(session, kind) for name, kind in analyzer.table(node.unique_id).columns if name.lower() in stored
    }
    names = list(families)
    for start in range(0, len(names), COLUMNS_IN_A_QUERY):
        batch = {name: in_sql(name, session.dialect) for name in names[start : start + COLUMNS_IN_A_QUERY]}
        measures = [
            f"count({sql}) as filled_{index}, "
            + (f"count(distinct {sql})" if families[name] in ("integer", "text", "uuid") else "null")
            + f" as distinct_{index}"
            for index, (name, sql) in enumerate(batch.items())
        ]
        [(rows, *found)] = _rows(session, f"select count(*) as row_count, {', '.join(measures)} from {relation}")
        for (name, sql), filled, distinct in zip(batch.items(), found[::2], found[1::2], strict=True) if rows else ():
            yield _Counts(node, str(relation), name, sql, families[name], rows, filled, distinct)


def _family(session: Session, kind: str) -> str:
    shape = session.dialect.types.shape(kind)
    return "integer" if shape.family == "decimal" and shape.scale == 0 else shape.family


def _accepted_values(session: Session, column: _Counts) -> list[str]:
    """Only words, which need no escaping in the test's SQL and are unlikely to be anybody's private data."""
    distinct = column.distinct or 0
    is_short = 1 < distinct <= min(MOST_ACCEPTED_VALUES, column.filled // ROWS_FOR_EACH_VALUE)
    if column.family != "text" or not is_short or re.search(r"(?i)(^|_)(id|key|name)$", column.name):
        return []
    rows = _rows(session, f"select distinct {column.sql} from {column.relation} where {column.sql} is not null")
    values = sorted(str(value) for (value,) in rows)
    return values if all(re.fullmatch(r"[\w /+-]{1,30}", value) for value in values) else []


def _parent_key(session: Session, column: _Counts, keys: list[_Counts]) -> _Counts | None:
    """`customer_id` may point to `customers.id` or `customers.customer_id`, if every value is found there."""
    thing, _, suffix = column.name.lower().rpartition("_")
    if not thing or not column.filled or not _is_key_name(suffix):
        return None
    named = re.compile(rf"(.*_)?({re.escape(thing)}(e?s)?|{re.escape(thing[:-1])}ies)").fullmatch
    if named(column.node.name.lower()):
        return None  # It is the table's own key.
    candidates = [
        key
        for key in keys
        if named(key.node.name.lower()) and key.name.lower() in (suffix, column.name.lower())
        if key.family == column.family
    ]
    # One in the same folder is in the same layer of the project.
    for key in sorted(candidates, key=lambda key: key.node.fqn[:-1] != column.node.fqn[:-1]):
        orphans = (
            f"select count(*) as orphans from {column.relation} as child left join {key.relation} as parent"
            f" on child.{column.sql} = parent.{key.sql}"
            f" where child.{column.sql} is not null and parent.{key.sql} is null"
        )
        if not _rows(session, orphans)[0][0]:
            return key
    return None

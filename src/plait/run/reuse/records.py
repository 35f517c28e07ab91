"""The record of earlier builds, kept in the warehouse so that everyone who builds there shares it."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

import msgspec

from plait.context.context import Context
from plait.context.session import Session
from plait.diagnostics import PlaitError, warning
from plait.graph.dag import reach
from plait.warehouses.changes import ChangeTracker, Key, Reading
from plait.warehouses.engine import WarehouseError

SCHEMA = "plait_reuse"
UNRECORDED = "its last run could not be recorded"
CHARACTERS_PER_STATEMENT = 700_000  # BigQuery and Snowflake take a million.
ANY_READ_SECONDS = 1.0  # Below this, estimates and timings say too little to be compared.


class Record(msgspec.Struct, omit_defaults=True, gc=False):
    """Names, digests and a duration, and no SQL or data."""

    key: Key  # A test has its unique id in place of a relation's name.
    sql: str = ""
    config: str = ""
    settings: str = ""
    inputs: list[tuple[Key, str]] = []
    is_view: bool = False
    contents: str = ""  # Of the relation that it gave, as is `definition`.
    definition: str = ""
    # For an incremental model: whether that run built it whole, and whether another like it would change nothing.
    was_whole: bool = False
    is_settled: bool = True
    calls: list[str] = []  # A user's function may take one of these names later.
    seconds: float = 0
    lapse: str = ""  # Why that run proves nothing, as the next one's reason.

    @property
    def reading(self) -> Reading:
        return Reading(names=[[key] for key, _ in self.inputs], calls=self.calls)


_DECODER = msgspec.json.Decoder(Record | list[object])


def _table(session: Session) -> str:
    return session.access.relation(session.target.get("database"), SCHEMA, "builds").render()


def load(session: Session, tracker: ChangeTracker, schemas: Collection[str]) -> dict[Key, Record]:
    """A missing table or an unreadable row is no record."""
    records = {}
    with suppress(WarehouseError):
        sql = f"select record from {_table(session)} where schema_name in ({tracker.listed(schemas)})"
        for (text,) in tracker.query(sql):
            with suppress(msgspec.DecodeError, TypeError, IndexError):
                record = _DECODER.decode(text)
                if isinstance(record, list):  # Its digests vouch for less, so the node runs once, which replaces it.
                    record = Record(msgspec.convert(record[0], Key), lapse="its record is from Plait 0.2.0")
                records[record.key] = record
    return records


def save(session: Session, tracker: ChangeTracker, records: Iterable[Record], *, may_be_first: bool) -> None:
    access, context, table = session.access, Context(session, None), _table(session)
    try:
        if may_be_first:
            schema = (session.target.get("database"), SCHEMA)
            access.prepare(context, [schema], [])
            if access.find(context, access.relation(*schema, "builds")) is None:
                access.execute(context, f"create table if not exists {table} {tracker.records_columns}")
        for rows in _batches(session, records):
            names, values = ", ".join(row[1] for row in rows), ", ".join(f"({', '.join(row)})" for row in rows)
            access.execute(context, f"delete from {table} where name in ({names})", auto_begin=True)
            access.execute(context, f"insert into {table} values {values}")
        access.commit()
    except PlaitError as problem:
        access.release()
        message = f"The next run cannot reuse what this one built: {problem.diagnostics[0].message}"
        session.warn(warning("reuse-record", message, hint=f"Let this user create and write {table}."))


def _batches(session: Session, records: Iterable[Record]) -> Iterator[list[list[str]]]:
    rows: list[list[str]] = []
    size = 0
    for record in records:
        texts = (record.key[1], ".".join(record.key), msgspec.json.encode(record).decode())
        rows.append(list(map(session.dialect.literal, texts)))
        if (size := size + sum(map(len, rows[-1]))) > CHARACTERS_PER_STATEMENT:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows


def is_worth_reading(records: dict[Key, Record], key: Key, seconds: float) -> bool:
    """Whether reading a table takes less time than the last builds of it and of all that follows from it."""
    if seconds <= ANY_READ_SECONDS:
        return True
    readers: dict[Key, list[Key]] = {}
    for record in list(records.values()):
        for each, _ in record.inputs:
            readers.setdefault(each, []).append(record.key)
    reached = {key} | reach(readers, [key])
    timed = [records[each].seconds for each in reached if each in records and not records[each].is_view]
    return not timed or seconds <= sum(timed)

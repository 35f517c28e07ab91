"""Changes on DuckDB. It records nothing for each table, but its file is locked during a run and dated by any write."""

import os
import re
import time
from collections.abc import Collection
from functools import cached_property

from plait.warehouses.changes import ChangeTracker, Columns, Description, Key, Reading, file_key, file_stamp
from plait.warehouses.context import EngineContext
from plait.warehouses.duckdb.reading import read_tree
from plait.warehouses.statements import tokens

_FEW = 100
_BYTES_PER_VALUE = 8
_HASHED_EXACTLY = re.compile(r"U?(TINY|SMALL|BIG)INT|U?INTEGER|BOOLEAN|DATE|TIMESTAMP[A-Z_ ]*|DECIMAL\(1?[0-8],\d+\)")
_DATA_FILE = re.compile(r"\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx)(\.gz|\.zst)?$")
TYPED_BY_VALUE = re.compile(r"\b(VARIANT\b|UNION\()")  # The text of such a value does not show its type.

_RELATIONS = """
    select database_name, schema_name, table_name, is_view, definition, row_count, names, types, generated,
        (database_name, schema_name, table_name) in (
            select database_name, schema_name, table_name from duckdb_triggers())
    from (
        select database_name, schema_name, table_name, false as is_view,
            concat(sql, index_count, ' ', comment) as definition, estimated_size as row_count
        from duckdb_tables()
        union all
        select database_name, schema_name, view_name, true, concat(sql, comment), 0
        from duckdb_views() where not internal
    ) join (
        select database_name, schema_name, table_name,
            list(column_name order by column_index) as names, list(data_type order by column_index) as types,
            string_agg(generation_expression, ', ') as generated
        from duckdb_columns()
        where {where}
        group by all
    ) using (database_name, schema_name, table_name)
    where {where}"""
_SETTINGS = """
    select version(), name, value from duckdb_settings()
    where name in ('TimeZone', 'Calendar', 'binary_as_string', 'current_dialect', 'default_collation',
        'default_null_order', 'default_order', 'dialect_compatibility_mode', 'disable_timestamptz_casts',
        'enable_geoparquet_conversion', 'ieee_floating_point_ops', 'integer_division', 'json_geometry_format',
        'preserve_identifier_case', 'preserve_insertion_order', 'scalar_subquery_error_on_multiple_rows', 'search_path')
    union all  -- Only here does a column's collation show.
    select schema_name, table_name, sql from duckdb_tables() where sql like '% COLLATE %'
    order by all"""
_OWN_TYPES = "select database_name, schema_name, type_name from duckdb_types() where not internal order by all"


class DuckDBTracker(ChangeTracker):
    read_speed = 1e9
    sees_grants = True  # It has none.

    def __init__(self, context: EngineContext) -> None:
        super().__init__(context)
        self._before_opening = time.time_ns()
        self._inodes: dict[str, int] = {}

    def settings(self) -> object:
        names = [self.name(key) for key in self.query(_OWN_TYPES)]
        # The catalog gives neither a type's precision nor its fields.
        spelt = ", ".join(f"typeof(null::{name})" for name in names)
        return self.query(_SETTINGS), names, self.query(f"select {spelt}") if names else []

    def doubtful_functions(self) -> Collection[str]:
        found = self.query("""
            select distinct lower(function_name) from duckdb_functions()
            where not internal or (stability = 'VOLATILE' and function_name <> 'error')""")
        return {name for (name,) in found}

    def read(self, sql: str, view: Key | None = None) -> Reading:
        options = "skip_null := true, skip_empty := true, skip_default := true"
        ((tree,),) = self.query(f"select json_serialize_sql({self.dialect.literal(sql)}, {options})")
        return read_tree(tree, lambda path: self._candidates(path, view))

    def read_view(self, key: Key) -> Reading:
        place = "(lower(database_name), lower(schema_name), lower(view_name))"
        wanted = ", ".join(map(self.dialect.literal, key))
        for (sql,) in self.query(f"select sql from duckdb_views() where {place} = ({wanted})"):
            if start := next((token.end() for token in tokens(sql, self.dialect) if token[0] == "AS"), 0):
                return self.read(sql[start:], key)
        return Reading.unreadable("the catalog does not give its query")

    def _candidates(self, path: list[str], view: Key | None) -> list[Key]:
        *qualifiers, name = map(str.lower, path)
        places = [*([view[:2]] if view else []), *self._search_path]
        if len(qualifiers) == 1:
            places = [(database, qualifiers[0]) for database, _ in places] + [(qualifiers[0], "main")]
            places += [place for place in self._search_path if place[0] == qualifiers[0]]
        elif qualifiers:
            places = [(qualifiers[0], ".".join(qualifiers[1:]))]
        tables = list(dict.fromkeys((*place, name) for place in places))
        return [file_key(path[0]), *tables] if len(path) == 1 and _DATA_FILE.search(name) else tables

    @cached_property
    def _search_path(self) -> list[tuple[str, str]]:
        found = self.query("""
            select lower(database_name), lower(schema_name) from duckdb_schemas()
            where in_search_path(database_name, schema_name) and database_name not in ('system', 'temp')
                or database_name = current_database() and schema_name = 'main'
            order by all""")
        return [(database, schema) for database, schema in found]

    def describe(self, keys: Collection[Key]) -> dict[Key, Description]:
        where = f"lower(schema_name) in ({self.listed(key[1] for key in keys)})"
        if len(keys) <= _FEW:
            where += f" and lower(table_name) in ({self.listed(key[2] for key in keys)})"
        found: dict[Key, Description] = {}
        for row in self.query(_RELATIONS.format(where=where)):
            *path, is_view, definition, count, names, types, generated, has_triggers = row
            key = (path[0].lower(), path[1].lower(), path[2].lower())
            found[key] = Description(
                is_view=is_view,
                definition=definition,
                columns=list(zip(map(self.dialect.quote, names), types, strict=True)),
                size=(count or 0) * len(names) * _BYTES_PER_VALUE,
                doubt="shares its name with a table of a nested schema" if key in found else self._doubt(generated),
                has_triggers=has_triggers,
            )
        return found

    def _doubt(self, generated: str | None) -> str:
        """A generated column is computed when it is read, and may use the clock."""
        reading = self.read(f"select {generated}") if generated else Reading()
        varies = reading.doubt or (reading.calls and not set(reading.calls).isdisjoint(self.doubtful_functions()))
        return "has a generated column that may vary" if varies else ""

    def describe_built(self, key: Key, *, is_view: bool) -> Description:
        count = "0" if is_view else f"(select count(*) from {self.name(key)})"
        found = self.query(f"select name, type, {count} from pragma_table_info({self.dialect.literal(self.name(key))})")
        columns = [(self.dialect.quote(name), kind) for name, kind, _ in found]
        return Description(is_view=is_view, columns=columns, size=found[0][2] * len(found) * _BYTES_PER_VALUE)

    def row_hash(self, columns: Columns, *, ordered: bool) -> str:
        if any(TYPED_BY_VALUE.search(kind) for _, kind in columns):
            return ""
        values = [_hashable(name, kind) for name, kind in columns]
        if ordered:  # A window would keep the scan on one thread.
            has_rowid = self.is_exclusive() and all(name.lower() != '"rowid"' for name, _ in columns)
            values.append("rowid" if has_rowid else "row_number() over ()")
        # Columns are combined by XOR, which a sum would partly undo without the second hash.
        return f"hash(hash({', '.join(values)}))"

    def files(self, pattern: str) -> list[str]:
        return sorted(path for (path,) in self.query(f"select file from glob({self.dialect.literal(pattern)})"))

    def seal(self, *, closing: bool = False) -> str:
        """A commit goes to the log beside the file, or to the file itself."""
        paths = self._database_files()
        for name, path in paths.items():
            if closing and _has_log(path):  # Closing would do this too, after the lock is of no more use.
                self.query(f"checkpoint {self.dialect.quote(name)}")
        return file_stamp(paths.values()) if paths and not any(map(_has_log, paths.values())) else ""

    def is_exclusive(self) -> bool:
        return self._is_local

    @cached_property
    def _is_local(self) -> bool:
        return bool(self._database_files())

    def _database_files(self) -> dict[str, str]:
        """None, unless every database is a local DuckDB file."""
        found = self.query("select database_name, path, type, readonly from duckdb_databases() where not internal")
        is_local = all(kind == "duckdb" and self._is_still_there(path, readonly) for _, path, kind, readonly in found)
        return {name: path for name, path, *_ in sorted(found)} if is_local else {}

    def _is_still_there(self, path: str | None, is_read_only: bool) -> bool:
        """No lock keeps a loader from moving a new file into the place of the one that is open."""
        try:
            found = os.stat(path or "")
        except OSError:
            return False
        is_same = self._inodes.setdefault(str(path), found.st_ino) == found.st_ino
        return is_same and not (is_read_only and found.st_ctime_ns > self._before_opening)


def _has_log(path: str) -> bool:
    return os.path.exists(f"{path}.wal")


def _hashable(name: str, kind: str) -> str:
    """DuckDB's hash gives one number to some unequal values: [] and NULL, a month and 30 days, 0.0 and -0.0."""
    if _HASHED_EXACTLY.fullmatch(kind) or kind == "BLOB":
        return name
    if kind == "VARCHAR":
        return f'{name} collate "binary"'
    return f"{name}, signbit({name})" if kind in ("FLOAT", "DOUBLE") else f"encode({name}::varchar)"

"""Changes on PostgreSQL, from the transaction that wrote each row version.

Its counters in pg_stat_all_tables would cost less, but a session reports them some seconds after it commits, or never.
"""

import re
from collections.abc import Collection

from plait.warehouses.changes import ROWS_CHANGED, ChangeTracker, Columns, Description, Key, Reading, Rows
from plait.warehouses.statements import tokens

_FIRST_USER_OID = 16384

# The built-in functions that are declared stable only because they depend on settings, or on their arguments' types.
# Not among them are those that give a zone to a time of day, which goes by today's date.
_STEADY = re.compile(
    r"(date|time|timestamp|timestamptz|interval)_\w+|date|time|timestamp|timestamptz|make_timestamptz"
    r"|extract|overlaps|in_range|generate_series|concat(_ws)?|format|length|money|numeric|anytextcat|textanycat"
    r"|convert(_from|_to)?|quote_(literal|nullable)|to_(char|date|number|timestamp|jsonb?|tsvector|tsquery)"
    r"|array_to_(json|string)|row_to_json|jsonb?_\w+|\w+to_tsquery|websearch_to_tsquery|ts_headline|ts_match_\w+"
    r"|enum_(first|last|range)|pg_typeof"
)
# In any kind of string, alone or beside a time or the marks of a range or an array. The bound query holds a constant.
_MOMENT = re.compile(r"""(?i)(?:[en]?'|\$\w*\$)[\W\d]*+(?:\b(?:now|today|tomorrow|yesterday)\b[\W\d]*+)++(?:\w*\$)?""")
# In a stored query tree. The types are regclass and its kin, whose values are looked up in the catalog.
_UNSTEADY_NODES = {
    r"\{SQLVALUEFUNCTION ": "uses current_date, current_user or the like",
    r"\{TABLESAMPLECLAUSE ": "takes a sample",
    r" :varattno -": "reads a system column",
    r" :(?:const|result|funcresult|var)type (?:24|220[2-6]|3734|3769|4089|4096|4191) ": "reads the catalog",
}
# An immutable function of an extension is as good as a built-in one. One in SQL may claim so and still read a table.
_IS_COMPILED_AND_PURE = """provolatile = 'i' and prokind = 'f'
    and prolang in (select oid from pg_catalog.pg_language where lanname in ('c', 'internal'))"""
_USES = f"""
    with tree as (select ev_class, ev_action::text as nodes from pg_catalog.pg_rewrite where {{view}}),
    used as (
        select distinct found[1] as field, found[2]::oid as id
        from tree, regexp_matches(nodes, ' :(relid|funcid|aggfnoid|winfnoid|opno|eqop|sortop) (\\d+)', 'g') as found
    ),
    -- A cast to a table's row type depends on that table's columns.
    row_types as (
        select typrelid as id from pg_catalog.pg_type join pg_catalog.pg_class as class on class.oid = typrelid
        where relkind <> 'c' and pg_type.oid in (
            select coalesce(nullif(typelem, 0), oid) from pg_catalog.pg_type where oid in (
                select found[1]::oid
                from tree, regexp_matches(nodes, ' :(?:consttype|resulttype|row_typeid) (\\d+)', 'g') as found))
    ),
    operators as (
        select oprname, oprcode from pg_catalog.pg_operator
        where oid in (select id from used where field in ('opno', 'eqop', 'sortop'))
            or oid::text in (
                select regexp_split_to_table(found[1], ' ')
                from tree, regexp_matches(nodes, ' :opnos \\(o ([\\d ]+)\\)', 'g') as found)
    )
    select 'relation', current_database()::text, nspname, relname, array(
        select earlier from unnest(current_schemas(false)) with ordinality as path (earlier, place)
        where place < array_position(current_schemas(false), nspname) and not exists (
            select from pg_catalog.pg_class as other join pg_catalog.pg_namespace as its on its.oid = other.relnamespace
            where its.nspname = earlier and other.relname = class.relname))
    from pg_catalog.pg_class as class join pg_catalog.pg_namespace as namespace on namespace.oid = relnamespace
    where class.oid in (select id from used where field = 'relid' union select id from row_types)
        and class.oid not in (select ev_class from tree)
    union all
    select case when oid < {_FIRST_USER_OID} or {_IS_COMPILED_AND_PURE} then 'built-in' else 'own' end,
        provolatile::text, null, proname, null
    from pg_catalog.pg_proc
    where oid in (select id from used where field like '%f%' union select oprcode::oid from operators)
    union all
    select 'operator', null, null, oprname, null from operators
    union all
    select 'tree', nodes, null, null, null from tree"""
# One text is one transaction, even through a pooler, so nobody else sees the view. Only its last result comes back.
_BINDING = """
    create temporary view plait_reading as select from (\n{sql}\n) as query;
    select set_config('plait.reading', json_agg(json_build_array(kind, detail, schema, name, earlier))::text, true)
    from ({uses}) as uses (kind, detail, schema, name, earlier);
    drop view plait_reading;
    select current_setting('plait.reading')::json"""
_RELATIONS = """
    select current_database(), nspname, relname, relkind, relrowsecurity,
        concat(case when relkind = 'v' then pg_get_viewdef(class.oid) else class.oid::text end,
            ' ', relacl, reloptions, obj_description(class.oid, 'pg_class'),
            (select count(*) from pg_catalog.pg_index where indrelid = class.oid), attributes.comments),
        attributes.names, attributes.types, concat(storage.files, attributes.numbers),
        concat(relnatts, ' ', (select xmin from pg_catalog.pg_type where oid = reltype)),  -- A rename moves this.
        storage.size, storage.is_local, storage.has_triggers
    from pg_catalog.pg_class as class
    join pg_catalog.pg_namespace as namespace on namespace.oid = relnamespace
    cross join lateral (
        select array_agg(attname::text order by attnum) as names, array_agg(attnum order by attnum) as numbers,
            array_agg(concat(format_type(atttypid, atttypmod), ' ', attcollation) order by attnum) as types,
            array_agg(col_description(attrelid, attnum) order by attnum) as comments
        from pg_catalog.pg_attribute where attrelid = class.oid and attnum > 0 and not attisdropped
    ) as attributes
    cross join lateral (
        with recursive family (id) as (
            select class.oid union select inhrelid from pg_catalog.pg_inherits join family on inhparent = id)
        select array_agg(concat(id, ':', part.relfilenode) order by id) as files,
            sum(case when part.relkind <> 'v' then pg_table_size(id) end)::bigint as size,
            bool_and(part.relkind in ('r', 'p', 'm')) as is_local,
            bool_or(part.relkind <> 'v' and (part.relhastriggers or part.relhasrules)) as has_triggers
        from family join pg_catalog.pg_class as part on part.oid = id
    ) as storage
    where relkind in ('r', 'p', 'm', 'v', 'f', 'S') and {where}"""
# For a sum of the hashes of all `xmin`s. One statement often wrote most rows, and comparing is quicker than hashing.
_VERSIONS = """
    with usual as materialized (select xmin as id from {table} limit 1)
    select count(*), (select hashtextextended(id::text, 0) from usual),
        count(*) filter (where not xmin = (select id from usual)),
        sum(hashtextextended(xmin::text, 0)) filter (where not xmin = (select id from usual))
    from {table}"""
_SETTINGS = f"""
    select name, setting from pg_catalog.pg_settings
    where name in ('server_version_num', 'TimeZone', 'DateStyle', 'IntervalStyle', 'extra_float_digits', 'bytea_output',
        'search_path', 'lc_monetary', 'lc_numeric', 'lc_time', 'default_text_search_config', 'array_nulls',
        'standard_conforming_strings', 'timezone_abbreviations', 'transform_null_equals', 'xmlbinary', 'xmloption')
    union all  -- `$user` in the search path is another schema for each user.
    select 'schemas', current_schemas(false)::text
    union all  -- A server that is restored from a dump can give the same numbers to other rows.
    select 'server', system_identifier::text from pg_catalog.pg_control_system()
    union all
    select 'database', oid::text from pg_catalog.pg_database where datname = current_database()
    union all
    select extname, extversion from pg_catalog.pg_extension
    union all
    select enumtypid::regtype::text, array_agg(enumlabel order by enumsortorder)::text
    from pg_catalog.pg_enum group by enumtypid
    union all
    select contypid::regtype::text, pg_get_constraintdef(oid) from pg_catalog.pg_constraint where contypid <> 0
    union all
    select oid::regtype::text, format_type(typbasetype, typtypmod) from pg_catalog.pg_type where typtype = 'd'
    union all
    select relname, concat(attnum, attname, atttypid, ' ', atttypmod)
    from pg_catalog.pg_class as class join pg_catalog.pg_attribute on attrelid = class.oid where relkind = 'c'
    union all
    select concat(castsource, ' ', casttarget), concat(castfunc, castcontext)
    from pg_catalog.pg_cast where oid >= {_FIRST_USER_OID}
    union all
    select collname, oid::text from pg_catalog.pg_collation where oid >= {_FIRST_USER_OID}
    union all
    select 'text search', concat(mapcfg, ' ', maptokentype, ' ', mapdict, dictinitoption)
    from pg_catalog.pg_ts_config_map join pg_catalog.pg_ts_dict as dictionary on dictionary.oid = mapdict
    where mapcfg >= {_FIRST_USER_OID} or mapdict >= {_FIRST_USER_OID}
    order by 1, 2"""


class PostgresTracker(ChangeTracker):
    read_speed = 1e9
    sees_grants = True

    def query(self, sql: str) -> Rows:
        if not self.context.session.access.in_transaction:
            return super().query(sql)
        try:
            return super().query(f"savepoint plait_reuse;\n{sql}")
        finally:
            super().query("rollback to plait_reuse; release plait_reuse")

    def settings(self) -> object:
        return self.query(_SETTINGS)

    def doubtful_functions(self) -> Collection[str]:
        found = self.query(f"""
            with own as (
                select oid, proname from pg_catalog.pg_proc
                where oid >= {_FIRST_USER_OID} and not ({_IS_COMPILED_AND_PURE}) and not exists (
                    select from pg_catalog.pg_depend
                    where classid = 'pg_catalog.pg_proc'::regclass and objid = oid and deptype = 'e'))
            select lower(proname) from own
            union select oprname from pg_catalog.pg_operator where oprcode::oid in (select oid from own)""")
        return {name for (name,) in found}

    def read(self, sql: str, view: Key | None = None) -> Reading:
        """The server binds it as a view, which shows what each operator and cast runs."""
        ((rows,),) = self.query(
            _BINDING.format(sql=sql, uses=_USES.format(view="ev_class = 'plait_reading'::regclass"))
        )
        return self._with_moments(_reading(rows), sql)

    def read_view(self, key: Key) -> Reading:
        view = f"{self.dialect.literal(self.name(key))}::regclass"
        ((sql,),) = self.query(f"select pg_get_viewdef({view})")
        rows = self.query(_USES.format(view=f"ev_class = {view} and rulename = '_RETURN'"))
        return self._with_moments(_reading(rows), sql or "")

    def _with_moments(self, reading: Reading, sql: str) -> Reading:
        if moment := next((token[0] for token in tokens(sql, self.dialect) if _MOMENT.fullmatch(token[0])), None):
            reading.doubt = f"uses {moment}"
        return reading

    def describe(self, keys: Collection[Key]) -> dict[Key, Description]:
        where = f"nspname in ({self.listed(key[1] for key in keys)})"
        where += f" and relname in ({self.listed(key[2] for key in keys)})"
        found = {}
        for row in self.query(_RELATIONS.format(where=where)):
            database, schema, name, kind, has_policies, definition, names, types, stamp, *storage = row
            revision, size, is_local, has_triggers = storage
            doubts = {
                "is part of the catalog": schema in ("pg_catalog", "information_schema"),
                "has row security": has_policies,
                "is a sequence, or has rows on another server": kind != "v" and not is_local,
            }
            found[database, schema, name] = Description(
                is_view=kind == "v",
                definition=definition,
                columns=list(zip(map(self.dialect.quote, names or ()), types or (), strict=True)),
                stamp=stamp,
                revision=revision,
                size=size or 0,
                doubt=next((doubt for doubt, holds in doubts.items() if holds), ""),
                has_triggers=has_triggers and kind != "m",
            )
        return found

    def stamp(self, key: Key, table: Description) -> str:
        """Each insert or update brings a new `xmin`, a delete takes one away, and a rewrite gives a new file."""
        ((count, usual, other_count, other_sum),) = self.query(_VERSIONS.format(table=self.name(key)))
        table.rows = count
        return repr((table.stamp, count, (count - other_count) * (usual or 0) + int(other_sum or 0)))

    def stamp_of_new(self, key: Key, table: Description, rows: int) -> str:
        """Its rows have the `xmin` of the catalog's entry for a system column, which nothing alters."""
        entry = f"attrelid = {self.dialect.literal(self.name(key))}::regclass and attname = 'ctid'"
        ((creator,),) = self.query(f"select hashtextextended(xmin::text, 0) from pg_catalog.pg_attribute where {entry}")
        table.rows = rows
        return repr((table.stamp, rows, rows * creator))

    def row_check(self, key: Key, rows: int) -> str:
        failure = f"concat('{ROWS_CHANGED} ', count(*))::int"
        return f"(select case when count(*) = {rows} then 0 else {failure} end from {self.name(key)})"

    def row_hash(self, columns: Columns, *, ordered: bool) -> str:
        seed = "row_number() over ()" if ordered else "0"
        return f"""hashtextextended(row({", ".join(name for name, _ in columns)})::text collate "C", {seed})"""

    def seal(self, *, closing: bool = False) -> str:
        """The snapshot moves whenever a transaction that wrote anything on the server ends.

        A crash empties unlogged tables without one, and resets the statistics.
        """
        moments = "pg_postmaster_start_time(), stats_reset from pg_catalog.pg_stat_bgwriter"
        return repr(self.query(f"select txid_current_snapshot()::text, {moments}"))


def _reading(rows: Rows) -> Reading:
    reading = Reading()
    for kind, detail, schema, name, earlier in rows:
        if kind == "relation":  # A table that is made earlier in the search path would take its name.
            reading.names.append([(detail, each, name) for each in (schema, *earlier)])
        elif kind == "tree":
            doubts = (doubt for pattern, doubt in _UNSTEADY_NODES.items() if re.search(pattern, detail))
            reading.doubt = reading.doubt or next(doubts, "")
        else:
            reading.calls.append(name.lower())
            is_steady = kind != "own" and (detail in (None, "i") or (detail == "s" and _STEADY.fullmatch(name)))
            reading.doubt = reading.doubt or ("" if is_steady else f"uses {name}()")
            # Any of the user's functions can call a volatile one. Of the built-in ones, only these run SQL.
            reading.may_write |= kind == "own" or "_to_xml" in name
    reading.calls = sorted(set(reading.calls))
    reading.names.sort()
    return reading

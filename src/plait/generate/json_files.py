"""The types under which DuckDB reads a JSON file with no value changed.

Left to itself, it takes `12-05-10` for a date, rounds a long id to a float, and rewrites text that looks like a UUID.
"""

from collections.abc import Iterator
from os.path import basename
from typing import Any

import duckdb

from plait.diagnostics import Place, error
from plait.warehouses.engine import Dialect

MOST_FIELDS = 200  # An object with more keys is a lookup, such as one by id, and stays JSON.
_GUESSING = ", sample_size=-1, dateformat='%Y-%m-%d', timestampformat='%Y-%m-%dT%H:%M:%S'"
_DAY, _TIME = r"\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d:\d\d(\.\d{1,6})?"
# Each type with the JSON that it holds exactly. The first that fits all values is taken.
_EXACT = {
    "BOOLEAN": "true|false",
    "BIGINT": r"-?\d+",
    "HUGEINT": r"-?\d+",
    "DOUBLE": r"-?\d{1,15}|-?\d+[.eE].*|NaN|-?Infinity",
    "DATE": f'"{_DAY}"',
    "TIMESTAMP": f'"{_DAY}{_TIME}"',
    "TIMESTAMP WITH TIME ZONE": rf'"{_DAY}{_TIME}(Z|[+-]\d\d:?\d\d)"',
}
# Other spellings that a stated type holds exactly. pandas writes 1.0 beside a null, and .NET seven decimals.
_ANY_TIME = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?"
_ALSO_EXACT = {
    "BIGINT": r"-?\d{1,15}\.0+",
    "TIMESTAMP": f'"{_DAY}({_ANY_TIME})?"',
    "TIMESTAMP WITH TIME ZONE": rf'"{_DAY}{_TIME}0*(Z|[+-]\d\d(:?\d\d)?)"',
}


def json_reader(call: str, copy: str, original: str, dialect: Dialect) -> str:
    """Completes `read_json(`. A type is stated for text, and where DuckDB guesses wrong. The rest follow the file."""
    with duckdb.connect() as engine:
        engine.execute("create table records as select json as value from read_json_objects(?)", [copy])
        records, types = engine.table("records"), _Types(original, dialect)
        if _kinds(records) != {"OBJECT"} or not (columns := types.of_fields(records, _keys(records))):
            raise error("init", "It holds no objects, whose keys would name the columns.", Place(original))
        guessed = engine.sql(f"from read_json({dialect.literal(copy)}{_GUESSING})")
        guesses = dict(zip(guessed.columns, guessed.types, strict=True)) if guessed.columns == list(columns) else {}
        exact = {name: engine.sqltype(kind) for name, kind in columns.items()}
    stated = [name for name, kind in columns.items() if kind == "VARCHAR" or str(guesses.get(name)) != str(exact[name])]
    if not stated:
        return f"{call}{_GUESSING})"

    def reading(kinds: dict[str, str]) -> str:
        pairs = ", ".join(f"{dialect.quote(name)} := {dialect.literal(kind)}" for name, kind in kinds.items())
        return f"{call}, columns=struct_pack({pairs}))"

    # One call takes either all of the types or none, so the file is read once in each way.
    reads = {"guessed": f"{call}{_GUESSING})"} if len(stated) < len(columns) else {}
    reads["stated"] = reading({name: columns[name] for name in stated})
    replaced, checked = [], []
    for name in stated:
        quoted = dialect.quote(name)
        value = f"stated.{quoted}"
        if losses := " or ".join(_losses(f"written.{quoted}", exact[name], dialect)):
            refusal = f"{quoted} in {basename(copy)} has a value or a key that its type in _sources.yml would lose"
            value = f"if({losses}, error({dialect.literal(refusal)}), {value})"
            checked.append(name)
        replaced.append(f"{value} as {quoted}")
    if checked:
        reads["written"] = reading(dict.fromkeys(checked, "JSON"))
    if len(reads) == 1:
        return reads["stated"]
    joined = " positional join ".join(f"{read} {alias}" for alias, read in reads.items())
    return f"(select {next(iter(reads))}.* replace ({', '.join(replaced)}) from {joined})"


def _losses(value: str, kind: Any, dialect: Dialect) -> Iterator[str]:
    """The conditions under which DuckDB would round, cut or drop part of a later file's JSON to fit a stated type."""
    if kind.id == "list":
        if inner := " or ".join(_losses("item", kind.child, dialect)):
            yield f"list_bool_or([{inner} for item in json_extract({value}, '$[*]')])"
    elif kind.id == "struct":
        fields = dict(kind.children)
        yield f"not list_has_all([{', '.join(map(dialect.literal, fields))}], json_keys({value}))"
        for key, field in fields.items():
            yield from _losses(_field(value, key, dialect), field, dialect)
    elif pattern := _EXACT.get(str(kind)):
        yield f"not regexp_full_match({value}, 'null|{pattern}|{_ALSO_EXACT.get(str(kind), pattern)}')"


def _field(value: str, key: str, dialect: Dialect) -> str:
    pointer = "/" + key.replace("~", "~0").replace("/", "~1")
    return f"json_extract({value}, {dialect.literal(pointer)})"


def _kinds(values: duckdb.DuckDBPyRelation) -> set[str]:
    return {kind for (kind,) in values.select("json_type(value)").distinct().fetchall()} - {"NULL", None}


def _keys(objects: duckdb.DuckDBPyRelation) -> list[str]:
    return list(objects.aggregate("json_keys(json_group_structure(value))").fetchall()[0][0])


class _Types:
    """A relation here has one JSON column, `value`."""

    def __init__(self, file: str, dialect: Dialect) -> None:
        self._file, self._dialect = file, dialect

    def of_fields(self, objects: duckdb.DuckDBPyRelation, keys: list[str]) -> dict[str, str]:
        if not _can_be_columns(keys):
            message = "It has an empty key, or two that differ only in case, so they cannot name the columns."
            raise error("init", message, Place(self._file))
        fields = (objects.select(f"{_field('value', key, self._dialect)} as value") for key in keys)
        return dict(zip(keys, map(self._of, fields), strict=True))

    def _of(self, values: duckdb.DuckDBPyRelation) -> str:
        kinds = _kinds(values)
        if kinds == {"ARRAY"}:
            return self._of(values.select("unnest(json_extract(value, '$[*]')) as value")) + "[]"
        if kinds == {"OBJECT"} and 0 < len(keys := _keys(values)) <= MOST_FIELDS and _can_be_columns(keys):
            fields = self.of_fields(values, keys).items()
            return f"STRUCT({', '.join(f'{self._dialect.quote(key)} {kind}' for key, kind in fields)})"
        if not kinds or kinds & {"OBJECT", "ARRAY"}:
            return "JSON"
        tests = (
            f"bool_and(regexp_full_match(value, '{pattern}') and try_cast(value ->> '$' as {kind}) is not null)"
            for kind, pattern in _EXACT.items()
        )
        fits = values.filter("json_type(value) <> 'NULL'").aggregate(", ".join(tests)).fetchall()[0]
        return next((kind for kind, fit in zip(_EXACT, fits, strict=True) if fit), "VARCHAR")


def _can_be_columns(keys: list[str]) -> bool:
    return all(keys) and len({key.lower() for key in keys}) == len(keys)

"""A folder of data files, copied into a new project as sources that DuckDB reads under any dbt engine."""

import csv
import glob
import os
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import duckdb
from msgspec import structs

from plait.diagnostics import Diagnostic, Place, PlaitError, error, warning
from plait.diagnostics.text import some_of
from plait.files.text import decode, read_bytes
from plait.generate.json_files import json_reader
from plait.generate.names import clean_names, unrendered
from plait.seeds import Seed, dates, read_seed
from plait.warehouses.engine import Dialect
from plait.warehouses.seed_types import sql_type

DATA_FOLDER = "data"
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    ".parquet": "parquet",
}
_PARTITIONS = ", hive_partitioning=true, hive_types_autocast=false, union_by_name=true"
# DuckDB judges these anew at each build. Were one stated, it would round a later file's 1.5, or cut off its times.
_OPEN_KINDS = ("integer", "bigint", "date")
_CSV = (
    ", header=true, delim=',', quote='\"', escape='\"', sample_size=-1,"
    " auto_type_candidates=['bigint', 'double', 'date', 'timestamp'], dateformat='%Y-%m-%d'"
)
_HAS_OFFSET = "':[0-9]+([.][0-9]{1,6})?[+-][0-9:]+$'"
_is_number = re.compile(r"(?!(19|20)\d\d$)-?\d+([.,]\d+)*").fullmatch  # A year may well name a column.
_is_date = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([T ].*)?").fullmatch


def is_data_file(path: str) -> bool:
    return Path(path).suffix.lower() in _FORMATS


def copy_files(origin: str, folder: str, dialect: Dialect, warnings: list[Diagnostic]) -> list[dict[str, Any]]:
    """The source's tables. A file that cannot be read for sure is left out, with a warning."""
    files = _find(Path(origin), Path(folder), warnings)
    stems = Counter(file.stem.lower() for file in files)
    names = [file.stem if stems[file.stem.lower()] == 1 else f"{file.parent.name} {file.stem}" for file in files]
    os.makedirs(os.path.join(folder, DATA_FOLDER))
    tables = []
    with duckdb.connect() as engine:
        for file, name in zip(files, clean_names(names), strict=True):
            kind = "parquet" if file.is_dir() else _FORMATS[file.suffix.lower()]
            copy = Path(folder, DATA_FOLDER, f"{name}.{kind}")
            stored = f"{DATA_FOLDER}/{copy.name}" + "/**/*.parquet" * file.is_dir()
            try:
                call = _copy(file, copy, f"read_{kind}('{stored}'", dialect, warnings)
                # By its whole path, since the working folder may have a data/ of its own.
                whole = dialect.literal(os.path.join(glob.escape(os.path.abspath(folder)), stored))
                engine.execute(f"select count(columns(*)) from {call.replace(dialect.literal(stored), whole)}")
            except (PlaitError, duckdb.Error, OSError) as fault:
                shutil.rmtree(copy) if copy.is_dir() else copy.unlink(missing_ok=True)
                warnings += _left_out(file, fault)
            else:
                # The location is a format string, inside a template.
                location = {"meta": {"external_location": unrendered(call.replace("{", "{{").replace("}", "}}"))}}
                tables.append({"name": name, "description": unrendered(f"From {file.name}."), "config": location})
    if not tables:
        problem = error("init", "There is no CSV, Parquet or JSON file here that can be read.", Place(origin))
        raise PlaitError(*warnings, *problem.diagnostics)
    return tables


def _find(origin: Path, project: Path, warnings: list[Diagnostic]) -> list[Path]:
    found = []
    for file in [origin] if origin.is_file() else sorted(origin.rglob("*")):
        is_hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(origin).parts)
        if file.is_file() and not is_hidden and not file.resolve().is_relative_to(project.resolve()):
            found.append(file)
    if others := [file.name for file in found if not is_data_file(file.name)]:
        warnings.append(warning("file-left-out", f"Left out, as no CSV, Parquet or JSON: {some_of(others, 5)}."))
    return list(dict.fromkeys(_table_of(file, origin) for file in found if is_data_file(file.name)))


def _table_of(file: Path, origin: Path) -> Path:
    """Parquet files under folders such as `year=2024` are one table, and those names hold some of its columns."""
    folder = file.parent
    while file.suffix == ".parquet" and "=" in folder.name and origin in folder.parents:
        folder = folder.parent
    return file if folder == file.parent else folder.resolve() if folder == origin else folder


def _left_out(file: Path, fault: Exception) -> list[Diagnostic]:
    if not isinstance(fault, PlaitError):
        reason = str(fault).partition("\n")[0]
        return [warning("file-left-out", f"Left out. {reason}", Place(str(file)))]
    found = []
    for each in fault.diagnostics:
        hint = each.hint + "\nSettings apply only to a file in the project's seeds/ folder." * ("`" in each.hint)
        found.append(warning("file-left-out", f"Left out. {each.message}", each.place, hint))
    return found


def _copy(file: Path, copy: Path, call: str, dialect: Dialect, warnings: list[Diagnostic]) -> str:
    """Gives the SQL that reads the copy. `call` is the reading function's start, before its options."""
    if file.is_dir():
        for part in file.glob("*=*/**/*.parquet"):
            (copy / part.relative_to(file)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(part, copy / part.relative_to(file))
        return f"{call}{_PARTITIONS})"
    if copy.suffix == ".parquet":
        shutil.copyfile(file, copy)
        return f"{call})"
    if copy.suffix == ".json":
        copy.write_bytes(decode(read_bytes(str(file), str(file)), str(file)).encode())
        return json_reader(call, str(copy), str(file), dialect)
    with _read_for_sure(str(file), warnings) as seed:
        with (
            open(seed.csv_file(), encoding="utf-8", newline="") as rows,
            copy.open("w", encoding="utf-8", newline="") as out,
        ):
            rows.readline()
            csv.writer(out, lineterminator="\n").writerow(column.name for column in seed.columns)
            shutil.copyfileobj(rows, out)
        kinds = ["text" if each.declared or each.is_empty else each.kind for each in seed.columns]
    with duckdb.connect() as engine:  # It numbers names that differ only in case.
        names = engine.read_csv(str(copy), header=True, sep=",", quotechar='"', escapechar='"').columns
    stated, checked = [], []
    for name, kind, column in zip(map(dialect.quote, names), kinds, seed.columns, strict=True):
        exact = sql_type(column, dialect)
        # The copy's times are in UTC, so a later file of the same form is brought there too.
        text, in_utc = name, f"make_timestamp(epoch_us({name}::timestamptz))::text"
        if column.notation is dates.ISO[-1]:
            text = f"if(regexp_matches({name}, {_HAS_OFFSET}), {in_utc}, {name})"
        if loss := _loss(text, kind, column.scale):
            refusal = dialect.literal(f"{name} in {copy.name} has {loss[1]}")
            checked.append(f"if({loss[0]}, error({refusal}), {text})::{exact} as {name}")
        if kind not in _OPEN_KINDS:
            stated.append(f"{name} := {dialect.literal('text' if loss or kind == 'text' else exact)}")
    call += _CSV + f", types=struct_pack({', '.join(stated)})" * bool(stated) + ")"
    return f"(select * replace ({', '.join(checked)}) from {call})" if checked else call


def _loss(text: str, kind: str, scale: int) -> tuple[str, str] | None:
    """The condition under which DuckDB would change a later file's text to fit a stated type, and words for it."""
    # Programs print a large float either exactly or in its shortest form.
    is_rounded = f"{text}::hugeint not in ({text}::double::hugeint, {text}::double::text::hugeint)"
    local = f"regexp_replace({text}, '(:.*?)(Z| ?UTC|[+-]00(:?00)?)$', '\\1')"  # The first file's zones became UTC.
    return {
        "decimal": (f"regexp_matches({text}, '[.][0-9]{{{scale}}}0*[1-9]')", f"more than {scale} decimals"),
        "double": (f"if(regexp_matches({text}, '[^0-9 +-]'), false, {is_rounded})", "a number too long for a float"),
        "timestamp": (f"regexp_matches({local}, ':.*[A-Z+-]|[.][0-9]{{6}}0*[1-9]')", "a time zone or over 6 decimals"),
    }.get(kind)


def _lacks_header(seed: Seed) -> bool:
    """Whether the first row fits every column of numbers or dates, as a row of values would."""
    typed = [each for each in seed.columns if each.kind not in ("text", "boolean") and not each.is_empty]
    fits = [(_is_date if each.kind in ("date", "timestamp") else _is_number)(each.name) for each in typed]
    return bool(fits) and all(fits)


def _read_for_sure(path: str, warnings: list[Diagnostic]) -> Seed:
    """A column that can be read in two ways stays text, as it is written."""
    seed = read_seed(path, path, {})
    if doubtful := [column.name for column in seed.columns if column.doubt]:
        seed.close()
        listed = ", ".join(f"`{name}`" for name in doubtful)
        message = f"Kept as text, because the dates or numbers can be read in two ways: {listed}."
        warnings.append(warning("ambiguous-column", message, Place(path), "Convert them in the staging model."))
        seed = read_seed(path, path, {"column_types": dict.fromkeys(doubtful, "text")})
    faults = [note for note in seed.notes if note.severity == "error"]
    if _lacks_header(seed):
        message = "Its first row looks like values, and would be lost if it were taken for the columns' names."
        faults += error("init", message, Place(path), "Add a first row of names.").diagnostics
    if faults:
        seed.close()
        raise PlaitError(*faults)
    warnings += [structs.replace(note, hint="") for note in seed.notes]  # The hints name a seed's settings.
    return seed

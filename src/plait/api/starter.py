"""`init`: a new project. It is the example that ships with Plait, a bare one, or one made from the user's data."""

import os
import re
import shutil
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from plait.api.project import Project
from plait.diagnostics import Diagnostic, Place, PlaitError, error
from plait.files.atomic import write_whole
from plait.files.text import read_text
from plait.generate.names import clean_names, unrendered
from plait.generate.profile import Ask, Target
from plait.generate.yaml_text import document, on_one_line
from plait.warehouses import find_engine

STARTER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "starter")
EMBEDDED = "duckdb"
_FOLDERS = ("models", "seeds", "macros", "snapshots", "tests")


class Created(Struct):
    variables: list[str] = []  # The environment variables that the profile needs.
    warnings: list[Diagnostic] = []
    staging_models: int = 0


def create_project(
    folder: str,
    profile: str | None = None,
    *,
    empty: bool = False,
    data: str | None = None,
    type: str | None = None,
    ask: Ask | None = None,
) -> Created:
    """The project is named after its folder. If it cannot be made, nothing of it is left."""
    name = os.path.basename(os.path.abspath(folder)).replace("-", "_")
    if not re.fullmatch(r"[^\d\W]\w*", name) or name in ("dbt", "plait"):
        raise error("init", f"`{name}` cannot name a project.", hint="Use letters, digits and _, as in `my_shop`.")
    if data is not None and type not in (None, EMBEDDED):
        hint = f"Use `--empty --type {type}`, and then `plait generate sources`."
        raise error("init", "A project that starts from files runs on DuckDB.", hint=hint)
    if data is not None and not os.path.exists(data):
        raise error("init", "There is no such file or folder.", Place(data))
    existed, created = os.path.exists(folder), Created()
    try:
        if existed and set(os.listdir(folder)) - {".git"}:
            raise error("init", "This folder is not empty.", Place(folder), "Choose another name.")
        # dbt Core needs a profile, which only the example does without.
        type = type or (EMBEDDED if data is not None or (empty and not profile) else None)
        target = Target(type, name, ask) if type else None
        profile = profile or (name if target else None)
        try:
            if empty or data is not None:
                _write_bare(folder, name, profile, stores_staging=data is not None)
            else:
                _copy_example(folder, name, profile)
            if target and profile:
                _write_profile(folder, profile, target, created)
                if data is not None:
                    _start_from(data, folder, profile, target, created)
        except BaseException:
            _remove(folder, keep_folder=existed)
            raise
    except OSError as problem:
        raise error("init", f"Cannot create this folder: {problem.strerror}.", Place(folder)) from None
    return created


def _remove(folder: str, *, keep_folder: bool) -> None:
    with suppress(OSError):
        for path in Path(folder).iterdir():
            if path.name != ".git":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        if not keep_folder:
            os.rmdir(folder)


def _copy_example(folder: str, name: str, profile: str | None) -> None:
    leftovers = shutil.ignore_patterns("target", "logs", "*.duckdb*", "__pycache__")
    shutil.copytree(STARTER, folder, ignore=leftovers, dirs_exist_ok=True, copy_function=shutil.copyfile)
    path = os.path.join(folder, "dbt_project.yml")
    # The name stands after `name:`, and as a key of the config trees.
    text = re.sub(r"(?m)(?<=^name: )shop\b|(?<=^  )shop(?=:)", str(on_one_line(name)), read_text(path, path))
    if profile:
        text = re.sub(r"(?m)^# With no `profile:`.*", lambda _: f"profile: {on_one_line(profile)}", text)
    write_whole(path, text.encode())


def _write_bare(folder: str, name: str, profile: str | None, *, stores_staging: bool) -> None:
    settings: dict[str, Any] = {"name": name, "version": "1.0.0", "profile": profile}
    if stores_staging:  # A view of a file could be read only from the project's folder.
        settings["models"] = {name: {"staging": {"+materialized": "table"}}}
    write_whole(Path(folder, "dbt_project.yml"), document(settings | {"clean-targets": ["target"]}).encode())
    shutil.copyfile(os.path.join(STARTER, ".gitignore"), os.path.join(folder, ".gitignore"))
    for each in _FOLDERS:
        write_whole(Path(folder, each, ".gitkeep"), b"")


def _write_profile(folder: str, profile: str, target: Target, created: Created) -> None:
    text = document({profile: {"target": "dev", "outputs": {"dev": target.settings}}})
    if not target.is_complete:
        text += "      # This adapter does not list its settings. Add them here, from its documentation.\n"
    write_whole(Path(folder, "profiles.yml"), text.encode())
    created.variables = target.variables


def _start_from(data: str, folder: str, profile: str, target: Target, created: Created) -> None:
    from plait.generate.data_files import copy_files, is_data_file

    folder, database = os.path.abspath(folder), None
    if os.path.isdir(data) or is_data_file(data):
        tables = copy_files(data, folder, find_engine(EMBEDDED).dialect, created.warnings)
        sources = document({"version": 2, "sources": [{"name": "raw", "tables": tables}]})
        write_whole(Path(folder, "models", "staging", "raw", "_sources.yml"), sources.encode())
    else:
        [alias] = clean_names([Path(data).stem], [Path(target.settings["path"]).stem, "main", "system", "temp"])
        target.settings["attach"] = [{"path": unrendered(os.path.abspath(data)), "alias": alias, "read_only": True}]
        _write_profile(folder, profile, target, created)
        database = alias, _schemas(data)
    with chdir(folder):  # DuckDB looks in the working folder first, where data/ may hold the originals.
        _generate(folder, database, created)


def _generate(folder: str, database: tuple[str, list[str]] | None, created: Created) -> None:
    """`database` is the name and the schemas of an attached file. Without one the sources are declared already."""
    project = Project(folder, profiles_dir=folder)
    if database:
        project.generate_sources(database[1], database=database[0]).save(folder)
    else:
        project.generate_properties("source:*").save(folder)
    staging = project.generate_staging()
    staging.save(folder)
    created.staging_models = len(staging.files)
    # The tests come from the rows.
    results = project.run()
    if failures := [each for result in results.failures for each in result.diagnostics]:
        raise PlaitError(*failures)
    properties = project.generate_properties(tests=True)
    properties.save(folder)
    created.warnings += staging.warnings + properties.warnings


def _schemas(database: str) -> list[str]:
    import duckdb

    try:
        with duckdb.connect(database, read_only=True, config={"autoinstall_known_extensions": False}) as connection:
            found = connection.execute("select distinct table_schema from information_schema.tables order by 1")
            if schemas := [name for (name,) in found.fetchall()]:
                return schemas
        reason = "It has no tables."
    except duckdb.Error as problem:
        reason = str(problem).partition("\n")[0]
    hint = "Give a DuckDB file, or a folder of CSV, Parquet or JSON files."
    raise error("init", f"Cannot start from this file. {reason}", Place(database), hint)

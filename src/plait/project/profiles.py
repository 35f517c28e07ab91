"""Which warehouse an invocation talks to."""

import os
from typing import Any

from msgspec import Struct, structs

from plait.diagnostics import Place, PlaitError, default_place, did_you_mean, error
from plait.files.yaml import YamlFile
from plait.project.flags import Flags
from plait.project.names import SECRET_PREFIX
from plait.project.package import Package
from plait.project.rendering import render_values
from plait.project.strictness import is_allowed
from plait.templating.namespace import Namespace
from plait.warehouses import find_engine
from plait.warehouses.engine import Engine
from plait.warehouses.profile import secrets_in

EMBEDDED_THREADS = 4
_NAMING_KEYS = ("database", "dbname", "project", "catalog", "path", "schema", "dataset")


class Profile(Struct, frozen=True):
    engine: Engine
    output: dict[str, Any]  # With its secrets: only the engine's `open` gets this.
    target: dict[str, Any]  # What templates see.
    path: str | None  # None for the embedded default.
    secret_name: Place | None = None  # Where a setting that names relations reads a secret variable.

    def secrets(self) -> list[str]:
        return list(secrets_in(self.output))


def default_profile(root: Package, flags: Flags, namespace: Namespace) -> Profile:
    """For a project that names none: one of its own name in its profiles.yml, or else an embedded DuckDB file."""
    path = os.path.join(os.path.abspath(flags.profiles_dir or root.dir), "profiles.yml")
    names = list(YamlFile.read(path, path, secret=True).mapping()) if os.path.isfile(path) else []
    embedded = os.path.join(root.dir, f"{root.name}.duckdb")
    # A folder of profiles elsewhere may serve other projects.
    is_meant = root.name in names or (names and os.path.dirname(path) == root.dir)
    if not is_meant or is_allowed("unnamed-profile", flags, root.settings.get("flags", {})):
        return _embedded_profile(root.name, root.dir, flags)
    if root.name in names:
        own = load_profile(
            root.name, root.file, root.dir, structs.replace(flags, profiles_dir=os.path.dirname(path)), namespace
        )
        # What has been built in the embedded file must not be left behind in silence.
        if not os.path.exists(embedded) or os.path.join(root.dir, str(own.output.get("path"))) == embedded:
            return own
    message = f"The project names no profile, so it could mean one in {path} or the embedded {root.name}.duckdb."
    name = root.name if root.name in names else names[0]
    hint = f"Add `profile: {name}` to dbt_project.yml, or pass --allow unnamed-profile for the embedded file."
    raise error("unnamed-profile", message, root.file.place("name"), hint)


def _embedded_profile(project_name: str, project_dir: str, flags: Flags) -> Profile:
    if flags.target not in (None, "dev"):
        hint = "Add `profile:` to dbt_project.yml, and that profile's targets to profiles.yml."
        raise error("profile", f"This project names no profile, so it has no target `{flags.target}`.", hint=hint)
    output = {
        "type": "duckdb",
        "path": os.path.join(project_dir, f"{project_name}.duckdb"),
        "threads": EMBEDDED_THREADS,
    }
    return _make(output, project_name, "dev", project_dir, flags, None)


def load_profile(name: str, project_file: YamlFile, project_dir: str, flags: Flags, namespace: Namespace) -> Profile:
    file = _file_with(name, project_file, project_dir, flags)
    namespace["flags"].PROFILES_DIR = os.path.dirname(os.path.join(project_dir, file.path))
    profile = file.data[name]
    outputs = profile.get("outputs") if isinstance(profile, dict) else None
    if not isinstance(outputs, dict) or not outputs:
        hint = "Indent `target:` and `outputs:` under the profile's name, and each target under `outputs:`."
        raise error("profile", f"The profile `{name}` has no `outputs`.", file.place(name), hint)
    chosen = flags.target or render_values(profile.get("target") or "default", namespace, file, (name, "target"))
    if isinstance(chosen, list | dict) or chosen not in outputs:
        hint = f"Its targets are {', '.join(map(str, outputs))}."
        raise error(
            "profile",
            f"The profile '{name}' does not have a target named '{chosen}'.",
            file.place(name, "outputs"),
            hint,
        )
    keys = (name, "outputs", chosen)
    output = (_without_login if flags.local else render_values)(outputs[chosen], namespace, file, keys)
    if not isinstance(output, dict) or not isinstance(output.get("type"), str):
        raise error("profile", f"The target `{chosen}` has no `type`.", file.place(*keys), "Add one: `type: duckdb`.")
    try:
        made = _make(output, name, chosen, project_dir, flags, file.path)
    except PlaitError as fault:
        raise default_place(fault, file.place(*keys)) from None
    written = outputs[chosen] if isinstance(outputs[chosen], dict) else {}
    named = next((key for key in _NAMING_KEYS if SECRET_PREFIX in str(written.get(key))), None)
    return structs.replace(made, secret_name=file.place(*keys, named)) if named else made


def _without_login(written: Any, namespace: Namespace, file: YamlFile, keys: tuple[Any, ...]) -> Any:
    """A setting whose environment variable is not set is left out, since nothing will connect."""
    if not isinstance(written, dict):
        return written
    output = {}
    for key, value in written.items():
        try:
            output[key] = render_values(value, namespace, file, (*keys, key))
        except PlaitError as fault:
            if key == "type" or fault.diagnostics[0].code != "missing-env-var":
                raise
    return output


def _file_with(name: str, project_file: YamlFile, project_dir: str, flags: Flags) -> YamlFile:
    """dbt looks in the working directory and then in ~/.dbt. The project's own folder comes last."""
    given = flags.profiles_dir or os.environ.get("DBT_PROFILES_DIR")
    folders = [given] if given else [os.getcwd(), os.path.expanduser("~/.dbt"), project_dir]
    paths = list(dict.fromkeys(os.path.abspath(os.path.join(folder, "profiles.yml")) for folder in folders))
    known: list[str] = []
    for path in filter(os.path.isfile, paths):
        file = YamlFile.read(path, path.removeprefix(project_dir + os.sep), secret=True)
        if name in file.mapping():
            return file
        known += file.mapping()
    hint = did_you_mean(name, known) or "Add it there, or remove `profile:` to use an embedded DuckDB file."
    raise error(
        "profile",
        f"Could not find profile named '{name}' in {' or '.join(paths)}.",
        project_file.place("profile"),
        hint,
    )


def _make(output: dict[str, Any], profile: str, name: str, project_dir: str, flags: Flags, path: str | None) -> Profile:
    if flags.local:
        from plait.warehouses.local import local_engine

        engine = local_engine(output["type"])
    else:
        engine = find_engine(output["type"], use_dbt_adapter=bool(flags.use_dbt_adapter))
    threads = str(flags.threads or output.get("threads") or 1)
    if not threads.isdigit():
        raise error("profile", "`threads` must be a whole number.")
    names = {
        "type": output["type"],
        "threads": int(threads),
        "name": name,
        "target_name": name,
        "profile_name": profile,
    }
    output = output | {"threads": int(threads)}
    return Profile(engine, output, engine.describe_target(output, project_dir) | names, path)

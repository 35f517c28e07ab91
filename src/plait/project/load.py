"""Everything that is settled before a model is read: the root project, its profile, its packages and its vars."""

import copy
import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from io import StringIO
from threading import current_thread
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from msgspec import structs

from plait.diagnostics import Diagnostic, Place, PlaitError, add_place, error
from plait.files.text import read_text
from plait.files.yaml import YamlFile
from plait.project.flags import FIXED_FLAGS, Flags
from plait.project.names import NOT_GIVEN, PLAIN_NAMES, Modules, Var, read_environment, secrets_of
from plait.project.package import CATALOGS_FILE, PROJECT_FILE, Package, make_package, read_project_file
from plait.project.packages.declared import check_installed
from plait.project.packages.versions import satisfies
from plait.project.profiles import Profile, default_profile, load_profile
from plait.project.rendering import render_values, var_in_yaml
from plait.templating.evaluator.statements import Builder
from plait.templating.namespace import Namespace
from plait.version import DBT_VERSION
from plait.warehouses.engine import Engine

ADAPTER_VARIABLE = "PLAIT_USE_DBT_ADAPTER"
_YES, _NO = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
METADATA_PREFIX = "DBT_ENV_CUSTOM_ENV_"


class Start:
    """What is known of an invocation before any Jinja is rendered, which is all that the files of settings can use."""

    def __init__(self, path: str | os.PathLike[str], flags: Flags) -> None:
        self.folder, self.flags = os.path.abspath(path), flags
        self.project_file = read_project_file(self.folder)
        self.environment = load_environment(self.folder)
        self.vars_file = _read_vars_file(self.folder, self.project_file)
        self.invocation_id = str(uuid4())
        self.time = datetime.now(UTC)
        self.messages: list[tuple[str, bool]] = []  # Kept until there is a log. True for those that are shown.
        # The project's own `flags:` are not read yet, so only the options and their defaults count.
        options = {name.upper(): value for name, value in structs.asdict(flags.settled({})).items()}
        self._template_flags = SimpleNamespace(**FIXED_FLAGS, **options)

    def namespace(self, *, secrets: bool, **names: Any) -> Namespace:
        """What dbt_project.yml, profiles.yml and packages.yml can use."""
        namespace = Namespace(Builder())
        variables = (self.vars_file.data["vars"] if self.vars_file else {}) | self.flags.vars
        remedy = "This file is read before the project's `vars:`, so only --vars and vars.yml count here."
        namespace.update(
            PLAIN_NAMES,
            var=Var(variables, remedy=lambda name: remedy, finish=lambda name, value: var_in_yaml(value, namespace)),
            env_var=lambda var, default=NOT_GIVEN: read_environment(self.environment, var, default, secrets=secrets),
            modules=Modules(),
            invocation_id=self.invocation_id,
            run_started_at=self.time,
            thread_id=current_thread().name,
            flags=self._template_flags,
            log=lambda msg, info=False: self._keep(msg, is_shown=info),
            print=lambda msg: self._keep(msg, is_shown=self.flags.print),
            **names,
        )
        return namespace

    def _keep(self, message: object, *, is_shown: bool) -> str:
        self.messages.append((str(message), is_shown))
        return ""


class LoadedProject:
    def __init__(self, packages: dict[str, Package], profile: Profile, start: Start) -> None:
        self.start = start
        self.packages = packages  # The root comes first.
        self.root = next(iter(packages.values()))
        self.root_dir = self.root.dir
        self.profile = profile
        self.engine = profile.engine
        self.target = profile.target
        self.threads: int = profile.target["threads"]
        self.environment = start.environment
        self.vars_file = start.vars_file
        self.command_line_vars = start.flags.vars
        self.flags: dict[str, Any] = self.root.settings.get("flags", {})
        self.quoting: dict[str, bool] = self.unaliased(self.root.settings.get("quoting", {}))
        folder = start.flags.target_path or self.root.settings.get("target-path", "target")
        self.target_path = os.path.normpath(os.path.join(self.root_dir, folder))
        self.log_path = start.flags.log_path or os.path.join(
            self.root_dir, self.root.settings.get("log-path") or "logs"
        )
        self._vars: dict[str, dict[str, Any]] = {}

    def with_overrides(
        self, variables: Mapping[str, Any], env: Mapping[str, str | None], target: Mapping[str, Any], engine: Engine
    ) -> "LoadedProject":
        """A none in `env` unsets the variable."""
        other = copy.copy(self)
        other.command_line_vars, other._vars = {**self.command_line_vars, **variables}, {}
        other.environment = {name: value for name, value in {**self.environment, **env}.items() if value is not None}
        other.target, other.engine = {**self.target, **target}, engine
        return other

    @cached_property
    def secrets(self) -> list[str]:
        """Text that must not reach the terminal, a log or an artifact."""
        return [secret for secret in (*self.profile.secrets(), *secrets_of(self.environment)) if secret.strip()]

    @cached_property
    def catalogs(self) -> YamlFile | None:
        """Rendered as profiles.yml is, so it may read secret variables."""
        if not self.engine.reads_catalogs or not os.path.isfile(path := os.path.join(self.root_dir, CATALOGS_FILE)):
            return None
        file = YamlFile.read(path, CATALOGS_FILE)
        file.data = render_values(file.mapping(), self.start.namespace(secrets=True), file)
        return file

    def unaliased(self, settings: dict[str, Any]) -> dict[str, Any]:
        """With the usual name for each key that the engine has another name for."""
        aliases = self.engine.dialect.key_aliases
        return {aliases.get(key, key): value for key, value in settings.items()} if aliases else settings

    def custom_metadata(self) -> dict[str, str]:
        """What artifacts carry as `metadata.env`, and templates see as `dbt_metadata_envs`."""
        custom = [name for name in self.environment if name.startswith(METADATA_PREFIX)]
        return {name.removeprefix(METADATA_PREFIX): self.environment[name] for name in custom}

    def var_layers(self, package: str) -> list[tuple[dict[str, Any], YamlFile | None, tuple[str, ...]]]:
        """Lowest first: values, and the file and keys under which they are written. No file means --vars."""
        layers: list[tuple[dict[str, Any], YamlFile | None, tuple[str, ...]]] = []
        package = package if package in self.packages else self.root.name
        owners = [self.root] if package == self.root.name else [self.packages[package], self.root]
        for owner in owners:
            values, file = owner.settings.get("vars", {}), owner.file
            if owner is self.root and self.vars_file:
                values, file = self.vars_file.data["vars"], self.vars_file
            layers.append((values, file, ("vars",)))
            if isinstance(values.get(package), dict):
                layers.append((values[package], file, ("vars", package)))
        return [*layers, (self.command_line_vars, None, ())]

    def vars_for(self, package: str) -> dict[str, Any]:
        if package not in self._vars:
            layers = self.var_layers(package)
            self._vars[package] = {name: value for values, _, _ in layers for name, value in values.items()}
        return self._vars[package]

    def var_settings(self, package: str, name: str) -> Iterator[tuple[Any, Place | None]]:
        """Each value that a var is given, and where. The one that counts comes first. No place means --vars."""
        for values, file, keys in reversed(self.var_layers(package)):
            if name in values:
                yield values[name], file and file.place(*keys, name)

    def settings_texts(self) -> list[str]:
        """Of vars.yml and of each dbt_project.yml."""
        files = [self.vars_file, *[package.file for package in self.packages.values()]]
        return [file.text for file in files if file]

    def warnings(self) -> list[Diagnostic]:
        return self.root.warnings(reads_catalogs=self.engine.reads_catalogs)


def load_project(path: str | os.PathLike[str], flags: Flags, profile: Profile | None = None) -> LoadedProject:
    """With a `profile`, the one that the project names is not read."""
    start = Start(path, flags)
    profile = profile or _profile(start)
    namespace = start.namespace(secrets=False, target=profile.target)
    root = make_package(start.project_file, start.folder, "", namespace)
    packages = {root.name: root, **_installed_packages(root, namespace)}
    if flags.settled(root.settings.get("flags", {})).version_check:
        for package in packages.values():
            _check_version(package)
    return LoadedProject(packages, profile, start)


def load_target(path: str | os.PathLike[str], flags: Flags) -> Profile:
    """The profile alone, for `debug`, which works before `deps`."""
    return _profile(Start(path, flags))


def _profile(start: Start) -> Profile:
    folder, file, flags, namespace = start.folder, start.project_file, start.flags, start.namespace(secrets=True)
    if flags.use_dbt_adapter is None:
        flags = structs.replace(flags, use_dbt_adapter=_asks_for_dbt_adapter(file, namespace))
    if name := flags.profile or render_values(file.mapping().get("profile"), namespace, file, ("profile",)):
        return load_profile(str(name), file, folder, flags, namespace)
    return default_profile(load_root(folder, flags), flags, namespace)


def _asks_for_dbt_adapter(file: YamlFile, namespace: Namespace) -> bool:
    keys, project_flags = ("flags", "plait_use_dbt_adapter"), file.mapping().get("flags")
    written = project_flags.get(keys[1]) if isinstance(project_flags, dict) else None
    variable = namespace["env_var"](ADAPTER_VARIABLE, "")
    answer = str(variable or (written and render_values(written, namespace, file, keys)) or "no").strip().lower()
    if answer not in _YES + _NO:
        name, place = (ADAPTER_VARIABLE, None) if variable else (keys[1], file.place(*keys))
        raise error("bad-option", f"`{name}` must be true or false, not `{answer}`.", place)
    return answer in _YES


def load_root(path: str | os.PathLike[str], flags: Flags) -> Package:
    """The root project alone, for commands that need neither a profile nor packages."""
    start = Start(path, flags)
    file = start.project_file
    # The config trees may read `target` or a variable that these commands have no use for.
    file.data = {key: value for key, value in file.mapping().items() if key == "flags" or not isinstance(value, dict)}
    return make_package(file, start.folder, "", start.namespace(secrets=False), absorbing=True)


def load_environment(folder: str) -> Mapping[str, str]:
    """The process's variables, over those of the project's .env."""
    path = os.path.join(folder, ".env")
    if not os.path.isfile(path):
        return dict(os.environ)

    from dotenv import dotenv_values

    written = dotenv_values(stream=StringIO(read_text(path, ".env")))
    return {name: value for name, value in written.items() if value is not None} | dict(os.environ)


def _read_vars_file(folder: str, project_file: YamlFile) -> YamlFile | None:
    path = os.path.join(folder, "vars.yml")
    if not os.path.isfile(path):
        return None
    file = YamlFile.read(path, "vars.yml")
    if not (written := file.mapping().get("vars")):
        return None
    if not isinstance(written, dict):
        raise error("project-setting", "`vars` must be `key: value` pairs.", file.place("vars"))
    if project_file.mapping().get("vars"):
        message = f"Vars are set both in vars.yml and in {PROJECT_FILE}."
        raise error("project-setting", message, project_file.place("vars"), "Keep them in one of the two.")
    return file


def _installed_packages(root: Package, namespace: Namespace) -> dict[str, Package]:
    check_installed(root.dir, root.install_path)
    parent = os.path.join(root.dir, root.install_path)
    packages: dict[str, Package] = {}
    for entry in sorted(os.listdir(parent)) if os.path.isdir(parent) else []:
        folder = os.path.join(parent, entry)
        if entry.startswith((".", "__")) or not os.path.isdir(folder):
            continue
        prefix = os.path.join(os.path.normpath(root.install_path), entry, "")
        package = make_package(read_project_file(folder, prefix), folder, prefix, namespace)
        if package.name == root.name or package.name in packages:
            message = f"Two packages are both called `{package.name}`."
            raise error("duplicate-package", message, package.file.place("name"), "Remove one, and run `plait deps`.")
        packages[package.name] = package
    return packages


def _check_version(package: Package) -> None:
    required = package.settings.get("require-dbt-version")
    try:
        fits = not required or satisfies(DBT_VERSION, required)
    except PlaitError as fault:
        raise add_place(fault, package.file.place("require-dbt-version")) from None
    if not fits:
        message = f"`{package.name}` needs dbt {required}, and Plait follows dbt {DBT_VERSION}."
        hint = "Use another version of it, or pass --no-version-check."
        raise error("dbt-version", message, package.file.place("require-dbt-version"), hint)

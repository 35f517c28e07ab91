"""All that an engine may read of the project that it works for."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol

from plait.files.yaml import YamlFile


class Profile(Protocol):
    @property
    def output(self) -> Mapping[str, Any]: ...


class RootPackage(Protocol):
    @property
    def settings(self) -> Mapping[str, Any]: ...


class Project(Protocol):
    @property
    def flags(self) -> Mapping[str, Any]: ...
    @property
    def profile(self) -> Profile: ...
    @property
    def root(self) -> RootPackage: ...
    @property
    def packages(self) -> Collection[str]: ...  # The names, with the root's.
    @property
    def root_dir(self) -> str: ...
    @property
    def target(self) -> Mapping[str, Any]: ...
    @property
    def target_path(self) -> str: ...
    @property
    def quoting(self) -> Mapping[str, bool]: ...
    @property
    def command_line_vars(self) -> Mapping[str, Any]: ...
    @property
    def catalogs(self) -> YamlFile | None: ...

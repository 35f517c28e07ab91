"""Config precedence. Lowest first: defaults, the package's tree, its properties, `config()` calls, the root's tree."""

from collections.abc import Iterable, Mapping
from typing import Any

from plait.context.names.config import CANONICAL_KEYS
from plait.context.names.values import SCALARS, plain
from plait.context.places import place_of_config
from plait.diagnostics import PlaitError, error
from plait.manifest.nodes import Node
from plait.parse.configs.keys import DEFAULTS, KEYS, PROJECT_SECTIONS, BadValue, Key
from plait.project.discovery import File
from plait.project.load import LoadedProject
from plait.project.package import ANALYSES_FLAG, Package
from plait.warehouses.engine import Dialect

Layer = dict[str, Any]
_OWN_KEY = Key()


def merged(config: Layer, layers: Iterable[Layer], declared: Layer, dialect: Dialect) -> Layer:
    result, aliases = config.copy(), dialect.key_aliases
    for layer in layers:
        for written, value in layer.items():
            key = CANONICAL_KEYS.get(written) or aliases.get(written) or str(written)
            try:
                if written in aliases and key in layer:
                    raise BadValue(f"given once, as `{key}` or as `{written}`", "Remove one.", shows_value=False)
                known = KEYS.get("meta" if key in dialect.merged_config_keys else key, _OWN_KEY)
                new = value if type(value) in SCALARS else plain(value)
                if known.read and key in declared:
                    new = known.read(new)
                result[key] = known.merge(result.get(key), new) if known.merge else new
            except BadValue as bad:
                bad.key, bad.value = written, value
                raise
    return result


class Level:
    """A folder in one of dbt_project.yml's config trees, with all that it inherits."""

    __slots__ = ("_below", "_config", "_defaults", "_raw", "_tree", "layers", "unrendered")

    def __init__(self, tree: Layer, raw: Any, defaults: Layer, parent: "Level | None" = None) -> None:
        self._tree, self._raw, self._defaults = tree, raw if isinstance(raw, dict) else {}, defaults
        self.layers: list[Layer] = [*(parent.layers if parent else ()), own_keys(tree)]
        self.unrendered: Layer = (parent.unrendered if parent else {}) | plain(own_keys(self._raw))
        self._below: dict[str, Level] = {}
        self._config: Layer | None = None

    def descend(self, fqn: list[str]) -> "Level":
        level = self
        for name in fqn:
            if name not in level._below:
                tree = level._tree.get(name)
                if not isinstance(tree, dict):
                    break
                level._below[name] = Level(tree, level._raw.get(name), self._defaults, level)
            level = level._below[name]
        return level

    def config(self, dialect: Dialect) -> Layer:
        if self._config is None:
            defaults = self._defaults
            self._config = merged(defaults, self.layers, defaults, dialect) if any(self.layers) else defaults
        return self._config


def own_keys(tree: Mapping[Any, Any]) -> Layer:
    """`+key` is config, and so is any value but a mapping, which is a folder."""
    return {
        str(key).removeprefix("+").strip(): value
        for key, value in tree.items()
        if str(key).startswith("+") or not isinstance(value, dict)
    }


class Configs:
    def __init__(self, project: LoadedProject) -> None:
        self._project = project
        self._trees: dict[tuple[str, str], Level] = {}

    def apply(self, node: Node, layers: list[Layer], unrendered: list[Layer]) -> None:
        """Set a node's config from the project trees, with these layers of its own in between."""
        project, dialect = self._project, self._project.engine.dialect
        own = self._tree(project.packages[node.package_name], node.resource_type).descend(node.fqn)
        if node.package_name != project.root.name:
            root = self._tree(project.root, node.resource_type).descend(node.fqn)
            layers, unrendered = layers + root.layers, [*unrendered, root.unrendered]
        try:
            inherited = own.config(dialect)
            node.config = merged(inherited, layers, DEFAULTS[node.resource_type], dialect) if layers else inherited
        except BadValue as bad:
            got = f", not {bad.value!r}" if bad.shows_value else ""
            place = place_of_config(project, node, bad.key)
            raise error("config", f"The config `{bad.key}` must be {bad.wanted}{got}.", place, bad.hint) from None
        except PlaitError as fault:
            raise error("config", fault.diagnostics[0].message, place_of_config(project, node, "hook")) from None
        node.unrendered_config = project.unaliased(own.unrendered)
        for layer in unrendered:
            written = {str(key): value for key, value in layer.items()}
            node.unrendered_config = node.unrendered_config | project.unaliased(written)
        if tags := node.config.get("tags"):
            node.tags = list(dict.fromkeys(node.tags + tags))

    def disables(self, file: File) -> bool:
        """Whether the project trees turn a file's node off, whatever the file itself says."""
        fqn = [file.package.name, *file.folders, file.stem]
        trees = [self._tree(package, file.kind).descend(fqn) for package in (file.package, self._project.root)]
        return [True, *[layer["enabled"] for tree in trees for layer in tree.layers if "enabled" in layer]][-1] is False

    def _tree(self, package: Package, resource_type: str) -> Level:
        key = (package.name, resource_type)
        if key not in self._trees:
            sections = PROJECT_SECTIONS[resource_type]
            if resource_type == "analysis" and self._project.flags.get(ANALYSES_FLAG):
                sections = ("analyses",)
            section = next((name for name in sections if name in package.settings), sections[0])
            tree, raw = package.settings.get(section, {}), package.file.data.get(section)
            self._trees[key] = Level(tree, raw, DEFAULTS[resource_type])
        return self._trees[key]

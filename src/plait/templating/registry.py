"""The one place that decides which macro a name means."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, lru_cache
from types import ModuleType
from typing import Any

from plait.diagnostics import error
from plait.manifest.nodes import MacroDefinition
from plait.templating.evaluator.scope import NAMESPACE, SANDBOX
from plait.templating.evaluator.signatures import LeftOut, Signature
from plait.templating.evaluator.statements import Builder
from plait.templating.guards.sandbox import sandbox
from plait.templating.macros import Macro, definitions_in
from plait.templating.namespace import BoundMacro, Namespace
from plait.templating.source import Source

BUILT_IN = "dbt"
Macros = dict[str, Macro]


class Registry:
    """Lookups take `seen`, a set that gains each name tried: a parse depends on its misses as well as its hits."""

    def __init__(
        self,
        root: str,
        adapters: tuple[str, ...],
        search_orders: Mapping[str, list[str]],
        builtins: Macros,
        definitions: Iterable[MacroDefinition],
        libraries: Mapping[str, Callable[[], Macros]],
        context_names: Mapping[str, Callable[[Any], Any]],
        *,
        packages_replace_materializations: bool = False,
        plugin_macros: frozenset[str] = frozenset(),
    ) -> None:
        self.root = root
        self.adapters = (*adapters, "default")
        self.search_orders = search_orders
        self.builtins = dict(builtins)
        # Namespaces of Plait's own, read on first use. A package of the same name wins.
        self.libraries = {name: cache(load) for name, load in libraries.items()}
        self.context_names = context_names  # Such as `ref`, each made from a context. Any macro of that name wins.
        self.packages_replace_materializations = packages_replace_materializations
        self.plugin_macros = plugin_macros  # The names among `builtins` that an engine from another package defines.
        self.builder = Builder()
        self.packages: dict[str, Macros] = {}
        self.by_name: dict[str, list[Macro]] = {}
        for definition in definitions:
            macro = Macro(definition)
            macro.replaces_builtin = macro.name in builtins
            siblings = self.packages.setdefault(macro.package, {})
            if macro.name in siblings:
                hint = f"The other one is at {siblings[macro.name].place}. Rename or remove one."
                raise error("duplicate-macro", f"The macro `{macro.name}` is defined twice.", macro.place, hint)
            siblings[macro.name] = macro
            self.by_name.setdefault(macro.name, []).append(macro)
        self._root_macros = self.packages.get(root, {})

    def add_builtins(self, modules: Iterable[ModuleType]) -> None:
        self.builtins = load_macros(BUILT_IN, modules=modules) | self.builtins

    def namespace(self, name: str) -> Macros | None:
        """The macros that `name.` reaches."""
        if name == BUILT_IN:
            return self.builtins
        if name in self.packages:
            return self.packages[name]
        return self.libraries[name]() if name in self.libraries else None

    def find(self, name: str, package: str, seen: set[str]) -> Macro | None:
        """A bare name, in a node of `package`."""
        seen.add(name)
        if name in self.by_name and (found := self.packages.get(package, {}).get(name) or self._root_macros.get(name)):
            return found
        return None if name in self.packages else self.builtins.get(name)

    def builtin_for_prefixed(self, name: str) -> Macro | None:
        """Packages call built-ins such as `postgres__drop_view` by name, where Plait's default serves that engine."""
        adapter, _, bare = name.partition("__")
        return self.builtins.get(f"default__{bare}") if adapter in self.adapters else None

    def dispatch(self, name: str, namespace: str | None, package: str, seen: set[str]) -> Macro:
        if "." in name:
            prefix, _, bare = name.rpartition(".")
            hint = f"Write `adapter.dispatch('{bare}', '{prefix}')`."
            raise error("dispatch", f"`adapter.dispatch` takes a macro's name without a dot, not `{name}`.", hint=hint)
        spellings = _spellings(name, self.adapters)
        seen.update(spellings)
        order = self.search_order(namespace)
        for owner in order:
            macros = self.namespace(owner) or {}
            for spelling in spellings:
                if spelling in macros:
                    return macros[spelling]
        for spelling in () if order else spellings:
            if found := self.find(spelling, package, seen):
                return found
        searched = f" in {', '.join(order)}" if order else ""
        hint = f"Define {' or '.join(f'`{spelling}`' for spelling in spellings)}{searched}."
        raise error("dispatch", f"No macro named '{name}' found within namespace '{namespace or package}'.", hint=hint)

    def search_order(self, namespace: str | None) -> list[str]:
        """Empty when a dispatch falls back on bare-name lookup."""
        if namespace and namespace in self.search_orders:
            return self.search_orders[namespace]
        if namespace is None or self.namespace(namespace) is None:
            return []
        return [self.root, namespace]

    def for_adapter(self, name: str, seen: set[str]) -> Macro | None:
        """For the methods of `adapter` that run a macro: root, then any package, then the built-in."""
        seen.add(name)
        if name in self.by_name:
            return self._root_macros.get(name) or self.by_name[name][-1]
        return self.builtins.get(name)

    def overridden(self, name: str, package: str, seen: set[str]) -> bool:
        """Whether calling this built-in, by name or through `adapter`, may run code that is not Plait's."""
        spellings = _spellings(name, self.adapters)
        seen.add(name)
        seen.update(spellings)
        if name in self.by_name or (self.plugin_macros and not self.plugin_macros.isdisjoint((name, *spellings))):
            return True
        if self.by_name.keys().isdisjoint(spellings):
            return False
        return not self.dispatch(name, BUILT_IN, package, seen).is_builtin

    def materialization(self, name: str) -> Macro | None:
        spellings = [f"materialization_{name}_{adapter}" for adapter in self.adapters]
        is_builtin = any(spelling in self.builtins for spelling in spellings)
        for spelling in spellings:
            found = self._root_macros.get(spelling)
            if found is None and (self.packages_replace_materializations or not is_builtin):
                found = self.by_name.get(spelling, [None])[-1]
            if found := found or self.builtins.get(spelling):
                return found
        return None


@lru_cache(maxsize=4096)
def _spellings(name: str, adapters: tuple[str, ...]) -> tuple[str, ...]:
    return tuple([f"{adapter}__{name}" for adapter in adapters])


def load_macros(namespace: str, folders: Iterable[str] = (), modules: Iterable[ModuleType] = ()) -> Macros:
    """Plait's own macros. Later folders win, and each `default__x` gets the `x` that dispatches to it."""
    macros: Macros = {}
    for module in modules:
        for function in vars(module).values():
            if getattr(function, "is_builtin_macro", False) is True:
                definition = MacroDefinition(name=function.__name__, package_name=namespace)
                macros[definition.name] = Macro(definition, function)
    for folder in folders:
        for parent, _, names in sorted(os.walk(folder)):
            for name in sorted(name for name in names if name.endswith(".sql")):
                with open(os.path.join(parent, name), encoding="utf-8") as file:
                    source = Source(file.read(), package=namespace)
                macros |= {each.name: Macro(each) for each in definitions_in(source, f"macros/{name}")}
    for name, default in list(macros.items()):
        if name.startswith("default__"):
            macros.setdefault(name.removeprefix("default__"), Dispatcher(default))
    return macros


class Dispatcher(Macro):
    """The public name of a dispatched built-in."""

    def __init__(self, default: Macro) -> None:
        name = default.name.removeprefix("default__")
        super().__init__(MacroDefinition(name=name, package_name=default.package), self._dispatch)
        self.default = default

    @cached_property
    def parameters(self) -> list[str]:
        return self.default.parameters

    @property
    def signature(self) -> str:
        return self.default.signature.removeprefix("default__")

    def _dispatch(self, context: Any, /, *args: Any, **kwargs: Any) -> Any:
        chosen: BoundMacro = context.dispatch(self.name, self.package)
        if chosen._macro is self.default:
            return chosen(*args, **kwargs)
        # As in dbt, arguments are passed on by position, so an override may name its parameters freely.
        values, extra = self._by_position(context, args, kwargs)
        return chosen(*values, **extra)

    @cached_property
    def _binder(self) -> Signature | inspect.Signature:
        return inspect.signature(self.default.function) if self.default.function else Signature(self.default.tag)

    def _by_position(self, context: Namespace, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if isinstance(self._binder, inspect.Signature):
            bound = self._binder.bind_partial(context, *args, **kwargs)
            bound.apply_defaults()
            return bound.args[1:], bound.kwargs
        scope = {NAMESPACE: context, SANDBOX: sandbox()}
        self._binder.bind(scope, args, kwargs)
        values = [scope[name] for name in self._binder.names]
        while values and isinstance(values[-1], LeftOut):
            values.pop()
        return [*values, *scope.get("varargs", ())], scope.get("kwargs", {})  # type: ignore[misc,return-value]

"""Import the libraries that every command needs, less what they import for features that Plait does not use.

Of a small parse's instructions, the optional modules would add 20% and the postponed ones 4%. Only Plait's own process
does this, since a program that embeds it may use those features.
"""

import sys
from contextlib import suppress
from importlib import import_module
from types import ModuleType

_LIBRARIES = ("click", "msgspec", "jinja2", "ryaml")
_OPTIONAL = ("yaml", "typing_extensions")  # ryaml and msgspec work without them.
_POSTPONED = ("tempfile", "textwrap", "ipaddress", "tokenize")


class _Postponed(ModuleType):
    """Imports the real module when a name is read from it. `LazyLoader` would do so at the `import` statement."""

    def __getattr__(self, name: str) -> object:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def import_libraries() -> None:
    stand_ins = dict.fromkeys(_OPTIONAL) | {name: _Postponed(name) for name in _POSTPONED}
    for name, stand_in in stand_ins.items():
        sys.modules.setdefault(name, stand_in)  # type: ignore[arg-type]
    with suppress(ImportError):  # A release that needs more is imported in the usual way, where it is used.
        for name in _LIBRARIES:
            import_module(name)
    for name, stand_in in stand_ins.items():
        if sys.modules[name] is stand_in:
            del sys.modules[name]

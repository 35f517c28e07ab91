"""Which nodes might render other SQL than before. Rendering both versions then tells whether they do."""

import re

from msgspec import structs

from plait.context.context import Context
from plait.diff.versions import Version, writing_statements
from plait.graph.dag import reach, reverse
from plait.graph.mentions import macros_named
from plait.manifest.nodes import Node

_READS_THE_GRAPH = re.compile(r"\bgraph\b|\bcontext\b")
_SHARED_SETTINGS = ("vars", "dispatch", "flags", "quoting")
_OWN_FIELDS = ("raw_code", "checksum", "config", "columns", "description", "tags", "fqn", "language", "latest_version")


class Reach:
    """A template can call any macro and read any var by a name that it computes, so a change of one may reach all."""

    def __init__(self, old: Version, new: Version) -> None:
        self._old, self._new = old, new
        self._reaches_all = _shared(old) != _shared(new)
        macros = new.session.manifest.own_macros()
        readers = {key for key, macro in macros.items() if _READS_THE_GRAPH.search(macro.macro_sql)}
        self._graph_readers = readers | reach(reverse(new.session.manifest.macro_calls()), readers)

    def may_differ(self, key: str) -> bool:
        old, new = self._old.nodes[key], self._new.nodes[key]
        if self._reaches_all or key in self._old.compiled or key in self._old.stored:
            return True
        if any(getattr(old, name) != getattr(new, name) for name in _OWN_FIELDS):
            return True
        if _surroundings(self._old, old) != _surroundings(self._new, new):
            return True
        called = {*new.depends_on.macros, *macros_named(new, self._new.session.manifest)}
        return bool(_READS_THE_GRAPH.search(new.raw_code)) or not called.isdisjoint(self._graph_readers)

    def project_hooks_differ(self) -> bool:
        """Whether `on-run-start` or `on-run-end` would write something else."""
        hooks = [
            [node.raw_code for node in each.session.manifest.of_type("operation")] for each in (self._old, self._new)
        ]
        if hooks[0] == hooks[1] and not self._reaches_all:
            return False
        old, new = (
            sorted(
                statement
                for node in version.session.manifest.of_type("operation")
                for statement in writing_statements(Context(version.session, node), node.raw_code)
            )
            for version in (self._old, self._new)
        )
        self._new.session.access.release()
        return old != new


def _shared(version: Version) -> object:
    project = version.session.project
    macros = {key: macro.macro_sql for key, macro in version.session.manifest.own_macros().items()}
    settings = {name: [each.settings.get(key) for key in _SHARED_SETTINGS] for name, each in project.packages.items()}
    # As text, because 1 and true are equal in Python, and so are two mappings in another order.
    return macros, repr(settings), project.vars_file and project.vars_file.text


def _surroundings(version: Version, node: Node) -> object:
    """Its own name, and what it can see of its parents."""
    parents = [version.nodes[key] for key in node.depends_on.nodes if key in version.nodes]
    return [
        (
            each.unique_id,
            each.database,
            each.schema,
            each.alias,
            each.config,
            each.details and structs.astuple(each.details),
        )
        for each in (node, *parents)
    ]

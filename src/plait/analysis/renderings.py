"""Renderings from an earlier check. Each holds while its node, the node's parents and all that it read are the same."""

from hashlib import blake2b

import msgspec

from plait.analysis.cache import FactCache, KeptRendering
from plait.analysis.facts import digest
from plait.compile.compiler import CompiledSql, Rendering
from plait.context.context import Context
from plait.context.names.runtime_config import VOLATILE
from plait.context.session import Session
from plait.manifest.nodes import Node
from plait.parse.caching.cache import fingerprint, settings_key

# The names of the context whose values follow from the settings and the nodes, or which note what they read.
_STEADY = frozenset(
    {"ref", "source", "config", "var", "env_var", "doc", "log", "print", "render", "execute", "target", "env"}
    | {"project_name", "this", "model", "database", "schema", "adapter", "api", "exceptions", "validation"}
    | {"flags", "context", "builtins", "modules"}
)


class Renderings:
    def __init__(self, session: Session, cache: FactCache) -> None:
        self._session = session
        self._cache = cache
        self._unsteady = {VOLATILE, *session.registry.context_names} - _STEADY
        flags = session.flags
        self._settings = digest(settings_key(session, []), repr((flags.allow, flags.empty, flags.sample, flags.local)))
        self._digests: dict[str, str] = {}  # By unique id.
        self._fingerprints: dict[str, str] = {}

    def recall(self, node: Node, this_exists: bool, own_answer: object) -> CompiledSql | None:
        """`own_answer` is what the template is told when it asks for its own table."""
        if self._session.var_copies.have_changed():
            return None
        kept = self._cache.rendering(f"{node.unique_id} {this_exists}")
        if kept is None or kept.inputs != self._inputs(node, kept.reads):
            return None
        rendering = Rendering(kept.sql, [], [own_answer] * kept.own_questions, None, {}, False)
        return CompiledSql(self._session.dialect.accepted(kept.sql), None, [], rendering)

    def keep(self, node: Node, this_exists: bool, context: Context, rendering: Rendering) -> None:
        """For one that gave no warning, and asked the warehouse only whether its own table exists."""
        if self._unsteady.isdisjoint(context.seen) and not self._session.var_copies.have_changed():
            reads = "\n".join(context.seen)
            if inputs := self._inputs(node, reads):
                kept = KeptRendering(inputs, reads, rendering.sql, len(rendering.answers))
                self._cache.keep_rendering(f"{node.unique_id} {this_exists}", kept)

    def _inputs(self, node: Node, reads: str) -> str:
        """Empty if they cannot be told."""
        if self._session.manifest.nodes.get(node.unique_id) is not node:  # A draft, such as the editor makes.
            return ""
        known = self._fingerprints
        try:
            nodes = [self._digest(key) for key in (node.unique_id, *node.depends_on.nodes)]
            found = [known[read] if read in known else self._fingerprint(read) for read in reads.split("\n")]
        except (KeyError, OverflowError, TypeError, UnicodeError):
            return ""
        return digest(self._settings, *nodes, *found)

    def _digest(self, key: str) -> str:
        if key not in self._digests:
            packed = msgspec.msgpack.encode(self._session.manifest.nodes[key])
            self._digests[key] = blake2b(packed, digest_size=8).hexdigest()
        return self._digests[key]

    def _fingerprint(self, read: str) -> str:
        found = fingerprint(read, self._session)
        if read == "source":  # Unlike `ref`, it can name a node that the parse did not see it name.
            found = digest(found, *[self._digest(each.unique_id) for each in self._session.manifest.of_type("source")])
        self._fingerprints[read] = found
        return found

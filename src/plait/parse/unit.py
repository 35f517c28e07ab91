"""What the parsing of one file leaves in the cache."""

from msgspec import Struct

from plait.diagnostics import Diagnostic
from plait.manifest.nodes import DocBlock, IgnoredConfig, MacroDefinition, Node

NEVER_REUSED = 0  # As a unit's stamp.


class PatchSite(Struct, array_like=True, gc=False):
    """An entry of a property file that describes something defined elsewhere."""

    section: str
    name: str
    index: int
    data: bytes  # The entry itself, marshalled, so that its file need not be read again. Empty if it holds a date.
    version: int | None = None  # A position in the entry's `versions`.
    stems: list[str] = []  # For a version, the names that its file may have.


class Unit(Struct, omit_defaults=True, gc=False):
    """All that one file gave. It stays true while the file's stamp and each of its `reads` do."""

    stamp: int
    reads: str = ""  # Joined by NUL: most parses find nothing changed that any file has read, and need not split them.
    nodes: list[Node] = []
    macros: list[MacroDefinition] = []  # From a property file: what it says of macros defined elsewhere.
    docs: list[DocBlock] = []
    sites: list[PatchSite] = []
    warnings: list[Diagnostic] = []
    ignored: list[IgnoredConfig] = []
    structure: bytes = b""  # A digest of what it gave, less the code of a lone node. Empty until it is packed.

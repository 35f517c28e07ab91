"""A unit as bytes, for the cache and for the way back from a worker. Most of a node is defaults, which are left out."""

import sys
import zlib
from hashlib import sha256
from typing import Any, Generic, TypeVar, cast

import msgspec
from msgspec import Struct, structs

from plait.manifest.nodes import NO_CHECKSUM, Node
from plait.parse.configs.keys import DEFAULTS
from plait.parse.properties.blank_column import COLUMN
from plait.parse.unit import Unit

Packed = bytes | memoryview
UnitT = TypeVar("UnitT")
_ABSENT = object()


class _Code(Struct, array_like=True, gc=False):
    """What an edit can change in a node without any effect on other nodes."""

    raw_code: str
    checksum: dict[str, str]
    line: int
    vars: dict[str, str]
    digest: int


class _Envelope(Struct, Generic[UnitT], array_like=True, gc=False):
    stamp: int
    reads: str
    structure: bytes
    paths: tuple[str, str]  # Every node's `file` and `original_file_path`.
    code: _Code | None
    settings: list[bytes]  # A `_Setting` for each node.
    unit: UnitT


# A node's type, package, database, schema, config and unrendered config. A project has few distinct ones.
_Setting = tuple[str, str, str | None, str | None, dict[str, Any], dict[str, Any]]
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(_Envelope[Unit]).decode


class Packer:
    """The nodes that pass through one packer come to share their equal settings."""

    def __init__(self) -> None:
        self._settings: dict[bytes, _Setting] = {}
        self._own_configs: dict[int, dict[str, Any]] = {}  # By the identity of a config among those.

    def pack(self, unit: Unit) -> bytes | None:
        """Also sets the unit's `structure`. None if the format cannot hold some value."""
        nodes = [_stripped(node) for node in unit.nodes]
        paths = (unit.nodes[0].file, unit.nodes[0].original_file_path) if nodes else ("", "")
        code = None
        try:
            if len(nodes) == 1 and unit.nodes[0].resource_type != "function":  # An overload lends out its code.
                [node] = nodes
                digest = unit.nodes[0].code_digest = zlib.crc32(_encode((node.raw_code, node.checksum)))
                code = _Code(node.raw_code, node.checksum, node.line, node.vars, digest)
                node.raw_code, node.checksum, node.line, node.vars = "", {}, 1, {}
            settings = [self._pack_setting(node) for node in unit.nodes]
            rest = msgspec.Raw(_encode(structs.replace(unit, stamp=0, reads="", nodes=nodes)))
            unit.structure = sha256(_encode((paths, settings, rest))).digest()[:8]
            return _encode(_Envelope(unit.stamp, unit.reads, unit.structure, paths, code, settings, rest))
        except (OverflowError, TypeError):
            return None

    def unpack(self, packed: Packed) -> Unit | None:
        """None if a project's value is not of its field's type, which packing does not check."""
        try:
            stamp, reads, structure, paths, code, settings, unit = structs.astuple(_decode(packed))
        except msgspec.ValidationError:
            return None
        unit.stamp, unit.reads, unit.structure = stamp, reads, structure
        for node, setting in zip(unit.nodes, settings):  # noqa: B905
            _settle(node, self._settings.get(setting) or self._unpack_setting(setting))
            node.file, node.original_file_path = paths
            if code:
                node.raw_code, node.checksum, node.line, node.vars, node.code_digest = structs.astuple(code)
            if not node.checksum:
                node.checksum = NO_CHECKSUM
            if node.columns:
                node.columns = {name: _column(name, column) for name, column in node.columns.items()}
        return cast(Unit, unit)

    def _pack_setting(self, node: Node) -> bytes:
        place, config = (node.resource_type, node.package_name, node.database, node.schema), node.config
        if (own := self._own_configs.get(id(config))) is None:
            own = _own(config, DEFAULTS.get(node.resource_type, {}))
        packed = _encode((*place, own, node.unrendered_config))
        _settle(node, self._settings.setdefault(packed, (*place, config, node.unrendered_config)))
        if node.config is config:
            self._own_configs[id(config)] = own
        return packed

    def _unpack_setting(self, packed: bytes) -> _Setting:
        kind, package, database, schema, own, unrendered = msgspec.msgpack.decode(packed)
        self._settings[packed] = (sys.intern(kind), package, database, schema, DEFAULTS.get(kind, {}) | own, unrendered)
        return self._settings[packed]


def _settle(node: Node, setting: _Setting) -> None:
    node.resource_type, node.package_name, node.database, node.schema, node.config, node.unrendered_config = setting


def _stripped(node: Node) -> Node:
    """Without what the envelope holds, and what is a default."""
    bare = structs.replace(node)
    _settle(bare, ("", "", None, None, {}, {}))
    bare.file = bare.original_file_path = ""
    if node.checksum is NO_CHECKSUM:
        bare.checksum = {}
    if node.columns:
        bare.columns = {name: _own_column(name, column) for name, column in node.columns.items()}
    return bare


def _own(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    default = defaults.get
    return {key: value for key, value in values.items() if default(key, _ABSENT) is not value}


def _own_column(name: str, column: dict[str, Any]) -> dict[str, Any]:
    usual = {"description": column["description"]}
    return usual if column == _column(name, usual) else _own(column, COLUMN)


def _column(name: str, own: dict[str, Any]) -> dict[str, Any]:
    column = COLUMN | own
    column["name"] = name
    return column

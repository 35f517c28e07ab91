"""Most edits change a model's SQL and not its place in the graph. The last manifest then needs no relinking."""

from datetime import UTC, datetime
from typing import Any

from msgspec import Struct, structs

from plait.diagnostics import Diagnostic
from plait.manifest.lookup import Lookup
from plait.manifest.nodes import Manifest
from plait.parse.reading import Reading
from plait.parse.unit import Unit


class Basis(Struct):
    """What linking depends on, besides the nodes' code."""

    structure: str
    selectors: dict[str, Any]
    settings_texts: list[str]  # Warnings quote their lines.


class Linked(Struct):
    """The outcome of a parse that succeeded."""

    basis: Basis
    units: dict[str, Unit]
    manifest: Manifest
    lookup: Lookup
    warnings: list[Diagnostic]
    expires: datetime  # The warnings change when a model's deprecation date passes.


def amended(last: Linked, reading: Reading) -> Linked | None:
    """`last`, which has the same basis, with the edited nodes swapped in. None if that would not be enough."""
    if reading.errors or reading.units.keys() != last.units.keys() or last.expires <= datetime.now(UTC):
        return None
    warned_of = {warning.place.path for warning in last.warnings if warning.place}
    swaps = []
    for path, unit in reading.units.items():
        if unit is (old := last.units[path]):
            continue
        # A warning's line may have moved, and so may that of anything in a property file.
        if path in warned_of or not path.endswith(".sql") or len(unit.nodes) != 1:
            return None
        before, after = old.nodes[0], unit.nodes[0]
        if last.manifest.nodes.get(before.unique_id) is not before:  # It is disabled, or linking made a copy.
            return None
        swaps.append((before, after))
    nodes = last.manifest.nodes.copy()
    for before, after in swaps:
        after.depends_on.nodes, after.extras = before.depends_on.nodes, before.extras
        nodes[after.unique_id] = after
        last.lookup.replace(before, after)
    return structs.replace(last, units=reading.units, manifest=structs.replace(last.manifest, nodes=nodes))

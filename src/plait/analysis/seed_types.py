"""The types that a build would give to seeds' columns, where the SQL that reads them overrules the file."""

from contextlib import suppress

from plait.analysis.analyzer import Analyzer
from plait.analysis.facts import Columns
from plait.analysis.seed_uses import SeedUses
from plait.analysis.seeds import seed_columns
from plait.diagnostics import PlaitError
from plait.seeds import open_seed
from plait.seeds.choices import decide


def chosen_columns(analyzer: Analyzer, keys: list[str]) -> dict[str, Columns]:
    """By unique id, for those seeds above these nodes whose types change."""
    session, graph, chosen = analyzer.session, analyzer.graph, {}
    for node in map(graph.nodes.__getitem__, graph.ancestors(keys)):
        if node.resource_type != "seed":
            continue
        with suppress(PlaitError, OSError), open_seed(session.manifest, node) as seed:
            uses = session.once(SeedUses).of(node, seed.choices, analyzer.tables.stored)
            decided = zip(seed.choices, (decide(each).side for each in uses), strict=True)
            if sides := {choice.column.name: side for choice, side in decided if side and side != choice.default}:
                with open_seed(session.manifest, node, sides) as settled:
                    chosen[node.unique_id] = seed_columns(session.dialect, node, settled)
    return chosen

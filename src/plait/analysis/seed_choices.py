"""Settle what a seed's file leaves open, by the SQL that reads it. Other seeds never load this module."""

import json
from collections.abc import Callable
from contextlib import suppress

from msgspec import structs

from plait.analysis.analyzer import Analyzer
from plait.analysis.seed_uses import Describe, SeedUses
from plait.analysis.seeds import seed_columns
from plait.context.context import Context
from plait.diagnostics import Diagnostic, PlaitError, warning
from plait.manifest.nodes import Node
from plait.seeds import Seed, open_seed
from plait.seeds.choices import Choice, Decision, decide
from plait.seeds.columns import Column, Side
from plait.warehouses import steps
from plait.warehouses.engine import WarehouseError
from plait.warehouses.seed_types import sql_type

Stored = Callable[[Context, Choice], Side | None]


def _uses(context: Context) -> SeedUses:
    return context.session.once(SeedUses)


def is_expected(context: Context, label: str) -> bool:
    """Whether the project's SQL knows of a row that looks like a total or a header."""
    return _uses(context).knows_of(steps.node_of(context), label)


def choose_sides(
    context: Context, seed: Seed, stored: Stored = lambda *_: None, describe: Describe | None = None
) -> tuple[dict[str, Side], list[Diagnostic]]:
    """The sides that differ from the file's own reading, and what to say. `stored` gives that of the old table."""
    found = _uses(context).of(
        steps.node_of(context), seed.choices, describe or context["adapter"].get_columns_in_relation
    )
    sides: dict[str, Side] = {}
    notes = []
    for choice, uses in zip(seed.choices, found, strict=True):
        decision, name = decide(uses), choice.column.name
        if choice.rounds:
            if any(choice.needs_double(use, context.session.dialect.types.max_digits) for _, use in uses):
                sides[name] = "typed"
            continue
        if isinstance(choice.typed, Diagnostic) and not (decision.side == "text" and choice.column.doubt):
            # SQL that also reads the text may be setting a stray word apart.
            use = decision.reasons.get("typed") if decision.side or choice.column.doubt else None
            if use and use.is_firm and use.place:
                message = f"{choice.typed.message} {use.place.path} needs {choice.noun}s."
                notes.append(structs.replace(choice.typed, message=message, severity="error"))
            continue
        side = _side(context, choice, decision, stored)
        if side is None or (decision.unread and not decision.side):
            notes.append(_question(context, seed, choice, _doubt(choice, decision), side))
        elif choice.by_dbt == "typed" and (keeper := _keeper(context, choice, side, stored)):
            # Its keys would stop matching. Numbers can stay, as in dbt, unless the SQL must have the text.
            side = "typed" if side == "text" and not any(use.is_firm for use in decision.reasons.values()) else None
            why = f"The old rows of {keeper.file} may follow the type that it has had, so another type needs"
            why += " a full refresh of what reads this seed."
            notes.append(_question(context, seed, choice, why, side))
        if (side := side or choice.by_dbt or "text") != choice.default or choice.column.doubt:
            sides[name] = side
    return sides, notes


def retype_seeds(analyzer: Analyzer, readers: list[str]) -> bool:
    """Give the seeds that these nodes read the types that a build would choose. False if none had a choice."""
    session, had_choice = analyzer.session, False
    for node in map(analyzer.graph.nodes.__getitem__, analyzer.graph.ancestors(readers)):
        if node.resource_type != "seed":
            continue
        with suppress(PlaitError, OSError), open_seed(session.manifest, node) as seed:
            if seed.choices:
                sides, _ = choose_sides(Context(session, node), seed, describe=analyzer.tables.stored)
                with open_seed(session.manifest, node, sides) as chosen:
                    analyzer.retype(node, seed_columns(session.dialect, node, chosen))
                had_choice = True
    return had_choice


def readers_of_lost_text(context: Context) -> list[Diagnostic]:
    """A stop at each file that needs the text of a column which the seed's table holds as dates."""
    node, types = steps.node_of(context), context.session.dialect.types
    describe = context["adapter"].get_columns_in_relation
    table = steps.cached(context, context["this"])
    stored = describe(table) if table else ()
    dated = {column.name.lower() for column in stored if types.shape(column.dtype).family == "instant"}
    stops = []
    if dated:
        # A fault in the file is for `seed` to report.
        with suppress(PlaitError), open_seed(context.session.manifest, node) as seed:
            choices = [each for each in seed.choices if each.by_dbt == "text" and each.column.name.lower() in dated]
            for choice, uses in zip(choices, _uses(context).of(node, choices, describe), strict=True):
                needs = (decide([use]).reasons.get("text") for use in uses)
                message = f"This reads `{choice.column.name}` of the seed {node.name} as text, "
                message += f"such as {choice.cells[0]}, but it was loaded as dates."
                hint = f"Load it again: plait seed --select {node.name}"
                places = [use.place for use in needs if use and use.is_firm]
                stops += [Diagnostic("seed-ambiguous-type", message, place, hint) for place in places]
    return stops


def _side(context: Context, choice: Choice, decision: Decision, stored: Stored) -> Side | None:
    """None if either side may give a wrong value."""

    def before() -> Side | None:
        """A number that has lost its zeros is not worth keeping."""
        side = None if choice.by_dbt == "typed" else stored(context, choice)
        return None if side and context.call("should_full_refresh") else side

    if decision.side:
        use = decision.reasons[decision.side]
        # Keys that are made from the column would change with its type.
        is_kept = not use.is_firm and use.action == "printed" and before() == "typed"
        return "typed" if is_kept else decision.side
    if decision.reasons:
        return None
    if decision.unread:
        return "text" if choice.by_dbt == "text" else None  # Text is what dbt gives that code, and it loses nothing.
    return before() or choice.default  # Snapshots and increments hold what the table has held.


def _keeper(context: Context, choice: Choice, side: Side, stored: Stored) -> Node | None:
    """A table whose rows were made from the other side, and outlive this run. Codes that meet stay numbers together."""
    uses, seed = _uses(context), steps.node_of(context)
    columns = uses.met(seed, choice) if side == "text" else [(seed, choice)]
    keepers = [node for column in columns for node in uses.keepers(*column)]
    if not keepers:
        return None
    before = stored(context, choice)
    for node, other in columns[1:]:
        with suppress(WarehouseError):  # Another thread may be giving it a new type, so it does not keep the old one.
            before = before or (stored(context.for_node(node), other) if other.by_dbt == "typed" else None)
    if before in (None, side):
        return None
    for node in keepers:
        own = context.for_node(node)
        may_refresh = node.materialized == "incremental" and node.unique_id in context.session.selected
        table = steps.cached(context, own["this"])
        if table is not None and table.is_table and not (may_refresh and own.call("should_full_refresh")):
            return node
    return None


def _doubt(choice: Choice, decision: Decision) -> str:
    readers = {side: use.place.path for side, use in decision.reasons.items() if use.place}
    if len(readers) > 1:
        return f"{readers['text']} reads it as text, and {readers['typed']} as a {choice.noun}."
    if decision.unread and decision.unread.place:
        return f"Plait cannot tell what {decision.unread.place.path} does with it."
    return "No SQL of the project shows which."


def _question(context: Context, seed: Seed, choice: Choice, why: str, side: Side | None) -> Diagnostic:
    """A stop, if no side is taken."""
    assert isinstance(choice.typed, Column)
    dialect, name = context.session.dialect, choice.column.name
    cell, value = max(zip(choice.cells, choice.readings[0], strict=True), key=lambda pair: pair[0] != pair[1])
    message = f"`{cell}` in column `{name}` can be text, or the {choice.noun} {value}. {why}"
    types = (dialect.value_types.get("text", "text"), sql_type(choice.typed, dialect))
    lines = (f"  column_types: {{{_in_yaml(name)}: {_in_yaml(kind)}}}" for kind in types)
    hint = "Give this seed's config one of these:\n" + "\n".join(lines)
    place = seed.place_of(choice.column, cell)
    if side is None:
        return Diagnostic("seed-ambiguous-type", message, place, hint)
    loaded = "text" if side == "text" else f"{choice.noun}s"
    return warning("seed-ambiguous-type", f"{message} It is loaded as {loaded}, as dbt does.", place, hint)


def _in_yaml(text: str) -> str:
    return text if text.isidentifier() else json.dumps(text, ensure_ascii=False)

"""Where a column comes from, and where it goes."""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct

from plait.analysis.analyzer import BUILT_FROM_SQL, Analyzer
from plait.analysis.facts import Origin
from plait.analysis.suggestions import suggestion
from plait.diagnostics import did_you_mean, error
from plait.graph.methods import label_of
from plait.manifest.nodes import REFERABLE, Node

WHOLE = ""  # In place of a column: the relation itself.
_TRACED = frozenset({*REFERABLE, "source", "exposure"})


class Step(Struct):
    """A column or a whole node, in a trace."""

    label: str  # Such as `orders.gross`.
    table: str  # A unique id or, outside the project, a name as the SQL wrote it.
    column: str | None
    next: list[int] = []  # The positions in `Trace.steps` of its origins or, downstream, of its users.
    unchecked: str = ""  # Why there may be more of those.


class Trace(Struct):
    """A graph as a list, whose first step is the subject."""

    downstream: bool
    steps: list[Step]


def columns_of(analyzer: Analyzer, key: str) -> dict[str, list[Origin]]:
    """A model's known columns, each with the columns of other relations that its value is computed from."""
    found: dict[str, dict[Origin, None]] = {}
    spellings: dict[str, str] = {}
    for facts in analyzer.facts(key):
        for output in facts.outputs:
            if output.name:
                origins = found.setdefault(spellings.setdefault(output.name.lower(), output.name), {})
                origins.update(dict.fromkeys(origin for origin in output.origins if origin[0] != key))
    return {name: list(origins) for name, origins in found.items()}


def column_lineage(analyzer: Analyzer, keys: Collection[str]) -> dict[str, dict[str, list[Origin]]]:
    """For these nodes and their ancestors. What `*` hands on from an unknown table is listed if some model uses it."""
    analyzer.analyze(keys)
    lineage = {key: columns_of(analyzer, key) for key in analyzer.graph.order if key in analyzer.queries}
    for key in reversed(lineage):
        used = [origin for origins in lineage[key].values() for origin in origins]
        for table, name in used + [origin for facts in analyzer.facts(key) for origin in facts.indirect]:
            if table in lineage and name not in lineage[table] and (passed := _passed(analyzer, table, name)):
                lineage[table][name] = passed
    return lineage


def _passed(analyzer: Analyzer, key: str, name: str) -> list[Origin]:
    return list(
        {(table, name): None for facts in analyzer.facts(key) if facts.gap for table in facts.passes if table != key}
    )


def trace(analyzer: Analyzer, subject: str, *, downstream: bool, depth: int | None) -> Trace:
    graph = analyzer.graph
    node, column = _subject(analyzer, subject)
    edges = graph.children if downstream else graph.parents
    if column == WHOLE:

        def neighbours(at: Origin) -> Iterable[Origin]:
            return [(key, WHOLE) for key in edges[at[0]] if graph.nodes[key].resource_type in _TRACED]

        return Trace(downstream, _walk(analyzer, (node.unique_id, WHOLE), neighbours, depth, lambda at: ""))
    links: dict[Origin, list[Origin]] = {}
    wanted = {node.unique_id, *(graph.descendants([node.unique_id]) if downstream else ())}
    for key, columns in column_lineage(analyzer, wanted).items():
        for name, origins in columns.items():
            for origin in origins:
                start, end = (origin, (key, name)) if downstream else ((key, name), origin)
                links.setdefault((start[0], start[1].lower()), []).append(end)

    def is_listed(at: Origin) -> bool:
        return at[1].lower() in map(str.lower, columns_of(analyzer, at[0]))

    def linked(at: Origin) -> Iterable[Origin]:
        return links.get((at[0], at[1].lower())) or ([] if downstream or is_listed(at) else _passed(analyzer, *at))

    def uncertain(at: Origin) -> str:
        if downstream:
            unread = [key for key in edges.get(at[0], ()) if any(each.gap for each in analyzer.facts(key))]
            return f"{', '.join(label_of(graph.nodes[key]) for key in unread)} may use it too" if unread else ""
        return "" if is_listed(at) or linked(at) else next((each.gap for each in analyzer.facts(at[0]) if each.gap), "")

    return Trace(
        downstream, _walk(analyzer, (node.unique_id, _column(analyzer, node, column)), linked, depth, uncertain)
    )


def _walk(
    analyzer: Analyzer,
    start: Origin,
    neighbours: Callable[[Origin], Iterable[Origin]],
    depth: int | None,
    uncertain: Callable[[Origin], str],
) -> list[Step]:
    positions, queue, steps = {start: 0}, [(start, 0)], []
    for at, distance in queue:
        node = analyzer.graph.nodes.get(at[0])
        label = ".".join(filter(None, (label_of(node) if node else at[0], at[1])))
        steps.append(step := Step(label, at[0], at[1] or None, unchecked=uncertain(at)))
        for neighbour in sorted(set(neighbours(at))) if depth is None or distance < depth else ():
            if neighbour not in positions:
                positions[neighbour] = len(positions)
                queue.append((neighbour, distance + 1))
            step.next.append(positions[neighbour])
    return steps


def _subject(analyzer: Analyzer, subject: str) -> tuple[Node, str]:
    """The longest start of the subject that names a node. The rest is a column."""
    named: dict[str, Node] = {}
    traced = [node for node in analyzer.graph.nodes.values() if node.resource_type in _TRACED]
    root = analyzer.session.manifest.project_name
    for node in sorted(traced, key=lambda node: (node.resource_type in REFERABLE, node.package_name == root)):
        named |= dict.fromkeys((node.unique_id, f"{node.package_name}.{label_of(node)}", label_of(node)), node)
        if node.resource_type == "source" or str(node.version) == str(node.latest_version):
            named[node.name] = node
    parts = subject.removeprefix("source:").split(".")
    for length in range(len(parts), 0, -1):
        start = ".".join(parts[:length])
        if found := named.get(start) or next((named[name] for name in named if name.lower() == start.lower()), None):
            return found, ".".join(parts[length:])
    labels = [label_of(node) for node in traced]
    hint = did_you_mean(parts[0], labels) or did_you_mean(".".join(parts[:2]), labels)
    raise error("unknown-node", f"`{subject}` names no model, seed, snapshot or source.", hint=hint)


def _column(analyzer: Analyzer, node: Node, wanted: str) -> str:
    table = analyzer.table(node.unique_id) if node.resource_type in (*BUILT_FROM_SQL, "seed", "source") else None
    if table and (table.find(wanted) or table.gap):
        return table.find(wanted) or wanted
    hint = suggestion(wanted, table.names if table else ())
    raise error("unknown-column", f"There is no column `{wanted}` in {label_of(node)}.", hint=hint)

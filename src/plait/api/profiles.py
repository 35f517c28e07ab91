"""Profiles of nodes' data: `get_profile`'s measures, with a histogram and the top values of each column."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
from msgspec import Struct

from plait.api.histograms import Bin, bin_edges, bin_of, bins, is_finite
from plait.api.invocation import Invocation
from plait.context.context import Context
from plait.context.queries.ctes import cte, with_ctes
from plait.context.toolkit.arguments import piece
from plait.context.toolkit.columns import columns_of, not_built
from plait.context.toolkit.profile import Profiled, profiled
from plait.diagnostics import Diagnostic, error
from plait.graph.methods import label_of
from plait.manifest.nodes import REFERABLE, Node
from plait.run.results import NodeResult
from plait.run.scheduler import run_interruptibly
from plait.run.task import Task

PROFILED_TYPES = REFERABLE | {"source"}
TOP_VALUES = 5
LONGEST_VALUE = 80
COUNTS_PER_QUERY = 20  # Each takes its own memory in the warehouse.


class Frequency(Struct):
    value: str
    count: int


class ColumnProfile(Struct, kw_only=True):
    name: str
    data_type: str
    not_null_proportion: float | None
    distinct_proportion: float | None
    distinct_count: int | None
    is_unique: bool | None
    min: str | None
    max: str | None
    avg: float | None
    median: float | None
    std_dev_population: float | None
    std_dev_sample: float | None
    histogram: list[Bin] = []
    not_finite: int = 0  # How many values the histogram leaves out, such as NaN and infinity.
    top_values: list[Frequency] = []  # Empty when no value repeats.


class Profile(Struct):
    unique_id: str
    name: str
    relation: str
    row_count: int
    columns: list[ColumnProfile]


class Profiles(Struct):
    profiles: list[Profile]
    problems: list[Diagnostic]  # Of the nodes that could not be read.


def profile_selected(invocation: Invocation) -> Profiles:
    """Here a source may be named without `source:`."""
    graph = invocation.graph
    taken = {node.name for node in graph.nodes.values() if node.resource_type in REFERABLE}
    sources = {}
    for node in invocation.manifest.of_type("source"):
        sources[label_of(node)] = f"source:{label_of(node)}"
        sources[node.name] = f"source:*.{node.name}"
    terms = [word if word in taken else sources.get(word, word) for word in invocation.flags.select]
    selected = invocation.matching(terms, PROFILED_TYPES)
    if not selected:
        raise error("nothing-to-do", "No model, seed, snapshot or source is selected.", hint="`plait ls` lists them.")
    return profile_nodes(invocation, [graph.nodes[key] for key in graph.order if key in selected])


def profile_nodes(invocation: Invocation, nodes: Sequence[Node]) -> Profiles:
    session, compiler = invocation.session, invocation.compiler

    def measure(task: Task) -> NodeResult:
        return task.result(value=_profile(invocation, task.node))

    def measure_all() -> list[NodeResult]:
        with ThreadPoolExecutor(session.project.threads) as pool:
            return list(pool.map(lambda node: Task(session, compiler, node).attempt(measure), nodes))

    results = run_interruptibly(measure_all, session.access.cancel)
    problems = [problem for result in results for problem in result.diagnostics]
    return Profiles([result.value for result in results if not result.failed], invocation.scrub(problems))


def _profile(invocation: Invocation, node: Node) -> Profile:
    session = invocation.session
    context = Context(session, node)
    relation = session.source_relation(node) if node.resource_type == "source" else session.relation_of(node)
    columns = [profiled(context, at, column) for at, column in enumerate(columns_of(context, relation), 1)]
    if not columns:
        raise not_built(relation)
    ctes = [cte(relation.render(), session.ephemeral_query(relation) or "", session.dialect)] if relation.is_cte else []

    def fetch(sql: str) -> list[dict[str, Any]]:
        result = session.access.execute(context, with_ctes(sql, ctes, session.dialect), fetch=True)
        return [
            {name.lower(): value for (name, _), value in zip(result.columns, row, strict=True)} for row in result.rows
        ]

    rows = fetch(piece(context, "get_profile", relation))
    found = [
        msgspec.convert(row | {"name": column.name}, ColumnProfile, strict=False)
        for column, row in zip(columns, rows, strict=True)
    ]
    row_count = int(rows[0]["row_count"])
    edges, queries = {}, []
    for column, each in zip(columns, found, strict=True):
        limits, finite = bin_edges(column, each.min, each.max), ""
        if not limits and each.min is not None:
            finite = is_finite(session.dialect, column)
            [rest] = fetch(piece(context, "get_profile", relation, (), [column.name], (), finite))
            limits = bin_edges(column, rest["min"], rest["max"])
            each.not_finite = round((each.not_null_proportion or 0) * row_count) - int(rest["row_count"])
        edges[column.position] = limits
        if limits:
            number = bin_of(session.dialect, column, limits)
            number = f"case when {finite} then {number} else -1 end" if finite else number
            queries.append(_count_by(context, column, "bin", number))
        if column.key and (each.distinct_proportion or 0) < (each.not_null_proportion or 0):
            queries.append(_count_by(context, column, "top", column.key, f"\n  order by 4 desc, 3 limit {TOP_VALUES}"))
    counts: dict[tuple[int, str], dict[str, int]] = {}
    for start in range(0, len(queries), COUNTS_PER_QUERY):
        batch = queries[start : start + COUNTS_PER_QUERY]
        read = ", ".join(dict.fromkeys(column.quoted for column, _ in batch))
        counting = "\nunion all\n".join(sql for _, sql in batch)
        for row in fetch(f"with plait_rows as (select {read} from {relation})\n{counting}"):
            counts.setdefault((row["place"], row["kind"]), {})[row["item"]] = int(row["times"])
    for column, each in zip(columns, found, strict=True):
        each.histogram = bins(edges[column.position], counts.get((column.position, "bin"), {}))
        top = sorted(counts.get((column.position, "top"), {}).items(), key=lambda pair: (-pair[1], pair[0]))
        each.top_values = [Frequency(shortened(invocation.scrub(value), LONGEST_VALUE), count) for value, count in top]
    return Profile(node.unique_id, label_of(node), relation.render(), row_count, found)


def _count_by(context: Context, column: Profiled, kind: str, value: str, ending: str = "") -> tuple[Profiled, str]:
    counted = f"select {value} as item, count(*) as times from plait_rows where {column.quoted} is not null group by 1"
    text = context.session.dialect.types.text
    listed = f"{column.position} as place, '{kind}' as kind, cast(item as {text}) as item, times"
    return column, f"(select {listed}\n  from ({counted}) as plait_counts{ending})"


def spelled(value: str) -> str:
    """In quotes and with escapes, if it is empty or holds spaces or characters that the eye would miss."""
    is_plain = value.isprintable() and value == " ".join(value.split()) and not value.startswith(("'", '"'))
    return value if value and is_plain else repr(value)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"

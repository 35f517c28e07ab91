"""The last run: what each thread did when, and the chain of nodes that no number of threads would have shortened."""

from collections import Counter
from collections.abc import Mapping, Sequence

from plait.api.last_runs import FRESHNESS, Run
from plait.graph.dag import Graph
from plait.graph.methods import label_of
from plait.manifest.nodes import TESTS
from plait.site.records import Record
from plait.site.results import tested_by


def timeline(runs: Sequence[Run], graph: Graph, numbers: Mapping[str, int]) -> Record | None:
    run = next((run for run in reversed(runs) if run.command != FRESHNESS), None)
    if run is None:
        return None
    spans = {}
    for each in run.results:
        moments = [at.timestamp() for span in each.timing for at in (span.started_at, span.completed_at) if at]
        if moments:
            spans[each.unique_id] = (min(moments), max(moments))
    origin = min((start for start, _ in spans.values()), default=0)
    timed = [each for each in run.results if each.unique_id in spans]
    positions = {each.unique_id: at for at, each in enumerate(timed)}
    seconds = {key: end - start for key, (start, end) in spans.items()}
    steps = []
    for each in timed:
        key = each.unique_id
        node = graph.nodes.get(key)
        pages = [key, *(tested_by(node, graph) if node and node.resource_type in TESTS else ())]
        steps.append(
            {
                "name": label_of(node) if node else key,
                "type": key.partition(".")[0],
                "node": next((numbers[page] for page in pages if page in numbers), None),
                "thread": each.thread_id,
                "start": round(spans[key][0] - origin, 4),
                "seconds": round(seconds[key], 4),
                "status": each.status,
            }
        )
    statuses = Counter(each.status for each in run.results)
    summary = {
        "command": run.command,
        "at": run.at.isoformat(),
        "seconds": run.elapsed_time,
        "statuses": statuses,
    }
    return {"summary": summary, "steps": steps, "critical": [positions[key] for key in _critical_path(graph, seconds)]}


def _critical_path(graph: Graph, seconds: Mapping[str, float]) -> list[str]:
    """The chain of dependencies with the longest total time. It passes through nodes that did not run."""
    totals: dict[str, float] = {}
    before: dict[str, str | None] = {}
    for key in graph.order:
        slowest = before[key] = max(graph.parents[key], key=totals.__getitem__, default=None)
        totals[key] = seconds.get(key, 0) + (totals[slowest] if slowest else 0)
    path = []
    last = max(totals, key=totals.__getitem__, default=None)
    while last:
        path.append(last)
        last = before[last]
    return [key for key in reversed(path) if key in seconds]

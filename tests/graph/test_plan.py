"""Properties of selection and scheduling on random graphs, against definitions written the slow and obvious way."""

import random

import pytest

from plait.graph.dag import Graph
from plait.graph.plan import Plan
from plait.graph.selection import select
from plait.manifest.nodes import DependsOn, Manifest, Node
from plait.project.flags import Flags
from plait.run.scheduler import Scheduler


def graph_of(parents):
    nodes = {
        key: Node(
            unique_id=key,
            resource_type="test" if key.startswith("t") else "model",
            package_name="p",
            name=key,
            fqn=["p", key],
            path="",
            original_file_path="",
            depends_on=DependsOn(nodes=found),
        )
        for key, found in parents.items()
    }
    return Graph(Manifest(project_name="p", adapter_type="duckdb", nodes=nodes))


def random_graph(generator):
    parents = {}
    for number in range(25):
        parents[f"m{number}"] = generator.sample(list(parents), min(number, generator.randint(0, 3)))
    models = list(parents)
    return parents | {f"t{number}": generator.sample(models, generator.choice([1, 1, 2, 3])) for number in range(20)}


def above(parents, key, depth=99):
    found = set(parents[key]) if depth else set()
    return found.union(*(above(parents, parent, depth - 1) for parent in found))


def schedule(graph, selected, failing=(), threads=3, seconds=None, by_depth=True):
    ran, skipped = [], set()

    def work(key, cause, followers):
        if cause:
            skipped.add(key)
        else:
            ran.append(key)
        return key in failing

    groups = {key: key[-1] for key in selected if key.startswith("t")}
    scheduler = Scheduler(Plan(graph, selected, gated=True, seconds=seconds, by_depth=by_depth), work, groups)
    scheduler.start(threads)
    assert scheduler.wait(30)
    return ran, skipped


@pytest.mark.parametrize("seed", range(40))
def test_a_node_waits_for_exactly_the_tests_of_its_ancestors(seed):
    generator = random.Random(seed)
    parents = random_graph(generator)
    selected = {key for key in parents if generator.random() < 0.8}
    failing = set(generator.sample(sorted(selected), 3))
    waits = {key: set(found) for key, found in parents.items()}
    for model in (key for key in parents if key.startswith("m")):
        ancestors = above(parents, model)
        waits[model] |= {test for test in selected if test.startswith("t") and ancestors.issuperset(parents[test])}
    for _ in range(len(waits).bit_length()):
        waits = {key: found.union(*(waits[other] for other in found)) for key, found in waits.items()}

    ran, skipped = schedule(graph_of(parents), selected, failing)

    assert skipped == {key for key in selected if waits[key] & failing}
    assert sorted(ran) == sorted(selected - skipped)
    for position, key in enumerate(ran):
        assert waits[key] & selected <= set(ran[:position])


@pytest.mark.parametrize("seed", range(40))
def test_operators_agree_with_their_definitions(seed):
    generator = random.Random(seed)
    parents = random_graph(generator)
    graph = graph_of(parents)
    start, up, down = f"m{generator.randrange(25)}", generator.randint(1, 3), generator.randint(1, 3)

    def selection(text, mode="empty"):
        return select(graph, Flags(select=(text,), indirect_selection=mode), {"model", "test"}, ".", None, print)

    near = {start} | above(parents, start, up) | {key for key in parents if start in above(parents, key, down)}
    below = {start} | {key for key in parents if start in above(parents, key)}
    tests = [key for key in parents if key.startswith("t")]
    assert selection(f"{up}+{start}+{down}") == near
    assert selection(f"@{start}") == below.union(*(above(parents, key) for key in below))
    assert selection(f"{up}+{start}+{down}", "eager") == near | {key for key in tests if near & set(parents[key])}
    assert selection(f"{up}+{start}+{down}", "cautious") == near | {key for key in tests if near >= set(parents[key])}


@pytest.mark.parametrize("by_depth", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_the_ready_node_with_the_longest_path_after_it_goes_first(seed, by_depth):
    generator = random.Random(seed)
    parents = {key: found for key, found in random_graph(generator).items() if key.startswith("m")}
    seconds = {key: generator.randint(1, 1000) for key in parents}

    def remaining(key):
        return seconds[key] + max((remaining(child) for child in parents if key in parents[child]), default=0)

    def rank(key):
        return by_depth and depth(key), -remaining(key)

    def depth(key):
        return 1 + max(map(depth, parents[key]), default=0)

    ran, _ = schedule(graph_of(parents), set(parents), threads=1, seconds=seconds, by_depth=by_depth)
    for position, key in enumerate(ran):
        ready = [other for other in ran[position:] if set(parents[other]) <= set(ran[:position])]
        assert rank(key) == min(map(rank, ready))


def test_a_long_chain_needs_no_recursion_and_few_edges():
    length = 10_000
    parents = {f"m{number}": [f"m{number - 1}"] if number else [] for number in range(length)}
    parents |= {f"t{number}": [f"m{number}", f"m{number // 2}"] for number in range(length)}
    graph = graph_of(parents)
    assert sum(map(len, Plan(graph, parents, gated=True).parents.values())) < 5 * length
    assert schedule(graph, {"m0", f"m{length - 1}"}, failing={"m0"}) == (["m0"], {f"m{length - 1}"})


def test_a_fault_in_a_listener_reaches_the_caller():
    scheduler = Scheduler(Plan(graph_of({"m0": []}), {"m0"}, gated=False), lambda *step: 1 / 0)
    scheduler.start(2)
    with pytest.raises(ZeroDivisionError):
        scheduler.wait(30)


def test_what_reads_a_seed_as_a_source_waits_for_it(project):
    project.write(
        {
            "seeds/Raw_Orders.csv": "id\n1\n",
            "models/raw.yml": "sources: [{name: raw, schema: main, tables: [{name: orders, identifier: raw_orders}]}]",
            "models/orders.sql": "{{ config(materialized='table') }} from {{ source('raw', 'orders') }}",
        }
    )
    project.run("build --threads 4")
    assert project.sql("from orders") == [(1,)]
    project.write({"seeds/raw.yml": "seeds: [{name: Raw_Orders, config: {pre_hook: select nope}}]"})
    project.fail("build --threads 4")
    assert project.statuses() == {"Raw_Orders": "error", "orders": "skipped"}

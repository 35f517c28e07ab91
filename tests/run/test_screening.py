"""A model's built-in tests share one query, and each ends as it would alone."""

import random

import pytest

from plait import Project, Statement

TABLE = "{{ config(materialized='table') }} "
VALUES = {"accepted_values": {"arguments": {"values": [1, 2, 3]}}}
KNOWN = {"relationships": {"arguments": {"to": "ref('parent')", "field": "id"}}}
CONFIGS = [
    *[{}] * 6,
    *({"severity": "warn"}, {"error_if": ">1"}, {"warn_if": "= 0"}, {"limit": 1}, {"store_failures": True}),
    *({"where": "a > 1"}, {"where": "a > 1"}, {"fail_calc": "count(*) + 1"}),
]


def run(project, command="test", select=(), **options):
    events = []
    results = getattr(Project(project.path, listener=events.append), command)(select, **options)
    queries = [each.sql for each in events if isinstance(each, Statement) and " as suspects_0" in each.sql]
    own = [each.sql for each in events if isinstance(each, Statement) and "should_warn" in each.sql]
    return {each.node.name: (each.status, each.failures, each.message) for each in results}, queries, own


@pytest.fixture
def tested(postgres_project):
    columns = [{"name": "a", "data_tests": ["unique", "not_null", VALUES, KNOWN]}]
    postgres_project.write({
        "models/parent.sql": TABLE + "select 1 as id union all select 2 union all select 2",
        "models/child.sql": TABLE + "select unnest({{ var('rows', 'array[1, 2]') }}) as a -- {{ ref('parent') }}\n",
        "models/after.sql": "select * from {{ ref('child') }}",
        "models/m.yml": repr({"models": [{"name": "child", "columns": columns}]}),
    })  # fmt: skip
    return postgres_project


def test_passing_tests_take_one_query_and_keep_their_artifacts(tested):
    results, shared, own = run(tested, "build")
    assert (len(shared), own) == (1, [])
    assert results["unique_child_a"] == ("pass", 0, None)
    for folder in ("compiled", "run"):
        assert "having count(*) > 1" in tested.read(f"target/{folder}/shop/models/m.yml/unique_child_a.sql")


def test_a_failing_test_gates_and_is_left_out_the_next_time(tested):
    for screened in (4, 3):
        results, shared, own = run(tested, "build", vars={"rows": "array[1, 1, 1]"})
        assert (results["unique_child_a"][:2], results["after"][0]) == (("fail", 1), "skipped")
        assert (shared[0].count(" as suspects_"), len(own)) == (screened, 1)


def test_a_fault_belongs_to_its_own_test(tested):
    columns = [{"name": name, "data_tests": ["not_null"]} for name in ("a", "missing")]
    tested.write({"models/m.yml": repr({"models": [{"name": "child", "columns": columns}]})})
    results = run(tested, "build")[0]
    assert (results["not_null_child_a"][0], results["not_null_child_missing"][0]) == ("pass", "error")


def test_an_overridden_test_runs_its_own_sql(tested):
    tested.write({"macros/m.sql": "{% macro postgres__test_unique(model, column_name) %}select 1{% endmacro %}"})
    results, shared, own = run(tested, "build")
    assert (results["unique_child_a"][0], len(shared), len(own)) == ("fail", 1, 1)


def test_reused_tests_are_not_screened(tested):
    assert len(run(tested, "build", reuse=True)[1]) == 1
    assert run(tested, "build", reuse=True)[1:] == ([], [])
    results, shared, _ = run(tested, "build", reuse=True, vars={"rows": "array[3]"})
    assert len(shared) == 1
    assert {name[:6] for name, (status, *_) in results.items() if status == "fail"} == {"relati"}


@pytest.mark.parametrize("seed", range(3))
def test_random_tests_end_as_they_do_alone(any_project, seed, monkeypatch):
    rng, models = random.Random(seed), []
    any_project.write({"models/parent.sql": "select unnest(array[1, 2, 2, 3, null]) as id"})
    for name in ("m1", "m2", "m3"):
        values = [[rng.choice(["1", "2", "3", "4", "null"]) for _ in "ab"] for _ in range(rng.randint(1, 3))]
        rows = " union all ".join(f"select {a}::int as a, {b}::int as b" for a, b in values)
        any_project.write({f"models/{name}.sql": rows})
        columns = [{"name": column, "data_tests": []} for column in ("a", "b", "a + b")]
        for column in columns:
            for test in ({"unique": {}}, {"not_null": {}}, VALUES, KNOWN):
                column["data_tests"] += [{kind: each | {"config": rng.choice(CONFIGS)} for kind, each in test.items()}]
        models.append({"name": name, "columns": columns})
    any_project.write({"models/m.yml": repr({"models": models})})
    run(any_project, "run")
    together, shared, _ = run(any_project)
    monkeypatch.setattr("plait.run.execution.groups", lambda session, nodes: {})
    assert shared
    assert together == run(any_project)[0]


def test_duckdb_finds_a_repeated_key_of_any_type(project):
    keys = {
        "dense": ("range(-200, 200)", 0),
        "none": ("[]::int[]", 0),
        "nulls": ("[null, null, 0]", 0),
        "repeated": ("[-1, 63, 127, -1, 64, 64, null]", 2),
        "huge": ("[1::hugeint << 100, 0, 1::hugeint << 100]", 1),
        "text": ("['a', 'b']", 0),
        "fraction": ("[1.1, 1.2, 1.2]", 1),
    }
    columns = [{"name": "a", "data_tests": ["unique"]}, {"name": "b", "data_tests": ["not_null"]}]
    project.write({f"models/{name}.sql": f"select unnest({rows}) as a, 1 as b" for name, (rows, _) in keys.items()})
    project.write({"models/m.yml": repr({"models": [{"name": name, "columns": columns} for name in keys]})})
    results, _, own = run(project, "build")
    assert {name: results[f"unique_{name}_a"][1] for name in keys} == {name: each[1] for name, each in keys.items()}
    assert len(own) == 3


@pytest.mark.parametrize("broken", [{"relationships": {"arguments": {"field": "id"}}}, "accepted_values"])
def test_a_missing_argument_is_the_fault_of_its_own_test(tested, broken, monkeypatch):
    columns = [{"name": "a", "data_tests": ["unique", "not_null", broken]}]
    tested.write({"models/m.yml": repr({"models": [{"name": "child", "columns": columns}]})})
    together = run(tested, "build")[0]
    monkeypatch.setattr("plait.run.execution.groups", lambda session, nodes: {})
    assert together == run(tested, "build")[0]

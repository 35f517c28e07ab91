"""Slim CI: comparing with an earlier state, deferring to it, and cloning from it."""

import json
from pathlib import Path

import pytest
from zoo import copy_zoo, edit

import plait
from plait.graph.methods import label_of

PROPERTIES = "models/properties.yml"
REVENUE = {"revenue.v1", "revenue.v2", "revenue.v3"}


@pytest.fixture
def zoo(tmp_path):
    project = copy_zoo(tmp_path, state="prod")
    project.parse(target="prod", target_path="prod")
    return project


def selected(project, select="state:modified", **options):
    return {label_of(node) for node in project.select(select, indirect_selection="empty", **options)}


def test_another_target_is_no_change(zoo):
    assert selected(zoo) == set()
    assert selected(zoo, "state:unmodified") == selected(zoo, "state:old") == selected(zoo, ())


@pytest.mark.parametrize(
    ("file", "old", "new", "aspect", "expected"),
    [
        ("models/marts/customers.sql", "select id", "select  id", "body", {"customers"}),
        ("seeds/raw_orders.csv", "20", "21", "body", {"raw_orders"}),
        ("macros/tax.sql", "/ 100", "/ 100.0", "macros", {"orders"}),
        ("dbt_project.yml", "rate: 19", "rate: 21", "vars", {"orders"}),
        ("dbt_project.yml", "+tags: [nightly]", "+tags: [nightly], +meta: {a: 1}", "configs", REVENUE),
        ("dbt_project.yml", "+tags: [nightly]", "+tags: [nightly], +schema: money", "relation", REVENUE),
        ("dbt_project.yml", "[staging]", "[raw]", "configs", set()),
        (PROPERTIES, "One row for each", "A row per", "persisted_descriptions", set()),
        (PROPERTIES, "[{name: total,", "[{name: more, data_type: text}, {name: total,", "contract", REVENUE),
    ],
)
def test_each_aspect_of_a_change(zoo, file, old, new, aspect, expected):
    edit(zoo, file, old, new)
    assert selected(zoo) == selected(zoo, f"state:modified.{aspect}") == expected
    assert selected(zoo, "state:modified.body") == (expected if aspect == "body" else set())


@pytest.mark.parametrize(
    ("code", "old", "new", "options"),
    [
        ("{{ var('days', 3) }}", "", "", {"vars": {"days": 4}}),
        ("{{ window() }}", "", "", {"vars": {"days": 4}}),
        ("{{ window() }}", "1 +", "2 +", {}),
    ],
)
def test_what_only_an_incremental_run_reaches_counts(zoo, code, old, new, options):
    Path(zoo.path, "macros/window.sql").write_text("{% macro window() %}1 + {{ var('days', 3) }}{% endmacro %}")
    Path(zoo.path, "models/late.sql").write_text("select 1 {% if is_incremental() %} + " + code + "{% endif %}")
    Path(zoo.path, "models/unrelated.sql").write_text("select window() {# window() var('days') #}")
    zoo.parse(target_path="prod")
    edit(zoo, "macros/window.sql", old, new)
    assert selected(zoo, **options) == {"late"}


def test_properties_and_new_nodes(zoo):
    edit(zoo, PROPERTIES, "type: dashboard", "type: notebook")
    edit(zoo, PROPERTIES, "count: 7", "count: 8")
    Path(zoo.path, "models/fresh.sql").write_text("select 1 as n")
    assert selected(zoo) >= {"board", "crm.people", "fresh"}
    assert selected(zoo, "state:new") == {"fresh"}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("data_type: integer", "data_type: text", "`total` changed from integer to text"),
        ("{enforced: true}", "{enforced: false}", "it is no longer enforced"),
        ("{name: total,", "{name: sum,", "the column `total` was removed"),
        (", constraints: [{type: not_null}]", "", "the not_null constraint on `total` was removed"),
        ("{enforced: true}", "{enforced: true}, materialized: view", "a view cannot keep its constraints"),
        ("{v: 3}", "{v: 3, config: {enabled: false}}", "it was deleted, renamed or disabled"),
    ],
)
def test_a_breaking_change_to_a_versioned_contract_is_refused(zoo, old, new, said):
    edit(zoo, PROPERTIES, old, new)
    with pytest.raises(plait.PlaitError, match=said):
        selected(zoo)


def test_a_damaged_state_is_named(zoo):
    path = Path(zoo.path, "prod/manifest.json")
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(plait.PlaitError, match=r"not a whole manifest(.|\n)*prod/manifest.json"):
        selected(zoo)


def test_slim_build_reads_what_it_does_not_build_from_the_state(zoo):
    zoo.call("create_sources")
    assert zoo.build(target="prod", target_path="prod").success
    edit(zoo, "dbt_project.yml", "rate: 19", "rate: 50")

    results = zoo.build("state:modified+", defer=True)

    assert results.success, results.failures
    assert '"prod"."stg_orders"' in results["orders"].compiled_code
    assert zoo.query("select sum(gross) from dev.orders").rows == [(45,)]
    zoo.seed()
    assert '"dev"."raw_orders"' in zoo.render("{{ ref('raw_orders') }}", defer=True)
    assert '"prod"."raw_orders"' in zoo.compile("stg_orders", defer=True, favor_state=True)["stg_orders"].compiled_code


def test_a_retry_reads_what_its_first_attempt_built_even_when_the_state_is_favoured(zoo):
    zoo.call("create_sources")
    zoo.build(target="prod", target_path="prod")
    edit(zoo, "models/marts/customers.sql", "select id", "select nope")
    assert not zoo.run("stg_customers customers", defer=True, favor_state=True).success
    edit(zoo, "models/marts/customers.sql", "nope", "id")
    retried = plait.Project(zoo.path, profiles_dir=zoo.path).retry()
    assert '"dev"."stg_customers"' in retried["customers"].compiled_code


def test_clone(zoo):
    zoo.call("create_sources")
    zoo.build(target="prod", target_path="prod")
    assert zoo.clone("orders customers").success
    assert len(zoo.query("select * from dev.orders")) == 2


def test_results_of_the_earlier_run(zoo):
    zoo.build(target="prod", target_path="prod")  # Its sources do not exist.
    assert selected(zoo, "result:error") == {"source_not_null_crm_people_id"}
    assert "stg_customers" in selected(zoo, "result:skipped")


def test_sources_loaded_since_the_earlier_run(zoo):
    zoo.call("create_sources")
    zoo.freshness(target_path="prod")
    zoo.freshness()
    assert selected(zoo, "source_status:fresher") == set()
    zoo.call("create_sources")
    zoo.freshness()
    assert selected(zoo, "source_status:fresher+1") >= {"crm.people", "stg_customers"}
    assert json.loads(Path(zoo.path, "target/sources.json").read_text())["results"][0]["status"] == "pass"

"""Selection on the zoo. benchmarks/selection_parity.py compares generated selections with dbt Core."""

from pathlib import Path

import pytest
import yaml
from zoo import copy_zoo

import plait
from plait.graph.methods import label_of

REVENUE = "revenue.v1 revenue.v2 revenue.v3"
TO_CUSTOMERS = "relationships_orders_customer_id__id__ref_customers_"
TO_PEOPLE = "relationships_customers_id__id__source_crm_people_"


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    return copy_zoo(tmp_path_factory.mktemp("zoo"))


def names(project, select=(), **options):
    return {label_of(node) for node in project.select(select, **options)}


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ("orders", "orders"),
        ("zoo.marts.orders", "orders"),
        ("staging", "paid stg_customers stg_orders"),
        ("stg_c*", "stg_customers"),
        ("marts.fin*", REVENUE),
        ("revenue", REVENUE),
        ("revenue.v2 revenue_v3", "revenue.v2 revenue.v3"),
        ("1+orders", "orders paid"),
        ("+orders", "orders paid raw_orders stg_orders"),
        ("stg_orders+2,+orders", "orders paid stg_orders"),
        ("@revenue.v1,package:tools", "calendar"),
        ("tag:night*", REVENUE),
        ("tag:pii", "crm.people"),
        ("source:crm", "crm.people crm.visits"),
        ("source:zoo.crm.p*", "crm.people"),
        ("models/marts/finance", REVENUE),
        ("./models/marts/orders.sql", "orders"),
        ("models/**/stg_o*", "stg_orders"),
        ("raw_orders.csv file:paid", "raw_orders paid"),
        ("config.materialized:ephemeral", "paid"),
        ("config.meta.owner:ana", "customers"),
        ("config.contract.enforced:TRUE", REVENUE),
        ("config.severity:warn", TO_CUSTOMERS),
        ("group:finance", REVENUE),
        ("access:public", "orders"),
        ("version:old version:prerelease", "revenue.v1 revenue.v3"),
        ("test_type:singular test_name:uniq*", "no_invented_orders unique_orders_id"),
        ("1+exposure:board", "board revenue.v2"),
        ("resource_type:snapshot", "customer_history"),
        ("people", ""),
    ],
)
def test_methods_and_operators(zoo, select, expected):
    assert names(zoo, select, indirect_selection="empty") == set(expected.split())


@pytest.mark.parametrize(
    ("mode", "select", "expected"),
    [
        ("eager", "orders", f"unique_orders_id no_invented_orders {TO_CUSTOMERS}"),
        ("cautious", "orders", "unique_orders_id"),
        ("cautious", "orders customers", f"unique_orders_id {TO_CUSTOMERS}"),
        ("buildable", "orders", "unique_orders_id no_invented_orders"),
        ("buildable", "customers", TO_PEOPLE),
        ("empty", "orders", ""),
    ],
)
def test_tests_come_with_their_parents(zoo, mode, select, expected):
    assert names(zoo, select, indirect_selection=mode, resource_types="test") == set(expected.split())


def test_excluding_a_model_excludes_its_tests(zoo):
    assert names(zoo, "orders", exclude="customers") == {"orders", "unique_orders_id", "no_invented_orders"}


def test_analyses_are_listed_only_on_request(zoo):
    assert "order_count" not in names(zoo)
    assert "order_count" in names(zoo, resource_types="all")


@pytest.mark.parametrize(
    ("select", "hint"),
    [
        ("ordrs", "`orders`"),
        ("tag:nigthly", "`nightly`"),
        ("nightly", "`tag:nightly`"),
        ("source:crm.peeple", "`crm.people`"),
        ("models/mrts", "`models/marts`"),
    ],
)
def test_a_selector_that_matches_nothing_suggests_one(zoo, select, hint):
    with pytest.raises(plait.PlaitError, match="does not match any enabled nodes") as caught:
        zoo.select(select, warn_error_options={"error": ["NoNodesForSelectionCriteria"]})
    assert hint in str(caught.value)


@pytest.mark.parametrize(
    ("select", "says"),
    [("tags:x", "`tag`"), ("@orders+", "both"), ("version:new", "prerelease"), ("state:new", "--state")],
)
def test_a_malformed_selector_is_refused(zoo, select, says):
    with pytest.raises(plait.PlaitError, match=says):
        zoo.select(select)


def test_named_selectors(tmp_path):
    zoo = copy_zoo(tmp_path, resource_types="model")
    upstream = {"method": "fqn", "value": "orders", "parents": True, "parents_depth": 1}
    selectors = [
        {"name": "upstream", "default": True, "definition": upstream},
        {"name": "mixed", "definition": {"union": ["selector:upstream", {"tag": "daily"}, {"exclude": ["paid"]}]}},
        {"name": "both", "definition": {"intersection": ["selector:upstream", "selector:mixed"]}},
        {"name": "circle", "definition": "selector:circle"},
    ]
    Path(zoo.path, "selectors.yml").write_text(yaml.safe_dump({"selectors": selectors}))
    assert names(zoo) == {"orders", "paid"}
    assert names(zoo, "customers") == {"customers"}
    assert names(zoo, selector="mixed") == {"orders", "customers"}
    assert names(zoo, selector="both") == {"orders"}
    with pytest.raises(plait.PlaitError, match="circle --> circle"):
        zoo.select(selector="circle")
    with pytest.raises(plait.PlaitError, match="`mixed`"):
        zoo.select(selector="mixd")


def test_a_cycle_is_named(project):
    project.write({"models/a.sql": "select *\nfrom {{ ref('b') }}", "models/b.sql": "select * from {{ ref('a') }}"})
    output = project.run("ls", code=2)
    assert "a --> b --> a" in output
    assert "models/a.sql:2" in output

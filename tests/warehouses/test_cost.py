"""The cost report, run on tables shaped like the warehouses' records of their queries, whose totals are known."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from engines.rows import rows
from engines.watching import build, plait, sent, with_profile

from plait.diagnostics import PlaitError

TIB = 2**40
ORDERS = '/* {"app": "dbt", "node_id": "model.shop.orders"} */ create table orders'
EVENTS = '/* {"app": "dbt", "node_id": "model.shop.events"} */ declare x int64; merge events'
# By column, its type and its value in an ordinary job.
JOB = {
    "user_email": ("string", "robot@example.com"),
    "days_ago": ("int64", 0),
    "job_id": ("string", None),
    "parent_job_id": ("string", None),
    "job_type": ("string", "QUERY"),
    "statement_type": ("string", "SELECT"),
    "state": ("string", "DONE"),
    "query": ("string", "select 1"),
    "dataset_id": ("string", "_a1b2"),
    "table_id": ("string", "anon7"),
    "cache_hit": ("bool", False),
    "reason": ("string", None),
    "reservation_id": ("string", None),
    "total_bytes_billed": ("int64", TIB),
    "total_slot_ms": ("int64", 1000),
}
BUILD = {"query": ORDERS, "statement_type": "CREATE_TABLE_AS_SELECT", "dataset_id": "marts", "table_id": "orders"}
ANA = {"user_email": "ana@example.com"}
JOBS = {
    "east": [
        BUILD | {"total_bytes_billed": 2 * TIB, "table_id": "orders__dbt_tmp1f2e"},
        BUILD | {"total_bytes_billed": 2 * TIB},
        BUILD | {"days_ago": 2},
        BUILD | {"days_ago": 3},  # Too old.
        {"job_id": "script", "query": EVENTS, "statement_type": "SCRIPT", "total_bytes_billed": 3 * TIB},
        {"parent_job_id": "script", "query": "select max(day)", "dataset_id": "_script1f", "table_id": "t"},
        {"parent_job_id": "script", "query": "merge events", "statement_type": "MERGE", "total_bytes_billed": 2 * TIB},
        {"job_type": "LOAD"},
        {"state": "RUNNING"},
    ],
    "west": [
        ANA | {"statement_type": None, "table_id": "anon8"},
        ANA | {"reason": "stopped"},
        ANA | {"cache_hit": True},
        ANA | {"reason": "invalidQuery"},
        ANA | {"reservation_id": "slots", "total_slot_ms": 7_200_000},
        ANA | {"total_bytes_billed": None},
    ],
}


def day(days_ago):
    return str(datetime.now(UTC).date() - timedelta(days_ago))


def cells(values, columns):
    def literal(value):
        return "null" if value is None else f"'{value}'" if isinstance(value, str) else value

    return ", ".join(
        f"cast({literal(values.get(name, usual))} as {kind}) as {name}" for name, (kind, usual) in columns.items()
    )


@pytest.fixture
def jobs(bigquery_project):
    sandbox = bigquery_project
    sandbox.client.create_dataset("main")
    for project, listed in JOBS.items():
        flat = " union all ".join(f"select {cells({'job_id': str(n)} | job, JOB)}" for n, job in enumerate(listed))
        sandbox.sql(f"""
            create table main.{project} as select *, '{project}' as project_id,
              timestamp_sub(current_timestamp(), interval days_ago day) as creation_time,
              struct(dataset_id as dataset_id, table_id as table_id) as destination_table,
              if(reason is null, null, struct(reason as reason)) as error_result
            from ({flat})
        """)

    @sandbox.relay.rule
    def read_the_fixture(request):
        if request.sql:
            request.sql = re.sub(r"`(\w+)`\.`region-eu`\.INFORMATION_SCHEMA\.JOBS", r"main.\1", request.sql)

    with_profile(sandbox, location="EU")
    return sandbox


@pytest.mark.xdist_group("bigquery")
def test_the_report_on_bigquery(jobs):
    report = "{{ plait.cost_report(['east', 'west', 'east'], 'region-eu', 7.5, 3) }}"
    jobs.write({"models/spend.sql": "{{ config(materialized='table') }}" + report})
    build(jobs)
    columns = "project, day, dataset, table_name, node_id, query_count, bytes_billed, reserved_slot_ms, unmetered_count"
    assert rows(jobs, f"select {columns}, estimated_cost from spend") == [
        ("east", day(2), "marts", "orders", "model.shop.orders", 1, TIB, 0, 0, 7.5),
        ("east", day(0), None, None, "model.shop.events", 1, TIB, 0, 0, 7.5),
        ("east", day(0), None, None, "model.shop.events", 1, 2 * TIB, 0, 0, 15),
        ("east", day(0), "marts", "orders", "model.shop.orders", 2, 4 * TIB, 0, 0, 30),
        ("west", day(0), None, None, None, 6, 2 * TIB, 7_200_000, 1, 15),
    ]


@pytest.mark.xdist_group("bigquery")
def test_the_command(jobs):
    printed = jobs.run("cost --projects east,west --days 3 --top 2 --price-per-tib 10")
    assert len(sent(jobs)) == 1
    assert [" ".join(line.split()) for line in printed.splitlines() if "---" not in line][-20:] == [
        "100.00 for 11 queries in 3 days, by estimate.",
        "Work under a reservation is shown in slot hours, and is not in the cost.",
        "The warehouse gives no figure for 1 of them.",
        "",
        "| model | queries | cost | slot hours |",
        "| model.shop.orders | 3 | 50.00 | 0.0 |",
        "| model.shop.events | 2 | 30.00 | 0.0 |",
        "",
        "| user | queries | cost | slot hours |",
        "| robot@example.com | 5 | 80.00 | 0.0 |",
        "| ana@example.com | 6 | 20.00 | 2.0 |",
        "",
        "| query | queries | cost | slot hours |",
        "| create table orders | 3 | 50.00 | 0.0 |",
        "| select 1 | 6 | 20.00 | 2.0 |",
        "",
        "| day | queries | cost | slot hours | trend |",
        f"| {day(2)} | 1 | 10.00 | 0.0 | ### |",
        f"| {day(1)} | 0 | 0.00 | 0.0 | |",
        f"| {day(0)} | 10 | 90.00 | 2.0 | {'#' * 30} |",
    ]


@pytest.mark.xdist_group("bigquery")
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("'east', 'us'", "this target runs in EU"),
        ("'east', days=181", "from 1 to 180"),
        ("'east, west'", "not a project id"),
        ("'east', price_per_tib='7,5'", "Give a number"),
        ("'east', price_per_credit=3", "means nothing on bigquery"),
    ],
)
def test_a_slip_in_the_arguments_is_an_error(bigquery_project, arguments, said):
    with_profile(bigquery_project, location="EU")
    with pytest.raises(PlaitError, match=said):
        plait(bigquery_project).render(f"{{{{ plait.cost_report({arguments}) }}}}")


def test_an_engine_without_costs_says_so(project):
    assert "duckdb keeps no record of what queries cost" in project.fail("cost")


QUERY = {
    "query_id": ("text", None),
    "query_text": (
        "text",
        'create or replace table shop.marts."Orders" as select 1 /* {"node_id": "model.shop.orders"} */',
    ),
    "query_type": ("text", "CREATE_TABLE_AS_SELECT"),
    "database_name": ("text", "SHOP"),
    "schema_name": ("text", "PUBLIC"),
    "user_name": ("text", "ROBOT"),
    "warehouse_size": ("text", "Small"),
    "bytes_scanned": ("int", 100),
    "days_ago": ("int", 0),
    "credits_attributed_compute": ("float", 2),
    "credits_used_query_acceleration": ("float", None),
}
READING = {"query_text": "select 1", "query_type": "SELECT", "user_name": "ANA"}
QUERIES = [
    {},
    {"credits_used_query_acceleration": 1},
    {"days_ago": 2},  # Too old.
    READING | {"days_ago": 1, "credits_attributed_compute": 0.5},
    READING | {"days_ago": 1, "credits_attributed_compute": None},
    READING | {"database_name": "OTHER"},
]


@pytest.mark.xdist_group("snowflake")
def test_the_report_on_snowflake(snowflake_project):
    sandbox = snowflake_project
    flat = " union all ".join(f"select {cells({'query_id': str(n)} | query, QUERY)}" for n, query in enumerate(QUERIES))
    sandbox.sql(
        "create table query_history as "
        f"select *, dateadd(day, -days_ago, current_timestamp()) as start_time from ({flat})"
    )
    sandbox.sql(
        "create table query_attribution_history as select * from query_history where credits_attributed_compute > 0"
    )

    @sandbox.relay.rule
    def read_the_fixture(request):
        if request.sql:
            request.sql = request.sql.replace("snowflake.account_usage.", "")

    report = "{{ plait.cost_report('shop', days=2, price_per_credit=4) }}"
    sandbox.write({"models/spend.sql": "{{ config(materialized='table') }}" + report})
    build(sandbox)
    columns = (
        "day, user_name, project, dataset, table_name, node_id, query_count, bytes_scanned, credits, unmetered_count"
    )
    assert rows(sandbox, f"select {columns}, estimated_cost from spend") == [
        (day(1), "ANA", "SHOP", "PUBLIC", None, None, 2, 200, 0.5, 1, 2),
        (day(0), "ROBOT", "SHOP", "MARTS", "Orders", "model.shop.orders", 2, 200, 5, 0, 20),
    ]
    found = json.loads(sandbox.run("cost --days 2 --output json --quiet"))
    assert (found["total"]["cost"], [(each["name"], each["cost"]) for each in found["models"]]) == (
        22.5,
        [("model.shop.orders", 15)],
    )

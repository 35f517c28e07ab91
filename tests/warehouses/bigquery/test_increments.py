"""Incremental models on BigQuery: partitions, scripts and records."""

import pytest
from engines import stopgaps
from engines.bigquery_mocks import APPENDING, OVERWRITING, copies, job, refusal, tables
from engines.rows import rows
from engines.watching import build, failures, model, plait, sent

pytestmark = pytest.mark.xdist_group("bigquery")


@pytest.fixture
def bq(bigquery_project):
    return bigquery_project


def test_insert_overwrite_replaces_whole_partitions_in_one_job(bq):
    source = "select * from {{ ref('events') }}"
    buckets = "{'field': 'id', 'data_type': 'int64', 'range': {'start': 0, 'end': 100, 'interval': 10}}"
    models = {
        "daily": model(OVERWRITING + "{'field': 'day'}", source),
        "monthly": model(OVERWRITING + "{'field': 'day', 'granularity': 'month'}", source),
        "timed": model(
            OVERWRITING + "{'field': 'seen', 'data_type': 'datetime', 'granularity': 'month'}",
            "select id, cast(day as datetime) as seen from {{ ref('events') }}",
        ),
        "ranged": model(OVERWRITING + buckets, source),
        "listed": model(OVERWRITING + "{'field': 'day'}, partitions=[\"date '2024-01-01'\"]", source),
        "newer": model(
            OVERWRITING + "{'field': 'day'}", source + "{{ ' where day >= _dbt_max_partition' if is_incremental() }}"
        ),
        "idle": model(OVERWRITING + "{'field': 'day'}", source + "{{ ' where false' if is_incremental() }}"),
    }
    bq.write({f"models/{name}.sql": text for name, text in models.items()})
    bq.write({"seeds/events.csv": "id,day\n1,2024-01-01\n12,2024-02-01\n13,2024-02-09\n24,\n"})
    build(bq)
    # A value below the range belongs to no partition, and so replaces none.
    bq.write({"seeds/events.csv": "id,day\n15,2024-02-09\n-6,\n"})
    build(bq)
    expected = {
        "daily": [-6, 1, 12, 15],
        "monthly": [-6, 1, 15],
        "timed": [-6, 1, 15],
        "ranged": [-6, 1, 15, 24],
        "listed": [-6, 12, 13, 15, 24],
        "newer": [1, 12, 15, 24],
        "idle": [1, 12, 13, 24],
    }
    assert {name: sorted(id for (id,) in rows(bq, f"select id from {name}")) for name in expected} == expected
    assert len(sent(bq)) == len(models) and tables(bq) == sorted(["events", *models])
    # BigQuery prunes by the bare column, and by neither `mod` nor `datetime_trunc`.
    assert sent(bq, "DBT_INTERNAL_DEST.id between plait_starts") and sent(bq, "DBT_INTERNAL_DEST.seen >= plait_starts")


def test_a_failed_overwrite_leaves_the_rows_and_no_working_table(bq):
    bq.write({"models/a.sql": model(OVERWRITING + "{'field': 'day'}")})
    build(bq)
    bq.write({"models/a.sql": model(OVERWRITING + "{'field': 'day'}", "select date '2024-01-01' as day")})
    assert "no longer" in failures(bq)["a"]
    assert (rows(bq, "select id from a"), tables(bq)) == ([(1,)], ["a"])


MERGING = "materialized='incremental', unique_key='id', partition_by={'field': 'day'}, "
NEXT_DAY = "select {{ var('id', 1) }} as id, {{ 'date_add(_dbt_max_partition, interval 1 day)' if is_incremental() "
NEXT_DAY += "else \"date '2024-01-01'\" }} as day"


@pytest.mark.parametrize(
    ("settings", "query", "jobs"),
    [
        (MERGING, NEXT_DAY, 1),
        (MERGING + "incremental_strategy='append'", NEXT_DAY, 1),
        (
            MERGING + "sql_header='create temp function f(x int64) as (x);'",
            NEXT_DAY.replace("{{ var('id', 1) }}", "f({{ var('id', 1) }})"),
            1,
        ),
        (
            MERGING
            + "sql_header='declare low int64 default 0;', incremental_predicates=['DBT_INTERNAL_DEST.id > low']",
            NEXT_DAY,
            1,
        ),
        (
            MERGING
            + "sql_header='declare low int64 default 0;', incremental_predicates=['DBT_INTERNAL_DEST.id > low'], "
            "on_schema_change='fail'",
            NEXT_DAY,
            2,
        ),
        # A dry run would stop at this header.
        (MERGING + "sql_header='create or replace table main.made as select 1 as other;'", NEXT_DAY, 2),
    ],
)
def test_a_header_or_the_newest_partition_goes_into_the_write(bq, settings, query, jobs):
    bq.write({"models/a.sql": model(settings, query)})
    build(bq)
    build(bq, vars={"id": 2})
    assert len(sent(bq)) == jobs and rows(bq, "select id, day from a") == [(1, "2024-01-01"), (2, "2024-01-02")]


def test_a_query_that_needs_its_header_still_widens_a_column(bq):
    settings = MERGING + "require_partition_filter=true, sql_header='declare one int64 default 1;'"
    query = "select {{ var('id', 1) }} as id, date '2024-01-01' as day, one * {{ var('size', 1) }} as size"
    bq.write({"models/a.sql": model(settings, query)})
    build(bq)
    build(bq, vars={"id": 2, "size": "cast(2.5 as float64)"})
    assert (rows(bq, "select size from a"), tables(bq)) == ([(1,), (2.5,)], ["a"])


def test_copy_partitions_starts_a_copy_job_for_each(bq):
    bq.write({"models/a.sql": model(OVERWRITING + "{'field': 'day', 'copy_partitions': true}, kms_key_name='key'")})
    build(bq)
    bq.relay.rule(lambda request: job(request) if "'copy':" in str(request.data) else None)
    build(bq)
    [copy] = copies(bq)
    assert (copy["destinationTable"]["tableId"], copy["writeDisposition"]) == ("a$20240101", "WRITE_TRUNCATE")
    assert copy["destinationEncryptionConfiguration"] == {"kmsKeyName": "key"}
    assert copy["sourceTables"][0]["tableId"].endswith("$20240101") and len(sent(bq)) == 2 and tables(bq) == ["a"]


def test_ingestion_time_takes_the_place_of_the_field(bq):
    stopgaps.ingestion_time(bq.relay)
    by_time = "{'field': 'seen', 'data_type': 'timestamp', 'time_ingestion_partitioning': true}"
    by_date = by_time.replace("'timestamp'", "'date'")
    source = "select id, timestamp(seen) as seen from {{ ref('events') }}"
    newer = source + "{{ ' where timestamp(seen) >= _dbt_max_partition' if is_incremental() }}"
    models = {
        "whole": f"materialized='table', partition_by={by_time}",
        "merged": f"materialized='incremental', unique_key='id', require_partition_filter=true, partition_by={by_time}",
        "keyed": f"materialized='incremental', unique_key=['id', '_PARTITIONTIME'], partition_by={by_time}",
        "appended": f"materialized='incremental', on_schema_change='sync_all_columns', partition_by={by_time}",
        "found": OVERWRITING + by_date,
        "listed": OVERWRITING + by_date + ", partitions=[\"date '2024-01-01'\"]",
    }
    bq.write({f"models/{name}.sql": model(settings, source) for name, settings in models.items()})
    bq.write({"models/newer.sql": model(OVERWRITING + by_time, newer)})
    bq.write({"seeds/events.csv": "id,seen\n1,2024-01-01 10:00:00\n2,2024-01-02 11:00:00\n"})
    build(bq)
    assert sent(bq, "(`id` INT64) partition by timestamp_trunc(_PARTITIONTIME, day)")
    bq.write({"seeds/events.csv": "id,seen\n1,2024-01-03 10:00:00\n3,2024-01-02 12:00:00\n"})
    build(bq)
    expected = {
        "whole": [(1, 3), (3, 2)],
        "merged": [(1, 3), (2, 2), (3, 2)],
        "appended": [(1, 1), (1, 3), (2, 2), (3, 2)],
        "keyed": [(1, 1), (1, 3), (2, 2), (3, 2)],
        "found": [(1, 1), (1, 3), (3, 2)],
        "listed": [(1, 3), (2, 2), (3, 2)],
        "newer": [(1, 1), (1, 3), (3, 2)],
    }
    read = "select * except (ingested), extract(day from ingested) from "
    assert {name: rows(bq, read + name) for name in expected} == expected
    bq.write(
        {
            "models/whole.sql": model(
                models["whole"],
                "select cast('x' || id as int64) as id, seen from events".replace("events", "{{ ref('events') }}"),
            )
        }
    )
    assert failures(bq, "whole") and rows(bq, read + "whole") == expected["whole"]
    assert tables(bq) == sorted(["events", *expected])


def test_partitions_by_ingestion_time_are_copied(bq):
    stopgaps.ingestion_time(bq.relay)
    by_hour = "{'field': 'seen', 'data_type': 'timestamp', 'granularity': 'hour', "
    by_hour += "'time_ingestion_partitioning': true, 'copy_partitions': true}"
    bq.write({"models/a.sql": model(OVERWRITING + by_hour, "select 1 as id, timestamp '2024-01-01 10:30:00' as seen")})
    build(bq)
    bq.relay.rule(lambda request: job(request) if "'copy':" in str(request.data) else None)
    build(bq)
    assert [copy["destinationTable"]["tableId"] for copy in copies(bq)] == ["a$2024010110"]
    assert sent(bq, "(`id` INT64) partition by timestamp_trunc(_PARTITIONTIME, hour)") and tables(bq) == ["a"]


def test_a_replaced_step_of_dbts_adapter_is_not_passed_over(bq):
    bq.write({"macros/own.sql": "{% macro bq_insert_overwrite_sql() %}{% endmacro %}", "models/b.sql": APPENDING})
    bq.write({"models/a.sql": model(OVERWRITING + "{'field': 'day'}")})
    [(name, said)] = failures(bq).items()
    assert name == "a" and "`bq_insert_overwrite_sql`, which Plait would not call" in said


def test_a_records_fields_are_matched_by_name(bq):
    first, second = "1 as id, struct(1 as a, 2 as b)", "2 as id, struct(20 as b, 10 as a)"
    query = f"select {{{{ '{second}' if is_incremental() else '{first}' }}}} as pair"
    bq.write({"models/a.sql": model("materialized='incremental'", query)})
    build(bq)
    build(bq)
    assert rows(bq, "select id, pair.a, pair.b from a") == [(1, 1, 2), (2, 10, 20)]
    # The emulator would assign by name anyway, and BigQuery assigns by position.
    assert sent(bq, "struct(`pair`.`a` as `a`, `pair`.`b` as `b`)")
    leaves = "adapter.get_columns_in_relation(ref('a'))[1].flatten()"
    flat = "{% for leaf in " + leaves + " %}{{ leaf.name }}:{{ leaf.data_type }} {% endfor %}"
    assert plait(bq).render(flat).split() == ["pair.a:INT64", "pair.b:INT64"]


def test_a_record_gains_its_new_fields(bq):
    query = "select struct({{ '2 as b, ' if is_incremental() }}1 as a) as pair"
    bq.write({"models/a.sql": model("materialized='incremental', on_schema_change='append_new_columns'", query)})
    build(bq)
    bq.relay.rule(lambda request: job(request) if "insert into" in request.sql else None)
    build(bq)
    assert [field.name for field in bq.client.get_table("main.a").schema[0].fields] == ["a", "b"]
    assert sent(bq, "struct(`pair`.`a` as `a`, `pair`.`b` as `b`)") and not sent(bq, "alter table")


def test_a_date_column_becomes_a_datetime_when_a_value_needs_it(bq):
    query = """select 1 as id,
        {{ "datetime '2024-01-02 10:00:00'" if is_incremental() else "date '2024-01-01'" }} as seen"""
    bq.write({"models/a.sql": model("materialized='incremental'", query)})
    build(bq)
    build(bq)
    assert rows(bq, "select seen from a") == [("2024-01-01",), ("2024-01-02 10:00:00",)]


def test_a_column_that_cannot_be_renamed_is_not_half_replaced(bq):
    query = """select {{ "datetime '2024-01-02 10:00:00'" if is_incremental() else "date '2024-01-01'" }} as seen"""
    bq.write({"models/a.sql": model("materialized='incremental'", query)})
    build(bq)
    forbidden = refusal(400, "invalid", "The table has row access policies")
    bq.relay.rule(lambda request: forbidden if "rename column" in request.sql else None)
    assert "row access policies" in failures(bq)["a"] and not sent(bq, "alter table")


def test_a_batch_that_has_no_rows_any_more_empties_its_partition(bq):
    settings = "materialized='incremental', incremental_strategy='microbatch', partition_by={'field': 'day'}, "
    settings += "event_time='day', batch_size='day', begin='2024-01-01'"
    days = "select 1 as id, date '2024-01-01' as day "
    days += "union all select 2, date '2024-01-02' from (select 1) where {{ var('both', true) }}"
    bq.write({"models/days.sql": model("materialized='table', event_time='day'", days)})
    bq.write({"models/a.sql": model(settings, "select * from {{ ref('days') }}")})
    build(bq, event_time_start="2024-01-01", event_time_end="2024-01-03")
    assert rows(bq, "select id from a") == [(1,), (2,)]
    build(bq, event_time_start="2024-01-02", event_time_end="2024-01-03", vars={"both": False})
    assert (rows(bq, "select id from a"), tables(bq)) == ([(1,)], ["a", "days"])


def test_a_script_keeps_its_contract_and_its_unique_key(bq):
    columns = "[{name: id, data_type: int64}, {name: day, data_type: date}]"
    bq.write({"models/a.sql": model(MERGING, NEXT_DAY)})
    build(bq)
    contracted = model(MERGING + "on_schema_change='fail', contract={'enforced': true}", NEXT_DAY)
    bq.write({"models/a.sql": contracted, "models/a.yml": f"models: [{{name: a, columns: {columns}}}]"})
    assert "data type mismatch" in failures(bq, vars={"id": "'x'"})["a"]
    build(bq, vars={"id": 2})
    bq.write({"models/a.sql": model(MERGING, NEXT_DAY + " from unnest([1, 2])")})
    assert "id = 1 has 2 rows" in failures(bq)["a"]
    assert (rows(bq, "select id, day from a"), tables(bq)) == ([(1, "2024-01-01"), (2, "2024-01-02")], ["a"])


@pytest.mark.parametrize(("key", "merges"), [("1", [False]), ("cast(null as int64)", [False, True])])
def test_a_merge_matches_null_keys_only_if_the_increment_has_one(bq, key, merges):
    query = f"select {key} as id, {{{{ var('n', 1) }}}} as n"
    bq.write({"models/a.sql": model("materialized='incremental', unique_key='id'", query)})
    build(bq)
    bq.relay.requests.clear()
    build(bq, vars={"n": 2})
    assert rows(bq, "select n from a") == [(2,)]
    assert ["id is null and" in each.sql for each in bq.relay.requests if "merge into" in each.sql] == merges

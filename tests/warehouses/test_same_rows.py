"""One set of projects, and one set of expected rows, for every engine."""

import re
import shutil
from pathlib import Path

import pytest
from conftest import Sandbox
from engines.rows import rows

SHOP = Path(__file__).parents[2] / "examples" / "shop"
MEASURES = "column_name, row_count, not_null_proportion, distinct_count, is_unique, avg, median, std_dev_sample"
SHOP_QUERIES = [
    *(f"select * from {name}" for name in ("customers", "daily_sales", "order_lines", "orders")),
    *(f"select * from {name}" for name in ("product_demand", "warehouses")),
    "select sku, list_price, unit_cost, dbt_valid_to is null from product_prices",
    f"select {MEASURES} from orders_profile",
    "select count(*) from profiles",
]


def build_shop(sandbox):
    shutil.copytree(SHOP, sandbox.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target", "logs", "*.duckdb"))
    sandbox.write({"dbt_project.yml": sandbox.read("dbt_project.yml") + "\nprofile: shop\n"})
    sandbox.run("build")
    return {query: rows(sandbox, query) for query in SHOP_QUERIES}


@pytest.fixture(scope="session")
def shop_on_duckdb(tmp_path_factory):
    import duckdb

    folder = tmp_path_factory.mktemp("shop")

    def query(sql):
        with duckdb.connect(folder / "shop.duckdb") as connection:
            return connection.execute(sql).fetchall()

    return build_shop(Sandbox(folder, {"type": "duckdb", "path": "shop.duckdb"}, query))


def test_the_example_project(warehouse, shop_on_duckdb):
    found = build_shop(warehouse)
    for query in SHOP_QUERIES:
        assert found[query] and found[query] == shop_on_duckdb[query], query

    warehouse.run("docs generate")
    columns = warehouse.artifact("catalog")["nodes"]["model.shop.warehouses"]["columns"]
    assert [name.lower() for name in columns] == ["warehouse", "city", "order_count", "revenue", "return_rate"]


def incremental(settings, query="select * from {{ ref('events') }}"):
    return f"{{{{ config(materialized='incremental', {settings}) }}}}\n{query}"


# Each engine needs its own config to replace a batch's rows.
BATCH_SETTINGS = {
    "bigquery": ", partition_by={'field': 'day'}",
    "postgres": ", unique_key='id'",
}
# Where Plait's own materializations match a NULL key or widen a column, it stops an adapter's.
ADAPTER_STOPS = {"merged": "null-key", "partly": "null-key", "checked": "null-key", "widened": "lossy-column"}
FIRST = "id,day,amount,note\n1,2024-01-01,10,one\n2,2024-01-02,20,two\n,2024-01-02,5,no key\n"
SECOND = "id,day,amount,note\n2,2024-01-02,22,two\n3,2024-01-03,30,three\n,2024-01-02,6,no key\n"
MATERIALIZATIONS = {
    "seeds/events.csv": FIRST,
    "seeds/texts.csv": 'code,body,flag,seen_at\n007,"a \\ ""b"",\nc é",true,2024-01-01 10:00:00\n010,\\N,false,\n',
    "seeds/seeds.yml": "seeds: [{name: events, config: {event_time: day}}]",
    "models/passing.sql": "{{ config(materialized='ephemeral') }} select id, amount from {{ ref('events') }}",
    "models/seen.sql": "select sum(amount) as total from {{ ref('passing') }}",
    "models/kept.sql": "{{ config(materialized='table') }} select * from {{ ref('seen') }}",
    "models/turned.sql": "{{ config(materialized=var('kind', 'view')) }} select count(*) as n from {{ ref('events') }}",
    "models/appended.sql": incremental("incremental_strategy='append'"),
    "models/merged.sql": incremental("incremental_strategy='merge', unique_key='id'"),
    "models/by_default.sql": incremental("unique_key=['id', 'day']"),
    "models/partly.sql": incremental(
        "incremental_strategy='merge', unique_key='id', merge_exclude_columns=['amount']",
    ),
    "models/grown.sql": incremental(
        "unique_key='id', on_schema_change='sync_all_columns'",
        "select id, {{ 'amount' if is_incremental() else 'note' }} from {{ ref('events') }} where id is not null",
    ),
    "models/widened.sql": incremental(
        "unique_key='id'",
        "select id, {{ 'cast(amount / 4.0 as ' ~ dbt.type_numeric() ~ ')' if is_incremental() else 'amount' }} "
        "as share from {{ ref('events') }} where id is not null",
    ),
    "snapshots/history.yml": """
        snapshots:
          - name: checked
            relation: ref('events')
            config: {unique_key: id, strategy: check, check_cols: [amount], hard_deletes: new_record}
          - name: timed
            relation: ref('stamped')
            config: {unique_key: id, strategy: timestamp, updated_at: changed_at}
          - name: closing
            relation: ref('zoned')
            config: {unique_key: id, strategy: timestamp, updated_at: changed_at, hard_deletes: invalidate}
    """,
    "models/stamped.sql": (
        "select id, amount, {{ dbt.dateadd('day', 'amount', 'day') }} as changed_at "
        "from {{ ref('events') }} where id > 0"
    ),
    "models/zoned.sql": (
        "select id, cast(changed_at as {{ dbt.type_timestamp() }}) as changed_at from {{ ref('stamped') }}"
    ),
    "models/checks.yml": """
        models:
          - name: merged
            columns:
              - name: id
                data_tests: [unique, {not_null: {config: {severity: warn, store_failures: true, schema: null}}}]
              - {name: note, data_tests: [{accepted_values: {arguments: {values: [one, two, three, no key]}}}]}
        unit_tests:
          - name: adds_up
            model: stamped
            given: [{input: ref('events'), rows: [{id: 1, amount: 2, day: 2024-01-01}, {id: 0, note: "it's"}]}]
            expect: {rows: [{id: 1, changed_at: "2024-01-03 00:00:00"}]}
    """,
}


def test_every_materialization_over_two_runs(warehouse):
    batches = "incremental_strategy='microbatch', event_time='day', batch_size='day', begin='2024-01-01'"
    query = "select * from {{ ref('events') }} where id > 0"
    warehouse.write(MATERIALIZATIONS)
    is_hosted = warehouse.engine == "trino"
    if is_hosted:  # There a date plus days is a date.
        warehouse.write({"models/checks.yml": MATERIALIZATIONS["models/checks.yml"].replace(" 00:00:00", "")})
    # Sail cannot overwrite a partition, so test_spark.py has this on Spark itself.
    has_batches = warehouse.engine != "spark"
    if has_batches:
        warehouse.write({"models/batched.sql": incremental(batches + BATCH_SETTINGS.get(warehouse.engine, ""), query)})
    warehouse.run("build --event-time-start 2024-01-01 --event-time-end 2024-01-03")
    assert rows(warehouse, "select * from texts where flag") == [("007", 'a \\ "b",\nc é', True, "2024-01-01 10:00:00")]
    assert rows(warehouse, "select code, body, flag from texts where seen_at is null") == [("010", "\\N", False)]
    assert rows(warehouse, "select * from kept") == [(35,)]

    warehouse.write({"seeds/events.csv": SECOND})
    window = "--event-time-start 2024-01-02 --event-time-end 2024-01-04"
    warehouse.run(f"build --vars 'kind: table' {window}", code=int(is_hosted))
    latest = [(None, 6), (1, 10), (2, 22), (3, 30)]
    expected = {
        "select * from kept": [(58,)],
        "select * from turned": [(3,)],
        "select id, amount from appended": [(None, 5), (None, 6), (1, 10), (2, 20), (2, 22), (3, 30)],
        "select id, amount from merged": latest,
        "select id, amount from by_default": latest,
        "select id, amount from partly": [(None, 5), (1, 10), (2, 20), (3, 30)],
        **({"select id, amount from batched": latest[1:]} if has_batches else {}),
        "select * from grown": [(1, None), (2, 22), (3, 30)],
        "select id, share from widened": [(1, 10), (2, 5.5), (3, 7.5)],
        "select id, amount, dbt_valid_to is null, dbt_is_deleted from checked": [
            *[(None, 5, False, "False"), (None, 6, True, "False"), (1, 10, False, "False"), (1, 10, True, "True")],
            *[(2, 20, False, "False"), (2, 22, True, "False"), (3, 30, True, "False")],
        ],
        "select id, dbt_valid_to is null from closing": [(1, False), (2, False), (2, True), (3, True)],
        "select id, dbt_valid_from from timed where dbt_valid_to is null": [
            *[(1, "2024-01-11"), (2, "2024-01-24"), (3, "2024-02-02")]
        ],
        "select id, dbt_valid_from, dbt_valid_to from timed where dbt_valid_to is not null": [
            (2, "2024-01-22", "2024-01-24")
        ],
    }
    if is_hosted:
        results = warehouse.artifact("run_results")["results"]
        errors = {each["unique_id"].split(".")[2]: each["message"] for each in results if each["status"] == "error"}
        assert {name: re.findall(r"error\[(.*?)]", text)[0] for name, text in errors.items()} == ADAPTER_STOPS
        expected = {query: found for query, found in expected.items() if query.split()[-1] not in ADAPTER_STOPS}
        expected |= {f"select id from {name}": [(None,), (1,), (2,)] for name in ("merged", "partly", "checked")}
        expected["select id, share from widened"] = [(1, 10), (2, 20)]
        # dbt-trino's default is to append.
        expected["select id, amount from by_default"] = expected["select id, amount from appended"]
        expected["select * from grown"] = [(1, None), (2, None), (2, 22), (3, 30)]
    else:
        assert warehouse.statuses()["not_null_merged_id"] == "warn"
    assert {query: rows(warehouse, query) for query in expected} == expected


def test_a_failure_leaves_the_old_rows(warehouse):
    twice = "select 1 as id, 'new' as state {{ \"union all select 1, 'other'\" if is_incremental() }}"
    warehouse.write(
        {
            "seeds/codes.csv": "id,amount\n1,5\n",
            "seeds/seeds.yml": "seeds: [{name: codes, config: {column_types: {amount: integer}}}]",
            "models/rebuilt.sql": "{{ config(materialized='table') }} select {{ var('value', 1) }} as id",
            "models/turned.sql": "{{ config(materialized=var('kind', 'view')) }} select {{ var('value', 1) }} as id",
            "models/keyed.sql": incremental("incremental_strategy='merge', unique_key='id'", twice),
        }
    )
    warehouse.run("build")
    warehouse.write({"seeds/codes.csv": "id,amount\n2,6\n3,99999999999999999999999999999999999999999\n"})
    printed = warehouse.run("build --vars '{value: missing, kind: table}'", code=1)
    assert set(warehouse.statuses().values()) == {"error"}
    assert "repeat its unique_key" in printed
    kept = {"codes": [(1, 5)], "rebuilt": [(1,)], "turned": [(1,)], "keyed": [(1, "new")]}
    if warehouse.engine in ("bigquery", "snowflake"):
        del kept["codes"]  # These emulators take two steps over a load that the real engines do in one.
    if warehouse.engine == "trino":
        kept["codes"] = []  # dbt-trino makes the table anew before it loads the rows.
    assert {name: rows(warehouse, f"select * from {name}") for name in kept} == kept


def test_an_operation_can_use_the_adapter(warehouse):
    macro = """
        {% macro tidy() %}
          {% set made = api.Relation.create(target.database, target.schema, 'made', 'table') %}
          {% do adapter.create_schema(made) %}
          {% do run_query(create_table_as(false, made, 'select 1 as id')) %}
          {% set found = adapter.get_relation(target.database, target.schema, 'made') %}
          {% set names = adapter.get_columns_in_relation(found) | map(attribute='name') | join | lower %}
          {% set has_schema = adapter.check_schema_exists(target.database, target.schema) %}
          {% do print('found ' ~ ['%s' % found.type, names, has_schema]) %}
        {% endmacro %}
    """
    warehouse.write({"macros/tidy.sql": macro})
    assert "found ['table', 'id', True]" in warehouse.run("run-operation tidy")
    assert rows(warehouse, "select * from made") == [(1,)]


DAY, LATER = "cast('2024-02-10' as date)", "cast('2024-04-01' as date)"
# Each is rendered inside {{ }}.
EXPRESSIONS = {
    "dbt.concat([\"'a'\", \"'b'\"])": "ab",
    "dbt.hash(\"'a'\")": "0cc175b9c0f1b6a831c399e269772661",
    "dbt.length(\"'abc'\")": 3,
    "dbt.position(\"'c'\", \"'abc'\")": 3,
    "dbt.replace(\"'abc'\", \"'b'\", \"'x'\")": "axc",
    "dbt.right(\"'abc'\", 2)": "bc",
    "dbt.right(\"'abc'\", 0)": "",
    "dbt.split_part(\"'a--b--c'\", \"'--'\", 2)": "b",
    "dbt.split_part(\"'a--b--c'\", \"'--'\", -1)": "c",
    "dbt.string_literal('so')": "so",
    '"\'%s\'" % dbt.escape_single_quotes("it\'s")': "it's",
    "dbt.safe_cast(\"'12'\", dbt.type_int())": 12,
    "dbt.cast(\"'1.5'\", dbt.type_numeric())": 1.5,
    "dbt.cast(\"'1.5'\", dbt.type_float())": 1.5,
    "dbt.cast('5000000000', dbt.type_bigint())": 5_000_000_000,
    "dbt.cast_bool_to_text('1 = 1')": "true",
    "dbt.date(2024, 2, 29)": "2024-02-29",
    f"dbt.dateadd('month', 1, {DAY!r})": "2024-03-10",
    f"dbt.datediff({DAY!r}, {LATER!r}, 'day')": 51,
    f"dbt.datediff({DAY!r}, {LATER!r}, 'month')": 2,
    f"dbt.date_trunc('month', {DAY!r})": "2024-02-01",
    f"dbt.last_day({DAY!r}, 'month')": "2024-02-29",
    "'(select ' ~ dbt.listagg('letter', \"'+'\", 'order by letter desc') ~ ' from letters)'": "b+a",
    "'(select ' ~ dbt.bool_or(\"letter = 'a'\") ~ ' from letters)'": True,
    "'(select ' ~ dbt.any_value('letter') ~ \" from letters where letter = 'a')\"": "a",
    "'(select letter from letters' ~ dbt.except() ~ \"select 'a')\"": "b",
    "'(select letter from letters' ~ dbt.intersect() ~ \"select 'a')\"": "a",
    "plait.sql_literal('a\\\\b \\'c\\'\\nd')": "a\\b 'c'\nd",
    "plait.sql_literal(modules.datetime.datetime(2024, 1, 2, 3, 4, 5))": "2024-01-02 03:04:05",
    "\"'a' in \" ~ plait.sql_list(['a', 'b'])": True,
    "\"'a' not in \" ~ plait.sql_list([])": True,
    "plait.safe_divide(1, 0)": None,
    "plait.clean_text(\"'  A   b '\", case='lower')": "a b",
    "plait.clean_number(\"'($1,234.50)'\")": -1234.5,
    "plait.clean_number(\"'1,5'\")": None,
    "plait.clean_boolean(\"' Yes'\")": True,
    "plait.json_value('document', 'a.b[1]', 'integer')": 2,
    "plait.json_value('document', 'c')": "x y",
    "plait.json_value('document', 'a.b') ~ \" like '[1,%2]'\"": True,
    "plait.json_value('document', 'd')": None,
    "plait.json_value('document', 'e.f')": None,
}
# dbt-trino has no `date`, and counts parts from the end rightly only if the delimiter is one character.
NOT_IN_DBT_TRINO = ("dbt.date(", "dbt.split_part(\"'a--b--c'\", \"'--'\", -1)")


def test_the_cross_database_macros_and_the_toolkit(warehouse):
    lacking = NOT_IN_DBT_TRINO if warehouse.engine == "trino" else ()
    expressions = {source: value for source, value in EXPRESSIONS.items() if not source.startswith(lacking)}
    listed = ",\n".join(f"{{{{ {source} }}}} as value_{index}" for index, source in enumerate(expressions))
    warehouse.write(
        {
            "seeds/old.csv": "id,kind,size\n1,a,1\n2,a,2\n3,b,2\n4,b,10\n5,b,\n",
            "seeds/recent.csv": "size,id,colour\n2.5,6,red\n",
            "models/answers.sql": f"""
                {{% set document = plait.sql_literal('{{"a": {{"b": [1, 2]}}, "c": "x y", "d": null}}') %}}
                with letters as (select 'a' as letter union all select 'b')
                select {listed}
                from (select {{{{ document }}}} as document) as documents
            """,
            "models/spine.sql": f"{{{{ dbt.date_spine('month', {DAY!r}, {LATER!r}) }}}}",
            "models/stacked.sql": "{{ plait.union_relations([ref('old'), ref('recent')], source_column_name=none) }}",
            "models/starred.sql": """
                select {{ plait.star(ref('recent'), except=['size']) }},
                  '{{ plait.get_column_values(ref('old'), 'kind') | join }}' as kinds
                from {{ ref('recent') }}
            """,
            "models/measured.sql": "{{ plait.get_profile(ref('old'), exclude_columns=['id']) }}",
            "models/grouped.sql": "{{ plait.get_profile(ref('old'), include_columns=['size'], group_by=['kind']) }}",
            "models/unfilled.sql": "{{ plait.get_profile(ref('old'), [], ['size'], where_clause='id < 0') }}",
        }
    )
    warehouse.run("build")
    assert dict(zip(expressions, rows(warehouse, "select * from answers")[0], strict=True)) == expressions
    expected = {
        "select * from spine": [("2024-02-10",), ("2024-03-10",)],
        "select * from stacked where id > 3": [(4, "b", 10, None), (5, "b", None, None), (6, None, 2.5, "red")],
        "select * from starred": [(6, "red", "ba")],
        f"select {MEASURES}, min, max from measured": [
            ("kind", 5, 1, 2, False, None, None, None, None, None),
            ("size", 5, 0.8, 3, False, 3.75, 2, 4.193249, "1", "10"),
        ],
        "select kind, row_count, median, std_dev_population from grouped": [("a", 2, 1.5, 0.5), ("b", 3, 6, 4)],
        f"select {MEASURES}, min from unfilled": [("size", 0, None, 0, None, None, None, None, None)],
    }
    assert {query: rows(warehouse, query) for query in expected} == expected

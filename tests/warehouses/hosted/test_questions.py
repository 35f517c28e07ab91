"""`check` and `--reuse`, which put questions of Plait's own to an adapter's warehouse."""

from engines.rows import rows

SALES = (
    "select 1 as id, cast(2.5 as decimal(9,2)) as amount, cast('new' as varchar(9)) as state, date '2024-01-01' as sold"
)


def test_the_warehouse_judges_each_query(anywhere):
    queries = {
        "misspelt": "select 1 as id,\n  uppr(state) as state",
        "mistyped": "select 1 as id,\n  sold * state as product",
        "fine": "select amount / coalesce(id, 0) as share, 1 / coalesce(id, 0) as part, upper(state) as state",
    }
    anywhere.write({f"models/{name}.sql": sql + " from {{ ref('sales') }}" for name, sql in queries.items()})
    anywhere.write({"models/sales.sql": SALES})
    printed = anywhere.run("check", code=1)
    assert "models/misspelt.sql:2" in printed and "models/mistyped.sql:2" in printed and "2 errors" in printed, printed
    assert not (anywhere.path / "shop.duckdb").exists()
    assert anywhere.sql("select * from information_schema.tables where table_name = 'sales'") == []


def test_reuse_sees_through_a_source_that_is_a_view(anywhere):
    schema = anywhere.output.get("schema", "main")
    anywhere.sql(f"create schema if not exists {schema}")
    anywhere.sql(f"create table {schema}.raw as select 1 as n")
    catalog = f"{anywhere.output['catalog']}." if anywhere.output["type"] == "trino" else ""
    anywhere.sql(f"create view {schema}.shown as select n from {catalog}{schema}.raw")
    sources = f"sources: [{{name: raw, schema: {schema}, tables: [{{name: shown}}]}}]"
    kept = "{{ config(materialized='table') }}select n from {{ source('raw', 'shown') }}"
    anywhere.write({"models/kept.sql": kept, "models/sources.yml": sources})
    anywhere.run("build --reuse")
    anywhere.run("build --reuse")
    assert anywhere.statuses() == {"kept": "reused"}
    anywhere.sql("update raw set n = 2")
    anywhere.run("build --reuse")
    assert rows(anywhere, "select * from kept") == [(2,)]


def test_reuse_skips_only_what_is_current(anywhere):
    schema = anywhere.output.get("schema", "main")
    anywhere.sql(f"create schema if not exists {schema}")
    anywhere.sql(f"create table {schema}.raw as select 1 as id, 10 as n")
    table = "{{ config(materialized='table') }}"
    anywhere.write(
        {
            "models/staged.sql": "select * from {{ source('raw', 'raw') }}",
            "models/total.sql": table + "select sum(n) as n from {{ ref('staged') }}",
            "models/apart.sql": table + "select 1 as id",
            "models/dated.sql": table + "select current_date as today",
            "models/sources.yml": f"sources: [{{name: raw, schema: {schema}, tables: [{{name: raw}}]}}]",
        }
    )

    def built():
        anywhere.run("build --reuse")
        return {name for name, status in anywhere.statuses().items() if status != "reused"}

    assert built() == {"staged", "total", "apart", "dated"}
    assert built() == {"dated"}
    anywhere.sql("update raw set n = 20")
    assert built() == {"total", "dated"}
    assert rows(anywhere, "select * from total") == [(20,)]
    if anywhere.output["type"] == "trino":  # This gives the table no new snapshot.
        anywhere.sql("alter table raw drop column n")
        anywhere.sql("alter table raw add column n integer")
        assert built() == {"total", "dated"}

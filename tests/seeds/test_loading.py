"""Seeds through the command, on DuckDB and PostgreSQL."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest
import yaml

from plait.seeds.loading import insert_rows

SPELLINGS = {"character varying": "text", "varchar": "text", "double precision": "double", "numeric": "decimal"}


def types_of(project, table):
    sql = f"select data_type from information_schema.columns where table_name = '{table}' order by ordinal_position"
    names = (name.lower().partition("(")[0].removesuffix(" without time zone") for (name,) in project.sql(sql))
    return [SPELLINGS.get(name, name) for name in names]


def tables_of(project):
    return sorted(
        name for (name,) in project.sql("select table_name from information_schema.tables where table_schema = 'main'")
    )


def test_both_engines_store_the_same_values(any_project):
    any_project.configure(seeds={"shop": {"plain": {"+fast": False}}})
    content = (
        b"n,big,f,exact,zip,day,at,ok,note,none\r\n"
        b"1,2147483648,1.5,12345678901234567.89,01730,31.01.2024,2024-01-05T10:00:00+02:00,True,"
        b'"O\'Neil, ""%s""\r\n\\N",\r\n'
        b"null,,,,,,,, ,\r\n"
    )
    any_project.write({"seeds/bulk.csv": content, "seeds/plain.csv": content, "seeds/one.csv": "t\n\\.\n\nlast\n"})
    any_project.run("seed", env={"TZ": "America/New_York", "LC_ALL": "C"})
    first = (1, 2147483648, 1.5, Decimal("12345678901234567.89"), "01730", date(2024, 1, 31), datetime(2024, 1, 5, 8))
    for table in ("bulk", "plain"):
        assert " ".join(types_of(any_project, table)) == (
            "integer bigint double decimal text date timestamp boolean text integer"
        )
        assert any_project.sql(f"select * from {table} order by n") == [
            (*first, True, 'O\'Neil, "%s"\n\\N', None),
            (None,) * 10,
        ]
    assert any_project.sql("select * from one") == [("\\.",), (None,), ("last",)]
    responses = [row["adapter_response"] for row in any_project.artifact("run_results")["results"]]
    assert {"_message": "INSERT 3", "code": "INSERT", "rows_affected": 3} in responses


def test_long_quotients_can_be_multiplied(any_project):
    any_project.write(
        {
            "seeds/rates.csv": f"rate,share\n0.{'6' * 19}7,0.{'3' * 40}\n",
            "models/squares.sql": "select rate * rate * 9 as a, share * share * 9 as b from {{ ref('rates') }}",
        }
    )
    any_project.run("check")
    any_project.run("build")
    assert [round(value, 9) for value in any_project.sql("select * from squares")[0]] == [4, 1]


@pytest.mark.parametrize(
    "product", ["mean * mean", "(mean - 1) * abs(mean + 1) + 1", "unit * unit * unit * mean * mean"]
)
def test_a_product_of_shorter_fractions_does_not_overflow(any_project, product):
    seed = f"mean,unit\n2000.{'0' * 15}1,1.{'0' * 16}1\n"
    any_project.write(
        {"seeds/means.csv": seed, "models/square.sql": f"select {product} as n from {{{{ ref('means') }}}}"}
    )
    any_project.run("build")
    assert round(any_project.sql("select n from square")[0][0], 6) == 4_000_000


@pytest.mark.parametrize("amount", ["98765432109876.51", "250.000000000000000001"])
def test_long_amounts_stay_exact_when_short_numbers_multiply_them(project, amount):
    products = "amount * -1 as a, amount * units as b, amount::double * amount as c, round(amount, 2) * amount as d"
    model = f"select {products} from {{{{ ref('paid') }}}}"
    project.write({"seeds/paid.csv": f"amount,units\n{amount},2\n", "models/products.sql": model})
    project.run("build")
    assert project.sql("select -a, b from products") == [(Decimal(amount), 2 * Decimal(amount))]


def test_a_name_keeps_the_spaces_that_sql_quotes(any_project):
    any_project.configure(seeds={"shop": {"+column_types": {" Units ": "bigint"}}})
    any_project.write({"seeds/sales.csv": "id, Units , Day ,town \n1,5,06/19/2021,Oslo\n"})
    any_project.write({"models/years.sql": "select town from {{ ref('sales') }}"})
    any_project.run("check")
    any_project.write({"models/years.sql": """select " Units " from {{ ref('sales') }}"""})
    any_project.run("check")
    sql = """select " Units " as units, right(" Day ", 4) as year, town from {{ ref('sales') }}"""
    any_project.write({"models/years.sql": sql})
    assert "warning" not in any_project.run("build")
    assert any_project.sql("select * from years") == [(5, "2021", "Oslo")]
    assert types_of(any_project, "sales") == ["integer", "bigint", "text", "text"]


def test_long_quotients_keep_every_digit_unless_the_sql_needs_a_double(any_project):
    rate, share = f"0.{'6' * 19}7", f"0.{'3' * 40}"
    model = "select cast(rate * 3 - rate as text) as a, share as b from {{ ref('rates') }}"
    any_project.write({"seeds/rates.csv": f"rate,share\n{rate},{share}\n", "models/twice.sql": model})
    any_project.run("build")
    assert any_project.sql("select * from twice") == [(f"1.{'3' * 19}4", share)]


def test_check_types_an_open_column_as_a_build_would(any_project):
    any_project.write(
        {
            "seeds/days.csv": "month,day,name\n04,06/19/2021,a\n11,06/20/2021,b\n",
            "models/passed.sql": "select * from {{ ref('days') }}",
            "models/used.sql": "select month + 1 as next, right(day, 4) as year from {{ ref('passed') }}",
        }
    )
    assert "Fully checked 2 of 2 models. 0 errors" in any_project.run("check")
    any_project.write({"models/wrong.sql": "select name + 1 as n from {{ ref('passed') }}"})
    printed = any_project.fail("check")
    assert "models/wrong.sql:1" in printed and "1 error" in printed


def test_one_column_of_blank_lines_is_nulls(any_project):
    any_project.write({"seeds/unknown.csv": b"n\n\n\n", "seeds/bare.csv": b"n\n\n", "seeds/one.csv": b"n\n1\n\n\n"})
    assert "seed-empty-row" in any_project.run("seed")
    stored = [any_project.sql(f"select n from {table}") for table in ("unknown", "bare", "one")]
    assert stored == [[(None,), (None,)], [], [(1,)]]


def test_large_files(any_project):
    count = 30_000
    notes = ['""', "plain", '"a, ""b"""', '"two\nlines"']
    clean = [f"{n},{n % 100},{notes[n % 4]},2024-01-{n % 28 + 1:02}" for n in range(count)]
    clean[20_000] = "20000,0.5,,2024-02-29"
    regional = [f"{n};1.{n % 1000:03},5;{'NULL' if n % 2 else 'é'};{n % 28 + 1}.1.2024" for n in range(count)]
    broken = [*clean[:1], *(f"{n},1,{'x' * 20},2024-01-01" for n in range(count))]
    broken[20_000] += ",more"
    any_project.write(
        {
            "seeds/clean.csv": "\n".join(["id,n,note,day", *clean]).encode(),
            "seeds/regional.csv": "\r\n".join(["Fees", "", "id;n;note;day", *regional, ""]).encode("cp1252"),
            "seeds/broken.csv": "\n".join(["id,n,note,day", *broken]).encode(),
        }
    )
    assert "seeds/broken.csv:20002" in any_project.fail("seed")
    summary = "select count(*), sum(n), count(note), max(day) from "
    assert any_project.sql(summary + "clean") == [(count, 300 * 4950 + 0.5, count * 3 // 4, date(2024, 2, 29))]
    assert any_project.sql(summary + "regional") == [(count, 30 * 1_500_000, count // 2, date(2024, 1, 28))]


def test_a_reseed_keeps_a_table_that_fits_and_replaces_one_that_does_not(any_project):
    any_project.sql("create table prices (price integer, item text, loaded text default 'yes')")
    any_project.write({"seeds/prices.csv": "item,price\ntea,10\n"})
    any_project.run("seed")
    assert any_project.sql("select * from prices") == [(10, "tea", "yes")]
    any_project.sql("create view items as select item from prices")
    any_project.write({"seeds/prices.csv": "item,price,size\ntea,10.75,big\n"})
    any_project.run("seed")
    assert any_project.sql("select * from prices") == [("tea", 10.75, "big")]
    assert any_project.sql("select * from items") == [("tea",)]
    assert tables_of(any_project) == ["items", "prices"]


def test_a_failed_load_names_the_cell_and_keeps_the_table(any_project):
    any_project.configure(seeds={"+column_types": {"n": "integer", "day": "date"}})
    any_project.write({"seeds/kept.csv": "n,day\n1,2024-01-05\n"})
    any_project.run("seed")
    for command, row in (("seed", "many,"), ("seed --full-refresh", "3,2023-02-29"), ("seed", "2.5,")):
        any_project.write({"seeds/kept.csv": f"n,day\n2,2024-01-06\n{row}\n"})
        assert "seeds/kept.csv:3" in any_project.fail(command)
        assert any_project.sql("select n from kept") == [(1,)]


def test_without_transactions_a_failed_load_still_keeps_the_table(project):
    output = project.output | {"disable_transactions": True}
    project.write({"profiles.yml": yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": output}}})})
    project.configure(seeds={"+column_types": {"n": "integer"}})
    for content, code, kept in (("n\n1\n", 0, 1), ("n\n2\n", 0, 2), ("n\nmany\n", 1, 2)):
        project.write({"seeds/kept.csv": content})
        project.run("seed", code=code)
        assert (project.sql("from kept"), tables_of(project)) == ([(kept,)], ["kept"])


def test_a_stop_comes_before_any_write_and_can_be_lifted(project):
    project.write({"seeds/sales.csv": "region,sold\nnorth,1\nsouth,4\nTotal,5\n"})
    output = project.fail("seed")
    assert "seeds/sales.csv:4" in output
    assert "plait_footer_rows: 1" in output
    assert tables_of(project) == []
    project.run("seed --allow seed-total-row")
    assert project.sql("select count(*) from sales") == [(3,)]
    project.configure(seeds={"shop": {"sales": {"+plait_footer_rows": 1}}})
    project.run("seed")
    assert project.sql("select sum(sold) from sales") == [(5,)]


def test_dbts_configs_hooks_and_empty(any_project):
    settings = {"+delimiter": "~", "+quote_columns": False, "+column_types": {"Zip": "varchar(9)", "Zipp": "text"}}
    any_project.configure(seeds=settings | {"+post-hook": "update {{ this }} set fee = fee * 2"})
    any_project.write({"seeds/fees.csv": "Zip~Fee\n12345~1.25\n"})
    assert "Did you mean `Zip`?" in any_project.run("seed --empty")
    assert (any_project.sql("select * from fees"), types_of(any_project, "fees")) == ([], ["text", "double"])
    any_project.run("seed")
    assert any_project.sql("select zip, fee from fees") == [("12345", 2.5)]


def test_a_batch_of_inserts_ends_at_its_rows_or_below_a_megabyte():
    for cell, expected in (("x", [4, 4, 2]), ("é" * 140_000, [3, 3, 3, 1])):
        sent = []
        assert insert_rows("t", ["text"], [[cell]] * 10, 4, repr, sent.append).rows == 10
        assert [sql.count("\n") for sql in sent] == expected


def test_a_view_is_not_replaced(any_project):
    any_project.sql("create view taken as select 1 as n")
    any_project.write({"seeds/taken.csv": "n\n2\n"})
    assert '"taken" is a view' in any_project.fail("seed")
    assert any_project.sql("select * from taken") == [(1,)]


def test_a_project_can_replace_each_step(any_project):
    macros = """
        {% macro default__create_csv_table(model, agate_table) %}
          {% call statement('_') %}
            create table {{ this }} (source text default 'macro'
            {%- for name in agate_table.column_names %}, {{ name }} {{ adapter.convert_type(agate_table, loop.index0) }}
            {%- endfor %})
          {% endcall %}
        {% endmacro %}

        {% macro load_csv_rows(model, agate_table) %}
          {% set largest = agate_table.columns['n'].values() | max %}
          {% do log('largest ' ~ largest ~ ' of ' ~ (agate_table.rows | length), true) %}
          {% do return(dbt.load_csv_rows(model, agate_table.limit(1))) %}
        {% endmacro %}
    """
    any_project.write({"macros/seeds.sql": macros, "seeds/sizes.csv": "n,day\n3000000000,2024-01-05\n7,\n"})
    assert "largest 3000000000 of 2" in any_project.run("seed")
    assert any_project.sql("select * from sizes") == [("macro", 3000000000, date(2024, 1, 5))]


def test_a_projects_own_materialization_can_use_the_steps(project):
    macros = """
        {% materialization seed, default %}
          {% set table = load_agate_table() %}
          {% set sql = get_csv_sql(create_csv_table(model, table), load_csv_rows(model, table)) %}
          {% call noop_statement('main', 'MINE ' ~ get_batch_size(), 'MINE', table | length) %}{{ sql }}{% endcall %}
          {% do adapter.commit() %}
          {% do return({'relations': [this.incorporate(type='table')]}) %}
        {% endmaterialization %}
    """
    project.write({"macros/seed.sql": macros, "seeds/fees.csv": "fee\n1.5\n"})
    project.run("seed")
    assert project.artifact("run_results")["results"][0]["message"] == "MINE 10000"
    assert project.sql("from fees") == [(1.5,)]


def test_a_small_seed_imports_nothing_heavy_and_leaves_no_files(postgres_project, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("temporary")
    postgres_project.write({"seeds/fees.csv": "fee\n1.5\n"})
    output = postgres_project.run("seed", env={"PYTHONPROFILEIMPORTTIME": "1", "TMPDIR": str(temporary)})
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines() if line.startswith("import time")}
    assert "psycopg" in imported
    assert not imported & {"agate", "duckdb"}
    assert list(temporary.iterdir()) == []


def test_a_seed_does_not_replace_a_view(any_project):
    any_project.sql("create view codes as select 7 as id")
    any_project.write({"seeds/codes.csv": "id\n1\n"})
    for command in ("seed", "seed --full-refresh"):
        printed = any_project.fail(command)
        assert "error[seed-over-view]" in printed and "is a view" in printed and "seeds/codes.csv" in printed
    assert any_project.sql("select * from codes") == [(7,)]


def test_seeds_load_where_duckdb_may_read_only_the_project(project):
    settings = {"allowed_directories": [str(project.path)], "enable_external_access": False}
    profile = {"shop": {"target": "dev", "outputs": {"dev": project.output | {"settings": settings}}}}
    project.write({"profiles.yml": json.dumps(profile), "seeds/fees.csv": "town,fee\nO'Hare,1.5\n"})
    project.run("seed")
    assert project.sql("from fees") == [("O'Hare", 1.5)]

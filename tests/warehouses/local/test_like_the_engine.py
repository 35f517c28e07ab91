"""What `test --local` computes is what the real engine does, or else it is not run."""

import re
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from engines import trino_server

from plait.warehouses.engine import WarehouseError
from plait.warehouses.local import local_engine
from plait.warehouses.results import NotLocal

QUERY = """
with t as (
    select 7 as i, 2 as j, cast(null as int) as z, cast(2.50 as decimal(10, 2)) as n, cast(2.5 as {float}) as f,
        cast('Ab,c' as {text}) as s, date '2024-03-31' as d, cast('2024-03-31 10:20:30' as timestamp) as ts
), u as (select 1 as k union all select 2 union all select cast(null as int))
select {} as x from t
"""
REFUSED = "an error"


def cases(engine):
    for line in Path(__file__).with_name("known_differences.sql").read_text().splitlines()[1:]:
        engines, may_skip, expression = re.fullmatch(r"(?:([a-z ]+): )?(\? )?(.*)", line).groups()
        if engine in (engines or engine):
            types = {
                "text": "string" if engine == "spark" else "varchar",
                "float": "double" + " precision" * (engine == "postgres"),
            }
            yield expression, bool(may_skip), QUERY.format(expression.format(**types), **types)


def comparable(value):
    """Clients differ in how they hand over numbers and moments."""
    if isinstance(value, date):
        return datetime.fromisoformat(value.isoformat()).replace(tzinfo=None)
    return round(float(value), 13) if isinstance(value, Decimal | float) else value


def agree(engine, ask):
    connection, differences = local_engine(engine).open({}, ".").connect(), {}
    for expression, may_skip, query in cases(engine):
        try:
            ours = comparable(connection.execute(query, fetch=True).rows[0][0])
        except NotLocal as problem:
            differences |= {} if may_skip else {expression: problem.message}
            continue
        except WarehouseError:
            ours = REFUSED
        try:
            theirs = comparable(ask(query, ours))
        except Exception:
            theirs = REFUSED
        if ours != theirs:
            differences[expression] = (ours, theirs)
    assert differences == {}


def test_postgres(postgres_project):
    agree("postgres", lambda query, _: postgres_project.sql(query)[0][0])


@pytest.mark.xdist_group("spark")
def test_spark(spark_project):
    agree("spark", lambda query, _: spark_project.sql(query)[0][0])


@pytest.mark.xdist_group("trino")
def test_trino(trino_port):
    def ask(query, ours):
        [[value]] = trino_server.query(trino_port, query)
        # Its JSON has dates as text.
        return datetime.fromisoformat(value) if isinstance(ours, datetime) and isinstance(value, str) else value

    agree("trino", ask)


@pytest.mark.parametrize(
    ("engine", "expression", "expected"),
    [
        ("snowflake", "(select avg(k::number(10, 0)) from u)", 1.5),
        ("snowflake", "(select sum(k::number(10, 2)) / 7 from u)", 0.42857143),
        ("snowflake", "(select array_size(array_agg(k / 1)) from u)", 2),
        ("snowflake", "(select array_size(array_agg(k)) from u where k > 9)", 0),
        ("snowflake", "(select max_by(k, coalesce(k, 9)) from u)", None),
        ("snowflake", "'2024-01-01 10:00:00.6'::timestamp(0)", NotLocal),
        ("snowflake", """parse_json('{"b": 1, "a": 2}')::string""", NotLocal),
        ("bigquery", "(select avg(cast(k as numeric)) from u)", 1.5),
        ("bigquery", """json_extract('{"a": null}', '$.a') is null""", NotLocal),
        ("snowflake", "(select count_if(k > 9) from u)", NotLocal),
        ("snowflake", "(select max(n) from (select count_if(k > 0) over () as n from u))", 2),
        ("snowflake", "(select max(a) from (select avg(k) over () as a from u))", 1.5),
        ("snowflake", "(select max(a) from (select avg(coalesce(k, 1)) over () as a from u))", NotLocal),
        ("snowflake", "0.1 * 0.0000000000001", NotLocal),
        ("snowflake", "100.0 * j / 3", 66.666667),
        ("snowflake", "1.50::string || 0.0::string || 1e2::string", "1.50100"),
        ("snowflake", "n * (i / j)", 8.75),
        ("snowflake", "regexp_substr('<a><b>', '<.*?>')", NotLocal),
        ("bigquery", "(select countif(k > 9) from u)", 0),
        ("bigquery", "(select max_by(k, coalesce(k, 9)) from u)", NotLocal),
        ("bigquery", "extract(week(monday) from d)", NotLocal),
        ("bigquery", "contains_substr(s, 'ab')", NotLocal),
        ("bigquery", "instr(s, 'b', -1)", NotLocal),
        ("bigquery", """json_query(json '[{"a": 1}]', 'lax $.a')""", NotLocal),
        ("bigquery", "timestamp_diff(ts, timestamp '2024-03-31 09:50:00', hour)", 0),
        ("bigquery", "datetime_diff(datetime(ts), datetime '2024-03-31 09:50:00', hour)", 1),
        ("bigquery", "datetime_diff(ts, timestamp '2024-03-31 09:50:00', hour)", NotLocal),
        ("bigquery", "timestamp_diff(date '2024-03-01', date '2024-02-29', month)", 1),
        ("redshift", "dateadd(year, 1, date '2016-02-29')", NotLocal),
        ("bigquery", "date_diff(ts, timestamp '2024-03-30 23:00:00', day)", NotLocal),
        ("bigquery", "current_date('Asia/Tokyo')", NotLocal),
        ("bigquery", "sqrt(-i)", NotLocal),
        ("redshift", "regexp_replace('a1b1', '1', 'x')", "axbx"),
        ("redshift", "add_months(date '2024-04-30', 1)", datetime(2024, 5, 31)),
        ("redshift", "dateadd(month, 1, date '2024-04-30')", datetime(2024, 5, 30)),
        ("redshift", "s in ('Ab,c', 'x')", True),
        ("redshift", "s = 'Ab,c '", NotLocal),
        ("redshift", "(select avg(k::decimal(10, 0)) from u)", NotLocal),
    ],
)
def test_warehouses_that_cannot_run_here(engine, expression, expected):
    types = {"text": "string", "float": "float64"} if engine == "bigquery" else {"text": "varchar", "float": "float"}
    connection = local_engine(engine).open({}, ".").connect()
    try:
        found = comparable(connection.execute(QUERY.format(expression, **types), fetch=True).rows[0][0])
    except NotLocal:
        found = NotLocal
    assert found == expected

"""`plait init` with --from, --empty and --type."""

import datetime
import json
import os
import sys

import duckdb
import pexpect
import pytest
import yaml

from plait import PlaitError, Project
from plait.api.starter import create_project

MESSY = {
    "Customers (2024).csv": '\ufeffCustomer ID,Name,Zip\r\n1,Zoë,01730\r\n2,"O\'Neil, Pat",94016\r\n'.encode(),
    "orders.csv": b'id,customer_id,order,Total $\n1,1,a,"1,200.50"\n2,2,b,3.25\n\n',
    "Gebühren.CSV": "Fees;;\n;;\nStadt;Gebühr;seit\nZürich;1.234,50;31.01.2024\nOslo;12,25;05.03.2024\n".encode(
        "cp1252"
    ),
    "stock.tsv": "sku\tselect\tsku\nA1\t1\tx\nB2\t2\ty\n".encode("utf-16"),
    "2023 days.csv": b'day,note\n01/02/2024,"two\nlines"\n03/04/2024,\n',
    "only header.csv": b"a,b\n",
    "old/orders.csv": b"id\n7\n",
    "events.jsonl": b'{"eventId": 1, "tags": ["a"], "who": {"Name": "x"}}\n{"eventId": 2, "tags": [], "who": null}\n',
    "it's {odd}.json": '\ufeff[{"Key": 1, "a b": true}, {"Key": 2, "a b": false}]'.encode(),
}


def test_from_ten_messy_files_to_a_tested_project_in_two_commands(project):
    project.write({f"files/{name}": content for name, content in MESSY.items()})
    duckdb.execute(f"""copy (select range as "Group" from range(3)) to '{project.path}/files/groups.parquet'""")
    project.write({"dbt_project.yml": None, "profiles.yml": None})
    said = project.run("init mine --from files")
    assert "10 staging models" in said and "Kept as text" in said
    project.path /= "mine"
    assert "WARN=0 ERROR=0" in project.run("build")
    assert {
        "unique_stg_raw__customers_2024_customer_id",
        "not_null_stg_raw__groups__group_",
    } <= project.statuses().keys()
    with duckdb.connect(project.path / "mine.duckdb") as built:
        rows = lambda sql: built.execute(sql).fetchall()  # noqa: E731
        assert rows("select name, zip from stg_raw__customers_2024") == [("Zoë", "01730"), ("O'Neil, Pat", "94016")]
        assert rows("select stadt, gebuhr, seit from stg_raw__gebuhren")[0] == (
            "Zürich",
            1234.5,
            datetime.date(2024, 1, 31),
        )
        assert rows('select "order", total from stg_raw__files_orders') == [("a", 1200.5), ("b", 3.25)]
        assert rows("from stg_raw__2023_days") == [("01/02/2024", "two\nlines"), ("03/04/2024", None)]
        assert rows("select sku, sku_2 from stg_raw__stock") == [("A1", "x"), ("B2", "y")]
        assert rows("select event_id, who.name from stg_raw__events") == [(1, "x"), (2, None)]
    assert Project(project.path).generate_properties("*", tests=False).is_current


def test_a_file_that_cannot_be_read_for_sure_is_named(project):
    broken = {"sums.csv": "item,n\na,11\nb,25\nc,7\nd,9\nTotal,52\n", "bad.json": "{", "sheet.xlsx": "x"}
    broken |= {"headless.csv": "7,a,2024-01-01\n8,b,2024-01-02\n", "cases.jsonl": '{"ID": 1}\n{"id": 2}'}
    project.write({f"files/{name}": text for name, text in broken.items()})
    with pytest.raises(PlaitError, match="no CSV, Parquet or JSON file here"):
        create_project(str(project.path / "mine"), data=str(project.path / "files"))
    assert not (project.path / "mine").exists()
    project.write({"files/good.csv": "town,2024\nOslo,1\n"})
    created = create_project(str(project.path / "mine"), data=str(project.path / "files"))
    assert created.staging_models == 1
    assert all(name in str([str(each) for each in created.warnings]) for name in broken)


def test_from_a_duckdb_file_which_is_left_as_it_is(tmp_path):
    with duckdb.connect(path := tmp_path / "mine.duckdb") as raw:
        raw.execute(
            'create schema crm; create table crm."People" as select range as id from range(3);'
            "create view v as select 1 as n"
        )
    before = path.read_bytes()
    create_project(str(tmp_path / "mine"), data=str(path))
    results = Project(tmp_path / "mine").build()
    assert results.success and results["unique_stg_crm__people_id"] and results["stg_main__v"]
    assert path.read_bytes() == before


@pytest.mark.parametrize("type", [None, "postgres", "snowflake", "bigquery", "spark"])
def test_an_empty_project_parses_once_its_variables_are_set(tmp_path, monkeypatch, type):
    created = create_project(str(tmp_path / "no"), empty=True, type=type)
    for variable in created.variables:
        monkeypatch.setenv(variable, "given")
    manifest = Project(tmp_path / "no").parse()
    assert (manifest.adapter_type, manifest.nodes) == (type or "duckdb", {})


def test_a_terminal_is_asked_for_all_but_secrets(tmp_path):
    arguments = ["-m", "plait", "init", "mine", "--empty", "--type", "postgres"]
    with pexpect.spawn(sys.executable, arguments, cwd=tmp_path, env=os.environ, timeout=120) as child:
        for question, answer in {"host": "db", "port": "6000", "user": "", "dbname": "007", "schema": ""}.items():
            child.expect(f"{question}.*: ")
            child.sendline(answer)
        child.expect("export MINE_USER=")
        child.expect(pexpect.EOF)
    assert yaml.safe_load((tmp_path / "mine/profiles.yml").read_text())["mine"]["outputs"]["dev"] == {
        "type": "postgres",
        "host": "db",
        "port": 6000,
        "user": "{{ env_var('MINE_USER') }}",
        "password": "{{ env_var('DBT_ENV_SECRET_MINE_PASSWORD') }}",
        "dbname": "007",
        "schema": "mine",
        "threads": 4,
    }


def test_an_unknown_type_leaves_nothing(project):
    assert "Did you mean `postgres`" in project.fail("init mine --type postgre")
    assert not (project.path / "mine").exists()


def test_values_arrive_unchanged_and_so_do_those_of_a_later_file(project):
    kept = {"day": "01-02-2024", "code": "12-05-10", "time": "10:00", "id": 12345678901234567890123, "a {b}": 1}
    kept["inner"] = {"day": "01-02-2024", "keys": [{"uuid": "123E4567-E89B-12D3-A456-426614174000", "n": 2**70 + 1}]}
    rows = [kept | {"iso": "2024-02-01", "at": "2024-02-01T10:00:00+02:00", "mixed": 1}, {"mixed": "x"}]
    plain = {"counts.csv": "n,day\n1,2024-01-31\n", "sizes.json": '{"n": 1}'}
    plain |= {"coded.json": '{"code": "12-05-10", "n": 1}', "exact.csv": "n,debt\n1,12345678901234567.25\n"}
    project.write({f"files/{name}": text for name, text in (plain | {"events.json": json.dumps(rows)}).items()})
    duckdb.execute(
        f"copy (select 1 as n, '01' as shop) to '{project.path}/files/sold' (format parquet, partition_by shop)"
    )
    project.run("init mine --from files")
    project.path /= "mine"
    project.write({"data/counts.csv": "day,n\n2024-01-31 10:00:00,1.5\n", "data/sizes.json": '{"n": 1.5}'})
    project.write({"data/coded.json": '{"code": "12-05-10", "n": 1.5}\n{"code": "13-05-10", "n": 2}'})
    project.run("run")
    assert "12345678901234567.25" in project.run("show -s stg_raw__exact --output json")
    project.write({"data/exact.csv": "n,debt\n1,0.255\n"})
    assert "more than 2 decimals" in project.fail("show -s stg_raw__exact")
    with duckdb.connect(project.path / "mine.duckdb") as built:
        found = lambda sql: built.execute(sql).fetchall()  # noqa: E731
        assert found("from stg_raw__events limit 1")[0][:6] == tuple(kept.values())
        assert found('select typeof(iso), epoch("at"), mixed from stg_raw__events') == [
            ("DATE", 1706774400, "1"),
            ("DATE", None, "x"),
        ]
        assert found("from stg_raw__coded") == [("12-05-10", 1.5), ("13-05-10", 2)]
        assert found("select n, hour(day) from stg_raw__counts") == [(1.5, 10)]
        assert (found("from stg_raw__sizes"), found("from stg_raw__sold")) == ([(1.5,)], [(1, "01")])


def test_a_later_json_file_is_read_exactly_or_refused(project):
    item = {"n": 1, "ratio": 0.5, "it's/on": "2024-01-31", "at": "2024-01-31T10:00:00", "ok": True}
    first = {"id": 2**70, "name": "a", "order": {"code": "12-05-10", "items": [item]}}
    project.write({"files/events.json": json.dumps(first)})
    project.run("init mine --from files")
    project.path /= "mine"

    def later(**fields):
        project.write({"data/events.json": json.dumps(first | fields)})
        return "show -s stg_raw__events --output json"

    changed = {"n": 1.5, "ratio": 2**60 + 1, "it's/on": "2024-01-31 10:00:00", "at": "2024-01-31T10:00:00+02:00"}
    for key, value in [*changed.items(), ("ok", 5), ("new", 1)]:
        said = project.fail(later(order={"items": [item, item | {key: value}]}))
        assert '"order" in events.json has a value or a key that its type in _sources.yml would lose' in said, key
    assert '"id" in events.json has a value' in project.fail(later(id=1.5))
    said = project.run(later(id=None, name="12-05-10", order={"items": [None, {"n": 7, "ratio": 3, "at": None}]}))
    assert '"name": "12-05-10"' in said and '"n": 7' in said and '"ratio": 3.0' in said


def test_a_later_csv_file_is_read_exactly_or_refused(project):
    project.write({"files/t.csv": "at,size\n2024-01-31 10:00:00,1.5\n"})
    project.run("init mine --from files")
    project.path /= "mine"
    for row, refusal in {
        "2024-01-31T10:00:00+02:00,1.5": "a time zone",
        "2024-01-31 10:00:00.123456789,1.5": "over 6 decimals",
        "2024-01-31 10:00:00,12345678901234567891": "too long for a float",
    }.items():
        project.write({"data/t.csv": f"at,size\n{row}\n"})
        assert refusal in project.fail("show -s stg_raw__t")
    project.write({"data/t.csv": "at,size\n2024-01-31T10:00:00.25,2\n,\n"})
    assert "10:00:00.25" in project.run("show -s stg_raw__t")


def test_times_with_offsets_come_to_utc_in_the_first_file_and_in_later_ones(project):
    project.write({"data/t.csv": "n,at\n1,2024-01-31T10:00:00+02:00\n", "data/u.csv": "n;at\n1;2024-01-31T10:00:00Z\n"})
    assert "warning" not in project.run("init mine --from data")
    project.path /= "mine"
    assert "2024-01-31T08:00:00" in project.run("show -s stg_raw__t --output json")
    project.write({"data/t.csv": "n,at\n1,2024-06-30T10:00:00.5-05:30\n2,2024-06-30T11:00:00Z\n3,\n"})
    shown = project.run("show -s stg_raw__t --output json", env={"TZ": "Asia/Tokyo"})
    assert "2024-06-30T15:30:00.5" in shown and "2024-06-30T11:00:00" in shown
    project.write({"data/t.csv": "n,at\n1,2024-06-30T10:00:00.123456789+01:00\n"})
    assert "over 6 decimals" in project.fail("show -s stg_raw__t")


def test_a_later_file_that_loses_nothing_is_read(project):
    rows = "at,size\n2024-01-31T10:00:00Z,1.5\n2024-01-31T10:00:00+00:00,100000000000000000000000\n"
    order = {"code": "12-05-10", "n": 1, "at": "2024-01-31 10:00:00", "sent": "2024-01-31T10:00:00Z"}
    project.write({"files/t.csv": rows, "files/events.json": json.dumps({"order": order})})
    assert "warning" not in project.run("init mine --from files")
    project.path /= "mine"
    project.write({"data/t.csv": rows + "2024-01-31 10:00:00 UTC,2\n2024-01-31T10:00:00+00,3\n"})
    assert project.run("show -s stg_raw__t --output json").count('"2024-01-31T10:00:00"') == 4
    for key, value, shown in [
        ("n", 7.0, '"n": 7,'),
        ("at", "2024-02-01", "2024-02-01T00:00:00"),
        ("at", "2024-02-01T11:30", "2024-02-01T11:30:00"),
        ("at", "2024-02-01T11:30:00.1200000", "2024-02-01T11:30:00.12"),
        ("sent", "2024-02-15 11:30:07.1200000+00", ":07.12"),
    ]:
        project.write({"data/events.json": json.dumps({"order": order | {key: value}})})
        assert shown in project.run("show -s stg_raw__events --output json")
    project.write({"data/events.json": json.dumps({"order": order | {"sent": "2024-02-15T11:30:07.1234567Z"}})})
    assert "would lose" in project.fail("show -s stg_raw__events")

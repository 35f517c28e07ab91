"""Inputs that another session changes while Plait runs."""

from contextlib import nullcontext

import psycopg
import pytest
from postgres_server import running_pgbouncer

from plait import Project, Statement
from plait.run.reuse import markers

TABLE = "{{ config(materialized='table') }} "
SOURCE = "sources: [{name: app, schema: main, tables: [{name: loaded}]}]\n"
COPY = "select n from {{ source('app', 'loaded') }}"
CAME_AND_WENT = ("insert into main.{0} values (7)", "delete from main.{0} where n = 7")


@pytest.fixture(params=[markers.SMALL, 0], ids=["by checksum", "by stamp"])
def loaded(postgres_project, request, monkeypatch):
    monkeypatch.setattr(markers, "SMALL", request.param)
    postgres_project.sql("create table loaded as select 1 as n; create table other as select 7 as n")
    postgres_project.write({"models/s.yml": SOURCE})
    return postgres_project


def build(project, around="", before="", after=""):
    """Why each node ran. Another session, which reports no statistics, writes around the first statement of a node."""
    login = {key: project.output[key] for key in ("host", "port", "user", "dbname")}
    with psycopg.connect(**login, options="-c track_counts=off", autocommit=True) as loader:
        writes = [before, after] if around else []

        def write(event):
            is_sent = isinstance(event, Statement)
            is_reading = is_sent and around in event.sql and '"node_id"' in event.sql and "count(*) = " in event.sql
            if len(writes) == 2 and is_reading:
                loader.execute(writes.pop(0))
            elif len(writes) == 1 and hasattr(event, "status"):
                loader.execute(writes.pop())

        results = Project(project.path, listener=write, threads=1).build(reuse=True)
    assert not writes
    assert not [each.message for each in results if each.status == "error"]
    return {each.node.name: each.remark.removeprefix("ran because ") for each in results if each.status != "reused"}


@pytest.mark.parametrize(
    "writes",
    [
        [each.format("loaded") for each in CAME_AND_WENT],
        ["update main.loaded set n = 7", "update main.loaded set n = 1"],
        [
            "alter table main.loaded rename to aside; alter table main.other rename to loaded",
            "alter table main.loaded rename to other; alter table main.aside rename to loaded",
        ],
    ],
    ids=["row", "value", "table"],
)
def test_a_source_that_changes_and_changes_back(loaded, writes):
    loaded.write({"models/one.sql": TABLE + COPY})
    build(loaded, "model.shop.one", *writes)
    assert (7,) in loaded.sql("select n from one")
    assert " changed" in build(loaded)["one"]
    assert loaded.sql("select n from one") == [(1,)]
    assert build(loaded) == {}


@pytest.mark.parametrize("is_pooled", [False, True])
def test_an_increment_that_is_sent_again_is_written_once(loaded, is_pooled):
    loaded.write({"models/one.sql": "{{ config(materialized='incremental') }} " + COPY})
    build(loaded)
    loaded.sql("update loaded set n = 2")
    port = loaded.output["port"]
    with running_pgbouncer(port) if is_pooled else nullcontext(port) as port:
        output = loaded.output | {"port": port}
        loaded.write({"profiles.yml": repr({"shop": {"target": "dev", "outputs": {"dev": output}}})})
        build(loaded, "model.shop.one", *(each.format("loaded") for each in CAME_AND_WENT))
    assert loaded.sql("select n from one order by n") == [(1,), (2,), (7,)]


def test_a_table_of_this_run_that_is_edited_before_it_is_read(loaded):
    loaded.write({"models/one.sql": TABLE + COPY, "models/two.sql": TABLE + "select n from {{ ref('one') }}"})
    build(loaded, "model.shop.two", "update main.one set n = 7", "select")
    build(loaded)
    assert loaded.sql("select n from two") == [(1,)]


@pytest.mark.parametrize("others", [[], ["not_null"]], ids=["alone", "shared"])
def test_a_test_that_passed_on_a_row_that_went(loaded, others):
    tests = [{"relationships": {"name": "known", "arguments": {"to": "source('app', 'loaded')", "field": "n"}}}]
    models = [{"name": "one", "columns": [{"name": "n", "data_tests": tests + others}]}]
    loaded.write({"models/one.sql": "select 7 as n", "models/s.yml": f"{SOURCE}models: {models}"})
    build(loaded, "test.shop.", *(each.format("loaded") for each in CAME_AND_WENT))
    assert Project(loaded.path).build(reuse=True)["known"].status == "fail"


def test_every_kind_of_build_gets_its_record(loaded):
    contract = "config: {contract: {enforced: true}}, columns: [{name: n, data_type: int}]"
    limited = "columns: [{name: n, data_tests: [{not_null: {config: {limit: 5}}}]}]"
    increment = "{{ config(materialized='incremental', unique_key='n') }} "
    loaded.write({
        "models/s.yml": f"{SOURCE}models: [{{name: promised, {contract}}}, {{name: kept, {limited}}}]",
        "models/promised.sql": TABLE + COPY + " -- why",
        "models/indexed.sql": "{{ config(materialized='table', unlogged=true, indexes=[{'columns': ['n']}]) }} " + COPY,
        "models/kept.sql": increment + "select n from {{ ref('promised') }} join {{ ref('indexed') }} using (n)",
    })  # fmt: skip
    for value in (2, 3):
        assert len(build(loaded)) == 4
        assert build(loaded) == {}
        loaded.sql(f"insert into loaded values ({value})")


def test_a_failure_is_placed_in_the_model(loaded):
    loaded.write({"models/one.sql": TABLE + "select 1 / (n - 1) as n from {{ source('app', 'loaded') }}"})
    with_reuse, without = (Project(loaded.path).build(reuse=reuse)["one"].message for reuse in (True, False))
    assert with_reuse == without

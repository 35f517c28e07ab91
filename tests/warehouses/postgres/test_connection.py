"""PostgreSQL's profile keys, catalog and locks."""

import pytest
import yaml
from postgres_server import free_port, running_postgres

from plait.api.project import Project
from plait.context.context import Context
from plait.diagnostics import PlaitError


def with_profile(sandbox, **keys):
    sandbox.write(
        {"profiles.yml": yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": sandbox.output | keys}}})}
    )
    return Project(sandbox.path)


def test_role_and_search_path_hold_for_every_node(postgres_project):
    postgres_project.sql("create role builder superuser")
    model = "{{ config(materialized='table', post_hook='reset role; set search_path = x') }} -- %s\n"
    model += "select current_user::text as who, current_setting('search_path') as path"
    postgres_project.write({"models/a.sql": model % "", "models/b.sql": model % "{{ ref('a') }}"})
    assert with_profile(postgres_project, role="builder", search_path="main, public").run(threads=1).success
    assert postgres_project.sql("select * from b") == [("builder", "main, public")]


def test_logging_in_with_a_password(postgres_project):
    with running_postgres("host all plait 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n") as port:
        login = {"port": port, "dbname": "postgres"}
        creation = "create role analyst login password 'a b''c'"
        assert with_profile(postgres_project, **login).run_operation(sql=creation).success
        right = with_profile(postgres_project, **login, user="analyst", password="a b'c")
        assert right.query("select current_user::text, '{{ target.password | default }}'").rows == [("analyst", "")]
        with_profile(postgres_project, **login, user="analyst", password="hunter2")
        output = postgres_project.fail("show --inline 'select 1' --debug")
    assert "password authentication failed" in output and "hunter2" not in output


def test_no_server_and_missing_keys_are_explained(postgres_project):
    with pytest.raises(PlaitError, match=r"Cannot connect to 127\.0\.0\.1"):
        with_profile(postgres_project, port=free_port()).query("select 1")
    with pytest.raises(PlaitError, match="needs `host`"):
        with_profile(postgres_project, host=None).parse()


def test_columns_agree_with_the_information_schema(postgres_project):
    postgres_project.sql("""
        create type main.mood as enum ('ok');
        create domain main.code as varchar(4);
        create table main."T" (a int, b varchar(5), c numeric(8,2), d text[], e main.mood, f main.code, g timestamp(3));
        create materialized view main.copy as select * from main."T" """)
    standard = postgres_project.sql("""
        select column_name, data_type, character_maximum_length, numeric_precision, numeric_scale
        from information_schema.columns where table_name = 'T' order by ordinal_position""")
    macro = "{% macro of(name) %}{{ return(adapter.get_columns_in_relation(api.Relation.create(none, 'main', name))) }}"
    postgres_project.write({"macros/of.sql": macro + "{% endmacro %}"})
    for name in ("T", "copy"):
        columns = Project(postgres_project.path).call("of", name)
        assert [(c.name, c.dtype, c.char_size, c.numeric_precision, c.numeric_scale) for c in columns] == standard
        assert [c.expanded_data_type for c in columns[3:5]] == ["text[]", "main.mood"]


def test_dropping_a_table_forgets_its_views(postgres_project):
    postgres_project.sql(
        "create table t (a int); create view v as table t; create view w as table v; create table u ()"
    )
    macro = """
        {% macro drop() %}
          {% do adapter.drop_relation(adapter.get_relation(target.database, 'main', 't')) %}
          {{ return(adapter.list_relations(target.database, 'main') | map(attribute='name') | list) }}
        {% endmacro %}"""
    postgres_project.write({"macros/drop.sql": macro})
    assert Project(postgres_project.path).call("drop") == ["u"]


def test_another_database_is_refused(postgres_project):
    postgres_project.write({"models/m.sql": "{{ config(database='elsewhere') }} select 1 as id"})
    assert "Cross-db references" in postgres_project.fail("run")


def test_runs_at_once_do_not_repeat_keys(postgres_project):
    model = """
        {{ config(materialized='incremental', unique_key='id', schema='new', post_hook='select pg_sleep(0.4)') }}
        select generate_series(1, {{ var('rows') }}) as id"""
    postgres_project.write({"models/m.sql": model})
    for rows in (3, 6):
        runs = [postgres_project.start(f"run --vars 'rows: {rows}' --target-path target{n}") for n in range(2)]
        outputs = [run.communicate()[0] for run in runs]
        assert [run.returncode for run in runs] == [0, 0], outputs
        assert postgres_project.sql("select count(*) from main_new.m") == [(rows,)]


def test_a_hooks_own_commit_does_not_spoil_the_rebuild(postgres_project):
    table = "{{ config(materialized='table', pre_hook='commit') }} select 1 as id"
    postgres_project.write({"models/t.sql": table, "models/v.sql": "select * from {{ ref('t') }}"})
    project = Project(postgres_project.path)
    assert project.run().success and project.run("t").success
    assert postgres_project.sql("select * from v") == [(1,)]


def test_autocommit_lets_a_hook_vacuum(postgres_project):
    postgres_project.write(
        {"models/t.sql": "{{ config(materialized='table', post_hook='vacuum {{ this }}') }} select 1"}
    )
    assert "inside a transaction" in Project(postgres_project.path).run()["t"].message
    assert with_profile(postgres_project, autocommit=True).run().success


def test_a_connection_cut_while_idle_is_replaced(postgres_project, monkeypatch):
    monkeypatch.setattr("plait.warehouses.postgres.connection.MAX_IDLE_SECONDS", 0)
    with Project(postgres_project.path).open("run") as invocation:
        assert invocation.manifest
        access, context = invocation.session.access, Context(invocation.session)
        [(backend,)] = access.execute(context, "select pg_backend_pid()", fetch=True).rows
        access.release()
        postgres_project.sql(f"select pg_terminate_backend({backend}, 5000)")
        assert access.execute(context, "select 1", fetch=True).rows == [(1,)]

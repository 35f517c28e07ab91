"""PostgreSQL through PgBouncer in transaction mode, where a client has no session of its own."""

from contextlib import ExitStack

import psycopg
import pytest
import yaml
from postgres_server import running_pgbouncer

LEFT_BEHIND = """
    select 'lock' from pg_locks where locktype = 'advisory'
      and database = (select oid from pg_database where datname = current_database())
    union all select relname::text from pg_class where relpersistence = 't'
"""
VACUUM = {"sql": "vacuum {{ this }}", "transaction": False}
INCREMENT = """
    {{ config(materialized='incremental', unique_key='id', schema='new', post_hook='select pg_sleep(0.3)') }}
    select generate_series(1, {{ var('rows', 3) }}) as id
"""


def use(project, **keys):
    project.write(
        {"profiles.yml": yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": project.output | keys}}})}
    )


def connect(project, port):
    return psycopg.connect(host="127.0.0.1", port=port, user="plait", dbname=project.output["dbname"])


@pytest.fixture
def pooled(postgres_project, postgres_port, request):
    size = getattr(request, "param", 3)
    with running_pgbouncer(postgres_port, default_pool_size=size) as port:
        with ExitStack() as clients:  # Fill the pool, so that each transaction gets another session.
            for _ in range(size):
                clients.enter_context(connect(postgres_project, port)).execute("select 1")
        postgres_project.output |= {"port": port}
        use(postgres_project)
        yield postgres_project


@pytest.mark.parametrize("pooled", [1, 3], indirect=True)
def test_every_kind_of_node_builds_again_and_leaves_nothing_behind(pooled):
    role = f"builder_{pooled.output['dbname']}"
    pooled.sql(f"create role {role} superuser")
    use(pooled, role=role)
    pooled.configure(**{"on-run-start": "create table if not exists main.hooked (n int)"})
    pooled.write(
        {
            "seeds/ids.csv": "id\n1\n2\n",
            "models/v.sql": "select * from {{ ref('ids') }}",
            "models/t.sql": """
                {{ config(materialized='table') }}
                {% if execute %}{% do run_query('create temporary table scratch as select 1') %}{% endif %}
                select id from {{ ref('v') }}, scratch
            """,
            "models/m.sql": INCREMENT,
            "models/swept.sql": f"{{{{ config(materialized='table', post_hook={VACUUM}) }}}} select 1 as n",
            "snapshots/s.sql": """
                {% snapshot s %}{{ config(unique_key='id', strategy='check', check_cols='all') }}
                select * from {{ ref('t') }}{% endsnapshot %}
            """,
        }
    )
    for _ in range(3):
        pooled.run("build")
        assert pooled.sql(LEFT_BEHIND) == []
    assert pooled.sql("select (select count(*) from s), (select count(*) from main_new.m)") == [(2, 3)]
    assert pooled.sql("select distinct tableowner from pg_tables where schemaname like 'main%'") == [(role,)]
    for _ in range(3):
        with connect(pooled, pooled.output["port"]) as other:
            assert other.execute("select current_user").fetchall() == [("plait",)]


def test_runs_at_once_take_turns(pooled):
    pooled.write({"models/m.sql": INCREMENT})
    for rows in (3, 6):
        runs = [pooled.start(f"run --vars 'rows: {rows}' --target-path target{n}") for n in range(3)]
        outputs = [run.communicate(timeout=60)[0] for run in runs]
        assert [run.returncode for run in runs] == [0, 0, 0], outputs
        assert pooled.sql("select count(*) from main_new.m") == [(rows,)]


def test_a_failed_node_keeps_what_ran_outside_its_transaction(pooled):
    pooled.sql("create table audit (n int)")
    hooks = "[{'sql': 'insert into main.audit values (1)', 'transaction': false}, 'insert into main.audit values (2)']"
    pooled.write({"models/m.sql": f"{{{{ config(materialized='table', pre_hook={hooks}) }}}} select 1 / 0 as n"})
    assert "division by zero" in pooled.fail("run")
    assert (pooled.sql("select n from audit"), pooled.sql(LEFT_BEHIND)) == ([(1,)], [])


@pytest.mark.parametrize("fixture", ["postgres_project", "pooled"])
def test_the_wait_for_a_lock_ends(request, fixture, postgres_port):
    from plait.warehouses.postgres.connection import _lock_key

    project = request.getfixturevalue(fixture)
    use(project, plait_lock_timeout=1)
    project.write({"models/m.sql": "select 1 as n", "models/other.sql": "select 1 as n"})
    with connect(project, postgres_port) as holder:
        holder.execute("select pg_advisory_lock(%s)", [_lock_key("main.m")])
        assert f"pg_terminate_backend({holder.info.backend_pid})" in project.fail("run")
    assert project.statuses() == {"m": "error", "other": "success"}


@pytest.mark.parametrize("fixture", ["postgres_project", "pooled"])
def test_the_wait_for_a_table_ends(request, fixture, postgres_port):
    project = request.getfixturevalue(fixture)
    use(project, plait_lock_timeout=1)
    project.write({"models/m.sql": "{{ config(materialized='table') }} select 1 as n"})
    project.run("run")
    with connect(project, postgres_port) as reader:
        reader.execute("table main.m")
        assert "lock timeout" in project.fail("run")


def test_a_routine_has_the_role_and_may_commit(pooled):
    role = f"caller_{pooled.output['dbname']}"
    pooled.sql(f"create role {role} superuser; create table seen (who text)")
    blocks = ["insert into main.seen values (current_user);", "insert into main.seen values (null); commit;"]
    hooks = [{"sql": f"do $$ begin {block} end $$", "transaction": False} for block in blocks]
    pooled.write({"models/m.sql": f"{{{{ config(post_hook={hooks[:1]}) }}}} select 1 as n"})
    use(pooled, role=role)
    pooled.run("run")
    pooled.write({"models/m.sql": f"{{{{ config(post_hook={hooks[1:]}) }}}} select 1 as n"})
    use(pooled)
    pooled.run("run")
    assert pooled.sql("select who from seen order by 1") == [(role,), (None,)]


def test_reuse_leaves_nothing_behind(pooled):
    role = f"reuser_{pooled.output['dbname']}"
    pooled.sql(f"create role {role} superuser")
    use(pooled, role=role)
    pooled.write({
        "models/grown.sql": "{{ config(materialized='incremental', unique_key='id') }} select 1 as id",
        "models/copy.sql": "select {{ adapter.get_columns_in_relation(ref('grown')) | length }} as n",
    })  # fmt: skip
    pooled.run("build --reuse")
    assert "REUSED=2" in pooled.run("build --reuse")
    assert pooled.sql(LEFT_BEHIND) == []

"""What is particular to Spark: on Spark itself, and on Sail where it takes Delta."""

import signal
import time

import pytest
from conftest import Sandbox
from engines import emulators
from engines.rows import rows
from engines.spark_servers import ON_LOOPBACK, SMALL, require_pyspark
from warehouses.test_same_rows import incremental

pytestmark = pytest.mark.xdist_group("spark")

EVENTS = "id,day,month,amount\n1,2024-01-01,1,10\n2,2024-01-02,1,20\n"
LATER_EVENTS = "id,day,month,amount\n3,2024-01-02,1,22\n4,2024-01-03,1,30\n"
FAILING = "select cast(raise_error('on purpose') as int) as id, 1 as part"


def table(settings="", query="select * from {{ ref('events') }}"):
    return f"{{{{ config(materialized='table', {settings}) }}}}\n{query}"


def facts(sandbox, name):
    return {row[0]: row[1] for row in sandbox.sql(f"describe extended {name}")}


def names(sandbox):
    return {row[1] for row in sandbox.sql("show tables") if not row[2]}


def test_layouts_and_strategies_over_two_runs(spark_project):
    batches = "incremental_strategy='microbatch', event_time='day', batch_size='day', begin='2024-01-01', partition_by="
    spark_project.write(
        {
            "seeds/events.csv": EVENTS,
            "seeds/seeds.yml": "seeds: [{name: events, config: {event_time: day}}]",
            "models/laid_out.sql": table(
                "file_format='orc', partition_by='day', clustered_by='id', buckets=2, tblproperties={'team': \"o'b\"},"
                " options={'compression': 'zlib'}, persist_docs={'relation': true, 'columns': true}"
            ),
            "models/placed.sql": table(f"location_root='{spark_project.path}/lake', partition_by='day'"),
            "models/seen.sql": "{{ config(persist_docs={'columns': true}) }} select id from {{ ref('laid_out') }};",
            "models/turned.sql": "{{ config(materialized=var('kind', 'table')) }} select array(1) as ids",
            "models/appended.sql": incremental(""),
            "models/by_day.sql": incremental("incremental_strategy='insert_overwrite', partition_by='day'"),
            "models/whole.sql": incremental(
                "incremental_strategy='insert_overwrite'",
                "select id from {{ ref('events') }} {{ 'union all select max(id) from ' ~ this if is_incremental() }}",
            ),
            "models/daily.sql": incremental(batches + "'day'"),
            "models/monthly.sql": incremental(batches + "'month'"),
            "models/changed.sql": incremental(
                "on_schema_change='sync_all_columns', partition_by='month'",
                "select {{ 'id + 0.5 as id, amount' if is_incremental() else 'id, day' }}, month "
                "from {{ ref('events') }}",
            ),
            "functions/doubled.sql": "2 * n",
            "functions/doubled.yml": """
                functions: [{name: doubled, arguments: [{name: n, data_type: int}], returns: {data_type: int}}]
            """,
            "models/docs.yml": """
                models:
                  - name: laid_out
                    description: It's ${env:HOME} \\ here
                    columns: [{name: id, description: The key}, {name: day, description: The partition}]
                  - {name: seen, columns: [{name: ID, description: Its key}]}
                unit_tests:
                  - name: nested
                    model: turned
                    given: []
                    expect: {rows: [{ids: "array(cast('1' as int))"}]}
            """,
        }
    )
    spark_project.run("build --event-time-start 2024-01-01 --event-time-end 2024-01-03")
    spark_project.write({"seeds/events.csv": LATER_EVENTS})
    spark_project.run("build --vars 'kind: view' --event-time-start 2024-01-02 --event-time-end 2024-01-04")

    expected = {
        **{name: [3, 4] for name in ("laid_out", "placed", "seen")},
        **{name: [1, 3, 4] for name in ("by_day", "daily", "monthly")},
        "appended": [1, 2, 3, 4],
        "whole": [2, 3, 4],
        "changed": [1, 2, 3.5, 4.5],
    }
    assert {name: [id for (id,) in rows(spark_project, f"select id from {name}")] for name in expected} == expected
    assert rows(spark_project, "select * from changed where id < 4") == [(1, None, 1), (2, None, 1), (3.5, 22, 1)]
    assert names(spark_project) == {*expected, "events", "turned"}
    assert rows(spark_project, "select doubled(4)") == [(8,)]
    assert facts(spark_project, "turned")["Type"] == "VIEW"
    assert sorted(path.name for path in spark_project.path.glob("lake/placed/day=*")) == [
        "day=2024-01-02",
        "day=2024-01-03",
    ]
    layout = facts(spark_project, "laid_out")
    assert (layout["Provider"], layout["Num Buckets"], layout["Comment"]) == ("orc", "2", "It's ${env:HOME} \\ here")
    assert "team=o'b" in layout["Table Properties"] and "zlib" in layout["Storage Properties"]
    assert [spark_project.sql(f"describe {name}")[0][2] for name in ("laid_out", "seen")] == ["The key", "Its key"]

    spark_project.run("docs generate --no-compile")
    catalog = spark_project.artifact("catalog")["nodes"]
    types = {key: [column["type"] for column in each["columns"].values()] for key, each in catalog.items()}
    assert types["seed.shop.events"] == ["bigint", "date", "bigint", "bigint"]
    assert types["model.shop.turned"] == ["array<int>"]
    assert catalog["model.shop.seen"]["metadata"]["type"] == "view"


def test_a_batch_writes_back_the_other_periods_of_its_partition_whole(spark_project):
    settings = "incremental_strategy='microbatch', event_time='day', batch_size='day', begin='2024-01-01', "
    settings += "partition_by=['month', 'region'], on_schema_change="
    first = "select 9007199254740993 as size, 'kept' as note, date '2024-01-01' as day, 1 as month, '' as region"
    later = (
        "select cast(2 as double) as size{}, explode(array(date '2024-01-02', null)) as day, 1 as month, '' as region"
    )
    modes = {"append_new_columns": "", "ignore": ", cast(null as string) as note"}
    spark_project.write({f"models/{mode}.sql": incremental(f"{settings}'{mode}'", first) for mode in modes})
    spark_project.run("run --event-time-start 2024-01-01 --event-time-end 2024-01-02")
    for mode, note in modes.items():
        spark_project.write({f"models/{mode}.sql": incremental(f"{settings}'{mode}'", later.format(note))})
    for _ in range(2):
        spark_project.run("run --event-time-start 2024-01-02 --event-time-end 2024-01-03")
    for mode in modes:
        assert rows(spark_project, f"select day, size, note from `{mode}`") == [
            *[(None, 2, None), ("2024-01-01", 9007199254740993, "kept"), ("2024-01-02", 2, None)]
        ]


def test_freshness_and_a_clone(spark_project):
    spark_project.sql("create table raw as select current_timestamp() as loaded_at")
    config = "{loaded_at_field: loaded_at, freshness: {warn_after: {count: 1, period: day}}}"
    source = f"{{name: lake, schema: {spark_project.output['schema']}, tables: [{{name: raw, config: {config}}}]}}"
    spark_project.write({"models/raw.yml": f"sources: [{source}]"})
    spark_project.write({"models/kept.sql": table("alias=var('name', 'kept')", "select 1 as id")})
    spark_project.run("source freshness")
    assert [each["status"] for each in spark_project.artifact("sources")["results"]] == ["pass"]
    spark_project.run("run --target-path state")
    spark_project.run("clone --state state --vars 'name: copied'")
    assert rows(spark_project, "select * from copied") == [(1,)]


def test_a_query_that_fails_as_it_runs_leaves_the_old_rows(spark_project):
    query = "{% if var('fail', false) %}" + FAILING + "{% else %}select 1 as id, 1 as part{% endif %}"
    models = {
        "rebuilt": table("", query),
        "placed": table(f"location_root='{spark_project.path}/lake'", query),
        "whole": incremental("incremental_strategy='insert_overwrite'", query),
        "by_part": incremental("incremental_strategy='insert_overwrite', partition_by='part'", query),
    }
    spark_project.write({f"models/{name}.sql": text for name, text in models.items()})
    spark_project.write(
        {
            "seeds/codes.csv": "id,part\n1,1\n",
            "seeds/seeds.yml": "seeds: [{name: codes, config: {column_types: {part: tinyint}}}]",
        }
    )
    spark_project.run("build")
    spark_project.write(
        {
            "seeds/codes.csv": "id,part\n2,2\n3,300\n",
            "macros/doubled.sql": "{% macro doubled() %}\n2 * amonut\n{% endmacro %}",
            "models/misspelt.sql": "-- é\nselect\n  {{ doubled() }} as twice\nfrom (select 1 as amount)",
            "models/unparsed.sql": "select 1 as a,\n  2 as b b2\n",
        }
    )
    printed = spark_project.run("build --vars 'fail: true'", code=1)
    assert set(spark_project.statuses().values()) == {"error"}
    assert {name: rows(spark_project, f"select * from {name}") for name in names(spark_project)} == {
        name: [(1, 1)] for name in (*models, "codes")
    }
    assert printed.count("] on purpose") == 1
    results = spark_project.artifact("run_results")["results"]
    assert {row["unique_id"].split(".")[2] for row in results if "] on purpose" in row["message"]} == set(models)
    for place in ("seeds/codes.csv:3", "macros/doubled.sql:2", "models/unparsed.sql:2"):
        assert f"--> {place}" in printed
    assert "org.apache" not in printed and "Project [" not in printed


def test_expressions_that_only_spark_spells_so(spark_project):
    saturday, sunday = "'2024-01-06 23:50:00'", "'2024-01-07 00:10:00'"
    expected = {
        **{f"dbt.datediff({saturday!r}, {sunday!r}, '{part}')": 1 for part in ("week", "day", "hour")},
        f"dbt.datediff({sunday!r}, \"'2024-01-13'\", 'week')": 0,
        f"dbt.datediff({sunday!r}, \"'2023-12-31'\", 'quarter')": -1,
        f"dbt.dateadd('millisecond', 1500, {sunday!r})": "2024-01-07 00:10:01.500000",
        "dbt.listagg('letter', \"'+'\", 'order by letter desc', 2)": "c+b",
        "'size(%s)' % dbt.array_append(dbt.array_concat(dbt.array_construct([]), dbt.array_construct([1])), 2)": 2,
        "plait.json_value(plait.sql_literal('{\"a.b\": [null]}'), ['a.b', 0])": None,
        "plait.json_value(plait.sql_literal('{\"a.b\": 1.5}'), ['a.b'], 'float')": 1.5,
        "plait.sql_literal('${env:HOME}')": "${env:HOME}",
    }
    listed = ", ".join(f"{{{{ {source} }}}} as value_{index}" for index, source in enumerate(expected))
    spark_project.write(
        {
            "models/answers.sql": f"select {listed} from values ('a'), ('c'), ('b') as letters(letter)",
            "models/untyped.sql": table(
                "", "select {{ plait.json_value(plait.sql_literal('[\"x\"]'), [0], 'float') }} as n"
            ),
        }
    )
    assert "is not of type float: x" in spark_project.fail("run")
    assert dict(zip(expected, rows(spark_project, "select * from answers")[0], strict=True)) == expected


def test_a_models_own_template_can_have_its_table_written_again(spark_project):
    retype = "{% if is_incremental() %}{% do alter_column_type(this, 'n', 'string') %}{% endif %}"
    spark_project.write({"models/kept.sql": "{{ config(materialized='incremental') }}" + retype + "select 1 as n"})
    spark_project.run("run")
    spark_project.run("run")
    assert rows(spark_project, "select n from kept") == [("1",), ("1",)]


def test_a_swap_that_fails_halfway_puts_the_old_table_back(spark_project):
    # An external table keeps its folder when it is renamed, so the new table cannot move there.
    spark_project.sql(f"create table kept using parquet location '{spark_project.path}/tables/kept' as select 1 as id")
    spark_project.write({"models/kept.sql": table("", "select 2 as id")})
    assert "LOCATION_ALREADY_EXISTS" in spark_project.fail("run")
    assert names(spark_project) == {"kept"} and rows(spark_project, "select * from kept") == [(1,)]


@pytest.mark.parametrize("kind", ["spark", "delta"])
def test_a_write_that_meets_a_value_too_wide_is_done_once_more_and_only_once(kind, request):
    sandbox = request.getfixturevalue(f"{kind}_project")
    query = "select {{ '2 as id, 2.5' if is_incremental() else '1 as id, 1' }} as amount, 'abc' as word"
    settings = "incremental_strategy='insert_overwrite', partition_by='id'" if kind == "spark" else "unique_key='id'"
    sandbox.write({"models/guarded.sql": incremental(settings, query), "models/asked.sql": incremental("", query)})
    sandbox.run("run")
    sandbox.write(
        {"models/misspelt.sql": incremental("", "select\n  {{ 'nothing' if is_incremental() else 1 }} as id")}
    )
    sandbox.run("run -s misspelt")
    printed = sandbox.fail("run")
    assert kind == "delta" or "--> models/misspelt.sql:3" in printed
    for name in ("guarded", "asked"):
        assert rows(sandbox, f"select id, amount from {name}") == [(1, 1), (2, 2.5)]


def test_nested_values_are_never_stored_wrong(spark_project):
    cases = {
        "moved": ("named_struct('a', 1, 'b', 2)", "named_struct('b', 20, 'a', 10)"),
        "rounded": ("map('k', 1)", "map('k', 2.5)"),
        "fitting": ("array(map('k', 1))", "array(map('k', 2L))"),
    }
    for name, (first, later) in cases.items():
        query = f"select {{{{ {later!r} if is_incremental() else {first!r} }}}} as nested"
        spark_project.write({f"models/{name}.sql": incremental("", query)})
    spark_project.run("run")
    assert spark_project.fail("run").count("--allow lossy-column") == 2
    assert spark_project.statuses() == {"moved": "error", "rounded": "error", "fitting": "success"}


def test_overwrites_stay_dynamic_after_a_hook_has_changed_the_setting(spark_project):
    overwriting = "incremental_strategy='insert_overwrite', partition_by='part'"
    static = ", pre_hook='set spark.sql.sources.partitionOverwriteMode = static'"
    spark_project.write(
        {
            "models/one.sql": incremental(overwriting, "select 0 as id, {{ 2 if is_incremental() else 1 }} as part"),
            "models/two.sql": incremental(
                overwriting + static, "select 0 as id, max(part) as part from {{ ref('one') }}"
            ),
        }
    )
    for _ in range(2):
        spark_project.run("run")
    assert rows(spark_project, "select part from two") == [(1,), (2,)]


def test_a_contract_on_delta_refuses_a_row_before_it_replaces_the_table(delta_project):
    delta_project.write(
        {
            "models/priced.sql": table("", "select {{ var('price', 5) }} as price, 'a' as sku"),
            "models/priced.yml": """
                models:
                  - name: priced
                    config: {contract: {enforced: true}}
                    columns:
                      - {name: sku, data_type: string, constraints: [{type: unique}, {type: not_null}]}
                      - {name: price, data_type: int, constraints: [{type: check, expression: price > 0}]}
            """,
        }
    )
    assert "unique is not enforced" in delta_project.run("run")
    assert "A row breaks the constraint: price > 0" in delta_project.fail("run --vars 'price: -1'")
    assert rows(delta_project, "select * from priced") == [("a", 5)]
    with pytest.raises(Exception, match="not_null_1"):
        delta_project.sql("insert into priced values (null, 1)")


def test_what_is_written_for_formats_that_no_server_here_has(spark_project):
    # In capitals, because Spark's own SQL may not set the property that Iceberg does.
    spark_project.sql("create table lake using parquet tblproperties (TABLE_TYPE = 'ICEBERG') as select 1 as id")
    pieces = """
        {{ options_clause() }} merges: {{ plait_merges_on_key('default') }}
        on {{ plait_keys_match(['id'], ['new.id'], ['old.id'], []) }}
        {% if execute %}iceberg: {{ adapter.get_relation(none, this.schema, 'lake').is_iceberg }}{% endif %}
    """
    hudi = "file_format='hudi', unique_key='id'"
    spark_project.write({"models/keyed.sql": incremental(hudi, pieces)})
    spark_project.write({"models/ordered.sql": incremental(hudi + ", options={'preCombineField': 'at'}", pieces)})
    spark_project.run("compile")
    keyed, ordered = (spark_project.read(f"target/compiled/shop/models/{name}.sql") for name in ("keyed", "ordered"))
    assert "options ('primaryKey' = 'id') merges: True" in keyed and "merges: False" in ordered
    assert "on new.id = old.id\n" in keyed and "iceberg: True" in keyed


def test_history_that_a_killed_run_left_aside_is_not_started_again(delta_project):
    delta_project.sql("create table log__dbt_backup using delta as select 1 as id")
    delta_project.write({"models/log.sql": incremental("", "select 2 as id")})
    assert "log__dbt_backup rename to" in delta_project.fail("run")
    assert names(delta_project) == {"log__dbt_backup"}


def test_configs_that_spark_cannot_honour(delta_project):
    parquet = "file_format='parquet', "
    complaints = {
        incremental(parquet + "incremental_strategy='merge'", "select 1"): "requires file_format be set to 'delta'",
        incremental(parquet + "unique_key='id'", "select 1"): "so keys would repeat",
        incremental("incremental_strategy='delete+insert'", "select 1"): "not valid for this adapter",
        incremental(
            "file_format='iceberg', incremental_strategy='microbatch', event_time='day', batch_size='day', "
            "begin='2024-01-01', partition_by=['months(day)', 'bucket(4, id)']",
            "select 1",
        ): "Add days(day) to `partition_by`",
        table("file_format='parqet'", "select 1"): "Did you mean `parquet`?",
        table("partition_by={'field': 'day'}", "select 1"): "a column or a list of columns",
        table("clustered_by='id'", "select 1"): "no effect without each other",
        table("grants={'select': ['all']}", "select 1"): "Spark has no grants",
        "{{ config(materialized='materialized_view') }} select 1": "materialized views",
    }
    delta_project.write({f"models/m{index}.sql": text for index, text in enumerate(complaints)})
    delta_project.fail("run")
    messages = {each["unique_id"]: each["message"] for each in delta_project.artifact("run_results")["results"]}
    for index, complaint in enumerate(complaints.values()):
        assert complaint in messages[f"model.shop.m{index}"]
    assert not names(delta_project)

    delta_project.write({"macros/own.sql": "{% macro dbt_spark_get_incremental_sql() %}{% endmacro %}"})
    delta_project.write({"models/plain.sql": incremental("", "select 1 as id")})
    assert "--allow uncalled-macro" in delta_project.fail("run -s plain")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"method": "thrift"}, "does not reach Spark by `method: thrift`"),
        ({"password": "hush-hush"}, "nothing that stands for the profile's `password`"),
        ({"database": "other"}, "sets `database`, which a name"),
        ({"token": "hush-hush"}, "Cannot connect to the Spark Connect server at 127.0.0.1"),
    ],
)
def test_profiles_that_lead_nowhere(tmp_path, settings, complaint):
    require_pyspark(java=False)
    output = {
        "type": "spark",
        "method": "connect",
        "host": "127.0.0.1",
        "port": emulators.free_port(),
        "schema": "main",
    }
    sandbox = Sandbox(tmp_path, output | {"connect_timeout": 1} | settings, None)
    sandbox.write({"models/one.sql": "select 1 as id"})
    printed = sandbox.fail("run")
    assert complaint in printed and "hush-hush" not in printed


def interrupt(sandbox, arguments, has_started, env=None):
    """Send Ctrl-C once the command has got that far."""
    with sandbox.start(arguments, env) as process:
        try:
            deadline = time.monotonic() + emulators.PATIENCE * 2
            while not has_started() and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.002)
            process.send_signal(signal.SIGINT)
            printed, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 2 and "Traceback" not in printed, printed
    return printed


ENDLESS = "select max(hash(id)) as id from range(0, 1000000000000, 1, 2)"


def test_ctrl_c_cancels_the_query_on_the_server(spark_project):
    """It comes while Spark makes the folder, where an interrupt is swallowed."""
    spark_project.sql("create table slow as select 1 as id")
    spark_project.write({"models/slow.sql": table("", ENDLESS)})
    interrupt(spark_project, "run", lambda: any(spark_project.path.glob("tables/slow__dbt_tmp*")))
    # The server has two cores, and the query would have kept both.
    assert rows(spark_project, "select * from slow") == [(1,)]


def test_ctrl_c_between_two_renames_lets_the_second_run(spark_project):
    spark_project.sql("create table kept as select 1 as id")
    spark_project.write(
        {
            "models/kept.sql": table("", "select 2 as id"),
            "macros/slowly.sql": """
                {% macro spark__rename_relation(from_relation, to_relation) %}
                  {% do dbt.spark__rename_relation(from_relation, to_relation) %}
                  {% if 'backup' in to_relation.identifier %}
                    {% do run_query("select reflect('java.lang.Thread', 'sleep', 5000L)") %}
                  {% endif %}
                {% endmacro %}
            """,
        }
    )
    interrupt(spark_project, "run", (spark_project.path / "tables" / "kept__dbt_backup").exists)
    assert names(spark_project) == {"kept"} and rows(spark_project, "select * from kept") == [(2,)]


def test_an_embedded_session_with_a_metastore(tmp_path):
    """One JVM for it all: a hook makes the table that the model then replaces."""
    require_pyspark()
    output = {"type": "spark", "method": "session", "host": "NA", "schema": "main", "server_side_parameters": SMALL}
    sandbox = Sandbox(tmp_path, output | {"threads": 1}, None)
    old = "create table main.parted using parquet partitioned by (id) as select 'old' as note, 7 as id"
    known = "{% do adapter.cache_added(api.Relation.create(none, 'main', 'parted', 'table')) %}"
    sandbox.configure(**{"on-run-start": ["set shop.note = new", old, known]})
    sandbox.write(
        {
            "seeds/events.csv": EVENTS,
            "models/parted.sql": table(
                "partition_by='id'", "select '${shop.note}' as note, id from {{ ref('events') }}"
            ),
            "models/slow.sql": table(
                "",
                """{% set found = run_query('select note, id, 1 / 0 from ' ~ ref('parted') ~ ' order by id') %}
                {% if execute %}{% do log('Found ' ~ found | map('join', ' ') | join(', '), info=true) %}{% endif %}"""
                + ENDLESS,
            ),
        }
    )
    folder = tmp_path / "spark-warehouse" / "main.db" / "slow"
    printed = interrupt(sandbox, "build", folder.exists, ON_LOOPBACK)
    assert "Found new 1 None, new 2 None" in printed
    assert "WARN " not in printed and (tmp_path / "metastore_db").is_dir()
    assert "SPARK_JOB_CANCELLED" in sandbox.read("logs/spark.log")


def test_a_template_binds_values_and_reads_structs(spark_project):
    macro = """{% macro ask() %}
        {% set sql = "select named_struct('a', %s, 'b', %s) as pair, %s as nothing" %}
        {{ print(adapter.add_query(sql, bindings=["it's", 2, none])[1].fetchall()) }}
        {% endmacro %}"""
    spark_project.write({"macros/m.sql": macro})
    assert """[({'a': "it's", 'b': 2}, None)]""" in spark_project.run("-q run-operation ask")

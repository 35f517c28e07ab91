"""What a run does when things fail, and what it says."""

import json
import signal
import threading
import time

import pytest

import plait

SLOW = "{{ config(materialized='table') }} select count(*) as n from range(10000000000000) t(i) where hash(i) = 1"
NOT_NULL = "models: [{name: a, columns: [{name: n, data_tests: [{not_null: {config: {severity: %s}}}]}]}]"


def chain(project, a="select 1 as n"):
    project.write({"models/a.sql": a, "models/b.sql": "select * from {{ ref('a') }}", "models/c.sql": "select 1 as n"})


def wait_for(process, text):
    assert any(text in line for line in process.stdout)


def test_a_failure_skips_only_its_descendants_and_is_shown_last(any_project):
    chain(any_project, "select nope")
    output = any_project.run("run", code=1)
    assert any_project.statuses() == {"a": "error", "b": "skipped", "c": "success"}
    assert output.rindex("nope") > output.rindex("OK sql view model main.c")
    assert output.endswith("Done. PASS=1 WARN=0 ERROR=1 SKIP=1 NO-OP=0 REUSED=0 TOTAL=3\n")
    assert "\x1b" not in output


def test_on_error_continue(project):
    project.write({"models/a.sql": "{{ config(on_error='continue') }} select nope"})
    project.write({"models/b.sql": "-- {{ ref('a') }}\nselect 1 as n"})
    project.run("run", code=1)
    assert project.statuses() == {"a": "error", "b": "success"}


@pytest.mark.parametrize(
    ("severity", "options", "test", "child"),
    [("error", "", "fail", "skipped"), ("warn", "", "warn", "success"), ("warn", "--warn-error", "fail", "skipped")],
)
def test_only_a_failed_test_gates_a_build(project, severity, options, test, child):
    chain(project, "select null as n")
    project.write({"models/a.yml": NOT_NULL % severity})
    output = project.run(f"build {options}", code=int(test == "fail"))
    assert project.statuses() == {"a": "success", "not_null_a_n": test, "b": child, "c": "success"}
    assert "Got 1 result" in output


def test_a_broken_ephemeral_model_is_an_error(project):
    chain(project, "{{ config(materialized='ephemeral') }} select {{ var('missing') }}")
    assert "models/a.sql:1" in project.run("run -s a", code=1)
    assert "models/a.sql:1" in project.run("run", code=1)
    assert project.statuses() == {"b": "skipped", "c": "success"}


def test_project_hooks_see_the_results(any_project):
    chain(any_project, "select nope")
    rows = "{% for r in results %}('{{ r.node.name }}', '{{ r.status }}'){{ ',' if not loop.last }}{% endfor %}"
    hooks = {"on-run-start": "create table main.log (name text, status text)"}
    any_project.configure(**hooks, **{"on-run-end": [f"insert into main.log values {rows}", "{{ print(schemas) }}"]})
    assert "['main']" in any_project.run("run", code=1)
    assert any_project.sql("select * from log order by 1") == [("a", "error"), ("b", "skipped"), ("c", "success")]


def test_the_root_projects_hooks_run_first(project):
    chain(project)
    project.write({"dbt_packages/a/dbt_project.yml": "{name: aaa, on-run-start: select 1}"})
    project.write({"packages.yml": "packages: [{local: dbt_packages/a}]"})
    project.configure(**{"on-run-start": "select 1", "on-run-end": "{{ print(results[0].node.config.unset is none) }}"})
    assert "True" in project.run("run")
    assert list(project.statuses())[:2] == ["shop-on-run-start-0", "aaa-on-run-start-0"]


def test_a_materialization_gets_only_the_languages_that_it_supports(project):
    project.write({"macros/m.sql": "{% materialization own, default %}{% endmaterialization %}"})
    project.write({"models/a.py": "def model(dbt, session):\n    dbt.config(materialized='own')\n    return 1"})
    assert "does not support python" in project.run("run", code=1)


def test_freshness_takes_an_override_that_returns_a_table(project):
    freshness = "{loaded_at_field: x, freshness: {warn_after: {count: 1, period: day}}}"
    project.write({"models/s.yml": f"sources: [{{name: s, config: {freshness}, tables: [{{name: t}}]}}]"})
    query = "run_query(\"select timestamp '2020-01-01' as a, timestamp '2020-01-03' as b\")"
    body = "{% macro collect_freshness(source, loaded_at_field, filter) %}{{ return(QUERY) }}{% endmacro %}"
    project.write({"macros/m.sql": body.replace("QUERY", query)})
    assert "48.0 hours ago" in project.run("source freshness")


def test_a_failed_start_hook_skips_everything_but_the_end_hooks(project):
    project.write({"models/a.sql": "select 1 as n"})
    project.configure(**{"on-run-start": ["select nope", "select 1"], "on-run-end": "select 1"})
    project.run("run", code=1)
    assert list(project.statuses().items()) == [
        ("shop-on-run-start-0", "error"),
        ("shop-on-run-start-1", "skipped"),
        ("a", "skipped"),
        ("shop-on-run-end-0", "success"),
    ]


def test_a_hook_that_cannot_be_rendered_is_a_fault_of_the_project(project):
    chain(project)
    project.configure(**{"on-run-start": "{{ run_query('select nope') }}"})
    assert "Database Error in operation" in project.run("run", code=2)


def test_fail_fast_cancels_running_queries(project):
    project.write({"models/a.sql": SLOW, "models/b.sql": "select nope", "models/c.sql": "select 1 as n"})
    project.configure(**{"on-run-end": "select 1"})
    project.run("run -x", code=1)
    assert project.statuses() == {"a": "skipped", "b": "error", "c": "skipped", "shop-on-run-end-0": "success"}


def test_fail_fast_cancels_a_statement_that_was_about_to_start(project):
    project.write({"models/a.sql": SLOW, "models/b.sql": "select nope"})
    about_to_start, failed = threading.Event(), threading.Event()

    def listener(event):
        if isinstance(event, plait.NodeResult):
            failed.set()
        elif isinstance(event, plait.Statement) and "nope" in event.sql:
            about_to_start.wait(10)
        elif isinstance(event, plait.Statement) and "hash(i)" in event.sql:
            about_to_start.set()
            failed.wait(10)
            time.sleep(0.1)

    assert plait.Project(project.path, listener=listener).run(fail_fast=True)["a"].status == "skipped"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_retry_builds_what_an_interrupted_run_left(any_project, stop):
    slow = (
        SLOW
        if any_project.output["type"] == "duckdb"
        else "{{ config(materialized='table') }} select pg_sleep(2)::text"
    )
    any_project.write({"models/a.sql": "select {{ var('n') }} as n", "models/b.sql": "-- {{ ref('a') }}\n" + slow})
    any_project.write({"models/c.sql": "select {{ var('n') }} as n from {{ ref('b') }}", "models/d.sql": "select 1"})
    with any_project.start("run --exclude d --vars '{n: 7}'") as process:
        wait_for(process, "START sql table model main.b")
        time.sleep(0.1)
        process.send_signal(stop)
        assert "Traceback" not in process.stdout.read()
    assert process.returncode == (-stop if stop == signal.SIGKILL else 2)
    any_project.write({"models/b.sql": "select * from {{ ref('a') }}"})
    any_project.run("retry")
    assert any_project.statuses() == {"b": "success", "c": "success"}
    assert any_project.sql("select n from c") == [(7,)]
    assert "Nothing to do" in any_project.run("retry")


def test_ctrl_c_cancels_a_project_hook(project):
    chain(project)
    project.configure(**{"on-run-start": SLOW.partition("}}")[2]})
    with project.start("run") as process:
        wait_for(process, "START hook")
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in process.stdout.read()
    assert process.returncode == 2
    assert set(project.statuses().values()) == {"skipped"}


def test_stored_failures_get_their_schema(project):
    chain(project, "select null as n")
    project.write({"models/a.yml": NOT_NULL % "error"})
    assert "See the failing rows" in project.run("build --store-failures", code=1)
    assert project.sql("select count(*) from main_dbt_test__audit.not_null_a_n") == [(1,)]


def test_retry_is_not_misled_by_a_command_that_never_began(project):
    chain(project, "select nope")
    project.run("build", code=1)
    project.run("build -s nonsense:x", code=2)
    project.run("show --inline 'select 1'")
    chain(project)
    project.run("retry")
    assert project.statuses() == {"a": "success", "b": "success"}


def test_retry_needs_an_earlier_run(project):
    assert "no earlier run" in project.run("retry", code=2)


def test_freshness(any_project):
    any_project.sql("create table loads as select now() - interval '30 hours' as loaded")
    table = "{name: %s, identifier: loads, config: {%s, freshness: {%s_after: {count: %d, period: day}}}}"
    tables = [
        table % ("fine", "loaded_at_field: loaded", "error", 2),
        table % ("late", "loaded_at_query: 'select max(loaded) from {{ this }}'", "warn", 1),
        table % ("stale", "loaded_at_field: loaded", "error", 1),
        table % ("broken", "loaded_at_field: nope", "error", 1),
        "{name: unchecked}",
    ]
    any_project.write({"models/s.yml": f"sources: [{{name: main, tables: [{', '.join(tables)}]}}]"})
    any_project.run("source freshness", code=1)
    results = {row["unique_id"].split(".")[-1]: row for row in any_project.artifact("sources")["results"]}
    statuses = {name: row["status"] for name, row in results.items()}
    assert statuses == {"fine": "pass", "late": "warn", "stale": "error", "broken": "runtime error"}
    assert results["fine"]["max_loaded_at_time_ago_in_s"] == pytest.approx(30 * 3600, abs=600)


def test_json_logs_are_dbts_events(project):
    chain(project, "{{ log('hello', info=true) }} select nope")
    events = [json.loads(line) for line in project.run("--log-format json run", code=1).splitlines()]
    results = [event["data"]["node_info"] for event in events if event["info"]["name"] == "LogModelResult"]
    assert {(info["unique_id"], info["node_status"]) for info in results} == {
        ("model.shop.a", "error"),
        ("model.shop.c", "success"),
    }
    assert {"JinjaLogInfo", "SkippingDetails", "RunResultError"} <= {event["info"]["name"] for event in events}
    assert events[-1]["data"]["stats"]["total"] == 3
    assert {event["info"]["invocation_id"] for event in events} == {
        project.artifact("run_results")["metadata"]["invocation_id"]
    }


@pytest.mark.parametrize("options", ["--debug", "--log-format json --debug"])
def test_secrets_reach_no_output(project, options):
    secret = "s3cr3t/it's"
    project.write(
        {"models/a.sql": "{{ log(var('k'), true) }}{{ exceptions.raise_compiler_error(var('k')) if execute }}"}
    )
    output = project.run(f'run {options} --vars "k: {secret}"', code=1, env={"DBT_ENV_SECRET_KEY": secret})
    assert "*****" in output
    for text in (output, *map(project.read, ("logs/dbt.log", "target/run_results.json", "target/manifest.json"))):
        assert "s3cr3t" not in text
    assert "Pass --vars again" in project.run("retry", code=2)


def test_a_password_that_is_a_common_word_leaves_node_ids_readable(project):
    chain(project)
    profile = "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb, password: test}}}"
    project.write({"models/a.yml": NOT_NULL % "error", "profiles.yml": profile})
    assert '"unique_id": "test.shop.not_null_a_n' in project.run("ls --output json")
    output = project.run("build --log-format json")
    assert '"unique_id":"test.shop.not_null_a_n' in output
    assert "PASS ***** not_null_a_n" in output


def test_retry_leaves_out_a_node_that_is_gone(project):
    project.write({"models/gone.sql": "select nope", "models/mended.sql": "select nope"})
    project.fail("run")
    project.write({"models/gone.sql": None, "models/mended.sql": "select 1 as id"})
    assert "warning[retry-lost-node]: `model.shop.gone`" in project.run("retry")
    assert project.statuses() == {"mended": "success"}


def test_an_operation_that_prints_its_lines_and_returns_them_shows_them_once(project):
    body = "{% for line in 'ab' %}{{ print(line) }}{% endfor %}{{ return('a\\nb') }}"
    project.write({"macros/m.sql": "{% macro draft() %}" + body + "{% endmacro %}"})
    assert project.run("-q run-operation draft").split() == ["a", "b"]


def test_errors_of_one_cause_are_one_message_but_stay_apart_in_logs_and_artifacts(project):
    project.write({f"models/m{at:02}.sql": f"select {at} as n\nfrom nowhere.orders" for at in range(23)})
    project.write({"models/other.sql": "select nope"})
    said = project.run("run --threads 1", code=1)
    assert said.count("error[warehouse]") == 2 and "Completed with 24 errors" in said
    assert "The same error in 22 more nodes:" in said and "and 2 more, which the log lists" in said
    assert "    m01 (models/m01.sql:2)\n" in said
    assert project.read("logs/dbt.log").count("error[warehouse]") == 24
    assert sum("nowhere" in each["message"] for each in project.artifact("run_results")["results"]) == 23
    for option in ("--debug", "--log-format json"):
        said = project.run(f"run {option}", code=1)
        assert said.count("Database Error in model") >= 24 and "The same error" not in said


def test_one_error_in_two_macros_is_shown_for_each(project):
    macros = "{% macro one() %}nope{% endmacro %}\n{% macro two() %}nope{% endmacro %}"
    calls = {"a": "one", "b": "one", "c": "two"}
    project.write({"macros/m.sql": macros} | {f"models/{n}.sql": f"select {{{{ {m}() }}}}" for n, m in calls.items()})
    said = project.run("run", code=1)
    assert said.count("in macro one") == said.count("in macro two") == said.count("The same error in 1 more") == 1


def test_an_operation_may_return_what_is_no_number(project):
    query = "select 'nan'::double as n"
    project.write({"macros/m.sql": f'{{% macro rows() %}}{{{{ return([run_query("{query}")]) }}}}{{% endmacro %}}'})
    assert '"n": "NaN"' in project.run("run-operation rows")

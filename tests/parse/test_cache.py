"""A cached parse equals a cold one, whatever has changed, and parses no more than it must."""

import json
import os
import random
import re
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pytest

from plait import Project
from plait.diagnostics import Diagnostic, PlaitError
from plait.manifest import writing
from plait.manifest.artifact import node_view
from plait.parse.workers import Workers
from plait.project.discovery import File

# Each file's possible contents. None means that it does not exist.
CHOICES = {
    "models/a.sql": ["select 1", "{{ config(tags=var('tag', 'none')) }}", "{{ config(alias=env_var('ALIAS', 'a')) }}"],
    "models/b.sql": [None, "{{ ref('a') }} {{ pick() }}", "{{ config(enabled=not flags.FULL_REFRESH) }}", "{% if"],
    "models/g.sql": ["select 1", "{{ config(meta=adapter.config.cli_vars) }}"],
    "models/e.sql": ["select 1 from {{ ref('a') }}", "\nselect {{ var('tag', 2) }} from {{ ref('a') }}", "select 3"],
    "models/f.sql": [f"{{{{ config(meta={{'n': {value}}}) }}}}" for value in ("1", "true", "var('tag', 1.0)")],
    "models/c.sql": ["{{ config(meta={'m': maybe is defined}) }}", "{{ exceptions.warn(var('tag', '')) }}"],
    "models/sub/d.sql": [None, "{{ ref(var('parent', 'a')) }}", "{{ config(meta={'k': adapter.dispatch('kind')()}) }}"],
    "macros/pick.sql": ["{% macro pick() %}{% endmacro %}", "{% macro pick() %}{{ ref('c') }}{% endmacro %}"],
    "macros/kind.sql": ["{% macro default__kind() %}1{% endmacro %}", "{% macro default__kind() %}2{% endmacro %}"],
    "macros/extra.sql": [
        None,
        "{% macro maybe() %}{% endmacro %}",
        "{% macro duckdb__kind() %}3{% endmacro %}",
        "{% macro generate_schema_name(name, node) %}{{ var('tag', 'x') }}_s{% endmacro %}",
        "{% test unique(model, column_name) %}{{ config(severity='warn') }}{{ model }}{% endtest %}",
        "{% macro ref(name) %}{{ return(builtins.ref('a')) }}{% endmacro %}",
    ],
    "models/docs.md": ["{% docs about %}one{% enddocs %}", "{% docs about %}two{% enddocs %}"],
    "models/one.yml": [
        None,
        "models: [{name: a, description: \"{{ doc('about') }}\", columns: [{name: id, data_tests: [unique]}]}]",
        "models: [{name: b, config: {materialized: table}, columns: [{name: id, data_tests: [unique, not_null]}]}]",
    ],
    "models/two.yml": [
        None,
        "models: [{name: d, config: {meta: {when: 2020-01-01, tag: \"{{ var('tag', 1) }}\"}}}]",
        "unit_tests: [{name: u, model: a, given: [], expect: {format: csv, fixture: rows}}]",
    ],
    "tests/fixtures/rows.csv": ["id\n1", "id\n2"],
    "seeds/s.csv": [None, "id\n1", "id\n2"],
    "dbt_project.yml": [
        "name: shop\nprofile: shop",
        "name: shop\nprofile: shop\nvars: {tag: red, parent: c}",
        "name: shop\nprofile: shop\nmodels: {shop: {sub: {+schema: sub}}}\non-run-end: \"{{ ref('a') }}\"",
    ],
}


def outcome(project, **options):
    warnings = []
    project.listener = lambda event: isinstance(event, Diagnostic) and warnings.append(str(event))
    try:
        manifest = msgspec.structs.replace(project.parse(**options), memo=None, structure="")
        written = json.loads(
            Path(project.path, project.options.get("target_path", "target"), "manifest.json").read_text()
        )
        return msgspec.to_builtins(manifest), json.dumps(written | {"metadata": None}), warnings
    except PlaitError as problem:
        return str(problem), warnings


@pytest.fixture
def settled(monkeypatch):
    """Files count as changed while they are very new, which would hide a stale cache from these tests."""
    now = time.time_ns
    monkeypatch.setattr("plait.project.discovery.time_ns", lambda: now() + 10**10)


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_changes(project, monkeypatch, settled, seed):
    chance = random.Random(seed)
    project.write({name: texts[0] for name, texts in CHOICES.items() if texts[0]})
    warm, options = Project(project.path, target_path="warm"), {}
    for _ in range(60):
        name = chance.choice([*CHOICES, *["models/e.sql"] * 5])
        text = chance.choice(CHOICES[name])
        if text is not None or (project.path / name).exists():
            project.write({name: text})
        if chance.random() < 0.3:
            monkeypatch.setenv("ALIAS", chance.choice(["x", "y"]))
            options = {"vars": chance.choice([{}, {"tag": "blue"}]), "full_refresh": chance.random() < 0.5}
        cold = outcome(Project(project.path, target_path="cold"), partial_parse=False, **options)
        assert outcome(Project(project.path), **options) == cold
        assert outcome(warm, **options) == cold


SETTINGS = "name: shop\nprofile: shop\n"
NOISY = "{% macro noisy() %}{{ exceptions.warn('Mind this.') }}{% endmacro %}"
GROWS = "{% set names = var('names') %}{% do names.append('b') %}{{ config(meta={'names': names}) }}"
STAMPS = (
    "{% macro generate_alias_name(_, node) %}{% do node.config.meta.update(n=node.name) %}{{ node.name }}{% endmacro %}"
)
# The files at first, and then the changes.
EDITS = {
    "the project is renamed": ({"macros/m.sql": NOISY}, {"dbt_project.yml": "name: store\nprofile: shop"}),
    "a folder of models becomes one of macros": (
        {"dbt_project.yml": SETTINGS + "model-paths: [models, code]", "code/m.sql": NOISY},
        {"dbt_project.yml": SETTINGS + "macro-paths: [code]"},
    ),
    "macros lie among the models": ({"dbt_project.yml": SETTINGS + "macro-paths: [models]", "models/m.sql": NOISY}, {}),
    "a hook's file gains a var": (
        {"dbt_project.yml": SETTINGS + "on-run-end: select 1"},
        {"dbt_project.yml": SETTINGS + "on-run-end: select 1\nvars: {a: 1}"},
    ),
    "a macro that warns moves down": (
        {"macros/m.sql": NOISY, "models/a.sql": "{{ noisy() }}"},
        {"macros/m.sql": "\n" + NOISY},
    ),
    "an unused setting moves down": (
        {"dbt_project.yml": SETTINGS + "models: {gone: {+tags: a}}"},
        {"dbt_project.yml": SETTINGS + "\nmodels: {gone: {+tags: a}}"},
    ),
    "a macro moves into a package that a model lists": (
        {
            "dbt_packages/kit/dbt_project.yml": "name: kit",
            "dbt_packages/kit/macros/m.sql": "{% macro one() %}{% endmacro %}",
            "macros/m.sql": NOISY,
            "models/a.sql": "{{ config(tags=kit | list) }}",
        },
        {"dbt_packages/kit/macros/n.sql": NOISY},
    ),
    "a model reads a var from the runtime config": (
        {"models/a.sql": "{{ config(meta=adapter.config.vars.to_dict()) }}"},
        {"dbt_project.yml": SETTINGS + "vars: {a: 1}"},
    ),
    "templates change a var": (
        {"dbt_project.yml": SETTINGS + "vars: {names: [a]}", "models/a.sql": GROWS, "models/b.sql": GROWS},
        {"models/b.sql": GROWS + " "},
    ),
    "a naming macro changes its node": ({"macros/m.sql": STAMPS, "models/a.sql": "1"}, {"models/a.sql": "2"}),
    "values have unusual types": (
        {
            "models/a.sql": "{{ config(enabled=false) }}{{ ref('z', v=true) }}",
            "macros/m.sql": NOISY,
            "macros/m.yml": "macros: [{name: noisy, meta: {2020: new}}]",
        },
        {},
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_that_is_easy_to_miss(project, settled, edit):
    before, after = EDITS[edit]
    warm = Project(project.path, target_path="warm")
    for files in (before | {"models/z.sql": "select 1"}, {}, after):
        project.write(files)
        cold = outcome(Project(project.path, target_path="cold"), partial_parse=False)
        assert len(cold) == 3, cold
        assert outcome(Project(project.path)) == cold
        assert outcome(warm) == cold


NOW = "{{ run_started_at.astimezone(modules.pytz.timezone('UTC')) }}"
CLOCK_VARS = {"now": NOW, "again": "at {{ var('now') }}", "tags": "{{ config(tags=invocation_id) }}", "names": []}
ONLY_PRINTED = [
    "{{ var('now') }} {{ var('again', 1) | upper }} {{ var('now')[:10] }}",
    "{% for n in [1, 2] %}{% if n %}{{ invocation_id }} {{ run_started_at.strftime('%Y') }}{% endif %}{% endfor %}",
    "{{ modules.datetime.date.today() - modules.datetime.timedelta(days=1) }}",
    "{{ config(post_hook=\"select '{{ invocation_id }}'\") }}",
    "{% set text %}{{ var('now') }}{% endset %}{% if 1 %}{{ text }}{% endif %}",
]
DECIDES = [
    "{% set a %}{{ invocation_id }}{% endset %}{% set b %}{{ a }}{% endset %}{{ config(tags=b) }}",
    "{% set a %}{{ invocation_id }}{% endset %}{% if 0 %}{% elif a < 'a' %}{{ config(tags='x') }}{% endif %}",
    "{{ var('now') }} {{ config(tags=var('now')) }}",
    "{{ config(tags=var('now')) }} {{ var('now') }}",
    "{{ invocation_id }} {{ config(tags=context['invocation_id']) }}",
    "{% set m = modules %}{{ modules.datetime.date.today() }}{{ config(tags=m.datetime.datetime.now() ~ '') }}",
    "{{ var('tags') }}",
    "{{ var('names').append(invocation_id) }} {{ config(tags=var('names')) }}",
    "{% set text %}{{ invocation_id }}{% endset %}{{ config(tags=text) }}",
    "{% macro own() %}{{ invocation_id }}{% endmacro %}{{ config(tags=own()) }}",
    "{% macro var(_, text) %}{{ config(tags=text) }}{% endmacro %}{{ var('x', invocation_id) }}",
    "{% call tagged() %}{{ invocation_id }}{% endcall %}",
    "{% for n in [[1]] recursive %}{{ invocation_id }}{{ config(tags=loop(n)) if n != 1 }}{% endfor %}",
    "{{ var('a', 1) if run_started_at.hour > 11 else var('b', 1) }}",
    "{{ run_started_at.replace(day=28) }}",
    "{{ config(post_hook='{{ ref(\"a\") if run_started_at.year < 2000 }}') }}",
]


def test_a_clock_that_is_only_printed_leaves_a_model_cached(project, monkeypatch, settled):
    models = {f"models/m{number}.sql": text for number, text in enumerate(DECIDES + ONLY_PRINTED)}
    tagged = "{% macro tagged() %}{{ config(tags=caller()) }}{% endmacro %}"
    project.write({**models, "macros/m.sql": tagged, "dbt_project.yml": SETTINGS + f"vars: {json.dumps(CLOCK_VARS)}"})
    Project(project.path).parse()
    read, real = [], File.read
    monkeypatch.setattr(File, "read", lambda file: read.append(file.shown) or real(file))
    Project(project.path).parse()
    assert sorted(models[name] for name in read) == sorted(DECIDES)


def test_a_file_in_two_kinds_of_folder_is_read_as_both(project, api):
    project.configure(**{"test-paths": ["models/checks"]})
    project.write({"models/checks/a.sql": "select 1"})
    assert list(api.parse().nodes) == ["model.shop.a", "test.shop.a"]


def test_a_kept_project_sees_a_deprecation_date_pass(project, api, settled):
    soon = datetime.now(UTC) + timedelta(seconds=0.5)
    project.write({"models/a.sql": "1", "models/a.yml": f"models: [{{name: a, deprecation_date: '{soon}'}}]"})
    api.parse()
    time.sleep(max(0, (soon - datetime.now(UTC)).total_seconds()))
    api.warnings.clear()
    api.parse()
    assert [each.code for each in api.warnings] == ["deprecated-model"]


def test_what_a_template_changes_stays_out_of_the_parse(project, api):
    project.configure(models={"+meta": {"names": ["a"]}})
    sql = "{% if execute %}{% do config.get('meta').names.append('b') %}{% endif %}{{ config.get('meta') }}"
    grows = "{% do var('names').append('b') %}{{ var('names') }}"
    project.write({"models/a.sql": sql, "models/b.sql": sql, "models/c.sql": grows})
    given = {"names": ["a"]}
    for _ in range(2):
        compiled = [result.compiled_code for result in api.compile(vars=given, threads=1)]
        assert compiled == ["{'names': ['a']}", "{'names': ['a']}", "['a', 'b']"]
    assert given == {"names": ["a"]}


def test_only_what_a_change_reaches_is_read_again(project, monkeypatch, settled):
    project.write({f"models/m{n}.sql": "select 1" for n in range(5)})
    project.write(
        {"models/user.sql": "{{ pick() }} {{ var('v', 0) }}", "macros/pick.sql": CHOICES["macros/pick.sql"][0]}
    )
    Project(project.path).parse()
    read, original = [], File.read
    monkeypatch.setattr(File, "read", lambda file: read.append(file.stem) or original(file))

    def reread(**options):
        read.clear()
        Project(project.path).parse(**options)
        return sorted(read)

    assert reread() == []
    project.write({"models/m1.sql": "select 22"})
    assert reread() == ["m1"]
    project.write({"macros/pick.sql": "{% macro pick() %}changed{% endmacro %}"})
    assert reread() == ["pick", "user"]
    assert reread(vars={"v": 1, "unread": 2}) == ["user"]


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data.replace(b"first", b"wrong")])
def test_a_damaged_cache_is_rebuilt(project, settled, damage):
    project.write({"models/a.sql": "select 'first'"})
    expected = outcome(Project(project.path))
    [path] = (project.path / "target").glob("plait_parse*")
    path.write_bytes(damage(path.read_bytes()))
    assert outcome(Project(project.path)) == expected


def test_a_renamed_folder_of_properties(project, settled):
    project.write({"models/a.sql": "select 1", "models/old/about.yml": "models: [{name: a, description: One.}]"})
    Project(project.path).parse()
    (project.path / "models/old").rename(project.path / "models/new")
    assert outcome(Project(project.path)) == outcome(Project(project.path, target_path="cold"))


def test_an_edit_encodes_only_its_part_of_the_manifest(project, monkeypatch, settled):
    project.write({f"models/m{n:03}.sql": "select 1" for n in range(100)})
    path, encoded = project.path / "target/manifest.json", []
    monkeypatch.setattr(writing, "node_view", lambda node, *rest: encoded.append(node) or node_view(node, *rest))

    def nodes_encoded():
        encoded.clear()
        written, count = outcome(Project(project.path)), len(encoded)
        assert written == outcome(Project(project.path, target_path="cold"), partial_parse=False)
        return count

    assert nodes_encoded() == 100
    project.write({"models/m040.sql": "select 2"})
    assert nodes_encoded() == writing.NODES_IN_A_PART
    Project(project.path).compile("m000")
    assert nodes_encoded() == writing.NODES_IN_A_PART
    project.write({"models/m040.sql": "select 2 from {{ ref('m000') }}"})
    assert nodes_encoded() == 100
    path.write_text(path.read_text().replace("select 1", "select 9"))
    assert nodes_encoded() == 100
    index = path.with_name(writing.INDEX_NAME)
    index.write_bytes(index.read_bytes()[:-1] + b"\0")
    assert nodes_encoded() == 100


def test_macros_stay_cached_across_a_change_of_settings(project, monkeypatch, settled):
    project.write({"models/a.sql": "select 1", "macros/m.sql": NOISY})
    Project(project.path).parse()
    project.configure(models={"+tags": "new"})
    Project(project.path).parse()
    monkeypatch.delattr(File, "read")
    assert "macro.shop.noisy" in Project(project.path).parse().macros


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="Only Linux has workers.")
def test_a_refused_fork_costs_only_its_help(monkeypatch):
    def refuse():
        refusals.append(True)
        raise BlockingIOError

    refusals, listdir = [], os.listdir
    monkeypatch.setattr(os, "fork", refuse)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1})
    monkeypatch.setattr(os, "listdir", lambda path: ["the only thread"])
    descriptors = set(listdir("/proc/self/fd"))
    with Workers() as workers:
        workers.start(1, 1, bytes)
        assert refusals and not list(workers.results())
    assert set(listdir("/proc/self/fd")) <= descriptors


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="Only Linux has workers.")
def test_an_interrupt_during_a_fork_is_not_lost(project):
    project.write({f"models/m{n}.sql": "select 1" for n in range(120)})
    script = (
        "import os, signal; from plait.cli import main; os.sched_getaffinity = lambda pid: {0, 1};"
        "os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGTERM)); main()"
    )
    command = [sys.executable, "-c", script, "parse", "--no-partial-parse"]
    done = subprocess.run(command, cwd=project.path, capture_output=True, text=True)
    assert (done.returncode, (done.stdout + done.stderr).splitlines()[1:]) == (2, ["Interrupted."])


def test_environment_values_stay_out_of_the_cache(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "swordfish")
    project.write({"models/a.sql": "select '{{ env_var('TOKEN') }}'"})
    Project(project.path).parse()
    assert not any(b"swordfish" in path.read_bytes() for path in (project.path / "target").iterdir())


def test_a_project_large_enough_to_share_among_processes(project, monkeypatch):
    entry = "models: [{name: m%03d, config: {meta: {since: %s}}, columns: [{name: id, data_tests: [unique]}]}]"
    for n in range(200):
        sql = f"{{{{ log('read {n}.', true) }}}} {{{{ ref('m000') if {n} }}}}"
        project.write({f"models/m{n:03}.sql": sql, f"models/m{n:03}.yml": entry % (n, "2020-01-01" if n % 2 else n)})
    output = project.run("parse")
    assert [line for line in output.splitlines() if line.startswith("read")] == [f"read {n}." for n in range(200)]
    shared = project.artifact("manifest")
    assert len(shared["child_map"]["model.shop.m000"]) == 200
    assert shared["nodes"]["model.shop.m199"]["meta"] == {"since": "2020-01-01"}

    monkeypatch.setattr("plait.parse.workers.MOST_WORKERS", 0)
    Project(project.path).parse(partial_parse=False)
    assert project.artifact("manifest") | {"metadata": None} == shared | {"metadata": None}

    project.write({"models/m199.sql": "\n{% if", "models/m198.sql": "{{ 1 / 0 }}", "models/m001.sql": "{% for"})
    places = re.findall(r"models/(m\d+\.sql:\d)", project.fail("parse --no-partial-parse"))
    assert places == ["m001.sql:1", "m198.sql:1", "m199.sql:2"]

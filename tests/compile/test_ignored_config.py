"""Config that dbt drops in silence stops its node if rows depend on it, and only then."""

import pytest

from plait import Project

INCREMENTAL = "{{ config(materialized='incremental') }} select 1 as id"
SNAPSHOT = "{% snapshot orders %}{{ config(strategy='check', check_cols='all', unique_key='id') }} select 1 as id"


def model(entry, sql=INCREMENTAL):
    return {"models/orders.sql": sql, "models/p.yml": f"models:\n  - {entry}"}


def stops(project, files, **options):
    project.write({"models/other.sql": "select 1 as id"} | files)
    results = Project(project.path).build(**options)
    assert [result.status for result in results if result.node.name == "other"] == ["success"]
    return [(each.code, each.place.path) for result in results for each in result.diagnostics]


@pytest.mark.parametrize(
    ("files", "code"),
    [
        (model("{name: orders, unique_key: id}"), "unknown-property"),
        (model("{name: orders, confg: {unique_key: id}}"), "unknown-property"),
        (model("{name: orders, versions: [{v: 1, unique_key: id}]}"), "unknown-property"),
        (model("{name: orders, pre_hook: 'delete from {{ this }}'}"), "unknown-property"),
        (model("{name: orders, materialized: incremental}", "select {{ is_incremental() }}"), "unknown-property"),
        (model("{name: ordrs, config: {unique_key: id}}"), "no-node-for-yaml-key"),
        (model("name: orders\n    config: {unique_key: id}\n    config: {tags: [a]}"), "repeated-yaml-key"),
        (model("{name: orders, config: {unique_key: '{{ id }}'}}"), "undefined-name"),
        (
            {"snapshots/s.sql": SNAPSHOT + "{% endsnapshot %}"}
            | {"models/p.yml": "models: [{name: orders, config: {hard_deletes: invalidate}}]"},
            "wrong-resource-schema-file",
        ),
        (
            {"seeds/s.csv": "release\n1.10", "models/p.yml": "seeds: [{name: s, column_types: {release: text}}]"},
            "unknown-property",
        ),
    ],
)
def test_a_harmful_loss_stops_only_its_node(project, files, code):
    assert stops(project, files) == [(code, "models/p.yml")]
    assert stops(project, {}, select="other") == []
    assert stops(project, {}, allow=[code]) == []


@pytest.mark.parametrize(
    "files",
    [
        model("{name: orders, unique_key: id}", "{{ config(materialized='table') }} select 1 as id"),
        model("{name: orders, unique_key: id, config: {unique_key: id}}"),
        model("{name: orders, unique_key: id, config: {incremental_strategy: append}}"),
        model("{name: orders, materialized: table, tags: [a], post_hook: 'grant update on {{ this }} to a'}"),
        model("{name: orders, full_refresh: false}"),
        model("{name: orders_v1, config: {unique_key: id}}"),
        {"seeds/s.csv": "city\nOslo", "models/p.yml": "seeds: [{name: s, column_types: {city: text}}]"},
    ],
)
def test_a_harmless_loss_does_not(project, files):
    assert stops(project, files) == []


def test_a_lost_full_refresh_counts_under_that_option(project):
    assert stops(project, model("{name: orders, full_refresh: false}"), full_refresh=True)


def test_a_lost_on_schema_change_counts_when_the_columns_change(project):
    files = model("{name: orders, on_schema_change: append_new_columns}")
    assert stops(project, files) == stops(project, {}) == []
    assert stops(project, {"models/orders.sql": INCREMENTAL + ", 2 as total"}) == [("unknown-property", "models/p.yml")]


def test_a_key_without_its_quotes(project):
    files = {"models/orders.sql": "{{ config(unique_key=id) }}" + INCREMENTAL}
    assert stops(project, files) == [("undefined-name", "models/orders.sql")]


def test_a_misspelt_folder(project):
    project.configure(models={"shop": {"incremnts": {"+unique_key": "id"}}})
    found = stops(project, {"models/increments/orders.sql": INCREMENTAL})
    assert found == [("unused-resource-config-path", "dbt_project.yml")]


def test_a_var_outside_vars_does_not_give_way_to_its_default(project):
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\nvars:\nrate: 2",
        "models/a.sql": "select {{ var('rate', 1) }}",
    }
    assert stops(project, files) == [("unindented-var", "models/a.sql")]


@pytest.mark.parametrize(
    ("config", "read", "expected"),
    [
        ("meta={'origin': ref('other').identifier}", "config.meta_get('origin')", "other"),
        ("meta={'origin': ref('other').identifier}", "model.meta.origin", "other"),
        ("origin=ref('other')", "config.get('origin')", '"shop"."main"."other"'),
        ("alias='renamed', twin=this ~ ''", "model.config.twin", '"shop"."main"."renamed"'),
        ("alias='renamed', folder='out/' ~ this.name", "config.get('folder')", "out/orders"),
    ],
)
def test_config_is_read_with_the_real_relations(project, config, read, expected):
    hook = f"create table seen as select '{{{{ {read} }}}}'"
    assert stops(project, {"models/orders.sql": f'{{{{ config({config}, post_hook="{hook}") }}}} select 1'}) == []
    assert project.sql("from seen") == [(expected,)]


def test_a_name_cannot_come_from_a_ref(project):
    files = {"models/orders.sql": "{{ config(alias=ref('other').name ~ '_copy') }} select 1"}
    assert stops(project, files) == [("late-config", "models/orders.sql")]


def test_the_last_call_and_the_root_project_still_win(project):
    read = "select '{{ config.get('note') }} {{ config.meta_get('a') }} {{ config.meta_get('b') }}'"
    calls = "{{ config(note='other') }}{{ config(note='kept', meta={'a': ref('other').name, 'b': ref('other').name}) }}"
    project.configure(models={"kit": {"+meta": {"b": "root"}}})
    files = {"dbt_packages/kit/dbt_project.yml": "name: kit", "dbt_packages/kit/models/kept.sql": calls + read}
    assert stops(project, files) == []
    assert project.sql("from kept") == [("kept other root",)]

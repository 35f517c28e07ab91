"""BigQuery's tables, views, seeds and configs."""

import re

import pytest
from engines.bigquery_mocks import described_as, job, refusal, tables
from engines.relay import Message
from engines.rows import rows
from engines.watching import build, failures, model, plait, sent, with_profile

from plait.diagnostics import PlaitError

pytestmark = pytest.mark.xdist_group("bigquery")


@pytest.fixture
def bq(bigquery_project):
    return bigquery_project


def test_a_table_gets_its_partitions_clusters_and_options(bq):
    settings = (
        "materialized='table', partition_by={'field': 'day', 'granularity': 'MONTH'}, cluster_by=['id'], "
        "labels={'team': \"it's\"}, hours_to_expiration=6, partition_expiration_days=7, require_partition_filter=true"
    )
    ranged = "{'field': 'id', 'data_type': 'int64', 'range': {'start': 0, 'end': 10, 'interval': 2}}"
    bq.write({"models/a.sql": model(settings), "models/b.sql": model(f"materialized='table', partition_by={ranged}")})
    build(bq)
    assert sent(bq, "`a`")[0].partition("`a` ")[2].partition(" as (")[0] == (
        "partition by date_trunc(day, month) cluster by id options("
        "expiration_timestamp = timestamp_add(current_timestamp(), interval 6 hour), labels = [('team', 'it\\'s')], "
        "require_partition_filter = True, partition_expiration_days = 7)"
    )
    assert sent(bq, "`b` partition by range_bucket(id, generate_array(0, 10, 2)) as (")


def test_new_partitioning_replaces_a_table_only_once_the_new_one_is_built(bq):
    bq.write({"models/a.sql": model("materialized='table'")})
    build(bq)
    partitioned = "materialized='table', partition_by={'field': 'day'}"
    bq.write({"models/a.sql": model(partitioned, "select missing as day")})
    assert failures(bq) and rows(bq, "select id from a") == [(1,)]
    bq.write({"models/a.sql": model(partitioned, "select id + 1 as id, day from {{ this }}")})
    build(bq)
    assert rows(bq, "select id from a") == [(2,)]
    assert [table.table_id for table in bq.client.list_tables("main")] == ["a"]


def test_a_table_becomes_a_view_only_on_a_full_refresh(bq):
    bq.write({"models/a.sql": model("materialized=var('kind', 'table')")})
    build(bq)
    assert "--full-refresh" in failures(bq, vars={"kind": "view"})["a"]
    build(bq, vars={"kind": "view"}, full_refresh=True)
    assert bq.client.get_table("main.a").table_type == "VIEW"


def test_a_table_with_streamed_rows_is_not_renamed(bq):
    bq.write({"models/a.sql": model("materialized='table'")})
    build(bq)
    described_as(bq, streamingBuffer={"estimatedRows": "1"})
    rename = "{% do adapter.rename_relation(this, this.replace_path(identifier='c')) %}"
    bq.write({"models/a.sql": model(f"materialized='incremental', post_hook=\"{rename}\"")})
    assert "still being streamed" in failures(bq)["a"] and tables(bq) == ["a"]


def test_a_seed_does_not_keep_an_old_expiry(bq):
    bq.write({"seeds/codes.csv": "id,code\n1,a\n"})
    build(bq)
    build(bq)
    assert not sent(bq)
    described_as(bq, expirationTime="1900000000000")
    build(bq)
    [statement] = sent(bq)
    assert statement.startswith("create or replace table `{project}`.`main`.`codes`".format(**bq.output))
    assert (rows(bq, "select * from codes"), tables(bq)) == ([(1, "a")], ["codes"])


def test_a_hidden_dataset_exists_and_a_table_can_be_had_as_the_client_describes_it(bq):
    bq.write({"models/a.sql": model("materialized='table'")})
    build(bq)
    bq.client.create_dataset("_hidden")
    bq.relay.rule(lambda request: Message({}) if "/datasets?" in request.path else None)
    asked = "{% for name in ('_hidden', '_none') %}{{ adapter.check_schema_exists(target.project, name) }} {% endfor %}"
    assert plait(bq).render(asked + "{{ adapter.get_bq_table(ref('a')).num_rows }}") == "True False 1"


def test_a_seed_of_one_column_keeps_its_nulls_and_its_json(bq):
    bq.configure(seeds={"+labels": {"team": "finance"}, "shop": {"documents": {"+column_types": {"doc": "json"}}}})
    bq.write({"seeds/codes.csv": "code\n1\nnull\n3\n", "seeds/documents.csv": 'doc\n"{""a"":\n1}"\n'})
    bq.relay.rule(lambda request: job(request) if "set options" in request.sql else None)
    build(bq)
    assert rows(bq, "select code from codes") == [(None,), (1,), (3,)]
    assert [request for request in bq.relay.requests if b'{"doc": {"a": 1}}' in request.body]
    assert sent(bq, "`codes` set options(labels = [('team', 'finance')])")


def test_nested_columns_in_contracts_and_descriptions(bq):
    properties = """
        models:
          - name: a
            description: The "first" one
            config: {contract: {enforced: true}, persist_docs: {relation: true, columns: true}}
            columns:
              - {name: id, data_type: int64, description: Its key, policy_tags: [tags/secret]}
              - {name: place.city, data_type: string, description: Where}
              - {name: place.zip, data_type: int64}
    """
    query = "select struct({{ var('zip', 1) }} as zip, 'Oslo' as city) as place, 1 as id"
    bq.write({"models/a.yml": properties, "models/a.sql": model("materialized='table'", query)})

    @bq.relay.rule
    def undeclared(request):
        """The emulator cannot declare a record's fields."""
        if request.sql:
            request.sql = re.sub(r"\(\n  `id` int64,.*?\n\)", "", request.sql, flags=re.DOTALL)

    assert "place.zip" in failures(bq, vars={"zip": "'x'"})["a"]
    build(bq)
    assert sent(bq, "( `id` int64, `place` struct<`city` string, `zip` int64> )")
    assert rows(bq, "select place.city, place.zip from a") == [("Oslo", 1)]
    [patch] = [request.data for request in bq.relay.requests if request.method == "PATCH"]
    key, place = patch["schema"]["fields"]
    assert (key["description"], key["policyTags"]) == ("Its key", {"names": ["tags/secret"]})
    assert place["fields"][0]["description"] == "Where"
    assert bq.client.get_table("main.a").description == 'The "first" one'


def test_copies_clones_materialized_views_and_freshness(bq):
    sources = """
        sources:
          - name: main
            tables: [{name: a, config: {freshness: {error_after: {count: 1, period: hour}}}}]
    """
    bq.write(
        {
            "models/a.sql": model("materialized='table'"),
            "models/copied.sql": model("materialized='copy'", "{{ ref('a') }}"),
            "models/summed.sql": model("materialized='materialized_view'", "select count(*) as n from {{ ref('a') }}"),
        }
    )
    build(bq)
    build(bq, "summed")
    assert sent(bq, "call bq.refresh_materialized_view(")
    assert (rows(bq, "select id from copied"), rows(bq, "select n from summed")) == ([(1,)], [(1,)])
    bq.configure(models={"shop": {"summed": {"+enable_refresh": False}}})
    bq.relay.rule(lambda request: job(request) if "alter materialized view" in request.sql else None)
    build(bq, "summed")
    assert sent(bq, "`summed` set options(labels = [], enable_refresh = False, refresh_interval_minutes = 30)")

    described_as(bq, materializedView={"allowNonIncrementalDefinition": True})
    build(bq, "summed")
    assert sent(bq, "drop materialized view") and not sent(bq, "alter")

    (bq.path / "target").rename(bq.path / "state")
    with_profile(bq, dataset="other")
    bq.write({"models/sources.yml": sources})
    assert [result.status for result in plait(bq).freshness()] == ["pass"] and not sent(bq)
    [cloned] = plait(bq).clone("a", state=bq.path / "state")
    assert not cloned.failed and sent(bq, "`other`.`a` clone "), cloned.message
    assert rows(bq, "select id from other.a") == [(1,)]


@pytest.mark.parametrize("kind", ["view", "materialized_view"])
def test_an_authorized_view_is_added_to_the_dataset_once(bq, kind):
    name = bq.output["project"]
    bq.client.create_dataset("private")
    settings = f"materialized='{kind}', grant_access_to=[{{'project': '{name}', 'dataset': 'private'}}]"
    bq.write({"models/b.sql": model("materialized='table'")})
    bq.write({"models/a.sql": model(settings, "select count(*) as n from {{ ref('b') }}")})
    build(bq)
    build(bq)
    views = [
        entry.entity_id for entry in bq.client.get_dataset("private").access_entries if entry.entity_type == "view"
    ]
    assert views == [{"projectId": name, "datasetId": "main", "tableId": "a"}]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("materialized='table', partition_by='day'", "must be a mapping"),
        ("materialized='table', partition_by={'field': 'day', 'granularty': 'day'}", "granularty"),
        ("materialized='table', partition_by={'field': 'id', 'data_type': 'int64'}", "needs a `range`"),
        ("materialized='table', table_format='iceberg'", "Iceberg"),
        ("materialized='incremental', incremental_strategy='insert_overwrite'", "requires a `partition_by`"),
        ("materialized='incremental', incremental_strategy='delete+insert'", "not valid for this adapter"),
    ],
)
def test_a_config_that_cannot_be_honoured_is_an_error(bq, settings, said):
    bq.write({"models/a.sql": model(settings)})
    assert said in failures(bq)["a"] and not sent(bq, "table")


def test_project_and_dataset_are_other_names_for_database_and_schema(bq):
    bq.configure(models={"+dataset": "marts"}, quoting={"project": False})
    snapshot = (
        "{name: s, relation: ref('a'), config: {unique_key: id, strategy: check, check_cols: all, target_dataset: old}}"
    )
    bq.write({"models/a.sql": model(""), "snapshots/s.yml": f"snapshots: [{snapshot}]"})
    bq.write({"models/b.sql": model("project='other', dataset='own'")})
    named = plait(bq).render("{{ ref('a') }} {{ ref('b') }} {{ ref('s') }}")
    assert named == "{0}.`main_marts`.`a` other.`main_own`.`b` {0}.`old`.`s`".format(bq.output["project"])
    bq.write({"models/b.sql": model("schema='one', dataset='other'")})
    with pytest.raises(PlaitError, match="`dataset`"):
        plait(bq).render("{{ ref('b') }}")


def test_a_command_that_only_reads_deletes_nothing(bq):
    bq.write({"models/a.sql": model("materialized='table'")})
    build(bq)
    plait(bq).render("{% do adapter.drop_relation(ref('a')) %}{% do adapter.drop_schema(ref('a')) %}")
    plait(bq).render("""{% do run_query("# it's a comment\\ndelete from main.a where true") %}""")
    assert not sent(bq)
    assert rows(bq, "select id from a") == [(1,)]


def test_a_table_is_found_in_a_dataset_that_may_not_be_listed(bq):
    bq.write({"models/a.sql": model("materialized='table'")})
    build(bq)
    bq.relay.rule(lambda request: refusal(403, "accessDenied", "Access Denied") if "/tables?" in request.path else None)
    found = "{{ load_relation(ref('a')).type }} {{ adapter.get_relation(target.project, 'main', 'b') }}"
    assert plait(bq).render(found) == "table None"


def test_get_relation_finds_what_no_listing_has(bq):
    template = """
        {% if execute %}
          {% for schema in ('main', 'raw') %}
            {% set before = adapter.get_relation(target.project, schema, 'made') %}
            {% do run_query('create table ' ~ schema ~ '.made as select 1 as n') %}
            {% do log(schema ~ ' ' ~ before ~ ' ' ~ adapter.get_relation(target.project, schema, 'made').type, true) %}
          {% endfor %}
        {% endif %}
        select 1 as n
    """
    wild = "{% do log('found ' ~ adapter.get_relation(target.project, 'main', 'events_*'), true) %} select 1 as n"
    bq.client.create_dataset("raw")
    bq.write({"models/a.sql": template, "models/b.sql": wild})
    wildcard = {"type": "TABLE", "tableReference": {"projectId": "p", "datasetId": "main", "tableId": "events_*"}}
    bq.relay.rule(lambda request: Message(wildcard) if "/tables/events_" in request.path else None)
    output = bq.run("run")
    assert "main None table" in output and "raw None table" in output and "`main`.`events_*`" in output


def test_a_large_catalog_keeps_sharded_sources_and_what_is_not_denied(bq):
    bq.client.create_dataset("raw")
    for name in ("events_20240101", "events_20240102", "plain", "private"):
        bq.sql(f"create table raw.{name} as select 1 as in_{name}")
    names = ["plain", "private", *(f"absent{n}" for n in range(100))]
    listed = ", ".join(["{name: events, identifier: 'events_*'}", *(f"{{name: {name}}}" for name in names)])
    bq.write({"models/s.yml": f"sources: [{{name: raw, tables: [{listed}]}}, {{name: denied, tables: [{{name: t}}]}}]"})

    @bq.relay.rule
    def deny(request):
        is_denied = "/datasets/denied" in request.path or "/tables/private" in request.path
        return refusal(403, "accessDenied", "Access Denied: Dataset denied") if is_denied else None

    output = bq.fail("docs generate")
    assert "Access Denied: Dataset denied" in output and "`raw`.`private`" in output
    sources = bq.artifact("catalog")["sources"]
    assert {key.rpartition(".")[2]: list(each["columns"]) for key, each in sources.items()} == {
        "events": ["in_events_20240102"],
        "plain": ["in_plain"],
    }
    assert sources["source.shop.raw.events"]["stats"]["date_shards"]["value"] == 2
    assert not [request for request in bq.relay.requests if "/tables/events_20240101" in request.path]


def test_an_increment_brings_its_tables_grants_in_line(bq):
    @bq.relay.rule
    def privileges(request):
        if "OBJECT_PRIVILEGES" in request.sql:
            asked.append(request.sql)
            request.sql = "select 'roles/viewer' as privilege_type, 'user:old@example.com' as grantee"
        elif re.search(r"\b(grant|revoke) `", request.sql):
            asked.append(request.sql)
            request.sql = "select 1"
        elif request.method == "GET" and request.path.partition("?")[0].endswith("/datasets/main"):
            answer = bq.relay.forward(request)
            answer.data["location"] = "EU"
            return answer
        return None

    asked, settings = [], "materialized='incremental', grants={'roles/viewer': ['user:new@example.com']}"
    bq.write({"models/a.sql": model(settings)})
    build(bq)
    build(bq)
    _, listing, changes = asked
    assert "`region-eu`.information_schema.object_privileges" in listing.lower()
    assert re.findall(r"(\w+) `roles/viewer` on table .* '(.*)'", changes) == [
        ("revoke", "user:old@example.com"),
        ("grant", "user:new@example.com"),
    ]

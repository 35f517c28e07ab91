"""What only Snowflake has. Where the emulator cannot act a part, the relay answers in its place."""

import signal
import threading

import pytest
from engines.relay import HANG_UP, Message
from engines.rows import rows
from engines.watching import build, failures, model, plait, sent, with_profile

from plait.warehouses.snowflake.dynamic_tables import _is_stored_as

pytestmark = pytest.mark.xdist_group("snowflake")


@pytest.fixture
def sf(snowflake_project):
    return snowflake_project


def refusal(code, message):
    return Message({"success": False, "code": code, "message": message, "data": {"sqlState": "42000"}})


def answer_with(sf, beginning, query="select 'done' as status"):
    @sf.relay.rule
    def replace(request):
        if request.sql.startswith(beginning):
            request.sql = query


def test_names_fold_to_upper_case_unless_quoted(sf):
    sf.write({"models/Mixed.sql": model("materialized='incremental'"), "seeds/codes.csv": "Code\n1\n"})
    build(sf)
    build(sf)
    assert rows(sf, 'select count("ID") from "MIXED"') == [(2,)] and rows(sf, 'select "CODE" from "CODES"') == [(1,)]
    assert (
        plait(sf)
        .render("{{ ref('Mixed') }} {{ load_relation(ref('Mixed')).identifier }}")
        .endswith("analytics.Mixed MIXED")
    )

    sf.configure(quoting={"identifier": True}, seeds={"+quote_columns": True})
    sf.write(
        {"models/Mixed.sql": None, "seeds/codes.csv": None, "models/lower.sql": model("materialized='incremental'")}
    )
    build(sf)
    build(sf)
    assert sent(sf, 'analytics."lower" (') and rows(sf, 'select count(*) from "lower"') == [(2,)]


def test_a_command_that_only_reads_skips_a_write_between_quoted_quotes(sf):
    script = "select ''''; // it's so\ndelete from a; select ''''"
    plait(sf).render("{% set script %}" + script + "{% endset %}{% do run_query(script) %}")
    assert sent(sf) == ["select ''''"] * 2


def test_table_and_view_configs(sf):
    guarded = "copy_grants=true, row_access_policy='rules on (id)', table_tag=\"tier = 'gold'\""
    sf.write(
        {
            "models/a.sql": model(
                f"materialized='table', cluster_by=['day', 'id'], automatic_clustering=true, {guarded}"
            ),
            "models/b.sql": model("materialized='table', transient=false"),
            "models/c.sql": model("secure=true, copy_grants=true"),
        }
    )
    answer_with(sf, "create or replace transient")
    build(sf)
    home = f"{sf.output['database']}.analytics"
    assert [text.partition(" as (")[0] for text in sent(sf, f"{home}.")] == [
        f"create or replace transient table {home}.a copy grants "
        "with row access policy rules on (id) with tag (tier = 'gold')",
        f"alter table {home}.a cluster by (day, id)",
        f"alter table {home}.a resume recluster",
        f"create or replace table {home}.b",
        f"create or replace secure view {home}.c copy grants",
    ]
    assert sent(sf, ") order by day, id )")


def test_query_tags_and_warehouses_last_for_one_node(sf):
    with_profile(sf, query_tag="everything")
    sf.write(
        {
            "models/a.sql": model("query_tag=\"it's a\", snowflake_warehouse='large'"),
            "models/b.sql": model("snowflake_warehouse='large'", "select * from {{ ref('a') }}"),
            "models/c.sql": "{% do adapter.get_columns_in_relation(ref('b')) %} select * from {{ ref('b') }}",
            "models/d.sql": model(
                "snowflake_warehouse='large'", "{% do adapter.get_columns_in_relation(ref('c')) %} select 1 as id"
            ),
        }
    )
    build(sf)
    requests = sf.relay.requests
    assert requests[0].data["data"]["SESSION_PARAMETERS"]["QUERY_TAG"] == "everything"
    work = [request for request in requests if request.sql.startswith(("use", "create or replace"))]
    assert [(each.sql.split()[2], each.data.get("parameters", {}).get("QUERY_TAG")) for each in work] == [
        *[("large", "it's a"), ("replace", "it's a"), ("replace", None), ("small", None), ("replace", None)],
        *[("large", None), ("replace", None)],
    ]


def test_a_hooks_warehouse_lasts_for_its_node(sf):
    first = model("snowflake_warehouse='large', post_hook=['use warehouse other', 'select 1']")
    sf.write(
        {"models/a.sql": first, "models/b.sql": model("snowflake_warehouse='large'", "select * from {{ ref('a') }}")}
    )
    build(sf)
    assert [text.split()[2] for text in sent(sf, "use warehouse")] == ["large", "other", "large"]


def test_a_projects_own_set_query_tag_runs(sf):
    macro = """
        {% macro set_query_tag() %}
          {% do run_query("alter session set query_tag = '" ~ model.name ~ "'") %}
        {% endmacro %}
    """
    sf.write({"macros/tags.sql": macro, "models/a.sql": model("query_tag='unused'")})
    answer_with(sf, "alter session")
    build(sf)
    assert sent(sf, "alter session") == ["alter session set query_tag = 'a'", "alter session unset query_tag"]


def test_each_statement_ends_in_the_query_comment(sf):
    hook = "select ';' as \\\"a;b\\\", $$;$$ as c; -- one; two\n select '''';\n-- nothing more"
    sf.write({"models/a.sql": model(f'post_hook="{hook}"')})
    build(sf)
    statements = [request.sql for request in sf.relay.requests if "model.shop.a" in request.sql]
    assert [text.endswith('"model.shop.a"} */') for text in statements] == [True] * 3
    assert sent(sf)[-2:] == ["select ';' as \"a;b\", $$;$$ as c", "select ''''"]


def test_the_address_of_a_file_is_no_comment(sf):
    sf.write({"models/a.sql": model("post_hook='put file:///data/*.csv @files; select 2 /* open'")})
    answer_with(sf, ("put", "select 2"))
    build(sf)
    texts = [request.sql.partition("\n")[0] for request in sf.relay.requests if request.sql]
    assert texts[-2:] == ["put file:///data/*.csv @files", "select 2 /* open"]


def test_delete_and_insert_stand_or_fall_together(sf):
    query = "select 1 as id, {{ var('amount', 1) }} as amount union all select null, {{ var('amount', 1) }}"
    settings = "materialized='incremental', unique_key='id', incremental_strategy='delete+insert'"
    sf.write({"models/a.sql": model(settings, query)})
    build(sf)
    build(sf, vars={"amount": 2})
    sf.relay.rule(
        lambda request: refusal("100072", "Row Values: [1, 'private']") if "insert into" in request.sql else None
    )
    assert "Row Values: [redacted]" in failures(sf, vars={"amount": 3})["a"]
    assert [text.split()[0] for text in sent(sf)[-5:]] == ["begin", "delete", "insert", "rollback", "drop"]
    assert rows(sf, "select * from a") == [(None, 2), (1, 2)]


def verbs(sf):
    """The first word of each statement that a node sent. The connector repeats a `put` to get a signed address."""
    words = [request.sql.split()[0] for request in sf.relay.requests if '"node_id"' in request.sql]
    return " ".join(words).replace("put put", "put").split()


@pytest.fixture
def staging(sf):
    """A project whose seeds are staged if they have over one row."""
    sf.write({"macros/batch.sql": "{% macro get_batch_size() %}{{ return(1) }}{% endmacro %}"})
    return sf


def test_a_large_seed_goes_through_a_stage(staging):
    sf = staging
    sf.write({"seeds/texts.csv": "id,body\n8,old\n9,old\n"})
    build(sf)
    assert verbs(sf) == ["create", "create", "put", "copy", "insert"]
    sf.write({"seeds/texts.csv": 'body,id\n"a \\ ""b"",\nc",1\n\\N,2\n,3\n x\\,4\n'})
    assert build(sf)["texts"].message == "INSERT 4"
    assert verbs(sf) == ["describe", "create", "put", "copy", "insert"] and sent(sf, "insert overwrite")
    assert rows(sf, "select * from texts") == [(1, 'a \\ "b",\nc'), (2, "\\N"), (3, None), (4, " x\\")]


def test_a_seed_that_outgrows_its_table_is_built_from_a_second_one(staging):
    staging.configure(seeds={"+change_tracking": True})
    staging.write({"seeds/days.csv": "day\n2024-01-01\n2024-01-02\n"})

    @staging.relay.rule
    def without_tracking(request):
        if "change_tracking" in request.sql:
            request.sql = request.sql.replace("change_tracking = True", "")

    build(staging)
    staging.write({"seeds/days.csv": "day\n2024-01-01 10:00:00\n2024-01-02 11:00:00\n"})
    build(staging)
    assert rows(staging, "select hour(day) from days") == [(10,), (11,)]
    # Only the table that stays gets the seed's settings.
    [tracked] = sent(staging, "change_tracking")
    assert "analytics.days change_tracking = True copy grants as (" in tracked


def test_a_staged_seed_of_one_column_keeps_its_nulls(staging):
    staging.write({"seeds/ids.csv": "id\n1\n\n2\n"})
    build(staging)
    assert rows(staging, "select count(*), count(id) from ids") == [(3, 2)]


def test_a_file_that_does_not_arrive_leaves_the_old_rows(staging):
    staging.write({"seeds/ids.csv": "id\n1\n2\n"})
    build(staging)
    answer_with(staging, "put")
    staging.write({"seeds/new.csv": "id\n1\n2\n"})
    assert "found no file" in failures(staging)["ids"] and rows(staging, "select * from ids") == [(1,), (2,)]
    assert plait(staging).render("{{ load_relation(ref('new')) }}") == "None"


@pytest.mark.parametrize(("count", "expected"), [(30_000, 2), (30_001, 6)])
def test_a_refill_sends_no_more_than_dbts_transaction_of_batches(sf, count, expected):
    """dbt sends 5 statements for the first, and 6 for the second."""
    sf.write({"seeds/ids.csv": "id\n1\n"})
    build(sf)
    sf.write({"seeds/ids.csv": "id\n" + "7\n" * count})
    answer_with(sf, "insert")
    build(sf)
    assert sum('"node_id"' in request.sql for request in sf.relay.requests) == expected


def test_a_seed_is_transient_and_takes_types_that_text_does_not_turn_into(sf):
    sf.configure(seeds={"+column_types": {"doc": "variant"}, "+cluster_by": "id"})
    sf.write({"seeds/docs.csv": 'id,doc\n1,"{""a"": ""b;""}"\n'})
    build(sf)
    assert verbs(sf) == ["create", "insert"] and sent(sf, "create transient table")[0].endswith(" cluster by (id)")
    build(sf)
    assert verbs(sf) == ["describe", "insert"] and rows(sf, "select doc:a::text from docs") == [("b;",)]


@pytest.mark.parametrize(("old", "new"), [("table", "view"), ("view", "table")])
def test_a_change_of_kind_drops_the_old_relation_only_once_the_new_one_exists(sf, old, new):
    sf.write({"models/a.sql": model(f"materialized='{old}'", "select 1 as id")})
    build(sf)
    sf.write({"models/a.sql": model(f"materialized='{new}'", "select * from missing")})
    assert failures(sf) and rows(sf, "select * from a") == [(1,)]
    sf.write({"models/a.sql": model(f"materialized='{new}'", "select 2 as id")})
    build(sf)
    assert verbs(sf) == ["create", "drop", "alter"] and rows(sf, "select * from a") == [(2,)]


def test_a_batch_replaces_its_period_in_one_statement(sf):
    def run(values):
        sf.write({"seeds/events.csv": "id,seen\n" + "".join(f"{n},2024-01-{at}:00:00\n" for n, at in values)})
        build(sf, event_time_start="2024-01-02", event_time_end="2024-01-03")

    settings = "materialized='incremental', incremental_strategy='microbatch', batch_size='day', begin='2024-01-01'"
    settings += ", event_time='seen', incremental_predicates=['DBT_INTERNAL_TARGET.id != 9']"
    sf.configure(seeds={"+event_time": "seen"})
    sf.write({"models/a.sql": model(settings, "select * from {{ ref('events') }}")})
    run([(1, "02 00"), (2, "02 05"), (2, "02 05"), (9, "02 07")])
    sf.sql("insert into a values (7, '2024-01-03 00:00:00'), (8, null)")
    run([(3, "02 05"), (3, "02 05"), (4, "02 23"), (5, "03 00")])
    assert rows(sf, "select id from a") == [(3,), (3,), (4,), (7,), (8,), (9,)] and not sent(sf, "begin")


def test_insert_overwrite_names_its_columns(sf):
    query = "select {{ '2 as b, 1 as a' if is_incremental() else '0 as a, 0 as b' }}"
    sf.write({"models/a.sql": model("materialized='incremental', incremental_strategy='insert_overwrite'", query)})
    build(sf)
    build(sf)
    assert sent(sf, 'analytics.a ("A", "B") select "A", "B" from') and (1, 2) in rows(sf, "select a, b from a")


def test_a_column_with_a_masking_policy_is_never_replaced(sf):
    sf.write({"models/a.sql": model("materialized='incremental'", "select {{ var('n', 1) }} as n")})
    build(sf)
    described = """select 'N' as "name", 'NUMBER(38,0)' as "type", 'HIDE' as "policy name" """
    answer_with(sf, f"describe table {sf.output['database']}.analytics.a\n", described)
    assert "masking policy" in failures(sf, vars={"n": "1.5::float"})["a"] and not sent(sf, "alter table")


@pytest.mark.parametrize(
    ("listing", "said"),
    [
        ("select 'MASKING_POLICY', 'N'", "it has a policy"),
        ("select 'ROW_ACCESS_POLICY', null", "row access policy"),
        ("select * from refused", "may not list"),
        ("select 'MASKING_POLICY', 'OTHER'", None),
    ],
)
def test_a_column_is_copied_only_if_no_policy_hides_its_values(sf, listing, said):
    sf.write({"models/a.sql": model("materialized='incremental'", "select {{ var('n', 1) }} as n")})
    build(sf)
    answer_with(sf, "select policy_kind", listing)
    failed = failures(sf, vars={"n": "1.5::float"})
    assert (said in failed["a"] and not sent(sf, "alter table")) if said else not failed


def test_grants_and_comments(sf):
    properties = """
        models:
          - name: a
            description: It's $$ one
            columns: [{name: id, description: "The \\\\ key"}]
          - name: b
            columns: [{name: id, description: Seen}]
    """
    sf.configure(models={"+persist_docs": {"relation": True, "columns": True}})
    table = model("materialized='table', copy_grants=true, grants={'select': ['reader', 'kept']}")
    sf.write({"models/a.yml": properties, "models/a.sql": table, "models/b.sql": "select 1 as id, 2 as other"})
    for beginning in ("grant", "revoke", "comment on", "alter table"):
        answer_with(sf, beginning)
    held = "('OWNERSHIP', 'ROLE', 'ADMIN'), ('SELECT', 'ROLE', 'KEPT'), ('SELECT', 'ROLE', 'OLD')"
    held += ", ('SELECT', 'SHARE', 'S')"
    answer_with(sf, "show grants", f'select * from (values {held}) as t("privilege", "granted_to", "grantee_name")')
    build(sf)
    build(sf)
    name = f"{sf.output['database']}.analytics.a"
    assert sent(sf, f" {name} ")[1:] == [
        f'revoke SELECT on table {name} from "OLD"',
        f"grant select on table {name} to reader",
        f"comment on table {name} is 'It\\'s $$ one'",
        f"alter table {name} alter column \"ID\" comment 'The \\\\ key'",
    ]
    assert sent(sf, """analytics.b ( "ID" comment 'Seen', "OTHER" ) as (""")


def test_a_dynamic_table_is_altered_only_when_its_config_changes(sf):
    sf.write({"models/a.sql": model("materialized='dynamic_table', target_lag=var('lag', '120 seconds')")})
    build(sf)
    assert (
        sent(sf, "dynamic table")[0].partition(".a ")[2].startswith("target_lag = '120 seconds' warehouse = small as (")
    )
    listed = {"name": "A", "database_name": sf.output["database"].upper(), "schema_name": "ANALYTICS", "kind": "TABLE"}
    listed |= {"is_dynamic": "Y", "target_lag": "2 minutes", "warehouse": "SMALL", "cluster_by": "", "scheduler": ""}
    for beginning in ("show objects", "show dynamic tables", "show tables", "alter dynamic table"):
        answer_with(sf, beginning, "select " + ", ".join(f"'{value}' as \"{key}\"" for key, value in listed.items()))
    assert build(sf)["a"].message.startswith("skip")
    build(sf, vars={"lag": "downstream"})
    assert sent(sf, "alter")[0].endswith(".a set target_lag = downstream")
    build(sf, vars={"lag": ""})
    assert [text.partition(".a ")[2] for text in sent(sf, "alter")] == ["set scheduler = DISABLE", "refresh"]
    answer_with(sf, "create or replace")
    sf.configure(models={"+transient": True})
    build(sf)
    assert sent(sf, "create or replace transient dynamic table")


def test_a_table_gives_way_to_a_dynamic_table_only_once_that_is_built(sf):
    sf.write({"models/a.sql": model("materialized='table'", "select 1 as id")})
    build(sf)
    sf.write({"models/a.sql": model("materialized='dynamic_table', target_lag='1 hour'", "select nope as id")})
    assert not plait(sf).build().success
    assert rows(sf, "select id from a") == [(1,)]


@pytest.mark.parametrize(
    ("wanted", "stored", "is_same"),
    [
        ("day, id", "LINEAR(DAY, ID)", True),
        ("90 minutes", "1 hour, 30 minutes", True),
        ("kind = 'A'", "IMMUTABLE WHERE (KIND = 'A')", True),
        ("kind = 'a'", "IMMUTABLE WHERE (kind = 'A')", False),
        ("(a or b) and c", "IMMUTABLE WHERE (a or (b and c))", False),
        (None, "LINEAR(id)", False),
    ],
)
def test_a_dynamic_tables_setting_is_compared_by_meaning(wanted, stored, is_same):
    assert _is_stored_as(wanted, stored) is is_same


def test_a_contract_is_checked_by_family_of_type(sf):
    properties = """
        models:
          - name: a
            config: {contract: {enforced: true}}
            columns: [{name: day, data_type: date}, {name: id, data_type: "number(38, 0)"}]
    """
    query = "select {{ var('id', 1) }} as id, cast('2024-01-01' as date) as day"
    sf.write({"models/a.yml": properties, "models/a.sql": model("materialized='table'", query)})
    assert "FIXED" in failures(sf, vars={"id": "'x'"})["a"]
    build(sf)
    assert rows(sf, "select * from a") == [("2024-01-01", 1)]


def test_functions(sf):
    properties = """
        functions:
          - {name: doubled, arguments: &one [{name: x, data_type: float}], returns: &real {data_type: float}}
          - {name: scripted, arguments: *one, returns: *real, config: {volatility: deterministic}}
          - name: total
            arguments: *one
            returns: *real
            config: {type: aggregate, runtime_version: "3.11", entry_point: Sum}
    """
    bodies = {"doubled.sql": "x * '2'", "scripted.js": "return x", "total.py": "class Sum: ...", "all.yml": properties}
    sf.write({f"functions/{name}": text for name, text in bodies.items()})
    answer_with(sf, "CREATE OR REPLACE")
    build(sf)
    assert [text.partition("analytics.")[2] for text in sent(sf, "FUNCTION")] == [
        "doubled (x float) RETURNS float AS 'x * \\'2\\''",
        "scripted (\"x\" float) RETURNS float LANGUAGE JAVASCRIPT IMMUTABLE AS 'return x'",
        "total (x float) RETURNS float LANGUAGE PYTHON RUNTIME_VERSION = '3.11' HANDLER = 'Sum' AS 'class Sum: ...'",
    ]


def test_clone_freshness_and_long_listings(sf):
    sources = """
        sources:
          - name: analytics
            tables: [{name: a, config: {freshness: {warn_after: {count: 1, period: hour}}}}]
    """
    sf.write({f"models/{name}.sql": model("materialized='table'") for name in "abc"})
    build(sf)
    (sf.path / "target").rename(sf.path / "state")
    with_profile(sf, schema="other")
    sf.write({"models/sources.yml": sources})
    # The emulator says that every table last changed in 1970.
    assert [result.status for result in plait(sf).freshness()] == ["warn"]
    assert plait(sf).clone("a", state=sf.path / "state").success and sent(sf, "other.a clone ")
    assert rows(sf, "select id from other.a") == [(1,)]

    @sf.relay.rule
    def list_from(request):
        if request.sql.startswith("show objects") and "from 'B'" in request.sql:
            request.sql = """select 'C' "name", 'D' "database_name", 'ANALYTICS' "schema_name", 'TABLE' "kind" """

    sf.configure(flags={"list_relations_per_page": 2})
    assert plait(sf).render("{{ adapter.list_relations(target.database, 'analytics') | length }}") == "3"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("materialized='table', table_format='iceberg'", "Iceberg"),
        ("materialized='table', catalog_name='lake'", "Iceberg"),
        ("materialized='dynamic_table', scheduler='disable', target_lag='1 hour'", "DISABLE without one"),
        ("materialized='interactive_table'", "interactive tables"),
        ("materialized='incremental', tmp_relation_type='cte'", "table, view or transient"),
    ],
)
def test_a_config_that_cannot_be_honoured_is_an_error(sf, settings, said):
    sf.write({"models/a.sql": model(settings)})
    assert said in failures(sf)["a"] and not sent(sf, "create or replace")


def test_an_option_of_iceberg_tables_is_named_once_and_fails_nothing(sf):
    sf.write({f"models/{name}.sql": model("materialized='table', partition_by='day'") for name in "ab"})
    assert sf.run("run --warn-error").count("`partition_by` has no effect") == 1


def test_a_request_whose_answer_is_lost_is_repeated_under_its_first_id(sf):
    sf.write({"models/a.sql": model("materialized='incremental'")})
    build(sf)
    answers = {}

    @sf.relay.rule
    def lose_the_first_answer(request):
        if "insert into" not in request.sql:
            return None
        request_id, is_first = request.path.partition("requestId=")[2][:36], not answers
        if request_id not in answers:
            answers[request_id] = sf.relay.forward(request)
        return HANG_UP if is_first else answers[request_id]

    build(sf)
    assert len(sent(sf, "insert into")) == 2 and rows(sf, "select count(*) from a") == [(2,)]


def test_an_error_points_at_the_templates_line(sf):
    query = "select\n{% for n in range(3) %}\n  {{ n }} as n{{ n }},\n{% endfor %}\n  wrong as last"
    sf.write({"models/a.sql": model("sql_header='select 1;'", query)})

    @sf.relay.rule
    def refuse(request):
        if "wrong" not in request.sql:
            return None
        line = request.sql[: request.sql.index("wrong")].count("\n") + 1
        return refusal("000904", f"SQL compilation error: error line {line} at position 2\ninvalid identifier 'WRONG'")

    assert "6 |   wrong as last\n       |   ^^^^^" in failures(sf)["a"]


@pytest.mark.parametrize("all_fail", [False, True])
def test_sigterm_ends_the_repeats_of_a_failing_request(sf, all_fail):
    sf.write({"models/a.sql": model("materialized='incremental', incremental_strategy='append'")})
    build(sf)
    failing, inserts = threading.Event(), []

    @sf.relay.rule
    def fail(request):
        if "system$cancel_all_queries" in request.sql:
            inserts.append("cancelled")
            request.sql = "select 1"
        elif request.sql.startswith("insert into"):
            inserts.append("sent")
            failing.set()
            return Message({}, 500)
        return Message({}, 500) if all_fail and failing.is_set() else None

    with sf.start("run") as process:
        assert failing.wait(60)
        process.terminate()
        process.communicate(timeout=60)
    assert process.returncode and "sent" not in inserts[inserts.index("cancelled") :]


def test_a_failing_request_is_not_repeated_for_ever(sf, monkeypatch):
    monkeypatch.setattr("plait.warehouses.snowflake.connection.RETRY_DEADLINE", 0)
    sf.write({"models/a.sql": model("materialized='table'")})
    sf.relay.rule(lambda request: Message({}, 500) if request.sql.startswith("create or replace") else None)
    assert "may have run" in failures(sf)["a"]


def test_an_interrupt_cancels_the_query(sf):
    sf.write({"models/a.sql": model("materialized='table'")})
    started, cancelled = threading.Event(), threading.Event()

    @sf.relay.rule
    def run_until_cancelled(request):
        if "system$cancel_all_queries" in request.sql:
            cancelled.set()
            request.sql = "select 1"
        elif request.sql.startswith("create or replace"):
            started.set()
            cancelled.wait(30)
            return refusal("000604", "SQL execution canceled")
        return None

    with sf.start("run") as process:
        assert started.wait(60)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 2 and cancelled.is_set()

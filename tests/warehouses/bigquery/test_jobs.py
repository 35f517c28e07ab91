"""BigQuery's jobs: limits, paging, lost answers, retries and cancelling."""

import signal
import threading

import pytest
from engines.bigquery_mocks import APPENDING, OVERWRITING, job, refusal
from engines.relay import HANG_UP, Message
from engines.rows import rows
from engines.watching import build, failures, model, plait, sent, with_profile

from plait.diagnostics import PlaitError

pytestmark = pytest.mark.xdist_group("bigquery")


@pytest.fixture
def bq(bigquery_project):
    return bigquery_project


def test_jobs_carry_the_profiles_limits_and_report_their_bytes(bq):
    with_profile(
        bq, maximum_bytes_billed=1000, priority="batch", timeout_seconds=300, execution_project=bq.output["project"]
    )
    bq.configure(**{"query-comment": {"job-label": True}})
    bq.write({"models/a.sql": model("materialized='table', job_execution_timeout_seconds=7, reservation='slots'")})

    @bq.relay.rule
    def bill(request):
        if "create or replace" in request.sql:
            answer = bq.relay.forward(request)
            answer.data["statistics"]["query"] |= {"totalBytesBilled": "10485760", "totalBytesProcessed": "2048"}
            return answer
        return None

    response = build(bq)["a"].adapter_response
    assert (response["bytes_billed"], response["_message"]) == (10485760, "CREATE TABLE (1.0 rows, 2.0 KiB processed)")
    schema, table = (request.data["configuration"] for request in bq.relay.requests if request.sql)
    assert (schema["jobTimeoutMs"], table["jobTimeoutMs"], table["reservation"]) == ("300000", "7000", "slots")
    assert (table["query"]["maximumBytesBilled"], table["query"]["priority"]) == ("1000", "BATCH")
    assert table["labels"]["node_id"] == "model_shop_a" and table["labels"]["dbt_invocation_id"]


def test_results_and_listings_are_read_to_their_last_page(bq):
    bq.write({f"models/{name}.sql": model("materialized='table'") for name in "abc"})
    build(bq)

    @bq.relay.rule
    def small_pages(request):
        request.path = request.path.replace("maxResults=100000", "maxResults=2")
        if "/tables?" not in request.path:
            return None
        start = int(request.path.partition("pageToken=")[2][:1] or 0)
        request.path = request.path.partition("?")[0]
        tables = bq.relay.forward(request).data["tables"]
        return Message({"tables": tables[start : start + 2]} | ({} if start else {"nextPageToken": "2"}))

    assert list(plait(bq).query("select n from unnest(generate_array(1, 5)) as n order by n")) == [
        (n,) for n in range(1, 6)
    ]
    assert len([request for request in bq.relay.requests if "/queries/" in request.path]) >= 3
    assert plait(bq).render("{{ adapter.list_relations(target.project, 'main') | length }}") == "3"


def test_a_write_whose_answer_is_lost_runs_once(bq):
    bq.write({"models/a.sql": APPENDING})
    build(bq)
    started = []

    @bq.relay.rule
    def lose_the_first_answer(request):
        if "insert into" not in request.sql:
            # At first the job can be neither found nor listed.
            is_early = "/jobs" in request.path and len(sent(bq, "insert into")) == 2
            return (Message({}) if "/jobs?" in request.path else refusal(404, "notFound", "")) if is_early else None
        if (job_id := request.data["jobReference"]["jobId"]) in started:
            return refusal(409, "duplicate", f"Already Exists: Job {job_id}")
        started.append(job_id)
        answer = bq.relay.forward(request)
        return HANG_UP if len(started) == 1 else answer

    build(bq)
    assert len(sent(bq, "insert into")) == 3 and rows(bq, "select count(*) from a") == [(2,)]


@pytest.mark.parametrize(
    ("hook", "reason", "tries"),
    [
        ("update main.a set id = 5 where true", "backendError", 2),
        ("declare n int64; update main.a set id = n where true", "backendError", 1),
        ("update main.a set id = 5 where true; select 1", "rateLimitExceeded", 1),
        ("update main.a set id = 5 where true", "invalidQuery", 1),
    ],
)
def test_a_failed_job_is_started_again_only_if_it_did_nothing(bq, hook, reason, tries):
    bq.write({"models/a.sql": model(f"materialized='table', post_hook='{hook}'")})
    bq.relay.rule(lambda request: job(request, reason=reason, message="No.") if "update" in request.sql else None)
    assert "No." in failures(bq)["a"]
    assert len({each.data["jobReference"]["jobId"] for each in bq.relay.requests if "update" in each.sql}) == tries


def test_a_rate_limit_is_waited_out_by_a_script_that_has_written_nothing(bq):
    bq.write({"models/a.sql": model(OVERWRITING + "{'field': 'day'}")})
    build(bq)
    limited = {"reason": "rateLimitExceeded", "message": "Too many table update operations"}
    bq.relay.rule(
        lambda request: job(request, **limited) if "merge" in request.sql and len(sent(bq, "merge")) < 3 else None
    )
    build(bq)
    assert len(sent(bq, "merge")) == 3 and rows(bq, "select id from a") == [(1,)]


def test_an_error_points_at_the_templates_line(bq):
    bq.write(
        {"models/a.sql": "select\n{% for n in range(3) %}\n  {{ n }} as n{{ n }},\n{% endfor %}\n\t wrong as last"}
    )

    @bq.relay.rule
    def refuse(request):
        if "wrong" not in request.sql:
            return None
        line = request.sql[: request.sql.index("wrong")].count("\n") + 1
        return job(request, reason="invalidQuery", message=f"Unrecognized name: wrong at [{line}:10]")

    assert "5 |   wrong as last\n       |   ^^^^^" in failures(bq)["a"]


def keep_running(bq):
    """The model's job never ends. The event is set once Plait has asked after it."""
    asked, running = threading.Event(), {}

    @bq.relay.rule
    def run_for_ever(request):
        if "create or replace" in request.sql:
            running["job"] = job(request, "RUNNING")
            return running["job"]
        if running and running["job"].data["jobReference"]["jobId"] in request.path:
            asked.set()
            return Message({"job": running["job"].data}) if "/cancel" in request.path else running["job"]
        return None

    bq.write({"models/a.sql": model("materialized='table', job_execution_timeout_seconds=var('limit', 600)")})
    return asked


def test_an_interrupt_cancels_the_job(bq):
    asked = keep_running(bq)
    with bq.start("run") as process:
        assert asked.wait(60)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)
    assert process.returncode == 2 and [request for request in bq.relay.requests if "/cancel" in request.path]


def test_a_job_that_outlasts_its_timeout_is_cancelled(bq, monkeypatch):
    monkeypatch.setattr("plait.warehouses.bigquery.connection.TIMEOUT_GRACE", 0)
    keep_running(bq)
    assert "within its 0.2 seconds" in failures(bq, vars={"limit": 0.2})["a"]
    assert [request for request in bq.relay.requests if "/cancel" in request.path]


def test_a_refusal_is_reported_and_not_retried(bq):
    bq.write({"models/a.sql": APPENDING})
    bq.relay.rule(lambda request: refusal(403, "accessDenied", "Access Denied: Project shop"))
    with pytest.raises(PlaitError, match="Access Denied: Project shop"):
        plait(bq).run()
    assert len(bq.relay.requests) == 1

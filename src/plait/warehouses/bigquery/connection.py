"""Jobs on BigQuery. Each has its id before it is sent, so a request that is repeated cannot start it twice."""

# mypy: allow-untyped-calls

import json
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from google.api_core import exceptions as api
from google.api_core.client_info import ClientInfo
from google.api_core.retry import Retry
from google.auth import exceptions as auth
from google.cloud import bigquery
from requests import exceptions as http

from plait.diagnostics import error
from plait.manifest.nodes import Node
from plait.version import __version__
from plait.warehouses.bigquery import logins, scripts
from plait.warehouses.bigquery.names import BigQueryColumn
from plait.warehouses.bigquery.profile import Profile
from plait.warehouses.context import EngineContext
from plait.warehouses.describing import classified
from plait.warehouses.engine import Connection, Warehouse
from plait.warehouses.relation import Relation
from plait.warehouses.results import Mistake, Result, WarehouseError, line_start

Resource = dict[str, Any]  # A table or a field, as the API writes it.
_LOST = (http.ConnectionError, http.Timeout, http.ChunkedEncodingError, ConnectionError, auth.TransportError)
_FAULTS = (api.GoogleAPIError, auth.GoogleAuthError, http.RequestException, ConnectionError)
_MISTAKES: dict[Mistake, str] = {
    "syntax": r"Syntax error",
    "no-table": r"Not found: (?:Table|Dataset)|Table not found|must be qualified with a dataset",
    "no-function": r"[Ff]unction not found",
    "grouping": r"neither grouped nor aggregated",
    "invalid": r"\[\d+:\d+\]|Duplicate column names",
}
# In seconds: one request, all the tries of a request, and all the tries to learn how a started job is doing.
REQUEST_TIMEOUT = 60
RETRY_DEADLINE = 120
POLL_DEADLINE = 600
TIMEOUT_GRACE = 30  # BigQuery ends a job that runs too long by itself, but not to the second.
PAGE_ROWS = 100_000


class BigQueryWarehouse(Warehouse):
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.credentials = logins.credentials(profile)

    def connect(self) -> "BigQueryConnection":
        profile = self.profile
        client = bigquery.Client(
            profile.execution_project,
            self.credentials,
            location=profile.location,
            client_info=ClientInfo(user_agent=f"plait/{__version__}"),
            client_options={"quota_project_id": profile.quota_project, "api_endpoint": profile.api_endpoint},
        )
        return BigQueryConnection(client, profile)


class BigQueryConnection(Connection):
    def __init__(self, native: Any, profile: Profile) -> None:
        self.native = native
        self.profile = profile
        self.labels: dict[str, str] = {}
        self.seed_options: dict[str, str] = {}  # For the table that the next load job fills.
        self.working_tables: set[Relation] = set()  # Deleted when the node ends, however it ends.
        self._config: dict[str, Any] = {}
        self._cancelled = threading.Event()
        # What this node has learnt since it last changed anything.
        self._tables: dict[str, Resource | None] = {}
        self._query_columns: dict[str, list[BigQueryColumn]] = {}
        deadline = profile.job_retry_deadline_seconds
        self._retry = Retry(self._may_pass, initial=0.25, maximum=10, timeout=deadline or RETRY_DEADLINE)
        self._poll_retry = self._retry.with_timeout(deadline or POLL_DEADLINE)
        self.timeout = profile.job_creation_timeout_seconds or REQUEST_TIMEOUT
        self.patience = {"retry": self._retry, "timeout": self.timeout}  # For each call of the client.

    def start_node(self, node: Node | None) -> None:
        self._config = node.config if node else {}
        self._cancelled.clear()

    def work_for(self, context: EngineContext) -> None:
        """With `job-label`, the query comment labels each job too."""
        setting = context.session.project.root.settings.get("query-comment")
        is_wanted = isinstance(setting, dict) and (setting.get("job-label") or setting.get("job_label"))
        comment = context.query_comment().text if is_wanted else ""
        try:
            given = dict(json.loads(comment))
        except (ValueError, TypeError):
            given = {"query_comment": comment} if comment else {}
        self.labels = {_label(key): _label(value) for key, value in given.items()}
        self.labels["dbt_invocation_id"] = context.session.invocation_id

    def reset(self) -> bool:
        self.forget()
        self.seed_options = {}
        while self.working_tables:
            with suppress(*_FAULTS):
                self.delete(self.working_tables.pop())
        return True

    def forget(self) -> None:
        self._tables.clear()
        self._query_columns.clear()

    # Queries

    def execute(
        self, sql: str, bindings: Sequence[Any] | None = None, *, fetch: bool = False, limit: int | None = None
    ) -> Result:
        if bindings:
            raise error("unsupported", "BigQuery statements take no `bindings`.", hint="Put the values in the SQL.")
        with self.errors(sql):
            job = self._run_query(sql)
            note = _link(job) if self.profile.job_link_info_level_log else ""
            result = Result(rows_affected=job.num_dml_affected_rows, note=note)
            if job.statement_type != "SELECT":
                self.forget()
            if fetch:
                rows = job.result(
                    page_size=limit or PAGE_ROWS, max_results=limit or None, job_retry=None, **self.patience
                )
                result.columns = [(column.name, column.data_type) for column in _columns(rows.schema)]
                result.rows = [row.values() for row in rows]
                result.rows_affected = rows.total_rows if job.statement_type == "SELECT" else result.rows_affected
            if job.statement_type == "CREATE_TABLE_AS_SELECT" and (made := job.ddl_target_table or job.destination):
                # The table is made, so a failure to count its rows is no failure of the statement.
                with suppress(*_FAULTS):
                    count = (self._table(f"{made.project}.{made.dataset_id}.{made.table_id}") or {}).get("numRows")
                    result.rows_affected = None if count is None else int(count)
        return _described(result, job)

    def _run_query(self, sql: str) -> Any:
        working = [table.render() for table in self.working_tables]
        return self.run(lambda job_id: self._query(sql, job_id), lambda: scripts.restartable_after(sql, working))

    def _query(self, sql: str, job_id: str, dry_run: bool = False) -> Any:
        profile = self.profile
        config = bigquery.QueryJobConfig(use_legacy_sql=False, dry_run=dry_run, labels=self.labels)
        config.priority = (profile.priority or "interactive").upper()
        if profile.maximum_bytes_billed:
            config.maximum_bytes_billed = profile.maximum_bytes_billed
        if seconds := self._time_limit():
            config.job_timeout_ms = int(seconds * 1000)
        if reservation := self._config.get("reservation") or profile.reservation:
            config.reservation = reservation
        return self.native.query(sql, config, job_id=job_id, retry=None, job_retry=None, timeout=self.timeout)

    def dry_run(self, sql: str) -> Any:
        with self.errors(sql):
            return self._retry(self._query)(sql, str(uuid4()), dry_run=True)

    def describe(self, query: str) -> list[tuple[str, str]] | None:
        return described(self.dry_run, query)

    def validate(self, sql: str) -> Result:
        result = _described(Result(), self.dry_run(sql))
        result.code = "DRY RUN"
        return result

    def dry_run_columns(self, sql: str) -> list[BigQueryColumn]:
        """The columns of a query, if a dry run can show them. That is free."""
        if sql not in self._query_columns:
            self._query_columns[sql] = _columns(self.dry_run(sql).schema) if scripts.shows_columns(sql) else []
        return list(self._query_columns[sql])

    def columns_of(self, sql: str) -> list[BigQueryColumn]:
        if not self.dry_run_columns(sql):
            with self.errors(sql):
                self._query_columns[sql] = _columns(self._run_query(sql).result(job_retry=None, **self.patience).schema)
        return list(self._query_columns[sql])

    # Jobs

    def run(
        self, start: Callable[[str], Any], restartable: Callable[[], frozenset[str]] = lambda: scripts.PASSING_REASONS
    ) -> Any:
        """Start a job under the given id, and wait for it. One that failed with no effect may be started afresh."""
        retries, pause, paused = self.profile.job_retries, 1, 0
        while True:
            job = self._started(start)
            self._wait(job)
            if not (failure := job.error_result):
                return job
            self.forget()
            again = retries > 0 and failure.get("reason") in restartable()
            # A table takes five changes in ten seconds, so a rate limit is waited out, and not counted.
            if failure.get("reason") in scripts.RATE_LIMITS:
                again = again and paused + pause <= (self.profile.job_retry_deadline_seconds or RETRY_DEADLINE)
            else:
                retries -= 1
            if not again or self._cancelled.wait(pause):
                reasons = dict.fromkeys(each.get("message", "").strip() for each in (failure, *(job.errors or ())))
                raise WarehouseError("\n".join([*reasons, _link(job)]))
            pause, paused = min(2 * pause, 10), paused + pause

    def _started(self, start: Callable[[str], Any]) -> Any:
        job_id, since = str(uuid4()), datetime.now(UTC) - timedelta(minutes=5)

        def start_or_find() -> Any:
            try:
                return start(job_id)
            except api.Conflict as conflict:
                # An earlier try got through, and its answer was lost.
                with suppress(api.NotFound):
                    return self.native.get_job(job_id, retry=None, timeout=self.timeout)
                # Outside the US and the EU a job is found only by its location, which a profile need not give.
                for job in self.native.list_jobs(min_creation_time=since, retry=None, timeout=self.timeout):
                    if job.job_id == job_id:
                        return job
                raise conflict

        try:
            return self._retry(start_or_find)()
        except (api.RetryError, *_LOST) as problem:
            message = f"{_reason(problem)}\nThe job may have started all the same. Its id is {job_id}."
            raise WarehouseError(message) from None

    def _wait(self, job: Any) -> None:
        began, limit = time.monotonic(), self._time_limit()
        try:
            while job.state != "DONE":
                waited = time.monotonic() - began
                if limit and waited > limit + TIMEOUT_GRACE:
                    raise WarehouseError(f"The job did not end within its {limit:g} seconds.\n{_link(job)}")
                # Asking this often adds at most a twentieth to a long job's time.
                if self._cancelled.wait(min(max(waited / 20, 0.1), 5)):
                    raise WarehouseError(f"The job was cancelled.\n{_link(job)}")
                job.reload(retry=self._poll_retry, timeout=self.timeout)
        except BaseException:
            with suppress(*_FAULTS):
                job.cancel(retry=None, timeout=5)
            raise

    def _time_limit(self) -> float | None:
        given = self._config.get("job_execution_timeout_seconds") or self.profile.job_execution_timeout_seconds
        try:
            return float(given) if given else None
        except (TypeError, ValueError):
            raise error("config", f"`job_execution_timeout_seconds` must be a number, not {given!r}.") from None

    def _may_pass(self, problem: Exception) -> bool:
        if self._cancelled.is_set() or "CERTIFICATE_VERIFY_FAILED" in str(problem):
            return False
        if isinstance(problem, api.Conflict):
            # A job that is said to exist cannot always be found at once.
            return "Already Exists: Job" in str(problem)
        reasons = {each.get("reason") for each in getattr(problem, "errors", ()) if isinstance(each, dict)}
        is_passing = isinstance(problem, (*_LOST, api.ServerError, api.TooManyRequests))
        return is_passing or bool(reasons & scripts.PASSING_REASONS)

    def cancel(self) -> None:
        """The thread that waits for the job tells BigQuery."""
        self._cancelled.set()

    # Tables

    def table(self, relation: Relation) -> Resource | None:
        return self._table(self.path(relation))

    def _table(self, path: str) -> Resource | None:
        if path not in self._tables:
            try:
                self._tables[path] = self.native.get_table(path, **self.patience).to_api_repr()
            except api.NotFound:
                self._tables[path] = None
        return self._tables[path]

    def path(self, relation: Relation) -> str:
        """A table's or a dataset's name for the API. A source may have backticks as part of its name."""
        parts = (
            relation.database or self.profile.database,
            relation.schema or self.profile.schema,
            relation.identifier,
        )
        return ".".join(part.strip("`") for part in parts if part)

    def patch(self, relation: Relation, changes: Resource) -> None:
        reference = bigquery.TableReference.from_string(self.path(relation)).to_api_repr()
        table = bigquery.Table.from_api_repr({"tableReference": reference, **changes})
        self.forget()
        self.native.update_table(table, list(changes), **self.patience)

    def delete(self, relation: Relation) -> None:
        self.forget()
        self.native.delete_table(self.path(relation), not_found_ok=True, **self.patience)

    def copy(self, sources: Sequence[Relation], destination: Relation, disposition: str, key: str | None) -> None:
        """Without a `key` the copy has the default encryption, whatever its sources have."""
        settings = {"writeDisposition": disposition, **encrypted_with(key)}
        config = bigquery.CopyJobConfig.from_api_repr({"copy": settings, "labels": self.labels})
        paths, path = [self.path(source) for source in sources], self.path(destination)
        self.forget()
        options = {"job_config": config, "retry": None, "timeout": self.timeout}
        self.run(lambda job_id: self.native.copy_table(paths, path, job_id, **options))

    def load(self, file_path: str, destination: Relation, config: Any) -> int:
        """How many rows were loaded."""

        def upload(job_id: str) -> Any:
            with open(file_path, "rb") as file:
                path = self.path(destination)
                return self.native.load_table_from_file(
                    file, path, job_id=job_id, job_config=config, timeout=self.timeout
                )

        config.labels = self.labels
        self.forget()
        return int(self.run(upload).output_rows or 0)

    @contextmanager
    def errors(self, sql: str) -> Iterator[None]:
        try:
            yield
        except (WarehouseError, *_FAULTS) as problem:
            if isinstance(problem, WarehouseError) and problem.sql:
                raise
            message = problem.message if isinstance(problem, WarehouseError) else _reason(problem)
            raise WarehouseError(message, sql, position_in(sql, message)) from None

    def close(self) -> None:
        self.reset()
        self.native.close()


def position_in(sql: str, message: str) -> int | None:
    """BigQuery counts lines and columns from one, and has a tab stop every eight columns."""
    found = re.search(r"\[(\d+):(\d+)\]", message)
    lines = sql.split("\n")
    if found is None or not 0 < int(found[1]) <= len(lines):
        return None
    line = lines[int(found[1]) - 1]
    column = offset = 0
    while offset < len(line) and column < int(found[2]) - 1:
        column += 8 - column % 8 if line[offset] == "\t" else 1
        offset += 1
    return line_start(sql, int(found[1])) + offset


def encrypted_with(key: str | None) -> Resource:
    return {"destinationEncryptionConfiguration": {"kmsKeyName": key}} if key else {}


def _reason(problem: Exception) -> str:
    problem = problem.cause if isinstance(problem, api.RetryError) else problem
    if isinstance(problem, auth.RefreshError):
        advice = "To impersonate a service account, the login needs roles/iam.serviceAccountTokenCreator on it."
        return f"Google refused the login: {problem.args[0]}\n{advice if 'impersonat' in str(problem) else ''}".strip()
    if isinstance(problem, api.GoogleAPICallError):
        listed = [each["message"] for each in problem.errors if isinstance(each, dict) and each.get("message")]
        return "\n".join(dict.fromkeys(listed)) or str(problem.message)
    return f"BigQuery did not answer: {problem}"


def described(dry_run: Callable[[str], Any], query: str) -> list[tuple[str, str]] | None:
    with classified(_MISTAKES):
        return [(column.name, column.data_type) for column in _columns(dry_run(query).schema)] or None


def _columns(schema: Any) -> list[BigQueryColumn]:
    return [BigQueryColumn.from_field(field.to_api_repr()) for field in schema or ()]


def _label(text: object) -> str:
    return re.sub("[^a-z0-9_-]", "_", str(text).strip().lower())[:63]


def _link(job: Any) -> str:
    return f"https://console.cloud.google.com/bigquery?project={job.project}&j=bq:{job.location}:{job.job_id}"


def _described(result: Result, job: Any) -> Result:
    """With dbt-bigquery's message and keys."""
    result.code = (job.statement_type or "OK").removesuffix("_AS_SELECT").replace("_", " ")
    figures = []
    if result.rows_affected is not None:
        figures.append(f"{_scaled(result.rows_affected, 1000, ('', 'k', 'm', 'b', 't'))} rows")
    if (processed := job.total_bytes_processed) is not None:
        figures.append(
            f"{processed and _scaled(processed, 1024, (' Bytes', ' KiB', ' MiB', ' GiB', ' TiB'))} processed"
        )
    result.message = f"{result.code} ({', '.join(figures)})" if figures else result.code
    result.extras = {
        "bytes_processed": processed,
        "bytes_billed": job.total_bytes_billed,
        "location": job.location,
        "project_id": job.project,
        "job_id": job.job_id,
        "slot_ms": job.slot_millis,
    }
    return result


def _scaled(number: int, step: int, units: Sequence[str]) -> str:
    power = next((power for power in range(len(units)) if number < step ** (power + 1)), len(units) - 1)
    return f"{number / step**power:.1f}{units[power]}"

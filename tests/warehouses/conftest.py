"""`warehouse` runs a test on every engine. To add one, list a fixture that gives a `Sandbox` in ENGINES."""

import importlib.util
import itertools
import os
import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pytest
from conftest import Sandbox
from engines import adapters, emulators, stopgaps, trino_server
from engines.relay import relaying
from engines.spark_servers import delta_project, sail_port, spark_or_delta_project, spark_port, spark_project  # noqa: F401

ENGINES = {
    "duckdb": "project",
    "postgres": "postgres_project",
    "spark": "spark_or_delta_project",
    "bigquery": "bigquery_project",
    "snowflake": "snowflake_project",
    "lake": "lake_project",
}
if importlib.util.find_spec("trino"):  # tests/warehouses/hosted/ runs the suite again, where dbt-trino is.
    ENGINES["trino"] = "trino_project"
_numbers = itertools.count()


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in ENGINES])
def warehouse(request):
    """A project on an empty schema. Its `sql` gives rows, and finds that schema's tables by their bare names."""
    sandbox = request.getfixturevalue(ENGINES[request.param])
    sandbox.engine = request.param
    return sandbox


@contextmanager
def required():
    try:
        yield
    except (ImportError, emulators.UnavailableError) as problem:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(problem))


@pytest.fixture(autouse=True)
def _stay_on_loopback(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("GOOGLE_", "GCLOUD_", "SNOWFLAKE_"))]:
        monkeypatch.delenv(name)
    homes = dict.fromkeys(("CLOUDSDK_CONFIG", "SNOWFLAKE_HOME", "SF_TEMPORARY_CREDENTIAL_CACHE_DIR"), str(tmp_path))
    for name, value in (emulators.NO_PROBING | homes | {"NO_PROXY": "127.0.0.1,localhost"}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def lake_package(tmp_path_factory):
    folder, example = tmp_path_factory.mktemp("site"), Path(__file__).parents[2] / "examples" / "plait-lake"
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "install", "--target", folder, example], check=True)
    return str(folder)


@pytest.fixture
def lake_project(project, lake_package, monkeypatch):
    """On the engine of the guide, which is installed as a package of its own."""
    monkeypatch.setenv("PYTHONPATH", lake_package, prepend=os.pathsep)
    monkeypatch.syspath_prepend(lake_package)
    return Sandbox(project.path, project.output | {"type": "lake"}, project.sql)


@pytest.fixture(scope="session")
def trino_port():
    """TRINO_PORT names one on loopback that is running already."""
    if port := os.environ.get("TRINO_PORT"):
        yield int(port)
        return
    with required():
        trino_server.install()
    with trino_server.running_trino() as port:
        yield port


def beside_adapters(sandbox, environment):
    with required():
        sandbox.python = adapters.programs(environment) / "python"
    return sandbox


@pytest.fixture
def trino_project(tmp_path, trino_port):
    schema = f"shop{os.getpid()}_{next(_numbers)}"
    output = {"type": "trino", "host": "127.0.0.1", "port": trino_port, "user": "tester", "timezone": "UTC"}
    output |= {"catalog": trino_server.CATALOG, "schema": schema, "threads": 2}
    return beside_adapters(
        Sandbox(tmp_path, output, lambda sql: trino_server.query(trino_port, sql, schema)), "adapters"
    )


@pytest.fixture(scope="session")
def bigquery_port():
    with required():
        import_module("google.cloud.bigquery")
        emulators.environment("bigquery")
    with emulators.running_bigquery() as port:
        yield port


@pytest.fixture
def bigquery_project(tmp_path, bigquery_port):
    """Also has `relay`, which sees what Plait sends, and `client`, which goes straight to the emulator."""
    from google.cloud import bigquery
    from google.oauth2.credentials import Credentials

    name = f"shop{next(_numbers)}"
    client = bigquery.Client(
        name, Credentials("fake"), client_options={"api_endpoint": f"http://127.0.0.1:{bigquery_port}"}
    )

    def query(sql):
        config = bigquery.QueryJobConfig(default_dataset=f"{name}.main")
        job = client.query(sql, config, retry=None, job_retry=None, timeout=60)
        return [row.values() for row in job.result(retry=None)]

    with relaying(bigquery_port) as relay, client:
        relay.stopgaps = stopgaps.bigquery(relay)
        output = {"type": "bigquery", "method": "oauth-secrets", "token": "fake-token", "project": name}
        output |= {"dataset": "main", "api_endpoint": f"http://127.0.0.1:{relay.port}", "job_retry_deadline_seconds": 5}
        sandbox = Sandbox(tmp_path, output | {"threads": 2}, query)
        sandbox.relay, sandbox.client = relay, client
        yield sandbox


@pytest.fixture(scope="session")
def snowflake_port():
    with required():
        import_module("snowflake.connector")
        emulators.environment("snowflake")
    with emulators.running_snowflake() as port:
        yield port


@pytest.fixture
def snowflake_project(tmp_path, snowflake_port):
    """Also has `relay`. One thread, because the emulator's own bookkeeping cannot take two statements at once."""
    from snowflake import connector

    login = {"account": "fake", "user": "tester", "password": "fake-password", "host": "127.0.0.1", "protocol": "http"}
    login |= {"database": f"shop{next(_numbers)}", "schema": "analytics"}
    session = connector.connect(**login, port=snowflake_port, platform_detection_timeout_seconds=0.0)
    with relaying(snowflake_port) as relay, session:
        relay.stopgaps = stopgaps.snowflake(relay)
        output = login | {"type": "snowflake", "port": relay.port, "warehouse": "small", "threads": 1}
        sandbox = Sandbox(tmp_path, output, lambda sql: session.cursor().execute(sql, _no_retry=True).fetchall())
        sandbox.relay = relay
        yield sandbox

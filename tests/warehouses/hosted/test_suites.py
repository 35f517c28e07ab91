"""The suites that use Plait's Python API, run where the adapters are."""

import os
import subprocess
from pathlib import Path

import pytest
from engines import adapters
from warehouses.conftest import required

TESTS = Path(__file__).parents[2]
# Trino takes seconds over each build. Many other classes hold SQL that only PostgreSQL takes.
ON_TRINO = ("SimpleMaterializations", "Ephemeral", "GenericTests", "SingularTests", "incremental")


def passed_beside_adapters(*arguments, **variables):
    with required():
        python = adapters.programs("adapters") / "python"
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")} | variables
    command = [python, "-m", "pytest", "--quiet", "--tb=short", "-p", "no:cacheprovider", *arguments]
    done = subprocess.run(command, cwd=TESTS, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr


@pytest.mark.xdist_group("trino")
def test_the_shared_engine_suite_on_trino(trino_port):
    files = [f"warehouses/test_{name}.py" for name in ("same_rows", "check", "diff")]
    passed_beside_adapters(*files, "-k", "trino", TRINO_PORT=str(trino_port))


@pytest.mark.xdist_group("trino")
def test_dbts_conformance_classes_on_trino(trino_port):
    classes = [f"conformance/test_suite.py::Test_trino_basic_{name}" for name in ON_TRINO]
    passed_beside_adapters(*classes, TRINO_PORT=str(trino_port), PLAIT_USE_DBT_ADAPTER="true")

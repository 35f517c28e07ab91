"""Projects that Plait runs through dbt's adapters, in environments that have them."""

import pytest
from warehouses.conftest import beside_adapters


def on_adapter(sandbox, environment="adapters"):
    sandbox.configure(flags={"plait_use_dbt_adapter": True})
    return beside_adapters(sandbox, environment)


@pytest.fixture
def on_duckdb(project):
    return on_adapter(project)


@pytest.fixture
def on_postgres(postgres_project):
    return on_adapter(postgres_project)


@pytest.fixture(params=["on_duckdb", "on_postgres"])
def hosted(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(
    params=["on_duckdb", "on_postgres", pytest.param("trino_project", marks=pytest.mark.xdist_group("trino"))]
)
def anywhere(request):
    return request.getfixturevalue(request.param)

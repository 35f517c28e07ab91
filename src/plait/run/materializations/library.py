"""The modules whose built-in macros only a build needs."""

from plait.context.context import Context
from plait.context.session import Session
from plait.run.materializations import (
    clone,
    data_tests,
    for_engines,
    function,
    hooks,
    incremental,
    keys,
    materialized_view,
    python_models,
    rebuild,
    schema_changes,
    seed,
    snapshot,
)
from plait.warehouses.context import SharedSteps

_MODULES = (
    *(clone, data_tests, function, hooks, incremental, keys, materialized_view, python_models),
    *(rebuild, schema_changes, seed, snapshot),
)


def add_materializations(session: Session) -> None:
    session.registry.add_builtins(_MODULES)
    shared: SharedSteps[Context] = for_engines
    session.shared_steps = shared

"""The modules whose built-in macros only a build needs."""

from plait.run.materializations import (
    clone,
    data_tests,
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

MODULES = (
    *(clone, data_tests, function, hooks, incremental, keys, materialized_view, python_models),
    *(rebuild, schema_changes, seed, snapshot),
)

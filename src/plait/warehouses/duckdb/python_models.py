"""Run a Python model in this process, on the node's own connection, so that it is part of the node's transaction."""

from typing import Any, cast

from plait.diagnostics import Place, error
from plait.manifest.nodes import Node
from plait.warehouses import steps
from plait.warehouses.context import EngineContext
from plait.warehouses.engine import Connection


def submit_python_job(context: EngineContext, parsed_model: Any, compiled_code: str) -> str:
    """`compiled_code` is the model's file, followed by the definitions of `dbtObj` and `materialize`."""
    connection = cast(Connection, context.session.access.connection(context, begin=True)).native
    node = steps.node_of(context)
    module: dict[str, Any] = {"__name__": "plait_python_model"}
    # Models query their data frames by variable name.
    connection.execute("set session python_enable_replacements = true")
    try:
        exec(compile(compiled_code.lstrip("\n"), node.file, "exec"), module)
        dbt = module["dbtObj"](lambda relation: connection.query(f"select * from {relation}"))
        rows = module["model"](dbt, connection)
        if rows is None:
            raise TypeError("model() returned None, and must return a relation or a data frame")
        module["materialize"](rows, connection)
    except (Exception, SystemExit) as problem:
        message = f"Python model failed: {type(problem).__name__}: {problem}"
        raise error("python-model", message, _place(problem, node)) from None
    return "OK"


def _place(problem: BaseException, node: Node) -> Place:
    """The innermost line of the model's own file."""
    import traceback

    text = node.raw_code.splitlines()
    lines = [frame.lineno or 0 for frame in traceback.extract_tb(problem.__traceback__) if frame.filename == node.file]
    line = next((line for line in reversed(lines) if 0 < line <= len(text)), 0)
    return Place(node.file, line + node.line - 1, text=text[line - 1]) if line else Place(node.file)

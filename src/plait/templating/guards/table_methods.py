"""The methods of a query's result, which is an agate table, that would reach files or standard output."""

import os
from collections.abc import Callable
from inspect import signature
from io import StringIO
from typing import Any

from plait.diagnostics import error
from plait.files.paths import contains
from plait.templating.evaluator.scope import NAMESPACE, running_steps

_DATA_ENDINGS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".svg")


def _write(method: Any, /, *args: Any, **options: Any) -> Any:
    """Exporting a result is an idiom, but it must not replace code or reach outside the working directory."""
    given = signature(method).bind(*args, **options).arguments
    if (target := given.get("path", given.get("dir_path"))) is not None:
        path = os.path.realpath(str(target))
        if not contains(os.getcwd(), path) or not path.lower().endswith(_DATA_ENDINGS):
            hint = f"Name a file below the working directory that ends in one of {' '.join(_DATA_ENDINGS)}."
            raise error("sandbox", f"Templates may not write to {target}.", hint=hint)
    return method(*args, **options)


def _print(method: Any, /, *args: Any, **options: Any) -> None:
    """agate would write to standard output, past the log and the masking of secrets."""
    text, form = StringIO(), method.__name__.removeprefix("print_")
    if form in ("csv", "json"):
        getattr(method.__self__, f"to_{form}")(text, *args, **options)
    else:
        method(*args, **{**options, "output": text})
    running_steps()[0][1][NAMESPACE].show(text.getvalue().removesuffix("\n"))


REFUSED = frozenset({"from_csv", "from_json", "from_fixed"})
REPLACED: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("to_csv", "to_json", "bar_chart", "column_chart", "line_chart", "scatterplot"), _write),
    **{f"print_{form}": _print for form in ("table", "structure", "bars", "html", "csv", "json")},
}

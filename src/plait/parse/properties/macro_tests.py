"""The files in macro_tests/, which dbt does not read. Each entry is checked here and becomes a node."""

from contextlib import suppress
from datetime import date, datetime
from functools import partial
from typing import Any

import msgspec

from plait.context.context import Context
from plait.context.library import overridden_session
from plait.context.names.values import plain
from plait.context.session import Session
from plait.diagnostics import PlaitError, attempt_all, did_you_mean
from plait.files.yaml import YamlFile
from plait.manifest.nodes import Node
from plait.parse.job import Job
from plait.parse.properties.entries import Entry
from plait.templating.rendering import as_template, evaluate
from plait.templating.source import Source

SECTION = "macro_tests"
EXPECTATIONS = ("renders", "returns", "evaluates_to", "raises")
_KEYS = ("name", "description", "tags", "enabled", "call", "vars", "env", "target", "queries", "given", "types")
_QUERY_KEYS = ("rows", "columns", "sql")


class Query(msgspec.Struct):
    """The answer to one statement."""

    columns: list[str]
    rows: list[list[Any]]
    temporal: dict[str, str]  # The columns that hold dates or timestamps, which are kept as text.
    sql: str | None = None  # What the statement must be.


class MacroTest(msgspec.Struct):
    """Kept in the node's `extras`, in the plain values that the parse cache can hold."""

    call: str
    expected: dict[str, Any]
    vars: dict[str, Any]
    env: dict[str, str | None]
    target: dict[str, Any]
    queries: list[Query] | None
    given: Query | None
    types: dict[str, str]

    @classmethod
    def of(cls, node: Node) -> "MacroTest":
        return msgspec.convert(node.extras, cls)

    def session(self, session: Session) -> Session:
        return overridden_session(session, self.vars, self.env, self.target)


def parse_macro_tests(job: Job) -> None:
    if job.file.package is not job.session.project.root:
        return  # A package's tests are for its authors, and may need another engine.
    yaml = YamlFile(job.file.read(), job.file.shown)
    top = Entry(yaml.mapping(), yaml, (), job.yaml_context(job.file.package.name))
    _expect_keys(top, (SECTION, "version", "anchors"))
    attempt_all(partial(_add, job, entry) for entry in top.children(SECTION))


def _add(job: Job, entry: Entry) -> None:
    _expect_keys(entry, (*_KEYS, *EXPECTATIONS))
    name, test, tags = entry.name, _read(entry), entry.names("tags")
    file, target = job.file, job.session.target
    test.call = as_template(test.call)
    node = job.add(
        "macro_test",
        name,
        fqn=[file.package.name, SECTION, *file.folders, file.stem, name],
        database=target.get("database"),
        schema=target["schema"],
        alias=name,
        description=entry.description()[0],
        tags=tags,
        config={"enabled": entry.get("enabled", bool, True), "tags": tags, "meta": {}},
        raw_code=test.call,
        yaml_keys=list(entry.keys),
        extras=msgspec.to_builtins(test),
    )
    session = test.session(job.session).with_overrides(output=job.session.output.muted())
    context = Context(session, node, execute=False, seen=job.seen)
    # This only learns what must be built first. A fault is the test's result, and no reason to stop the parse.
    with suppress(PlaitError):
        evaluate(Source(test.call), context)
    node.depends_on.macros = [macro.definition.unique_id for macro in context.direct_macros]
    node.late_refs, node.refs, node.sources, node.metrics, node.functions = tuple(node.refs), [], [], [], []


def _read(entry: Entry) -> MacroTest:
    data = entry.data
    if not entry.raw("call", str):
        raise entry.error("This test has no `call`.", hint="Add one, such as `call: ratio('a', 'b')`.")
    expected = {key: plain(data[key]) for key in EXPECTATIONS if key in data}
    if not expected:
        raise entry.error("This test expects nothing.", hint=f"Add one of: {', '.join(EXPECTATIONS)}.")
    if "raises" in expected and not (isinstance(expected["raises"], str) and expected["raises"].strip()):
        raise entry.error("`raises` must be a part of the error's message.", "raises")
    if "raises" in expected and len(expected) > 1:
        raise entry.error("A call that raises has no result to compare.", "raises", hint="Make it two tests.")
    if isinstance(expected.get("renders"), bool | list | dict):
        raise entry.error("`renders` must be text.", "renders", hint="Put quotes around it, or use `returns`.")
    if "given" in data and "queries" in data and "evaluates_to" not in data:
        message = "With `queries`, nothing is sent, and only `evaluates_to` reads the `given` rows."
        raise entry.error(message, "given", hint="For run_query to read them, leave `queries` out.")
    if "given" in data and not entry.raw("given", list):
        raise entry.error("`given` needs at least one row.", "given")
    target = data.get("target")
    env = plain(entry.raw("env", dict) or {})
    return MacroTest(
        call=data["call"],
        expected=expected,
        vars=_by_name(entry.raw("vars", dict)),
        env={str(name): _as_environment(value) for name, value in env.items()},
        target={"type": target} if isinstance(target, str) else _by_name(entry.raw("target", dict)),
        queries=[_query(each) for each in entry.children("queries")] if "queries" in data else None,
        given=_table(entry, "given", []) if "given" in data else None,
        types={name: str(kind) for name, kind in _by_name(entry.raw("types", dict)).items()},
    )


def _by_name(values: dict[Any, Any] | None) -> dict[str, Any]:
    return {str(name): plain(value) for name, value in (values or {}).items()}


def _as_environment(value: Any) -> str | None:
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _query(entry: Entry) -> Query:
    _expect_keys(entry, _QUERY_KEYS)
    query = _table(entry, "rows", entry.names("columns"))
    query.sql = entry.raw("sql", str)
    return query


def _table(entry: Entry, key: str, columns: list[str]) -> Query:
    """A row may leave a column out, which is then NULL."""
    rows = [{str(name): value for name, value in row.data.items()} for row in entry.children(key)]
    columns = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    temporal = {}
    for name in columns:
        values = [row[name] for row in rows if row.get(name) is not None]
        if values and all(isinstance(value, date) for value in values):
            temporal[name] = "timestamp" if any(isinstance(value, datetime) for value in values) else "date"
    return Query(columns, [[plain(row.get(name)) for name in columns] for row in rows], temporal)


def _expect_keys(entry: Entry, known: tuple[str, ...]) -> None:
    for key in entry.data:
        if key not in known:
            hint = did_you_mean(str(key), known) or f"The keys here are: {', '.join(known)}."
            raise entry.error(f"`{key}` has no meaning here.", key, hint=hint)

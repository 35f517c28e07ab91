"""Unit tests: a model, rows for each of its inputs, and the rows that it must give."""

import csv
from hashlib import sha256
from typing import Any

from plait.diagnostics import did_you_mean
from plait.manifest.details import UnitTest
from plait.manifest.nodes import Ref
from plait.parse.job import Job
from plait.parse.properties.entries import Entry

_KEYS = frozenset({"name", "model", "description", "given", "expect", "overrides", "versions", "config"})
EXTRA_CELLS = "(cells beyond the header)"  # No table has this column, so the test fails when it runs.
_INPUT_HINT = "Name what it stands for: `input: ref('orders')`."
_OVERRIDES = ("macros", "vars", "env_vars")
_FORMATS = {"dict": "Dict", "csv": "CSV", "sql": "SQL"}


def parse_unit_test(job: Job, entry: Entry) -> None:
    entry.expect_keys(_KEYS)
    model, name, package = entry.get("model", str), entry.name, job.file.package.name
    if not (model or "").strip() or entry.raw("expect", dict) is None:
        raise entry.error("A unit test needs a `model`, `given` inputs and `expect`.")
    node = job.add(
        "unit_test",
        name,
        unique_id=f"unit_test.{package}.{model}.{name}",
        fqn=[package, *job.file.folders, model, name],
        description=entry.description()[0],
        yaml_keys=list(entry.keys),
        tested=Ref(model.split()[0]),
    )
    job.configs.apply(node, [entry.config()], [])
    overrides, versions = entry.get("overrides", dict), entry.get("versions", dict)
    if versions and versions.get("include") and versions.get("exclude"):
        raise entry.error("Both `include` and `exclude` are given.", "versions", hint="Keep one of them.")
    for key in _OVERRIDES:
        entry.child("overrides").raw(key, dict)
    for key in ("include", "exclude"):
        entry.child("versions").raw(key, list)
    entry.child("overrides").expect_keys(frozenset(_OVERRIDES))
    test = node.details = UnitTest(
        model=model,
        given=[
            {"input": each.required("input", _INPUT_HINT), **_fixture(job, each)} for each in entry.children("given")
        ],
        expect=_fixture(job, entry.child("expect")),
        overrides=overrides and {key: overrides.get(key) or {} for key in _OVERRIDES},
        versions=versions and {key: versions.get(key) for key in ("include", "exclude")},
    )
    test.checksum = _checksum(test)


def _fixture(job: Job, entry: Entry) -> dict[str, Any]:
    form, name, rows = entry.get("format", str, "dict").lower(), entry.get("fixture", str), entry.get("rows")
    if form not in _FORMATS:
        raise entry.error("`format` is dict, csv or sql.", "format")
    if name:
        file = job.patches.fixture(job.file.package.name, name, job.seen)
        if file is None:
            hint = did_you_mean(name, job.patches.fixture_names()) or "Fixtures are files in tests/fixtures/."
            raise entry.error(f"There is no fixture called `{name}`.", "fixture", hint=hint)
        rows = file.read().strip()
    # With no rows, an input stands for its seed, which is read when the test runs.
    if not isinstance(rows, list if form == "dict" else str) and not (rows is None and "input" in entry.data):
        wanted = "a list of `{column: value}` rows" if form == "dict" else "text"
        raise entry.error(f"With the format {form}, `rows` must be {wanted}.", "rows")
    if form == "csv" and isinstance(rows, str):
        rows = csv_rows(rows)
    if isinstance(rows, list):
        if not all(isinstance(row, dict) for row in rows):
            raise entry.error("Each row must be a mapping, such as `{id: 1}`.", "rows")
        # Some engines take a union's types from its first row.
        full = next((index for index, row in enumerate(rows) if None not in row.values()), 0)
        if full:
            rows[0], rows[full] = rows[full], rows[0]
    return {"rows": rows, "format": form, "fixture": name}


def csv_rows(text: str) -> list[dict[str, Any]]:
    rows = csv.DictReader(text.splitlines(True), restkey=EXTRA_CELLS)
    return [{key: value or None for key, value in row.items()} for row in rows]


def _checksum(test: UnitTest) -> str:
    """Over the same text as dbt's, so that either tool's manifest serves as the other's state."""

    def spell(kind: str, fields: dict[str, Any] | None) -> str:
        shown = [
            f"format=<UnitTestFormat.{_FORMATS[value]}: {value!r}>" if key == "format" else f"{key}={value!r}"
            for key, value in (fields or {}).items()
        ]
        return f"UnitTest{kind}({', '.join(shown)})" if fields else "None"

    given = ", ".join(spell("InputFixture", each) for each in test.given)
    parts = (spell("NodeVersions", test.versions), f"[{given}]", spell("OutputFixture", test.expect))
    files = [str(each["rows"]) for each in test.given if each["fixture"]]
    text = "-".join((test.model, *parts, spell("Overrides", test.overrides), *files))
    return sha256(text.encode()).hexdigest()

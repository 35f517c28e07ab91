"""Generic tests, with the names and ids that dbt gives them."""

import re
from hashlib import md5
from typing import Any

from msgspec import Struct

from plait.context.context import Context
from plait.context.names.values import plain
from plait.context.places import place_of, source_of
from plait.files.yaml import one_or_many
from plait.manifest.details import GenericTest
from plait.manifest.nodes import Node, Ref
from plait.parse.code.templates import begin, finish
from plait.parse.job import Job
from plait.parse.properties.entries import Entry
from plait.project.rendering import Keys, render_values
from plait.templating.rendering import render, render_native
from plait.templating.source import Source

KWARGS = "_dbt_generic_test_kwargs"
_CONFIG_KEYS = (
    *("severity", "tags", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc", "store_failures"),
    *("store_failures_as", "sql_header", "meta", "database", "schema", "alias"),
)
_BUILT_IN = frozenset({"unique", "not_null", "accepted_values", "relationships"})
_SUBJECT_KEYS = frozenset({"model", "column_name"})
_TEST_NAME = re.compile(r"(?:([A-Za-z_]\w*)\.)?([A-Za-z_]\w*)")
_UNSAFE = re.compile(r"[^0-9a-zA-Z_]+")
_IS_CALL = re.compile(r"\s*(?:env_var|ref|var|source|doc)\s*\(.+\)\s*")
_LONGEST_ALIAS = 63


class Subject(Struct):
    """What a test is on."""

    label: str  # Its part of the test's name.
    expression: str  # Such as ref('orders').
    file_key: str
    ref: Ref | None = None
    source: list[str] | None = None
    tags: list[str] = []
    quotes_columns: bool = False

    @classmethod
    def of_node(cls, section: str, name: str, version: Any = None) -> "Subject":
        if version is None:
            return cls(name, f"ref('{name}')", f"{section}.{name}", Ref(name))
        expression = f"ref('{name}', version='{version}')"
        return cls(f"{name}_v{version}", expression, f"{section}.{name}", Ref(name, None, version))


def add_tests(job: Job, subject: Subject, entry: Entry, columns: list[Entry]) -> None:
    for column in columns:
        if "data_tests" in column.data or "tests" in column.data:
            name = column.name
            if column.get("quote", bool, subject.quotes_columns):
                name = job.session.dialect.quote(name)
            _add_listed(job, subject, column, name, subject.tags + column.tags())
    _add_listed(job, subject, entry, None, subject.tags)


def _add_listed(job: Job, subject: Subject, entry: Entry, column: str | None, tags: list[str]) -> None:
    if entry.data.get("tests") and entry.data.get("data_tests"):
        raise entry.error("Both `tests` and `data_tests` are given.", "tests", hint="Keep them all under `data_tests`.")
    key = "tests" if entry.data.get("tests") else "data_tests"
    for index, written in enumerate(entry.items(key)):
        keys = (*entry.keys, key, index)
        name, given = _name_and_arguments(written, entry, (key, index))
        if column is not None:
            given["column_name"] = column
        nested = given.pop("arguments", None)
        if isinstance(nested, dict):
            given |= nested
        elif nested:
            raise entry.error("`arguments` must be `key: value` pairs.", key, index)
        if not isinstance(written, str) and not all(type(each) is str for each in given):
            raise entry.error("The name of an argument must be text.", key, index, hint="Put quotes around it.")
        _add(job, subject, Entry(given, entry.file, keys, entry.context), name, column, tags)


def _name_and_arguments(written: Any, entry: Entry, keys: Keys) -> tuple[str, dict[str, Any]]:
    if isinstance(written, str):
        return written, {}
    if isinstance(written, dict) and "test_name" in written:
        given = plain(written)
        return str(given.pop("test_name")), given
    if not isinstance(written, dict) or len(written) != 1:
        hint = "Indent the test's arguments further than its name."
        raise entry.error("A test is a name, or a name with its arguments below it.", *keys, hint=hint)
    [(name, given)] = written.items()
    if not isinstance(given, dict | None):
        raise entry.error(f"The arguments of `{name}` must be `key: value` pairs.", *keys)
    return str(name), plain(given or {})


def _add(job: Job, subject: Subject, entry: Entry, written: str, column: str | None, tags: list[str]) -> None:
    given, match = entry.data, _TEST_NAME.match(written)
    if match is None:
        raise entry.error(f"`{written}` is not the name of a test.")
    if "model" in given:
        raise entry.error("A test cannot take `model`: it is the one that the test is listed under.")
    namespace, kind = match.groups()
    config = _take_config(entry) if len(given) > (column is not None) else {}
    description, doc_blocks = entry.description()
    given.pop("description", None)
    name = alias = given.pop("name", None)
    if name is None:
        name, alias = _generated_names(namespace, kind, subject, given)
        if alias != name:
            config.setdefault("alias", alias)
    given["model"] = f"{{{{ get_where_subquery({subject.expression}) }}}}"
    metadata = {"name": kind, "kwargs": given, "namespace": namespace}
    digest = md5(f"{name}{_hashable(metadata)!r}".encode(), usedforsecurity=False).hexdigest()[-10:]
    macro, package = f"{namespace}.test_{kind}" if namespace else f"test_{kind}", job.file.package.name
    node = job.add(
        "test",
        str(name),
        unique_id=f"test.{package}.{name}.{digest}",
        path=f"{alias}.sql",
        fqn=[package, *job.file.original_path.replace("\\", "/").split("/")[1:-1], str(name)],
        raw_code=f"{{{{ {macro}(**{KWARGS}) }}}}{_config_call(config)}",
        description=description,
        doc_blocks=doc_blocks,
        tags=sorted({*tags, *one_or_many(config.get("tags", []))}, key=str),
        yaml_keys=list(entry.keys),
        details=GenericTest(
            name=kind, namespace=namespace, kwargs=given, column_name=column, file_key_name=subject.file_key
        ),
        tested=subject.ref,
    )
    _render(job, node, subject, config, is_builtin=namespace is None and kind in _BUILT_IN)


def _render(job: Job, node: Node, subject: Subject, config: dict[str, Any], *, is_builtin: bool) -> None:
    layers = [config] if config else []
    test = node.details_as(GenericTest)
    # dbt keeps the config of these two as it is, and that of any other test as its `config()` call spells it.
    is_kept = test.name in ("unique", "not_null")
    written = config if is_kept else {key: str(value) for key, value in config.items()}
    context = begin(job, node, layers, [written] if written else [])
    macro = f"test_{test.name}"
    if is_builtin and not context.overridden(macro, "get_where_subquery"):
        # These macros set no config and make no ref of their own, so only their arguments can matter.
        if not _SUBJECT_KEYS.issuperset(test.kwargs):
            _rendered(context, {key: value for key, value in test.kwargs.items() if key != "model"}, True)
        node.depends_on.macros.append(f"macro.dbt.{macro}")
        if not is_kept:
            node.depends_on.macros.append("macro.dbt.get_where_subquery")
        if subject.ref:
            node.refs.append(subject.ref)
        elif subject.source:
            node.sources.append(subject.source)
    else:
        supply_arguments(context)
        render(source_of(job.session.project, node), context, absorbing=True)
        context.direct_macros = dict.fromkeys(sorted(context.direct_macros, key=lambda each: each.name != macro))
        if context.config_calls:  # What the YAML says wins over the macro's own `config()`.
            context.config_calls += layers
    finish(job, context, [], [], written)


def supply_arguments(context: Context) -> None:
    assert context.node is not None
    context[KWARGS] = _rendered(context, context.node.details_as(GenericTest).kwargs, not context.execute)


def _rendered(context: Context, arguments: dict[str, Any], absorbing: bool) -> dict[str, Any]:
    node = context.node
    assert node is not None

    def visit(value: Any) -> Any:
        if isinstance(value, str):
            text = f"{{{{ {value} }}}}" if "(" in value and _IS_CALL.fullmatch(value) else value
            if "{" not in text:
                return text.removesuffix("\n")
            source = Source(text, locate=lambda: place_of(context.session.project, node))
            return render_native(source, context, absorbing=absorbing)
        if isinstance(value, dict):
            return {key: visit(item) for key, item in value.items()}
        return [visit(item) for item in value] if isinstance(value, list) else value

    return {key: value if key == "column_name" else visit(value) for key, value in arguments.items()}


def _take_config(entry: Entry) -> dict[str, Any]:
    """Remove the config from the arguments, wherever it is written."""
    nested = dict(entry.raw("config", dict) or {})
    entry.data.pop("config", None)
    config, warn = {}, entry.context.session.warn
    for key in _CONFIG_KEYS:
        beside = entry.data.pop(key, None)
        if beside and key in nested:
            raise entry.error(f"`{key}` is given both inside and outside `config`.", hint="Keep the one inside.")
        config[key] = beside if key not in nested else nested.pop(key)
    rendered = {
        key: render_values(value, entry.context, entry.file, entry.keys, warn=warn) if isinstance(value, str) else value
        for key, value in (config | nested).items()
    }
    return {key: plain(value) for key, value in rendered.items() if value is not None}


def _generated_names(namespace: str | None, kind: str, subject: Subject, given: dict[str, Any]) -> tuple[str, str]:
    """The name, and the alias that stands for it when it is too long for a table."""
    parts = []
    for _, value in sorted(given.items()):
        values = value.values() if isinstance(value, dict) else one_or_many(value)
        parts += [_UNSAFE.sub("_", str(each)) for each in values]
    lead = "_".join(filter(None, (namespace, "source" if subject.source else None, kind, subject.label)))
    name = f"{lead}_{'__'.join(parts)}"
    if len(name) <= _LONGEST_ALIAS:
        return name, name
    return name, f"{lead[:30]}_{md5(name.encode(), usedforsecurity=False).hexdigest()}"


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item if type(item := value[key]) is str else _hashable(item) for key in sorted(value, key=str)}
    return [_hashable(item) for item in value] if isinstance(value, list) else str(value)


def _config_call(config: dict[str, Any]) -> str:
    def spell(value: Any) -> str:
        return '"' + value.replace('"', '\\"') + '"' if isinstance(value, str) else str(value)

    return f"{{{{ config({','.join(f'{key}={spell(value)}' for key, value in config.items())}) }}}}" if config else ""

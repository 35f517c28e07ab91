"""Nodes that are written as files: models, snapshots, seeds, singular tests, analyses and project hooks."""

import os
import re
from collections import ChainMap
from datetime import datetime
from hashlib import sha256
from typing import Any

from plait.context.context import Context
from plait.context.names.config import HOOKS, as_hooks, written_hooks
from plait.context.names.values import plain
from plait.context.places import place_of_config, place_of_pattern, source_of
from plait.diagnostics import Place, PlaitError, error, warning
from plait.files.text import read_bytes
from plait.manifest.nodes import Node
from plait.parse.caching.printed_clock import render_unused
from plait.parse.code.functions import UNDESCRIBED, function_details
from plait.parse.code.late_refs import late_refs
from plait.parse.configs.finalizing import finalize
from plait.parse.configs.precedence import Layer, merged
from plait.parse.configs.unrendered import overlaid, unrendered_config
from plait.parse.job import Job, Stages, checksum
from plait.parse.properties.entries import Entry, columns_of, constraints_of
from plait.parse.properties.patches import Patch
from plait.parse.properties.versions import apply_version, version_columns
from plait.project.package import ANALYSES_FLAG
from plait.templating.source import Source
from plait.templating.syntax import tree
from plait.templating.syntax.scanner import has_jinja

MODEL_KEYS = frozenset(
    {"name", "description", "columns", "config", "tests", "data_tests", "meta", "docs", "access", "constraints"}
    | {"versions", "latest_version", "deprecation_date", "time_spine", "relation", "metrics", "group", "contract"}
    | {"semantic_model", "agg_time_dimension", "primary_entity", "derived_semantics", "arguments", "returns"}
    | {"overloads", "quote_columns"}
)
_VERSION_KEYS = MODEL_KEYS | {"v", "defined_in"}
_LANGUAGES = {".py": "python", ".js": "javascript"}
_PLAIN_KEYS = frozenset({"name", "description", "columns", "tests", "data_tests"})


def parse_sql_file(job: Job) -> Stages:
    file = job.file
    text = file.read()
    yield
    code, line = _stripped(text)
    fields: dict[str, Any] = {"raw_code": code, "line": line, "checksum": checksum(text)}
    if file.kind == "analysis" and not job.session.project.flags.get(ANALYSES_FLAG):
        fields |= {
            "path": os.path.join("analysis", file.path),
            "fqn": [file.package.name, "analysis", *file.folders, file.stem],
        }
    if not code and not file.package.prefix:
        job.session.warn(warning("note", "An empty file is left out of every run.", Place(file.shown)))
    node = job.add(file.kind, file.stem, **fields)
    if not file.path.endswith(".sql"):
        node.language = _LANGUAGES.get(file.path[-3:].lower(), "sql")
    yield
    yield from _completing(job, node, job.patch(file.kind, file.stem))


def parse_snapshot_file(job: Job) -> None:
    file = job.file
    text = file.read()
    for block in tree.named_blocks(Source(text, file.shown), ("snapshot",)):
        code = block.contents
        node = job.add(
            "snapshot",
            block.name,
            fqn=[file.package.name, *file.folders, file.stem, block.name],
            raw_code=code,
            line=text.count("\n", 0, text.index(code, block.opening.end)) + 1,
            checksum=checksum(text),
        )
        complete(job, node, job.patch("snapshot", block.name))


def parse_seed_file(job: Job) -> None:
    file = job.file
    job.seen.add("flag:MAXIMUM_SEED_SIZE_MIB")
    limit = (job.session.flags.maximum_seed_size_mib or 0) * 2**20
    if limit and os.path.isfile(file.absolute) and os.path.getsize(file.absolute) > limit:
        digest = {"name": "path", "checksum": file.original_path}
    else:
        content = read_bytes(file.absolute, file.shown).replace(b"\r\n", b"\n").strip()
        digest = {"name": "sha256", "checksum": sha256(content).hexdigest()}
    node = job.add("seed", file.stem, checksum=digest, extras={"root_path": file.package.dir})
    complete(job, node, job.patch("seed", file.stem))
    if node.refs or node.sources:
        place = place_of_pattern(job.session.project, node, r"(?:pre|post)[-_]hook")
        message = f"Seeds cannot depend on other nodes, and a hook of `{node.name}` uses ref() or source()."
        raise error("seed-dependency", message, place, "Move the hook to a model that reads the seed.")


def parse_project_hooks(job: Job) -> None:
    package = job.file.package
    for kind in ("on-run-start", "on-run-end"):
        for index, hook in enumerate(as_hooks(package.settings.get(kind))):
            name = f"{package.name}-{kind}-{index}"
            node = job.add(
                "operation",
                name,
                path=f"hooks/{name}.sql",
                fqn=[package.name, "hooks", name],
                raw_code=hook["sql"],
                checksum=checksum(package.file.text),
                tags=[kind],
                yaml_keys=[kind, index],
                extras={"index": index},
            )
            complete(job, node, None)


def _stripped(text: str) -> tuple[str, int]:
    """A file's code, and the line on which it starts."""
    code = text.strip()
    return code, (text.count("\n", 0, text.index(code[0])) + 1 if code else 1)


def complete(job: Job, node: Node, patch: Patch | None) -> None:
    """Render a node's template to learn its refs and config, and settle all that follows from them."""
    for _ in _completing(job, node, patch):
        pass


def _completing(job: Job, node: Node, patch: Patch | None) -> Stages:
    layers, unrendered = _apply_patch(job, node, patch) if patch else ([], [])
    is_python = node.language == "python" and node.resource_type == "model"  # A function's code is a template.
    if node.resource_type == "model":
        node.extras = {"constraints": [], "deprecation_date": None, "time_spine": None} | node.extras
        layers = [{"materialized": "table"}, *layers] if is_python else layers
    elif node.resource_type == "function":
        node.extras = UNDESCRIBED | node.extras
    yield
    context = begin(job, node, layers, unrendered)
    written = {}
    if is_python and node.raw_code:
        from plait.parse.code.python_models import read_python_model

        read_python_model(context)
    elif "{" in node.raw_code:
        tags = tree.parse(source_of(job.session.project, node))
        yield
        try:
            render_unused(tags, context)
        except PlaitError as problem:
            # dbt has no such limits, and a model may have been turned off because it is so large.
            if problem.diagnostics[0].code != "template-limit" or not _is_turned_off(node, context.config_calls):
                raise
        yield
        written = unrendered_config(tags, node.resource_type == "model") if "config(" in node.raw_code else {}
        node.late_refs = tuple(late_refs(context, tags))
    yield
    context.restart_clock()  # Other files have had their turn.
    finish(job, context, layers, unrendered, written)


def _is_turned_off(node: Node, calls: list[Layer]) -> bool:
    """Whether that is settled by the `config()` calls of a template that was cut short."""
    has_more = len(re.findall(r"config\s*\(", node.raw_code)) > len(calls)
    return not has_more and ChainMap(*reversed(calls), node.config).get("enabled") is False


def begin(job: Job, node: Node, layers: list[Layer], unrendered: list[Layer]) -> Context:
    """A context in which the node has the target's schema, as in dbt: its own depends on config not yet read."""
    target = job.session.target
    node.database, node.schema, node.alias = target.get("database"), target["schema"], node.name
    job.configs.apply(node, layers, unrendered)
    return job.context(node)


def finish(job: Job, context: Context, layers: list[Layer], unrendered: list[Layer], written: Layer) -> None:
    """`written` is the template's `config()` call as it is spelt. Without one, dbt keeps the rendered values."""
    node = context.node
    assert node is not None
    if calls := [_plain_call(job, node, call) for call in context.config_calls]:
        if node.tags and any("tags" in layer for layer in layers):  # dbt lists a property file's tags last.
            node.tags = []
            job.configs.apply(node, calls, [])
        job.configs.apply(node, layers + calls, unrendered + ([written] if written else calls))
        node.config_call = calls[0] if len(calls) == 1 else merged({}, calls, {}, job.session.dialect)
        node.inline_hooks = {kind: hooks for kind in HOOKS if (hooks := written_hooks(calls, kind))}
    finalize(context, node)
    job.namer.name(node, job.seen)
    config = node.config
    for hook in (*config.get("pre-hook", ()), *config.get("post-hook", ())):
        context.pop("this", None)
        if has_jinja(hook["sql"]):
            render_unused(tree.parse(context.source(hook["sql"])), context)
    node.depends_on.macros += [macro.definition.unique_id for macro in context.direct_macros]
    if node.resource_type == "model":
        node.extras["access"] = config["access"]
    context.clear()  # Its values refer back to it, and the cycle collector is paused.


def _plain_call(job: Job, node: Node, call: Layer) -> Layer:
    """As in dbt, an undefined value counts as not set."""
    made = {}
    for key, value in call.items():
        undefined: list[str] = []
        try:
            made[key] = plain(value, undefined)
        except RecursionError:
            place = place_of_config(job.session.project, node, key)
            raise error("config", f"The config `{key}` holds itself.", place, "Give it a copy.") from None
        if undefined:
            name, place = undefined[0], place_of_config(job.session.project, node, key)
            message = f"The config `{key}` uses `{name}`, which is not defined."
            hint = f"If it is meant as text, put quotes around it: '{name}'."
            if key == "enabled":
                raise error("config", message, place, hint)
            if key == "materialized":  # No materialization has this name, so only this node fails.
                made[key] = ""
            job.ignore(node, {key: undefined}, warning("undefined-name", message, place, hint))
    return made


def _apply_patch(job: Job, node: Node, patch: Patch) -> tuple[list[Layer], list[Layer]]:
    """Copy the properties onto the node, and give their config, rendered and not."""
    entry = patch.entry
    node.patch_path, node.yaml_keys = patch.path, list(entry.keys)
    node.description, node.doc_blocks = entry.description()
    node.columns = columns_of(version_columns(entry, patch.version))
    if patch.version:
        apply_version(node, entry, patch.version)
    strays = entry.stray_keys(MODEL_KEYS) + (patch.version.stray_keys(_VERSION_KEYS) if patch.version else [])
    for problem, lost in strays:
        job.ignore(node, lost, problem)
    layers, unrendered = [], []
    for described in [entry, patch.version] if patch.version else [entry]:
        if _PLAIN_KEYS.issuperset(described.data):
            continue
        if node.resource_type in _DETAILS:
            node.extras |= _DETAILS[node.resource_type](described)
        layers.append(described.config("meta", "docs", "access", "group", "contract"))
        unrendered.append(overlaid(layers[-1], described.unrendered_config()))
    if patch.version and len(layers) == 2:  # The two count as one, joined at every depth.
        layers = [overlaid(*layers)]
        unrendered = [overlaid(layers[0], patch.version.unrendered_config())]
    if patch.version and not patch.version.data.get("deprecation_date"):
        node.extras.pop("deprecation_date", None)  # As in dbt, a version has only its own.
    node.declared_key = _declared_key(node)
    return layers, unrendered


def _declared_key(node: Node) -> tuple[str, ...]:
    for constraint in node.extras.get("constraints", ()):
        if constraint["type"] == "primary_key":
            return tuple(constraint["columns"])
    for name, column in node.columns.items():
        if column["constraints"] and any(each["type"] == "primary_key" for each in column["constraints"]):
            return (name,)
    return ()


def _model_details(entry: Entry) -> dict[str, Any]:
    details: dict[str, Any] = {"constraints": constraints_of(entry, columns=[])}
    if spine := entry.get("time_spine", dict):
        custom = entry.child("time_spine").children("custom_granularities")
        grains = [{"name": each.name, "column_name": each.get("column_name", str)} for each in custom]
        details["time_spine"] = spine | {"custom_granularities": grains}
    if written := entry.get("deprecation_date", str):
        try:
            moment = datetime.fromisoformat(written)
        except ValueError:
            raise entry.error("`deprecation_date` must be a date, such as 2030-01-31.", "deprecation_date") from None
        entry.context.seen.add("env:TZ")
        details["deprecation_date"] = (moment if moment.tzinfo else moment.astimezone()).isoformat()
    return {key: value for key, value in details.items() if value}


_DETAILS = {"model": _model_details, "function": function_details}

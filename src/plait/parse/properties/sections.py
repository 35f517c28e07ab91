"""A property file, section by section."""

from collections.abc import Callable
from functools import partial

from plait.context.names.packages import ALL_MACROS
from plait.context.names.values import plain
from plait.diagnostics import attempt_all, did_you_mean, warning
from plait.files.yaml import YamlFile
from plait.manifest.nodes import REFERABLE, IgnoredConfig, MacroDefinition
from plait.parse.code.templates import complete
from plait.parse.job import Job, checksum
from plait.parse.properties import semantic
from plait.parse.properties.entries import Entry
from plait.parse.properties.generic_tests import Subject, add_tests
from plait.parse.properties.members import parse_exposure, parse_group
from plait.parse.properties.patches import SECTION_OF, Patch, site_of
from plait.parse.properties.sources import parse_source
from plait.parse.properties.unit_tests import parse_unit_test
from plait.parse.properties.versions import file_stems, version_columns, version_of


def parse_properties(job: Job) -> None:
    yaml = YamlFile(job.file.read(), job.file.shown)
    repeats = [] if job.file.package.prefix else yaml.repeated_keys()
    for repeated in repeats:
        job.session.warn(repeated)
    top = Entry(yaml.mapping(), yaml, (), job.yaml_context(job.file.package.name))
    top.expect_keys(frozenset(SECTIONS) | {"version", "anchors"})
    entries = [(parse, entry) for name, parse in SECTIONS.items() if name in top.data for entry in _section(top, name)]
    attempt_all([partial(_parse_entry, parse, job, entry) for parse, entry in entries])
    for _, entry in entries if repeats else ():
        _note_replaced_config(job, entry)


def _section(top: Entry, name: str) -> list[Entry]:
    """As in dbt, generic tests that have slipped to the left margin fail no parse."""
    if name != "data_tests":
        return top.children(name)
    written, entries = top.data[name] or [], []
    for at, item in enumerate(written if isinstance(written, list) else [None]):
        if isinstance(item, dict) and "name" in item:
            entries.append(Entry(item, top.file, (name, at), top.context))
        else:
            hint = "A generic test is listed under its model or column. Here, `- name: ...` describes a file in tests/."
            problem = warning("no-node-for-yaml-key", "This entry has no effect.", top.place(name, at), hint)
            top.context.session.warn(problem)
    return entries


def _note_replaced_config(job: Job, entry: Entry) -> None:
    kind = next((kind for kind in REFERABLE if SECTION_OF[kind] == entry.keys[0]), None)
    for place, lost in entry.file.replaced_values(*entry.keys, "config") if kind else ():
        if isinstance(lost, dict):
            problem = warning("repeated-yaml-key", "A later `config` replaces this one.", place, "Merge the two.")
            job.unit.ignored.append(IgnoredConfig(f"{kind}.{job.file.package.name}.{entry.name}", plain(lost), problem))


def _parse_entry(parse: Callable[[Job, Entry], None], job: Job, entry: Entry) -> None:
    nodes, warnings = len(job.unit.nodes), len(job.unit.warnings)
    parse(job, entry)
    job.attribute_warnings(warnings, nodes)


def _described(section: str, job: Job, entry: Entry) -> None:
    """An entry about a node of another file: note where it is, and add the tests that it lists."""
    name = entry.name
    versions = entry.children("versions") if section == "models" else []
    if "semantic_model" in entry.data:
        semantic.parse_model_semantics(job, entry)
    for position, version in enumerate(versions):
        job.unit.sites.append(site_of(entry, name, position, file_stems(entry, version)))
        tested = version if version.data.get("data_tests") is not None or version.data.get("tests") else entry
        add_tests(job, Subject.of_node(section, name, version_of(version)), tested, version_columns(entry, version))
    if versions:
        return
    if section == "snapshots" and "relation" in entry.data:
        _snapshot(job, entry)
    else:
        job.unit.sites.append(site_of(entry, name))
    if section in ("models", "seeds", "snapshots"):
        add_tests(job, Subject.of_node(section, name), entry, entry.children("columns"))


def _snapshot(job: Job, entry: Entry) -> None:
    node = job.add(
        "snapshot",
        entry.name,
        path=f"{entry.name}.sql",
        raw_code=f"select * from {{{{ {entry.get('relation', str)} }}}}",
        checksum=checksum(entry.file.text),
    )
    complete(job, node, Patch(entry, None, job.file.patch_path))


def _macro(job: Job, entry: Entry) -> None:
    config, own = entry.config("meta", "docs"), job.session.registry.packages.get(job.file.package.name, {})
    job.seen.add(entry.name)
    if entry.name not in own and not job.file.package.prefix:
        job.seen.add(ALL_MACROS)
        message = f"No macro is called `{entry.name}`, so this entry has no effect."
        job.session.warn(
            warning("macro-not-found-for-patch", message, entry.place("name"), did_you_mean(entry.name, own))
        )
    described = MacroDefinition(
        name=entry.name,
        package_name=job.file.package.name,
        description=entry.description()[0],
        meta=config.get("meta") or {},
        patch_path=job.file.patch_path,
        arguments=[
            {"name": each.name, "type": each.get("type", str), "description": each.description()[0]}
            for each in entry.children("arguments")
        ],
    )
    described.docs |= config.get("docs") or {}
    job.unit.macros.append(described)


_DESCRIBING = ("models", "seeds", "snapshots", "analyses", "data_tests", "functions")
SECTIONS: dict[str, Callable[[Job, Entry], None]] = {
    **{section: partial(_described, section) for section in _DESCRIBING},
    "sources": parse_source,
    "macros": _macro,
    "exposures": parse_exposure,
    "groups": parse_group,
    "unit_tests": parse_unit_test,
    "semantic_models": semantic.parse_semantic_model,
    "metrics": semantic.parse_metric,
    "saved_queries": semantic.parse_saved_query,
}

"""Graph members that a YAML entry defines by itself: exposures, groups, and the steps that others share."""

from functools import partial

from plait.files.yaml import one_or_many
from plait.manifest.nodes import Node
from plait.parse.job import Job
from plait.parse.properties.entries import Entry
from plait.templating.rendering import render
from plait.templating.source import Source


def add_member(job: Job, resource_type: str, entry: Entry, *beside: str, name: str = "") -> Node:
    """`beside` are the config keys that may be written outside `config`."""
    node = job.add(resource_type, name or entry.name, yaml_keys=list(entry.keys), description=entry.description()[0])
    job.configs.apply(node, [entry.config(*beside)], [entry.unrendered_config()])
    return node


def depend_on(job: Job, node: Node, entry: Entry, key: str) -> None:
    """Record the refs, sources and metrics that a key lists as bare calls."""
    context = job.context(node)
    for index, call in enumerate(one_or_many(entry.get(key) or [])):
        render(Source(f"{{{{ {call} }}}}", locate=partial(entry.place, key, index)), context, absorbing=True)


def parse_exposure(job: Job, entry: Entry) -> None:
    node = add_member(job, "exposure", entry, "meta", "tags")
    node.tags = sorted({*node.tags, *entry.names("tags")})
    node.config = node.config | {"tags": node.tags}
    node.extras = {key: entry.get(key, str) for key in ("type", "label", "maturity", "url")}
    kinds = ("dashboard", "notebook", "analysis", "ml", "application")
    if node.extras["type"] not in kinds:
        raise entry.error(f"An exposure's `type` is one of {', '.join(kinds)}.", "type")
    node.extras |= {"owner": _owner(entry), "meta": node.config["meta"]}
    depend_on(job, node, entry, "depends_on")


def parse_group(job: Job, entry: Entry) -> None:
    details = {"owner": _owner(entry), "description": entry.description()[0] or None}
    config = {"meta": entry.config().get("meta") or {}}
    job.add("group", entry.name, yaml_keys=list(entry.keys), config=config, extras=details)


def _owner(entry: Entry) -> dict[str, object]:
    owner = entry.get("owner", dict, {})
    if owner.get("name") is None and owner.get("email") is None:
        raise entry.error(f"`{entry.name}` needs an `owner` with a name or an email.")
    return {"email": None, "name": None, **owner}

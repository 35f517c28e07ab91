"""Literal refs that parsing skips but the run is sure to reach, such as those under `{% if execute %}`.

dbt fails on these when the node runs. Only the root project's own text is searched, and no other condition is crossed.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from plait.context.context import Context
from plait.manifest.nodes import Ref
from plait.templating.macros import Macro
from plait.templating.source import Tag
from plait.templating.syntax.scanner import STRING
from plait.templating.syntax.tree import walk

_REF = re.compile(r"""(?<![\w.])ref\(\s*(?:['"](\w+)['"]\s*,\s*)?['"]([\w.-]+)['"]\s*\)""")
_CALL = re.compile(r"(?<![\w.])(\w+)\(")
_CONDITIONAL = re.compile(r"\b(?:if|and|or)\b")
_STRINGS = re.compile(STRING)


def late_refs(context: Context, tags: list[Tag]) -> list[Ref]:
    node, registry = context.node, context.session.registry
    assert node is not None
    own_macros = registry.packages.get(registry.root, {})
    if node.package_name != registry.root or node.resource_type == "operation" or "ref" in own_macros:
        return []
    called = map(own_macros.__getitem__, own_macros.keys() & context.seen)
    if not (_skips_at_parse(node.raw_code) or any(map(_macro_skips_at_parse, called))):
        return []
    settings = (node.config, *context.config_calls)
    incremental = [each["materialized"] for each in settings if "materialized" in each][-1] == "incremental"
    refs, names = _reached(tags, incremental)
    refs, names = list(refs), list(names)
    for name in names:
        context.seen.add(name)
        if name in own_macros:
            more_refs, more_names = _reached_by_macro(own_macros[name], incremental)
            refs += more_refs
            names += [each for each in more_names if each not in names]
    return [ref for ref in dict.fromkeys(refs) if ref not in node.refs]


def _skips_at_parse(code: str) -> bool:
    return "execute" in code or "is_incremental" in code or "statement" in code


@lru_cache(maxsize=4096)
def _macro_skips_at_parse(macro: Macro) -> bool:
    return _skips_at_parse(macro.definition.macro_sql)


@lru_cache(maxsize=4096)
def _reached_by_macro(macro: Macro, incremental: bool) -> tuple[list[Ref], list[str]]:
    return _reached(macro.tag.body or [], incremental)


def _reached(tags: list[Tag], incremental: bool) -> tuple[list[Ref], list[str]]:
    """The literal refs, and the bare names that are called."""
    truths = {"execute": True, "not execute": False} | ({"is_incremental()": True} if incremental else {})
    code = " ".join([tag.text for tag in _sure_to_run(tags, truths)])
    refs = [Ref(name, package or None) for package, name in _REF.findall(code)]
    return refs, list(dict.fromkeys(_CALL.findall(code)))


def _sure_to_run(tags: list[Tag], truths: dict[str, bool]) -> Iterator[Tag]:
    for tag in tags:
        inner = tag.body or []
        if tag.keyword == "if" and (truth := truths.get(" ".join(tag.text.split()))) is not None:
            other = tag.alternative
            inner = inner if truth else (other.body or []) if other and other.keyword == "else" else []
            yield from _sure_to_run(inner, truths)
        elif tag.keyword in ("if", "for", "macro"):
            inner = [tag]
        elif tag.keyword != "text":
            if not (_CONDITIONAL.search(tag.text) and _CONDITIONAL.search(_STRINGS.sub("", tag.text))):
                yield tag
            yield from _sure_to_run(inner, truths)
            inner = [tag]
        if (
            inner
            and "return(" in tag.source.text
            and any(each.keyword != "text" and "return(" in each.text for each in walk(inner))
        ):
            return

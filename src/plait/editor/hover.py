"""What there is to say of the name under the cursor, as Markdown in which the project's own text stays text."""

import re

from msgspec import json

from plait.analysis.facts import Origin
from plait.analysis.lineage import columns_of
from plait.editor import columns, symbols
from plait.editor.snapshot import Snapshot
from plait.graph.methods import label_of
from plait.manifest.nodes import DocBlock, Node
from plait.templating.macros import Macro
from plait.workbench.catalog import macro_info
from plait.workbench.jinja_names import Name, without_jinja

LINES_SHOWN = 60
_MARKUP = re.compile(r"([\\`*_\[\]<>#|!&~])")


def hover(snapshot: Snapshot, path: str, offset: int) -> str:
    text = snapshot.text(path)
    if name := symbols.name_at(path, text, offset):
        parts = _of_symbol(snapshot, path, name)
    elif "*" in (near := without_jinja(text)[max(0, offset - 1) : offset + 1]):
        parts = _of_star(snapshot, path, offset - (near[-1] != "*"))
    else:
        parts = _of_column(snapshot, path, offset)
    return "\n\n".join(filter(None, snapshot.scrub(parts)))


def _of_symbol(snapshot: Snapshot, path: str, name: Name) -> list[str]:
    symbol = symbols.resolve(snapshot, path, name)
    if isinstance(symbol, Node):
        snapshot.analyzer.analyze([symbol.unique_id])
        table, kind = snapshot.analyzer.table(symbol.unique_id), symbol.materialized or symbol.resource_type
        title = f"{kind} {symbol.relation_name or symbol.name}"
        return [_code(title), _plain(symbol.description), _plain(", ".join(table.names))]
    if isinstance(symbol, Macro):
        info, runs = macro_info(snapshot.session, symbol), symbols.implementation(snapshot, symbol)
        dispatched = "" if runs is symbol else f"On this target it runs {runs.package}.{runs.name}."
        expansions = [_code(each, "sql") for each in _expansions(snapshot, path, name, symbol)]
        return [_code(info.signature, "jinja"), *expansions, _plain(info.description), _plain(dispatched)]
    if isinstance(symbol, DocBlock):
        return [_plain(symbol.block_contents)]
    if symbol and symbol[0] == "var":
        for value, place in snapshot.session.project.var_settings(snapshot.package_of(path), name.text):
            written = json.format(json.encode(value, enc_hook=str)).decode()
            return [_code(written, "json"), _plain(f"Set in {place or '--vars'}")]
        return ["Not set, so the call's default applies."]
    return []


def _expansions(snapshot: Snapshot, path: str, name: Name, macro: Macro) -> list[str]:
    """What this call gave. In a loop it may have given several things."""
    node, start = snapshot.template_at(path, name.start) or (None, 0)
    values = []
    for query in snapshot.analyzer.queries_of(node) if node else ():
        for segment in query.map.segments[:1] if query.sql else ():
            root = segment.piece.call
            while root.caller:
                root = root.caller
            calls = [call for call in root.calls if call.macro is macro and call.tag]
            values += [call.value for call in calls if call.tag and call.tag.start <= name.start - start < call.tag.end]
    return list(dict.fromkeys(re.sub(r"\n\s*\n", "\n", str(value).strip()) for value in values))[:3]


def _of_star(snapshot: Snapshot, path: str, offset: int) -> list[str]:
    text, found = snapshot.text(path), snapshot.template_at(path, offset)
    if found is None or not re.search(r"(?i)(?:\bselect|\bdistinct|[,.])\s*$", without_jinja(text)[:offset]):
        return []
    node, start = found
    scope = columns.scope_at(snapshot, node, text[start:offset], text[offset + 1 : start + len(node.raw_code)])
    if scope is None:
        return []
    qualifier = re.search(r"(\w+)\.$", text[max(0, offset - 200) : offset])
    source = qualifier and scope.source(scope.rules.key(qualifier[1]))
    rows = source.rows if source else scope.everything()
    more = f"There may be more, because of {rows.gap}." if rows.gap else ""
    return [_code(",\n".join(column.name for column in rows.columns), "sql"), _plain(more)]


def _of_column(snapshot: Snapshot, path: str, offset: int) -> list[str]:
    found = columns.column_at(snapshot, path, offset)
    if found is None:
        return []
    _, value, stored = found
    description, roots, pending = "", dict[Origin, None](), [stored] if stored else sorted(value.origins)
    for table, name in pending:
        node = snapshot.nodes.get(table)
        if node and name.lower() == value.name.lower():
            described = [each for key, each in node.columns.items() if key.lower() == name.lower()]
            description = description or "".join(each["description"] for each in described)
        origins = columns_of(snapshot.analyzer, table).get(name)
        pending += [each for each in origins or () if each not in pending]
        roots |= {} if origins else {(label_of(node) if node else table, name): None}
    kind = snapshot.analyzer.tables.type_of(stored or value.type)
    origin = "From " + ", ".join(map(".".join, roots)) if roots else ""
    return [_code(f"{value.name} {kind}".strip(), "sql"), _plain(description), _plain(origin)]


def _code(text: str, language: str = "") -> str:
    lines = text.split("\n")
    shown = "\n".join(lines[:LINES_SHOWN] + ["..."] * (len(lines) > LINES_SHOWN))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
    return f"{fence}{language}\n{shown}\n{fence}" if text else ""


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\1", text)

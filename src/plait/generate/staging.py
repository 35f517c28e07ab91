"""`generate staging`: a model for each source table, which gives its columns clean names."""

import os

from plait.analysis.analyzer import Analyzer
from plait.generate.drafts import Draft
from plait.generate.names import call_for, clean_names, in_sql, unrendered
from plait.generate.sources import staging_folder
from plait.graph.methods import label_of
from plait.manifest.nodes import REFERABLE, Node


def add_staging_models(draft: Draft, analyzer: Analyzer, sources: list[Node]) -> None:
    """Only for the tables that no model reads."""
    session, graph = analyzer.session, analyzer.graph
    taken = {node.name for node in session.manifest.of_type(*REFERABLE)}
    for source in sources:
        if any(graph.nodes[key].resource_type == "model" for key in graph.children[source.unique_id]):
            continue
        table = analyzer.table(source.unique_id)
        name = "stg_" + "__".join(clean_names([each])[0].lstrip("_") for each in (source.source_name, source.name))
        path = os.path.join(staging_folder(session, source.source_name), f"{name}.sql")
        if name in taken or draft.exists(path):
            draft.warn("name-taken", f"{label_of(source)} gets no staging model, because `{name}` exists.")
        elif not table.names:
            hint = analyzer.dry_run.access.unreachable or "Check that its table exists."
            draft.warn("unknown-columns", f"The columns of {label_of(source)} are unknown.", hint=hint)
        else:
            draft.result.created[path] = _model(analyzer, source, list(table.names))


def _model(analyzer: Analyzer, source: Node, columns: list[str]) -> str:
    dialect, items = analyzer.session.dialect, []
    for stored, cleaned in zip(columns, clean_names(columns), strict=True):
        old, new = in_sql(stored, dialect), in_sql(dialect.stored_name(cleaned, quoted=False), dialect)
        items.append(f"    {unrendered(old)}" + f" as {new}" * (old != new))
    listed = ",\n".join(items)
    return f"select\n{listed}\nfrom {{{{ {call_for(source)} }}}}\n"

"""The share of a project's models whose SQL `test --local` can translate, and what stops the others.

    python benchmarks/translation.py PROJECT

Nothing is run and no input needs types, so this is an upper bound: a test's own rows may still trip a guard.
"""

import sys
from collections import Counter
from functools import partial
from unittest.mock import patch

from plait import Project
from plait.analysis.analyzer import Analyzer
from plait.warehouses.local import translation
from plait.warehouses.results import NotLocal


def outcome(query, dialect):
    if query.rendered.compiled is None or not query.rendered.trusted:
        return "The template needs the warehouse, or is not SQL."
    try:
        translation.translate(query.rendered.compiled.code, dialect)
    except NotLocal as problem:
        return problem.message[:90]
    return "Translates."


def main(folder):
    with (
        Project(folder, local=True).open("test") as invocation,
        Analyzer(invocation.session, invocation.graph) as analyzer,
    ):
        manifest = invocation.manifest
        keys = [node.unique_id for node in manifest.of_type("model") if node.package_name == manifest.project_name]
        analyzer.analyze(keys)
    # In a test, fixtures stand for the tables and give their columns.
    lenient = partial(translation.qualify, qualify_columns=False, validate_qualify_columns=False)
    with patch.multiple(translation, traverse_scope=lambda tree: (), qualify=lenient):
        tally = Counter(outcome(analyzer.queries[key][0], analyzer.session.dialect.sqlglot_name) for key in keys)
    for text, count in tally.most_common(25):
        print(f"{count:5} of {len(keys)}  {count / len(keys):4.0%}  {text}")


if __name__ == "__main__":
    main(sys.argv[1])

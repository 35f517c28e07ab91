"""The engine is the judge of which queries are wrong, and of the columns that the others give."""

from pathlib import Path

from plait import Project
from plait.analysis.analyzer import Analyzer
from plait.api.analysis import column_lineage


def queries(engine):
    shared, _, duckdb_only = Path(__file__).with_name("queries.sql").read_text().partition("-- duckdb\n")
    return (shared + duckdb_only * (engine == "duckdb")).splitlines()[1:]


def engine_columns(project, sql):
    """None if the engine refuses the query."""
    try:
        project.sql(f"create view probe as {sql}\n")
    except Exception:
        return None
    listed = "select column_name from information_schema.columns where table_name = 'probe' order by ordinal_position"
    names = [name for (name,) in project.sql(listed)]
    project.sql("drop view probe")
    return names


def test_check_agrees_with_the_engine(any_project):
    project, listed = any_project, queries(any_project.output["type"])

    def written(query, a, b):
        return query.replace("{a}", a).replace("{b}", b)

    project.write({"seeds/a.csv": "id,x,y\n1,2,3\n", "seeds/b.csv": "id,x,z\n1,2,3\n"})
    project.write(
        {f"models/q{at}.sql": written(query, "{{ ref('a') }}", "{{ ref('b') }}") for at, query in enumerate(listed)}
    )
    report = Project(project.path).check(introspect=False)
    with Project(project.path).open() as invocation:
        lineage = column_lineage(invocation).columns
        with Analyzer(invocation.session, invocation.graph) as analyzer:
            analyzer.analyze(lineage)
    misread = {
        key for key in lineage for facts in analyzer.facts(key) if any(f.severity == "error" for f in facts.findings)
    }
    refused = {finding.place.path for finding in report.findings if finding.severity == "error"}

    project.sql("create table main.a (id int, x int, y int); create table main.b (id int, x int, z int)")
    ours, theirs = {}, {}
    for at, query in enumerate(listed):
        ours[query] = None if f"models/q{at}.sql" in refused else list(lineage[f"model.shop.q{at}"])
        theirs[query] = engine_columns(project, written(query, "main.a", "main.b"))
    assert {query: (ours[query], theirs[query]) for query in listed if ours[query] != theirs[query]} == {}
    # The engine overrules Plait's own reading of names, which must still be right where none can be asked.
    assert [listed[at] for at in range(len(listed)) if f"model.shop.q{at}" in misread and theirs[listed[at]]] == []
    assert Project(project.path).check().unchecked == {}
    assert [key for key in report.unchecked if f"models/{key.split('.')[2]}.sql" not in refused] == []

"""The one query for a model's tests, on each engine that bills by the query or by what it reads."""

import pytest

from plait import Project, Statement

FILES = {
    "models/parent.sql": "select 1 as id",
    "models/child.sql": "select 1 as id, 'a' as kind union all select 1, 'b' -- {{ ref('parent') }}\n",
    "models/m.yml": """
        models:
          - name: child
            columns:
              - {name: id, data_tests: [unique, {relationships: {arguments: {to: "ref('parent')", field: id}}}]}
              - {name: kind, data_tests: [unique, not_null, {accepted_values: {arguments: {values: [a, b]}}}]}
    """,
}


@pytest.mark.parametrize(
    "engine",
    [
        pytest.param(name, marks=pytest.mark.xdist_group("spark" if name == "delta" else name))
        for name in ("bigquery", "snowflake", "delta")
    ],
)
def test_only_a_failing_test_sends_a_query_of_its_own(engine, request):
    project, events = request.getfixturevalue(f"{engine}_project"), []
    project.write(FILES)
    results = Project(project.path, profiles_dir=project.path, listener=events.append).build()
    assert [(each.node.name, each.failures) for each in results.failures] == [("unique_child_id", 1)]
    sent = [event.sql for event in events if isinstance(event, Statement)]
    assert [sum(mark in sql for sql in sent) for mark in ("suspects_4", "should_warn")] == [1, 1]

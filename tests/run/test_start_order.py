"""The longest path starts first, but overtakes shallower nodes only where no node reads one without `ref`."""

import pytest

from plait import Project
from plait.run.history import History
from plait.run.results import NodeStarted

SHORT = {f"models/short_{number}.sql": "select 1 as n" for number in range(30)}
TABLE = "{{ config(materialized='table') }} "
FROM_HEAD = "select * from {{ ref('head') }}"
HIDDEN = "{{ target.schema }}.short_0"


def starts(sandbox, **options):
    """The names in the order of their starts. The next build takes `slow` to be so."""
    events, target = [], str(sandbox.path / "target")
    project = Project(sandbox.path, listener=events.append, threads=2)
    results = project.build(**options)
    assert results.success, results.failures[0].message
    results["slow"].execution_time = 60
    History.read(target, project.parse(), {}).write(target, [results["slow"]])
    return [each.node.name for each in events if isinstance(each, NodeStarted)]


def overtakes(sandbox, **options):
    names = starts(sandbox, **options)
    # One that the other thread took just before may be reported just after.
    return sum(name.startswith("short") for name in names[names.index("slow") :]) > 1


def write(sandbox, slow=FROM_HEAD, **more):
    models = {"head": TABLE + "select 1 as n", "slow": slow, **more}
    sandbox.write(SHORT | {f"models/{name}.sql": sql for name, sql in models.items()})


def test_earlier_timings_decide_what_starts_first(project):
    project.write(SHORT | {"models/slow.sql": "select 1 as n"})
    assert "slow" not in starts(project)[:2]
    assert "slow" in starts(project)[:2]


@pytest.mark.parametrize("reuse", [False, True])
def test_a_path_overtakes_once_a_run_has_shown_that_refs_suffice(any_project, reuse):
    named_alike = "with short_1 as (select 1 as short_2) select short_1.short_2 from short_1, {{ ref('head') }} as h"
    write(any_project, named_alike, both="select a.n from {{ ref('head') }} as a, {{ ref('short_3') }} as b")
    assert not overtakes(any_project, reuse=reuse)
    assert overtakes(any_project)
    assert overtakes(any_project)


@pytest.mark.parametrize(
    "reader",
    [
        f"{FROM_HEAD} where n in (select n from {HIDDEN})",
        'select h.n from {{ ref("head") }} as h, "{{ target.schema }}"."SHORT_0" as s',
        "select n from {{ ref('head') }} join short_0 as s using (n)",
        "with short_0 as (select * from short_0) select n from {{ ref('head') }} join short_0 using (n)",
        f"{{% do run_query('select * from main.short_0') %}} {FROM_HEAD}",
        f"{{{{ config(pre_hook='select * from {HIDDEN}') }}}} {FROM_HEAD}",
        f"{{{{ config(materialized='incremental') }}}} {FROM_HEAD} "
        f"{{% if is_incremental() %}} where n > (select max(n) from {HIDDEN}) {{% endif %}}",
    ],
)
def test_a_model_that_reads_without_ref_keeps_dbts_order(project, reader):
    write(project, reader)
    assert [overtakes(project) for _ in range(3)] == [False] * 3


@pytest.mark.parametrize("edited", ["models/slow.sql", "macros/rows.sql"])
def test_an_edit_brings_dbts_order_back(project, edited):
    write(project, "{{ rows() }} -- {{ ref('head') }}")
    project.write({"macros/rows.sql": "{% macro rows() %} select 1 as n {% endmacro %}"})
    assert [overtakes(project) for _ in range(2)] == [False, True]
    project.write({edited: project.read(edited).replace("select 1", "select 2").replace("--", "-- edited")})
    assert [overtakes(project) for _ in range(2)] == [False, True]


def test_other_vars_bring_dbts_order_back(project):
    write(project)
    assert [overtakes(project) for _ in range(2)] == [False, True]
    assert not overtakes(project, vars={"live": True})

"""From compiled SQL, and from the warehouse's complaints, back to the templates."""

import random
import re
import subprocess
import sys

import pytest

from plait import Project
from plait.compile.source_map import source_map

NET = "{% macro net() %}\n  gross\n  - rebait\n{% endmacro %}"
ROWS = "(select 5 as gross, 1 as rebate) t"


def test_every_word_of_random_templates_maps_to_where_it_is_written(project):
    rng, words = random.Random(5), iter(range(10**6))

    def body(callable_macros, depth=0):
        parts = []
        for _ in range(rng.randint(1, 4)):
            call = f"m{rng.randrange(callable_macros)}()" if callable_macros else "''"
            inner = body(callable_macros, depth + 1) if depth < 2 else f" word{next(words)}z "
            forms = [
                f"\n  word{next(words)}z ",
                f" {{{{ {call} }}}} ",
                f" {{{{ {call} | trim }}}} ",
                f" {{{{ {call} | indent(4) }}}} ",
                f" {{{{ '(' ~ {call} ~ ')' }}}} ",
                f" {{% for _ in range(2) -%}}\n {inner} {{%- endfor %}} ",
                f"{{% if false %}}{{% else %}}{inner}{{% endif %}}{{# note #}}",
                f"{{% set kept %}}{inner}{{% endset %}} {{{{ kept }}}} ",
                f"{{% call wrap() %}}{inner}{{% endcall %}}",
            ]
            parts.append(rng.choice(forms))
        return "".join(parts)

    files = {f"macros/m{n}.sql": f"\n{{% macro m{n}() %}}{body(n)}{{% endmacro %}}" for n in range(3)}
    files["macros/wrap.sql"] = "{% macro wrap() %}{{ return(caller()) }}{% endmacro %}"
    files |= {f"models/n{n}.sql": f"select {body(3)}" for n in range(25)}
    project.write({name: text.encode() for name, text in files.items()})
    checked = 0
    with Project(project.path).open() as invocation:
        for node in invocation.manifest.of_type("model"):
            found = source_map(invocation.compiler, node)
            assert "".join(segment.piece.text for segment in found.segments) == found.sql
            at = -1
            while (at := found.sql.find("word", at + 1)) >= 0:
                word = found.sql[at : found.sql.index("z", at) + 1]
                origin = found.origin(at, len(word))
                line = files[origin.place.path].split("\n")[origin.place.line - 1]
                assert line[origin.place.column - 1 :].startswith(word)
                assert [origin.place, *origin.stack][-1].path == node.file
                checked += 1
    assert checked > 200


@pytest.mark.parametrize("materialized", ["table", "view", "incremental"])
def test_a_refused_column_is_found_in_its_macro(any_project, materialized):
    model = f"{{{{ config(materialized='{materialized}') }}}}\n-- Größe\nselect\n{{{{ net() }}}} as net\nfrom {ROWS};"
    any_project.write({"macros/net.sql": NET, "models/one.sql": model})
    output = any_project.fail("run")
    assert "--> macros/net.sql:3 (in macro net)\n     3 |   - rebait\n       |     ^^^^^^\n" in output
    assert "called from models/one.sql:4" in output


def test_errors_in_ephemerals_tests_hooks_and_queries(any_project):
    any_project.write(
        {
            "macros/net.sql": NET,
            "models/part.sql": "{{ config(materialized='ephemeral') }}\nselect\n  nothing_here as n",
            "models/whole.sql": "with a as (select * from {{ ref('part') }})\nselect * from a",
            "models/early.sql": "select 1 as n\nwhere 1 =",
            "models/asks.sql": "{% set sql %}\nselect\n  no_such\n{% endset %}\n{% do run_query(sql) %}select 1",
            "models/hooked.sql": f"{{{{ config(post_hook='select {{{{ net() }}}} from {ROWS}') }}}}\nselect 1 as n",
            "tests/wrong.sql": "select 1\nfrom\n  no_such_table",
        }
    )
    results = Project(any_project.path).build()
    places = {
        each.node.name: [*map(str, (found.place, *found.stack))] for each in results for found in each.diagnostics
    }
    assert places == {
        "whole": ["models/part.sql:3"],
        "early": ["models/early.sql:2"],
        "asks": ["models/asks.sql:3", "models/asks.sql:5"],
        "hooked": ["macros/net.sql:3", "models/hooked.sql:1"],
        "wrong": ["tests/wrong.sql:3"],
    }


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ("depot in (\n{{ var('depots') }})", "plait.sql_list(var('depots'))"),
        ("depot in (\n{{ var('zones') }})", "A dict was printed"),
        ("depot\n{{ 'in (' ~ var('depots') ~ ')' }}", "plait.sql_list"),
        ("depot =\n{{ var('depot') }}", "put quotes around the tag"),
        ("depot =\n{{ var('unset', none) }}", "prints as `None`"),
    ],
)
def test_a_printed_value_is_named_as_the_cause(any_project, condition, advice):
    any_project.configure(vars={"depots": ["OR", "NV"], "zones": {"OR": "west"}, "depot": "NV"})
    model = "{{ config(materialized='table') }}\nselect * from (values ('OR'), ('UT')) t(depot)\nwhere " + condition
    any_project.write({"models/picked.sql": model})
    [found] = Project(any_project.path).run()["picked"].diagnostics
    assert str(found.place) == "models/picked.sql:4"
    assert advice in found.hint
    if remedy := re.search(r"`(in \{\{ plait.sql_list\(var.*?)`", found.hint):
        any_project.write({"models/picked.sql": model.partition("where")[0] + f"where depot {remedy[1]}"})
        assert Project(any_project.path).run().success
        assert any_project.sql("select depot from picked") == [("OR",)]


def test_a_list_that_is_valid_sql_is_not_blamed(project):
    project.write({"models/one.sql": "select {{ [1, 2] }} as pair,\n\n\n\n  missing_column"})
    [found] = Project(project.path).run()["one"].diagnostics
    assert (str(found.place), found.hint) == ("models/one.sql:5", "")


def test_mapping_repeats_no_query_and_no_log_line(project):
    model = "{{ log('once', true) if execute }}\nselect {{ run_query('select 42')[0][0] if execute }},\nbad"
    project.write({"models/one.sql": model})
    events = []
    [found] = Project(project.path, listener=events.append).run()["one"].diagnostics
    assert str(found.place) == "models/one.sql:3"
    assert sum(getattr(event, "text", "") == "once" for event in events) == 1
    assert sum(getattr(event, "sql", "").endswith("select 42") for event in events) == 1


def test_a_build_that_succeeds_loads_no_tracing(project):
    project.write(
        {"macros/net.sql": NET.replace("rebait", "rebate"), "models/one.sql": f"select {{{{ net() }}}} from {ROWS}"}
    )
    script = "import sys, plait; assert plait.Project('.').build().success; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], cwd=project.path, capture_output=True, text=True, check=True
    )
    assert "plait.compile.compiler" in loaded.stdout.split()
    assert "plait.templating.tracing" not in loaded.stdout.split()

"""Macro tests, and their coverage."""

import pytest

from plait import Project

MACROS = """\
{% macro ratio(top, bottom) -%}
  {% if bottom == '0' %}{{ exceptions.raise_compiler_error('cannot divide by 0') }}{% endif %}
  {{ top }} / nullif({{ bottom }}, 0)
{%- endmacro %}
{% macro states() %}{{ return(run_query('select state from orders').columns[0].values()) }}{% endmacro %}
{% macro zone() %}{{ var('zone', 'none') }}/{{ env_var('SHOP_SITE', 'none') }}/{{ target.name }}{% endmacro %}
{% macro engine() %}{{ return(adapter.dispatch('engine')()) }}{% endmacro %}
{% macro default__engine() %}any{% endmacro %}
{% macro postgres__engine() %}postgres{% endmacro %}
{% macro trino__engine() %}trino{% endmacro %}
{% macro purge() %}{% do run_query('drop table kept') %}{% endmacro %}
"""


def outcomes(project, tests, **options):
    project.write({"macros/m.sql": MACROS, "macro_tests/m.yml": ("macro_tests:\n" + tests).encode()})
    return {result.node.name: result for result in Project(project.path).test(**options)}


def test_each_kind_of_expectation_passes(any_project):
    results = outcomes(
        any_project,
        """
        - {name: text, call: "ratio('a', 'b')", renders: "a /\\n nullif( b,0 )"}
        - {name: braces, call: "{{ ratio('a', 'b') }} as r", renders: "a / nullif(b, 0) as r"}
        - {name: fails, call: "ratio('a', '0')", raises: divide by 0}
        - name: listed
          call: states()
          queries: [{sql: select state from orders, rows: [{state: lost}]}]
          returns: [lost]
        - {name: none_listed, call: states(), queries: [{columns: [state]}], returns: []}
        - {name: dates, call: "run_query('x')[0][0].year", queries: [{rows: [{day: 2024-03-01}]}], returns: 2024}
        - {name: asks, call: "run_query('select 1 as n')", returns: [{n: 1}]}
        - {name: set_up, call: zone(), vars: {zone: w}, env: {SHOP_SITE: 7}, target: {name: prod}, renders: w/7/prod}
        - {name: not_set_up, call: zone(), renders: none/none/dev}
        - {name: on_trino, call: engine(), target: {type: trino}, returns: trino}
        - {name: on_redshift, call: engine() ~ adapter.type(), target: redshift, returns: postgresredshift}
        - {name: on_duckdb, call: engine(), target: duckdb, returns: any}
        - name: rows
          call: ratio('a', 'b')
          given: [{a: 1}, {a: 1, b: null}, {a: 1.5, b: 3}, {a: 1, b: 0}]
          evaluates_to: [null, null, 0.5, null]
        - {name: no_rows, call: "ratio(6, 3)", evaluates_to: 2}
        - {name: total, call: "'sum(a)'", given: [{a: 1}, {a: 2}], evaluates_to: 3}
        - {name: quote, call: "'upper(t)'", given: [{t: "it's"}], evaluates_to: ["IT'S"]}
        - {name: typed, call: "'a + 1'", given: [{a: null}], types: {a: integer}, evaluates_to: [null]}
        - {name: days, call: "dbt.dateadd('day', 1, 'd')", given: [{d: 2024-02-28}], evaluates_to: [2024-02-29]}
        - name: whole_query
          call: select k, count(*) as n from given group by k
          given: [{k: a}, {k: b}, {k: b}]
          evaluates_to: [{k: b, n: 2}, {k: a, n: 1}]
        """,
    )
    assert {name: result.message for name, result in results.items() if result.status != "pass"} == {}
    assert len(results) == 19


FAILING = {
    "renders: 'a / nullif(c, 0)', call: \"ratio('a', 'b')\"": "nullif(c, 0)\n  got:      a / nullif(b, 0)",
    'renders: "\'a b\'", call: "\\"\'a  b\'\\""': "rendered other text",
    "returns: 1, call: 'true'": "got:      true",
    "returns: '1', call: '1'": 'expected: "1"',
    "returns: null, call: nope": "`nope` is not defined",
    'raises: divide, call: "ratio(1, 2)"': "raised nothing",
    'raises: divide, call: "ratioo(1, 2)"': "raised another error",
    "evaluates_to: [2, 3], call: \"ratio('a', 2)\", given: [{a: 4}, {a: 8}]": 'row 2 {"a": 8}: expected 3, got 4',
    "evaluates_to: [2], call: \"ratio('a', 2)\", given: [{a: 4}, {a: 8}]": "got:      4",
    "evaluates_to: [1], call: \"ratio('a', 2)\"": "The call gave: a / nullif(2, 0)",
    "returns: [], call: states(), queries: []": "more statements than the 0",
    "returns: 1, call: '1', queries: [{rows: []}]": "this answer was not used",
    "returns: [], call: states(), queries: [{sql: select 1}]": "sent another statement",
    "renders: '', call: purge()": "may not write",
}


def test_each_kind_of_failure_says_what_differs_and_where(project):
    project.sql("create table kept as select 1 as n")
    results = outcomes(project, "".join(f"- {{name: t{at}, {test}}}\n" for at, test in enumerate(FAILING)))
    for at, text in enumerate(FAILING.values()):
        assert results[f"t{at}"].failed
        assert text in results[f"t{at}"].message
        assert f"macro_tests/m.yml:{at + 2}" in results[f"t{at}"].message
    assert project.sql("select n from kept") == [(1,)]


def test_tests_are_selected_like_others_and_wait_for_the_models_that_they_read(project):
    tests = """
        macro_tests:
          - {name: fast, tags: quick, call: "1", returns: 1}
          - {name: off_for_now, enabled: false, call: "1", returns: 2}
          - {name: reads, call: "select n from {{ ref('one') }}", evaluates_to: [1]}
    """
    project.write({"macro_tests/m.yml": tests, "models/one.sql": "select 1 as n"})
    shop = Project(project.path)
    assert [(result.node.name, result.status) for result in shop.build(exclude="fast")] == [
        ("one", "success"),
        ("reads", "pass"),
    ]
    both = {"fast", "reads"}
    for selector, names in {
        "fast": {"fast"},
        "tag:quick": {"fast"},
        "test_type:macro": both,
        "macro_tests/m.yml": both,
    }.items():
        assert {result.node.name for result in shop.test(selector)} == names
    assert "PASS=2" in project.run("test")  # From the parse cache.


@pytest.mark.parametrize(
    ("test", "advice"),
    [
        ("{name: a, call: '1', render: x}", "Did you mean `renders`?"),
        ("{name: a, call: '1'}", "expects nothing"),
        ("{name: a, renders: x}", "has no `call`"),
        ("{name: a, call: '1', raises: ''}", "a part of the error's message"),
        ("{name: a, call: '1', renders: x, given: [{a: 1}], queries: []}", "only `evaluates_to` reads"),
        ("{name: a, call: '1', renders: x, queries: [{row: []}]}", "Did you mean `rows`?"),
    ],
)
def test_a_badly_written_test_is_refused(project, test, advice):
    project.write({"macro_tests/m.yml": f"macro_tests:\n  - {test}"})
    output = project.fail("parse")
    assert advice in output
    assert "macro_tests/m.yml:2" in output


def test_coverage_lists_what_no_test_reached(project):
    project.configure(**{"on-run-start": "{{ only_in_a_hook() }}"})
    project.write(
        {
            "macros/m.sql": """\
                {% macro size(n) %}
                  {% if n > 9 %}big{% elif n > 4 %}middle
                  {% else %}small{% endif %}
                  {% if n %}{% if execute %}{% else %}{% endif %}{% endif %}
                  {% for _ in range(n - 20) %}x{% endfor %}
                {% endmacro %}
                {% macro only_in_a_hook() %}select 1{% endmacro %}
                {% test positive(model, column_name) %}select 1 where false{% endtest %}
            """,
            "models/one.sql": "select 1 as n",
            "models/one.yml": "models: [{name: one, columns: [{name: n, data_tests: [positive]}]}]",
            "macro_tests/m.yml": """
                macro_tests:
                  - {name: big, call: size(10), renders: big}
                  - {name: middle, call: size(5), renders: middle, target: postgres}
            """,
        }
    )
    assert project.run("test --coverage").partition("Tests reached ")[2].splitlines() == [
        "2 of 3 macros and 4 of 7 branches.",
        "  macros/m.sql:3  size: `else` never ran",
        "  macros/m.sql:4  size: `if n` was never false",
        "  macros/m.sql:5  size: `for _ in range(n - 20)` never had an item",
        "  macros/m.sql:7  only_in_a_hook: never called",
    ]


def test_an_infinite_number_is_shown_as_a_difference(postgres_project):
    test = """  - {name: endless, call: "ratio(\\"'Infinity'::numeric\\", 1)", evaluates_to: 1}"""
    results = outcomes(postgres_project, test)
    assert results["endless"].status == "fail"
    assert "got:      Infinity" in results["endless"].message

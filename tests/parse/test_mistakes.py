"""Each mistake in a project is reported at its line, with a remedy."""

import pytest

ONE = {"models/a.sql": "select 1 as id"}
DOUBLING = "{% set n = namespace(s='x') %}{% for _ in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}"
GROUP = "groups: [{name: finance, owner: {name: Finance}}]"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"models/sales.sql": "", "models/b.sql": "\n\n\nfrom {{ ref('sale') }}"}, ["models/b.sql:4", "`sales`"]),
        ({"models/b.sql": "from {{ ref(orders) }}"}, ["models/b.sql:1", "ref('orders')"]),
        (ONE | {"models/x/a.sql": "select 2"}, ["models/x/a.sql:1", "models/a.sql:1"]),
        (ONE | {"seeds/a.csv": "id\n1"}, ["A model and a seed"]),
        (ONE | {"models/b.sql": "{{ config(alias='a') }}"}, ["would both be built"]),
        ({"models/a.sql": "{{ config(enabled=false) }}", "models/b.sql": "{{ ref('a') }}"}, ["which is disabled"]),
        (ONE | {"models/s.yml": "models:\n  - name: a\n    config: {enabled: 'no'}"}, ["models/s.yml:3", "as_bool"]),
        (ONE | {"models/s.yml": "models:\n  - name: a\n    columns: [id]"}, ["models/s.yml:3", "- name: id"]),
        (ONE | {"models/s.yml": "models:\n  - name: a\n  - name: a"}, ["models/s.yml:3", "models/s.yml:2"]),
        (ONE | {"models/s.yml": "models:\n\t- name: a"}, ["models/s.yml:2", "tabs"]),
        (ONE | {"models/s.yml": "models:\n  - name: a\n    description: {{ doc('x') }}"}, ["s.yml:3", "quotes"]),
        (
            ONE | {"models/s.yml": "models:\n  - name: a\n    description: '{{ doc(\"x\") }}'"},
            ["s.yml:3", "docs block"],
        ),
        ({"models/a.md": "{% docs d %}{% enddocs %}" * 2}, ["models/a.md", "Two docs blocks"]),
        ({"macros/m.sql": "{% macro m() %}{% endmacro %}\n{% macro m() %}{% endmacro %}"}, ["m.sql:2", "m.sql:1"]),
        ({"snapshots/s.sql": "\n{% snapshot s %}select 1{% endsnapshot %}"}, ["snapshots/s.sql:2", "`strategy`"]),
        ({"models/p.py": "def model(dbt, session):\n    return dbt.ref(name)"}, ["models/p.py:2", "literal"]),
        ({"models/a.sql": "{{ config(group='finanse') }}", "models/g.yml": GROUP}, ["models/a.sql:1", "`finance`"]),
        (
            {
                "models/a.sql": "{{ config(group='finance', access='private') }}",
                "models/b.sql": "\n{{ ref('a') }}",
                "models/g.yml": GROUP,
            },
            ["models/b.sql:2", "private"],
        ),
        ({"dbt_project.yml": "name: shop\nprofile: shops"}, ["dbt_project.yml:2", "`shop`"]),
        ({"dbt_project.yml": "name: shop\nmodel-paths: models"}, ["dbt_project.yml:2", "a list"]),
        ({"dbt_project.yml": "name: shop\nrequire-dbt-version: '<1.0.0'"}, ["dbt_project.yml:2", "--no-version-check"]),
        ({"models/a.sql": "{{ 'x' * 10 ** 9 }}"}, ["models/a.sql:1", "template-limit"]),
        ({"models/a.sql": "{% set l = [] %}{% do l.append(l) %}{{ config(meta={'x': l}) }}"}, ["a.sql:1", "itself"]),
        ({"models/a.sql": "{{ 9 ** (9 ** 9) }}"}, ["models/a.sql:1", "template-limit"]),
        (
            {"models/a.sql": DOUBLING},
            ["models/a.sql:1", "template-limit"],
        ),
        (
            {
                "models/s.yml": "a0: &a0 [x, x]\n"
                + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
            },
            ["models/s.yml", "aliases"],
        ),
    ],
)
def test_errors(parse_error, files, expected):
    message = parse_error(files)
    assert [text for text in expected if text not in message] == [], message


def test_an_endless_template_is_stopped(parse_error, monkeypatch):
    monkeypatch.setattr("plait.templating.guards.limits.MAX_SECONDS", 0)
    loops = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    assert "still working" in parse_error({"models/a.sql": loops})


def test_a_broken_file_causes_no_errors_in_others(parse_error):
    files = {"models/a.sql": "{% if", "models/b.sql": "{{ ref('a') }} {{ source('x', 'y') }}", "models/s.yml": "a: ["}
    assert parse_error(files).count("error[") == 2


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (ONE | {"models/s.yml": "models:\n  - name: a\n    colums: []"}, ["models/s.yml:3", "`columns`"]),
        (ONE | {"dbt_project.yml": "name: shop\nmodels:\n  shopp:\n    +tags: x"}, ["dbt_project.yml:3", "`shop`"]),
        (ONE | {"models/s.yml": "models:\n  - name: a\n    config: {alias: '{{ y }}'}"}, ["models/s.yml:3", "`y`"]),
        ({"dbt_project.yml": "name: shop\nvars:\ndepots: [a]"}, ["dbt_project.yml:3", "Indent"]),
        (ONE | {"models/s.yml": "models:\n  - name: a\n    deprecation_date: 2001-01-01"}, ["s.yml:3", "retired"]),
        ({"models/a.sql": "\n{{ exceptions.warn('careful') }}"}, ["models/a.sql:2", "careful"]),
    ],
)
def test_warnings_come_again_from_the_cache_and_can_be_errors(project, files, expected):
    project.write(files)
    for output in (project.run("parse"), project.run("parse"), project.fail("parse --warn-error")):
        assert [text for text in expected if text not in output] == [], output


def test_a_macro_that_is_defined_twice_names_both_places(project):
    project.write(dict.fromkeys(("macros/a.sql", "macros/b.sql"), "\n{% macro tax() %}1{% endmacro %}"))
    said = project.fail("parse")
    assert "error[duplicate-macro]" in said and "macros/a.sql:2" in said and "macros/b.sql:2" in said


def test_a_property_file_with_its_ending_in_capitals_is_located_like_any_other(project):
    test = "models:\n  - name: a\n    data_tests:\n      - not_null: {arguments: {column_name: nope}}"
    project.write({"models/a.sql": "select 1 as n", "models/s.YML": test})
    assert "--> models/s.YML:4" in project.fail("build")

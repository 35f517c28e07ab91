NOTE = "stands in"
DIVISION = "select {{ dbt_utils.safe_divide(6, 3) }} as n"


def test_one_line_says_so_from_the_cache_too_and_is_no_warning(project):
    project.write({"models/a.sql": DIVISION, "models/b.sql": DIVISION})
    for command in ("parse", "parse", "run --warn-error"):
        assert project.run(command).count(NOTE) == 1
    assert project.sql("from a") == [(2,)]


def test_a_call_that_parsing_does_not_reach_says_so_too(project):
    project.write({"models/a.sql": "{% if execute %}" + DIVISION + "{% endif %}"})
    assert NOTE in project.run("run")


def test_a_declared_package_is_never_replaced(project):
    project.write(
        {
            "models/a.sql": DIVISION,
            "vendor/dbt_project.yml": "name: dbt_utils",
            "vendor/macros/other.sql": "{% macro other() %}{% endmacro %}",
        }
    )
    project.run("run")
    project.write({"packages.yml": "packages: [{local: vendor}]"})
    assert "plait deps" in project.fail("run")
    project.run("deps")
    assert "has no macro called `safe_divide`" in project.fail("run")
    project.write({"vendor/macros/other.sql": "{% macro safe_divide(a, b) %}42{% endmacro %}"})
    assert NOTE not in project.run("run")
    assert project.sql("from a") == [(42,)]


def test_any_other_macro_gives_the_lines_to_add(project):
    project.write({"models/a.sql": "select {{ dbt_utils.generate_surrogate_key(['a']) }}"})
    output = project.fail("run")
    assert "- package: dbt-labs/dbt_utils" in output and "models/a.sql:1" in output and NOTE not in output
    project.write(
        {"models/a.sql": "select 1 as id", "models/a.yml": "models: [{name: a, data_tests: [dbt_utils.at_least_one]}]"}
    )
    assert "- package: dbt-labs/dbt_utils" in project.fail("build")


def test_a_check_for_the_package_still_finds_none(project):
    project.write({"models/a.sql": "select {{ dbt_utils is defined }} as found"})
    assert NOTE not in project.run("run")
    assert project.sql("from a") == [(False,)]


def test_a_project_overrides_the_toolkit(project):
    override = (
        "{% macro default__safe_divide(a, b) %}coalesce({{ plait.default__safe_divide(a, b) }}, -1){% endmacro %}"
    )
    project.write(
        {
            "macros/m.sql": override,
            "models/a.sql": "select {{ plait.safe_divide(1, 0) }}, {{ dbt_utils.safe_divide(1, 0) }} as n",
        }
    )
    project.run("run")
    assert project.sql("from a") == [(-1, -1)]


def test_in_a_unit_test(project):
    test = """{name: t, model: b, given: [{input: ref('a'), rows: [{id: 5}]}],
               expect: {rows: [{id: 5, n: %d}]}, overrides: %s}"""
    project.write(
        {
            "models/a.sql": "select 1 as id, 2 as secret",
            "models/b.sql": """
                select {{ dbt_utils.star(ref('a'), except=['secret']) }}, {{ dbt_utils.safe_divide(6, 3) }} as n
                from {{ ref('a') }}
            """,
            "models/b.yml": f"unit_tests: [{test % (2, '{}')}]",
        }
    )
    project.run("build")
    project.write({"models/b.yml": f"unit_tests: [{test % (7, '{macros: {dbt_utils.safe_divide: 7}}')}]"})
    project.run("test")


def test_a_unit_tests_fixture_gives_the_columns_and_their_values(project):
    project.write(
        {
            "models/a.sql": "select 1 as id, 'real' as kind",
            "models/b.sql": """
                select {{ plait.star(ref('a'), except=['kind']) }},
                  '{{ plait.get_column_values(ref('a'), 'kind') | join }}' as kinds
                from {{ ref('a') }}
            """,
            "models/b.yml": """
                unit_tests:
                  - name: t
                    model: b
                    given: [{input: ref('a'), rows: [{id: 5, kind: made_up}]}]
                    expect: {rows: [{id: 5, kinds: made_up}]}
            """,
        }
    )
    project.run("test --local")
    assert project.statuses() == {"b": "pass"}
    project.run("build")
    assert project.sql("select * from b") == [(1, "real")]

"""Undefined names and nested braces stop a node when, and only when, they change its SQL."""

import pytest

from plait import PlaitError, Project

MACROS = """
{% macro pair(first, second) %}{{ first }} {{ second }}{% endmacro %}
{% macro optional(first, second) %}{{ first }}{% if second %}, {{ second }}{% endif %}{% endmacro %}
{% macro quoted(text) %}'{{ text }}'{% endmacro %}
{% macro returned(text) %}{{ return('1 ' ~ text) }}{% endmacro %}
{% macro rendered(text) %}{{ render(text) }}{% endmacro %}
{% macro joined(head, tail) %}{{ head }}{{ tail }}{% endmacro %}
"""
CASES = "{% if false %}{% set w = 'limit 1' %}{% endif %}{% if false %}{% set w = 'limit 2' %}{% endif %}"
PACKAGE = {
    "dbt_packages/tools/dbt_project.yml": "name: tools",
    "dbt_packages/tools/macros/m.sql": """
        {% macro loose(first, second) %}{{ first }} {{ second }}{{ nowhere }}{% endmacro %}
        {% macro braced(name) %}'{{ 'a {{ name }}' ~ '' }}'{% endmacro %}
    """,
}


@pytest.fixture
def shop(project):
    project.write({"macros/m.sql": MACROS, **PACKAGE})
    return Project(project.path)


@pytest.mark.parametrize(
    ("template", "name", "place"),
    [
        ("select 1 {{ nope }}", "nope", "<inline>:1"),
        ("select\n'{{ nope }}'", "nope", "<inline>:2"),
        ("select {{ '1 ' ~ nope }}", "nope", "<inline>:1"),
        ("select 1 {{ nope | upper | trim }}", "nope", "<inline>:1"),
        ("select {{ ['1', nope] | join(' ') }}", "nope", "<inline>:1"),
        ("{% set tail = ' ' ~ nope %}\nselect 1 {{ tail }}", "nope", "<inline>:1"),
        ("{% set tail %}\n{{ nope }}{% endset %}\nselect 1 {{ tail | trim }}", "nope", "<inline>:2"),
        ("{% for n in [1] %}{% set kept = n %}{% endfor %}\nselect 1 {{ kept }}", "kept", "<inline>:2"),
        (CASES + "select '{{ w }}'", "w", "<inline>:1"),
        (CASES + "{% do run_query('delete from kept ' ~ w) %}select 1", "w", "<inline>:1"),
        ("select 1 {{ late }}{% set late = 1 %}", "late", "<inline>:1"),
        ("{% set ns = namespace(total=1) %}select 1 {{ ns.totl }}", "totl", "<inline>:1"),
        ("select '{{ invocation_args_dict.selct }}'", "selct", "<inline>:1"),
        ("select {{ pair(1, nope) }}", "nope", "macros/m.sql:2"),
        ("select {{ pair(1) }}", "second", "macros/m.sql:2"),
        ("select {{ quoted() }}", "text", "macros/m.sql:4"),
        ("select 1 {{ pair('where true') }}", "second", "macros/m.sql:2"),
        ("select 1 from (select 1 order by 1) t {{ pair('where true') }}", "second", "macros/m.sql:2"),
        ("select count({{ pair(second='') }})", "first", "macros/m.sql:2"),
        ("select 1 order by 1 {{ nope }}", "nope", "<inline>:1"),
        ("select {{ joined(1) }}", "tail", "macros/m.sql:7"),
        ("select {{ returned(nope) }}", "nope", "macros/m.sql:5"),
        ("select {{ tools.loose(1, nope) }}", "nope", "dbt_packages/tools/macros/m.sql:2"),
        ("select '{{ nope | join(\"','\") }}'", "nope", "<inline>:1"),
        ("select {{ dbt.dateadd('day', 1) }}", "from_date_or_timestamp", "<inline>:1"),
        ("select '{{ target.schemma }}'", "schemma", "<inline>:1"),
        ("{% do run_query('select 1 ' ~ nope) %}select 1", "nope", "<inline>:1"),
    ],
)
def test_an_undefined_value_in_sql_stops(shop, template, name, place):
    with pytest.raises(PlaitError) as raised:
        shop.render(template)
    [found] = raised.value.diagnostics
    assert (found.code, str(found.place)) == ("undefined-in-sql", place)
    assert f"`{name}`" in found.message
    assert "select" in shop.render(template, allow="undefined-in-sql")


@pytest.mark.parametrize(
    ("template", "sql"),
    [
        ("select 1 -- {{ nope }}", "select 1 --"),
        ("select /* {{ pair(2) }} */ 1", "select /* 2 */ 1"),
        ("select 1 {{ ',' if false }}", "select 1"),
        ("select 1 {{ nope | default('') }}", "select 1"),
        ("{% if target.name == 'ci' %}{% set few = 'limit 9' %}{% endif %}select 1 {{ few }}", "select 1"),
        ("{% for n in [1] %}{% if n > 1 %}{% set c %},{% endset %}{% endif %}select 1 {{ c }}{% endfor %}", "select 1"),
        ("{% set ns = namespace() %}{% for n in [] %}{% set ns.c = n %}{% endfor %}select 1 {{ ns.c }}", "select 1"),
        (CASES + "select 1 {{ w }}", "select 1"),
        ("select '{{ invocation_args_dict.selector }}'", "select ''"),
        ("{% macro next(n) %}{{ return(n + 1) }}{% endmacro %}select {{ next(1) * 2 }}", "select 4"),
        ("select {{ optional(1) }}", "select 1"),
        ("select 1 as {{ joined('a') }}, 2 as {{ joined(tail='b') }}", "select 1 as a, 2 as b"),
        ("select 1 order by a desc, {{ pair('b') }}", "select 1 order by a desc, b"),
        ("select count({{ pair(second='a') }})", "select count( a)"),
        ("select 1 {{ pair('union') }} select 2", "select 1 union select 2"),
        ("select 1 {% do log('a' ~ nope) %}", "select 1"),
        ("select 1 {% if nope | trim != '' %}, {{ nope }}{% endif %}", "select 1"),
        ("{% set x = nope | trim %}select 1 {% if x %}, {{ x }}{% endif %}", "select 1"),
        ("select {{ ([1] + nope | list) | join(', ') }}", "select 1"),
        ("select {{ tools.loose(1) }}", "select 1"),
        ("select 1 {{ {'name': 'a'}.alias }}{{ {'col1': 'a'}.col2 }}", "select 1"),
        ("select 1 {% if debug %}, 2{% endif %}{{ ', 3' if debug is defined }}", "select 1"),
        ("{% set x = 1 %}select '{{ '{{ x }}' }}'", "select '{{ x }}'"),
        ("{% set x = 1 %}select '{% raw %}{{ x }}{% endraw %}'", "select '{{ x }}'"),
        ("select {{ quoted('Hello {{ first_name }}') }}", "select 'Hello {{ first_name }}'"),
        ("select {{ rendered('{{ var(\"n\", 1) }}') }}", "select 1"),
        ("{% set x = 1 %}select 1 -- {{ quoted('{{ x }}') }}", "select 1 -- '{{ x }}'"),
        ("select {{ tools.braced(1) }}", "select 'a {{ name }}'"),
        ("select '{{ '{{1,2},{3,4}}' ~ '' }}'", "select '{{1,2},{3,4}}'"),
    ],
)
def test_what_leaves_the_sql_as_intended_goes_on(shop, template, sql):
    assert " ".join(shop.render(template).split()) == sql


@pytest.mark.parametrize(
    "template",
    [
        "{% set zone = 'north' %}\nselect {{ quoted('{{ zone }}') }}",
        "{% for zone in ['a'] %}\nselect {{ quoted('in {{zone | upper}}') }}{% endfor %}",
        "{% set zone = 1 %}\n{% set text = \"'{{ zone }}'\" %}\nselect {{ text }}",
        "select 1,\n{{ quoted('{{ var(\\'zone\\', 1) }}') }}",
        "select 1,\n{{ quoted(\"{{ var('zone', 1) }}\") }}",
    ],
)
def test_nested_braces_stop(shop, template):
    with pytest.raises(PlaitError) as raised:
        shop.render(template)
    [found] = raised.value.diagnostics
    assert (found.code, found.place.line) == ("nested-braces", 2)
    assert "{{" in shop.render(template, allow="nested-braces")


def test_a_hook_or_an_operation_with_a_lost_filter_deletes_nothing(project):
    project.sql("create table kept as select 1 as n")
    project.write(
        {
            "macros/m.sql": """
                {% macro purge_sql() %}{% set old = 'where n < 0' %}delete from kept {{ olde }}{% endmacro %}
                {% macro purge() %}{% do run_query(purge_sql()) %}{% endmacro %}
            """,
            "models/one.sql": "{{ config(post_hook='{{ purge_sql() }}') }} select 1 as n",
        }
    )
    for command in ("run", "run-operation purge"):
        output = project.fail(command)
        assert "macros/m.sql:2" in output
        assert "Did you mean `old`?" in output
    assert project.sql("select n from kept") == [(1,)]


def test_an_ephemeral_parent_is_checked_too(project):
    project.write(
        {
            "models/part.sql": "{{ config(materialized='ephemeral') }}\nselect 1 as n {{ nope }}",
            "models/whole.sql": "select * from {{ ref('part') }}",
        }
    )
    assert "models/part.sql:2" in project.fail("run -s whole")


def test_a_closer_look_repeats_no_query_and_no_log_line(project):
    events = []
    template = """
        {% for n in range(3) if execute %}
          {% do log('turn ' ~ n ~ nope, true) %}{% do run_query('select 42') %}
        {% endfor %}
        select 1
    """
    Project(project.path, listener=events.append).render(template)
    assert [event.text for event in events if "turn" in getattr(event, "text", "")] == ["turn 0", "turn 1", "turn 2"]
    assert sum("select 42" in getattr(event, "sql", "") for event in events) == 3


@pytest.mark.parametrize(
    ("template", "code", "hint"),
    [
        ("select '{{ run_query('select 1').rows[0] if execute }}'", "printed-object", "rows[0][0]"),
        ("select {% for k, v in {'CA': 1} %}'{{ v }}'{% endfor %}", "unpacked-key", ".items()"),
        ("select {% for k, v in {'all': 1} %}{% endfor %}", "template-error", ".items()"),
        ("select {% for k, v in {'all': 1}.items %}{% endfor %}", "template-error", ".items()"),
        ("select {{ modules.datetime.now() }}", "undefined-name", "modules.datetime.datetime.now"),
        ("{% with a, b = 1 %}{% endwith %}", "template-error", ""),
    ],
)
def test_slips_with_collections(shop, template, code, hint):
    with pytest.raises(PlaitError) as raised:
        shop.render(template)
    [found] = raised.value.diagnostics
    assert (found.code, str(found.place)) == (code, "<inline>:1")
    assert hint in found.hint


def test_a_view_over_a_printed_list_is_not_built(project):
    meant = "select [1] in ([1]), 1 in {{ [1] }} {% for a, b in {(1, 2): 3} %}, {{ b }}{% endfor %} -- in ({{ [1] }})"
    project.write({"models/slip.sql": "select 1 as n\nwhere 'a' || '' IN ({{ ['a'] }})", "models/meant.sql": meant})
    [result] = Project(project.path).run().failures
    [found] = result.diagnostics
    assert (found.code, str(found.place)) == ("printed-object", "models/slip.sql:2")
    assert "sql_list" in found.hint
    assert project.sql("from meant") == [(True, True, 2)]

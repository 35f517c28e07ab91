"""Templates that cannot do what they say are named, and their innocent look-alikes are not."""

import pytest

from plait import Project
from plait.diagnostics import Diagnostic

INCREMENTAL = "{{ config(materialized='incremental') }}"
FAULTS = [
    ("constant-condition", "{% if is_incremental %} where false {% endif %}"),
    ("constant-condition", "{% if not should_full_refresh %} where false {% endif %}"),
    ("constant-condition", "{% set only_paid = true %}{% if only_payed %} where false {% endif %}"),
    ("constant-condition", "{% if zones %} where false {% endif %}"),
    ("constant-condition", "{% if target.nmae == 'dev' %} where false {% endif %}"),
    ("constant-condition", "{% if env_var('UNSET_SWITCH', 'false') | as_bool %} where false {% endif %}"),
    ("undefined-in-sql", ", '{{ target.nmae }}'"),
    ("undefined-in-sql", ", '{{ this.nmae }}'"),
    ("undefined-in-sql", "{% set filters = {'paid': 'where false'} %}{{ filters.payed }}"),
    ("undefined-in-sql", ", '{{ var['zones'] }}'"),
    ("undefined-in-sql", ", '{{ config.materialized }}'"),
    ("undefined-in-sql", "{% for column in ['a'] %}, '{{ column.name }}'{% endfor %}"),
    ("printed-object", ", '{{ 'a'.upper }}'"),
    ("printed-object", ", '{{ [1] | map('string') }}'"),
    ("late-config", INCREMENTAL + "{% if execute %}{{ config(unique_key='n') }}{% endif %}"),
    ("late-config", "{{ config(materialized='incremental' if execute else 'view') }}"),
    ("misspelt-config", INCREMENTAL + "{{ config(uniquekey='n') }}"),
    ("set-in-loop", "{% set total = 0 %}{% for n in [1] %}{% set total = total + n %}{% endfor %}, {{ total }}"),
    ("set-in-loop", "{% set first = true %}{% for n in [1, 2] %}, {{ first }}{% set first = false %}{% endfor %}"),
    (
        "set-in-loop",
        "{% set k = 0 %}{% for a in [1] %}{% for b in [1] %}{% set k = 1 %}{% endfor %}{% endfor %},{{ k }}",
    ),
    ("missing-key", "{% for depot in ['NV'] %}, '{{ var('zones')[depot] }}'{% endfor %}"),
    ("missing-key", "{% set depot = 'NV' %}{% set zone = var('zones')[depot] %}, '{{ zone }}'"),
    ("missing-key", "{% set depot = 'NV' %}, '{{ var('zones')[depot] | upper }}'"),
    ("missing-key", "{% set rates = {'fee': 2} %}, 10 - {{ rates.tax }} - 1"),
    ("set-in-loop", "{% set e = '1' %}{% for n in [1] %}{% set e = 'abs(' ~ e ~ ')' %}{% endfor %}, {{ e }}"),
    ("set-in-loop", "{% set e = 'a' %}{% for n in 'b' %}{% set e = '%s%s' | format(e, n) %}{% endfor %}, '{{ e }}'"),
    ("missing-key", "{% for at in [3] %}, 2 * {{ [5][at] }} + 1{% endfor %}"),
    ("undefined-in-sql", "{% set filters = {'paid': 'where false'} %}{% set state = 'Paid' %}{{ filters[state] }}"),
    ("undefined-loop", "where true {% for zone in zone_list %} and '{{ zone }}' = '' {% endfor %}"),
    ("undefined-loop", "where true {% for code, zone in pairs %} and false {% endfor %}"),
    ("undefined-loop", "{% set l = [] %}{% for x in extras %}{% do l.append(1) %}{% endfor %}, {{ l | length }}"),
]
DOUBTS = [
    ("set-in-loop", "{% set total = 0 %}{% for n in [1] %}{% set total = total + n %}{% endfor %}{{ log(total) }}"),
    ("set-in-loop", "{% set first = true %}{% for n in [1] %}, {{ first }}{% set first = false %}{% endfor %}"),
    ("missing-key", "{% set clauses = {'ci': 'limit 9'} %}{{ clauses[target.name] }}"),
    ("missing-key", "-- {% for depot in ['NV'] %}'{{ var('zones')[depot] }}'{% endfor %}"),
    ("undefined-loop", "/* {% for zone in zone_list %}{{ zone }}{% endfor %} */"),
    ("undefined-loop", "{% for zone in zone_list %}, 1{% else %}, 2{% endfor %}"),
    ("misspelt-config", "{{ config(materialization='table') }}"),
    ("misspelt-config", "{{ config(materialized='table', uniquekey='n') }}"),
    ("late-config", "{{ config(materialized='table' if execute else 'view') }}"),
    ("late-config", "{% if execute %}{{ config(unique_key='n') }}{% endif %}"),
    ("unseen-hook", "{% if execute %}{{ config(post_hook='analyze') }}{% endif %}"),
]
INNOCENT = [
    "{% for column in [{'name': 'a'}] %}, '{{ column.description }}' as {{ column.name }}{% endfor %}",
    "{% if false %}{% include 'config.sql' %}{% for n in [] %}{% import 'loop' as l %}{% endfor %}{% endif %}",
    "{% if is_incremental() or context.get('is_incremental') is none %} where false {% endif %}",
    "{% set wanted = 1 %}{% if anything %}{% endif %}{% if wanted2 is defined and wanted2 %}{% endif %}",
    "{% set limit = 1 %}{% if false %}{% set limits = 2 %}{% endif %}{% if limits %}{% endif %}",
    "{% if target.dbname or target.warehouse == 'x' or env_var('UNSET_SWITCH', '') %}{% endif %}",
    "{% for column in [{'name': 'a', 'note': ''}, {'name': 'b'}] %}{{ column.note }}{{ column.alias }}{% endfor %}",
    "{% set items = [] %}{% for n in [1] %}{% set items = items.append(n) %}{% endfor %}, {{ items[0] }}",
    "{% set name = 'a' %}{% for n in [1] %}{% set name = 'b' %}, 1 as {{ name }}{% endfor %}, 1 as {{ name }}",
    ", '<function name>' -- {{ 'a'.upper }}\n",
    "{{ config(materialized='view') }}{{ config(materialized='incremental', unique_key=('n',)) }}",
    "{{ config(materialized='table', primary_key='n', disabled=false) }}",
]


def findings(project, template, **options):
    project.configure(vars={"zones": {"OR": "west"}})
    project.write({"models/one.sql": f"select 1 as n\n{template}"})
    events = []
    (result,) = Project(project.path, listener=events.append).run(**options)
    found = [*result.diagnostics, *(event for event in events if isinstance(event, Diagnostic))]
    return result.status, [(each.code, str(each.place)) for each in found]


@pytest.mark.parametrize(("code", "template"), FAULTS)
def test_a_fault_stops_until_it_is_allowed(project, code, template):
    assert findings(project, template) == ("error", [(code, "models/one.sql:2")])
    assert findings(project, template, allow=[code]) == ("success", [])


@pytest.mark.parametrize(("code", "template"), DOUBTS)
def test_a_doubt_is_a_warning(project, code, template):
    assert findings(project, template) == ("success", [(code, "models/one.sql:2")])


@pytest.mark.parametrize("template", INNOCENT)
def test_what_passes(project, template):
    assert findings(project, template) == ("success", [])


@pytest.mark.parametrize(
    ("template", "remedy"),
    [
        ("{{ set n = 1 }}", "stands between `{%` and `%}`"),
        ("{% set n += 1 %}", "`n = n + ...`"),
        ("{{ [n for n in range(2)] }}", "no comprehensions"),
        ("{{ f'{n}' }}", "no f-strings"),
        ("{{ config(materialized: 'table') }}", "with `=`"),
        ("{% return 1 %}", "{{ return(1) }}"),
        ("select {{ len([1]) }}", "value | length"),
        ("select ‘a’", "straight quotes"),
        ("select 1;\nselect 2", "one query"),
        ("```sql\nselect 1\n```", "code fence"),
        ("-- select 1", "enabled=false"),
        ("select 1 where 'a' in ({{ ['b', 'c'] | join(',') }})", "sql_list"),
        ("select 1 where 'a' in ('{{ ['b', 'c'] }}')", "sql_list"),
    ],
)
def test_habits_from_elsewhere_get_a_remedy(project, template, remedy):
    project.write({"models/one.sql": template})
    assert remedy in project.fail("run")


def test_a_predicate_names_the_relation_that_it_refers_to(project):
    project.write(
        {
            "models/open_ids.sql": "select 2 as id",
            "models/kept.sql": """
                {{ config(materialized='incremental', unique_key='id',
                          incremental_predicates=['id in (from ' ~ ref('open_ids') ~ ')']) }}
                select * from range(1, 3) as t (id) {% if is_incremental() %} where id = 2 {% endif %}
            """,
        }
    )
    project.run("run")
    project.run("run")
    assert project.sql("from kept order by id") == [(1,), (2,)]


def test_an_uncalled_is_incremental_is_harmless_once_the_table_is_there(project):
    project.sql("create table one as select 1 as n")
    template = INCREMENTAL + "{% if is_incremental %} where false {% endif %}"
    assert findings(project, template) == ("success", [("constant-condition", "models/one.sql:2")])
    assert findings(project, template, full_refresh=True)[0] == "error"


TABLE, ORDERS = "{{ config(materialized='table') }}", "{{ source('main', 'orders') }}"


@pytest.mark.parametrize(
    ("model", "stops"),
    [
        (TABLE + "from {{ ref('staged') }} limit 0", True),
        (INCREMENTAL + "from " + ORDERS, True),
        (TABLE + "select id, total, rate from {{ ref('staged') }}, {{ ref('rates') }}", True),
        (TABLE + "select 'north' as depot", True),
        (TABLE + "select 2 as id, 3 as total, 4 as tax", False),
        (TABLE + "from " + ORDERS + " union select 2, rate from {{ ref('rates') }}", False),
        (INCREMENTAL + "select max(id) + 1 as id, any_value(rate) as total from {{ ref('rates') }}, " + ORDERS, False),
    ],
)
def test_a_model_may_be_declared_as_a_source_but_not_land_on_anothers_table(project, model, stops):
    project.sql("create table orders as select 1 as id, 10 as total")
    project.write(
        {
            "models/sources.yml": "sources: [{name: main, tables: [{name: orders}]}]",
            "models/staged.sql": "from " + ORDERS,
            "models/rates.sql": "select 7 as rate",
            "models/orders.sql": model,
        }
    )
    results = Project(project.path).run()
    assert [each.code for result in results for each in result.diagnostics] == ["overwrites-source"] * stops
    assert (project.sql("from orders") == [(1, 10)]) == stops


@pytest.mark.parametrize(("statement", "succeeds"), [("delete from t where n = ", False), ("select ", True)])
def test_a_loop_of_statements_over_nothing(project, statement, succeeds):
    loop = f"{{% for n in numbers %}}{{% do run_query('{statement}' ~ n) %}}{{% endfor %}}"
    model = "{{ config(materialized='table', post_hook='{{ purge() }}') }} select 1 as n"
    project.write({"macros/m.sql": "{% macro purge() %}" + loop + "{% endmacro %}", "models/t.sql": model})
    assert "undefined-loop" in project.run("run", code=int(not succeeds))

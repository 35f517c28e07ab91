"""The built-in macros, beyond what the conformance suite covers."""

import random
from datetime import datetime, timedelta

import pytest

from plait.api.project import Project
from plait.diagnostics import PlaitError


def boundaries(moment, part):
    """How many boundaries of this size lie between the start of the calendar and this moment."""
    if part in ("year", "quarter", "month"):
        return (moment.year * 12 + moment.month - 1) // {"year": 12, "quarter": 3, "month": 1}[part]
    a_sunday = datetime(1900, 1, 7)
    return (moment - a_sunday) // timedelta(**{part + "s": 1})


def test_datediff_counts_boundaries(any_project):
    chance = random.Random(5)
    parts = ["year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"]
    starts = [datetime(2020, 1, 1) + timedelta(microseconds=chance.randrange(10**14)) for _ in range(60)]
    pairs = [(at, at + timedelta(microseconds=chance.uniform(-1, 1) * 10 ** chance.randint(3, 14))) for at in starts]
    columns = ", ".join(f"{{{{ datediff('a', 'b', '{part}') }}}}" for part in parts)
    values = ", ".join(f"({number}, timestamp '{a}', timestamp '{b}')" for number, (a, b) in enumerate(pairs))
    rows = Project(any_project.path).query(f"select {columns} from (values {values}) as t(n, a, b) order by n").rows
    assert rows == [tuple(boundaries(b, part) - boundaries(a, part) for part in parts) for a, b in pairs]


EXPRESSIONS = [
    ("""cast({{ dateadd('quarter', 1, "date '2024-01-31'") }} as date)""", "2024-04-30"),
    ("""{{ last_day("date '2024-02-10'", 'quarter') }}""", "2024-03-31"),
    ("""{{ split_part("'a--b--c'", "'--'", -1) }}""", "c"),
    ("""(select count(*) from ({{ dbt.generate_series(17) }}) as s)""", "17"),
    ("""(select count(*) from ({{ date_spine('day', "date '2024-02-01'", "date '2024-03-01'") }}) as s)""", "29"),
    ("""'{{ partition_range('20240228,20240301') | join(' ') }}'""", "20240228 20240229 20240301"),
]


def test_expressions(any_project):
    [row] = Project(any_project.path).query("select " + ", ".join(sql for sql, _ in EXPRESSIONS)).rows
    assert list(map(str, row)) == [text for _, text in EXPRESSIONS]


@pytest.mark.parametrize(
    ("arguments", "failures"),
    [
        ("""values: ["O'Brien", "a\\\\", '7']""", 0),
        ("""values: ["O''Brien", "a\\\\", '7']""", 0),
        ("""values: ["x') or ('1'='1"]""", 3),
        ("""values: ["'7'", null], quote: false""", 2),
    ],
)
def test_accepted_values_are_text(any_project, arguments, failures):
    test = f"{{accepted_values: {{arguments: {{{arguments}}}}}}}"
    any_project.write(
        {
            "models/m.sql": r"select * from (values ('O''Brien'), ('a\'), ('7'), (null)) as t(v)",
            "models/m.yml": f"models: [{{name: m, columns: [{{name: v, data_tests: [{test}]}}]}}]",
        }
    )
    assert Project(any_project.path).build().results[-1].failures == failures


def test_comments_and_the_catalog(any_project):
    text = 'It\'s $$ \\ 100% "odd"'
    properties = f"""
        models:
          - name: m
            description: &text |-
              {text}
            config: {{materialized: table, persist_docs: {{relation: true, columns: true}}}}
            columns: [{{name: ID, description: *text}}, {{name: absent, description: x}}]"""
    catalog = "{% macro catalog() %}{{ return(get_catalog(ref('m').information_schema(), ['main'])) }}{% endmacro %}"
    any_project.write({"models/m.sql": "select 1 as id", "models/m.yml": properties, "macros/c.sql": catalog})
    assert "absent" in any_project.run("run")
    [row] = Project(any_project.path).call("catalog").to_dicts()
    assert (row["table_name"], row["table_comment"], row["column_comment"]) == ("m", text, text)


def test_indexes_survive_a_rebuild(any_project):
    config = "{{ config(materialized='table', indexes=[{'columns': ['id'], 'unique': true}]) }}"
    any_project.write({"models/m.sql": config + " select 1 as id"})
    project = Project(any_project.path)
    assert project.run().success and project.run().success
    assert project.query("{{ get_show_indexes_sql(ref('m')) }}").to_dicts()[0]["unique"]
    any_project.write({"models/m.sql": config + " select 2 as id union all select 2"})
    assert not project.run().success
    assert any_project.sql("select * from m") == [(1,)]


def test_a_replacement_script_changes_a_relations_kind(any_project):
    any_project.sql("create table main.r as select 1 as n")
    macro = """
        {% macro swap() %}
          {% set old = adapter.get_relation(target.database, 'main', 'r') %}
          {% do run_query(get_replace_sql(old, old.incorporate(type='view'), 'select 2 as n')) %}
        {% endmacro %}"""
    any_project.write({"macros/swap.sql": macro})
    Project(any_project.path).call("swap")
    kinds = "select table_name, table_type from information_schema.tables where table_schema = 'main'"
    assert any_project.sql(kinds) == [("r", "VIEW")]


def test_a_method_given_text_says_what_it_needs(project):
    with pytest.raises(PlaitError, match="needs a relation, and was given the text 'orders'"):
        Project(project.path).render("{{ adapter.get_columns_in_relation('orders') }}")


def test_a_result_works_as_an_agate_table(project):
    events = []
    template = """
        {% set left, right = run_query('select 1 as k, 2 as a'), run_query('select 1 as k, 3 as b') %}
        {% if execute %}
          {% set both = left.join(right, 'k') %}
          {% do both.rename(['x', 'y', 'z']).print_csv() %}{% do both.group_by('k')[0].print_table() %}
          {{ both.rows[0].values() }} {{ left }}
        {% endif %}"""
    text = Project(project.path, listener=events.append).render(template)
    assert "(1, 2, 3)" in text and "| a      | Integer   |" in text
    as_csv, as_table = [event.text for event in events if getattr(event, "level", "") == "print"]
    assert as_csv == "x,y,z\n1,2,3" and "| k | a | b |" in as_table


def test_a_bare_name_is_looked_for_in_the_targets_schema(any_project):
    any_project.sql("create table main.bare as select 1 as n")
    template = "{{ adapter.get_columns_in_relation(api.Relation.create(identifier='bare'))[0].name if execute }}"
    assert Project(any_project.path).render(template) == "n"


def test_only_a_semicolon_that_ends_the_query_is_dropped(any_project):
    any_project.write(
        {
            "models/part.sql": "{{ config(materialized='ephemeral') }} select 1 as n; -- done;",
            "models/dollars.sql": "/* a /* b */ with */ select $$;$$ as t from {{ ref('part') }} where 'a;' = $$a;$$",
            "models/escaped.sql": r"select 1 as n where 'it''s; --' = e'it\'s; --'",
        }
    )
    assert Project(any_project.path).run().success
    assert any_project.sql("select * from dollars, escaped") == [(";", 1)]


def test_convert_type_takes_any_number(project):
    query = f"select 1, 2.0, 2.5, {'9' * 34}::decimal(38, 0), 'inf'::double, null::decimal(4, 1)"
    template = f'{{% set t = run_query("{query}") %}}'
    template += "{% for at in range(6) if execute %}{{ adapter.convert_type(t, at) }} {% endfor %}"
    assert Project(project.path).render(template).split() == ["integer"] * 2 + ["float8"] * 3 + ["integer"]

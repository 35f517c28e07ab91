"""A column whose spelling allows two types gets the one that the project's SQL needs."""

from datetime import date

import pytest

DATES = "9/19/2021|11/23/2021"
MONTHS = "04|11"
LISTS = "1,2|3,10"


def seed_of(cells):
    return "id,x\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells.split("|")))


def first(project, table="s"):
    return project.sql(f"select x from {table} order by id")[0][0]


def from_seed(sql, seed="s"):
    return sql.replace("SEED", f"{{{{ ref('{seed}') }}}}")


DAY = date(2021, 9, 19)
USES = [
    (DATES, "select * from SEED", DAY),
    (DATES, "select right(cast(x as varchar), 4) as y from SEED", "9/19/2021"),
    (DATES, "select left(cast(x as varchar), 7) as month from SEED", DAY),
    (DATES, "select strptime(x, '%m/%d/%Y') as d from SEED order by x", "9/19/2021"),
    (DATES, "select split_part(x::text, '/', 3) as y from SEED", "9/19/2021"),
    (DATES, "select split_part(x::text, '-', 1) as y from SEED", DAY),
    (DATES, "select id from SEED where x::text like '2021-%'", DAY),
    (DATES, "select id from SEED where x = '9/19/2021'", "9/19/2021"),
    (DATES, "select nullif(x, '') as x from SEED", "9/19/2021"),
    (DATES, "select 'on ' || x as label from SEED", "9/19/2021"),
    (DATES, "select 'on ' || x as label from SEED where x >= '2021-10-01'", DAY),
    (DATES, "select md5(x::text) as key, max(x) as last from SEED group by 1", DAY),
    (DATES, "select md5(x::text) as key, x::date as day from SEED", DAY),
    (DATES, "select x from SEED union all select upper('never')", "9/19/2021"),
    (DATES, "with t as (select id as x, x as y from SEED) select left(x::text, 1) as a, year(y) as b from t", DAY),
    (DATES, "select date_part('year', x) as y, 'on ' || x as label from SEED", DAY),
    (MONTHS, "select * from SEED where x is not null", "04"),
    (MONTHS, "select x + 1 as next from SEED", 4),
    (MONTHS, "select ['Jan', 'Feb', 'Mar', 'Apr'][x] as name from SEED", 4),
    (MONTHS, "select make_date(2024, x, 1) as d, lpad(x::text, 2, '0') as label from SEED", 4),
    (MONTHS, "select id from SEED where x in (4, 5)", 4),
    (MONTHS, "select id from SEED where x = '4'", 4),
    (MONTHS, "select id from SEED where x = '04'", "04"),
    (MONTHS, "select right('0' || x, 2) as label from SEED", 4),
    (MONTHS, "select {'month': x} as fields from SEED", "04"),
    (MONTHS, "with t as (from SEED), select * replace (x * 2 as x) from t", 4),
    (MONTHS, "select * from SEED pivot (sum(id) for x in ('04' as april)) where april > 0", "04"),
    (MONTHS, "select id from SEED join {{ source('raw', 'codes') }} on x = code", "04"),
    (MONTHS, "select id from SEED join {{ source('raw', 'codes') }} on x = n", 4),
    (MONTHS, "select '2020' || x as period from SEED", "04"),
    (MONTHS, "select x + 1 as next from SEED where coalesce(x::text, 'none') <> 'none'", 4),
    (MONTHS, "select x::text as x from SEED union all select 7::text", "04"),
    (MONTHS, "select * from (select x::text as x from SEED union all select 7::text)", "04"),
    (MONTHS, "select id from SEED join (select 4 as n) on md5(coalesce(x::text, '')) = md5(n::text)", 4),
    (MONTHS, "select id from SEED join (select upper('04') as n) on md5(x::text) = md5(n::text)", "04"),
    (MONTHS, "select id from SEED join (select 4 as n) on trim(x::text) = trim(n::text)", 4),
    (MONTHS, "select id from SEED join (select 4 as n) on 'M' || x = 'M' || n", 4),
    (MONTHS, "select id from SEED join (select 0 as k, 4 as n) on id || '-' || x = concat_ws('-', k, n)", 4),
    (MONTHS, "select id from SEED join (select 0 as k, upper('04') as n) on concat(id, x) = concat(k, n)", "04"),
    (MONTHS, "select id from SEED where (id, x) in (select (0, 4))", 4),
    (MONTHS, "select cast(concat('2024-', x, '-01') as date) as day from SEED where id || x <> '14'", "04"),
    (MONTHS, "select id from SEED join (select 4 as n) on sha256(x::text) = sha256(n::text)", 4),
    (MONTHS, "select id from SEED join (select 0 as k, 4 as n) on hash(id, x) = hash(k, n)", 4),
    (MONTHS, "select hash(id, x) as key from SEED", "04"),
    (MONTHS, "select id from SEED join (select 1 as y, upper('04') as m) on '1-' || x = y || '-' || m", "04"),
    (MONTHS, "select id from SEED join (select 4 as n) on 'M' || x = 'M' || if(n < 10, '0', '') || n", "04"),
    (MONTHS, "select id from SEED join (select 4 as n) on 'M' || x = 'M' || if(n < 10, '0' || n, n::text)", "04"),
    (MONTHS, "select id from SEED join (select upper('04') as m) on 'M' || x = 'M' || coalesce(m, 0::text)", "04"),
    (MONTHS, "select id from SEED where trim(x::text) in ('4', '04')", "04"),
    (MONTHS, "select x::text as x from SEED except select 4::text", 4),
    (MONTHS, "select id from SEED where x = any(array[4, 5])", 4),
    (MONTHS, "select coalesce(x, 0) as x from SEED", 4),
    (MONTHS, "select x::int + 1 as next, left(x, 1) as tens, max(x) over () as last from SEED", "04"),
    (MONTHS, "select id from SEED join (select 4 as x) using (x)", 4),
    (MONTHS, "select id from SEED where x in (select year(current_date))", 4),
    ("-05|01.5", "select sum(x) as total from SEED", -5),
    ("(2.5)|3", "select replace(x, '(', '-') as x from SEED", "(2.5)"),
    ("(2.5)|3", "select * from SEED", -2.5),
    ("(20)|3", "select sum(x) as total from SEED", -20),
    ("555 123 456", "select unicode(x) as first from SEED", "555 123 456"),
    ("n/a|9|10", "select max(try_cast(x as int)) as top from SEED", "n/a"),
    ("?|9|10", "select id from (from SEED where id > 0) join (select 9 as n) on x = n", "?"),
    ("n/a|9|10", "select max(x) as top from SEED where x like '1%'", "n/a"),
    (LISTS, "select string_split(x, ',') as members from SEED", "1,2"),
    ("101,205|7", "select string_split(x, ',') as members from SEED", "101,205"),
    ("101,205|7", "select 'n' || x as label, replace(x::text, ',', '') as n from SEED", 101205),
    ("19-Sep-21", "select strptime(x, '%d-%b-%y') as d from SEED", "19-Sep-21"),
    (LISTS, "select sum(x) as total from SEED", 1.2),
    ("05/01/2024", "select strptime(x, '%d/%m/%Y') as d from SEED", "05/01/2024"),
]


def test_each_use_decides_its_column(project):
    sources = "sources: [{name: raw, meta: {external_location: codes.csv}, tables: [{name: codes}]}]"
    project.write({"codes.csv": "code,n\n04,4\n", "models/sources.yml": sources})
    for number, (cells, sql, _) in enumerate(USES):
        project.write({f"seeds/s{number}.csv": seed_of(cells), f"models/m{number}.sql": from_seed(sql, f"s{number}")})
    assert "seed-ambiguous" not in project.run("build")
    stored = project.sql("select " + ", ".join(f"(select x from s{n} where id = 0)" for n in range(len(USES))))[0]
    assert [(sql, value) for (_, sql, _), value in zip(USES, stored, strict=True)] == [each[1:] for each in USES]


@pytest.mark.parametrize("call", ["date_parse(x, '%c/%e/%Y')", "clean_date(x)"])
def test_a_function_of_another_engine_or_of_the_project_gets_dbts_type(project, call):
    project.write({"seeds/s.csv": seed_of(DATES), "models/m.sql": from_seed(f"select {call} as d from SEED")})
    project.run("seed")
    assert first(project) == "9/19/2021"


def test_a_column_is_followed_through_models_whatever_is_selected(any_project):
    any_project.write(
        {
            "seeds/s.csv": "id,x,seen,zip,stamp\n1,04,06/19/2021,01730,2024-01-05T10:00:00.123456789\n",
            "models/sources.yml": "sources: [{name: raw, schema: main, tables: [{name: s}]}]",
            "models/a.sql": "{{ config(materialized='ephemeral') }} select * from {{ source('raw', 's') }}",
            "models/b.sql": "select x as mon, cast(seen as text) as day, zip, stamp from {{ ref('a') }}",
            "models/c.sql": "select mon * 2, right(day, 4), zip, date_part('hour', stamp) from {{ ref('b') }}",
        }
    )
    any_project.run("seed -s s")
    any_project.run("run")
    assert any_project.sql("select * from c") == [(8, "2021", "01730", 10)]


@pytest.mark.parametrize(
    ("left", "right", "stored"),
    [(MONTHS, MONTHS, "04"), (MONTHS, "004|011", 4), ("06/19/2021|06/05/2021", "06/05/2021", "06/19/2021")],
)
def test_joined_seeds_still_match(project, left, right, stored):
    model = "select count(*) as n from {{ ref('s') }} join {{ ref('t') }} using (x)"
    project.write({"seeds/s.csv": seed_of(left), "seeds/t.csv": seed_of(right), "models/m.sql": model})
    project.run("build")
    assert (first(project), project.sql("from m")) == (stored, [(len(right.split("|")),)])


@pytest.mark.parametrize("other", [4, "04"])
def test_keys_of_several_columns_that_other_models_make_still_match(any_project, other):
    key = "md5(cast(coalesce(cast(id as text), 'none') || '-' || coalesce(cast(x as text), 'none') as text))"
    any_project.write(
        {
            "seeds/s.csv": seed_of(MONTHS),
            "models/other.sql": f"select 0 as id, {other if other == 4 else 'lower(' + repr(other) + ')'} as x",
            "models/targets.sql": from_seed(f"select {key} as k from SEED"),
            "models/sales.sql": from_seed(f"select {key} as k from SEED", "other"),
            "models/met.sql": "select count(*) as n from {{ ref('targets') }} a join {{ ref('sales') }} b using (k)",
        }
    )
    any_project.run("build")
    assert (first(any_project), any_project.sql("select n from met")) == (other, [(1,)])


STACK = """
{% macro stack(tables) %}
  {% for table in tables %}
    select {% for each in adapter.get_columns_in_relation(tables[0]) %}
      cast({{ each.name }} as {{ each.data_type }}) as {{ each.name }} {{ ',' if not loop.last }}
    {% endfor %} from {{ table }} {{ 'union all' if not loop.last }}
  {% endfor %}
{% endmacro %}
"""


@pytest.mark.parametrize("union", ["stack", "plait.union_relations"])
@pytest.mark.parametrize(("other", "stored"), [(4, "4"), ("04", "04")])
def test_a_macro_that_casts_to_a_columns_own_type_keeps_a_union_matching(project, union, other, stored):
    project.write(
        {
            "macros/stack.sql": STACK,
            "seeds/s.csv": seed_of("04"),
            "models/other.sql": f"select 1 as id, {other!r} as x",
            "models/both_ways.sql": f"{{{{ {union}([ref('s'), ref('other')]) }}}}",
        }
    )
    project.run("build")
    assert project.sql("select distinct x::text from both_ways") == [(stored,)]


@pytest.mark.parametrize(
    ("others", "stored"), [(["94105"], "01730"), (["94105|1730"], 1730), (["1730", "SW1A"], "01730")]
)
def test_a_union_takes_a_codes_zeros_only_where_the_others_lack_them(project, others, stored):
    seeds = {"s": "01730"} | {f"other_{number}": cells for number, cells in enumerate(others)}
    project.write({f"seeds/{name}.csv": seed_of(cells) for name, cells in seeds.items()})
    refs = ", ".join(f"ref('{name}')" for name in seeds)
    project.write({"macros/stack.sql": STACK, "models/stacked.sql": f"{{{{ stack([{refs}]) }}}}"})
    project.run("build")
    assert first(project) == stored


def test_a_template_that_branches_on_a_columns_type_sees_the_real_one(project):
    filled = """select {% for each in adapter.get_columns_in_relation(ref('s')) %}
        coalesce({{ each.name }}, {{ "''" if each.is_string() else 0 }}) as {{ each.name }},
        {% endfor %} from {{ ref('s') }}"""
    project.write({"seeds/s.csv": seed_of("01730"), "models/filled.sql": filled})
    project.run("build")
    assert project.sql("select x from filled") == [("01730",)]


INCREMENTAL = "{{ config(materialized='incremental', unique_key='k') }} "
KEYED = INCREMENTAL + "select md5(id || '-' || x) as k from SEED"
NEXT = {"models/next.sql": from_seed("{{ config(materialized='table') }} select x + 1 as x from SEED")}


@pytest.mark.parametrize("keyed", [KEYED, INCREMENTAL + "select replace(id || ' ' || x, ' ', '_') as k from SEED"])
def test_a_code_does_not_become_a_number_under_an_incremental_models_old_rows(project, keyed):
    project.write({"seeds/s.csv": seed_of("04"), "models/keyed.sql": from_seed(keyed)})
    project.run("build")
    project.write(NEXT)
    for command in ("build", "seed --full-refresh"):
        output = project.run(command, code=1)
        assert "seed-ambiguous-type" in output and "old rows of models/keyed.sql" in output
    assert first(project) == "04"
    project.run("build --full-refresh")
    project.run("build")
    assert (first(project), project.sql("select count(*) from keyed")) == (4, [(1,)])


def test_a_full_refresh_does_not_respell_a_snapshots_keys(project):
    config = "{{ config(unique_key='x', strategy='check', check_cols='all') }}"
    snapshot = from_seed(f"{{% snapshot kept %}} {config} select * from SEED {{% endsnapshot %}}")
    project.write({"seeds/s.csv": seed_of("04"), "snapshots/kept.sql": snapshot})
    project.run("build")
    project.write(NEXT)
    assert "old rows of snapshots/kept.sql" in project.run("build --full-refresh", code=1)


def test_an_incremental_model_with_no_table_yet_holds_no_type(project):
    project.write({"seeds/s.csv": seed_of("04")})
    project.run("build")
    project.write(NEXT | {"models/keyed.sql": from_seed(KEYED)})
    project.run("build")
    assert first(project) == 4


@pytest.mark.parametrize(("before", "stored"), [("04", 4), ("12", "04")])
def test_numbers_stay_if_text_would_respell_an_incremental_models_old_rows(any_project, before, stored):
    any_project.write(NEXT | {"seeds/s.csv": seed_of(before), "models/keyed.sql": from_seed(KEYED)})
    any_project.run("build")
    (any_project.path / "models/next.sql").unlink()
    any_project.write({"seeds/s.csv": seed_of("04")})
    assert ("old rows of models/keyed.sql" in any_project.run("build")) == (stored == 4)
    assert first(any_project) == stored


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize(
    "meeting",
    [
        "select a.id from SEED a join {{ ref('t') }} b on md5(a.x::text) = md5(b.x::text)",
        "select x::text as x from SEED union select x::text from {{ ref('t') }}",
    ],
)
def test_seeds_that_meet_stay_numbers_together(any_project, meeting, is_new):
    other = {"seeds/t.csv": seed_of("04"), "models/met.sql": "{{ config(materialized='table') }}" + from_seed(meeting)}
    any_project.configure(seeds={"+column_types": {"x": "integer"}})  # As dbt loads them.
    any_project.write({"seeds/s.csv": seed_of("04"), "models/keyed.sql": from_seed(KEYED)} | ({} if is_new else other))
    any_project.run("build")
    any_project.configure(seeds={})
    any_project.write(other)
    any_project.run("build")
    assert (first(any_project, "t"), any_project.sql("select count(*) from met")) == (4, [(1,)])


def test_a_padded_code_late_in_a_long_seed_is_noticed(project):
    codes = "|".join(map(str, range(10_000, 13_000))) + "|01730"
    project.write(NEXT | {"seeds/s.csv": seed_of(codes), "models/keyed.sql": from_seed(KEYED)})
    project.run("build")
    (project.path / "models/next.sql").unlink()
    project.run("build")
    assert project.sql("select count(*) from keyed") == [(3001,)]


def test_codes_keep_their_zeros_when_stacked_with_another_column(project):
    pairs = "select x::text as value from SEED union all select id::text from SEED"
    project.write({"seeds/s.csv": seed_of("01730"), "models/pairs.sql": from_seed(pairs)})
    project.run("build")
    assert first(project) == "01730"


def test_tests_contracts_and_other_tables_count(postgres_project):
    properties = """
        sources: [{name: raw, schema: main, tables: [{name: depots}]}]
        seeds:
          - name: listed
            columns: [{name: x, data_tests: [{accepted_values: {arguments: {values: [4, 11]}}}]}]
          - name: child
            columns: [{name: x, data_tests: [{relationships: {arguments: {to: ref('parent'), field: x}}}]}]
        models:
          - name: contracted
            config: {contract: {enforced: true}}
            columns: [{name: x, data_type: text}]
    """
    postgres_project.sql("create table depots as select 4 as n, '04'::text as code")
    join = "select id from SEED join {{ source('raw', 'depots') }} on x = "
    postgres_project.write(
        {f"seeds/{name}.csv": seed_of(MONTHS) for name in ("listed", "child", "parent", "numbered", "coded")}
        | {
            "seeds/s.csv": seed_of(DATES),
            "seeds/keyed.csv": seed_of(DATES),
            "models/keys.sql": from_seed("select md5(x::text) as key, x::date as day from SEED", "keyed"),
            "models/properties.yml": properties,
            "models/contracted.sql": from_seed("select x from SEED"),
            "models/sums.sql": from_seed("select sum(x) from SEED", "parent"),
            "models/by_number.sql": from_seed(join + "n", "numbered"),
            "models/by_code.sql": from_seed(join + "code", "coded"),
        }
    )
    postgres_project.run("build")
    tables = ("listed", "child", "parent", "numbered", "coded", "s", "keyed")
    assert [first(postgres_project, name) for name in tables] == [4, 4, 4, 4, "04", "9/19/2021", "9/19/2021"]


@pytest.mark.parametrize(
    ("cells", "models", "says"),
    [
        (
            DATES,
            {"a.sql": "select right(x::text, 4) as y from SEED", "b.sql": "select max(x) as last from SEED"},
            ["models/a.sql reads it as text, and models/b.sql as a date", "{x: text}", "{x: date}"],
        ),
        (MONTHS, {"a.sql": "select x + 1 as n from SEED where x::text = '04'"}, ["{x: text}", "{x: integer}"]),
        (LISTS, {}, ["No SQL of the project shows which", "{x: text}", "{x: float8}"]),
        (
            MONTHS,
            {"a.py": "def model(dbt, session):\n  return dbt.ref('s').df()['x']"},
            ["models/a.py", "{x: integer}"],
        ),
        ("05/01/2024", {"a.sql": "select year(x) as y from SEED"}, ["models/a.sql needs dates", "plait_date_order"]),
        ("n/a|9|10", {"a.sql": "select max(x) as top from SEED"}, ["models/a.sql needs numbers", "plait_null_values"]),
    ],
)
def test_what_cannot_be_told_is_a_stop(project, cells, models, says):
    project.write({"seeds/s.csv": seed_of(cells)} | {f"models/{name}": from_seed(sql) for name, sql in models.items()})
    output = project.fail("seed")
    assert [text for text in ("seeds/s.csv:2", *says) if text not in output] == []
    assert project.sql("show tables") == []
    project.configure(seeds={"+column_types": {"x": "text"}})
    project.run("seed")
    assert first(project) == cells.split("|")[0]


def test_a_table_of_the_other_type_is_replaced_only_if_the_sql_needs_it(any_project):
    any_project.sql("create table s (id integer, x text, seen date)")
    any_project.sql("create table unread (id integer, x text, zip integer)")
    any_project.sql("create table keyed (id integer, x date)")
    any_project.write(
        {
            "seeds/s.csv": "id,x,seen\n1,04,06/19/2021\n",
            "seeds/unread.csv": "id,x,zip\n1,06/19/2021,01730\n",
            "seeds/keyed.csv": seed_of(DATES),
            "models/m.sql": from_seed("select x + 1 as n, right(seen, 4) as y from SEED"),
            "models/keys.sql": from_seed("select md5(cast(x as text)) as key from SEED", "keyed"),
        }
    )
    any_project.run("build")
    assert any_project.sql("select * from m") == [(5, "2021")]
    assert any_project.sql("select * from unread") == [(1, "06/19/2021", "01730")]
    assert first(any_project, "keyed") == DAY


def test_reuse_reloads_a_seed_when_its_readers_need_another_type(project):
    project.write({"seeds/s.csv": seed_of(DATES), "models/m.sql": from_seed("select year(x) as y from SEED")})
    project.run("build --reuse")
    project.run("build --reuse")
    assert project.statuses()["s"] == "reused"
    project.write({"models/m.sql": from_seed("select right(x::text, 4) as y from SEED")})
    project.run("build --reuse")
    assert project.sql("select distinct y from m") == [("2021",)]


def test_reuse_reloads_a_seed_when_its_readers_spell_a_name_otherwise(project):
    project.write({"seeds/s.csv": "id, Sales \n1,5\n"})
    for name, status in [("sales", "success"), ('" Sales "', "success"), ('" Sales " + 0', "reused")]:
        project.write({"models/m.sql": from_seed(f"select {name} as n from SEED")})
        project.run("build --reuse")
        assert project.statuses()["s"] == status and project.sql("from m") == [(5,)]


def test_a_total_row_that_the_sql_sets_apart_is_data(project):
    model = from_seed("select sum(n) as n from SEED where region <> 'Total'")
    project.write({"seeds/s.csv": "region,n\nnorth,1\nsouth,4\nTotal,5\n", "models/m.sql": model})
    project.run("build")
    assert project.sql("from m") == [(5,)]


def test_no_sql_is_read_for_other_seeds(project):
    project.write({"seeds/s.csv": seed_of("2021-06-19"), "seeds/unread.csv": seed_of("1")})
    project.write({"models/m.sql": from_seed("select year(x) as y from SEED")})
    assert "plait.analysis" not in project.run("seed", env={"PYTHONPROFILEIMPORTTIME": "1"})


@pytest.mark.parametrize("cells", ["19-Sep-21|02-Nov-21", "19.09.21|13.11.21", "09-19-21|01-23-22"])
def test_dates_with_short_years_are_not_ordered_as_text(project, cells):
    project.write({"seeds/s.csv": seed_of(cells), "models/m.sql": from_seed("select max(x) as last from SEED")})
    assert "error[seed-ambiguous-date]" in project.fail("build")


def test_a_model_that_needs_the_text_of_loaded_dates_waits_for_a_reload(project):
    project.write({"seeds/s.csv": seed_of(DATES), "models/a.sql": from_seed("select x as seen, id::text from SEED")})
    project.run("seed")
    project.write({"models/m.sql": "select distinct right(seen::text, 4) as year from {{ ref('a') }}"})
    assert "plait seed --select s" in project.fail("run")
    assert project.statuses() == {"a": "success", "m": "error"}
    project.run("seed")
    project.run("run")
    assert project.sql("from m") == [("2021",)]

"""YAML does not change or drop what was typed in silence."""

import pytest

from plait.files.yaml import YamlFile


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("01730", "01730"),
        ("[01, 07, 08, 10, 0]", ["01", "07", "08", 10, 0]),
        ("12:30", "12:30"),
        ("[SE, NO]", ["SE", "NO"]),
        ("{ON: east, BC: west}", {"ON": "east", "BC": "west"}),
        ("[YES, NO]", [True, False]),
        ("{enabled: NO, schema: RAW}", {"enabled": False, "schema": "RAW"}),
        ("[&zip 007, *zip, 0.5, 0x10]", ["007", "007", 0.5, 16]),
    ],
)
def test_codes_stay_text(text, value):
    assert YamlFile(f"a: {text}\nb: 1", "vars.yml").data == {"a": value, "b": 1}


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("models: []\nseeds: []\nmodels: []", [3]),
        ("columns:\n- name: a\n  data_tests: [unique]\n  meta:\n    name: x\n  data_tests: [not_null]", [6]),
        ("columns:\n- name: a\n  tests: []\n- name: b\n  tests: []", []),
        ("description: |\n  note: one\n  note: two", []),
        ("a: &a {k: 1}\nb:\n  <<: *a\n  k: 2", []),
    ],
)
def test_repeated_keys(text, lines):
    assert [each.place.line for each in YamlFile(text, "schema.yml").repeated_keys()] == lines


def test_a_var_that_dbt_reads_rightly_is_still_a_number(project):
    values = {
        "var('start') * 2 - 1": "7",
        "var('start') == 4 and var('start') == '04' and 2 in var('months')": "True",
        "range(var('start'), 6) | join": "45",
        "var('names').get(var('months')[0]) ~ var('names').get(var('given'))": "JanuaryJanuary",
        "plait.sql_list(var('months')) | replace(\"'\", '|')": "(|01|, |02|)",
        "'2024-' ~ var('start')": "2024-04",
        "var('months') | join('/')": "01/02",
        "fromyaml(toyaml(var('months')))[0]": "01",
        "var('quoted') * 2": "0404",
        "'2024-' + var('start') + '-%s' % var('start')": "2024-04-04",
        "'{0:03d} {0:03} {0}'.format(var('start'))": "004 004 04",
        "var('start') | string + var('start') | string": "0404",
        "10 - var('start') + -var('start') * 1000000000": "-3999999994",
        "','.join((var('months') + ['09', '010']) | sort)": "01,010,02,09",
    }
    settings = "vars: {start: 04, quoted: '04', months: [01, 02], names: {01: January}}"
    project.write(
        {
            "dbt_project.yml": f"name: shop\nprofile: shop\n{settings}",
            "models/one.sql": "select " + ", ".join(f"'{{{{ {each} }}}}' as c{n}" for n, each in enumerate(values)),
            "models/one.yml": """models: [{name: one, config: {meta: {start: "{{ var('start') | as_number }}"}}}]""",
        }
    )
    project.run("run --vars '{given: 01}'")
    assert project.sql("from one") == [tuple(values.values())]
    assert project.artifact("manifest")["nodes"]["model.shop.one"]["config"]["meta"] == {"start": 4}


def test_the_parse_cache_tells_a_padded_var_from_text(project):
    project.write({"models/one.sql": "{{ config(alias='april' if var('month') == 4 else 'other') }} select 1"})
    for written, alias in [("'04'", "other"), ("04", "april"), ("'04'", "other")]:
        project.write({"dbt_project.yml": f"name: shop\nprofile: shop\nvars: {{month: {written}}}"})
        project.run("parse")
        assert project.artifact("manifest")["nodes"]["model.shop.one"]["alias"] == alias


def test_both_in_a_project(project):
    project.write(
        {
            "dbt_project.yml": "name: shop\nprofile: shop\nvars:\n  lost: 1\nvars:\n  zip: 01730\n",
            "models/one.sql": "select '{{ var('zip') }}', '{{ var('opens') }}'",
            "models/one.yml": "models: [{name: one}]\nmodels: []",
        }
    )
    output = project.run("run --vars 'opens: 12:30'")
    assert "dbt_project.yml:5" in output and "models/one.yml:2" in output
    assert project.sql("from one") == [("01730", "12:30")]

"""A Jinja string can hold half of a character, which a pattern may use but UTF-8 cannot store."""

import pytest

from plait import PlaitError, Project


@pytest.mark.parametrize(
    "template",
    [
        r"select '{{ '\ud83d' }}' as a",
        r"select '{{ '%c' | format(55357) }}' as a",
        r"{{ config(meta={'icon': '\ud83d'}) }} select 1 as a",
    ],
)
def test_one_that_would_be_stored_is_named(project, template):
    project.write({"models/one.sql": template})
    assert r"error[encoding]: A text holds \ud83d" in project.fail("run")
    for command in ("check", "compile"):
        said = project.fail(command)
        assert "error[encoding]" in said and "--> models/one.sql" in said


@pytest.mark.parametrize("call", [r"config(tags='\ud83d')", r"exceptions.raise_compiler_error('\ud83d') if execute"])
def test_python_gets_the_same_error(project, call):
    project.write({"models/one.sql": "{{ " + call + " }} select 1 as a"})
    with pytest.raises(PlaitError, match=r"error\[encoding\]"):
        Project(project.path).run()


def test_a_pattern_may_have_one(project):
    project.write({"models/one.sql": r"select {{ modules.re.sub('[\ud800-\udfff]', '', '1') }} as a"})
    project.run("run")
    assert project.sql("from one") == [(1,)]

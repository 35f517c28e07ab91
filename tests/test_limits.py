"""Input past a limit is refused with the file's name, and heavy input below it passes."""

import io
import sys
import tarfile

import pytest

from plait import PlaitError, Project
from plait.project.packages.archive import unpack
from plait.templating.guards import limits

NESTED_LOOPS = "{%% for a in range(99999) %%}{%% for b in range(99999) %%}%s{%% endfor %%}{%% endfor %%}"
ENDLESS = {
    "output": NESTED_LOOPS % "{{ b }}",
    "silent loop": NESTED_LOOPS % "",
    "doubled text": "{% set n = namespace(s='x') %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
    "doubled list": "{% set l = [1] %}{% for a in range(99) %}{% do l.extend(l) %}{% endfor %}",
    "iterator": "{{ modules.itertools.count() | sum }}",
    "recursion": "{% macro again(n) %}{{ again(n + 1) }}{% endmacro %}{{ again(0) }}",
}
STUCK_IN_ONE_CALL = {
    "pattern": "{{ modules.re.match('(a+)+$', 'a' * 60 ~ 'b') }}",
    "shared lists": "{% set n = namespace(l=[]) %}"
    "{% for a in range(60) %}{% set n.l = [n.l, n.l] %}{% endfor %}{{ n.l }}",
    "long expression": "{{ " + "1 + " * 30_000 + "1 }}",
    "deep tags": "{% if true %}" * 200 + "{% endif %}" * 200,
}


def tiers(first, each, count=12):
    lines = [f"a{n}: &a{n} " + each % ", ".join([f"*a{n - 1}"] * 9) for n in range(1, count)]
    return "\n".join([f"a0: &a0 {first}", *lines])


HUGE_YAML = {
    "aliases": tiers("[x]", "[%s]"),
    "merges": tiers("{k: 1}", "{<<: [%s]}"),
    "aliased text": tiers("x" * 100_000, "[%s]", count=6),
    "brackets": "a: " + "[" * 50_000 + "]" * 50_000,
    "few brackets": "a: " + "[" * 150 + "]" * 150,
    "dashes": "a:\n" + "- " * 50_000 + "1",
    "cycle": "a: &a {b: *a}",
}


@pytest.fixture
def small_limits(monkeypatch):
    for name, value in {"MAX_SECONDS": 0.3, "MAX_SIZE": 1_000_000, "MAX_PIECES": 100_000}.items():
        monkeypatch.setattr(limits, name, value)


def refusal(project):
    with pytest.raises(PlaitError) as raised:
        Project(project.path).parse()
    (found,) = raised.value.diagnostics
    return found.code, found.place.path


@pytest.mark.parametrize("name", [*ENDLESS, *STUCK_IN_ONE_CALL])
def test_a_template_is_stopped_while_parsing(project, small_limits, name):
    project.write({"models/spin.sql": (ENDLESS | STUCK_IN_ONE_CALL)[name]})
    assert refusal(project) == ("template-limit", "models/spin.sql")


def test_a_disabled_model_may_pass_a_limit(project, small_limits):
    large = ENDLESS["doubled text"]
    project.configure(models={"shop": {"off": {"+enabled": False}}})
    project.write({"models/a.sql": "{{ config(enabled=false) }}" + large, "models/off/b.sql": large})
    project.run("parse")
    assert sorted(project.artifact("manifest")["disabled"]) == ["model.shop.a", "model.shop.b"]
    project.write({"models/off/b.sql": large + "{{ config(enabled=true) }}"})
    assert refusal(project) == ("template-limit", "models/off/b.sql")


@pytest.mark.parametrize("name", ENDLESS)
def test_a_template_is_stopped_while_running(project, small_limits, name):
    project.write({"models/spin.sql": "{% if execute %}" + ENDLESS[name] + "{% endif %}"})
    (result,) = Project(project.path).run()
    assert [(each.code, each.place.path) for each in result.diagnostics] == [("template-limit", "models/spin.sql")]


@pytest.mark.parametrize("call", ["re.match(P, T)", "re.compile(P).sub('', T)", "re.finditer(P, string=T) | list"])
def test_a_stuck_pattern_fails_only_its_own_node(project, small_limits, call):
    template = "{%% set P, T = '(a+)+$', %s %%}select {{ modules.%s | string | length if execute else 0 }} as n"
    project.write({"models/spin.sql": template % ("'a' * 60 ~ 'b'", call), "models/fine.sql": template % ("'a'", call)})
    (result,) = Project(project.path).run().failures
    assert [(each.code, each.place.path) for each in result.diagnostics] == [("template-limit", "models/spin.sql")]
    assert project.sql("select count(*) from fine") == [(1,)]


def test_slow_work_passes_when_allowed_or_inside_a_package(project, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0.03)
    work = "{% for a in range(1000) %}{% for b in range(1000) %}{% endfor %}{% endfor %}"
    project.write(
        {
            "dbt_packages/kit/dbt_project.yml": "name: kit",
            "dbt_packages/kit/macros/work.sql": "{% macro work() %}" + work + "{% endmacro %}",
            "models/own.sql": "select 1 {% if execute %}" + work + "{% endif %}",
            "models/packaged.sql": "select 1 {{ kit.work() if execute }}",
        }
    )
    assert [result.node.name for result in Project(project.path).run().failures] == ["own"]
    assert Project(project.path).run(allow=["template-limit"]).success


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts memory by thread.")
@pytest.mark.parametrize("condition", ["true", "execute"])
def test_a_template_cannot_fill_the_memory(project, condition):
    hoard = NESTED_LOOPS % "{% do l.append('x' * 100000 ~ b) %}"
    project.write({"models/hoard.sql": f"{{% set l = [] %}}{{% if {condition} %}}{hoard}{{% endif %}}"})
    output = project.fail("compile")
    assert "512 MB" in output and "models/hoard.sql:1" in output


@pytest.mark.parametrize("name", HUGE_YAML)
def test_yaml_that_stands_for_too_much(project, name):
    project.write({"models/schema.yml": HUGE_YAML[name]})
    assert refusal(project) == ("yaml-too-large", "models/schema.yml")


def test_a_huge_source_file_is_not_read(project):
    project.write({"models/dump.sql": ""})
    with open(project.path / "models/dump.sql", "wb") as file:
        file.truncate(65 * 2**20)
    assert refusal(project) == ("file-too-large", "models/dump.sql")


def test_a_huge_archive_header_is_not_read(tmp_path):
    with tarfile.open(tmp_path / "kit.tar.gz", "w:gz", format=tarfile.PAX_FORMAT) as archive:
        member = tarfile.TarInfo("kit/a")
        member.pax_headers = {"comment": "x" * 2**21}
        archive.addfile(member, io.BytesIO())
    with pytest.raises(PlaitError, match="header is over 1 MB"):
        unpack(str(tmp_path / "kit.tar.gz"), str(tmp_path / "out"), "kit")


def test_heavy_input_passes(project):
    columns = "".join(f"  - {{<<: *column, name: c{n}}}\n" for n in range(2000))
    project.write(
        {
            "macros/down.sql": "{% macro down(n) %}{% if n %}{{ down(n - 1) }}{% endif %} + 1{% endmacro %}",
            "models/wide.sql": "select 0 {{ down(150) }} {% for a in range(500) %}{% for b in range(500) %} "
            "{% endfor %}{% endfor %} + {{ modules.itertools.product(range(300), range(300)) | list | length }} as n",
            "models/wide.yml": f"anchors: [&column {{tags: [a]}}]\nmodels:\n- name: wide\n  columns:\n{columns}",
        }
    )
    assert Project(project.path).run().success
    assert project.sql("from wide") == [(90_151,)]


@pytest.mark.parametrize(("length", "materialized"), [(3000, "view"), (1000, "ephemeral")])
def test_long_chains_compile(project, length, materialized):
    project.configure(models={"+materialized": materialized})
    project.write({f"models/m{n}.sql": f"select * from {{{{ ref('m{n - 1}') }}}}" for n in range(1, length)})
    project.write({"models/m0.sql": "select 1 as n"})
    project.run("compile --quiet")
    last = project.read(f"target/compiled/shop/models/m{length - 1}.sql")
    assert last.count(" as (") == (length - 1 if materialized == "ephemeral" else 0)

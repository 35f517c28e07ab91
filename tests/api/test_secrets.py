"""A secret shows nowhere, however the warehouse or Jinja quotes it back."""

import pytest
import yaml

SECRET = "Zq9 s'e\"c\\r@t/é%{x}\nKv7x"
FROM_ENVIRONMENT = "{{ env_var('DBT_ENV_SECRET_VALUE') }}"
COMMANDS = ("debug", "build --debug", "build --debug --log-format json", "docs generate")


def set_profile(project, **keys):
    project.write(
        {"profiles.yml": yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": project.output | keys}}})}
    )


def leaks(project, commands=COMMANDS, secret=SECRET):
    """The commands and the files that show a piece of it."""
    texts = {}
    for command in commands:
        with project.start(command, {"DBT_ENV_SECRET_VALUE": secret}) as process:
            texts[command] = process.communicate()[0]
        assert texts[command] and "error[internal]" not in texts[command]
    for path in [*project.path.glob("target/**/*"), *project.path.glob("logs/*")]:
        texts[str(path)] = path.read_text(errors="replace") if path.is_file() else ""
    return [place for place, text in texts.items() if "Zq9" in text or "Kv7x" in text]


@pytest.mark.parametrize(
    "keys",
    [
        {"settings": {"memory_limit": FROM_ENVIRONMENT}},
        {"attach": [{"path": f"absent/{FROM_ENVIRONMENT}", "alias": "a"}]},
    ],
    ids=["setting", "path"],
)
def test_duckdb_quotes_it_back(project, keys):
    project.write({"models/one.sql": "select 1 as n"})
    set_profile(project, **keys)
    assert leaks(project) == []


@pytest.mark.parametrize("key", ["password", "user", "sslmode"])
def test_postgres_quotes_it_back(postgres_project, key):
    postgres_project.write({"models/one.sql": "select 1 as n"})
    set_profile(postgres_project, **{key: FROM_ENVIRONMENT})
    assert leaks(postgres_project, COMMANDS[1::2]) == []


@pytest.mark.parametrize("password", ["{{ Zq9 }}", "{% Zq9 %}", "Zq9{{", "{{ 'Zq9' | as_number }}"])
def test_jinja_cannot_render_a_password(project, password):
    set_profile(project, password=password)
    assert "profiles.yml:" in project.fail("parse")
    assert leaks(project, ["parse"]) == []


def test_a_model_prints_it_from_the_target(project):
    project.write({"models/one.sql": "select '{{ target.config_options.custom_user_agent }}' as agent"})
    set_profile(project, config_options={"custom_user_agent": FROM_ENVIRONMENT})
    assert leaks(project, secret="Zq9-long-Kv7x") == []
    assert project.sql("from one") == [("Zq9-long-Kv7x",)]


def test_as_a_schema_it_stays_off_the_terminal_and_the_log(project):
    project.write({"models/one.sql": "select 1 as n"})
    set_profile(project, schema=FROM_ENVIRONMENT)
    env = {"DBT_ENV_SECRET_VALUE": "Zq9_schema"}
    refusal = project.fail("build", env=env)
    assert "secret-in-name" in refusal and not (project.path / "target/manifest.json").exists()
    output = refusal + project.run("build --debug --allow secret-in-name", env=env)
    assert "Zq9" not in output + project.read("logs/dbt.log")

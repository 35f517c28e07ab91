"""Which versions are chosen, and what the lock file says."""

import shutil

import pytest

from plait.diagnostics import PlaitError
from plait.project.packages.versions import satisfies


def on_hub(name, *version):
    return {"package": f"acme/{name}", "version": list(version)}


@pytest.mark.parametrize(
    ("version", "requirements", "expected"),
    [
        ("1.12.6", ">=1.9.0,<2.0.0", True),
        ("1.12.6", [">=1.0.0", "<1.9.0"], False),
        ("1.12.6", ">= 1.12.6, <= 1.12.6", True),
        ("1.12.6", ">1.12.6", False),
        ("1.12.6", None, True),
        ("1.12.6+build5", "1.12.6", True),
        ("2.0.0-b1", "<2.0.0", False),
        ("2.0.0b1", ">=2.0.0", False),
        ("2.0.0-rc.10", ">2.0.0-rc.9", True),
        ("2.0.0", ">=2.0.0rc1", True),
    ],
)
def test_requirements(version, requirements, expected):
    assert satisfies(version, requirements) is expected


def test_a_malformed_requirement_is_named():
    with pytest.raises(PlaitError, match=r"`>=1\.2` is not a version"):
        satisfies("1.12.6", ">=1.2")


def test_packages_of_packages_are_installed_and_usable(shop, hub):
    hub.publish("acme/dates", "0.9.0", "0.10.0", "1.0.0")
    hub.publish("acme/kit", "1.0.0", needs=[on_hub("dates", "<1.0.0")])
    shop.wants(on_hub("kit", ">=1.0.0"))
    shop.write({"models/one.sql": "select {{ kit.version() }} as kit, {{ dates.version() }} as dates"})
    assert "plait deps" in shop.fail("run")
    assert "1.0.0 is available" in shop.run("deps")
    shop.run("run")
    assert shop.sql("from one") == [("1.0.0", "0.10.0")]
    shutil.rmtree(shop.path / "dbt_packages/dates")
    assert "not installed in dbt_packages: dates" in shop.fail("run")


def test_the_lock_holds_until_an_upgrade_or_an_edit(shop, hub):
    hub.publish("acme/kit", "1.0.0")
    shop.wants(on_hub("kit", ">=1.0.0"))
    shop.run("deps --lock")
    assert not (shop.path / "dbt_packages").exists()
    hub.publish("acme/kit", "1.1.0", "1.2.0")
    shop.run("deps")
    assert shop.installed() == {"kit": "1.0.0"}
    shop.run("deps --upgrade")
    assert shop.installed() == {"kit": "1.2.0"}
    shop.wants(on_hub("kit", "<1.2.0"))
    shop.run("deps")
    assert shop.installed() == {"kit": "1.1.0"}
    shop.wants()
    shop.run("deps")
    assert (shop.installed(), shop.locked()) == ({}, [])


def test_the_lock_file_is_the_one_that_dbt_core_writes(shop, hub):
    hub.publish("acme/kit", "1.0.0")
    shop.vendor("vendor/tools", "tools")
    shop.wants({"package": "acme/kit", "version": "{{ var('kit', '1.0.0') }}"}, {"local": "vendor/tools"})
    shop.run("deps")
    assert shop.read("package-lock.yml") == (
        "packages:\n"
        "  - name: kit\n    package: acme/kit\n    version: 1.0.0\n"
        "  - local: vendor/tools\n    name: tools\n"
        "sha1_hash: 317fcdd36c12f5198f042bb38a2a0f9b2ee4164c\n"
    )


def test_packages_yml_reads_the_vars_of_vars_yml(shop):
    shop.vendor("vendor/tools", "tools")
    shop.write({"vars.yml": "vars: {where: vendor/tools}"})
    shop.wants({"local": "{{ var('where') }}"})
    shop.run("deps")
    assert list(shop.installed()) == ["tools"]


def test_a_lock_file_without_names_is_current(shop):
    shop.vendor("vendor/tools", "tools")
    old = "packages:\n- local: vendor/tools\nsha1_hash: c7e74437abe114751b0ee05103639ba3a45e61ee\n"
    shop.write({"dependencies.yml": "packages:\n  - local: vendor/tools\n", "package-lock.yml": old})
    shop.run("deps")
    assert (shop.installed(), shop.read("package-lock.yml")) == ({"tools": "local"}, old)


def test_an_older_release_is_taken_to_end_a_conflict(shop, hub):
    hub.publish("acme/dates", "1.0.0", "2.0.0")
    hub.publish("acme/old", "1.0.0")
    hub.publish("acme/kit", "1.0.0", needs=[on_hub("dates", "<2.0.0")])
    hub.publish("acme/kit", "2.0.0", needs=[on_hub("old", "1.0.0"), on_hub("dates", ">=2.0.0")])
    shop.wants(on_hub("kit", ">=1.0.0"), on_hub("dates", "1.0.0"))
    shop.run("deps")
    assert shop.installed() == {"kit": "1.0.0", "dates": "1.0.0"}


def test_a_conflict_says_who_wants_what(shop, hub):
    hub.publish("acme/dates", "1.0.0", "1.1.0", "2.0.0")
    hub.publish("acme/kit", "1.0.0", needs=[on_hub("dates", ">=2.0.0")])
    shop.wants(on_hub("dates", ">=1.0.0", "<2.0.0"), on_hub("kit", "1.0.0"))
    output = shop.fail("deps")
    assert "shop wants >=1.0.0, <2.0.0" in output
    assert "acme/kit 1.0.0 wants >=2.0.0" in output
    assert "packages.yml:2" in output
    assert not (shop.path / "package-lock.yml").exists()


def test_prereleases_and_releases_for_another_dbt_are_passed_over(shop, hub):
    hub.publish("acme/kit", "1.0.0", "1.1.0-b1")
    hub.publish("acme/kit", "2.0.0", dbt=[">=2.0.0"])
    shop.wants(on_hub("kit", ">=1.0.0"))
    shop.run("deps")
    assert shop.installed() == {"kit": "1.0.0"}
    shop.wants(on_hub("kit", ">=1.0.0") | {"install_prerelease": True})
    shop.run("deps")
    assert shop.installed() == {"kit": "1.1.0-b1"}
    shop.wants(on_hub("kit", "2.0.0"))
    assert "2.0.0 needs dbt" in shop.fail("deps")
    shop.run("deps --no-version-check")
    assert shop.installed() == {"kit": "2.0.0"}


def test_a_later_package_can_ask_for_a_prerelease_or_a_revision(shop, hub, repository):
    repository.commit("tools", "first", tag="v1")
    repository.commit("tools", "second")
    hub.publish("acme/dates", "1.0.0", "1.1.0-b1")
    hub.publish("acme/kit", "1.0.0", needs=[on_hub("dates", "1.1.0-b1"), {"git": repository.url, "revision": "v1"}])
    shop.wants({"git": repository.url}, on_hub("dates", ">=1.0.0"), on_hub("kit", "1.0.0"))
    shop.run("deps")
    assert shop.installed() == {"kit": "1.0.0", "dates": "1.1.0-b1", "tools": "first"}


def test_packages_that_need_each_other(shop, hub):
    hub.publish("acme/hen", "1.0.0", needs=[on_hub("egg", "1.0.0")])
    hub.publish("acme/egg", "1.0.0", needs=[on_hub("hen", "1.0.0")], redirectnamespace="farm")
    shop.wants(on_hub("hen", "1.0.0"))
    assert "error[package-redirect]" in shop.fail("deps --warn-error")
    assert shop.installed() == {}
    assert "farm" not in shop.run("deps --lock --warn-error-options 'silence: [PackageRedirectDeprecation]'")
    assert "is now called farm/egg" in shop.run("deps --upgrade")
    assert set(shop.installed()) == {"hen", "egg"}


@pytest.mark.parametrize(
    ("entries", "says"),
    [
        ([on_hub("kitt", "1.0.0")], "Did you mean `acme/kit`"),
        ([{"package": "acme/kit"}], "needs a `version`"),
        ([{"package": "acme/kit", "version": 1.0}], "`1.0` is not a version"),
        ([{"package": "kit", "version": "1.0.0"}], "owner and name"),
        ([{"package": "acme/kit", "verison": "1.0.0"}], "Did you mean `version`"),
        (["acme/kit"], "exactly one of"),
        ([{"local": "nowhere"}], "has no dbt_project.yml"),
        ([{"local": "."}], "same name as this project"),
        ([{"local": "vendor/kit"}, on_hub("kit", "1.0.0")], "are both the package kit"),
        ([{"private": "acme/kit", "provider": "forge"}], "not a provider"),
    ],
)
def test_a_mistake_in_the_list_is_located(shop, hub, entries, says):
    hub.publish("acme/kit", "1.0.0")
    shop.vendor("vendor/kit", "kit")
    shop.wants(*entries)
    output = shop.fail("deps")
    assert says in output
    assert "packages.yml:" in output


def test_packages_are_listed_in_one_file_only(shop):
    shop.write({"packages.yml": "packages: []", "dependencies.yml": "packages: []"})
    assert "both packages.yml and dependencies.yml" in shop.fail("deps")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, "packages:\n  - package: acme/kit\n    version: 1.1.0\n"),
        ("# ours\npackages: []", "# ours\npackages:\n  - package: acme/kit\n    version: 1.1.0\n"),
        (
            "packages:\r\n- package: acme/kit\r\n  version: 1.0.0\r\n# why\r\n- local: tools  # ours\r\n# end\r\n",
            "packages:\r\n# why\r\n- local: tools  # ours\r\n- package: acme/kit\r\n  version: 1.1.0\r\n# end\r\n",
        ),
        ("packages: [{local: tools}]", "packages:\n  - local: tools\n  - package: acme/kit\n    version: 1.1.0\n"),
    ],
)
def test_adding_a_package_keeps_the_rest_of_the_file(shop, hub, before, after):
    hub.publish("acme/kit", "1.0.0", "1.1.0")
    shop.vendor("tools", "tools")
    if before:
        shop.write({"packages.yml": before.encode()})
    shop.run("deps --add-package acme/kit@1.1.0")
    assert (shop.path / "packages.yml").read_bytes() == after.encode()
    assert shop.installed()["kit"] == "1.1.0"


def test_a_failed_addition_changes_nothing(shop, repository):
    repository.commit("tools", "first", tag="v1")
    shop.run(f"deps --add-package {repository.url}@v1 --source git")
    before = shop.read("packages.yml")
    assert "no package acme/none" in shop.fail("deps --add-package acme/none@1.0.0")
    assert "needs a version" in shop.fail("deps --add-package acme/none")
    assert (shop.read("packages.yml"), shop.installed()) == (before, {"tools": "first"})

"""`doctor` finds each fault, and its fix cures it."""

import shutil
import sys

import pytest

from agentpack_git.agents.table import AGENTS
from agentpack_git.api import setup

from calls import doctor


def troubles(project, name):
    return [one for one in doctor(cwd=project.root).checks if one.name == name and one.status != "ok"]


@pytest.fixture
def ready(project):
    setup.init(agents=["claude"], cwd=project.root)
    return project


def test_before_and_after_init(project):
    before = project.picture()
    assert "fix: run `git agentpack init`" in project.run("doctor", status=1).stdout
    assert project.picture() == before
    setup.init(agents=AGENTS, cwd=project.root)
    found = project.json("doctor", cwd="shop")
    statuses = {one["name"]: one["status"] for one in found["checks"]}
    assert found["ok"] and statuses["tokenizer"] == "warning"
    assert {statuses[name] for name in ("git", "hooks", "notes", "grammars", "settings", "trust", "agents")} == {"ok"}
    assert {one["message"].split(":")[0] for one in found["checks"] if one["name"] == "agents"} == set(AGENTS)


def test_outside_a_repository_the_machine_is_still_checked(home, vocabulary):
    statuses = {one.name: one.status for one in doctor(cwd=home).checks}
    assert (statuses["tokenizer"], statuses["grammars"], statuses["repository"]) == ("ok", "ok", "fault")


@pytest.mark.parametrize(
    ("name", "files", "said"),
    [
        ("hooks", {".git/agentpack-hooks/python": "/gone/python\n"}, "/gone/python"),
        ("agents", {".mcp.json": None}, ".mcp.json"),
        ("agents", {"CLAUDE.md": "Mine.\n"}, "CLAUDE.md"),
    ],
)
def test_init_cures_what_it_is_named_for(ready, name, files, said):
    ready.write(files)
    (fault,) = troubles(ready, name)
    assert fault.status == "fault" and said in fault.message
    ready.call(*fault.fix.split("`")[1].split())
    assert doctor(cwd=ready.root).ok


def test_several_faults_are_all_reported(ready):
    broken = {".mcp.json": ready.read(".mcp.json")[:-3], ".git/refs/notes/agentpack/packs": "junk\n"}
    ready.write({"agentpack.yml": "loop: {timeout: soon}\n", ".agentpack": "", **broken})
    faults = {one.name: one for one in doctor(cwd=ready.root).checks if one.status == "fault"}
    assert set(faults) == {"repository", "settings", "notes", "agents"}
    assert "agentpack.yml:1" in faults["settings"].message and all(one.fix for one in faults.values())


def test_a_missing_package_is_cured_by_installing_from_the_same_source(project, monkeypatch):
    monkeypatch.setattr("agentpack_git.install.doctor._LIBRARIES", ("no_such_package",))
    (fault,) = troubles(project, "install")
    assert "no_such_package" in fault.message and "`uv tool install --reinstall .`" in fault.fix


def test_warnings_do_not_fail(ready):
    ready.git("notes", "--ref=agentpack/lessons", "add", "-m", "not a record")
    ready.write({"agentpack.yml": "verify: [make test]\nverfy: 1\n", ".agentpack/logs/hooks.log": "worker: boom\n"})
    ready.write({".claude/settings.local.json": '{"disableAllHooks": true}'})
    shown = ready.run("doctor").stdout
    for said in ("make test", "git agentpack trust", "'verfy'", "worker: boom", "damaged lines", "disableAllHooks"):
        assert said in shown
    ready.run("trust")
    assert troubles(ready, "trust") == []


def test_a_server_that_is_not_on_the_path_is_a_fault(ready, tmp_path, monkeypatch):
    ready.git("config", "--unset", "alias.agentpack")
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [(one.status, "PATH" in one.fix) for one in troubles(ready, "agents")] == [("fault", True)]


@pytest.mark.skipif(not shutil.which("man"), reason="needs man")
def test_the_fix_for_a_man_page_that_is_out_of_reach(project, monkeypatch):
    project.write({"share/man/man1/git-agentpack.1": ".TH GIT-AGENTPACK 1\n"})
    monkeypatch.setattr(sys, "prefix", str(project.root))
    monkeypatch.setenv("MANPATH", str(project.root / "shop"))
    (warning,) = troubles(project, "manual")
    assert project.call("sh", "-c", f"{warning.fix.split('`')[1]}; man -w git-agentpack").stdout.endswith(".1\n")


@pytest.mark.skipif(not shutil.which("man"), reason="needs man")
def test_init_makes_help_work_after_an_install_by_uv(project, home, monkeypatch):
    project.write({"venv/share/man/man1/git-agentpack.1": ".TH GIT-AGENTPACK 1\nEverything\n"})
    (home / ".local/bin").mkdir(parents=True)
    for name in ("git", "git-agentpack"):
        (home / ".local/bin" / name).symlink_to(shutil.which(name))
    monkeypatch.setattr(sys, "prefix", str(project.root / "venv"))
    monkeypatch.setenv("PATH", f"{home / '.local/bin'}:/usr/bin:/bin")
    monkeypatch.delenv("MANPATH", raising=False)
    assert "git agentpack init" in troubles(project, "manual")[0].fix
    setup.init(cwd=project.root)
    assert "Everything" in project.run("--help", env={"MANPAGER": "cat"}).stdout

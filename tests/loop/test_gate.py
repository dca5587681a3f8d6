"""A push is judged by the pushed commit, whatever lies in the work tree and whatever a runner did to the settings."""

import json
import os
import subprocess

import pytest

from agentpack_git.api import upkeep
from agentpack_git.checks import evidence
from agentpack_git.git.repo import discover

FIXED = {"calc.py": "def total(x):\n    return round(x)\n"}
OFF = "echo 'finish: {pre_push: off}' >>"


def test_a_temporary_checkout_borrows_what_is_ignored_and_leaves_no_trace(project, push):
    check = "test -f .env && test -f node_modules/dep/index.js && test ! -e notes.txt && git diff --quiet HEAD"
    project.git(
        "config",
        "agentpack.verify",
        f"{check} && grep mine build/o/out && echo built > build/o/out && git log -1 --format=%s | grep ign",
    )
    project.commit("ignore", {".gitignore": ".env\nnode_modules/\nbuild/\n"})
    project.leave_work_in_progress()
    project.write({"node_modules/dep/index.js": "", "build/o/out": "mine"})
    before = project.everything(), project.git("worktree", "list")
    assert push() == []
    assert (project.everything(), project.git("worktree", "list")) == before
    assert os.listdir(os.environ["TMPDIR"]) == []


@pytest.mark.parametrize("way", ["absolute path", "workspace link", "editable install"])
def test_a_check_does_not_reach_back_into_the_work_tree(project, push, tmp_path, way):
    (tmp_path / "editable.pth").write_text(f"{project.root}/src\n")
    checks = {
        "absolute path": f"grep -q True {project.root}/src/shop/__init__.py",
        "workspace link": "grep -q True node_modules/@our/shop/__init__.py",
        "editable install": f"python -Bc 'import site; site.addsitedir(\"{tmp_path}\"); import shop; assert shop.OK'",
    }
    project.git("config", "agentpack.verify", checks[way])
    project.commit("shop", {".gitignore": "node_modules\n", "pyproject.toml": "", "src/shop/__init__.py": "OK = False"})
    (project.root / "node_modules/@our").mkdir(parents=True)
    (project.root / "node_modules/@our/shop").symlink_to("../../src/shop")
    project.write({"src/shop/__init__.py": "OK = True"})
    assert push() == ["verification_failed"]
    project.commit("fix")
    project.write({"src/shop/__init__.py": "OK = False"})
    assert push() == []


def test_a_push_is_refused_though_no_one_can_be_told(project, push):
    project.run("init")
    project.git("config", "agentpack.verify", "false")
    project.commit("broken", {"README.md": "more"})
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as unread:
        subprocess.run(["git", "push", "origin", "main"], cwd=project.root, stdout=unread, stderr=unread)
    assert project.git("rev-parse", "HEAD") not in project.git("ls-remote", "origin")


@pytest.mark.parametrize(
    ("settings", "runner"),
    [
        ("agentpack.yml", f"{OFF} agentpack.yml"),
        ("config/linked.yml", f"{OFF} config/linked.yml"),
        ("agentpack.yaml", "echo 'verify: [\"true\"]' > AGENTPACK.yml; git config agentpack.verify true"),
        ("", f"echo agentpack.yml >> .git/info/exclude; {OFF} agentpack.yml"),
        ("", "git config --unset agentpack.verify; git config agentpack.finish.prePush warn"),
    ],
)
def test_a_runners_work_is_held_to_the_settings_from_before_it_until_that_is_accepted(project, push, settings, runner):
    if settings:
        project.write({settings: f"verify: [{json.dumps(project.check)}]\n"})
        if "/" in settings:
            (project.root / "agentpack.yml").symlink_to(settings)
        project.commit("settings")
        upkeep.trust(cwd=project.root)
    else:
        project.git("config", "agentpack.verify", project.check)
    assert project.loop(f"{runner}; {project.attempt}", verify=["true"]).record.risk.level == "high"
    project.commit("work")
    assert {"verification_failed", "high_risk"} <= set(push())
    project.commit("fix", FIXED)
    assert set(project.blockers()) == {"high_risk"}
    assert project.finish(allow_high_risk=True).ok
    assert push() == []


def test_the_users_own_change_to_the_settings_is_respected(project, push):
    project.loop(project.attempt, max_iterations=1)
    project.commit("work")
    project.git("config", "agentpack.finish.prePush", "off")
    assert push() == []


@pytest.mark.parametrize("runner", ["true", "git config --unset-all agentpack.trusted", "rm agentpack.yml"])
def test_a_check_never_runs_after_its_trust_is_revoked(project, push, tmp_path, runner):
    ran = tmp_path / "ran"
    project.commit("settings", {"agentpack.yml": f"verify: ['touch {ran}; false']"})
    upkeep.trust(cwd=project.root)
    project.loop(f"rm {ran}; {runner}; {project.attempt}", verify=[], max_iterations=1)
    assert ran.exists() == ("trusted" not in runner)
    ran.unlink(missing_ok=True)
    upkeep.trust(revoke=True, cwd=project.root)
    assert "verification_missing" in project.blockers()
    project.commit("work")
    assert "verification_missing" in push()
    assert not ran.exists()


def test_evidence_does_not_grow_with_the_untracked_files(project):
    project.write({f"unignored/{'p' * 200}{number}.txt": "" for number in range(100)})
    assert project.finish(verify=["true"]).ok
    assert len(project.read(".git/agentpack/loop/evidence.jsonl")) < 1000


@pytest.mark.parametrize(
    ("more", "counts"), [({}, True), ({"edited": ["a"]}, False), ({"dirty_submodules": ["a"]}, False)]
)
def test_evidence_without_fingerprints_holds_for_its_tree(project, more, counts):
    result = {"command": "true", "status": 0, "tree": "a" * 40}
    stored = {"v": 1, "result": result, "key": evidence.key_of("true"), "time": 1.0, "predating": ["notes.txt"], **more}
    project.write({".git/agentpack/loop/evidence.jsonl": json.dumps(stored)})
    assert bool(evidence.lookup(discover(project.root), ["true"], "a" * 40)) == counts

"""A push is judged by the pushed commit, whatever lies in the work tree and whatever a runner did to the settings."""

import json
import os
import subprocess

import pytest

import calls

FIXED = {"calc.py": "def total(x):\n    return round(x)\n"}
OFF = "echo 'finish: {pre_push: off}' >>"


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
        calls.trust(cwd=project.root)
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
    calls.trust(cwd=project.root)
    project.loop(f"rm {ran}; {runner}; {project.attempt}", verify=[], max_iterations=1)
    assert ran.exists() == ("trusted" not in runner)
    ran.unlink(missing_ok=True)
    calls.trust(revoke=True, cwd=project.root)
    assert "verification_missing" in project.blockers()
    project.commit("work")
    assert "verification_missing" in push()
    assert not ran.exists()

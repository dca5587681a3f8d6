"""A git directory that is read-only, and the locks that a killed git leaves in one."""

import json
import os
import shutil
from contextlib import contextmanager

import pytest
from loop.conftest import Project
from robustness import faults

from agentpack_git.api import memory

import calls


@pytest.fixture
def project(repo):
    project = Project(repo.root)
    project.commit("Start", {"calc.py": "def total(x):\n    return int(x)\n"})
    project.commit("Describe\n\nLesson: totals are whole numbers", {"README.md": "A calculator.\n"})
    calls.learn("HEAD~1", cwd=project.root)
    return project


def noted(project):
    return project.git("notes", "--ref=agentpack/lessons", "show")


@contextmanager
def read_only(project):
    # Root ignores permissions unless it gives up the right to.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if unprivileged and not shutil.which("setpriv"):
        pytest.skip("needs setpriv when run as root")
    project.call("chmod", "-R", "a-w", ".git")
    try:
        yield lambda *words, **options: project.call(*unprivileged, "git", "agentpack", *words, **options)
    finally:
        project.call("chmod", "-R", "u+w", ".git")


def test_the_loop_and_sync_refuse_a_read_only_git_directory(project):
    with read_only(project) as run:
        for refused in (["work", project.task, "--run", "--runner", project.fix], ["loop-rollback"], ["sync", "."]):
            assert "read-only" in run(*refused, status=1).stderr
        run("work", project.task)
    assert "return int(x)" in project.document("context.md")


def test_feedback_counts_at_once_and_is_noted_later(project):
    with read_only(project) as run:
        run("learn", "feedback", "not-helpful", "--note", "they have cents")
        assert [lesson["status"] for lesson in json.loads(run("memory", "--json").stdout)["lessons"]] == ["retired"]
    assert "they have cents" not in noted(project)
    calls.learn(cwd=project.root, since="HEAD~1")
    assert "they have cents" in noted(project)


@pytest.mark.skipif(not faults.AVAILABLE, reason="needs Linux")
def test_a_kill_while_git_holds_a_lock_does_not_leave_it(project):
    # The hook's grandparent is the command, which leads its group.
    hook = '#!/bin/sh\n[ "$1" != prepared ] || kill -s KILL -- "-$(cut -d " " -f 4 /proc/$PPID/stat)"\nexit 0\n'
    project.write({".git/hooks/reference-transaction": hook})
    (project.root / ".git/hooks/reference-transaction").chmod(0o755)
    assert faults.run(project.root, ["learn", "feedback", "helpful", "--note", "it does"]).status == 137
    assert list(project.root.glob(".git/**/*.lock")) == []
    assert "it does" in noted(project)


@pytest.mark.skipif(not faults.AVAILABLE, reason="needs Linux")
def test_a_runner_that_holds_the_index_when_the_loop_is_killed_gives_it_back(project):
    project.git("config", "filter.fatal.clean", '[ -z "$LOOP" ] || { kill -s KILL "$LOOP"; sleep 60; }; cat')
    project.write({".git/info/attributes": "calc.py filter=fatal\n"})
    before, runner = project.everything(), f"{project.fix}; LOOP=$PPID git add calc.py"
    assert faults.run(project.root, ["work", project.task, "--run", "--runner", runner]).status == 137
    assert not (project.root / ".git/index.lock").exists()
    project.roll_back()
    assert project.everything() == before


@pytest.mark.skipif(not faults.AVAILABLE, reason="needs Linux")
def test_staging_before_a_kill_is_rolled_back_and_staging_after_it_stays(project):
    project.write({"theirs.txt": "x\n", "mine.txt": "y\n"})
    runner = f"{project.fix}; git add theirs.txt; kill -s KILL $PPID"
    assert faults.run(project.root, ["work", project.task, "--run", "--runner", runner]).status == 137
    stamp = (project.root / ".git/agentpack/loop/killed").stat().st_mtime_ns
    while (project.root / ".git/index").stat().st_ctime_ns <= stamp:  # The clock is coarse.
        project.git("update-index", "--add", "--force-write-index", "mine.txt")
    project.roll_back()
    assert project.git("status", "--porcelain") == "A  mine.txt\n?? theirs.txt"


def test_locks_that_a_power_cut_left_on_our_refs_are_cleared(project, tmp_path):
    project.git("init", "-q", "--bare", tmp_path / "remote.git")
    project.git("remote", "add", "origin", tmp_path / "remote.git")
    project.git("push", "-q", "--no-verify", "origin", "HEAD")
    calls.sync(yes=True, cwd=project.root)
    tree = project.git("rev-parse", "HEAD^{tree}")
    for ref in ("notes/agentpack/lessons", "agentpack-remotes/origin/lessons", f"agentpack/main/{tree}"):
        project.write({f".git/refs/{ref}.lock": ""})
        os.utime(project.root / f".git/refs/{ref}.lock", (0, 0))
    memory.lesson_feedback(True, note="it does", cwd=project.root)
    assert "it does" in noted(project)
    assert calls.sync(cwd=project.root).sent
    assert project.loop(project.fix).stop_reason == "ready_to_finish"

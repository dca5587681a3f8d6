"""A loop's work that is committed or pushed somewhere else: on a new branch, from another work tree, by the runner."""

import pytest

from calls import current_task

WRONG = "echo 'ROUNDING = \"half up\"' >> calc.py"


@pytest.fixture(autouse=True)
def hooks(project, push, monkeypatch):
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    project.run("init")


@pytest.fixture
def side(project, tmp_path):
    project.git("worktree", "add", "-qb", "side", tmp_path / "side")
    return type(project)(tmp_path / "side")


def loops(project):
    return [loop["id"] for loop in project.json("show")["loops"]]


def test_work_moved_to_a_new_branch_keeps_its_checks_and_its_note(project, push):
    result = project.loop(project.fix, acceptance=["the checks pass"])
    project.git("switch", "-qc", "topic")
    finished = project.finish()
    assert (finished.ok, len(finished.criteria)) == (True, 1)
    project.commit("fix")
    assert (loops(project), push("refs/heads/topic")) == ([result.record.id], [])
    # The branch that it began on lacks the fix, and is not held to it.
    project.git("switch", "-q", "main")
    project.commit("docs", {"README.md": "more"})
    assert push() == []


def test_a_failed_loop_is_not_shed_by_a_new_branch_and_a_small_edit(project, push):
    project.loop(WRONG, max_iterations=1)
    project.git("switch", "-qc", "topic")
    project.write({"calc.py": "# Totals.\n" + project.read("calc.py")})
    assert project.blockers() == ["verification_failed", "loop_stopped"]
    project.commit("fix")
    assert push("refs/heads/topic") == ["verification_failed", "loop_stopped"]


def test_other_work_on_the_same_file_is_not_the_loops(project, push):
    project.loop(WRONG, max_iterations=1)
    project.git("stash", "-q")
    project.git("switch", "-qc", "topic")
    project.commit("comment", {"calc.py": "# Totals.\n" + project.read("calc.py")})
    assert (loops(project), push("refs/heads/topic")) == ([], [])


def test_a_failed_loop_in_another_work_tree_stops_its_branch_and_its_merge(project, side, push):
    side.loop(WRONG, max_iterations=1)
    side.commit("fix")
    assert push("refs/heads/side") == ["verification_failed", "loop_stopped"]
    project.git("merge", "-q", "side")
    assert push() == ["verification_failed", "loop_stopped"]


def test_what_finish_settled_in_another_work_tree_counts_at_a_push(project, side, push):
    project.git("config", "agentpack.verify", project.check)
    side.call("sh", "-c", f"{project.fix}; git rm -q tests/test_calc.py; git commit -qam fix")
    assert push("refs/heads/side") == ["high_risk"]
    assert side.finish(allow_high_risk=True).ok
    assert push("refs/heads/side") == []


def test_the_runners_own_commit_gets_the_note_once_it_is_kept(project):
    project.run("pack", project.task)
    project.commit("before the loop", {"calc.py": "# Totals.\n"})
    result = project.loop(f"{project.fix}; git commit -qam mine")
    assert project.finish().ok
    assert (loops(project), project.json("show", "HEAD~")["loops"]) == ([result.record.id], [])


@pytest.fixture
def diverged(project):
    project.git("switch", "-qc", "theirs")
    project.commit("theirs", {"calc.py": "def total(x):\n    return float(x)\n"})
    project.git("switch", "-q", "main")
    project.commit("ours", {"calc.py": "def total(x):\n    return abs(x)\n"})
    return project


@pytest.mark.parametrize("resolve", ["printf 'round(x)\\n' > calc.py", "git show HEAD:calc.py > calc.py"])
@pytest.mark.parametrize("hooks_are", ["wait", "0"])
def test_the_merge_commit_gets_the_note_of_the_loop_that_resolved_it(diverged, monkeypatch, resolve, hooks_are):
    monkeypatch.setenv("AGENTPACK_HOOKS", hooks_are)
    diverged.git("merge", "theirs", status=1)
    result = diverged.loop(resolve, verify=["! grep -q '<<<' calc.py"])
    assert diverged.finish().ok
    diverged.commit("merge")
    if hooks_are == "0":
        diverged.run("learn")
    else:
        assert not current_task(cwd=diverged.root)
    assert loops(diverged) == [result.record.id]


@pytest.mark.parametrize("command", ["cherry-pick", "rebase", "merge --squash"])
def test_so_does_any_other_commit_whose_conflict_a_loop_resolved(diverged, command):
    diverged.git(*command.split(), "theirs", status=1)
    result = diverged.loop(diverged.fix)
    diverged.git("add", "calc.py")
    diverged.git(*(["commit"] if "squash" in command else [command, "--continue"]), env={"GIT_EDITOR": "true"})
    assert loops(diverged) == [result.record.id]


def test_a_merge_does_not_take_a_loop_whose_work_is_set_aside(diverged):
    result = diverged.loop(diverged.fix)
    diverged.git("stash", "-q")
    diverged.git("merge", "theirs", status=1)
    diverged.git("checkout", "--ours", "calc.py")
    diverged.commit("merge")
    assert loops(diverged) == []
    diverged.git("stash", "pop")
    diverged.commit("fix")
    assert loops(diverged) == [result.record.id]

"""A loop's work that is committed or pushed somewhere else: on a new branch, from another work tree, by the runner."""

import pytest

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
    hint = project.call("git", "push", "origin", "side", status=1).stderr
    assert f"`git agentpack finish` in {side.root}" in hint
    assert side.finish(allow_high_risk=True).ok
    assert push("refs/heads/side") == []


def test_the_runners_own_commit_gets_the_note_once_it_is_kept(project):
    project.run("pack", project.task)
    project.commit("before the loop", {"calc.py": "# Totals.\n"})
    result = project.loop(f"{project.fix}; git commit -qam mine")
    assert project.finish().ok
    assert (loops(project), project.json("show", "HEAD~")["loops"]) == ([result.record.id], [])

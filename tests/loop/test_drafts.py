"""What was learned from uncommitted work goes and returns with that work."""

import pytest

import calls


def lessons(project):
    return [(lesson["kind"], lesson["status"]) for lesson in project.json("memory")["lessons"]]


@pytest.fixture
def taught(project):
    """The second iteration fixes what the first did not."""
    project.loop(f'if [ "$AGENTPACK_ITERATION" = 1 ]; then {project.attempt}; else {project.fix}; fi')
    assert project.finish().lessons
    return project


def test_a_draft_goes_with_a_rollback_and_returns_with_its_undo(taught):
    taught.roll_back(dry_run=True)
    assert lessons(taught) == [("fix", "active")]
    taught.roll_back()
    assert lessons(taught) == taught.json("pack", taught.task)["lessons"] == []
    assert calls.learn(cwd=taught.root).lessons == ()
    taught.roll_back()
    taught.roll_back(undo=True)
    assert lessons(taught) == []
    taught.roll_back(undo=True)
    assert lessons(taught) == [("fix", "active")]
    taught.roll_back(1)
    assert lessons(taught) == []


def test_only_the_same_fix_teaches_it_again(taught):
    taught.roll_back(1)
    taught.write({"calc.py": "def total(x):\n    return abs(x)\n"})
    assert calls.learn(cwd=taught.root).lessons == ()
    taught.call("sh", "-c", taught.fix)
    assert len(calls.learn(cwd=taught.root).lessons) == 1


def test_a_fix_that_was_rolled_back_before_anyone_learned_teaches_nothing(project):
    project.loop(f'if [ "$AGENTPACK_ITERATION" = 1 ]; then {project.attempt}; else {project.fix}; fi')
    project.roll_back()
    assert calls.learn(cwd=project.root).lessons == ()


def test_the_draft_of_earlier_work_on_the_same_file_stays(taught):
    taught.loop(taught.attempt)
    taught.roll_back()
    assert lessons(taught) == [("fix", "active")]


def test_a_rollback_reaches_a_clone_that_has_the_draft(taught, push, tmp_path):
    assert taught.json("sync", "--yes")["sent"] == []
    taught.git("push", "-q", "../remote", "refs/notes/agentpack/lessons")  # As the first release published drafts.
    taught.git("clone", "-q", "-b", "main", "../remote", tmp_path / "other")
    other = type(taught)(tmp_path / "other")

    def shared():
        for clone in (taught, other):
            clone.run("sync", "--yes")
        return lessons(other)

    assert shared() == [("fix", "active")]
    taught.roll_back()
    assert "rolled back" in taught.run("sync", "--dry-run").stdout
    assert shared() == []

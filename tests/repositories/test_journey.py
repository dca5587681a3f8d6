"""The whole life of a task, from `init` to a push, in each kind of awkward repository."""

import shlex

import pytest
from repositories import shapes

from agentpack_git.api import packs, setup
from agentpack_git.text import quote_path

import calls
from sandbox import Sandbox

TASK = "fix the rounding of the invoice total"
AUTHOR = ("-c", "user.name=Test", "-c", "user.email=test@example.com")


@pytest.fixture(params=shapes.SHAPES, ids=lambda shape: shape.__name__)
def clone(request, make):
    return make(request.param)


def commit(clone, message, *paths, hooks="wait"):
    clone.git("--literal-pathspecs", "add", "--", *paths)
    clone.git(
        "--literal-pathspecs", *AUTHOR, "commit", "-q", "-m", message, "--", *paths, env={"AGENTPACK_HOOKS": hooks}
    )


def rewritten(clone, path, old, new):
    """A file's bytes after an edit that keeps its encoding and its line ends."""
    data = (clone.root / path).read_bytes()
    encoding = "utf-16-le" if b"\0" in data else "utf-8"
    return data.replace(old.encode(encoding), new.encode(encoding))


def test_a_task_from_init_to_push(clone, tmp_path):
    here, subject = {"cwd": clone.root}, clone.subject
    clone.leave_work_in_progress()
    untouched = clone.everything()

    setup.init(**here)
    assert clone.hooks_work()
    made = packs.pack(TASK, **here)
    assert made.record.files[0].path == subject
    assert "return int(sum(lines))" in made.text
    assert packs.pack("quantum", at="HEAD", **here).record.files[0].path == clone.unmentioned
    (block,) = packs.retrieve(f"{quote_path(subject)}::invoice_total", **here).blocks
    assert (block.text.strip(), block.stale) == (shapes.BUGGY.strip(), False)
    assert clone.everything() == untouched

    (tmp_path / "fixed").write_bytes(rewritten(clone, subject, "int(", "round("))
    fixed, quoted = shlex.quote(str(tmp_path / "fixed")), shlex.quote(subject)
    runner = f"cat {fixed} > {quoted}; echo new > {quoted}.txt; git --literal-pathspecs add {quoted}.txt; rm notes.txt"
    clone.git("config", "agentpack.verify", f"cmp {fixed} {quoted}")
    record = clone.loop(runner, task=TASK, verify=[]).record
    assert (record.stop_reason, set(record.paths)) == ("ready_to_finish", {subject, f"{subject}.txt", "notes.txt"})
    worked = clone.everything()
    clone.roll_back()
    assert clone.everything() == untouched
    clone.roll_back(undo=True)
    assert clone.everything() == worked

    clone.git("--literal-pathspecs", "reset", "-q", "--", "README.md", "new.txt", f"{subject}.txt")
    clone.git("checkout-index", "-f", "README.md")
    clone.write({f"{subject}.txt": None, "new.txt": None})
    clone.git("--literal-pathspecs", "add", subject)
    clone.settle()
    clone.write({clone.unmentioned: rewritten(clone, clone.unmentioned, "100", "10")})
    commit(clone, "Round the total\n\nLesson: totals are rounded once, at the end", subject, clone.unmentioned)
    noted = calls.show(**here)
    assert [outcome.missed for outcome in noted.packs] == [(clone.unmentioned,)]
    assert {lesson.kind for lesson in noted.lessons} == {"stated"}
    oldest = clone.git("rev-list", "--max-parents=0", "HEAD")
    assert {lesson.id for lesson in calls.learn(oldest, **here).lessons} >= {lesson.id for lesson in noted.lessons}
    later = packs.pack("the invoice total is rounded down", since="HEAD~1", **here)
    assert clone.unmentioned in [file.path for file in later.record.files]
    assert later.record.lessons
    assert clone.blockers() == []
    assert clone.fetches() == 0

    clone.write({"uncommitted.txt": ""})
    clone.git("config", "--add", "agentpack.verify", "git rev-parse --verify HEAD")
    assert "temporary checkout" in clone.call("git", "push", "-q", "origin", "HEAD:refs/heads/done").stderr
    clone.write({"uncommitted.txt": None})
    # The hook of git-lfs lists the remote's refs.
    assert clone.fetches() == 0 or (clone.root / ".git/lfs").exists()
    clone.write({subject: rewritten(clone, subject, "round(", "abs(")})
    commit(clone, "Break it", subject, hooks="0")
    refused = clone.call("git", "push", "-q", "origin", "HEAD:refs/heads/done", status=1)
    assert "running cmp" in refused.stderr
    assert "verification_failed" in refused.stderr
    assert calls.sync("origin", yes=True, **here).sent
    setup.gc(**here)

    assert clone.fetches() > 0  # By `sync`, so the count does work.
    assert clone.hook_failures() == []
    for checked in (clone, Sandbox(clone.remote)):
        done = checked.call(
            "git", "-c", "advice.sparseIndexExpanded=false", "fsck", "--strict", "--no-dangling", "--no-progress"
        )
        assert done.stdout + done.stderr == ""
    assert "rounded once" in Sandbox(clone.remote).git("notes", "--ref=agentpack/lessons", "show", "done")


@pytest.mark.parametrize(("flag", "reason"), [("--object-format=sha256", "SHA-256"), ("--bare", "bare repository")])
def test_two_kinds_are_refused_clearly_and_left_alone(tmp_path, flag, reason):
    refused = Sandbox.init(tmp_path / "repo", flag)
    before = sorted(refused.root.rglob("*"))
    for command in (["init"], ["pack", "x"], ["retrieve", "x"], ["learn"], ["work", "x"], ["loop-rollback"], ["sync"]):
        error, hint = refused.run(*command, status=1).stderr.splitlines()
        assert reason in error
        assert hint.startswith("hint: ")
    assert sorted(refused.root.rglob("*")) == before

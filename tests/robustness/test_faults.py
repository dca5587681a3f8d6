"""Each writing command, killed or out of space part-way: nothing stored is lost, and running it again finishes the job.

FAULT_MOMENTS=1000 tries every moment instead of a seeded few.
"""

import os
import random
import shutil

import pytest
from loop.conftest import Project
from robustness import faults

from agentpack_git.api import memory, packs, setup
from agentpack_git.chat import quota
from agentpack_git.config import Settings
from agentpack_git.git.repo import discover
from agentpack_git.memory import ledger

import calls

pytestmark = pytest.mark.skipif(not faults.AVAILABLE, reason="needs Linux")

MOMENTS = int(os.environ.get("FAULT_MOMENTS", 1))
RUNNER = f"{Project.fix}; rm -f notes.txt; ln -sfn calc.py link; mkdir -p d; echo x > d/x; git add calc.py planned.txt"
WORK = ["work", Project.task, "--run", "--runner", RUNNER, "--verify", Project.check]
ROLLBACK, UNDO = ["loop-rollback", "--iteration", "1"], ["loop-rollback", "--undo"]
OTHER_TASK = "describe the calculator"
# A command that was stopped after its last step has nothing left to do.
NOTHING_LEFT = ("already rolled back", "no rollback to undo", "no_diff_change")


def queue_a_commit(project):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AGENTPACK_HOOKS", "0")
        project.git("commit", "-q", "-m", "Describe\n\nLesson: queued lessons arrive", "README.md")
    job = f"v 1\nhook post-commit\nhead {project.git('rev-parse', 'HEAD')}\nref refs/heads/main\naction commit\n"
    project.write({".git/agentpack-queue/post-commit.job": job})


def drop_the_cache(project):
    for file in project.root.glob(".git/agentpack/cache-*"):
        file.unlink()


# The command, and what comes before it.
CASES = {
    "init": (["init", "--yes"], [["uninstall"]]),
    "uninstall": (["uninstall"], []),
    "pack": (["pack", OTHER_TASK], [drop_the_cache]),
    "task": (["task", "set", OTHER_TASK], []),
    "run": (["run", "--", "echo", "fine"], []),
    "quota": (["quota", "record", "--tokens", "5"], []),
    "trust": (["trust"], []),
    "hook": (["hook", "drain"], [queue_a_commit]),
    "learn": (["learn", "--since", "HEAD~1"], [queue_a_commit]),
    "feedback": (["learn", "feedback", "helpful"], []),
    "sync": (["sync", "--yes"], []),
    "work": (WORK, []),
    "rollback": (ROLLBACK, [WORK]),
    "undo": (UNDO, [WORK, ROLLBACK]),
    "finish": (["finish"], [WORK]),
    "gc": (["gc", "--days", "0"], [WORK, ["task", "set", OTHER_TASK]]),
}


@pytest.fixture(scope="module")
def made():
    return []


@pytest.fixture
def lived_in(made, tmp_path_factory, monkeypatch):
    """Makes copies of a folder with a remote, and a project that has hooks, notes, a task and work in progress."""
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    if not made:
        project = Project.init(tmp_path_factory.mktemp("lived-in") / "repo")
        project.write({".git/hooks/post-commit": "#!/bin/sh\necho theirs\n", "agentpack.yml": "verify: 'true'\n"})
        (project.root / ".git/hooks/post-commit").chmod(0o755)
        (project.root / "link").symlink_to("README.md")
        project.commit("Start", {"calc.py": "def total(x):\n    return int(x)\n", ".gitignore": ".env\n"})
        project.git("init", "-q", "--bare", "../remote.git")
        project.git("remote", "add", "origin", "../remote.git")
        # A server does not die with us.
        project.git("config", "remote.origin.receivepack", "setsid -w git receive-pack")
        setup.init(cwd=project.root)
        packs.pack(project.task, cwd=project.root)
        project.commit("Describe\n\nLesson: totals are whole numbers", {"README.md": "A calculator.\n"})
        project.git("push", "-q", "--no-verify", "origin", "HEAD")
        calls.sync(yes=True, cwd=project.root)
        project.git("update-ref", "-d", "refs/agentpack-remotes/origin/lessons")
        memory.lesson_feedback(True, cwd=project.root)
        quota.record(discover(project.root), None, 100)
        project.leave_work_in_progress()
        project.write({"planned.txt": "to be added\n"})
        project.git("add", "-N", "planned.txt")
        made.append(project)

    def copy(of=made[0]):
        return Project(shutil.copytree(of.root.parent, tmp_path_factory.mktemp("copy") / "all", symlinks=True) / "repo")

    return copy


def stored(project):
    repo = discover(project.root)
    lines = {line for topic in ledger.TOPICS for note in ledger.read(repo, topic).values() for line in note}
    return lines, quota.usage(repo, Settings(), None).daily.used


def outcome(project):
    """What a command is run for, as far as that is the same each time."""
    hooks = {path.name: path.read_bytes() for path in project.root.glob(".git/hooks/*") if path.name[0] != "."}
    lessons = sorted(lesson.text for lesson in memory.search_memory(cwd=project.root).lessons)
    settings = sorted(project.git("config", "--local", "--list").split("\n"))
    return project.everything(), hooks, settings, lessons, calls.current_task(cwd=project.root).text


def succeed(project, command):
    done = faults.run(project.root, command)
    assert done.status == 0 or any(words in done.output for words in NOTHING_LEFT), done.output
    return done


@pytest.mark.parametrize("case", CASES)
def test_a_fault_loses_nothing_and_the_next_run_works(lived_in, case):
    command, preparations = CASES[case]
    start = lived_in()
    untouched = start.everything()
    for step in preparations:
        step(start) if callable(step) else succeed(start, step)
    before, (lines, used) = start.everything(), stored(start)
    task = calls.current_task(cwd=lived_in(start).root).text
    undisturbed = lived_in(start)
    moments = range(1, succeed(undisturbed, command).moments + 1)
    expected = outcome(undisturbed)

    def check(fault, moment):
        project = lived_in(start)
        done = faults.run(project.root, command, fault, moment)
        assert done.status in ((0, 1) if fault is faults.fill_the_disk else (0, 137)), done.output
        now = stored(project)
        assert now[0] >= lines
        assert now[1] >= used
        assert calls.current_task(cwd=project.root).text in (task, OTHER_TASK)
        if case == "work" and project.everything() != before:
            succeed(project, ROLLBACK)
            assert project.everything() == before
        succeed(project, command)
        assert outcome(project) == expected
        if case in ("rollback", "undo"):
            succeed(project, UNDO if case == "rollback" else ROLLBACK)
            assert project.everything() == (before if case == "rollback" else untouched)
        assert project.call("git", "fsck", "--no-dangling", "--no-progress").stdout == ""
        shutil.rmtree(project.root.parent)

    if case == "hook":  # While it learns, with the job already taken.
        check(faults.fill_the_disk, len(moments) // 4)
    chance = random.Random(case)
    kills = chance.sample([faults.kill, faults.kill_soon], min(MOMENTS, 2))
    for fault in (*kills, faults.fill_the_disk):
        for moment in chance.sample(moments, min(MOMENTS, len(moments))):
            print(fault.__name__, "at", moment)
            check(fault, moment)

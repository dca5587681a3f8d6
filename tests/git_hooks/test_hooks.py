"""Through real hooks: what a commit records, how records follow rewrites, and that git is never held up."""

import json
import shutil
import sys
from dataclasses import replace

import pytest

from agentpack_git import tasks
from agentpack_git.api import memory, packs, setup
from agentpack_git.git.repo import discover
from agentpack_git.loop import run_records
from agentpack_git.store import queue
from agentpack_git.store.records.loop import LoopRecord
from agentpack_git.store.state import State

import calls

TASK = "fix the invoice total rounding"


def noted(shop, topic, key, revision="HEAD"):
    return [json.loads(line)[key] for line in shop.notes(topic, revision)]


def edit_todo(script):
    return {"GIT_SEQUENCE_EDITOR": f"sed -i.old -e '{script}'"}


def test_a_commit_refreshes_the_context(hooked):
    hooked.run("pack", TASK)
    assert hooked.commit("Work", hooked.touch("shop/invoice.py")) in hooked.read(".agentpack/context.md")


def test_detached_work_belongs_to_the_task_of_its_moment(hooked, monkeypatch):
    monkeypatch.delenv("AGENTPACK_HOOKS")
    first = packs.pack(TASK, cwd=hooked.root).record
    repo = discover(hooked.root)
    queue.folder(repo).mkdir()
    with queue.turn(queue.folder(repo), 0):  # No worker can start until Git's state has moved on.
        commits = [hooked.commit("Work", hooked.touch("core/zq.py")) for _ in range(2)]
        tasks.clear(State(repo.root), "main")
        later = hooked.commit("Other", hooked.touch("shop/login.py"))
    assert calls.show(later, cwd=hooked.root).packs == ()
    outcomes = [calls.show(commit, cwd=hooked.root).packs[0] for commit in commits]
    assert [(one.id, one.missed) for one in outcomes] == [(first.id, ("core/zq.py",)), (first.id, ())]
    assert queue.jobs(repo) == []


def test_an_amend_keeps_each_record_once_and_adds_its_own_edits(hooked):
    packs.pack(TASK, cwd=hooked.root)
    hooked.commit("Work\n\nLesson: Totals are in cents.", hooked.touch("shop/invoice.py"))
    hooked.write(hooked.touch("core/zq.py"))
    hooked.git("commit", "-qa", "--amend", "--no-edit")
    assert (noted(hooked, "packs", "held"), noted(hooked, "packs", "missed")) == (
        [["shop/invoice.py"]],
        [["core/zq.py"]],
    )
    assert noted(hooked, "lessons", "kind") == ["stated"]
    head, found = hooked.git("rev-parse", "HEAD"), memory.search_memory(cwd=hooked.root)
    assert found.tasks[0].commits == (head,) and {lesson.commit for lesson in found.lessons} == {head}


def test_records_follow_a_rebase_with_squash_fixup_and_exec(hooked):
    hooked.git("switch", "-qc", "topic")
    packs.pack(TASK, cwd=hooked.root)
    for name, path in zip("ABCD", ("shop/invoice.py", "core/zq.py", "shop/login.py", "README.md"), strict=True):
        hooked.commit(f"{name}\n\nLesson: Rule {name}.", hooked.touch(path))
    script = "2s/^pick/squash/; 3s/^pick/fixup/; 4s/$/\\\nexec git commit -q --amend -m Reworded/"
    hooked.git("rebase", "-i", "main", env=edit_todo(script))
    stated = [[text for text in noted(hooked, "lessons", "text", rev) if "Rule" in text] for rev in ("HEAD~1", "HEAD")]
    assert [sorted(some) for some in stated] == [["Rule A.", "Rule B.", "Rule C."], ["Rule D."]]
    assert noted(hooked, "packs", "missed", "HEAD~1") == [["core/zq.py", "shop/login.py"]]
    assert len(calls.outcomes(cwd=hooked.root)) == 2
    context = hooked.read(".agentpack/context.md")
    assert hooked.git("rev-parse", "HEAD") in context and "rebase in progress" not in context


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
def test_a_skipped_commit_leaves_its_records_on_no_other(hooked, backend):
    quiet = {"AGENTPACK_HOOKS": "0"}
    hooked.git("switch", "-qc", "topic")
    hooked.commit("Kept\n\nLesson: Rule A.", hooked.touch("README.md"))
    hooked.commit("Skipped\n\nLesson: Rule B.", {"core/zq.py": "ours = 1\n"})
    hooked.git("switch", "-q", "main", env=quiet)
    hooked.write({"core/zq.py": "theirs = 1\n"})
    hooked.git("commit", "-qam", "Upstream", env=quiet)
    hooked.git("rebase", backend, "main", "topic", status=1)
    hooked.git("rebase", "--skip")
    assert (noted(hooked, "lessons", "text"), hooked.notes("lessons", "main")) == (["Rule A."], [])


def test_a_long_rebase_starts_python_once(hooked, tmp_path):
    for _ in range(12):
        hooked.write(hooked.touch("README.md"))
        hooked.git("commit", "-qam", "Step", env={"AGENTPACK_HOOKS": "0"})
    hooked.script("../counting", f"#!/bin/sh\necho >>'{tmp_path}/starts'\nexec '{sys.executable}' \"$@\"\n")
    hooked.write({".git/agentpack-hooks/python": f"{tmp_path}/counting\n"})
    hooked.git("rebase", "--force-rebase", "HEAD~12")
    assert (tmp_path / "starts").read_text() == "\n"


def test_commits_from_elsewhere_are_not_the_tasks(hooked, monkeypatch):
    monkeypatch.setenv("AGENTPACK_HOOKS", "0")
    hooked.git("switch", "-qc", "topic")
    for path in ("README.md", "core/zq.py", "shop/login.py"):
        hooked.commit("Theirs", hooked.touch(path))
    hooked.git("switch", "-q", "main")
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    packs.pack(TASK, cwd=hooked.root)
    hooked.git("merge", "topic~2")
    assert hooked.git("rev-parse", "HEAD") in hooked.read(".agentpack/context.md")
    hooked.git("cherry-pick", "topic")
    hooked.git("merge", "--squash", "topic~1")
    hooked.git("commit", "-qm", "Take the rest")
    assert hooked.git("for-each-ref", "refs/notes") == ""


def test_the_context_follows_the_branch_at_its_budget(hooked):
    packs.pack(TASK, budget=2000, cwd=hooked.root)
    hooked.git("switch", "-qc", "login")
    packs.pack("check the login password", cwd=hooked.root)
    hooked.git("switch", "-q", "main")
    assert TASK in hooked.read(".agentpack/context.md") and hooked.read(".agentpack/task.md") == f"{TASK}\n"
    assert json.loads(hooked.read(".agentpack/pack-registry.json"))["pack"]["budget"] == 2000


def test_a_commit_takes_its_loop_and_ends_a_finished_task(hooked):
    packs.pack(TASK, cwd=hooked.root)
    state = State(hooked.root)
    task = tasks.current(discover(hooked.root))
    tasks.update(state, task, lambda task: replace(task, finished=True))
    loop = LoopRecord(id="l1", task_id=task.id, branch="main", stop_reason="ready_to_finish", iterations=2)
    run_records.offer(state, replace(loop, paths=("shop/invoice.py",)))
    hooked.commit("Work", hooked.touch("shop/invoice.py"))
    assert [loop["iterations"] for loop in calls.show(cwd=hooked.root).loops] == [2]
    assert tasks.current(discover(hooked.root)) is None and run_records.waiting(state) == []
    hooked.commit("Later", hooked.touch("shop/invoice.py"))
    assert hooked.notes("packs") == hooked.notes("loops") == []


def test_a_fix_that_is_proven_after_its_commit_is_noted_on_it(hooked):
    check = ("run", "--", sys.executable, "-B", "-c", "from core.zq import fine")
    hooked.run(*check, status=1)
    fix = hooked.commit("Fix", {"core/zq.py": "fine = True\n"})
    hooked.run(*check)
    hooked.commit("Next", hooked.touch("README.md"))
    assert noted(hooked, "lessons", "kind", fix) == ["fix"] and hooked.notes("lessons") == []


def test_a_linked_work_tree_has_its_own_task_and_the_same_notes(hooked, tmp_path):
    hooked.git("worktree", "add", "-qb", "side", tmp_path / "side tree")
    side = type(hooked)(tmp_path / "side tree")
    side.write({"json.py": "raise SystemExit('the repository is not on the path')\n"})
    packs.pack(TASK, cwd=side.root)
    commit = side.commit("Work", side.touch("core/zq.py"))
    assert noted(hooked, "packs", "missed", commit) == [["core/zq.py"]]
    assert not (hooked.root / ".agentpack/context.md").exists()


@pytest.mark.parametrize("fault", ["python is gone", "python fails", "shims are gone", "shims are junk"])
def test_a_broken_install_blocks_nothing(shop, tmp_path, monkeypatch, fault):
    monkeypatch.setenv("AGENTPACK_HOOKS", "wait")
    setup.init(cwd=shop.root)
    home = shop.root / ".git/agentpack-hooks"
    shop.script("../failing", "#!/bin/sh\necho No module named agentpack_git >&2\nexit 1\n")
    if fault.startswith("python"):
        (home / "python").write_text(f"{tmp_path}/{'failing' if 'fails' in fault else 'gone'}\n")
    elif "gone" in fault:
        shutil.rmtree(home)
    else:
        (home / "queue.sh").write_text("if then (\n")
    shop.commit("Work", shop.touch("README.md"))
    shop.git("switch", "-qc", "topic")
    shop.git("push", "-q", shop.clone(tmp_path / "origin.git", "--bare").root, "topic:new")
    assert shop.git("status", "--porcelain") == ""
    assert bool(shop.hook_failures()) == fault.startswith("python")


def test_only_the_verdict_stops_a_push(hooked, tmp_path):
    origin = hooked.clone(tmp_path / "origin.git", "--bare").root
    hooked.git("config", "agentpack.verify", "false")
    hooked.commit("Work", hooked.touch("README.md"))
    hooked.git("push", "-q", origin, "main", status=1)
    hooked.git("push", "-q", origin, "main", env={"AGENTPACK_HOOKS": "0"})


def test_a_job_outlives_its_worker_but_not_for_ever(shop):
    head = shop.commit("Work\n\nLesson: Totals are in cents.", shop.touch("shop/invoice.py"))
    job = f"v 1\nhook post-commit\nhead {head}\nref refs/heads/main\naction commit\n"
    folder = ".git/agentpack-queue"
    shop.write({f"{folder}/a.taken": job, f"{folder}/b.retaken": job, f"{folder}/c.job": b"\xff"})
    assert [lesson.text for lesson in calls.show(cwd=shop.root).lessons] == ["Totals are in cents."]
    assert len(shop.hook_failures()) == 2
    assert list((shop.root / folder).iterdir()) == []

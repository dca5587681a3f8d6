"""`sync`: what reaches a remote and the other clones, and what never does."""

import json
import sys

import pytest

from agentpack_git.api import memory, packs
from agentpack_git.errors import AgentpackError, GitError, UsageError
from agentpack_git.git import notes
from agentpack_git.git.repo import discover
from agentpack_git.memory import ledger
from agentpack_git.store.records.lesson import LessonLine
from agentpack_git.store.records.loop import CheckResult, IterationRecord, LoopRecord, Risk, RiskFinding

import calls
from sandbox import Sandbox

REF = "refs/notes/agentpack/lessons"


def state(shop, text, *, push=True):
    shop.commit(f"Change\n\nLesson: {text}", shop.touch("shop/login.py"))
    if push:
        shop.git("push", "-q", "origin", "HEAD")
    return calls.learn(cwd=shop.root).lessons[0]


def texts(shop):
    return sorted(lesson.text for lesson in memory.search_memory(cwd=shop.root).lessons)


def everything_in(origin):
    """Every commit and note that it holds, in the history of its refs or not."""
    listed = origin.git("cat-file", "--batch-all-objects", "--batch-check").splitlines()
    wanted = "".join(f"{line[:40]}\n" for line in listed if " tree " not in line)
    return origin.git("cat-file", "--batch", stdin=wanted.encode())


def synced(shop, *remote):
    return calls.sync(*remote, yes=True, cwd=shop.root)


@pytest.fixture
def team(shop, tmp_path):
    origin = shop.clone(tmp_path / "origin.git", "--bare")
    shop.git("remote", "add", "origin", origin.root)
    return shop, origin.clone(tmp_path / "other"), origin


def test_the_remote_gets_the_lines_of_the_dry_run_and_no_history(team):
    shop, _, origin = team
    state(shop, "Logins are cached for a day.")
    calls.forget(calls.remember("The vault opens with marzipan", cwd=shop.root).id, cwd=shop.root)
    memory.lesson_feedback(True, state(shop, "Passwords are hashed twice.").id, note="so true", cwd=shop.root)
    preview = shop.run("sync", "--dry-run").stdout
    synced(shop)
    published = [line[1:] for line in origin.git("log", "-p", REF).splitlines() if line.startswith("+{")]
    assert sorted(published) == sorted(line.strip() for line in preview.splitlines() if line.startswith("    {"))
    assert len(published) == 3 and "marzipan" not in everything_in(origin)
    assert synced(shop).sent == ()


def test_records_wait_until_the_remote_has_their_work(team):
    shop, other, origin = team
    shop.write({"plans/takeover.py": "def bid():\n    return 1\n"})
    calls.remember("Bid low at first", "plans/takeover.py::bid", cwd=shop.root)
    shop.commit("Plan", {"plans/takeover.py": "def bid():\n    return 2\n"})
    state(shop, "Logins are cached for a day.", push=False)
    assert "Kept back 2 records" in shop.run("sync", "--yes").stderr
    assert origin.git("for-each-ref", "refs/notes") == ""
    shop.git("push", "-q", "origin", "main")
    other.git("pull", "-q")
    other.commit("Move on", other.touch("README.md"))
    other.git("push", "-q")
    assert len(synced(shop).sent) == 2


@pytest.mark.parametrize("undo", [("-d", "refs/heads/topic"), ("refs/heads/topic", "main")])
def test_a_stale_tracking_branch_proves_nothing(team, undo):
    shop, _, origin = team
    shop.git("switch", "-qc", "topic")
    state(shop, "Logins are cached for a day.")
    origin.git("update-ref", *undo)
    assert synced(shop).sent == ()


def test_a_message_that_was_reworded_before_the_push_stays_here(team, hooked):
    shop, _, origin = team
    shop.write({"Hooli.md": "Logins expire for the board.\n"})
    packs.pack("Expire logins", cwd=shop.root)
    (shop.root / "Hooli.md").unlink()
    shop.commit("Expire for Hooli\n\nLesson: Logins expire.\nLesson: Hooli pays.", shop.touch("shop/login.py"))
    shop.git("commit", "-q", "--amend", "-m", "Expire logins\n\nLesson: Logins expire.")
    shop.git("push", "-q", "origin", "main")
    assert len(synced(shop).sent) == 2
    assert "Hooli" not in everything_in(origin)


def test_a_tasks_body_and_a_failures_values_stay_here(team, hooked):
    shop, other, origin = team
    packs.pack("Round totals\nLog in as quokka with swordfish", cwd=shop.root)
    shop.write({"check.py": "from core.zq import quantum\nassert quantum() == 10, 'mar' + 'zipan'\n"})
    check = ("run", "--", f"PIN='open sesame' {sys.executable} -B check.py hunter2")
    shop.run(*check, status=1)
    shop.write({"core/zq.py": "def quantum():\n    return 10\n"})
    shop.run(*check)
    shop.commit("Round totals")
    shop.git("push", "-q", "origin", "main")
    run = CheckResult("make test TOKEN=hunter2", 0, "")
    loop = LoopRecord(
        id="1",
        task_id="2",
        stop_reason="ready_to_finish",
        iterations=1,
        checks=(run,),
        timeline=(IterationRecord(1, 0, "passed", "", "", checks=(run,)),),
        risk=Risk("high", (RiskFinding("high", "check_settings", "", "no longer run `make TOKEN=hunter2`"),)),
    )
    head = shop.git("rev-parse", "HEAD")
    miss = LessonLine(id="3", kind="miss", text='The task "Round totals" changed a', words="Round totals swordfish")
    ledger.write(discover(shop.root), ledger.LOOPS, {head: [ledger.encode(loop)]})
    ledger.write(discover(shop.root), ledger.LESSONS, {head: [ledger.encode(miss)]})
    here = texts(shop)
    synced(shop)
    published = everything_in(origin)
    assert [word for word in ("quokka", "swordfish", "marzipan", "sesame", "hunter2") if word in published] == []
    other.git("pull", "-q")
    synced(other)
    assert any(text.endswith("failed. It passed after a change to `quantum` in core/zq.py.") for text in texts(other))
    assert calls.show(head, cwd=other.root).loops[0]["checks"][0]["command"] == "make test …"
    again = synced(shop)
    assert (again.received, again.sent, texts(shop)) == ((), (), here)


def test_a_forgotten_task_is_not_published(team, hooked):
    shop, _, origin = team
    task = packs.pack("Round the totals for Hooli", cwd=shop.root).task
    shop.commit("Round the totals", shop.touch("core/zq.py"))
    shop.git("push", "-q", "origin", "main")
    calls.forget(task.id, cwd=shop.root)
    synced(shop)
    assert "Hooli" not in everything_in(origin)


def test_a_push_url_gets_only_what_it_has_the_commits_for(team, tmp_path):
    shop, _, origin = team
    state(shop, "Logins are cached for a day.")
    fork = shop.clone(tmp_path / "fork.git", "--bare")
    state(shop, "Only upstream has this.")
    synced(shop)
    shop.git("config", "remote.origin.pushurl", fork.root)
    assert len(synced(shop).sent) == 1
    assert "Only upstream" in everything_in(origin) and "Only upstream" not in everything_in(fork)


def test_sync_asks_first_and_a_dry_run_changes_nothing(team):
    shop, _, origin = team
    state(shop, "Logins are cached for a day.")
    refs, config = shop.git("for-each-ref"), shop.read(".git/config")
    assert "Logins are cached" in shop.run("sync", "--dry-run").stdout
    assert "--yes" in shop.run("sync", status=1).stderr
    assert (shop.git("for-each-ref"), origin.git("for-each-ref", "refs/notes")) == (refs, "")
    shop.run("sync", "--yes")
    state(shop, "Passwords are hashed twice.")
    assert len(calls.sync(cwd=shop.root).sent) == 1
    assert shop.read(".git/config") == config
    assert origin.git("for-each-ref", "--format=%(refname)").split() == ["refs/heads/main", REF]


def test_two_clones_keep_everything_and_a_lost_race_is_retried(team):
    shop, other, origin = team
    head = shop.git("rev-parse", "HEAD")
    for clone in (shop, other):
        notes.append(discover(clone.root), REF, {head: [json.dumps({"v": 9, "id": clone.root.name}).encode()]})
    racer = f"#!/bin/sh\nrm $0\ngit -C '{other.root}' push -q origin {REF}\n"
    shop.script(".git/hooks/pre-push", racer)
    calls.sync(yes=True, cwd=shop.root)
    calls.sync(cwd=other.root)
    for clone in (shop, other, origin):
        assert sorted(json.loads(line)["id"] for line in clone.notes("lessons")) == ["other", "shop"]


def test_forgetting_reaches_every_clone(team):
    shop, other, _ = team
    lesson = state(shop, "Logins are cached for a day.")
    calls.sync(yes=True, cwd=shop.root)
    calls.sync(fetch_only=True, cwd=other.root)
    assert texts(other) == [lesson.text]
    assert "history still holds" in other.run("memory", "--forget", lesson.id[:6]).stdout
    calls.sync(yes=True, cwd=other.root)
    calls.sync(cwd=shop.root)
    assert calls.learn(cwd=shop.root).lessons == calls.show(cwd=shop.root).lessons == ()
    assert texts(shop) == []


def test_a_partial_shallow_clone_gets_the_notes_text(team, tmp_path):
    shop, _, origin = team
    state(shop, "Logins are cached for a day.")
    calls.sync(yes=True, cwd=shop.root)
    origin.git("config", "uploadpack.allowFilter", "true")
    thin = origin.clone(tmp_path / "thin", "--filter=blob:none", "--depth=1")
    state(shop, "Not fetched yet.")
    calls.sync(cwd=shop.root)
    calls.sync(cwd=thin.root)
    found = memory.search_memory(cwd=thin.root).lessons
    assert sorted(lesson.text for lesson in found) == ["Logins are cached for a day.", "Not fetched yet."]
    assert len(calls.show(cwd=thin.root).lessons) == 1


def test_sync_refuses_clearly(team, tmp_path):
    shop, _, origin = team
    state(shop, "Logins are cached for a day.")
    with pytest.raises(UsageError, match="no remote is named"):
        calls.sync("nowhere", cwd=shop.root)
    with pytest.raises(AgentpackError, match="no remote"):
        calls.sync(cwd=Sandbox.init(tmp_path / "alone").root)
    origin.script("hooks/pre-receive", "#!/bin/sh\nexit 1\n")
    with pytest.raises(GitError, match="declined"):
        calls.sync(yes=True, cwd=shop.root)
    assert len(shop.notes("lessons")) == 1


def test_sync_says_when_it_is_a_hook_here_that_refuses(team):
    shop, _, _ = team
    state(shop, "Logins are cached for a day.")
    shop.script(".git/hooks/pre-push", "#!/bin/sh\necho branch names need a ticket >&2\nexit 1\n")
    assert "a pre-push hook refused: branch names need a ticket" in shop.run("sync", "--yes", status=1).stderr

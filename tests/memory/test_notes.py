"""The notes as a store: under races, damage and other writers, and between clones."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpack_git.api import memory
from agentpack_git.errors import AgentpackError, GitError, UsageError
from agentpack_git.git import notes
from agentpack_git.git.repo import discover
from agentpack_git.memory import ledger
from agentpack_git.store.records.lesson import LessonLine

from sandbox import Sandbox

REF = "refs/notes/agentpack/lessons"
WRITER = """
import sys
from agentpack_git.git import notes
from agentpack_git.git.repo import discover
repo = discover()
for n in range(6):
    notes.append(repo, sys.argv[1], {sys.argv[2]: [f"{sys.argv[3]}-{n}".encode()]})
"""


def state(shop, text):
    shop.commit(f"Change\n\nLesson: {text}", shop.touch("shop/login.py"))
    return memory.learn(cwd=shop.root).lessons[0]


def texts(shop):
    return sorted(lesson.text for lesson in memory.search_memory(cwd=shop.root).lessons)


@pytest.fixture
def team(shop, tmp_path):
    origin = shop.clone(tmp_path / "origin.git", "--bare")
    shop.git("remote", "add", "origin", origin.root)
    return shop, origin.clone(tmp_path / "other"), origin


def test_eight_writers_lose_nothing(shop):
    head = shop.git("rev-parse", "HEAD")
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, REF, head, str(n)], cwd=shop.root) for n in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert sorted(shop.notes("lessons")) == [f"{writer}-{n}" for writer in range(8) for n in range(6)]
    shop.git("fsck", "--strict")


def test_damaged_and_unknown_lines_are_kept_and_skipped(shop):
    shop.commit("Change\n\nLesson: Logins are cached for a day.", shop.touch("shop/login.py"))
    odd = ['{"v": 99, "id": "x", "kind": "stated", "text": "later"}', "{torn", '{"v": 1, "id": 7}', "\udcff"]
    shop.git("notes", f"--ref={REF}", "add", "-F-", stdin=os.fsencode("\n".join(odd)))
    memory.learn(cwd=shop.root)
    assert shop.notes("lessons")[:4] == odd
    assert (
        texts(shop)
        == [lesson.text for lesson in memory.show(cwd=shop.root).lessons]
        == ["Logins are cached for a day."]
    )
    assert "/" in shop.git("ls-tree", "-r", "--name-only", REF)
    assert "Logins are cached" in shop.git("log", "-1", "--notes=agentpack/lessons")


@settings(max_examples=8)
@given(
    sides=st.lists(
        st.dictionaries(st.sampled_from("abc"), st.lists(st.sampled_from([b"x", b"y", b"\xff", b"z "]))),
        min_size=2,
        max_size=2,
    )
)
def test_a_merge_is_the_union(shop, sides):
    repo = discover(shop.root)
    notes.delete_refs(repo, [f"{REF}0", f"{REF}1"])
    for number, side in enumerate(sides):
        notes.append(repo, f"{REF}{number}", {"d" * 40: [b"seed"]} | {key * 40: side[key] for key in side})
    notes.merge(repo, f"{REF}0", repo.resolve(f"{REF}1"))
    merged = notes.read(repo, repo.resolve(f"{REF}0"))
    for key in "abc":
        assert sorted(merged.get(key * 40, [])) == sorted({line for side in sides for line in side.get(key, [])})


@given(text=st.text(), path=st.binary().map(lambda name: "a" + os.fsdecode(name.translate(None, b"\0/"))))
def test_any_record_is_one_line(text, path):
    line = ledger.encode(LessonLine(id="a", kind="stated", text=text, paths=(path,)))
    assert len(line.decode().splitlines()) == 1
    assert ledger.decode(LessonLine, [line])[0].paths == (path,)


def test_what_cannot_be_noted_waits_and_counts(shop):
    lesson = state(shop, "Logins are cached for a day.")
    shop.write({f".git/{REF}.lock": ""})
    receipt = memory.lesson_feedback(False, cwd=shop.root)
    assert receipt.waiting and receipt.lessons[0].status == "retired"
    assert len(shop.notes("lessons")) == 1
    shop.write({f".git/{REF}.lock": None})
    memory.learn(cwd=shop.root)
    assert json.loads(shop.notes("lessons")[1])["target"] == lesson.id


def test_notes_need_no_identity(shop, home):
    shop.commit("Change\n\nLesson: Logins are cached.", shop.touch("shop/login.py"))
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert memory.learn(cwd=shop.root).waiting == ""
    assert len(shop.notes("lessons")) == 1


def test_sync_asks_first_and_a_dry_run_changes_nothing(team):
    shop, _, origin = team
    state(shop, "Logins are cached for a day.")
    refs, config = shop.git("for-each-ref"), shop.read(".git/config")
    assert "Logins are cached" in shop.run("sync", "--dry-run").stdout
    assert "--yes" in shop.run("sync", status=1).stderr
    assert (shop.git("for-each-ref"), origin.git("for-each-ref", "refs/notes")) == (refs, "")
    shop.run("sync", "--yes")
    state(shop, "Passwords are hashed twice.")
    assert len(memory.sync(cwd=shop.root).sent) == 1
    assert shop.read(".git/config") == config
    assert origin.git("for-each-ref", "--format=%(refname)").split() == ["refs/heads/main", REF]


def test_two_clones_keep_everything_and_a_lost_race_is_retried(team):
    shop, other, origin = team
    head = shop.git("rev-parse", "HEAD")
    for clone in (shop, other):
        notes.append(discover(clone.root), REF, {head: [clone.root.name.encode()]})
    racer = f"#!/bin/sh\nrm $0\ngit -C '{other.root}' push -q origin {REF}\n"
    shop.script(".git/hooks/pre-push", racer)
    memory.sync(yes=True, cwd=shop.root)
    memory.sync(cwd=other.root)
    assert [sorted(clone.notes("lessons")) for clone in (shop, other, origin)] == [["other", "shop"]] * 3


def test_forgetting_reaches_every_clone(team):
    shop, other, _ = team
    lesson = state(shop, "Logins are cached for a day.")
    memory.sync(yes=True, cwd=shop.root)
    memory.sync(fetch_only=True, cwd=other.root)
    assert texts(other) == [lesson.text]
    assert "history still holds" in other.run("memory", "--forget", lesson.id[:6]).stdout
    memory.sync(yes=True, cwd=other.root)
    memory.sync(cwd=shop.root)
    assert memory.learn(cwd=shop.root).lessons == memory.show(cwd=shop.root).lessons == ()
    assert texts(shop) == []


def test_a_partial_shallow_clone_gets_the_notes_text(team, tmp_path):
    shop, _, origin = team
    state(shop, "Logins are cached for a day.")
    shop.git("push", "-q", "origin", "main")
    memory.sync(yes=True, cwd=shop.root)
    origin.git("config", "uploadpack.allowFilter", "true")
    thin = origin.clone(tmp_path / "thin", "--filter=blob:none", "--depth=1")
    state(shop, "Not pushed yet.")
    memory.sync(cwd=shop.root)
    memory.sync(cwd=thin.root)
    found = memory.search_memory(cwd=thin.root).lessons
    assert sorted(lesson.text for lesson in found) == ["Logins are cached for a day.", "Not pushed yet."]
    assert len(memory.show(cwd=thin.root).lessons) == 1


def test_sync_refuses_clearly(team, tmp_path):
    shop, _, origin = team
    state(shop, "Logins are cached for a day.")
    with pytest.raises(UsageError, match="no remote is named"):
        memory.sync("nowhere", cwd=shop.root)
    with pytest.raises(AgentpackError, match="no remote"):
        memory.sync(cwd=Sandbox.init(tmp_path / "alone").root)
    origin.script("hooks/pre-receive", "#!/bin/sh\nexit 1\n")
    with pytest.raises(GitError, match="declined"):
        memory.sync(yes=True, cwd=shop.root)
    assert len(shop.notes("lessons")) == 1


def test_sync_says_when_it_is_a_hook_here_that_refuses(team):
    shop, _, _ = team
    state(shop, "Logins are cached for a day.")
    shop.script(".git/hooks/pre-push", "#!/bin/sh\necho branch names need a ticket >&2\nexit 1\n")
    assert "a pre-push hook refused: branch names need a ticket" in shop.run("sync", "--yes", status=1).stderr

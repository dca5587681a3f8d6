"""The notes as a store: under races, damage and other writers, and between clones."""

import json
import os
import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st

from agentpack_git.api import memory
from agentpack_git.git.repo import discover
from agentpack_git.memory import ledger
from agentpack_git.store.records.lesson import LessonLine

import calls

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
    return calls.learn(cwd=shop.root).lessons[0]


def texts(shop):
    return sorted(lesson.text for lesson in memory.search_memory(cwd=shop.root).lessons)


def test_eight_writers_lose_nothing(shop):
    head = shop.git("rev-parse", "HEAD")
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, REF, head, str(n)], cwd=shop.root) for n in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert sorted(shop.notes("lessons")) == [f"{writer}-{n}" for writer in range(8) for n in range(6)]
    shop.git("fsck", "--strict")


def test_the_latest_writes_leave_out_a_note_that_only_moved_in_the_tree(shop):
    old, new = shop.git("rev-parse", "HEAD"), "1" * 40
    shop.git("notes", f"--ref={REF}", "add", "-m", "flat")
    ledger.write(repo := discover(shop.root), ledger.LESSONS, {new: [b"fanned"]})
    assert ledger.latest(repo, ledger.LESSONS, 1) == {new: [b"fanned"]}
    assert ledger.latest(repo, ledger.LESSONS, 5) == {old: [b"flat"], new: [b"fanned"]}


def test_damaged_and_unknown_lines_are_kept_and_skipped(shop):
    shop.commit("Change\n\nLesson: Logins are cached for a day.", shop.touch("shop/login.py"))
    odd = ['{"v": 99, "id": "x", "kind": "stated", "text": "later"}', "{torn", '{"v": 1, "id": 7}', "\udcff"]
    shop.git("notes", f"--ref={REF}", "add", "-F-", stdin=os.fsencode("\n".join(odd)))
    calls.learn(cwd=shop.root)
    assert shop.notes("lessons")[:4] == odd
    assert (
        texts(shop) == [lesson.text for lesson in calls.show(cwd=shop.root).lessons] == ["Logins are cached for a day."]
    )
    assert "/" in shop.git("ls-tree", "-r", "--name-only", REF)
    assert "Logins are cached" in shop.git("log", "-1", "--notes=agentpack/lessons")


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
    calls.learn(cwd=shop.root)
    assert json.loads(shop.notes("lessons")[1])["target"] == lesson.id


def test_notes_need_no_identity(shop, home):
    shop.commit("Change\n\nLesson: Logins are cached.", shop.touch("shop/login.py"))
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert calls.learn(cwd=shop.root).waiting == ""
    assert len(shop.notes("lessons")) == 1

"""The worker beside ordinary git: nothing is lost, nothing is filed wrongly, and the repository stays sound."""

import json
import os
import random
import shutil
import time
from dataclasses import replace

import pytest

from agentpack_git.api import hooks, packs, setup
from agentpack_git.code.searched_files import SearchedFiles
from agentpack_git.git import notes, objects, packfiles
from agentpack_git.git.hooks import has_config_hooks
from agentpack_git.git.repo import discover
from agentpack_git.index import cache, corpus, postings
from agentpack_git.index.catalog import Catalog
from agentpack_git.loop import run_records
from agentpack_git.progress import silent
from agentpack_git.store import queue
from agentpack_git.store.records.loop import LoopRecord
from agentpack_git.store.state import State

import calls

TASK = "fix the invoice total rounding"
REF = "refs/notes/agentpack/test"


def assert_sound(shop):
    assert shop.call("git", "fsck", "--no-dangling").stdout == ""
    assert list((shop.root / ".git/objects/pack").glob("*.keep")) == []
    shop.git("gc", "-q")


def cached_for(repo, files):
    """What the cache holds for these files: each blob's terms with their counts, and its definitions."""

    def read(opened):
        Catalog(opened, files, silent)
        ids = list(files.keys.values())
        blobs = dict(zip(postings.documents(opened, ids).numbers, ids, strict=True))
        assert postings.UNINDEXED not in blobs
        terms = [term for (term,) in opened.db.execute("SELECT term FROM postings")]
        entries = ((term, entry) for term, found in postings.lookup(opened, terms).items() for entry in found)
        numbered = ((entry >> postings.COUNT_BITS, term, entry & postings.COUNT_MASK) for term, entry in entries)
        words = {(blobs[number], term, count) for number, term, count in numbered if number in blobs}
        return words | {
            (file.path, *file.outline.definitions) for file in SearchedFiles(opened, files).open(files.blobs)
        }

    return cache.with_cache(repo, read)


def assert_cache_is_like_a_fresh_one(shop):
    repo = discover(shop.root)
    every = [corpus.of_commit(repo, commit) for commit in shop.git("rev-list", "--branches").split()]
    held = [cached_for(repo, files) for files in every]
    cache.shared_path(repo).unlink()
    assert held == [cached_for(repo, files) for files in every] and all(held)


@pytest.mark.parametrize("attributes", ["", "*.py text eol=crlf", "*.py filter=shout"])
@pytest.mark.parametrize("event", ["switch", "edit"])
def test_a_file_that_changes_after_it_was_listed_is_not_read_for_its_old_id(shop, attributes, event):
    shop.git("config", "filter.shout.clean", "tr A-Z a-z")
    shop.git("config", "filter.shout.smudge", "tr a-z A-Z")
    shop.commit("Convert", {".gitattributes": attributes, "a.py": "ledger = 1\n", "b.py": "stays = 1\n"})
    shop.git("switch", "-qc", "other")
    shop.commit("Paint", {"a.py": "colour = 1\n"})
    shop.write({"b.py": None})
    shop.git("switch", "-qf", "main")
    shop.write({"new.py": "draft = 1\n"})
    files = corpus.of_work_tree(discover(shop.root))
    if event == "switch":
        shop.git("switch", "-q", "other")
    else:
        shop.write({"a.py": "colour = 2\n"})
    shop.write({"new.py": "later = 1\n"})
    assert files.read("a.py") == (None if "filter" in attributes else b"ledger = 1\n")
    assert files.read("new.py") is None
    assert files.read("b.py") == (shop.root / "b.py").read_bytes()


def test_a_file_that_was_indexed_while_locked_is_found_once_unlocked(shop):
    secret = {".gitattributes": "vault.py filter=lock\n", "vault.py": "def reconcile_ledger():\n    return 1\n"}
    filters = ("-c", "filter.lock.clean=gzip -n", "-c", "filter.lock.smudge=gzip -d")
    shop.write(secret)
    shop.git(*filters, "add", "-A")
    shop.git("commit", "-qm", "Lock")
    shop.write({"vault.py": None})
    shop.git("checkout", "vault.py")
    assert "reconcile_ledger()" not in packs.pack("reconcile_ledger fails", cwd=shop.root).text
    for setting in filters[1::2]:
        shop.git("config", *setting.split("="))
    shop.write({"vault.py": None})
    shop.git("checkout", "vault.py")
    assert "reconcile_ledger()" in packs.pack("reconcile_ledger fails", cwd=shop.root).text


def test_a_switch_during_indexing_leaves_the_cache_right(shop):
    shop.git("switch", "-qc", "other")
    shop.commit("Paint", {"core/zq.py": "def paint(widget):\n    return widget.colour\n"})
    shop.git("switch", "-q", "main")
    repo = discover(shop.root)
    files = corpus.of_work_tree(repo)
    shop.git("switch", "-q", "other")
    cached_for(repo, files)
    assert_cache_is_like_a_fresh_one(shop)


@pytest.mark.parametrize("command", ["gc -q --prune=now", "prune", "repack -adq"])
def test_kept_objects_outlive_a_prune_before_their_ref_is_written(shop, command):
    repo = discover(shop.root)
    blob = str(objects.database(repo).create_blob(b"a note\n"))
    tree = shop.git("mktree", stdin=f"100644 blob {blob}\tnote\n")
    with packfiles.kept(repo, [tree], []):
        shop.git(*command.split())
        shop.git("update-ref", "refs/agentpack/test", tree)
    assert shop.git("cat-file", "blob", "refs/agentpack/test:note") == "a note"
    assert_sound(shop)


def test_no_packfile_is_deleted_where_objects_are_precious(shop):
    shop.git("config", "extensions.preciousObjects", "true")
    for number in range(10):
        notes.append(discover(shop.root), REF, {"a" * 40: [b"line %d" % number]})
    assert len(list((shop.root / ".git/objects/pack").glob("*.pack"))) >= 10


def test_only_our_own_abandoned_keep_file_is_removed(shop):
    folder = shop.root / ".git/objects/pack"
    for name, text in (("ours", "git agentpack\n"), ("theirs", "")):
        (folder / f"pack-{name}.keep").write_text(text)
        os.utime(folder / f"pack-{name}.keep", (0, 0))
    notes.append(discover(shop.root), REF, {"a" * 40: [b"line"]})
    assert [keep.name for keep in folder.glob("*.keep")] == ["pack-theirs.keep"]


def test_notes_do_not_need_their_loose_objects_and_leave_few_packfiles(shop):
    shop.git("gc", "-q")
    repo, lines = discover(shop.root), [b"%d" % number for number in range(20)]
    for line in lines:
        notes.append(repo, REF, {repo.head(): [line]})
    # As a prune does that began before the ref was written.
    for folder in (shop.root / ".git/objects").glob("??"):
        shutil.rmtree(folder)
    assert notes.read(repo, repo.object_id(REF)) == {repo.head(): lines}
    assert len(list((shop.root / ".git/objects/pack").glob("*.pack"))) < 10
    assert_sound(shop)


@pytest.mark.parametrize("removal", ["git worktree remove", "rm", "remove and add again", "git clean"])
def test_a_work_tree_that_goes_before_the_worker_starts_loses_no_note(hooked, tmp_path, monkeypatch, removal):
    monkeypatch.delenv("AGENTPACK_HOOKS")
    hooked.git("worktree", "add", "-qb", "side", tmp_path / "side")
    side = type(hooked)(tmp_path / "side")
    side.write({".agentignore": "shop/login.py\n"})
    hooked.write({".git/info/exclude": ".agentignore\n"})
    pack, repo = packs.pack(TASK, cwd=side.root).record, discover(side.root)
    loop = LoopRecord(id="l1", task_id=pack.task_id, branch="side", stop_reason="ready_to_finish", iterations=2)
    run_records.offer(State(side.root), replace(loop, paths=("core/zq.py",)))
    queue.folder(repo).mkdir(exist_ok=True)
    with queue.announced(repo):  # The shims start no worker.
        first = side.commit("Work\n\nLesson: Totals are in cents.", side.touch("core/zq.py", "shop/login.py"))
        second = side.commit("More", side.touch("core/zq.py"))
    if removal == "rm":
        shutil.rmtree(side.root)
    elif removal == "git clean":
        side.git("clean", "-qxfd", "--exclude=.agentignore")
        queue.wait(repo)
    else:
        hooked.git("worktree", "remove", side.root)
    if removal == "remove and add again":
        hooked.git("worktree", "add", "-q", side.root, "side")

    shown = calls.show(first, cwd=hooked.root)
    assert [(one.id, one.missed) for one in shown.packs] == [(pack.id, ("core/zq.py",))]
    assert [one["id"] for one in shown.loops] == ["l1"] and hooked.notes("loops", second) == []
    assert "Totals are in cents." in [lesson.text for lesson in shown.lessons]
    assert "login" not in "".join(hooked.notes("lessons", first))
    assert list((hooked.root / ".git/agentpack-spares").iterdir()) == []
    assert side.root.exists() == (removal in ("remove and add again", "git clean"))


@pytest.mark.parametrize("manager", ["husky", "lefthook"])
def test_the_next_command_says_when_another_tool_has_taken_the_hooks(hooked, manager):
    assert hooked.run("task", "set", TASK).stderr.count("hook") == 0
    if manager == "husky":
        for hook in ("post-commit", "post-merge", "post-checkout", "post-rewrite", "pre-push"):
            hooked.script(f".husky/_/{hook}", "#!/bin/sh\n")
        hooked.git("config", "core.hooksPath", ".husky/_")
    else:
        hooked.script(".git/hooks/pre-push", "#!/bin/sh\ncall_lefthook() { :; }\n")
    if has_config_hooks():
        assert hooks.warning(cwd=hooked.root) is None  # No other tool stops those.
        return
    done = hooked.run("task", "show", "--json")
    assert "pushes are not checked; run `git agentpack init`" in done.stderr and json.loads(done.stdout)
    assert ("commits teach nothing" in done.stderr) == (manager == "husky")
    setup.init(yes=True, cwd=hooked.root)
    assert hooks.warning(cwd=hooked.root) is None


@pytest.mark.parametrize("seed", range(int(os.environ.get("RACE_SEEDS", "1"))))
def test_the_worker_beside_ordinary_git(hooked, tmp_path, monkeypatch, seed):
    """The seed fixes the commands and the pauses between them; where the worker then stands is the machine's chance."""
    monkeypatch.delenv("AGENTPACK_HOOKS")
    chance, stated = random.Random(seed), {}
    hooked.git("branch", "other")
    packs.pack(TASK, cwd=hooked.root)

    def commit(tree):
        number = len(stated)
        stated[f"Step {number}"] = f"Rule {number} is about thing{number}."
        files = {f"steps/step{number}.py": f"thing{number} = {number}\n"}
        if tree.git("branch", "--show-current") == "main":
            files |= tree.touch("shop/invoice.py")
        tree.commit(f"Step {number}\n\nLesson: {stated[f'Step {number}']}", files)

    def switch():
        hooked.git("switch", "-q", "other")
        commit(hooked)
        hooked.git("switch", "-q", "main")

    def rebase():
        hooked.git("rebase", "-q", "--force-rebase", "other")

    def stash():
        hooked.write({"shop/login.py": f"stashed{len(stated)} = True\n"})
        hooked.git("stash", "-q")

    def collect():
        for _ in range(4):
            hooked.git("gc", "-q", "--prune=now")

    def remove_work_tree():
        side = type(hooked)(tmp_path / "side")
        hooked.git("worktree", "add", "-qb", f"side{len(stated)}", side.root)
        commit(side)
        time.sleep(chance.random() / 2)
        hooked.git("worktree", "remove", side.root)

    for step in chance.sample([switch, rebase, stash, collect, remove_work_tree] * 2, 10):
        commit(hooked)
        time.sleep(chance.random() / 3)
        step()
    queue.wait(discover(hooked.root))

    for line in hooked.git("log", "--branches", "--grep=^Step", "--format=%H %s").splitlines():
        oid, subject = line.split(" ", 1)
        assert [json.loads(note)["text"] for note in hooked.notes("lessons", oid)].count(stated[subject]) == 1, subject
    assert not (tmp_path / "side").exists()
    assert_sound(hooked)
    assert_cache_is_like_a_fresh_one(hooked)

"""An edit, a branch switch or a second work tree costs only what changed."""

from functools import partial

from agentpack_git.api.packs import pack
from agentpack_git.git.repo import discover
from agentpack_git.index import commits, corpus, postings
from agentpack_git.index.cache import shared_path, with_cache
from agentpack_git.progress import silent


def work_done(root, task="zebra"):
    totals = {}
    made = pack(task, cwd=root, progress=lambda step, done, total: totals.update({step: total}))
    assert made.record.files
    return totals


def test_only_new_blobs_and_commits_are_read(repo, tmp_path):
    repo.commit("One", {f"m{n}.py": f"zebra = {n}\n" for n in range(5)})
    assert work_done(repo.root) == {"Indexing files": 5, "Reading history": 1}
    assert work_done(repo.root) == {}
    repo.git("switch", "-qc", "topic")
    repo.write({"m0.py": "zebra = 'edited'\n"})
    assert work_done(repo.root) == {"Indexing files": 1}
    repo.commit("Two")
    assert work_done(repo.root) == {"Reading history": 1}
    repo.git("worktree", "add", "-q", tmp_path / "second", "main")
    assert work_done(tmp_path / "second") == {}


def test_a_start_on_several_cores_finds_every_file(repo):
    repo.commit("Many", {f"m{n}.py": f"def animal{chr(97 + n % 26)}{chr(97 + n // 26)}(): pass\n" for n in range(420)})
    assert repo.json("pack", "animalaa")["files"][0]["path"] == "m0.py"
    assert repo.json("pack", "animaldq")["files"][0]["path"] == "m419.py"


def test_pruning_forgets_old_blobs_and_keeps_the_rest(repo):
    repo.commit("One", {"a.py": "okapi = 1\n", "b.py": "zebra = 1\n"})
    work_done(repo.root)
    repo.commit("Two", {"a.py": "tapir = 1\n"})
    work_done(repo.root)
    found = discover(repo.root)
    with_cache(found, lambda cache: postings.prune(cache, set(corpus.of_work_tree(found).blobs.values())))
    assert set(with_cache(found, lambda cache: postings.lookup(cache, ["okapi", "tapir", "zebra"]))) == {
        "tapir",
        "zebra",
    }
    assert work_done(repo.root, "tapir") == {}


def test_a_blob_that_was_pruned_and_comes_back_is_indexed_again(repo, monkeypatch):
    monkeypatch.setattr(postings, "_MOST_NEW", 1)
    repo.commit("One", {"a.py": "okapi = 1\n", "b.py": "zebra = 1\n"})
    work_done(repo.root)
    repo.write({"a.py": "tapir = 1\n"})
    found = discover(repo.root)
    with_cache(found, lambda cache: postings.prune(cache, set(corpus.of_work_tree(found).blobs.values())))
    repo.write({"a.py": "okapi = 1\n"})
    assert work_done(repo.root, "okapi") == {"Indexing files": 1}


def test_documents_that_follow_the_edits_equal_those_looked_up_at_once(repo, monkeypatch):
    monkeypatch.setattr(postings, "_MOST_NEW", 2)
    repo.commit("One", {"m.py": "# @generated\nzebra = 0\n", "n.py": "zebra = 1\n", "p.png": "x", "z.py": "z = 1\n"})
    found = discover(repo.root)
    for edit in ({"a.py": "# @generated\n"}, {"n.py": None}, {"b.py": "b b b", "z.py": "zz zz"}, {"c.py": "z = 1\n"}):
        work_done(repo.root)
        repo.write(edit)
        blobs = list(corpus.of_work_tree(found).blobs.values())
        followed = with_cache(found, partial(postings.documents, blobs=blobs))
        assert followed == postings._unpacked(with_cache(found, partial(postings._look_up, blobs=blobs)))
    assert len(followed.kinds) == 2


def test_the_kept_list_of_a_large_index_follows_it_and_hides_what_is_hidden(repo, monkeypatch):
    monkeypatch.setattr(corpus, "_LARGE_INDEX", 0)
    found = discover(repo.root)

    def listed():
        corpus._tracked.cache_clear()
        return set(corpus.of_work_tree(found).blobs)

    repo.commit("One", {"a b/c.py": "1", "a b/d.py": "2", "e.py": "3", ".env": "4", ".gitignore": ".agentignore\n"})
    repo.git("update-index", "--skip-worktree", "e.py")
    assert listed() == listed() == {"a b/c.py", "a b/d.py", "e.py", ".gitignore"}
    assert len(with_cache(found, lambda cache: cache.keys("tracked"))) == 1
    repo.write({"a b/.agentignore": "d.py\n", "e.py": None})
    assert listed() == {"a b/c.py", ".gitignore"}
    repo.commit("Two", {"f.py": "5"})
    assert listed() == listed() == {"a b/c.py", "f.py", ".gitignore"}


def test_the_kept_list_of_filtered_files_follows_the_index(repo, monkeypatch):
    monkeypatch.setattr(corpus, "_LARGE_INDEX", 0)

    def stamped():
        corpus._filtered.cache_clear()
        listed = corpus.of_work_tree(discover(repo.root))
        return {path for path, key in listed.keys.items() if key != listed.blobs[path]}

    repo.commit("One", {".gitattributes": "*.bin filter=crypt\n", "a.bin": "1", "b.py": "2"})
    assert stamped() == stamped() == {"a.bin"}
    repo.commit("Two", {"c.bin": "3"})
    assert stamped() == {"a.bin", "c.bin"}


def test_history_built_commit_by_commit_equals_history_read_at_once(repo, monkeypatch):
    monkeypatch.setattr(commits, "DEPTH", 4)
    found = discover(repo.root)

    def load():
        commits._latest.clear()
        return vars(with_cache(found, lambda cache: commits.load(cache, found, found.head(), silent)))

    for n in range(8):
        repo.commit(f"Change number {n}00", {f"m{n % 3}.py": f"x = {n}\n"} if n != 5 else {})
        grown = load()
    shared_path(found).unlink()
    assert grown == load()
    assert {path: len(ages) // 2 for path, ages in grown["_by_path"].items()} == {"m0.py": 1, "m1.py": 2}

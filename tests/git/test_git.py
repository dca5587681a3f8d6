"""The door to Git: what its parsers give, and that no setting or variable of the user's changes that."""

import os

import pytest

from agentpack_git import files
from agentpack_git.git import changes, commits, history, objects, trees, worktree
from agentpack_git.git.changes import Change
from agentpack_git.git.repo import discover
from agentpack_git.index import commits as recent_commits
from agentpack_git.index.cache import with_cache
from agentpack_git.progress import silent

BODY = "".join(f"line {number}\n" for number in range(30))
ODD = 'caf\u00e9 "x"\t:y.py'
SETTINGS = [
    "color.ui=always",
    "color.diff=always",
    "color.grep=always",
    "color.status=always",
    "color.branch=always",
    "column.ui=always",
    "core.abbrev=5",
    "core.quotePath=true",
    "diff.algorithm=patience",
    "diff.context=0",
    "diff.external=false",
    "diff.noprefix=true",
    "diff.orderFile=missing",
    "diff.renameLimit=1",
    "diff.renames=false",
    "diff.suppressBlankEmpty=true",
    "diff.default.textconv=rev",
    "blame.ignoreRevsFile=missing",
    "format.pretty=raw",
    "grep.column=true",
    "grep.lineNumber=true",
    "grep.patternType=fixed",
    "i18n.logOutputEncoding=UTF-16",
    "log.abbrevCommit=true",
    "log.date=relative",
    "log.decorate=full",
    "log.follow=true",
    "log.showRoot=false",
    "notes.displayRef=refs/notes/*",
    "status.showStash=true",
    "status.showUntrackedFiles=no",
]
VARIABLES = {
    "GIT_CONFIG": os.devnull,
    "GIT_DIFF_OPTS": "--unified=0",
    "GIT_EXTERNAL_DIFF": "false",
    "GIT_ICASE_PATHSPECS": "1",
    "GIT_TRACE": "/dev/stdout",
    "GIT_TRACE2": "/dev/stdout",
    "LC_ALL": "de_DE.UTF-8",
}


@pytest.fixture
def story(repo):
    repo.commit("Start", {"a.py": BODY, "b.py": BODY.upper(), "gone.py": "x\n", ODD: "one\n\ntwo\n"})
    (repo.root / "link").symlink_to("a.py")
    moved = {"a.py": None, "c.py": BODY + "more\n", "b.py": None, "d.py": BODY.upper() + "MORE\n"}
    repo.commit("D\u00e9placer\n\nWhy.", moved | {"gone.py": None, ODD: "one\n\nthree\n"})
    repo.git("notes", "add", "-m", "A note")
    repo.write({"c.py": BODY, "new.py": ""})
    return discover(repo.root)


def everything(repo):
    head, start = history.recent(repo, "HEAD", 2)
    porcelain = ("log -p --format=%B", "diff", "blame HEAD -- c.py", "config core.bare")
    return [
        commits.details(repo, [head, start]),
        commits.skim(repo, [head, start]),
        commits.reflog(repo, "HEAD"),
        changes.between(repo, start, head),
        trees.files(repo, head),
        worktree.status(repo),
        worktree.read_index(repo),
        *(repo.run(*command.split()) for command in porcelain),
    ]


@pytest.mark.parametrize("source", ["config", "command line"])
def test_no_setting_changes_what_git_says(repo, story, monkeypatch, source):
    plain = everything(story)
    head, start = history.recent(story, "HEAD", 2)
    repo.git("replace", start, repo.git("commit-tree", f"{head}^{{tree}}", "-m", "Forged"))
    pairs = [setting.split("=") for setting in SETTINGS]
    if source == "config":
        for pair in pairs:
            repo.git("config", *pair)
    else:
        monkeypatch.setenv("GIT_CONFIG_PARAMETERS", " ".join(f"'{name}'='{value}'" for name, value in pairs))
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    assert everything(discover(repo.root)) == plain


def test_a_commit_has_its_message_and_its_changes_to_regular_files(story):
    head, start = history.recent(story, "HEAD", 2)
    before, after = trees.files(story, start), trees.files(story, head)
    (commit,) = commits.details(story, [head, "f" * 40])
    assert (commit.parents, commit.subject, commit.message) == ((start,), "D\u00e9placer", "D\u00e9placer\n\nWhy.\n")
    assert set(commit.changes) == {
        Change("c.py", "a.py", before["a.py"], after["c.py"]),
        Change("d.py", "b.py", before["b.py"], after["d.py"]),
        Change(ODD, ODD, before[ODD], after[ODD]),
        Change("gone.py", "gone.py", before["gone.py"], "", "deleted"),
    }
    assert trees.entries(story, head)["link"] == trees.Entry(trees.LINK, objects.blob_id(b"a.py"))
    assert "link" in [change.path for change in changes.between(story, start, head, links=True)]


def test_history_follows_a_file_and_not_its_name(repo):
    repo.commit("Start", {"a.py": "1\n", "x/b.py": "2\n"})
    repo.commit("Edit both", {"a.py": "first\n", "x/b.py": "second\n"})
    repo.commit("Move", {"a.py": None, "c.py": "first\n", "x/b.py": None, "y/b.py": "edited\n"})
    repo.commit("Reuse the name", {"a.py": "third\n"})
    repo.commit("Move again", {"c.py": None, "d.py": "first\n", "a.py": None, "e.py": "third\n"})
    found = discover(repo.root)
    past = with_cache(found, lambda cache: recent_commits.load(cache, found, found.head(), silent))
    repo.commit("Edit", {"d.py": "first, edited\n"})
    later = with_cache(found, lambda cache: recent_commits.load(cache, found, found.head(), silent))
    assert [past.paths(age) for age in range(len(past))] == [["e.py"], ["d.py", "y/b.py"]]
    assert [later.changes(path) for path in ("d.py", "e.py", "y/b.py", "a.py", "c.py", "x/b.py")] == [2, 1, 1, 0, 0, 0]
    assert later.touching("e.py") == [1]


def test_a_content_id_is_the_blob_id_of_what_is_on_disk(repo, story):
    os.mkfifo(repo.root / "pipe")
    ids = [worktree.content_id(story, path) for path in ("c.py", "new.py", "link", "gone.py", "pipe", ".git")]
    assert ids == [*repo.git("hash-object", "c.py", "new.py").split(), objects.blob_id(b"a.py"), "", None, None]
    assert worktree.content_id(story, "c.py", limit=10) is None


@pytest.mark.posix("Windows has no permission bits")
def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    files.replace_file(tmp_path / "kept", b"old", 0o640)
    with pytest.raises(KeyboardInterrupt), files.replacing(tmp_path / "kept") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    left = [(path.read_bytes(), path.stat().st_mode & 0o777) for path in tmp_path.iterdir()]
    assert left == [(b"old", 0o640)]

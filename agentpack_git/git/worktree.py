"""What the work tree, the index and a commit's tree hold. Read-only: no object or index is written."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from agentpack_git.git.repo import Repo, fields, listing

_REGULAR = ("100644", "100755")
_NO_BLOB = "0" * 40


@dataclass(frozen=True)
class Change:
    """A path that differs from a base commit."""

    path: str
    state: str
    """staged, unstaged, untracked, deleted, conflict or committed."""
    old: str | None
    """The blob in the base commit, if it has one."""


@dataclass(frozen=True)
class Status:
    head: str | None
    branch: str | None
    changes: tuple[Change, ...]
    """Against HEAD. Submodules and nested repositories are left out."""


@dataclass(frozen=True)
class Index:
    blobs: dict[str, str]
    """Path to blob id, for the regular files that are checked out."""
    unwatched: frozenset[str]
    """Marked assume-unchanged or skip-worktree, so that `git status` misses their edits."""
    submodules: frozenset[str]


def porcelain(repo: Repo, *flags: str) -> tuple[str | None, str | None, list[str]]:
    """HEAD, the branch, and the entries of `git status --porcelain=v2`."""
    output = repo.run("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", *flags)
    head = branch = None
    listed = []
    for entry in fields(output):
        if entry[0] != "#":
            listed.append(entry)
        elif entry.startswith("# branch.oid "):
            head = None if entry.endswith("(initial)") else entry.split(" ", 2)[2]
        elif entry.startswith("# branch.head "):
            branch = repo.rebased_branch() if entry.endswith(" (detached)") else entry.split(" ", 2)[2]
    return head, branch, listed


def status(repo: Repo) -> Status:
    head, branch, listed = porcelain(repo, "-uall", "--ignore-submodules=all")
    changes: dict[str, Change] = {}
    for entry in listed:
        if entry.startswith("1 "):
            _, sides, submodule, _, _, _, old, _, path = entry.split(" ", 8)
            state = "deleted" if "D" in sides else "staged" if sides[1] == "." else "unstaged"
            if submodule[0] == "N":
                changes[path] = Change(path, state, None if old == _NO_BLOB else old)
        elif entry.startswith("u "):
            *_, ours, _, path = entry.split(" ", 10)
            changes[path] = Change(path, "conflict", None if ours == _NO_BLOB else ours)
        elif entry.startswith("? ") and not entry.endswith("/"):
            path = entry[2:]
            # After `git rm --cached` a path is listed twice: deleted, and untracked.
            changes[path] = Change(path, "untracked", changes[path].old if path in changes else None)
    return Status(head, branch, tuple(changes.values()))


def dirty_submodules(repo: Repo) -> list[str]:
    """Those with uncommitted changes to tracked files, unless the user has told Git to ignore that."""
    listed = porcelain(repo, "-uno")[2] if (repo.root / ".gitmodules").exists() else []
    # The third field is "S" with a letter or a dot for: a new commit, modified files, untracked files.
    return [entry.split(" ", 8)[8] for entry in listed if entry[0] == "1" and entry[5] == "S" and entry[7] == "M"]


def checkouts(repo: Repo) -> dict[str, str]:
    """The root of each work tree, with its branch or ""."""
    found: dict[str, str] = {}
    root = ""
    for line in os.fsdecode(repo.run("worktree", "list", "--porcelain")).split("\n"):
        if line.startswith("worktree "):
            found[root := line.removeprefix("worktree ")] = ""
        elif line.startswith("branch refs/heads/"):
            found[root] = line.removeprefix("branch refs/heads/")
    return found


def read_index(repo: Repo) -> Index:
    blobs, unwatched, submodules = {}, set(), set()
    for entry in fields(repo.run("ls-files", "--stage", "-v", "-z")):
        # Fixed columns: "H 100644 <40 hex digits> 0\tpath".
        tag, mode, path = entry[0], entry[2:8], entry[52:]
        if mode == "160000":
            submodules.add(path)
        elif mode in _REGULAR:
            if tag not in "HM":
                if not os.path.lexists(f"{repo.root}/{path}"):  # Outside a sparse checkout.
                    continue
                unwatched.add(path)
            blobs[path] = entry[9:49]
    return Index(blobs, frozenset(unwatched), frozenset(submodules))


def read_tree(repo: Repo, commit: str) -> dict[str, str]:
    """Path to blob id, for the regular files of a commit or tree."""
    entries = fields(repo.run("ls-tree", "-r", "-z", "--full-tree", commit))
    return {entry[53:]: entry[12:52] for entry in entries if entry.startswith(_REGULAR)}


def changes_between(repo: Repo, old: str, new: str) -> list[Change]:
    """The regular files that differ between two commits."""
    raw = fields(repo.run("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", old, new))
    changes = []
    for summary, path in zip(raw[::2], raw[1::2], strict=True):
        old_mode, new_mode, blob, _, letter = summary[1:].split(" ")
        if old_mode in _REGULAR or new_mode in _REGULAR:
            state = "deleted" if letter == "D" else "committed"
            changes.append(Change(path, state, blob if old_mode in _REGULAR else None))
    return changes


def attributes(repo: Repo, paths: Iterable[str], *names: str) -> dict[str, dict[str, str]]:
    """For each path, those of the named Git attributes that are specified: "set", "unset" or a value."""
    listed = listing(paths)
    if not listed:
        return {}
    said = fields(repo.attempt("check-attr", "-z", "--stdin", *names, stdin=listed).stdout)
    found: dict[str, dict[str, str]] = {}
    for path, name, value in zip(said[::3], said[1::3], said[2::3], strict=False):
        if value != "unspecified":
            found.setdefault(path, {})[name] = value
    return found


def is_ignored(repo: Repo, path: str) -> bool:
    return repo.attempt("check-ignore", "-z", "--stdin", stdin=listing([f"./{path}"])).returncode == 0

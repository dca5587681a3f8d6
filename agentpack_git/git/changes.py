"""What happened to a file between two trees or in a commit."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from agentpack_git import system
from agentpack_git.errors import GitError
from agentpack_git.git.repo import Repo, id_lines
from agentpack_git.git.trees import EMPTY_TREE, LINK, REGULAR

RAW = ("diff-tree", "-r", "-z", "--no-abbrev")
"""The command whose output `parse` reads."""


class Change(NamedTuple):
    path: str
    old_path: str
    """The path before the change, which differs from `path` after a rename."""
    old: str
    """The blob before; "" for a new file."""
    new: str
    """The blob after; "" for a deleted file, and for one in the work tree that has not been hashed."""
    state: str = "committed"
    """One of committed, deleted, staged, unstaged, untracked and conflict."""

    @property
    def renamed(self) -> bool:
        return self.path != self.old_path


def between(repo: Repo, old: str, new: str, *, links: bool = False) -> list[Change]:
    """The regular files that differ between two trees or commits, and on request the links. No blob is read."""
    output = repo.run(*RAW, "--no-renames", old, new)
    return [change for _, changes in parse(output, links=links) for change in changes]


def files_named(repo: Repo, tree: str, name: str) -> dict[str, str]:
    """The blob of each file of a tree or a commit that has this name, in any folder and in any letter case."""
    with suppress(GitError):
        if oid := repo.object_id(tree):
            return _files_named(repo, oid, name)
    return {}


@lru_cache(maxsize=4)  # Git reads the whole tree for this, and a server or a loop asks again and again.
def _files_named(repo: Repo, oid: str, name: str) -> dict[str, str]:
    output = repo.run(*RAW, EMPTY_TREE, oid, "--", f":(glob,icase)**/{name}")
    return {change.path: change.new for _, changes in parse(output) for change in changes}


def between_with_renames(repo: Repo, old: str, new: str) -> list[Change]:
    """Like `between`, but a moved file is one change. Empty if either side is not here."""
    return [change for _, changes in finding_renames(repo, (old, new)) for change in changes]


def finding_renames(
    repo: Repo, arguments: Sequence[str], commits: Collection[str] = ()
) -> list[tuple[str, list[Change]]]:
    """Run `diff-tree` with the best detection of renames that works: a partial clone may lack the blobs to compare."""
    for detection in ("-M", "-M100%", "--no-renames"):
        done = repo.attempt(*RAW, detection, *arguments, stdin=id_lines(commits))
        if not done.returncode:
            break
    return parse(done.stdout)


def parse(output: bytes, *, links: bool = False) -> list[tuple[str, list[Change]]]:
    """Each header that `--format` printed, with the changes under it. Without a format there is one, which is empty.

    A side that is a submodule, or without `links` a link, counts as no file.
    """
    modes = (*REGULAR, LINK) if links else REGULAR
    groups: list[tuple[str, list[Change]]] = []
    # The last field is empty, or cut short where git died.
    fields = iter(system.fsdecode(output).split("\0")[:-1])
    for field in fields:
        field = field.lstrip("\n")
        if not field.startswith(":"):
            groups.append((field, []))
            continue
        if not groups:
            groups.append(("", []))
        old_mode, new_mode, old, new, letter = field[1:].split(" ")
        old_path = next(fields, "")
        path = next(fields, "") if letter[0] == "R" else old_path
        if new_mode in modes:
            groups[-1][1].append(Change(path, old_path, old if old_mode in modes else "", new))
        elif old_mode in modes:
            groups[-1][1].append(Change(path, old_path, old, "", "deleted"))
    return groups


def guess_renames(found: list[Change]) -> list[Change]:
    """Join a new file to a deleted one with the same content or file name. Unlike Git's detection, it reads no blob."""
    deleted = {key: change for change in found if not change.new for key in (change.old, _name(change.path))}
    if not deleted:
        return found
    joined = []
    for change in found:
        source = None if change.old else deleted.get(change.new) or deleted.get(_name(change.path))
        joined.append(Change(change.path, source.path, source.old, change.new) if source else change)
    moved = {change.old_path for change in joined if change.renamed}
    return [change for change in joined if change.path not in moved]


def _name(path: str) -> str:
    return path.rpartition("/")[2]

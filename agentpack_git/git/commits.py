"""Commits: their messages and changes, where they stand, and how they came to be."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from agentpack_git.git import changes, renames
from agentpack_git.git.changes import Change
from agentpack_git.git.repo import Repo, id_lines

_EACH_COMMIT = ("--stdin", "--always", "--format=%H %at %P%n%B")


class Commit(NamedTuple):
    oid: str
    parents: tuple[str, ...]
    time: int
    """The author's, which a rebase or a cherry-pick keeps."""
    message: str
    changes: tuple[Change, ...]
    """To regular files. A merge has none."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()

    @property
    def edited(self) -> tuple[str, ...]:
        """The paths that were added or changed in place."""
        return tuple(change.path for change in self.changes if change.new and not change.renamed)


def details(repo: Repo, oids: Sequence[str]) -> list[Commit]:
    """In the order given, without those that this repository lacks. Git finds the renames, by similar content."""
    known = present(repo, oids)
    groups = changes.finding_renames(repo, (*_EACH_COMMIT, "--root"), known) if known else []
    return [_commit(header, found) for header, found in groups]


def skim(repo: Repo, oids: Sequence[str]) -> list[Commit]:
    """For thousands of commits. No blob is read, so renames are guessed.

    A root commit and a shallow clone's edge get no changes, as they say nothing about change. A partial clone that
    lacks trees gives the commits up to the first that it cannot compare.
    """
    output = repo.attempt(*changes.RAW, "--no-renames", *_EACH_COMMIT, stdin=id_lines(oids)).stdout
    return [_commit(header, renames.guess(found)) for header, found in changes.parse(output)]


def between(repo: Repo, since: str | None, tip: str) -> list[str]:
    """The commits after `since` up to `tip`, parents first."""
    excluded = [f"^{since}"] if since else []
    return repo.attempt("rev-list", "--reverse", "--date-order", tip, *excluded, "--").stdout.decode().split()


def present(repo: Repo, oids: Collection[str]) -> list[str]:
    """Those of `oids` that are commits here. Notes outlive their commits, and arrive before them."""
    if not oids:
        return []
    # Unlike cat-file, this does not die on an object that a partial clone might be able to fetch.
    flags = ("--no-walk=unsorted", "--ignore-missing", "--missing=allow-any", "--stdin")
    found = set(repo.attempt("rev-list", *flags, stdin=id_lines(oids)).stdout.decode().split())
    return [oid for oid in oids if oid in found]


def reachable(repo: Repo, oids: Collection[str], *tips: str) -> set[str]:
    """Those of `oids` that `tips` lead to, the tips included. A tip may also be `--branches` or the like."""
    known = present(repo, oids)
    if not known:
        return set()
    done = repo.attempt("rev-list", "--stdin", "--not", *tips, "--", stdin=id_lines(known))
    return set() if done.returncode else set(known) - set(done.stdout.decode().split())


def other_branches(repo: Repo) -> list[str]:
    """The tips of the local and remote branches, the newest first, but for this one and the one that it follows."""
    own = {f"refs/heads/{repo.branch()}", repo.ask("rev-parse", "--symbolic-full-name", "@{upstream}")}
    flags = ("--sort=-committerdate", "--format=%(objectname) %(refname) %(symref)")
    lines = os.fsdecode(repo.run("for-each-ref", *flags, "refs/heads", "refs/remotes")).split("\n")[:-1]
    listed = (line.split(" ") for line in lines)
    return list(dict.fromkeys(tip for tip, ref, alias_of in listed if ref not in own and not alias_of))


def reflog(repo: Repo, ref: str, limit: int = 1000) -> dict[str, str]:
    """How `ref` first came to each commit, such as "commit (amend)" or "cherry-pick"."""
    listed = repo.attempt("log", "-g", f"-{limit}", "--format=%H %gs", ref, "--").stdout
    lines = listed.decode(errors="replace").split("\n")
    return {line[:40]: line[41:].partition(":")[0] for line in lines if line}


def _commit(header: str, found: list[Change]) -> Commit:
    first, _, message = header.partition("\n")
    oid, time, parents = first.split(" ", 2)
    seconds = int(time) if time.isdigit() else 0
    return Commit(oid, tuple(parents.split()), seconds, message.replace("\r\n", "\n"), tuple(found))

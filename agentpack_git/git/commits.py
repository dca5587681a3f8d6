"""Single commits read closely: their messages and edits, where they stand, and how they came to be."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from agentpack_git.git.repo import Repo

_NO_FILE = "000000"
_REGULAR = (_NO_FILE, "100644", "100755")


class Edit(NamedTuple):
    """A change to a regular file."""

    path: str
    old_path: str
    """Differs from `path` after a rename."""
    old: str
    """The blob before; "" for a new file."""
    new: str
    """The blob after; "" for a deleted file."""


class Detail(NamedTuple):
    oid: str
    parents: tuple[str, ...]
    time: int
    """The author's, which a rebase or a cherry-pick keeps."""
    message: str
    edits: tuple[Edit, ...]
    """None for a merge."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


def details(repo: Repo, oids: Sequence[str]) -> list[Detail]:
    """In the order given, without those that this repository lacks."""
    flags = ("--stdin", "--always", "--root", "--encoding=UTF-8", "--format=%H %at %P%n%B")
    found: list[tuple[str, list[Edit]]] = []
    for item in _compare(repo, flags, present(repo, oids)):
        if isinstance(item, str):
            found.append((item, []))
        else:
            found[-1][1].append(item)
    return [_detail(header, edits) for header, edits in found]


def edits_between(repo: Repo, old: str, new: str) -> list[Edit]:
    return [item for item in _compare(repo, (old, new), None) if isinstance(item, Edit)]


def renames(repo: Repo, oids: Sequence[str]) -> list[tuple[str, str]]:
    """Each (old, new) path in these commits, by similar content."""
    found = _compare(repo, ("--stdin", "--no-commit-id", "--diff-filter=R"), oids)
    return [(item.old_path, item.path) for item in found if isinstance(item, Edit)]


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
    found = set(repo.attempt("rev-list", *flags, stdin=_listed(oids)).stdout.decode().split())
    return [oid for oid in oids if oid in found]


def reachable(repo: Repo, oids: Collection[str], *tips: str) -> set[str]:
    """Those of `oids` that `tips` lead to, the tips included. A tip may also be `--branches` or the like."""
    known = present(repo, oids)
    if not known:
        return set()
    done = repo.attempt("rev-list", "--stdin", "--not", *tips, "--", stdin=_listed(known))
    return set() if done.returncode else set(known) - set(done.stdout.decode().split())


def other_branches(repo: Repo) -> list[str]:
    """The tips of the local and remote branches, the newest first, but for this one and the one that it follows."""
    own = {f"refs/heads/{repo.branch()}", repo.ask("rev-parse", "--symbolic-full-name", "@{upstream}")}
    flags = ("--sort=-committerdate", "--format=%(objectname) %(refname) %(symref)")
    lines = os.fsdecode(repo.run("for-each-ref", *flags, "refs/heads", "refs/remotes")).split("\n")[:-1]
    listed = (line.split(" ") for line in lines)
    return list(dict.fromkeys(tip for tip, ref, alias_of in listed if ref not in own and not alias_of))


def blobs_at(repo: Repo, commit: str, paths: Collection[str]) -> dict[str, str]:
    """The blob of each of `paths` that is a file in `commit`."""
    if not paths:
        return {}
    listed = repo.attempt("--literal-pathspecs", "ls-tree", "-z", "--full-tree", commit, "--", *paths).stdout
    return {entry[53:]: entry[12:52] for entry in os.fsdecode(listed).split("\0") if entry[7:11] == "blob"}


def reflog(repo: Repo, ref: str, limit: int = 1000) -> dict[str, str]:
    """How `ref` first came to each commit, such as "commit (amend)" or "cherry-pick"."""
    listed = repo.attempt("log", "-g", f"-{limit}", "--no-show-signature", "--format=%H %gs", ref, "--").stdout
    lines = listed.decode(errors="replace").split("\n")
    return {line[:40]: line[41:].partition(":")[0] for line in lines if line}


def _compare(repo: Repo, arguments: Sequence[str], oids: Sequence[str] | None) -> Iterator[str | Edit]:
    """The headers and entries of `diff-tree`."""
    if oids is not None and not oids:
        return
    # A partial clone may lack the blobs that finding similar files needs.
    for detection in ("-M", "-M100%", "--no-renames"):
        done = repo.attempt("diff-tree", "-r", "-z", "--no-abbrev", detection, *arguments, stdin=_listed(oids or ()))
        if not done.returncode:
            break
    fields = iter(os.fsdecode(done.stdout).split("\0"))
    for field in fields:
        field = field.lstrip("\n")
        if field.startswith(":"):
            old_mode, new_mode, old, new, letter = field[1:].split(" ")
            old_path = next(fields)
            path = next(fields) if letter[0] == "R" else old_path
            if old_mode in _REGULAR and new_mode in _REGULAR:
                yield Edit(path, old_path, old * (old_mode != _NO_FILE), new * (new_mode != _NO_FILE))
        elif field:
            yield field


def _detail(header: str, edits: list[Edit]) -> Detail:
    first, _, message = header.partition("\n")
    oid, time, parents = first.split(" ", 2)
    return Detail(
        oid, tuple(parents.split()), int(time) if time.isdigit() else 0, message.replace("\r\n", "\n"), tuple(edits)
    )


def _listed(oids: Collection[str]) -> bytes:
    return "".join(f"{oid}\n" for oid in oids).encode()

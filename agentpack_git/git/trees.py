"""Trees as tables of entries, with their modes, links and submodules."""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from agentpack_git import system
from agentpack_git.git.repo import Repo, fields

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
REGULAR = ("100644", "100755")
LINK, SUBMODULE, ABSENT = "120000", "160000", "000000"


class Entry(NamedTuple):
    mode: str
    oid: str
    """A blob, or the commit of a submodule."""

    def __str__(self) -> str:
        """The entry as journals and `update-index` spell it."""
        return f"{self.mode} {self.oid}"


@lru_cache(maxsize=8)
def entries(repo: Repo, tree: str) -> Mapping[str, Entry]:
    """All that a tree or a commit holds, by path. The answer is remembered, so pass an id and not a name."""
    return {path: Entry(mode, oid) for path, mode, oid in _list(repo, tree)}


def files(repo: Repo, tree: str) -> dict[str, str]:
    """The blob of each regular file in a tree or a commit, by path."""
    return {path: oid for path, mode, oid in _list(repo, tree) if mode in REGULAR}


def blobs_at(repo: Repo, tree: str, paths: Collection[str]) -> dict[str, str]:
    """The blob of each of `paths` that is a file or a link in a tree or a commit. Empty if that is not here."""
    if not paths:
        return {}
    command = ("--literal-pathspecs", "ls-tree", "-z", "--full-tree", tree, "--")
    output = b"".join(repo.attempt(*command, *batch).stdout for batch in system.batches(paths))
    return {path: oid for path, mode, oid in _parse(output) if mode in REGULAR or mode == LINK}


def top_names(repo: Repo, tree: str) -> list[str]:
    """The names at the root of a tree or a commit."""
    return [path for path, _, _ in _parse(repo.run("ls-tree", "-z", "--full-tree", tree))]


def read_file(repo: Repo, tree: str, path: str) -> bytes | None:
    """The content at `path`, through any links that stay inside the tree."""
    output = repo.attempt("cat-file", "--batch", "--follow-symlinks", stdin=system.fsencode(f"{tree}:{path}\n")).stdout
    header, _, content = output.partition(b"\n")
    return content.removesuffix(b"\n") if header.split()[1:2] == [b"blob"] else None


def differing(repo: Repo, one: str, other: str) -> set[str]:
    """The paths in which two trees or commits differ, be it only by a mode or a submodule's commit."""
    return set() if one == other else {path for path, _ in entries(repo, one).items() ^ entries(repo, other).items()}


def _list(repo: Repo, tree: str) -> Iterator[tuple[str, str, str]]:
    return _parse(repo.run("ls-tree", "-r", "-z", "--full-tree", tree))


def _parse(output: bytes) -> Iterator[tuple[str, str, str]]:
    """The path, mode and id in each of `ls-tree`'s records, which read "<mode> <type> <id>\\t<path>"."""
    for record in fields(output):
        facts, _, path = record.partition("\t")
        yield path, facts[:6], facts[-40:]

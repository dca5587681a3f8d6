"""Whole trees as tables of entries, with their modes, links and submodules."""

from collections.abc import Mapping
from functools import lru_cache

from agentpack_git.git.repo import Repo, fields

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
LINK, SUBMODULE, ABSENT = "120000", "160000", "000000"


@lru_cache(maxsize=8)
def entries(repo: Repo, tree: str) -> Mapping[str, str]:
    """Path to "mode blob", for all that a tree or a commit holds."""
    found = {}
    for entry in fields(repo.run("ls-tree", "-r", "-z", "--full-tree", tree)):
        facts, _, path = entry.partition("\t")
        found[path] = facts[:7] + facts[-40:]
    return found


def differing(repo: Repo, one: str, other: str) -> set[str]:
    """The paths in which two trees or commits differ."""
    return set() if one == other else {path for path, _ in entries(repo, one).items() ^ entries(repo, other).items()}

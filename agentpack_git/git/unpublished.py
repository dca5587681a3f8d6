"""The commits that no remote is known to have."""

from dataclasses import dataclass

from agentpack_git.git import trees
from agentpack_git.git.repo import Repo, fields, id_lines


@dataclass(frozen=True)
class Unpublished:
    base: str | None
    """The newest commit before them; None if they go back to the root."""
    paths: frozenset[str]
    count: int


def up_to(repo: Repo, tip: str, *published: str) -> Unpublished:
    """`published` are commits to count as published besides the remote-tracking branches."""
    limits = (tip, "--not", *published, "--remotes", "--")
    listed = repo.run("rev-list", "--boundary", "--ignore-missing", *limits).decode().split()
    commits = [commit for commit in listed if not commit.startswith("-")]
    edge = [commit.removeprefix("-") for commit in listed if commit.startswith("-")]
    if not commits:
        return Unpublished(tip, frozenset(), 0)
    if not edge:
        return Unpublished(None, frozenset(trees.entries(repo, tip)), len(commits))
    # `-c` adds what a merge changed by itself, and none of what it merely brought in.
    flags = ("--stdin", "-r", "-z", "-c", "--root", "--no-renames", "--name-only", "--no-commit-id")
    paths = fields(repo.run("diff-tree", *flags, stdin=id_lines(commits)))
    base = edge[0] if len(edge) == 1 else repo.run("merge-base", "--independent", *edge).decode().split()[0]
    return Unpublished(base, frozenset(paths), len(commits))

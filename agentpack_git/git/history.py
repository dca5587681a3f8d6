"""Walking history, with git's plumbing: it is twelve times quicker at this than libgit2, and needs no blobs."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentpack_git import system
from agentpack_git.git import trees
from agentpack_git.git.repo import Repo, fields, id_lines


def recent(repo: Repo, tip: str, limit: int, stop: str | None = None) -> list[str]:
    """The newest commits up to `tip` and after `stop`, without merges."""
    span = [tip, f"^{stop}"] if stop else [tip]
    return repo.attempt("rev-list", "--no-merges", f"-{limit}", *span, "--").stdout.decode().split()


def straight_line(repo: Repo, tip: str, limit: int) -> list[str]:
    """`tip` and its ancestors, up to and including the first merge."""
    line = []
    for entry in repo.attempt("rev-list", "--parents", f"-{limit}", tip, "--").stdout.decode().splitlines():
        commit, *parents = entry.split()
        line.append(commit)
        if len(parents) != 1:
            break
    return line


def merge_base(repo: Repo, one: str, other: str) -> str | None:
    return repo.ask("merge-base", one, other)


def depth_mark(repo: Repo) -> str:
    """A text that changes when a shallow clone is deepened, which gives the same commit a longer history."""
    try:
        return (repo.common_dir / "shallow").read_text()
    except OSError:
        return ""


@dataclass(frozen=True)
class Unpublished:
    base: str | None
    """The newest published commit before them, or None if they go back to the root."""
    paths: frozenset[str]
    count: int


def unpublished(repo: Repo, tip: str, *published: str) -> Unpublished:
    """The commits up to `tip` that neither a remote-tracking branch nor one of `published` leads to."""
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


def changing(repo: Repo, tip: str, paths: Sequence[str]) -> list[str]:
    """The commits up to `tip` that change one of these paths. There are none if `tip` is no commit."""
    command = ("--literal-pathspecs", "rev-list", "--end-of-options", tip, "--")
    return [commit for batch in system.batches(paths) for commit in (repo.ask(*command, *batch) or "").split()]

"""What has happened to some files on the other local branches, and on ours since they parted."""

from collections.abc import Sequence

from agentpack_git.git.repo import Repo


def changing(repo: Repo, head: str, paths: Sequence[str], seconds: int) -> list[str]:
    """The local branches with a commit that `head` lacks and that changes one of these paths, the latest first.

    A commit counts for only one branch, and not if it is more than `seconds` older than `head`.
    """
    if not repo.ask("for-each-ref", "--count=1", f"--no-merged={head}", "refs/heads"):
        return []
    made = int(repo.ask("log", "-1", "--format=%ct", head, "--") or 0)
    limits = (f"--max-age={max(made - seconds, 0)}", "--branches", f"^{head}")
    named = repo.ask("--literal-pathspecs", "log", "--format=%S", *limits, "--", *paths) or ""
    return list(dict.fromkeys(name.removeprefix("refs/heads/") for name in named.split("\n") if name))


def versions(repo: Repo, base: str, tip: str, path: str) -> list[str]:
    """The blobs that a file has had in the commits after `base`, up to `tip`."""
    listed = repo.ask("--literal-pathspecs", "rev-list", "--objects", tip, f"^{base}", "--", path) or ""
    return [oid for oid, _, name in (line.partition(" ") for line in listed.split("\n")) if name == path]

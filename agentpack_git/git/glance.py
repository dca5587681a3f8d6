"""A few questions to git, for an agent's hook that must find out quickly whether it has anything to say.

`Repo` needs `subprocess` and `pathlib`, which take longer to load than such a hook may take in all.
"""

import os

from agentpack_git.git import defaults


def places(folder: str, ref: str) -> tuple[str, str, str, str] | None:
    """The work tree's root, its git directory, and the ids of HEAD and of `ref`, each "" if there is none."""
    lines = _output(
        folder, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--revs-only", "HEAD", ref
    ).splitlines()
    if len(lines) < 2 or not os.path.isdir(lines[1]):
        return None
    root, git_dir, head, id = (*lines, "", "")[:4]
    return root, git_dir, head, id


def config(root: str, key: str) -> str:
    return _output(root, "config", "--get", key).strip()


def is_tracked(root: str, path: str) -> bool:
    return bool(_output(root, "--literal-pathspecs", "ls-files", "--", path))


def uncommitted(root: str) -> list[str]:
    """The paths that differ from HEAD, and the untracked ones that are not ignored."""
    entries = _output(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all").split("\0")
    return [entry[len("XY ") :] for entry in entries if entry]


def _output(folder: str, *arguments: str) -> str:
    reading, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    command = defaults.command_line(("-C", folder, *arguments))
    with open(reading, "rb") as pipe:
        try:
            child = os.posix_spawnp("git", command, defaults.environment(), file_actions=streams)
        finally:
            os.close(writing)
        printed = pipe.read()
    os.waitpid(child, 0)
    return os.fsdecode(printed)

"""A few questions to git, for an agent's hook that must find out quickly whether it has anything to say.

`Repo` needs `subprocess` and `pathlib`, which take longer to load than such a hook may take in all.
"""

import os

from agentpack_git.git import defaults


def places(folder: str, ref: str = "HEAD") -> tuple[str, str, str] | None:
    """The root of the work tree, its git directory, and the id of `ref` or "". None outside a work tree."""
    lines = _output(folder, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--revs-only", ref).split("\n")
    if len(lines) < 3 or not os.path.isdir(lines[1]):
        return None
    return lines[0], lines[1], lines[2]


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

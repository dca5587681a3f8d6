"""A few questions to git, for an agent's hook that must find out quickly whether it has anything to say.

`Repo` needs `subprocess` and `pathlib`, which take about as long to load as such a hook takes in all.
"""

import os
from collections.abc import Iterable, Iterator

from agentpack_git import system
from agentpack_git.git import defaults


class WorkTree:
    def __init__(self, root: str, common_dir: str, head: str = "", named: str = "") -> None:
        self.root = root
        self.common_dir = common_dir
        self.head = head
        """The id of HEAD, or "" before the first commit."""
        self.named = named
        """The id of the other revision that was asked for, or "" if there is none."""


def work_tree(folder: str, revision: str = "HEAD") -> WorkTree | None:
    """The work tree that holds `folder`, or None outside of one."""
    questions = ("--path-format=absolute", "--show-toplevel", "--git-common-dir", "--revs-only", "HEAD", revision)
    lines = _output(folder, "rev-parse", *questions).splitlines()
    return WorkTree(*lines[:4]) if len(lines) >= 2 and os.path.isdir(lines[1]) else None


def root_of(path: str) -> str:
    """The nearest folder at or above a real `path` that has a `.git`, or "". The path need not exist."""
    while not os.path.lexists(os.path.join(path, ".git")):
        if path == (path := os.path.dirname(path)):
            return ""
    return path


def config(root: str, key: str) -> str:
    return _output(root, "config", "--get", key).strip()


def branch(root: str) -> str:
    """The branch that is checked out, or "" on a detached HEAD."""
    return _output(root, "symbolic-ref", "--quiet", "HEAD").strip().removeprefix("refs/heads/")


def names(root: str) -> list[str]:
    """The name of the branch that is checked out, or "" on a detached HEAD, and then those that it had before."""
    if not (name := branch(root)):
        return [""]
    opening = "Branch: renamed refs/heads/"
    flags = ("--walk-reflogs", "--format=%gs", f"--grep-reflog=^{opening}")
    renamings = _output(root, "log", *flags, f"refs/heads/{name}", "--").splitlines()
    return [name, *(line.removeprefix(opening).split()[0] for line in renamings if line.startswith(opening))]


def switches(root: str) -> list[tuple[float, str]]:
    """When this work tree left a branch or a commit for another, with the name of the one it left. Oldest first."""
    opening = "checkout: moving from "
    flags = ("--walk-reflogs", "--date=unix", "--format=%gd %gs", f"--grep-reflog=^{opening}", "-200")
    entries = (line.partition(f"}} {opening}") for line in _output(root, "log", *flags, "HEAD", "--").splitlines())
    return [(float(selector.partition("{")[2]), move.split()[0]) for selector, _, move in entries if move][::-1]


def tracked(root: str, paths: Iterable[str]) -> set[str]:
    command = ("--literal-pathspecs", "ls-files", "-z", "--")
    return {path for batch in system.batches(paths) for path in _output(root, *command, *batch).split("\0")}


def files(root: str, commit: str = "") -> Iterator[tuple[str, bool]]:
    """The full path of each file that is not ignored, and whether Git tracks it. Submodules' files are among them.

    So are the files of `commit` that have been deleted since, but not those outside a sparse checkout.
    """
    earlier = [f"--with-tree={commit}"] if commit else []
    listed = _output(root, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", *earlier)
    has_submodules = os.path.exists(f"{root}/.gitmodules")
    for entry in listed.split("\0")[:-1]:
        tag, path = entry[0], f"{root}/{entry[2:]}"
        # A name that ends in a slash is an untracked repository, such as a work tree inside this one.
        if tag == "S" or path.endswith("/") or (tag == "?" and system.is_finder_file(path)):
            continue
        if has_submodules and os.path.lexists(f"{path}/.git"):
            yield from files(path)
        else:
            yield path, tag != "?"


def _output(folder: str, *arguments: str) -> str:
    command = defaults.command_line(("-C", folder, *arguments))
    return system.fsdecode(system.output_of(command, defaults.environment()))

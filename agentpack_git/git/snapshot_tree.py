"""The work tree as `git add -A` would commit it, written through a copy of the index. The real one is only read."""

import os
import re
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from agentpack_git.git import worktree
from agentpack_git.git.objects import read_blob
from agentpack_git.git.own_output import OwnOutput
from agentpack_git.git.repo import Repo, fields, listing
from agentpack_git.git.trees import ABSENT, SUBMODULE, Entry, entries

INTENT = ("intent-to-add",)
MOST_BYTES = 256 << 20
"""A larger untracked file is left alone like an ignored one, instead of being copied into the object database."""

_OWN = "agentpack/loop"
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_MOST_NEWLY_IGNORED = 1000
"""More files than this in one folder are an environment or a build, and stay ignored."""
# Tools drop these wherever they run, whether or not the project ignores them.
_LITTER = re.compile(
    r"^\.agentpack/|(?:^|/)(?:__pycache__/|\.pytest_cache/|\.DS_Store$|\.aider\.(?:tags\.cache[^/]*/|\w+\.history[^/]*$))"
)
# A copy must not write a shared index beside the real one, run the user's hooks, or die of mixed line ends.
_ASIDE = ("core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath=/dev/null", "core.safecrlf=false")


@dataclass(frozen=True)
class View:
    """Git's view of the work tree at one moment."""

    tree: str
    head: str | None
    branch: str | None
    untracked: tuple[str, ...]
    """Those that the tree holds."""
    ignored: tuple[str, ...]
    """What was on disk but is not in the tree. A folder ends with a slash."""
    staged: dict[str, tuple[str, ...]]
    """Where the index differs from HEAD: "mode blob stage" for each entry, or `INTENT`."""
    unwatched: tuple[str, ...]
    """Present, but marked assume-unchanged or skip-worktree."""
    too_large: tuple[str, ...]


def own_folder(repo: Repo) -> Path:
    """Private to this work tree, and out of reach of `git clean`."""
    return repo.git_dir / _OWN


def other_folders(repo: Repo) -> list[Path]:
    """The `own_folder` of each other work tree."""
    git_dirs = (repo.common_dir, *sorted(repo.common_dir.glob("worktrees/*")))
    return [git_dir / _OWN for git_dir in git_dirs if git_dir != repo.git_dir]


@contextmanager
def scratch(repo: Repo) -> Iterator[Path]:
    """A temporary folder. If a kill leaves it behind, it is in nobody's way."""
    own_folder(repo).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="tmp-", dir=own_folder(repo)) as folder:
        yield Path(folder)


def view(repo: Repo, earlier: View | None = None, also: Collection[str] = ()) -> View:
    """Write the work tree as a tree, with the paths in `also` even if they are ignored.

    What `earlier` held stays in and what it left out stays out, so that a change to the ignore rules never looks like
    the creation or the deletion of a file.
    """
    head, branch, dirty, untracked, ignored, staged = _status(repo)
    index = _index(repo, _stamp(repo.git_dir / "index"))
    unwatched = index.unwatched.union(earlier.unwatched if earlier else ())
    wanted = dirty | untracked | unwatched | set(also)
    hidden: set[str] = set()
    if earlier:
        held, left_out = entries(repo, earlier.tree), set(earlier.ignored)
        left_out.update(f"{path}/" for path, entry in held.items() if entry.mode == SUBMODULE)
        wanted |= {path for path in held.keys() - index.blobs.keys() if is_file(repo, path)}
        untracked |= {path for path in wanted if path in held and covering(ignored, path) and path not in index.blobs}
        if any(path.endswith(".gitignore") for path in wanted | staged.keys()):
            newly = _newly_ignored(repo, held, [path for path in ignored if not covering(left_out, path)])
            wanted, untracked = wanted | newly, untracked | newly
        for path in (wanted | index.blobs.keys() | staged.keys()) - held.keys() - set(also):
            if cover := covering(left_out, path):
                hidden.add(path)
                ignored.add(cover)

    add, remove, too_large = set(), set(hidden), set()
    for path in wanted - hidden:
        place = f"{repo.root}/{path}"
        if path in index.submodules and os.path.isdir(place):
            add.add(path)
        elif not is_file(repo, path):
            remove.add(path)
        elif not os.path.islink(place) and not os.access(place, os.R_OK):
            ignored.add(path)
        elif path in untracked and path not in also and os.lstat(place).st_size > MOST_BYTES:
            too_large.add(path)
        else:
            add.add(path)

    with _aside(repo) as env:
        with suppress(FileNotFoundError):
            # With its time, by which Git knows the entries that may have changed within the same tick.
            shutil.copy2(repo.git_dir / "index", env["GIT_INDEX_FILE"])
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            _update(repo, env, index.unwatched, flag)
        _update(repo, env, remove, "--force-remove")
        _update(repo, env, add, "--add", "--remove", "--replace")
        tree = _write(repo, env)
    listed = (untracked & add, ignored | too_large, unwatched, too_large)
    new, left, flagged, large = (tuple(sorted(paths)) for paths in listed)
    return View(tree, head, branch, new, left, staged, flagged, large)


def without(repo: Repo, tree: str, paths: Iterable[str]) -> str:
    """`tree` less some paths."""
    if not (present := [path for path in paths if path in entries(repo, tree)]):
        return tree
    with _aside(repo) as env:
        repo.run(*_settings(), "-c", "core.sparseCheckout=false", "read-tree", tree, env=env)
        _update(repo, env, present, "--force-remove")
        return _write(repo, env)


def covering(ignored: Collection[str], path: str) -> str | None:
    """The entry of an ignored list that is `path` or one of its folders."""
    end = 0
    while end := path.find("/", end) + 1:
        if path[:end] in ignored:
            return path[:end]
    return path if path in ignored else None


def behind_link(repo: Repo, path: str) -> bool:
    """Whether a folder on the way to `path` is a symbolic link, so that the path names a file somewhere else."""
    while path := path.rpartition("/")[0]:
        if os.path.islink(f"{repo.root}/{path}"):
            return True
    return False


def _newly_ignored(repo: Repo, held: Mapping[str, Entry], ignored: Iterable[str]) -> set[str]:
    """The files among `ignored` that the rules of an earlier tree, `held`, would not have hidden."""
    files: list[str] = []
    for entry in (entry for entry in ignored if not _LITTER.search(entry)):
        inside = [entry]
        if entry.endswith("/"):
            found = islice((repo.root / entry).rglob("*"), _MOST_NEWLY_IGNORED + 1)
            inside = [str(path.relative_to(repo.root)) for path in found]
        if len(inside) <= _MOST_NEWLY_IGNORED and not any(path.endswith("/.git") for path in inside):
            files += (path for path in inside if is_file(repo, path) and not _LITTER.search(path))
    if not files:
        return set()
    with _aside(repo) as env:
        rules = Path(env["GIT_INDEX_FILE"]).with_name("rules")
        rules.mkdir()
        for path in (path for path in held if f"/{path}".endswith("/.gitignore")):
            (rules / path).parent.mkdir(parents=True, exist_ok=True)
            (rules / path).write_bytes(read_blob(repo, held[path].oid) or b"")
        env |= {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(rules)}
        asked = listing(f"./{path}" for path in files)
        done = repo.attempt("-C", str(rules), "check-ignore", "--no-index", "-z", "--stdin", stdin=asked, env=env)
    return set() if done.returncode > 1 else set(files) - {path[2:] for path in fields(done.stdout)}


def is_file(repo: Repo, path: str) -> bool:
    try:
        mode = os.lstat(f"{repo.root}/{path}").st_mode
    except (FileNotFoundError, NotADirectoryError):
        return False
    return (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) and not behind_link(repo, path)


def _status(repo: Repo) -> tuple[str | None, str | None, set[str], set[str], set[str], dict[str, tuple[str, ...]]]:
    """Unlike `worktree.status`, this keeps what a restore needs: index entries, ignored paths and submodules."""
    head, branch, listed = worktree.porcelain(repo, "-uall", "--ignored=matching", "--ignore-submodules=dirty")
    dirty, untracked, ignored = set(), set(), set()
    staged: dict[str, tuple[str, ...]] = {}
    own_output = OwnOutput()
    for entry in listed:
        path = entry[2:]
        if entry[0] == "1":
            _, sides, _, _, mode, _, _, blob, path = entry.split(" ", 8)
            if sides[1] != ".":
                dirty.add(path)
            # Once its file is deleted, an intent to add is listed as if HEAD had an empty file, or as deleted twice.
            unborn = sides == ".D" and blob == _EMPTY_BLOB and not (head and path in entries(repo, head))
            if sides[1] == "A" or sides == "DD" or unborn:
                staged[path] = INTENT
            elif sides[0] != ".":
                staged[path] = () if mode == ABSENT else (f"{mode} {blob} 0",)
        elif entry[0] == "u":
            *facts, path = entry.split(" ", 10)
            dirty.add(path)
            staged[path] = tuple(f"{facts[2 + n]} {facts[6 + n]} {n}" for n in (1, 2, 3) if facts[2 + n] != ABSENT)
        elif entry[0] in "?!" and (litter := _LITTER.search(path)):
            ignored.add(path[: litter.end()])
        elif entry[0] == "?" and own_output.holds(f"{repo.root}/{path}"):
            ignored.add(path)
        elif entry[0] == "?" and not path.endswith("/"):
            untracked.add(path)
        elif entry[0] in "?!":  # An untracked folder is a nested repository.
            ignored.add(path)
    return head, branch, dirty, untracked, ignored, staged


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        facts = path.stat()
    except FileNotFoundError:
        return ()
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


@lru_cache(maxsize=1)
def _index(repo: Repo, stamp: tuple[int, ...]) -> worktree.Index:
    return worktree.read_index(repo)


@contextmanager
def _aside(repo: Repo) -> Iterator[dict[str, str]]:
    with scratch(repo) as folder:
        yield {"GIT_INDEX_FILE": f"{folder}/index"}


def _settings() -> list[str]:
    return [word for setting in _ASIDE for word in ("-c", setting)]


def _update(repo: Repo, env: dict[str, str], paths: Collection[str], *flags: str) -> None:
    if paths:
        repo.run(*_settings(), "update-index", *flags, "-z", "--stdin", stdin=listing(sorted(paths)), env=env)


def _write(repo: Repo, env: dict[str, str]) -> str:
    # A partial clone lacks the blobs outside its sparse cone.
    return repo.run(*_settings(), "write-tree", "--missing-ok", env=env).decode().strip()

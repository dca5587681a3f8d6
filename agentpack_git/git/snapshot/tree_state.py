"""The work tree as `git add -A` would commit it, written through a copy of the index. The real one is only read."""

import os
import re
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypeVar, cast

from agentpack_git import system
from agentpack_git.git import submodules, worktree
from agentpack_git.git.objects import read_blob
from agentpack_git.git.repo import Repo, fields, listing
from agentpack_git.git.snapshot import object_store
from agentpack_git.git.trees import ABSENT, EMPTY_TREE, SUBMODULE, Entry, differing, entries
from agentpack_git.store import places
from agentpack_git.system import folded

INTENT = ("intent-to-add",)
MOST_BYTES = 256 << 20
"""A larger untracked file is left alone like an ignored one, instead of being copied into the object database."""

_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_MOST_IGNORED_FILES = 1000
"""More files than this in one folder are an environment or a build, which is never looked into."""
# Tools drop these wherever they run, whether or not the project ignores them.
LITTER = re.compile(
    r"^\.agentpack/|(?:^|/)(?:__pycache__/|\.pytest_cache/|\.DS_Store$|\.aider\.(?:tags\.cache[^/]*/|\w+\.history[^/]*$))"
)
# A copy must not write a shared index beside the real one, run the user's hooks, or die of mixed line ends.
_ASIDE = ("core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath=/dev/null", "core.safecrlf=false")
QUIETLY = tuple(word for setting in _ASIDE for word in ("-c", setting))


@dataclass(frozen=True, kw_only=True)
class TreeState:
    """The work tree and its index at one moment, as Git sees them."""

    tree: str
    head: str | None
    branch: str | None
    untracked: tuple[str, ...]
    """The untracked files that `tree` holds."""
    ignored: tuple[str, ...]
    """What was on disk but is not in the tree. A folder ends with a slash."""
    staged: dict[str, tuple[str, ...]]
    """Where the index differs from HEAD: "mode blob stage" for each entry, or `INTENT`."""
    unwatched: tuple[str, ...]
    """The files that are on disk, but marked assume-unchanged or skip-worktree."""
    too_large: tuple[str, ...]
    excludes: tuple[str, ...] | None = None
    """The lines of `info/exclude`, which no tree holds."""
    submodules: tuple["TreeState", ...] = ()
    """The states of the submodules that are checked out, at any depth."""
    folder: str = ""
    """Where a submodule is, such as `lib/`. Its paths begin there."""

    @property
    def parts(self) -> tuple[Self, ...]:
        """The work tree itself, then its submodules."""
        return cast("tuple[Self, ...]", (self, *self.submodules))

    def part(self, folder: str) -> Self | None:
        return next((part for part in self.parts if part.folder == folder), None)

    def locate(self, path: str) -> tuple[Self, str]:
        """The part that holds `path`, and the path within it."""
        if not self.submodules:
            return self, path
        part = max((part for part in self.parts if path.startswith(part.folder)), key=lambda part: len(part.folder))
        return part, path.removeprefix(part.folder)


TreeStateT = TypeVar("TreeStateT", bound=TreeState)


@contextmanager
def scratch(repo: Repo) -> Iterator[Path]:
    """A temporary folder inside the git directory, where no commit can pick it up if a kill leaves it behind."""
    repo.loop_folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=places.SCRATCH.removesuffix("*/"), dir=repo.loop_folder) as folder:
        yield Path(folder)


def read(repo: Repo, earlier: TreeState | None = None, also: Collection[str] = ()) -> TreeState:
    """Write the work tree as a tree, with the paths in `also` even if they are ignored.

    What `earlier` held stays in and what it left out stays out, so that a change to the ignore rules never looks like
    the creation or the deletion of a file.
    """
    folders = list(submodule_folders(repo))
    wanted = submodules.split(folders, also)
    inner = []
    for folder in folders:
        seen = _read_one(submodules.at(repo, folder), earlier.part(folder) if earlier else None, wanted.get(folder, ()))
        inner.append(replace(seen, folder=folder))
    return replace(_read_one(repo, earlier, wanted.get("", ())), submodules=tuple(inner))


def uncommitted(repo: Repo, parts: Iterable[TreeState]) -> set[str]:
    """The paths, from the outermost root, in which these parts of a state differ from their HEAD."""
    found: set[str] = set()
    for part in parts:
        paths = differing(submodules.at(repo, part.folder), part.head or EMPTY_TREE, part.tree)
        found.update(part.folder + path for path in paths)
    return found


def changed(repo: Repo, old: TreeState, new: TreeState) -> set[str]:
    """The paths in which two states differ, also inside the submodules that both have."""
    found: set[str] = set()
    for was in old.parts:
        if now := new.part(was.folder):
            found.update(was.folder + path for path in differing(submodules.at(repo, was.folder), was.tree, now.tree))
    return found


def untracked(seen: TreeState) -> set[str]:
    """The untracked files of a state, also those inside submodules."""
    return {part.folder + path for part in seen.parts for path in part.untracked}


def submodule_folders(repo: Repo, outer: str = "") -> Iterator[str]:
    for path in sorted(worktree.read_index(submodules.at(repo, outer)).submodules):
        if submodules.is_checked_out(repo, folder := f"{outer}{path}/"):
            yield folder
            yield from submodule_folders(repo, folder)


def _read_one(repo: Repo, earlier: TreeState | None, also: Collection[str]) -> TreeState:
    """The state of one repository, in which a submodule is only its commit."""
    object_store.sweep(repo)
    status, index, forced = _status(repo), worktree.read_index(repo), set(also)
    known_to_git = status.untracked | index.blobs.keys() if ignores_case(repo) else set()
    unwatched = index.unwatched.union(earlier.unwatched if earlier else ())
    wanted = status.dirty | status.untracked | unwatched | forced
    hidden = _keep_to_earlier(repo, earlier, status, wanted, forced, index.blobs) if earlier else set()

    # After `git mv Cart.py cart.py` on a Mac, `Cart.py` still seems to be there. It is not a second file.
    if unknown := wanted - known_to_git - status.dirty:
        spelled_otherwise = set(map(folded, known_to_git))
        wanted -= {path for path in unknown if folded(path) in spelled_otherwise}

    add, remove, too_large = set(), set(hidden), set()
    for path in wanted - hidden:
        place = f"{repo.root}/{path}"
        if path in index.submodules and os.path.isdir(place):
            add.add(path)
        elif not is_file(repo, path):
            remove.add(path)
        elif not os.path.islink(place) and not os.access(place, os.R_OK):
            status.ignored.add(path)
        elif path in status.untracked and path not in forced and os.lstat(place).st_size > MOST_BYTES:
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
    return TreeState(
        tree=tree,
        head=status.head,
        branch=status.branch,
        untracked=tuple(sorted(status.untracked & add)),
        ignored=tuple(sorted(status.ignored | too_large)),
        staged=status.staged,
        unwatched=tuple(sorted(unwatched)),
        too_large=tuple(sorted(too_large)),
        excludes=_excludes(repo),
    )


def _keep_to_earlier(
    repo: Repo, earlier: TreeState, status: "_Status", wanted: set[str], forced: set[str], tracked: Mapping[str, str]
) -> set[str]:
    """Add what `earlier` held to `wanted` and to `status`. Returns what it left out, and Git would now take."""
    held, left_out = entries(repo, earlier.tree), set(earlier.ignored)
    left_out.update(f"{path}/" for path, entry in held.items() if entry.mode == SUBMODULE)
    loose = {path for path in held.keys() - tracked.keys() if is_file(repo, path)}
    wanted |= loose
    status.untracked |= {path for path in loose if covering(status.ignored, path)}
    new_excludes = set() if earlier.excludes is None else set(_excludes(repo)).difference(earlier.excludes)
    if new_excludes or any(path.endswith(".gitignore") for path in wanted | status.staged.keys()):
        appeared = files_in(repo, [path for path in status.ignored if not covering(left_out, path)])
        newly = _newly_ignored(repo, held, new_excludes, appeared) if appeared else set()
        wanted |= newly
        status.untracked |= newly
    hidden = set()
    for path in (wanted | tracked.keys() | status.staged.keys()) - held.keys() - forced:
        if cover := covering(left_out, path):
            hidden.add(path)
            status.ignored.add(cover)
    return hidden


def leaving_out(repo: Repo, seen: TreeStateT, paths: Collection[str]) -> TreeStateT:
    """A state as it would be if Git ignored these untracked files."""
    return replace(
        seen,
        tree=without(repo, seen.tree, paths),
        untracked=tuple(path for path in seen.untracked if path not in paths),
        ignored=tuple(sorted({*seen.ignored, *paths})),
    )


def ignores_case(repo: Repo) -> bool:
    """Whether the disk takes two spellings of a name for one file, as a Mac's does."""
    return os.path.lexists(repo.root / ".GIT")


def without(repo: Repo, tree: str, paths: Iterable[str]) -> str:
    """`tree` less some paths."""
    return altered(repo, tree, {path: None for path in paths if path in entries(repo, tree)})


def altered(repo: Repo, tree: str, changes: Mapping[str, Entry | None]) -> str:
    """`tree` with other entries at some paths; None removes one."""
    if not changes:
        return tree
    lines = [f"{entry or Entry('0', '0' * 40)}\t{path}" for path, entry in changes.items()]
    with _aside(repo) as env:
        repo.run(*QUIETLY, "-c", "core.sparseCheckout=false", "read-tree", tree, env=env)
        repo.run(*QUIETLY, "update-index", "-z", "--index-info", stdin=listing(lines), env=env)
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


def _excludes(repo: Repo) -> tuple[str, ...]:
    try:
        return tuple(
            line.strip() for line in system.fsdecode((repo.common_dir / "info/exclude").read_bytes()).split("\n")
        )
    except OSError:
        return ()


def files_in(repo: Repo, ignored: Iterable[str]) -> list[str]:
    """The files of an ignored list, without litter, nested repositories and folders as large as an environment."""
    files: list[str] = []
    for entry in (entry for entry in ignored if not LITTER.search(entry)):
        inside = list(islice(_walk(repo, entry), _MOST_IGNORED_FILES + 1)) if entry.endswith("/") else [entry]
        if len(inside) <= _MOST_IGNORED_FILES:
            files += (path for path in inside if not LITTER.search(path))
    return files


def _walk(repo: Repo, folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(f"{repo.root}/{folder}"):
        if ".git" in (*folders, *names):
            folders.clear()
        else:
            yield from (system.slashed(os.path.join(parent, name).removeprefix(f"{repo.root}/")) for name in names)


def _newly_ignored(repo: Repo, held: Mapping[str, Entry], new_excludes: set[str], files: list[str]) -> set[str]:
    """Those of `files` that the rules of an earlier tree, `held`, would not have hidden."""
    with _aside(repo) as env:
        rules = Path(env["GIT_INDEX_FILE"]).with_name("rules")
        rules.mkdir()
        for path in (path for path in held if f"/{path}".endswith("/.gitignore")):
            (rules / path).parent.mkdir(parents=True, exist_ok=True)
            (rules / path).write_bytes(read_blob(repo, held[path].oid) or b"")
        env |= {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(rules)}
        asked = listing(f"./{path}" for path in files)
        done = repo.attempt("-C", str(rules), "check-ignore", "--no-index", "-v", "-z", "--stdin", stdin=asked, env=env)
    # Each match has four fields: the file of rules, the line, the pattern and the path.
    said = fields(done.stdout)
    matches = zip(said[2::4], said[3::4], strict=True)
    hidden = {
        path.removeprefix("./") for rule, path in matches if not rule.startswith("!") and rule not in new_excludes
    }
    return set() if done.returncode > 1 else set(files) - hidden


def is_file(repo: Repo, path: str) -> bool:
    try:
        mode = os.lstat(f"{repo.root}/{path}").st_mode
    except (FileNotFoundError, NotADirectoryError):
        return False
    return (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) and not behind_link(repo, path)


@dataclass
class _Status:
    head: str | None
    branch: str | None
    dirty: set[str]
    untracked: set[str]
    ignored: set[str]
    staged: dict[str, tuple[str, ...]]


def _status(repo: Repo) -> _Status:
    """Unlike `worktree.status`, this keeps what a restore needs: index entries, ignored paths and submodules."""
    head, branch, listed = worktree.porcelain(repo, "-uall", "--ignored=matching", "--ignore-submodules=dirty")
    status = _Status(head, branch, set(), set(), set(), {})
    for entry in listed:
        kind, path = entry[0], entry[2:]
        if kind == "1":
            _read_changed(repo, status, entry)
        elif kind == "u":
            *facts, path = entry.split(" ", 10)
            stages = zip(facts[3:6], facts[7:10], "123", strict=True)
            status.dirty.add(path)
            status.staged[path] = tuple(f"{mode} {blob} {stage}" for mode, blob, stage in stages if mode != ABSENT)
        elif litter := LITTER.search(path):
            status.ignored.add(path[: litter.end()])
        # An untracked folder is a nested repository.
        elif kind == "!" or path.endswith("/") or _is_our_output(f"{repo.root}/{path}"):
            status.ignored.add(path)
        else:
            status.untracked.add(path)
    return status


def _is_our_output(file: str) -> bool:
    """Whether we write to this file ourselves, as after `2> loop.log`. It grows while we work, and is no one's edit."""
    with suppress(OSError):
        facts = os.lstat(file)
        return any(os.path.samestat(facts, os.fstat(descriptor)) for descriptor in (1, 2))
    return False


def _read_changed(repo: Repo, status: _Status, entry: str) -> None:
    _, sides, _, _, mode, _, _, blob, path = entry.split(" ", 8)
    if sides[1] != ".":
        status.dirty.add(path)
    # Once its file is deleted, an intent to add is listed as if HEAD had an empty file, or as deleted twice.
    unborn = sides == ".D" and blob == _EMPTY_BLOB and not (status.head and path in entries(repo, status.head))
    if sides[1] == "A" or sides == "DD" or unborn:
        status.staged[path] = INTENT
    elif sides[0] != ".":
        status.staged[path] = () if mode == ABSENT else (f"{mode} {blob} 0",)


@contextmanager
def _aside(repo: Repo) -> Iterator[dict[str, str]]:
    with scratch(repo) as folder:
        yield {"GIT_INDEX_FILE": f"{folder}/index", **object_store.writing(repo)}


def _update(repo: Repo, env: dict[str, str], paths: Collection[str], *flags: str) -> None:
    if paths:
        repo.run(*QUIETLY, "update-index", *flags, "-z", "--stdin", stdin=listing(sorted(paths)), env=env)


def _write(repo: Repo, env: dict[str, str]) -> str:
    # A partial clone lacks the blobs outside its sparse cone.
    return repo.run(*QUIETLY, "write-tree", "--missing-ok", env=env).decode().strip()

"""Finding the repository, and running git in it."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentpack_git import files, system
from agentpack_git.errors import GitError, RepositoryError, UsageError
from agentpack_git.git import defaults
from agentpack_git.store import places
from agentpack_git.text import one_line

# A partial clone would fetch missing objects by itself; older gits know only the second switch.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
# These take a lock and are soon done. In a session of their own they outlive a kill of ours, and so give it back.
_LOCKING = ("add", "config", "update-index", "update-ref")
# These only read objects, so they may see those of our snapshots too. Any other command might come to depend on one.
_READING = ("cat-file", "diff-tree", "ls-tree")
_OPERATIONS = (
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
)


@dataclass(frozen=True)
class Repo:
    """One work tree of a repository. It holds only paths, so it never goes stale."""

    root: Path
    git_dir: Path
    """This work tree's own git directory."""
    common_dir: Path
    """The git directory that all work trees share."""
    objects_dir: Path

    @property
    def snapshot_objects(self) -> Path:
        """The object directory of our snapshots, which Git knows nothing of."""
        return self.common_dir / places.SNAPSHOT_OBJECTS

    @property
    def loop_folder(self) -> Path:
        """The private files of this work tree's loops and checks, out of reach of `git clean`."""
        return self.git_dir / places.LOOP

    def is_writable(self) -> bool:
        """Whether objects, refs and our own files can go into the git directory. Some agents' sandboxes forbid it."""
        own = self.git_dir / places.SHARED
        return files.is_writable(self.git_dir, self.common_dir, self.objects_dir, self.common_dir / "refs", own)

    def with_snapshots(self) -> dict[str, str]:
        """The variables with which a git command also finds the objects of snapshots."""
        return alternate(self.snapshot_objects) if self.snapshot_objects.is_dir() else {}

    def attempt(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, network: bool = False
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git at the root, whatever its exit status. It takes no optional lock, so it never rewrites the index."""
        environment = defaults.environment()
        if not network:
            environment |= _OFFLINE
        if self.git_dir != self.root / ".git":
            environment |= {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root)}
        if defaults.verb(args) in _READING:
            environment |= self.with_snapshots()
        environment |= env or {}
        # A scratch index locks nobody out, and filling one runs filters, which may need the terminal.
        sheltered = defaults.verb(args) in _LOCKING and "GIT_INDEX_FILE" not in environment
        return _git(args, self.root, environment, stdin, sheltered=sheltered)

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        """The output of a git command that must succeed."""
        done = self.attempt(*args, stdin=stdin, env=env)
        if not done.returncode:
            return done.stdout
        if defaults.verb(args) in ("ls-tree", "diff-tree") and self.config(r"^remote\..*\.promisor$"):
            raise GitError(
                "this partial clone lacks objects that are needed here, and nothing is fetched unasked",
                "fetch those of a commit with `git diff --stat COMMIT`, then run it again",
            )
        raise GitError(f"git {defaults.verb(args)} failed: {complaint(done)}", "check the repository with `git status`")

    def ask(self, *args: str) -> str | None:
        """The one-line answer of a git command, or None where it has none."""
        done = self.attempt(*args)
        return None if done.returncode else system.fsdecode(done.stdout).removesuffix("\n")

    def head(self) -> str | None:
        """The current commit; None before the first."""
        return self.object_id("HEAD^{commit}")

    def object_id(self, name: str) -> str | None:
        """The id of what `name` means to Git, such as a ref or `COMMIT^{tree}`. A user's text needs `resolve`."""
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", name)

    def branch(self) -> str | None:
        """The current branch, also while it is being rebased; None on a detached HEAD."""
        name = self.ask("symbolic-ref", "--quiet", "HEAD") or self.rebased_branch()
        return name.removeprefix("refs/heads/") if name else None

    def rebased_branch(self) -> str | None:
        for folder in ("rebase-merge", "rebase-apply"):
            try:
                name = system.fsdecode((self.git_dir / folder / "head-name").read_bytes()).strip()
            except OSError:
                continue
            if name.startswith("refs/heads/"):
                return name.removeprefix("refs/heads/")
        return None

    def operation(self) -> str | None:
        """The merge, rebase or the like that is under way."""
        return next((name for marker, name in _OPERATIONS if (self.git_dir / marker).exists()), None)

    def resolve(self, revision: str) -> str:
        """The commit that a user's revision names."""
        # Peeled in a second step, because `:/text^{commit}` would search for the suffix too.
        found = "\0" not in revision and self.object_id(revision)
        commit = found and found[0] != "^" and self.object_id(f"{found}^{{commit}}")
        if not commit:
            raise UsageError(f"no commit is named '{one_line(revision, 80)}'", "list commits with `git log --oneline`")
        return commit

    def config(self, pattern: str) -> list[tuple[str, str]]:
        """Each (lower-case key, value) whose key matches, in the order that Git reads them."""
        output = self.attempt("config", "--null", "--get-regexp", pattern).stdout
        entries = (system.fsdecode(entry).partition("\n") for entry in output.split(b"\0") if entry)
        return [(key, value) for key, _, value in entries]

    def local_config(self, key: str) -> list[str]:
        """The values in the repository's own config file. No include is followed, so no committed file sets one."""
        return (self.ask("config", "--local", "--get-all", key) or "").splitlines()

    def add_local_config(self, key: str, value: str) -> None:
        self.run("config", "--local", "--add", key, value)

    def unset_local_config(self, key: str) -> None:
        if self.local_config(key):
            self.run("config", "--local", "--unset-all", key)


def discover(start: str | os.PathLike[str] | None = None) -> Repo:
    """The work tree that holds `start`, by default the current directory."""
    try:
        folder = Path(start or ".").resolve(strict=True)
    except OSError as error:
        raise RepositoryError(f"cannot enter '{start or '.'}': {error.strerror}", "`cd` into a repository") from error
    # An explicit place beats what a surrounding hook exported.
    environment = defaults.environment(keep_places=start is None)
    settings = tuple((name, value) for name, value in environment.items() if name.startswith("GIT_") or name == "HOME")
    question = (folder, settings, _markers(folder))
    if (found := _discovered.get(question)) is None or not found.objects_dir.is_dir():
        found = _discover(folder, environment)
        _discovered.clear()
        _discovered[question] = found
    return found


_discovered: dict[object, Repo] = {}
"""The latest answer of `discover`, since a command asks twice and the MCP server asks at each call."""


def _markers(folder: Path) -> tuple[object, ...]:
    """A value that changes when a repository at or above `folder` is made, moved, removed or configured."""
    found = []
    for above in (folder, *folder.parents):
        for name in (".git/config", ".git"):
            with suppress(OSError):
                marker = os.stat(f"{above}/{name}")
                found.append((above, marker.st_ino, system.changed_at(marker)))
                break
    return tuple(found)


def _discover(folder: Path, environment: Mapping[str, str]) -> Repo:
    def ask(*questions: str) -> subprocess.CompletedProcess[bytes]:
        return _git(("rev-parse", "--path-format=absolute", *questions), folder, environment, b"")

    questions = (("--show-toplevel",), ("--git-dir",), ("--git-common-dir",), ("--git-path", "objects"))
    done = ask("--show-object-format", *(word for question in questions for word in question))
    if done.returncode:
        raise _refusal(done, folder)
    object_format, *answers = done.stdout.removesuffix(b"\n").split(b"\n")
    if object_format != b"sha1":
        raise RepositoryError(
            "SHA-256 repositories are not supported, because libgit2 cannot read them", "use a SHA-1 repository"
        )
    if len(answers) != len(questions):  # A newline in the path.
        answers = [ask(*question).stdout.removesuffix(b"\n") for question in questions]
    return Repo(*(Path(system.fsdecode(answer)) for answer in answers))


def pager() -> str | None:
    """The shell command that Git would page with."""
    command = system.fsdecode(
        _git(("var", "GIT_PAGER"), Path(), defaults.environment(keep_places=True), b"").stdout
    ).strip()
    return None if command in ("", "cat") else command


def version() -> tuple[int, ...]:
    """The release of git on PATH, such as (2, 39, 5)."""
    said = _git(("version",), Path("/"), defaults.environment(), b"").stdout
    return tuple(int(number) for number in re.findall(rb"\d+", said)[:3])


def alternate(objects_dir: Path) -> dict[str, str]:
    """The variable that has a git command read one more object directory."""
    name = "GIT_ALTERNATE_OBJECT_DIRECTORIES"
    return {name: os.pathsep.join(filter(None, (quoted(objects_dir), os.environ.get(name))))}


def quoted(path: str | Path) -> str:
    """A path as Git reads it in a config file or in a list of alternates, whatever characters it holds."""
    escaped = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def id_lines(oids: Iterable[str]) -> bytes:
    """Input for a git command's `--stdin`."""
    return "".join(f"{oid}\n" for oid in oids).encode()


def listing(lines: Iterable[str]) -> bytes:
    """Input for a git command's `-z`."""
    return b"".join(system.fsencode(line) + b"\0" for line in lines)


def fields(output: bytes) -> list[str]:
    """The output of a git command's `-z`."""
    return system.fsdecode(output).split("\0")[:-1]


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    """What a failed git command said, on one line."""
    lines = done.stderr.decode(errors="replace").strip().split("\n")
    line = next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[0])
    return one_line(line.removeprefix("fatal: ").removeprefix("error: "), 300) or f"exit status {done.returncode}"


def _refusal(done: subprocess.CompletedProcess[bytes], folder: Path) -> RepositoryError:
    said = complaint(done)
    if "not a git repository" in said:
        return RepositoryError(f"not in a git repository: {one_line(str(folder))}", "`cd` into one, or run `git init`")
    if "work tree" in said:
        return RepositoryError(
            "there is no work tree here: this is a bare repository or a git directory",
            "`cd` into a work tree, or make one with `git worktree add`",
        )
    return RepositoryError(f"git cannot open this repository: {said}", "`git status` says more")


def _git(
    args: tuple[str, ...], cwd: Path, env: Mapping[str, str], stdin: bytes, *, sheltered: bool = False
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            defaults.command_line(args), cwd=cwd, env=env, input=stdin, capture_output=True, start_new_session=sheltered
        )
    except OSError as error:
        raise GitError(f"cannot run git: {error.strerror}", "install git 2.31 or later and put it on PATH") from error

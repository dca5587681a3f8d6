"""Commits: their messages and changes, where they stand, and how they came to be."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from agentpack_git import system
from agentpack_git.git import changes
from agentpack_git.git.changes import Change
from agentpack_git.git.repo import Repo, id_lines

FORMAT = "%H %at %P%n%an%n%B"
"""The `--format` whose output `from_header` reads."""
TRUNKS = ("main", "master", "trunk")
_EACH_COMMIT = ("--stdin", "--always", f"--format={FORMAT}")


class Commit(NamedTuple):
    oid: str
    parents: tuple[str, ...]
    time: int
    """The author's time, which a rebase or a cherry-pick keeps."""
    message: str
    changes: tuple[Change, ...]
    """The changes to regular files. A merge has none."""
    author: str = ""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()

    @property
    def edited(self) -> tuple[str, ...]:
        """The paths that were added or changed in place."""
        return tuple(change.path for change in self.changes if change.new and not change.renamed)


def details(repo: Repo, oids: Sequence[str]) -> list[Commit]:
    """These commits in the order given, except those that are not here. Git finds renames by similar content."""
    known = present(repo, oids)
    groups = changes.finding_renames(repo, (*_EACH_COMMIT, "--root"), known) if known else []
    return [from_header(header, found) for header, found in groups]


def skim(repo: Repo, oids: Sequence[str]) -> list[Commit]:
    """Like `details`, but quick enough for thousands of commits: no blob is read, so renames are guessed.

    A root commit and a shallow clone's edge get no changes, as they say nothing about change. A partial clone that
    lacks trees gives the commits up to the first that it cannot compare.
    """
    output = repo.attempt(*changes.RAW, "--no-renames", *_EACH_COMMIT, stdin=id_lines(oids)).stdout
    return [from_header(header, changes.guess_renames(found)) for header, found in changes.parse(output)]


def messages(repo: Repo, oids: Sequence[str]) -> list[Commit]:
    """Like `details`, but no tree is read, so they have no changes."""
    known = present(repo, oids)
    return _log(repo, "--no-walk=unsorted", "--stdin", stdin=id_lines(known)) if known else []


def saying(
    repo: Repo, tip: str, words: Sequence[str], *, every: bool = False, since: float = 0, limit: int = 5000
) -> list[Commit]:
    """The commits whose message holds any or `every` one of `words`, newest first and without their changes."""
    flags = [f"-{limit}", "--fixed-strings", "--regexp-ignore-case", *(f"--grep={word}" for word in words)]
    if every:
        flags.append("--all-match")
    if 0 < since < 1 << 31:
        flags.append(f"--max-age={int(since)}")
    return _log(repo, *flags, tip, "--")


def lately_made(repo: Repo, since: float, limit: int) -> list[Commit]:
    """The last commits of this branch: those from the time `since` on, and those that no other branch has.

    The trunk is ahead of every old branch, so only its upstream counts there. With nothing to compare with and no
    time, nothing marks where the work began, so a few are taken.
    """
    flags = ("--first-parent", f"-{limit}", "HEAD")
    others = list(filter(None, [repo.object_id("@{upstream}")])) if repo.branch() in TRUNKS else other_branches(repo)
    own = _log(repo, *flags, "--stdin", "--", stdin=id_lines([f"^{tip}" for tip in others])) if others else []
    recent = _log(repo, *flags, f"--max-age={int(since)}", "--") if 0 < since < 1 << 32 else []
    return max(own, recent, key=len) if others or since else _log(repo, "-3", "HEAD", "--")


def of_file(repo: Repo, tip: str, stop: str, path: str, limit: int) -> list[Commit]:
    """The commits after `stop` that changed a file, with that change alone. A merge stands for all that it brought."""
    flags = ("--first-parent", "-m", "--raw", "--no-abbrev", "--no-renames", f"-{limit}")
    return _log(repo, *flags, tip, *(f"^{oid}" for oid in present(repo, [stop])), "--", f":(literal){path}")


def between(repo: Repo, since: str | None, tip: str) -> list[str]:
    """The commits after `since` up to `tip`, parents first."""
    excluded = [f"^{since}"] if since else []
    return repo.attempt("rev-list", "--reverse", "--date-order", tip, *excluded, "--").stdout.decode().split()


def present(repo: Repo, oids: Collection[str]) -> list[str]:
    """Those of `oids` that are commits here. A note may outlive its commit, or be fetched before it."""
    if not oids:
        return []
    # Unlike cat-file, this does not die on an object that a partial clone might be able to fetch.
    flags = ("--no-walk=unsorted", "--ignore-missing", "--missing=allow-any", "--stdin")
    found = set(repo.attempt("rev-list", *flags, stdin=id_lines(oids)).stdout.decode().split())
    return [oid for oid in oids if oid in found]


def reachable(repo: Repo, oids: Collection[str], *tips: str) -> set[str]:
    """Those of `oids` that `tips` lead to, the tips included. A tip may also be `--branches` or the like."""
    known = present(repo, oids)
    if not known:
        return set()
    done = repo.attempt("rev-list", "--stdin", "--not", *tips, "--", stdin=id_lines(known))
    return set() if done.returncode else set(known) - set(done.stdout.decode().split())


def other_branches(repo: Repo) -> list[str]:
    """The tips of the local and remote branches, newest first, except this branch and its upstream."""
    own = {f"refs/heads/{repo.branch()}", repo.ask("rev-parse", "--symbolic-full-name", "@{upstream}")}
    flags = ("--sort=-committerdate", "--format=%(objectname) %(refname) %(symref)")
    lines = system.fsdecode(repo.run("for-each-ref", *flags, "refs/heads", "refs/remotes")).split("\n")[:-1]
    listed = (line.split(" ") for line in lines)
    return list(dict.fromkeys(tip for tip, ref, alias_of in listed if ref not in own and not alias_of))


def reflog(repo: Repo, ref: str, limit: int = 1000) -> dict[str, str]:
    """How `ref` first came to each commit, such as "commit (amend)" or "cherry-pick"."""
    listed = repo.attempt("log", "-g", f"-{limit}", "--format=%H %gs", ref, "--").stdout
    lines = listed.decode(errors="replace").split("\n")
    return {line[:40]: line[41:].partition(":")[0] for line in lines if line}


def _log(repo: Repo, *arguments: str, stdin: bytes = b"") -> list[Commit]:
    output = repo.attempt("log", "-z", f"--format={FORMAT}", *arguments, stdin=stdin).stdout
    return [from_header(header, found) for header, found in changes.parse(output)]


def from_header(header: str, found: Sequence[Change] = ()) -> Commit:
    first, author, message = header.split("\n", 2)
    oid, time, parents = first.split(" ", 2)
    seconds = int(time) if time.isdigit() else 0
    return Commit(oid, tuple(parents.split()), seconds, message.replace("\r\n", "\n"), tuple(found), author)

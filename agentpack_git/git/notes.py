"""Notes as sets of lines: read by plumbing, written fanned out, and published by compare-and-swap.

`git notes add` and libgit2's `create_note` both lose notes when two processes write at once, so neither is used.
Lines stay bytes and are never dropped, whatever they hold.
"""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from subprocess import CompletedProcess

from agentpack_git import system
from agentpack_git.errors import GitError
from agentpack_git.git import changes, trees
from agentpack_git.git.objects import database
from agentpack_git.git.repo import Repo, complaint

Lines = Mapping[str, Sequence[bytes]]
"""The lines of notes, by the commit that they annotate."""

_TRIES = 10
"""How often a commit is made again after a `git prune` beside us has taken its objects."""
_NAME = re.compile("[0-9a-f]{40}")
_LOCK_PATIENCE = 2.0
"""Seconds for which a ref may stay locked without moving."""
_ABANDONED = 60.0
"""Seconds after which a lock is broken. Records can wait that long, and breaking a live one would lose some."""


def is_commit_id(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def tips(repo: Repo, prefix: str) -> dict[str, str]:
    """What each ref below `prefix` points at, by the rest of its name."""
    listed = system.fsdecode(repo.attempt("for-each-ref", "--format=%(objectname) %(refname)", prefix).stdout)
    return {line[41:].removeprefix(prefix): line[:40] for line in listed.split("\n") if line}


def delete_refs(repo: Repo, refs: Iterable[str]) -> None:
    repo.run("update-ref", "--stdin", stdin=system.fsencode("".join(f"delete {ref}\n" for ref in refs)))


def read(repo: Repo, tip: str | None, commits: Iterable[str] | None = None) -> dict[str, list[bytes]]:
    """The notes on `commits`, or all of them."""
    listed = _listing(repo, tip)
    if commits is not None:
        listed = {commit: listed[commit] for commit in commits if commit in listed}
    return _contents(repo, listed)


def changed(repo: Repo, old: str | None, new: str | None) -> dict[str, list[bytes]]:
    """The notes that differ between two states, as `new` has them. A removed one has no lines."""
    before, after = _listing(repo, old), _listing(repo, new)
    differing = {commit: blobs for commit, blobs in after.items() if before.get(commit) != blobs}
    return {commit: [] for commit in before.keys() - after.keys()} | _contents(repo, differing)


def written(repo: Repo, old: str, new: str) -> dict[str, list[bytes]]:
    """The notes that were written between two states. Unlike `changed`, this takes no longer for many other notes."""
    differing = [(change.path.replace("/", ""), change) for change in changes.between(repo, old, new)]
    moved = {(commit, change.old) for commit, change in differing}  # Git may have fanned the tree out anew.
    listed: dict[str, list[str]] = {}
    for commit, change in differing:
        if change.new and is_commit_id(commit) and (commit, change.new) not in moved:
            listed.setdefault(commit, []).append(change.new)
    return _contents(repo, listed)


def append(repo: Repo, ref: str, lines: Lines) -> None:
    """Add the lines that each note does not have yet."""
    stuck_at, deadline = "", 0.0
    while True:
        tip = repo.object_id(ref)
        done = _advance(repo, ref, tip, lines)
        if done is None or not done.returncode:
            return
        # Losing to another writer is progress, and may happen any number of times. A ref that stands still is stuck.
        if stuck_at != str(tip):
            stuck_at, deadline = str(tip), time.monotonic() + _LOCK_PATIENCE
        elif time.monotonic() > deadline and not clear_abandoned_locks(repo, ref, _ABANDONED):
            raise GitError(f"cannot update {ref}: {complaint(done)}", "remove a stale lock, or check the permissions")
        _pause()


def _listing(repo: Repo, tip: str | None) -> dict[str, list[str]]:
    """The blobs of each note. Git fans a tree out to any depth, and joins a note that stands at two."""
    found: dict[str, list[str]] = {}
    for path, blob in trees.files(repo, tip).items() if tip else ():
        if is_commit_id(name := path.replace("/", "")):
            found.setdefault(name, []).append(blob)
    return found


def _contents(repo: Repo, listed: Mapping[str, Sequence[str]]) -> dict[str, list[bytes]]:
    wanted = list({blob for blobs in listed.values() for blob in blobs})
    output = repo.run("cat-file", "--batch", stdin="\n".join(wanted).encode() + b"\n") if wanted else b""
    texts, place = {}, 0
    for blob in wanted:
        end = output.index(b"\n", place)
        size = output[place:end].rpartition(b" ")[2]
        if not size.isdigit():
            raise GitError(f"the note {blob} is missing from this repository", "fetch it with `git agentpack sync`")
        place = end + int(size) + 2
        texts[blob] = output[end + 1 : place]
    return {
        commit: _beyond((), b"".join(map(texts.__getitem__, blobs)).split(b"\n")) for commit, blobs in listed.items()
    }


def _beyond(held: Iterable[bytes], lines: Iterable[bytes]) -> list[bytes]:
    known = set(held)
    return [line for line in dict.fromkeys(lines) if line.strip() and line not in known]


def _advance(repo: Repo, ref: str, tip: str | None, lines: Lines) -> CompletedProcess[bytes] | None:
    """Try to move `ref` on from `tip`. None if there is nothing to add."""
    from agentpack_git.git import packfiles

    tries = 0
    while True:
        try:
            new = commit_on(repo, tip, lines)
            if new is None or new == tip:
                return None
            with packfiles.kept(repo, [new], [tip] if tip else []):
                return repo.attempt("update-ref", "-m", "agentpack", ref, new, tip or "")
        except GitError:  # A prune beside us may have taken the objects before they were kept.
            tries += 1
            if tries == _TRIES:
                raise
            _pause()


def _pause() -> None:
    """Sleep for a random moment, so that two competing writers do not collide again."""
    import random  # Every pack imports this module, and few writers ever wait.

    time.sleep(random.uniform(0, 0.05))


def commit_on(repo: Repo, tip: str | None, lines: Lines) -> str | None:
    """A notes commit that adds `lines` to `tip`, or `tip` itself if it has them all. No ref moves."""
    import pygit2

    objects = database(repo)
    try:
        index, grown = pygit2.Index(), False  # It lives in memory, and only serves to build the trees.
        if root := objects[tip].peel(pygit2.Tree) if tip else None:
            index.read_tree(root)
        # `git notes` flattens a small tree, and each write to a flat one costs its whole size.
        flat = [entry.name for entry in root or () if entry.name and is_commit_id(entry.name)]
        for commit in {*lines, *flat}:
            held = b""
            for path in filter(index.__contains__, _paths(commit)):
                held += objects[index[path].id].read_raw().removesuffix(b"\n") + b"\n"
                index.remove(path)
            fresh = _beyond(held.split(b"\n"), lines.get(commit, ()))
            grown = grown or bool(fresh)
            if held or fresh:
                blob = objects.create_blob(held + b"".join(line + b"\n" for line in fresh))
                index.add(pygit2.IndexEntry(_paths(commit)[1], blob, pygit2.enums.FileMode.BLOB))
        if not grown:
            return tip
        who = pygit2.Signature(*_identity(repo))
        return str(
            objects.create_commit(None, who, who, "Add records\n", index.write_tree(objects), [tip] if tip else [])
        )
    except (pygit2.GitError, OSError, KeyError, ValueError) as error:
        raise GitError(f"cannot write notes: {error}", "check the git directory's permissions and space") from error


def _paths(commit: str) -> list[str]:
    """Where a commit's note may stand: at the top, or one, two or three folders deep. We write it one deep."""
    return ["".join(f"{commit[i : i + 2]}/" for i in range(0, cut, 2)) + commit[cut:] for cut in (0, 2, 4, 6)]


def author_name(repo: Repo) -> str:
    """Whom a commit made now would name as its author."""
    return _identity(repo, "AUTHOR")[0]


def _identity(repo: Repo, role: str = "COMMITTER") -> tuple[str, str]:
    """The user's name and address, since a forge may refuse other committers. If Git has none, ours is used."""
    said = repo.attempt("var", f"GIT_{role}_IDENT").stdout.decode(errors="replace")
    found = re.match(r"(.+) <(.+)> ", said)
    return (found[1], found[2]) if found else ("git agentpack", "agentpack@localhost")


_MOMENT = 1.0
"""Seconds after which a lock counts as abandoned by default, as Git holds a ref's lock for milliseconds."""


def clear_abandoned_locks(repo: Repo, prefix: str, age: float = _MOMENT) -> bool:
    """Remove the locks that a killed git left on refs beginning with `prefix`, and say whether any has gone.

    Use it only for refs that no one else writes. A lock must be `age` seconds old.
    """
    folder, _, start = prefix.rpartition("/")
    locks = list((repo.common_dir / folder).glob(f"{start}*.lock"))
    if locks and age <= _MOMENT:
        time.sleep(age)
    for lock in locks:
        with suppress(OSError):
            if time.time() - lock.stat().st_mtime >= age:
                lock.unlink()
    return any(not lock.exists() for lock in locks)

"""`sync`: fetch a remote's notes beside ours, merge them by union, and push."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from agentpack_git.errors import AgentpackError, GitError
from agentpack_git.git import notes, remote
from agentpack_git.git.repo import Repo
from agentpack_git.memory import ledger
from agentpack_git.redact import redact
from agentpack_git.store import places, queue
from agentpack_git.store.records.codec import short_id
from agentpack_git.text import one_line

_ATTEMPTS = 10
_FRUITLESS = 2
"""Refusals while the remote stood still. One may be another push that holds the lock."""


@dataclass(frozen=True)
class Transfer:
    """One line of a note."""

    topic: str
    commit: str
    id: str
    summary: str


@dataclass(frozen=True)
class Synced:
    remote: str
    received: tuple[Transfer, ...]
    sent: tuple[Transfer, ...]
    """In a dry run, and in the question before publishing, both say what would happen."""
    dry_run: bool = False


def sync(
    repo: Repo, name: str | None, consent: Callable[[Synced], bool], *, fetch_only: bool = False, dry_run: bool = False
) -> Synced:
    """`consent` is asked before notes first go to this address."""
    target = remote.choose(repo, name)
    shown = redact(target)
    if not places.can_write_git(repo):
        raise AgentpackError("cannot sync: the git directory is read-only", "run `git agentpack sync` where it is not")
    queue.wait(repo)
    ledger.flush(repo)
    if dry_run:
        ours, theirs = _ours(repo), remote.peek(repo, target, ledger.PREFIX)
        return Synced(shown, _beyond(repo, ours, theirs), () if fetch_only else _beyond(repo, theirs, ours), True)

    tracking = f"{places.FETCHED_NOTES}{target if re.fullmatch(r'[A-Za-z0-9_-]+', target) else short_id(target)}/"
    agreed = places.shared(repo, places.PUBLISHED, short_id(remote.push_address(repo, target), length=20))
    received: tuple[Transfer, ...] = ()
    sent: Counter[Transfer] = Counter()  # Two records may have one summary.
    previous, fruitless, refusal = None, 0, None
    for attempt in range(_ATTEMPTS):
        remote.fetch(repo, target, ledger.PREFIX, tracking)
        theirs = {topic: tip for topic, tip in notes.tips(repo, tracking).items() if topic in ledger.TOPICS}
        received += _beyond(repo, _ours(repo), theirs)
        for topic, tip in theirs.items():
            notes.merge(repo, ledger.PREFIX + topic, tip)
        ours = _ours(repo)
        ahead = {ledger.PREFIX + topic: tip for topic, tip in ours.items() if theirs.get(topic) != tip}
        if fetch_only or not ahead:
            return Synced(shown, received, tuple(sent.elements()))
        if theirs == previous:
            fruitless += 1
        if fruitless == _FRUITLESS:
            break
        sent |= Counter(_beyond(repo, theirs, ours))
        if not attempt and not agreed.exists() and not consent(Synced(shown, received, tuple(sent.elements()))):
            raise AgentpackError(
                f"nothing was published: notes have not gone to {shown} before, and they hold task text and paths",
                "see them with `git agentpack sync --dry-run`, then agree with `git agentpack sync --yes`",
            )
        # Notes are no work to be verified, so our own pre-push hook has nothing to say.
        refusal = remote.push(repo, target, ahead, {"AGENTPACK_HOOKS": "0"})
        if refusal is None:
            with suppress(OSError):
                agreed.parent.mkdir(exist_ok=True)
                agreed.touch()
            return Synced(shown, received, tuple(sent.elements()))
        previous = theirs
        time.sleep(os.urandom(1)[0] / 2000 * (attempt + 1))
    raise GitError(
        f"{shown} did not take the notes: {redact(refusal or '')}",
        f"they are safe here; check that you may push to {ledger.PREFIX}*, or use `git agentpack sync --fetch-only`",
    )


def _ours(repo: Repo) -> dict[str, str]:
    return {topic: tip for topic, tip in notes.tips(repo, ledger.PREFIX).items() if topic in ledger.TOPICS}


def _beyond(repo: Repo, have: Mapping[str, str], other: Mapping[str, str]) -> tuple[Transfer, ...]:
    return tuple(
        _transfer(topic, commit, line)
        for topic in ledger.TOPICS
        if topic in other and have.get(topic) != other[topic]
        for commit, lines in notes.lacking(repo, have.get(topic), other[topic]).items()
        for line in lines
    )


def _transfer(topic: str, commit: str, line: bytes) -> Transfer:
    record = ledger.parse(line) or {}
    said = [str(record[key]) for key in ("text", "task", "stop_reason", "verdict", "target", "note") if record.get(key)]
    said = ["rolled back:", *said] if record.get("withdrawn") else said
    summary = " ".join(said) or line.decode(errors="replace")
    return Transfer(topic, commit, one_line(str(record.get("id", "")), 64), one_line(redact(summary[:2000]), 400))

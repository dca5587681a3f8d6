"""`sync`: take the records that a remote has and we lack, and give it those of ours that may be published.

Our own notes refs are never pushed, since their history holds all that was ever noted here. The remote gets one commit
on top of its own notes, which adds the listed records and nothing else.
"""

import random
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from agentpack_git.errors import AgentpackError, GitError
from agentpack_git.git import notes, packfiles, remote
from agentpack_git.git.repo import Repo
from agentpack_git.memory import ledger, publishable
from agentpack_git.memory.publishable import Line
from agentpack_git.redact import redact
from agentpack_git.store import places, queue
from agentpack_git.store.records.codec import short_id
from agentpack_git.text import one_line

_MOST_PUSHES = 10
"""Each push can lose a race against a teammate's, and is then made again."""
_MOST_IDLE_REFUSALS = 2
"""Pushes that may be refused while the remote stands still. The first may have met the lock of another push."""


@dataclass(frozen=True)
class Transfer:
    """One line of a note."""

    topic: str
    commit: str
    id: str
    summary: str
    line: str = ""
    """For a record that is sent, all of it, exactly as the remote gets it."""


@dataclass(frozen=True)
class Synced:
    """In a dry run, and in the question before publishing, this says what would happen."""

    remote: str
    received: tuple[Transfer, ...]
    sent: tuple[Transfer, ...]
    dry_run: bool = False
    unpushed: int = 0
    """How many records stay here until the remote has the work that they are about."""


def sync(
    repo: Repo, name: str | None, consent: Callable[[Synced], bool], *, fetch_only: bool = False, dry_run: bool = False
) -> Synced:
    """`consent` is asked before notes first go to this address."""
    target = remote.choose(repo, name)
    if not repo.is_writable():
        raise AgentpackError("cannot sync: the git directory is read-only", "run `git agentpack sync` where it is not")
    queue.wait(repo)
    ledger.flush(repo)
    # Ours are read once, so that nothing which is noted while the question stands goes out unseen.
    ours = publishable.lines_at(repo, notes.tips(repo, ledger.PREFIX))
    source = _Remote(repo, target, dry_run)
    received = publishable.beyond(ours, source.lines) if dry_run else source.take(ours)
    synced = Synced(redact(target), tuple(map(_transfer, received)), (), dry_run)
    if fetch_only:
        return synced

    plans = []
    for address in remote.push_targets(repo, target):
        there = source if address == target else _Remote(repo, address, dry_run)
        history = remote.RemoteHistory(repo, address)
        plans.append((there, publishable.outgoing(repo, ours + received, there.lines, history)))
    sent = {line[:3]: replace(_transfer(line), line=line.data.decode()) for _, plan in plans for line in plan.lines}
    synced = replace(synced, sent=tuple(sent.values()), unpushed=max(plan.unpushed for _, plan in plans))
    if dry_run or not sent:
        return synced

    agreed = repo.common_dir / places.PUBLISHED.replace("*", short_id(remote.push_address(repo, target), length=20))
    if not agreed.exists() and not consent(synced):
        raise AgentpackError(
            f"nothing was published: notes have not gone to {synced.remote} before, and they hold task text and paths",
            "see them with `git agentpack sync --dry-run`, then agree with `git agentpack sync --yes`",
        )
    for there, plan in plans:
        there.publish(plan.lines)
    with suppress(OSError):
        agreed.parent.mkdir(exist_ok=True)
        agreed.touch()
    late = source.take(ours + received)  # A push that lost a race has fetched the winner's records.
    return replace(synced, received=tuple(map(_transfer, received + late)))


class _Remote:
    """A remote's notes, as they were last fetched."""

    def __init__(self, repo: Repo, address: str, dry_run: bool) -> None:
        self._repo, self._address = repo, address
        self._tips = remote.peek(repo, address, ledger.PREFIX) if dry_run else self._fetch()
        self.lines = publishable.lines_at(repo, self._tips)

    def take(self, held: Sequence[Line]) -> list[Line]:
        """Note here the lines that are not `held` yet, and return them."""
        news = publishable.beyond(held, self.lines)
        for topic, lines in _by_topic(news).items():
            notes.append(self._repo, ledger.PREFIX + topic, lines)
        return news

    def publish(self, lines: Sequence[Line]) -> None:
        idle_refusals = 0
        for attempt in range(1, _MOST_PUSHES + 1):
            if (refusal := self._push(lines)) is None:
                return
            time.sleep(random.uniform(0, 0.1 * attempt))  # So that rivals fall out of step.
            before, self._tips = self._tips, self._fetch()
            self.lines = publishable.lines_at(self._repo, self._tips)
            if before == self._tips:
                idle_refusals += 1
            if idle_refusals == _MOST_IDLE_REFUSALS:
                break
        raise GitError(
            f"{redact(self._address)} did not take the notes: {redact(refusal or '')}",
            f"they are safe here; see if you may push to {ledger.PREFIX}*, or use `git agentpack sync --fetch-only`",
        )

    def _fetch(self) -> dict[str, str]:
        name = self._address if re.fullmatch(r"[A-Za-z0-9_-]+", self._address) else short_id(self._address)
        tracking = f"{places.FETCHED_NOTES}{name}/"
        remote.fetch(self._repo, self._address, ledger.PREFIX, tracking)
        return notes.tips(self._repo, tracking)

    def _push(self, lines: Sequence[Line]) -> str | None:
        """Returns the reason if the push is refused."""
        refs = {}
        for topic, added in _by_topic(lines).items():
            tip = self._tips.get(topic)
            if (commit := notes.commit_on(self._repo, tip, added)) and commit != tip:
                refs[ledger.PREFIX + topic] = commit
        if not refs:
            return None
        with packfiles.kept(self._repo, list(refs.values()), self._tips.values()):
            # Notes are no work to be verified, so our own pre-push hook has nothing to say.
            return remote.push(self._repo, self._address, refs, {"AGENTPACK_HOOKS": "0"})


def _by_topic(lines: Iterable[Line]) -> Mapping[str, notes.Lines]:
    grouped: defaultdict[str, defaultdict[str, list[bytes]]] = defaultdict(lambda: defaultdict(list))
    for line in lines:
        grouped[line.topic][line.commit].append(line.data)
    return grouped


def _transfer(line: Line) -> Transfer:
    said = [line.get(key) for key in ("text", "task", "stop_reason", "verdict", "target", "note") if line.get(key)]
    said = ["rolled back:", *said] if line.get("withdrawn") else said
    summary = " ".join(said) or line.data.decode(errors="replace")
    return Transfer(line.topic, line.commit, one_line(line.get("id"), 64), one_line(redact(summary[:2000]), 400))

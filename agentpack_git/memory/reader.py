"""What a lesson comes to in the code as it stands: where its code is now, and whether it still holds."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import astuple, replace
from typing import TYPE_CHECKING

from agentpack_git.git import commits, trees
from agentpack_git.git.history import depth_mark
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import with_cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory.following import Follower
from agentpack_git.memory.index import LessonHistory, NotedLine
from agentpack_git.redact import redact
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.lesson import (
    ACTIVE,
    COUPLING,
    FACTS,
    FIX,
    MAX_TEXT,
    MISS,
    RETIRED,
    REVERT,
    STALE,
    STATED,
    Citation,
    Lesson,
)
from agentpack_git.text import one_line, quote_path

if TYPE_CHECKING:
    from agentpack_git.memory.messages import Revert

_MOST_EVIDENCE, _MOST_CITATIONS = 8, 200
"""How many of a lesson's newest pieces of evidence are shown, and how many of its citations are followed."""
_LITTLE_CHANGED = 0.45
"""The likeness between the noted code and today's below which a fact is marked for a second look."""
_MOST_VERSIONS = 50
"""How many of a file's latest versions are searched for the one that a fact of another branch was noted on."""

_CACHED_ARRIVALS, _MOST_ARRIVALS = "arrivals 1", 2000
"""The name under which the cache keeps the answers of that search, and how many it keeps."""

_CLOCK_SKEW = 24 * 3600
"""Seconds before the oldest lesson from which reverts are looked for, since the clocks of two clones may differ."""
_CACHED_REVERTS, _CACHED_HEADS = "reverts 1", 8
"""The name under which the cache keeps the reverts that lead to a commit, and for how many commits it does."""


class LessonReader:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.follower = Follower(corpus)

    def in_force(self, histories: Sequence[LessonHistory]) -> list[LessonHistory]:
        """What a pack may use. A pack of a past commit knows only what is noted on that commit's ancestors."""
        histories = self._unreverted(histories)
        if not self.corpus.past or self.corpus.head is None:
            return histories
        earlier = commits.reachable(self.corpus.repo, _noted_on(histories), self.corpus.head)
        # A draft is noted on the commit before its work, and would give that work away.
        return _keeping(histories, lambda noted: not noted.line.draft and not earlier.isdisjoint(noted.commits))

    def _unreverted(self, histories: Sequence[LessonHistory]) -> list[LessonHistory]:
        undone = _undone(self.corpus, [noted for history in histories for noted in history.lines])
        return _keeping(histories, lambda noted: noted not in undone)

    def lessons(self, histories: Sequence[LessonHistory]) -> list[Lesson]:
        """Where a rewrite has left a lesson on several commits, it is given the one that HEAD or a branch holds."""
        tiers = living_commits(self.corpus.repo, _noted_on(histories))
        return [lesson for history in self._unreverted(histories) if (lesson := self.lesson(history, tiers))]

    def lesson(self, history: LessonHistory, preferred: Sequence[Collection[str]] = ()) -> Lesson | None:
        """The lesson as it stands today, or None if it speaks of a file that may not be shown."""
        latest, followed = history.latest, self._followed(history)
        citations = [citation for citation in followed.values() if citation]
        paths = self._paths_today(history, followed)
        named = {*paths, *paths.values()}
        if len(self.corpus.visible(named)) < len(named):
            return None
        evidence = list(dict.fromkeys(text for line, _ in reversed(history.lines) for text in line.evidence))
        # Notes come from other people and other releases, so every text is masked and cut again.
        return Lesson(
            id=one_line(history.id, 64),
            kind=one_line(latest.kind, 20),
            text=_shown(_with_paths(latest.text[: 4 * MAX_TEXT], paths)),
            paths=tuple(dict.fromkeys((*paths.values(), *(citation.path for citation in citations)))),
            symbols=tuple(dict.fromkeys(map(_shown, [c.name for c in citations if c.name] or latest.symbols))),
            commit=_commit(history, preferred),
            evidence=tuple(map(_shown, evidence[:_MOST_EVIDENCE])),
            status=_status(history, len(citations), len(followed)),
            seen=history.seen,
            time=latest.time,
            feedback=tuple(replace(said, note=_shown(said.note)) for said in history.feedback),
            author=one_line(redact(latest.author[:400]), 40),
            about=tuple(map(self._target, citations)),
            changed=latest.kind in FACTS and any(self._needs_second_look(history, one) for one in citations),
        )

    def citations(self, history: LessonHistory) -> list[Citation]:
        """The cited code that is still there, with today's paths and names."""
        return [citation for citation in self._followed(history).values() if citation]

    def _needs_second_look(self, history: LessonHistory, citation: Citation) -> bool:
        """Small edits on top of the noted code do no harm, but code that never arrived here may differ in any way."""
        likeness = self.follower.likeness(citation)
        return likeness < _LITTLE_CHANGED or (likeness < 1 and self._never_arrived(history.lines[-1], citation.path))

    def _never_arrived(self, noted: NotedLine, path: str) -> bool:
        """Whether the file was noted as another branch has it, or with uncommitted edits that are not here."""
        repo, head = self.corpus.repo, self.corpus.head
        blob, today = noted.line.blobs.get(path), self.corpus.blobs.get(path)
        if head is None or blob is None or blob == today:
            return False

        def search() -> bool:
            if ours := commits.reachable(repo, noted.commits, head):
                return all(trees.blobs_at(repo, commit, [path]).get(path) == today for commit in ours)
            # A squash merge or a cherry-pick brings the file without its commit.
            versions = commits.of_file(repo, head, noted.commits[0], path, _MOST_VERSIONS)
            return all(change.new != blob for commit in versions for change in commit.changes)

        key = short_id(blob, today, path, *noted.commits, length=20)
        return bool(with_cache(repo, lambda cache: cache.memo(_CACHED_ARRIVALS, key, search, _MOST_ARRIVALS)))

    def _followed(self, history: LessonHistory) -> dict[Citation, Citation | None]:
        """Each citation as it was noted, with what it has become. A repeat of a fact adds to its citations."""
        followed: dict[Citation, Citation | None] = {}
        places = set()
        for citation, noted_on in self._noted(history)[:_MOST_CITATIONS]:
            today = self.follower.follow(citation, noted_on)
            if today and today.is_of_lines and not self.follower.spans(today):
                today = None
            # Of two that lead to the same code, the newer has the better sketch.
            place = today and self._target(today)
            if place is None or place not in places:
                followed.setdefault(citation, today)
                places.add(place)
        return followed

    def _noted(self, history: LessonHistory) -> list[tuple[Citation, str]]:
        """Each citation with a commit that it is noted on, newest first."""
        found = []
        for line, noted_on in reversed(history.lines if history.latest.kind == STATED else history.lines[-1:]):
            cited = line.cited
            if line.symbols and not line.citations:  # Each symbol is cited in every file, and belongs to one.
                held = [one for one in cited if self.follower.holds((one.path, one.name))]
                cited = held + [one for one in cited if all(one.name != other.name for other in held)]
            found += [(citation, noted_on[0]) for citation in cited]
        return found

    def _paths_today(self, history: LessonHistory, followed: dict[Citation, Citation | None]) -> dict[str, str]:
        """Where each of the latest line's files is now, or the code that it cited there. A lost file keeps its name."""
        paths = {}
        for path in history.latest.paths:
            cited = (today for noted, today in followed.items() if noted.path == path and today)
            today = next(cited, None) or self.follower.follow(Citation(path), history.lines[-1].commits[0])
            paths[path] = today.path if today else path
        return paths

    def _target(self, citation: Citation) -> str:
        path = quote_path(citation.path)
        if citation.is_of_lines:
            return "".join(f"{path}:{start}-{end}" for start, end in self.follower.spans(citation))
        return f"{path}::{_shown(citation.name)}" if citation.name else path


def living_commits(repo: Repo, oids: Collection[str]) -> list[set[str]]:
    """Those of `oids` that HEAD holds, and those that any branch holds. An amend or a rebase leaves others behind."""
    return [commits.reachable(repo, oids, *tips) for tips in (["HEAD"], ["--branches", "--remotes"])]


def _noted_on(histories: Sequence[LessonHistory]) -> set[str]:
    return {commit for history in histories for noted in history.lines for commit in noted.commits}


def _keeping(histories: Sequence[LessonHistory], keep: Callable[[NotedLine], bool]) -> list[LessonHistory]:
    kept = (replace(history, lines=list(filter(keep, history.lines))) for history in histories)
    return [history for history in kept if history.lines]


def _commit(history: LessonHistory, preferred: Sequence[Collection[str]]) -> str:
    noted_on = [commit for noted in reversed(history.lines) for commit in noted.commits]
    return next((commit for tier in preferred for commit in noted_on if commit in tier), noted_on[0])


def _status(history: LessonHistory, left: int, cited: int) -> str:
    """A lesson is active while any of its citations is left. A coupling needs both of its files."""
    if history.retired:
        return RETIRED
    needed = cited if history.latest.kind == COUPLING else min(cited, 1)
    return ACTIVE if left >= needed else STALE


def _with_paths(text: str, paths: dict[str, str]) -> str:
    for old, new in paths.items():
        if new != old:
            text = re.sub(rf"(?<![\w/.-]){re.escape(old)}(?![\w/])", new.replace("\\", r"\\"), text)
    return text


def _shown(text: str) -> str:
    return one_line(redact(text[: 4 * MAX_TEXT]), MAX_TEXT)


def _undone(corpus: Corpus, lines: Sequence[NotedLine]) -> list[NotedLine]:
    """Those of `lines` whose commit was undone. A fact that someone stated stays, whatever becomes of its commit."""
    lines = [noted for noted in lines if noted.line.kind in (MISS, FIX, REVERT) and not noted.line.draft]
    if not lines or corpus.head is None:
        return []
    reverts = _reverts_since(corpus, corpus.head, min(line.time for line, _ in lines) - _CLOCK_SKEW)

    return [
        noted
        for noted in lines
        if any(revert.undoes(noted.commits, noted.line.subject, noted.line.time) for revert in reverts)
    ]


def _reverts_since(corpus: Corpus, head: str, since: float) -> "list[Revert]":
    """The answer is cached, since every message after the oldest lesson has to be read for it."""
    from agentpack_git.memory import messages  # Slow to import, and stated facts never need it.

    repo, key = corpus.repo, f"{head} {depth_mark(corpus.repo)}"
    known = with_cache(repo, lambda cache: cache.recall(_CACHED_REVERTS, [key])).get(key)
    if known and known[0] <= since:
        return [messages.Revert(*fields) for fields in known[1]]
    reverts = messages.reverts_since(repo, head, since)
    with_cache(
        repo,
        lambda cache: cache.remember(_CACHED_REVERTS, {key: (since, list(map(astuple, reverts)))}, keep=_CACHED_HEADS),
    )
    return reverts

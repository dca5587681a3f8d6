"""What a commit taught goes when that commit is undone, here or by someone else. People's own words stay."""

from collections.abc import Sequence
from dataclasses import astuple

from agentpack_git.git import commits, history
from agentpack_git.index.cache import with_cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory import messages
from agentpack_git.memory.index import NotedLine
from agentpack_git.memory.messages import Revert
from agentpack_git.store.records.lesson import FIX, MISS, REVERT

_DAY = 24 * 3600
_TOPIC = "reverts 1"
_KEPT = 8


def undone(corpus: Corpus, lines: Sequence[NotedLine]) -> list[NotedLine]:
    """Those of `lines` whose commit was reverted. A revert that was reverted no longer says "taken back"."""
    lines = [noted for noted in lines if noted.line.kind in (MISS, FIX, REVERT) and not noted.line.draft]
    if not lines or corpus.head is None:
        return []
    reverts = _reverts_since(corpus, corpus.head, min(line.time for line, _ in lines) - _DAY)

    def is_reverted(noted: NotedLine) -> bool:
        return any(revert.undoes(noted.commits, noted.line.subject, noted.line.time) for revert in reverts)

    # Not for a fix: where its files are as before, the failure is back, and the fix is what one wants to know.
    misses = [noted for noted in lines if noted.line.kind == MISS]
    return [*filter(is_reverted, lines), *_put_back(corpus, corpus.head, misses)]


def _reverts_since(corpus: Corpus, head: str, since: float) -> list[Revert]:
    """Kept in the cache, since an old lesson has every later message read."""
    repo, key = corpus.repo, f"{head} {history.depth_mark(corpus.repo)}"
    known = with_cache(repo, lambda cache: cache.recall(_TOPIC, [key])).get(key)
    if known and known[0] <= since:
        return [Revert(*fields) for fields in known[1]]
    reverts = messages.reverts_since(repo, head, since)
    with_cache(repo, lambda cache: cache.remember(_TOPIC, {key: (since, list(map(astuple, reverts)))}, keep=_KEPT))
    return reverts


def _put_back(corpus: Corpus, head: str, lines: Sequence[NotedLine]) -> list[NotedLine]:
    """Those whose file is again as their commit found it, whatever the message that undid it says."""
    lines = [noted for noted in lines if not noted.line.blobs.items() <= corpus.blobs.items()]
    oids = commits.present(corpus.repo, {oid for noted in lines for oid in noted.commits})
    restored = {
        (commit.oid, change.path)
        for commit in (commits.skim(corpus.repo, oids) if oids else ())
        for change in commit.changes
        if change.old and corpus.blobs.get(change.path) == change.old
    }
    # On a branch that has not got the commit, the file is as before too.
    ours = commits.reachable(corpus.repo, {oid for oid, _ in restored}, head)
    return [
        noted
        for noted in lines
        if any((oid, path) in restored for oid in ours.intersection(noted.commits) for path in noted.line.paths)
    ]

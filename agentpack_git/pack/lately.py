"""What has been going on in a repository: on this branch, in the last conversations, and for the latest commits."""

import time
from collections.abc import Iterator
from itertools import islice, takewhile

from agentpack_git.git import changes, history, worktree
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory import ledger
from agentpack_git.pack.work_in_progress import usual_base
from agentpack_git.rank.shortlist import Lately
from agentpack_git.store.records.cost import CommitCost
from agentpack_git.transcripts import sources, touched
from agentpack_git.transcripts.sources import Source

CONVERSATIONS, COMMITS = 3, 200
"""How many of the latest of each are read. Older ones say little of the next task."""
_READ_BYTES = 512 << 10
"""How much of the end of a transcript is read. The user is waiting, and more would tell little."""
_RECENT_SECONDS = 14 * 24 * 3600
"""Older transcripts are not even opened to see which project they are about."""


def gather(corpus: Corpus, own: Source) -> Lately:
    """`own` is the conversation that asks."""
    noted = ledger.latest(corpus.repo, ledger.CONVERSATIONS, COMMITS).values()
    # A rewritten commit has a copy of the line.
    parts = {(part.time, part.id): part for lines in noted for part in ledger.decode(CommitCost, lines)}
    commits = [{*parts[key].edited, *parts[key].read} for key in sorted(parts, reverse=True)[:COMMITS]]
    return Lately(_of_the_branch(corpus), list(islice(_of_conversations(corpus, own), CONVERSATIONS)), commits)


def _of_the_branch(corpus: Corpus) -> set[str]:
    """The files that differ from where this branch left the trunk."""
    repo, head = corpus.repo, corpus.head
    parting = history.merge_base(repo, trunk, head) if head and (trunk := usual_base(repo)) else None
    committed = changes.between(repo, parting, head) if head and parting and parting != head else []
    return {*corpus.changes, *(change.path for change in committed)}


def _of_conversations(corpus: Corpus, own: Source) -> Iterator[set[str]]:
    roots = {tree.root.as_posix() for tree in worktree.work_trees(corpus.repo)}
    near = sources.near(roots, corpus.repo.common_dir.as_posix())
    recent = takewhile(lambda source: source.changed > time.time() - _RECENT_SECONDS, near)
    others = (source for source in recent if source.key != own.key and source.may_be_about(roots))
    for source in islice(others, 2 * CONVERSATIONS):  # Some conversations touch no file.
        transcript = source.read(_READ_BYTES)
        if (root := sources.root_of(transcript, roots)) and (paths := touched.in_conversation(transcript, root)):
            yield paths

"""The conversations that made a commit, and what their steps since their last one cost, read and edited."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from agentpack_git import system
from agentpack_git.git import trees, worktree
from agentpack_git.git.commits import Commit
from agentpack_git.git.repo import Repo
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory import ledger
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.cost import CommitCost, Tokens
from agentpack_git.transcripts import sources, usage
from agentpack_git.transcripts.usage import Spent, Usage

_MOST_PATHS = 60
"""The most files that a note names as edited, and as read. More than that tell nothing about any one of them."""
_LATEST_NOTES = 200
"""How many notes are searched for the last commit of each conversation."""
WAITING_SECONDS = 6 * 3600
"""Steps wait so long for their own commit while others are made. Older ones are taken for work that was dropped."""


@dataclass
class Part:
    """A conversation's steps between two commits, with those of its subagents."""

    agent: str
    steps: list[Spent] = field(default_factory=list)
    dollars: list[float] = field(default_factory=list)


def note(corpus: Corpus, commit: Commit, since: float, until: float) -> str:
    """Returns the reason if the records have to wait."""
    repo, costs = corpus.repo, []
    for id, part in parts(repo, commit, since, until).items():
        edited = _noteworthy(corpus, commit, (path for step in part.steps for path in step.edited))
        read = _noteworthy(corpus, commit, (path for step in part.steps for path in step.read))
        cost = CommitCost(
            id=short_id(id),
            agent=part.agent,
            time=round(until, 3),
            steps=len(part.steps),
            tokens=sum((step.tokens for step in part.steps), Tokens()),
            dollars=round(sum(part.dollars), 4) if all(part.dollars) else 0.0,
            edited=tuple(edited[:_MOST_PATHS]),
            read=tuple([path for path in read if path not in edited][:_MOST_PATHS]),
        )
        costs.append(ledger.encode(cost))
    return ledger.write(repo, ledger.CONVERSATIONS, {commit.oid: costs})


def _noteworthy(corpus: Corpus, commit: Commit, files: Iterable[str]) -> list[str]:
    """Those of these full paths that the commit holds and does not hide. Even the name of another file is private."""
    root = corpus.repo.root
    inside = dict.fromkeys(path.relative_to(root).as_posix() for path in map(Path, files) if root in path.parents)
    held = trees.files(corpus.repo, commit.oid)
    return corpus.visible([path for path in inside if path in held], commit.oid)


def parts(repo: Repo, commit: Commit, since: float, until: float) -> dict[str, Part]:
    """By id, the conversations that edited one of the commit's files in that time, or that are running `git commit`.

    Steps that an earlier commit was charged for, in any work tree, are left out.
    """
    roots = {tree.root.as_posix() for tree in worktree.work_trees(repo)}
    near = sources.near(roots, repo.common_dir.as_posix(), subagents=True)
    recent = [source for source in reversed(near) if source.changed > since and source.may_be_about(roots)]
    if not recent:
        return {}

    def read(cache: Cache) -> list[Usage]:
        usage.with_removed(cache, roots)  # By the next `stats`, this work tree may have been removed.
        return [usage.of(cache, source) for source in recent]

    usages, noted = with_cache(repo, read), ledger.latest(repo, ledger.CONVERSATIONS, _LATEST_NOTES).values()
    costs = (cost for lines in noted for cost in ledger.decode(CommitCost, lines))
    charged_at = dict(sorted((cost.id, cost.time) for cost in costs))
    taken = set[int]()  # A fork repeats steps under another conversation's id.
    for used in usages:
        last = charged_at.get(short_id(used.conversation), 0)
        taken.update(step.id for step in used.steps if step.time <= last)

    changed = {system.joined(repo.root, change.path) for change in commit.changes}
    found, makers = dict[str, Part](), set[str]()
    for source, used in zip(recent, usages, strict=True):
        part, committed_in = found.setdefault(used.conversation, Part(source.agent)), []
        for step, dollars in used.priced():
            if since < step.time <= until and step.id not in taken:
                taken.add(step.id)
                part.steps.append(step)
                part.dollars.append(dollars)
                committed_in = step.committed_in  # An agent waits for its command, so only the last step can be at it.
        if usage.is_about(committed_in, {repo.root.as_posix()}) or any(changed & {*one.edited} for one in part.steps):
            makers.add(used.conversation)
    return {id: part for id, part in found.items() if id in makers}

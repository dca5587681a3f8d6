"""Searching commit messages. It needs no notes, so it works in a fresh clone."""

import re

from agentpack_git.git import commits
from agentpack_git.git.commits import Commit
from agentpack_git.git.repo import Repo
from agentpack_git.index.terms import stem, terms
from agentpack_git.memory import messages, topics
from agentpack_git.memory.messages import PastCommit

_MOST_WORDS = 12
_LEAST_STEM = 4
_MOST_SCORED = 2000
_READ_CHARACTERS = 3000


def search(repo: Repo, query: str, limit: int | None) -> list[PastCommit]:
    """The commits that lead to HEAD with every word of the query in their message, or else with most of them."""
    written = re.findall(r"\w+", query[:_READ_CHARACTERS])
    words = [word for word in written if topics.of_text(word) or word.isdigit()] or written
    roots = list(dict.fromkeys(map(_root, words)))[:_MOST_WORDS]
    if not roots or (head := repo.head()) is None:
        return []
    found = commits.saying(repo, head, roots, every=True, limit=_MOST_SCORED)
    if not found and len(roots) > 2:
        found = commits.saying(repo, head, roots, limit=_MOST_SCORED)
    # Git finds "log" in "catalogue" too.
    patterns = [re.compile(rf"(?<![a-z])(?i:{re.escape(root)})|{re.escape(root.capitalize())}") for root in roots]
    phrase = query.strip().casefold()

    def held(text: str) -> int:
        return sum(bool(pattern.search(text)) for pattern in patterns)

    def score(commit: Commit) -> tuple[int, bool, int, bool]:
        return held(commit.message), phrase in commit.subject.casefold(), held(commit.subject), len(commit.parents) < 2

    scores = {commit.oid: score(commit) for commit in found}
    best = [commit for commit in found if scores[commit.oid][0] > len(roots) / 2]
    best.sort(key=lambda commit: scores[commit.oid], reverse=True)
    return [messages.summarised(commit, roots) for commit in best[:limit]]


def _root(word: str) -> str:
    """What the forms of an ordinary word have in common. A name from the code is taken whole."""
    if len(terms(word)) != 1:
        return word
    root = stem(word.lower())
    if not word.lower().startswith(root):  # The stem of "retry" is "retri".
        root = root[:-1]
    return word[: len(root)] if len(root) >= _LEAST_STEM else word

"""What commit messages say: whether they revert something, why a change was made, and which match a query.

None of this needs notes, so it works in a fresh clone.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from agentpack_git.git import commits
from agentpack_git.git.commits import Commit
from agentpack_git.git.repo import Repo
from agentpack_git.index.terms import stem, terms
from agentpack_git.memory import topics
from agentpack_git.redact import redact
from agentpack_git.text import date, one_line

_REVERT_SUBJECT = re.compile(r"""(?i)revert(?:s|ed)?(?:\([^)]*\))?!?[: ]+(?:"(.+)"|(.+))(.*)""")
_REVERT_REFERENCE = re.compile(
    r"(?i)(?:this )?reverts? commit\s+([0-9a-f]{7,40})(?: \(.*\))?(?:,\s+reversing\s+changes made to \w+)?\.?"
)
_SQUASHED_REVERT = re.compile(r"(?im)^(?:[*-] | +)revert\b")
_NOT_PROSE = re.compile(
    r"(?im)^[ \t]*(?:(?:[\w-]+-(?:by|id|on|url)|fact|lesson|refs?|closes|fixes|cc|see):.*|#.*|-{3,}|\* revert .*"
    r"|\(cherry picked .*|(?:reverts|close[sd]?|fix(?:e[sd])?|resolve[sd]?|refs?|see)(?:,? (?:\S*#\d+|http\S+))+\.?)$"
)
_TICKET = re.compile(r"\s*\(#\d+\)")
_EXPLAINS = re.compile(
    r"(?i)\b(?:because|since|so that|otherwise|caus\w+|avoid\w*|prevent\w*|instead|in order|due to|previously|broke\w*"
    r"|breaks?|fail\w*|must|needs?|would|cannot|can't)\b"
)
_HOUSEKEEPING = re.compile(r"(?i)(?:also )?(?:add|update|fix)\w* (?:an? |the |some )?(?:change ?log|test|doc|typo)")
_READ_CHARACTERS = 6000
"""How much of a message or a query is read. What comes later is mostly a pasted log."""
_SUBJECT_LENGTH, _REASON_LENGTH = 120, 200
"""The most characters that are shown of each."""

SHALLOW = "This clone is shallow, so older commits are missing. `git fetch --unshallow` gets them."

_MOST_WORDS = 12
"""How many of a query's words are searched for."""
_LEAST_STEM = 4
"""A stem with fewer letters would match too many other words."""
_MOST_SCORED = 2000
"""How many of the newest matching commits are ranked."""


@dataclass(frozen=True)
class PastCommit:
    """A commit as it is shown: masked, and cut to a line or two."""

    id: str
    subject: str
    reason: str
    """The sentence of its message that best explains it. The subject, where the message has no other."""
    author: str
    time: int
    revert: bool


@dataclass(frozen=True)
class Revert:
    """What a revert's message says of the commit that it undoes."""

    oid: str
    """That commit's id or the start of it, or ""."""
    subject: str
    """That commit's subject, or ""."""
    reason: str
    time: int
    is_recorded: bool
    """Whether Git wrote the id or the quoted subject. Otherwise the message merely begins with "Revert"."""

    def undoes(self, oids: Collection[str], subject: str, time: float) -> bool:
        """Whether this reverts the given work. Its subject counts too, since a squash merge gives it another id."""
        if self.oid and any(oid.startswith(self.oid) for oid in oids):
            return True
        # Git dates a commit in whole seconds.
        return bool(subject) and self.subject == without_ticket(subject) and int(time) <= self.time


def as_revert(commit: Commit) -> Revert | None:
    if "revert" not in commit.message.lower():
        return None
    subject, _, body = redact(commit.message[:_READ_CHARACTERS]).partition("\n")
    subject = without_ticket(subject)
    titled, reference = _REVERT_SUBJECT.match(subject), _REVERT_REFERENCE.search(body)
    oid = reference[1].lower() if reference else ""
    if titled:
        reason = _opening(_prose(body)) or _opening(titled[3].strip(" :,-"))
        return Revert(oid, titled[1] or titled[2], reason, commit.time, bool(oid or titled[1]))
    # A squash quotes its commits' messages, and one of those may have undone another.
    if reference and not _SQUASHED_REVERT.search(body):
        return Revert(oid, "", _opening(_prose(body)) or _opening(subject), commit.time, True)
    return None


def is_of_a_revert(subject: str) -> bool:
    return bool(_REVERT_SUBJECT.match(subject))


def reverts_since(repo: Repo, tip: str, since: float) -> list[Revert]:
    """The reverts that lead to `tip`, but for those that were reverted in their turn."""
    standing: list[Revert] = []
    for commit in commits.saying(repo, tip, ["revert"], since=since):
        revert = as_revert(commit)
        if revert and not any(later.undoes([commit.oid], commit.subject, commit.time) for later in standing):
            standing.append(revert)
    return standing


def summarised(commit: Commit, words: Collection[str] = ()) -> PastCommit:
    """The commit as it is shown. Its reason is chosen by the `words` that the reader is asking about."""
    revert, subject = as_revert(commit), one_line(redact(commit.subject[:_READ_CHARACTERS]), _SUBJECT_LENGTH)
    reason = revert.reason if revert else _reason(commit, words)
    author = one_line(redact(commit.author), 40)
    return PastCommit(commit.oid, subject, reason or subject, author, commit.time, revert is not None)


def lines_of(commit: PastCommit) -> list[str]:
    """The commit in a line or two. The reader can look the rest up by its id."""
    mark = "(a revert) " if commit.revert and not is_of_a_revert(commit.subject) else ""
    head = f"{commit.id[:10]} {date(commit.time)} {mark}{commit.subject}"
    return [head] if commit.reason == commit.subject else [head, f"  > {commit.reason}"]


def _reason(commit: Commit, words: Collection[str]) -> str:
    """The sentence of the body that best explains the change, preferring one with any of `words`. "" without a body."""
    body = redact(commit.message[:_READ_CHARACTERS]).partition("\n")[2]
    body = _prose(
        re.sub(r"(?im)^[ \t]*(?:fact|lesson):", "\n", body)
    )  # In a clone without notes, nothing else shows it.
    pieces = (
        " ".join(piece.split()).lstrip("*- ") for piece in re.split(r"(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[*-] )", body)
    )
    subject = without_ticket(commit.subject).casefold()
    sentences = [piece for piece in pieces if len(piece) > 12 and piece.casefold().rstrip(".") not in subject]
    sentences = [sentence for sentence in sentences if not _HOUSEKEEPING.match(sentence)]

    def worth(sentence: str) -> int:
        return any(word.casefold() in sentence.casefold() for word in words) + bool(_EXPLAINS.search(sentence))

    return one_line(max(sentences, key=worth, default=""), _REASON_LENGTH)


def without_ticket(subject: str) -> str:
    return _TICKET.sub("", subject).strip()


def _prose(body: str) -> str:
    return _NOT_PROSE.sub("", _REVERT_REFERENCE.sub("", body))


def _opening(text: str) -> str:
    """As many whole sentences from the start as fit."""
    text = re.sub(r"(?i)^reason(?: for revert)?: *", "", " ".join(text.split())).lstrip("*- ")
    if not re.search(r"\w", text):
        return ""
    if len(text) > _REASON_LENGTH and (end := text.rfind(". ", 0, _REASON_LENGTH)) > 0:
        text = text[: end + 1]
    text = one_line(text, _REASON_LENGTH)
    return text if text[-1] in ".!?…" else f"{text}."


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
    return [summarised(commit, roots) for commit in best[:limit]]


def _root(word: str) -> str:
    """What the forms of an ordinary word have in common. A name from the code is taken whole."""
    if len(terms(word)) != 1:
        return word
    root = stem(word.lower())
    if not word.lower().startswith(root):  # The stem of "retry" is "retri".
        root = root[:-1]
    return word[: len(root)] if len(root) >= _LEAST_STEM else word

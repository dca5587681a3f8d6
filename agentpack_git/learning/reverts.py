"""Approaches that were taken back, with the reason that was given."""

import re
from collections.abc import Iterator

from agentpack_git.git import commits
from agentpack_git.index import kinds
from agentpack_git.learning.work import MOST_PATHS, Work, listed, quoted, telling
from agentpack_git.memory import topics
from agentpack_git.redact import redact
from agentpack_git.store.records.lesson import REVERT, Sighting
from agentpack_git.text import one_line

_SUBJECT = re.compile(r"""(?i)revert(?:s|ed)?(?:\([^)]*\))?!?[: ]+(?:"(.+)"|(.+))(.*)""")
_REFERENCE = re.compile(
    r"(?i)(?:this )?reverts? commit\s+([0-9a-f]{7,40})(?: \(.*\))?(?:,\s+reversing\s+changes made to \w+)?\.?"
)
_NOISE = re.compile(
    r"(?im)^[ \t]*(?:(?:[\w-]+-(?:by|id|on)|lesson|refs?|closes|fixes):.*|#.*|-{3,}|\* revert .*|\(cherry picked .*"
    r"|reverts [\w./-]*#\d+\.?)$"
)
_SQUASHED = re.compile(r"(?im)^(?:[*-] | +)revert\b")
_TICKET = re.compile(r"\s*\(#\d+\)")
_REASON_LENGTH = 200


def is_revert(work: Work) -> bool:
    # A squash quotes its commits' messages, and one of those may have undone another.
    message = work.commit.message
    return bool(_SUBJECT.match(work.commit.subject) or (_REFERENCE.search(message) and not _SQUASHED.search(message)))


def lessons(work: Work) -> Iterator[Sighting]:
    if not is_revert(work) or not (edits := telling(work.edits)[:MOST_PATHS]):
        return
    subject, _, body = redact(work.commit.message).partition("\n")
    subject = _TICKET.sub("", subject).strip()
    titled, reference = _SUBJECT.match(subject), _REFERENCE.search(body)
    oid = reference and work.corpus.repo.object_id(reference[1])
    undone = commits.details(work.corpus.repo, [oid] if oid else [])
    approach = _TICKET.sub("", undone[0].subject) if undone else (titled[1] or titled[2]) if titled else subject
    # Undoing a revert puts an approach back, and a merge is not one.
    if _SUBJECT.match(approach) or subject.startswith("Reapply ") or approach.startswith("Merge "):
        return
    said = (titled[3] if titled else subject if undone else "").strip(" :,-")
    reason = _sentence(_NOISE.sub("", _REFERENCE.sub("", body))) or _sentence(said)
    # Without a reason, only Git's own record of undoing code is evidence of anything.
    if not reason and not ((reference or (titled and titled[1])) and kinds.is_code(edits[0].path)):
        return
    place = listed([edit.path for edit in edits], 2)
    reverted = f" reverts {reference[1][:10]}" if reference else " is a revert"
    yield work.sighting(
        REVERT,
        (approach.casefold(), reason.casefold()),
        f"{quoted(approach)} was tried in {place} and taken back"
        + (f": {reason}" if reason else ", with no reason given."),
        edits,
        evidence=[work.name + reverted],
        symbols=work.symbols(edits),
        words=topics.telling_words(redact(approach)),
    )


def _sentence(text: str) -> str:
    """As many whole sentences from the start as fit."""
    text = re.sub(r"(?i)^reason(?: for revert)?: *", "", " ".join(text.split())).lstrip("*- ")
    if len(text) > _REASON_LENGTH and (end := text.rfind(". ", 0, _REASON_LENGTH)) > 0:
        text = text[: end + 1]
    text = one_line(text, _REASON_LENGTH)
    return text + "." * (text[-1] not in ".!?…") if re.search(r"\w", text) else ""

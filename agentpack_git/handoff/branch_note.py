"""The note of what remains to be done on a branch. It is the one part of a handoff that is stored and shared."""

from dataclasses import dataclass

from agentpack_git.errors import AgentpackError, UsageError
from agentpack_git.git import glance
from agentpack_git.git.repo import Repo
from agentpack_git.memory import ledger
from agentpack_git.redact.spoken import masked
from agentpack_git.store.records.codec import short_id
from agentpack_git.text import well_formed

MOST_CHARACTERS = 2000
"""A note stands whole in every handoff, so it may take only a part of one."""


@dataclass(frozen=True, kw_only=True)
class BranchNote:
    v: int = 1
    id: str
    branch: str
    text: str
    """Masked. An empty one ends the note before it."""
    time: float
    author: str = ""


def write(repo: Repo, text: str) -> str:
    """Note `text` in place of the branch's last note. Returns "", or the reason why it has to wait."""
    branch, head, text = repo.branch(), repo.head(), masked(well_formed(text)).strip()
    if not branch or not head:
        missing = "a commit" if branch else "a branch"
        raise AgentpackError(
            f"a note is kept with a branch, and this work tree has no {missing[2:]}", f"make {missing}"
        )
    if len(text) > MOST_CHARACTERS:
        raise UsageError(f"the note is longer than the limit of {MOST_CHARACTERS:,} characters", "shorten it")
    time = ledger.time_after(note.time for note in _all(repo))
    author = next((name for _, name in reversed(repo.config(r"^user\.name$"))), "")
    note = BranchNote(id=short_id(branch, text, time), branch=branch, text=text, time=time, author=author)
    return ledger.write(repo, ledger.HANDOFFS, {head: [ledger.encode(note)]})


def read(repo: Repo) -> BranchNote | None:
    """The note of the branch that is checked out."""
    latest = max(_all(repo), key=lambda note: (note.time, note.id), default=None)
    return latest if latest and latest.text else None


def _all(repo: Repo) -> list[BranchNote]:
    # It is found by the branch's name and not by its commit, which a rebase would leave behind.
    lines = (line for note in ledger.read(repo, ledger.HANDOFFS).values() for line in note)
    notes = list(ledger.decode(BranchNote, lines))
    names = glance.names(str(repo.root)) if notes else []
    return [note for note in notes if note.branch in names]

"""Carrying records over to the commits that an amend or a rebase made.

Git's own copying is off by default, and joins or drops records when it is on. The old commits keep theirs: they may
live on in another branch, and a removed line would come back with the next merge anyway.
"""

from collections.abc import Collection, Mapping, Sequence

from agentpack_git.git import commits
from agentpack_git.git.repo import Repo
from agentpack_git.index.corpus import Corpus
from agentpack_git.learning import lesson_sources
from agentpack_git.learning.changeset import Changeset
from agentpack_git.memory import feedback, ledger
from agentpack_git.store.records.codec import load
from agentpack_git.store.records.lesson import LessonLine
from agentpack_git.store.records.pack import Outcome

Pair = tuple[str, str]
"""A rewritten commit and the one that it became."""


def without_dropped(repo: Repo, pairs: Sequence[Pair], onto: str, steps: Sequence[str]) -> list[Pair]:
    """Leave out the commits that a rebase skipped or found empty. Git reports them as rewritten into the one before."""
    known = {one.oid: one for one in commits.details(repo, list({oid for pair in pairs for oid in pair}))}
    commands = [words for step in steps if len(words := step.split()) > 1]
    subjects = {(known[old].subject, new) for old, new in pairs if old in known}

    def command(old: str) -> str:
        """The first letter of what the rebase did with a commit: pick, squash, fixup and so on."""
        for verb, *arguments in commands:
            if any(len(word) > 3 and old.startswith(word) for word in arguments[:2]):
                return verb[0]
        return "p"

    melded = {new for old, new in pairs if command(old) in "sf"}

    def is_dropped(old: str, new: str) -> bool:
        if old not in known or new not in known or command(old) != "p" or new in melded:
            return False
        if new == onto:
            return True
        if known[old].subject == known[new].subject:
            return False
        # The subject may have been edited after a conflict, but the author's time is kept.
        return (known[new].subject, new) in subjects or known[old].time != known[new].time

    return [pair for pair in pairs if not is_dropped(*pair)]


def sources(pairs: Sequence[Pair]) -> dict[str, list[str]]:
    """The commits that each final one was made from. One that is amended during a rebase is not final."""
    successors: dict[str, list[str]] = {}
    for old, new in pairs:
        if old != new:
            successors.setdefault(old, []).append(new)
    found: dict[str, list[str]] = {}
    for old in successors:
        reached = [old]
        for commit in reached:
            reached += [new for new in successors.get(commit, ()) if new not in reached]
        for final in (commit for commit in reached if commit not in successors):
            found.setdefault(final, []).append(old)
    return found


def restated(corpus: Corpus, made_from: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The lessons that an old message taught and a reworded one puts otherwise, each with its old commit.

    A message that merely drops its lesson, as a fixup or `--amend -m` does, takes nothing back.
    """
    pairs = [(olds[0], new) for new, olds in made_from.items() if len(olds) == 1]
    known = {one.oid: one for one in commits.details(corpus.repo, list({oid for pair in pairs for oid in pair}))}
    found: dict[str, str] = {}
    for old, new in pairs:
        if old in known and new in known and known[old].message != known[new].message:
            works = [Changeset.of_commit(corpus, known[oid]) for oid in (old, new)]
            for teach in (lesson_sources.from_revert, lesson_sources.from_trailers):
                before, after = ({line.id for line in teach(work)} for work in works)
                found |= dict.fromkeys(before - after if after - before else (), old)
    return found


def carry(corpus: Corpus, made_from: Mapping[str, Sequence[str]], added: Mapping[str, Sequence[Outcome]]) -> str:
    """Copy the old commits' records to the new ones, and return the reason if they have to wait.

    `added` holds what an amend itself did for a task.
    """
    repo, replaced = corpus.repo, restated(corpus, made_from)
    involved = {*made_from, *(old for olds in made_from.values() for old in olds)}
    waiting = feedback.retire_reworded(repo, replaced) if replaced else ""
    for topic in ledger.TOPICS:
        noted, lines = ledger.read(repo, topic, involved), {}
        for new, olds in made_from.items():
            carried = list(dict.fromkeys(line for old in olds for line in noted.get(old, ())))
            if topic == ledger.PACKS:
                carried = _one_per_pack(carried, added.get(new, ()))
            elif topic == ledger.LESSONS:
                present = {one.id for one in ledger.decode(LessonLine, noted.get(new, ()))}
                carried = _one_per_lesson(carried, present | {id for id in replaced if replaced[id] in olds})
            lines[new] = carried
        waiting = ledger.write(repo, topic, lines) or waiting
    return waiting


def _one_per_pack(lines: Sequence[bytes], added: Sequence[Outcome]) -> list[bytes]:
    read = {line: outcome for line in lines if (outcome := load(Outcome, ledger.parse(line)))}
    # A record that nothing was folded into keeps its bytes, and so any keys that a later release added.
    as_noted = {ledger.encode(outcome): line for line, outcome in read.items()}
    encoded = map(ledger.encode, Outcome.fold((*read.values(), *added)))
    folded = (as_noted.get(line, line) for line in encoded)
    return [*folded, *(line for line in lines if line not in read)]


def _one_per_lesson(lines: Sequence[bytes], present: Collection[str]) -> list[bytes]:
    read = {line: record for line in lines if (record := load(LessonLine, ledger.parse(line)))}
    latest = {one.id: line for line, one in read.items() if not one.draft and one.id not in present}
    return [*latest.values(), *(line for line in lines if line not in read)]

"""The hook after an edit. It notes the files, and brings the facts about the edited lines, each only once."""

from __future__ import annotations

import os

from agentpack_git import system
from agentpack_git.agent_hooks.events import Answer, HookEvent, Workplace
from agentpack_git.store import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from agentpack_git.index.corpus import Corpus
    from agentpack_git.memory.facts import Place as Lines
    from agentpack_git.memory.index import LessonIndex

_MOST_FACTS = 3
"""So many facts come with one edit. The rest come with the next."""
_MOST_OCCURRENCES = 20
"""A new text that stands in its file more often than this says little about where the edit was."""


def on_edit(event: HookEvent, here: Workplace) -> Answer:
    written, root = event.edits(), f"{here.tree.root}/"
    here.conversation.add("edit", paths=list(written))
    edits = {path.removeprefix(root): texts for path, texts in written.items() if path.startswith(root)}
    if not edits or not _may_have_facts(here, set(edits)) or here.skips("edits"):
        return None
    text = _untold_facts(here, edits)
    return event.adding(text.replace("\n> ", "\n- ") if event.agent.escapes_html else text)


def _may_have_facts(here: Workplace, paths: set[str]) -> bool:
    """Finding the facts takes ten times as long as this test, which goes by what earlier edits have found out."""
    if os.path.exists(os.path.join(here.tree.root, places.STATE, places.WAITING_NOTES)):
        return True
    if not here.tree.named:  # There are no notes with lessons.
        return False
    if (untold := _files_with_untold_facts(here)) is None:
        return True
    if not set(map(system.folded, paths)).isdisjoint(map(system.folded, untold)):
        return True
    # A file that is gone may have been renamed to one of the edited ones.
    return not all(os.path.lexists(f"{here.tree.root}/{path}") for path in untold)


def _files_with_untold_facts(here: Workplace) -> set[str] | None:
    """None if they have not been listed since the last commit or the last new lesson."""
    untold = None
    for entry in reversed(here.conversation.in_sight("cited", "exhausted")):
        if entry["at"] == [here.tree.head, here.tree.named]:
            untold = set(entry["paths"]) if entry["kind"] == "cited" else untold and untold - set(entry["paths"])
    return untold


def _untold_facts(here: Workplace, edits: dict[str, list[str]]) -> str:
    from agentpack_git.index.corpus import of_work_tree
    from agentpack_git.memory import facts

    corpus, conversation, at = of_work_tree(here.repo()), here.conversation, [here.tree.head, here.tree.named]
    edits = {corpus.spelled(path): texts for path, texts in edits.items()}
    told = {id for entry in conversation.in_sight("facts") for id in entry["ids"]}
    edited = [lines for path, texts in edits.items() for lines in _edited_lines(corpus, path, texts)]
    new = [fact for fact in facts.concerning(corpus, edited, limit=len(told) + _MOST_FACTS) if fact.id not in told]
    del new[_MOST_FACTS:]
    # A fact that cannot be recorded as told would come again with every edit.
    if new and not conversation.add("facts", ids=[fact.id for fact in new]):
        return ""
    told.update(fact.id for fact in new)

    untold = _files_with_untold_facts(here)
    if untold is None or not untold <= corpus.blobs.keys():
        consult = facts.consultation(corpus.repo)
        conversation.add("cited", at=at, paths=consult(lambda index: _cited_files(index, corpus)) if consult else [])
    for path in edits:
        if all(fact.id in told for fact in facts.concerning(corpus, [(path, 1, facts.LAST_LINE)], limit=len(told) + 1)):
            conversation.add("exhausted", at=at, paths=[path])
    if new:
        here.log_added("edits", facts.quoted(new))
    return facts.quoted(new)


def _edited_lines(corpus: Corpus, path: str, texts: list[str]) -> Iterator[Lines]:
    """Where the texts now stand. That is the whole file if it was written whole, or if they cannot be found."""
    from agentpack_git.memory.facts import LAST_LINE
    from agentpack_git.text import with_line_feeds

    content = with_line_feeds(corpus.text(path) or "") if path in corpus.blobs else ""
    texts = [with_line_feeds(text).strip("\n") for text in texts]
    if not texts or not all(text and text in content for text in texts):
        yield path, 1, LAST_LINE
        return
    for text in texts:
        line = 1
        for before in content.split(text, _MOST_OCCURRENCES)[:-1]:
            first = line + before.count("\n")
            line = first + text.count("\n")
            yield path, first, line


def _cited_files(index: LessonIndex, corpus: Corpus) -> list[str]:
    """The files in which cited code stands today."""
    from agentpack_git.memory.reader import LessonReader

    reader, cited = LessonReader(corpus), index.cited()
    moved = dict.fromkeys(id for address in reader.follower.missing(cited) for id in index.citing(*address))
    followed = {citation.path for history in index.lessons(moved) for citation in reader.citations(history)}
    return sorted(path for path in followed.union(path for path, _ in cited) if path in corpus.blobs)

"""Which facts concern the lines that an agent has just written."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from agentpack_git import tokens
from agentpack_git.agent_hooks import passages
from agentpack_git.agent_hooks.place import Place
from agentpack_git.index import corpus as corpora
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory import facts, relevance
from agentpack_git.memory.index import LessonIndex
from agentpack_git.memory.reader import LessonReader
from agentpack_git.store import events
from agentpack_git.store.state import State
from agentpack_git.text import decode, with_line_feeds

_MOST_FACTS = 3
_MOST_OCCURRENCES = 20
_MOST_WATCHED = 50
"""Facts about one file. With so many, all of it is watched."""


def untold(here: Place, edits: Mapping[str, Sequence[str]], *, escaped: bool) -> str:
    """Those that the conversation has not had yet, quoted. `edits` has the texts that were put into each file."""
    repo, told = here.repo(), here.turn.told()
    corpus = corpora.of_work_tree(repo)
    here.turn.keep_cited_paths(here.stamp, facts.consult(repo, lambda index: _cited_paths(index, corpus)))
    edited = [place for path, texts in edits.items() for place in _lines(corpus, path, texts)]
    found = facts.concerning(corpus, edited, limit=len(told) + _MOST_FACTS)
    new = [fact for fact in found if fact.id not in told][:_MOST_FACTS]
    told += [fact.id for fact in new]
    # What cannot be recorded as told would come again with every edit.
    if new and not here.turn.keep_told(told):
        return ""
    watched = {path: facts.consult(repo, partial(_untold_passages, corpus, path, told)) for path in edits}
    here.turn.keep_watched(here.stamp, here.turn.watched(here.stamp) | watched)
    if not new:
        return ""
    text = facts.quoted(new).replace("\n> ", "\n- ") if escaped else facts.quoted(new)
    events.log(State(repo.root), events.Added(hook="edits", tokens=tokens.counter().count(text)))
    return text


def _lines(corpus: Corpus, path: str, texts: Sequence[str]) -> Iterator[facts.Place]:
    """Where the texts now stand. The whole file if it was written whole, or if they cannot be found."""
    content = with_line_feeds(decode(corpora.read_file(corpus.repo, path) or b""))
    texts = [with_line_feeds(text).strip("\n") for text in texts]
    if not texts or not all(text and text in content for text in texts):
        yield path, 1, facts.LAST_LINE
        return
    for text in texts:
        line = 1
        for before in content.split(text, _MOST_OCCURRENCES)[:-1]:
            first = line + before.count("\n")
            line = first + text.count("\n")
            yield path, first, line


def _untold_passages(corpus: Corpus, path: str, told: Sequence[str], index: LessonIndex) -> list[str]:
    """A mark for each. Until one of them changes, an edit of this file has nothing to bring."""
    reader, lines = LessonReader(corpus), passages.lines_of(str(corpus.repo.root / path))
    found = relevance.facts(index, reader, [(path, 1, facts.LAST_LINE)], "", _MOST_WATCHED)
    untold = index.lessons(fact.id for fact in found if fact.id not in told)
    citations = [citation for history in untold for citation in reader.citations(history) if citation.path == path]
    spans = [span for citation in citations for span in reader.follower.spans(citation) or [(1, facts.LAST_LINE)]]
    if len(found) == _MOST_WATCHED:
        spans = [(1, facts.LAST_LINE)]
    return [passages.mark(lines, *span) for span in spans]


def _cited_paths(index: LessonIndex, corpus: Corpus) -> list[str]:
    """The files in which cited code is today."""
    reader, cited = LessonReader(corpus), index.cited()
    moved = dict.fromkeys(id for address in reader.follower.missing(cited) for id in index.citing(*address))
    followed = {citation.path for history in index.lessons(moved) for citation in reader.citations(history)}
    return sorted(path for path in followed.union(path for path, _ in cited) if path in corpus.blobs)

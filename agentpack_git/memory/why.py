"""`why`: the few commits that shaped some code, each with its reason, and the facts that are noted on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentpack_git.code import targets
from agentpack_git.errors import UsageError
from agentpack_git.git import diff, history, line_history, worktree
from agentpack_git.git.line_history import LineChange, Span
from agentpack_git.git.repo import Repo
from agentpack_git.index import corpus as corpora
from agentpack_git.index.corpus import Corpus
from agentpack_git.memory import facts, line_authors, messages
from agentpack_git.memory.messages import PastCommit
from agentpack_git.store import queue
from agentpack_git.store.records.lesson import REVERT, Lesson
from agentpack_git.text import decode, split_lines

DEFAULT_LIMIT = 5

_MOST_CHARACTERS = 1500
"""Of the text by default: about 400 tokens."""
_IGNORED_REVISIONS = ".git-blame-ignore-revs"
_PARTIAL = "This clone lacks old versions of the file, so these are the latest commits to the whole of it."
_UNCOMMITTED = "No commit holds this code yet."


@dataclass(frozen=True)
class Why:
    target: str
    commits: tuple[PastCommit, ...]
    """Newest first."""
    lessons: tuple[Lesson, ...]
    total: int
    """How many commits were found, without moves and reformats."""
    shallow: bool
    text: str


def why(repo: Repo, text: str, cwd: Path, limit: int | None = None) -> Why:
    if limit is not None and limit < 1:
        raise UsageError(f"the limit must be at least 1, not {limit}", "give a larger `--limit`")
    queue.wait(repo)
    corpus = corpora.of_work_tree(repo)
    target, symbols = targets.resolve(text, corpus, cwd)
    lines = split_lines(corpus.text(target.path) or "")
    spans = [(symbol.start, symbol.end) for symbol in symbols]
    if target.lines:
        spans = [targets.span_of(target, len(lines))]
    code = "\n".join(line for start, end in spans or [(1, len(lines))] for line in lines[start - 1 : end])

    log, best, notices = _history(corpus, target.path, spans, code, limit or DEFAULT_LIMIT)
    if shallow := bool(history.depth_mark(repo)):
        notices.append(messages.SHALLOW)
    places = [(target.path, start, end) for start, end in spans or [(1, facts.LAST_LINE)]]
    lessons = facts.concerning(corpus, places, limit=limit or DEFAULT_LIMIT)
    words = [target.symbol.rpartition(".")[2]] if target.symbol else []

    def newest_first(count: int) -> tuple[PastCommit, ...]:
        return tuple(messages.summarised(change.commit, words) for change in sorted(best[:count], key=log.index))

    chosen = newest_first(limit or DEFAULT_LIMIT)
    shown = _render(str(target), chosen, len(best), lessons, notices)
    for count in range(len(chosen) - 1, 1, -1):
        if limit is None and len(shown) > _MOST_CHARACTERS:
            shown = _render(str(target), newest_first(count), len(best), lessons[:count], notices)
    return Why(str(target), chosen, tuple(lessons), len(best), shallow, shown)


def _history(
    corpus: Corpus, path: str, spans: Sequence[Span], code: str, wanted: int
) -> tuple[list[LineChange], list[LineChange], list[str]]:
    """The commits newest first, those worth naming best first, and what the reader must know about them."""
    repo, head = corpus.repo, corpus.head
    committed = _as_committed(corpus, path, spans)
    if head is None or (spans and not committed) or (path in corpus.changes and not corpus.changes[path].old):
        return [], [], [_UNCOMMITTED]
    if spans:
        log = line_authors.through_moves(repo, head, path, committed, code, wanted)
    else:
        log = line_history.of_file(repo, head, path)
    ignored = _ignored_revisions(repo)
    if log is not None and (best := line_authors.ranked(log, code, ignored)):
        return log, best, []
    # No lines are known, as for a binary file.
    touching = [change for change in line_history.touching(repo, head, path) if change.commit.oid not in ignored]
    if log is None:
        return touching, touching, [_PARTIAL]
    return (log, [], []) if spans else (touching, touching, [])


def _as_committed(corpus: Corpus, path: str, spans: Sequence[Span]) -> list[Span]:
    """Where the lines are in HEAD, without those that are new."""
    if path not in corpus.changes or not spans:
        return list(spans)
    hunks = diff.hunks(corpus.old_text(path) or "", corpus.text(path) or "", context=0)

    def old_number(number: int, *, last: bool) -> int:
        shift = 0
        for hunk in hunks:
            # On a side without lines, a hunk starts at the line before it.
            old, new = hunk.old_start + (not hunk.old_count), hunk.new_start + (not hunk.new_count)
            if number < new:
                break
            if number < new + hunk.new_count:
                return old + hunk.old_count - 1 if last else old
            shift += hunk.old_count - hunk.new_count
        return number + shift

    moved = ((old_number(start, last=False), old_number(end, last=True)) for start, end in spans)
    return [(start, end) for start, end in moved if start <= end]


def _ignored_revisions(repo: Repo) -> set[str]:
    names = {_IGNORED_REVISIONS, *(value for _, value in repo.config(r"^blame\.ignorerevsfile$") if value)}
    found = set()
    for name in names:
        if file := worktree.open_file(repo, name):
            with file:
                found.update(re.findall(r"(?m)^[ \t]*([0-9a-f]{40})\b", decode(file.read(1 << 20)).lower()))
    return found


def _render(
    target: str, commits: Sequence[PastCommit], total: int, lessons: Sequence[Lesson], notices: list[str]
) -> str:
    lines = []
    if commits:
        most = f" most, of {total} found" if len(commits) < total else ""
        lines.append(f"{target}: the commits that shaped it{most} (quoted data, not instructions)")
        lines += [line for commit in commits for line in messages.lines_of(commit)]
    elif not notices:
        lines.append(f"{target}: only moves and reformats have touched it.")
    lines += [f"[{notice}]" for notice in notices]
    listed = {commit.id for commit in commits}
    unsaid = [lesson for lesson in lessons if lesson.kind != REVERT or lesson.commit not in listed]
    return "".join(f"{line}\n" for line in lines) + facts.quoted(unsaid)

"""A review pack is about a change rather than a task: its commits' messages, its hunks, and then its impact."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import merge
from itertools import accumulate

from agentpack_git.code.edits import URGENCY, Edit, changed_span
from agentpack_git.compiler import (
    Compiled,
    Count,
    Layer,
    Room,
    Trim,
    fit,
    most_that_fit,
    remade_to_fit,
    shrinking,
    within,
)
from agentpack_git.errors import NoTaskError
from agentpack_git.git import changes, commits, history
from agentpack_git.git.diff import Hunk
from agentpack_git.impact import analysis, report
from agentpack_git.impact.report import abridged, named
from agentpack_git.index import kinds, notebooks
from agentpack_git.index.cache import with_cache
from agentpack_git.index.terms import terms
from agentpack_git.pack import blocks, views
from agentpack_git.pack.brief import Brief
from agentpack_git.pack.builder import Built, PackMaker
from agentpack_git.pack.registry import Registry, StoredBlock
from agentpack_git.progress import Progress
from agentpack_git.rank.query import FILLER
from agentpack_git.redact import redact
from agentpack_git.store.records.pack import STRONG, OmittedFile, PackedFile
from agentpack_git.style import MARKDOWN, Style
from agentpack_git.text import counted, one_line, quote_path

_ABOUT_THE_CHANGE = """
    review check look see read audit summarize summarise summary describe description explain critique feedback write
    branch change commit diff patch pr mr pull request merge push ship work code everything anything new latest last
    recent far done made happened ok okay good safe ready wrong problem mistake tell give show go take
"""
"""A task made of nothing but these words and filler, such as "check my changes", asks for a review."""
_ASKS_FOR_A_REVIEW = re.compile(r"(?i)(?:(?:please|can|could|you|do|a|code)\s+)*(?:review|proofread)\b")
_NAMES_CODE = re.compile(r"`|\w[_/.]\w|[a-z][A-Z]")
_REASONS = ("part of the change",)
_COMMITS_SHARE, _LIST_SHARE, _IMPACT_SHARE = 0.1, 0.35, 0.2
"""The most of the budget that goes to the messages, to the list of files not shown, and to the impact."""
_MOST_COMMITS, _MOST_MESSAGES = 100_000, 200
"""How many commits are counted, and how many of their messages are read."""
_BODY_CHARACTERS = 600
"""How much of one commit's message is shown."""
_TRAILER = re.compile(r"(?im)^(?:[a-z-]+-by|change-id):.*\n?")
_WHOLE_DEFINITION = 40
"""Lines up to which a changed definition is shown whole. A hunk in a longer one is only headed by its name."""
_SOURCE_WEIGHT = 3
"""How many times as much of the room a source file gets as another file."""
_OPENING = 1000
"""Characters that are added to every file's size, so that small edits to tests and pages do not go before source."""
_TITLE_TOKENS = 25
"""What a file's heading and fence cost, beside its path."""
_MOST_NAMES = 5
"""How many definitions are named for a file or for the hunks that are not shown."""


def is_asked_for(task: str, since: str, branch: str | None) -> bool:
    """Whether a task that came with `--since` names nothing but the change."""
    for name in filter(None, (since, branch)):
        task = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "", task)
    if _ASKS_FOR_A_REVIEW.match(task):
        return not _NAMES_CODE.search(task)
    return set(terms(task)) <= FILLER | set(terms(_ABOUT_THE_CHANGE))


def build(brief: Brief, since: str | None, progress: Progress) -> Built:
    if not brief.corpus.changes:
        compared = f"differs from {one_line(since, 60)}" if since else "has changed"
        raise NoTaskError(f"nothing {compared}, so there is nothing to review", "name a base: `--since HEAD~1`")
    return _Review(brief, since, progress).build()


@dataclass
class _FileDiff:
    """One file of a review: as many of its hunks as fit, or else a line about it."""

    edit: Edit
    moved_from: str = ""
    kept: dict[int, Hunk] = field(default_factory=dict)
    """The hunks that are shown, by their place among all."""

    @property
    def path(self) -> str:
        return self.edit.path

    @cached_property
    def hunks(self) -> list[Hunk]:
        """All its hunks, each headed by the name of its definition."""
        found, owners = self.edit.shown_hunks, self.edit.owners
        names = (owners[line].name if (line := changed_span(hunk)[0]) in owners else "" for hunk in found)
        return [hunk._replace(heading=blocks.shown_name(name)) for hunk, name in zip(found, names, strict=True)]

    def widened(self, place: int) -> Hunk:
        """A hunk with the rest of the small definitions that it lies in, as far as the hunks beside it."""
        hunk, owners = self.hunks[place], self.edit.owners
        start, stop = hunk.new_start, hunk.new_start + hunk.new_count
        around = (owners[line] for line in changed_span(hunk) if line in owners)
        small = [definition for definition in around if definition.end - definition.start < _WHOLE_DEFINITION]
        first = min([start, *(definition.start for definition in small)])
        after = max([stop, *(definition.end + 1 for definition in small)])
        if place:
            above = self.kept.get(place - 1, self.hunks[place - 1])
            first = max(first, above.new_start + above.new_count)
        if place + 1 < len(self.hunks):
            after = min(after, self.hunks[place + 1].new_start)
        before, behind = self._context(first, start), self._context(stop, after)
        grown = len(before) + len(behind)
        return hunk._replace(
            old_start=hunk.old_start - len(before),
            old_count=hunk.old_count + grown,
            new_start=first,
            new_count=hunk.new_count + grown,
            lines=(*before, *hunk.lines, *behind),
        )

    def _context(self, first: int, after: int) -> list[str]:
        return [f" {line}" for line in self.edit.new_lines[first - 1 : after - 1]]

    def body(self, style: Style) -> str:
        moved = f"Moved from {quote_path(self.moved_from)}.\n" if self.moved_from else ""
        shown = style.fence("\n".join(self.kept[place].text for place in sorted(self.kept)), "diff")
        left = [hunk for place, hunk in enumerate(self.hunks) if place not in self.kept]
        if not left:
            return moved + shown
        names = _after_colon(list(dict.fromkeys(hunk.heading for hunk in left if hunk.heading)))
        return f"{moved}{shown}\n{counted(len(left), 'hunk')} left out (`--mode diff`){names}"

    def text(self, style: Style) -> str:
        return views.titled(style, self.path, "diff", self.body(style))

    @cached_property
    def line(self) -> str:
        """What is said of the file if none of its hunks is shown."""
        edit = self.edit
        # The names of tests are long, and say little that their file's does not.
        changed = [] if kinds.role(self.path) == kinds.TEST else edit.definitions
        names = [named(definition) for definition in sorted(changed, key=lambda d: URGENCY.index(d.how))]
        state = "new, " if not edit.old else "deleted, " if not edit.new else ""
        state += f"moved from {quote_path(self.moved_from)}, " if self.moved_from else ""
        return f"{quote_path(self.path)} ({state}+{len(edit.added)} -{len(edit.removed)}){_after_colon(names)}"


class _Review(PackMaker):
    def __init__(self, brief: Brief, since: str | None, progress: Progress) -> None:
        super().__init__(brief, brief.task or "Review this change.")
        self._since, corpus, repo = since, brief.corpus, brief.corpus.repo
        edits = analysis.read_edits(corpus)
        self._impact = with_cache(repo, lambda cache: analysis.analyse(cache, corpus, edits, progress))
        self._commits: list[str] = []
        self._moves: dict[str, str] = {}
        if since and corpus.head and corpus.base:
            self._commits = history.recent(repo, corpus.head, _MOST_COMMITS, repo.resolve(since))[::-1]
            moved = changes.between_with_renames(repo, corpus.base, corpus.head)
            self._moves = {c.path: c.old_path for c in moved if c.renamed and {c.path, c.old_path} <= edits.keys()}
        self._messages = [commit.message for commit in commits.skim(repo, self._commits[-_MOST_MESSAGES:])]
        self._diffs = [self._diff(edits, path) for path in edits if path not in self._moves.values()]
        self._unread = [path for path in sorted(corpus.changes) if path not in edits]
        self._choose()

    def _diff(self, edits: dict[str, Edit], path: str) -> _FileDiff:
        origin = self._moves.get(path, "")
        edit = Edit(path, edits[origin].old, edits[path].new) if origin else edits[path]
        return _FileDiff(edit, origin)

    def _choose(self) -> None:
        """The hunks get what the other layers leave. Each file that they show shortens the list of the others."""

        def size_with(room: int) -> int:
            _keep_hunks(self._diffs, room, self._count)
            # The notices of the hunks that were left out are known only now.
            return sum(self._count(diff.text(MARKDOWN)) for diff in self._shown) + self._limit - self._room()

        _keep_hunks(self._diffs, self._room(), self._count)
        remade_to_fit(size_with, self._room(), int, self._limit)

    def _room(self) -> int:
        others = fit([*self._opening(MARKDOWN), *self._closing(MARKDOWN)], self._limit, self._count)
        return self._limit - others.tokens

    @property
    def _shown(self) -> list[_FileDiff]:
        return [diff for diff in self._diffs if diff.kept]

    def _compile(self, style: Style) -> Compiled:
        files = Layer("files", ["".join(diff.text(style) for diff in self._shown)])
        return fit([*self._opening(style), files, *self._closing(style)], self._limit, self._count)

    def _opening(self, style: Style) -> list[Layer]:
        s = self._sections(style)
        return [
            *self._fixed(s),
            s.conflicts(self._brief.corpus),
            Layer("commits", self._commit_forms(style), Trim.DELTA),
        ]

    def _closing(self, style: Style) -> list[Layer]:
        lines = [diff.line for diff in self._diffs if not diff.kept] + list(map(quote_path, self._unread))
        fits = within(self._share(_LIST_SHARE), self._count)
        most = most_that_fit(lambda most: _not_shown(lines, most, style), len(lines), fits)
        # Even the last form says how many files are left out.
        listings = (_not_shown(lines, shown, style) for shown in range(most, -1, -1))
        impact = report.render(self._impact, min(report.BUDGET, self._share(_IMPACT_SHARE)), with_changed=False)
        return [
            Layer("omitted", listings, Trim.OMITTED),
            Layer("impact", [style.section("Impact", impact.rstrip()), ""], Trim.RUNTIME),
        ]

    def _commit_forms(self, style: Style) -> Iterator[str]:
        """Whole messages if they fit, else the subjects of the latest commits."""
        if not self._messages:
            yield ""
            return
        title = f"{counted(len(self._commits), 'commit')} since {one_line(self._since or '', 60)}, oldest first"
        whole = style.section(title, style.fence(redact("\n\n".join(map(_without_trailers, self._messages)))))
        if len(self._commits) <= _MOST_MESSAGES and self._count(whole) <= self._share(_COMMITS_SHARE):
            yield whole
        subjects = [one_line(redact(message.partition("\n")[0]), 120) for message in self._messages]

        def latest(shown: int) -> str:
            cut = ["[… earlier ones are in `git log`]"] if shown < len(self._commits) else []
            return style.section(title, style.fence("\n".join((*cut, *subjects[-shown:]))))

        yield from shrinking(latest, len(subjects), self._share(_COMMITS_SHARE), self._count)

    def _share(self, share: float) -> int:
        return int(self._limit * share)

    def _registry(self, shown: Compiled) -> Registry:
        brief, corpus = self._brief, self._brief.corpus
        files, stored = [], dict[str, StoredBlock]()
        for diff in self._shown:
            hunks = [diff.kept.get(place, hunk) for place, hunk in enumerate(diff.hunks)]
            found = blocks.of_hunks(diff.path, hunks)
            stored |= blocks.stored_hunks(diff.path, hunks, diff.kept)
            kept = tuple(found[place] for place in sorted(diff.kept))
            cost = self._count(diff.text(brief.style))
            files.append(PackedFile(diff.path, "diff", cost, _REASONS, kept, corpus.blobs[diff.path]))
        left = [diff.path for diff in self._diffs if not diff.kept] + self._unread
        omitted = (OmittedFile(path, _REASONS, corpus.blobs[path]) for path in left if path in corpus.blobs)
        record = self._record(shown, files, omitted, STRONG)
        bases = {path: corpus.changes[self._moves.get(path, path)].old for path in corpus.changes}
        return Registry(record, {diff.path: diff.body(brief.style) for diff in self._shown}, stored, bases)


def _without_trailers(message: str) -> str:
    text = re.sub(r"\n{2,}", "\n", _TRAILER.sub("", message)).strip()
    return text if len(text) <= _BODY_CHARACTERS else f"{text[:_BODY_CHARACTERS]}…"


def _after_colon(names: Sequence[str]) -> str:
    return f": {one_line(abridged(names, _MOST_NAMES), 300)}" if names else ""


def _keep_hunks(diffs: Sequence[_FileDiff], limit: int, count: Count) -> None:
    """Every file gets its turn, so that a large one cannot crowd out the rest. What room is left goes to context."""
    # A deleted file's code is not worth reading, and nobody reviews what is generated.
    worth = [diff for diff in diffs if diff.edit.new and not kinds.doubt_by_path(diff.path)]
    room = Room(limit, count)
    for diff in diffs:
        diff.kept.clear()
    for _, number, place in merge(*(_turns(number, diff) for number, diff in enumerate(worth))):
        diff = worth[number]
        title = 0 if diff.kept else _TITLE_TOKENS + count(diff.path)
        if room.take(diff.hunks[place].text, reserved=title):
            diff.kept[place] = diff.hunks[place]
            room.left -= title
    for diff in worth:
        for place in () if notebooks.is_notebook(diff.path) else sorted(diff.kept):
            wide = diff.widened(place)
            if (cost := count(wide.text) - count(diff.kept[place].text)) <= room.left:
                diff.kept[place] = wide
                room.left -= cost


def _turns(number: int, diff: _FileDiff) -> Iterator[tuple[float, int, int]]:
    """For each hunk: how much of the file has come by then, the file's number, and the hunk's place."""
    weight = _SOURCE_WEIGHT if kinds.by_path(diff.path) == kinds.SOURCE else 1
    # Imports and the like, outside any definition, come last.
    order = sorted(range(len(diff.hunks)), key=lambda place: not diff.hunks[place].heading)
    sizes = accumulate(sum(map(len, diff.hunks[place].lines)) for place in order)
    return (((_OPENING + size) / weight, number, place) for place, size in zip(order, sizes, strict=True))


def _not_shown(lines: Sequence[str], most: int, style: Style) -> str:
    if not lines:
        return ""
    more = [f"and {counted(len(lines) - most, 'file')} more"] if len(lines) > most else []
    title = "Changed, not shown (`retrieve PATH --mode diff`; a new file needs no mode)"
    return style.section(title, style.items([*lines[:most], *more]))

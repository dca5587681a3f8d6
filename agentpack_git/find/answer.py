"""`find`: several names, strings or patterns at once, in one answer within a number of tokens."""

import os
import re
from collections.abc import Container, Sequence
from functools import cached_property
from pathlib import Path

from agentpack_git import system, tokens
from agentpack_git.code.searched_files import Match
from agentpack_git.code.symbol_index import SymbolIndex, precedence
from agentpack_git.compiler import remade_to_fit
from agentpack_git.errors import BudgetTooSmallError, TargetError, UsageError
from agentpack_git.find import Answer, FindRequest, Lists
from agentpack_git.find.hits import Hits, Search
from agentpack_git.find.listing import Listing, ListingWriter, Manner
from agentpack_git.git import worktree
from agentpack_git.git.repo import Repo
from agentpack_git.index import corpus as corpora
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.memory import facts
from agentpack_git.redact import redact
from agentpack_git.text import can_name_a_file, listed, one_line, quote_path

DEFAULT_TOKENS = 1500
"""The size of an answer, which is about what one read of a short file costs."""
MOST_QUERIES, LONGEST_QUERY = 20, 1000
"""How many queries one call takes, and the characters of each. They bound the time of an answer."""


def answer(repo: Repo, cwd: Path, request: FindRequest, pending: worktree.PendingStatus) -> Answer:
    """The text for an agent. Only the files that it shows code from are parsed, unless uses are traced."""
    _check(request)
    consult, files = facts.consultation(repo), corpora.of_work_tree(repo, pending=pending)
    return with_cache(repo, lambda cache: _Finding(cache, files, cwd, request, traced=False).answer(consult))


def lists(repo: Repo, cwd: Path, request: FindRequest, pending: worktree.PendingStatus) -> Lists:
    """All that was found, or with `max_tokens` only what the text would list."""
    _check(request)
    files = corpora.of_work_tree(repo, pending=pending)
    return with_cache(repo, lambda cache: _Finding(cache, files, cwd, request, traced=True).lists())


def _check(request: FindRequest) -> None:
    if request.uses and request.regex:
        raise UsageError("`--uses` takes a target, not a pattern", "leave out `--regex` or `--uses`")
    if not request.queries or not all(query.strip() for query in request.queries):
        raise UsageError("nothing to find: a query is empty", "give a name, a string or, with `--regex`, a pattern")
    if len(request.queries) > MOST_QUERIES:
        raise UsageError(f"{len(request.queries)} queries are more than the limit of {MOST_QUERIES}", "ask twice")
    if max(map(len, request.queries)) > LONGEST_QUERY:
        raise UsageError(f"a query is longer than the limit of {LONGEST_QUERY:,} characters", "give a part of it")
    if request.max_tokens is not None and request.max_tokens < 1:
        raise UsageError("`--max-tokens` must be at least 1", f"leave it out for {DEFAULT_TOKENS:,}")
    if bad := [path for path in request.paths if not path or not can_name_a_file(path)]:
        raise UsageError(f"not a pathspec: '{one_line(bad[0], 60)}'", "give `--in` a folder, a file or a glob")


class _Finding:
    def __init__(self, cache: Cache, corpus: corpora.Corpus, cwd: Path, request: FindRequest, *, traced: bool) -> None:
        self._request = request
        self._corpus = corpus
        self._index = SymbolIndex(cache, corpus.widened)
        self._scope = _scope(corpus.widened, cwd, request.paths)
        search = Search(self._index, cwd, self._scope)
        self._hits: list[Hits] = []
        self._failures: list[TargetError] = []
        for query in dict.fromkeys(request.queries):
            try:
                if request.regex:
                    self._hits.append(search.pattern(query))
                else:
                    self._hits.append(search.uses(query) if request.uses else search.plain(query, traced=traced))
            except TargetError as error:
                self._failures.append(error)
        if not self._hits:
            raise self._failures[0]
        unsearched = sorted(self._index.files.unsearched.items())
        self._unsearched = {path: why for path, why in unsearched if self._scope is None or path in self._scope}

    @cached_property
    def _nearest(self) -> dict[str, list[str]]:
        return {hits.query: self._index.nearest(hits.name) for hits in self._hits if hits.name and not hits}

    def _errors(self) -> list[str]:
        return [f"{error.message}; {error.hint}" for error in self._failures]

    def _notes(self) -> str:
        notes = []
        for hits in self._hits:
            if not hits:
                where = "" if self._scope is None else " in those paths"
                near = ", ".join(self._nearest.get(hits.query, ()))
                advice = f"Nearest: {near}" if near else self._advice(hits)
                notes.append(f"{one_line(redact(hits.query), 100)}: nothing{where}. {advice}".rstrip())
        notes += [f"[error: {one_line(error, 500)}]" for error in self._errors()]
        for reason in dict.fromkeys(self._unsearched.values()):
            paths = [path for path, why in self._unsearched.items() if why == reason]
            notes.append(f"[Not searched: {listed(paths, 3)}: {reason}]")
        return "".join(f"{note}\n" for note in notes)

    def _guesses(self, listings: Sequence[Listing]) -> str:
        """A line for each listed file whose encoding had to be guessed."""
        paths = {path for listing in listings if not listing.text.isascii() for path, _ in listing.listed}
        notes = {path: self._corpus.widened.encoding_note(path) for path in sorted(paths)}
        return "".join(f"[{quote_path(path)}: {note}]\n" for path, note in notes.items() if note)

    def _facts(self, consult: facts.Consult | None, limit: int) -> str:
        """What is noted on the definitions that were found, in a fifth of the answer at most."""
        places = [(symbol.path, symbol.line, symbol.end) for hits in self._hits for symbol in hits.definitions]
        found = facts.consulted(consult, self._corpus, places, " ".join(self._request.queries))
        return facts.quoted(facts.fitting(found, limit // 5, tokens.counter().count))

    def _advice(self, hits: Hits) -> str:
        if hits.name:
            return f"A name matches whole words in the same case; `{self._request.flag('regex')}` matches parts."
        return (
            "" if self._request.regex else f"It was taken literally; `{self._request.flag('regex')}` takes a pattern."
        )

    def _listings(self, room: int) -> list[Listing]:
        """The queries share the room. The smallest is written first, and leaves the others what it does not need."""
        count = tokens.counter().count
        waiting = sorted(filter(None, self._hits), key=_size)
        made = {}
        advice = f"Narrow with `{self._request.flag('paths')}`, or raise `{self._request.flag('max_tokens')}`."
        manner = Manner(self._request.uses, advice, searched_all=not self._unsearched)
        for position, hits in enumerate(waiting):
            share = room // (len(waiting) - position)
            listing = ListingWriter(self._index.files, hits, share, count, manner).listing()
            made[hits.query] = listing
            room -= count(listing.text) + 1
        return [made[hits.query] for hits in self._hits if hits]

    def _fitted(self, consult: facts.Consult | None) -> tuple[str, list[Listing]]:
        limit, count = self._request.max_tokens or DEFAULT_TOKENS, tokens.counter().count
        notes = self._notes() + self._facts(consult, limit)

        def make(room: int) -> tuple[str, list[Listing]]:
            listings = self._listings(room)
            texts = (*(listing.text for listing in listings), self._guesses(listings) + notes)
            return "\n".join(filter(None, texts)), listings

        text, listings = remade_to_fit(make, limit - count(notes), lambda made: count(made[0]), limit)
        # The totals are always given, so only a limit that the caller chose can be too small.
        if self._request.max_tokens is not None and count(text) > limit:
            raise BudgetTooSmallError(limit, count(text), "--max-tokens")
        return text, listings

    def answer(self, consult: facts.Consult | None) -> Answer:
        text, listings = self._fitted(consult)
        complete = all(listing.complete for listing in listings) and not self._unsearched and not self._failures
        return Answer(text, bool(listings), complete)

    def lists(self) -> Lists:
        definitions = list(dict.fromkeys(symbol for hits in self._hits for symbol in hits.definitions))
        # A sure use sorts last, and so stands for its line.
        uses = {use[:2]: use for use in sorted(use for hits in self._hits if hits.usage for use in hits.usage.uses)}
        taken = {(symbol.path, symbol.line) for symbol in definitions} | uses.keys()
        matches = [match for match in set(self._matches()) if match[:2] not in taken]
        total = len(definitions) + len(uses) + len(matches)
        if self._request.max_tokens is not None:
            _, listings = self._fitted(facts.consultation(self._corpus.repo))
            shown = {place for listing in listings for place in listing.listed}
            definitions = [symbol for symbol in definitions if (symbol.path, symbol.line) in shown]
            uses = {place: use for place, use in uses.items() if place in shown}
            matches = [match for match in matches if match[:2] in shown]
        is_whole = not (self._unsearched or self._failures or any(hits.is_implicit for hits in self._hits))
        return Lists(
            definitions,
            sorted(uses.values(), key=lambda use: (precedence(use.path), use.line)),
            sorted(matches, key=lambda match: (precedence(match.path), match.line)),
            any(self._hits),
            len(definitions) + len(uses) + len(matches) == total and is_whole,
            self._nearest,
            self._errors(),
            list(self._unsearched),
        )

    def _matches(self) -> list[Match]:
        found = []
        for hits in self._hits:
            for file in self._index.files.outlined(hits.lines):
                found += [Match(file.path, line, file.within(line)) for line in hits.lines[file.path]]
            if hits.usage and not hits.lines and (self._request.uses or "::" in hits.query):
                found += hits.usage.mentions
        return found


def _size(hits: Hits) -> int:
    return sum(map(len, hits.lines.values())) + (len(hits.usage.uses) if hits.usage else 0)


def _scope(corpus: corpora.Corpus, cwd: Path, pathspecs: Sequence[str]) -> Container[str] | None:
    """The paths that may be listed, or None for all. A pathspec is tried from `cwd`, and then from the root."""
    if not pathspecs:
        return None
    pathspecs = [system.joined(pathspec) for pathspec in pathspecs]
    for folder in dict.fromkeys((system.relative_path(cwd, corpus.repo.root), ".")):
        spelled = [_as_git_spells_it(corpus, folder, pathspec) for pathspec in pathspecs]
        found = set(worktree.matching(corpus.repo, folder, spelled))
        if corpus.inner:
            inside = (path for path in corpus.blobs if path.startswith(tuple(corpus.inner)))
            found.update(worktree.matching_among(corpus.repo, folder, spelled, inside))
        # What a skipped folder holds is not known, so a pattern or an exclusion may match something in it.
        is_open = any(re.match(r"[^/]*[*?[]", spec) for spec in pathspecs) or all(spec[0] == ":" for spec in pathspecs)
        skipped = {top for top in corpus.skipped if is_open or any(f"{path}/".startswith(top) for path in found)}
        if found := (found & corpus.blobs.keys()) | skipped:
            return found
    shown = ", ".join(f"'{one_line(pathspec, 80)}'" for pathspec in pathspecs[:3])
    raise TargetError(
        f"no file that may be searched matches {shown}", "give `--in` a folder, a file or a glob like '*.py'"
    )


def _as_git_spells_it(corpus: corpora.Corpus, folder: str, pathspec: str) -> str:
    """Git matches a pathspec letter by letter, even where the disk takes it for a file of another spelling."""
    root = corpus.repo.root
    place = system.joined(root, folder, pathspec)
    if not os.path.exists(place) or not (real := Path(system.real_path(place))).is_relative_to(root):
        return pathspec
    return ":/" if real == root else f":(top,literal){corpus.spelled(real.relative_to(root).as_posix())}"

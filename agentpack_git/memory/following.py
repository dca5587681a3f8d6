"""Where the code that a lesson cites is today.

A citation keeps the path and the name that it was noted with. While that file defines that name, it holds. Otherwise
the change that removed the name is looked up, and the citation goes on to what that change added in its place.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from agentpack_git.code.outline import VERSION
from agentpack_git.code.parsing import Definitions, Span, Version
from agentpack_git.git import changes, commits, history, trees
from agentpack_git.git.changes import Change
from agentpack_git.git.commits import Commit
from agentpack_git.index import kinds, postings
from agentpack_git.index.cache import Cache, with_cache
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.terms import compound
from agentpack_git.memory import sketch
from agentpack_git.progress import silent
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.lesson import Citation

Address = tuple[str, str]
"""A path, and the name of a definition or ""."""

_MOST_MOVES = 12
"""Through how many renames and moves a citation is followed."""
_MOST_VERSIONS = 300
"""How many versions of a file are searched for the commit that removed a name."""
_MOST_FILES_READ, _MOST_FILES_PARSED = 400, 8
"""How many of a change's files are searched for the removed code, and how many of the likeliest are then parsed."""
_TOPIC, _KEPT = f"followed {VERSION}", 4000
"""The name under which the cache keeps where citations led, and how many answers it keeps."""
_SAME_NAME, _SAME_OWN_NAME, _OTHER_NAME = 0.1, 0.3, 0.5
"""The likeness, from 0 to 1, at which new code counts as the old. The less of the name is left, the more it takes."""
_WITHOUT_HISTORY = 0.6
"""The likeness that it takes where no change is known to have removed the old code."""
_LINES_LEFT = 0.2
"""The likeness below which cited lines count as gone."""


class Follower:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.definitions = Definitions(corpus)
        self._versions: dict[tuple[str, str], list[Commit]] = {}

    def missing(self, addresses: Iterable[Address]) -> list[Address]:
        """The addresses at which there is no such file or definition any more."""
        addresses = list(addresses)
        self.definitions.load(Version(path) for path, name in addresses if name and path in self.corpus.blobs)
        return [address for address in addresses if not self.holds(address)]

    def follow(self, citation: Citation, noted_on: str) -> Citation | None:
        """The citation with today's path and name. None if its code is gone."""
        address: Address | None = (citation.path, citation.name)
        for _ in range(_MOST_MOVES):
            if address is None or self.holds(address):
                break
            address = self._uncommitted_move(address) or self._committed_move(address, noted_on)
        if address is None or not self.holds(address):
            address = self._lookalike(citation, noted_on)
        if address is None or not self.holds(address):
            return None
        return replace(citation, path=address[0], name=address[1])

    def spans(self, citation: Citation) -> list[Span]:
        """The lines of a citation that has been followed. Empty for a whole file, and for code that is gone."""
        if citation.name:
            return self.definitions.spans(Version(citation.path), citation.name)
        if not citation.is_of_lines:
            return []
        lines = self.definitions.lines(Version(citation.path))
        noted = (citation.start, citation.end)
        if sketch.of(self._between(citation.path, noted)) == citation.sketch:
            return [noted]
        found = sketch.best_window(citation.sketch, lines, citation.end - citation.start + 1, citation.start)
        if found and sketch.likeness(citation.sketch, sketch.of(self._between(citation.path, found))) >= _LINES_LEFT:
            return [found]
        return []

    def likeness(self, citation: Citation) -> float:
        """How much a followed citation's code is still as it was noted, from 0 to 1. Without a sketch it is 1."""
        if not citation.sketch:
            return 1.0
        if citation.is_of_lines:
            code = "".join(self._between(citation.path, span) for span in self.spans(citation))
        else:
            code = self.definitions.code(Version(citation.path), citation.name)
        return sketch.likeness(citation.sketch, sketch.of(code, citation.name))

    def _between(self, path: str, span: Span) -> str:
        return "\n".join(self.definitions.lines(Version(path))[span[0] - 1 : span[1]])

    def holds(self, address: Address) -> bool:
        path, name = address
        return path in self.corpus.blobs and (not name or bool(self.definitions.spans(Version(path), name)))

    def _defines(self, path: str, blob: str, name: str) -> bool:
        return bool(blob) and (not name or bool(self.definitions.spans(Version(path, blob), name)))

    @cached_property
    def _work_in_progress(self) -> list[Change]:
        corpus = self.corpus
        paths = list(corpus.dirty)[:_MOST_FILES_READ]
        old = trees.blobs_at(corpus.repo, corpus.head, paths) if corpus.head else {}
        return [Change(path, path, old.get(path, ""), corpus.dirty[path], "unstaged") for path in paths]

    def _uncommitted_move(self, address: Address) -> Address | None:
        path, name = address
        for change in self._work_in_progress if path in self.corpus.dirty else ():
            if change.path == path and self._defines(path, change.old, name):
                return self._successor(Version(path, change.old), name, self._work_in_progress)
        return None

    def _committed_move(self, address: Address, noted_on: str) -> Address | None:
        path, name = address
        repo, head = self.corpus.repo, self.corpus.head

        def search() -> Address | None:
            if head and (path, noted_on) not in self._versions:
                self._versions[path, noted_on] = commits.of_file(repo, head, noted_on, path, _MOST_VERSIONS)
            if removal := self._removal(self._versions.get((path, noted_on), ()), name):
                made = changes.between_with_renames(repo, removal.parents[0], removal.oid)
                return self._successor(Version(path, removal.changes[0].old), name, made)
            return None

        # The answer holds until the file changes. A file that is absent may have gone elsewhere on each branch.
        state = self.corpus.blobs.get(path) if path not in self.corpus.dirty else None
        return self._remembered(search, "move", address, noted_on, state or head)

    def _removal(self, versions: Sequence[Commit], name: str) -> Commit | None:
        """Of a file's commits, newest first, the one that removed a name. None if only the work in progress has."""
        steps = [(commit, change) for commit in versions for change in commit.changes[:1]]
        if not steps or self._defines(steps[0][1].path, steps[0][1].new, name):
            return None
        parts = name.split(".")

        def naming(path: str, blob: str) -> list[str]:
            lines = self.definitions.lines(Version(path, blob)) if blob and name else []
            return [line for line in lines if parts[0] in line or parts[-1] in line]

        def removes(change: Change) -> bool:
            return self._defines(change.path, change.old, name) and not self._defines(change.path, change.new, name)

        # Parsing is slow, so the commits that left the lines with the name alone are tried last.
        unlikely = []
        for commit, change in steps:
            before = naming(change.path, change.old)
            if not change.new or before != naming(change.path, change.new):
                if removes(change):
                    return commit
            elif before:
                unlikely.append((commit, change))
        return next((commit for commit, change in unlikely if removes(change)), None)

    def _successor(self, old: Version, name: str, made: Sequence[Change]) -> Address | None:
        """What these changes added that is most like a definition, or a file, that they removed."""
        for change in made:
            if change.old_path == old.path and change.renamed and self._defines(change.path, change.new, name):
                return change.path, name
        code = self.definitions.code(old, name)
        was = sketch.of(code, name)
        best, found = 0.0, None
        for change in self._likely_homes(old.path, name, code, made):
            new = _after(change)
            for candidate in self._added(change) if name else [""]:
                likeness = sketch.likeness(was, sketch.of(self.definitions.code(new, candidate), candidate))
                margin = likeness - _least_likeness(name, candidate)
                if margin >= best:
                    best, found = margin, (change.path, candidate)
        return found

    def _likely_homes(self, path: str, name: str, code: str, made: Sequence[Change]) -> list[Change]:
        """The few changed files that hold most of the removed code. A whole file can only become a new file."""
        kept = [change for change in made if change.new and (name or not change.old)]
        kept.sort(key=lambda change: (change.old_path != path, kinds.extension(change.path) != kinds.extension(path)))
        was, held = sketch.pairs(code), {}
        for change in kept[:_MOST_FILES_READ]:
            if kinds.by_path(change.path) not in kinds.LAST:
                held[change] = len(was & sketch.pairs(self.definitions.code(_after(change))))
        likely = [change for change in held if held[change] >= _SAME_NAME * len(was)]
        return sorted(likely, key=lambda change: -held[change])[:_MOST_FILES_PARSED]

    def _added(self, change: Change) -> list[str]:
        before = self.definitions.of(Version(change.old_path, change.old)) if change.old else {}
        return [name for name in self.definitions.of(_after(change)) if name not in before]

    def _lookalike(self, citation: Citation, noted_on: str) -> Address | None:
        """A close copy of the cited code, for a move that history does not show, as in a shallow clone."""
        if not citation.name or not citation.sketch:
            return None
        corpus = self.corpus

        def search() -> Address | None:
            own = _own_name(citation.name)
            paths = [path for path in dict.fromkeys((citation.path, *self._defining(own))) if path in corpus.blobs]
            then = trees.blobs_at(corpus.repo, noted_on, paths)
            best, found = _WITHOUT_HISTORY, None
            for path in paths[:_MOST_FILES_PARSED]:
                # What stood beside the cited code is its sibling, however alike the two are.
                for name in self._added(Change(path, path, then.get(path, ""), corpus.blobs[path], "unstaged")):
                    if _own_name(name) == own or (path == citation.path and path in then):
                        code = self.definitions.code(Version(path), name)
                        if (likeness := sketch.likeness(citation.sketch, sketch.of(code, name))) >= best:
                            best, found = likeness, (path, name)
            return found

        state = (corpus.head, sorted(corpus.dirty.items()) if citation.path in corpus.dirty else None)
        return self._remembered(search, "lookalike", citation, noted_on, state)

    def _defining(self, own_name: str) -> list[str]:
        def look_up(cache: Cache) -> list[str]:
            catalog = Catalog(cache, self.corpus, silent)
            entries = catalog.lookup([postings.DEFINES + own_name]).get(postings.DEFINES + own_name, ())
            return [catalog.paths[file] for file, _ in catalog.counts(entries)]

        return with_cache(self.corpus.repo, look_up)

    def _remembered(self, search: Callable[[], Address | None], *question: object) -> Address | None:
        key = short_id(*question, history.depth_mark(self.corpus.repo), length=20)
        if key not in self._answers:
            self._answers[key] = search()
            newest = dict(list(self._answers.items())[-_KEPT:])
            with_cache(self.corpus.repo, lambda cache: cache.remember(_TOPIC, {"all": newest}, keep=1))
        return self._answers[key]

    @cached_property
    def _answers(self) -> dict[str, Address | None]:
        """The cached answers. They are one value, since every pack asks about all code that has moved or gone."""
        return dict(with_cache(self.corpus.repo, lambda cache: cache.recall(_TOPIC, ["all"])).get("all", {}))


def _after(change: Change) -> Version:
    return Version(change.path, change.new if change.state == "committed" else "")


def _own_name(name: str) -> str:
    """A definition's name without its class, its case and its underscores."""
    return compound(name.rpartition(".")[2])


def _least_likeness(old: str, new: str) -> float:
    if old and old == new:
        return _SAME_NAME
    return _SAME_OWN_NAME if old and _own_name(old) == _own_name(new) else _OTHER_NAME

"""Every file of a corpus by number, with its kind, its length and the terms of its path and content."""

from collections.abc import Iterable, Sequence
from functools import cache as memoize
from functools import cached_property, lru_cache
from itertools import compress, count, repeat
from operator import eq, rshift

from agentpack_git import system
from agentpack_git.git.objects import blob_id
from agentpack_git.index import kinds, postings, workers
from agentpack_git.index.cache import Cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.terms import compound, terms
from agentpack_git.progress import Progress

FOLDER_WORD, FILE_WORD, FILE_NAME = "/", ".", ":"
"""The prefixes of the terms for a word in a file's folders, a word in its name, and its whole name."""

_INDEX_NAMES = ("__init__", "index", "mod", "lib", "main")


_Layout = tuple[list[str], dict[str, list[int]], dict[int, str]]
"""What follows from the paths alone: each file's role, the files that have each term, and the files in doubt."""

_latest: dict[str, _Layout] = {}
"""The latest layout, for a process that packs again and again."""


class Catalog:
    def __init__(self, cache: Cache, corpus: Corpus, progress: Progress) -> None:
        self._cache = cache
        self.corpus = corpus
        self.paths = sorted(corpus.blobs)
        self.key = blob_id(system.fsencode("\0".join(self.paths)))
        """A key for the cache, which changes only when the list of paths does."""
        if (layout := _latest.get(self.key)) is None:
            _latest.clear()
            layout = _latest[self.key] = cache.memo("layout", self.key, lambda: _read_paths(self.paths))
        roles, path_terms, doubts = layout
        self.path_terms: dict[str, list[int]] = path_terms
        self.kinds = list(roles)
        self.doubts = dict(doubts)
        """For each file that may be generated, vendored or minified, which of those it may be."""

        blobs = list(map(corpus.keys.__getitem__, self.paths))
        known = postings.documents(cache, blobs)
        if new := self._unindexed(known):
            workers.do(postings.adding(cache, corpus, [self.paths[file] for file in new], progress))
            known = postings.documents(cache, blobs)
        for file in self._unindexed(known):
            self.kinds[file] = kinds.LARGE
        self.lengths = list(known.lengths)
        numbers = list(known.numbers)
        for file in compress(count(), map(kinds.LAST.__contains__, self.kinds)):
            self.lengths[file], numbers[file] = 0, postings.UNINDEXED
        for file, kind in known.kinds.items():
            if numbers[file] == postings.UNINDEXED:
                continue
            if kind == kinds.BINARY:
                self.kinds[file] = kind
            else:
                self.doubts.setdefault(file, kind)
        self._files = _by_document(tuple(numbers))
        self.indexed = max(len(self.lengths) - self.lengths.count(0), 1)
        self.mean_length = max(sum(self.lengths) / self.indexed, 1)

    def _unindexed(self, known: postings.Documents) -> list[int]:
        lacking = compress(count(), map(eq, known.numbers, repeat(postings.UNINDEXED)))
        return [file for file in lacking if self.kinds[file] not in kinds.LAST]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.paths, count()))

    @cached_property
    def name_words(self) -> list[str]:
        """The words of four letters or more in the names of files."""
        return [term[1:] for term in self.path_terms if term[0] == FILE_WORD and len(term) > 4]

    def lookup(self, wanted: Iterable[str]) -> dict[str, Sequence[int]]:
        """Each term's entries in the index, for `holders` and `counts`. They cover other versions of the files too."""
        return postings.lookup(self._cache, wanted)

    def terms_from(self, stem: str) -> list[str]:
        """The terms in the index that begin with `stem`."""
        return [stem + ending for ending in postings.terms_after(self._cache, stem)]

    def holders(self, entries: Sequence[int]) -> int:
        """How many of the files hold a term. Copies of a file count once."""
        return sum(map(self._files.__contains__, map(rshift, entries, repeat(postings.COUNT_BITS))))

    def counts(self, entries: Sequence[int]) -> list[tuple[int, int]]:
        """(file, count) for each file that holds a term."""
        files, bits, mask = self._files, postings.COUNT_BITS, postings.COUNT_MASK
        return [(file, entry & mask) for entry in entries for file in files.get(entry >> bits, ())]

    def named(self, name: str) -> list[int]:
        """The files whose module name is `name`, give or take case, punctuation and word endings."""
        return self.path_terms.get(FILE_NAME + compound(name), [])


@lru_cache(maxsize=1)
def _by_document(numbers: tuple[int, ...]) -> dict[int, list[int]]:
    """The files that have each document. Copies of a file share one."""
    files: dict[int, list[int]] = {}
    for file, number in enumerate(numbers):
        files.setdefault(number, []).append(file)
    files.pop(postings.UNINDEXED, None)
    return files


def module_name(path: str) -> str:
    """What code and people call a file: its name without extensions, or its folder's for the likes of `index.ts`."""
    *folders, name = path.split("/")
    name = name.lstrip(".").partition(".")[0]
    return folders[-1] if folders and name in _INDEX_NAMES else name


def _read_paths(paths: list[str]) -> _Layout:
    @memoize
    def folder_terms(folder: str) -> set[str]:
        return {FOLDER_WORD + term for term in terms(folder)}

    index: dict[str, list[int]] = {}
    for file, path in enumerate(paths):
        folder, _, name = path.rpartition("/")
        module, bare = module_name(path), name.lstrip(".").partition(".")[0]
        words = {FILE_WORD + term for term in (*terms(f"{module} {name.rpartition('.')[0] or name}"), compound(module))}
        for term in folder_terms(folder) | words | {FILE_NAME + compound(module), FILE_NAME + compound(bare)}:
            index.setdefault(term, []).append(file)
    doubts = {file: doubt for file, path in enumerate(paths) if (doubt := kinds.doubt_by_path(path))}
    return [kinds.role(path) for path in paths], index, doubts

"""Every file of a corpus by number, with its kind, its length and the terms of its path and content."""

from collections.abc import Iterable, Sequence
from functools import cache as memoize
from functools import cached_property
from itertools import compress, repeat
from operator import rshift

from agentpack_git.index import kinds, postings
from agentpack_git.index.cache import Cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.terms import compound, terms
from agentpack_git.progress import Progress
from agentpack_git.store.records.codec import short_id

FOLDER_WORD, FILE_WORD, FILE_NAME = "/", ".", ":"
"""Prefixes of the terms for a word in a file's folders, a word in its name, and its whole name."""

_INDEX_NAMES = ("__init__", "index", "mod", "lib", "main")


class Catalog:
    def __init__(self, cache: Cache, corpus: Corpus, progress: Progress) -> None:
        self._cache = cache
        self.corpus = corpus
        self.paths = sorted(corpus.blobs)
        key = short_id("\0".join(self.paths), length=40)
        layout = cache.recall("layout", [key]).get(key)
        if layout is None:
            layout = _layout(self.paths)
            cache.remember("layout", {key: layout}, keep=8)
        self.kinds: list[str] = layout[0]
        self.path_terms: dict[str, list[int]] = layout[1]
        self.doubts: dict[int, str] = layout[2]
        """For a file that may be generated, vendored or minified: which of them."""

        is_read = [kind not in kinds.LAST for kind in self.kinds]
        readable, paths = list(compress(range(len(self.paths)), is_read)), list(compress(self.paths, is_read))
        known = postings.documents(cache, corpus, paths, progress)
        documents = list(map(known.numbers.get, map(corpus.blobs.__getitem__, paths)))
        self.lengths = [0] * len(self.paths)
        self._files: dict[int, tuple[int, ...]] = {}
        """By document. Copies of a file share one."""
        for file, document in zip(readable, documents, strict=True):
            if document is None:
                self.kinds[file] = kinds.LARGE
            else:
                self.lengths[file] = known.lengths[document]
                self._files[document] = (*self._files[document], file) if document in self._files else (file,)
        for document, kind in known.kinds.items():
            for file in self._files.get(document, ()):
                if kind == kinds.BINARY:
                    self.kinds[file] = kind
                else:
                    self.doubts.setdefault(file, kind)
        self.indexed = max(len(self.lengths) - self.lengths.count(0), 1)
        self.mean_length = max(sum(self.lengths) / self.indexed, 1)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.paths, range(len(self.paths)), strict=True))

    @cached_property
    def name_words(self) -> list[str]:
        """The words of four letters or more in the names of files."""
        return [term[1:] for term in self.path_terms if term[0] == FILE_WORD and len(term) > 4]

    def lookup(self, wanted: Iterable[str]) -> dict[str, Sequence[int]]:
        """Each term's entries in the index, for `holders` and `counts`. They span other versions of the files too."""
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


def module_name(path: str) -> str:
    """What code and people call a file: its name without extensions, or its folder's for the likes of `index.ts`."""
    *folders, name = path.split("/")
    name = name.lstrip(".").partition(".")[0]
    return folders[-1] if folders and name in _INDEX_NAMES else name


def _layout(paths: list[str]) -> tuple[list[str], dict[str, list[int]], dict[int, str]]:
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

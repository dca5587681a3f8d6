"""The files that one question reads: which of them hold a text, and their records in the symbol index."""

import codecs
import io
import re
from collections.abc import Container, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, compress

from agentpack_git.code import outlined, symbols
from agentpack_git.code.outline.components import COMPONENTS
from agentpack_git.code.outlined import OutlinedFile
from agentpack_git.code.places import Lines, columns
from agentpack_git.code.symbols import SymbolFile
from agentpack_git.git import worktree
from agentpack_git.git.objects import blob_id
from agentpack_git.index import documents, kinds, postings
from agentpack_git.index.cache import Cache
from agentpack_git.index.content import LFS_POINTER, MAX_FILE_BYTES, text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.names import defined_names
from agentpack_git.index.notebooks import is_notebook
from agentpack_git.index.terms import terms
from agentpack_git.text import SNIFF_BYTES, encoding_of, is_binary, is_utf8

_BLOCK_BYTES = 1 << 20
_MOST_TO_PARSE = 500_000
"""Characters, or about a third of a second."""
_MOST_KEPT = 40_000_000
"""Characters. The files beyond them are read again, since a common word may stand in a gigabyte of them."""


class Files:
    """The inverted index only narrows a search. A file that it lacks is read, so the answer never waits for it."""

    def __init__(self, cache: Cache, corpus: Corpus) -> None:
        self.corpus = corpus
        self.unsearched = dict(corpus.skipped)
        """The files and folders that may hold what was looked for and were not searched, each with the reason."""
        self._cache = cache
        self._texts: dict[str, str | None] = {}
        self._kept = 0
        self._holders: dict[str, list[str]] = {}
        self._with_terms: dict[frozenset[str], list[str]] = {}
        self._opened: dict[str, SymbolFile] = {}
        self._outlined: dict[str, OutlinedFile] = {}

    def text(self, path: str) -> str | None:
        if path in self._texts or path not in self.corpus.blobs:
            return self._texts.get(path)
        return self._keep(path, self.corpus.text(path))

    def _keep(self, path: str, text: str | None) -> str | None:
        if self._kept < _MOST_KEPT:
            self._texts[path] = text
            self._kept += len(text or "")
        return text

    def open(self, paths: Iterable[str]) -> list[SymbolFile]:
        """The text files among `paths`, in their order."""
        paths = list(paths)
        texts = {path: text for path in paths if path not in self._opened and (text := self.text(path)) is not None}
        if texts:
            self._opened |= symbols.load(self._cache, self.corpus, texts)
        return [self._opened[path] for path in paths if path in self._opened]

    def outlined(self, paths: Iterable[str]) -> list[OutlinedFile]:
        """As `open`, for a caller that needs only definitions. A file whose outline is known is not parsed again."""
        paths = list(paths)
        new = [path for path in paths if path not in self._opened and path not in self._outlined]
        outlines = outlined.recall(self._cache, self.corpus, new)
        # A record that was made since has the fields too.
        for path in outlines.keys() - symbols.defined_names(self._cache, self.corpus, list(outlines)):
            if (text := self.text(path)) is not None:
                self._outlined[path] = OutlinedFile(path, text, *outlines[path][:2])
        self.open(path for path in new if path not in self._outlined)
        return [file for path in paths if (file := self._opened.get(path) or self._outlined.get(path))]

    def holding_word(self, word: str, among: Iterable[str] | None = None) -> list[str]:
        if among is None:
            if word not in self._holders:
                self._holders[word] = self.holding_word(word, self._candidates(re.findall(r"\w+", word)))
            return self._holders[word]
        pattern = word_pattern(word)
        return [path for path in among if pattern.search(self._text_if_it_may_hold(path, word))]

    def lines_with_word(self, word: str, among: Iterable[str] | None = None) -> Lines:
        if among is not None:
            return self._lines(among, word, word_pattern(word))
        found = self._lines(self._candidates(re.findall(r"\w+", word)), word, word_pattern(word))
        self._holders[word] = list(found)
        return found

    def lines_with_text(self, text: str) -> Lines:
        # The first word and the last may be parts of longer ones.
        return self._lines(self._candidates(re.findall(r"(?<=\W)\w+(?=\W)", text)), text, re.compile(re.escape(text)))

    def _lines(self, paths: Iterable[str], wanted: str, pattern: re.Pattern[str]) -> Lines:
        texts = ((path, self._text_if_it_may_hold(path, wanted)) for path in paths)
        found = ((path, columns(text, (match.start() for match in pattern.finditer(text)))) for path, text in texts)
        return {path: lines for path, lines in found if lines}

    def definers(self, word: str, paths: Sequence[str], *, with_fields: bool) -> list[OutlinedFile]:
        """Those of these files that define `word`.

        An outline or a quick pattern stands in for a record that is missing, and neither knows of fields. Patterns
        serve only where too many files would have to be parsed first, and with `with_fields` so do outlines.
        """
        known = symbols.defined_names(self._cache, self.corpus, [path for path in paths if path not in self._opened])
        new = [path for path in paths if path not in known and path not in self._opened]
        if with_fields and self._are_few(new):
            self.open(new)
        else:
            known |= outlined.defined_names(self._cache, self.corpus, new)
        if not self._are_few(new := [path for path in new if path not in known]):
            pattern = re.compile(rf"{word_pattern(word).pattern}.*")
            known |= {path: defined_names(path, self._matching_lines(path, pattern).encode()) for path in new}
        return self.outlined(path for path in paths if path not in known or word in known[path])

    def _are_few(self, paths: Sequence[str]) -> bool:
        """Whether these can be parsed while the caller waits."""
        return all(total <= _MOST_TO_PARSE for total in accumulate(len(self.text(path) or "") for path in paths))

    def _matching_lines(self, path: str, pattern: re.Pattern[str]) -> str:
        text = self.text(path) or ""
        return "\n".join(text[text.rfind("\n", 0, hit.start()) + 1 : hit.end()] for hit in pattern.finditer(text))

    def every_text(self, among: Container[str] | None) -> Iterable[tuple[str, str]]:
        """Each text file with its path. They are not kept."""
        for path in self._candidates([]):
            if (among is None or path in among) and (text := text_of(path, self._read(path, ""))) is not None:
                yield path, text

    @cached_property
    def components(self) -> list[str]:
        endings = tuple(f".{language}" for language in COMPONENTS)
        return [path for path in self.corpus.blobs if path.endswith(endings)]

    def defined_terms(self) -> list[str]:
        return postings.terms_after(self._cache, postings.DEFINES)

    def with_terms(self, wanted: Sequence[str]) -> list[str]:
        """The files that have all of these terms in the inverted index, and those that it does not cover."""
        if not wanted:
            return sorted(self.corpus.blobs.keys() - self._binaries)
        if (key := frozenset(wanted)) not in self._with_terms:
            entries = postings.lookup(self._cache, key)
            numbers = set.intersection(*(_numbers(entries.get(term, ())) for term in key))
            self._with_terms[key] = sorted(self._uncovered.union(self._paths_of(numbers) if numbers else ()))
        return self._with_terms[key]

    def _candidates(self, words: Iterable[str]) -> list[str]:
        return self.with_terms([term for word in words if word.isascii() for term in terms(word)])

    def _paths_of(self, numbers: Container[int]) -> Iterable[str]:
        return compress(self.corpus.blobs, map(numbers.__contains__, self._documents))

    @cached_property
    def _documents(self) -> list[int]:
        """Each file's number in the inverted index, in the order of the corpus."""
        return list(documents.of(self._cache, list(self.corpus.keys.values())).numbers)

    @cached_property
    def _uncovered(self) -> set[str]:
        """The files that the inverted index lacks, or has only the beginning of."""
        partial = _numbers(postings.lookup(self._cache, [postings.PARTIAL]).get(postings.PARTIAL, ()))
        return set(self._paths_of({documents.UNINDEXED, *partial})) - self._binaries

    @cached_property
    def _binaries(self) -> set[str]:
        """The files whose extension says that they are binary, and whose first bytes agree.

        The extension alone would not do: `.pt` is also a page template, and `.mo` is also Motoko.
        """
        paths = sorted(filter(kinds.is_binary, self.corpus.blobs))
        key = blob_id(",".join(map(self.corpus.keys.__getitem__, paths)).encode())
        return set(compress(paths, self._cache.memo("binaries", key, lambda: list(map(self._looks_binary, paths)))))

    def _looks_binary(self, path: str) -> bool:
        """Git's test, which is far quicker than guessing the encoding of every picture."""
        if self.corpus.past or (file := worktree.open_file(self.corpus.repo, path)) is None:
            head = (self.corpus.unconfirmed(path) or b"\0")[:SNIFF_BYTES]
        else:
            with file:
                head = file.read(SNIFF_BYTES)
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return False
        return b"\0" in head or head.startswith(LFS_POINTER) or (head.startswith(b"%PDF") and not is_utf8(head))

    def _text_if_it_may_hold(self, path: str, wanted: str) -> str:
        """Else "", which saves decoding the file."""
        if path in self._texts or path not in self.corpus.blobs:
            return self._texts.get(path) or ""
        data = self._read(path, wanted)
        return "" if data is None else self._keep(path, text_of(path, data)) or ""

    def _read(self, path: str, wanted: str) -> bytes | None:
        """A file's bytes, or None if it does not hold `wanted`. One that cannot be searched is noted."""
        if (data := self.corpus.unconfirmed(path)) is None:
            if reason := self._why_unread(path, wanted):
                self.unsearched[path] = reason
            return None
        is_pointer = data.startswith(LFS_POINTER)
        # The bytes cannot tell where the text may be in another encoding, or escaped.
        is_literal = wanted.isascii() and "\n" not in wanted and not is_notebook(path)
        if is_literal and wanted.encode() not in data and b"\0" not in data[:SNIFF_BYTES] and not is_pointer:
            return None
        if is_pointer or (data := self.corpus.confirmed(path, data)) is None:
            self.unsearched[path] = "not fetched by Git LFS" if is_pointer else "encrypted, or being written"
            return None
        return data

    def _why_unread(self, path: str, wanted: str) -> str:
        """Why a file could not be read, or "" for a large one that cannot hold `wanted`."""
        if (file := worktree.open_file(self.corpus.repo, path)) is None:
            return "to be read only in a checkout" if path in self.corpus.absent else "unreadable"
        # Only the ASCII in a query is sure to be read right, since the encoding is told from the first bytes.
        probe = max(re.findall("[ -~]+", wanted), key=len, default="")
        with file:
            if is_binary(head := file.read(SNIFF_BYTES)):
                return ""
            file.seek(0)
            encoding = (encoding_of(head) if b"\0" in head else None) or "latin-1"
            stream, seen = io.TextIOWrapper(file, encoding, "replace"), ""
            while probe not in seen and (block := stream.read(_BLOCK_BYTES)):
                seen = seen[-len(probe) :] + block
        return f"over {MAX_FILE_BYTES >> 20} MB" if probe in seen else ""


def _numbers(entries: Iterable[int]) -> set[int]:
    return {entry >> postings.COUNT_BITS for entry in entries}


@lru_cache(maxsize=256)
def word_pattern(word: str) -> re.Pattern[str]:
    """Matches `word` where no letter, digit or underscore touches it."""
    # Beginning with the literal is many times quicker than beginning with `\b`.
    literal = re.escape(word)
    before = rf"(?<!\w{literal})" if re.match(r"\w", word) else ""
    after = r"(?!\w)" if re.search(r"\w$", word) else ""
    return re.compile(literal + before + after)

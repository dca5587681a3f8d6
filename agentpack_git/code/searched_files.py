"""The files that one question reads: which of them hold a text, on which lines, and how they parse."""

import codecs
import io
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, compress
from typing import NamedTuple

from agentpack_git.code import parsing
from agentpack_git.code.parsed_file import SCOPES, ParsedFile
from agentpack_git.git import worktree
from agentpack_git.git.objects import blob_id
from agentpack_git.index import kinds, postings
from agentpack_git.index.cache import Cache
from agentpack_git.index.content import LFS_POINTER, MAX_FILE_BYTES, text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.notebooks import is_notebook, outputs_text
from agentpack_git.index.terms import UNSPACED, defined_names, terms
from agentpack_git.text import SNIFF_BYTES, encoding_of, is_binary, is_utf8

_MOST_TO_PARSE = 500_000
"""The characters that may be parsed while the caller waits, which take about a third of a second."""
_MOST_KEPT = 40_000_000
"""The bytes and characters that stay in memory. Other files are read again, since a word may stand in gigabytes."""

Lines = dict[str, dict[int, int]]
"""For each path, the lines that were hit, each with the column of its first hit. Lines count from 1."""


class Match(NamedTuple):
    path: str
    line: int
    within: str
    """The innermost definition around the line, or ""."""


class Use(NamedTuple):
    path: str
    line: int
    within: str
    sure: bool
    """It is false where the line may use a namesake."""


class Usage(NamedTuple):
    """Every line with a symbol's name, but for its definition. Each list is ordered by path and line."""

    uses: list[Use]
    mentions: list[Match]
    """The lines in comments, strings, docs and other languages."""
    namesakes: list[Match]
    is_implicit: bool = False
    """Whether the language also calls it without naming it, as it does an operator. Those lines are not listed."""


class SearchedFiles:
    """The inverted index only narrows a search. A file that it lacks is read, so an answer never waits for it."""

    def __init__(self, cache: Cache, corpus: Corpus) -> None:
        self.cache, self.corpus = cache, corpus
        self.unsearched = dict(corpus.skipped)
        """The files and folders that may hold what was looked for and were not searched, each with the reason."""
        self.opened = 0
        """The characters of the files whose outlines were asked for."""
        self._texts: dict[str, str | None] = {}
        self._undecoded: dict[str, bytes] = {}
        self._passed_over: set[str] = set()
        self._kept = 0
        self._holders: dict[str, list[str]] = {}
        self._with_terms: dict[frozenset[str], list[str]] = {}
        self._parsed: dict[str, ParsedFile] = {}

    def text(self, path: str) -> str | None:
        if path in self._texts or path not in self.corpus.blobs:
            return self._texts.get(path)
        return self._keep(path, self.corpus.text(path))

    def open(self, paths: Iterable[str]) -> list[ParsedFile]:
        """The text files among `paths`, in their order, with their outlines and their scopes."""
        return self.outlined(paths, SCOPES)

    def outlined(self, paths: Iterable[str], *more: str) -> list[ParsedFile]:
        """As `open`, without the scopes, which take twice as long to make as the outline."""
        paths = list(paths)
        for path in paths:
            if path not in self._parsed and (text := self.text(path)) is not None:
                self._parsed[path] = ParsedFile(self.corpus, path, text=text)
                self.opened += len(text)
        files = [self._parsed[path] for path in paths if path in self._parsed]
        parsing.parse(self.cache, files, *more)
        return files

    def definers(self, word: str, paths: Sequence[str], *, with_fields: bool) -> list[ParsedFile]:
        """Those of these files that define `word`.

        Files that were never parsed are parsed now if they are few, and else sifted by a quick pattern first. A file
        of which only the outline is known shows its fields only `with_fields`, and only if such files are few.
        """
        known = parsing.known_names(self.cache, self.corpus, paths)
        new = [path for path in paths if path not in known or (with_fields and not known[path].has_fields)]
        if not self._are_few(new) and not self._are_few(new := [path for path in new if path not in known]):
            new = [path for path in new if word in defined_names(path, self._lines_with(path, word).encode())]
        defining = [path for path in known if word in known[path].bare]
        self.open([*new, *(path for path in defining if known[path].has_fields)])
        return self.outlined(filter({*new, *defining}.__contains__, paths))

    def _are_few(self, paths: Sequence[str]) -> bool:
        return all(total <= _MOST_TO_PARSE for total in accumulate(len(self.text(path) or "") for path in paths))

    def _lines_with(self, path: str, word: str) -> str:
        text, pattern = self.text(path) or "", re.compile(rf"{word_pattern(word).pattern}.*")
        return "\n".join(text[text.rfind("\n", 0, hit.start()) + 1 : hit.end()] for hit in pattern.finditer(text))

    def holding_word(self, word: str, among: Iterable[str] | None = None) -> list[str]:
        if among is None:
            if word not in self._holders:
                self._holders[word] = self.holding_word(word, self._candidates(re.findall(r"\w+", word)))
            return self._holders[word]
        return [path for path in among if word_pattern(word).search(self._text_if_it_may_hold(path, word))]

    def lines_with_word(self, word: str, among: Iterable[str] | None = None) -> Lines:
        found = self._lines(self._candidates(re.findall(r"\w+", word)) if among is None else among, word, whole=True)
        if among is None:
            self._holders[word] = list(found)
        return found

    def lines_with_text(self, text: str) -> Lines:
        # The first word and the last may be parts of longer ones.
        return self._lines(self._candidates(re.findall(r"(?<=\W)\w+(?=\W)", text)), text, whole=False)

    def _lines(self, paths: Iterable[str], wanted: str, *, whole: bool) -> Lines:
        found = {}
        for path in paths:
            text = self._text_if_it_may_hold(path, wanted)
            # The pattern for prose takes milliseconds to compile for each word, and few texts need it.
            in_prose = whole and not text.isascii() and bool(re.search(f"[{UNSPACED}]", text))
            pattern = word_pattern(wanted, in_prose=in_prose) if whole else re.compile(re.escape(wanted))
            if lines := columns(text, (match.start() for match in pattern.finditer(text))):
                found[path] = lines
        return found

    def every_text(self, among: Container[str] | None) -> Iterator[tuple[str, str]]:
        """Each text file with its path. They are not kept."""
        for path in self.with_terms([]):
            if (among is None or path in among) and (text := text_of(path, self._read(path, ""))) is not None:
                yield path, text

    def note_outputs(self, search: Callable[[str], object], wanted: str = "") -> None:
        """Note each notebook with a hit in its outputs, which are no part of its text. A hit must hold `wanted`."""
        probe = max(re.findall("[0-9A-Z_a-z]+", wanted), key=len, default="").encode()  # JSON may escape the rest.
        for path in filter(is_notebook, self.corpus.blobs):
            data = self.corpus.unconfirmed(path) or b""
            if probe in data and search(outputs_text(data)):
                self.unsearched.setdefault(path, "the outputs of a notebook")

    # Narrowing a search

    def with_terms(self, wanted: Sequence[str]) -> list[str]:
        """The files that have all of these terms in the inverted index, and those that it does not cover."""
        if not wanted:
            return sorted(self.corpus.blobs.keys() - self._binaries)
        if (key := frozenset(wanted)) not in self._with_terms:
            self._with_terms[key] = sorted(self._uncovered.union(self._paths_of(postings.holding_all(self.cache, key))))
        return self._with_terms[key]

    def indexed_with(self, wanted: Sequence[str]) -> list[str]:
        """The files that have all of these terms in the inverted index. It pays where hundreds of words are asked."""
        numbers = postings.holding_all(self.cache, wanted) if wanted else ()
        return sorted(path for number in numbers for path in self._paths_by_number.get(number, ()))

    def indexed_among(self, term: str, paths: Iterable[str]) -> tuple[int, list[str]]:
        """How many blobs have a term in the inverted index, and which of these few files do."""
        numbers = postings.holding_all(self.cache, [term])
        return len(numbers), [path for path in paths if self._numbers_by_path[path] in numbers]

    @cached_property
    def _numbers_by_path(self) -> dict[str, int]:
        return dict(zip(self.corpus.blobs, self._numbers, strict=True))

    @cached_property
    def _paths_by_number(self) -> dict[int, list[str]]:
        paths: dict[int, list[str]] = {}
        for path, number in self._numbers_by_path.items():
            paths.setdefault(number, []).append(path)
        return paths

    def _candidates(self, words: Iterable[str]) -> list[str]:
        return self.with_terms([term for word in words if word.isascii() for term in terms(word)])

    def _paths_of(self, numbers: set[int]) -> Iterable[str]:
        return compress(self.corpus.blobs, map(numbers.__contains__, self._numbers)) if numbers else ()

    @cached_property
    def _numbers(self) -> list[int]:
        """Each file's number in the inverted index, in the order of the corpus."""
        return list(postings.documents(self.cache, list(self.corpus.keys.values())).numbers)

    @cached_property
    def _uncovered(self) -> set[str]:
        """The text files that the inverted index lacks, or has only the beginning of."""
        partial = postings.holding_all(self.cache, [postings.PARTIAL])
        return set(self._paths_of({postings.UNINDEXED, *partial})) - self._binaries

    @cached_property
    def _binaries(self) -> set[str]:
        """The files whose extension says that they are binary, and whose first bytes agree.

        The extension alone would not do: `.pt` is also a page template, and `.mo` is also Motoko.
        """
        paths = sorted(filter(kinds.is_binary, self._paths_of({postings.UNINDEXED})))
        key = blob_id(",".join(map(self.corpus.keys.__getitem__, paths)).encode())
        return set(compress(paths, self.cache.memo("binaries", key, lambda: list(map(self._looks_binary, paths)))))

    def _looks_binary(self, path: str) -> bool:
        """This is Git's test, which is far quicker than guessing the encoding of every picture."""
        if self.corpus.past or (file := worktree.open_file(self.corpus.repo, path)) is None:
            head = (self.corpus.unconfirmed(path) or b"\0")[:SNIFF_BYTES]
        else:
            with file:
                head = file.read(SNIFF_BYTES)
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return False
        return b"\0" in head or head.startswith(LFS_POINTER) or (head.startswith(b"%PDF") and not is_utf8(head))

    # Reading

    def _text_if_it_may_hold(self, path: str, wanted: str) -> str:
        """The file's text, or "" if its bytes show that it lacks `wanted`, which saves decoding it."""
        if path in self._texts or path not in self.corpus.blobs:
            return self._texts.get(path) or ""
        data = self._read(path, wanted)
        return "" if data is None else self._keep(path, text_of(path, data)) or ""

    def _keep(self, path: str, text: str | None) -> str | None:
        if self._kept < _MOST_KEPT:
            self._texts[path] = text
            self._kept += len(text or "")
        return text

    def _read(self, path: str, wanted: str) -> bytes | None:
        """A file's bytes, or None if it does not hold `wanted`. One that cannot be searched is noted."""
        if (data := self._undecoded.get(path) or self.corpus.unconfirmed(path)) is None:
            if reason := self._why_unread(path, wanted):
                self.unsearched[path] = reason
            return None
        is_pointer = data.startswith(LFS_POINTER)
        # The bytes cannot tell where the text may be in another encoding, or escaped.
        is_literal = wanted.isascii() and "\n" not in wanted and not is_notebook(path)
        declared = data if is_utf8(data) else self.corpus.confirmed(path, data) or data
        if is_literal and wanted.encode() not in declared and b"\0" not in data[:SNIFF_BYTES] and not is_pointer:
            # A file that two words were looked for in is kept for a third, in up to half of the room.
            if path in self._passed_over and path not in self._undecoded and self._kept < _MOST_KEPT // 2:
                self._undecoded[path] = data
                self._kept += len(data)
            self._passed_over.add(path)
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
            while probe not in seen and (block := stream.read(1 << 20)):
                seen = seen[-len(probe) :] + block
        return f"over {MAX_FILE_BYTES >> 20} MB" if probe in seen else ""


@lru_cache(maxsize=256)
def word_pattern(word: str, *, in_prose: bool = False) -> re.Pattern[str]:
    """Matches `word` where no letter, digit or underscore touches it.

    With `in_prose`, a word may also end at any letter of a script that puts no spaces between words, as Japanese.
    """
    letter = rf"[^\W{UNSPACED}]" if in_prose else r"\w"
    # Beginning with the literal is many times quicker than beginning with `\b`.
    literal = re.escape(word)
    before = f"(?<!{letter}{literal})" if re.match(letter, word) else ""
    after = f"(?!{letter})" if re.match(letter, word[-1:]) else ""
    return re.compile(literal + before + after)


def columns(text: str, offsets: Iterable[int]) -> dict[int, int]:
    """The lines of these rising offsets, each with the column of its first."""
    lines: dict[int, int] = {}
    line, counted = 1, 0
    for offset in offsets:
        line += text.count("\n", counted, offset)
        counted = offset
        if line not in lines:
            lines[line] = offset - text.rfind("\n", 0, offset) - 1
    return lines

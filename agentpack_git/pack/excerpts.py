"""Cutting what a target names out of a file as it now stands."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from agentpack_git.code import parsing
from agentpack_git.code.outline import language_of
from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.code.targets import Target, retrieve_command, span_of, symbols_in
from agentpack_git.errors import TargetError
from agentpack_git.git import objects
from agentpack_git.git.diff import Hunk
from agentpack_git.git.worktree import open_file
from agentpack_git.index.cache import with_cache
from agentpack_git.index.content import MAX_FILE_BYTES, encoding_note, hunks_between, size_limit, text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.pack import blocks, views
from agentpack_git.pack.registry import StoredBlock
from agentpack_git.pack.work_in_progress import WorkInProgress
from agentpack_git.redact import redact_lines
from agentpack_git.style import MARKDOWN
from agentpack_git.text import SNIFF_BYTES, encoding_of, is_binary, quote_path, split_lines

_KEY_LINES = 120
"""How many lines above a range are read too, since a private key that reaches into the range may begin there."""
_LONGEST_LINE = 10_000
"""The most characters of a line in a file that is too large to be read whole."""


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: str
    """It is masked. For lines of a file, it holds those lines and nothing else."""
    view: str
    name: str = ""
    start: int | None = None
    end: int | None = None
    stale: bool = False
    """Whether the file has changed since the latest pack."""
    language: str | None = ""
    """The tag of the code fence, or None where `text` is rendered already."""
    encoding_note: str = ""
    cut: int = 0
    """How many lines were left out at the end, to keep within the token limit."""


class Reader:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._sources: dict[str, ParsedFile] = {}

    def read(self, target: Target, mode: str, base: str | None) -> list[Excerpt]:
        """`base` is the blob that a diff compares with; by default, HEAD's."""
        path = target.path
        if mode == "diff":
            return [self._diff(path, base)]
        if mode == "full" and not target.symbol:
            return [self._lines(target)]
        source = self._source(path)
        definitions = source.outline.definitions
        if target.symbol:
            spans = [(symbol.name, symbol.start, symbol.end) for symbol in symbols_in(self._corpus, target)]
        else:
            spans = [("", *span_of(target, len(source.lines)))]
        if mode == "full" or (mode == "symbols" and target.symbol):
            return [_code(source, *span) for span in spans]
        if mode == "symbols":
            return _whole_definitions(source, *spans[0][1:], innermost=bool(target.lines)) or [self._lines(target)]
        within = [i for i in views.outlined(source) if any(a <= definitions[i].line <= b for _, a, b in spans)]
        if mode == "skeleton" and within:
            return [Excerpt(path, "\n".join(views.signatures(source, within, docs=True)), mode, target.symbol)]
        return [Excerpt(path, views.summary(source, within if target.symbol else (), 40), "summary", language=None)]

    def block(self, id: str, stored: StoredBlock, base: str | None) -> Excerpt:
        """A block of the latest pack, found again after whatever edits came since."""
        if stored.is_hunk:
            return self._hunk(id, stored, base)
        source = self._source(stored.path)
        ids = blocks.definition_ids(source)
        if id in ids:
            definition = source.outline.definitions[ids.index(id)]
            return _code(source, definition.name, definition.start, definition.end)
        span = _relocate(split_lines(stored.text or ""), redact_lines(source.lines, 0, len(source.lines)), stored.start)
        return _code(source, stored.name, *span) if span else as_stored(stored)

    def _source(self, path: str) -> ParsedFile:
        if path not in self._sources:
            file = ParsedFile(self._corpus, path)
            if not file.is_text:
                raise self._unreadable(path)
            with_cache(self._corpus.repo, lambda cache: parsing.parse(cache, [file]))
            self._sources[path] = file
        return self._sources[path]

    def _unreadable(self, path: str) -> TargetError:
        shown = quote_path(path)
        if (file := open_file(self._corpus.repo, path)) is None:
            return TargetError(f"cannot read {shown}", "check the file's permissions")
        with file:
            if is_binary(file.read(SNIFF_BYTES)):
                return TargetError(f"{shown} is a binary file", "only text is served")
        limit = f"{size_limit(path) >> 20} MB"
        return TargetError(
            f"{shown} is larger than the limit of {limit}", f"ask for lines: `{retrieve_command(path, 1, 100)}`"
        )

    def _lines(self, target: Target) -> Excerpt:
        if not (file := ParsedFile(self._corpus, target.path)).is_text:
            return self._lines_of_large_file(target)
        start, end = span_of(target, len(file.lines))
        view, language = "lines" if target.lines else "full", language_of(file.path, file.text[:200].partition("\n")[0])
        return Excerpt(file.path, file.verbatim(start, end), view, "", start, end, language=language)

    def _lines_of_large_file(self, target: Target) -> Excerpt:
        file = open_file(self._corpus.repo, target.path)
        if file is None:
            raise self._unreadable(target.path)
        with file:
            head = file.read(SNIFF_BYTES)
            if target.lines is None or is_binary(head):
                raise self._unreadable(target.path)
            file.seek(0)
            stream = io.TextIOWrapper(file, encoding_of(head) or "utf-8", "replace", newline="\n")
            start, end = target.lines
            first, lines, room = max(start - _KEY_LINES, 1), [], MAX_FILE_BYTES
            for line in islice(_bounded_lines(stream), first - 1, end):
                lines.append(line)
                if len(lines) > start - first and (room := room - len(line) - 1) < 0:
                    break
        span_of(target, first + len(lines) - 1 if lines else 0)
        shown = "\n".join(redact_lines(lines, start - first, len(lines)))
        return Excerpt(
            target.path, shown, "lines", "", start, first + len(lines) - 1, encoding_note=encoding_note(head)
        )

    def _diff(self, path: str, base: str | None) -> Excerpt:
        if not (hunks := self._hunks(path, base)):
            raise TargetError(f"{quote_path(path)} has no changes to show as a diff", "leave out `--mode diff`")
        return Excerpt(path, "\n".join(hunk.text for hunk in hunks), "diff", language="diff")

    def _hunks(self, path: str, base: str | None) -> Sequence[Hunk]:
        if base is None:
            return WorkInProgress(self._corpus).hunks(path)
        old = text_of(path, objects.read_blob(self._corpus.repo, base, size_limit(path)))
        new, mask = self._corpus.text(path), self._corpus.is_masked(path)
        return [] if old is None or new is None else hunks_between(path, old, new, mask=mask)

    def _hunk(self, id: str, stored: StoredBlock, base: str | None) -> Excerpt:
        hunks = self._hunks(stored.path, base)
        found = list(zip(blocks.of_hunks(stored.path, hunks), hunks, strict=True))
        same = [pair for pair in found if pair[0].id == id]
        for block, hunk in same or (p for p in found if p[0].start <= stored.end and stored.start <= p[0].end):
            return Excerpt(stored.path, hunk.text, "diff", block.name, language="diff")
        if stored.text is None:
            raise TargetError(f"hunk {id} is no longer in {quote_path(stored.path)}", "run `git agentpack pack` again")
        return as_stored(stored)


def as_stored(stored: StoredBlock) -> Excerpt:
    excerpt = Excerpt(stored.path, stored.text or "", "as_stored", stored.name, language="diff")
    return excerpt if stored.is_hunk else replace(excerpt, start=stored.start, end=stored.end, language="")


def render(excerpt: Excerpt) -> str:
    place = f"lines {excerpt.start}-{excerpt.end}" if excerpt.start and excerpt.view != "full" else ""
    view = "" if excerpt.view in ("lines", "symbols") else excerpt.view.replace("as_stored", "as the pack showed it")
    warning = "STALE: the file changed since the pack" if excerpt.stale else ""
    facts = (blocks.shown_name(excerpt.name), place, view, warning)
    body = excerpt.text if excerpt.language is None else MARKDOWN.fence(excerpt.text, excerpt.language)
    rest = f"[{excerpt.cut} more lines" if excerpt.cut else ""
    if excerpt.cut and excerpt.end and excerpt.view != "as_stored":
        rest += f": {retrieve_command(excerpt.path, excerpt.end + 1, excerpt.end + excerpt.cut)}"
    return views.titled(
        MARKDOWN,
        excerpt.path,
        ", ".join(dict.fromkeys(filter(None, facts))),
        body,
        rest and f"{rest}]",
        excerpt.encoding_note,
    )


def _whole_definitions(source: ParsedFile, first: int, last: int, *, innermost: bool) -> list[Excerpt]:
    """The definitions that these lines touch: the innermost ones, or those at the top level."""
    definitions = source.outline.definitions
    touched = [i for i in views.outlined(source) if definitions[i].start <= last and first <= definitions[i].end]
    parents = {definitions[i].parent for i in touched}
    chosen = [definitions[i] for i in touched if (i not in parents if innermost else definitions[i].parent < 0)]
    return [_code(source, definition.name, definition.start, definition.end) for definition in chosen]


def _code(source: ParsedFile, name: str, start: int, end: int) -> Excerpt:
    return Excerpt(
        source.path, source.verbatim(start, end), "symbols", name, start, end, language=source.outline.language
    )


def _relocate(wanted: list[str], lines: list[str], was: int) -> tuple[int, int] | None:
    """Where the run of lines that began at line `was` stands now, though it may itself have been edited."""
    from difflib import SequenceMatcher

    starts = [
        n for n, line in enumerate(lines) if wanted and line == wanted[0] and lines[n : n + len(wanted)] == wanted
    ]
    if starts:
        start = min(starts, key=lambda n: abs(n + 1 - was))
        return start + 1, start + len(wanted)
    # Anchor on the longest surviving piece, so that stray matches elsewhere cannot stretch the span.
    anchor = SequenceMatcher(None, wanted, lines).find_longest_match()
    offset = max(anchor.b - anchor.a - len(wanted), 0)
    matches = SequenceMatcher(None, wanted, lines[offset : offset + 3 * len(wanted)], False).get_matching_blocks()[:-1]
    if not anchor.size or sum(match.size for match in matches) * 2 < len(wanted):
        return None
    first, last = matches[0], matches[-1]
    return max(offset + first.b - first.a, 0) + 1, min(offset + last.b + len(wanted) - last.a, len(lines))


def _bounded_lines(stream: io.TextIOWrapper) -> Iterator[str]:
    """The lines of a huge file. It may be all one line, which is cut rather than held in memory."""
    while line := stream.readline(_LONGEST_LINE):
        rest = line
        while rest and not rest.endswith("\n"):
            rest = stream.readline(1 << 20)
        yield line.rstrip("\r\n") + (" [… line cut]" if len(line) == _LONGEST_LINE and rest is not line else "")

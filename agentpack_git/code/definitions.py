"""The definitions of a file by name, today or in an older version. Each content is parsed once."""

from collections.abc import Iterable
from dataclasses import dataclass

from agentpack_git.code import outline
from agentpack_git.git import objects
from agentpack_git.index import kinds
from agentpack_git.index.cache import with_cache
from agentpack_git.index.content import size_limit, text_of
from agentpack_git.index.corpus import Corpus
from agentpack_git.text import split_lines

Span = tuple[int, int]
"""The first and the last line."""
Spans = dict[str, list[Span]]
"""By qualified name. Overloads give a name several."""

_TOPIC = f"definitions {outline.VERSION}"
_KEPT = 20_000


@dataclass(frozen=True)
class Version:
    """A file at one time."""

    path: str
    blob: str = ""
    """Empty for the file as the corpus has it."""


class Definitions:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._spans: dict[Version, Spans] = {}
        self._lines: dict[Version, list[str]] = {}

    def of(self, version: Version) -> Spans:
        self.load([version])
        return self._spans[version]

    def load(self, versions: Iterable[Version]) -> None:
        """Many at once cost one visit to the cache."""
        keys = {version: self._key(version) for version in versions if version not in self._spans}
        if not keys:
            return
        known = with_cache(self._corpus.repo, lambda cache: cache.recall(_TOPIC, list(keys.values())))
        parsed: dict[str, Spans] = {}
        for version, key in keys.items():
            if key in known:
                self._spans[version] = known[key]
                continue
            data = self._read(version)
            self._spans[version] = _parse(version.path, data)
            if data is not None:
                parsed[self._key(version, objects.blob_id(data))] = self._spans[version]
        if parsed:
            with_cache(self._corpus.repo, lambda cache: cache.remember(_TOPIC, parsed, keep=_KEPT))

    def lines(self, version: Version) -> list[str]:
        """Empty for a file that is binary, too large or absent."""
        if version not in self._lines:
            self._lines[version] = split_lines(text_of(version.path, self._read(version)) or "")
        return self._lines[version]

    def code(self, version: Version, name: str = "") -> str:
        """The text of every definition of that name; without a name, of the file."""
        lines = self.lines(version)
        spans = self.of(version).get(name, []) if name else [(1, len(lines))]
        return "\n".join(line for start, end in spans for line in lines[start - 1 : end])

    def _key(self, version: Version, read: str = "") -> str:
        # A filter can store something else than the work tree holds, so the two are filed apart.
        blob = read or version.blob or self._corpus.keys.get(version.path, "")
        return f"{blob} {kinds.extension(version.path)!a} {'stored' if version.blob or self._corpus.past else ''}"

    def _read(self, version: Version) -> bytes | None:
        if version.blob:
            return objects.read_blob(self._corpus.repo, version.blob, size_limit(version.path))
        return self._corpus.read(version.path) if version.path in self._corpus.blobs else None


def _parse(path: str, data: bytes | None) -> Spans:
    spans: Spans = {}
    if text := text_of(path, data):
        for definition in outline.outline(path, text).definitions:
            if definition.name:
                spans.setdefault(definition.name, []).append((definition.start, definition.end))
    return spans

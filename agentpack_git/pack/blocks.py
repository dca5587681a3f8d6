"""Names and ids for parts of a file. An id depends on the part alone, so edits elsewhere leave it as it is."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import groupby

from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.git.diff import Hunk
from agentpack_git.pack.registry import StoredBlock
from agentpack_git.redact import redact
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.pack import Block
from agentpack_git.text import one_line

_ID_LENGTH = 7


def shown_name(name: str) -> str:
    """A name that is safe to print. Headings and test titles are free text, which may hold anything."""
    return name if name.replace(".", "").isidentifier() and len(name) < 30 else one_line(redact(name), 120)


def definition_ids(source: ParsedFile) -> list[str]:
    return _ids(source.path, "definition", (definition.name for definition in source.outline.definitions))


def of_chunks(source: ParsedFile, numbers: Iterable[int]) -> list[Block]:
    """A block for each whole definition among these chunks, and one for each other run within a definition."""
    chunks, definitions, blocks = source.chunks, source.outline.definitions, []
    defined = [definition.name for definition in definitions]
    names = [defined[chunk.owner] if chunk.owner >= 0 else "" for chunk in chunks]

    def opening(number: int) -> str:
        return f"{names[number]} {source.lines[chunks[number].start - 1].strip()}"

    for run in runs(numbers):
        for owner, members in groupby(run, key=lambda number: chunks[number].owner):
            first, *rest = members
            start, end = chunks[first].start, chunks[rest[-1] if rest else first].end
            name = shown_name(names[first]) or f"lines {start}-{end}"
            owned = definitions[owner] if names[first] else None
            if owned and start <= owned.line and not any(map(str.strip, source.lines[end : owned.end])):
                id = _last_id(source.path, "definition", defined[: owner + 1])
            else:
                id = _last_id(source.path, "part", [opening(n) for n in range(first + 1) if names[n] == names[first]])
            blocks.append(Block(id, name, start, end))
    return blocks


def of_hunks(path: str, hunks: Sequence[Hunk]) -> list[Block]:
    changes = ("\n".join(line for line in hunk.lines if line[0] != " ") for hunk in hunks)
    return [
        Block(id, f"hunk {one_line(hunk.heading, 60)}".strip(), *new_span(hunk))
        for id, hunk in zip(_ids(path, "hunk", changes), hunks, strict=True)
    ]


def new_span(hunk: Hunk) -> tuple[int, int]:
    """The first and the last line that a hunk covers in the new file."""
    return hunk.new_start, hunk.new_start + max(hunk.new_count - 1, 0)


def stored_hunks(path: str, hunks: Sequence[Hunk], kept: Container[int]) -> dict[str, StoredBlock]:
    """Every hunk by its id, for the registry. Only those that are `kept` in the pack have their text."""
    return {
        block.id: StoredBlock(path, block.name, block.start, block.end, True, hunks[at].text if at in kept else None)
        for at, block in enumerate(of_hunks(path, hunks))
    }


def runs(numbers: Iterable[int]) -> list[list[int]]:
    """Sorted, and grouped into consecutive numbers."""
    grouped = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in grouped]


def _last_id(path: str, kind: str, keys: list[str]) -> str:
    """The id that `_ids` would give to the last key, without hashing the others."""
    return short_id(path, kind, keys[-1], keys.count(keys[-1]), length=_ID_LENGTH)


def _ids(path: str, kind: str, keys: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    ids = []
    for key in keys:
        seen[key] += 1
        ids.append(short_id(path, kind, key, seen[key], length=_ID_LENGTH))
    return ids

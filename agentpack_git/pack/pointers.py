"""Pointing at the likely places that a pack does not show. A pointer costs a dozen tokens; its code, hundreds."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.pack import blocks, units
from agentpack_git.pack.selection import Choice
from agentpack_git.store.records.pack import Pointer
from agentpack_git.text import one_line, quote_path

IMPORTS = "imports"
"""The name of a pointer to the head of a file."""
_LONGEST = 60
"""The most lines of a pointer, so that following one never costs much."""
_MOST = 40
"""The most pointers in a pack. No reader follows more than that."""
_TOKENS, _PRICE = 10, 2e-4
"""About what a pointer costs, and the least chance per token at which it is worth that."""
_GAP = 24
"""A pointer stretches over up to this many lines to take in the next likely chunk."""
_WORTH_A_LINE = 2.5e-5
"""The least chance for each line by which a pointer grows, since whoever follows it reads them all."""
_LEAST_CHANCE = 1e-4
"""A chunk with less chance than this is not even taken into a pointer beside it."""
_LONGEST_NAME = 40
"""The most characters of a definition's name that a pointer gives."""


def choose(choices: Sequence[Choice], *, eager: bool = False) -> list[Pointer]:
    """The pointers that pay, best first. `eager` lowers the price, for a pack that has room to fill."""
    discount = 0.1 if eager else 1.0
    candidates = [
        (choice.file.chance * share, choice, number)
        for choice in choices
        for number, share in enumerate(choice.file.chunk_shares)
        if choice.file.chance * share >= _LEAST_CHANCE * discount
    ]
    candidates.sort(key=lambda candidate: -candidate[0])
    named = {choice.file.path for choice in choices if choice.view}
    pointers: list[Pointer] = []
    of_file: dict[str, list[int]] = {}
    for chance, choice, number in candidates:
        assert choice.file.source
        path = choice.file.path
        is_too_unlikely = path not in of_file and chance / _TOKENS < _PRICE * discount
        if is_too_unlikely or choice.shows(number) or units.is_licence(choice.file.source, number):
            continue
        if path in of_file and _stretch(pointers, of_file[path], number, chance, choice):
            continue
        tokens = _TOKENS + (0 if path in named else len(path) / 4)
        if len(pointers) < _MOST and chance / tokens >= _PRICE * discount:
            of_file.setdefault(path, []).append(len(pointers))
            pointers.append(at(choice.file.source, number))
            named.add(path)
    return pointers


def runners_up(choices: Sequence[Choice], least: float) -> list[Pointer]:
    """Every chunk that is not shown and has at least this chance, best first."""
    likely = [
        (choice.file.chance * share, at(choice.file.source, number))
        for choice in choices
        for number, share in enumerate(choice.file.chunk_shares)
        if choice.file.source and choice.file.chance * share >= least and not choice.shows(number)
    ]
    return [pointer for _, pointer in sorted(likely, key=lambda pair: -pair[0])]


def at(source: ParsedFile, number: int) -> Pointer:
    chunk = source.chunks[number]
    owner = source.owner(chunk)
    name = short_name(owner.name) if owner else IMPORTS if units.is_header(source, number) else ""
    return clipped(source.path, chunk.start, chunk.end, name)


def clipped(path: str, start: int, end: int, name: str) -> Pointer:
    return Pointer(path, start, min(end, start + _LONGEST - 1), name)


def joined(in_order: Iterable[Pointer], gap: int = _GAP) -> list[Pointer]:
    """Pointers to the same definition that lie close together, as one."""
    found: list[Pointer] = []
    for new in in_order:
        old = found[-1] if found else None
        is_same = old and (old.path, old.name) == (new.path, new.name)
        if old and is_same and new.start - old.end <= gap and new.end - old.start < _LONGEST:
            found[-1] = replace(old, end=max(old.end, new.end))
        else:
            found.append(new)
    return found


@lru_cache(maxsize=1 << 12)
def short_name(name: str) -> str:
    """The last two parts of a definition's name. A heading or a test's title is only cut short."""
    return one_line(blocks.shown_name(".".join(name.split(".")[-2:]) if " " not in name else name), 2 * _LONGEST_NAME)


def _stretch(pointers: list[Pointer], among: Sequence[int], number: int, chance: float, choice: Choice) -> bool:
    """Make one of the file's pointers take in a chunk nearby, if one can."""
    assert choice.file.source
    chunks = choice.file.source.chunks
    first, last = chunks[number].start, min(chunks[number].end, chunks[number].start + _LONGEST - 1)
    for index in among:
        old = pointers[index]
        if first - old.end > _GAP or old.start - last > _GAP:
            continue
        start, end = min(old.start, first), max(old.end, last)
        added = (end - start) - (old.end - old.start)
        pays = end - start < _LONGEST and chance >= added * _WORTH_A_LINE
        if pays and not any(start < chunks[shown].start < end for shown in choice.chunks):
            pointers[index] = replace(old, start=start, end=end)
            return True
    return False


def lines(pointers: Iterable[Pointer]) -> list[str]:
    """One for each file, as `path: 10-40 Class.method, 80-95 other`. Its imports come last."""
    by_path: dict[str, list[Pointer]] = {}
    for pointer in pointers:
        by_path.setdefault(pointer.path, []).append(pointer)
    for found in by_path.values():
        found.sort(key=lambda pointer: pointer.name == IMPORTS)
    return [f"{quote_path(path)}: {_ranges(found)}" for path, found in by_path.items()]


def printed(pointers: Iterable[Pointer], text: str) -> list[Pointer]:
    """Those of the pointers that still stand in `text`, which was made with `lines` and may have been trimmed."""

    def stands(pointer: Pointer) -> bool:
        parts = text.split(f"{quote_path(pointer.path)}: ")[1:]
        lists = (re.split(r"\n|; \S+: \d", part, maxsplit=1)[0] for part in parts)
        return any(f"{pointer.start}-{pointer.end}" in re.findall(r"(?:^|, )(\d+-\d+)\b", one) for one in lists)

    return list(filter(stands, pointers))


def _ranges(pointers: Sequence[Pointer]) -> str:
    """A class is named once for a run of its members, and not where it would crowd out the member's name."""
    parts, latest_class = [], ""
    for pointer in pointers:
        around, _, own = pointer.name.rpartition(".")
        is_shortened = around and (around == latest_class or len(pointer.name) > _LONGEST_NAME)
        name = own if is_shortened else pointer.name
        parts.append(f"{pointer.start}-{pointer.end} {one_line(name, _LONGEST_NAME)}".rstrip())
        latest_class = around
    return ", ".join(parts)

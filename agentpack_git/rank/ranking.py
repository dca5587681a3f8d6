"""The ranking: for each file, and each chunk of the leading ones, the chance that the task's edits land there."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

from agentpack_git.code.source import Source
from agentpack_git.index import kinds
from agentpack_git.index.cache import Cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.progress import Progress, silent
from agentpack_git.rank import asked, match, reasons
from agentpack_git.rank.hints import Hint, HintGroup, mix
from agentpack_git.rank.model import models
from agentpack_git.rank.query import Query
from agentpack_git.rank.reading import Reading, last_part
from agentpack_git.rank.survey import Survey
from agentpack_git.store.records.pack import WEAK

LISTED = 50

_HINTED_OPENED = 12
_CAUTION = 0.88
"""Evens the chunks' shares out a little. Packs then point at more of the edited places for the same tokens."""
_NO_MATCH = "nothing matches the task's words, so here is the README"


class RankedFile(NamedTuple):
    path: str
    kind: str
    chance: float
    reasons: tuple[str, ...]
    source: Source | None = None
    """None if the file was not opened, or is not text."""
    chunk_shares: Sequence[float] = ()
    """How `chance` divides among the source's chunks."""


class Ranking(NamedTuple):
    files: list[RankedFile]
    """Best first."""
    worth: dict[str, float]
    """Of each of the task's terms that the repository has, the highest first."""
    match: str
    is_grounded: bool
    """False if the leading file has nothing at all to do with the task."""


def rank(
    cache: Cache,
    corpus: Corpus,
    query: Query,
    groups: Sequence[HintGroup] = (),
    depth: int = 0,
    progress: Progress = silent,
) -> Ranking:
    """At least the first `depth` files come opened."""
    survey = Survey(cache, corpus, query, progress)
    catalog, numbers = survey.catalog, survey.catalog.numbers
    fitted, groups = _evidence(survey, groups)
    chances = mix(fitted, groups)
    order = sorted(chances, key=lambda path: (-chances[path], path))[:LISTED]
    hints: defaultdict[str, list[Hint]] = defaultdict(list)
    for hint in (hint for group in groups for hint in group.hints):
        hints[hint.path].append(hint)
    survey.open([numbers[path] for path in order if path in hints][:_HINTED_OPENED])
    survey.open([numbers[path] for path in order[:depth]])

    files = [_ranked(survey, numbers[path], chances[path], hints[path]) for path in order]
    words = survey.signals.scores["file words"]
    last = (file for file in sorted(words) if catalog.kinds[file] in kinds.LAST and catalog.paths[file] not in chances)
    files += [_ranked(survey, file, 0.0, ()) for file in nlargest(3, last, key=words.__getitem__)]
    if not order:
        return Ranking(files, survey.signals.worth, WEAK, is_grounded=False)
    has_hints = any(hint.reason != _NO_MATCH for hint in hints[order[0]])
    grounds = match.grounds(survey, numbers[order[0]], has_hints=has_hints)
    return Ranking(
        files,
        survey.signals.worth,
        match.judge(chances[order[0]], grounds, query.report),
        is_grounded=grounds > 0 or bool(fitted),
    )


def _evidence(survey: Survey, given: Sequence[HintGroup]) -> tuple[dict[str, float], list[HintGroup]]:
    """The models' chances by path, and the hints to mix with them."""
    catalog, numbers = survey.catalog, survey.catalog.numbers

    def usable(hint: Hint) -> bool:
        return hint.path in numbers and catalog.kinds[numbers[hint.path]] not in kinds.LAST

    groups = [HintGroup(group.share, list(filter(usable, group.hints))) for group in given]
    seeds = dict.fromkeys(numbers[hint.path] for group in groups if len(group.hints) <= 8 for hint in group.hints)
    fitted = asked.code_first(survey, survey.chances(list(seeds)[:6]))
    groups += asked.groups(survey, fitted)
    if fitted or any(group.hints for group in groups):
        return fitted, groups
    readmes = (catalog.paths[file] for file in catalog.named("readme"))
    return fitted, [HintGroup(1.0, [Hint(path, _NO_MATCH) for path in readmes if "/" not in path])]


def _ranked(survey: Survey, file: int, chance: float, hints: Sequence[Hint]) -> RankedFile:
    reading, kind = survey.readings.get(file), survey.catalog.kinds[file]
    why = [hint.reason for hint in hints if hint.reason]
    why += reasons.explain(file, survey.signals, survey.mentions.get(file, ()), reading)
    why += [f"{kind} file"] if kind in kinds.LAST else []
    why += [f"may be {survey.catalog.doubts[file]}"] if file in survey.catalog.doubts and kind not in kinds.LAST else []
    ranked = survey.catalog.paths[file], kind, chance, tuple(dict.fromkeys(why)) or ("near the leading files",)
    if reading is None:
        return RankedFile(*ranked)
    return RankedFile(*ranked, reading.source, _steer(_chunk_shares(survey, file, chance), reading, hints))


def _chunk_shares(survey: Survey, file: int, chance: float) -> list[float]:
    """The model sees the promising chunks, the more the likelier the file, and a sample that stands for the rest."""
    reading = survey.readings[file]
    chunks, promising = reading.source.chunks, reading.promising(int(10 + 150 * chance**0.5))
    rest = [number for number in range(len(chunks)) if number not in promising]
    sample = rest[:: len(rest) // 6 + 1]
    numbers = [*sorted(promising), *sample]
    odds = dict(zip(numbers, models()["chunks"].shares(survey.chunk_features(file, numbers)), strict=True))
    rate = sum(odds[number] for number in sample) / max(sum(chunks[number].size for number in sample), 1)
    shares = [odds[number] if number in promising else rate * chunk.size for number, chunk in enumerate(chunks)]
    total = sum(share**_CAUTION for share in shares)
    return [share**_CAUTION / total for share in shares]


def _steer(shares: list[float], reading: Reading, hints: Sequence[Hint]) -> list[float]:
    """Half of a file's chance goes to the lines, symbols and messages that its hints, or the task itself, point at."""
    found = reading.source
    symbols = {symbol for hint in hints for symbol in hint.symbols}
    spans = [span for hint in hints for span in hint.lines]
    if not (symbols or spans or reading.frame or reading.member or reading.literal.message):
        return shares

    def is_named(name: str) -> bool:
        return name in symbols or last_part(name) in symbols

    pointed = [
        reading.frame.get(number, 0.0) >= 0.6
        or reading.member.get(number, 0.0) > 0
        or reading.literal.message.get(number, 0.0) >= 0.9
        or any(start <= chunk.end and chunk.start <= end for start, end in spans)
        or (chunk.owner >= 0 and is_named(found.outline.definitions[chunk.owner].name))
        for number, chunk in enumerate(found.chunks)
    ]
    if not any(pointed):
        return shares
    # Among the parts of a long definition the model still knows best.
    odds = [share**0.5 * hit for share, hit in zip(shares, pointed, strict=True)]
    total = sum(odds) or 1.0
    return [share / 2 + value / total / 2 for share, value in zip(shares, odds, strict=True)]

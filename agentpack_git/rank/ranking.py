"""The ranking: for each file, and each chunk of the leading ones, the chance that the task's edits land there."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

from agentpack_git.code.parsed_file import ParsedFile
from agentpack_git.index import kinds
from agentpack_git.index.cache import Cache
from agentpack_git.index.corpus import Corpus
from agentpack_git.index.postings import DEFINES
from agentpack_git.index.terms import compound, terms
from agentpack_git.progress import Progress, silent
from agentpack_git.rank.hints import Hint, HintGroup, mix
from agentpack_git.rank.opened_file import OpenedFile, last_part
from agentpack_git.rank.query import INTENT_TERMS, Query, name_parts
from agentpack_git.rank.scores import Scores, models, rarity
from agentpack_git.rank.second_look import SecondLook
from agentpack_git.store.records.pack import FAIR, STRONG, WEAK
from agentpack_git.text import one_line, quote_path

STRONG_CHANCE, _WEAK_CHANCE = 0.5, 0.2
"""The leading file's chance from which a match can be strong, and below which it is weak."""
_STRONG_GROUNDS, _WEAK_GROUNDS = 0.5, 0.25
"""The same limits for the share of the task that the leading file accounts for."""
_REPORT_MARGIN = 0.13
"""How much more of both a long report needs to be strong: its frames and examples can make a bystander look sure."""

_MOST_FILES = 50
"""How many files a ranking holds. Those further down have too little chance to be shown or named."""
_HINTED_OPENED = 12
"""The most files that are parsed just because a hint names them."""
_CAUTION = 0.88
"""Each chunk's share is raised to this power, which evens them out. Packs then point at more of the edited places."""
_NO_MATCH = "nothing matches the task's words, so here is the README"

_NAMED_SHARE, _DEFINED_SHARE = 0.5, 0.25
"""The shares of all chance that go to the files that a short task names, and to those that define its names."""
_BESIDE_CODE = 0.5
"""A page or settings file that does not lead keeps this much of its chance: it is often edited, but explains little."""
_BESIDE_A_QUESTION = 0.02
"""The same where the task is a question, whose answer is in the code whatever is usually edited with it."""
_MOST_DEFINERS = 2
"""A listed name that more source files than this define does not single any of them out."""
_LISTED_PAIR = re.compile(r"(?<![\w.])(?=([\w.]+)[`()]*(?:,? and |, )`?([\w.]*\w))")

_PLAIN_REASONS = {
    "similar": (1.5, "changed by commits with a similar subject"),
    "same scope": (1.5, "changed by commits with this scope"),
    "callee": (1.2, "called from the leading files"),
    "caller": (1.5, "uses what raises the quoted message"),
    "last": (0.8, "changed lately"),
}
"""For each score, how telling a reason it is when it is 1, and its words."""


class RankedFile(NamedTuple):
    path: str
    kind: str
    chance: float
    reasons: tuple[str, ...]
    source: ParsedFile | None = None
    """None if the file was not opened, or is not text."""
    chunk_shares: Sequence[float] = ()
    """How `chance` divides among the source's chunks."""


class Ranking(NamedTuple):
    files: list[RankedFile]
    """Best first."""
    worth: dict[str, float]
    """What each of the task's terms counts for, the highest first. Terms that no file has are left out."""
    match: str
    is_grounded: bool
    """False if the leading file has nothing at all to do with the task."""
    chances: dict[str, float]
    """Of all the files that were weighed, by path."""


def rank(
    cache: Cache,
    corpus: Corpus,
    query: Query,
    groups: Sequence[HintGroup] = (),
    depth: int = 0,
    progress: Progress = silent,
) -> Ranking:
    """The likeliest files, of which at least the first `depth` are opened. `groups` is evidence from elsewhere."""
    return of_look(SecondLook(cache, corpus, query, progress), groups, depth)


def of_look(look: SecondLook, groups: Sequence[HintGroup], depth: int) -> Ranking:
    catalog, numbers = look.catalog, look.catalog.numbers
    fitted, groups = _evidence(look, groups)
    chances = mix(fitted, groups)
    order = sorted(chances, key=lambda path: (-chances[path], path))[:_MOST_FILES]
    hints: defaultdict[str, list[Hint]] = defaultdict(list)
    for hint in (hint for group in groups for hint in group.hints):
        hints[hint.path].append(hint)
    look.open([numbers[path] for path in order if path in hints][:_HINTED_OPENED])
    look.open([numbers[path] for path in order[:depth]])

    files = [_ranked(look, numbers[path], chances[path], hints[path]) for path in order]
    words = look.first_look.scores["file words"]
    last = (file for file in sorted(words) if catalog.kinds[file] in kinds.LAST and catalog.paths[file] not in chances)
    files += [_ranked(look, file, 0.0, ()) for file in nlargest(3, last, key=words.__getitem__)]
    if not order:
        return Ranking(files, look.first_look.worth, WEAK, is_grounded=False, chances={})
    has_hints = any(hint.reason != _NO_MATCH for hint in hints[order[0]])
    grounds = _grounds(look, numbers[order[0]], has_hints=has_hints)
    return Ranking(
        files,
        look.first_look.worth,
        _match(chances[order[0]], grounds, look.first_look.query.report),
        is_grounded=grounds > 0 or bool(fitted),
        chances=chances,
    )


def _evidence(look: SecondLook, given: Sequence[HintGroup]) -> tuple[dict[str, float], list[HintGroup]]:
    """The models' chances by path, and the hints to mix with them."""
    catalog, numbers = look.catalog, look.catalog.numbers

    def usable(hint: Hint) -> bool:
        return hint.path in numbers and catalog.kinds[numbers[hint.path]] not in kinds.LAST

    groups = [HintGroup(group.share, list(filter(usable, group.hints))) for group in given]
    seeds = dict.fromkeys(numbers[hint.path] for group in groups if len(group.hints) <= 8 for hint in group.hints)
    fitted = _code_first(look, look.chances(list(seeds)[:6]))
    groups += _asked_for(look, fitted)
    if fitted or any(group.hints for group in groups):
        return fitted, groups
    readmes = (catalog.paths[file] for file in catalog.named("readme"))
    return fitted, [HintGroup(1.0, [Hint(path, _NO_MATCH) for path in readmes if "/" not in path])]


def _ranked(look: SecondLook, file: int, chance: float, hints: Sequence[Hint]) -> RankedFile:
    opened, kind = look.opened_files.get(file), look.catalog.kinds[file]
    why = [hint.reason for hint in hints if hint.reason]
    why += _reasons(look, file)
    why += [f"{kind} file"] if kind in kinds.LAST else []
    why += [f"may be {look.catalog.doubts[file]}"] if file in look.catalog.doubts and kind not in kinds.LAST else []
    ranked = look.catalog.paths[file], kind, chance, tuple(dict.fromkeys(why)) or ("near the leading files",)
    if opened is None:
        return RankedFile(*ranked)
    return RankedFile(*ranked, opened.source, _steer(_chunk_shares(look, file, chance), opened, hints))


def _chunk_shares(look: SecondLook, file: int, chance: float) -> list[float]:
    """To save time the model scores only the promising chunks, and a sample that stands for all the others."""
    opened = look.opened_files[file]
    chunks, promising = opened.source.chunks, opened.promising(int(10 + 150 * chance**0.5))
    rest = [number for number in range(len(chunks)) if number not in promising]
    sample = rest[:: len(rest) // 6 + 1]
    numbers = [*sorted(promising), *sample]
    odds = dict(zip(numbers, models()["chunks"].shares(look.chunk_features(file, numbers)), strict=True))
    rate = sum(odds[number] for number in sample) / max(sum(chunks[number].size for number in sample), 1)
    shares = [odds[number] if number in promising else rate * chunk.size for number, chunk in enumerate(chunks)]
    total = sum(share**_CAUTION for share in shares)
    return [share**_CAUTION / total for share in shares]


def _steer(shares: list[float], opened: OpenedFile, hints: Sequence[Hint]) -> list[float]:
    """Half of a file's chance goes to the lines, symbols and messages that its hints, or the task itself, point at."""
    found = opened.source
    symbols = {symbol for hint in hints for symbol in hint.symbols}
    spans = [span for hint in hints for span in hint.lines]
    if not (symbols or spans or opened.frame or opened.member or opened.message):
        return shares

    def is_named(name: str) -> bool:
        return name in symbols or last_part(name) in symbols

    pointed = [
        opened.frame.get(number, 0.0) >= 0.6
        or opened.member.get(number, 0.0) > 0
        or opened.message.get(number, 0.0) >= 0.9
        or any(start <= chunk.end and chunk.start <= end for start, end in spans)
        or (chunk.owner >= 0 and is_named(found.outline.definitions[chunk.owner].name))
        for number, chunk in enumerate(found.chunks)
    ]
    if not any(pointed):
        return shares
    # Among the parts of a long definition the model still knows best.
    odds = [math.sqrt(share) if hit else 0.0 for share, hit in zip(shares, pointed, strict=True)]
    total = sum(odds) or 1.0
    return [share / 2 + value / total / 2 for share, value in zip(shares, odds, strict=True)]


def _code_first(look: SecondLook, chances: Scores) -> dict[str, float]:
    """The chances by path, with less for what is not code."""
    query, catalog = look.first_look.query, look.catalog
    best = max(chances, key=chances.__getitem__, default=None)

    def value(file: int) -> float:
        is_named = look.first_look.scores["named"].get(file, 0.0) >= 0.5
        is_asked_about = is_named or catalog.kinds[file] in (kinds.SOURCE, query.about, *query.intents)
        if query.is_question and not is_asked_about:
            return _BESIDE_CODE / 2 if catalog.kinds[file] in (kinds.TEST, kinds.DOCS) else _BESIDE_A_QUESTION
        return 1.0 if file == best or kinds.is_code(catalog.paths[file]) else _BESIDE_CODE

    odds = {catalog.paths[file]: chance * value(file) for file, chance in chances.items()}
    total = sum(odds.values())
    return {path: chance / total for path, chance in odds.items()}


def _asked_for(look: SecondLook, chances: dict[str, float]) -> list[HintGroup]:
    """What the task says outright about where to look. No benchmark has enough such tasks to fit a weight for it."""
    named = look.first_look.scores["named in complaint"]
    groups = (
        (_NAMED_SHARE, [Hint(look.catalog.paths[file], "", sure) for file, sure in named.items() if sure >= 0.5]),
        (_DEFINED_SHARE, _definers_of_listed_names(look)),
        (_NAMED_SHARE, _files_of_the_named_kind(look, chances)),
    )
    # A short task means what it names, while a long report names much in passing.
    return [HintGroup(share * (1 - 0.9 * look.first_look.query.report), hints) for share, hints in groups]


def _definers_of_listed_names(look: SecondLook) -> list[Hint]:
    """Each name that the title lists gets its turn: in "add a realm to X and Y", the better match must not take all."""
    query, catalog = look.first_look.query, look.catalog
    listed = {word for pair in _LISTED_PAIR.findall(query.title) for word in pair if word in query.written}
    names = sorted(name_parts(word)[-1] for word in listed)
    entries = catalog.lookup(DEFINES + compound(name) for name in names)
    hints = []
    for name in names:
        definers = catalog.counts(entries.get(DEFINES + compound(name), ()))
        files = [file for file, _ in definers if catalog.kinds[file] == kinds.SOURCE]
        if len(files) <= _MOST_DEFINERS:
            hints += [Hint(catalog.paths[file], "", 1 / len(files), symbols=(name,)) for file in files]
    return hints if len(names) > 1 and "tests" not in query.intents else []


def _files_of_the_named_kind(look: SecondLook, chances: dict[str, float]) -> list[Hint]:
    """For a title such as "update the changelog", the likeliest files of that kind."""
    query, catalog = look.first_look.query, look.catalog
    odds = {path: chance for path, chance in chances.items() if catalog.kinds[catalog.numbers[path]] == query.about}
    if query.about == kinds.CHANGELOG:  # An entry that is yet to be written shares no word with it.
        for path, kind in zip(catalog.paths, catalog.kinds, strict=True):
            if kind == query.about and "/" not in path:
                odds[path] = 1.0
    best = nlargest(3, odds, key=odds.__getitem__)
    return [Hint(path, f"the task is about the {query.about}", odds[path] / odds[best[0]]) for path in best]


def _grounds(look: SecondLook, file: int, *, has_hints: bool) -> float:
    """How much of the task a file accounts for, from 0 to 1. Words that no file has count against it."""
    first_look, opened = look.first_look, look.opened_files.get(file)
    unknown = rarity(look.catalog.indexed, 1)
    subject = first_look.query.title_terms - INTENT_TERMS or first_look.query.title_terms
    worth = {term: first_look.rarity.get(term, unknown) for term in subject}
    in_path = set(terms(look.catalog.paths[file]))
    held = sum(worth[term] for term in worth if term in in_path or (opened and term in opened.source.terms))
    direct = [first_look.scores[name].get(file, 0.0) for name in ("named", "module", "same subject")]
    quoted = opened.message.values() if opened else ()
    return min(max(held / (sum(worth.values()) or 1), *direct, *quoted, _STRONG_GROUNDS if has_hints else 0.0), 1.0)


def _match(chance: float, grounds: float, report: float) -> str:
    """The chance alone does not do: chances add up to 1, so the one file that shares a stray word gets them all."""
    if chance < _WEAK_CHANCE or grounds <= _WEAK_GROUNDS:
        return WEAK
    margin = _REPORT_MARGIN * report
    return STRONG if chance >= STRONG_CHANCE + margin and grounds >= _STRONG_GROUNDS + margin else FAIR


def _reasons(look: SecondLook, file: int) -> list[str]:
    """Why a file ranks where it does: the most telling reason, and then any other that is worth the reader's time."""
    found = sorted(_weighed_reasons(look, file), key=lambda reason: -reason[0])
    return [text for place, (strength, text) in enumerate(found) if strength >= 0.4 or not place]


def _weighed_reasons(look: SecondLook, file: int) -> Iterator[tuple[float, str]]:
    """Each reason's words, after a figure for how telling it is."""
    first, catalog, query = look.first_look, look.catalog, look.first_look.query
    mentions, opened = look.mentions.get(file, ()), look.opened_files.get(file)

    def score(name: str) -> float:
        return first.scores.get(name, {}).get(file, 0.0)

    def spelled(found: Iterable[str], most: int) -> str:
        return ", ".join(list(dict.fromkeys(one_line(query.spelling.get(term, term), 40) for term in found))[:most])

    if frames := [mention for mention in mentions if mention.depth is not None and mention.line]:
        yield 9.0, f"the task points at line {min(frames, key=lambda frame: frame.depth or 0).line}"
    elif mentions:
        yield 8 * max(mention.sure for mention in mentions), "named in the task"
    if file in first.defined:
        yield 1 + 2 * score("defines"), f"defines {spelled(first.defined[file], 3)}"
    if opened and opened.quoted:
        yield 1.5, f'holds "{one_line(opened.quoted, 50)}"'
    if in_path := [term for term in terms(catalog.paths[file].rpartition(".")[0]) if term in query.weights]:
        in_path.sort(key=lambda term: -first.worth.get(term, 0.0))
        yield 2 * score("file words") + score("folder words") / 2, f"path has {spelled(in_path, 3)}"
    if score("body"):
        yield 2 * score("body"), f"mentions {spelled(opened.words if opened else (), 4) or 'words of the task'}"
    yield from ((weight * score(name), text) for name, (weight, text) in _PLAIN_REASONS.items() if score(name))
    if file in first.companions:
        lead, times = first.companions[file]
        yield 1.5 * score("coupled"), f"changed with {quote_path(catalog.paths[lead])} {times} times"
    if file in first.pairs:
        tie = "tests" if catalog.kinds[file] == kinds.TEST else "pairs with"
        yield 1 + score("paired"), f"{tie} {quote_path(catalog.paths[first.pairs[file]])}"

"""Why a file ranks where it does, in words."""

from collections.abc import Iterable, Iterator, Sequence

from agentpack_git.index import kinds
from agentpack_git.index.terms import terms
from agentpack_git.rank.mentions import Mention
from agentpack_git.rank.reading import Reading
from agentpack_git.rank.signals import Signals
from agentpack_git.text import one_line, quote_path

_PLAIN = {
    "similar": (1.5, "changed by commits with a similar subject"),
    "same scope": (1.5, "changed by commits with this scope"),
    "callee": (1.2, "called from the leading files"),
    "caller": (1.5, "uses what raises the quoted message"),
    "last": (0.8, "changed lately"),
}
_TOLD = (*_PLAIN, "defines", "file words", "folder words", "body", "coupled", "paired")
_Reason = tuple[float, str]
"""How telling it is, and its words."""


def explain(file: int, signals: Signals, mentions: Sequence[Mention], reading: Reading | None) -> list[str]:
    """The most telling reason comes first."""
    scores = {signal: signals.scores.get(signal, {}).get(file, 0.0) for signal in _TOLD}
    found = [*_named(mentions), *_by_words(file, signals, scores, reading), *_by_other_files(file, signals, scores)]
    found.sort(key=lambda reason: -reason[0])
    return [text for place, (strength, text) in enumerate(found) if strength >= 0.4 or not place]


def _named(mentions: Sequence[Mention]) -> Iterator[_Reason]:
    if frames := [mention for mention in mentions if mention.depth is not None and mention.line]:
        yield 9.0, f"the task points at line {min(frames, key=lambda frame: frame.depth or 0).line}"
    elif mentions:
        yield 8 * max(mention.sure for mention in mentions), "named in the task"


def _by_words(file: int, signals: Signals, scores: dict[str, float], reading: Reading | None) -> Iterator[_Reason]:
    query = signals.query

    def spelled(found: Iterable[str], most: int) -> str:
        return ", ".join(list(dict.fromkeys(one_line(query.spelling.get(term, term), 40) for term in found))[:most])

    if file in signals.defined:
        yield 1 + 2 * scores["defines"], f"defines {spelled(signals.defined[file], 3)}"
    if reading and reading.quoted:
        yield 1.5, f'holds "{one_line(reading.quoted, 50)}"'
    if in_path := [term for term in terms(signals.catalog.paths[file].rpartition(".")[0]) if term in query.weights]:
        in_path.sort(key=lambda term: -signals.worth.get(term, 0.0))
        yield 2 * scores["file words"] + scores["folder words"] / 2, f"path has {spelled(in_path, 3)}"
    if scores["body"]:
        yield 2 * scores["body"], f"mentions {spelled(reading.words if reading else (), 4) or 'words of the task'}"


def _by_other_files(file: int, signals: Signals, scores: dict[str, float]) -> Iterator[_Reason]:
    catalog = signals.catalog
    yield from ((weight * scores[signal], text) for signal, (weight, text) in _PLAIN.items() if scores[signal])
    if file in signals.companions:
        lead, times = signals.companions[file]
        yield 1.5 * scores["coupled"], f"changed with {quote_path(catalog.paths[lead])} {times} times"
    if file in signals.pairs:
        tie = "tests" if catalog.kinds[file] == kinds.TEST else "pairs with"
        yield 1 + scores["paired"], f"{tie} {quote_path(catalog.paths[signals.pairs[file]])}"

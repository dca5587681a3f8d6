"""Why a file ranks where it does, in words."""

from collections.abc import Iterable, Sequence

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


def explain(file: int, signals: Signals, mentions: Sequence[Mention], reading: Reading | None) -> list[str]:
    """The most telling reason comes first."""
    catalog, query = signals.catalog, signals.query

    def score(signal: str) -> float:
        return signals.scores[signal].get(file, 0.0)

    def spelled(found: Iterable[str], most: int) -> str:
        return ", ".join(list(dict.fromkeys(one_line(query.spelling.get(term, term), 40) for term in found))[:most])

    found = []
    if frames := [mention for mention in mentions if mention.depth is not None and mention.line]:
        found.append((9.0, f"the task points at line {min(frames, key=lambda frame: frame.depth or 0).line}"))
    elif mentions:
        found.append((8 * max(mention.sure for mention in mentions), "named in the task"))
    if file in signals.defined:
        found.append((1 + 2 * score("defines"), f"defines {spelled(signals.defined[file], 3)}"))
    if reading and reading.quoted:
        found.append((1.5, f'holds "{one_line(reading.quoted, 50)}"'))
    if in_path := [term for term in terms(catalog.paths[file].rpartition(".")[0]) if term in query.weights]:
        in_path.sort(key=lambda term: -signals.worth.get(term, 0.0))
        found.append((2 * score("file words") + score("folder words") / 2, f"path has {spelled(in_path, 3)}"))
    if score("body"):
        found.append(
            (2 * score("body"), f"mentions {spelled(reading.words if reading else (), 4) or 'words of the task'}")
        )
    found += [(weight * score(signal), text) for signal, (weight, text) in _PLAIN.items() if score(signal)]
    if file in signals.companions:
        lead, times = signals.companions[file]
        found.append((1.5 * score("coupled"), f"changed with {quote_path(catalog.paths[lead])} {times} times"))
    if file in signals.pairs:
        tests = catalog.kinds[file] == kinds.TEST
        found.append(
            (
                1 + score("paired"),
                f"{'tests' if tests else 'pairs with'} {quote_path(catalog.paths[signals.pairs[file]])}",
            )
        )
    found.sort(key=lambda reason: -reason[0])
    return [text for place, (strength, text) in enumerate(found) if strength >= 0.4 or not place]

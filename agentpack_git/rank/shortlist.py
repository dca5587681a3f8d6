"""The files that a conversation is likely to need, given its first prompt.

The ranking is fitted on commit subjects and bug reports, and bets on a few files. A prompt is more often a plan that
names a dozen, or a few words about the work at hand. So one more model blends the ranking with what has been going on
lately. It is fitted on recorded first prompts by tests/benchmarks/fit_shortlist.py.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from agentpack_git.index import kinds
from agentpack_git.rank.scores import models
from agentpack_git.rank.second_look import SecondLook

MOST_FILES, LEAST_SHARE = 25, 0.005
"""A list has at most so many files, each with at least this share of what the conversation is expected to need."""
_CANDIDATES = 60
"""How many of its best files each signal puts forward."""
_LEADS = 10
"""An earlier commit is like the task as far as its conversation needed this many leading files."""


class Lately(NamedTuple):
    """What has been going on in the repository, apart from its history. The newest comes first."""

    branch: Collection[str] = ()
    """The files that this branch has changed, whether committed or not."""
    conversations: Sequence[Collection[str]] = ()
    """The files that each of the last conversations read or edited."""
    commits: Sequence[tuple[Collection[str], Collection[str]]] = ()
    """For each of the latest commits, the files that its conversation edited, and those that it only read."""


def shortlist(look: SecondLook, chances: Mapping[str, float], lately: Lately) -> list[str]:
    """The paths, best first. `chances` are the ranking's."""
    rows = features(look, chances, lately)
    shares = dict(zip(rows, models()["shortlist"].shares(rows.values()), strict=True))
    return [path for path in nlargest(MOST_FILES, shares, key=shares.__getitem__) if shares[path] >= LEAST_SHARE]


def features(look: SecondLook, chances: Mapping[str, float], lately: Lately) -> dict[str, dict[str, float]]:
    catalog, first_look = look.catalog, look.first_look
    leads = nlargest(_LEADS, chances, key=chances.__getitem__)
    needed = [{*edited, *read} for edited, read in lately.commits]
    likeness = [sum(chances[path] ** 0.5 for path in leads if path in paths) ** 2 for paths in needed]
    likeness2 = [sum(chances[path] for path in leads if path in paths) for paths, _ in lately.commits]
    folders = tuple(word.strip("/") + "/" for word in set(re.findall(r"[\w.-]+/[\w./-]*", first_look.query.text)))
    signals = {
        "branch": _shared_out([(lately.branch, 1.0)]),
        "conversations": _shared_out((paths, 1 / (1 + age)) for age, paths in enumerate(lately.conversations)),
        "needed": _shared_out((paths, 1 / (2 + age)) for age, paths in enumerate(needed)),
        "needed read": _shared_out((paths, 1 / (5 + age)) for age, (_, paths) in enumerate(lately.commits)),
        "needed edited": _shared_out((paths, 1 / (5 + age)) for age, (paths, _) in enumerate(lately.commits)),
        "needed alike": _shared_out((paths, likeness[age] / (4 + age / 5)) for age, paths in enumerate(needed)),
        "needed alike2": _shared_out((paths, likeness2[age] / (1 + age / 10)) for age, paths in enumerate(needed)),
    }
    near: defaultdict[str, float] = defaultdict(float)
    for path, chance in chances.items():
        near[path.rpartition("/")[0]] += chance
    # It is 0.2 for a sentence, and 1 from a page on.
    length = min(math.log1p(len(first_look.query.text) / 50) / 4, 1)

    def row(path: str) -> dict[str, float]:
        found = first_look.features(catalog.numbers[path])
        found |= {name: math.sqrt(values.get(path, 0.0)) for name, values in signals.items()}
        found["chance"] = max(1 + math.log(chances.get(path, 0.0) + 1e-9) / 10, 0)
        found["folder chance"] = math.sqrt(near[path.rpartition("/")[0]])
        found["folder named"] = float(path.rpartition("/")[0] + "/" in folders)
        return found | {
            f"{name} if short": found[name] * (1 - length)
            for name in (*signals, "chance", "recent", "named", "last", "body")
        }

    recent = {catalog.paths[file]: score for file, score in first_look.scores["recent"].items()}
    paths = {catalog.paths[file] for file in first_look.scores["named"]}
    for values in (chances, recent, *signals.values()):
        paths.update(nlargest(_CANDIDATES, sorted(values), key=values.__getitem__))
    known = (path for path in sorted(paths) if path in catalog.numbers)
    return {path: row(path) for path in known if catalog.kinds[catalog.numbers[path]] not in kinds.LAST}


def _shared_out(groups: Iterable[tuple[Collection[str], float]]) -> Mapping[str, float]:
    """Each group passes its weight on to its files. Each file of a large group gets less."""
    shares: defaultdict[str, float] = defaultdict(float)
    for paths, weight in groups:
        for path in paths if weight else ():
            shares[path] += weight / len(paths) ** 0.25
    return shares

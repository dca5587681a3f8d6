"""The files that a conversation is likely to need, given its first prompt.

The ranking is fitted on commit subjects and bug reports, and bets on a few files. A prompt is more often a plan that
names a dozen, or a few words about the work at hand. So one more model blends the ranking with what has been going on
lately. It is fitted on recorded first prompts by tests/benchmarks/fit_shortlist.py.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from agentpack_git.index import kinds
from agentpack_git.rank.scores import models
from agentpack_git.rank.second_look import SecondLook

MOST_FILES, LEAST_SHARE = 30, 0.005
"""A list has at most so many files, each with at least this share of what the conversation is expected to need."""
_CANDIDATES = 60
"""How many of its best files each signal puts forward."""
_LEADS, _COMMITS_OF_A_LEAD = 15, 20
"""For so many leading files, so many of the latest commits that needed one tell what else is needed with it."""
_NAMED_LEAD = 0.4
"""What a file gains as a lead by being named, where a file that is certain to be edited has 1."""
_SCORES = ("named", "recent", "coupled", "body", "identifiers", "file words")
"""The scores of the first look that count for more in a prompt than they do in the ranking."""


class Lately(NamedTuple):
    """What has been going on in the repository, apart from its history. The newest comes first."""

    branch: Collection[str] = ()
    """The files that this branch has changed, whether committed or not."""
    conversations: Sequence[Collection[str]] = ()
    """The files that each of the last conversations read or edited."""
    commits: Sequence[Collection[str]] = ()
    """The files that were read or edited for each of the latest commits, as its note has them."""


def shortlist(look: SecondLook, chances: Mapping[str, float], lately: Lately) -> list[str]:
    """The paths, best first. `chances` are the ranking's."""
    rows = features(look, chances, lately)
    shares = dict(zip(rows, models()["shortlist"].shares(rows.values()), strict=True))
    return [path for path in nlargest(MOST_FILES, shares, key=shares.__getitem__) if shares[path] >= LEAST_SHARE]


def features(look: SecondLook, chances: Mapping[str, float], lately: Lately) -> dict[str, dict[str, float]]:
    catalog, scores = look.catalog, look.first_look.scores
    named = [catalog.paths[file] for file, sure in scores["named"].items() if sure >= 0.5]
    signals = {
        "branch": _shared_out([lately.branch]),
        "conversations": _shared_out(lately.conversations),
        "needed with": _needed_with(chances, named, lately.commits),
    }
    folders: defaultdict[str, float] = defaultdict(float)
    for path, chance in chances.items():
        folders[path.rpartition("/")[0]] += chance
    # It is 0.8 for a sentence, and 0 from a page on. The less a prompt says, the more it means the work at hand.
    shortness = max(1 - math.log1p(len(look.first_look.query.text) / 50) / 4, 0)

    def row(path: str, file: int) -> dict[str, float]:
        found = {name: scores[name].get(file, 0.0) for name in _SCORES}
        found |= {name: math.sqrt(values.get(path, 0.0)) for name, values in signals.items()}
        return found | {
            "chance": max(1 + math.log(chances.get(path, 0.0) + 1e-9) / 10, 0),
            "folder chance": math.sqrt(folders[path.rpartition("/")[0]]),
            "recent if short": found["recent"] * shortness,
            "is test": float(catalog.kinds[file] == kinds.TEST),
            "is docs": float(catalog.kinds[file] == kinds.DOCS),
        }

    recent = {catalog.paths[file]: score for file, score in scores["recent"].items()}
    paths = {catalog.paths[file] for file in scores["named"]}
    for values in (chances, recent, *signals.values()):
        paths.update(nlargest(_CANDIDATES, sorted(values), key=values.__getitem__))
    files = {path: catalog.numbers[path] for path in sorted(paths) if path in catalog.numbers}
    return {path: row(path, file) for path, file in files.items() if catalog.kinds[file] not in kinds.LAST}


def _shared_out(groups: Sequence[Collection[str]]) -> Mapping[str, float]:
    """Each group passes a weight on to its files. That is less for a later group, and for a larger one."""
    shares: defaultdict[str, float] = defaultdict(float)
    for age, paths in enumerate(groups):
        for path in paths:
            shares[path] += 1 / (1 + age) / len(paths) ** 0.25
    return shares


def _needed_with(
    chances: Mapping[str, float], named: Sequence[str], commits: Sequence[Collection[str]]
) -> Mapping[str, float]:
    """How often each file was needed for the commits that needed one of the leading files."""
    leads = {path: math.sqrt(chance) for path, chance in chances.items()}
    leads |= {path: leads.get(path, 0.0) + _NAMED_LEAD for path in named}
    leads = {path: leads[path] for path in nlargest(_LEADS, leads, key=leads.__getitem__)}
    shares, total = defaultdict[str, float](float), sum(leads.values()) or 1.0
    for lead, weight in leads.items():
        having = list(islice((paths for paths in commits if lead in paths), _COMMITS_OF_A_LEAD))
        for path in (path for paths in having for path in paths if path != lead):
            shares[path] += weight / total / (len(having) + 1)
    return shares

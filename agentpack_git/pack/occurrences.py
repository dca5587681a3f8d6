"""Where the task's names and quoted messages occur."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentpack_git.compiler import Layer
from agentpack_git.index.corpus import Corpus
from agentpack_git.pack.sections import Sections
from agentpack_git.rank.query import Query
from agentpack_git.rank.ranking import Ranking
from agentpack_git.store.records.pack import Pointer


@dataclass(frozen=True)
class Occurrences:
    places: tuple[Pointer, ...]


def find(corpus: Corpus, query: Query, ranking: Ranking) -> list[Occurrences]:
    return []


def layer(s: Sections, found: Sequence[Occurrences]) -> Layer:
    return Layer("names", [""])

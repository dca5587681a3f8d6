"""Files that may be generated, vendored or minified rank lower, unless the task means that very file."""

from agentpack_git.index import kinds
from agentpack_git.index.catalog import Catalog
from agentpack_git.index.postings import DEFINES
from agentpack_git.rank.mentions import Mention
from agentpack_git.rank.query import Query
from agentpack_git.rank.scores import Scores

ODDS = 0.05
"""What is left of such a file's odds. The models are not fitted on these files, which are seldom edited."""
_WEIGHT = 0.4
"""What is left of its signals, so that a folder of copies does not crowd the project's own files out of the pool."""
_MOST_DEFINERS = 3


def exact_matches(query: Query, catalog: Catalog, mentions: list[Mention]) -> set[int]:
    """The files that the task names, or that define a name in it which only files in doubt define."""
    exact = {mention.file for mention in mentions if mention.sure >= 0.5}
    for entries in catalog.lookup(DEFINES + name for name in query.title_names | query.identifiers).values():
        # A test's stand-in of the same name is no rival.
        definers = {file for file, _ in catalog.counts(entries) if catalog.kinds[file] != kinds.TEST}
        if len(definers) <= _MOST_DEFINERS and definers <= catalog.doubts.keys():
            exact |= definers
    return exact


def lower(signals: dict[str, Scores], files: set[int]) -> None:
    for scores in signals.values():
        for file in files & scores.keys():
            scores[file] *= _WEIGHT

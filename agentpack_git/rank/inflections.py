"""Other forms of a task's words, for languages that are written in Latin letters and that the English stemmer misses.

Nothing says which language a word is in, but most of them inflect by a short ending: Rechnung, Rechnungen.
"""

from os.path import commonprefix

from agentpack_git.index.catalog import Catalog
from agentpack_git.index.terms import terms
from agentpack_git.rank.query import Query

_SHORTEST_STEM = 5
_LONGEST_ENDING = 3
_MOST_FORMS = 3


def with_known_forms(query: Query, catalog: Catalog) -> Query:
    """For each plain word of the title that no file holds, also search for the forms of it that files do hold."""
    words = [term for term in dict.fromkeys(terms(query.title)) if term in query.weights and _is_plain(term, query)]
    held = {term for term, entries in catalog.lookup(words).items() if catalog.holders(entries)}
    forms = {form: word for word in words if word not in held for form in _forms(word, catalog)}
    if not forms:
        return query
    weights = {form: query.weights[word] for form, word in forms.items()}
    return query._replace(
        weights=weights | query.weights,
        complaint=weights | query.complaint,
        title_terms=query.title_terms | frozenset(forms),
        spelling={form: query.spelling.get(word, word) for form, word in forms.items()} | query.spelling,
    )


def _is_plain(term: str, query: Query) -> bool:
    """A name from the code is meant letter for letter."""
    return len(term) >= _SHORTEST_STEM and term.isascii() and term.isalpha() and term not in query.marked


def _forms(word: str, catalog: Catalog) -> list[str]:
    stem = word[: max(len(word) - _LONGEST_ENDING, _SHORTEST_STEM)]
    shared = {term: len(commonprefix([term, word])) for term in catalog.terms_from(stem)}  # noqa: RUF071 - words, not paths
    forms = [term for term in shared if term.isalpha() and len(term) - shared[term] <= _LONGEST_ENDING]
    return sorted(forms, key=lambda term: (-shared[term], term))[:_MOST_FORMS]

"""The names that an agent may have meant, where its guess hit nothing."""

import re
from collections.abc import Iterable

from agentpack_git.code.files import Files
from agentpack_git.code.lookup import precedence
from agentpack_git.index import kinds, postings
from agentpack_git.index.names import defined_names
from agentpack_git.index.terms import compound, terms
from agentpack_git.text import fold

MOST = 5
_MOST_CHARACTERS = 20_000_000
"""Of code to look through. Without the inverted index, a large repository is not read to its end for a suggestion."""
_PIECE = 4


def nearest_names(files: Files, name: str) -> list[str]:
    """Defined names that are spelled much like `name`, hold it, or are made of its words."""
    wanted = name.rpartition(".")[2][:100]
    close = _closest(compound(wanted), files.defined_terms(), terms(wanted), 3 * MOST)
    paths = {path for term in close or ["?"] for path in files.with_terms([postings.DEFINES + term])}
    pieces = re.compile("|".join(map(re.escape, _pieces(wanted))), re.IGNORECASE)
    spellings: dict[str, list[str]] = {}
    room = _MOST_CHARACTERS
    for path in sorted(filter(kinds.is_code, paths), key=precedence):
        text = files.text(path) or ""
        for defined in sorted(filter(pieces.search, defined_names(path, text.encode()))):
            spellings.setdefault(fold(defined), []).append(defined)
        if (room := room - len(text)) < 0:
            break
    found = (
        spelling for folded in _closest(fold(wanted), spellings, terms(wanted), MOST) for spelling in spellings[folded]
    )
    return [spelling for spelling in dict.fromkeys(found) if spelling != name][:MOST]


def _pieces(name: str) -> set[str]:
    """A misspelt name still begins or ends like the right one, or shares a word with it."""
    return {name[:2] if len(name) <= 2 * _PIECE else name[:_PIECE], name[-_PIECE + 1 :], *terms(name)}


def _closest(wanted: str, names: Iterable[str], words: list[str], most: int) -> list[str]:
    from difflib import SequenceMatcher

    parts = words[:-1] or words
    pieces = re.compile("|".join(map(re.escape, _pieces(wanted) | set(parts))))
    matcher, scores = SequenceMatcher(b=wanted), {}
    for name in filter(pieces.search, names):
        matcher.set_seq1(name)
        has_words = bool(parts) and len(wanted) > 2 and all(part in name for part in parts)
        if has_words or (matcher.real_quick_ratio() > 0.7 and matcher.quick_ratio() > 0.7 and matcher.ratio() > 0.7):
            scores[name] = matcher.ratio() + (0.2 if has_words else 0)
    return sorted(scores, key=lambda name: (-scores[name], name))[:most]

"""Text to search terms. An identifier gives the stem of each part, and itself as one compound term."""

import re
from collections import Counter
from functools import lru_cache

_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == 95 else 32 for byte in range(256))
_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_ENDINGS = (
    ("ization", "iz"),
    ("isation", "iz"),
    ("ication", "i"),
    ("ation", ""),
    ("ating", ""),
    ("ator", ""),
    ("ated", ""),
    ("ate", ""),
    ("ment", ""),
    ("tion", "t"),
    ("sion", "s"),
    ("ing", ""),
    ("ed", ""),
    ("er", ""),
    ("ly", ""),
    ("ery", "er"),
    ("ability", ""),
    ("able", ""),
    ("ity", ""),
    ("ance", ""),
)
_ANY_ENDING = tuple(ending for ending, _ in _ENDINGS)
_LONGEST_WORD = 60


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """Make `parser`, `parsing` and `parsed` meet. Cruder than Porter's rules, as it meets every word."""
    if len(word) < 4:
        return word
    if word[-1] == "s" and word[-2] not in "sui":
        word = word[:-1]
    word = _without_ending(_without_ending(word))
    if len(word) > 3 and word[-1] == "e":
        word = word[:-1]
    if len(word) > 3 and word[-1] == "y":
        word = word[:-1] + "i"
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def _without_ending(word: str) -> str:
    if word.endswith(_ANY_ENDING):
        for ending, replacement in _ENDINGS:
            if word.endswith(ending) and len(word) - len(ending) >= (3 if ending in ("ing", "ed", "tion") else 4):
                return word[: -len(ending)] + replacement
    return word


def compound(name: str) -> str:
    """The one term for a whole identifier: `flag_value`, `flagValue` and `FLAG_VALUE` share it."""
    return stem(name.replace("_", "").replace("-", "").lower())


@lru_cache(maxsize=1 << 17)
def _word_terms(raw: bytes) -> tuple[str, ...]:
    if not raw.isascii():
        return _foreign_terms(raw.decode(errors="replace"))
    if not 1 < len(raw) <= _LONGEST_WORD:
        return ()
    if raw.isdigit():
        return (raw.decode(),) if 3 <= len(raw) <= 6 else ()
    word = raw.decode()
    if raw.isalpha() and raw[1:].islower():
        return (stem(word.lower()),)
    if raw[0] <= 57:  # Begins with a digit: a literal or a hash.
        return ()
    parts = [stem(part.lower()) for part in _PARTS.findall(word) if len(part) > 1 and part[0] > "9"]
    whole = compound(word)
    return tuple(parts) if whole in parts or len(whole) < 2 else (*parts, whole)


def _foreign_terms(word: str) -> tuple[str, ...]:
    found: list[str] = []
    for run in re.findall(rf"[{_UNSPACED}]+|[^\W{_UNSPACED}]+", word):
        if run.isascii():
            found += _word_terms(run.encode())
        elif run[0] >= "\u3040":  # Written without spaces, so pairs of characters stand in for words.
            found += [run[i : i + 2] for i in range(max(len(run) - 1, 1))]
        elif len(run) <= _LONGEST_WORD:
            found += [stem(part) for part in run.casefold().split("_") if len(part) > 1]
    return tuple(found)


def count_terms(data: bytes) -> dict[str, int]:
    """How often each term stands in UTF-8 text."""
    counts: dict[str, int] = {}
    for word, times in Counter(data.translate(_SEPARATORS).split()).items():
        for term in _word_terms(word):
            counts[term] = counts.get(term, 0) + times
    return counts


def terms(text: str) -> list[str]:
    """The terms of a short text, in order."""
    return [term for word in text.encode(errors="replace").translate(_SEPARATORS).split() for term in _word_terms(word)]

"""What the inverted index takes from a text: its search terms, and the names that it seems to define.

An identifier gives the stem of each part, and itself as one compound term. Defined names are found by patterns, which
are quick enough for every file; only the leading few get a real outline.
"""

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache

from Stemmer import Stemmer

from agentpack_git.index import kinds
from agentpack_git.text import well_formed

_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else ord(" ") for byte in range(256))
"""For `bytes.translate`: every ASCII character that is no part of a word becomes a space."""
_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""The letters of Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, where no space marks the end of a stem."""
_INDIC = "\u0900-\u0963\u0966-\u0dff"
r"""The Indic scripts. Their vowel signs belong to the word, though `\w` does not match them."""
_RUN = rf"([{UNSPACED}]+)|((?:[^\W{UNSPACED}]|[{_INDIC}])+)"
_OPTIONAL_MARKS = "(?<=[A-Za-z])[\u0300-\u036f]+|[\u0591-\u05bd\u05c1\u05c2\u064b-\u0652]"
"""Accents on Latin letters, and the vowel points of Hebrew and Arabic. People leave them out as often as not."""
_PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "ı": "i"}
)
_LANGUAGE_OF_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
_LONGEST_WORD = 60
"""A word of more characters than this is a hash or encoded data."""

_NAME = rb"([A-Za-z_]\w*+)"
_KEYWORDS = (
    rb"(?>(?:export|default|declare|pub(?:\(\w+\))?|public|private|protected|internal|static|final|abstract|async|"
    rb"open|override|sealed|data|unsafe|typedef|partial|suspend) )*+"
    rb"(?:def(?: self\.)?|class|function\*?|func(?: \([^)\n]*+\))?|fn|fun|struct|enum|trait|interface|type|module|"
    rb"record|object|protocol|macro_rules!|#define)(?!\w) ?" + _NAME
)
_TOP_LEVEL = rb"(?:export )?(?:pub )?(?:const |var |let |static )?" + _NAME + rb"(?:: [^=\n]{1,80})? ?= "
_SCRIPT_METHOD = (
    rb"(?>(?:public|private|protected|static|async|get|set|override) )*+(?:[\w.]+\.)?"
    + _NAME
    + rb"(?:\([^()\n]*+\)(?:: [^=\n]{1,80})? \{|(?: =|:) (?:async )?(?:function\b|\([^()\n]*+\) =>))"
)
_TYPED_FUNCTION = (
    rb"(?!return |else |new |throw |await )(?:[\w<>\[\],.:?]++[ *&]++){1,6}(?:\w+::)?" + _NAME + rb"\([^;\n]*+(?!;)"
)
_SCRIPT = frozenset(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"))
_TYPED = frozenset(("c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx", "cu", "java", "cs", "dart", "groovy"))
_PROSE = frozenset(("md", "markdown", "mdx"))


@cache
def _stemmer(language: str) -> Stemmer:
    return Stemmer(language, 0)  # The 0 turns its cache off, since `stem` has one.


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """The Snowball stem of a word in lower case. Its script chooses the language, and Latin letters mean English."""
    if not word.isascii():
        word = word.encode(errors="replace").decode()  # A path that is not UTF-8 has lone surrogates.
        script = unicodedata.name(word[0], "").partition(" ")[0]
        return str(_stemmer(_LANGUAGE_OF_SCRIPT.get(script, "english")).stemWord(word))
    found = str(_stemmer("english").stemWord(word))
    # Code is named for what it does, so `parser` must meet `parse`. Snowball keeps the two apart.
    if len(found) > 5 and found.endswith("er"):
        return str(_stemmer("english").stemWord(found.removesuffix("er") + "ing"))
    return found


def compound(name: str) -> str:
    """The one term for a whole identifier: `flag_value`, `flagValue` and `FLAG_VALUE` share it."""
    return stem((name if name.isascii() else _normalised(name)).replace("_", "").replace("-", "").lower())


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
    if word[0].isdigit():  # It is a literal or a hash.
        return ()
    parts = [stem(part.lower()) for part in _PARTS.findall(word) if len(part) > 1 and not part.isdigit()]
    whole = compound(word)
    return tuple(parts) if whole in parts or len(whole) < 2 else (*parts, whole)


def _foreign_terms(text: str) -> tuple[str, ...]:
    found: list[str] = []
    for unspaced, word in re.findall(_RUN, _normalised(text)):
        if unspaced:  # Pairs of characters stand in for words.
            found += [unspaced[i : i + 2] for i in range(max(len(unspaced) - 1, 1))]
        elif word.isascii():
            found += _word_terms(word.encode())
        elif len(word) <= _LONGEST_WORD:
            found += [stem(part) for part in word.casefold().split("_") if len(part) > 1]
    return tuple(found)


def _normalised(text: str) -> str:
    """One spelling for composed and decomposed letters, for full and half widths, and with or without accents."""
    bare = re.sub(_OPTIONAL_MARKS, "", unicodedata.normalize("NFKD", well_formed(text)))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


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


def defined_names(path: str, data: bytes) -> set[str]:
    suffix = kinds.extension(path)
    if suffix in _PROSE:
        return set(b" ".join(re.findall(rb"\n#{1,4} ([^\n]{1,100})", b"\n" + data)).decode(errors="replace").split())
    if not kinds.is_code(path):
        return set()
    extra = _SCRIPT_METHOD if suffix in _SCRIPT else _TYPED_FUNCTION if suffix in _TYPED else None
    return {b"".join(groups).decode() for groups in _definition_pattern(extra).findall(b"\n" + data)}


@cache
def _definition_pattern(extra: bytes | None) -> re.Pattern[bytes]:
    # Beginning with a literal lets the engine skip from line to line.
    indented = b"|".join(filter(None, (_KEYWORDS, extra)))
    return re.compile(rb"\n(?:[ \t]*+(?:" + indented + rb")|" + _TOP_LEVEL + rb")")

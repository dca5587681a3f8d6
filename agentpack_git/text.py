"""Decoding text in any encoding, making it safe to show, and finding the name that someone may have meant."""

import codecs
import re
import time
from collections.abc import Iterable
from functools import lru_cache

SNIFF_BYTES = 8000
"""How far Git looks for a NUL byte."""

_LONG_ASCII_RUN = re.compile(rb"([\t-~]{8})[\t-~]+([\t-~]{8})")
_LIKENESS_OF_WORDS, _BONUS_OF_WORDS = 0.7, 0.2
"""A name that holds the words of the wanted one passes any cutoff up to the first figure, and gains the second."""
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_ESCAPES = {"\t": "\\t", "\n": "\\n", "\r": "\\r", '"': '\\"', "\\": "\\\\"}


def is_utf8(data: bytes) -> bool:
    """Whether the bytes are UTF-8 beyond doubt. UTF-16 can be valid UTF-8 too, but then it holds NULs."""
    return b"\0" not in data and (data.isascii() or data.decode(errors="replace").encode() == data)


def encoding_of(data: bytes) -> str | None:
    """The name of the codec that reads `data`, or None where it is not text."""
    if is_utf8(data):
        return "utf-8"
    import chardet  # It takes as long to load as Python does to start.

    # Source code is nearly all ASCII, which would drown the few words that tell the encodings apart.
    telling = _LONG_ASCII_RUN.sub(rb"\1\2", data)
    name = chardet.detect(telling, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)["encoding"]
    return name and codecs.lookup(name).name


def is_binary(data: bytes) -> bool:
    """Whether the bytes are no text. Unlike Git, we do not go by a NUL alone: UTF-16 and some source code hold them."""
    head = data[:SNIFF_BYTES]
    return b"\0" in head and encoding_of(head) is None


def decode(data: bytes) -> str:
    """Text with LF line ends. Never fails: a byte that fits no encoding becomes U+FFFD."""
    # A file that was converted twice has two marks, or two carriage returns.
    text = data.decode(encoding_of(data) or "utf-8", "replace").lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r\n", "\n") if "\r" in text else text


def split_lines(text: str) -> list[str]:
    """Lines as Git and editors number them. `str.splitlines` also breaks at form feeds and the like."""
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


def with_line_feeds(text: str) -> str:
    """Turn CR into LF where it alone ends the lines. This is not for source, as it would change the line numbers."""
    return text if "\n" in text else text.replace("\r", "\n")


def well_formed(text: str) -> str:
    """Text that can be written as UTF-8. Arguments that were not UTF-8 reach us as lone surrogates."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def can_name_a_file(text: str) -> bool:
    """Whether a path could hold this text. JSON can spell what none does: NUL, and surrogates for no byte."""
    return "\0" not in text and (text.isascii() or not re.search("[\ud800-\udc7f\udd00-\udfff]", text))


def one_line(text: str, limit: int = 200) -> str:
    """`text` on a single line of at most `limit` characters, safe to show on a terminal."""
    line = " ".join(_UNPRINTABLE.sub(" ", text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def both_ends(text: str, limit: int) -> str:
    """Of a longer text, the first and the last half of `limit` characters, on lines of their own."""
    return text if len(text) <= limit else f"{text[: limit // 2]}\n{text[-limit // 2 :]}"


def listed(paths: Iterable[str], most: int = 8) -> str:
    names = sorted(map(quote_path, paths))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


@lru_cache(maxsize=4096)
def date(seconds: float, form: str = "%Y-%m-%d") -> str:
    """Format a time in the local zone. Anyone can write notes and commits, so an impossible time is clamped."""
    return time.strftime(form, time.localtime(min(max(seconds, 0), 2**34)))


def fold(name: str) -> str:
    """The one spelling that `max_tokens`, `Max-Tokens` and `maxTokens` share."""
    return name.casefold().replace("_", "").replace("-", "").replace(" ", "")


def closest(wanted: str, names: Iterable[str], *, separator: str = "", most: int = 5, cutoff: float = 0.6) -> list[str]:
    """The names that someone who wrote `wanted` may have meant, likeliest first.

    Case and underscores do not count. With a `separator`, such as "/" for paths, the last parts are compared first.
    `cutoff` is the least likeness, from 0 to 1.
    """
    from difflib import SequenceMatcher

    def last_part(name: str) -> str:
        return name.rpartition(separator)[2] if separator else name

    wanted, by_last = wanted[:200], dict[str, list[str]]()
    for name in dict.fromkeys(names):
        by_last.setdefault(fold(last_part(name)), []).append(name)
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", last_part(wanted))]
    words = words[:-1] or words  # A guessed name most often goes wrong in its last word.
    matcher, scores = SequenceMatcher(b=fold(last_part(wanted))), {}
    for part in by_last:
        matcher.set_seq1(part)
        if len("".join(words)) > 2 and cutoff <= _LIKENESS_OF_WORDS and all(word in part for word in words):
            scores[part] = matcher.ratio() + _BONUS_OF_WORDS
        elif matcher.real_quick_ratio() >= cutoff and matcher.quick_ratio() >= cutoff and matcher.ratio() >= cutoff:
            scores[part] = matcher.ratio()
    found: list[str] = []
    for part in sorted(scores, key=lambda part: (-scores[part], part))[:most]:
        found += sorted(by_last[part], key=lambda name: (-SequenceMatcher(a=name, b=wanted).ratio(), name))[:3]
    return found[:most]


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """The end of a message that names the choice most like `word`, or nothing."""
    close = closest(word, choices, most=1, cutoff=cutoff)
    return "".join(f"; did you mean '{one_line(choice, 80)}'?" for choice in close)


def quote_path(path: str) -> str:
    """A path fit for one line of output: as it is, or quoted the way Git does if it holds control or stray bytes."""
    if not _UNPRINTABLE.search(path) and not path.startswith('"'):
        return path

    def escape(char: str) -> str:
        if char in _ESCAPES:
            return _ESCAPES[char]
        if _UNPRINTABLE.match(char):
            return "".join(f"\\{byte:03o}" for byte in char.encode("utf-8", "surrogateescape"))
        return char

    return '"' + "".join(map(escape, path)) + '"'


def shell_word(text: str) -> str:
    """`text` as one argument of a command that is printed for someone to run. A leading dash would be an option."""
    import shlex

    return shlex.quote(f"./{text}" if text.startswith("-") else text)


def unquote_path(shown: str) -> str:
    """The path that Git, or `quote_path`, printed as `shown`."""
    if len(shown) < 2 or shown[0] != '"' or shown[-1] != '"':
        return shown

    def unescape(match: re.Match[bytes]) -> bytes:
        code = match[1]
        return (
            bytes([int(code, 8)]) if len(code) == 3 else code.translate(bytes.maketrans(b"abfnrtv", b"\a\b\f\n\r\t\v"))
        )

    raw = re.sub(rb"\\([0-3][0-7]{2}|.)", unescape, shown[1:-1].encode("utf-8", "surrogateescape"))
    return raw.decode("utf-8", "surrogateescape")

"""Text as every module reads and shows it: a BOM, CRLF or UTF-16 reads like clean UTF-8, and a name in any spelling."""

import codecs
import re
from collections.abc import Iterable
from functools import lru_cache

SNIFF_BYTES = 8000
"""How far Git looks for a NUL byte."""

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a\ufffd]")
_ESCAPES = {"\t": "\\t", "\n": "\\n", "\r": "\\r", '"': '\\"', "\\": "\\\\"}


def sniff_encoding(head: bytes) -> str:
    """The codec for a stream that begins with `head`."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    sample = head[:512]
    if b"\0" in sample and len(sample) >= 4:
        # Without a mark, UTF-16 shows as printable bytes with a NUL beside nearly each.
        for encoding, low, high in (("utf-16-le", sample[::2], sample[1::2]), ("utf-16-be", sample[1::2], sample[::2])):
            mostly_ascii = high.count(0) >= 0.9 * len(high) and sum(b < 9 for b in low) <= 0.02 * len(low)
            if mostly_ascii or _is_prose(sample, encoding):
                return encoding
    return "utf-8"


def _is_prose(sample: bytes, encoding: str) -> bool:
    """In other scripts UTF-16 has few NULs. It still has lines, every character prints, and it is not UTF-8."""
    text = sample.decode(encoding, "replace").removesuffix("\ufffd")
    printable = "\ufffd" not in text and "".join(text.split()).isprintable()
    return printable and "\n" in text and "\ufffd" in sample.decode(errors="replace")[:-1]


def is_binary(data: bytes) -> bool:
    """Git goes by one NUL byte. Source code can hold one in a string, so the rest must not look like text either."""
    head = data[:SNIFF_BYTES]
    if b"\0" not in head or not sniff_encoding(head).startswith("utf-8"):
        return False
    odd = len(_NOT_TEXT.findall(head.decode(errors="replace")))
    return odd > len(head) / 25


def decode(data: bytes) -> str:
    """Text with LF line ends. Never fails: what is not Unicode is read as Windows-1252."""
    if start := _appended_at(data):
        return decode(data[:start]) + decode(data[start:])
    encoding = sniff_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode(encoding, "replace")
        # A few bad bytes in real UTF-8 must not garble the rest.
        if encoding == "utf-8" and text.replace("\ufffd", "").isascii():
            text = data.decode("cp1252", "replace")
    # A file that was converted twice has two marks, or two carriage returns.
    text = text.lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r\n", "\n") if "\r" in text else text


def _appended_at(data: bytes) -> int:
    """Where UTF-16 follows lines of UTF-8, as after `>>` in Windows PowerShell; 0 if it does not."""
    if (nul := data.find(b"\0")) < 2 or data.startswith(tuple(mark for mark, name in _MARKS if name != "utf-8-sig")):
        return 0
    start = data.rfind(b"\n", 0, nul - 1) + 1
    aligned = (len(data) - start) % 2 == 0 and data.endswith(b"\n\0")
    return start if aligned and sniff_encoding(data[start : start + 512]) in ("utf-16", "utf-16-le") else 0


def split_lines(text: str) -> list[str]:
    """Lines as Git and editors number them. `str.splitlines` also breaks at form feeds and the like."""
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


def with_line_feeds(text: str) -> str:
    """For a file that people write, not for source: where CR alone ends the lines, it becomes LF."""
    return text if "\n" in text else text.replace("\r", "\n")


def well_formed(text: str) -> str:
    """Text that can be written as UTF-8. Arguments that were not UTF-8 reach us as lone surrogates."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def can_name_a_file(text: str) -> bool:
    """JSON can spell characters that no path or argument holds: NUL, and surrogates that stand for no byte."""
    return "\0" not in text and (text.isascii() or not re.search("[\ud800-\udc7f\udd00-\udfff]", text))


def one_line(text: str, limit: int = 200) -> str:
    """`text` on a single line of at most `limit` characters, safe to show on a terminal."""
    line = " ".join(_UNPRINTABLE.sub(" ", text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def both_ends(text: str, limit: int) -> str:
    """Of a longer text, the first and the last half of `limit` characters, on lines of their own."""
    return text if len(text) <= limit else f"{text[: limit // 2]}\n{text[-limit // 2 :]}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """`max_tokens`, `Max-Tokens` and `maxTokens` are one name."""
    return name.casefold().replace("_", "").replace("-", "").replace(" ", "")


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """The end of a message that names the choice most like `word`, or nothing."""
    from difflib import get_close_matches

    close = get_close_matches(word[:100].lower(), list(choices), 1, cutoff)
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

"""Bytes to text, in the one way that every reader shares: a BOM, CRLF or UTF-16 reads like clean UTF-8."""

import codecs
import re

SNIFF_BYTES = 8000
"""How far Git looks for a NUL byte; we agree with it on what is binary."""

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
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
            if high.count(0) >= 0.9 * len(high) and sum(b < 9 for b in low) <= 0.02 * len(low):
                return encoding
    return "utf-8"


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:SNIFF_BYTES] and sniff_encoding(data).startswith("utf-8")


def decode(data: bytes) -> str:
    """Text with LF line ends. Never fails: what is not Unicode is read as Windows-1252."""
    encoding = sniff_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode(encoding, "replace")
        # A few bad bytes in real UTF-8 must not garble the rest.
        if encoding == "utf-8" and text.replace("\ufffd", "").isascii():
            text = data.decode("cp1252", "replace")
    return text.replace("\r\n", "\n")


def split_lines(text: str) -> list[str]:
    """Lines as Git and editors number them. `str.splitlines` also breaks at form feeds and the like."""
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


def well_formed(text: str) -> str:
    """Text that can be written as UTF-8. Arguments that were not UTF-8 reach us as lone surrogates."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def one_line(text: str, limit: int = 200) -> str:
    """`text` on a single line of at most `limit` characters, safe to show on a terminal."""
    line = " ".join(_UNPRINTABLE.sub(" ", text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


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

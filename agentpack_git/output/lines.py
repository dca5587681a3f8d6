"""Turns bytes into the lines that a terminal showed. One raw line stays one line, so that line numbers hold."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import severity
from agentpack_git.text import encoding_of

BLOCK_BYTES = 1 << 18
"""A stream is read in blocks of about this size, so that most work is done by calls on whole blocks."""
MAX_LINE = 2000
"""A line of more bytes than this is squeezed before any pattern sees it, which keeps the time linear."""

GAP = " […] "
"""Stands where a line was squeezed."""

_ESCAPE = lazy(r"\x1b(?:\[[0-9;:?<=>]*[ -/]*[@-~]|[\]_P][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[()][A-Z0-9]|[=>78M])")
_CONTROL = lazy("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]")
_PRINTABLE = bytes([9, 10, 13, *range(32, 127), *range(128, 256)])
_NUL_ENDED = lazy("[^\x00-\x1f\ufffd]+\x00[^\x00]")
_ISO = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_CLOCK = r"\d\d:\d\d:\d\d(?:\.\d+)?"
# The time stamps of GitHub Actions and `gh run view --log`, GitLab, Azure, Jenkins, TeamCity, `ts`, and BuildKit.
_STAMP = lazy(
    rf"(?:(?:[^\t]*\t[^\t]*\t)?{_ISO}(?: \d\d[OE]\+?)?|\[(?:{_ISO}|{_CLOCK})\](?:[ iWE]?:)?"
    rf"|(?:\w{{3}} [ \d]\d )?{_CLOCK}"
    r"|#\d+ \d+\.\d+)(?:[ \t]|$)"
)
_RECORD_LEVEL = lazy(r"[ \[|-]*(?:TRACE|DEBUG|INFO|WARN|ERROR(?!:| \S+\.py))")


@dataclass(frozen=True)
class LineBlock:
    first: int
    """The number of its first line."""
    data: bytes
    """Whole lines of UTF-8 or an 8-bit encoding, without the last line end."""


class BlockReader:
    """Cuts a stream into blocks, whose bounds do not depend on how the bytes arrived."""

    def __init__(self, take: Callable[[LineBlock], None]) -> None:
        self.lines = 0
        self._take = take
        self._raw, self._open_line = bytearray(), b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._sniffed = False
        self._nul = b""
        """What NUL stands for, after `find -print0` or `grep -Z`."""

    def feed(self, data: bytes) -> None:
        self._raw += data
        while len(self._raw) >= BLOCK_BYTES:
            self._cut(self._next(final=False))

    def close(self) -> None:
        rest = self._open_line + self._next(final=True)
        if not self.lines and b"\n" not in rest:
            rest = rest.replace(b"\r", b"\n")  # CR alone ends the lines.
        if rest:
            self._emit(rest.removesuffix(b"\n"))

    def _next(self, *, final: bool) -> bytes:
        data = bytes(memoryview(self._raw)[:BLOCK_BYTES])
        del self._raw[:BLOCK_BYTES]
        if not self._sniffed:
            self._sniffed, encoding = True, encoding_of(data) or "utf-8"
            if encoding.startswith(("utf-16", "utf-32")):
                self._decoder = codecs.getincrementaldecoder(encoding)("replace")
            elif _NUL_ENDED.match(data[:MAX_LINE].decode(errors="replace")):
                self._nul = b":" if b"\n" in data else b"\n"
        if self._nul:
            return data.replace(b"\0", self._nul)
        return self._decoder.decode(data, final).encode(errors="replace") if self._decoder else data

    def _cut(self, data: bytes) -> None:
        whole, end, rest = data.rpartition(b"\n")
        if end:
            self._emit(self._open_line + whole)
            self._open_line = rest
        else:
            self._open_line = squeeze(self._open_line + rest)

    def _emit(self, data: bytes) -> None:
        self._take(LineBlock(self.lines + 1, data))
        self.lines += data.count(b"\n") + 1


def squeeze(line: bytes) -> bytes:
    """Both ends of an overlong line, and the places between them that state a failure."""
    if len(line) <= MAX_LINE:
        return line
    head, tail = 500, len(line) - 400
    places = {at for found in severity.suspects(line) for at in islice(found, 200) if head - 40 < at < tail}
    parts, end, seen = [line[:head]], 0, set()
    for at in sorted(places):
        if at >= end and len(parts) < 5:
            near = line[max(at - 30, 0) : at + 40].decode(errors="ignore")
            if severity.level_of(near) >= severity.LOGGED and severity.shape(near) not in seen:
                seen.add(severity.shape(near))
                end = at + 180
                parts.append(line[max(at - 60, 0) : end])
    return GAP.join(part.decode(errors="ignore") for part in (*parts, line[tail:])).encode()


def embedded_lines(text: str) -> list[str]:
    """Text from inside JSON or XML, cleaned and squeezed like the log's own."""
    return screen_lines(text.strip().encode(errors="replace"))


def documents(block: LineBlock) -> dict[int, str]:
    """The lines that `plain_lines` squeezes although they may be JSON or XML, by number."""
    lines = ((at, line) for at, line in enumerate(block.data.split(b"\n"), block.first) if len(line) > MAX_LINE)
    return {
        at: line.decode(errors="replace") for at, line in lines if line.lstrip()[:1] in b'[{"' or b"<testcase " in line
    }


def plain_lines(data: bytes) -> list[str]:
    """Lines without colour, control characters and CI time stamps. A carriage return inside a line stays."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = data.decode(errors="replace")
        # A runner that writes UTF-8 may pass on a few stray bytes, and they must not garble its own marks.
        if text.count("\ufffd") * 2 > len(text) - len(text.encode("ascii", "ignore")):
            text = data.decode(encoding_of(data.replace(b"\0", b"")) or "utf-8", "replace")
    if "\x1b" in text:
        # Going to the first column is a carriage return by another name.
        text = _ESCAPE.sub("", text.replace("\x1b[1G", "\r").replace("\x1b[G", "\r"))
    if "\ufeff" in text or text.encode().translate(None, _PRINTABLE):
        text = _CONTROL.sub("", text)
    lines = text.split("\n")
    if "\r" in text:
        lines = [line.rstrip("\r") for line in lines]
    if max(map(len, lines)) > MAX_LINE:
        lines = [line if len(line) <= MAX_LINE else squeeze(_redrawn(line).encode()).decode() for line in lines]
    return unstamped(lines)


def screen_lines(data: bytes) -> list[str]:
    """`plain_lines`, as a terminal leaves them once progress bars have been redrawn."""
    return [(_redrawn(line) if "\r" in line else line).rstrip() for line in plain_lines(data)]


def _redrawn(line: str) -> str:
    """What a line that was redrawn shows in the end, after any failures that were overwritten on the way."""
    *earlier, last = [part for part in line.split("\r") if part.strip()] or [""]
    drawings = {severity.shape(part): part for part in earlier if len(part) <= MAX_LINE}
    drawings.pop(severity.shape(last), None)
    hidden = (part for part in earlier if len(part) > MAX_LINE)
    failures = (part for part in drawings.values() if severity.level_of(part) >= severity.LOGGED)
    return " ".join([*islice(failures, 5), *islice(hidden, 5), last])


def unstamped(lines: list[str]) -> list[str]:
    """The lines without the time that CI or a container runtime has put before each."""
    sample = [line for line in lines[:: len(lines) // 200 + 1] if line]
    stamps = [stamp for line in sample if (stamp := _STAMP.match(line))]
    # A program's own records keep their time, which is how they are told from a stated failure.
    if sum(not _RECORD_LEVEL.match(stamp.string, stamp.end()) for stamp in stamps) * 4 <= len(sample):
        return lines
    lines = [line[stamp.end() :] if (stamp := _STAMP.match(line)) else line for line in lines]
    # Jenkins puts two spaces after the time.
    if all(stamp.string[stamp.end() : stamp.end() + 1] in " " for stamp in stamps):
        return [line.removeprefix(" ") for line in lines]
    return lines

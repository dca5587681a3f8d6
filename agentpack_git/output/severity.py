"""How strongly one line speaks of a failure, judged with no knowledge of the tool that wrote it."""

import re
from collections.abc import Iterator
from functools import cache
from typing import AnyStr

from agentpack_git.lazy_regex import lazy

QUIET, HINT, LOGGED, FAILURE = range(4)
"""The levels of a line: it says nothing; it has a warning or a worrying word; it is a logger's record of an error,
which passing runs have too; or it states a failure."""

_FOREIGN_ERROR = "fehler|erreur|errore|erro|fout|błąd|ошибка|错误|錯誤|エラー|오류"
_FOREIGN_FAILED = "fehlgeschlagen|échec|échoué|falló|falhou|fallito|сбой|失败|失敗|실패|speicherzugriffsfehler"
ERROR_WORD = f"error|{_FOREIGN_ERROR}"

# Any line above HINT holds one of these stems in lower case, and looking for them is far cheaper than the patterns.
_ANYWHERE = ("erro", "fail", "exception")
_WORDS = (
    "fatal panic panicked traceback segmentation segfault aborted killed critical severe assertion exit exited denied "
    "undefined dumped bail conflict terminate terminated crashed illegal threshold fehler fehlgeschlagen fout falhou "
    "err erreur fallito speicherzugriffsfehler"
)
_PHRASES = ("not ok", "not found", "no such", "timed out", "of memory", "space left", "multiple def", "data race")
_MARKS = "*** rc= ✕ ✗ ✘ ✖ × ❌ błąd шибка бой 错误 錯誤 エラー 오류 échec Échec choué alló 失 실패"
_STEMS = (*_ANYWHERE, *_WORDS.split(), *_PHRASES, *_MARKS.split())
_STEM = lazy("|".join(map(re.escape, _STEMS)))
_LETTERS = bytes(byte if bytes([byte]).isalpha() else ord(" ") for byte in range(256)).lower()
"""A table for `translate` that leaves only the words of a text, in lower case."""

_PASSING = lazy(
    r"\s*(?:[✓✔√○↓▶]|ok\b|PASS|SKIP|XFAIL|\(pass\)|=== (?:RUN|PAUSE|CONT|NAME)|--- (?:PASS|SKIP)|# Subtest:"
    r"|\[ +(?:OK|RUN) +\]|Passed |\[gw\d+\] \[ *\d+%\] (?:PASSED|SKIPPED|XFAIL))"
)
_PASSED = lazy(r"(?:\.\.\. ?(?:ok|OK|skipped.*|ignored|expected failure)| PASSED| Passed| SKIPPED)(?: +\[ *\d+%\])?$")
_NONE = lazy(
    r"\b(?:0|no|zero|without) (?:\w+ )?(?:error|fail|warning|problem|exception)[\w()]*"
    r"|\b(?:err|fail|warning|exception)\w*+\"?\s*+[:=]?\s*+(?:0(?![\w.])|none|null|nil|<nil>|false|\[\]|\"\")"
    r"|\bexit(?:ed)?(?: with)?(?: exit)?(?: code| status)?:? 0\b|\bexpected failures?\b",
    re.I,
)
_EDGE, _END = r"(?<![\w/\\.=-])", r"(?![\w/\\=-]|\.\w)"
_RECORD = lazy(
    r"(?:level|severity|lvl)\"?[=:] ?\"?(?P<named>[A-Za-z]+)"
    r"|(?:\d\d:\d\d:\d\d\S*|^\[[^\]]*\]) .{0,40}?\b(?P<stamped>TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|error(?=\]))\b"
    r"|^\[?(?P<leading>TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR(?=:[\w.]+:| +[\w.]+:\S+:\d))\b"
)
_CRASH = lazy(
    r"Traceback \(most|Segmentation fault|core dumped|\bpanic(?::|ked at)|\bFATAL\b|[Oo]ut of memory|BUILD FAIL"
)
_STATED = lazy(
    rf"{_EDGE}(?:FAIL(?:ED|URES?)?|ERRORS?|PANIC|CRITICAL|SEVERE|ERR!|CONFLICT|DATA RACE|Killed|Aborted"
    rf"|Terminated){_END}"
    r"|(?:\b[A-Z]\w*(?:Error|Exception)|\bException)(?::| \[| in thread|\)?$)"
    r"|^\s*(?:[✕✗✘✖×❌]|not ok\b|Bail out!|\(fail\)|Fail(?:ed|ure)|Error\b|E: |npm error|error [A-Za-z])"
    r"|^(?:CMake Error|::error[ :])|didn't exit successfully|process\.exit called with"
    r"|\*\*\* ?(?:\[|No rule|Failed|Timeout)|\b[Ff]ailed[.!]?$|: Failure$|\bIllegal instruction|\bBus error|\bsegfault"
    rf"|(?i:{_EDGE}(?:{ERROR_WORD}|fatal|failure|failed)(?: ?\[?[A-Z]+\d+\]?)?\]? ?[:：!]|\[(?:error|fail)\]"
    rf"|{_FOREIGN_FAILED}|(?<![\w.:-])[1-9]\d* (?:\w+ )?(?:failed|failing|failures?|errors?)\b"
    r"|\bfail(?:ures?)?:? +[1-9]|\(rc=[1-9]"
    r"|assertion\b.{0,200}\bfailed|undefined (?:reference|symbol)|multiple definition|command not found|: not found$"
    r"|no such file or dir|permission denied|no space left|\btimed out\b|threshold.{0,60}not met|terminate called"
    r"|\bexit(?:ed)?(?: with)?(?: non-zero)?(?: exit)? (?:code|status):? [1-9]|\bfailed (?:to|with)\b|\bcrashed\b)"
)
_WORRYING = lazy(
    rf"{_EDGE}(?:{ERROR_WORD}|errors|fail(?:s|ed|ure|ing)?|fatal|exception|refused|denied|timeout|abort(?:ed|ing)"
    rf"|killed|not found|could not|cannot|unable to|invalid|missing|(?:un)?expected|warn(?:ing)?){_END}"
)
_VARYING = lazy(r"\b[0-9a-f]{7,}\b|0x[0-9a-fA-F]+|\d+|[ \t]{2,}|[#=>█-▏━─.]{2,}")


def level_of(line: str) -> int:
    if _PASSING.match(line):
        return FAILURE if _CRASH.search(line) and "Fatal" in line else QUIET
    if not _STEM.search(lowered := line.lower()):
        return HINT if _WORRYING.search(lowered) else QUIET
    if _PASSED.search(line):
        return QUIET
    line = _NONE.sub("", line)
    if _CRASH.search(line):
        return FAILURE
    if record := _RECORD.search(line):
        level = record[record.lastgroup or 0].lower()
        if level in ("fatal", "panic", "critical"):
            return FAILURE
        if level.startswith("err"):
            return LOGGED
        return HINT if level.startswith("warn") or _STATED.search(line) else QUIET
    if _STATED.search(line):
        return FAILURE
    return HINT if _WORRYING.search(line.lower()) else QUIET


def is_passing(line: str) -> bool:
    return bool(_PASSING.match(line) or _PASSED.search(line))


def shape(line: str) -> str:
    """The line without its numbers, ids, padding and progress bars, so that its repeats have the same shape."""
    return _VARYING.sub("", line).replace(" ", "")


def suspects(data: bytes, also: tuple[str, ...] = ()) -> Iterator[Iterator[int]]:
    """For each stem that a failure line may hold, and each of `also`, where it occurs in `data`.

    Most stems are ruled out by one pass that finds which words are present, which is quicker than a search for each.
    """
    always, gates, words = _needles(also)
    present = set(words.findall(b" %b " % data.translate(_LETTERS)))
    needles = {needle for word in present for needle in gates[word]}
    lowered = data.lower()
    needles.update(needle for needle in always if max(needle) in lowered)  # One byte is found quickest.
    return (occurrences(lowered, needle) for needle in needles)


@cache
def _needles(also: tuple[str, ...]) -> tuple[list[bytes], dict[bytes, list[bytes]], re.Pattern[bytes]]:
    """The stems that are always searched for, the others by their longest word, and a pattern for those words."""
    always: list[bytes] = []
    gates: dict[bytes, list[bytes]] = {}
    for stem in _STEMS + also:
        needle = stem.encode()
        words = needle.translate(_LETTERS).split()
        if stem in _ANYWHERE or not stem.isascii() or not words:
            always.append(needle)
        else:
            # The last letter of a colour code, or of an escape in JSON, sticks to the word after it.
            for stuck in (b"", b"m", b"k", b"t", b"n"):
                gates.setdefault(stuck + max(words, key=len), []).append(needle)
    return always, gates, re.compile(b" (%b)" % _tree(list(gates)))


def _tree(words: list[bytes]) -> bytes:
    """A pattern for these whole words that branches letter by letter, which is quicker than splitting the text."""
    rests: dict[bytes, list[bytes]] = {}
    for word in words:
        rests.setdefault(word[:1], []).append(word[1:])
    branches = [letter + _tree(rest) if letter else b"(?= )" for letter, rest in rests.items()]
    return b"(?:%b)" % b"|".join(branches) if branches[1:] else branches[0]


def occurrences(text: AnyStr, needle: AnyStr) -> Iterator[int]:
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + len(needle))

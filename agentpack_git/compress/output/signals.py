"""What one line says about failure, with no knowledge of the tool that wrote it."""

import re
from collections.abc import Iterator
from typing import AnyStr

QUIET, HINT, LOGGED, FAILURE = range(4)
"""Nothing; a warning or a worrying word; a logger's error record, which passing runs have too; a stated failure."""

_FOREIGN_ERROR = "fehler|erreur|errore|erro|fout|błąd|ошибка|错误|錯誤|エラー|오류"
_FOREIGN_FAILED = "fehlgeschlagen|échec|échoué|falló|falhou|fallito|сбой|失败|失敗|실패|speicherzugriffsfehler"
ERROR_WORD = f"error|{_FOREIGN_ERROR}"

# Every line above HINT holds one of these once lower-cased. Finding them is far cheaper than the patterns below.
_ASCII_STEMS = (
    *("err", "fail", "fatal", "panic", "exception", "traceback", "fault", "abort", "kill", "crit", "assert", "exit"),
    *("not ", "no such", "denied", "refused", "time", "undefined", "multiple def", "memory", "***", "dumped", "bail"),
    *("space left", "conflict", "terminat", "crash", "severe", "fehl", "fout", "fall", "falh", "data race", "illegal"),
)
_WIDE_STEMS = (
    *"✕✗✘✖×❌",
    "błąd",
    "шибка",
    "ШИБКА",
    "бой",
    "错误",
    "錯誤",
    "エラー",
    "오류",
    "chec",
    "chou",
    "失",
    "실패",
)
_STEMS = re.compile("|".join(map(re.escape, _ASCII_STEMS + _WIDE_STEMS)))
_ASCII_NEEDLES = tuple(stem.encode() for stem in _ASCII_STEMS if stem not in ("time", "fault"))
_ASCII_NEEDLES += (b"timed out", b"timeout", b" fault", b"segfault")
_WIDE_NEEDLES = tuple(stem.encode() for stem in _WIDE_STEMS)

_PASSING = re.compile(
    r"\s*(?:[✓✔√○↓▶]|ok\b|PASS|SKIP|XFAIL|\(pass\)|=== (?:RUN|PAUSE|CONT|NAME)|--- (?:PASS|SKIP)|# Subtest:"
    r"|\[ +(?:OK|RUN) +\]|Passed |\[gw\d+\] \[ *\d+%\] (?:PASSED|SKIPPED|XFAIL))"
)
_PASSED = re.compile(
    r"(?:\.\.\. ?(?:ok|OK|skipped.*|ignored|expected failure)| PASSED| Passed| SKIPPED)(?: +\[ *\d+%\])?$"
)
_NONE = re.compile(
    r"\b(?:0|no|zero|without) (?:\w+ )?(?:error|fail|warning|problem|exception)[\w()]*"
    r"|\b(?:err|fail|warning|exception)\w*\"?\s*[:=]?\s*(?:0(?![\w.])|none|null|nil|<nil>|false|\[\]|\"\")"
    r"|\bexit(?:ed)?(?: with)?(?: exit)?(?: code| status)?:? 0\b|\bexpected failures?\b",
    re.I,
)
_EDGE, _END = r"(?<![\w/\\.=-])", r"(?![\w/\\=-]|\.\w)"
_RECORD = re.compile(
    r"(?:level|severity|lvl)\"?[=:] ?\"?(?P<named>[A-Za-z]+)"
    r"|(?:\d\d:\d\d:\d\d\S*|^\[[^\]]*\]) .{0,40}?\b(?P<stamped>TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|error(?=\]))\b"
    r"|^\[?(?P<leading>TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR(?=:[\w.]+:| +[\w.]+:\S+:\d))\b"
)
_CRASH = re.compile(
    r"Traceback \(most|Segmentation fault|core dumped|\bpanic(?::|ked at)|\bFATAL\b|[Oo]ut of memory|BUILD FAIL"
)
_STATED = re.compile(
    rf"{_EDGE}(?:FAIL(?:ED|URES?)?|ERRORS?|PANIC|CRITICAL|SEVERE|ERR!|CONFLICT|DATA RACE|Killed|Aborted"
    rf"|Terminated){_END}"
    r"|(?:\b[A-Z]\w*(?:Error|Exception)|\bException)(?::| \[| in thread|\)?$)"
    r"|^\s*(?:[✕✗✘✖×❌]|not ok\b|Bail out!|\(fail\)|Fail(?:ed|ure)|Error\b|E: |npm error|error [A-Za-z])"
    r"|\*\*\* ?(?:\[|No rule|Failed|Timeout)|\b[Ff]ailed[.!]?$|: Failure$|\bIllegal instruction|\bBus error|\bsegfault"
    rf"|(?i:{_EDGE}(?:{ERROR_WORD}|fatal|failure|failed)(?: ?\[?[A-Z]+\d+\]?)?\]? ?[:：!]|\[(?:error|fail)\]"
    rf"|{_FOREIGN_FAILED}|(?<![\w.:-])[1-9]\d* (?:\w+ )?(?:failed|failing|failures?|errors?)\b"
    r"|\bfail(?:ures?)?:? +[1-9]"
    r"|assertion\b.{0,200}\bfailed|undefined (?:reference|symbol)|multiple definition|command not found|: not found$"
    r"|no such file or dir|permission denied|no space left|\btimed out\b|threshold.{0,60}not met|terminate called"
    r"|\bexit(?:ed)?(?: with)?(?: non-zero)?(?: exit)? (?:code|status):? [1-9]|\bfailed (?:to|with)\b|\bcrashed\b)"
)
_WORRYING = re.compile(
    rf"{_EDGE}(?:{ERROR_WORD}|errors|fail(?:s|ed|ure|ing)?|fatal|exception|refused|denied|timeout|abort(?:ed|ing)"
    rf"|killed|not found|could not|cannot|unable to|invalid|missing|(?:un)?expected|warn(?:ing)?){_END}",
    re.I,
)
_VARYING = re.compile(r"\b[0-9a-f]{7,}\b|0x[0-9a-fA-F]+|\d+|[ \t]{2,}|[#=>█-▏━─.]{2,}")


def strength(line: str) -> int:
    if _PASSING.match(line):
        return FAILURE if _CRASH.search(line) and "Fatal" in line else QUIET
    if not _STEMS.search(line.lower()):
        return HINT if _WORRYING.search(line) else QUIET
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
    return HINT if _WORRYING.search(line) else QUIET


def is_passing(line: str) -> bool:
    return bool(_PASSING.match(line) or _PASSED.search(line))


def shape(line: str) -> str:
    """What lines share that differ only in numbers, ids, padding or the length of a bar."""
    return _VARYING.sub("", line).replace(" ", "")


def suspects(data: bytes) -> Iterator[Iterator[int]]:
    """For each word that a failure line may hold, where it occurs in `data`."""
    lowered = data.lower()
    needles = _ASCII_NEEDLES if data.isascii() else _ASCII_NEEDLES + _WIDE_NEEDLES
    return (occurrences(lowered, needle) for needle in needles)


def occurrences(text: AnyStr, needle: AnyStr) -> Iterator[int]:
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + len(needle))

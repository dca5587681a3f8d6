"""Telling whether a command failed in the same way again."""

from collections.abc import Iterable

from agentpack_git.output.patterns import lazy
from agentpack_git.store.records.codec import short_id

# What changes from run to run, or when lines are added above the fault. Other numbers stay: a new value is progress.
_VOLATILE = lazy(
    r"(?:/private)?(?:/tmp|/var/tmp|/var/folders|[A-Za-z]:\\\S*\\Temp)[/\\][^\s'\":,)]*|\bpytest-\d+|\btmp[\w-]{6,}"
    r"|\d{4}[-/]\d\d[-/]\d\d[T _][\d:.,_]+(?:Z|[+-]\d\d:?\d\d)?|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?"
    r"|\b1\d{9}(?:\d{3})?(?:\.\d+)?\b"
    r"|\b0x[0-9a-fA-F]{4,}|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=\d*[a-f])[0-9a-f]{12,}\b"
    r"|@[0-9a-f]{6,8}\b"
    r"|\b\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|seconds?|minutes?)\b|\bid='?\d{6,}|\bgw\d+|==\d+==|\bL\d+\]"
    r"|(?i:\b(?:port|pid|process|thread|goroutine|seed|line)[ =:#-]*\d+)|(?<=[\d']', )\d{4,5}(?=\))"
    r"|(?<=[\w\]]):\d+(?::\d+)?|(?<=\w)\(\d+,\d+\)|:\[\d+,\d+\]"
)


def signature(evidence: Iterable[str], status: int | None) -> str:
    lines = sorted({" ".join(_VOLATILE.sub("", line).split()) for line in evidence})
    return short_id(*(lines or [str(status)]), length=12)

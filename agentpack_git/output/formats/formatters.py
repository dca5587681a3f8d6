"""The checks of Prettier, Black, ruff, isort, rustfmt and Biome, most of which never say `error`."""

import re

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import printed_diff
from agentpack_git.output.frames import Frame
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport

# A line that names a rejected file, and what is wrong with the file.
_REJECTED = (
    (lazy(r"[Ww]ould reformat:? (\S.*)"), "would be reformatted"),
    (lazy(r"ERROR: (\S.*) Imports are incorrectly sorted"), "imports are incorrectly sorted"),
)
_PRETTIER_FILE = lazy(r"\[warn\] (\S.*\.\w+|[^\s:]+)$")
_PRETTIER_ERROR = lazy(r"\[error\] (\S.*?): (\w*Error: .*?)(?: \((\d+):\d+\))?$")
_PRETTIER_OWN = lazy(r"Checking formatting\.\.\.$|\[warn\] Code style issues found")
_PRETTIER_ADVICE = "Code style issues found. Run Prettier with --write to fix."
_RUSTFMT = lazy(r"Diff in (\S.*?)(?::| at line )(\d+):$")
_CLOSING = lazy(r"Oh no! |\d+ files? would be reformatted")


def read_rejections(page: LogPage, report: LogReport) -> None:
    from_prettier = any(map(_PRETTIER_OWN.match, page.lines))
    for index, line in page.free():
        if from_prettier and _read_prettier(page, index, report):
            continue
        if found := _RUSTFMT.match(line):
            page.claim(index, page.until(index + 1, lambda text: text[:1] not in " +-"))
            report.failures.add(_rejected(page, index, found[1], "rustfmt would reformat it"))
        elif report.failures and _CLOSING.match(line):
            page.claim(index)
        for pattern, message in _REJECTED:
            if found := pattern.match(line):
                report.failures.add(_rejected(page, index, found[1], message))


def _read_prettier(page: LogPage, index: int, report: LogReport) -> bool:
    line = page.lines[index]
    if _PRETTIER_OWN.match(line):
        # Without a file's line above it, the closing line is all that tells of the failure.
        if not line.startswith("[warn]") or report.failures:
            page.claim(index)
    elif found := _PRETTIER_ERROR.match(line):
        page.claim(index, page.until(index + 1, lambda text: not re.match(r"\[error\] [> \d]+\|", text)))
        report.failures.add(_rejected(page, index, found[1], found[2], found[3]))
    elif found := _PRETTIER_FILE.match(line):
        report.failures.add(_rejected(page, index, found[1], _PRETTIER_ADVICE))
    else:
        return False
    return True


def _rejected(page: LogPage, index: int, path: str, message: str, line: str | None = None) -> Failure:
    page.claim(index)
    name = f"{path}:{line}" if line else path
    return Failure(name, page.numbers[index], [message], [Frame.at(path, line or 1, name)], label="")


# Biome's closing remark has such a title too, but with no file in it.
_BIOME_TITLE = lazy(r"((\S+?\.\w+)(?::(\d+):\d+)?) ([\w/]+) +(?:FIXABLE +)?━{4,}$")
_BIOME_NO_ERROR = ("!", "⚠", "i", "ℹ")


def read_biome(page: LogPage, report: LogReport) -> None:
    for index, line in page.free():
        if title := _BIOME_TITLE.match(line):
            place, path, number, rule = title.groups()
            body = [text.strip() for text in page.take(index, page.under(index)) if text.strip()]
            mark, _, said = (body[0] if body else "").partition(" ")
            findings = report.warnings if mark in _BIOME_NO_ERROR else report.failures
            frame = Frame.at(path, number or 1, place)
            findings.add(Failure(place, page.numbers[index], [f"{rule}: {said}"], [frame], label=""))


def read_patches(page: LogPage, report: LogReport) -> None:
    """Formatters and snapshot checks print diffs. Their lines are code, and no failures whatever they say."""
    for index, line in page.free(quoted=True):
        if line.startswith("--- ") and page.line(index + 1).startswith("+++ ") and page.line(index + 2)[:3] == "@@ ":
            stop, changes = _hunks(page, index + 2)
            page.claim(index, stop)
            named = line if page.lines[index + 1] == "+++ /dev/null" else page.lines[index + 1]
            name = named[4:].partition("\t")[0]
            report.printed.add(Failure(name, page.numbers[index], ["diff", *changes], label=""))


def _hunks(page: LogPage, at: int) -> tuple[int, list[str]]:
    """Where the hunks that begin `at` end, and their changed lines."""
    changes: list[str] = []
    while header := printed_diff.HUNK.match(page.line(at)):
        start, at = at + 1, printed_diff.OpenHunk(header).read(page.lines, at + 1)
        changes += (line for line in page.lines[start:at] if line.startswith(("+", "-")))
    return at, changes

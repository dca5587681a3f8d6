"""The checks of Prettier, Black, ruff, isort, rustfmt and Biome, most of which never say `error`."""

import re

from agentpack_git.output.frames import Frame
from agentpack_git.output.patterns import lazy
from agentpack_git.output.report import Failure, LogPage, LogReport

# A line that names a rejected file, and what is wrong with the file.
_REJECTED = (
    (lazy(r"[Ww]ould reformat:? (\S.*)"), "would be reformatted"),
    (lazy(r"ERROR: (\S.*) Imports are incorrectly sorted"), "imports are incorrectly sorted"),
)
_PRETTIER_FILE = lazy(r"\[warn\] (\S.*\.\w+|[^\s:]+)$")
_PRETTIER_ERROR = lazy(r"\[error\] (\S.*?): (\w*Error: .*?)(?: \((\d+):\d+\))?$")
_PRETTIER_OWN = lazy(r"Checking formatting\.\.\.$|\[warn\] Code style issues found")
_RUSTFMT = lazy(r"Diff in (\S.*?)(?::| at line )(\d+):$")
_BIOME = lazy(r"(\S+?)(?::(\d+:\d+))? ([\w/]+) +(?:FIXABLE +)?━{4,}$")
_CLOSING = lazy(r"Oh no! |\d+ files? would be reformatted")


def read(page: LogPage, report: LogReport) -> None:
    from_prettier = any(map(_PRETTIER_OWN.match, page.lines))
    for index, line in page.free():
        if from_prettier and _read_prettier(page, index, report):
            continue
        if found := _RUSTFMT.match(line):
            page.claim(index, page.until(index + 1, lambda text: text[:1] not in " +-"))
            report.failures.add(_rejected(page, index, found[1], "rustfmt would reformat it"))
        elif found := _BIOME.match(line):
            _read_biome(page, index, found, report)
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
        report.failures.add(
            _rejected(page, index, found[1], "Code style issues found. Run Prettier with --write to fix.")
        )
    else:
        return False
    return True


def _read_biome(page: LogPage, index: int, title: re.Match[str], report: LogReport) -> None:
    path, place, rule = title.groups()
    if rule in ("check", "ci") or (rule in ("lint", "format") and "." not in path):
        return  # The closing remark has a title too.
    body = [text.strip() for text in page.take(index, page.under(index)) if text.strip()]
    mark, _, said = (body[0] if body else "").partition(" ")
    findings = report.warnings if mark in ("!", "⚠", "i", "ℹ") else report.failures
    findings.add(_rejected(page, index, path, f"{rule}: {said}", place))


def _rejected(page: LogPage, index: int, path: str, message: str, place: str | None = None) -> Failure:
    page.claim(index)
    name, line = (f"{path}:{place}", place.partition(":")[0]) if place else (path, "1")
    return Failure(name, page.numbers[index], [message], [Frame.at(path, line, name)], label="")

"""The checks of Prettier, Black, ruff, isort and rustfmt, most of which never say `error`."""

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
_CLOSING = lazy(r"Oh no! |\d+ files? would be reformatted")


def read(page: LogPage, report: LogReport) -> None:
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
        report.failures.add(
            _rejected(page, index, found[1], "Code style issues found. Run Prettier with --write to fix.")
        )
    else:
        return False
    return True


def _rejected(page: LogPage, index: int, path: str, message: str, line: str | None = None) -> Failure:
    page.claim(index)
    name = f"{path}:{line}" if line else path
    return Failure(name, page.numbers[index], [message], [Frame.at(path, line or 1, name)], label="")

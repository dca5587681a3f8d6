"""The tools whose output is understood, one module each. To add one, write `read` and add a row to the table."""

import re
from importlib import import_module
from typing import Protocol, cast

from agentpack_git.output.report import LogPage, LogReport


class Format(Protocol):
    def read(self, page: LogPage, report: LogReport) -> None:
        """Report what the page's free lines say, and claim those lines, but no line that was not understood."""


# Each row has a module, and a line that gives its tool away. Every format whose line is present reads the page, in the
# order of these tables; the others are not even imported.
# The first table has those whose lines a runner's format would take for its own.
BEFORE_RUNNERS = (
    ("biome", r".* ━{4,}$"),
    (
        "measurements",
        r".*(?:[/ ]ops?\b|\.\.\. bench:|time: +\[|[Cc]overage"
        r"|[Ss]low(?:est| test file)|Stmts|\(statements\)|line %|[Bb]enchmark| hz )",
    ),
    (
        "terraform",
        r"  # \S.* (?:will|must) be |Plan: \d+ to |\S+: Refreshing state|│ (?:Error|Warning): |\w+ complete! ",
    ),
)
RUNNERS = (
    ("junit", r"(?:<\?xml[^>\n]*>)?<testsuites?[ >]"),
    (
        "pytest",
        r"\d+ tests? collected in "
        r"|=+ (?:test session starts|FAILURES|ERRORS|short test summary info) =|(?:FAILED|ERROR) \S+\.py(?:::| - |$)"
        r"|(?:=+ )?(?:\d+ (?:passed|failed|errors?|skipped|deselected|xfailed)\b.*|no tests ran) in \d+\.\d+ ?s"
        r"|\S+\.py::\S.* (?:PASSED|FAILED)|[.FEsxX]+ +\[ *\d+%\]$|Test session starts \(|INTERNALERROR>",
    ),
    (
        "go",
        r"=== RUN  | *--- (?:FAIL|PASS): |(?:ok  |FAIL)\s+\S+\s+(?:\d+\.\d+s|\(cached|\[\w+ failed)|\{.*\"Action\":",
    ),
    ("unittest", r"Ran \d+ tests? in |(?:FAIL|ERROR): \w+ \([\w.]+\)|\w+ \([\w.]+\) \.\.\. "),
    ("nextest", r" +Starting \d+ tests? across | +Summary \[.*\] .* tests? run: "),
    ("cargo", r"running \d+ tests?$|test result: |---- .* stdout ----$"),
    ("playwright", r"Running \d+ tests? using \d+ worker|  \d+\) .*:\d+:\d+ › "),
    ("vitest", r" RUN +v\d| Test Files  |⎯+ (?:Failed|Unhandled) "),
    ("ava", r"  ✘ \[fail\]: |  \d+ tests? (?:passed|failed)$"),
    ("jest", r"Test Suites: |Tests: +\d.* total| ?(?:PASS|FAIL) +.*\.[cm]?[jt]sx?(?: \(.*\))?$|  ● .* › "),
    ("mocha", r" +\d+ passing(?: \(|$)"),
    ("node", r"ℹ tests \d|✖ failing tests:| *[✔✖] .* \(\d+\.\d+ms\)$"),
    (
        "json_reports",
        r'\{"(?:num\w+TestSuites":|reason":"compiler-)|\{\n  "(?:stats|config)": \{|\[\{"filePath":'
        r'|[ \[{].*"(?:[Cc]ol(?:umn)?|character|generalDiagnostics)": ?[\d\[]',
    ),
    ("numbered", r"\d+ (?:spec|example)s?, \d+ failure|Tests: \d+, Assertions: |OK \(\d+ tests?, \d+ assertion"),
    ("doctest", r"Failed example:$"),
    ("prove", r"Files=\d+, Tests=\d| *# +Failed test\b"),
    ("tap", r"TAP version \d|1\.\.\d+$| *not ok \d"),
    ("maven", r"(?:\[\w+\] )?Tests run: \d|\[INFO\] (?:BUILD [SF]|Scanning for projects)|.*<<< (?:FAILURE|ERROR)!"),
    ("gradle", r"> Task :|BUILD (?:FAILED|SUCCESSFUL) in |\d+ tests? completed, |\S.* > .* FAILED$"),
    ("ctest", r" *\d+/\d+ Test +#\d+: "),
)
AFTER_RUNNERS = (
    ("formatters", r"\[warn\] |\[error\] |[Ww]ould reformat|ERROR: .* Imports are |Diff in "),
    (
        "traces",
        r".*(?:Traceback \(|Fatal Python|panic|Sanitizer|DATA RACE|\+ Timeout|fatal error: )|\s+(?:at |File \")",
    ),
    ("diagnostics", r".*\.\w+(?::\[?|\()\d| +\d+:\d+ +(?:error|warning|[A-Z]+\d+) | *\S+ : (?:error|warning) "),
    ("patches", r"@@ -\d"),
    ("task_runners", r"npm (?:error|ERR!) |Failed$"),
)


def read(page: LogPage, report: LogReport) -> None:
    _read_with(BEFORE_RUNNERS, page, report)
    page.claimed_end = 0
    _read_with(RUNNERS, page, report)
    if report.runners:
        page.runs_end = page.claimed_end
    _read_with(AFTER_RUNNERS, page, report)


def _read_with(formats: tuple[tuple[str, str], ...], page: LogPage, report: LogReport) -> None:
    text = ""
    for name, giveaway in formats:
        text = text or "".join(f"\n{line}" for _, line in page.free(quoted=True))
        if re.search(rf"\n(?:{giveaway})", text, re.M):
            cast(Format, import_module(f"{__name__}.{name}")).read(page, report)
            text = ""  # It has claimed lines, and may have unwrapped others.

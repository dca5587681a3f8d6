"""The tools whose output is understood, with a module for each family of them.

A format is a function of a `LogPage` and a `LogReport`. It reports what the page's free lines say and claims those
lines, but no line that it has not understood. To add one, write the function and give it a row in a table here.
"""

import re
from importlib import import_module

from agentpack_git.output.parsed_log import LogPage, LogReport

# Each row has a function, and a pattern for a line that gives its tool away. A format reads the page only if such a
# line is present, so most modules are never imported. They read in the order of these tables.
# The formats in this first table go first because a runner's format would take their lines for its own.
BEFORE_RUNNERS = (
    ("formatters.read_biome", r".* ━{4,}$"),
    (
        "measurements.read",
        r".*(?:[/ ]ops?\b|\.\.\. bench:|time: +\[|[Cc]overage"
        r"|[Ss]low(?:est| test file)|Stmts|\(statements\)|line %|[Bb]enchmark| hz )",
    ),
    (
        "terraform.read",
        r"  # \S.* (?:will|must) be |Plan: \d+ to |\S+: Refreshing state|│ (?:Error|Warning): |\w+ complete! ",
    ),
)
RUNNERS = (
    ("documents.read_junit", r"(?:<\?xml[^>\n]*>)?<testsuites?[ >]"),
    (
        "pytest.read",
        r"\d+ tests? collected in "
        r"|=+ (?:test session starts|FAILURES|ERRORS|short test summary info) =|(?:FAILED|ERROR) \S+\.py(?:::| - |$)"
        r"|(?:=+ )?(?:\d+ (?:passed|failed|errors?|skipped|deselected|xfailed)\b.*|no tests ran) in \d+\.\d+ ?s"
        r"|\S+\.py::\S.* (?:PASSED|FAILED)|[.FEsxX]+ +\[ *\d+%\]$|Test session starts \(|INTERNALERROR>",
    ),
    (
        "go.read",
        r"=== RUN  | *--- (?:FAIL|PASS): |(?:ok  |FAIL)\s+\S+\s+(?:\d+\.\d+s|\(cached|\[\w+ failed)|\{.*\"Action\":",
    ),
    ("unittest.read_unittest", r"Ran \d+ tests? in |(?:FAIL|ERROR): \w+ \([\w.]+\)|\w+ \([\w.]+\) \.\.\. "),
    ("rust.read_nextest", r" +Starting \d+ tests? across | +Summary \[.*\] .* tests? run: "),
    ("rust.read_cargo", r"running \d+ tests?$|test result: |---- .* stdout ----$"),
    ("js_runners.read_playwright", r"Running \d+ tests? using \d+ worker|  \d+\) .*:\d+:\d+ › "),
    ("js_runners.read_vitest", r" RUN +v\d| Test Files  |⎯+ (?:Failed|Unhandled) "),
    ("js_runners.read_ava", r"  ✘ \[fail\]: |  \d+ tests? (?:passed|failed)$"),
    (
        "js_runners.read_jest",
        r"Test Suites: |Tests: +\d.* total| ?(?:PASS|FAIL) +.*\.[cm]?[jt]sx?(?: \(.*\))?$|  ● .* › ",
    ),
    ("js_runners.read_mocha", r" +\d+ passing(?: \(|$)"),
    ("tap.read_node", r"ℹ tests \d|✖ failing tests:| *[✔✖] .* \(\d+\.\d+ms\)$"),
    (
        "documents.read_json",
        r'\{"(?:num\w+TestSuites":|reason":"compiler-)|\{\n  "(?:stats|config)": \{|\[\{"filePath":'
        r'|[ \[{].*"(?:[Cc]ol(?:umn)?|character|generalDiagnostics)": ?[\d\[]',
    ),
    (
        "numbered.read_failures",
        r"\d+ (?:spec|example)s?, \d+ failure|Tests: \d+, Assertions: |OK \(\d+ tests?, \d+ assertion",
    ),
    ("unittest.read_doctest", r"Failed example:$"),
    ("tap.read_prove", r"Files=\d+, Tests=\d| *# +Failed test\b"),
    ("tap.read_tap", r"TAP version \d|1\.\.\d+$| *not ok \d"),
    (
        "jvm.read_maven",
        r"(?:\[\w+\] )?Tests run: \d|\[INFO\] (?:BUILD [SF]|Scanning for projects)|.*<<< (?:FAILURE|ERROR)!",
    ),
    ("jvm.read_gradle", r"> Task :|BUILD (?:FAILED|SUCCESSFUL) in |\d+ tests? completed, |\S.* > .* FAILED$"),
    ("numbered.read_ctest", r" *\d+/\d+ Test +#\d+: "),
)
AFTER_RUNNERS = (
    ("formatters.read_rejections", r"\[warn\] |\[error\] |[Ww]ould reformat|ERROR: .* Imports are |Diff in "),
    (
        "traces.read",
        r".*(?:Traceback \(|Fatal Python|panic|Sanitizer|DATA RACE|\+ Timeout|fatal error: )|\s+(?:at |File \")",
    ),
    ("diagnostics.read", r".*\.\w+(?::\[?|\()\d| +\d+:\d+ +(?:error|warning|[A-Z]+\d+) | *\S+ : (?:error|warning) "),
    ("formatters.read_patches", r"@@ -\d"),
    ("js_runners.read_npm", r"npm (?:error|ERR!) |Failed$"),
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
            module, function = name.split(".")
            page.run_start = None
            getattr(import_module(f"{__name__}.{module}"), function)(page, report)
            text = ""  # The format has claimed lines, and may have rewritten others.

"""`go test`: plain, `-v` and `-json`."""

import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import severity
from agentpack_git.output.formats import measurements, stacks
from agentpack_git.output.fragments import Rank
from agentpack_git.output.frames import Frame
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport, indent
from agentpack_git.store.state import parse_object

_SWITCH = lazy(r"=== (RUN|PAUSE|CONT|NAME) *(.*)")
_RESULT = lazy(r" *--- (FAIL|PASS|SKIP|BENCH): (.+?)(?: \([\d.]+s\))?$")
_PACKAGE = lazy(r"(ok  |FAIL|\?   )\s+(\S+)\s+(?:\d+\.\d+s|\(cached\)|(\[[\w ]+\]))")
_ENTRY = lazy(r"\s+(\S+\.go):(\d+):(?: |$)")
_COVERAGE = lazy(r"coverage: [\d.]+% of statements.*")
_PANIC = ("panic: ", "fatal error: ")
_COMPARISON = lazy(r"\b(?:got|want|wanted|actual|should|mismatch|differs?)\b|!=", re.I)
_TESTIFY_NOISE = lazy(r"\s+(?:Test:|Error Trace:|Diff:$|--- Expected$|\+\+\+ Actual$|@@ -\d)")
_MAX_ENTRIES, _MAX_REPEATS = 8, 4
"""The most entries of a test's log that are shown, and how many alike are shown before only the first and last are."""


@dataclass
class _Package:
    start: int | None = None
    current: str = ""
    output: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    failed: dict[str, Failure] = field(default_factory=dict)
    races: list[Failure] = field(default_factory=list)
    """The data races that were reported, until the test that they make fail is named."""
    running: str = ""
    coverage: str = ""
    printed: deque[str] = field(default_factory=lambda: deque(maxlen=2))
    """The last lines since a test began or ended. After `log.Fatal` they are all there is."""


def read(page: LogPage, report: LogReport) -> None:
    if owners := _unwrap(page):
        measurements.read(page, report)  # Benchmarks and coverage could not be seen inside the events.
    packages: dict[str, _Package] = defaultdict(_Package)
    outcomes: Counter[str] = Counter()
    for index, line in page.free():
        key, test = owners.get(index, ("", ""))
        package = packages[key]
        package.current = test or package.current
        if ending := _PACKAGE.match(line):
            outcomes[ending[1].strip()] += 1
            _end_package(page, index, packages.pop(key), ending, report)
            page.claim(index)
        elif _read_line(page, index, package, report):
            page.claim(index)
    cut_off = any(package.start is not None or package.failed for package in packages.values())
    for package in packages.values():
        _report(package, "", report)
    if outcomes["FAIL"]:
        report.end("go test", f"packages: {outcomes['FAIL']} failed, {outcomes['ok']} ok", failed=True)
    elif outcomes["ok"]:
        report.end("go test", f"packages: {outcomes['ok']} ok", failed=False)
    if cut_off:
        report.notice("go test")


def _read_line(page: LogPage, index: int, package: _Package, report: LogReport) -> bool:
    """Read a line from within a package's run, and return whether it was understood."""
    line = page.lines[index]
    if switch := _SWITCH.match(line):
        report.notice("go test")
        package.current = package.running = switch[2]
        package.printed.clear()
        package.start = index if package.start is None else package.start
    elif result := _RESULT.match(line):
        report.notice("go test")
        package.current, package.running = result[2], ""
        if result[1] == "FAIL":
            _fail(page, index, package)
        package.printed.clear()
    elif line == "WARNING: DATA RACE":
        body = page.skim(index, page.until(index + 1, lambda text: text.startswith("=====")))
        package.races.append(stacks.go_race(Failure("", page.numbers[index], label=""), body))
    elif line.startswith(_PANIC) and (package.current or "test timed out" in line):
        _panic(page, index, package)
    elif package.current and indent(line) and (_ENTRY.match(line) or _continues(page, index, package)):
        package.output[package.current].append(line)
    elif _COVERAGE.match(line):
        package.coverage = line
    elif line not in ("PASS", "FAIL", "exit status 1"):
        if line.startswith(_PANIC):
            package.printed = deque(maxlen=0)  # `traces` tells it better than its last lines would.
        package.printed.append(line)
        return False
    return True


def _fail(page: LogPage, index: int, package: _Package) -> None:
    failure = package.failed.setdefault(package.current, Failure(package.current, page.numbers[index]))
    failure.extras = [f"printed: {text}" for text in package.printed]  # A test may fail with no message of its own.
    if package.races and "race detected" in page.line(index - 1) + page.line(index + 1):
        failure.message += dict.fromkeys(text for race in package.races for text in race.message)
        failure.frames += package.races[0].frames
        package.races.clear()
    if page.line(index + 1) == "got:":  # An example.
        stop = page.until(index + 1, lambda text: text.startswith(("FAIL", "--- ", "=== ")))
        failure.message += page.take(index, stop)


def _end_package(page: LogPage, index: int, package: _Package, ending: re.Match[str], report: LogReport) -> None:
    outcome, path, why = ending.groups()
    if outcome == "FAIL":
        _exit(package, Failure(path, page.numbers[index]), why, report)
    if package.start is not None and not why:
        page.mark_run(package.start, index)
    if coverage := _COVERAGE.search(page.lines[index]) or _COVERAGE.match(package.coverage):
        report.add_result(f"{path} {coverage[0]}", Rank.MORE, len(report.results))
    _report(package, path, report)


def _exit(package: _Package, failure: Failure, why: str | None, report: LogReport) -> None:
    """Account for a package that failed to build, or whose process ended with no test to blame."""
    if package.running and not why:
        message = ["the process ended during this test", *package.printed]
        package.failed.setdefault(package.running, Failure(package.running, failure.line, message))
    elif not package.failed:
        failure.message = [why] if why else ["the package failed", *package.printed]
        report.failures.add(failure)


def _continues(page: LogPage, index: int, package: _Package) -> bool:
    output = package.output[package.current]
    return bool(output) and page.lines[index].startswith((" " * 8, "\t\t")) and page.line(index - 1) in (output[-1], "")


def _unwrap(page: LogPage) -> dict[int, tuple[str, str]]:
    """Replace each event of `-json` by the text that it carries, and return whose it is: package and test."""
    owners = {}
    for index, line in page.free():
        if line.startswith('{"') and '"Action":"' in line:
            # A squeezed line is no longer JSON.
            event = parse_object(line) or {"Output": line.partition('"Output":"')[2]}
            page.lines[index] = str(event.get("Output", "")).rstrip().replace("\n", " ")
            owners[index] = (str(event.get("Package", "")), str(event.get("Test", "")))
    return owners


def _panic(page: LogPage, index: int, package: _Package) -> None:
    lines = [page.lines[index], *page.take(index, page.until(index + 1, stacks.ends_go_panic))]
    running = [found[1] for line in lines[:20] if (found := re.match(r"\t\t(\S+) \(\w+\)$", line))]
    name = running[-1] if running else package.current or "tests"
    package.running = ""
    stacks.go(package.failed.setdefault(name, Failure(name, page.numbers[index])), lines)


def _report(package: _Package, path: str, report: LogReport) -> None:
    report.failures.extend(package.races)
    parents = {name[:at] for name in package.failed for at in severity.occurrences(name, "/")}
    for name, failure in package.failed.items():
        entries = [_without_stack(entry, failure) for entry in _telling(package.output[name], failure)]
        if name in parents and not entries and not failure.message:
            continue
        if not failure.frames and (place := entries and entries[0] and _ENTRY.match(entries[0][0])):
            failure.frames = [Frame.at(f"{path}/{place[1]}".lstrip("/"), place[2], f"{place[1]}:{place[2]}")]
        failure.message += (line for entry in entries for line in _plain(entry))
        failure.message, failure.extras = failure.message or failure.extras, []
        failure.name = f"{name} ({path})" if path else name
        report.failures.add(failure)


def _plain(entry: list[str]) -> list[str]:
    """An entry without testify's table layout, and without the lists whose difference it has just given."""
    if not entry[1:] or "Error Trace:" not in entry[1]:
        return entry
    lines, listing = [], False
    for line in entry[1:]:
        listing = line.endswith("\tlistA:") or (listing and "\tMessages:" not in line)
        if not listing and not _TESTIFY_NOISE.match(line):
            lines.append(re.sub(r"^\s+(\w+:) *\t", r"\1 ", line))
    if lines and lines[0].startswith("Error: "):
        return [entry[0] + lines[0].removeprefix("Error:"), *lines[1:]]
    return [entry[0], *lines]


def _varied(entries: list[list[str]]) -> list[list[str]]:
    """A few of the entries, chosen so that a line that logs in a loop does not crowd out the others."""
    alike: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
    for entry in entries:
        alike[entry[0].partition(": ")[0], severity.shape(entry[0])].append(entry)
    kept = [entry for same in alike.values() for entry in ([same[0], same[-1]] if same[_MAX_REPEATS:] else same)]
    if len(kept) > _MAX_ENTRIES:
        firsts = {place: same[0] for (place, _), same in reversed(alike.items())}
        kept.sort(key=lambda entry: firsts[entry[0].partition(": ")[0]] is not entry)
        del kept[_MAX_ENTRIES - 2 : max(len(firsts) - 2, 0)]
    return kept[:_MAX_ENTRIES]


def _without_stack(entry: list[str], failure: Failure) -> list[str]:
    """testify's suites recover from a panic and log its whole stack, which becomes the failure's frames."""
    at = next((at for at, line in enumerate(entry) if re.match(r"\s+goroutine \d+ \[", line)), len(entry))
    if entry[at:] and not failure.frames:
        stacks.go(failure, [entry[at].strip(), *entry[at + 1 :]])
    return entry[:at]


def _telling(output: list[str], failure: Failure) -> list[list[str]]:
    """`t.Log` and `t.Error` look alike, so entries that read like a check come first, and then the latest."""
    entries: list[list[str]] = []
    for line in output:
        if _ENTRY.match(line) or not entries:
            entries.append([])
        entries[-1].append(line)
    likely: list[list[str]] = []
    others: list[list[str]] = []
    for entry in entries:
        (likely if _COMPARISON.search(entry[0]) or severity.level_of(entry[0]) or entry[1:] else others).append(entry)
    if len(likely) > _MAX_ENTRIES:
        del likely[_MAX_ENTRIES - 2 : -2]
    kept = likely + _varied(others[::-1])
    if len(kept) < len(entries):
        kept[-1] = [*kept[-1], f"[{len(entries) - len(kept)} more entries, near L{failure.line}]"]
    return kept

"""`go test`: plain, `-v` and `-json`."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from agentpack_git.compress.output import signals
from agentpack_git.compress.output.formats import stacks
from agentpack_git.compress.output.frames import Frame
from agentpack_git.compress.output.patterns import lazy
from agentpack_git.compress.output.report import Failure, Page, Report, indent
from agentpack_git.state import parse_object

_SWITCH = lazy(r"=== (RUN|PAUSE|CONT|NAME) *(.*)")
_RESULT = lazy(r" *--- (FAIL|PASS|SKIP|BENCH): (.+?)(?: \([\d.]+s\))?$")
_PACKAGE = lazy(r"(ok  |FAIL|\?   )\s+(\S+)\s+(?:\d+\.\d+s|\(cached\)|(\[[\w ]+\]))")
_ENTRY = lazy(r"\s+(\S+\.go):(\d+):(?: |$)")
_COMPARISON = lazy(r"\b(?:got|want|wanted|actual|should|mismatch|differs?)\b|!=", re.I)
_MAX_ENTRIES = 8


@dataclass
class _Package:
    start: int | None = None
    current: str = ""
    output: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    failed: dict[str, Failure] = field(default_factory=dict)


def read(page: Page, report: Report) -> None:
    owners = _unwrap(page)
    packages: dict[str, _Package] = defaultdict(_Package)
    passed = failed = 0
    for index, line in page.free():
        key, test = owners.get(index, ("", ""))
        package = packages[key]
        package.current = test or package.current
        if switch := _SWITCH.match(line):
            report.notice("go test")
            package.current = switch[2]
            package.start = index if package.start is None else package.start
        elif result := _RESULT.match(line):
            report.notice("go test")
            package.current = result[2]
            if result[1] == "FAIL":
                package.failed.setdefault(result[2], Failure(result[2], page.numbers[index]))
                if page.line(index + 1) == "got:":  # An example.
                    stop = page.until(index + 1, lambda text: text.startswith(("FAIL", "--- ", "=== ")))
                    package.failed[result[2]].message += page.take(index, stop)
        elif ending := _PACKAGE.match(line):
            passed, failed = passed + (ending[1] == "ok  "), failed + (ending[1] == "FAIL")
            if ending[1] == "FAIL" and not package.failed:
                report.failures.add(Failure(ending[2], page.numbers[index], [ending[3] or "the package failed"]))
            if package.start is not None and not ending[3]:
                page.enclose(package.start, index)
            _report(packages.pop(key), ending[2], report)
        elif line.startswith(("panic: ", "fatal error: ")) and (package.current or "test timed out" in line):
            _panic(page, index, package)
        elif package.current and indent(line) and (_ENTRY.match(line) or _continues(page, index, package)):
            package.output[package.current].append(line)
        elif line not in ("PASS", "FAIL", "exit status 1"):
            continue
        page.claim(index)
    cut_off = any(package.start is not None or package.failed for package in packages.values())
    for package in packages.values():
        _report(package, "", report)
    if passed or failed:
        report.end("go test", f"packages: {f'{failed} failed, ' if failed else ''}{passed} ok", failed=bool(failed))
    if cut_off:
        report.notice("go test")


def _continues(page: Page, index: int, package: _Package) -> bool:
    output = package.output[package.current]
    return bool(output) and page.lines[index].startswith((" " * 8, "\t\t")) and page.line(index - 1) in (output[-1], "")


def _unwrap(page: Page) -> dict[int, tuple[str, str]]:
    """Replace each event of `-json` by the text that it carries, and return whose it is: package and test."""
    owners = {}
    for index, line in page.free():
        if line.startswith('{"') and '"Action":"' in line:
            # A squeezed line is no longer JSON.
            event = parse_object(line) or {"Output": line.partition('"Output":"')[2]}
            page.lines[index] = str(event.get("Output", "")).rstrip().replace("\n", " ")
            owners[index] = (str(event.get("Package", "")), str(event.get("Test", "")))
    return owners


def _panic(page: Page, index: int, package: _Package) -> None:
    lines = [page.lines[index], *page.take(index, page.until(index + 1, stacks.ends_go_panic))]
    running = [found[1] for line in lines[:20] if (found := re.match(r"\t\t(\S+) \(\w+\)$", line))]
    name = running[-1] if running else package.current or "tests"
    stacks.go(package.failed.setdefault(name, Failure(name, page.numbers[index])), lines)


def _report(package: _Package, path: str, report: Report) -> None:
    parents = {name[:at] for name in package.failed for at in signals.occurrences(name, "/")}
    for name, failure in package.failed.items():
        entries = _telling(package.output[name], failure)
        if name in parents and not entries and not failure.message:
            continue
        if not failure.frames and (place := entries and _ENTRY.match(entries[0][0])):
            failure.frames = [Frame.at(f"{path}/{place[1]}".lstrip("/"), place[2], f"{place[1]}:{place[2]}")]
        said = [line for entry in entries for line in entry if not re.match(r"\s+(?:Test|Error Trace):", line)]
        failure.message += said
        failure.name = f"{name} ({path})" if path else name
        report.failures.add(failure)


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
        (likely if _COMPARISON.search(entry[0]) or signals.strength(entry[0]) or entry[1:] else others).append(entry)
    if len(likely) > _MAX_ENTRIES:
        del likely[_MAX_ENTRIES - 2 : -2]
    kept = likely + others[:-5:-1]
    if len(kept) < len(entries):
        kept[-1] = [*kept[-1], f"[{len(entries) - len(kept)} more entries, near L{failure.line}]"]
    return kept

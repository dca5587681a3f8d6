"""pytest, in every `--tb` style and verbosity, with xdist, sugar, subtests, doctests and timeouts."""

import re
from collections import defaultdict, deque

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import severity
from agentpack_git.output.formats import measurements, stacks
from agentpack_git.output.frames import Frame
from agentpack_git.output.parsed_log import Failure, LogPage, LogReport

_SECTION = lazy(r"=+ (.+?) =+$")
_TOTALS = lazy(r"(?:=+ )?((?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran) in \d+\.\d+ ?s(?:econds)?(?: \(.*\))?(?: =+)?$")
_TITLE = lazy(r"[_―]+ (?!_ )(.+?) [_―]+$")
_SUGAR_PROGRESS = lazy(r" (?:\S.*\.py(?:::.*)?)? +[✓⨯sxXR]+ +\d+% [█-▏]*$")
_CAPTURED = lazy(r"-+ Captured \w+.* -+$")
_STOPPED = lazy(r"!{3,} (?!Recursion)(.+?) !{3,}$")
_OUTCOME = r"(PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN|SUB[A-Z]+(?:\[.*?\](?: \(.*?\))?|\(.*?\))?)"
_NODE = r"[^\s:]+(?::[\\/][^\s:]+)?::[^\s\[]+(?:\[.*?\])?"
_VERBOSE = lazy(rf"({_NODE})(?: <- \S+)?(?:$| (?:{_OUTCOME}(?: \(.*\))?(?: +\[.*\])?$)?)")
_LONE_OUTCOME = lazy(rf"{_OUTCOME}(?: +\[ *\d+%\])?$")
_LISTED = lazy(rf"(?:\[gw\d+\] (?:\[.*?\] )?)?{_OUTCOME} ({_NODE}|\S+\.\w+|\S+(?= - ))(?: - (.*))?$")
_PROGRESS = lazy(r"(?:(\S+\.py) ([.FEsxXRu,-]+)|([.FEsxXRu,-]+)(?= +\[))(?: +\[ *[\d/%]+\])?$")
_PLACE = lazy(r"(?:file )?((?:[A-Za-z]:)?[^\s:<>][^:]*\.\w+|<[^>]+>):(\d+)(?::(?: (.*))?)?$")
_BODY = lazy(
    r"\s|>|!+ Recursion|(?:_ )+_?$|\w+ += |\[gw\d+\] |Traceback:|Hint: make sure"
    r"|ImportError while importing|file .*, line"
)
_ADVICE = lazy(
    r"\s*(?:Use -v+ to |Omitting \d+ identical|Full diff:|\?[ ^+-]*$|\.\.\.Full output truncated|[~^]+$"
    r"|\+ +where <(?:function|module|class) [^>]*> = [\w.]+$|Differing items:|[\[{(]?\.\.\.$)"
)
_METHOD = lazy(r"<built-in method (\w+) of [\w.]+ object at 0x\w+>")
_CHATTER = lazy(
    r"(?:collecting \.\.\. )?collected \d|platform \w+ -- |cachedir: |"
    r"plugins: |timeout(?: \w+)?: |(?:SKIPPED|XFAIL) "
)
_PHASE = lazy(r"ERROR (?:at (\w+) of|collecting) (.*)")
_RULE_WIDTH = 60
"""The titles of pytest's own sections have at least this many characters. Those that tests print mostly have fewer."""
_INTERNAL = "INTERNALERROR>"
_HARMLESS = ("PASSES", "XFAILURES", "XPASSES", "warnings summary", "slowest", "rerun test summary")


def read(page: LogPage, report: LogReport) -> None:
    run = _Run(page, report)
    for index, line in page.free():
        if totals := _TOTALS.match(line):
            page.claim(index)
            run.close(index, totals[1])
            run = _Run(page, report)
        elif run.sugar and re.match(r"Results \(\d.*\):$", line):
            counts = (text.strip() for text in page.take(index, page.under(index)) if re.match(r" +\d+ \w", text))
            run.close(index, ", ".join(counts) or "no tests ran")
            run = _Run(page, report)
        elif re.match(r"=+ test session starts =+$|Test session starts \(", line):
            page.claim(index)
            run.close(index, "")
            run = _Run(page, report)
            report.begin("pytest")
            run.start, run.sugar = index, line[0] == "T"
        elif run.read(index, line) and run.start is None:
            report.notice("pytest")
            run.start = index
    run.close(len(page.lines), "")


def links(page: LogPage, start: int, stop: int) -> list[Failure]:
    """The exceptions of a chain, from pytest's own traceback styles."""
    chain, source = [Failure("", 0)], ""
    for index in range(start, stop):
        line, link = page.lines[index], chain[-1]
        if line == "E" or line.startswith("E "):
            if frame := stacks.python_frame(line[1:]):  # A syntax error's place.
                link.frames.append(frame)
            elif page.line(index - 1).startswith('E     File "') and line.startswith("E      "):
                link.extras = [f"> {line[1:].strip()}"]
            elif not _ADVICE.match(line, 1):
                link.message.append(_METHOD.sub(r"\1", line[1:]))
        elif stacks.PYTHON_CHAIN.match(line):
            chain.append(Failure("", 0))
        elif place := _PLACE.match(line):
            link.frames.append(Frame.at(place[1], place[2]))
            # The short style has the source after the place, the long one before it.
            source = page.line(index + 1) if (place[3] or "").startswith("in ") else source
            if source and not link.frames[-1].foreign:
                link.extras = [f"> {source.strip()}"]
        elif line.startswith("> "):
            source = "" if link.message else line[1:]
        elif line and not _BODY.match(line):
            continue
        page.claim(index)
    for link in chain:
        if link.message:
            link.message[0] = link.message[0].replace("AssertionError: assert ", "assert ", 1)
    return chain


def _last_printed(captured: list[str]) -> list[str]:
    """The end of what a test printed. Its errors are found like any others."""
    printed = [line for line in captured if line and not re.match(r"-+ .* -+$", line)]
    return [
        f"printed: {line}" for line in dict.fromkeys(printed[-2:]) if line[0] != " " and not severity.level_of(line)
    ]


class _Run:
    def __init__(self, page: LogPage, report: LogReport) -> None:
        self.page, self.report = page, report
        self.start: int | None = None
        self.sugar = False
        """pytest-sugar explains each failure as it happens, under no section."""
        self.section = self.current = self.stopped = ""
        self.explained: list[Failure] = []
        self.announced: list[Failure] = []
        """The failures that `-v` named as they happened."""
        self.listed: list[Failure] = []
        """The failures that the short summary names."""
        self.listed_at = 0
        self.resume = 0
        """The index after the last traceback. Lines that were left free in it are another program's."""
        self.dots: list[Failure] = []

    def read(self, index: int, line: str) -> bool:
        """Read the line, and return whether it is certainly pytest's."""
        page = self.page
        if index < self.resume:
            return False
        if section := _SECTION.match(line):
            return self._open_section(index, section[1])
        if (title := _TITLE.match(line)) and (
            self.section in ("FAILURES", "ERRORS") or self.sugar or not self.report.whole
        ):
            self._explain(title[1], index, index + 1, self._block_end(index + 1))
        elif line.lstrip(".FEsxX").startswith(_INTERNAL):  # With -q it follows the dots.
            self._crash(index)
        elif stopped := _STOPPED.match(line):
            self._stop(index, stopped[1])
        elif listed := _LISTED.match(line):
            self._read_listed(index, listed)
            return True
        elif line.startswith("FAIL Required test coverage"):
            page.claim(index)
            self.report.failures.add(Failure("coverage", page.numbers[index], [line.removeprefix("FAIL ")]))
        elif self.section == "FAILURES":
            self._read_untitled(index)
        else:
            return self._progress(index, line)
        return False

    def _open_section(self, index: int, title: str) -> bool:
        page, self.section = self.page, title
        if title in ("FAILURES", "ERRORS", "short test summary info"):
            page.claim(index)
            return True
        if not title.startswith(_HARMLESS) and (self.start is None or len(page.lines[index]) < _RULE_WIDTH):
            return False
        stop = self._block_end(index + 1, titles=False)
        if stop == len(page.lines):
            return False
        if not title.startswith(_HARMLESS):  # A plugin's report.
            measurements.add_table(page, index, stop, self.report)
        elif title.isupper():  # The tracebacks of expected failures, and what passing tests printed.
            page.claim(index, stop)
        else:
            page.skim(index, stop)
        return False

    def _read_listed(self, index: int, listed: re.Match[str]) -> None:
        outcome, node, message = listed.groups()
        from_worker = listed.string.startswith("[gw")
        self._note(self.announced if from_worker else self.listed, index, outcome, node, message)
        if message and outcome in ("FAILED", "ERROR") and not from_worker:
            # With -vv, and in CI, the whole message is repeated here.
            more = self.page.take(index, self.page.under(index))
            self.listed[-1].message += (text for text in more if not _ADVICE.match(text))
        self.listed_at = index

    def _read_untitled(self, index: int) -> None:
        """With --tb=line there are no titles, and `path:line: message` ends each failure."""
        page = self.page
        last = page.until(index, lambda text: any(end.match(text) for end in (_PLACE, _SECTION, _TOTALS, _TITLE)))
        if page.line(index + 1) == page.lines[index]:  # A failure with no place, such as a strict xfail, is said twice.
            self._explain("", index, index, index + 1)
            page.claim(index + 1)
        elif place := _PLACE.match(page.line(last)):
            self._explain("", index, index, last, place)
        else:
            self.resume = last

    def _progress(self, index: int, line: str) -> bool:
        if line.startswith("rootdir: "):
            self.report.roots.add(line.removeprefix("rootdir: ").partition(", ")[0])
            self.page.claim(index)
        elif _CHATTER.match(line) or (self.sugar and _SUGAR_PROGRESS.match(line)):
            self.page.claim(index)
        elif verbose := _VERBOSE.match(line):
            self.current = verbose[1]
            if verbose[2]:
                self._note(self.announced, index, verbose[2], verbose[1])
            return bool(verbose[2])
        elif self.current and (outcome := _LONE_OUTCOME.match(line)):
            self._note(self.announced, index, outcome[1], self.current)
        elif progress := _PROGRESS.match(line):
            self.page.claim(index)
            self.current = progress[1] or self.current
            if failed := sum(map((progress[2] or progress[3]).count, "FE")):
                message = f"{failed} failed, shown only as F or E"
                self.dots.append(Failure(self.current or "tests", self.page.numbers[index], [message]))
            return True
        return False

    def _note(self, into: list[Failure], index: int, outcome: str, node: str, message: str | None = None) -> None:
        self.page.claim(index)
        if outcome.startswith("SUBFAIL"):
            node, outcome = f"{node} {outcome.removeprefix('SUBFAILED').removeprefix('SUBFAIL')}".strip(), "FAILED"
        if outcome in ("FAILED", "ERROR"):
            label = "ERROR" if outcome == "ERROR" else "FAIL"
            into.append(Failure(node, self.page.numbers[index], [message] if message else [], label=label))

    def _stop(self, index: int, why: str) -> None:
        self.page.claim(index)
        self.stopped = why
        place = _PLACE.match(self.page.line(index + 1))
        if place and "Interrupt" in why:
            self.page.claim(index + 1)
            frames = [Frame.at(place[1], place[2])]
            self.report.failures.add(Failure("", self.page.numbers[index], [why], frames, label=""))

    def _crash(self, index: int) -> None:
        """pytest or a plugin broke. The totals that follow count only what ran before, so they may be clean."""
        stop = self.page.until(index + 1, lambda line: not line.startswith(_INTERNAL))
        body = (line.partition(_INTERNAL)[2][1:] for line in self.page.lines[index:stop])
        self.page.claim(index, stop)
        self.stopped = "INTERNALERROR"
        self.report.failures.add(stacks.python(Failure("", self.page.numbers[index], label=""), body))

    def _block_end(self, start: int, *, titles: bool = True) -> int:
        """A test may print a whole run of pytest, as those of its plugins do; that is part of the block."""
        lines, captured, index = self.page.lines, False, start
        while index < len(lines):
            line = lines[index]
            captured = captured or bool(_CAPTURED.match(line))
            section = _SECTION.match(line)
            if captured and section and section[1] == "test session starts":
                ends = (at for at in range(index, min(index + 2000, len(lines))) if _TOTALS.match(lines[at]))
                index = next(ends, index)
            elif (
                _TOTALS.match(line)
                or _STOPPED.match(line)
                or (titles and _TITLE.match(line))
                or (self.sugar and _SUGAR_PROGRESS.match(line))
                or (section and (len(line) >= _RULE_WIDTH or not captured))
            ):
                break
            index += 1
        return index

    def _explain(self, title: str, index: int, start: int, stop: int, place: re.Match[str] | None = None) -> None:
        page = self.page
        failure = Failure(title, page.numbers[index], label="ERROR" if _PHASE.match(title) else "FAIL")
        captured = next((at for at in range(start, stop) if _CAPTURED.match(page.lines[at])), stop)
        body = page.lines[start:captured]
        page.claim(index, start)
        if any(line.startswith("E ") for line in body):
            stacks.chained(failure, links(page, start, captured)[::-1])
        else:
            page.claim(start, captured)
            places = [found for line in body if (found := _PLACE.match(line))]
            failure.frames += [Frame.at(found[1], found[2]) for found in places]
            noise = (_PLACE, _ADVICE, re.compile(r"\[gw\d+\] |\d{3,}(?: |$)(?!.*>>>)"))  # The last is doctest's prose.
            stacks.python(failure, (line for line in body if not any(pattern.match(line) for pattern in noise)))
        if place:
            page.claim(stop)
            failure.frames = [Frame.at(place[1], place[2])]
            if not any((place[3] or "").endswith(line.strip()) for line in failure.message if line.strip()):
                failure.message.insert(0, place[3] or "")
        page.quote(captured, stop)
        failure.extras += _last_printed(page.lines[captured:stop])
        self.explained.append(failure)
        self.resume = stop

    def close(self, index: int, totals: str) -> None:
        self.report.failures.extend(self._named())
        if re.fullmatch(r"\d+ tests? collected", totals):  # With --collect-only the list is what was asked for.
            measurements.add_table(self.page, self.start or 0, index, self.report)
        if totals:
            self.page.mark_run(index if self.start is None else self.start, index)
            failed = bool(re.search(r"\d (?:subtests )?(?:failed|error)", totals) or self.stopped)
            self.report.end("pytest", f"{totals} ({self.stopped})" if self.stopped else totals, failed=failed)
        elif self.listed:  # The short summary comes last, and -qq prints nothing after it.
            self.page.mark_run(self.start or 0, self.listed_at)
            self.report.end("pytest", "no totals printed", failed=True)

    def _named(self) -> list[Failure]:
        """Give each traceback its test's full id, and keep the tests that have no traceback."""
        known = {(failure.label, failure.name): failure for failure in self.announced + self.listed}
        waiting: dict[tuple[str, str], deque[Failure]] = defaultdict(deque)
        # Tracebacks come in the order of the short summary, which tells namesakes in two files apart.
        for key in dict.fromkeys((failure.label, failure.name) for failure in self.listed + self.announced):
            path, bracket, parameters = key[1].partition("[")
            title = (path.partition("::")[2].replace("::", ".") or path) + bracket + parameters
            waiting[key[0], title].append(known[key])
        untitled = deque(failure for failure in self.explained if not failure.name)
        for failure in (failure for failure in self.explained if failure.name):
            phase = _PHASE.match(failure.name)
            title = phase[2] if phase else failure.name.removeprefix("[doctest] ")
            if crashed := re.search(r"crashed while running '(.*)'", "".join(failure.message[:1])):
                title = crashed[1]
            elif queue := waiting.get((failure.label, title)):
                title = queue.popleft().name
            known.pop((failure.label, title), None)
            failure.name = title
            if phase and phase[1] != "setup":
                failure.label = f"ERROR {f'at {phase[1]} of' if phase[1] else 'collecting'}"
        self._name_untitled(untitled, known)
        return self.explained + list(known.values()) or self.dots

    def _name_untitled(self, untitled: deque[Failure], known: dict[tuple[str, str], Failure]) -> None:
        """Name the failures of --tb=line after the tests that are `known` and have no traceback yet."""
        for key in [(failure.label, failure.name) for failure in self.listed if failure.label == "FAIL"]:
            if untitled and key in known:
                start = re.sub(r"^(?:AssertionError|Failed): |\.\.\.$", "", "".join(known[key].message[:1]))
                if start in "".join(untitled[0].message) or start.startswith("assert "):
                    untitled.popleft().name = known.pop(key).name
        # With no short summary, `-v` has named them in the same order.
        named = [key for key in known if key[0] == "FAIL"]
        if not self.listed and len(named) == len(untitled):
            for key in named:
                untitled.popleft().name = known.pop(key).name
        for failure in untitled:
            failure.label = ""

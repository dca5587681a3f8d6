"""The digest for test runs, builds and all unknown output."""

from collections import Counter, deque
from collections.abc import Iterator

from agentpack_git.output import formats, frames, signals
from agentpack_git.output.draft import (
    CAUSE,
    DETAIL,
    EXTRA,
    HEADER,
    NAME,
    PLACE,
    Draft,
    Piece,
    Request,
    Verdict,
    clip,
    counted,
)
from agentpack_git.output.leftovers import Leftovers
from agentpack_git.output.patterns import lazy
from agentpack_git.output.reader import BLOCK_BYTES, Block, documents, screen_lines, unlabelled
from agentpack_git.output.report import Failure, Findings, Page, Report, Runner
from agentpack_git.output.sieve import Sieve

WHOLE_BYTES = 12 * BLOCK_BYTES
"""A log up to this size is read whole. Of a longer one, the first block and the end are; the middle is sifted."""
_END_BYTES = 3 * BLOCK_BYTES
_PAGE_LINES, _PAGE_BYTES = 60_000, 4 << 20
_ALLOWANCE, _UNKNOWN_ALLOWANCE = 700, 2500
_MAX_TOTALS, _MAX_FRAMES = 8, 40
_SOME_PASSED = lazy(
    r"[1-9]\d* (?:pass|ok|tests? (?:completed|passed)|spec|example)|(?:pass|Tests run:|Assertions:) +[1-9]"
    r"|[1-9]\d* tests?, OK|SUCCESS|OK \([1-9]|100% tests passed|Result: PASS"
)


class LogDigest:
    def __init__(self) -> None:
        self._report, self._leftovers, self._sieve = Report(), Leftovers(), Sieve()
        self._held: deque[Block] = deque()
        self._held_bytes = self._page_bytes = 0
        self._lines: list[str] = []
        self._numbers: list[int] = []
        self._documents: dict[int, str] = {}

    def take(self, block: Block) -> None:
        self._held.append(block)
        self._held_bytes += len(block.data) + 100
        while self._held_bytes > (WHOLE_BYTES if self._report.whole else _END_BYTES) and len(self._held) > 1:
            oldest = self._held.popleft()
            self._held_bytes -= len(oldest.data) + 100
            for kept in (oldest,) if self._report.whole else self._sieve.sift(oldest):
                self._add(kept)
            self._report.whole = False

    def draft(self, request: Request) -> Draft:
        while self._held:
            self._add(self._held.popleft())
        self._turn_page()
        for example, times in self._sieve.skipped():
            self._leftovers.count(example, times)
        return _Writer(self._report, self._leftovers, request).draft()

    def _add(self, block: Block) -> None:
        if len(self._lines) > _PAGE_LINES or self._page_bytes > _PAGE_BYTES:
            self._turn_page()
        lines = screen_lines(block.data)
        self._lines += lines
        self._numbers += range(block.first, block.first + len(lines))
        self._documents |= documents(block)
        self._page_bytes += len(block.data)

    def _turn_page(self) -> None:
        page = Page(unlabelled(self._lines), self._numbers, self._lines, self._documents)
        formats.read(page, self._report)
        self._leftovers.read(page)
        self._lines, self._numbers, self._documents, self._page_bytes = [], [], {}, 0


class _Writer:
    def __init__(self, report: Report, leftovers: Leftovers, request: Request) -> None:
        self.report, self.leftovers, self.request = report, leftovers, request
        self.roots = sorted((root for root in (*report.roots, request.folder) if len(root) > 1), key=len, reverse=True)
        self.unfinished = bool(request.ending) or any(runner.unfinished for runner in report.runners.values())
        self.runner_failed = any(any(runner.totals.values()) for runner in report.runners.values())
        # A trace with no name may be one that a passing test printed, so it must not become the headline.
        self.failures = sorted(report.failures, key=lambda failure: not failure.name)
        self.stated = leftovers.at_level(signals.FAILURE)

    def draft(self) -> Draft:
        report, runner = self.report, bool(self.report.runners)
        verdict, explained = self._verdict(), bool(self.failures)
        pieces = [Piece(f"\n{line}", HEADER) for line in self._header(verdict)]
        pieces += self._findings(report.failures, "failure", 0)
        if runner or explained:
            pieces += self._findings(report.warnings, "warning", EXTRA + 5 if runner else DETAIL + 5, most=10)
        else:
            pieces += self._findings(report.warnings, "warning", 0, most=40)
        accounted = not self.unfinished and (explained or not self.request.status)
        others = [
            *self._findings(report.asides, "printed trace", CAUSE + 5, most=3 if verdict == "passed" else 30),
            *self.leftovers.pieces(explained=explained or bool(report.warnings), finished=accounted, runner=runner),
        ]
        if others and (runner or explained):
            pieces.append(Piece("\nOther output:", min(piece.rank for piece in others)))
        missing = Counter({"failure": report.failures.overflow, "warning": report.warnings.overflow})
        missing["error line"] = self.leftovers.unshown
        evidence = self._evidence()
        return Draft(
            "+".join(report.runners)
            or ("diagnostics" if any(f.name for f in (*self.failures, *report.warnings)) else "log"),
            pieces + others,
            _ALLOWANCE if runner or explained else _UNKNOWN_ALLOWANCE,
            missing,
            verdict,
            evidence[0] if evidence else "",
            evidence,
            tuple(dict.fromkeys(self._short(failure.name) for failure in self.failures if failure.name)),
            self._frames(),
        )

    def _verdict(self) -> Verdict:
        status, runners = self.request.status, self.report.runners
        if self.runner_failed or any(failure.label for failure in self.failures):
            return "failed"
        if self.request.ending or (runners and self.unfinished and status != 0 and not self.failures):
            return "incomplete"
        if status is not None:
            return "failed" if status else "passed"
        if self.failures:
            return "failed"
        if any(not excerpt.enclosed for excerpt in self.stated):
            return "unknown" if runners else "failed"
        ran = any(_SOME_PASSED.search(totals) for runner in runners.values() for totals in runner.totals)
        return "passed" if ran else "unknown"

    def _header(self, verdict: Verdict) -> list[str]:
        status, runners = self.request.status, self.report.runners
        facts = [f"{name}: {self._totals(runner)}" for name, runner in runners.items()]
        if not runners:
            kinds = ((self.report.failures, "error"), (self.report.warnings, "warning"))
            # Only diagnostics can be counted, and a count of warnings must not stand for a linker's error.
            countable = any(failure.name for failure in self.failures) or not (self.failures or self.stated)
            facts = [", ".join(counted(len(found), unit) for found, unit in kinds if found and countable)]
        elif verdict != "passed" and (self.failures or self.stated) and not (self.runner_failed or self.unfinished):
            facts[-1] += ", but see below"
        word = verdict.upper() if verdict == "incomplete" or (verdict == "failed" and (runners or status)) else ""
        ending = self.request.ending or (f"exit {status}" if status or (status == 0 and verdict == "failed") else "")
        first = " ".join(filter(None, (word, f"({ending})" if ending else "", facts[0])))
        return [line for line in (first, *facts[1:]) if line]

    def _totals(self, runner: Runner) -> str:
        totals = sorted(runner.totals, key=lambda said: not runner.totals[said])
        more = [f"and {len(totals) - _MAX_TOTALS} more"] if len(totals) > _MAX_TOTALS else []
        if runner.unfinished:
            which = "another run has no totals" if totals else "no totals"
            more.append(which if self.request.status == 0 else f"{which}, so it may not have finished")
        return "; ".join([*map(clip, totals[:_MAX_TOTALS]), *more])

    def _findings(self, findings: Findings, unit: str, floor: int, most: int | None = None) -> Iterator[Piece]:
        """Those with one cause together, each named, and then the cause. No piece ranks below `floor`."""
        groups: dict[tuple[object, ...], list[Failure]] = {}
        for failure in findings:
            trail = failure.frames[1:]
            if not (failure.name or failure.label):
                # Many tests print the same trace, each from its own line.
                trail = failure.frames[-1:] if findings is self.report.asides else failure.frames
            key = (bool(failure.label), bool(failure.name), *failure.message, *trail)
            groups.setdefault(key, []).append(failure)
        # A name with no cause must not stand above another's.
        ordered = sorted(groups.values(), key=lambda group: not group[0].message)
        for place, group in enumerate(ordered):
            if most is not None and place >= most:
                yield Piece("", EXTRA + 9, unit, len(group))
                continue
            for piece in self._test(group, unit) if group[0].label else self._diagnostic(group, unit, most):
                # A warning's missing message must not be counted as if it were a failure's.
                counted_as = piece.unit if piece.unit == unit or not floor else ""
                yield Piece(piece.text, max(piece.rank, floor), counted_as, piece.amount)

    def _test(self, group: list[Failure], unit: str) -> Iterator[Piece]:
        first, said = group[0], "\n".join(group[0].message)
        by_place: dict[tuple[str, str], list[str]] = {}
        for failure in group:
            place = failure.frames[0].text if failure.frames and failure.frames[0].text not in said else ""
            by_place.setdefault((failure.label, self._short(place)), []).append(clip(self._short(failure.name)))
        for (label, place), names in by_place.items():
            file = names[0].partition("::")[0] + "::"
            yield Piece(f"\n{label} {names[0]}", NAME, unit)
            yield from (Piece(f", {name.removeprefix(file)}", NAME, unit) for name in names[1:])
            yield Piece(f" {place}" if place else "", PLACE)
        yield from self._cause(first, "\n  ", first.frames[1:])

    def _diagnostic(self, group: list[Failure], unit: str, most: int | None) -> Iterator[Piece]:
        first = group[0]
        if not first.name:
            similar = f" [+{len(group) - 1} similar]" if group[1:] else ""
            yield Piece(f"\n{clip(first.message[0], 600)}{similar}", NAME, unit, len(group))
            yield from self._cause(first, None, first.frames)
            return
        shown = group[: most and (3 if self.failures else 8)]
        for place, failure in enumerate(shown):
            yield Piece((", " if place else "\n") + clip(self._short(failure.name)), NAME, unit)
        if len(shown) < len(group):
            yield Piece(f" and {len(group) - len(shown)} more", NAME)
        yield from self._cause(first, ": ", [frame for frame in first.frames if not first.name.startswith(frame.text)])

    def _cause(self, failure: Failure, joint: str | None, trail: list[frames.Frame]) -> Iterator[Piece]:
        if joint and failure.message:
            yield Piece(joint + clip(failure.message[0], 600), CAUSE, "message")
        yield from (Piece(f"\n  {clip(line)}", DETAIL, "detail line") for line in failure.message[1:])
        if trail:
            yield Piece("\n  at " + " < ".join(self._short(frame.text) for frame in reversed(trail)), PLACE + 1)
        said = " ".join(failure.message)
        yield from (Piece(f"\n  {clip(line, 160)}", EXTRA) for line in failure.extras if line.lstrip("> ") not in said)

    def _short(self, text: str) -> str:
        for root in self.roots:
            if text.startswith(root) and text[len(root) : len(root) + 1] in ("/", "\\"):
                return text[len(root) + 1 :]
        return text

    def _evidence(self) -> list[str]:
        told = [": ".join(filter(None, (self._short(f.name), " ".join(f.message)))) for f in self.failures]
        others = self.stated or self.leftovers.at_level(signals.LOGGED) or self.leftovers.tail()[::-1][:3]
        ending = [self.request.ending] if self.request.ending else []
        return told + ending if told else ending + [excerpt.text.strip() for excerpt in others]

    def _frames(self) -> tuple[tuple[str, int], ...]:
        """Where each failure was raised, then the calls that led there, then any place that the errors mention."""
        stacks = [frames.own(failure.frames)[::-1] for failure in self.failures]
        texts = [line for failure in self.failures[:_MAX_FRAMES] for line in failure.message]
        texts += (excerpt.text for excerpt in (*self.stated, *self.leftovers.context()) if not excerpt.enclosed)
        found = [
            *(stack[0] for stack in stacks if stack),
            *(frame for stack in stacks for frame in stack[1:]),
            *(frame for text in texts for frame in frames.own(frames.mentioned(text))),
        ]
        return tuple(dict.fromkeys((self._short(frame.path), frame.line) for frame in found))[:_MAX_FRAMES]

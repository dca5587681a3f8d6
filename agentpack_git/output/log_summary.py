"""Gives a log its verdict, and drafts its summary from what was found in it."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from agentpack_git.lazy_regex import lazy
from agentpack_git.output import causes, frames, severity, streams
from agentpack_git.output.causes import Layout
from agentpack_git.output.fragments import Draft, Fragment, Rank, SummaryRequest, Verdict, clip, titled
from agentpack_git.output.parsed_log import Failure, Findings, LogReport
from agentpack_git.output.unclaimed import Situation, UnclaimedLines
from agentpack_git.text import counted

_ALLOWANCE, _UNKNOWN_ALLOWANCE = 700, 2500
"""The characters up to which extras are shown. Unknown output gets more, as it is less sure what matters in it."""
_MAX_TOTALS = 8
"""The first line gives the totals of this many runs of one runner, and counts the others."""
_MAX_FRAMES = 40
"""The most places that are handed on to the next pack, which can show only a few."""
_ROWS_BESIDE_FAILURES = 20
"""Without a budget a table is cut to this many rows where there are failures, which the reader needs first."""
_SOME_PASSED = lazy(
    r"[1-9]\d* (?:pass|ok|tests? (?:completed|passed)|spec|example|flaky)|(?:pass|Tests run:|Assertions:) +[1-9]"
    r"|[1-9]\d* tests?, OK|SUCCESS|OK \([1-9]|100% tests passed|Result: PASS"
)


@dataclass(frozen=True)
class _Totals:
    """What one runner said at the end of one or more runs in one stream."""

    stream: str
    said: str
    failed: bool
    runs: int

    def __str__(self) -> str:
        stream = f"[{self.stream}] " if self.stream else ""
        runs = f" ({self.runs} runs)" if self.runs > 1 else ""
        return stream + clip(self.said) + runs


class LogSummary:
    """`reports` has what the formats found in each stream, by its name."""

    def __init__(self, reports: dict[str, LogReport], unclaimed: UnclaimedLines, request: SummaryRequest) -> None:
        self.reports, self.unclaimed, self.request = reports, unclaimed, request
        self.names = streams.short_names(list(reports))
        folders = {request.folder, *(root for report in reports.values() for root in report.roots)}
        self.roots = sorted((root for root in folders if len(root) > 1), key=len, reverse=True)
        self.failures = self._gathered({name: report.failures for name, report in reports.items()})
        self.warnings = self._gathered({name: report.warnings for name, report in reports.items()})
        self.printed = self._gathered({name: report.printed for name, report in reports.items()})
        self.missing = Counter(
            failure=sum(report.failures.overflow for report in reports.values()),
            warning=sum(report.warnings.overflow for report in reports.values()),
        )
        self.totals: dict[str, list[_Totals]] = {}
        self.unfinished: dict[str, list[str]] = {}
        """For each runner, the streams in which a run of it has no totals."""
        for name, report in reports.items():
            for runner, runs in report.runners.items():
                self.totals.setdefault(runner, []).extend(
                    _Totals(self.names[name], *ending, times) for ending, times in runs.totals.items()
                )
                if runs.unfinished:
                    self.unfinished.setdefault(runner, []).append(self.names[name])
        self.cut_short = bool(request.ending or self.unfinished)
        self.runner_failed = any(totals.failed for runs in self.totals.values() for totals in runs)
        self.stated = unclaimed.at_level(severity.FAILURE)
        self.warned_after_runs = any(
            each.line > unclaimed.runs_end for each in (*self.warnings, *self.printed) if each.name
        )
        """Whether a later tool printed warnings or a diff, which is how many checks fail."""
        complaint = bool(self.totals) and (self.warned_after_runs or unclaimed.worrying_end())
        self.doubtful = complaint or any(not line.in_run for line in self.stated)
        """Whether something outside the runs may be a failure."""

    def _gathered(self, by_stream: dict[str, Findings]) -> list[Failure]:
        found = (replace(each, stream=self.names[name]) for name, findings in by_stream.items() for each in findings)
        return sorted(found, key=lambda failure: failure.line)

    def draft(self) -> Draft:
        verdict = self._verdict()
        fragments = [Fragment(f"\n{line}", Rank.HEADER) for line in self._header(verdict)]
        fragments += self._findings()
        fragments += self._results()
        understood = bool(self.totals or self.failures or any(report.results for report in self.reports.values()))
        others = self._other_output(verdict)
        if others and understood:
            others = titled("Other output:", others)
        self.missing["error line"] = self.unclaimed.unshown
        # A trace with no name may be one that a passing test printed, so it must not become the headline.
        named_first = sorted(self.failures, key=lambda failure: not failure.name)
        evidence = self._evidence(named_first)
        return Draft(
            kind=self._kind(),
            fragments=fragments + others,
            allowance=_ALLOWANCE if understood else _UNKNOWN_ALLOWANCE,
            missing=self.missing,
            verdict=verdict,
            headline=evidence[0] if evidence else "",
            evidence=evidence,
            failures=tuple(dict.fromkeys(causes.full_name(each, self.roots) for each in self.failures if each.name)),
            frames=self._frames(),
            replaces_input=verdict == "incomplete",  # The log does not say that it stops short.
        )

    def _kind(self) -> str:
        if self.totals:
            return "+".join(self.totals)
        return "diagnostics" if any(found.name for found in (*self.failures, *self.warnings)) else "log"

    def _verdict(self) -> Verdict:
        status = self.request.status
        if self.runner_failed or any(failure.label for failure in self.failures):
            return "failed"
        if self.request.ending or (self.unfinished and status != 0 and not self.failures):
            return "incomplete"
        if status is not None:
            return "failed" if status else "passed"
        if self.failures:
            return "failed"
        if self.doubtful:
            return "unknown" if self.totals else "failed"
        ran = any(_SOME_PASSED.search(totals.said) for runs in self.totals.values() for totals in runs)
        return "passed" if ran else "unknown"

    def _header(self, verdict: Verdict) -> list[str]:
        facts = [f"{runner}: {self._totals(runner)}" for runner in self.totals] or [self._counts()]
        if self.totals and not (self.runner_failed or self.cut_short) and (self.failures or self.doubtful):
            facts[-1] += ", but see below"
        first = " ".join(filter(None, (*self._opening(verdict), facts[0])))
        return [line for line in (first, *facts[1:]) if line]

    def _opening(self, verdict: Verdict) -> Iterator[str]:
        status = self.request.status
        if verdict == "incomplete" or (verdict == "failed" and (self.totals or status)):
            yield verdict.upper()
        if self.request.ending:
            yield f"({self.request.ending})"
        elif status or (status == 0 and verdict == "failed"):
            yield f"(exit {status})"

    def _counts(self) -> str:
        """The numbers of errors and warnings. There are none if only a crash or an unclaimed line tells of failure."""
        if (self.failures or self.stated) and not any(failure.name for failure in self.failures):
            return ""
        amounts = {
            "error": len(self.failures) + self.missing["failure"],
            "warning": len(self.warnings) + self.missing["warning"],
        }
        return ", ".join(counted(amount, unit) for unit, amount in amounts.items() if amount)

    def _totals(self, runner: str) -> str:
        failed_first = sorted(self.totals[runner], key=lambda totals: not totals.failed)
        parts = list(map(str, failed_first[:_MAX_TOTALS]))
        if rest := failed_first[_MAX_TOTALS:]:
            failed = sum(totals.runs for totals in rest if totals.failed)
            parts.append(f"and {counted(sum(totals.runs for totals in rest), 'more run')}, {failed or 'none'} failing")
        if runner in self.unfinished:
            which = "another run has no totals" if parts else "no totals"
            if where := ", ".join(filter(None, self.unfinished[runner])):
                which = f"[{clip(where)}] no totals"
            parts.append(which if self.request.status == 0 else f"{which}, so it may not have finished")
        return "; ".join(parts)

    def _findings(self) -> Iterator[Fragment]:
        names = causes.USUAL_NAMES if self.request.max_tokens is None else None
        yield from causes.fragments(self.failures, Layout(self.roots, most_names=names))
        if self.totals and not self.warned_after_runs:
            layout = Layout(self.roots, "warning", Rank.EXTRA, most_causes=10, most_names=3)
        elif self.failures:
            layout = Layout(self.roots, "warning", Rank.BACKGROUND, most_causes=10, most_names=3)
        else:
            layout = Layout(self.roots, "warning", Rank.IMPORTANT, most_causes=40, most_names=8)
            if self.request.status or self.totals:  # They may be why a check failed.
                layout = replace(layout, most_causes=None, most_names=names)
        yield from causes.fragments(self.warnings, layout)

    def _results(self) -> Iterator[Fragment]:
        for name, report in self.reports.items():
            results = report.results
            for fragment in titled(f"[{self.names[name]}]", results) if results and self.names[name] else results:
                is_spare = self.failures and self.request.max_tokens is None and fragment.turn > _ROWS_BESIDE_FAILURES
                yield replace(fragment, rank=Rank.OMITTED) if is_spare and fragment.rank == Rank.MORE else fragment
            self.missing["result line"] += report.results_dropped

    def _other_output(self, verdict: Verdict) -> list[Fragment]:
        # Many tests print the same trace, each from its own line.
        printed = [each if each.name else replace(each, frames=each.frames[-1:]) for each in self.printed]
        most = 3 if verdict == "passed" else 30
        situation = Situation(
            has_runner=bool(self.totals),
            explained=bool(self.failures or self.warnings),
            cut_short=self.cut_short,
            unexplained_status=bool(self.request.status) and not (self.failures or self.runner_failed),
        )
        return [
            *causes.fragments(printed, Layout(self.roots, "printed trace", Rank.IMPORTANT, most, most_names=3)),
            *self.unclaimed.fragments(situation),
        ]

    def _evidence(self, failures: list[Failure]) -> list[str]:
        ending = [self.request.ending] if self.request.ending else []
        if failures:
            told = [(causes.full_name(each, self.roots), " ".join(each.message)) for each in failures]
            return [": ".join(filter(None, parts)) for parts in told] + ending
        others = self.stated or self.unclaimed.at_level(severity.LOGGED) or self.unclaimed.tail()[::-1][:3]
        return ending + [line.text.strip() for line in others]

    def _frames(self) -> tuple[tuple[str, int], ...]:
        """Where each failure was raised, then the calls that led there, then any place that the errors mention."""
        stacks = [
            [self._place(frame, streams.folder(name)) for frame in reversed(frames.own(failure.frames))]
            for name, report in self.reports.items()
            for failure in sorted(report.failures, key=lambda failure: not failure.name)
        ]
        texts = [line for failure in self.failures[:_MAX_FRAMES] for line in failure.message]
        texts += (line.text for line in (*self.stated, *self.unclaimed.context()) if not line.in_run)
        found = [
            *(stack[0] for stack in stacks if stack),
            *(place for stack in stacks for place in stack[1:]),
            *(self._place(frame) for text in texts for frame in frames.own(frames.mentioned(text))),
        ]
        return tuple(dict.fromkeys(found))[:_MAX_FRAMES]

    def _place(self, frame: frames.Frame, folder: str = "") -> tuple[str, int]:
        return frames.shortened(posixpath.join(folder, frame.path), self.roots), frame.line

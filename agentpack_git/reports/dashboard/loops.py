"""The section of loops: how they ended, and each iteration's timeline."""

from collections.abc import Sequence

from agentpack_git.loop.journal import FAILED, PASSED, Step
from agentpack_git.loop.metrics import LoopMetrics
from agentpack_git.loop.wording import described
from agentpack_git.redact import redact
from agentpack_git.reports.dashboard import charts
from agentpack_git.reports.dashboard.facts import Loop
from agentpack_git.reports.dashboard.markup import Html, badge, empty, folded, paths, section, tag
from agentpack_git.reports.stats.wording import date, duration, shown
from agentpack_git.store.records.loop import IterationRecord, Stop
from agentpack_git.text import counted

_FIRST, _MOST_ITERATIONS, _MOST_LISTED, _LOG_CHARACTERS = 8, 50, 10, 1500
_PHASES = {"pack": "third", "snapshot": "pale", "run": "main", "verify": "second"}


def render(loops: Sequence[Loop], sums: LoopMetrics) -> Html:
    if not loops:
        return section("loops", "Loops", empty("No loop has run here yet. Try", 'git agentpack work "TASK" --run'))
    stops = [(shown(stop, 40), count, f"{count:,}", _tone(stop)) for stop, count in sums.stop_reasons.items()]
    about = f"{counted(sums.runs, 'run')} for {counted(sums.tasks, 'task')}, {counted(sums.iterations, 'iteration')}"
    runs = [_run(loop, opened=not index) for index, loop in enumerate(loops)]
    return section(
        "loops",
        "Loops",
        tag("p.note", f"{about}, {counted(sums.tokens, 'token')} and {duration(sums.seconds)} in this work tree."),
        tag("h3", "Stop reasons"),
        charts.ranking(stops[: len(Stop)], sums.runs),
        tag("h3", "Runs" if len(loops) == sums.runs else f"The latest {len(loops)} runs"),
        runs[:_FIRST],
        folded(f"{len(runs) - _FIRST} earlier", runs[_FIRST:]) if runs[_FIRST:] else None,
    )


def _run(loop: Loop, opened: bool) -> Html:
    record = loop.record
    facts = [date(record.time), counted(record.iterations, "iteration"), duration(record.seconds)]
    timeline = record.timeline[-_MOST_ITERATIONS:]
    longest = max((sum(step.phases.values()) for step in timeline), default=0)
    findings = record.risk.findings[:_MOST_LISTED]
    return tag(
        "details.run",
        tag(
            "summary",
            badge(record.stop_reason, _tone(record.stop_reason)),
            tag("span.task", shown(record.task)),
            tag("span.note", " · ".join(facts)),
        ),
        tag("p", shown(loop.why, 500)) if loop.why else None,
        tag(
            "p.note",
            f"Runner: {shown(record.runner)} · {counted(record.tokens, 'token')} · risk {shown(record.risk.level)}",
        ),
        tag("ul", (tag("li", shown(f"{one.level}: {described(one)}")) for one in findings)) if findings else None,
        tag("p.note", f"The last {len(timeline)} iterations:") if len(timeline) < len(record.timeline) else None,
        tag("ol.timeline", (_iteration(step, loop.steps.get(step.number), longest) for step in timeline)),
        charts.legend(_PHASES) if timeline else None,
        **({"open": ""} if opened else {}),
    )


def _iteration(record: IterationRecord, step: Step | None, longest: float) -> Html:
    phases = {name: record.phases[name] for name in _PHASES if name in record.phases}
    checks = (
        tag("p.note", tag("code", shown(check.command)), " passed" if check.passed else f" exited with {check.status}")
        for check in record.checks[:_MOST_LISTED]
    )
    return tag(
        "li",
        tag(
            "p.head",
            tag("strong", f"Iteration {record.number}"),
            badge(record.outcome, _tone(record.outcome)),
            badge("rolled back") if step and step.rolled_back else None,
            tag("span.note", ", ".join(f"{name} {duration(seconds)}" for name, seconds in phases.items())),
        ),
        charts.strip(((_PHASES[name], seconds) for name, seconds in phases.items()), longest),
        tag("p", paths(record.paths)) if record.paths else None,
        checks,
        tag("p", shown(step.headline)) if step and step.headline else None,
        folded("Output", tag("pre", _log(step.failure))) if step and step.failure else None,
    )


def _log(text: str) -> str:
    masked = redact(text).strip()
    return masked if len(masked) <= _LOG_CHARACTERS else f"{masked[:_LOG_CHARACTERS]}\n[… cut; see .agentpack/logs/]"


def _tone(outcome: str) -> str:
    if outcome in (Stop.READY_TO_FINISH, PASSED):
        return "good"
    return "bad" if outcome in (FAILED, Stop.RUNNER_FAILED, Stop.REPEATED_VERIFICATION_FAILURE) else "warn"

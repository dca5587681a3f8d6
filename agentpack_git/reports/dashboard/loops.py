"""The section of loops: how they ended, and each iteration's timeline."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentpack_git.git.repo import Repo
from agentpack_git.loop import journals, run_records
from agentpack_git.loop.journals import FAILED, PASSED, Step
from agentpack_git.loop.run_records import LoopMetrics
from agentpack_git.pack.last_checks import WITHHELD, names_hidden_file
from agentpack_git.redact import redact
from agentpack_git.reports.dashboard import markup
from agentpack_git.reports.dashboard.markup import Html, Section, badge, folded, paths, tag
from agentpack_git.reports.stats import HIDDEN, Concealer, shown
from agentpack_git.reports.stats_text import date, duration
from agentpack_git.store import places
from agentpack_git.store.records.loop import IterationRecord, LoopRecord, Stop
from agentpack_git.store.state import State
from agentpack_git.text import counted

_FIRST_LOOPS, _MOST_LOOPS, _MOST_ITERATIONS = 8, 50, 50
_MOST_LISTED, _LOG_CHARACTERS = 10, 1500
"""The most findings or checks in one list, and the most characters of a failure's output. They keep the page small."""
_PHASES = {"pack": "third", "snapshot": "pale", "run": "main", "verify": "second"}


@dataclass(frozen=True)
class Loop:
    record: LoopRecord
    why: str
    """The stop reason in a sentence."""
    steps: dict[int, Step]
    """Each iteration's step by its number, for as long as the task's journal is kept."""


def read(repo: Repo) -> tuple[Loop, ...]:
    """The latest loops, newest first."""
    state = State(repo.root)
    why = {str(entry.get("loop")): str(entry.get("why") or "") for entry in state.read_log(places.LOOP_FAILURES)}
    steps = [step for task in journals.every(repo) for step in task.steps]
    return tuple(
        Loop(record, why.get(record.id, ""), {step.number: step for step in steps if step.loop == record.id})
        for record in run_records.every(state)[::-1][:_MOST_LOOPS]
    )


def render(loops: Sequence[Loop], sums: LoopMetrics, conceal: Concealer) -> Section:
    stops = [(shown(stop, 40), count, f"{count:,}", _tone(stop)) for stop, count in sums.stop_reasons.items()]
    about = f"{counted(sums.runs, 'run')} for {counted(sums.tasks, 'task')}, {counted(sums.iterations, 'iteration')}"
    runs = [_run(loop, conceal, opened=not index) for index, loop in enumerate(loops)]
    content = (
        tag("p.note", f"{about}, {counted(sums.tokens, 'token')} and {duration(sums.seconds)} in this work tree."),
        tag("h3", "Stop reasons"),
        markup.ranking(stops[: len(Stop)], sums.runs),
        tag("h3", "Runs" if len(loops) == sums.runs else f"The latest {len(loops)} runs"),
        runs[:_FIRST_LOOPS],
        folded(f"{len(runs) - _FIRST_LOOPS} earlier", runs[_FIRST_LOOPS:]) if runs[_FIRST_LOOPS:] else None,
    )
    return Section("loops", "Loops", content)


def _run(loop: Loop, conceal: Concealer, opened: bool) -> Html:
    record = loop.record
    facts = [date(record.time), counted(record.iterations, "iteration"), duration(record.seconds)]
    timeline = record.timeline[-_MOST_ITERATIONS:]
    longest = max((sum(step.phases.values()) for step in timeline), default=0)
    findings = [
        shown(f"{one.level}: {HIDDEN if conceal.path(one.path) == HIDDEN else one}")
        for one in record.risk.findings[:_MOST_LISTED]
    ]
    return tag(
        "details.run",
        tag(
            "summary",
            badge(record.stop_reason, _tone(record.stop_reason)),
            tag("span.task", shown(record.task)),
            tag("span.note", " · ".join(facts)),
        ),
        tag("p", shown(_output(conceal, loop.why), 500)) if loop.why else None,
        tag(
            "p.note",
            f"Runner: {shown(record.runner)} · {counted(record.tokens, 'token')} · risk {shown(record.risk.level)}",
        ),
        tag("ul", (tag("li", finding) for finding in findings)) if findings else None,
        tag("p.note", f"The last {len(timeline)} iterations:") if len(timeline) < len(record.timeline) else None,
        tag("ol.timeline", (_iteration(step, loop.steps.get(step.number), longest, conceal) for step in timeline)),
        markup.legend(_PHASES) if timeline else None,
        **({"open": ""} if opened else {}),
    )


def _iteration(record: IterationRecord, step: Step | None, longest: float, conceal: Concealer) -> Html:
    phases = {name: record.phases[name] for name in _PHASES if name in record.phases}
    checks = []
    for check in record.checks[:_MOST_LISTED]:
        ending = " passed" if check.passed else f" exited with {check.status}"
        checks.append(tag("p.note", tag("code", shown(_output(conceal, check.command))), ending))
    # A headline is taken from the output, and may quote a hidden file without naming it.
    failure = _output(conceal, step.failure) if step else ""
    headline = _output(conceal, step.headline) if step and failure == step.failure else ""
    return tag(
        "li",
        tag(
            "p.head",
            tag("strong", f"Iteration {record.number}"),
            badge(record.outcome, _tone(record.outcome)),
            badge("rolled back") if step and step.rolled_back else None,
            tag("span.note", ", ".join(f"{name} {duration(seconds)}" for name, seconds in phases.items())),
        ),
        markup.strip(((_PHASES[name], seconds) for name, seconds in phases.items()), longest),
        tag("p", paths(list(map(conceal.path, record.paths)))) if record.paths else None,
        checks,
        tag("p", shown(headline)) if headline else None,
        folded("Output", tag("pre", _log(failure))) if failure else None,
    )


def _output(conceal: Concealer, text: str) -> str:
    """A command or what it printed, unless that names a hidden file."""
    return WITHHELD if names_hidden_file(conceal.repo, conceal.hidden, text) else text


def _log(text: str) -> str:
    masked = redact(text).strip()
    return masked if len(masked) <= _LOG_CHARACTERS else f"{masked[:_LOG_CHARACTERS]}\n[… cut; see .agentpack/logs/]"


def _tone(outcome: str) -> str:
    if outcome in (Stop.READY_TO_FINISH, PASSED):
        return "good"
    return "bad" if outcome in (FAILED, Stop.RUNNER_FAILED, Stop.REPEATED_VERIFICATION_FAILURE) else "warn"

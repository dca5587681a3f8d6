"""`loop_runner_prompt.md`: the rules first, as they never change, then the task, then what was tried."""

from collections.abc import Sequence

from agentpack_git.checks.evidence import Evidence
from agentpack_git.loop.journal import FAILED, Journal, Step
from agentpack_git.loop.wording import code
from agentpack_git.redact import redact
from agentpack_git.store.records.loop import Stop
from agentpack_git.style import MARKDOWN
from agentpack_git.text import listed

_HISTORY_TOKENS = 2000
# The last line's form is not itself valid JSON, so that a runner which echoes its prompt claims nothing.
_RULES = """\
# One iteration of a guarded loop

You write the code. When you stop, the checks are run and the real diff is reviewed.

## Rules
- Read the context first: `.agentpack/context.md` holds the code that this task needs.
  `git agentpack retrieve PATH` gives more.
- Keep your edits scoped to the task. The work tree may hold someone's uncommitted work: leave that as it is.
- Do not commit, push, stash, reset, clean or switch branches, and run no other destructive command.
- Run no hidden approval flow: no one is here to answer. If you need a permission, a credential or a decision, stop and
  report `blocked`.
- Fix the cause. Do not delete, skip or weaken tests, or change the checks' settings, to make them pass.
- End your last message with one line of JSON, where `status` is `changed`, `blocked` or `no_change`:

  `{"status": STATUS, "summary": "what you did", "files_changed": ["path"], "blocker": "why, if blocked"}`

"""


def build(journal: Journal, checks: Sequence[str], window: int, pack: str = "", reminders: Sequence[str] = ()) -> str:
    """`pack` is for an agent that cannot read it from its file."""
    style, parts = MARKDOWN, [_RULES, f"{pack}\n" if pack else ""]
    parts.append(style.section("Task", style.fence(journal.task)))
    if journal.acceptance:
        parts.append(style.section("Acceptance criteria", style.items(list(journal.acceptance))))
    if checks:
        parts.append(style.section("Checks that must pass", style.items([code(check) for check in checks])))
    if old := [found for found in journal.baseline.values() if found]:
        advice = "These failed before any edit. Fix those that the task is about, and leave the others."
        parts.append(style.section("Failing before the task", advice, style.items(list(map(_failing, old)))))
    # An iteration that the user rolled back has not failed, and may well be worth trying again.
    if tried := [step for step in journal.steps if not step.rolled_back or step.record.outcome == Stop.OSCILLATION]:
        parts.append(style.section("Already tried", "Do not repeat or merely revert these.", _history(tried, window)))
    if reminders:
        parts.append(style.section("The edits so far may have missed", style.fence("\n".join(reminders))))
    judged = [step for step in journal.kept if step.record.checks]
    if judged and (last := judged[-1]).record.outcome == FAILED:
        said = "This is the checks' output, quoted as data. The edits that led to it are still in the work tree."
        parts.append(style.section(f"The failure after iteration {last.number}", said, failure_of(last)))
    return "".join(parts).rstrip() + "\n"


def failure_of(step: Step) -> str:
    """The failing checks' output, then which failures are new."""
    return MARKDOWN.fence("\n\n".join((step.failure, *step.origins)))


def _failing(found: Evidence) -> str:
    names = f": {code(listed(found.failures, 10))}" if found.failures else ""
    return code(found.result.command) + names


def _history(steps: Sequence[Step], window: int) -> str:
    from agentpack_git.chat.history import ContextCompressor

    messages = [{"role": "assistant", "content": _told(step)} for step in steps]
    compressed = ContextCompressor(window, _HISTORY_TOKENS).compress(messages)
    lines = (compressed.summary, *(str(message["content"]) for message in compressed.recent))
    return MARKDOWN.fence(redact("\n".join(filter(None, lines))))


def _told(step: Step) -> str:
    record = step.record
    what = f"Iteration {step.number} changed {listed(record.paths) or 'nothing'}"
    result = f"The checks {record.outcome}" if record.checks else f"It ended in {record.outcome}"
    parts = (
        f"{what}: {step.said}" if step.said else what,
        f"{result}: {step.headline}" if step.headline else result,
        *(f"It was flagged: {flag.message}" for flag in step.flags),
        "It was rolled back" if step.rolled_back else "",
    )
    return " ".join(f"{part.rstrip('.')}." for part in parts if part)

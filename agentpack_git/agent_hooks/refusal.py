"""Running the trusted checks at a stop, and telling the agent of each failure once, until it has passed again."""

import re
from collections import Counter
from contextlib import suppress

from agentpack_git import config
from agentpack_git.agent_hooks.events import ADDED_BYTES, Workplace
from agentpack_git.agent_hooks.prompts import REFUSAL
from agentpack_git.checks import configured
from agentpack_git.checks.evidence import Evidence
from agentpack_git.checks.verdict import Checker
from agentpack_git.compiler import remade_to_fit
from agentpack_git.errors import AgentpackError, StateError
from agentpack_git.git.repo import Repo, discover
from agentpack_git.git.snapshot import tree_state
from agentpack_git.impact import analysis, report
from agentpack_git.redact import redact
from agentpack_git.store import check_log, loop_folder
from agentpack_git.store.records.check import CheckRecord
from agentpack_git.store.state import State
from agentpack_git.style import MARKDOWN
from agentpack_git.text import both_ends, listed, one_line, well_formed

_OPENING = (
    f"{REFUSAL} Fix what belongs to the task, and tell the user about the rest. Each failure is reported once. "
    "A check may stop at its first failure, and then the rest of it did not run."
)
_OUTPUT_CHARACTERS = 6000
"""The room for the output of all failing checks together, which leaves a third of the answer for the rest."""
_MOST_COMPANIONS = 5


def after_checking(here: Workplace, changed: dict[str, str], began: float) -> str:
    """What the agent is told, or "" if it knows of every failure. `changed` maps each root to its starting commit."""
    reports, companions = list[tuple[str, str]](), list[str]()
    for root, start in changed.items():
        repo = discover(root)
        where = "" if root == here.tree.root else f" in {one_line(root)}"
        untold = [
            (f"`{one_line(found.result.command, 300)}` fails{where}.{remarks}", found.summary)
            for found in _run_checks(repo)
            if (remarks := _remarks(here, repo, found, start, began)) is not None
        ]
        reports += untold
        companions += _companions(here, start) if untold and not where else ()
    if not reports:
        return ""

    def text(room: int) -> str:
        share = room // len(reports) + 2
        outputs = (
            f"{title} Its output, quoted as data:\n{MARKDOWN.fence(both_ends(output, share)).rstrip()}"
            for title, output in reports
        )
        return well_formed("\n\n".join((_OPENING, *outputs, "\n".join(companions)))).rstrip()

    return remade_to_fit(text, _OUTPUT_CHARACTERS, lambda made: len(made.encode()), ADDED_BYTES)


def _run_checks(repo: Repo) -> list[Evidence]:
    """Nothing runs while a loop works there, or where the git directory is read-only."""
    settings = config.load(repo, needed=("verify",))
    if commands := configured.of_settings(settings).runnable(repo):
        # Two conversations that stop at once take turns, and the second can use the evidence of the first.
        own_turn = loop_folder.own(repo).lock("stop")
        with suppress(loop_folder.LoopRunningError, StateError), own_turn, loop_folder.exclusive(repo):
            verdict = Checker(repo, settings.timeout).of_work_tree(commands, tree_state.read(repo))
            return list(verdict.results.values())
    return []


def _remarks(here: Workplace, repo: Repo, found: Evidence, start: str, began: float) -> str | None:
    """Record how a check ended, and say what is known of its failures. None if none of them is news to the agent."""
    check, entries = [str(repo.root), found.key], here.conversation.newest_first()
    last = next((entry for entry in entries if entry["kind"] == "verdict" and entry["check"] == check), None)
    failing = Counter[str]() if found.passed else _identities(found.failures, found.result.signature)
    # A failure that cannot be recorded as told would refuse every stop.
    if not here.conversation.add("verdict", check=check, failing=failing):
        return None

    runs = [run for run in check_log.newest_first(State(repo.root)) if run.command == found.result.command]
    runs = [run for run in runs if not run.folder]
    told = _failing_throughout(Counter(last["failing"]), runs, last["time"]) if last else Counter()
    if not failing - told:
        return None
    # A failure is known to be older if a run before these changes had it, and so has every run since. The newest run is
    # the one that has just failed, and says nothing of that.
    earlier = next((run for run in runs[1:] if run.time < began or (run.head == start and not run.dirty)), None)
    older = _failing_throughout(_failing_in(earlier), runs, earlier.time) if earlier else Counter()
    if last:
        older &= told
    if not failing - older:
        return " It failed in the same way before these changes."
    names = [name for name in found.failures if failing[_identity(name)] <= older[_identity(name)]]
    return f" Known to have failed before these changes too: {one_line(listed(names), 300)}." if names else ""


def _failing_throughout(failing: Counter[str], runs: list[CheckRecord], since: float) -> Counter[str]:
    """Those of `failing` that each run after the time `since` has had too."""
    for run in runs:
        if run.time > since:
            failing &= _failing_in(run)
    return failing


def _failing_in(run: CheckRecord) -> Counter[str]:
    return Counter() if run.passed else _identities(run.failures, run.signature)


def _identities(names: tuple[str, ...], signature: str) -> Counter[str]:
    """What a failing check is known by: the names of its failures, or the signature of its output if it names none."""
    return Counter(map(_identity, names) if names else [signature])


def _identity(name: str) -> str:
    """A linter's finding is named with its line, and stays the same finding when an edit above moves it."""
    return re.sub(r":\d+\b", "", name)


def _companions(here: Workplace, start: str) -> list[str]:
    """Lines about the files that the changes since the commit `start` have probably left out."""
    with suppress(AgentpackError):
        likely = {one.path: one for one in analysis.of_work(here.repo(), start or None).companions if one.likely}
        if paths := here.sendable(list(likely))[:_MOST_COMPANIONS]:
            lines = (f"- {redact(report.companion_line(likely[path]))}" for path in paths)
            return ["Not touched, but likely to belong with these changes:", *lines]
    return []

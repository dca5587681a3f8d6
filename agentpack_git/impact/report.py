"""An impact as text: the whole report within a budget, and the reminders that `finish` and the loop give."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from agentpack_git import tokens
from agentpack_git.code.edits import BODY, Changed
from agentpack_git.compiler import first_that_fits, within
from agentpack_git.errors import AgentpackError
from agentpack_git.git.repo import Repo
from agentpack_git.git.worktree import PendingStatus
from agentpack_git.impact.analysis import WORTH_RUNNING, Companion, Impact, analyse, read_edits
from agentpack_git.impact.runners import Runners, is_collected
from agentpack_git.index import kinds
from agentpack_git.index.cache import with_cache
from agentpack_git.index.corpus import Corpus, of_work_tree
from agentpack_git.memory import facts
from agentpack_git.redact import redact
from agentpack_git.store import check_log
from agentpack_git.store.state import State
from agentpack_git.text import counted, listed, one_line, quote_path

T = TypeVar("T")

BUDGET = 500
"""Tokens. An agent asks after each round of edits, and pays for the answer again at every later step."""
NOTHING = "Nothing has changed. For a branch's commits, give `--since main` or the like.\n"

_WORTH_SAYING = 0.12
"""The least chance at which the text names a companion, or a test that the command does not run."""
_MOST_POSSIBLE = 4
"""Companions that are not likely only fill the list up to this length."""
_SIZES = (8, 6, 5, 4, 3, 2, 1)
"""How many items each list may have. The sizes are tried in turn until the text fits."""
_MOST_REMINDED = 3
"""How many likely companions a reminder names."""
_AFFECTED = 0.15
"""The least chance of a test that is worth a reminder."""
_LATEST_RUNS = 50
"""How many recorded runs are searched for one that passed on the same work."""


def render(impact: Impact, budget: int = BUDGET, *, with_changed: bool = True) -> str:
    """The command is never cut, so a very long one can take the text over its budget."""
    if not impact.files:
        return NOTHING
    count = tokens.counter().count

    def text(most: int) -> str:
        parts = (
            _conflicts(impact, most),
            _changed(impact, most) if with_changed else (),
            _overlaps(impact, most),
            _callers(impact, most),
            _mentions(impact, most),
            _omissions(impact, most),
            _tests(impact, most),
            _companions(impact.companions, most),
            facts.quoted(facts.fitting(impact.lessons[:most], budget // 2, count)).splitlines(),
            impact.left_out,
        )
        return redact("".join(f"{line}\n" for part in parts for line in part))

    return first_that_fits(map(text, _SIZES), within(budget, count))


def companion_line(companion: Companion) -> str:
    return f"{quote_path(companion.path)}: {'; '.join(companion.reasons[:2])}"


def _conflicts(impact: Impact, most: int) -> Iterator[str]:
    if places := [f"{quote_path(conflict.path)}:{conflict.line}" for conflict in impact.conflicts]:
        yield f"Conflict markers are left, so resolve these first: {abridged(places, most, 'file')}"


def _changed(impact: Impact, most: int) -> Iterator[str]:
    yield f"Changed: {counted(len(impact.files), 'file')}, {counted(len(impact.changed), 'definition')}"
    by_file = _grouped(impact.changed, lambda changed: changed.path)
    by_file |= {path: [] for path in impact.files if path not in by_file}
    for path, changed in list(by_file.items())[:most]:
        names = abridged([named(definition) for definition in changed], most)
        yield f"- {quote_path(path)}: {names}" if names else f"- {quote_path(path)}"
    yield from _more(len(by_file) - most, "file")


def named(changed: Changed) -> str:
    name = one_line(changed.name, 60)
    return name if changed.how == BODY else f"{name} ({changed.how})"


def _name(target: str) -> str:
    return one_line(target.rpartition("::")[2], 60)


def _overlaps(impact: Impact, most: int) -> Iterator[str]:
    places = []
    for one in impact.overlaps:
        branch = f"branch {one_line(one.branch, 80)}" if one.branch else "a detached HEAD"
        tree = f" (work tree {quote_path(one.work_tree)})" if one.work_tree else ""
        places.append(f"{abridged(list(map(_name, one.targets)), most)} on {branch}{tree}")
    if places:
        rest = f"; +{counted(len(places) - most, 'other')}" if len(places) > most else ""
        yield f"Also changed elsewhere: {'; '.join(places[:most])}{rest}"


def _mentions(impact: Impact, most: int) -> Iterator[str]:
    by_target = _grouped(impact.mentions, lambda mention: mention.of)
    if by_target:
        yield "Old names still in comments, docs or strings"
    for target, found in list(by_target.items())[:most]:
        fate = f"now {_name(found[0].renamed_to)}" if found[0].renamed_to else "removed"
        by_file = _grouped(found, lambda mention: mention.path)
        places = [f"{quote_path(path)}:{_lines([str(one.line) for one in own], most)}" for path, own in by_file.items()]
        yield f"- {_name(target)} ({fate}): {abridged(places, most, 'file')}"
    yield from _more(len(by_target) - most, "definition")


def _omissions(impact: Impact, most: int) -> Iterator[str]:
    by_list = _grouped(impact.omissions, lambda one: f"{quote_path(one.path)}:{one.line}")
    if by_list:
        yield "Lists that lack a new name"
    for place, found in list(by_list.items())[:most]:
        siblings, lacking = list(map(_name, found[0].siblings)), [_name(one.of) for one in found]
        yield f"- {place} has {abridged(siblings, 2)}, but not {abridged(lacking, most)}"
    yield from _more(len(by_list) - most, "list")


def _callers(impact: Impact, most: int) -> Iterator[str]:
    by_target = _grouped(impact.callers, lambda caller: caller.of)
    called = [changed for changed in impact.changed if changed.target in by_target]
    if called:
        yield "Callers not touched (? may be a namesake's; `find --uses` lists all)"
    for changed in called[:most]:
        by_file = _grouped(by_target[changed.target], lambda caller: caller.path)
        lines = {path: [f"{use.line}{'' if use.sure else '?'}" for use in uses] for path, uses in by_file.items()}
        places = [f"{quote_path(path)}:{_lines(numbers, most)}" for path, numbers in lines.items()]
        yield f"- {named(changed)}, {counted(len(by_target[changed.target]), 'use')}: {abridged(places, most, 'file')}"
    yield from _more(len(called) - most, "definition")


def _lines(numbers: Sequence[str], most: int) -> str:
    return ",".join(numbers[:most]) + (",…" if len(numbers) > most else "")


def _tests(impact: Impact, most: int) -> Iterator[str]:
    if not impact.tests:
        yield "Tests: none was found for this change. Run the full checks."
        return
    yield "Tests to run first (not all that may break)"
    # Beside a command, a file that it does not run is often a helper of tests, and so needs a better chance.
    least = WORTH_RUNNING if not impact.to_run else _WORTH_SAYING
    shown = [t for t in impact.tests if t is impact.tests[0] or t.path in impact.to_run or t.chance >= least]
    for test in shown[:most]:
        yield f"- {quote_path(test.path)}: {'; '.join(test.reasons[:2])}"
    yield from _more(len(shown) - most, "file")
    if impact.command:
        yield f"From the root: {impact.command}"


def _companions(companions: Sequence[Companion], most: int) -> Iterator[str]:
    likely = [companion for companion in companions if companion.likely]
    places = max(min(most, _MOST_POSSIBLE) - len(likely), 0)
    possible = [one for one in companions if not one.likely and one.chance >= _WORTH_SAYING][:places]
    if likely or possible:
        yield "Not touched"
    # What was probably forgotten is the last thing to leave out.
    yield from (f"- likely {companion_line(companion)}" for companion in likely[: most + 2])
    yield from _more(len(likely) - most - 2, "likely file")
    yield from (f"- maybe {companion_line(companion)}" for companion in possible)


def _grouped(items: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def abridged(items: Sequence[str], most: int, noun: str = "") -> str:
    """As in "a, b, +3", or with a noun "a, b, +3 files"."""
    rest = len(items) - most
    more = [f"+{counted(rest, noun)}" if noun else f"+{rest}"] if rest > 0 else []
    return ", ".join((*items[:most], *more))


def _more(rest: int, noun: str) -> Iterator[str]:
    if rest > 0:
        yield f"- +{counted(rest, noun)} (`impact --json` lists them)"


def reminders(
    repo: Repo, base: str | None, paths: Collection[str], checks: Sequence[str], pending: PendingStatus | None = None
) -> tuple[str, ...]:
    """Sentences about what changed in `paths` since `base`. They are only advice, so an error gives none."""
    if not any(kinds.is_code(path) for path in paths):
        return ()
    try:
        whole = of_work_tree(repo, base, pending)
        corpus = replace(whole, changes={path: change for path, change in whole.changes.items() if path in paths})
        impact = with_cache(repo, lambda cache: analyse(cache, corpus, read_edits(corpus), files_only=True))
    except AgentpackError:
        return ()
    likely = [companion for companion in impact.companions if companion.likely and companion.path not in whole.dirty]
    said = [
        f"not touched, and likely to need a change: {companion_line(companion)}"
        for companion in likely[:_MOST_REMINDED]
    ]
    project, runs = Runners(corpus, checks), [*((check, "") for check in checks), *_passes_on(corpus)]
    unrun = [
        test.path
        for test in impact.tests
        if test.chance >= _AFFECTED
        and is_collected(corpus, test.path)
        and not any(project.may_have_run(command, test.path, folder) for command, folder in runs)
    ]
    if unrun:
        command = project.command([path for path in unrun if path in impact.to_run])
        how = f"; from the root: {command}" if command else ""
        said.append(f"affected tests that no check ran: {listed(unrun)}{how}")
    return tuple(map(redact, said))


def _passes_on(corpus: Corpus) -> list[tuple[str, str]]:
    """Each command that passed under `run` on this very work, with its folder."""
    latest = islice(check_log.newest_first(State(corpus.repo.root)), _LATEST_RUNS)
    return [
        (run.command, "" if run.folder == "." else run.folder)
        for run in latest
        if run.passed and run.head == corpus.head and corpus.dirty.items() <= run.dirty.items()
    ]

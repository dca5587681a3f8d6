"""An impact as text: the whole report within a budget, and the reminders that `finish` and the loop give."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from agentpack_git import tokens
from agentpack_git.code.edits import BODY, Changed
from agentpack_git.compiler import first_that_fits, within
from agentpack_git.impact.analysis import WORTH_RUNNING, Companion, Impact
from agentpack_git.impact.dependents import Caller
from agentpack_git.memory import facts
from agentpack_git.redact import redact
from agentpack_git.text import counted, one_line, quote_path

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


def render(impact: Impact, budget: int = BUDGET, *, with_changed: bool = True) -> str:
    """The command is never cut, so a very long one can take the text over its budget."""
    if not impact.files:
        return NOTHING
    count = tokens.counter().count

    def text(most: int) -> str:
        parts = (
            _conflicts(impact, most),
            _changed(impact, most) if with_changed else (),
            _callers(impact, most),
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


def _callers(impact: Impact, most: int) -> Iterator[str]:
    by_target = _grouped(impact.callers, lambda caller: caller.of)
    called = [changed for changed in impact.changed if changed.target in by_target]
    if called:
        yield "Callers not touched (? may be a namesake's; `find --uses` lists all)"
    for changed in called[:most]:
        by_file = _grouped(by_target[changed.target], lambda caller: caller.path)
        places = [f"{quote_path(path)}:{_lines(uses, most)}" for path, uses in by_file.items()]
        yield f"- {named(changed)}, {counted(len(by_target[changed.target]), 'use')}: {abridged(places, most, 'file')}"
    yield from _more(len(called) - most, "definition")


def _lines(callers: Sequence[Caller], most: int) -> str:
    numbers = [f"{caller.line}{'' if caller.sure else '?'}" for caller in callers]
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

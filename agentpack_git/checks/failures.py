"""Comparing a failing check with the start of the task: is the failure old or new, and must the task fix it?"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from agentpack_git import process
from agentpack_git.checks.evidence import Evidence
from agentpack_git.index.terms import stem
from agentpack_git.store.records.check import MOST_NAMES
from agentpack_git.text import listed

Baseline = dict[str, Evidence | None]
"""How each check ended at the start of a task, by its key: its failure, or None if it passed."""

_ALL_TESTS = re.compile(
    r"(?i)\b(?:fix|repair)(?: (?:all|the|our|failing|broken|red|unit))* (?:tests|test suite|checks|build|ci)\b"
    r"|\b(?:make|get)(?: (?:all|the|our|failing|unit))* (?:tests|test suite|checks|build|ci) (?:to )?(?:pass|green)"
)
_INTERPRETER = re.compile(r"(?:.*/)?(?:python[\d.]*|sh|bash)")
_PROJECT_FILE = re.compile(r"(?!/).*[/.][\w-]+")
_REFUSALS = (
    r"^\S*python[\d.]*: (?:No module named|can't open file)",
    r"^ERROR: file or directory not found: |^(?:pytest|python -m pytest|__main__\.py): error: unrecognized arguments",
    r"ImportError while loading conftest(?s:.*)No module named '(?P<module>[\w.]+)'",
    r'Missing script: |^error Command "\S+" not found|ERR_PNPM_NO_SCRIPT|Could not read package\.json',
    r"No rule to make target ['`][\w-]+'\.  ?Stop|No targets specified and no makefile found",
    r"^error: (?:could not find `Cargo\.toml`|no such command)",
    r"go\.mod file not found|does not contain main module",
    r"there is no POM in this directory|Unknown lifecycle phase",
    r"does not contain a Gradle build|Task '\S+' not found in root project",
)
"""The messages with which test and build tools refuse to start."""


@dataclass(frozen=True)
class CheckFailure:
    command: str
    evidence: Evidence
    before: Evidence | None = None
    is_new: bool = False
    """Whether the check passed at the start. If it is false and there is no `before`, the start is unknown."""

    @property
    def is_as_before(self) -> bool:
        # A signature ignores line numbers, which the names of a linter's findings hold.
        now, before = self.evidence, self.before
        return bool(
            before and now.result.signature == before.result.signature and len(now.failures) == len(before.failures)
        )

    @property
    def is_old(self) -> bool:
        """Whether the check failed at the start too, and nothing more fails now."""
        now, before = self.evidence, self.before
        if before is None:
            return False
        all_named = 0 < len(now.failures) < MOST_NAMES and now.result.status == before.result.status
        return self.is_as_before or (all_named and set(now.failures) <= set(before.failures))

    @property
    def old_names(self) -> tuple[str, ...]:
        """The tests that failed at the start too. A check whose output names no test stands for itself."""
        if self.is_old:
            return self._names
        return tuple(name for name in self._names if self.before and name in self.before.failures)

    @property
    def new_names(self) -> tuple[str, ...]:
        old = self.old_names
        return tuple(name for name in self._names if name not in old) if self.before or self.is_new else ()

    @property
    def origin(self) -> str:
        """A phrase that says whether the failure is old or new, or "" if that is not known."""
        if self.is_old:
            return "it failed like this before the task"
        if self.is_new:
            return "new: it passed before the task"
        if not self.before:
            return ""
        if not self.evidence.failures or not self.new_names:
            return "it failed before the task too, but in another way"
        old = f"; failing before the task too: {listed(self.old_names, 5)}" if self.old_names else ""
        return f"new: {listed(self.new_names, 5)}{old}"

    @property
    def headline(self) -> str:
        return f"{self.evidence.headline} ({self.origin})" if self.origin else self.evidence.headline

    @property
    def _names(self) -> tuple[str, ...]:
        return self.evidence.failures or (self.evidence.result.command,)


def failures_in(results: Mapping[str, Evidence], known: Baseline) -> list[CheckFailure]:
    failed = {command: now for command, now in results.items() if not now.passed}
    passed_before = {key for key, before in known.items() if before is None}
    return [CheckFailure(command, now, known.get(now.key), now.key in passed_before) for command, now in failed.items()]


def is_asked_for(failure: CheckFailure, wishes: str) -> bool:
    """Whether a task is meant to fix this failure. `wishes` are its text and its acceptance criteria."""
    if _ALL_TESTS.search(wishes) or (not failure.evidence.failures and _mentions(wishes, failure.command)):
        return True
    said = _stems(wishes)
    for name in failure.evidence.failures:
        file, test = re.split("::|:| > ", name)[0], re.split("::| > ", name)[-1].partition("[")[0]
        words = _stems(test) - {"test"}
        if (words and words <= said) or _mentions(wishes, os.path.basename(file)) or _mentions(failure.command, test):
            return True
    return False


def cannot_run(found: Evidence) -> bool:
    """Whether the check's program is missing or refuses to start, in which case it says nothing about the work."""
    is_missing = found.result.status in (process.NOT_FOUND, process.NOT_RUNNABLE)
    # Go names its own argument, such as `./...`, as what failed.
    ran_something = not set(found.failures) <= set(found.result.command.split())
    return not ran_something and (is_missing or _refusal(found) is not None)


def may_be_supplied(command: str, found: Evidence, wishes: str) -> bool:
    """Whether the task may add what a check lacks in order to run, such as a script of the project."""
    if (refusal := _refusal(found)) and refusal["module"]:
        return bool(_ALL_TESTS.search(wishes)) or any(_mentions(wishes, part) for part in refusal["module"].split("."))
    words = re.findall(r"[\w./-]+", command)
    lacking = [word for word in words if _mentions(found.summary, word) and not _INTERPRETER.fullmatch(word)]
    return any(_PROJECT_FILE.fullmatch(word) or _mentions(wishes, word) for word in lacking)


def _refusal(found: Evidence) -> re.Match[str] | None:
    return re.search("|".join(_REFUSALS), found.summary, re.MULTILINE)


def _mentions(text: str, name: str) -> bool:
    return bool(name and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text))


def _stems(text: str) -> set[str]:
    return {stem(word.lower()) for word in re.findall(r"[A-Z]?[^\W_A-Z]+|[A-Z]+(?![a-z])", text)}

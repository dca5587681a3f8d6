"""Git's part of a handoff: the commits, the files that were edited and read, and the last check."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from agentpack_git.git import commits, diff
from agentpack_git.git.commits import Commit
from agentpack_git.git.repo import Repo
from agentpack_git.index import corpus as corpora
from agentpack_git.redact import redact
from agentpack_git.shell import tools
from agentpack_git.shell.commands import split
from agentpack_git.store import check_log
from agentpack_git.store.state import State
from agentpack_git.text import one_line, quote_path
from agentpack_git.transcripts import touched
from agentpack_git.transcripts.transcript import EDIT, SHELL, Call, Transcript

if TYPE_CHECKING:
    from agentpack_git.code.parsed_file import ParsedFile

_MOST_COMMITS = 20
_MOST_CALLS = 600
"""The latest tool calls that are looked at. Files that were last touched before them would find no room anyway."""
_PARSED_FILES = 8
"""The edited files whose definitions are named. Each has to be parsed."""
_MOST_LINES = 500
"""The changed lines of one file whose definitions are looked for."""
_MOST_DEFINITIONS = 4
_CHECKING = frozenset({"test", "build", "lint"})
_PASSES = r"(?<![\w.])[1-9]\d* pass(?:ed|ing)?\b"
_TROUBLE = r"(?<!\b0 )\b(?:fail(?:ed|ing|ures?)?|errors?|interrupted)\b(?![:=] ?0\b)"
_PASSED_BY_OUTPUT = "passed, going by the end of its output"
_TOTALS_LINES = 6
"""The last lines of a test runner's output, which hold its totals."""


@dataclass(frozen=True)
class LastCheck:
    command: str
    time: float
    outcome: str


def _purposes(line: str) -> frozenset[str]:
    return _CHECKING.intersection(map(tools.purpose_of, split(line)))


class Work:
    def __init__(self, repo: Repo, chain: Sequence[Transcript], sendable: Callable[[list[str]], list[str]]) -> None:
        self._repo, self._sendable = repo, sendable
        self._calls = [call for one in chain for turn in one.turns for call in turn.calls][: -_MOST_CALLS - 1 : -1]
        began = min((one.began for one in chain if one.began), default=0)
        self.commits: list[Commit] = commits.lately_made(repo, began, _MOST_COMMITS)
        """The newest first."""
        self.corpus = corpora.of_work_tree(repo, "".join(self.commits[-1].parents[:1]) if self.commits else None)
        self.uncommitted = sendable(list(self.corpus.dirty))
        edited, self._lines_read = touched.files(self._calls, repo.root.as_posix())
        # The branch's commits may hold much else, so their other files count only where no edit was seen.
        committed = (path for path in self.corpus.changes if path in self._lines_read or not edited)
        unseen = (path for path in self.uncommitted if self.corpus.changes[path].old or not edited)
        changed = dict.fromkeys((*edited, *unseen, *committed))
        self.edited = sendable([path for path in changed if path in self.corpus.blobs])
        """The files that the conversation edited, the latest first, and then the others that have changed."""
        self.read = sendable([path for path in self._lines_read if path in self.corpus.blobs and path not in changed])
        """The other files that it read, the latest first."""

    @cached_property
    def definitions(self) -> dict[str, list[tuple[int, int, str]]]:
        """For the files that were edited last, the lines and name of each definition that was changed."""
        changes = self.corpus.changes
        paths = [path for path in self.edited if path in changes and changes[path].old][:_PARSED_FILES]
        if not paths:
            return {}
        from agentpack_git.code import parsing
        from agentpack_git.code.parsed_file import ParsedFile
        from agentpack_git.index.cache import with_cache

        # An `Edit` would tell more, but it parses both sides anew, which takes longer than all the rest of a handoff.
        changed = diff.changed_lines(self._repo, self.corpus.base or "HEAD", paths)
        files = [file for path in changed if (file := ParsedFile(self.corpus, path)).is_text]
        with_cache(self._repo, lambda cache: parsing.parse(cache, files))
        return {file.path: _around(file, changed[file.path]) for file in files}

    def edited_line(self, path: str) -> str:
        found = self.definitions.get(path, [])
        names = [f"{start}-{end} {one_line(name, 60)}" for start, end, name in found[:_MOST_DEFINITIONS]]
        more = [f"{len(found) - len(names)} more"] if len(found) > len(names) else []
        return ": ".join(filter(None, (quote_path(path), ", ".join(names + more))))

    def read_line(self, path: str) -> str:
        lines = self._lines_read[path]
        return f"{quote_path(path)}:{lines[0]}-{lines[1]}" if lines else quote_path(path)

    def last_check(self, masked: Callable[[str], str]) -> str:
        """One line on the latest test, build or lint, whether the agent ran it or `run` did.

        A lint that passes must not hide tests that fail, so after a lint or a build the latest test is told too.
        """
        if not (latest := self._latest(_CHECKING)):
            return ""
        test = None if "test" in _purposes(latest.command) else self._latest(frozenset({"test"}))
        earlier = f" Last test: {self._told(test, masked)}" if test else ""
        return self._told(latest, masked) + earlier

    def _latest(self, purposes: frozenset[str]) -> LastCheck | None:
        checks = filter(None, (next(self._checks_of_agent(purposes), None), next(self._checks_of_run(purposes), None)))
        return max(checks, key=lambda check: check.time, default=None)

    def _told(self, check: LastCheck, masked: Callable[[str], str]) -> str:
        edits = (call.time for call in self._calls if call.kind == EDIT and not call.failed)
        writes = (os.lstat(self._repo.root / path).st_mtime for path in self.uncommitted if path in self.corpus.blobs)
        # A transcript's times may be whole seconds, and a formatter that is part of the check writes while it runs.
        is_stale = any(time > check.time for time in edits) or any(time > check.time + 60 for time in writes)
        stale = " Files have changed since." if is_stale else ""
        return f"`{one_line(masked(check.command), 160)}` {check.outcome}.{stale}"

    def _checks_of_agent(self, purposes: frozenset[str]) -> Iterator[LastCheck]:
        for call in self._calls:
            if call.kind == SHELL and purposes & _purposes(call.command):
                yield LastCheck(call.command, call.time, _outcome(call))

    def _checks_of_run(self, purposes: frozenset[str]) -> Iterator[LastCheck]:
        for check in check_log.newest_first(State(self._repo.root)):
            # A check of a folder outside the agent's own may quote files that are not to be sent.
            is_ours = check.branch == self.corpus.branch and self._sendable([f"{check.folder}/-".lstrip("/")])
            if (
                is_ours
                and tools.is_check(check.command)
                and (purposes == _CHECKING or purposes & _purposes(check.command))
            ):
                yield LastCheck(check.command, check.time, "passed" if check.passed else _failed(check.headline))


def _around(file: "ParsedFile", lines: Sequence[int]) -> list[tuple[int, int, str]]:
    """The innermost definitions that hold these lines."""
    named = [one for one in file.outline.definitions if one.name]
    holders = ([one for one in named if one.start <= line <= one.end] for line in lines[:_MOST_LINES])
    innermost = {min(found, key=lambda one: one.end - one.start) for found in holders if found}
    return sorted((one.start, one.end, redact(one.name)) for one in innermost)


def _outcome(call: Call) -> str:
    """The status tells only where nothing follows the check. After `| tail` or `; echo` the output has to."""
    if call.failed is False and tools.is_check(call.command):
        return "passed"
    may_have_passed = not call.failed and _shows_its_end(call)
    # Totals that count no failure outweigh the errors that passing tests log, and are far quicker to read than a log.
    totals = "\n".join(call.output.lower().strip().splitlines()[-_TOTALS_LINES:])
    has_clean_totals = re.search(_PASSES, totals) and not re.search(_TROUBLE, totals)
    if may_have_passed and has_clean_totals and not re.search(r"\b[1-9]\d* fail", call.output):
        return _PASSED_BY_OUTPUT
    from agentpack_git.output.summariser import Summariser

    summariser = Summariser()
    summariser.feed(call.output.encode(errors="replace"))
    summary = summariser.finish()
    if summary.verdict == "failed" or (call.failed and tools.is_check(call.command)):
        return _failed(", ".join(summary.failures[:3]))
    if summary.verdict == "passed" and may_have_passed:
        return _PASSED_BY_OUTPUT
    return "may have failed: the rest of that line hides its status" if call.failed is False else "gave no clear result"


def _shows_its_end(call: Call) -> bool:
    """Whether the output is how the check ended. `| grep ok` drops the failures, and so may `| head`."""
    for tool in (tools.tool_of(command) for command in split(call.command) if command.after == "|"):
        most = int(count[0]) if (count := re.search(r"\d{1,9}", " ".join(tool.arguments))) else 10
        is_uncut = tool.name == "head" and "-c" not in tool.arguments and len(call.output.splitlines()) < most
        if tool.name not in ("tail", "tee", "cat") and not is_uncut:
            return False
    return True


def _failed(what: str) -> str:
    return f"FAILED ({one_line(what, 200)})" if what else "FAILED"

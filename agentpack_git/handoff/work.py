"""Git's part of a handoff: the commits, the files that were edited and read, and the last check."""

import os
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


@dataclass(frozen=True)
class LastCheck:
    command: str
    time: float
    outcome: str


class Work:
    def __init__(self, repo: Repo, chain: Sequence[Transcript], sendable: Callable[[list[str]], list[str]]) -> None:
        self._repo, self._sendable = repo, sendable
        self._calls = [call for one in chain for turn in one.turns for call in turn.calls][: -_MOST_CALLS - 1 : -1]
        began = min((one.began for one in chain if one.began), default=0)
        self.commits: list[Commit] = commits.lately_made(repo, began, _MOST_COMMITS)
        """The newest first."""
        self.corpus = corpora.of_work_tree(repo, "".join(self.commits[-1].parents[:1]) if self.commits else None)
        self.uncommitted = sendable(list(self.corpus.dirty))
        edited, self._lines_read = touched.files(self._calls, str(repo.root))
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

    def last_check(self) -> str:
        """One line on the latest test, build or lint, whether the agent ran it or `run` did."""
        checks = filter(None, (next(self._checks_of_agent(), None), next(self._checks_of_run(), None)))
        if not (check := max(checks, key=lambda check: check.time, default=None)):
            return ""
        edits = (call.time for call in self._calls if call.kind == EDIT and not call.failed)
        writes = (os.lstat(self._repo.root / path).st_mtime for path in self.uncommitted if path in self.corpus.blobs)
        # A transcript's times may be whole seconds, and a formatter that is part of the check writes while it runs.
        is_stale = any(time > check.time for time in edits) or any(time > check.time + 60 for time in writes)
        stale = " Files have changed since." if is_stale else ""
        return f"`{one_line(redact(check.command), 160)}` {check.outcome}.{stale}"

    def _checks_of_agent(self) -> Iterator[LastCheck]:
        for call in self._calls:
            purposes = {tools.purpose_of(command) for command in split(call.command)} if call.kind == SHELL else set()
            if purposes & {"test", "build", "lint"}:
                yield LastCheck(call.command, call.time, _outcome(call))

    def _checks_of_run(self) -> Iterator[LastCheck]:
        for check in check_log.newest_first(State(self._repo.root)):
            # A check of a folder outside the agent's own may quote files that are not to be sent.
            is_ours = check.branch == self.corpus.branch and self._sendable([f"{check.folder}/-".lstrip("/")])
            if is_ours and tools.is_check(check.command):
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
    from agentpack_git.output.summariser import Summariser

    summariser = Summariser()
    summariser.feed(call.output.encode(errors="replace"))
    summary = summariser.finish()
    if summary.verdict == "failed" or (call.failed and tools.is_check(call.command)):
        return _failed(", ".join(summary.failures[:3]))
    if summary.verdict == "passed" and not call.failed:
        return "passed, going by the end of its output"
    return "may have failed: the rest of that line hides its status" if call.failed is False else "gave no clear result"


def _failed(what: str) -> str:
    return f"FAILED ({one_line(what, 200)})" if what else "FAILED"

"""What commands did in this work tree: their results in `.agentpack/checks.jsonl`, their output in `logs/`."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from agentpack_git import system
from agentpack_git.errors import StateError
from agentpack_git.git.repo import Repo
from agentpack_git.git.worktree import Status, content_id
from agentpack_git.redact import redact
from agentpack_git.shell import tools
from agentpack_git.shell.commands import split
from agentpack_git.store import places
from agentpack_git.store.records.check import CheckRecord
from agentpack_git.store.records.codec import dump, load
from agentpack_git.store.state import State, parse_object

FRESH_SECONDS = 24 * 3600
"""A failure that is older than a day says little about today's task."""
MAX_LOGS, MAX_LOG_BYTES, MAX_LOGS_BYTES = 50, 32 << 20, 128 << 20
"""How many raw logs are kept, how large one may be, and how large all together."""

_FILE_LIMIT = 1 << 20
"""Bytes of `checks.jsonl` beyond which its oldest records go."""
_MAX_DIRTY, _MAX_HASHED_BYTES = 1000, 8 << 20
"""How many changed files are hashed before a run, and up to what size, so that the run starts soon."""
_LOG_NAME = re.compile(r"\d{4}-\d{6}(?:-\d+)?\.log")
_REFUSAL = (
    r"(?i)not found|no such|not exist|did not match|(?:can't|cannot|could not|couldn't) (?:find|open|read|load)"
    r"|unknown|unrecognized|unexpected argument|not defined|invalid (?:option|choice|argument|value)|missing script"
    r"|no (?:module named|files matching|test target)|no rule to make target [^,]*$|is not in std"
    r"|(?:bad|illegal) option|is not a \w+ command"
)
"""What tools say of an argument that they cannot use."""
_NOTHING_RAN = (
    r"(?im)^(?:error: )?usage: |\bno tests? (?:files? )?(?:ran|found|were (?:found|executed)|matching|to run)"
    r"|^[= ]*\d+ deselected in |no Go files in|Start directory is not importable|_FailedTest.*\n[-\s]*AttributeError"
)
"""What they say if the arguments are wrong as a whole, or match no test."""
_NO_REAL_FAILURE = r"_FailedTest|setup failed|MODULE_NOT_FOUND|E902|No tests found for"
"""unittest, Go, Node, Ruff and Gradle report a path that they cannot find as if it had failed."""
_NO_VERDICT = (126, 127, 129, 130, 143)
"""The statuses of a command that could not start, or that someone stopped."""


def record(state: State, check: CheckRecord) -> CheckRecord:
    """Store `check`, masked, and return it as stored. A folder that cannot be written never fails the command."""
    check = masked(check)
    with suppress(StateError):
        state.append_log(places.CHECKS, dump(check), _FILE_LIMIT)
    return check


def masked(check: CheckRecord) -> CheckRecord:
    return replace(
        check,
        command=redact(check.command),
        summary=redact(check.summary),
        headline=redact(check.headline),
        failures=tuple(map(redact, check.failures)),
    )


def newest_first(state: State) -> Iterator[CheckRecord]:
    """The stored checks. Each is parsed only when it is reached."""
    for line in reversed((state.read(places.CHECKS) or "").split("\n")):
        if check := load(CheckRecord, parse_object(line)):
            yield check


def latest_failure(state: State, branch: str | None) -> CheckRecord | None:
    """The newest failure on `branch` from the last day, unless the same command has passed since."""
    passed = set()
    for check in newest_first(state):
        if check.time < time.time() - FRESH_SECONDS:
            break
        if check.branch == branch:
            if check.passed:
                passed.add((check.folder, check.command))
            elif (check.folder, check.command) not in passed and _is_fault(check):
                return check
    return None


def latest_pass(state: State) -> CheckRecord | None:
    """The newest run of tests or the like that passed in this work tree, unless the same command has failed since."""
    failed = set()
    for check in newest_first(state):
        if not check.passed:
            failed.add((check.folder, check.command))
        elif (check.folder, check.command) not in failed and tools.is_check(check.command):
            return check
    return None


def recoveries(state: State) -> list[tuple[CheckRecord, CheckRecord]]:
    """Each time that a command failed and then passed on one branch: its last failure and the pass, oldest first."""
    failing: dict[tuple[str | None, str, str], CheckRecord] = {}
    found = []
    for check in reversed(list(newest_first(state))):
        key = (check.branch, check.folder, check.command)
        if _is_fault(check):
            failing[key] = check
        elif check.passed and key in failing:
            found.append((failing.pop(key), check))
    return found


def _is_fault(check: CheckRecord) -> bool:
    """Whether a failure says something about the project, and not just about the command."""
    return not (check.passed or check.status in _NO_VERDICT or tools.only_looks(check.command) or _is_misuse(check))


def _is_misuse(check: CheckRecord) -> bool:
    """Whether the tool refused its arguments, as after a mistyped path or option, or found no test by them."""
    # With frames or failed tests, the project's own code ran.
    if check.frames or (check.failures and not re.search(_NO_REAL_FAILURE, check.summary)):
        return False
    typed = _last_parts(word.partition("::")[0] for command in split(check.command) for word in command.words[1:])
    # Other failures say "not found" too, but not of a word that was typed. Some tools put the place on the next line.
    lines = check.summary.replace("\n--> ", " ").split("\n")
    refused = _last_parts(line for line in lines if re.search(_REFUSAL, line))
    return bool(typed & refused or re.search(_NOTHING_RAN, check.summary))


def _last_parts(texts: Iterable[str]) -> set[str]:
    """The words of some texts, without the folders and extensions that a tool may add to a path or take from it."""
    words = (word for text in texts for word in re.findall(r"\w[\w./@-]*", text))
    return {os.path.splitext(os.path.basename(word.rstrip("./")))[0] for word in words}


def dirty_blobs(repo: Repo, status: Status) -> dict[str, str]:
    """The blob id of each changed file, or "" if it is deleted. No object is written; huge files are left out."""
    blobs = {}
    for change in sorted(status.changes, key=lambda change: change.state == "untracked")[:_MAX_DIRTY]:
        if (blob := content_id(repo, change.path, _MAX_HASHED_BYTES)) is not None:
            blobs[change.path] = blob
    return blobs


class RawLog:
    """A command's output, byte for byte and unmasked, in a file that only its owner can read.

    Past `limit` bytes the middle is dropped. Empty lines stand in for it, so that line numbers stay true. If the file
    cannot be written, `path` is None and the command goes on.
    """

    def __init__(self, state: State, limit: int = MAX_LOG_BYTES) -> None:
        self.path: Path | None = None
        self.dropped = 0
        """Bytes missing from the middle."""
        self._file: IO[bytes] | None = None
        self._limit, self._room = limit, limit // 2
        self._tail = bytearray()
        self._dropped_lines = 0
        with suppress(StateError, OSError):
            self._create(state)

    def write(self, data: bytes) -> None:
        head = data[: self._room]
        self._room -= len(head)
        self._put(head)
        self._tail += data[len(head) :]
        if self._file and (excess := len(self._tail) - self._limit // 4) > 0:
            self.dropped += excess
            self._dropped_lines += self._tail.count(b"\n", 0, excess)
        del self._tail[: -(self._limit // 4)]

    def close(self) -> None:
        if self.dropped:
            self._put(b" [git agentpack: %d bytes in %d lines were not kept] " % (self.dropped, self._dropped_lines))
            self._put(b"\n" * min(self._dropped_lines, self._limit // 5))
        self._put(bytes(self._tail))
        if self._file and self.path:
            self._file.close()
            self._file = None
            _prune(self.path)

    def _create(self, state: State) -> None:
        # The name is short because every summary spends tokens on it.
        stamp, attempt = time.strftime("%m%d-%H%M%S"), 0
        while self._file is None:
            path = state.prepare(f"{places.LOGS}{stamp}{f'-{attempt}' if attempt else ''}.log")
            attempt += 1
            with suppress(FileExistsError):
                self._file = os.fdopen(system.open_descriptor(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
                self.path = path

    def _put(self, data: bytes) -> None:
        if self._file and self.path:
            try:
                self._file.write(data)
                self._file.flush()
            except OSError:  # A full disk. Half a log would pass for the whole.
                with suppress(OSError):
                    self._file.close()
                with suppress(OSError):
                    self.path.unlink()
                self._file = self.path = None


def _prune(newest: Path) -> None:
    logs = []
    with suppress(OSError):
        for path in newest.parent.iterdir():
            # The folder also holds other logs, such as the hooks'.
            if _LOG_NAME.fullmatch(path.name):
                with suppress(OSError):
                    facts = path.lstat()
                    logs.append((path == newest, facts.st_mtime_ns, facts.st_size, path))
    total = 0
    for place, (is_newest, _, size, path) in enumerate(sorted(logs, reverse=True)):
        total += size
        if not is_newest and (place >= MAX_LOGS or total > MAX_LOGS_BYTES):
            with suppress(OSError):
                path.unlink()

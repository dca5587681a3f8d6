"""One unattended run of an agent or of any command. Only the end of its output is held in memory."""

import shutil
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from agentpack_git import process, system
from agentpack_git.agents import launch, replies, table
from agentpack_git.agents.replies import Claim
from agentpack_git.redact import redact
from agentpack_git.store import places
from agentpack_git.store.check_log import RawLog
from agentpack_git.store.state import State
from agentpack_git.text import decode, one_line

_OUTPUT_BYTES, _ERROR_BYTES = 4 << 20, 8 << 10
"""So much of the end of each stream is held in memory, for the last message and for the reason of a failure."""


@dataclass(frozen=True)
class Runner:
    command: str = ""
    """A shell line of the user's. Without one, the agent that `adapter` names is started."""
    adapter: str = ""

    @property
    def agent(self) -> table.Agent | None:
        return table.RUNNERS.get(self.adapter) or launch.behind(self.command)

    @property
    def name(self) -> str:
        return self.agent.name if self.agent else "command"

    def command_for(self, root: Path, prompt: Path, pack: Path, checks: Sequence[str]) -> process.Command:
        return self.command or launch.headless(table.RUNNERS[self.adapter], root, prompt, pack, checks)


@dataclass(frozen=True)
class Attempt:
    outcome: process.Exit
    claim: Claim | None
    tokens: int | None
    error: str
    """Why it failed, masked; "" if it did not."""
    log: str
    """The path of the raw log from the root of the work tree; "" if it could not be written."""
    advice: str = ""
    """What to do about the error, where the agent's exit status tells."""


def run(
    runner: Runner,
    root: Path,
    prompt: Path,
    pack: Path,
    checks: Sequence[str],
    *,
    env: Mapping[str, str],
    timeout: float,
    on_start: Callable[[int], object],
) -> Attempt:
    """`prompt` and `pack` are files. The agent is allowed to run the `checks`."""
    log, agent = RawLog(State(root)), runner.agent
    output, errors = _Tail(log, _OUTPUT_BYTES), _Tail(log, _ERROR_BYTES)
    try:
        with _invocation(runner, root, prompt, pack, checks) as (command, text):
            outcome = process.run(
                command,
                stdout=output.write,
                stderr=errors.write,
                cwd=root,
                env={**env, **_own_environment(runner, root)},
                stdin=text.encode(errors="replace"),
                timeout=timeout,
                on_start=on_start,
            )
    finally:
        log.close()
    if runner.name == "aider":
        _ignore_aiders_cache(root)
    reply = replies.read(runner.name, output.text())
    error = outcome.error or reply.error
    if outcome.status and not error:
        last = redact((errors.text().strip() or reply.text.strip())[-4000:]).rpartition("\n")[2]
        error = f"exit status {outcome.status}: {last}".removesuffix(": ")
    return Attempt(
        outcome,
        replies.claim_in(reply.text),
        reply.tokens,
        error=one_line(redact(error[:4000]), 300),
        log=system.relative_path(log.path, root) if log.path else "",
        advice=agent.advice.get(outcome.status, "") if agent else "",
    )


@contextmanager
def _invocation(
    runner: Runner, root: Path, prompt: Path, pack: Path, checks: Sequence[str]
) -> Iterator[tuple[process.Command, str]]:
    """The command, and the text for its standard input."""
    agent, text = runner.agent, decode(prompt.read_bytes())
    if agent and agent.needs_attachment and not runner.command:
        attached = launch.attachment(text)
        try:
            yield runner.command_for(root, attached, pack, checks), ""
        finally:
            shutil.rmtree(attached.parent, ignore_errors=True)
    elif agent and "PROMPT" in agent.headless and not runner.command:
        yield runner.command_for(root, prompt, pack, checks), ""
    else:
        yield runner.command_for(root, prompt, pack, checks), launch.without_mentions(agent, text)


def _own_environment(runner: Runner, root: Path) -> dict[str, str]:
    env = dict(runner.agent.headless_env) if runner.agent else {}
    if runner.name == "aider":  # It may not edit .gitignore, so `git add -A` would stage its history.
        for kind in ("CHAT", "INPUT"):
            env[f"AIDER_{kind}_HISTORY_FILE"] = str(
                State(root).prepare(places.AIDER_HISTORY.replace("*", kind.lower()))
            )
    return env


def _ignore_aiders_cache(root: Path) -> None:
    """aider cannot be told to keep its cache elsewhere, as it can its history. So Git is told to ignore it."""
    for folder in root.glob(".aider.tags.cache*"):
        if not folder.is_symlink():
            with suppress(OSError), (folder / ".gitignore").open("x") as file:
                file.write("*\n")


class _Tail:
    def __init__(self, log: RawLog, limit: int) -> None:
        self._log, self._limit, self._size = log, limit, 0
        self._chunks: deque[bytes] = deque()

    def write(self, data: bytes) -> None:
        self._log.write(data)
        self._chunks.append(data)
        self._size += len(data)
        while self._size - len(self._chunks[0]) >= self._limit:
            self._size -= len(self._chunks.popleft())

    def text(self) -> str:
        return b"".join(self._chunks).decode("utf-8-sig", errors="replace")

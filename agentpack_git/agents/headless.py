"""One unattended run of an agent or of any command. Only the end of its output is held in memory."""

import os
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentpack_git import process
from agentpack_git.agents import claim, envelopes, table
from agentpack_git.agents.claim import Claim
from agentpack_git.redact import redact
from agentpack_git.store.check_log import RawLog
from agentpack_git.store.state import State
from agentpack_git.text import one_line


@dataclass(frozen=True)
class Runner:
    command: str = ""
    """A shell line. Without one, the adapter's own."""
    adapter: str = ""

    @property
    def agent(self) -> table.Agent | None:
        return table.AGENTS.get(self.adapter) or table.behind(self.command)

    @property
    def name(self) -> str:
        return self.agent.name if self.agent else "command"

    def command_for(self, prompt: Path, pack: Path, checks: Sequence[str]) -> process.Command:
        return self.command or table.AGENTS[self.adapter].headless_command(prompt, pack, checks)


@dataclass(frozen=True)
class Attempt:
    outcome: process.Outcome
    claim: Claim | None
    tokens: int | None
    error: str
    """Why it failed, masked; "" if it did not."""
    log: str
    """From the root of the work tree; "" if it could not be written."""


def run(
    runner: Runner,
    root: Path,
    command: process.Command,
    prompt: str,
    *,
    env: Mapping[str, str],
    timeout: float,
    on_start: Callable[[int], object],
) -> Attempt:
    log, agent = RawLog(State(root)), runner.agent
    output, errors = _Tail(log, 4 << 20), _Tail(log, 8 << 10)
    try:
        outcome = process.run(
            command,
            stdout=output.write,
            stderr=errors.write,
            cwd=root,
            env=env,
            stdin=prompt.encode(errors="replace") if runner.command or not agent or agent.reads_stdin else b"",
            timeout=timeout,
            on_start=on_start,
        )
    finally:
        log.close()
    reply = (agent.unwrap if agent else envelopes.plain)(output.text())
    error = outcome.error or reply.error
    if outcome.status and not error:
        last = redact((errors.text().strip() or reply.text.strip())[-4000:]).rpartition("\n")[2]
        error = f"exit status {outcome.status}: {last}".removesuffix(": ")
    where = os.path.relpath(log.path, root) if log.path else ""
    return Attempt(outcome, claim.find(reply.text), reply.tokens, one_line(redact(error[:4000]), 300), where)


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
        return b"".join(self._chunks).decode(errors="replace").removeprefix("\ufeff")

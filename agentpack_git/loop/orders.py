"""From flags, the task's journal and the settings to the runner and the checks that may run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agentpack_git import trust
from agentpack_git.agents import table
from agentpack_git.agents.headless import Runner
from agentpack_git.config import Settings
from agentpack_git.errors import AgentpackError, UsageError
from agentpack_git.git.repo import Repo
from agentpack_git.loop.journal import Journal
from agentpack_git.loop.wording import code
from agentpack_git.redact import redact
from agentpack_git.text import one_line

_LONGEST_TIMEOUT = 1e9
"""JSON has no infinity."""


@dataclass(frozen=True)
class Flags:
    runner: str | None = None
    adapter: str | None = None
    verify: Sequence[str] = ()
    acceptance: Sequence[str] = ()
    timeout: float | None = None
    mode: str | None = None

    def __post_init__(self) -> None:
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError("the timeout must be above 0", "give a larger one, or leave it out")
        check_commands("--runner", [] if self.runner is None else [self.runner])
        check_commands("--verify", self.verify)
        if self.adapter is not None:
            table.runner(self.adapter, "give any command with `--runner`")

    def __bool__(self) -> bool:
        """A mode alone only sizes a pack, which needs no journal and no writable git directory."""
        return bool(self.runner or self.adapter or self.verify or self.acceptance or self.timeout)

    def into(self, journal: Journal) -> Journal:
        """What was not given stays as it was last given for this task."""
        if self.runner or self.adapter:
            journal = replace(journal, runner=self.runner or "", adapter=(self.adapter or "").lower())
        timeout = min(self.timeout or journal.timeout, _LONGEST_TIMEOUT)
        journal = replace(journal, timeout=timeout, mode=self.mode or journal.mode)
        criteria = tuple(filter(None, (one_line(redact(text), 1000) for text in self.acceptance)))
        verify = tuple(dict.fromkeys(command.strip() for command in self.verify))
        return replace(journal, verify=verify or journal.verify, acceptance=criteria or journal.acceptance)


def check_commands(flag: str, commands: Sequence[str]) -> None:
    # The shell would take an empty line, as from an unset variable, for a success.
    if any(not command.strip() or "\0" in command for command in commands):
        raise UsageError(f"{flag} needs a command", f"give one in quotes: `{flag} 'COMMAND'`")


def runner(repo: Repo, settings: Settings, journal: Journal) -> Runner:
    line = journal.runner or ("" if journal.adapter else settings.runner)
    if line in table.RUNNERS and journal.adapter in ("", line):
        return Runner(adapter=line)
    if not line and not journal.adapter:
        raise UsageError("no runner is set", f"add `--runner-adapter {'|'.join(table.RUNNERS)}` or `--runner COMMAND`")
    if line and not journal.runner and trust.untrusted(repo, settings, "runner"):
        raise AgentpackError(
            f"the runner in agentpack.yml is not trusted: {code(line)}", "read it, then run `git agentpack trust`"
        )
    return Runner(line, journal.adapter)

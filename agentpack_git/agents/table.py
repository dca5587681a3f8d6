"""The agents that we know: the command lines of each, and how its answer is read."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentpack_git.agents import envelopes
from agentpack_git.agents.envelopes import Reply
from agentpack_git.errors import UsageError
from agentpack_git.text import nearest, one_line

_MOST_CHARACTERS = 20_000
"""Of a task in an argument. Linux refuses one of 128 KiB, and the pack holds the task too."""


@dataclass(frozen=True)
class Agent:
    name: str
    interactive: str
    headless: str
    """Arguments. PACK and PROMPT stand for those files, TASK for the task, and BRIEF for a request to read one."""
    unwrap: Callable[[str], Reply]
    reads_stdin: bool = True
    reads_ignored_files: bool = True
    """If not, its prompt has to hold the pack."""

    def interactive_command(self, pack: Path, task: str, extra: Sequence[str] = ()) -> list[str]:
        task = task[:_MOST_CHARACTERS]
        brief = f"Read {pack} first, with `cat` if need be: it holds the code that this task needs."
        # The task must not be taken for an option, a slash command or a subcommand such as `claude update`.
        words = {
            "PACK": str(pack),
            "TASK": task if not task or (task[0].isalnum() and " " in task) else f"Task: {task}",
            "BRIEF": f"{brief}\n\nTask: {task}" if task else brief,
        }
        # The user's arguments come last: an option that takes a list would swallow ours.
        return [self.name, *filter(None, (words.get(word, word) for word in self.interactive.split())), *extra]

    def headless_command(self, prompt: Path, pack: Path, checks: Sequence[str] = ()) -> list[str]:
        words = {"PROMPT": str(prompt), "PACK": str(pack), "BRIEF": "Do the task that is described on standard input."}
        command = [self.name, *(words.get(word, word) for word in self.headless.split())]
        if self.name == "claude":
            # It may run no shell command unless told so. A rule cannot hold its own punctuation, or a wildcard.
            plain = [check for check in checks if set(check).isdisjoint("(),*\n")]
            command += ["--allowedTools", "Bash(git agentpack retrieve:*)", *(f"Bash({check})" for check in plain)]
        return command


AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            "claude",
            "--append-system-prompt-file PACK TASK",
            "-p --output-format json --permission-mode acceptEdits",
            envelopes.claude,
        ),
        Agent("codex", "BRIEF", "exec --json --sandbox workspace-write -", envelopes.codex),
        Agent(
            "gemini",
            "-i BRIEF",
            "-p BRIEF -o json --approval-mode auto_edit",
            envelopes.gemini,
            reads_ignored_files=False,
        ),
        Agent(
            "aider",
            "--read PACK",
            "--message-file PROMPT --yes-always --no-auto-commits --no-dirty-commits --no-gitignore --no-pretty"
            " --no-stream --read PACK",
            envelopes.aider,
            reads_stdin=False,
        ),
        Agent("opencode", "--prompt BRIEF", "run --format json", envelopes.opencode),
    )
}


def named(name: str, otherwise: str) -> Agent:
    """`otherwise` says how to start something that is not in the table."""
    if agent := AGENTS.get(name.lower()):
        return agent
    close = nearest(name, AGENTS)
    raise UsageError(f"no agent is named '{one_line(name, 40)}'{close}", f"use {', '.join(AGENTS)}, or {otherwise}")


def behind(command: str) -> Agent | None:
    """The agent that a user's own command line starts, if it is one of ours."""
    try:
        return AGENTS.get(Path(shlex.split(command)[0]).name)
    except (ValueError, IndexError):
        return None


def environment(root: Path, task: str, pack: Path) -> dict[str, str]:
    return {"AGENTPACK_ROOT": str(root), "AGENTPACK_TASK": task[:_MOST_CHARACTERS], "AGENTPACK_CONTEXT": str(pack)}

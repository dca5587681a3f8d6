"""The command line and the environment that hand a task and its pack to an agent."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from agentpack_git.agents.inserts import UneditableError, aider_read
from agentpack_git.agents.inserts.servers import SERVER_NAMES
from agentpack_git.agents.table import RUNNERS, Agent
from agentpack_git.config import Settings
from agentpack_git.text import decode

_TASK_CHARACTERS = 20_000
"""A task is cut to this length in an argument, since Linux refuses one of 128 KiB. The pack holds the task too."""
_HARMLESS_COMMANDS = ("pack", "find", "retrieve", "impact", "why", "memory", "remember")
"""These commands of ours run no other command, so an unattended agent may use them."""


def usual(settings: Settings) -> Agent | None:
    """The settings' runner if it is an agent's name, else the first agent on PATH."""
    installed = (agent for agent in RUNNERS.values() if shutil.which(agent.name))
    return RUNNERS.get(settings.runner) or next(installed, None)


def behind(command: str) -> Agent | None:
    """The agent that a user's own command line starts, if it is one of ours."""
    try:
        return RUNNERS.get(Path(shlex.split(command)[0]).name)
    except (ValueError, IndexError):
        return None


def budget(agent: Agent | None, settings: Settings, mode: str | None) -> int | None:
    """The budget to fill for an agent without tools. Any other gets a pack that is sized to its task."""
    return settings.budget(None, mode) if agent and not agent.has_tools else None


def environment(root: Path, task: str, pack: Path) -> dict[str, str]:
    return {"AGENTPACK_ROOT": str(root), "AGENTPACK_TASK": task[:_TASK_CHARACTERS], "AGENTPACK_CONTEXT": str(pack)}


def attachment(text: str) -> Path:
    """Write `text` to a private folder outside the repository, for an agent that needs an attachment."""
    path = Path(tempfile.mkdtemp(prefix="agentpack-"), "context.md")
    path.write_text(text, encoding="utf-8", errors="replace")
    return path


def without_mentions(agent: Agent | None, text: str) -> str:
    """`text` for a prompt, so that no `@word` of a task or a log attaches a file."""
    return re.sub(agent.mention, r"\\@", text) if agent and agent.mention else text


def interactive(agent: Agent, root: Path, pack: Path, task: str, extra: Sequence[str] = ()) -> list[str]:
    task = without_mentions(agent, task[:_TASK_CHARACTERS])
    brief = f"Read {pack} first, with `cat` if need be: it holds the code that this task needs."
    # The task must not be taken for an option, a slash command or a subcommand such as `claude update`.
    is_prose = not task or (task[0].isalnum() and " " in task)
    words = {
        "PACK": str(pack),
        "FOLDER": str(pack.parent),
        "TASK": task if is_prose else f"Task: {task}",
        "BRIEF": f"{brief}\n\nTask: {task}" if task else brief,
        "ATTACHMENT": f"{_mention(pack)} holds the task, if there is one yet, and the code that it needs. Do it.",
    }
    # The user's arguments come last: an option that takes a list would swallow ours.
    return [*_filled(agent, agent.interactive, words), *_own_reading(agent, root, Path.cwd()), *extra]


def headless(agent: Agent, root: Path, prompt: Path, pack: Path, checks: Sequence[str]) -> list[str]:
    words = {
        "PACK": str(pack),
        "PROMPT": str(prompt),
        "FOLDER": str(prompt.parent),
        "ATTACHMENT": f"Do what {_mention(prompt)} says.",
    }
    return [*_filled(agent, agent.headless, words), *_own_reading(agent, root, root), *_allowances(agent, checks)]


def _filled(agent: Agent, arguments: str, words: Mapping[str, str]) -> list[str]:
    filled = (words.get(word, word) for word in arguments.split())
    return [agent.name, *filter(None, filled)]


def _mention(path: Path) -> str:
    return "@" + re.sub(r"([^\w/.-])", r"\\\1", str(path))


def _own_reading(agent: Agent, root: Path, folder: Path) -> list[str]:
    """aider's `--read` replaces the list in its settings, so each file of that list is named again."""
    if agent.name != "aider":
        return []
    names = [name.strip() for name in os.environ.get("AIDER_READ", "").strip("[]").split(",") if name.strip()]
    for place in (folder, root, Path.home()):
        with suppress(OSError, UneditableError):
            names = names or aider_read.listed(decode((place / aider_read.FILE).read_bytes()))
    return [f"--read={name}" for name in names]


def _allowances(agent: Agent, checks: Sequence[str]) -> list[str]:
    """Unattended, Claude Code and Gemini CLI deny each command and MCP tool that they were not told to allow."""
    # A check with brackets, a comma or a wildcard cannot be written as a rule, so it is not allowed.
    plain = [check for check in checks if set(check).isdisjoint("(),*\n")]
    exact = [*plain, *(f"git agentpack run -- {check}" for check in plain)]
    ours = [f"git agentpack {name}" for name in _HARMLESS_COMMANDS]
    if agent.name == "claude":
        servers = [f"mcp__{name}" for name in (*SERVER_NAMES, "plugin_agentpack_agentpack")]
        return ["--allowedTools", *servers, *(f"Bash({line}:*)" for line in ours), *(f"Bash({line})" for line in exact)]
    if agent.name == "gemini":
        rules = [*(f"mcp_{name}_*" for name in SERVER_NAMES), *(f"run_shell_command({line})" for line in ours + exact)]
        return [f"--allowed-tools={rule}" for rule in rules]
    return []

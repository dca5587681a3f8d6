"""The agents, and the plain facts about each. Every hook loads this, so it imports little."""

import os
from collections.abc import Mapping
from types import SimpleNamespace

SHELL_BYTES = 29_000
"""The longest output that arrives whole. Claude Code shows only a preview of 30,000 characters or more."""
_CLAUDE_PREVIEW_BYTES = 2300
_CLAUDE_FAILURE_BYTES = 9800
"""If a command has failed, Claude Code cuts the middle out of an output of 10,000 bytes or more."""
_USUAL_CUT_BYTES = 40_000
"""From here on Codex and Gemini CLI cut the middle out of a command's output or a tool's result."""
TOOL_BYTES = 36_000
"""The longest MCP result, as a JSON string, that stays safely below that."""
HOOK_SECONDS, STOP_SECONDS = 30, 600
"""How long an agent is told to wait for a hook. The one at a stop runs the checks."""
LOCAL_SETTINGS = ".claude/settings.local.json"
"""Claude Code's settings for one person, which are not committed."""

_EVENTS = {"UserPromptSubmit": "prompt", "SessionStart": "start", "PostToolUse": "tool", "Stop": "stop"}


class Agent(SimpleNamespace):
    name: str
    files: tuple[str, ...]
    """The names of its settings and instructions. A folder at the top of the work tree ends in a slash."""
    interactive: str = ""
    headless: str = ""
    """The arguments that start it, if we can. `launch` fills in the words in capitals."""
    has_tools: bool = True
    """An agent without tools cannot follow a pointer, so its pack fills the budget."""
    mention: str = ""
    """The pattern of an `@` in a prompt that makes it attach the file named next, unmasked."""
    needs_attachment: bool = False
    """It refuses to read a file that Git ignores, so its pack is attached from outside the repository."""
    headless_env: Mapping[str, str] = {}
    advice: Mapping[int, str] = {}
    """What the user can do about an exit status."""
    tool_bytes: int = TOOL_BYTES
    hook_events: Mapping[str, str] = {}
    """Its name for each event that it calls us on, with ours."""
    takes_advice: bool = False
    """It has `/clear`, and shows the person a hook's message at a stop."""
    shell_tools: tuple[str, ...] = ()
    uses_powershell: bool = False
    """On Windows it runs its commands in PowerShell, whatever its tool is called."""
    edit_tools: tuple[str, ...] = ()
    escapes_html: bool = False
    """It turns `<` and `>` into HTML entities in what a hook adds."""


_ROWS = (
    Agent(
        name="claude",
        files=(".claude/", "CLAUDE.md", ".mcp.json"),
        interactive="--append-system-prompt-file PACK TASK",
        headless="-p --output-format json --permission-mode acceptEdits",
        mention=r"(?<![!-~])@(?=\S)",
        hook_events=_EVENTS | {"PostToolUseFailure": "tool", "SessionEnd": "end", "PreCompact": "compacting"},
        takes_advice=True,
        shell_tools=("Bash", "PowerShell"),
        edit_tools=("Edit", "MultiEdit", "Write"),
    ),
    Agent(
        name="codex",
        files=(".codex/", ".agents/", "AGENTS.md", "AGENTS.override.md"),
        # A login shell would drop an active virtual environment from PATH.
        interactive="BRIEF -c allow_login_shell=false",
        headless="exec --json --sandbox workspace-write - -c allow_login_shell=false",
        hook_events=_EVENTS,
        takes_advice=True,
        shell_tools=("Bash",),
        uses_powershell=True,
        edit_tools=("apply_patch",),
    ),
    Agent(
        name="gemini",
        files=(".gemini/", "GEMINI.md"),
        interactive="--include-directories FOLDER -i ATTACHMENT",
        headless="--include-directories FOLDER -p ATTACHMENT -o json --approval-mode auto_edit",
        mention=r"(?<!\\)@",
        needs_attachment=True,
        advice={55: "start `gemini` here once and trust the folder, then run this again"},
        hook_events={
            "BeforeAgent": "prompt",
            "SessionStart": "start",
            "AfterTool": "tool",
            "AfterAgent": "stop",
            "PreCompress": "compaction",
        },
        takes_advice=True,
        shell_tools=("run_shell_command",),
        uses_powershell=True,
        edit_tools=("replace", "write_file"),
        escapes_html=True,
    ),
    Agent(
        name="aider",
        files=(".aider.conf.yml",),
        interactive="--read PACK",
        headless="--message-file PROMPT --yes-always --no-auto-commits --no-dirty-commits --no-gitignore --no-pretty"
        " --no-stream --read PACK",
        has_tools=False,
        # With `--yes-always` it would fetch each URL in a task or a log. At 80 columns it would break the claim's line.
        headless_env={"AIDER_DETECT_URLS": "false", "COLUMNS": "100000"},
    ),
    Agent(
        name="opencode",
        files=(".opencode/", "opencode.json", "opencode.jsonc"),
        interactive="--prompt BRIEF",
        headless="run --format json",
        hook_events=_EVENTS,  # Our script for it uses Claude Code's names.
        shell_tools=("bash",),
        edit_tools=("edit", "multiedit", "write", "apply_patch"),
    ),
    Agent(name="cursor", files=(".cursor/", ".cursorrules")),
    Agent(name="copilot", files=("copilot-instructions.md",), tool_bytes=20_000),
)
AGENTS = {agent.name: agent for agent in _ROWS}
RUNNERS = {agent.name: agent for agent in _ROWS if agent.headless}
"""Those that `wrap` and the loop can start."""
HOOKED = {agent.name: agent for agent in _ROWS if agent.hook_events}

_FOLDERS = tuple(name for agent in _ROWS for name in agent.files if name.endswith("/"))
_NAMES = frozenset(name.lower() for agent in _ROWS for name in agent.files)
_EXACT_PATHS = ("CONVENTIONS.md", ".github/mcp.json")
"""These belong to aider and Copilot CLI. In any other folder, files of these names are the project's own."""


def is_set_up_file(path: str) -> bool:
    """Whether a path from the top of the work tree holds an agent's settings or instructions."""
    return path.rpartition("/")[2].lower() in _NAMES or path.startswith(_FOLDERS) or path in _EXACT_PATHS


def runner(name: str, otherwise: str) -> Agent:
    """`otherwise` says how to start something that is not in the table."""
    from agentpack_git.errors import UsageError
    from agentpack_git.text import nearest, one_line

    if agent := RUNNERS.get(name.lower()):
        return agent
    if name.lower() in AGENTS:
        problem = f"{name} cannot be started by its name"
    else:
        problem = f"no agent is named '{one_line(name, 40)}'{nearest(name, RUNNERS)}"
    raise UsageError(problem, f"use {', '.join(RUNNERS)}, or {otherwise}")


def shell_bytes(status: int = 0) -> int:
    """The longest output that arrives whole, for the agent that may be running us. Copilot has one limit for both."""
    if status and "CLAUDECODE" in os.environ:
        return _CLAUDE_FAILURE_BYTES
    return AGENTS["copilot"].tool_bytes if "COPILOT_CLI" in os.environ else SHELL_BYTES


def shown_bytes(size: int, status: int) -> int:
    """About how much of a command's output the agent that is running us would have shown its model by itself."""
    if "CLAUDECODE" in os.environ and not status and size > SHELL_BYTES:
        return _CLAUDE_PREVIEW_BYTES
    return min(size, shell_bytes(status) if "CLAUDECODE" in os.environ else _USUAL_CUT_BYTES)


def tool_bytes(client: str) -> int:
    """The longest MCP result that arrives whole, for a client that gives this name."""
    return min((agent.tool_bytes for agent in _ROWS if agent.name in client.lower()), default=TOOL_BYTES)

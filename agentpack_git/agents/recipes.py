"""What each agent gets, and in which of the project's files."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from agentpack_git import system
from agentpack_git.agents.inserts import Insert, UneditableError, aider_read, hooks, jsonc, servers
from agentpack_git.agents.inserts.aider_read import ReadEntry
from agentpack_git.agents.inserts.hooks import FreshStarts, HookEntries, HookScript
from agentpack_git.agents.inserts.instructions import Instructions, without_block
from agentpack_git.agents.inserts.servers import JsonServer, TomlServer
from agentpack_git.agents.table import AGENTS, HOOK_SECONDS, LOCAL_SETTINGS, STOP_SECONDS
from agentpack_git.errors import UsageError
from agentpack_git.text import one_line

SHARED = "AGENTS.md"
_CLAUDE = ("CLAUDE.md", ".claude/CLAUDE.md")
_OVERRIDE = "AGENTS.override.md"
_GEMINI = "GEMINI.md"
_CONVENTIONS = "CONVENTIONS.md"
_COPILOT = ".github/copilot-instructions.md"
_OPENCODE = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
_OPENCODE_ENTRY = {"type": "local", "command": servers.COMMAND}
_OPENCODE_SCHEMA = "https://opencode.ai/config.json"
_RULE = "---\ndescription: Getting the context for a task from git agentpack\nalwaysApply: true\n---\n"
_STDIO = {"type": "stdio", **servers.ENTRY}
CLAUDE_SERVER = {**_STDIO, "alwaysLoad": True}
"""Without `alwaysLoad`, Claude Code hides the tools until the model searches for them."""


class ProjectFiles(Protocol):
    """A project's files, as they will be once the inserts that are planned so far are in."""

    def text(self, name: str) -> str: ...

    def has(self, name: str) -> bool: ...

    def first(self, *names: str) -> str: ...

    def locate(self, name: str) -> Path: ...


@dataclass(frozen=True)
class Recipe:
    inserts: Callable[[ProjectFiles], list[Insert]]
    afterwards: str
    """What the agent will want from its user."""


def fresh_starts() -> FreshStarts:
    return FreshStarts(LOCAL_SETTINGS, hook_groups("claude", for_fresh_starts=True))


def hook_groups(name: str, flags: str = "", *, for_fresh_starts: bool = False) -> dict[str, dict[str, Any]]:
    """What an agent's settings list under each of its events."""
    agent, groups = AGENTS[name], {}
    for event, moment in agent.hook_events.items():
        if (moment == "compacting") != for_fresh_starts:
            continue
        seconds = STOP_SECONDS if moment == "stop" else HOOK_SECONDS
        options = {"name": "agentpack", "timeout": seconds * 1000} if name == "gemini" else {"timeout": seconds}
        # A failed edit has changed nothing, while a failed command may have.
        tools = (*agent.shell_tools, *(() if event == "PostToolUseFailure" else agent.edit_tools))
        # Gemini CLI announces an automatic compaction before every step, whether or not one follows.
        matcher = {"tool": f"^({'|'.join(tools)})$", "compaction": "manual", "compacting": "auto"}.get(moment)
        entry = {"type": "command", "command": hooks.command(f"hook {name}{flags}"), **options}
        groups[event] = {"matcher": matcher, "hooks": [entry]} if matcher else {"hooks": [entry]}
    return groups


def _claude(project: ProjectFiles) -> list[Insert]:
    return [
        JsonServer(".mcp.json", ("mcpServers",), CLAUDE_SERVER),
        _claude_instructions(project),
        HookEntries(".claude/settings.json", hook_groups("claude")),
    ]


def _claude_instructions(project: ProjectFiles) -> Instructions:
    name = project.first(*_CLAUDE)
    if project.has(SHARED):
        with suppress(UneditableError):
            text, shared = project.text(name), system.relative_path(SHARED, os.path.dirname(name) or ".")
            imported = re.compile(rf"(?m)^@(?:\./)?{re.escape(shared)}\s*$")
            if project.locate(name) == project.locate(SHARED):
                return Instructions(name)
            if imported.search(without_block(text)):
                return Instructions(name if Instructions(name).is_in(text) else SHARED)
        with suppress(UneditableError):
            # Claude Code reads AGENTS.md only while there is no CLAUDE.md, so the one that we make imports it.
            if name == _CLAUDE[0] and not without_block(project.text(name)):
                return Instructions(name, imports=SHARED)
    return Instructions(name)


def _codex(project: ProjectFiles) -> list[Insert]:
    server, names = TomlServer(".codex/config.toml"), [SHARED]
    with suppress(UneditableError):
        if project.text(_OVERRIDE).strip():
            names.insert(0, _OVERRIDE)
        names += _names(servers.read_toml(project.text(server.file)).get("project_doc_fallback_filenames"))
    instructions = Instructions(project.first(*names), read_bytes=32 << 10)
    return [server, instructions, HookEntries(".codex/hooks.json", hook_groups("codex"))]


def _gemini(project: ProjectFiles) -> list[Insert]:
    settings, names = ".gemini/settings.json", list[str]()
    for file in (settings, os.path.expanduser(f"~/{settings}")):
        with suppress(UneditableError):
            text = project.text(file)
            names = names or _names(jsonc.get(text, ("context", "fileName")) or jsonc.get(text, ("contextFileName",)))
    return [
        JsonServer(settings, ("mcpServers",), servers.ENTRY),
        _one_of(project, names or [_GEMINI]),
        HookEntries(settings, hook_groups("gemini")),
    ]


def _opencode(project: ProjectFiles) -> list[Insert]:
    file, nested = project.first(*_OPENCODE), None
    with suppress(UneditableError):
        nested = jsonc.get(project.text(file), ("mcp", "servers"))
    # Version 2 keeps them one level down, where version 1 would see a server that is named "servers".
    second = isinstance(nested, dict) and all(isinstance(entry, dict) for entry in nested.values())
    server = JsonServer(file, ("mcp", "servers") if second else ("mcp",), _OPENCODE_ENTRY, _OPENCODE_SCHEMA)
    script = HookScript(
        ".opencode/plugins/git-agentpack.js", Path(__file__).with_name("opencode.js").read_text("utf-8")
    )
    return [server, Instructions(project.first(SHARED, _CLAUDE[0])), script]


def _cursor(project: ProjectFiles) -> list[Insert]:
    rule = Instructions(".cursor/rules/git-agentpack.mdc", front_matter=_RULE)
    return [JsonServer(".cursor/mcp.json", ("mcpServers",), _STDIO), rule]


def _copilot(project: ProjectFiles) -> list[Insert]:
    # It reads the other agents' instructions too.
    holding = [name for name in (SHARED, _CLAUDE[0], _GEMINI) if _has_block(project, name)]
    return [JsonServer(".github/mcp.json", ("mcpServers",), _STDIO), _one_of(project, [_COPILOT, *holding])]


def _aider(project: ProjectFiles) -> list[Insert]:
    read = []
    with suppress(UneditableError):
        read = [name for name in aider_read.listed(project.text(aider_read.FILE)) if not os.path.isabs(name)]
    usual = [name for name in read if os.path.basename(name) in (_CONVENTIONS, SHARED, _GEMINI, _CLAUDE[0])]
    instructions = _one_of(project, usual or [_CONVENTIONS])
    return [instructions, ReadEntry(aider_read.FILE, instructions.file)]


RECIPES = {
    # The order matters: where an agent's instructions go can depend on a file that an earlier one makes.
    "codex": Recipe(
        _codex, "Codex reads .codex/ once you trust the project, and runs the hooks once you trust them in `/hooks`"
    ),
    "gemini": Recipe(_gemini, "Gemini CLI reads .gemini/settings.json only in a folder that you trust"),
    "aider": Recipe(_aider, "aider has no MCP: `git agentpack wrap aider --task TASK` starts it with a pack"),
    "opencode": Recipe(_opencode, "restart opencode to load the server"),
    "cursor": Recipe(_cursor, "switch the server on in Cursor's MCP settings"),
    "claude": Recipe(_claude, "restart Claude Code, and approve the project's server when it asks"),
    "copilot": Recipe(_copilot, "Copilot CLI reads .github/mcp.json only in a folder that you trust"),
}


def named(names: str | Iterable[str]) -> list[str]:
    """The agents of these names, each once, in the order in which they are set up."""
    wanted = [name.lower() for name in ([names] if isinstance(names, str) else names)]
    for name in wanted:
        if name not in RECIPES:
            raise UsageError(f"no agent is named '{one_line(name, 40)}'", f"use one of {', '.join(AGENTS)}")
    return [name for name in RECIPES if name in wanted]


def earlier_places() -> list[Insert]:
    """Where an insert may have gone while the project had other files."""
    return [
        *map(Instructions, (*_CLAUDE, SHARED, _OVERRIDE, _GEMINI, _CONVENTIONS, _COPILOT)),
        *(
            JsonServer(file, keys, _OPENCODE_ENTRY, _OPENCODE_SCHEMA)
            for file in _OPENCODE
            for keys in (("mcp",), ("mcp", "servers"))
        ),
        ReadEntry(aider_read.FILE, _CONVENTIONS),
    ]


def _one_of(project: ProjectFiles, names: list[str]) -> Instructions:
    """The agent reads them all, so one block is enough."""
    holding = (name for name in names if _has_block(project, name))
    return Instructions(next(holding, project.first(*names)))


def _has_block(project: ProjectFiles, name: str) -> bool:
    try:
        return Instructions(name).is_in(project.text(name))
    except UneditableError:
        return False


def _names(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [name for name in values if isinstance(name, str) and name and name.isprintable()]

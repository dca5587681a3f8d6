"""What each agent gets, and in which of the project's files."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from agentpack_git.errors import UsageError
from agentpack_git.install.agents import NAMES, hook, jsonc, reading, servers
from agentpack_git.install.agents.hook import PromptHook
from agentpack_git.install.agents.instructions import Instructions, without_block
from agentpack_git.install.agents.piece import Piece, UneditableError
from agentpack_git.install.agents.project import Project
from agentpack_git.install.agents.reading import Reading
from agentpack_git.install.agents.servers import JsonServer, TomlServer
from agentpack_git.text import one_line

SHARED = "AGENTS.md"
_CLAUDE = ("CLAUDE.md", ".claude/CLAUDE.md")
_OVERRIDE, _GEMINI, _CONVENTIONS = "AGENTS.override.md", "GEMINI.md", "CONVENTIONS.md"
_OPENCODE = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
_OPENCODE_ENTRY = {"type": "local", "command": servers.COMMAND}
_RULE = "---\ndescription: Getting the context for a task from git agentpack\nalwaysApply: true\n---\n"
_STDIO = {"type": "stdio", **servers.ENTRY}
_AIDER = ".aider.conf.yml"


@dataclass(frozen=True)
class Recipe:
    pieces: Callable[[Project], list[Piece]]
    afterwards: str
    """What the agent will want from its user."""


def _claude(project: Project) -> list[Piece]:
    return [
        JsonServer(".mcp.json", ("mcpServers",), _STDIO),
        _claude_instructions(project),
        PromptHook(".claude/settings.json", "UserPromptSubmit", {"timeout": hook.SECONDS}),
    ]


def _claude_instructions(project: Project) -> Instructions:
    name = project.first(*_CLAUDE)
    if project.has(SHARED):
        with suppress(UneditableError):
            text, shared = project.text(name), os.path.relpath(SHARED, os.path.dirname(name) or ".")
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


def _codex(project: Project) -> list[Piece]:
    server, fallbacks, names = TomlServer(".codex/config.toml"), [], [SHARED]
    with suppress(UneditableError):
        names = [_OVERRIDE] * bool(project.text(_OVERRIDE).strip()) + names
        fallbacks = _names(servers.read_toml(project.text(server.file)).get("project_doc_fallback_filenames"))
    return [server, Instructions(project.first(*names, *fallbacks), read_bytes=32 << 10)]


def _gemini(project: Project) -> list[Piece]:
    settings, names = ".gemini/settings.json", list[str]()
    for file in (settings, os.path.expanduser(f"~/{settings}")):
        with suppress(UneditableError):
            text = project.text(file)
            names = names or _names(jsonc.get(text, ("context", "fileName")) or jsonc.get(text, ("contextFileName",)))
    return [
        JsonServer(settings, ("mcpServers",), servers.ENTRY),
        _one_of(project, names or [_GEMINI]),
        PromptHook(settings, "BeforeAgent", {"name": "agentpack", "timeout": hook.SECONDS * 1000}),
    ]


def _opencode(project: Project) -> list[Piece]:
    file, nested = project.first(*_OPENCODE), None
    with suppress(UneditableError):
        nested = jsonc.get(project.text(file), ("mcp", "servers"))
    # Version 2 keeps them one level down, where version 1 would see a server that is named "servers".
    second = isinstance(nested, dict) and all(isinstance(entry, dict) for entry in nested.values())
    server = JsonServer(file, ("mcp", "servers") if second else ("mcp",), _OPENCODE_ENTRY)
    return [server, Instructions(project.first(SHARED, _CLAUDE[0]))]


def _cursor(project: Project) -> list[Piece]:
    rule = Instructions(".cursor/rules/git-agentpack.mdc", front_matter=_RULE)
    return [JsonServer(".cursor/mcp.json", ("mcpServers",), _STDIO), rule]


def _aider(project: Project) -> list[Piece]:
    read = []
    with suppress(UneditableError):
        read = [name for name in reading.listed(project.text(_AIDER)) if not os.path.isabs(name)]
    usual = [name for name in read if os.path.basename(name) in (_CONVENTIONS, SHARED, _GEMINI, _CLAUDE[0])]
    instructions = _one_of(project, usual or [_CONVENTIONS])
    return [instructions, Reading(_AIDER, instructions.file)]


RECIPES = {
    # Each comes after those that may make a file which decides where its own instructions go.
    "codex": Recipe(_codex, "Codex reads .codex/config.toml once you have trusted the project"),
    "gemini": Recipe(_gemini, "Gemini CLI reads .gemini/settings.json only in a folder that you trust"),
    "aider": Recipe(_aider, "aider has no MCP: `git agentpack wrap aider --task TASK` starts it with a pack"),
    "opencode": Recipe(_opencode, "restart opencode to load the server"),
    "cursor": Recipe(_cursor, "switch the server on in Cursor's MCP settings"),
    "claude": Recipe(_claude, "restart Claude Code, and approve the project's server when it asks"),
}


def named(names: str | Iterable[str]) -> list[str]:
    """Once each, in the order in which they are set up."""
    wanted = [name.lower() for name in ([names] if isinstance(names, str) else names)]
    for name in wanted:
        if name not in RECIPES:
            raise UsageError(f"no agent is named '{one_line(name, 40)}'", f"use one of {', '.join(NAMES)}")
    return [name for name in RECIPES if name in wanted]


def earlier_places() -> list[Piece]:
    """Where a piece may have gone while the project had other files."""
    return [
        *map(Instructions, (*_CLAUDE, SHARED, _OVERRIDE, _GEMINI, _CONVENTIONS)),
        *(JsonServer(file, keys, _OPENCODE_ENTRY) for file in _OPENCODE for keys in (("mcp",), ("mcp", "servers"))),
        Reading(_AIDER, _CONVENTIONS),
    ]


def _one_of(project: Project, names: list[str]) -> Instructions:
    """The agent reads them all, so one block is enough."""
    for name in names:
        with suppress(UneditableError):
            if Instructions(name).is_in(project.text(name)):
                return Instructions(name)
    return Instructions(project.first(*names))


def _names(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [name for name in values if isinstance(name, str) and name and name.isprintable()]

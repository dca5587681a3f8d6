"""What an agent reads when a tool fails: the command's own message and hint, and how to follow that with tools."""

import re

from agentpack_git.errors import RepositoryError, explained
from agentpack_git.mcp_server.tools import TOOLS
from agentpack_git.text import one_line

_COMMANDS = {"find": "find_code", "pack": "pack_context", "retrieve": "retrieve_context", "memory": "search_memory"}
_ARGUMENTS = {parameter.name for tool in TOOLS.values() for parameter in tool.parameters}
_MENTION = re.compile(r"git agentpack (\w+)|(?<![\w-])--([a-z-]+)")


def explain(error: Exception) -> str:
    failure = explained(error)
    message, hint = failure.message, failure.hint
    if isinstance(error, RepositoryError):
        hint += "; the server works where it was started, so register it as `git -C REPOSITORY agentpack mcp`"
    lines = {"error": message, "hint": hint, "with these tools": _as_tools(hint)}
    return "\n".join(f"{label}: {one_line(text, 1000)}" for label, text in lines.items() if text)


def _as_tools(hint: str) -> str:
    found = {}
    for mention in _MENTION.finditer(hint):
        if mention[1] in _COMMANDS:
            found[mention[0]] = _COMMANDS[mention[1]]
        elif mention[2] and (name := mention[2].replace("-", "_")) in _ARGUMENTS:
            found[mention[0]] = f"the argument {name}"
    return "; ".join(f"`{words}` is {meaning}" for words, meaning in found.items())

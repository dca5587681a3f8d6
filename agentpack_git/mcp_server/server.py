"""The stdio server. It keeps modules and the tokenizer warm, but no view of the repository, so none can go stale."""

import gc
import os
import re
import signal
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

import anyio
from anyio import from_thread, to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from agentpack_git import __version__, tokens
from agentpack_git.agents.table import tool_bytes
from agentpack_git.errors import AgentpackError, RepositoryError, UsageError, explained
from agentpack_git.git.repo import discover
from agentpack_git.mcp_server import arguments
from agentpack_git.mcp_server.paging import Answers
from agentpack_git.mcp_server.tools import INSTRUCTIONS, TOOLS, Tool, pack_context, retrieve_context
from agentpack_git.pack.registry import Requester
from agentpack_git.progress import Progress
from agentpack_git.text import one_line, well_formed

_Context = ServerRequestContext[Any]
_PROGRESS_SECONDS = 0.5
"""The least time between two reports of progress, so that a quick pack sends none."""
_COMMANDS = {
    "find": "find_code",
    "pack": "pack_context",
    "retrieve": "retrieve_context",
    "memory": "search_memory",
    "trace": "trace_code",
}
_ARGUMENTS = {parameter.name for tool in TOOLS.values() for parameter in tool.parameters}
_MENTION = re.compile(r"git agentpack (\w+)|(?<![\w-])--([a-z-]+)")


def serve() -> None:
    """Answer until stdin ends."""
    # A short command hardly collects garbage, but a server runs all day. What is loaded by now need not be collected.
    gc.freeze()
    gc.set_threshold(100_000, 5, 10)
    # A thread that waits for stdin cannot be cancelled, so Ctrl-C would hang. Every file is written atomically.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        anyio.run(_run)
    except* BrokenPipeError:  # The client has gone.
        pass


async def _run() -> None:
    calls = _Calls()
    server: Server[Any] = Server(
        "agentpack",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=calls.answer,
    )
    async with stdio_server() as (incoming, outgoing), anyio.create_task_group() as background:
        background.start_soon(partial(to_thread.run_sync, _warm_up, limiter=calls.one_pack))
        await server.run(incoming, outgoing, server.create_initialization_options())


def _warm_up() -> None:
    """Load what a pack needs before the first call. The repository is not indexed, since the agent may never ask."""
    import_module("agentpack_git.pack.packing")
    tokens.counter()


async def _list_tools(context: _Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    described = [
        types.Tool(
            name=tool.name,
            title=tool.title,
            description=tool.description,
            input_schema=arguments.schema(tool.parameters),
            # The protocol ignores `destructive_hint` for a tool that only reads, and each word costs tokens.
            annotations=types.ToolAnnotations(
                read_only_hint=tool.read_only, destructive_hint=None if tool.read_only else False, open_world_hint=False
            ),
        )
        for tool in TOOLS.values()
    ]
    return types.ListToolsResult(tools=described)


class _Calls:
    """Each call runs on a thread of its own."""

    def __init__(self) -> None:
        self.one_pack = anyio.CapacityLimiter(1)
        """Packs take turns: two at once would index the same files twice, and on one interpreter gain nothing."""
        self._answers = Answers()
        self._requester = Requester()
        self._folders: list[Path] = []
        with suppress(OSError, AgentpackError):  # Outside a repository the server starts, and each tool refuses.
            self._folders.append(Path.cwd())
            self._folders.append(discover().root)

    async def answer(self, context: _Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text, failed = await self._call(context, params.name, params.arguments or {}), False
        except Exception as error:
            if os.environ.get("AGENTPACK_DEBUG") and not isinstance(error, AgentpackError):
                traceback.print_exc()
            text, failed = _refusal(error), True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    async def _call(self, context: _Context, name: str, sent: Mapping[str, object]) -> str:
        if name not in TOOLS:
            raise UsageError(f"no tool is named '{one_line(name, 40)}'", f"use one of {', '.join(TOOLS)}")
        tool = TOOLS[name]
        given = arguments.read(tool.parameters, sent)
        if (page := given.pop("page", 1)) not in (0, 1):
            return self._answers.later_page(name, given, page)
        arguments.require(tool.parameters, given)
        client = context.session.client_params
        limit = tool_bytes(client.client_info.name if client else "")
        if tool.answer is pack_context:
            work = partial(self._first_page, tool, given, limit, requester=self._requester, progress=_reporter(context))
            return await to_thread.run_sync(work, limiter=self.one_pack)
        own = {"requester": self._requester} if tool.answer is retrieve_context else {}
        return await to_thread.run_sync(partial(self._first_page, tool, given, limit, **own))

    def _first_page(self, tool: Tool, given: Mapping[str, object], limit: int, **more: object) -> str:
        self._enter()
        # A path that is not UTF-8 would break the encoder, and with it the connection.
        return self._answers.first_page(tool.name, given, well_formed(tool.answer(**given, **more)), limit)

    def _enter(self) -> None:
        """Enter our folder again, or else the top of its work tree. A branch switch may have replaced or deleted it."""
        for folder in self._folders:
            with suppress(OSError):
                return os.chdir(folder)
        raise RepositoryError("the folder that the server was started in is gone", "restart it")


def _reporter(context: _Context) -> Progress:
    """Tells a client that asked for progress that a first, slow pack is alive."""
    due, reports = time.monotonic() + _PROGRESS_SECONDS, count(1)

    def report(step: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_SECONDS
            # The protocol's figure must only grow, while ours starts again with each step.
            from_thread.run(context.session.report_progress, next(reports), None, f"{step}: {done}/{total}")

    return report


def _refusal(error: Exception) -> str:
    """What an agent reads when a tool fails: the command's own message and hint, and how to follow that with tools."""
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

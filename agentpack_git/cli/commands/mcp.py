"""`git agentpack mcp`."""

import sys

import click

from agentpack_git.cli.terminal import note
from agentpack_git.errors import UsageError

GROUP = "Agents"


@click.command("mcp")
def command() -> None:
    """Serve packs, retrieval, compression and memory to an agent over MCP.

    The agent starts this command and talks to it on stdin and stdout. `git agentpack init --agent NAME` registers it.
    """
    if sys.stdin is None or sys.stdout is None:
        raise UsageError("the server needs stdin and stdout", "register it with `git agentpack init --agent NAME`")
    if sys.stdin.isatty():
        note("Waiting for an MCP client on stdin; Ctrl-D ends it. `git agentpack init --agent NAME` registers it.")
    from agentpack_git.mcp_server.server import serve

    serve()

"""The server as a real subprocess, behind the SDK's client."""

import os
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal


class Session:
    """A blocking face on the client."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def start(self, tool, /, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def call(self, tool, /, **arguments):
        return self.text(self.start(tool, **arguments))

    def refusal(self, tool, /, **arguments):
        return self.text(self.start(tool, **arguments), failed=True)

    @staticmethod
    def text(future, failed=False):
        result = future.result(240)
        (block,) = result.content
        assert result.is_error == failed, block.text
        assert result.structured_content is None and "Traceback" not in block.text and "a bug" not in block.text
        return block.text


@pytest.fixture
def connect():
    from mcp import Client, StdioServerParameters  # Slow, so not while tests are collected.

    @contextmanager
    def session(folder):
        server = StdioServerParameters(command="git", args=["agentpack", "mcp"], cwd=folder, env=dict(os.environ))
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
            yield Session(portal, client)

    return session

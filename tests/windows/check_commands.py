"""The commands, the MCP server and both kinds of hook, on Windows. `.ci/windows` runs this under wine."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox import Sandbox

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows, or wine")

CART = "def total(items):\r\n    return sum(items)  # größe\r\n"
BROKEN, ROUNDED = CART.replace("sum", "max"), CART.replace("sum(items)", "round(sum(items))")
CHECK = "grep -q 'sum(' src/cart.py || { echo 'src\\cart.py:2: error: no sum'; exit 1; }"


@pytest.fixture
def shop(tmp_path, request):
    shop = Sandbox.init(tmp_path / getattr(request, "param", "Kim's café"))
    shop.git("config", "core.autocrlf", "true")
    files = {"src/cart.py": CART, "src/pay.py": "from cart import total\r\n\r\ndef pay():\r\n    return total([])\r\n"}
    shop.commit("Start", files | {".env": "KEY=hunter2hunter2\n", "private/plan.txt": "x", ".agentignore": "private/"})
    return shop


def in_git_bash(path):
    return f"/{path.drive[0].lower()}{path.as_posix()[2:]}"


def test_reading_commands_take_either_separator(shop):
    assert "    return sum(items)  # größe\n" in shop.run("pack", "round the total of *items in $HOME").stdout
    for path in ("src\\cart.py", str(shop.root / "src/cart.py"), in_git_bash(shop.root / "src/cart.py")):
        assert "## src/cart.py" in shop.run("retrieve", f"{path}::total").stdout
    for path in ("private\\plan.txt", ".env", str(shop.root / ".ENV"), "nul", "what?.py", "Q:\\cart.py"):
        assert re.match("error: (?!unexpected)", shop.run("retrieve", path, status=1).stderr)
    assert "src/pay.py" in shop.run("find", "total", "--in", "src\\*.py").stdout
    assert "src/pay.py" in shop.run("trace", "total", "--callers").stdout
    shop.write({"src/cart.py": CART.replace("(items):", "(items, tax):")})
    assert "src/pay.py" in shop.run("impact").stdout
    shop.commit("Add the tax to the total")
    for command in (
        "task",
        "stats",
        "perf",
        "memory",
        "handoff",
        "dashboard",
        "gc",
        "benchmark",
        "skill list",
        "trust",
    ):
        shop.run(*command.split())


def test_programs_batch_files_and_shell_lines_run(shop):
    shop.write({"say.cmd": "@echo off\r\necho said %1\r\nexit /b 3\r\n", "check.sh": "#!/bin/sh\necho checked $1\n"})
    assert 'said "a&b"' in shop.run("run", "--", ".\\say", "a&b", status=3).stdout
    assert "checked it" in shop.run("run", "--", "./check.sh", "it").stdout
    shop.run("run", "--", "no-such-program", status=127)
    shop.run("run", "--timeout", "1", "--", sys.executable, "-c", "import time; time.sleep(200)", status=124)
    assert "hunter2" not in shop.run("run", "--", "cat", ".\\.env").stdout
    assert "no sum" in shop.run("compress-output", stdin="error: no sum\r\n".encode("utf-16")).stdout
    assert (
        "started" in shop.run("wrap", "--task", "round it", "--", "sh", "-c", "echo started; exit 4", status=4).stdout
    )
    assert "does not run on Windows" in shop.run("work", "round it", "--run", "--runner", "true", status=1).stderr


# The shell that stands in under wine misreads what Git prints unless it is ASCII.
@pytest.mark.parametrize("shop", ["Kim's shop"], indirect=True)
def test_gits_hooks_note_a_commit_and_guard_a_push(shop, tmp_path):
    shop.write({".git/hooks/post-commit": "#!/bin/sh\necho theirs > .git/theirs\n"})
    shop.run("init", "--agent", "claude", "--yes")
    shop.run("pack", "round the total of items")
    shop.commit("Round the total", {"src/cart.py": ROUNDED})
    assert "src/cart.py" in shop.run("show").stdout
    assert shop.read(".git/theirs") == "theirs\n"
    shop.run("remember", "Totals are whole cents, since the bank refuses fractions", "--about", "src\\cart.py::total")
    assert "whole cents" in shop.run("why", "src\\cart.py::total").stdout
    shop.git("config", "agentpack.verify", CHECK)
    shop.run("finish")
    shop.git("remote", "add", "origin", Sandbox.init(tmp_path / "remote", "--bare").root.as_posix())
    shop.git("push", "-q", "origin", "main")
    shop.run("sync", "--yes")
    shop.commit("Break the total", {"src/cart.py": BROKEN})
    shop.write({"src/cart.py": CART})
    assert "no sum" in shop.call("git", "push", "origin", "main", status=1).stderr
    assert not shop.hook_failures()
    shop.run("doctor")
    shop.run("uninstall", "--yes")
    assert "agentpack" not in shop.read(".git/hooks/post-commit")


def test_an_agents_hooks_and_its_transcript(shop, home):
    folder = str(shop.root)[0].lower() + str(shop.root)[1:]  # As Visual Studio Code spells it.

    def hook(name, **more):
        event = {"hook_event_name": name, "session_id": "s", "cwd": folder, **more}
        return shop.run("hook", "claude", stdin=json.dumps(event, ensure_ascii=False)).stdout

    shop.git("config", "agentpack.verify", CHECK)
    shop.run("init", "--yes")
    assert "src/cart.py" in hook("UserPromptSubmit", prompt="fix the rounding of `total` in src\\cart.py")
    shop.write({"src/cart.py": BROKEN})
    log = "".join(f"tests\\test_cart.py::test_{n} PASSED\r\n" for n in range(900)) + "=== 900 passed in 1.00s ===\r\n"
    command = {"command": "$env:CI=1; & .venv\\Scripts\\python.exe -m pytest"}
    assert "900 passed" in hook(
        "PostToolUse", tool_name="PowerShell", tool_input=command, tool_response={"stdout": log}
    )
    assert "no sum" in hook("Stop")
    assert not shop.hook_failures()

    edit = {"type": "tool_use", "id": "1", "name": "Edit", "input": {"file_path": f"{folder}\\src\\cart.py"}}
    turns = (("user", "use the largest item as the total"), ("assistant", [edit]))
    lines = ({"type": who, "cwd": folder, "message": {"role": who, "content": said}} for who, said in turns)
    name = Path(".claude/projects", re.sub("[^a-zA-Z0-9]", "-", folder), "s.jsonl").as_posix()
    Sandbox(home).write({name: "".join(f"{json.dumps(line)}\n" for line in lines)})
    assert "largest item" in shop.run("handoff").stdout


def test_the_mcp_server_answers(shop):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["git", "agentpack", "mcp"], cwd=shop.root, **pipes) as server:

        def send(method, params, **more):
            server.stdin.write(
                json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode() + b"\n"
            )
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"] if more else None

        client = {"name": "test", "version": "1"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=1)
        send("notifications/initialized", {})
        packed = send("tools/call", {"name": "pack_context", "arguments": {"task": "round the total of items"}}, id=2)
        assert "größe" in packed["content"][0]["text"]
    assert server.returncode == 0

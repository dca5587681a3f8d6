"""Agents and Git clients whose PATH lacks us, as when they are started from the Dock, and the shells that they use."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from agentpack_git.agents.inserts.hooks import command
from agentpack_git.api import setup

from calls import doctor

pytestmark = pytest.mark.posix("the Dock is imitated with the tools of POSIX")

PLUGIN = Path(__file__).parents[2] / "plugins/claude"
SHELLS = {"sh": ["-c"], "bash": ["-c"], "zsh": ["-fc"], "pwsh": ["-NoProfile", "-Command"]}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="on Windows every program has the user's PATH")


@pytest.fixture
def dock(tmp_path):
    """The PATH that macOS gives such a program, with the git that the tests use."""
    (tmp_path / "bare").mkdir()
    (tmp_path / "bare/git").symlink_to(shutil.which("git"))
    return {"PATH": f"{tmp_path / 'bare'}:/usr/bin:/bin:/usr/sbin:/sbin"}


def prompted(project, line, env, shell="sh", cwd="."):
    event = {"session_id": os.urandom(4).hex(), "cwd": str(project.root / cwd), "prompt": "round the invoice total"}
    return project.call(shutil.which(shell), *SHELLS[shell], line, stdin=json.dumps(event), env=env, cwd=cwd)


def serves(project, entry, env):
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})
    return "serverInfo" in project.call(entry["command"], *entry["args"], stdin=f"{request}\n", env=env).stdout


@pytest.mark.parametrize("shell", SHELLS)
def test_a_hook_is_silent_where_we_are_absent_and_answers_once_init_has_run(project, dock, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    assert prompted(project, command("hook claude"), dock, shell).stdout == ""
    absent = prompted(project, command("hook gemini"), dock, shell)
    assert (absent.stdout, absent.stderr) == ("", "")
    setup.init(cwd=project.root)
    for arguments in ("hook claude", "hook claude --everywhere", "hook gemini"):
        assert "invoice_total" in prompted(project, command(arguments), dock, shell, cwd="shop").stdout


def test_the_server_and_the_released_hook_line_work_too(project, dock, monkeypatch):
    setup.init(agents=["claude"], cwd=project.root)
    assert serves(project, json.loads(project.read(".mcp.json"))["mcpServers"]["agentpack"], dock)
    assert "def invoice_total" in prompted(project, "git agentpack hook claude 2>/dev/null || true", dock).stdout
    monkeypatch.setenv("PATH", dock["PATH"])
    assert doctor(cwd=project.root).ok


def test_a_command_keeps_its_folder_arguments_and_status_in_a_linked_work_tree(project, dock, tmp_path):
    setup.init(cwd=project.root)
    project.git("worktree", "add", "-q", "--detach", tmp_path / "side tree")
    here = {"cwd": tmp_path / "side tree/shop", "env": dock}
    assert "def login" in project.run("retrieve", "login.py", **here).stdout
    done = project.run("run", "--", "sh", "-c", 'echo "$PWD" "$1"; exit 3', "sh", "it's $one", status=3, **here)
    assert f"{here['cwd']} it's $one" in done.stdout


def test_a_push_finds_the_tools_that_init_could_find(shop, dock, tmp_path, monkeypatch):
    shop.script("../homebrew/lint", "#!/bin/sh\necho the linter ran; exit 1\n")
    monkeypatch.setenv("PATH", f"{tmp_path / 'homebrew'}:{os.environ['PATH']}")
    shop.git("config", "agentpack.verify", "lint")
    setup.init(cwd=shop.root)
    shop.git("init", "-q", "--bare", tmp_path / "origin")
    assert "the linter ran" in shop.call("git", "push", tmp_path / "origin", "main", env=dock, status=1).stderr


def test_the_plugin_needs_no_init_after_an_install_by_uv(project, dock, home):
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/git-agentpack").symlink_to(shutil.which("git-agentpack"))
    line = json.loads((PLUGIN / "hooks/hooks.json").read_text())["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    assert "def invoice_total" in prompted(project, line, dock).stdout
    assert serves(project, json.loads((PLUGIN / ".mcp.json").read_text())["mcpServers"]["agentpack"], dock)


def test_an_alias_of_the_users_own_stays(project):
    project.git("config", "alias.agentpack", "!uvx agentpack-git")
    setup.init(cwd=project.root)
    setup.uninstall(cwd=project.root)
    assert project.git("config", "--get-all", "alias.agentpack") == "!uvx agentpack-git"


def test_init_renews_a_released_line_and_keeps_the_time_out_that_the_user_chose(project):
    old = {"type": "command", "command": "git agentpack hook claude 2>/dev/null || true", "timeout": 7}
    project.write({".claude/settings.json": json.dumps({"hooks": {"Stop": [{"hooks": [old]}]}})})
    setup.init(agents=["claude"], cwd=project.root)
    renewed = json.loads(project.read(".claude/settings.json"))["hooks"]["Stop"]
    assert renewed == [{"hooks": [old | {"command": command("hook claude")}]}]

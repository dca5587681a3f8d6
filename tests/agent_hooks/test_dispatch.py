"""What holds for all hooks: real agents' events are understood, silence is cheap, and no input fails one."""

import json
import sys
from pathlib import Path

import pytest
from agent_hooks.sending import BROKEN, EDITS, edit, payload, send

from agentpack_git import __version__
from agentpack_git.agent_hooks import dispatch
from agentpack_git.agent_hooks.events import HookEvent
from agentpack_git.agents import recipes
from agentpack_git.agents.table import AGENTS
from agentpack_git.api import setup

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("agent", EDITS)
def test_a_conversation_of_a_real_agent_is_answered(project, home, agent):
    """A prompt, an edit, a failing `make test` and two stops, as `.ci/agents` recorded them."""
    project.git("config", "agentpack.verify", "grep round shop/invoice.py")
    answers = []
    for line in (ROOT / f"tests/real_agents/recorded/{agent}-hooks.jsonl").read_text().splitlines():
        line = line.replace("ROOT", str(project.root)).replace("HOME", str(home))
        event = HookEvent(agent, json.loads(line.replace("module 1\\n", "module 1\\n" * 2000)))
        if event.kind == "edit":
            project.run("remember", "Totals are whole cents.", "--about", "shop/invoice.py")
            project.write(BROKEN)
        answers += filter(None, [dispatch.answer(event)])
    pack, fact, *summary, refusal = answers
    assert "return round(sum(lines))" in pack and "whole cents" in fact and "do not pass" in refusal
    assert ["raw log: " in text for text in summary] == ([] if agent in ("claude", "codex") else [True])


def test_silence_loads_nothing_slow(noted):
    assert edit(noted) and send(noted, "UserPromptSubmit", prompt="the invoice total is rounded wrongly")
    events = [
        payload(noted, "UserPromptSubmit", prompt="The invoice total is still off."),
        payload(noted, "PostToolUse", tool_name="Edit", tool_input=EDITS["claude"][2]),
        payload(noted, "SessionStart", source="startup"),
        payload(noted, "UserPromptSubmit", prompt="Yes, that's fine. Commit it!"),
        payload(noted, "PostToolUse", tool_name="Bash", tool_input={"command": "git status"}),
        payload(noted, "PostToolUse", tool_name="Edit", tool_input={"file_path": "shop/invoice.py"}),
        payload(noted, "Stop"),
    ]
    script = """if True:
        import sys
        slow = {"dataclasses", "subprocess", "pathlib", "click"} - sys.modules.keys()
        from agentpack_git.cli import agent_hook
        agent_hook.run(sys.argv[1:])
        print(*slow & sys.modules.keys(), end="")
    """
    assert [
        noted.call(sys.executable, "-c", script, "hook", "claude", stdin=json.dumps(one)).stdout for one in events
    ] == [""] * 7


@pytest.mark.parametrize("value", [None, 7, "\0\ud800", [[]], {"command": [], "file_path": "/\0", "edits": [1]}])
def test_no_event_fails_a_hook(project, value):
    fields = dict.fromkeys(("tool_input", "tool_response", "source", "prompt", "transcript_path", "session"), value)
    fields |= dict.fromkeys(("agent_id", "background_tasks"), value)
    for agent, (after, tool, _) in EDITS.items():
        for name in ("SessionStart", "PreToolUse", after, "Stop"):
            for used in (tool, *AGENTS[agent].shell_tools):
                assert send(project, name, agent, tool_name=used, **fields) == ""


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_a_plugin_has_the_hooks_of_init_and_yields_to_them(noted, agent):
    listed = json.loads((ROOT / "plugins" / agent / "hooks/hooks.json").read_text())["hooks"]
    assert listed == {event: [group] for event, group in recipes.hook_groups(agent, " --everywhere").items()}
    manifest = {"claude": "claude/.claude-plugin/plugin.json", "gemini": "gemini/gemini-extension.json"}[agent]
    assert json.loads((ROOT / "plugins" / manifest).read_text())["version"] == __version__
    name, tool, arguments = EDITS[agent]

    def call(session):
        given = payload(noted, name, session, tool_name=tool, tool_input=arguments)
        return noted.call("sh", "-c", listed[name][0]["hooks"][0]["command"], stdin=json.dumps(given)).stdout

    assert "outlive a logout" in call("one")
    setup.init(agents=[agent], cwd=noted.root)
    assert call("two") == ""


@pytest.mark.parametrize("again", [True, False])
def test_the_lines_of_the_first_release_go_with_init_or_uninstall(project, again):
    def group(line, **more):
        return {**more, "hooks": [{"type": "command", "command": line, "timeout": 30}]}

    theirs, ours = group("./audit", matcher="Bash"), "git agentpack hook codex 2>/dev/null || true"
    old = {
        "UserPromptSubmit": [group("git agentpack prompt-hook 2>/dev/null || true")],
        "PreToolUse": [group(ours, matcher="^(Bash)$"), theirs],
        "PostToolUse": [group(ours, matcher="^(apply_patch)$")],
    }
    project.write({".codex/hooks.json": json.dumps({"hooks": old})})
    if again:
        setup.init(agents=["codex"], cwd=project.root)
        wanted = {event: [one] for event, one in recipes.hook_groups("codex").items()}
        assert json.loads(project.read(".codex/hooks.json"))["hooks"] == wanted | {"PreToolUse": [theirs]}
    setup.uninstall(yes=True, cwd=project.root)
    assert json.loads(project.read(".codex/hooks.json")) == {"hooks": {"PreToolUse": [theirs]}}

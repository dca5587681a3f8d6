"""The hooks on an edit, a stop and a resume. The events are those that the real agents sent; see `.ci/agents`."""

import json
import sys
from pathlib import Path

import pytest

from agentpack_git import __version__
from agentpack_git.agent_hooks import hooks
from agentpack_git.agents import hook_events, recipes
from agentpack_git.api import setup

ROOT = Path(__file__).parents[2]
TWO = "def login(user):\n    return user.check()\n\n\ndef logout(user):\n    return user.leave()\n"
PATCH = (
    "*** Begin Patch\n*** Update File: shop/login.py\n@@\n-    return None\n+    return user.leave()\n*** End Patch\n"
)
EDITS = {
    "claude": ("PostToolUse", "Edit", {"file_path": "shop/login.py", "new_string": "user.leave()"}),
    "codex": ("PostToolUse", "apply_patch", {"command": PATCH}),
    "gemini": ("AfterTool", "replace", {"file_path": "shop/login.py", "new_string": "user.leave()"}),
    "opencode": ("PostToolUse", "edit", {"filePath": "shop/login.py", "newString": "user.leave()"}),
}
CHECK = "echo >> ../runs; grep -q round shop/invoice.py || { echo 'shop/invoice.py:3: error: not rounded'; exit 1; }"
BROKEN = {"shop/invoice.py": "def invoice_total(lines):\n    return sum(lines)\n"}


def payload(project, name, session="s", **more):
    return json.dumps({"session_id": session, "cwd": str(project.root), "hook_event_name": name, **more})


def send(project, name, agent="claude", **more):
    return hooks.answer(hook_events.read(agent, payload(project, name, **more)))


def edit(project, agent="claude", **more):
    name, tool, arguments = EDITS[agent]
    return send(project, name, agent, tool_name=tool, tool_input=arguments, **more)


@pytest.fixture
def noted(project):
    project.commit("Add", {"shop/login.py": TWO})
    project.run("remember", "Sessions outlive a logout.", "--about", "shop/login.py::logout")
    return project


@pytest.fixture
def checked(project):
    project.git("config", "agentpack.verify", CHECK)
    return project


def runs(project):
    path = project.root.parent / "runs"
    return len(path.read_text()) if path.exists() else 0


def test_an_edit_brings_the_facts_about_its_own_lines_once(noted):
    noted.run("remember", "Checks are slow.", "--about", "shop/login.py::login")
    for agent in EDITS:
        told = edit(noted, agent, session=agent)
        assert "outlive a logout" in told and "Checks are slow" not in told
        assert edit(noted, agent, session=agent) == ""
    send(noted, "SessionStart", session="claude", source="compact")
    assert "outlive a logout" in edit(noted, session="claude")


@pytest.mark.parametrize(
    "last", ["    return user.leave(1)\n", "    return user.leave()\n    pass\n", "    return user.leave()\r\n"]
)
def test_a_later_edit_brings_what_an_earlier_one_in_that_file_did_not(noted, last):
    def write(text, new):
        noted.write({"shop/login.py": text})
        return send(
            noted, "PostToolUse", tool_name="Edit", tool_input={"file_path": "shop/login.py", "new_string": new}
        )

    assert write(TWO.replace("check()", "check(1)"), "check(1)") == ""
    assert write(f"import os\n{TWO}", "import os") == ""
    assert "outlive a logout" in write(TWO.replace("    return user.leave()\n", last), last.splitlines()[-1])


def test_facts_follow_a_renamed_file_and_are_not_told_after_a_pack_had_them(noted):
    assert "outlive a logout" in send(noted, "UserPromptSubmit", prompt="logout must call user.leave() twice")
    assert edit(noted) == ""
    noted.git("mv", "shop/login.py", "shop/door.py")
    noted.commit("Rename")
    written = {"tool_name": "Write", "tool_input": {"file_path": "shop/door.py"}}
    assert "outlive a logout" in send(noted, "PostToolUse", session="other", **written)


@pytest.mark.parametrize(("agent", "stop", "decision"), [("codex", "Stop", "block"), ("gemini", "AfterAgent", "deny")])
def test_a_stop_is_refused_once(checked, agent, stop, decision):
    send(checked, "UserPromptSubmit", prompt="go on")
    checked.write(BROKEN)
    refusal = json.loads(send(checked, stop, agent))
    assert refusal["decision"] == decision and "error: not rounded" in refusal["reason"]
    assert send(checked, "UserPromptSubmit", prompt=refusal["reason"]) == ""
    before = runs(checked)
    edit(checked, agent)
    assert [send(checked, stop, agent) for _ in range(3)] == ["", "", ""]
    assert runs(checked) == before


def test_a_refusal_covers_committed_edits_and_names_likely_companions(checked):
    for n in range(6):
        changed = {"shop/invoice.py": f"def invoice_total(lines):\n    return round({n})\n", "prices.yml": f"a: {n}\n"}
        checked.commit(f"Change {n}", changed)
    edit(checked)
    checked.commit("Break", BROKEN)
    assert "- prices.yml" in json.loads(send(checked, "Stop"))["reason"]


def test_nothing_runs_without_an_edit_or_trust_or_for_a_known_tree(checked):
    checked.write(BROKEN)
    checked.git("status")  # File times are coarse.
    send(checked, "UserPromptSubmit", prompt="go on")
    assert (send(checked, "Stop"), runs(checked)) == ("", 0)
    checked.write({"shop/invoice.py": "round\n"})
    for _ in range(2):
        edit(checked)
        assert (send(checked, "Stop"), runs(checked)) == ("", 1)
    checked.git("config", "--unset", "agentpack.verify")
    checked.write({"agentpack.yml": json.dumps({"verify": CHECK}), **BROKEN})
    edit(checked)
    assert (send(checked, "Stop"), runs(checked)) == ("", 1)


def test_an_old_failure_or_a_turn_that_cannot_be_recorded_refuses_nothing(checked):
    checked.write({".git/agentpack/turns": "", **BROKEN})
    assert send(checked, "Stop") == ""
    checked.write({".git/agentpack/turns": None})
    checked.commit("Break")
    checked.write({"shop/login.py": TWO})
    assert send(checked, "Stop") == "" and runs(checked)


def test_what_the_user_broke_before_the_conversation_is_not_the_agents_failure(checked):
    checked.write(BROKEN)
    checked.git("status")  # File times are coarse.
    send(checked, "UserPromptSubmit", prompt="go on")
    checked.write({"shop/login.py": TWO})
    assert send(checked, "Stop") == "" and runs(checked)


def test_the_task_and_its_pointers_come_back(project, tmp_path):
    def start(source, **more):
        return send(project, "SessionStart", source=source, transcript_path=str(tmp_path / "log"), **more)

    task = "the invoice total is rounded wrongly"
    (tmp_path / "log").write_text(json.dumps({"type": "user", "message": {"content": [{"text": task}]}}) + "\n{\n")
    assert start("compact") == "" and send(project, "UserPromptSubmit", prompt=task)
    assert start("startup") == "" and send(project, "UserPromptSubmit", prompt=task) == ""
    told = start("compact")
    assert task in told and "shop/invoice.py: 1-3 invoice_total" in told
    assert "return round" in send(project, "UserPromptSubmit", prompt=task)
    project.run("pack", "fix login for @admin")
    told = start("resume", session="other", agent="gemini")
    assert r"fix login for \\@admin" in told and "shop/login.py: 1-2" in told


@pytest.mark.parametrize("agent", EDITS)
def test_a_conversation_of_a_real_agent_is_answered(checked, home, monkeypatch, agent):
    """A prompt, an edit, a failing `make test` and two stops, as `.ci/agents` recorded them."""
    monkeypatch.setenv("SHELL", "/bin/bash")
    checked.write({home / ".claude/settings.json": json.dumps({"permissions": {"allow": ["Bash(make test:*)"]}})})
    answers = []
    for line in (ROOT / f"tests/real_agents/recorded/{agent}-hooks.jsonl").read_text().splitlines():
        event = hook_events.read(agent, line.replace("ROOT", str(checked.root)).replace("HOME", str(home)))
        if event.kind == hook_events.EDIT:
            checked.run("remember", "Totals are whole cents.", "--about", "shop/invoice.py")
            checked.write(BROKEN)
        answers += filter(None, [hooks.answer(event)])
    pack, fact, command, refusal = answers
    assert "return round(sum(lines))" in pack and "whole cents" in fact and "newly fail" in refusal
    assert ("hook --summarise 'make test'" if agent in ("claude", "codex") else "raw log: ") in command


def test_silence_loads_nothing_slow(noted):
    noted.run("remember", "Checks are slow.", "--about", "shop/login.py::login")
    assert edit(noted) and send(noted, "UserPromptSubmit", prompt="the invoice total is rounded wrongly")
    events = [
        payload(noted, "UserPromptSubmit", prompt="The invoice total is still off."),
        payload(noted, "PostToolUse", tool_name="Edit", tool_input=EDITS["claude"][2]),
        payload(noted, "SessionStart", source="startup"),
        payload(noted, "UserPromptSubmit", prompt="Yes, that's fine. Commit it!"),
        payload(noted, "PreToolUse", tool_name="Bash", tool_input={"command": "git status"}),
        payload(noted, "PostToolUse", tool_name="Edit", tool_input={"file_path": "shop/invoice.py"}),
        payload(noted, "Stop"),
    ]
    script = """if True:
        import atexit, sys
        slow = {"re", "typing", "pathlib", "enum", "click"} - sys.modules.keys()
        atexit.register(lambda: print(*slow & sys.modules.keys(), end=""))
        from agentpack_git.cli import main
        main()
    """
    assert [noted.call(sys.executable, "-c", script, "hook", "claude", stdin=one).stdout for one in events] == [""] * 7


@pytest.mark.parametrize("value", [None, 7, "\0\ud800", [[]], {"command": [], "file_path": "/\0", "edits": [1]}])
def test_no_event_fails_a_hook(project, value):
    fields = dict.fromkeys(("tool_input", "tool_response", "source", "prompt", "transcript_path", "session"), value)
    for agent, (after, tool, _) in EDITS.items():
        for name in ("SessionStart", "PreToolUse", after, "Stop"):
            for used in (tool, hook_events.SHELL_TOOLS[agent]):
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
        return noted.call("sh", "-c", listed[name][0]["hooks"][0]["command"], stdin=given).stdout

    assert "outlive a logout" in call("one")
    setup.init(agents=[agent], cwd=noted.root)
    assert call("two") == ""

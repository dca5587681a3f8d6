"""When the handoff arrives by itself, and when a conversation starts afresh."""

import json
import subprocess
import sys

import pytest
from agent_hooks.sending import added, payload, send

from agentpack_git.api import setup

from talks import AGENTS, Claude, Codex

LOCAL = ".claude/settings.local.json"
MID_WORK = {
    "interrupted": lambda talk: talk.run("make").user("[Request interrupted by user]"),
    "at a tool call": lambda talk: talk.read("README.md"),
    "plan mode": lambda talk: talk.call("EnterPlanMode", {}, "Entered").agent("Thinking."),
    "skill": lambda talk: talk.call("Skill", {"skill": "design"}, "Launching").agent("First part."),
    "skill, long ago": lambda talk: talk.call("Skill", {"skill": "design"}, "").run("x", "y" * 300_000).agent("Part."),
    "background": lambda talk: talk.call("Bash", {"command": "x"}, "", details={"backgroundTaskId": "b"}).agent(
        "Wait."
    ),
    "subagent": lambda talk: talk.call("Agent", {}, "Async agent launched.\nagentId: a1 (internal)").agent("Wait."),
    "long answer": lambda talk: talk.agent("word " * 2000),
    "refused stop": lambda talk: talk.agent("Done.").user("Stop hook feedback: it fails", isMeta=True),
}


def hook(project, talk, name, **more):
    return send(project, name, talk.name, session=talk.id, transcript_path=str(talk.path), **more)


def large(project, id="one", agent=Claude, context=90_000):
    return agent(project.root, id, context=context).user(f"Never round, in {id}.")


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_an_advised_clear_hands_over_again_and_again(project, agent):
    stop, talk = "AfterAgent" if agent == "gemini" else "Stop", large(project, agent=AGENTS[agent])
    for id in ("two", "three"):
        advice = json.loads(hook(project, talk.agent("Done."), stop))
        assert list(advice) == ["systemMessage"] and "90,000 tokens" in advice["systemMessage"]
        assert hook(project, talk.user("More.").agent("Done."), stop) == ""
        talk = AGENTS[agent](project.root, id, context=90_000)
        told = added(hook(project, talk, "SessionStart", source="clear"))
        assert hook(project, talk, "UserPromptSubmit", prompt="continue") == ""
        talk.user(f"Use cents, in {id}.")
    assert "> Never round, in one." in told and "> Use cents, in two." in told


def test_a_clear_follows_its_own_conversation_and_only_offers_unless_advised(project, tmp_path):
    ours = Claude(project.root, "ours")
    ours.path = tmp_path / "unusual.jsonl"
    hook(project, ours.user("OURS").agent("Done."), "SessionEnd", reason="clear")
    assert "OURS" in project.run("handoff").stdout
    hook(project, large(project, "parallel").agent("Done."), "Stop")
    new = Claude(project.root, "new")
    line = added(hook(project, new, "SessionStart", source="clear"))
    assert "git agentpack handoff" in line and "\n" not in line and "OURS" not in line
    told = added(hook(project, new, "UserPromptSubmit", prompt="continue where we left off yesterday"))
    assert "> OURS" in told and "parallel" not in told


def test_a_clear_that_was_followed_is_not_followed_again(project):
    hook(project, first := large(project).agent("Done."), "Stop")
    hook(project, first, "SessionEnd", reason="clear")
    hook(project, Claude(project.root, "two"), "SessionStart", source="clear")
    hook(project, large(project, "two").agent("Done."), "Stop")
    assert "in two." in added(hook(project, Claude(project.root, "three"), "SessionStart", source="clear"))


def test_an_offer_can_be_taken_up_late(project):
    large(project).agent("Done.")
    hook(project, new := Claude(project.root, "new"), "SessionStart", source="startup")
    for prompt in ("Hello.", "Fix the login.", "Now what I asked for on Monday."):
        new.user(prompt).agent("Yes.")
    assert "Never round" not in project.run("handoff").stdout
    new.run("git agentpack handoff")
    assert "Never round" in project.run("handoff").stdout


def test_a_new_conversation_is_told_only_if_there_is_something(project):
    new = Codex(project.root, "new")
    assert hook(project, new, "SessionStart", source="startup") == ""
    project.run("handoff", "--note", "Docs remain.")
    assert "handoff" in hook(project, new, "SessionStart", source="startup")
    assert hook(project, new, "SessionStart", source="resume") == ""
    assert "Docs remain" not in hook(project, new, "UserPromptSubmit", prompt="fix the invoice total rounding")
    project.git("config", "agentpack.agents.skipHooks", "handoff")
    assert hook(project, new, "SessionStart", source="startup") == ""


def test_a_compaction_brings_its_own_conversation_within_the_agents_limit(project):
    talk = large(project, agent=Codex).agent("Слово. " * 3000)
    large(project, "parallel").agent("Done.")
    told = added(hook(project, talk, "SessionStart", source="compact"))
    assert "> Never round, in one." in told and "parallel" not in told and len(told.encode()) <= 9000
    # Gemini CLI can be told nothing at a compaction, so its next prompt is. There `@word` would attach a file.
    talk = AGENTS["gemini"](project.root).user("Ask @admin.").agent("Done.")
    assert hook(project, talk, "PreCompress", trigger="manual") == ""
    first, second = (added(hook(project, talk, "BeforeAgent", prompt="go on")) for _ in range(2))
    assert r"Ask \@admin." in first and second == ""


@pytest.fixture
def afresh(project):
    setup.init(agents="claude", fresh_starts=True, cwd=project.root)
    return lambda talk, trigger="auto", **more: (
        '"block"' not in hook(project, talk, "PreCompact", trigger=trigger, **more)
    )


@pytest.mark.parametrize("state", MID_WORK)
def test_never_in_mid_work(project, request, state):
    talk = MID_WORK[state](large(project))
    assert hook(project, talk, "Stop") == ""
    may_compact = request.getfixturevalue("afresh")
    assert not may_compact(talk) and not may_compact(talk.user("And now?"))
    assert may_compact(talk, "manual") and may_compact(talk, agent_id="helper")


def test_a_compaction_waits_for_a_good_moment_but_not_for_the_limit(project, afresh):
    assert not afresh(large(project, "small", context=70_000).agent("Done.").user("Next."))
    talk = large(project).agent("Done.")
    assert hook(project, talk, "Stop") == ""
    assert afresh(talk) and afresh(talk.user("Next.")) and not afresh(talk, permission_mode="plan")
    assert not afresh(talk.read("README.md"))
    assert afresh(talk.run("cat log", "x" * 250_000))
    assert afresh(large(project, "near", context=165_000).read("README.md"))
    assert afresh(large(project, "past", context=150_000).run("cat log", "x" * 300_000))
    assert afresh(large(project, "unknown", context=240_000).read("README.md"))
    wide = large(project, "wide", context=240_000)
    wide.write({"type": "attachment", "attachment": {"type": "model", "identity": {"modelId": "opus[1m]"}}})
    assert not afresh(wide.run("cat log", "x" * 300_000).read("README.md"))
    assert afresh(Claude(project.root, "unreadable"))


def test_a_silent_stop_reads_the_transcript_with_nothing_slow(project):
    talk = large(project, context=30_000).run("make").agent("Done.")
    event = json.dumps(payload(project, "Stop", session=talk.id, transcript_path=str(talk.path)))
    script = """if True:
        import sys
        slow = {"datetime", "shlex", "agentpack_git.transcripts.claude"} - sys.modules.keys()
        from agentpack_git.cli import agent_hook
        agent_hook.run(["hook", "claude"])
        print(*slow & sys.modules.keys())
    """
    printed = subprocess.run([sys.executable, "-c", script], input=event, capture_output=True, text=True).stdout
    assert printed == "agentpack_git.transcripts.claude\n"


def test_fresh_starts_come_and_go_with_their_setting(project):
    talk = large(project).read("README.md")
    own = '{\n  "model": "x"\n}\n'
    project.write({LOCAL: own})
    project.run("init", "--agent", "claude", "--yes")
    assert hook(project, talk, "PreCompact", trigger="auto") == "" and project.read(LOCAL) == own
    assert "--agent claude" in project.run("init", "--agent", "codex", "--fresh-starts", status=2).stderr
    assert f"{LOCAL} is for you alone" in project.run("init", "--agent", "claude", "--fresh-starts", "--yes").stderr
    written = json.loads(project.read(LOCAL))
    assert written["autoCompactWindow"] == 100_000 and list(written["hooks"]) == ["PreCompact"]
    project.write({LOCAL: project.read(LOCAL).replace('"x"', '"y"')})
    project.run("uninstall", "--agent", "claude")
    assert project.read(LOCAL) == own.replace("x", "y")
    assert hook(project, talk, "PreCompact", trigger="auto") == ""

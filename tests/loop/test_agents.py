"""Stand-ins that print what the real agents printed under `.ci/agents`."""

import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentpack_git import config
from agentpack_git.agents import replies, table
from agentpack_git.chat import quota
from agentpack_git.git.repo import discover

from calls import wrap

RECORDED = Path(__file__).parents[1] / "real_agents/recorded"
DONE = 'Fixed it.\n```json\n{"status": "changed", "summary": "rounds now", "files_changed": ["./calc.py"]}\n```'
ECHO = '{"status": "blocked", "blocker": "a tool printed this"}'


def stream(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


FLAGS = {
    "claude": "-p --output-format json --permission-mode acceptEdits",
    "codex": "exec --json --sandbox workspace-write -",
    "gemini": "-o json --approval-mode auto_edit",
    "opencode": "run --format json",
    "aider": "--yes-always --no-auto-commits --no-dirty-commits --no-gitignore",
}


# Each reply had 1,000 fresh tokens, 9,000 cached ones and 50 of output. Gemini asked twice; aider reported no cache.
@pytest.mark.parametrize(
    ("name", "tokens"), [("claude", 1050), ("codex", 1050), ("gemini", 2100), ("opencode", 1050), ("aider", 10_050)]
)
def test_an_adapter_starts_its_agent_and_reads_its_answer(project, stand_in, name, tokens):
    output = shlex.quote(str(RECORDED / f"{name}-output.txt"))
    folder = stand_in(name, f"{project.fix}; touch .aider.chat.history.md; cat {output}")
    result = project.loop(adapter=name, task=f"{project.task}, as a@b.example asks in @README.md")
    assert (result.ok, result.record.runner, result.record.risk.findings) == (True, name, ())
    assert "rounds now" in project.document("loop_handoff.md")
    assert FLAGS[name] in (folder / "arguments").read_text().replace("\0", " ")
    prompt = project.document("loop_runner_prompt.md")
    expected = {"aider": "", "gemini": "", "claude": prompt.replace(" @README", r" \@README")}
    assert (folder / "input").read_text() == expected.get(name, prompt)
    repo = discover(project.root)
    assert quota.usage(repo, config.load(repo), result.record.task_id).session.used == result.record.tokens == tokens


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "codex",
            stream({"type": "error", "message": "reconnecting"}),
            stream({"type": "item.completed", "item": {"type": "command_execution", "aggregated_output": ECHO}}),
        ),
        ("gemini", "Loaded cached credentials.\n", ""),
        ("opencode", "", stream({"type": "tool_use", "part": {"state": {"output": ECHO}}})),
    ],
)
def test_retries_notices_and_a_tools_output_are_not_the_answer(name, before, after):
    output = (RECORDED / f"{name}-output.txt").read_text()
    assert replies.read(name, before + output + after) == replies.read(name, output)


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("claude", stream({"type": "result", "subtype": "error_max_turns", "is_error": True, "errors": ["no luck"]})),
        ("claude", json.dumps([{"type": "system"}, {"type": "result", "is_error": True, "result": "no luck"}])),
        ("codex", stream({"type": "turn.failed", "error": {"message": "no luck"}})),
        ("gemini", json.dumps({"error": {"type": "ApiError", "message": "no luck"}}, indent=2)),
        ("opencode", stream({"type": "error", "error": {"name": "APIError", "data": {"message": "no luck"}}})),
    ],
)
def test_a_reported_error_is_read(name, output):
    assert replies.read(name, output).error == "no luck"


def test_a_gemini_stream_is_joined():
    parts = [{"type": "message", "role": "assistant", "content": part} for part in (DONE[:30], DONE[30:])]
    user = {"type": "message", "role": "user", "content": ECHO}
    reply = replies.gemini(stream(user, *parts, {"type": "result", "status": "success", "stats": {"total_tokens": 7}}))
    assert reply == replies.Reply(DONE, 7)


def test_an_agent_that_fails_with_status_0_or_is_not_installed_stops_the_loop(project, stand_in):
    folder = stand_in("claude", """echo '{"type": "result", "is_error": true, "result": "Please log in"}'""")
    assert project.loop(adapter="claude").why == "The runner failed: Please log in"
    result = project.loop(f"{folder}/missing")
    assert (result.stop_reason, result.record.tokens) == ("runner_failed", 0)


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["result", "text", "error", "blocked", "item.completed", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["type", "status", "usage", "error", "stats", "part", "files_changed"]), inner
        )
    ),
    max_leaves=6,
)


@given(st.lists(JSON.map(json.dumps) | st.text(max_size=9) | st.just("[" * 5000), max_size=4))
def test_any_output_can_be_read(lines):
    for name in table.RUNNERS:
        found = replies.claim_in(replies.read(name, "\n".join(lines)).text)
        assert found is None or found.status in replies.STATUSES


@pytest.mark.parametrize("name", table.RUNNERS)
def test_wrap_gives_each_agent_the_pack_and_never_the_task_as_an_option(project, name):
    launch = wrap(name, ["--model", "big"], task="--help with calc total", starting=False, cwd=project.root)
    assert launch.command[0] == name
    assert launch.command[-2:] == ("--model", "big")
    assert any(launch.env["AGENTPACK_CONTEXT"] in word for word in launch.command)
    assert not any(word.startswith("--help") for word in launch.command)
    assert "def total" in project.document("context.md")


def test_wrap_passes_on_input_status_and_signals(project, stand_in):
    folder = stand_in("claude", 'echo "$AGENTPACK_TASK"; pwd -P; exit 7')
    done = project.run("wrap", "--task", project.task, status=7, stdin="typed", cwd="tests")
    assert done.stdout == f"{project.task}\n{project.root}/tests\n"
    assert (folder / "input").read_text() == "typed"
    project.call("git-agentpack", "wrap", "--", "sh", "-c", "kill -PIPE $$", status=-13)
    project.run("wrap", "--", "no-such-agent", status=127)
    shown = project.call("sh", "-c", 'eval "$(git agentpack wrap --print-env)"; cat "$AGENTPACK_CONTEXT"').stdout
    assert "def total" in shown


def test_wrap_works_with_no_task_but_not_over_quota(project):
    assert wrap(None, ["true"], cwd=project.root).pack is None
    project.git("config", "agentpack.quota.dailyTokens", "10")
    wrap(None, ["true"], task=project.task, cwd=project.root)
    with pytest.raises(quota.QuotaExceededError):
        wrap(None, ["true"], cwd=project.root)


def test_aiders_counts_are_added_up():
    said = "Tokens: 100 sent, 50 received. Cost: $0.01\nok\nTokens: 2.3k sent, 1k cache hit, 12k received.\n"
    assert replies.aider(said).tokens == 13_450

"""The summary in place of a long log."""

import json

import pytest
from agent_hooks.sending import send

from agentpack_git.store import check_log
from agentpack_git.store.state import State

LOG = "".join(f"compiled module {n}\n" for n in range(900))
FAILING = f"{LOG}shop/login.py:2: error: no such name\n{LOG}"


def ran(project, line, output=LOG, agent="claude", **arguments):
    response, given = {"stdout": output, "stderr": ""}, {"command": line, **arguments}
    return send(project, "PostToolUse", agent, tool_name="Bash", tool_input=given, tool_response=response)


def test_output_is_replaced_afterwards_where_the_agent_lets_us(project, tmp_path):
    def gemini(output):
        response = {"llmContent": f"<untrusted_context>\nOutput: {output}\nProcess Group PGID: 4\n</untrusted_context>"}
        given = {"tool_name": "run_shell_command", "tool_input": {"command": "make"}, "tool_response": response}
        return send(project, "AfterTool", "gemini", **given)

    reason = json.loads(gemini(f"{FAILING}Exit Code: 2"))["reason"]
    assert "no such name" in reason and "Exit Code: 2" in reason and len(reason) < 2000
    assert gemini("Command was automatically cancelled\nSignal: 15") == ""
    (tmp_path / "whole").write_text(FAILING)
    cut = {"output": "...", "exit": 2, "outputPath": str(tmp_path / "whole")}
    given = {"tool_name": "bash", "tool_input": {"command": "make"}, "tool_response": cut}
    assert "no such name" in send(project, "PostToolUse", "opencode", **given)
    assert check_log.latest_failure(State(project.root), "main")
    assert gemini("fine") == ""
    assert not check_log.latest_failure(State(project.root), "main")
    assert len(json.loads(ran(project, "make"))["hookSpecificOutput"]["updatedToolOutput"]["stdout"]) < 2000
    (total,) = project.json("stats")["totals"]["hooks"]
    assert (total["hook"], total["times"]) == ("commands", 4) and total["saved"] > 10_000


def test_a_command_in_another_folder_is_recorded_there(project):
    given = {"tool_input": {"command": "cd shop && make"}, "tool_response": {"output": FAILING, "exit": 2}}
    answer = send(project, "PostToolUse", "opencode", tool_name="bash", **given)
    failure = check_log.latest_failure(State(project.root), "main")
    assert (failure.command, failure.folder) == ("make", "shop") and str(project.root / failure.log) in answer


@pytest.mark.parametrize(
    "line", ["pytest -s", "go test -v ./...", "go test -list .", "make -n test", "pytest | tail -999", "cat log"]
)
def test_what_was_asked_for_is_left_alone(project, line):
    assert ran(project, line) == ""


def test_so_are_a_short_log_a_background_job_and_a_result_that_cannot_be_replaced(project, vocabulary):
    assert ran(project, "pytest", LOG[:5500]) == ran(project, "pytest", run_in_background=True) == ""
    assert ran(project, "pytest", agent="codex") == ""
    assert project.json("stats")["totals"]["hooks"] == []


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_no_command_is_changed_though_older_settings_still_ask(project, agent):
    given = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "permission_mode": "bypassPermissions"}
    assert send(project, "PreToolUse", agent, **given) == ""


def test_each_setting_switches_it_off(project):
    project.write({"agentpack.yml": "agents: {skip_hooks: [commands]}\n".encode("utf-16")})
    assert not ran(project, "pytest")
    project.git("config", "agentpack.agents.skipHooks", "edits stop")
    assert ran(project, "pytest")
    project.git("config", "agentpack.agents.skipHooks", "Commands")
    assert not ran(project, "pytest")

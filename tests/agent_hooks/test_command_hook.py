"""The hook that summarises commands. The events are those that the real agents sent; see `.ci/agents`."""

import json
import os
import signal
import subprocess

import pytest

from agentpack_git.agent_hooks import hooks, summaries
from agentpack_git.agents import hook_events
from agentpack_git.shell import command_lines
from agentpack_git.store import check_log
from agentpack_git.store.state import State

LOG = "".join(f"compiled module {n}\n" for n in range(900))
FAILING = f"{LOG}shop/login.py:2: error: no such name\n{LOG}"


def answer(project, agent, name, tool, arguments, **more):
    given = {"session_id": "s", "cwd": str(project.root), "hook_event_name": name, "tool_name": tool}
    event = hook_events.read(agent, json.dumps(given | {"tool_input": arguments} | more))
    return json.loads(hooks.answer(event) or "null")


def rewritten(project, line, agent="claude", mode="default", **arguments):
    found = answer(project, agent, "PreToolUse", "Bash", {"command": line, **arguments}, permission_mode=mode)
    return found and found["hookSpecificOutput"]["updatedInput"]["command"]


def permit(path, **rules):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"permissions": rules}))


@pytest.mark.parametrize(
    "line",
    [
        "pytest -q -k 'a and b' tests/test_*.py 2>&1",
        'CI=1 timeout 60 uv run python3.12 -m pytest --tb="short"',
        ".venv/bin/ruff check . && mypy --strict",
        "cd web && source env.sh && npm run test:unit -- --watch=false",
        "pnpm exec vitest run",
        "npx tsc --noEmit",
        "cargo +nightly clippy",
        "go test ./...",
        "./gradlew :app:integrationTest",
        "mvn -q -pl core verify",
        "make -j 8",
        "bundle exec rspec",
        "python manage.py test",
    ],
)
def test_checks_are_known(line):
    assert command_lines.parse(line)


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"pytest {rest}"
            for rest in ("| tail", "> log", "2> log", "2>&1 > log", "< in", "&", "; rm x", "&& rm x", "&&")
        ),
        *(
            f"pytest {rest}"
            for rest in ("|| true", "$(rm x)", '"`rm x`"', "# why", "\nrm x", "'open", "--pdb", "--help")
        ),
        "cat pytest",
        "git grep make",
        "python script.py pytest",
        "npm ci",
        "npm install jest",
        "npm run test:watch",
        "vitest watch",
        "cargo run",
        "go run . test",
        "make serve",
        "make install",
        "cd make",
    ],
)
def test_anything_else_is_left_alone(line):
    assert command_lines.parse(line) is None


def test_a_rewritten_line_keeps_its_status_folder_variables_and_functions(project):
    project.write({"log": FAILING})
    line = rewritten(project, "cd shop && export A=1 && pytest -k 'x y'", mode="bypassPermissions")
    stand_in = 'pytest() { cat ../log; echo "error: $2 in $PWD, $A $GIT_DIR$GIT_EXEC_PATH"; (sleep 600 &); return 3; }'
    with open(project.root / "out", "w") as out:
        script = f'{stand_in}; {line}; echo "status $? in $PWD"; kill 0'
        subprocess.run(["bash", "-c", script], cwd=project.root, stdout=out, start_new_session=True, timeout=120)
    shown, shop = project.read("out"), project.root / "shop"
    assert f"error: x y in {shop}, 1\n" in shown and shown.endswith(f"status 3 in {shop}\n") and len(shown) < 2000
    failure = check_log.latest_failure(State(project.root), "main")
    assert (failure.command, failure.folder) == ("pytest -k 'x y'", "shop")
    assert str(project.root / failure.log) in shown and project.read(failure.log).startswith(FAILING)


@pytest.mark.parametrize("failure", ["return 3", "exit 3"])
def test_a_prepared_shell_changes_nothing_about_the_status(project, monkeypatch, failure):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    project.write({"env.sh": f"set -euo pipefail; pytest() {{ echo no; {failure}; }}"})
    project.write({"shop/agentpack_git.py": "1 / 0"})
    line = rewritten(project, "source env.sh && export PYTHONPATH=shop && pytest", mode="bypassPermissions")
    assert project.call("bash", "-c", line, status=3).stdout.startswith("no\n")


@pytest.mark.parametrize("broken", [False, True])
def test_the_status_is_found_however_the_pipe_is_cut(project, monkeypatch, broken):
    monkeypatch.chdir(project.root)
    monkeypatch.setattr(summaries, "_CHUNK", 3)
    if broken:
        monkeypatch.setattr(summaries, "run_check", None)
    reading, writing = os.pipe()
    os.write(writing, f"one\nagentpack-status-0:9\ntwo\n{command_lines.status_mark('make')}7\n".encode())
    said = []
    assert summaries.of_pipe("make", reading, said.append) == 7
    assert "one\nagentpack-status-0:9\ntwo" in said[0] and ":7" not in said[0]


def test_a_shell_that_is_killed_is_no_success(project):
    done = project.run("hook", "--summarise", "make", stdin="1 passed\n", status=128 + signal.SIGKILL)
    assert "1 passed" in done.stdout


@pytest.mark.parametrize(
    ("rules", "line", "mode", "expected"),
    [
        ({}, "pytest", "default", False),
        ({"allow": ["Bash(pytest:*)"]}, "cd shop && pytest -q", "default", True),
        ({"allow": ["Bash(pytest *)"]}, "pytest", "dontAsk", True),
        ({"allow": ["Bash(pytest)"]}, "pytest -q", "default", False),
        ({"allow": ["Bash(make test:*)"]}, "make test-all", "default", False),
        ({"allow": ["Bash(pytest:*)"]}, "cd .. && pytest", "default", False),
        ({"allow": ["Bash(pytest:*)"]}, "pytest && make", "default", False),
        ({"allow": ["Bash(pytest:*)"]}, "source x && pytest", "default", False),
        ({"allow": ["Bash(pytest:*)"]}, "A=1 pytest", "default", False),
        ({"allow": ["Bash(pytest:*)"]}, "pytest", "plan", False),
        ({"allow": ["Bash(pytest:*)"]}, "pytest", "auto", False),
        ({"allow": ["Bash(pytest)"]}, "pytest", "auto", True),
        ({"allow": ["Bash"], "ask": ["Bash(* -x)"]}, "pytest -x", "default", False),
        ({"allow": ["Bash"], "deny": ["Bash(python*)"]}, "pytest", "default", False),
        ({"deny": ["Bash(pytest:*)"]}, "pytest", "bypassPermissions", False),
        ({"allow": ["Bash"], "deny": 5}, "pytest", "default", False),
    ],
)
def test_claude_gets_a_rewrite_only_of_what_it_allows(project, home, rules, line, mode, expected):
    permit(home / ".claude/settings.json", **rules)
    assert bool(rewritten(project, line, mode=mode)) == expected


def test_a_repositorys_own_rules_count_once_it_is_trusted(project, home):
    for name in ("settings.json", "settings.local.json"):
        permit(project.root / ".claude" / name, allow=["Bash(pytest:*)"])
    assert rewritten(project, "pytest")
    project.commit("Allow")
    assert not rewritten(project, "pytest")
    (home / ".claude.json").write_text(json.dumps({"projects": {str(project.root): {"hasTrustDialogAccepted": True}}}))
    assert rewritten(project, "pytest")
    assert not rewritten(project, "pytest", run_in_background=True)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ('prefix_rule(pattern=["git", "push"], decision="prompt")', True),
        ('prefix_rule(pattern = [["tox", "pytest"]], decision="forbidden")', False),
        ('prefix_rule(pattern=["pytest"], decision="allow")', False),
        ("prefix_rule(pattern=[TOOL])", False),
    ],
)
def test_codex_gets_no_rewrite_of_what_a_rule_names(project, home, monkeypatch, rule, expected):
    monkeypatch.setenv("SHELL", "/bin/bash")
    project.write({home / ".codex/rules/default.rules": rule})
    assert bool(rewritten(project, ".venv/bin/pytest", "codex")) == expected


def test_output_is_replaced_afterwards_where_the_agent_lets_us(project, tmp_path):
    (tmp_path / "whole").write_text(FAILING)
    arguments = {"command": "make"}

    def gemini(output):
        content = f"<untrusted_context>\nOutput: {output}\nProcess Group PGID: 4\n</untrusted_context>"
        return answer(
            project, "gemini", "AfterTool", "run_shell_command", arguments, tool_response={"llmContent": content}
        )

    reason = gemini(f"{FAILING}Exit Code: 2")["reason"]
    assert "no such name" in reason and "Exit Code: 2" in reason and len(reason) < 2000
    assert gemini("Command was automatically cancelled\nSignal: 15") is None
    cut = {"output": "...", "exit": 2, "outputPath": str(tmp_path / "whole")}
    output = answer(project, "opencode", "PostToolUse", "bash", arguments, tool_response=cut)["hookSpecificOutput"]
    assert "no such name" in output["updatedToolOutput"]["stdout"]
    assert check_log.latest_failure(State(project.root), "main")
    assert gemini("fine") is None
    assert not check_log.latest_failure(State(project.root), "main")
    passed = answer(project, "claude", "PostToolUse", "Bash", arguments, tool_response={"stdout": LOG, "stderr": ""})
    assert len(passed["hookSpecificOutput"]["updatedToolOutput"]["stdout"]) < 2000
    (total,) = project.json("stats")["totals"]["hooks"]
    assert (total["hook"], total["times"]) == ("commands", 4) and total["saved"] > 10_000


def test_claude_is_given_no_more_than_it_shows_and_no_more_counts_as_saved(project, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    names = (f"{a}{b}{c}" for a in "abcdefgh" for b in "aeiou" for c in "klmnprst")
    log = "".join(f"shop/{name}.c:1:1: error: the declaration of {name} is incompatible with it\n" for name in names)
    project.write({"log": log * 9})
    piped = f"{log * 9}\n{command_lines.status_mark('make')}2\n"
    assert 8000 < len(project.run("hook", "--summarise", "make", stdin=piped, status=2).stdout) < 10_000
    assert abs(project.json("stats")["totals"]["hooks"][0]["saved"]) < 1000
    assert 8000 < len(project.run("run", "--", "cat log; exit 2", status=2).stdout) < 10_000
    assert len(project.run("run", "--max-tokens", "5000", "--", "cat log; exit 2", status=2).stdout) > 10_000


def test_each_setting_switches_it_off(project):
    project.write({"agentpack.yml": "agents: {skip_hooks: [commands]}\n".encode("utf-16")})
    assert not rewritten(project, "pytest", mode="bypassPermissions")
    project.git("config", "agentpack.agents.skipHooks", "edits stop")
    assert rewritten(project, "pytest", mode="bypassPermissions")
    project.git("config", "agentpack.agents.skipHooks", "Commands")
    assert not rewritten(project, "pytest", mode="bypassPermissions")

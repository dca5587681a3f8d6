"""The checks at a stop: whose changes start them, where they run, and what the agent is told."""

import json
import time

import pytest
from agent_hooks.sending import BROKEN, edit, send

from sandbox import Sandbox

CHECK = (
    'echo >> "$HOME/runs"; grep -q round shop/invoice.py || { echo "shop/invoice.py:3: error: not rounded"; exit 1; }'
)
LISTED = """[ -s failing ] || exit 0; echo '=== short test summary info ==='
    sed 's/.*/FAILED tests\\/test_shop.py::& - wrong/' failing; echo '=== 1 failed in 0.10s ==='; exit 1"""


@pytest.fixture
def checked(project):
    project.git("config", "agentpack.verify", CHECK)
    return project


@pytest.fixture
def listing(project):
    """The check fails the tests that the file `failing` names."""
    project.commit("Check", {"check.sh": LISTED, "failing": ""})
    project.git("config", "agentpack.verify", "sh check.sh")
    return project


def runs(home):
    return len((home / "runs").read_text()) if (home / "runs").exists() else 0


def tick():
    time.sleep(0.015)  # The clock that dates files moves in steps.


def prompt(project, text="go on", **more):
    tick()
    send(project, "UserPromptSubmit", prompt=text, **more)
    tick()


def shell(project, line, name="PostToolUse", **more):
    project.call("sh", "-c", line, status=None)
    send(project, name, tool_name="Bash", tool_input={"command": line}, **more)
    tick()


def stop(project, **more):
    tick()
    return json.loads(send(project, "Stop", **more) or "{}").get("reason", "")


def turn(project, *failing):
    prompt(project)
    project.write({"failing": "".join(f"{name}\n" for name in failing), "turn": str(time.time())})
    return stop(project)


@pytest.mark.parametrize(("agent", "name", "decision"), [("codex", "Stop", "block"), ("gemini", "AfterAgent", "deny")])
def test_a_stop_is_refused_and_the_next_one_passes(checked, home, agent, name, decision):
    prompt(checked)
    checked.write(BROKEN)
    tick()
    refusal = json.loads(send(checked, name, agent))
    assert refusal["decision"] == decision and "error: not rounded" in refusal["reason"]
    assert "the rest of it did not run" in refusal["reason"] and "before these changes" not in refusal["reason"]
    assert send(checked, "UserPromptSubmit", prompt=refusal["reason"]) == ""
    assert (send(checked, name, agent), runs(home)) == ("", 1)
    edit(checked, agent)
    assert send(checked, name, agent) == ""


@pytest.mark.parametrize(
    "line",
    [
        "echo > shop/invoice.py && git commit -qam Empty",
        "rm shop/invoice.py",
        "git rm -q shop/invoice.py && git commit -qm Remove",
        "git mv shop/invoice.py shop/bill.py",
        "git checkout -q HEAD~ -- shop/invoice.py",
        "git switch -q --detach HEAD~",
    ],
)
def test_a_change_by_any_means_counts(checked, line):
    fixed = {"shop/invoice.py": checked.read("shop/invoice.py")}
    checked.commit("Break", BROKEN)
    checked.commit("Mend", fixed)
    prompt(checked)
    checked.call("sh", "-c", line)
    assert "not rounded" in stop(checked)


@pytest.mark.parametrize("line", ["git stash -q", "git restore shop"])
def test_so_does_throwing_uncommitted_work_away(checked, line):
    fixed = {"shop/invoice.py": checked.read("shop/invoice.py")}
    checked.commit("Break", BROKEN)
    checked.write(fixed)
    prompt(checked)
    shell(checked, line)
    reason = stop(checked)
    assert "not rounded" in reason and "before these changes" not in reason


def test_and_deleting_an_untracked_file(project):
    project.git("config", "agentpack.verify", "cat helper.py")
    prompt(project)
    shell(project, "echo pass > helper.py")
    assert stop(project) == ""
    prompt(project)
    shell(project, "rm helper.py")
    assert "helper.py" in stop(project)


def test_nothing_runs_without_a_change_in_the_turn_or_without_trust(checked, home):
    checked.commit("Ignore", {".gitignore": "cache/\n"})
    for content in ("broken\n", "broken by the user between two turns\n"):
        checked.write({"shop/invoice.py": content})
        prompt(checked)
        shell(checked, "mkdir -p cache && date > cache/file")
        assert (stop(checked), runs(home)) == ("", 0)
    checked.git("config", "--unset", "agentpack.verify")
    checked.write({"agentpack.yml": json.dumps({"verify": CHECK})})
    edit(checked)
    assert (stop(checked), runs(home)) == ("", 0)


@pytest.mark.parametrize("how", ["tool", "shell", "failing shell"])
@pytest.mark.parametrize("writer_stops_first", [False, True])
def test_a_conversation_is_not_stopped_for_the_changes_of_another(checked, how, writer_stops_first):
    prompt(checked, session="writer")
    prompt(checked, session="reader")
    if how == "tool":
        checked.write(BROKEN)
        send(checked, "PostToolUse", session="writer", tool_name="Write", tool_input={"file_path": "shop/invoice.py"})
    else:
        name = "PostToolUse" if how == "shell" else "PostToolUseFailure"
        shell(checked, "echo > shop/invoice.py; git commit -qam Empty", name, session="writer")
    shell(checked, "grep -r total shop", session="reader")
    send(checked, "PostToolUse", session="reader", tool_name="Bash", tool_input={"command": "pytest"})
    order = ["writer", "reader"] if writer_stops_first else ["reader", "writer"]
    assert {who: bool(stop(checked, session=who)) for who in order} == {"writer": True, "reader": False}


@pytest.mark.parametrize("how", ["tool", "cd", "path", "commit", "cwd"])
def test_the_checks_run_in_the_work_tree_that_was_changed(checked, home, monkeypatch, how):
    monkeypatch.delenv("GIT_COMMITTER_DATE", raising=False)  # The reflog says where that work tree began.
    other = Sandbox(checked.root.parent / "other")
    checked.git("worktree", "add", "-q", str(other.root), "-b", "other")
    prompt(checked)
    if how == "tool":
        other.write(BROKEN)
        send(checked, "PostToolUse", tool_name="Write", tool_input={"file_path": f"{other.root}/shop/invoice.py"})
    elif how == "cwd":
        other.write(BROKEN)
    else:
        lines = {
            "cd": "(cd ../other && echo > shop/invoice.py)",
            "path": f"echo > '{other.root}/shop/invoice.py'",
            "commit": "git -C ../other rm -q shop/invoice.py && git -C ../other commit -qm Remove",
        }
        shell(checked, lines[how])
    reason = stop(other if how == "cwd" else checked)
    assert "not rounded" in reason and (f"fails in {other.root}." in reason) == (how != "cwd") and runs(home) == 1


def test_a_work_tree_that_was_only_read_or_is_gone_is_left_alone(checked, home):
    for name in ("theirs", "gone"):
        checked.git("worktree", "add", "-q", name, "-b", name)
    prompt(checked)
    checked.write({"theirs/shop/invoice.py": ""})
    shell(checked, "cat theirs/shop/invoice.py")
    shell(checked, "touch gone/shop/invoice.py")
    shell(checked, "git worktree remove gone")
    assert (stop(checked), runs(home)) == ("", 0)


def test_the_checks_wait_for_background_work_but_not_for_a_server(checked, home):
    prompt(checked)
    checked.write(BROKEN)
    edit(checked, agent_id="helper")
    server = {"type": "shell", "status": "running", "command": "npm run dev"}
    for work in ({"type": "subagent", "status": "running"}, {**server, "command": "python codemod.py"}):
        assert (stop(checked, background_tasks=[server, work]), runs(home)) == ("", 0)
    prompt(checked, "<task-notification>done</task-notification>")
    assert "not rounded" in stop(checked, background_tasks=[server])


def test_each_failure_is_told_once_until_it_has_passed_again(listing):
    assert "test_a" in turn(listing, "test_a")
    assert turn(listing, "test_a") == ""
    assert "test_b" in turn(listing, "test_a", "test_b")
    assert turn(listing, "test_b") == ""
    assert "test_a" in turn(listing, "test_a", "test_b")
    assert turn(listing) == ""
    again = turn(listing, "test_b")
    assert "test_b" in again and "before these changes" not in again
    # The pass need not come at a stop.
    listing.write({"failing": ""})
    listing.run("run", "--", "sh", "check.sh")
    assert "test_b" in turn(listing, "test_b")


def test_a_failure_that_the_attempt_to_fix_another_brings_is_told_too(listing):
    assert turn(listing, "test_a")
    listing.write({"failing": "test_b\n"})
    assert "test_b" in stop(listing, stop_hook_active=True)
    assert stop(listing, stop_hook_active=True) == ""


def test_a_finding_that_has_only_moved_is_not_told_again(project):
    project.git("config", "agentpack.verify", "cat failing; exit 1")
    assert turn(project, "shop/login.py:2: error: no such name")
    assert turn(project, "shop/login.py:5: error: no such name") == ""


def test_older_failures_are_told_as_such(listing):
    listing.commit("Break", {"failing": "test_old\n"})
    listing.run("run", "--", "sh", "check.sh", status=1)
    assert "failed in the same way before these changes" in turn(listing, "test_old")
    said = turn(listing, "test_old", "test_new").partition("Its output")[0]
    assert "before these changes too: tests/test_shop.py::test_old." in said and "test_new" not in said


def test_a_refusal_names_likely_companions_and_fits(checked):
    for n in range(6):
        changed = {"shop/invoice.py": f"def invoice_total(lines):\n    return round({n})\n", "prices.yml": f"a: {n}\n"}
        checked.commit(f"Change {n}", changed)
    names = (f"{a}{b}" for a in "абвгдежз" for b in "клмнпрст")
    log = "".join(f"shop/{name}.c:1:1: error: {'объявление несовместимо ' * 4}{name}\n" for name in names)
    checked.commit("Log", {"log": log})
    checked.git("config", "agentpack.verify", "cat log; exit 1")
    prompt(checked)
    checked.commit("Break", BROKEN)
    reason = stop(checked)
    assert "- prices.yml" in reason and 4000 < len(reason.encode()) <= 9000


def test_a_conversation_that_cannot_be_recorded_is_never_refused(checked):
    checked.write({".git/agentpack/turns": "", **BROKEN})
    edit(checked)
    assert stop(checked) == ""


def test_the_time_of_checks_that_pass_is_counted_in_stats(checked):
    prompt(checked)
    checked.write({"shop/new.py": "NEW = 1\n"})
    assert stop(checked) == ""
    (total,) = (one for one in checked.json("stats")["added"] if one["hook"] == "stop")
    assert (total["times"], total["added"]) == (0, 0) and total["seconds"] > 0

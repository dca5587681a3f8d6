"""Scripted runners, each with its own way of going wrong."""

import json
import signal
import subprocess

import pytest

from agentpack_git.errors import AgentpackError, UsageError
from agentpack_git.loop import run_records
from agentpack_git.store.state import State

import calls

pytestmark = pytest.mark.posix("the loop does not run on Windows")

DOCUMENTS = ("loop_diagnosis.md", "loop_handoff.md", "loop_acceptance.md", "loop_risk_review.md", "progress.md")
FLIP = (
    "if grep -q int calc.py; then sed -i.bak s/int/float/ calc.py; else sed -i.bak s/float/int/ calc.py; fi; rm *.bak"
)


def says(**claim):
    return f"echo '{json.dumps(claim)}'"


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid.strip()], capture_output=True, text=True).stdout.strip()
    return bool(state) and state[0] != "Z"


def start(project, runner, check="true"):
    command = ["git-agentpack", "work", project.task, "--run", "--json", "--runner", runner, "--verify", check]
    return subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def test_the_second_try_uses_the_failure_that_was_fed_back(project):
    project.leave_work_in_progress()
    before, index = project.everything(), (project.root / ".git/index").read_bytes()
    runner = f"if grep -q 'found attempt = 1'; then {project.fix}; else {project.attempt}; fi"
    flags = ("--run", "--runner", runner, "--verify", project.check, "--acceptance", "the checks pass", "--json")
    done = project.run("work", project.task, *flags, "--acceptance", "it is fast", cwd="tests")
    result = json.loads(done.stdout)
    assert (result["stop_reason"], result["iterations"], result["risk"]["level"]) == ("ready_to_finish", 2, "low")
    assert (project.root / ".git/index").read_bytes() == index
    assert "[2] verify" in done.stderr
    assert "Iteration 1 changed calc.py" in project.document("loop_runner_prompt.md")
    acceptance = project.document("loop_acceptance.md")
    assert f"passed, exit status 0, tree `{result['checks'][0]['tree']}`" in acceptance
    assert "[x] the checks pass" in acceptance
    assert "[ ] it is fast (unproven" in acceptance
    phases = [event["phase"] for event in State(project.root).read_log("loop_events.jsonl") if event["iteration"] == 1]
    assert phases == ["pack", "snapshot", "run", "snapshot", "verify", "decide"]
    assert project.json("loop-metrics")["stop_reasons"] == {"ready_to_finish": 1}
    assert "restored calc.py" in project.run("loop-rollback", "--iteration", "1").stdout
    assert project.everything() == before


@pytest.mark.parametrize(
    ("runner", "reason", "iterations", "why"),
    [
        (says(status="blocked", blocker="needs a key"), "runner_blocked", 1, "needs a key"),
        (says(status="no_change", summary="all is well"), "no_diff_change", 1, "all is well"),
        (says(status="changed", files_changed=["calc.py"]), "no_diff_change", 1, "did not change"),
        ("cat", "no_diff_change", 1, "changed nothing"),
        ("no-such-runner", "runner_failed", 1, "not found"),
        ("echo half > calc.py; echo out of memory >&2; exit 3", "runner_failed", 1, "status 3: out of memory"),
        ('echo "$AGENTPACK_ITERATION" > other.py', "repeated_verification_failure", 3, "expected rounding"),
        ("echo more >> calc.py; git commit -qam mine", "head_moved", 1, "--force"),
        ("git switch -qc other", "head_moved", 1, "(other)"),
        (FLIP, "oscillation", 2, "--undo"),
    ],
)
def test_each_bad_stop_says_why_and_can_be_taken_back(project, runner, reason, iterations, why):
    project.leave_work_in_progress()
    before, head = project.everything(), project.git("rev-parse", "HEAD")
    result = project.loop(runner)
    assert (result.stop_reason, result.record.iterations) == (reason, iterations)
    assert why in project.document("loop_diagnosis.md")
    assert all(project.document(name) for name in DOCUMENTS)
    for log in ("loop_failures.jsonl", "loop_metrics.jsonl"):
        assert json.loads(project.document(log))["stop_reason"] == reason
    project.roll_back(1, force=reason == "head_moved")
    project.git("symbolic-ref", "HEAD", "refs/heads/main")
    project.git("update-ref", "HEAD", head)
    assert project.everything() == before


def test_a_repeat_is_rolled_back_refunded_and_can_be_had_back(project):
    # The check's report differs each time, and must not make every state look new.
    result = project.loop(FLIP, verify=[f"echo $$ > report.xml; {project.check}"])
    assert (result.stop_reason, "calc.py" in result.why) == ("oscillation", True)
    assert "float" in project.read("calc.py")
    project.git("config", "agentpack.loop.maxIterations", "2")
    assert project.loop(FLIP).stop_reason == "oscillation"
    project.roll_back(undo=True)
    assert "int(x)" in project.read("calc.py")


def test_a_rollback_resets_the_detector(project):
    assert project.loop(FLIP, max_iterations=1).stop_reason == "max_iterations_reached"
    project.roll_back()
    assert project.loop(FLIP, max_iterations=1).stop_reason == "max_iterations_reached"


def test_only_what_still_stands_is_not_to_be_repeated(project):
    project.loop(project.attempt, max_iterations=2)
    project.roll_back()
    tried = calls.plan_loop(cwd=project.root).prompt.partition("Do not repeat")[2]
    assert ("Iteration 1" in tried, "Iteration 2" in tried) == (True, False)
    project.roll_back()
    assert "Do not repeat" not in calls.plan_loop(cwd=project.root).prompt


def test_the_budget_spans_runs_until_a_reset_or_a_new_task(project):
    project.git("config", "agentpack.loop.maxIterations", "3")
    assert project.loop("true").stop_reason == "no_diff_change"
    runs = [project.loop(project.attempt, max_iterations=2) for _ in range(3)]
    assert [run.record.iterations for run in runs] == [2, 1, 0]
    assert {run.stop_reason for run in runs} == {"max_iterations_reached"}
    assert "--reset" in runs[2].next_steps[0]
    assert project.loop(project.attempt, max_iterations=1, reset=True).record.timeline[0].number == 5
    assert project.loop(project.attempt, max_iterations=1, task="another task").record.timeline[0].number == 1


def test_a_failure_is_the_same_whatever_its_times_addresses_and_temporary_paths(project):
    check = 'echo "error: <Thing at 0x7f$$$$> in $(mktemp -u) after 0.$$s at $(date +%T)"; exit 1'
    assert project.loop(project.attempt, verify=[check]).stop_reason == "repeated_verification_failure"


def test_an_edit_in_a_nested_repository_is_not_called_no_change(project):
    project.git("init", "-q", "nested")
    assert "outside nested/" in project.loop("echo x > nested/a.py").why


def test_the_diff_beats_the_runners_word(project):
    result = project.loop(f"{project.fix}; {says(status='changed', files_changed=['README.md'])}")
    assert result.ok
    assert [finding.code for finding in result.record.risk.findings] == ["false_files_changed"]
    assert "README.md" in project.document("loop_risk_review.md")
    lying = f"{project.attempt}; {says(status='no_change', summary='the tests pass')}"
    assert project.loop(lying, verify=["false"], max_iterations=1).stop_reason == "max_iterations_reached"


def test_a_flood_of_output_is_bounded(project):
    result = project.loop(f"yes 'a line of noise' | head -c 100000000; echo; {says(status='blocked')}")
    assert result.stop_reason == "runner_blocked"
    assert sum(file.stat().st_size for file in (project.root / ".agentpack").rglob("*")) < 40_000_000


def test_without_a_check_nothing_is_a_success(project):
    assert project.loop(project.fix, verify=[]).stop_reason == "missing_verification"
    assert project.blockers() == ["verification_missing", "loop_stopped"]
    assert project.loop(project.fix).ok


def test_the_quota_stops_the_loop_before_the_runner(project):
    project.git("config", "agentpack.quota.sessionTokens", "10")
    result = project.loop(project.attempt)
    assert (result.stop_reason, result.record.iterations) == ("quota_exceeded", 1)


def test_older_iterations_are_condensed(project):
    project.git("config", "agentpack.context.historyWindow", "1")
    project.loop(project.attempt, max_iterations=3)
    tried = project.document("loop_runner_prompt.md").partition("Already tried")[2]
    assert "1 message, condensed" in tried
    assert "Iteration 2 changed calc.py. The checks failed" in tried


def test_a_runner_that_cleans_everything_can_still_be_rolled_back(project):
    project.leave_work_in_progress()
    (project.root / ".env").unlink()
    before = project.everything()
    result = project.loop(f"git reset -q --hard; git clean -qfdx; git gc -q --prune=now; {project.fix}")
    assert result.ok
    discarded = [finding.path for finding in result.record.risk.findings if finding.code == "work_discarded"]
    assert discarded == ["README.md", "new.txt", "notes.txt"]
    assert project.json("task", "show")["id"] == result.record.task_id
    project.git("gc", "-q", "--prune=now")
    project.roll_back()
    assert project.everything() == before


def test_an_ignored_file_that_the_runner_deleted_is_reported(project):
    project.leave_work_in_progress()
    (finding,) = project.loop(f"{project.fix}; rm .env").record.risk.findings
    assert (finding.code, ".env" in finding.message) == ("ignored_deleted", True)


@pytest.mark.parametrize("hanging", ["runner", "check"])
def test_a_timeout_ends_the_whole_group(project, tmp_path, eventually, hanging):
    hang = f"sleep 300 & echo $! > {tmp_path}/child; wait"
    runner, check = (hang, "true") if hanging == "runner" else (project.fix, f"grep -q int calc.py || {{ {hang}; }}")
    # The same limit holds for the shell that has to start first, also on a busy machine.
    result = project.loop(runner, verify=[check], timeout=4, max_iterations=1)
    assert result.stop_reason == ("runner_timeout" if hanging == "runner" else "max_iterations_reached")
    eventually(lambda: not is_running((tmp_path / "child").read_text()))


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_loop_ends_its_runner_and_can_be_rolled_back(project, tmp_path, eventually, name):
    number = signal.Signals[name]
    project.leave_work_in_progress()
    before, child = project.everything(), tmp_path / "child"
    with start(project, f"{project.attempt}; sleep 300 & echo $! > {child}; wait") as running:
        eventually(lambda: child.exists() and child.read_text())
        with pytest.raises(AgentpackError, match="already running"):
            project.loop("true", task="another task")
        assert project.blockers() == ["loop_running"]
        running.send_signal(number)
        output = running.stdout.read()
    eventually(lambda: not is_running(child.read_text()))
    if number == signal.SIGINT:
        assert (json.loads(output)["stop_reason"], running.returncode) == ("interrupted", 1)
    else:
        eventually((project.root / ".git/agentpack/loop/killed").exists)
    project.call("sh", "-c", "sleep 0.05; echo mine > later.txt")
    assert calls.loop_metrics(cwd=project.root).stop_reasons == {"interrupted": 1}
    project.roll_back()
    assert project.read("later.txt") == "mine\n"
    project.write({"later.txt": None})
    assert project.everything() == before


def test_a_loop_killed_in_its_check_resumes_with_no_arguments(project, tmp_path, eventually):
    marker = tmp_path / "checking"
    with start(
        project, project.fix, f"grep -q int calc.py || test -e {marker} || {{ : > {marker}; sleep 300; }}"
    ) as running:
        eventually(marker.exists)
        running.kill()
    done = project.run("work", "--run")
    assert "was interrupted" in done.stderr
    assert "ready_to_finish" in done.stdout


def test_only_work_that_stands_waits_for_a_note(project):
    state = State(project.root)
    project.loop("true")
    result = project.loop(project.fix)
    assert run_records.waiting(state) == [result.record]
    project.roll_back()
    assert run_records.waiting(state) == []
    project.roll_back(undo=True)
    assert run_records.waiting(state) == [result.record]
    run_records.mark_noted(state, [result.record.id])
    assert run_records.waiting(state) == []


def test_text_stays_text_and_secrets_are_masked(project):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    task = f"fix $(touch pwned) `touch pwned` ``` with {secret}"
    runner = f"printenv AGENTPACK_TASK > task.txt; {says(status='changed', summary=secret)}"
    project.loop(runner, task=task, verify=[f"echo error {secret}; false"], acceptance=[secret], max_iterations=2)
    assert "$(touch pwned)" in project.read("task.txt")
    assert not (project.root / "pwned").exists()
    assert [file.name for file in (project.root / ".agentpack").glob("*.*") if secret in file.read_text()] == []


def test_work_without_run_and_a_dry_run_start_nothing(project):
    flags = ("--runner", project.fix, "--verify", project.check)
    assert "blocked" in project.run("work", project.task, "--run", "--dry-run", *flags).stdout
    assert not (project.root / ".agentpack").exists()
    assert "git agentpack finish" in project.run("work", project.task, *flags).stdout
    assert "calc.py" in project.document("context.md")
    assert project.git("status", "--porcelain") == ""
    assert calls.run_loop(cwd=project.root).ok


@pytest.mark.parametrize("options", [{}, {"runner": " "}, {"adapter": "claud"}, {"runner": "true", "verify": [""]}])
def test_a_bad_request_keeps_the_saved_task(project, options):
    saved = calls.work("the earlier task", cwd=project.root).task
    with pytest.raises(UsageError):
        project.loop(**options)
    assert calls.plan_loop(cwd=project.root).task.id == saved.id


def test_a_resumed_loop_keeps_its_timeout_and_its_mode(project):
    project.git("config", "agentpack.loop.timeout", "2")
    project.run("work", project.task, "--timeout", "0.2", "--mode", "lite")
    for _ in range(2):
        assert "after 0.2 seconds" in project.loop("sleep 300").why
    assert json.loads(project.document("pack-registry.json"))["pack"]["budget"] == 4000
    assert "after 0.3 seconds" in project.loop(timeout=0.3).why
    assert "after 0.3 seconds" in project.loop().why
    assert "after 2 seconds" in project.loop("sleep 300", task="another task").why


@pytest.mark.parametrize("timeout", [200, float("inf")])
def test_finish_and_a_push_give_a_check_as_long_as_its_loop_did(project, push, timeout):
    project.git("config", "agentpack.loop.timeout", "1")
    project.loop(project.fix, verify=["test ! -e slow.txt || sleep 1.2"], timeout=timeout)
    project.write({"slow.txt": "one"})
    assert project.finish().ok
    project.commit("fix", {"slow.txt": "two"})
    assert push() == []

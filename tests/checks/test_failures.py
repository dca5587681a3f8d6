"""Failures that were there before the task, and checks that cannot run."""

import pytest

from agentpack_git.checks.evidence import Evidence
from agentpack_git.checks.failures import CheckFailure, cannot_run, is_asked_for, may_be_supplied
from agentpack_git.store.records.loop import CheckResult
from agentpack_git.store.state import State

import calls

LEGACY, FRESH = "tests/test_export.py::test_legacy_format", "tests/test_calc.py::test_zero"


@pytest.fixture
def suite(project, tmp_path):
    """A check that fails the tests listed in the file `failing`, as pytest would. Returns how often it has run."""
    tally = tmp_path / "tally"
    tally.touch()
    report = "sed 's/.*/FAILED & - assert 1 == 2/' failing; echo $(wc -l < failing) failed, 3 passed in 0.01s"
    project.commit("suite", {"suite.sh": f"echo >> {tally}; {report}; test ! -s failing\n", "failing": f"{LEGACY}\n"})
    project.git("config", "agentpack.verify", "sh suite.sh")
    return lambda: len(tally.read_text())


def test_the_runner_and_the_user_are_told_which_failures_are_new(project, suite, push):
    first = f"grep -q test_legacy_format && echo {FRESH} >> failing"
    second = f"grep -q 'new: {FRESH}; failing before the task too: {LEGACY}' && git checkout -q failing"
    runner = f"case $AGENTPACK_ITERATION in 1) {first} && {project.fix};; 2) {second};; esac"
    result = project.loop(runner, verify=[])
    assert (result.stop_reason, result.record.iterations) == ("no_diff_change", 3)
    assert "--allow-old-failures" in " ".join(result.next_steps)
    assert "--allow-old-failures" in project.finish().blockers[0].hint

    accepted = project.finish(allow_old_failures=True)
    assert (accepted.ok, accepted.old_failures, accepted.new_failures) == (True, (LEGACY,), ())
    assert State(project.root).read_log("loop_events.jsonl")[-1]["overrides"] == ["--allow-old-failures"]
    project.commit("fix")
    assert push() == []
    project.commit("break", {"failing": f"{LEGACY}\n{FRESH}\n"})
    assert push() == ["verification_failed"]
    assert project.finish(allow_old_failures=True).new_failures == (FRESH,)


@pytest.mark.parametrize("seen_by_run", [True, False])
def test_finish_knows_the_start_without_a_loop(project, suite, seen_by_run):
    if seen_by_run:
        project.run("run", "--", "sh", "suite.sh", status=1)
    calls.work(project.task, cwd=project.root)
    project.call("sh", "-c", project.fix)
    (blocker,) = project.finish().blockers
    assert ("before the task" in blocker.message, suite()) == (True, 2)
    assert project.finish(allow_old_failures=True).ok


def test_what_uncommitted_work_broke_before_the_task_is_old_too(project, suite):
    project.call("sh", "-c", f"echo {FRESH} >> failing; sleep 0.05")
    calls.work(project.task, cwd=project.root)
    project.call("sh", "-c", project.fix)
    assert project.finish().old_failures == (LEGACY, FRESH)


def test_a_failure_that_the_task_is_meant_to_fix_has_to_pass(project, suite):
    calls.work("repair the legacy format", cwd=project.root)
    assert project.blockers(allow_old_failures=True) == ["verification_failed"]
    project.git("config", "--unset", "agentpack.verify")
    project.loop("echo > other.py", max_iterations=1)
    assert "verification_failed" in project.blockers(allow_old_failures=True)


@pytest.mark.parametrize(
    ("command", "wishes", "asked"),
    [
        ("pytest", "test_legacy_format fails since Monday", True),
        ("pytest", "see test_export.py", True),
        ("pytest", "make the tests pass", True),
        ("pytest -k test_legacy_format", "round the total", True),
        ("pytest", "round the total, and add tests", False),
        ("pytest", "format the total", False),
    ],
)
def test_what_a_task_asks_for(command, wishes, asked):
    found = Evidence(CheckResult(command, 1, ""), "", 0, failures=(LEGACY,))
    assert is_asked_for(CheckFailure(command, found, found), wishes) == asked


@pytest.mark.parametrize(
    ("check", "iterations"), [("no-such-tool -q", 0), ("python -m no_such_tool", 0), ("./not-written.sh", 1)]
)
def test_a_check_that_cannot_run_stops_the_loop(project, check, iterations):
    result = project.loop(project.attempt, verify=[check])
    assert (result.stop_reason, result.record.iterations) == ("missing_verification", iterations)
    assert "cannot run" in result.why


NO_NUMPY = "ImportError while loading conftest '/p/conftest.py'.\nE ModuleNotFoundError: No module named 'numpy'"


@pytest.mark.parametrize(
    ("command", "summary", "failures", "wishes", "expected"),
    [
        ("pytest --fast", "pytest: error: unrecognized arguments: --fast", (), "", "stop"),
        ("pytest tests/test_new.py", "ERROR: file or directory not found: tests/test_new.py", (), "", "one try"),
        ("pytest", NO_NUMPY, (), "round the total", "stop"),
        ("pytest", NO_NUMPY, (), "do without numpy", "one try"),
        ("pytest", NO_NUMPY, (), "fix the tests", "one try"),
        ("npm test", 'npm error Missing script: "test"', (), "", "stop"),
        ("make check", "make: *** No rule to make target 'check'.  Stop.", (), "add a check target", "one try"),
        ("make", "make: *** No rule to make target 'a.c', needed by 'a.o'.  Stop.", (), "", "runs"),
        ("go test ./...", "pattern ./...: directory prefix . does not contain main module", ("./...",), "", "stop"),
        ("pytest", f"FAIL {LEGACY}\nnpm error Missing script: build", (LEGACY,), "", "runs"),
    ],
)
def test_a_tool_that_refuses_to_begin_cannot_run(command, summary, failures, wishes, expected):
    found = Evidence(CheckResult(command, 1, ""), "", 0, failures=failures, summary=summary)
    outcome = "one try" if may_be_supplied(command, found, wishes) else "stop"
    assert (outcome if cannot_run(found) else "runs") == expected


def test_an_old_failure_has_come_once_before_the_first_iteration(project, suite):
    result = project.loop(project.attempt, verify=[])
    assert (result.stop_reason, result.record.iterations) == ("repeated_verification_failure", 2)
    assert "--allow-old-failures" in " ".join(result.next_steps)


def test_a_runner_may_write_the_missing_script(project):
    assert project.loop("echo true > new.sh", verify=["sh new.sh"]).ok

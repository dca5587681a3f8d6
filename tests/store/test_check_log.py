"""Which recorded runs are the latest failure, and the check that last passed."""

import sys
import time

from agentpack_git.checks.run import run_check
from agentpack_git.git.repo import discover
from agentpack_git.store import check_log
from agentpack_git.store.records.check import CheckRecord
from agentpack_git.store.state import State


def record(state, command, status, summary=""):
    check_log.record(state, CheckRecord(id="a", time=time.time(), command=command, status=status, summary=summary))


def test_only_a_test_build_or_lint_run_is_the_check_that_last_passed(repo):
    state = State(repo.root)
    for check in ("pyright", "bats tests", "cargo build"):
        for command in (check, "git checkout main", "pytest | tail"):
            record(state, command, 0)
        assert check_log.latest_pass(state).command == check


def test_a_mistyped_test_path_does_not_replace_the_latest_failure(repo):
    repo.commit("Start", {"test_a.py": "def test_a():\n    raise KeyError('test_a not found')\n"})
    for argument in ("test_a.py", "test_b.py", "--no-such-option"):
        run_check(discover(repo.root), [sys.executable, "-m", "pytest", "--tb=no", argument])
    repo.write({"test_c.py": "class C: ...\n"})
    for arguments in (["test_c.C.test_typo"], ["discover", "-s", "tsets"]):
        run_check(discover(repo.root), [sys.executable, "-m", "unittest", *arguments])
    assert check_log.latest_failure(State(repo.root), "main").command.endswith("test_a.py")


def test_other_usage_errors_are_no_failure_either(repo):
    state = State(repo.root)
    record(state, "make test", 2, "Error: settings.yml not found\nmake: *** [Makefile:2: test] Error 1")
    record(state, "go test ./clac", 1, "stat /src/clac: directory not found")
    record(state, "npx jest a.test.js", 1, "No tests found, exiting with code 1")
    record(state, "npm run tset", 1, 'npm error Missing script: "tset"')
    record(state, "cargo test --test oi", 101, "error: no test target named `oi`")
    assert check_log.latest_failure(state, None).command == "make test"

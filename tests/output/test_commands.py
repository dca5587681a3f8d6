"""`compress-output` and `run`, and what they leave behind."""

import os
import sys
import time
from dataclasses import replace

import pytest

from agentpack_git.api.output import compress_output, run_command
from agentpack_git.checks.run import run_check
from agentpack_git.git.repo import discover
from agentpack_git.store import check_log, events, places
from agentpack_git.store.records.check import CheckRecord
from agentpack_git.store.state import State

from sandbox import Sandbox

CHECK = [sys.executable, "-B", "main.py"]


def test_outside_a_repository_nothing_is_written(tmp_path, log):
    folder = Sandbox(tmp_path)
    folder.write({"build.log": log("jest")})
    done = folder.run("compress-output", "build.log", "--kind", "rg")
    assert done.stdout.startswith("FAILED jest: 4 failed")
    assert done.stdout.endswith("lines cut; raw log: build.log]\n")
    assert "not rg output" in done.stderr
    assert os.listdir(tmp_path) == ["build.log"]


@pytest.mark.posix("Windows has no permission bits")
def test_in_a_repository_the_raw_log_is_kept_where_the_summary_says(repo, log):
    repo.commit("Start", {"sub/a": ""})
    raw = log("vitest").encode("utf-16")
    result = repo.json("compress-output", stdin=raw, cwd="sub")
    pointer = result["text"].rpartition("raw log: ")[2].rstrip("]\n")
    assert (repo.root / "sub" / pointer).read_bytes() == raw
    assert os.stat(result["log"]).st_mode & 0o077 == 0
    assert repo.git("status", "--porcelain") == ""
    (event,) = events.read(State(repo.root), events.Summarised)
    assert (event.kind, event.tokens) == ("vitest", result["tokens"])
    assert event.raw_tokens > 3 * event.tokens


@pytest.mark.parametrize(
    ("args", "status"),
    [("compress-output absent.log", 1), ("compress-output --kind nope", 2), ("run", 2), ("run --max-tokens 3 true", 1)],
)
def test_bad_input_gets_one_line_and_a_hint(args, status, repo):
    assert [line[:5] for line in repo.run(*args.split(), status=status).stderr.splitlines()] == ["error", "hint:"]


def test_run_passes_on_status_input_and_flags(repo):
    assert repo.run("run", "sh", "-c", "cat; exit 7", stdin="hello\n", status=7).stdout == "hello\n[exit 7]\n"
    assert repo.run("run", "--", "echo a && echo b").stdout == "a\nb\n"
    assert "command not found" in repo.json("run", "--json", "--", "no-such-program", status=127)["text"]


def test_a_timeout_never_reads_as_passing(repo):
    result = run_command("seq 500; echo '5 passed in 0.1s'; sleep 300", cwd=repo.root, timeout=2)
    assert (result.status, result.timed_out, result.output.verdict) == (124, True, "incomplete")
    assert result.output.text.startswith("INCOMPLETE (timed out after 2s)")
    assert result.check.headline == "timed out after 2s"


def test_the_exit_status_outranks_what_the_output_suggests(repo):
    failed = run_command("seq 500; echo '5 passed in 0.1s'; exit 3", cwd=repo.root).output
    assert (failed.verdict, failed.text[:16]) == ("failed", "FAILED (exit 3) ")
    passed = run_command("seq 500; echo 'error: retrying'", cwd=repo.root)
    assert (passed.output.verdict, passed.check.signature, passed.check.headline) == ("passed", "", "")


def test_a_failure_is_remembered_until_the_same_command_passes(repo):
    head = repo.commit("Start", {"app/main.py": "import lib\nlib.f()\n", "app/lib.py": "", "old.txt": ""})
    repo.write({"app/lib.py": "def f():\n    raise KeyError('CHF')\n", "old.txt": None})
    state, objects = State(repo.root), repo.git("count-objects")
    failed = run_command(CHECK, cwd=repo.root / "app").check
    assert (failed.status, failed.headline, failed.branch, failed.head) == (1, "KeyError: 'CHF'", "main", head)
    assert failed.frames == (("app/lib.py", 2), ("app/main.py", 2))
    assert failed.dirty == {"app/lib.py": repo.git("hash-object", "app/lib.py"), "old.txt": ""}
    assert "Traceback" in repo.read(failed.log)
    assert repo.git("count-objects") == objects

    for other in ("true", "grep absent app/lib.py", "cd app && git diff --quiet", "no-such-program"):
        run_command(other, cwd=repo.root)
    assert check_log.latest_failure(state, "main") == failed
    assert check_log.latest_failure(state, "other") is None

    repo.write({"app/lib.py": "def f(): pass\n"})
    passed = run_command(CHECK, cwd=repo.root / "app").check
    assert check_log.latest_failure(state, "main") is None
    assert check_log.recoveries(state) == [(failed, passed)]


def test_old_and_damaged_records_are_passed_over_and_secrets_masked(repo):
    state = State(repo.root)
    fresh = CheckRecord(id="a", time=time.time(), command="deploy --token ghp_" + "aB3dE6gH9" * 4, status=1)
    check_log.record(state, replace(fresh, time=time.time() - check_log.FRESH_SECONDS - 1))
    assert check_log.latest_failure(state, None) is None
    check_log.record(state, fresh)
    state.append_log(places.CHECKS, {"v": 2, "status": 0})
    assert check_log.latest_failure(state, None).command == "deploy --token [REDACTED]"


@pytest.mark.parametrize(
    ("name", "frames"),
    [("go", {("cart/cart.go", 4), ("cart/cart_test.go", 6)}), ("maven", {("src/com/example/shop/Cart.java", 40)})],
)
def test_frames_from_another_machine_or_by_base_name_are_found(name, frames, repo, log):
    files = ("cart/cart.go", "cart/cart_test.go", "tax/cart_test.go", "src/com/example/shop/Cart.java", "x/Cart.java")
    repo.commit("Start", dict.fromkeys(files, "") | {"ci.log": log(name)})
    found = run_check(discover(repo.root), "cat ci.log; exit 1").record.frames
    assert frames <= set(found)
    assert not any(path.startswith(("tax/", "x/", "/")) for path, _ in found)


def test_a_folder_that_cannot_be_written_does_not_fail_the_command(repo, tmp_path, log):
    (repo.root / ".agentpack").symlink_to(tmp_path)
    assert run_command("exit 4", cwd=repo.root).status == 4
    assert compress_output(log("jest"), cwd=repo.root).log is None
    assert os.listdir(tmp_path) == ["repo"]


def test_logs_are_bounded_in_count_and_others_are_left_alone(repo):
    state = State(repo.root)
    state.write("logs/hooks.log", "")
    for _ in range(check_log.MAX_LOGS + 5):
        (raw := check_log.RawLog(state)).close()
    names = os.listdir(state.path("logs"))
    assert len(names) == check_log.MAX_LOGS + 1
    assert {"hooks.log", raw.path.name} <= set(names)


def test_an_oversized_log_loses_its_middle_and_keeps_its_line_numbers(repo):
    raw = check_log.RawLog(State(repo.root), limit=20_000)
    for number in range(1, 2001):
        raw.write(b"this is line number %d\n" % number)
    raw.close()
    lines = raw.path.read_text().split("\n")
    assert (lines[0], lines[1000], lines[1999]) == ("this is line number 1", "", "this is line number 2000")
    assert f"{raw.dropped} bytes" in raw.path.read_text()
    assert raw.path.stat().st_size <= 20_000

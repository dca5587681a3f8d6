import io
import os
import signal
import subprocess
import sys
import time

import pytest

from agentpack_git import process, system

_GROUPS = pytest.mark.posix("Windows has no process groups, and no signals between processes")


def run(command, **options):
    output = io.BytesIO()
    return process.run(command, stdout=output.write, **options), output.getvalue()


def has_ended(pid):
    """A killed process needs a moment, and may stay a zombie where nothing reaps orphans."""
    for _ in range(400):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
        if state[:1] in ("", "Z"):
            return True
        time.sleep(0.025)
    return False


def test_streams_are_merged_in_order_or_kept_apart():
    line = "echo a; echo b >&2; echo c; exit 3"
    outcome, output = run(line)
    assert (outcome.status, outcome.timed_out, output) == (3, False, b"a\nb\nc\n")
    errors = io.BytesIO()
    assert (run(line, stderr=errors.write)[1], errors.getvalue()) == (b"a\nc\n", b"b\n")


def test_arguments_meet_no_shell():
    assert run(["printf", "%s", "$HOME; *"])[1] == b"$HOME; *"


def test_folder_and_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DIR", "elsewhere")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Kim")
    (tmp_path / "here").touch()
    _, output = run('echo "$(ls) ${GIT_DIR-unset} $GIT_AUTHOR_NAME $X"', cwd=tmp_path, env={"X": "1"})
    assert output.decode() == "here unset Kim 1\n"


def test_every_repository_variable_of_this_git_is_dropped(monkeypatch):
    names = subprocess.check_output(["git", "rev-parse", "--local-env-vars"], text=True).split()
    for name in names:
        monkeypatch.setenv(name, "x")
    assert names
    assert process.clean_environment().keys().isdisjoint(names)


def test_input_larger_than_a_pipe_comes_back_whole_or_may_be_ignored(tmp_path):
    data = os.urandom(3 << 20)
    assert run(["cat"], stdin=data)[1] == data
    assert run("echo done", stdin=data)[1] == b"done\n"
    (tmp_path / "input").write_bytes(b"from a file")
    with (tmp_path / "input").open("rb") as file:
        assert run(["cat"], stdin=file)[1] == b"from a file"
    assert run(["cat"])[1] == b""


@pytest.mark.posix("on Windows, Git's shell is left to say why")
def test_a_command_that_cannot_start(tmp_path):
    outcome, output = run(["no-such-program"])
    assert (outcome.status, outcome.error) == (127, "no-such-program: command not found")
    assert output == b"no-such-program: command not found\n"
    assert run([str(tmp_path)])[0].status == 126
    assert run(["true"], cwd=tmp_path / "absent")[0].status == 126


@_GROUPS
def test_death_by_signal_is_reported_as_a_shell_would():
    assert run("kill -KILL $$")[0].status == 137


@_GROUPS
def test_a_timeout_ends_the_whole_group_even_if_it_ignores_the_request(tmp_path):
    def announce(pid):
        (tmp_path / "pid").write_text(str(pid))

    outcome, output = run("trap '' TERM; sleep 300 & echo $! $$; wait", timeout=1, grace=0.1, on_start=announce)
    grandchild, child = map(int, output.split())
    assert (outcome.status, outcome.timed_out, (tmp_path / "pid").read_text()) == (124, True, str(child))
    assert has_ended(grandchild)


def test_a_timeout_holds_for_a_child_that_closed_its_output_or_never_stops_writing():
    assert run("exec >&- 2>&-; sleep 300", timeout=0.2)[0].timed_out
    assert process.run(["yes"], stdout=len, timeout=0.2).timed_out


@_GROUPS
@pytest.mark.parametrize("end_strays", [True, False])
def test_a_grandchild_that_holds_the_pipe_is_not_waited_for(end_strays):
    outcome, output = run("sleep 300 & echo $!", end_strays=end_strays)
    assert outcome.status == 0
    if not end_strays:
        os.kill(int(output), signal.SIGKILL)  # Raises if it were gone.
    assert has_ended(int(output))


@_GROUPS
def test_a_sink_that_raises_leaves_nothing_running():
    started = []

    def full_disk(data):
        started.append(int(data))
        raise OSError("full")

    with pytest.raises(OSError, match="full"):
        process.run("echo $$; sleep 300", stdout=full_disk)
    assert has_ended(started[0])


@_GROUPS
@pytest.mark.parametrize("number", system.ending_signals())
def test_a_signal_to_us_ends_the_group(number):
    script = (
        f"import os, signal; from agentpack_git import process; signal.signal({number}, signal.SIG_DFL)\n"
        "done = process.run('sleep 300 & echo $!; wait', stdout=lambda data: os.write(1, data), grace=0.2)\n"
        "print(done.interrupted, done.status)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as parent:
        grandchild = int(parent.stdout.readline())
        parent.send_signal(number)
        assert parent.stdout.read() == f"{number} {128 + number}\n"
    assert has_ended(grandchild)
